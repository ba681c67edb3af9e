//! Installing a signal handler without losing the program's own.

use libc::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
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
    /// It was to be called only once, and has been.
    is_spent: AtomicBool,
}

/// Where a handler of ours runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sys) enum HandlerStack {
    /// On the thread's stack for signals.
    Own,
    /// There, unless the program has a handler that expects otherwise.
    #[allow(dead_code, reason = "the portable path never suspends")]
    OwnIfAlone,
    /// Where the program's handler would.
    Inherited,
}

/// Fills `place` and then installs `handler`, so that no signal of the program's is lost between.
/// An earlier handler's mask and flags keep their effect, here or in [`Chained::forward`].
pub(in crate::sys) fn install_chained<T>(
    signal: c_int,
    handler: Handler,
    stack: HandlerStack,
    place: &OnceLock<Chained<T>>,
    ours: T,
) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and `handler` has the signature of `SA_SIGINFO`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(signal, ptr::null(), &mut action) != 0 {
            return false;
        }
        let chained =
            place.get_or_init(|| Chained { ours, previous: action, is_spent: false.into() });
        let is_alone = !chained.has_previous();
        action.sa_sigaction = handler as usize;
        action.sa_flags &= if is_alone { 0 } else { libc::SA_ONSTACK | libc::SA_RESTART };
        action.sa_flags |= libc::SA_SIGINFO | if is_alone { libc::SA_RESTART } else { 0 };
        if signal == libc::SIGCHLD && chained.previous.sa_sigaction == libc::SIG_IGN {
            // Ignoring it had the kernel reap the children.
            action.sa_flags |= libc::SA_NOCLDWAIT;
        }
        if stack == HandlerStack::Own || (stack == HandlerStack::OwnIfAlone && is_alone) {
            action.sa_flags |= libc::SA_ONSTACK;
        }
        libc::sigaction(signal, &action, ptr::null_mut()) == 0
    }
}

impl<T> Chained<T> {
    fn has_previous(&self) -> bool {
        !matches!(self.previous.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN)
    }

    /// Whether the signal was neither handled nor ignored.
    pub fn was_default(&self) -> bool {
        self.previous.sa_sigaction == libc::SIG_DFL
    }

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
        let (address, has) =
            (self.previous.sa_sigaction, |flag| self.previous.sa_flags & flag != 0);
        if !self.has_previous() || (has(libc::SA_RESETHAND) && self.is_spent.swap(true, Relaxed)) {
            return false;
        }
        // SAFETY: the mask is the one that the kernel gave us.
        let is_masked = unsafe { libc::sigismember(&self.previous.sa_mask, signal) } == 1;
        if has(libc::SA_NODEFER) && !is_masked {
            unblock_signal(signal);
        }
        // SAFETY: the handler has the signature that its flags give it.
        unsafe {
            if has(libc::SA_SIGINFO) {
                mem::transmute::<usize, Handler>(address)(signal, info, context);
            } else {
                mem::transmute::<usize, extern "C" fn(c_int)>(address)(signal);
            }
        }
        true
    }
}
