//! Catching any signal, for any number of listeners.
//!
//! Each listener has a pipe, to which the handler writes the signal's number. The handler cannot lock, so
//! the pipes are in a list that only grows, and are never closed. A later listener uses a free one again.

use super::handler::{Chained, HandlerStack, install_chained, keeping_errno};
use super::shutdown::die_of;
use super::socket::set_nonblocking;
use crate::sys::platform::is_alarm;
use libc::{c_int, c_void};
use rustix::event::{PollFd, PollFlags, poll};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{iter, mem, process, ptr};

/// Signals are numbered from 1 to this.
const LAST_SIGNAL: c_int = if cfg!(target_os = "linux") { 64 } else { 31 };

static REPLACED: [OnceLock<Chained<()>>; 65] = [const { OnceLock::new() }; 65];

static FIRST: OnceLock<Box<Pipe>> = OnceLock::new();

/// The signals whose handler is installed. Whoever takes or adds a pipe holds the lock.
static INSTALLED: Mutex<u64> = Mutex::new(0);

#[derive(Debug)]
struct Pipe {
    /// Those that its listener wants, or zero if it is free.
    signals: AtomicU64,
    /// Those of them that have been written and not read. So each is in the pipe at most once.
    pending: AtomicU64,
    /// A forked child shares the pipe, and must leave it alone.
    process: u32,
    reader: PipeReader,
    writer: PipeWriter,
    next: OnceLock<Box<Pipe>>,
}

fn pipes() -> impl Iterator<Item = &'static Pipe> {
    iter::successors(FIRST.get(), |pipe| pipe.next.get()).map(|pipe| &**pipe)
}

fn own_pipes() -> impl Iterator<Item = &'static Pipe> {
    let own = process::id();
    pipes().filter(move |pipe| pipe.process == own)
}

fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// Its descriptor is readable when one of its signals has come.
#[derive(Debug)]
pub(crate) struct Listener(&'static Pipe);

impl Listener {
    pub fn new(signals: &[c_int]) -> io::Result<Self> {
        signals.iter().try_for_each(|&signal| check(signal))?;
        let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
        let listener = Self(free_pipe()?);
        while listener.read().is_ok() {}
        listener.0.signals.store(signals.iter().fold(0, |set, &it| set | bit(it)), SeqCst);
        for &signal in signals {
            let replaced = &REPLACED[signal as usize];
            if *installed & bit(signal) == 0
                && !install_chained(signal, handle, HandlerStack::Inherited, replaced, ())
            {
                let error = io::Error::last_os_error();
                return Err(io::Error::new(
                    error.kind(),
                    format!("cannot catch signal {signal}: {error}"),
                ));
            }
            *installed |= bit(signal);
        }
        Ok(listener)
    }

    /// The next signal that has come, or `WouldBlock`.
    pub fn read(&self) -> io::Result<c_int> {
        loop {
            let mut byte = [0];
            (&self.0.reader).read_exact(&mut byte)?;
            let signal = c_int::from(byte[0]);
            self.0.pending.fetch_and(!bit(signal), SeqCst);
            // It may have been meant for the pipe's last listener.
            if self.0.signals.load(SeqCst) & bit(signal) != 0 {
                return Ok(signal);
            }
        }
    }

    /// Sleeps until one of its signals comes.
    pub fn wait(&self) {
        while self.read().is_err() {
            // An interruption only leads to another look.
            _ = poll(&mut [PollFd::new(self, PollFlags::IN)], None);
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.reader.as_fd()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.signals.store(0, SeqCst);
    }
}

fn check(signal: c_int) -> io::Result<()> {
    let problem = match signal {
        libc::SIGKILL | libc::SIGSTOP => "cannot be caught",
        libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE => {
            "reports a fault, after which its thread cannot go on"
        }
        1..=LAST_SIGNAL => return Ok(()),
        _ => "does not exist",
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, format!("signal {signal} {problem}")))
}

/// The caller has the lock.
fn free_pipe() -> io::Result<&'static Pipe> {
    if let Some(free) = own_pipes().find(|pipe| pipe.signals.load(SeqCst) == 0) {
        return Ok(free);
    }
    let (reader, writer) = io::pipe()?;
    set_nonblocking(reader.as_fd(), true)?;
    let [signals, pending] = [0, 0].map(AtomicU64::new);
    let pipe =
        Pipe { signals, pending, process: process::id(), reader, writer, next: OnceLock::new() };
    Ok(pipes().last().map_or(&FIRST, |last| &last.next).get_or_init(|| Box::new(pipe)))
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(replaced) = REPLACED[signal as usize].get() else { return };
    keeping_errno(|| {
        // SAFETY: the arguments are the kernel's.
        let is_preemption = unsafe {
            replaced.forward(signal, info, context);
            is_alarm(info)
        };
        if is_preemption {
            return;
        }
        let mut is_heard = false;
        for pipe in own_pipes().filter(|pipe| pipe.signals.load(SeqCst) & bit(signal) != 0) {
            is_heard = true;
            if pipe.pending.fetch_or(bit(signal), SeqCst) & bit(signal) == 0 {
                // With at most 64 bytes in it, the pipe has room.
                _ = (&pipe.writer).write(&[signal as u8]);
            }
        }
        if !is_heard && replaced.was_default() && is_newest_handler(signal) {
            act_by_default(signal);
        }
    });
}

/// If not, a handler that was installed later has called ours, and has dealt with the signal.
fn is_newest_handler(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, which this call only writes.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == handle as *const () as usize
    }
}

/// The handler stays after the last listener, since another may have been chained to it.
fn act_by_default(signal: c_int) {
    match signal {
        libc::SIGCHLD | libc::SIGCONT | libc::SIGURG | libc::SIGWINCH => {}
        #[cfg(target_os = "macos")]
        libc::SIGINFO | libc::SIGIO => {}
        // SAFETY: it takes only a number, and is allowed in a signal handler.
        libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU => _ = unsafe { libc::raise(libc::SIGSTOP) },
        _ => die_of(signal),
    }
}
