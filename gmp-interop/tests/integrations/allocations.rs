//! What a request costs beyond hyper's own work.

use crate::common::in_children;
use crate::fixture::*;
use gmp_runtime::http::{self, Io};
use gmp_runtime::net::TcpListener;
use gmp_runtime::{Ctx, Runtime};
use hyper::server::conn::http1;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::convert::Infallible;
use std::future::{self, Ready};
use std::io::Write;
use std::net::SocketAddr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

const REQUESTS: usize = 500;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static COUNTED: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

// SAFETY: every call goes on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if COUNTED.get() {
            ALLOCATIONS.fetch_add(1, Relaxed);
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had it from there.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Its clone allocates, so one for each request would show.
#[derive(Clone)]
struct Hello(String);

type Reply = Ready<Result<hyper::Response<String>, Infallible>>;

impl Hello {
    fn reply(&self) -> Reply {
        future::ready(Ok(hyper::Response::new(self.0.clone())))
    }
}

impl<R> tower_service::Service<R> for Hello {
    type Response = hyper::Response<String>;
    type Error = Infallible;
    type Future = Reply;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: R) -> Reply {
        self.reply()
    }
}

fn allocations_behind(address: SocketAddr) -> usize {
    let mut client = request(address, "/");
    assert_eq!(body(&mut client), "hello");
    let before = ALLOCATIONS.load(Relaxed);
    for _ in 0..REQUESTS {
        client.write_all(&request_for("/")).unwrap();
        assert_eq!(body(&mut client), "hello");
    }
    ALLOCATIONS.load(Relaxed) - before
}

#[test]
fn a_request_allocates_no_more_than_in_bare_hyper() {
    let compare = |_: &str| {
        let rt = Runtime::builder().procs(1).on_thread_start(|| COUNTED.set(true)).build().unwrap();
        let [ours, bare] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = [&ours, &bare].map(|listener| listener.local_addr().unwrap());
        let hello = Hello("hello".to_owned());
        rt.spawn(http::serve(ours, hello.clone(), &Ctx::root()));
        rt.spawn(async move {
            let io = Io::new(bare.accept().await.unwrap().0);
            let service = hyper::service::service_fn(move |_| hello.reply());
            http1::Builder::new().serve_connection(io, service).await
        });
        let [ours, bare] = addresses.map(allocations_behind);
        // A thread that starts meanwhile allocates a little.
        assert!(bare >= REQUESTS && ours < bare + REQUESTS / 2, "{ours} against {bare}");
    };
    let output = &in_children(&["a quiet process"], |_, _| {}, compare)[0];
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
