//! No arm, G or timer is starved by busy channels.

use crate::common::{on_every_backend, on_every_runtime};
use crate::support::*;
use gmp_runtime::chan::{self, Receiver, Sender};
use gmp_runtime::prelude::*;
use gmp_runtime::{Preemption, Runtime, blocking, select, select_wait, time};
use std::future::ready;
use std::pin::pin;
use std::time::Duration;

const G_KINDS: [Kind; 3] = [Kind::Async, Kind::Closure, Kind::Stackful];

/// Runs `test` for each kind of G where only cooperation can let another G run.
fn on_one_cooperative_proc(test: impl Fn(&Runtime, Kind)) {
    on_every_backend(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        G_KINDS.into_iter().for_each(|kind| test(&rt, kind));
    });
}

/// Passes a token on until a channel closes, and counts its turns.
async fn bounce(from: Receiver<()>, to: Sender<()>, turn: impl Fn()) -> usize {
    let mut turns = 0;
    while from.recv().await.is_some() && to.send(()).await.is_ok() {
        turn();
        turns += 1;
    }
    turns
}

/// Starts two Gs that keep each other runnable until the returned end is closed.
fn ping_pong(rt: &Runtime, kind: Kind, turn: fn()) -> (Sender<()>, [Join<usize>; 2]) {
    let ((ping, pinged), (pong, ponged)) = (chan::bounded(1), chan::bounded(1));
    ping.try_send(()).unwrap();
    let players = [bounce(pinged, pong, turn), bounce(ponged, ping.clone(), turn)];
    (ping, players.map(|player| kind.start(rt, player)))
}

#[test]
fn ready_arms_win_equally_often() {
    let ((_open, idle), (tx, ready_rx)) = (chan::bounded::<()>(0), chan::unbounded());
    let mut wins = [0_usize; 4];
    for _ in 0..20_000 {
        tx.try_send(()).unwrap();
        wins[select_wait! {
            _ = idle.recv() => unreachable!(),
            _ = idle.recv() => unreachable!(),
            _ = ready_rx.recv() => 0,
            _ = tx.send(()) => 1,
            _ = tx.send(()) => 2,
            () = ready(()) => 3,
        }] += 1;
    }
    // Eight standard deviations.
    assert!(wins.iter().all(|wins| wins.abs_diff(5000) < 500), "{wins:?}");
}

#[test]
fn an_arm_that_was_idle_gets_its_share_once_it_is_ready() {
    let (tx, rx) = chan::bounded(1);
    let wins = (0..2000).filter(|_| {
        drain(&rx);
        tx.send(()).wait().unwrap();
        select_wait! { _ = rx.recv() => true, () = ready(()) => false }
    });
    assert!(wins.count().abs_diff(1000) < 200);
}

#[test]
fn a_sleeper_wakes_beside_a_ping_pong_pair() {
    on_one_cooperative_proc(|rt, kind| {
        for sleep_time in [Duration::from_micros(1), Duration::from_millis(5)] {
            let (stop, players) = ping_pong(rt, kind, || ());
            let sleeper = rt.spawn(async move {
                time::sleep(sleep_time).await;
                stop.close()
            });
            assert!(sleeper.wait().unwrap());
            players.into_iter().for_each(|player| _ = player());
        }
    });
}

#[test]
fn a_sleeper_wakes_beside_a_loop_on_an_always_ready_channel() {
    on_one_cooperative_proc(|rt, kind| {
        for style in 0..5 {
            let ((stop, stopped), (_, closed)) = (chan::bounded::<()>(0), chan::bounded::<()>(0));
            let (begun, has_begun) = chan::bounded(1);
            let sleeper = rt.spawn(async move {
                has_begun.recv().await;
                time::sleep(Duration::from_millis(1)).await;
                stop.close()
            });
            kind.start(rt, async move {
                begun.try_send(()).unwrap();
                while !stopped.is_closed() {
                    match style {
                        0 => _ = closed.recv().await,
                        1 => _ = begun.send(()).timeout(Duration::ZERO).await,
                        2 => select! { _ = closed.recv() => {} },
                        3 => select! { _ = stopped.recv() => {} default => {} },
                        _ => select! {
                            _ = stopped.recv() => {}
                            () = async { while closed.recv().await.is_none() {} } => {}
                        },
                    }
                }
            })();
            assert!(sleeper.wait().unwrap());
        }
    });
}

#[test]
fn two_ping_pong_pairs_both_keep_running() {
    fn long_turn() {
        (0..10_000).for_each(|step| _ = std::hint::black_box(step));
    }
    on_one_cooperative_proc(|rt, kind| {
        let (stop, hogs) = ping_pong(rt, kind, long_turn);
        let ((ping, pinged), (pong, ponged)) = (chan::bounded(0), chan::bounded(0));
        let echo = kind.start(rt, bounce(pinged, pong, || ()));
        kind.start(rt, async move {
            for _ in 0..50 {
                ping.send(()).await.unwrap();
                ponged.recv().await.unwrap();
            }
        })();
        assert_eq!(echo(), 50);
        stop.close();
        hogs.into_iter().for_each(|hog| _ = hog());
    });
}

#[test]
fn a_timer_arm_is_taken_despite_a_flood() {
    on_every_runtime(&[1, 2], |rt| {
        for kind in G_KINDS {
            let (tx, rx) = chan::bounded(0);
            let flood = |tx: Sender<()>| async move { while tx.send(()).await.is_ok() {} };
            let senders = [tx.clone(), tx].map(|tx| kind.start(&rt, flood(tx)));
            kind.start(&rt, async move {
                let mut timer = pin!(time::sleep(Duration::from_millis(20)));
                while select! { value = rx.recv() => value.is_some(), () = &mut timer => false } {}
                assert!(!rx.is_closed());
            })();
            senders.into_iter().for_each(|sender| sender());
        }
    });
}

#[test]
fn traders_that_make_system_calls_both_see_their_timers() {
    on_every_runtime(&[1, 2], |rt| {
        let (tx, rx) = chan::bounded(0);
        let trade = || {
            let (tx, rx) = (tx.clone(), rx.clone());
            rt.go(move || {
                let mut timer = pin!(time::sleep(Duration::from_millis(20)));
                loop {
                    select_wait! { _ = tx.send(()) => {} _ = rx.recv() => {} () = &mut timer => break }
                    blocking(std::thread::yield_now);
                }
            })
        };
        [trade(), trade()].into_iter().for_each(|trader| trader.wait().unwrap());
    });
}

#[test]
fn a_rendezvous_send_is_chosen_beside_an_arm_that_is_always_ready() {
    for_every_kind(|rt, kind| {
        let (tx, rx) = chan::bounded(0);
        let received = kind.start(rt, collect(rx));
        Kind::Async.start(rt, async move {
            for n in 0..10 {
                while select! { _ = tx.send(n) => false, () = ready(()) => true } {}
                while select! { _ = async { tx.send(n).await } => false, () = ready(()) => true } {}
            }
        })();
        assert!(received().into_iter().eq((0..20).map(|n| n / 2)));
    });
}

#[test]
fn an_arm_that_sends_without_end_starves_no_other() {
    for_every_kind(|rt, kind| {
        let (tx, rx) = chan::bounded(0);
        let receivers = [rx.clone(), rx].map(|rx| kind.start(rt, collect(rx)));
        Kind::Async.start(rt, async move {
            select! {
                () = async { while tx.send(()).await.is_ok() {} } => unreachable!(),
                () = time::sleep(Duration::from_millis(2)) => {}
            }
        })();
        receivers.into_iter().for_each(|received| _ = received());
    });
}
