//! Channels and select.

use crate::ledger::Token;
use crate::plan::{pick, up_to};
use crate::world::{World, dawdle, foreign_timeout};
use fastrand::Rng;
use futures_lite::future::poll_once;
use gmp_runtime::chan::{self, Receiver, Sender, TrySendError};
use gmp_runtime::prelude::*;
use gmp_runtime::{select, time};
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};

const MOST_SENDERS: usize = 4;

fn channel<T>(rng: &mut Rng) -> (Sender<T>, Receiver<T>) {
    pick(rng, &[Some(0), Some(0), Some(1), Some(8), None])
        .map_or_else(chan::unbounded, chan::bounded)
}

/// A token, after the number of its sender.
type Message = (usize, Token);

/// What a sender was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SendOutcome {
    Sent,
    NotSent,
    /// Another crate's wrapper dropped a rendezvous send, which a receiver may have just taken.
    Nothing,
}

/// For each token, what its sender was told and how often it was received.
#[derive(Clone, Default)]
struct Accounts(Arc<Mutex<BTreeMap<usize, Account>>>);

#[derive(Debug, Default)]
struct Account {
    told: Option<SendOutcome>,
    received: usize,
}

impl Accounts {
    fn note(&self, number: usize, change: impl FnOnce(&mut Account)) {
        change(self.0.lock().unwrap().entry(number).or_default());
    }

    fn check(&self) {
        for (number, account) in self.0.lock().unwrap().iter() {
            let is_right = matches!(
                (account.told, account.received),
                (Some(SendOutcome::Sent), 1)
                    | (Some(SendOutcome::NotSent), 0)
                    | (Some(SendOutcome::Nothing), 0 | 1)
            );
            assert!(is_right, "value {number} was lost or duplicated: {account:?}");
        }
    }
}

/// Over two channels, by every way to send, receive and give up, a value is received once if its
/// sender was told so, and otherwise not at all. Each sender's values keep their order.
pub async fn many_to_many(world: World, mut rng: Rng) {
    let ((left_tx, left_rx), (right_tx, right_rx)) = (channel(&mut rng), channel(&mut rng));
    let (accounts, mut actors) = (Accounts::default(), Vec::new());
    for sender in 0..rng.usize(1..=MOST_SENDERS) {
        let script =
            send(sender, [left_tx.clone(), right_tx.clone()], accounts.clone(), rng.fork());
        actors.push(world.start(&mut rng, script));
    }
    for _ in 0..rng.u8(1..5) {
        let script = receive([left_rx.clone(), right_rx.clone()], accounts.clone(), rng.fork());
        actors.push(world.start(&mut rng, script));
    }
    drop((left_tx, left_rx, right_tx, right_rx));
    if world.join_all(actors).await.is_some() {
        accounts.check();
    }
}

async fn send(
    sender: usize,
    ends: [Sender<Message>; 2],
    accounts: Accounts,
    mut rng: Rng,
) -> usize {
    for _ in 0..rng.u8(..80) {
        let token = Token::new();
        let number = token.number();
        let end = &ends[rng.usize(..2)];
        let Some(told) = send_once(end, (sender, token), &mut rng).await else { break };
        accounts.note(number, |account| account.told = Some(told));
        dawdle(&mut rng).await;
    }
    0
}

/// `None` if the channel is closed.
async fn send_once(end: &Sender<Message>, message: Message, rng: &mut Rng) -> Option<SendOutcome> {
    let limit = up_to(rng, 300);
    // Behind this, no wrapper can tell that its future is a send.
    let hidden = async |message| end.send(message).await.is_ok();
    let mut slot = Some(message);
    let mut take = || slot.take().expect("each way takes it once");
    // `None` if it was given up on, and otherwise whether the channel was open.
    let outcome = match rng.u8(..9) {
        0 => Some(hidden(take()).await),
        1 => match end.try_send(take()) {
            Err(TrySendError::Full(_)) => None,
            sent => Some(sent.is_ok()),
        },
        2 => hidden(take()).timeout(limit).await.ok(),
        3 => end.send_from(&mut slot).timeout(limit).await.ok().map(|sent| sent.is_ok()),
        4 => select! {
            is_open = hidden(take()) => Some(is_open),
            _ = time::sleep(limit) => None,
        },
        5 => select! {
            sent = end.send(take()) => Some(sent.is_ok()),
            _ = time::sleep(limit) => None,
        },
        6 => select! {
            sent = end.send_from(&mut slot) => Some(sent.is_ok()),
            _ = time::sleep(limit) => None,
        },
        7 => {
            let sent = foreign_timeout(limit, end.send_from(&mut slot)).await;
            sent.map(|sent| sent.is_ok()).or(slot.is_none().then_some(true))
        }
        _ => match foreign_timeout(limit, hidden(take())).await {
            None if end.capacity() == Some(0) => return Some(SendOutcome::Nothing),
            outcome => outcome,
        },
    };
    outcome.map_or(Some(SendOutcome::NotSent), |is_open| is_open.then_some(SendOutcome::Sent))
}

async fn receive(ends: [Receiver<Message>; 2], accounts: Accounts, mut rng: Rng) -> usize {
    let (mut open, mut newest) = ([true; 2], [[None; MOST_SENDERS]; 2]);
    while open != [false; 2] {
        match receive_once(&ends, open, &mut rng).await {
            Some((side, Some((sender, token)))) => {
                let number = Some(token.number());
                assert!(newest[side][sender] < number, "a sender's values changed places");
                newest[side][sender] = number;
                accounts.note(token.number(), |account| account.received += 1);
            }
            Some((side, None)) => open[side] = false,
            None => {}
        }
        dawdle(&mut rng).await;
    }
    0
}

/// Which channel gave what, unless the receive was given up on.
async fn receive_once(
    ends: &[Receiver<Message>; 2],
    open: [bool; 2],
    rng: &mut Rng,
) -> Option<(usize, Option<Message>)> {
    let (side, limit) = (rng.usize(..2), up_to(rng, 300));
    let hidden = async || (side, ends[side].recv().await);
    let from_either = async || {
        select! {
            message = ends[0].recv(), if open[0] => Some((0, message)),
            message = ends[1].recv(), if open[1] => Some((1, message)),
        }
    };
    match rng.u8(..) {
        // It is rare, since the turn of a receive that is not polled takes a while to pass on.
        0 => {
            let mut put_aside = pin!(hidden());
            match poll_once(&mut put_aside).await {
                None => from_either().await,
                received => received,
            }
        }
        1..32 => ends[side].try_recv().ok().map(|message| (side, Some(message))),
        32..48 => ends[side].recv().timeout(limit).await.ok().map(|message| (side, message)),
        48..64 => hidden().timeout(limit).await.ok(),
        64..96 => foreign_timeout(limit, hidden()).await,
        96..128 => foreign_timeout(limit, from_either()).await.flatten(),
        128..160 => select! {
            received = hidden() => Some(received),
            _ = time::sleep(limit) => None,
        },
        160..192 => select! {
            message = ends[side].recv() => Some((side, message)),
            default => None,
        },
        _ => from_either().await,
    }
}

/// One value goes round a ring with no timeouts, so a single lost wake-up is a hang.
pub async fn ping_pong(world: World, mut rng: Rng) {
    let (first, mut last) = channel(&mut rng);
    let mut relays = Vec::new();
    for _ in 0..rng.u8(1..5) {
        let ((tx, next), mut own) = (channel(&mut rng), rng.fork());
        let rx = std::mem::replace(&mut last, next);
        relays.push(world.start(&mut rng, async move {
            let mut passed = 0;
            while let Some(token) = rx.recv().await
                && tx.send(token).await.is_ok()
            {
                passed += 1;
                dawdle(&mut own).await;
            }
            passed
        }));
    }
    let (laps, count) = (rng.usize(..60), relays.len());
    for _ in 0..laps {
        let token = Token::new();
        let number = token.number();
        let Ok(()) = first.send(token).await else { break };
        let Some(token) = last.recv().await else { break };
        assert_eq!(token.number(), number);
    }
    drop((first, last));
    if let Some(passed) = world.join_all(relays).await {
        assert_eq!(passed, laps * count);
    }
}
