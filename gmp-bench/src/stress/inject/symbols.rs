//! Definitions that take the place of libc's, for all the Rust code in this program.

use super::{Fault, maybe_delay, maybe_delay_by_signal, roll, strikes};
use libc::{c_int, c_long, c_void, epoll_event, off_t, pthread_attr_t, pthread_t};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicPtr};
use std::{mem, ptr};

const MADV_GUARD_INSTALL: c_int = 102;

/// Only stacks are mapped in pieces this large. The runtime aborts if it gets no memory for cells.
const STACK_SLAB: usize = 1 << 20;

static MAPPED: AtomicIsize = AtomicIsize::new(0);

/// What Rust code has mapped and not unmapped.
pub fn mapped_bytes() -> isize {
    MAPPED.load(Relaxed)
}

/// Defines each function. In its body, the name before the block calls libc's.
macro_rules! replace {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty, $real:ident $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> $output {
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
            if NEXT.load(Relaxed).is_null() {
                let name = concat!(stringify!($name), "\0");
                // SAFETY: the name ends in a NUL.
                NEXT.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()) }, Relaxed);
            }
            type Real = unsafe extern "C" fn($($type),*) -> $output;
            // SAFETY: the next definition is libc's, which gets the caller's own arguments.
            let $real = || unsafe { mem::transmute::<*mut c_void, Real>(NEXT.load(Relaxed))($($arg),*) };
            $body
        }
    )*};
}

replace! {
    // It is variadic, but libc's reads six registers whatever the call, as this does.
    fn syscall(number: c_long, a: c_long, b: c_long, c: c_long, d: c_long, e: c_long, f: c_long)
        -> c_long, real
    {
        let waits = matches!(b as c_int & 0x7f, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET);
        match number {
            libc::SYS_futex if waits => interruptible(real),
            libc::SYS_epoll_pwait2 if strikes(Fault::NoPwait2) => {
                fail([libc::ENOSYS, libc::EPERM][roll(2) as usize])
            }
            libc::SYS_epoll_pwait2 => interruptible(real),
            // The runtime's timers are on threads' CPU clocks, whose numbers are negative.
            libc::SYS_timer_create if (a as c_int) < 0 => unless(Fault::NoAlarm, libc::EAGAIN, real),
            libc::SYS_eventfd2 => unless(Fault::NoEpoll, libc::EMFILE, real),
            libc::SYS_futex => delayed(real),
            _ => real(),
        }
    }

    fn pthread_create(id: *mut pthread_t, attr: *const pthread_attr_t, start: usize, arg: *mut c_void)
        -> c_int, real
    {
        if super::refuses_thread() { libc::EAGAIN } else { delayed(real) }
    }

    // Sysmon reads a thread's CPU clock between looking at its P and taking it.
    fn clock_gettime(clock: c_int, time: *mut libc::timespec) -> c_int, real {
        if clock < 0 { delayed(real) } else { real() }
    }

    fn epoll_create1(flags: c_int) -> c_int, real {
        unless(Fault::NoEpoll, libc::EMFILE, real)
    }

    fn timerfd_create(clock: c_int, flags: c_int) -> c_int, real {
        unless(Fault::NoEpoll, libc::EMFILE, real)
    }

    fn epoll_ctl(epoll: c_int, action: c_int, fd: c_int, event: *mut epoll_event) -> c_int, real {
        match action {
            libc::EPOLL_CTL_ADD => unless(Fault::NoEpoll, libc::ENOSPC, real),
            _ => delayed(real),
        }
    }

    fn epoll_wait(epoll: c_int, events: *mut epoll_event, room: c_int, millis: c_int) -> c_int, real {
        // The kernel interrupts only a call that would sleep.
        if millis == 0 { delayed(real) } else { interruptible(real) }
    }

    // An eventfd is read and written eight bytes at a time.
    fn write(fd: c_int, bytes: *const c_void, len: usize) -> isize, real {
        if len == 8 { delayed(real) } else { real() }
    }

    fn read(fd: c_int, bytes: *mut c_void, len: usize) -> isize, real {
        if len == 8 { delayed(real) } else { real() }
    }

    fn madvise(start: *mut c_void, len: usize, advice: c_int) -> c_int, real {
        if advice == MADV_GUARD_INSTALL { unless(Fault::NoStack, libc::EINVAL, real) } else { real() }
    }

    fn mprotect(start: *mut c_void, len: usize, access: c_int) -> c_int, real {
        // A single page is `std`'s guard under a signal stack, without which it panics.
        // SAFETY: the call takes only a number.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let is_guard = access == libc::PROT_NONE && len > page;
        if is_guard { unless(Fault::NoStack, libc::ENOMEM, real) } else { real() }
    }

    fn mmap(start: *mut c_void, len: usize, access: c_int, flags: c_int, fd: c_int, offset: off_t)
        -> isize, real
    {
        let is_stack = len >= STACK_SLAB && flags & libc::MAP_NORESERVE != 0;
        counted(len, if is_stack { unless(Fault::NoStack, libc::ENOMEM, real) } else { real() })
    }

    fn mmap64(start: *mut c_void, len: usize, access: c_int, flags: c_int, fd: c_int, offset: i64)
        -> isize, real
    {
        counted(len, real())
    }

    fn munmap(start: *mut c_void, len: usize) -> c_int, real {
        MAPPED.fetch_sub(len as isize, Relaxed);
        real()
    }
}

fn counted(len: usize, address: isize) -> isize {
    if address != -1 {
        MAPPED.fetch_add(len as isize, Relaxed);
    }
    address
}

fn interruptible<R: From<i8>>(call: impl FnOnce() -> R) -> R {
    unless(Fault::Interrupt, libc::EINTR, call)
}

fn unless<R: From<i8>>(fault: Fault, errno: c_int, call: impl FnOnce() -> R) -> R {
    delayed(|| if strikes(fault) { fail(errno) } else { call() })
}

fn delayed<R>(call: impl FnOnce() -> R) -> R {
    maybe_delay(Fault::CallDelay);
    let result = call();
    keeping_errno(|| maybe_delay(Fault::CallDelay));
    maybe_delay_by_signal();
    result
}

pub(super) fn keeping_errno(f: impl FnOnce()) {
    let errno = std::io::Error::last_os_error().raw_os_error();
    f();
    set_errno(errno.unwrap_or(0));
}

fn fail<R: From<i8>>(errno: c_int) -> R {
    set_errno(errno);
    R::from(-1)
}

fn set_errno(errno: c_int) {
    // SAFETY: `errno` is this thread's.
    unsafe { *libc::__errno_location() = errno };
}
