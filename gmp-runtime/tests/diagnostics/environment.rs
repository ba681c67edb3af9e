use crate::blocker;
use crate::common::{eventually, in_children};
use gmp_runtime::diagnostics::GState;
use gmp_runtime::{Runtime, named};
use std::fs::{self, File};
use std::{env, slice};

const LOG: &str = "GMP_TEST_LOG";

/// Runs `body` in a child with these settings until it has printed `awaited`. Returns all it printed.
fn printed_with<T>(
    settings: &str,
    awaited: impl Fn(&str) -> bool,
    body: impl FnOnce() -> T,
) -> String {
    let log = env::var_os(LOG).is_none().then(|| tempfile::NamedTempFile::new().unwrap());
    let path = || log.as_ref().unwrap().path();
    let outputs = in_children(
        slice::from_ref(&settings),
        |_, child| {
            child.env("GMP_DEBUG", settings).env("GMP_MAXPROCS", "2").env(LOG, path());
            child.stderr(File::create(path()).unwrap());
        },
        |_| {
            let _kept = body();
            eventually(|| awaited(&fs::read_to_string(env::var_os(LOG).unwrap()).unwrap()));
        },
    );
    let printed = fs::read_to_string(path()).unwrap();
    assert!(outputs[0].status.success(), "{printed}");
    printed
}

#[test]
fn schedtrace_prints_a_line_each_period() {
    let printed = printed_with(
        "schedtrace=10",
        |printed| printed.lines().count() > 3 && printed.contains("idleprocs=2"),
        || Runtime::new().unwrap(),
    );
    for (number, line) in printed.lines().enumerate() {
        let (millis, rest) = line.strip_prefix("SCHED ").unwrap().split_once("ms: ").unwrap();
        assert!(millis.parse::<usize>().unwrap() >= 10 * number, "{printed}");
        assert!(rest.starts_with("procs=2 idleprocs="), "{line}");
        assert!(rest.ends_with("runqueue=0 [ 0 0 ] schedticks=[ 0 0 ]"), "{line}");
    }
}

#[test]
fn stalls_of_the_default_runtime_are_printed() {
    let start = || {
        let (hold, block) = blocker();
        (hold, named("slow").go(block))
    };
    let printed =
        printed_with("stalls=10", |printed| printed.contains("blocked its thread"), start);
    assert!(printed.starts_with(&format!("gmp: stall: G \"slow\" spawned at {}", file!())));
}

#[test]
fn bad_settings_get_one_warning_that_lists_the_valid_ones() {
    let start = || [(); 2].map(|()| Runtime::new().unwrap());
    let printed =
        printed_with("gc=1,stalls=soon,schedtrace=5", |text| text.contains("SCHED"), start);
    let warnings: Vec<_> = printed.lines().filter(|line| !line.starts_with("SCHED")).collect();
    assert_eq!(
        warnings,
        ["gmp: ignoring \"gc=1,stalls=soon\" in GMP_DEBUG; the valid settings are \
          schedtrace=<milliseconds>, stalls=<milliseconds>, dump=<QUIT, USR1, USR2 or HUP>, \
          deadlock=<0 or 1>, \
          tracesize=<megabytes> and trustseccomp=<0 or 1>"]
    );
}

#[test]
fn a_signal_prints_the_dump_each_time_and_the_process_goes_on() {
    let count = |printed: &str| printed.matches("gmp: live Gs: 1\n").count();
    let start = || {
        let (hold, block) = blocker();
        named("slow").go(block);
        crate::await_state(&gmp_runtime::Handle::current(), "slow", GState::Blocked);
        for times in 1..=2 {
            // SAFETY: the call takes only a number.
            unsafe { libc::raise(libc::SIGQUIT) };
            eventually(|| count(&fs::read_to_string(env::var_os(LOG).unwrap()).unwrap()) == times);
        }
        hold
    };
    let printed = printed_with("dump=QUIT", |_| true, start);
    assert!(printed.contains(&format!("\"slow\", spawned at {}", file!())), "{printed}");
}

#[test]
#[cfg(not(gmp_portable))]
fn stuck_gs_are_reported_unasked_and_once_while_the_harness_runs() {
    use gmp_runtime::{spawn, sync::Mutex};
    use std::future::pending;
    let has = |name: &str| fs::read_to_string(env::var_os(LOG).unwrap()).unwrap().contains(name);
    let start = || {
        let kept = named("abortable").spawn(pending::<()>());
        let twice = || async {
            let lock = Mutex::new(());
            drop((lock.lock().await, lock.lock().await));
        };
        named("greedy").spawn(twice());
        eventually(|| has("greedy"));
        spawn(async { named("leaked").spawn(pending::<()>()).await });
        kept
    };
    let printed = printed_with("", |printed| printed.contains("leaked"), start);
    assert_eq!(
        printed.matches("gmp: deadlock: nothing can ever wake these\n").count(),
        2,
        "{printed}"
    );
    assert!(printed.contains("kept no waker") && !printed.contains("abortable"), "{printed}");
}
