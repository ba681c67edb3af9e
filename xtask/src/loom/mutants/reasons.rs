//! The checked-in reasons why a mutant may survive, or a file go without models.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const PATH: &str = "xtask/src/loom/mutants/reasons.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reasons {
    survivors: Vec<Survivors>,
    pub unmodelled: Vec<Unmodelled>,
}

/// Mutants that are wrong, for a cause that loom cannot show.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Survivors {
    file: String,
    mutants: Vec<String>,
    why: String,
}

/// A file, or a directory, whose orderings no model runs.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Unmodelled {
    pub path: String,
    pub why: String,
    /// How many sites it holds.
    #[serde(skip_deserializing)]
    pub sites: usize,
}

impl Reasons {
    pub fn parse(text: &str) -> Result<Self> {
        let reasons: Self = toml::from_str(text).with_context(|| format!("in {PATH}"))?;
        let survivors = reasons.survivors.iter().map(|it| (&it.file, &it.why));
        for (path, why) in survivors.chain(reasons.unmodelled.iter().map(|it| (&it.path, &it.why)))
        {
            ensure!(!why.trim().is_empty(), "in {PATH}: an entry for {path} gives no reason");
        }
        Ok(reasons)
    }

    pub fn of(&self, file: &str, mutant: &str) -> Option<String> {
        let mut entries = self.survivors.iter().filter(|entry| entry.file == file);
        let entry = entries.find(|entry| entry.mutants.iter().any(|name| name == mutant))?;
        Some(entry.why.clone())
    }

    /// Counts a file's `sites` as unmodelled, if it is listed so.
    pub fn excuses(&mut self, file: &str, sites: usize) -> bool {
        let covers = |entry: &&mut Unmodelled| std::path::Path::new(file).starts_with(&entry.path);
        self.unmodelled.iter_mut().find(covers).map(|entry| entry.sites += sites).is_some()
    }

    /// The entries that name nothing in the source.
    pub fn orphans(&self, exists: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let named = self.survivors.iter().flat_map(|it| it.mutants.iter().map(|m| (&it.file, m)));
        let mutants = named.filter(|(file, mutant)| !exists(file, mutant));
        let paths = self.unmodelled.iter().filter(|entry| entry.sites == 0);
        mutants
            .map(|(file, mutant)| format!("{file}: {mutant}"))
            .chain(paths.map(|entry| entry.path.clone()))
            .collect()
    }
}
