//! Taking the stacks of several Ms at once.

use super::{Stack, Taken};
use crate::g::ActivitySnapshot;
use crate::sched::{MachineRecord, NoSignal, Shared, StackCopier};
use crate::sys::{self, Memory, OsThread};
use gmp_core::tuning::{STACK_FRAMES, STACK_LOOK_INTERVAL, STACK_WAIT};
use std::sync::Arc;
use std::thread;

const NO_MEMORY: &str = "this process cannot read /proc/self/mem";
const NO_SIGNAL: &str = "it computes, and this runtime sends no signals";
const TOO_SLOW: &str = "its thread did not answer in time";

/// One for each M, which was doing what the snapshot says. `None` if it has moved on from that.
pub(in crate::diagnostics) fn take_stacks(
    runtime: &Shared,
    machines: &[(&MachineRecord, ActivitySnapshot)],
) -> Vec<Option<Stack>> {
    let own = OsThread::current();
    let memory = machines.first().and_then(|_| Memory::open()).map(Arc::new);
    let (mut stacks, mut unfinished) = (Vec::new(), Vec::new());
    for (at, &(machine, _)) in machines.iter().enumerate() {
        stacks.push(Some(match &memory {
            _ if machine.thread() == Some(own) => own_stack(),
            None => Stack::missing(NO_MEMORY),
            Some(memory) => {
                unfinished.push((at, StackCopier::new(machine, memory, &runtime.settings)));
                Stack::missing(TOO_SLOW)
            }
        }));
    }
    let mut deadline = None;
    loop {
        unfinished.retain_mut(|(at, copier)| {
            let (outcome, (machine, before)) = (copier.try_copy(), machines[*at]);
            let now = machine.activity.snapshot();
            stacks[*at] = match outcome {
                _ if (now.g, now.stretch) != (before.g, before.stretch) => None,
                _ if now.is_declared() && !before.is_declared() => None,
                Ok(None) => return true,
                Ok(Some(mut copy)) => {
                    copy.bytes.shrink_to_fit();
                    Some(Stack(Taken::Copy(Arc::new(copy))))
                }
                Err(NoSignal) => Some(Stack::missing(NO_SIGNAL)),
            };
            false
        });
        if unfinished.is_empty() || sys::now() >= *deadline.get_or_insert(sys::now() + STACK_WAIT) {
            return stacks;
        }
        thread::sleep(STACK_LOOK_INTERVAL);
    }
}

fn own_stack() -> Stack {
    let mut addresses = Vec::new();
    backtrace::trace(|frame| {
        addresses.extend(frame.ip().addr().checked_sub(1));
        addresses.len() < STACK_FRAMES
    });
    Stack(Taken::Unwound(addresses))
}
