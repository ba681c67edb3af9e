//! The copy of the workspace in which every site is a switch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::findings::Mutant;
use super::reasons::Reasons;
use super::sites;
use crate::LIBRARIES;

const SWITCH: &str = include_str!("switch.rs");

/// Copies `workspace` to `copy` with switches in it, and returns the mutants that they can make.
/// Files that would not change are left alone, so that Cargo can reuse the last build.
pub fn prepare(workspace: &Path, copy: &Path, reasons: &mut Reasons) -> Result<Vec<Mutant>> {
    let (mut files, mut mutants, mut numbered) = (BTreeMap::new(), Vec::new(), 0);
    for path in files_in(workspace)? {
        let mut contents = fs::read(workspace.join(&path))?;
        if is_shipped(&path) {
            let (file, source) = (path.to_string_lossy(), String::from_utf8(contents.clone())?);
            let sites = sites::find(&source).with_context(|| format!("in {file}"))?;
            if !reasons.excuses(&file, sites.len()) {
                contents = sites::switched(&source, &sites, numbered).into();
                for site in sites {
                    let mutant = |change| Mutant::new(&file, &site, numbered, change);
                    mutants.extend(site.changes.iter().copied().map(mutant));
                    numbered += 1;
                }
            }
        }
        if path == Path::new("gmp-core/src/lib.rs") {
            contents.extend(SWITCH.bytes());
        }
        files.insert(path, contents);
    }

    fs::create_dir_all(copy)?;
    for gone in files_in(copy)?.iter().filter(|path| !files.contains_key(*path)) {
        fs::remove_file(copy.join(gone))?;
    }
    for (path, contents) in files {
        let path = copy.join(path);
        if fs::read(&path).ok().as_ref() != Some(&contents) {
            fs::create_dir_all(path.parent().unwrap_or(copy))?;
            fs::write(path, contents)?;
        }
    }
    Ok(mutants)
}

fn is_shipped(path: &Path) -> bool {
    LIBRARIES.iter().any(|library| path.starts_with(Path::new(library).join("src")))
        && path.extension().is_some_and(|extension| extension == "rs")
        && !path.ends_with("tests.rs")
}

/// The files under `root`, relative to it and in order, but for hidden ones and Cargo's output.
fn files_in(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut directories) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(root.join(&directory))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let is_output = name == "target" || entry.path().join("CACHEDIR.TAG").exists();
            if !(is_output || kind.is_symlink() || name.to_string_lossy().starts_with('.')) {
                if kind.is_dir() { &mut directories } else { &mut files }
                    .push(directory.join(name));
            }
        }
    }
    files.sort();
    Ok(files)
}
