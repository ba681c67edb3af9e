//! An axum server whose handlers misbehave, and whose `/health` answers all the same.
//!
//! `cargo run --release -p gmp-interop -- [ADDRESS]`

use axum::extract::Path;
use axum::http::StatusCode;
use axum::{Router, routing::get};
use gmp_runtime::net::TcpListener;
use gmp_runtime::{Ctx, Handle, Runtime, http};
use std::process::ExitCode;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, hint, io, thread};

const USAGE: &str = "usage: showcase [ADDRESS]    (the default is 127.0.0.1:3000)";

const ROUTES: &str = "\
/health      answers at once, and counts the handlers below
/sleep/{ms}  calls std::thread::sleep
/spin/{ms}   computes without yielding
/debug/gs    lists the live Gs, with their stacks
";

/// Under the server's shutdown grace, so that a signal cuts no request off.
const LONGEST_MS: u64 = 20_000;

static SLEEPING: AtomicUsize = AtomicUsize::new(0);
static SPINNING: AtomicUsize = AtomicUsize::new(0);

async fn health() -> String {
    format!("ok: {} sleeping, {} spinning\n", SLEEPING.load(Relaxed), SPINNING.load(Relaxed))
}

async fn sleep(Path(ms): Path<u64>) -> (StatusCode, String) {
    hold_the_thread(ms, &SLEEPING, thread::sleep)
}

async fn spin(Path(ms): Path<u64>) -> (StatusCode, String) {
    hold_the_thread(ms, &SPINNING, |duration| {
        let start = Instant::now();
        while start.elapsed() < duration {
            hint::spin_loop();
        }
    })
}

/// The runtime is told nothing of this.
fn hold_the_thread(ms: u64, holders: &AtomicUsize, hold: fn(Duration)) -> (StatusCode, String) {
    if ms > LONGEST_MS {
        return (
            StatusCode::BAD_REQUEST,
            format!("{ms} ms is over the limit of {LONGEST_MS} ms\n"),
        );
    }
    holders.fetch_add(1, Relaxed);
    hold(Duration::from_millis(ms));
    holders.fetch_sub(1, Relaxed);
    (StatusCode::OK, format!("held a thread for {ms} ms\n"))
}

async fn dump() -> String {
    format!("{:#}\n", Handle::current().dump())
}

fn serve(address: &str) -> io::Result<()> {
    let app = Router::new()
        .route("/", get(async || ROUTES))
        .route("/health", get(health))
        .route("/sleep/{ms}", get(sleep))
        .route("/spin/{ms}", get(spin))
        .route("/debug/gs", get(dump));
    let (runtime, stop) = (Runtime::new()?, Ctx::on_shutdown_signal()?);
    let listener = TcpListener::bind(address).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
    })?;
    print!("http://{} with {} procs\n{ROUTES}", listener.local_addr()?, runtime.procs());
    runtime.block_on(http::serve(listener, app, &stop))
}

fn main() -> ExitCode {
    let outcome = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => serve("127.0.0.1:3000"),
        [flag] if flag == "-h" || flag == "--help" => {
            println!("{USAGE}");
            Ok(())
        }
        [address] if !address.starts_with('-') => serve(address),
        _ => Err(io::Error::other(USAGE)),
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
