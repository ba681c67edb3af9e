//! What all the test binaries share: every backend, a watchdog, and child processes.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod allocations;
pub mod probes;
pub mod waiters;

use gmp_runtime::{Builder, Handle, JoinHandle, Runtime};
use std::io::Write;
use std::process::{self, Command, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, io, thread};

/// Far more than any test needs, so that it ends only a hang.
const WATCHDOG: Duration = Duration::from_secs(60);

const CHILD: &str = "GMP_TEST_CHILD";

/// Whether code runs some ten times slower than usual: under the sanitizer, or emulated.
pub const SLOWED: bool = cfg!(any(gmp_asan, gmp_qemu));

/// A count that only adds bulk to a test, cut down where that is dear.
pub const fn fewer(count: usize) -> usize {
    if SLOWED { count / 10 } else { count }
}

/// A builder for each backend, with its name.
pub fn backends() -> [(&'static str, Builder); gmp_queues::backend_names!().len()] {
    gmp_queues::each_backend!(Q => Runtime::builder().queue::<Q>())
}

/// All of them, except that under emulation the tests share them out, one each, to save time.
fn backends_to_test() -> Vec<(&'static str, Builder)> {
    let mut all = Vec::from(backends());
    if cfg!(gmp_qemu) { vec![all.remove(test_name().len() % all.len())] } else { all }
}

/// Runs `test` with a builder for each backend, under the watchdog.
pub fn on_every_backend(mut test: impl FnMut(Builder)) {
    for (name, builder) in backends_to_test() {
        watched(name, || test(builder));
    }
}

/// Runs `test` with a runtime for each backend and each number of `procs`, under the watchdog.
pub fn on_every_runtime(procs: &[usize], mut test: impl FnMut(Runtime)) {
    for (name, builder) in backends_to_test() {
        for &procs in procs {
            let label = format!("{name}, {procs} procs");
            watched(&label, || test(builder.clone().procs(procs).build().unwrap()));
        }
    }
}

/// Runs `test` on the virtual clock, with a few seeds, under the watchdog.
pub fn on_seeds<F: Future<Output = ()>>(test: impl Fn() -> F) {
    for seed in 0..fewer(20) as u64 {
        let builder = Runtime::builder().deterministic(seed);
        watched(&format!("seed {seed}"), || builder.build().unwrap().block_on(test()));
    }
}

/// Runs `test`, and ends the process if it hangs.
pub fn watched<R>(label: &str, test: impl FnOnce() -> R) -> R {
    println!("on {label}");
    let hung = format!("{} hung on {label}\n", test_name());
    let (_running, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(WATCHDOG) == Err(RecvTimeoutError::Timeout) {
            // Past the harness's capture, which would never be printed.
            let _ = io::stderr().write_all(hung.as_bytes());
            process::abort();
        }
    });
    test()
}

/// A command that starts this binary again. qemu-user leaves `exec` to the host, which could not.
pub fn this_program() -> Command {
    let program = env::current_exe().unwrap();
    if !cfg!(gmp_qemu) {
        return Command::new(program);
    }
    let mut emulator = Command::new(format!("qemu-{}", env::consts::ARCH));
    emulator.arg(program);
    emulator
}

/// Runs the calling test again, alone in a process, once for each of `cases`, and there calls
/// `body` with the case and exits. `prepare` can set the child's environment.
pub fn in_children(
    cases: &[&str],
    prepare: impl Fn(&str, &mut Command),
    body: impl FnOnce(&str),
) -> Vec<Output> {
    if let Ok(case) = env::var(CHILD) {
        watched(&case, || body(&case));
        process::exit(0);
    }
    let run = |case: &&str| {
        let mut command = this_program();
        command.args([&test_name(), "--exact", "--nocapture"]).env(CHILD, case);
        prepare(case, &mut command);
        let output = command.output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(stdout.contains(&format!("on {case}")), "the child did not run: {output:?}");
        output
    };
    cases.iter().map(run).collect()
}

/// Runs `test` on each backend in a process of its own, which must succeed. Returns what each
/// printed to standard error.
pub fn isolated(test: impl FnOnce(Builder)) -> Vec<String> {
    isolated_with(&[], test)
}

/// The same, with more variables in the environment.
pub fn isolated_with(variables: &[(&str, &str)], test: impl FnOnce(Builder)) -> Vec<String> {
    let names = Vec::from_iter(backends_to_test().into_iter().map(|(name, _)| name));
    let body = |case: &str| test(backends().into_iter().find(|(name, _)| *name == case).unwrap().1);
    let outputs = in_children(&names, |_, child| _ = child.envs(variables.iter().copied()), body);
    let check = |(name, output): (&str, Output)| {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "on {name}: {}\n{stderr}", output.status);
        stderr
    };
    names.into_iter().zip(outputs).map(check).collect()
}

/// Spawns the futures that `make` returns for the numbers below `count`.
pub fn spawn_many<F>(
    rt: &Handle,
    count: usize,
    mut make: impl FnMut(usize) -> F,
) -> Vec<JoinHandle<F::Output>>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    (0..count).map(|n| rt.spawn(make(n))).collect()
}

/// The outputs of Gs that must all return.
pub fn join_all<T>(rt: &Handle, handles: Vec<JoinHandle<T>>) -> Vec<T> {
    handles.into_iter().map(|handle| rt.block_on(handle).unwrap()).collect()
}

/// Runs `future` as a G, and returns its output.
pub fn in_g<F>(rt: &Handle, future: F) -> F::Output
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    rt.block_on(rt.spawn(future)).unwrap()
}

/// Shuts down a runtime whose Gs must all end.
#[track_caller]
pub fn shut_down_cleanly(rt: Runtime) {
    let report = rt.shutdown(Duration::MAX);
    assert!(report.is_clean(), "{report}");
}

/// Waits for a state that sends no event. The watchdog ends the wait if it never comes.
pub fn eventually(mut reached: impl FnMut() -> bool) {
    while !reached() {
        thread::sleep(Duration::from_micros(200));
    }
}

/// Compiles a file of `tests/ui`, and checks that each line with an `// error:` comment gets that. It
/// compares only our own messages and their order, so any version of the compiler will do.
pub fn assert_refused(file: &str, flags: &[&str]) {
    let cases = format!("{}/tests/ui/{file}", env!("CARGO_MANIFEST_DIR"));
    let scratch = tempfile::tempdir().unwrap();
    let compiled = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(flags)
        .args(["--edition=2024", "--emit=metadata", "--error-format=short", &cases, "--out-dir"])
        .arg(scratch.path())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&compiled.stderr);
    let source = std::fs::read_to_string(cases).unwrap();
    let expected: Vec<_> =
        source.lines().filter_map(|line| line.split_once("// error: ")).collect();
    let errors: Vec<_> = stderr.lines().filter(|line| line.contains(": error")).collect();
    assert!(!errors.is_empty() && errors.len() == expected.len(), "{stderr}");
    for (error, (case, message)) in errors.into_iter().zip(expected) {
        assert!(error.contains(message), "{case} gave {error}");
    }
}

fn test_name() -> String {
    thread::current().name().unwrap_or("a test").to_owned()
}
