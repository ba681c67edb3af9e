//! Connections, servers and hand-polled futures for the tests.

use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::{JoinHandle, spawn, yield_now};
use std::future::poll_fn;
use std::io::{self, Read, Write};
use std::net::{self, SocketAddr};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

pub fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// One end of ours, which belongs to no runtime yet, and one of `std`'s.
pub fn mixed_pair() -> (TcpStream, net::TcpStream) {
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let theirs = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    theirs.set_nodelay(true).unwrap();
    (TcpStream::from_std(listener.accept().unwrap().0).unwrap(), theirs)
}

pub fn pair() -> (Arc<TcpStream>, Arc<TcpStream>) {
    let (ours, theirs) = mixed_pair();
    (Arc::new(ours), Arc::new(TcpStream::from_std(theirs).unwrap()))
}

/// Closes `stream` so that its peer sees a reset.
pub fn reset(stream: net::TcpStream) {
    socket2::SockRef::from(&stream).set_linger(Some(std::time::Duration::ZERO)).unwrap();
}

/// A port that refuses connections, and stays taken while the socket lives.
pub fn refusing_port() -> (socket2::Socket, SocketAddr) {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

pub async fn echo(stream: TcpStream) -> io::Result<()> {
    let mut buf = [0; 1024];
    loop {
        match stream.read(&mut buf).await? {
            0 => return Ok(()),
            count => stream.write_all(&buf[..count]).await?,
        }
    }
}

/// It ignores errors, as careless servers do.
pub async fn serve_echo(listener: TcpListener) {
    loop {
        if let Ok((stream, _)) = listener.accept().await {
            spawn(echo(stream));
        }
    }
}

pub fn assert_echoes(mut stream: &net::TcpStream, message: &[u8]) {
    stream.write_all(message).unwrap();
    let mut reply = vec![0; message.len()];
    stream.read_exact(&mut reply).unwrap();
    assert_eq!(reply, message);
}

pub fn assert_served(address: SocketAddr) {
    assert_echoes(&net::TcpStream::connect(address).unwrap(), b"anybody there?");
}

/// Bytes in which a lost, repeated or moved run shows.
pub fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at % 251) as u8).collect()
}

pub async fn read_byte(stream: Arc<TcpStream>) -> io::Result<u8> {
    let mut byte = [0];
    stream.read_exact(&mut byte).await.map(|()| byte[0])
}

pub async fn write_until_it_fails(stream: Arc<TcpStream>) -> io::Error {
    let chunk = vec![0; 1 << 16];
    loop {
        if let Err(error) = stream.write(&chunk).await {
            return error;
        }
    }
}

/// Spawns `future`, and returns once it has had to wait.
pub async fn spawn_waiting<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    let waited = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&waited);
    let handle = spawn(async move {
        let mut future = pin!(future);
        poll_fn(|cx| {
            let poll = future.as_mut().poll(cx);
            assert!(flag.swap(true, SeqCst) || poll.is_pending(), "it did not wait");
            poll
        })
        .await
    });
    while !waited.load(SeqCst) {
        yield_now().await;
    }
    handle
}

/// The waker of an executor that is not ours.
pub struct Signal {
    thread: Thread,
    woken: AtomicBool,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, SeqCst);
        self.thread.unpark();
    }
}

impl Signal {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { thread: thread::current(), woken: AtomicBool::new(false) })
    }

    pub fn poll<F: Future>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&Waker::from(Arc::clone(self))))
    }

    pub fn wait(&self) {
        while !self.woken.swap(false, SeqCst) {
            thread::park();
        }
    }
}

/// Runs `future` on this thread, with no help from any runtime.
pub fn foreign_block_on<F: Future>(future: F) -> F::Output {
    let (signal, mut future) = (Signal::new(), pin!(future));
    loop {
        match signal.poll(future.as_mut()) {
            Poll::Ready(output) => return output,
            Poll::Pending => signal.wait(),
        }
    }
}
