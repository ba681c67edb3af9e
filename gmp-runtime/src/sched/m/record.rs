//! The part of an M that other threads can reach.

use super::stack_copy::StackExchange;
use crate::g::ThreadActivity;
use crate::sys::{CpuAlarm, Interruption, OsThread};
use crate::util::lock::Lock;
use crate::util::{ParkId, Parker};
use gmp_core::{MachineId, Nanos, StatusWord};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct MachineRecord {
    pub status: StatusWord<AtomicU64>,
    pub activity: ThreadActivity,
    pub parker: Parker,
    pub(in crate::sched) stack: StackExchange,
    /// When its thread last went to sleep in a wait, by the runtime's `WaitClock`.
    pub waits_since: AtomicU32,
    /// How many Gs the threads that had this record have spawned. Only its own thread writes it.
    pub spawned: AtomicU64,
    /// Whether sysmon has set the alarm.
    has_alarm: AtomicBool,
    /// Sysmon holds this while it acts on the thread, so that the thread cannot end meanwhile.
    os: Lock<Option<AttachedThread>>,
}

#[derive(Debug)]
struct AttachedThread {
    thread: OsThread,
    alarm: Option<CpuAlarm>,
}

impl MachineRecord {
    /// Ties the record to the calling thread.
    pub(super) fn attach(&self, thread: OsThread) {
        *self.os.lock() = Some(AttachedThread { thread, alarm: None });
    }

    pub(super) fn detach(&self) {
        *self.os.lock() = None;
    }

    pub fn is_guest(&self) -> bool {
        self.status.get().is_guest()
    }

    /// Its sleep, if it is parked with nothing to do.
    pub fn idle_park(&self) -> Option<ParkId> {
        self.parker.current_park().filter(|_| self.activity.snapshot().g.is_none())
    }

    /// `None` if the record is not in use.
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
    pub fn set_alarm(&self, after: Nanos, signal: i32, on_alarm: fn(Interruption)) -> bool {
        let mut os = self.os.lock();
        self.has_alarm.store(true, Relaxed);
        os.as_mut().is_some_and(|os| {
            os.alarm = os.alarm.take().or_else(|| CpuAlarm::new(os.thread, signal, on_alarm));
            os.alarm.as_ref().is_some_and(|alarm| alarm.set(Duration::from_nanos(after)))
        })
    }

    /// Only the thread itself calls this.
    #[inline]
    pub fn cancel_alarm(&self) {
        if self.has_alarm.load(Relaxed) {
            self.cancel_set_alarm();
        }
    }

    #[cold]
    fn cancel_set_alarm(&self) {
        let os = self.os.lock();
        self.has_alarm.store(false, Relaxed);
        if let Some(AttachedThread { alarm: Some(alarm), .. }) = &*os {
            alarm.cancel();
        }
    }
}

/// The records of all Ms, in blocks that double in size and never move.
#[derive(Debug, Default)]
pub(crate) struct MachineTable {
    blocks: [OnceLock<Box<[MachineRecord]>>; 32],
    /// Sysmon can read an M's number before it can see its record. It then finds this, with no P.
    unused: MachineRecord,
}

impl MachineTable {
    /// The record for `id`, which is made if need be.
    pub fn get_or_create(&self, id: MachineId) -> &MachineRecord {
        let (block, offset) = locate(id);
        &self.blocks[block]
            .get_or_init(|| (0..1usize << block).map(|_| MachineRecord::default()).collect())
            [offset]
    }

    /// Every record, in use or not. A block that is made later shifts the positions of those after it.
    pub fn iter(&self) -> impl Iterator<Item = &MachineRecord> {
        self.blocks.iter().filter_map(OnceLock::get).flatten()
    }

    /// The record for `id`, without allocating.
    pub fn get(&self, id: MachineId) -> &MachineRecord {
        let (block, offset) = locate(id);
        self.blocks[block].get().map_or(&self.unused, |records| &records[offset])
    }
}

fn locate(id: MachineId) -> (usize, usize) {
    let block = (id + 1).ilog2() as usize;
    (block, id + 1 - (1 << block))
}
