//! What is said of a G that nothing can wake.

use crate::diagnostics::text::Quoted;
use crate::g::{Id, Site};
use gmp_core::tuning::STUCK_LISTED;
use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

/// A G that nothing can ever wake, or a thread that waits with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stuck {
    /// Who it is.
    pub waiter: Waiter,
    /// The G's name.
    pub name: Option<Arc<str>>,
    /// Where the G was spawned.
    pub site: Option<&'static Location<'static>>,
    /// All that could end its wait. It is empty if nothing has kept a waker.
    pub waits_for: Vec<Awaited>,
    /// Somebody is stuck because of it.
    pub(super) is_awaited: bool,
    pub(super) has_handle: bool,
}

/// Somebody who waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Waiter {
    /// The G with this id.
    G(Id),
    /// A thread in `block_on` or `.wait()`.
    Thread,
}

/// What a [`Stuck`] G waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Awaited {
    /// A `Mutex` or `RwLock`, and its holder.
    Lock(Waiter),
    /// The end of the G with this id.
    End(Id),
}

/// Gs with the same spawn site, and as many things to wait for, are reported once.
pub(super) type Likeness = (Option<Site>, usize);

impl Stuck {
    /// Waiting for nothing until it is aborted is a way to keep something alive.
    pub(super) fn is_fault(&self) -> bool {
        !(self.is_alone() && self.has_handle)
    }

    /// Whether it has no waker, and holds nobody up.
    pub(in crate::diagnostics) fn is_alone(&self) -> bool {
        self.waits_for.is_empty() && !self.is_awaited
    }

    pub(super) fn likeness(&self) -> Likeness {
        (self.site, self.waits_for.len())
    }
}

/// One of each likeness comes first, so that a crowd cannot hide the Gs that hold it up.
pub(in crate::diagnostics) fn write_stuck(f: &mut impl fmt::Write, all: &[Stuck]) -> fmt::Result {
    let mut seen = BTreeSet::new();
    let (mut listed, rest): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| seen.insert(it.likeness()));
    listed.extend(rest.into_iter().take(STUCK_LISTED.saturating_sub(listed.len())));
    listed.sort_by_key(|it| it.waiter);
    f.write_str("nothing can ever wake these")?;
    listed.iter().try_for_each(|stuck| write!(f, "\n    {stuck}"))?;
    if all.len() > listed.len() {
        write!(f, "\n    and {} more like them", all.len() - listed.len())?;
    }
    if all.iter().flat_map(|it| &it.waits_for).any(|it| matches!(it, Awaited::Lock(_))) {
        f.write_str("\n    (unless whoever took a lock has given its guard away)")?;
    }
    Ok(())
}

impl fmt::Display for Stuck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.waiter)?;
        self.name.iter().try_for_each(|name| write!(f, " {}", Quoted(name)))?;
        self.site.iter().try_for_each(|site| write!(f, ", spawned at {site},"))?;
        let awaited: Vec<_> = self.waits_for.iter().map(Awaited::to_string).collect();
        match awaited.is_empty() {
            true => f.write_str(" waits for a future that has kept no waker"),
            false => write!(f, " waits for {}", awaited.join(", or ")),
        }
    }
}

impl fmt::Display for Waiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::G(id) => write!(f, "G {id}"),
            Self::Thread => f.write_str("a thread"),
        }
    }
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lock(holder) => write!(f, "a lock that {holder} took"),
            Self::End(id) => write!(f, "G {id} to end"),
        }
    }
}
