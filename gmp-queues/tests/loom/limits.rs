//! A check of the harness itself.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Mutex;

use loom::sync::atomic::AtomicU8;
use loom::sync::atomic::Ordering::Relaxed;

use crate::harness::{exhaustive, race};

/// The harness explores every order of four steps, though loom's own limits are set to stop it.
#[test]
fn looms_limits_do_not_cut_a_search_short() {
    static ORDERS: Mutex<BTreeSet<[u8; 2]>> = Mutex::new(BTreeSet::new());
    for (limit, value) in [
        ("LOOM_CHECKPOINT_INTERVAL", "1"),
        ("LOOM_MAX_DURATION", "0"),
        ("LOOM_MAX_PERMUTATIONS", "1"),
        ("LOOM_MAX_PREEMPTIONS", "0"),
    ] {
        // SAFETY: this program reads its environment only through `std`, which takes a lock.
        unsafe { std::env::set_var(limit, value) };
    }
    exhaustive(|| {
        let steps = Rc::new(AtomicU8::new(0));
        let take_two = move || [(); 2].map(|()| steps.fetch_add(1, Relaxed));
        let rival = take_two.clone();
        race([move || _ = rival()], || {
            let own = take_two();
            ORDERS.lock().unwrap().insert(own);
        });
    });
    assert_eq!(ORDERS.lock().unwrap().len(), 6);
}
