//! The parent process: it hands seeds to its workers, freezes them at times, and reports.

use crate::inject::FAULTS;
use crate::plan::Plan;
use crate::worker;
use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, thread};

#[derive(Default)]
struct Tally {
    rounds: u64,
    tokens: u64,
    injected: BTreeMap<String, u64>,
}

pub fn run(duration: Duration, jobs: usize, seed: Option<u64>) -> Result<()> {
    let (start, failed) = (Instant::now(), AtomicBool::new(false));
    let tally = std::sync::Mutex::new(Tally::default());
    let job = || -> Result<()> {
        let (mut worker, mut seeds) =
            (ChildProcess::start()?, Rng::with_seed(RandomState::new().hash_one(0)));
        while start.elapsed() < duration && !failed.load(Relaxed) {
            let seed = seed.unwrap_or_else(|| seeds.u64(..));
            let plan = Plan::new(seed);
            let counts = worker.play(seed, &plan).with_context(|| {
                let own = if cfg!(gmp_own) { " and the same `--own`" } else { "" };
                format!(
                    "a round failed; repeat it with `cargo xtask stress --seed {seed}`{own}\n{plan:?}"
                )
            })?;
            tally.lock().expect("no job panics").add(&plan, &counts);
        }
        Ok(())
    };
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                if let Err(error) = job() {
                    failed.store(true, Relaxed);
                    eprintln!("{error:#}\n");
                }
            });
        }
    });
    let Tally { rounds, tokens, injected } = tally.into_inner().expect("no job panics");
    println!("{rounds} rounds passed in {:.0?}, with {tokens} tracked values", start.elapsed());
    println!("injected: {injected:?}");
    ensure!(!failed.into_inner(), "the stress run failed");
    ensure!(rounds > 0, "no round was run");
    Ok(())
}

impl Tally {
    fn add(&mut self, plan: &Plan, counts: &[u64]) {
        self.rounds += 1;
        self.tokens += counts[0];
        let faults =
            FAULTS.iter().map(|fault| format!("{fault:?}")).zip(counts[1..].iter().copied());
        for (name, count) in faults.chain([("Freeze".to_owned(), plan.freeze.is_some().into())]) {
            *self.injected.entry(name).or_default() += count;
        }
    }
}

struct ChildProcess {
    process: Child,
    /// Its standard output and error.
    output: BufReader<PipeReader>,
}

impl ChildProcess {
    fn start() -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        let process = Command::new(env::current_exe()?)
            .arg(worker::FLAG)
            .env("GMP_MAXPROCS", "1")
            .env_remove("GMP_DEBUG")
            .env_remove("GMP_TRACE")
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        Ok(Self { process, output: BufReader::new(reader) })
    }

    /// Returns the counts that the worker reports, or else all that it printed in this round.
    fn play(&mut self, seed: u64, plan: &Plan) -> Result<Vec<u64>> {
        // If the worker has died, its output says why.
        let _ = writeln!(self.process.stdin.as_ref().expect("it is piped"), "{seed}");
        if let Some((after, length)) = plan.freeze {
            thread::sleep(after);
            self.signal(libc::SIGSTOP);
            thread::sleep(length);
            self.signal(libc::SIGCONT);
        }
        let mut printed = String::new();
        for line in (&mut self.output).lines() {
            let line = line?;
            if let Some(counts) = line.strip_prefix(worker::PASSED) {
                return Ok(counts.split_whitespace().map(str::parse).collect::<Result<_, _>>()?);
            }
            printed += &(line + "\n");
        }
        bail!("\n{printed}the worker ended with {}", self.process.wait()?)
    }

    fn signal(&self, signal: libc::c_int) {
        // SAFETY: the call takes only numbers. The child is not yet reaped, so the id is still its.
        unsafe { libc::kill(self.process.id() as libc::pid_t, signal) };
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
