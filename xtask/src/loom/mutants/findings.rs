//! What became of each mutant, and the report of that.

use serde::Serialize;

use super::reasons::Unmodelled;
use super::sites::Site;
use crate::loom::publish::Findings;
use crate::markdown::{escape, table};

#[derive(Clone, Debug, Serialize)]
pub struct Mutant {
    pub file: String,
    pub line: usize,
    pub name: String,
    #[serde(flatten)]
    pub fate: Fate,
    pub reason: Option<String>,
    #[serde(skip)]
    pub site: usize,
    /// The setting of the switch that makes it.
    #[serde(skip)]
    pub switch: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Fate {
    NotRun,
    Caught {
        model: String,
        message: String,
    },
    /// Every model that runs its site finished.
    Survived {
        models_run: usize,
    },
    /// No model failed, but this one was cut short.
    Undecided {
        model: String,
    },
}

impl Mutant {
    pub fn new(file: &str, site: &Site, number: usize, change: &str) -> Self {
        Self {
            file: file.to_owned(),
            line: site.line,
            name: format!("{} to {change}", site.name).replace("to removed", "removed"),
            fate: Fate::NotRun,
            reason: None,
            site: number,
            switch: format!("{number}:{change}"),
        }
    }

    /// Whether it survived with no reason, or has a reason and did not.
    pub fn is_fault(&self) -> bool {
        match self.fate {
            Fate::Caught { .. } => self.reason.is_some(),
            Fate::Survived { .. } => self.reason.is_none(),
            Fate::NotRun | Fate::Undecided { .. } => false,
        }
    }

    pub fn result(&self) -> String {
        match (&self.fate, &self.reason) {
            (Fate::NotRun, _) => "NOT RUN".to_owned(),
            (Fate::Undecided { model }, _) => format!("UNDECIDED: {model} was cut short"),
            (Fate::Caught { model, .. }, None) => format!("caught by {model}"),
            (Fate::Caught { model, .. }, Some(_)) => format!("STALE REASON: caught by {model}"),
            (Fate::Survived { models_run }, None) => {
                format!("UNEXPLAINED: survived the {models_run} models that run it")
            }
            (Fate::Survived { .. }, Some(why)) => format!("survived, by a limit of loom. {why}"),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Trials {
    /// How many mutants there are, chosen or not.
    pub mutants_known: usize,
    pub mutants: Vec<Mutant>,
    pub unmodelled: Vec<Unmodelled>,
    /// Reasons that name nothing in the source.
    pub orphaned_reasons: Vec<String>,
}

impl Trials {
    pub fn summary(&self) -> String {
        let caught = self.mutants.iter().filter(|it| matches!(it.fate, Fate::Caught { .. }));
        let survivors = self.mutants.iter().filter(|it| matches!(it.fate, Fate::Survived { .. }));
        format!(
            "Of {} mutants, {} were caught, {} survived by a limit of loom and {} with no reason.",
            self.mutants_known,
            caught.count(),
            survivors.clone().filter(|it| it.reason.is_some()).count(),
            survivors.filter(|it| it.reason.is_none()).count(),
        )
    }
}

impl Findings for Trials {
    const FORMAT: &str = "gmp-loom-mutants";
    const TITLE: &str = "Mutants of gmp's orderings";

    fn has_failure(&self) -> bool {
        self.mutants.iter().any(Mutant::is_fault) || !self.orphaned_reasons.is_empty()
    }

    fn markdown(&self) -> String {
        let mutant =
            |it: &Mutant| [format!("{}:{}", it.file, it.line), it.name.clone(), it.result()];
        let unmodelled = |it: &Unmodelled| [it.path.clone(), it.sites.to_string(), it.why.clone()];
        let orphan = |name: &String| format!("STALE REASON: nothing is named {}\n\n", escape(name));
        format!(
            "{}\n\n{}{}\n## Not modelled, and so not mutated\n\n{}",
            self.summary(),
            self.orphaned_reasons.iter().map(orphan).collect::<String>(),
            table(&["place", "mutant", "result"], self.mutants.iter().map(mutant)),
            table(&["path", "sites", "what they order"], self.unmodelled.iter().map(unmodelled)),
        )
    }
}
