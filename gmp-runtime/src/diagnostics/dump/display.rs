//! A dump as text.

use super::{Dump, GState, Group, LISTED, OnThread};
use crate::diagnostics::deadlock::write_stuck;
use crate::diagnostics::stacks::{Unwinder, write_stack};
use crate::diagnostics::text::Quoted;
use crate::g::{Id, WaitReason};
use std::collections::BTreeMap;
use std::fmt;

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "live Gs: {}", self.total())?;
        self.groups.iter().try_for_each(|group| write!(f, "\n{group}"))?;
        let mut callers = BTreeMap::<_, usize>::new();
        self.callers.iter().for_each(|caller| *callers.entry(&caller.waits_on).or_default() += 1);
        callers.into_iter().try_for_each(|(waits, count)| {
            write!(f, "\n{count:>8} waiting [{}]: in block_on", Reasons(waits))
        })?;
        if !self.stuck.is_empty() {
            f.write_str("\n")?;
            write_stuck(f, &self.stuck)?;
        }
        if f.alternate() { write_stacks(f, &self.on_threads) } else { Ok(()) }
    }
}

/// Gs that are in the same place share one stack.
fn write_stacks(f: &mut fmt::Formatter<'_>, gs: &[OnThread]) -> fmt::Result {
    let (mut unwinder, mut alike) = (Unwinder::default(), BTreeMap::<_, Vec<_>>::new());
    gs.iter()
        .for_each(|g| alike.entry((g.state, g.stack.unwind(&mut unwinder))).or_default().push(g));
    for ((state, stack), gs) in alike {
        writeln!(f)?;
        for g in gs.iter().take(LISTED) {
            write!(f, "\nG {}", g.id)?;
            g.name.iter().try_for_each(|name| write!(f, " {}", Quoted(name)))?;
            write!(f, ", spawned at {}: {state}", g.site)?;
        }
        if gs.len() > LISTED {
            write!(f, "\nand {} more", gs.len() - LISTED)?;
        }
        writeln!(f)?;
        write_stack(f, &stack)?;
    }
    Ok(())
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8} {}", self.count, self.state)?;
        if self.state.is_waiting() {
            write!(f, " [{}]", Reasons(&self.waits_on))?;
        }
        write!(f, ": {}, spawned at {}", self.kind, self.site)?;
        let ids: Vec<_> = self.ids.iter().map(Id::to_string).collect();
        let more = if self.count > ids.len() { ", ..." } else { "" };
        write!(f, " ({} {}{more})", if self.count == 1 { "id" } else { "ids" }, ids.join(", "))?;
        if let seconds @ 1.. = self.waited.as_secs() {
            write!(f, ", for {}{seconds} s", if self.count == 1 { "" } else { "up to " })?;
        }
        if self.leaked > 0 {
            write!(f, ", {} leaked", self.leaked)?;
        }
        let mut separator = "\n         named ";
        for (name, count) in &self.names {
            write!(f, "{separator}{}", Quoted(name))?;
            if *count > 1 {
                write!(f, " ({count})")?;
            }
            separator = ", ";
        }
        match self.named.saturating_sub(self.names.iter().map(|(_, count)| count).sum()) {
            0 => Ok(()),
            others => write!(f, " and {others} more"),
        }
    }
}

struct Reasons<'a>(&'a [WaitReason]);

impl fmt::Display for Reasons<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else {
            return f.write_str("another future");
        };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|reason| write!(f, ", {reason}"))
    }
}

impl fmt::Display for GState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Suspended => "suspended",
            Self::Blocking => "in blocking()",
            Self::Runnable => "runnable",
            Self::WaitingOnThread => "waiting on its thread",
            Self::Waiting => "waiting",
        })
    }
}
