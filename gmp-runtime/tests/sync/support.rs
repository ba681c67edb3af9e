//! Work that is spread over every kind of waiter, and the message of a panic.

pub use crate::common::waiters::*;
use gmp_runtime::Runtime;

/// Starts `count` pieces of work, taking the kinds in turn. Each gets `shared` and its number.
pub fn start_mixed<S: Clone, F: Future<Output = ()> + Send + 'static>(
    rt: &Runtime,
    count: usize,
    shared: &S,
    work: impl Fn(S, usize) -> F,
) -> Vec<Join<()>> {
    (0..count).map(|n| KINDS[n % KINDS.len()].start(rt, work(shared.clone(), n))).collect()
}

pub fn join_all(started: Vec<Join<()>>) {
    started.into_iter().for_each(|join| join());
}

/// The message of the panic that `f` must raise.
#[track_caller]
pub fn panic_message<T>(f: impl FnOnce() -> T) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).err().expect("a panic");
    let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}
