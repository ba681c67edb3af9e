//! What timers allocate, counted on the thread that arms and cancels them.

use crate::common::allocations::{Counting, allocations, live_bytes};
use crate::common::{on_every_runtime, watched};
use crate::support::{HOUR, poll_with};
use gmp_runtime::time::{self, Sleep};
use std::task::Waker;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn armed() -> Sleep {
    let mut sleep = time::sleep(HOUR);
    assert!(poll_with(&mut sleep, Waker::noop()).is_pending());
    sleep
}

#[test]
fn cancelling_a_burst_frees_its_memory_even_if_the_last_timer_stays() {
    const BURST: usize = 100_000;
    watched("the default backend", || {
        let rt = gmp_runtime::Runtime::builder().procs(1).build().unwrap();
        rt.block_on(async {
            let mut sleeps = Vec::with_capacity(BURST);
            let before = live_bytes();
            sleeps.resize_with(BURST, armed);
            let peak = live_bytes() - before;
            sleeps.drain(..BURST - 1);
            let left = live_bytes() - before;
            assert!(peak > BURST as isize && left < peak / 25, "{left} of {peak} bytes are left");
        });
    });
}

#[test]
fn a_steady_load_allocates_nothing() {
    on_every_runtime(&[1], |rt| {
        for live in [1, 128, 2_048, 4_096] {
            rt.block_on(async {
                let mut sleeps: Vec<_> = (0..live).map(|_| armed()).collect();
                let mut churn = || {
                    let before = allocations();
                    (0..5_000).for_each(|n| sleeps[n % live] = armed());
                    allocations() - before
                };
                let (_warming, steady) = (churn(), churn());
                assert_eq!(steady, 0, "with {live} timers");
            });
        }
    });
}
