//! Interrupting a thread that computes.
//!
//! The signal comes from a timer on the thread's own CPU clock. The kernel raises it on the way back
//! to user space, so it never finds the thread inside a system call and causes no `EINTR`. Older
//! kernels raise it from their tick, wherever the thread is, so there no alarm is made.

use super::safe_point::interruption;
use crate::sys::posix::handler::{Chained, HandlerStack, install_chained, keeping_errno};
use crate::sys::seccomp::allows_optional_calls;
use crate::sys::{Interruption, OsThread};
use gmp_core::tuning::SIGNAL_REPEAT;
use libc::{c_int, c_void};
use rustix::system::uname;
use std::sync::OnceLock;
use std::time::Duration;
use std::{mem, ptr};

type OnAlarm = fn(Interruption);

/// The first with `CONFIG_POSIX_CPU_TIMERS_TASK_WORK`.
const FIRST_DEFERRING_KERNEL: (u32, u32) =
    if cfg!(target_arch = "x86_64") { (5, 9) } else { (5, 16) };

static HANDLED: [OnceLock<Chained<OnAlarm>>; 65] = [const { OnceLock::new() }; 65];

/// Whether our handler went in, for each signal that we tried.
static INSTALLED: [OnceLock<bool>; 65] = [const { OnceLock::new() }; 65];

/// A timer that makes one thread call a function, from a signal handler.
#[derive(Debug)]
pub(crate) struct CpuAlarm(c_int);

impl CpuAlarm {
    /// Makes an alarm that is not set, or `None` if the kernel refuses. `on_alarm` must be safe to
    /// call between any two instructions, and the same for every alarm.
    pub fn new(thread: OsThread, signal: c_int, on_alarm: OnAlarm) -> Option<Self> {
        (allows_optional_calls() && defers_signal(uname().release().to_str().ok()?))
            .then_some(())?;
        // The interrupted code may have little of its own stack left.
        let install = || {
            install_chained(
                signal,
                handle,
                HandlerStack::OwnIfAlone,
                &HANDLED[signal as usize],
                on_alarm,
            )
        };
        INSTALLED[signal as usize].get_or_init(install).then_some(())?;
        // SAFETY: all zeroes is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = thread.0;
        event.sigev_signo = signal;
        event.sigev_value.sival_ptr = our_mark();
        let (mut id, clock): (c_int, _) = (0, thread.cpu_clock());
        // SAFETY: both pointers outlive the call. It goes past libc, whose wrapper may allocate.
        let made =
            unsafe { libc::syscall(libc::SYS_timer_create, clock, &raw const event, &raw mut id) };
        (made == 0).then(|| Self(id))
    }

    /// Goes off once the thread has computed for `after`, and again and again until it is cancelled.
    pub fn set(&self, after: Duration) -> bool {
        self.program(after.max(Duration::from_nanos(1)), SIGNAL_REPEAT)
    }

    pub fn cancel(&self) {
        self.program(Duration::ZERO, Duration::ZERO);
    }

    fn program(&self, first: Duration, repeat: Duration) -> bool {
        let times = libc::itimerspec { it_value: timespec(first), it_interval: timespec(repeat) };
        let old = ptr::null_mut::<libc::itimerspec>();
        // SAFETY: `times` outlives the call.
        allows_optional_calls()
            && unsafe {
                libc::syscall(libc::SYS_timer_settime, self.0, 0, &raw const times, old) == 0
            }
    }
}

impl Drop for CpuAlarm {
    fn drop(&mut self) {
        if allows_optional_calls() {
            // SAFETY: this value owns the timer.
            unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
        }
    }
}

/// Whether the kernel of that `release` waits for user space before it raises a CPU timer's signal.
fn defers_signal(release: &str) -> bool {
    let mut numbers = release.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse::<u32>);
    numbers.next().zip(numbers.next()).is_some_and(|version| version >= FIRST_DEFERRING_KERNEL)
}

fn timespec(duration: Duration) -> libc::timespec {
    libc::timespec {
        tv_sec: duration.as_secs().try_into().unwrap_or(i64::MAX),
        tv_nsec: duration.subsec_nanos() as _,
    }
}

/// An address that tells our signals from the program's, and from another copy of this crate's.
fn our_mark() -> *mut c_void {
    HANDLED.as_ptr().cast_mut().cast()
}

/// Whether a signal comes from a [`CpuAlarm`].
///
/// # Safety
/// `info` is what the kernel gave to a handler.
pub(in crate::sys) unsafe fn is_alarm(info: *mut libc::siginfo_t) -> bool {
    // SAFETY: as the caller promises. It holds a value if it is from a timer.
    unsafe { (*info).si_code == libc::SI_TIMER && (*info).si_value().sival_ptr == our_mark() }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(chained) = HANDLED[signal as usize].get() else { return };
    // SAFETY: these are the kernel's arguments for this signal.
    unsafe {
        if is_alarm(info) {
            keeping_errno(|| (chained.ours)(interruption(context)));
        } else {
            chained.forward(signal, info, context);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::defers_signal;

    #[test]
    fn only_a_kernel_that_is_known_to_defer_the_signal_gets_alarms() {
        assert_eq!(["5.16.0", "6.1.0-18-arm64", "10.0-rc1"].map(defers_signal), [true; 3]);
        assert_eq!(["4.18.0-513.el8.x86_64", "5.8.18", "7", ""].map(defers_signal), [false; 4]);
        assert_eq!(defers_signal("5.15.0-91-generic"), cfg!(target_arch = "x86_64"));
    }
}
