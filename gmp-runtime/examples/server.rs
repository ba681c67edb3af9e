//! A blocking-style TCP server that answers each line in capitals, and shuts down gracefully.
//!
//! Given an address, it serves until Ctrl-C. With none, it talks to itself and ends.

use gmp_runtime::net::{TcpListener, TcpStream};
use gmp_runtime::prelude::*;
use gmp_runtime::sync::WaitGroup;
use gmp_runtime::{Ctx, go, time};
use std::io::{self, BufRead, BufReader, Write};
use std::time::Duration;

/// Serves until `stop`, and then waits for each connection to finish the request that it is on.
fn serve(listener: TcpListener, stop: &Ctx) {
    let connections = WaitGroup::new();
    while let Ok(accepted) = listener.accept().until(stop).wait() {
        match accepted {
            Ok((stream, peer)) => {
                let stop = stop.clone();
                connections.go(move || {
                    if let Err(error) = converse(&stream, &stop) {
                        eprintln!("{peer}: {error}");
                    }
                });
            }
            Err(error) => {
                eprintln!("accept: {error}");
                time::sleep(Duration::from_millis(100)).wait();
            }
        }
    }
    drop(listener);
    connections.join().wait();
}

fn converse(stream: &TcpStream, stop: &Ctx) -> io::Result<()> {
    let limit = Duration::from_secs(5);
    let mut writer = stream.blocking().write_timeout(limit);
    let mut reader = BufReader::new(stream.blocking().read_timeout(limit));
    let mut line = String::new();
    // Only the wait between requests is cut short.
    while !stop.is_cancelled()
        && (!reader.buffer().is_empty() || stream.peek(&mut [0]).until(stop).wait().is_ok())
        && reader.read_line(&mut line)? > 0
    {
        writer.write_all(line.to_uppercase().as_bytes())?;
        line.clear();
    }
    writeln!(writer, "goodbye")
}

fn main() -> io::Result<()> {
    let address = std::env::args().nth(1);
    let listener = TcpListener::bind(address.as_deref().unwrap_or("127.0.0.1:0"))?;
    let (local, stop) = (listener.local_addr()?, Ctx::on_shutdown_signal()?);
    println!("listening on {local}");
    let serving = stop.clone();
    let server = go(move || serve(listener, &serving));

    if address.is_none() {
        let stream = TcpStream::connect(local).wait()?;
        let mut replies = BufReader::new(stream.blocking()).lines();
        writeln!(stream.blocking(), "hello")?;
        assert_eq!(replies.next().transpose()?.as_deref(), Some("HELLO"));
        stop.cancel();
        assert_eq!(replies.next().transpose()?.as_deref(), Some("goodbye"));
    }
    server.wait()?;
    println!("all connections have ended");
    Ok(())
}
