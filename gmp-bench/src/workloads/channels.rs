//! Gs that talk over channels.

use std::time::{Duration, Instant};
use std::{array, thread};

use futures_lite::future;

use super::fanout::compute;
use super::sum_joined;
use crate::contender::Runtime;
use crate::contender::primitives::{Channel, Select, SharedChannel};
use crate::measure::{Metrics, Stopwatch, lateness_of};

const CAPACITY: usize = 128;
const SENDERS: u64 = 4;

const PIPELINE_CAPACITY: usize = 16;
/// About 50 µs.
const STAGE_ROUNDS: u64 = 25_000;
/// Items repeat, so that the right result is cheap to know.
const DISTINCT_ITEMS: u64 = 8;

const WAKE_PERIOD: Duration = Duration::from_millis(1);

pub(super) async fn pingpong<R: Runtime>(trips: u64, capacity: usize) -> Metrics {
    let (mut ping, mut pinged) = R::Channel::bounded(capacity);
    let (mut pong, mut ponged) = R::Channel::bounded(capacity);
    let partner = R::spawn(async move {
        for _ in 0..trips {
            let ball = R::Channel::recv(&mut pinged).await.expect("the root serves");
            R::Channel::send(&mut pong, ball + 1).await.expect("the root waits");
        }
    });
    let watch = Stopwatch::start();
    let mut ball = 0;
    for _ in 0..trips {
        R::Channel::send(&mut ping, ball).await.expect("the partner waits");
        ball = R::Channel::recv(&mut ponged).await.expect("the partner answers");
    }
    let metrics = watch.per_op(trips);
    R::join(partner).await;
    assert_eq!(ball, trips);
    metrics
}

/// Sends the `share`th run of `each` numbers, counting from 1. Gives the sender back, so that the
/// channel stays open.
async fn send_share<C: Channel>(mut sender: C::Sender, share: u64, each: u64) -> C::Sender {
    for value in share * each..(share + 1) * each {
        C::send(&mut sender, value + 1).await.expect("a receiver waits");
    }
    sender
}

fn sum_up_to(last: u64) -> u64 {
    last * (last + 1) / 2
}

pub(super) async fn mpmc<R: Runtime>(size: u64) -> Metrics {
    let each = size.div_ceil(SENDERS);
    let (sender, receiver) = R::SharedChannel::bounded(CAPACITY);
    let receiver = &*Box::leak(Box::new(receiver));
    let watch = Stopwatch::start();
    let mut receivers = Vec::new();
    for share in 0..SENDERS {
        let sending = send_share::<R::SharedChannel>(sender.clone(), share, each);
        R::detach(async { drop(sending.await) });
        receivers.push(R::spawn(async move {
            let mut sum = 0;
            for _ in 0..each {
                sum += R::SharedChannel::recv_shared(receiver).await.expect("it stays open");
            }
            sum
        }));
    }
    assert_eq!(sum_joined::<R>(receivers).await, sum_up_to(each * SENDERS));
    watch.per_op(each * SENDERS)
}

pub(super) async fn select<R: Runtime<Channel: Select>>(size: u64) -> Metrics {
    let each = size.div_ceil(SENDERS);
    let watch = Stopwatch::start();
    let mut senders = Vec::new();
    let mut receivers = array::from_fn(|share| {
        let (sender, receiver) = R::Channel::bounded(CAPACITY);
        senders.push(R::spawn(send_share::<R::Channel>(sender, share as u64, each)));
        receiver
    });
    let mut sum = 0;
    for _ in 0..each * SENDERS {
        sum += R::Channel::select(&mut receivers).await.expect("they stay open");
    }
    let metrics = watch.per_op(each * SENDERS);
    for sender in senders {
        R::join(sender).await;
    }
    assert_eq!(sum, sum_up_to(each * SENDERS));
    metrics
}

fn stage(input: u64) -> u64 {
    compute(input + 1, STAGE_ROUNDS)
}

pub(super) async fn pipeline<R: Runtime>(items: u64) -> Metrics {
    let expected: Vec<_> = (0..DISTINCT_ITEMS).map(|item| stage(stage(item))).collect();
    let (mut sender, mut receiver) = R::Channel::bounded(PIPELINE_CAPACITY);
    let inputs = move || (0..items).map(|item| item % DISTINCT_ITEMS);
    let watch = Stopwatch::start();
    R::detach(async move {
        for input in inputs() {
            R::Channel::send(&mut sender, stage(input)).await.expect("the second stage waits");
        }
    });
    for input in inputs() {
        let half_done = R::Channel::recv(&mut receiver).await.expect("the first stage sends");
        assert_eq!(stage(half_done), expected[input as usize]);
    }
    watch.per_op(items)
}

/// Each message is the time at which it was sent.
pub(super) fn wake<R: Runtime>(runtime: &R, wakes: u64) -> Metrics {
    let (mut sender, mut receiver) = R::Channel::bounded(wakes as usize);
    let start = Instant::now();
    let plain_thread = thread::spawn(move || {
        for _ in 0..wakes {
            thread::sleep(WAKE_PERIOD);
            let now = start.elapsed().as_nanos() as u64;
            future::block_on(R::Channel::send(&mut sender, now)).expect("the G waits");
        }
        sender
    });
    let lateness = runtime.run_as_g(async move {
        let mut lateness = Vec::with_capacity(wakes as usize);
        for _ in 0..wakes {
            let sent = R::Channel::recv(&mut receiver).await.expect("the thread sends");
            lateness.push(lateness_of(Instant::now(), start + Duration::from_nanos(sent)));
        }
        lateness
    });
    plain_thread.join().expect("the thread finishes");
    Metrics::of_lateness(lateness)
}
