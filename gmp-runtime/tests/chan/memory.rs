//! A channel's memory follows its backlog.

use crate::common::allocations::{Counting, live_bytes};
use crate::common::fewer;
use crate::support::*;
use gmp_runtime::chan;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_backlog_is_freed_though_one_message_always_lags() {
    let ((tx, rx), before) = (chan::unbounded::<[u8; 1024]>(), live_bytes());
    (0..fewer(100_000)).for_each(|_| tx.try_send([0; 1024]).unwrap());
    while rx.len() > 1 {
        rx.try_recv().unwrap();
    }
    assert!(live_bytes() - before <= 32 << 10, "{} bytes", live_bytes() - before);
}

#[test]
fn what_is_kept_is_counted_in_bytes_and_not_in_values() {
    let ((tx, rx), before) = (chan::unbounded::<[u8; 1 << 14]>(), live_bytes());
    (0..1000).for_each(|_| tx.try_send([0; 1 << 14]).unwrap());
    (0..1000).for_each(|_| _ = rx.try_recv().unwrap());
    assert!(live_bytes() - before <= 32 << 10, "{} bytes", live_bytes() - before);
}

#[test]
fn many_waiters_are_freed_though_the_first_and_last_stay() {
    for capacity in [0, 1] {
        let ((_tx, rx), before) = (chan::bounded::<u8>(capacity), live_bytes());
        let mut waiters = Vec::from_iter((0..fewer(100_000)).map(|_| Manual::waiting(rx.recv())));
        let _stayers = [waiters.pop(), Some(waiters.swap_remove(0))];
        drop(waiters);
        assert!(live_bytes() - before <= 32 << 10, "{} bytes", live_bytes() - before);
    }
}
