//! Delays between any two instructions: a timer interrupts the thread a few microseconds from now.

use super::symbols::keeping_errno;
use super::{Fault, delay, roll, strikes};
use libc::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

const SIGNAL: c_int = libc::SIGUSR2;

/// The latest timer. The next one deletes it, since its thread may end before it fires.
static TIMER: AtomicI32 = AtomicI32::new(-1);

pub fn install_handler() {
    extern "C" fn signal_delay(_: c_int) {
        keeping_errno(delay);
    }
    // SAFETY: the handler only spins, yields or sleeps.
    unsafe { libc::signal(SIGNAL, signal_delay as extern "C" fn(c_int) as libc::sighandler_t) };
}

pub fn maybe_delay_by_signal() {
    if strikes(Fault::SignalDelay) {
        keeping_errno(arm);
    }
}

fn arm() {
    // SAFETY: all zeroes is valid for both structs, and each pointer outlives its call. The calls go
    // past libc's wrappers, which may allocate.
    unsafe {
        let (mut event, mut times): (libc::sigevent, libc::itimerspec) = mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = libc::gettid();
        event.sigev_signo = SIGNAL;
        times.it_value.tv_nsec = 1 + roll(20_000) as libc::c_long;
        let (clock, mut id): (_, c_int) = (libc::CLOCK_MONOTONIC, 0);
        if libc::syscall(libc::SYS_timer_create, clock, &raw const event, &raw mut id) == 0 {
            libc::syscall(libc::SYS_timer_delete, TIMER.swap(id, Relaxed));
            libc::syscall(libc::SYS_timer_settime, id, 0, &raw const times, ptr::null::<u8>());
        }
    }
}
