//! Runs the models of every suite, and prints the facts of each search for `cargo xtask loom`.
//!
//! A model is a `#[test]` that makes at least one search through this module. The first paragraph
//! of its doc comment is the property that the report states.

#![allow(dead_code, reason = "each suite uses a part")]

use std::cell::Cell;
use std::sync::Arc;

use loom::model::Builder;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::{self, JoinHandle};

std::thread_local! {
    // Loom runs all of a model's threads on one real thread, so they share these.
    static RIVALS_FIRST: Cell<bool> = const { Cell::new(false) };
    static EXECUTIONS: Cell<u64> = const { Cell::new(0) };
    static THREADS: Cell<usize> = const { Cell::new(0) };
}

/// Explores `model` with no bound on thread switches.
pub fn exhaustive(model: impl Fn() + Send + Sync + 'static) {
    search(None, &[false, true], model);
}

/// Explores the executions of `model` that have at most `preemptions` forced thread switches.
pub fn bounded(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    search(Some(preemptions), &[false, true], model);
}

/// Explores `model` once for each entry of `rivals_first`.
///
/// Loom remembers only the last access to each atomic. If a later thread loads a word and then
/// writes it, an earlier thread's load is forgotten, and the opposite order is never tried. So each
/// side should get to go first.
pub fn search(
    preemptions: Option<usize>,
    rivals_first: &[bool],
    model: impl Fn() + Send + Sync + 'static,
) {
    let model: Arc<dyn Fn() + Send + Sync> = Arc::new(model);
    let preemptions = preemptions.map(|bound| bound + extra_preemptions());
    let bound = preemptions.map_or("null".to_owned(), |bound| bound.to_string());
    println!("\ngmp-loom {{\"began\":{{\"preemption_bound\":{bound}}}}}");
    println!("gmp-loom {{\"threads\":{}}}", count_threads(Arc::clone(&model)));
    for &first in rivals_first {
        RIVALS_FIRST.set(first);
        let model = Arc::clone(&model);
        builder(preemptions).check(move || {
            EXECUTIONS.set(EXECUTIONS.get() + 1);
            model();
        });
    }
    println!("gmp-loom {{\"finished\":{{\"executions\":{}}}}}", EXECUTIONS.take());
}

/// What `--deep` adds to every bound.
fn extra_preemptions() -> usize {
    let extra = std::env::var("GMP_LOOM_EXTRA_PREEMPTIONS");
    extra.map_or(0, |extra| extra.parse().expect("GMP_LOOM_EXTRA_PREEMPTIONS is a number"))
}

fn builder(preemption_bound: Option<usize>) -> Builder {
    let mut builder = Builder::new();
    // Loom reads these from `LOOM_*` variables, and reports success when they cut a run short.
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    builder.preemption_bound = preemption_bound;
    // Going past this one is a failure.
    builder.max_branches = 10_000;
    builder
}

/// Runs `model` once and starts one more thread, whose number is loom's count of those before it.
fn count_threads(model: Arc<dyn Fn() + Send + Sync>) -> usize {
    let mut once = builder(None);
    (once.checkpoint_interval, once.max_permutations) = (1, Some(2));
    RIVALS_FIRST.set(false);
    once.check(move || {
        model();
        let next = thread::spawn(|| ());
        let number = format!("{:?}", next.thread().id()).replace(|c: char| !c.is_numeric(), "");
        THREADS.set(number.parse().expect("loom numbers its threads"));
        next.join().unwrap();
    });
    THREADS.take()
}

/// Runs `main` on this thread beside a thread for each of `rivals`, and joins them.
pub fn race<F: FnOnce() + 'static>(rivals: impl IntoIterator<Item = F>, main: impl FnOnce()) {
    let rivals: Vec<_> = rivals.into_iter().map(thread::spawn).collect();
    if RIVALS_FIRST.get() {
        // Blocking hands the turn to the rivals, and orders nothing between them and this thread.
        thread::spawn(|| ()).join().unwrap();
    }
    main();
    rivals.into_iter().for_each(|rival| rival.join().unwrap());
}

/// Starts a thread that the caller joins, for a model that needs its result.
pub fn rival<R: 'static>(body: impl FnOnce() -> R + 'static) -> JoinHandle<R> {
    let rival = thread::spawn(body);
    if RIVALS_FIRST.get() {
        thread::yield_now();
    }
    rival
}

/// Stands for whatever a thread wrote earlier. It orders nothing, so another thread is sure to see
/// it only if the protocol under test orders the two.
#[derive(Default)]
pub struct Witness(AtomicBool);

impl Witness {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_seen(&self) -> bool {
        self.0.load(Relaxed)
    }
}
