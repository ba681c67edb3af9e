//! Runtimes that are started with another driver, or under another quota.

use super::{Jobs, Settings, Shared, block_on, shut_down};
use crate::driver::{Driver, Readiness, Token};
use crate::{spawn, startup, time};
use std::future::poll_fn;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::time::Duration;

const WATCHDOG: Duration = Duration::from_secs(60);

fn start(settings: Settings) -> Arc<Shared> {
    startup::start(1, settings, None).unwrap()
}

/// Runs `future` as a G, and sends its output.
fn run_on<T: Send + 'static>(
    runtime: &Arc<Shared>,
    future: impl Future<Output = T> + Send + 'static,
) -> mpsc::Receiver<T> {
    let (sender, output) = mpsc::channel();
    block_on(runtime, &mut Some(async { drop(spawn(async move { sender.send(future.await) })) }));
    output
}

fn wait_until_idle(runtime: &Shared) {
    while runtime.counts().idle_procs == 0 || !runtime.drivers.may_wake() {
        std::thread::yield_now();
    }
}

/// A driver whose only event is a test's call of `fire`.
struct ByHand;

struct ByHandState {
    waiter: Option<Waker>,
    fired: bool,
    interrupted: bool,
}

static STATE: Mutex<ByHandState> =
    Mutex::new(ByHandState { waiter: None, fired: false, interrupted: false });
static CHANGED: Condvar = Condvar::new();

impl Driver for ByHand {
    fn register(&self, _: BorrowedFd<'_>, _: &Arc<Readiness>) -> io::Result<(Token, bool)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn deregister(&self, _: BorrowedFd<'_>, _: Token) {}

    fn is_active(&self) -> bool {
        true
    }

    fn has_waiters(&self) -> bool {
        STATE.lock().unwrap().waiter.is_some()
    }

    fn has_events(&self) -> bool {
        false
    }

    fn poll(&self, wakers: &mut Vec<Waker>) {
        let state = &mut *STATE.lock().unwrap();
        wakers.extend(state.waiter.take_if(|_| state.fired));
    }

    fn wait(&self, timeout: Option<Duration>, wakers: &mut Vec<Waker>) {
        let sleeps = |it: &mut ByHandState| !(it.interrupted || it.fired && it.waiter.is_some());
        let timeout = timeout.unwrap_or(Duration::MAX);
        CHANGED.wait_timeout_while(STATE.lock().unwrap(), timeout, sleeps).unwrap().0.interrupted =
            false;
        self.poll(wakers);
    }

    fn interrupt(&self) {
        STATE.lock().unwrap().interrupted = true;
        CHANGED.notify_all();
    }

    fn close(&self, _: &mut Vec<Waker>) {}
}

#[test]
fn an_idle_m_sleeps_in_the_driver_until_an_event_a_timer_or_a_new_g() {
    let runtime = start(Settings { driver: Some(Arc::new(ByHand)), ..Settings::default() });
    let woken = run_on(
        &runtime,
        poll_fn(|cx| {
            let mut state = STATE.lock().unwrap();
            state.waiter = (!state.fired).then(|| cx.waker().clone());
            if state.fired { Poll::Ready(()) } else { Poll::Pending }
        }),
    );
    wait_until_idle(&runtime);
    let slept = run_on(&runtime, async { time::sleep(Duration::from_millis(1)).await });
    assert_eq!(slept.recv_timeout(WATCHDOG), Ok(()));
    assert!(woken.try_recv().is_err());
    STATE.lock().unwrap().fired = true;
    CHANGED.notify_all();
    assert_eq!(woken.recv_timeout(WATCHDOG), Ok(()));
    assert!(shut_down(&runtime, WATCHDOG, Jobs::Bound, || {}).is_clean());
}

#[cfg(all(target_os = "linux", not(gmp_portable)))]
#[test]
fn procs_follow_the_quota_until_they_are_chosen() {
    use crate::sys::{self, CpuLimits};
    use std::fs;
    use std::time::Instant;

    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let (path, new) = (root.path().join(name), root.path().join("new"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&new, text).and_then(|()| fs::rename(new, path)).unwrap();
    };
    write("proc/self/cgroup", "0::/pod/app\n");
    write("proc/self/mountinfo", "30 23 0:26 / /cgroup rw - cgroup2 cgroup2 rw\n");
    write("cgroup/pod/cpu.max", "50000 100000\n");
    let limits = CpuLimits::find(root.path());
    let start_busy = || {
        let runtime = start(Settings { cpu_limits: Some(limits.clone()), ..Settings::default() });
        run_on(&runtime, async {
            loop {
                spawn::yield_now().await;
            }
        });
        runtime
    };
    let (chosen, follower, began) = (start_busy(), start_busy(), Instant::now());
    assert!(chosen.set_procs(1));
    for (quota, cpus) in [("150000", 2), ("100000", 1), ("max", usize::MAX)] {
        write("cgroup/pod/cpu.max", &format!("{quota} 100000\n"));
        while follower.procs() != cpus.min(sys::allowed_cpus()) {
            assert!(began.elapsed() < WATCHDOG);
            std::thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(chosen.procs(), 1);
    }
    // A quota that cannot be read is not taken for none.
    fs::create_dir_all(root.path().join("cgroup/pod/app/cpu.max")).unwrap();
    assert!(limits.read_again().is_none());
    for runtime in [chosen, follower] {
        assert!(shut_down(&runtime, WATCHDOG, Jobs::Bound, || {}).is_clean());
    }
}
