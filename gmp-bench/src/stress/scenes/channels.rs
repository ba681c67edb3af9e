//! Channels and select.

use crate::ledger::Token;
use crate::plan::{pick, up_to};
use crate::world::{World, dawdle};
use fastrand::Rng;
use gmp_runtime::chan::{self, Receiver, Sender, TrySendError};
use gmp_runtime::{select, time};

fn channel(rng: &mut Rng) -> (Sender<Token>, Receiver<Token>) {
    pick(rng, &[Some(0), Some(0), Some(1), Some(8), None])
        .map_or_else(chan::unbounded, chan::bounded)
}

/// Over two channels, by every way to send and receive, what is received is what was sent.
pub async fn many_to_many(world: World, mut rng: Rng) {
    let ((left_tx, left_rx), (right_tx, right_rx)) = (channel(&mut rng), channel(&mut rng));
    let (mut senders, mut receivers) = (Vec::new(), Vec::new());
    for _ in 0..rng.u8(1..5) {
        let script = send([left_tx.clone(), right_tx.clone()], rng.fork());
        senders.push(world.start(&mut rng, script));
    }
    for _ in 0..rng.u8(1..5) {
        let script = receive([left_rx.clone(), right_rx.clone()], rng.fork());
        receivers.push(world.start(&mut rng, script));
    }
    drop((left_tx, left_rx, right_tx, right_rx));
    if let (Some(sent), Some(received)) =
        (world.join_all(senders).await, world.join_all(receivers).await)
    {
        assert_eq!(sent, received, "the sums of the values sent and received");
    }
}

async fn send(ends: [Sender<Token>; 2], mut rng: Rng) -> usize {
    let mut sum = 0;
    for _ in 0..rng.u8(..60) {
        let token = Token::new();
        let (number, mut slot) = (token.number(), Some(token));
        while let Some(token) = slot.take() {
            let (end, limit) = (&ends[rng.usize(..2)], up_to(&mut rng, 300));
            let is_open = match rng.u8(..4) {
                0 => end.send(token).await.is_ok(),
                1 => match end.try_send(token) {
                    Err(TrySendError::Full(token)) => slot.replace(token).is_none(),
                    sent => sent.is_ok(),
                },
                2 => {
                    slot = Some(token);
                    !matches!(end.send_from(&mut slot).timeout(limit).await, Ok(Err(_)))
                }
                _ => {
                    slot = Some(token);
                    select! {
                        sent = end.send_from(&mut slot) => sent.is_ok(),
                        _ = time::sleep(limit) => true,
                    }
                }
            };
            if !is_open {
                return sum;
            }
            dawdle(&mut rng).await;
        }
        sum += number;
    }
    sum
}

async fn receive(ends: [Receiver<Token>; 2], mut rng: Rng) -> usize {
    let (mut sum, mut open) = (0, [true; 2]);
    while open != [false; 2] {
        let (side, limit) = (rng.usize(..2), up_to(&mut rng, 300));
        let outcome = match rng.u8(..6) {
            0 => ends[side].try_recv().ok().map(|token| (side, Some(token))),
            1 => ends[side].recv().timeout(limit).await.ok().map(|token| (side, token)),
            // This drops a receive that may already have been handed a value.
            2 => select! {
                token = async { ends[side].recv().await } => Some((side, token)),
                _ = time::sleep(limit) => None,
            },
            3 => select! {
                token = ends[side].recv() => Some((side, token)),
                default => None,
            },
            _ => select! {
                token = ends[0].recv(), if open[0] => Some((0, token)),
                token = ends[1].recv(), if open[1] => Some((1, token)),
            },
        };
        match outcome {
            Some((_, Some(token))) => sum += token.number(),
            Some((side, None)) => open[side] = false,
            None => {}
        }
        dawdle(&mut rng).await;
    }
    sum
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
