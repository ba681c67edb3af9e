//! gmp in blocking style: each operation ends in `.wait()`.
//!
//! The module is private, because a stackful G must not be given just any future.

use std::marker::PhantomData;
use std::{io, net};

use anyhow::Result;
use gmp_runtime::JoinHandle;
use gmp_runtime::chan::{Receiver, SendError, Sender};
use gmp_runtime::prelude::Wait;
use gmp_runtime::sync::Mutex;

use super::gmp::{Chan, Gmp};
use super::run_straight;
use crate::contender::primitives::{Channel, Counter, SharedChannel, add_one};
use crate::contender::{Drivers, Runtime};

/// A kind of G that runs a closure.
pub(super) trait Kind: 'static {
    fn go<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T>;
}

pub(super) struct Closure;

impl Kind for Closure {
    fn go<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        gmp_runtime::go(f)
    }
}

pub(super) struct Stackful;

impl Kind for Stackful {
    fn go<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        // SAFETY: only this crate's workloads get here. They use no thread-local, and hold nothing
        // of a thread's across a wait.
        unsafe { gmp_runtime::go_stackful(f) }
    }
}

/// gmp, with every G of the kind `K`.
pub(super) struct Waiting<K>(Gmp, PhantomData<K>);

impl<K> Waiting<K> {
    pub(super) fn on(gmp: &Gmp) -> Self {
        Self(gmp.clone(), PhantomData)
    }
}

impl<K: Kind> Runtime for Waiting<K> {
    type Handle<T: Send + 'static> = JoinHandle<T>;
    type Stream = gmp_runtime::net::TcpStream;
    type Channel = WaitingChan;
    type SharedChannel = WaitingChan;
    type Counter = WaitingCounter;

    fn start(procs: usize, backend: Option<&str>, drivers: Drivers) -> Result<Self> {
        Ok(Self::on(&Gmp::start(procs, backend, drivers)?))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        self.block_on(async { Self::detach(future) });
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        K::go(|| run_straight(future))
    }

    async fn join<T: Send + 'static>(handle: JoinHandle<T>) -> T {
        handle.wait().expect("the G finishes")
    }

    async fn wait(future: impl Future<Output = ()> + Send) {
        future.wait();
    }

    async fn yield_now() {
        gmp_runtime::yield_now().wait();
    }

    fn adopt(stream: net::TcpStream) -> io::Result<Self::Stream> {
        Gmp::adopt(stream)
    }

    async fn read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize> {
        io::Read::read(&mut stream.blocking(), buffer)
    }

    async fn write_all(stream: &mut Self::Stream, bytes: &[u8]) -> io::Result<()> {
        io::Write::write_all(&mut stream.blocking(), bytes)
    }
}

pub(super) struct WaitingChan;

impl Channel for WaitingChan {
    type Sender = Sender<u64>;
    type Receiver = Receiver<u64>;
    type Closed = SendError<u64>;

    fn bounded(capacity: usize) -> (Sender<u64>, Receiver<u64>) {
        Chan::bounded(capacity)
    }

    async fn send(sender: &mut Sender<u64>, value: u64) -> Result<(), Self::Closed> {
        sender.send(value).wait()
    }

    async fn recv(receiver: &mut Receiver<u64>) -> Option<u64> {
        receiver.recv().wait()
    }
}

impl SharedChannel for WaitingChan {
    async fn recv_shared(receiver: &Receiver<u64>) -> Option<u64> {
        receiver.recv().wait()
    }
}

pub(super) struct WaitingCounter(Mutex<u64>);

impl Counter for WaitingCounter {
    fn zero() -> Self {
        Self(Mutex::new(0))
    }

    async fn increment(&self) -> u64 {
        add_one(&mut self.0.lock().wait())
    }
}
