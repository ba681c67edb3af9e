//! What a program costs that has something to do only a hundred times a second.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use super::echo::{MESSAGE_BYTES, serve};
use crate::contender::{AsyncRuntime, Runtime};
use crate::measure::{Metrics, Stopwatch, nanos_each, thread_cpu_time};

const GAP: Duration = Duration::from_millis(10);

pub(super) async fn ticks<R: AsyncRuntime>(count: u64) -> Metrics {
    let (watch, start) = (Stopwatch::start(), Instant::now());
    for tick in 1..=count as u32 {
        R::sleep_until(start + GAP * tick).await;
    }
    assert!(start.elapsed() >= GAP * count as u32, "no sleep ends early");
    Metrics::default().with("cpu_per_op", nanos_each(watch.cpu_time(), count))
}

/// The client is the calling thread, whose own CPU time is left out.
pub(super) fn requests<R: Runtime>(runtime: &R, count: u64) -> io::Result<Metrics> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (mut client, (stream, _)) =
        (TcpStream::connect(listener.local_addr()?)?, listener.accept()?);
    stream.set_nonblocking(true)?;
    let server = runtime.block_on(async { R::adopt(stream).map(|it| R::spawn(serve::<R>(it))) })?;

    let (watch, own) = (Stopwatch::start(), thread_cpu_time());
    let mut message = [b'.'; MESSAGE_BYTES];
    for _ in 0..count {
        thread::sleep(GAP);
        client.write_all(&message)?;
        client.read_exact(&mut message)?;
    }
    let own = thread_cpu_time() - own;
    let used = watch.cpu_time().saturating_sub(own);
    drop(client);
    assert_eq!(runtime.block_on(R::join(server)), count * MESSAGE_BYTES as u64);
    Ok(Metrics::default().with("cpu_per_op", nanos_each(used, count)))
}
