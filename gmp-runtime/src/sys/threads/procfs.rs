//! Linux's threads, through `/proc` and their clocks. Only listing them allocates.

use crate::sys::seccomp::allows_optional_calls;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::str;

/// A thread of this process. Whoever changes one must know it to be alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OsThread(pub(in crate::sys) libc::pid_t);

impl OsThread {
    pub fn current() -> Self {
        Self(rustix::thread::gettid().as_raw_nonzero().get())
    }

    /// Every thread of the process. `None` without `/proc`, or with another PID namespace's.
    pub fn all() -> Option<Vec<Self>> {
        let parse = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok().map(Self);
        let all = fs::read_dir("/proc/self/task").ok()?.map(|entry| parse(entry.ok()?));
        all.collect::<Option<Vec<_>>>().filter(|all| all.contains(&Self::current()))
    }

    /// Whether it sleeps in the kernel. A thread that waits for a core does not.
    pub fn is_asleep(self) -> bool {
        // With no /proc, or no descriptor to spare, a still clock is the best that we can see.
        self.state().map_or_else(|| self.clock_is_still(), |state| matches!(state, b'S' | b'D'))
    }

    fn state(self) -> Option<u8> {
        let mut path = [0; 48];
        let mut unwritten = &mut path[..];
        write!(unwritten, "/proc/self/task/{}/stat", self.0).ok()?;
        let spare = unwritten.len();
        let mut file = File::open(str::from_utf8(&path[..path.len() - spare]).ok()?).ok()?;
        // The line begins "id (name) state". The name may hold anything; the rest is numbers.
        let mut line = [0; 64];
        let len = file.read(&mut line).ok()?;
        line[..len].get(line.iter().rposition(|&byte| byte == b')')? + 2).copied()
    }

    fn clock_is_still(self) -> bool {
        let before = self.cpu_time();
        self.cpu_time() == before
    }

    /// The CPU time that it has used, in nanoseconds.
    pub fn cpu_time(self) -> Option<u64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable, and a bad clock only gives an error.
        let read = unsafe { libc::clock_gettime(self.cpu_clock(), &mut time) } == 0;
        read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    /// The kernel's encoding of "this thread's scheduled time", as `pthread_getcpuclockid` has it.
    pub(in crate::sys) fn cpu_clock(self) -> libc::clockid_t {
        !self.0 << 3 | 6
    }
}

/// Whether a process that the calling thread has started is still running. One that has asked for a
/// signal at its parent's death gets it when that *thread* ends.
pub(crate) fn has_live_children() -> bool {
    if !allows_optional_calls() {
        return fs::read("/proc/thread-self/children").is_ok_and(|children| !children.is_empty());
    }
    // Without `WEXITED`, a child that has ended does not count. This reaps nothing and never waits.
    let which = libc::WSTOPPED | libc::__WALL | libc::__WNOTHREAD | libc::WNOWAIT | libc::WNOHANG;
    waitid(WaitId::All, WaitIdOptions::from_bits_retain(which as u32)).is_ok()
}
