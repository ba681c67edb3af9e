//! Filters that kill the process for a call that the runtime can do without.

use crate::common::{eventually, in_g};
use crate::{assert_succeeds, beside_hogs};
use gmp_runtime::net::UnixStream;
use gmp_runtime::prelude::*;
use gmp_runtime::{Runtime, time};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use std::time::Duration;

const CALLS: [c_long; 8] = [
    libc::SYS_sched_setattr,
    libc::SYS_sched_getattr,
    libc::SYS_timer_create,
    libc::SYS_timer_settime,
    libc::SYS_timerfd_create,
    libc::SYS_epoll_pwait2,
    libc::SYS_waitid,
    libc::SYS_sched_setaffinity,
];

/// Calls with the position and value of one argument: the timer slack, and advice on memory.
const USES: [(c_long, u32, i32); 4] = [
    (libc::SYS_prctl, 0, libc::PR_SET_TIMERSLACK),
    (libc::SYS_prctl, 0, libc::PR_GET_TIMERSLACK),
    (libc::SYS_madvise, 2, libc::MADV_POPULATE_WRITE),
    (libc::SYS_madvise, 2, 102),
];

/// For this thread and those that it starts.
fn install_filter() {
    let step = |code: u32, k: u32, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0);
    let unless_skip = |value, skip| step(BPF_JMP | BPF_JEQ | BPF_K, value, skip);
    let kill = step(BPF_RET | BPF_K, libc::SECCOMP_RET_KILL_PROCESS, 0);
    let mut steps = Vec::new();
    for call in CALLS {
        steps.extend([load(0), unless_skip(call as u32, 1), kill]);
    }
    for (call, argument, value) in USES {
        let is_use = [load(16 + 8 * argument), unless_skip(value as u32, 1), kill];
        steps.extend([load(0), unless_skip(call as u32, 3)].into_iter().chain(is_use));
    }
    steps.push(step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program), 0);
    }
}

#[test]
fn a_filter_that_kills_for_every_optional_call_leaves_a_working_runtime() {
    assert_succeeds(&["before the start", "in a hook"], |case| {
        let mut builder = Runtime::builder().procs(1).thread_keep_alive(Duration::from_millis(1));
        match case {
            "in a hook" => builder = builder.on_thread_start(install_filter),
            _ => install_filter(),
        }
        let rt = builder.build().unwrap();
        let use_everything = async || {
            let (near, far) = UnixStream::pair().unwrap();
            for micros in [20, 60, 2000] {
                assert!(far.read(&mut [0]).timeout(Duration::from_micros(micros)).await.is_err());
            }
            near.write_all(b"!").await.unwrap();
            far.read_exact(&mut [0]).await.unwrap();
            Vec::from_iter((0..10_000).map(|_| gmp_runtime::spawn(async {})))
        };
        in_g(&rt, use_everything());
        beside_hogs(&rt, || in_g(&rt, use_everything()));
        eventually(|| rt.stats().threads <= 2);
        // SAFETY: the closure touches no thread-local.
        unsafe { rt.go_stackful(|| time::sleep(Duration::from_millis(1)).wait()) }.wait().unwrap();
    });
}
