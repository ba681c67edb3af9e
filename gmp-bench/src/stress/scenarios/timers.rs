//! Timers and contexts.

use crate::ledger::Token;
use crate::plan::up_to;
use crate::world::{OnDrop, World, dawdle};
use fastrand::Rng;
use gmp_runtime::prelude::*;
use gmp_runtime::{Ctx, time};
use std::future;
use std::time::{Duration, Instant};

/// Longer than any round, so that waiting for it is a hang.
const AGES: Duration = Duration::from_secs(3600);

/// Every timer fires, and none early, though earlier and later ones come and go.
pub async fn sleepers(world: World, mut rng: Rng) {
    let count = rng.u8(1..10);
    let sleeper = |_| {
        let mut own = rng.fork();
        world.start(&mut rng, async move {
            for _ in 0..own.u8(1..6) {
                let (length, _token) = (up_to(&mut own, 2000), Token::new());
                let deadline = Instant::now() + length;
                match own.u8(..4) {
                    0 => time::sleep_until(deadline).await,
                    1 => drop(time::ticker(length).tick().await),
                    2 => assert!(time::sleep(AGES).timeout(length).await.is_err()),
                    _ => {
                        let mut sleep = time::sleep(AGES);
                        assert!((&mut sleep).timeout(length / 2).await.is_err());
                        sleep.reset(deadline);
                        sleep.await;
                    }
                }
                assert!(Instant::now() >= deadline, "a timer fired early");
                dawdle(&mut own).await;
            }
            0
        })
    };
    world.join_all((0..count).map(sleeper).collect()).await;
}

/// Cancelling a root ends every waiter in a tree that is still growing.
pub async fn contexts(world: World, mut rng: Rng) {
    let root = Ctx::root();
    let (cancel, mut tree) = (OnDrop(|| root.cancel()), vec![root.clone()]);
    let mut waiters = Vec::new();
    for _ in 0..rng.u8(1..12) {
        let (parent, limit) = (&tree[rng.usize(..tree.len())], up_to(&mut rng, 3000));
        let ctx = if rng.bool() { parent.child() } else { parent.with_timeout(limit) };
        tree.push(ctx.clone());
        waiters.push(world.start(&mut rng, async move {
            let leaf = ctx.with_timeout(AGES);
            assert!(future::pending::<()>().until(&leaf).await.is_err());
            ctx.done().await;
            0
        }));
        dawdle(&mut rng).await;
    }
    drop(cancel);
    assert!(tree.iter().all(Ctx::is_cancelled), "a descendant outlived `cancel`");
    world.join_all(waiters).await;
}
