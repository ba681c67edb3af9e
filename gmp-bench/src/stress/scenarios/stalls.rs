//! Gs that hog or block, one that looks at the others, and one that changes the number of Ps.

use crate::inject::spin;
use crate::ledger::Token;
use crate::plan::{one_in, up_to};
use crate::world::{World, dawdle};
use fastrand::Rng;
use gmp_runtime::{Preemption, blocking, chan, time};
use std::hint::black_box;
use std::sync::mpsc;
use std::time::Instant;

const MOST_PROCS: usize = 8;

/// Hogs are caught in the allocator, in the runtime's calls and holding a `std` lock. Where they can
/// be preempted, they go on until a G that a timer wakes tells them to stop. At times they come in
/// a burst.
pub async fn hogs(world: World, mut rng: Rng) {
    let is_endless = world.has_threads() && world.plan.preemption != Preemption::Off;
    let (stop, stopped) = chan::bounded::<()>(0);
    let most = if one_in(&mut rng, 10) { 40 } else { (2 * world.plan.procs + 2).min(6) };
    let count = rng.usize(1..=most);
    let hog = |_| {
        let (inner, stopped, mut own) = (world.clone(), stopped.clone(), rng.fork());
        world.start(&mut rng, async move {
            let (deadline, habit) = (Instant::now() + up_to(&mut own, 8000), own.u8(..6));
            let mut spawns = 0..100;
            while !stopped.is_closed() && (is_endless || Instant::now() < deadline) {
                match habit {
                    0 => drop(black_box(vec![0u8; own.usize(..20_000)])),
                    1 => {
                        let _held = inner.std_lock.try_lock();
                        spin(up_to(&mut own, 300));
                    }
                    2 if spawns.next().is_some() => {
                        drop(inner.runtime.spawn(std::future::ready(Token::new())));
                    }
                    3 => {}
                    4 => drop(black_box(format!("{deadline:?}").repeat(own.usize(..50)))),
                    _ => spin(up_to(&mut own, 100)),
                }
            }
            drop(inner.std_lock.lock());
            0
        })
    };
    let hogs = (0..count).map(hog).collect();
    time::sleep(up_to(&mut rng, 15_000)).await;
    world.join(world.start(&mut rng, async { 0 })).await;
    drop(stop);
    world.join_all(hogs).await;
}

/// Gs block their threads, declared or not, until a G that needs one of their Ps releases them.
pub async fn blocked_until_released(world: World, mut rng: Rng) {
    let (mut releases, mut blockers) = (Vec::new(), Vec::new());
    for _ in 0..rng.usize(1..=world.plan.procs + 2) {
        let ((release, released), mut own) = (mpsc::channel::<()>(), rng.fork());
        let is_endless = world.has_threads();
        releases.push(release);
        blockers.push(world.start(&mut rng, async move {
            let (limit, is_declared) = (up_to(&mut own, 3000), own.bool());
            let block = move || match is_endless {
                true => released.recv().is_err(),
                false => released.recv_timeout(limit).is_err(),
            };
            assert!(if is_declared { blocking(block) } else { block() });
            // It may have no P by now.
            spin(up_to(&mut own, 2000));
            dawdle(&mut own).await;
            0
        }));
    }
    time::sleep(up_to(&mut rng, 4000)).await;
    drop(releases);
    world.join_all(blockers).await;
}

/// Dumps and stats read Gs and threads as they come and go.
pub async fn observer(world: World, mut rng: Rng) {
    for _ in 0..rng.u8(1..10) {
        black_box(world.runtime.dump().to_string());
        assert!(world.runtime.stats().idle_procs <= MOST_PROCS);
        dawdle(&mut rng).await;
    }
}

/// The number of Ps goes up and down, and often through one, under whatever else runs.
pub async fn resizer(world: World, mut rng: Rng) {
    for _ in 0..rng.u8(1..30) {
        let count = if rng.bool() { 1 } else { rng.usize(2..=MOST_PROCS) };
        assert!(world.runtime.set_procs(count).is_ok() || world.is_closing());
        dawdle(&mut rng).await;
    }
    // The other scenarios have sized themselves by the plan.
    _ = world.runtime.set_procs(world.plan.procs);
}
