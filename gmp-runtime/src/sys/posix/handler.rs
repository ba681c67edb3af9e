//! Installing a signal handler without losing the program's own.

use libc::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

#[cfg(target_os = "linux")]
use libc::__errno_location as errno_location;
#[cfg(target_os = "macos")]
use libc::__error as errno_location;

pub(crate) const DEFAULT_SIGNAL: c_int = libc::SIGURG;

pub(crate) fn is_usable_signal(signal: c_int) -> bool {
    #[cfg(target_os = "linux")]
    if (libc::SIGRTMIN()..=libc::SIGRTMAX().min(64)).contains(&signal) {
        return true;
    }
    [libc::SIGURG, libc::SIGUSR1, libc::SIGUSR2].contains(&signal)
}

/// Lets `signal` reach this thread, whatever mask it inherited.
pub(crate) fn unblock_signal(signal: c_int) {
    // SAFETY: the set is plain bits, and outlives the calls.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

/// Runs a handler's `body`, and leaves `errno` as the interrupted code had it.
pub(in crate::sys) fn keeping_errno(body: impl FnOnce()) {
    // SAFETY: `errno` is this thread's.
    let errno = unsafe { *errno_location() };
    body();
    // SAFETY: as above.
    unsafe { *errno_location() = errno };
}

pub(in crate::sys) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What a handler of ours needs, and the action that it replaced.
pub(in crate::sys) struct Chained<T> {
    pub ours: T,
    previous: libc::sigaction,
}

/// Fills `place` and then installs `handler`, so that no signal of the program's is lost between.
pub(in crate::sys) fn install_chained<T>(
    signal: c_int,
    handler: Handler,
    flags: c_int,
    place: &OnceLock<Chained<T>>,
    ours: T,
) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and `handler` has the signature of `SA_SIGINFO`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(signal, ptr::null(), &mut action) != 0 {
            return false;
        }
        place.get_or_init(|| Chained { ours, previous: action });
        action.sa_sigaction = handler as usize;
        action.sa_flags &= libc::SA_ONSTACK;
        action.sa_flags |= flags | libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut()) == 0
    }
}

impl<T> Chained<T> {
    /// Calls the handler that was replaced, and returns whether there was one.
    ///
    /// # Safety
    /// The arguments are those that the kernel gave to our handler for the same signal.
    pub unsafe fn forward(
        &self,
        signal: c_int,
        info: *mut libc::siginfo_t,
        context: *mut c_void,
    ) -> bool {
        let address = self.previous.sa_sigaction;
        if matches!(address, libc::SIG_DFL | libc::SIG_IGN) {
            return false;
        }
        // SAFETY: the handler has the signature that its flags give it.
        unsafe {
            if self.previous.sa_flags & libc::SA_SIGINFO != 0 {
                mem::transmute::<usize, Handler>(address)(signal, info, context);
            } else {
                mem::transmute::<usize, extern "C" fn(c_int)>(address)(signal);
            }
        }
        true
    }
}
