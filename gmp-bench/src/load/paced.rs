//! Requests on a timetable that is fixed in advance.
//!
//! A delay runs from when its request was due, not from when it was sent. A server that stalls
//! therefore cannot hold back the requests that would have shown the stall.

use std::net::SocketAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gmp_bench::http::{BLOCK, BLOCKING_PATH};

use crate::client::Client;

/// One request in this many blocks.
pub const ONE_IN: u32 = 100;

/// At this rate the blocking requests keep half of one thread busy.
const REQUESTS_A_SECOND: u32 = 1_000;

/// The two kinds have connections of their own, so no request waits behind one that blocks.
const CONNECTIONS: usize = 64;
const BLOCKING_CONNECTIONS: usize = 4;

/// Time for the clients' threads to start.
const LEAD: Duration = Duration::from_millis(50);

/// The delay of each request that does not block.
pub fn delays_of_the_others(address: SocketAddr, seconds: u32) -> Result<Vec<Duration>> {
    let connect = |count| (0..count).map(|_| Client::connect(address)).collect::<Result<Vec<_>>>();
    let (clients, blocking_clients) = (connect(CONNECTIONS)?, connect(BLOCKING_CONNECTIONS)?);
    let (blocking, others): (Vec<_>, Vec<_>) =
        (0..seconds * REQUESTS_A_SECOND).partition(|number| number % ONE_IN == 0);
    let start = Instant::now() + LEAD;
    thread::scope(|scope| {
        let blocked = scope.spawn(|| send(blocking_clients, BLOCKING_PATH, start, &blocking));
        let delays = send(clients, "/", start, &others)?;
        let blocked = blocked.join().expect("no client panics")?;
        ensure!(blocked.iter().all(|delay| *delay >= BLOCK), "{BLOCKING_PATH} did not block");
        Ok(delays)
    })
}

/// Deals the numbered requests out among the clients, each on a thread of its own.
fn send(
    clients: Vec<Client>,
    path: &str,
    start: Instant,
    numbers: &[u32],
) -> Result<Vec<Duration>> {
    let count = clients.len();
    let send_share = |(first, mut client): (usize, Client)| {
        let send_one = |&number| {
            let due = start + Duration::from_secs(1) * number / REQUESTS_A_SECOND;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            client.get(path).map(|()| due.elapsed())
        };
        numbers.iter().skip(first).step_by(count).map(send_one).collect::<Result<Vec<_>>>()
    };
    thread::scope(|scope| {
        let shares = clients.into_iter().enumerate();
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || send_share(share))).collect();
        let delays = threads.into_iter().map(|thread| thread.join().expect("no client panics"));
        Ok(delays.collect::<Result<Vec<_>>>()?.concat())
    })
}
