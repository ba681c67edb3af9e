//! The part of an M that other threads can reach. Go: `m`.

use super::parker::Parker;
use crate::g::Doing;
use crate::lock::Lock;
use crate::sys::{CpuAlarm, OsThread};
use gmp_core::{MachineId, Nanos, Tenure};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Machine {
    pub tenure: Tenure<AtomicU64>,
    pub doing: Doing,
    pub parker: Parker,
    /// Whether sysmon has set the alarm.
    has_alarm: AtomicBool,
    /// Sysmon holds this while it acts on the thread, so that the thread cannot end meanwhile.
    os: Lock<Option<Os>>,
}

#[derive(Debug)]
struct Os {
    thread: OsThread,
    alarm: Option<CpuAlarm>,
}

impl Machine {
    /// Ties the record to the calling thread.
    pub fn attach(&self, thread: OsThread) {
        *self.os.lock() = Some(Os { thread, alarm: None });
    }

    pub fn detach(&self) {
        *self.os.lock() = None;
    }

    pub fn thread(&self) -> Option<OsThread> {
        self.os.lock().as_ref().map(|os| os.thread)
    }

    pub fn is_asleep(&self) -> bool {
        self.thread().is_some_and(OsThread::is_asleep)
    }

    pub fn cpu_time(&self) -> Option<Nanos> {
        self.os.lock().as_ref()?.thread.cpu_time()
    }

    /// Makes the thread call `on_alarm` after it has computed for that long.
    pub fn set_alarm(&self, after: Nanos, signal: i32, on_alarm: fn()) -> bool {
        let mut os = self.os.lock();
        self.has_alarm.store(true, Relaxed);
        os.as_mut().is_some_and(|os| {
            os.alarm = os.alarm.take().or_else(|| CpuAlarm::new(os.thread, signal, on_alarm));
            os.alarm.as_ref().is_some_and(|alarm| alarm.set(Duration::from_nanos(after)))
        })
    }

    pub fn cancel_alarm(&self) {
        if let Some(Os { alarm: Some(alarm), .. }) = &*self.os.lock() {
            alarm.cancel();
        }
    }

    /// Undoes what sysmon did to the thread for a run that is now over.
    #[inline]
    pub fn settle(&self) {
        if self.has_alarm.load(Relaxed) {
            self.restore();
        }
    }

    #[cold]
    fn restore(&self) {
        self.has_alarm.store(false, Relaxed);
        self.cancel_alarm();
    }
}

/// The records of all Ms, in blocks that double in size and never move.
#[derive(Debug, Default)]
pub(super) struct MachineTable([OnceLock<Box<[Machine]>>; 32]);

impl MachineTable {
    /// The record for `id`, which is made if need be.
    pub fn get_or_create(&self, id: MachineId) -> &Machine {
        let (block, offset) = locate(id);
        &self.0[block].get_or_init(|| (0..1usize << block).map(|_| Machine::default()).collect())
            [offset]
    }

    /// Every record, in use or not. A block that is made later may move those after it.
    pub fn iter(&self) -> impl Iterator<Item = &Machine> {
        self.0.iter().filter_map(OnceLock::get).flatten()
    }

    /// The record for `id`, without allocating.
    pub fn get(&self, id: MachineId) -> Option<&Machine> {
        let (block, offset) = locate(id);
        self.0.get(block)?.get()?.get(offset)
    }
}

fn locate(id: MachineId) -> (usize, usize) {
    let block = (id + 1).ilog2() as usize;
    (block, id + 1 - (1 << block))
}
