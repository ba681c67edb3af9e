//! How Gs begin and end: in bursts, in scopes, by abort and by panic.

use crate::ledger::Token;
use crate::plan::{one_in, pick, up_to};
use crate::world::{ExpectedPanic, OnDrop, ScenarioHandle, World, dawdle};
use fastrand::Rng;
use gmp_runtime::prelude::*;
use gmp_runtime::{blocking, chan, scope, time, yield_now};
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{future, thread};

/// Enough Gs to overflow a local queue, in cells of several sizes.
pub async fn burst(world: World, mut rng: Rng) {
    async fn padded<const BYTES: usize>(token: Token, yields: u8) -> (usize, Token) {
        let padding = [1u8; BYTES];
        for _ in 0..yields {
            yield_now().await;
        }
        (black_box(&padding)[BYTES - 1].into(), token)
    }
    let (count, runtime) = (pick(&mut rng, &[10, 300, 700]), &world.runtime);
    let spawn = |_| match (rng.u8(..32), rng.u8(..3), Token::new()) {
        (0, yields, token) => runtime.spawn(padded::<9000>(token, yields)),
        (1..4, yields, token) => runtime.spawn(padded::<700>(token, yields)),
        (4..8, _, token) => runtime.go(|| (1, token)),
        (_, yields, token) => runtime.spawn(padded::<1>(token, yields)),
    };
    let mut actors: Vec<_> = (0..count).map(spawn).collect();
    let joined = rng.usize(..=count);
    actors.truncate(joined);
    assert!(world.join_all(actors).await.is_none_or(|sum| sum == joined));
}

/// Aborts race with starting, waking and ending, and destructors spawn, block and wait.
pub async fn aborts(world: World, mut rng: Rng) {
    for _ in 0..rng.u8(1..12) {
        let ((held, gone), mut own) = (chan::bounded::<()>(0), rng.fork());
        let (inner, deed, endless) = (world.clone(), rng.u8(..8), rng.bool());
        let pause = up_to(&mut rng, 1500);
        let guard = OnDrop(move || match deed {
            0 => drop(inner.runtime.spawn(future::ready(Token::new()))),
            1 => thread::sleep(pause),
            2 => blocking(|| thread::sleep(pause)),
            3 if inner.has_threads() => {
                drop(inner.runtime.spawn(future::ready(Token::new())).wait())
            }
            _ => {}
        });
        let script = async move {
            let _owned = (held, guard);
            for _ in 0..own.u8(..10) {
                dawdle(&mut own).await;
            }
            0
        };
        let victim = if endless {
            world
                .runtime
                .spawn(async { (script.await + future::pending::<usize>().await, Token::new()) })
        } else {
            world.start(&mut rng, script)
        };
        dawdle(&mut rng).await;
        victim.abort();
        if one_in(&mut rng, 3) {
            drop(victim);
            assert!(gone.recv().await.is_none());
            continue;
        }
        match victim.await {
            Err(error) if !error.is_cancelled() => world.excuse(&error),
            _ => assert!(gone.is_closed(), "a G was joined before it was dropped"),
        }
    }
}

/// A panic reaches its own handle, through destructors that wait as it unwinds.
pub async fn panics(world: World, mut rng: Rng) {
    for _ in 0..rng.u8(1..6) {
        let (token, mut own) = (Token::new(), rng.fork());
        let (number, waits) = (token.number(), world.has_threads() && rng.bool());
        let actor = world.start(&mut rng, async move {
            dawdle(&mut own).await;
            let pause = up_to(&mut own, 300);
            let _guard = waits.then(|| OnDrop(move || time::sleep(pause).wait()));
            let raise = || panic::panic_any(ExpectedPanic(token));
            if own.bool() { blocking(raise) } else { raise() }
        });
        if one_in(&mut rng, 4) {
            continue;
        }
        match actor.await.expect_err("it panics").try_into_panic() {
            Ok(payload) => match payload.downcast::<ExpectedPanic>() {
                Ok(planned) => assert_eq!(planned.0.number(), number),
                Err(other) => {
                    assert!(other.downcast::<String>().is_ok_and(|s| s.contains("a stack")))
                }
            },
            Err(cancelled) => world.excuse(&cancelled),
        }
    }
}

/// Nested scopes fill in a borrowed array, whether or not one of their children panics.
pub async fn scopes(_: World, mut rng: Rng) {
    fn fill(cells: &mut [u8], mut rng: Rng) {
        if let [cell] = cells {
            let _token = Token::new();
            match rng.u8(..8) {
                0 => thread::sleep(up_to(&mut rng, 1500)),
                1 => crate::inject::spin(up_to(&mut rng, 1500)),
                _ => {}
            }
            return *cell += 1;
        }
        scope(|s| {
            for part in cells.chunks_mut(cells.len().div_ceil(3)) {
                let own = rng.fork();
                let child = s.go(|| fill(part, own));
                if one_in(&mut rng, 4) {
                    child.join().expect("it does not panic");
                }
            }
        });
    }
    let (mut cells, panics) = (vec![0; rng.usize(1..30)], one_in(&mut rng, 3));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        scope(|s| {
            s.go(|| fill(&mut cells, rng));
            if panics {
                s.go(|| panic::panic_any(ExpectedPanic(Token::new())));
            }
        });
    }));
    assert_eq!(outcome.is_err(), panics);
    assert!(cells.iter().all(|&runs| runs == 1), "each child runs once: {cells:?}");
}

/// A tree of closures, whose joins race with other Ms for each one. Some are aborted first.
pub async fn fork_join(world: World, mut rng: Rng) {
    /// Returns how many closures were called, itself included.
    fn fork(world: &World, mut rng: Rng, depth: u32, calls: &Arc<AtomicUsize>) -> usize {
        calls.fetch_add(1, Relaxed);
        let child = |_| {
            let (inner, own, calls) = (world.clone(), rng.fork(), Arc::clone(calls));
            let token = Token::new();
            world.runtime.go(move || (fork(&inner, own, depth - 1, &calls), token))
        };
        let children: Vec<_> = (0..depth.min(3)).map(child).collect();
        let join = |child: ScenarioHandle| {
            let is_aborted = rng.u8(..8) == 0;
            if is_aborted {
                child.abort();
            }
            match child.wait() {
                Ok((count, _)) => return count,
                Err(error) if is_aborted && error.is_cancelled() => {}
                Err(error) => world.excuse(&error),
            }
            0
        };
        1 + children.into_iter().map(join).sum::<usize>()
    }
    if !world.has_threads() {
        return;
    }
    let (inner, calls, depth) = (world.clone(), Arc::new(AtomicUsize::new(0)), rng.u32(1..=5));
    let counted = Arc::clone(&calls);
    let root = world.runtime.go(move || (fork(&inner, rng, depth, &counted), Token::new()));
    if let Some(joined) = world.join(root).await {
        assert_eq!(joined, calls.load(Relaxed), "a closure was called twice, or its result lost");
    }
}
