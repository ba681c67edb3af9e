//! may's stackful coroutines.
//!
//! The runtime is private, because a coroutine must not be given just any future.

use std::os::fd::{FromRawFd, IntoRawFd};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::SendError;
use std::task::{Context, Wake, Waker};
use std::{io, net};

use anyhow::{Result, ensure};
use may::coroutine::{self, JoinHandle};
use may::sync::{Blocker, Mutex, mpmc, spsc};

use super::run_straight;
use crate::catalogue::Suite;
use crate::contender::primitives::{Channel, Counter, SharedChannel, add_one};
use crate::contender::{Drivers, Runtime};
use crate::measure::Outcome;
use crate::{sample, workloads};

/// Each stack takes two of the 65,530 mappings that Linux allows a process by default.
const MOST_COROUTINES: u64 = 30_000;

/// Enough for a batch of the spawn rows, so that none of its coroutines maps a stack.
const LARGE_POOL: usize = 12_000;

/// The `main` of may's sample program.
pub fn sample_main() -> ExitCode {
    sample::main(Suite::Runtime, |request| {
        let row = request.row.strip_suffix("_stackful").unwrap_or(&request.row);
        if row == "skynet" && request.size > MOST_COROUTINES {
            return Ok(Outcome::Unsupported);
        }
        if row.starts_with("spawn") || row == "skynet" {
            may::config().set_pool_capacity(LARGE_POOL.min(2 * request.size as usize));
        } else if row == "parked" {
            // Stacks made in advance would escape the count.
            may::config().set_pool_capacity(1);
        }
        let runtime = May::start(request.procs, request.backend.as_deref(), Drivers::None)?;
        request.warm_up_and_run(|size| {
            let size = if row == "parked" { size.min(MOST_COROUTINES) } else { size };
            Ok(workloads::run_in_any_style(&runtime, row, request.procs, size)?
                .unwrap_or(Outcome::Unsupported))
        })
    })
}

struct May;

impl Runtime for May {
    type Handle<T: Send + 'static> = JoinHandle<T>;
    type Stream = may::net::TcpStream;
    type Channel = Spsc;
    type SharedChannel = Mpmc;
    type Counter = Mutex<u64>;

    fn start(procs: usize, backend: Option<&str>, _: Drivers) -> Result<Self> {
        ensure!(backend.is_none(), "may has no backends");
        may::config().set_workers(procs);
        Ok(Self)
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        run_straight(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        Self::detach(future);
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        // SAFETY: only this crate's workloads get here. They use no thread-local, and do not
        // recurse, so they fit the stack.
        unsafe { coroutine::spawn(|| run_straight(future)) }
    }

    async fn join<T: Send + 'static>(handle: JoinHandle<T>) -> T {
        handle.join().expect("the coroutine finishes")
    }

    async fn wait(future: impl Future<Output = ()> + Send) {
        let blocker = Blocker::current();
        let waker = Waker::from(Arc::new(Unpark(Arc::clone(&blocker))));
        let mut future = pin!(future);
        while future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            blocker.park(None).expect("nothing cancels the wait");
        }
    }

    async fn yield_now() {
        coroutine::yield_now();
    }

    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream> {
        // SAFETY: the descriptor is an open socket, and its owner has just given it up.
        Ok(unsafe { Self::Stream::from_raw_fd(stream.into_raw_fd()) })
    }

    async fn read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(stream, buffer)
    }

    async fn write_all(stream: &mut Self::Stream, bytes: &[u8]) -> io::Result<()> {
        io::Write::write_all(stream, bytes)
    }
}

struct Unpark(Arc<Blocker>);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// may has no bounded channel, so the capacity is ignored.
macro_rules! unbounded_channel {
    ($name:ident, $module:ident) => {
        struct $name;

        impl Channel for $name {
            type Sender = $module::Sender<u64>;
            type Receiver = $module::Receiver<u64>;
            type Closed = SendError<u64>;

            fn bounded(_: usize) -> (Self::Sender, Self::Receiver) {
                $module::channel()
            }

            async fn send(sender: &mut Self::Sender, value: u64) -> Result<(), Self::Closed> {
                sender.send(value)
            }

            async fn recv(receiver: &mut Self::Receiver) -> Option<u64> {
                receiver.recv().ok()
            }
        }
    };
}

unbounded_channel!(Spsc, spsc);
unbounded_channel!(Mpmc, mpmc);

impl SharedChannel for Mpmc {
    async fn recv_shared(receiver: &Self::Receiver) -> Option<u64> {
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
