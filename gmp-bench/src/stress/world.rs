//! What the scenarios of a round share, and how they start a future as any kind of G.

use crate::inject::{self, Fault};
use crate::ledger::Token;
use crate::plan::{Ending, Plan, up_to};
use fastrand::Rng;
use gmp_runtime::prelude::*;
use gmp_runtime::{Handle, JoinError, JoinHandle, blocking, scope, time, yield_now};
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

/// The payload of a panic that a scenario means to raise.
pub struct ExpectedPanic(pub Token);

pub type Script<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// A G whose output is a number, and a token to show that the output is dropped.
pub type ScenarioHandle = JoinHandle<(usize, Token)>;

#[derive(Clone)]
pub struct World(Arc<Shared>);

pub struct Shared {
    pub runtime: Handle,
    twin: Option<Handle>,
    pub plan: Plan,
    /// Hogs hold this while they are suspended, and others block on it.
    pub std_lock: std::sync::Mutex<()>,
    closing: AtomicBool,
}

impl Deref for World {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl World {
    pub fn new(runtime: Handle, twin: Option<Handle>, plan: Plan) -> Self {
        Self(Arc::new(Shared { runtime, twin, plan, std_lock: ().into(), closing: false.into() }))
    }

    pub fn begin_closing(&self) {
        self.closing.store(true, SeqCst);
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(SeqCst)
    }

    /// Whether a G may keep its thread while it waits for another.
    pub fn has_threads(&self) -> bool {
        self.plan.max_threads.is_none() && self.plan.more_threads.is_none()
    }

    /// Runs `script` as a G of a random kind.
    #[track_caller]
    pub fn start(
        &self,
        rng: &mut Rng,
        script: impl Future<Output = usize> + Send + 'static,
    ) -> ScenarioHandle {
        let token = Token::new();
        self.start_as_any_kind(rng, Box::pin(async move { (script.await, token) }))
    }

    #[track_caller]
    fn start_as_any_kind(&self, rng: &mut Rng, script: Script<(usize, Token)>) -> ScenarioHandle {
        // Shutdown leaves a waiting stackful G for good, with all that it owns.
        let may_switch = !matches!(self.plan.ending, Ending::Abrupt(_));
        let runtime = self.twin.as_ref().filter(|_| rng.bool()).unwrap_or(&self.runtime);
        match rng.u8(..16) {
            // SAFETY: the one wait has nothing around it, and a wait inside a poll keeps its thread.
            0..4 if may_switch => unsafe { runtime.go_stackful(|| script.wait()) },
            4..6 if self.has_threads() => runtime.go(|| script.wait()),
            6 if self.has_threads() => runtime.spawn_blocking(|| script.wait()),
            7 if self.has_threads() => runtime.spawn(async { script.wait() }),
            8 if self.has_threads() => runtime.go(|| {
                scope(|s| s.go(|| script.wait()).join())
                    .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            }),
            9 => runtime.named("actor").spawn(script),
            _ => runtime.spawn(script),
        }
    }

    /// `None` if the G was lost to shutdown or got no stack. Any other error is fatal.
    pub async fn join(&self, actor: ScenarioHandle) -> Option<usize> {
        actor.await.map(|(output, _)| output).map_err(|error| self.excuse(&error)).ok()
    }

    /// The sum of the outputs, if no G was lost and shutdown has not disturbed them.
    pub async fn join_all(&self, actors: Vec<ScenarioHandle>) -> Option<usize> {
        let mut sum = Some(0usize);
        for actor in actors {
            let output = self.join(actor).await;
            sum = sum.zip(output).map(|(sum, output)| sum.wrapping_add(output));
        }
        sum.filter(|_| !self.is_closing())
    }

    pub fn excuse(&self, error: &JoinError) {
        let no_stack = self.plan.rates.has(Fault::NoStack) && error.to_string().contains("a stack");
        assert!(no_stack || error.is_cancelled() && self.is_closing(), "a G was lost: {error}");
    }
}

/// Usually nothing; otherwise one of the ways in which a G can lose its turn, P or thread.
pub async fn dawdle(rng: &mut Rng) {
    match rng.u8(..) {
        0 => thread::sleep(up_to(rng, 3000)),
        1 => inject::spin(up_to(rng, 5000)),
        2..6 => blocking(|| thread::sleep(up_to(rng, 200))),
        6..16 => time::sleep(up_to(rng, 500)).await,
        16..24 => inject::spin(up_to(rng, 50)),
        24..64 => yield_now().await,
        _ => {}
    }
}

/// A timeout of the kind that other crates make, which drops its future with no last poll.
pub async fn foreign_timeout<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let timer = async {
        time::sleep(limit).await;
        None
    };
    futures_lite::future::or(timer, async { Some(future.await) }).await
}

/// Calls a closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
