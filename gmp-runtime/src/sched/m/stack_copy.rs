//! Copying an M's stack from another thread. It fails no system call of the M's, and never waits long.
//!
//! | the M | its registers come from | the copy is whole because |
//! |---|---|---|
//! | sleeps in the kernel | `/proc`, with no signal | its CPU clock has not moved |
//! | is suspended | the handler in which it is parked | that cannot return meanwhile |
//! | computes | an alarm on its CPU clock | the handler makes it |

use super::MachineRecord;
use crate::sched::{Settings, preempt};
use crate::sys::{self, CpuAlarm, Memory, OsThread, Registers};
use crate::util::lock::Lock;
use gmp_core::Preemption;
use gmp_core::tuning::STACK_COPY_BYTES;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

/// A thread's registers, and its memory from the stack pointer up.
pub(crate) struct StackCopy {
    pub registers: Registers,
    pub bytes: Vec<u8>,
}

/// Where an M's signal handler meets whoever wants its stack.
#[derive(Debug, Default)]
pub(crate) struct StackExchange(Lock<Exchange>);

#[derive(Debug, Default)]
struct Exchange {
    /// The stack pointer with which the thread began to work for the runtime.
    top: usize,
    /// Set while it is in the handler.
    interrupted_at: Option<Registers>,
    /// The handler must not allocate, so this has room for the copy.
    request: Option<Request>,
}

#[derive(Debug)]
struct Request {
    memory: Arc<Memory>,
    bytes: Vec<u8>,
    answer: Option<Registers>,
}

impl StackExchange {
    pub fn set_top(&self, top: usize) {
        self.0.lock().top = top;
    }

    /// The handler calls this first. Returns whether a copy was wanted.
    pub fn answer(&self, registers: Registers) -> bool {
        let mut exchange = self.0.lock();
        let length = exchange.length_from(registers);
        let Some(request) = exchange.request.as_mut().filter(|it| it.answer.is_none()) else {
            return false;
        };
        let read = request.memory.read(registers.stack, &mut request.bytes[..length]);
        request.bytes.truncate(read);
        request.answer = Some(registers);
        true
    }

    /// The handler calls this before it may park, and drops the result as it returns.
    pub fn note_interruption(&self, registers: Registers) -> impl Sized {
        self.0.lock().interrupted_at = Some(registers);
        scopeguard::guard((), |()| self.0.lock().interrupted_at = None)
    }
}

impl Exchange {
    fn length_from(&self, registers: Registers) -> usize {
        // A stackful G's stack is somewhere else, and no shorter copy is known to hold all of it.
        self.top.wrapping_sub(registers.stack).min(STACK_COPY_BYTES)
    }
}

/// One attempt at one M's stack. It is tried until it succeeds or is dropped.
pub(crate) struct StackCopier<'a> {
    record: &'a MachineRecord,
    memory: &'a Arc<Memory>,
    settings: &'a Settings,
    /// Set while the request in the exchange is ours.
    alarm: Option<CpuAlarm>,
}

/// The thread computes, and no signal may be sent to it.
pub(crate) struct NoSignal;

impl<'a> StackCopier<'a> {
    pub fn new(record: &'a MachineRecord, memory: &'a Arc<Memory>, settings: &'a Settings) -> Self {
        Self { record, memory, settings, alarm: None }
    }

    /// `Ok(None)` means that it is worth another try.
    pub fn try_copy(&mut self) -> Result<Option<StackCopy>, NoSignal> {
        let Some(thread) = self.record.thread() else { return Ok(None) };
        let cpu_time = thread.cpu_time();
        let asleep_at = sys::sleeping_registers(thread);
        if let Some(copy) = self.take_answer().or_else(|| self.copy_interrupted()) {
            return Ok(Some(copy));
        }
        match asleep_at {
            Some(registers) => {
                let length = self.record.stack.0.lock().length_from(registers);
                let copy = self.copy(registers, length);
                Ok((thread.cpu_time() == cpu_time).then_some(copy))
            }
            None => self.ask(thread).map(|()| None),
        }
    }

    fn copy(&self, registers: Registers, length: usize) -> StackCopy {
        StackCopy { registers, bytes: self.memory.copy(registers.stack..registers.stack + length) }
    }

    fn take_answer(&self) -> Option<StackCopy> {
        self.alarm.as_ref()?;
        let mut exchange = self.record.stack.0.lock();
        let request = exchange.request.as_mut()?;
        Some(StackCopy { registers: request.answer?, bytes: mem::take(&mut request.bytes) })
    }

    fn copy_interrupted(&self) -> Option<StackCopy> {
        // The handler takes this lock to return, so nothing is allocated under it.
        self.record.stack.0.lock().interrupted_at?;
        let mut bytes = vec![0; STACK_COPY_BYTES];
        let exchange = self.record.stack.0.lock();
        let registers = exchange.interrupted_at?;
        let length = exchange.length_from(registers);
        let read = self.memory.read(registers.stack, &mut bytes[..length]);
        bytes.truncate(read);
        Some(StackCopy { registers, bytes })
    }

    fn ask(&mut self, thread: OsThread) -> Result<(), NoSignal> {
        if self.alarm.is_some() {
            return Ok(());
        }
        let uses_signals =
            matches!(self.settings.config.preemption, Preemption::Adaptive | Preemption::Suspend);
        let make = || CpuAlarm::new(thread, self.settings.signal, preempt::on_alarm);
        let alarm = uses_signals.then(make).flatten().ok_or(NoSignal)?;
        let (memory, bytes) = (Arc::clone(self.memory), vec![0; STACK_COPY_BYTES]);
        let mut request = Some(Request { memory, bytes, answer: None });
        let mut exchange = self.record.stack.0.lock();
        // Another copier may be ahead of this one.
        if exchange.request.is_none() {
            exchange.request = request.take();
            self.alarm.insert(alarm).set(Duration::ZERO);
        }
        Ok(())
    }
}

impl Drop for StackCopier<'_> {
    fn drop(&mut self) {
        let _freed_after_unlocking =
            self.alarm.take().and_then(|_| self.record.stack.0.lock().request.take());
    }
}
