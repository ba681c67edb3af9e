//! Whether loom sees a backend at all. One that it does not see passes every model.

use gmp_core::{Owner, RunQueue};

use super::queue::rig::{Item, bounded, queue_of, with_thieves};

/// Makes two searches. The second has more executions only if loom can order a pop against a steal. It also
/// says if the models cannot fill the queue.
pub(super) fn run<Q: RunQueue<Item>>() {
    for pops in [false, true] {
        bounded(1, move || {
            let (mut spare, _) = queue_of::<Q>(0);
            if (0..=crate::sync::RING_SLOTS).all(|_| spare.push(Item::new()).is_ok()) {
                println!("{}", gmp_loom_report::own::NEVER_FULL);
            }
            let (mut owner, stealer) = queue_of::<Q>(2);
            with_thieves::<Q>(1, &stealer, || drop(pops.then(|| owner.pop())));
        });
    }
}
