//! One thread for each task, with the kernel as the scheduler.

use std::process::ExitCode;
use std::sync::Mutex;
use std::thread::{self, JoinHandle};
use std::{io, net};

use anyhow::{Context, Result, ensure};
use crossbeam_channel::{Receiver, SendError, Sender};
use futures_lite::future;

use super::run_straight;
use crate::catalogue::Suite;
use crate::contender::primitives::{Channel, Counter, SharedChannel, add_one};
use crate::contender::{Drivers, Runtime};
use crate::measure::Outcome;
use crate::{sample, workloads};

/// One batch of the spawn rows. Linux's default limits allow few more at once.
const MOST_THREADS: u64 = 10_000;

/// A switch between threads takes microseconds, so the full sizes would take minutes.
const MOST_OPERATIONS: u64 = 100_000;
const MOST_ROUND_TRIPS: u64 = 10_000;

const STACK_BYTES: usize = 64 << 10;

/// The `main` of the sample program for plain threads.
pub fn sample_main() -> ExitCode {
    sample::main(Suite::Runtime, |request| {
        let row = request.row.as_str();
        let most = match row {
            "spawn" | "spawn_join" | "chain" | "parked" => MOST_THREADS,
            "pingpong" | "rendezvous" => MOST_ROUND_TRIPS,
            "yield" | "mpmc" | "mutex" | "fanout" | "pipeline" | "echo" | "wake" => MOST_OPERATIONS,
            _ => return Ok(Outcome::Unsupported),
        };
        let runtime = Threads::start(request.procs, request.backend.as_deref(), Drivers::None)?;
        request.warm_up_and_run(|size| {
            workloads::run_in_any_style(&runtime, row, request.procs, size.min(most))?
                .with_context(|| format!("no workload for the row `{row}`"))
        })
    })
}

struct Threads;

impl Runtime for Threads {
    type Handle<T: Send + 'static> = JoinHandle<T>;
    type Stream = net::TcpStream;
    type Channel = Crossbeam;
    type SharedChannel = Crossbeam;
    const HAS_RENDEZVOUS: bool = true;
    type Counter = Mutex<u64>;

    fn start(_: usize, backend: Option<&str>, _: Drivers) -> Result<Self> {
        ensure!(backend.is_none(), "plain threads have no backends");
        Ok(Self)
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        run_straight(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        Self::detach(future);
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(|| run_straight(future)).expect("the system allows another thread")
    }

    async fn join<T: Send + 'static>(handle: JoinHandle<T>) -> T {
        handle.join().expect("the thread finishes")
    }

    async fn wait(future: impl Future<Output = ()> + Send) {
        future::block_on(future);
    }

    async fn yield_now() {
        thread::yield_now();
    }

    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream> {
        stream.set_nonblocking(false).map(|()| stream)
    }

    async fn read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(stream, buffer)
    }

    async fn write_all(stream: &mut Self::Stream, bytes: &[u8]) -> io::Result<()> {
        io::Write::write_all(stream, bytes)
    }
}

struct Crossbeam;

impl Channel for Crossbeam {
    type Sender = Sender<u64>;
    type Receiver = Receiver<u64>;
    type Closed = SendError<u64>;

    fn bounded(capacity: usize) -> (Sender<u64>, Receiver<u64>) {
        crossbeam_channel::bounded(capacity)
    }

    async fn send(sender: &mut Sender<u64>, value: u64) -> Result<(), Self::Closed> {
        sender.send(value)
    }

    async fn recv(receiver: &mut Receiver<u64>) -> Option<u64> {
        receiver.recv().ok()
    }
}

impl SharedChannel for Crossbeam {
    async fn recv_shared(receiver: &Receiver<u64>) -> Option<u64> {
        receiver.recv().ok()
    }
}

impl Counter for Mutex<u64> {
    fn zero() -> Self {
        Self::new(0)
    }

    async fn increment(&self) -> u64 {
        add_one(&mut self.lock().expect("no holder panics"))
    }
}
