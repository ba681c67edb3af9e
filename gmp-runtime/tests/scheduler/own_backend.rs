//! A backend written with nothing but the public API and safe code.

use crate::common::probes::{Count, holding};
use crate::common::{in_children, in_g, join_all, shut_down_cleanly, spawn_many, watched};
use gmp_runtime::prelude::Wait;
use gmp_runtime::queues::{Discipline, Owner, RunQueue, Steal, Stealer};
use gmp_runtime::{Handle, Preemption, Runtime, yield_now};
use std::cell::Cell;
use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// An unbounded queue under a lock, from which a thief takes one item.
struct Simple;

thread_local! {
    /// What the next `pop` or `len` on this thread does, against the rule for backends.
    static FORBIDDEN_CALL: Cell<Option<fn()>> = const { Cell::new(None) };
}

struct End<T>(Arc<Mutex<VecDeque<T>>>);

impl<T: Send + 'static> RunQueue<T> for Simple {
    const NAME: &'static str = "simple";
    const DISCIPLINE: Discipline = Discipline::Fifo;

    type Owner = End<T>;
    type Stealer = End<T>;

    fn queue() -> (End<T>, End<T>) {
        let items = Arc::default();
        (End(Arc::clone(&items)), End(items))
    }
}

impl<T> Owner<T> for End<T> {
    fn push(&mut self, item: T) -> Result<(), T> {
        self.0.lock().unwrap().push_back(item);
        Ok(())
    }

    fn pop(&mut self) -> Option<T> {
        FORBIDDEN_CALL.take().inspect(|call| call());
        self.pop_oldest()
    }

    fn pop_oldest(&mut self) -> Option<T> {
        self.0.lock().unwrap().pop_front()
    }

    fn shed_half(&mut self, _: &mut Vec<T>) {
        unreachable!("the queue is never full");
    }

    fn len(&self) -> usize {
        Stealer::len(self)
    }
}

impl<T> Stealer<T> for End<T> {
    type Owner = Self;

    fn steal_half(&self, _: &mut Self) -> Steal<T> {
        let oldest = self.0.lock().unwrap().pop_front();
        oldest.map_or(Steal::Empty, |item| Steal::Taken { item, count: 1 })
    }

    fn len(&self) -> usize {
        FORBIDDEN_CALL.take().inspect(|call| call());
        self.0.lock().unwrap().len()
    }
}

#[test]
fn a_users_backend_runs_and_cancels_gs() {
    watched("simple", || {
        let rt = Runtime::builder().queue::<Simple>().procs(3).build().unwrap();
        assert_eq!(rt.queue_name(), "simple");
        let children = in_g(&rt, async { spawn_many(&Handle::current(), 5_000, |_| yield_now()) });
        assert_eq!(join_all(&rt, children).len(), 5_000);
        let drops = Count::default();
        rt.block_on(async { spawn_many(&rt, 5_000, |_| holding(drops.on_drop())) });
        shut_down_cleanly(rt);
        assert_eq!(drops.get(), 5_000);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "the portable path never suspends")]
fn a_g_is_never_suspended_inside_a_backends_lock() {
    watched("simple", || {
        let builder = Runtime::builder().queue::<Simple>().procs(1).time_slice(Duration::ZERO);
        let rt = builder.preemption(Preemption::Suspend).build().unwrap();
        let read_stats = || async {
            let rt = Handle::current();
            while rt.stats().total().preemptions < 150 {}
        };
        join_all(&rt, spawn_many(&rt, 2, |_| read_stats()));
    });
}

#[test]
fn a_backend_that_calls_the_runtime_aborts_the_process_and_says_why() {
    let cases = ["spawn in pop", "wait in pop", "stackful wait in len"];
    let outputs = in_children(
        &cases,
        |_, _| {},
        |case| {
            let rt = Runtime::builder().queue::<Simple>().procs(1).build().unwrap();
            let wait = || yield_now().wait();
            let g = match case {
                "spawn in pop" => {
                    rt.go(|| FORBIDDEN_CALL.set(Some(|| drop(gmp_runtime::spawn(async {})))))
                }
                "wait in pop" => rt.go(move || FORBIDDEN_CALL.set(Some(wait))),
                // SAFETY: the only wait aborts the process.
                _ => unsafe {
                    rt.go_stackful(move || {
                        FORBIDDEN_CALL.set(Some(wait));
                        Handle::current().stats();
                    })
                },
            };
            g.wait().unwrap();
            // The M looks at its queue again before it can exit.
            shut_down_cleanly(rt);
        },
    );
    for (case, output) in cases.iter().zip(outputs) {
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{case}: {stderr}");
        assert!(
            stderr.contains("a run queue or an allocator called the runtime"),
            "{case}: {stderr}"
        );
    }
}
