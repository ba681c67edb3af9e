//! `GMP_TRACE`: a trace of each runtime's whole life.

use super::session::Session;
use crate::sched::Shared;
use crate::sys;
use crate::util::env;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Traces a new runtime if the environment asks for that. A failure is only a warning.
pub(crate) fn start_from_environment(runtime: &Arc<Shared>) {
    let Some(value) = env::setting("GMP_TRACE") else { return };
    let path = match value.to_str().and_then(env::switch) {
        Some(false) => return,
        Some(true) => Path::new("gmp-trace.json"),
        None => Path::new(&value),
    };
    if let Err(error) = start(runtime, path) {
        sys::warn(format_args!("GMP_TRACE: {error}"));
    }
}

fn start(runtime: &Arc<Shared>, path: &Path) -> io::Result<()> {
    /// How many names this process has used.
    static USED: AtomicUsize = AtomicUsize::new(0);
    loop {
        let path = match USED.fetch_add(1, Relaxed) {
            0 => path.to_owned(),
            _ if path.metadata().is_ok_and(|target| !target.is_file()) => {
                let problem = format!("{path:?} is not a file, so only one runtime is traced");
                return Err(io::Error::other(problem));
            }
            earlier => numbered(path, earlier + 1),
        };
        match Session::start(runtime, &path, true) {
            // Another process has it, such as a parent whose environment this one inherited.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {}
            result => return result.map(drop),
        }
    }
}

/// `trace.json` becomes `trace.2.json`.
fn numbered(path: &Path, number: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
