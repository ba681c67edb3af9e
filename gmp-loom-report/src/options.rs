//! Which models to run, and how.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::Model;

/// `cargo xtask loom --help` describes these.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub backend: Option<String>,
    pub deep: bool,
    pub file: Option<String>,
    pub jobs: Option<NonZero<usize>>,
    pub timeout: Option<NonZero<u64>>,
    pub filter: Option<String>,
    /// The folder of a user's backend, if its test is built elsewhere.
    pub source: Option<PathBuf>,
    /// Where that backend's report goes.
    pub reports: Option<PathBuf>,
}

impl Options {
    fn selects(&self, model: &Model) -> bool {
        self.backend.as_deref().is_none_or(|backend| model.backend == Some(backend))
            && self.filter.as_ref().is_none_or(|filter| model.name.contains(filter))
    }

    pub fn select(&self, mut models: Vec<Model>) -> Result<Vec<Model>> {
        let known = models.len();
        models.retain(|model| self.selects(model));
        ensure!(!models.is_empty(), "no model ran: the filters match none of the {known}");
        Ok(models)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.map_or(if self.deep { 7200 } else { 600 }, NonZero::get))
    }

    /// Does `work` on each of `items` in parallel, and passes on each result with its item's index.
    pub fn for_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
        mut receive: impl FnMut(usize, R) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let (next, work) = (&AtomicUsize::new(0), &work);
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in vec![sender; jobs.min(items.len())] {
                scope.spawn(move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(item) = items.get(index) else { return };
                        let Ok(()) = sender.send((index, work(item))) else { return };
                    }
                });
            }
            results.into_iter().try_for_each(|(index, result)| receive(index, result?))
        })
    }
}
