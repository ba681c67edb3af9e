//! What a stall report says.

use super::Stack;
use super::text::Quoted;
use crate::g::Id;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

/// A G that has kept its thread for too long. See [`Builder::on_stall`](crate::Builder::on_stall).
///
/// ```
/// use gmp_runtime::{Runtime, chan, prelude::*};
/// use std::{thread, time::Duration};
///
/// let (tx, stalls) = chan::unbounded();
/// let rt = Runtime::builder()
///     .on_stall(Duration::from_millis(10), move |stall| _ = tx.try_send(stall.clone()))
///     .build()?;
/// rt.named("sleeper").go(|| thread::sleep(Duration::from_secs(3600)));
/// assert_eq!(stalls.recv().wait().unwrap().name.as_deref(), Some("sleeper"));
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// Its id.
    pub id: Id,
    /// Its name, exactly as it was given.
    pub name: Option<Arc<str>>,
    /// Where it was spawned.
    pub site: &'static Location<'static>,
    /// What it has mostly been doing.
    pub kind: StallKind,
    /// How long it has been seen stuck so far.
    pub duration: Duration,
    /// How many reports the rate limit has dropped since this was last other than zero.
    pub left_out: u64,
    /// Where its thread was. `{stall:#}` prints this too.
    pub stack: Stack,
}

/// How a G stalls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StallKind {
    /// Its thread sleeps in the kernel, outside [`blocking`](crate::blocking) and `.wait()`.
    Blocked,
    /// It computes without yielding, or has been suspended for that.
    Hogged,
}

#[derive(Clone)]
pub(crate) struct StallHook {
    pub threshold: Duration,
    pub call: Arc<dyn Fn(&Stall) + Send + Sync>,
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "stall: G {}", Quoted(name))?,
            None => f.write_str("stall: a G")?,
        }
        let did = match self.kind {
            StallKind::Blocked => "blocked its thread",
            StallKind::Hogged => "hogged the CPU",
        };
        write!(f, " spawned at {} has {did} for {} ms", self.site, self.duration.as_millis())?;
        if self.left_out > 0 {
            write!(f, " (reports left out: {})", self.left_out)?;
        }
        if f.alternate() {
            write!(f, "\n{}", self.stack)?;
        }
        Ok(())
    }
}
