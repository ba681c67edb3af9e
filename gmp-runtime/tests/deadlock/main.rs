//! The deadlock report comes once, and never while something could still wake the program.

#[path = "../common/mod.rs"]
mod common;

mod programs;

use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, chan};
use programs::{DEADLOCK_REPORT, PAUSE, PROGRAMS, Program};
use std::io::{BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStderr, Stdio};
use std::{env, thread};

const CHILD: &str = "GMP_TEST_PROGRAM";
const HEADING: &str = "gmp: deadlock: every G and thread is asleep";
const BARRIER: &str = "barrier";
const STARTED: &str = "started\n";

fn main() {
    if let Ok(case) = env::var(CHILD) {
        return run_program(&case);
    }
    if env::args().any(|arg| arg == "--list" || arg == "--ignored") {
        return;
    }
    if cfg!(gmp_qemu) {
        return println!("deadlock: ignored, qemu-user's own thread holds the report off");
    }
    thread::scope(|s| {
        for (backend, _) in common::backends() {
            for program in PROGRAMS {
                s.spawn(move || is_reported_once_and_no_sooner(program, backend));
            }
        }
        s.spawn(can_be_turned_off);
        for (backend, _) in common::backends() {
            s.spawn(move || running_out_of_threads_aborts(backend));
        }
    });
    println!("deadlock: {} programs passed on every backend", PROGRAMS.len());
}

fn run_program(case: &str) {
    // A watchdog thread would hold the report off, so SIGALRM ends a hang.
    // SAFETY: the call takes only a number.
    unsafe { libc::alarm(60) };
    let (name, backend) = case.split_once(' ').unwrap();
    let (_, builder) = common::backends().into_iter().find(|(it, _)| *it == backend).unwrap();
    eprint!("{STARTED}");
    if name == BARRIER {
        return barrier(builder);
    }
    (PROGRAMS.iter().find(|program| program.name == name).unwrap().run)(builder.procs(2));
}

struct Run {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Run {
    /// Returns once the program has had a lull, and then had its standard input closed.
    fn start(case: &str, settings: &str) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let mut command = common::this_program();
        command.env(CHILD, case).env("GMP_DEBUG", settings).stdin(OwnedFd::from(theirs));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut run = Self { stderr: BufReader::new(child.stderr.take().unwrap()), child };
        assert_eq!(run.line(), STARTED, "{case}");
        thread::sleep(PAUSE);
        drop(ours);
        run
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.stderr.read_line(&mut line).unwrap();
        line
    }

    /// What else it prints in a lull, which it must outlive.
    fn rest(mut self) -> String {
        thread::sleep(PAUSE);
        assert_eq!(self.child.try_wait().unwrap(), None);
        self.child.kill().unwrap();
        let mut rest = String::new();
        self.stderr.read_to_string(&mut rest).unwrap();
        rest
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn is_reported_once_and_no_sooner(program: &Program, backend: &str) {
    let case = format!("{} {backend}", program.name);
    let mut run = Run::start(&case, "");
    assert_eq!(run.line().trim_end(), DEADLOCK_REPORT, "{case}");
    let heading = run.line();
    assert!(heading.starts_with(HEADING), "{case}: {heading:?}");
    let report = run.rest();
    assert!(!report.contains(HEADING), "{case}: {report}");
    assert!(program.expected.iter().all(|part| report.contains(part)), "{case}: {report}");
}

fn can_be_turned_off() {
    let run = Run::start("main_waits_alone fifo-ring", "deadlock=0");
    assert_eq!(run.rest().trim_end(), DEADLOCK_REPORT);
}

/// Each closure waits for all to have started, and there are more of them than threads. A daisy chain
/// would not do, since it can finish if its links start in the right order.
fn barrier(builder: Builder) {
    let rt = builder.procs(1).max_threads(8).build().unwrap();
    let (not_started, all_started) = chan::bounded::<()>(0);
    for not_started in vec![not_started; 100] {
        let all_started = all_started.clone();
        drop(rt.go(move || (drop(not_started), all_started.recv().wait())));
    }
    let _ = all_started.recv().wait();
}

fn running_out_of_threads_aborts(backend: &str) {
    let (mut run, mut log) = (Run::start(&format!("{BARRIER} {backend}"), ""), String::new());
    run.stderr.read_to_string(&mut log).unwrap();
    assert_eq!(run.child.wait().unwrap().signal(), Some(libc::SIGABRT), "{log}");
    assert!(log.contains("out of threads: max_threads is 8") && log.contains("`.await`"), "{log}");
}
