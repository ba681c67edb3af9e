//! One round: a runtime is built, given scenarios to play, and shut down.

use crate::inject::{Delayed, Fault, limit_threads};
use crate::ledger::Token;
use crate::plan::{Ending, Plan};
use crate::scenarios;
use crate::world::World;
use fastrand::Rng;
use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, Handle, Runtime, blocking};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, fs, io, process, thread};

pub fn play(plan: Plan, on_start: impl Fn(&Handle)) {
    plan.rates.apply(plan.script);
    let start = || with_threads(&plan, || build(&plan).inspect(|runtime| on_start(runtime)));
    let (runtime, twin) = (start(), plan.has_twin.then(start));
    let path = env::temp_dir().join(format!("gmp-stress-{}.json", process::id()));
    let trace = plan.traced.then(|| with_threads(&plan, || runtime.trace(&path)));
    if plan.traced {
        fs::remove_file(&path).expect("the trace has made its file");
    }

    let world = World::new(runtime.handle().clone(), twin.as_deref().cloned(), plan);
    let mut rng = Rng::with_seed(plan.script);
    thread::scope(|scope| {
        // Two threads from outside share the scenarios: a guest of the runtime, and one that works for no runtime.
        let outsiders = [true, false].map(|is_guest| {
            let (world, seed) = (&world, rng.u64(..));
            let count =
                (plan.scenarios + usize::from(is_guest == (plan.script.is_multiple_of(2)))) / 2;
            let direct = move || {
                let all = direct(world, Rng::with_seed(seed), count);
                if is_guest { world.runtime.block_on(all) } else { all.wait() }
            };
            with_threads(&plan, || thread::Builder::new().spawn_scoped(scope, direct))
        });
        limit_threads(plan.more_threads);
        match plan.ending {
            Ending::Drained => {
                outsiders.into_iter().for_each(|thread| thread.join().expect("a panic is fatal"));
                shut_down_cleanly(runtime, &world);
            }
            Ending::MidFlight(after) => {
                thread::sleep(after);
                shut_down_cleanly(runtime, &world);
            }
            Ending::Abrupt(after) => shut_down_abruptly(runtime, &world, after, rng.fork()),
        }
        if let Some(twin) = twin {
            shut_down_cleanly(twin, &world);
        }
    });
    limit_threads(None);
    if let Some(trace) = trace {
        trace.finish().expect("the trace is written");
    }
}

async fn direct(world: &World, mut rng: Rng, count: usize) {
    play_scenes(world, &mut rng, count).await;
    if let Some(interval) = world.plan.interval {
        blocking(|| thread::sleep(interval));
        play_scenes(world, &mut rng, count).await;
    }
}

async fn play_scenes(world: &World, rng: &mut Rng, count: usize) {
    let scenarios =
        (0..count).map(|_| scenarios::any(world.clone(), rng.fork())).collect::<Vec<_>>();
    let started = scenarios.into_iter().map(|scenario| world.start(rng, scenario)).collect();
    world.join_all(started).await;
}

fn shut_down_cleanly(runtime: Runtime, world: &World) {
    world.begin_closing();
    let report = runtime.shutdown(Duration::MAX);
    assert!(report.is_clean(), "{report}");
}

/// A closure outlasts the shutdown, and then runs a scenario on what is left of the runtime.
fn shut_down_abruptly(runtime: Runtime, world: &World, after: Duration, rng: Rng) {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let scenario = scenarios::any(world.clone(), rng);
    let straggler = runtime.go(move || {
        started.send(()).expect("the round waits for this");
        let _ = released.recv();
        scenario.wait();
    });
    has_started.recv().expect("the closure is run");
    thread::sleep(after);
    world.begin_closing();
    assert!(!runtime.shutdown(Duration::ZERO).is_clean(), "a running closure was not reported");
    drop(release);
    straggler.wait().expect("a closure that has started is never interrupted");
}

fn build(plan: &Plan) -> io::Result<Runtime> {
    let (started, stopped) = Hooks::pair();
    let mut builder = Runtime::builder()
        .procs(plan.procs)
        .preemption(plan.preemption)
        .time_slice(plan.time_slice)
        .thread_keep_alive(plan.keep_alive)
        .on_thread_start(move || _ = started.running.fetch_add(1, Relaxed))
        .on_thread_stop(move || _ = stopped.running.fetch_sub(1, Relaxed));
    if let Some(limit) = plan.max_threads {
        builder = builder.max_threads(limit);
    }
    if plan.stall_reports {
        builder = builder.on_stall(Duration::from_millis(1), |stall| drop(stall.to_string()));
    }
    let choices =
        gmp_bench::each_backend!(Q => Builder::queue::<Delayed<Q>> as fn(Builder) -> Builder);
    let (_, choose) = choices.iter().find(|it| it.0 == plan.backend).expect("it is on the list");
    choose(builder).build()
}

/// The runtime owns this, so its token shows whether the runtime itself is freed.
struct Hooks {
    running: AtomicIsize,
    _runtime: Token,
}

impl Hooks {
    fn pair() -> (Arc<Self>, Arc<Self>) {
        let hooks = Arc::new(Self { running: AtomicIsize::new(0), _runtime: Token::new() });
        (Arc::clone(&hooks), hooks)
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        assert_eq!(*self.running.get_mut(), 0, "threads that started and never stopped");
    }
}

/// Repeats `attempt` for as long as it fails for want of a thread.
fn with_threads<T>(plan: &Plan, mut attempt: impl FnMut() -> io::Result<T>) -> T {
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(
                plan.rates.has(Fault::NoThread) && error.kind() == io::ErrorKind::WouldBlock,
                "{error}"
            ),
        }
    }
}
