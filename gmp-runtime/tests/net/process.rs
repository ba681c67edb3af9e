//! What involves the whole process: its limits, its signals and its children.

use crate::common::probes::descriptors_after_exec;
use crate::common::{eventually, fewer, in_children, isolated, isolated_with, on_every_backend};
use crate::support::*;
use gmp_runtime::net::{TcpStream, UnixDatagram, UnixStream};
use gmp_runtime::prelude::*;
use gmp_runtime::{Builder, Preemption, Runtime, spawn, time};
use libc::{c_int, c_void};
use std::cell::Cell;
use std::io::{ErrorKind, IoSlice, Read, Write};
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs, net, panic, ptr};

/// Sets the limit on open descriptors, or raises it as far as it goes. Returns the new limit.
fn limit_descriptors(most: Option<libc::rlim_t>) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` outlives both calls.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = most.unwrap_or(limit.rlim_max);
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
    limit.rlim_cur
}

fn has_descriptor(kind: &str) -> bool {
    let links = fs::read_dir("/proc/self/fd").unwrap().flat_map(|fd| fs::read_link(fd?.path()));
    links.into_iter().any(|link| link.to_string_lossy().contains(kind))
}

/// A runtime that serves an echo.
fn serving(builder: Builder) -> (Runtime, net::SocketAddr) {
    let (rt, (listener, address)) = (builder.build().unwrap(), listener());
    rt.spawn(serve_echo(listener));
    assert_served(address);
    (rt, address)
}

fn assert_sleeps(rt: &Runtime) {
    for duration in [Duration::from_micros(300), Duration::from_millis(5)] {
        let began = Instant::now();
        rt.block_on(time::sleep(duration));
        assert!(began.elapsed() >= duration);
    }
}

#[test]
fn ten_thousand_connections_echo_on_a_few_threads() {
    const CONNECTIONS: usize = fewer(10_000);
    const SERVER: &str = "GMP_TEST_SERVER";
    let clients = |_: &str| {
        let address = env::var(SERVER).unwrap();
        let connect = |_| net::TcpStream::connect(&address).unwrap();
        let streams = Vec::from_iter((0..CONNECTIONS).map(connect));
        for (number, mut stream) in streams.iter().enumerate() {
            stream.write_all(&number.to_le_bytes()).unwrap();
        }
        for (number, mut stream) in streams.iter().enumerate() {
            let mut reply = [0; size_of::<usize>()];
            stream.read_exact(&mut reply).unwrap();
            assert_eq!(reply, number.to_le_bytes());
        }
        // An orderly close would keep most of the system's ports for a minute.
        streams.into_iter().for_each(reset);
    };
    assert!(limit_descriptors(None) > 12_000, "raise the hard limit on open files: `ulimit -Hn`");
    on_every_backend(|builder| {
        let (rt, (listener, address)) = (builder.procs(2).build().unwrap(), listener());
        let most_open = rt.spawn(async move {
            let open = Arc::new(());
            for _ in 0..CONNECTIONS {
                let (stream, open) = (listener.accept().await.unwrap().0, Arc::clone(&open));
                // Counted before its echo, which the clients wait for before any of them closes.
                let count = Arc::strong_count(&open) - 1;
                spawn(async move { (echo(stream).await, open).0 });
                if count == CONNECTIONS {
                    return Some(count);
                }
            }
            None
        });
        let prepare = |_: &str, child: &mut Command| _ = child.env(SERVER, address.to_string());
        let output = in_children(&["the clients"], prepare, clients).remove(0);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(foreign_block_on(most_open).unwrap(), Some(CONNECTIONS));
        let stats = rt.stats();
        println!("{} threads", stats.threads);
        // A run that is slow enough to be preempted adds a thread, and up to eight spares.
        assert!(stats.threads <= 32, "{stats}");
    });
}

#[test]
fn a_server_that_runs_out_of_descriptors_recovers() {
    isolated(|builder| {
        let rt = builder.procs(1).preemption(Preemption::Off).build().unwrap();
        let (listener, address) = listener();
        (0..100).for_each(|_| drop(net::TcpStream::connect(address).unwrap()));
        let last = net::TcpStream::connect(address).unwrap();
        limit_descriptors(Some(32));
        static REFUSALS: AtomicUsize = AtomicUsize::new(0);
        rt.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(spawn(echo(stream))),
                    Err(error) => {
                        assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
                        REFUSALS.fetch_add(1, SeqCst);
                    }
                }
            }
        });
        assert_echoes(&last, b"behind the others");
        assert_ne!(REFUSALS.load(SeqCst), 0);
        // The leak check at exit needs descriptors.
        limit_descriptors(None);
    });
}

#[test]
fn with_no_descriptor_to_spare_first_use_fails_and_close_still_works() {
    isolated(|builder| {
        let (rt, (ours, mut theirs)) = (builder.procs(1).build().unwrap(), mixed_pair());
        assert_sleeps(&rt);
        assert!(!has_descriptor("eventpoll"), "the poller is made for the first socket");
        limit_descriptors(Some(3));
        assert_eq!(rt.block_on(ours.write(b"a")).unwrap_err().raw_os_error(), Some(libc::EMFILE));
        limit_descriptors(None);
        rt.block_on(ours.write_all(b"b")).unwrap();
        limit_descriptors(Some(3));
        ours.close();
        let mut text = String::new();
        theirs.read_to_string(&mut text).unwrap();
        assert_eq!(text, "b");
        // The leak check at exit needs descriptors.
        limit_descriptors(None);
    });
}

thread_local! {
    /// This thread's next `recv` closes the stream first, as another thread might at that moment.
    static CLOSE_IN_RECV: Cell<Option<&'static TcpStream>> = const { Cell::new(None) };
}

/// Takes the place of libc's for the whole test binary.
#[unsafe(no_mangle)]
unsafe extern "C" fn recv(fd: c_int, buf: *mut c_void, len: usize, flags: c_int) -> isize {
    if let Some(stream) = CLOSE_IN_RECV.take() {
        stream.close();
    }
    // SAFETY: with no address, this is the call that the caller asked for.
    unsafe { libc::recvfrom(fd, buf, len, flags, ptr::null_mut(), ptr::null_mut()) }
}

#[test]
fn a_read_that_races_with_close_fails_even_with_no_descriptor_to_spare() {
    isolated(|builder| {
        let (rt, (ours, _theirs)) = (builder.procs(1).build().unwrap(), mixed_pair());
        static OURS: OnceLock<TcpStream> = OnceLock::new();
        let ours = OURS.get_or_init(|| ours);
        rt.block_on(ours.write_all(b"a")).unwrap();
        limit_descriptors(Some(3));
        CLOSE_IN_RECV.set(Some(ours));
        let error = rt.block_on(ours.read_to_end(&mut Vec::new())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotConnected);
        // The leak check at exit needs descriptors.
        limit_descriptors(None);
    });
}

#[test]
fn writing_to_a_closed_peer_raises_no_signal() {
    isolated(|builder| {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (tcp, _) = pair();
        let (unix, _) = UnixStream::pair().unwrap();
        let (datagram, _peer) = UnixDatagram::pair().unwrap();
        datagram.shutdown(net::Shutdown::Write).unwrap();
        let errors = builder.procs(1).build().unwrap().block_on(async {
            write_until_it_fails(Arc::clone(&tcp)).await;
            let slices = [IoSlice::new(b"x")];
            [
                tcp.write(b"x").await,
                tcp.write_vectored(&slices).await,
                unix.write(b"x").await,
                unix.write_vectored(&slices).await,
                datagram.send(b"x").await,
            ]
        });
        assert_eq!(errors.map(|result| result.unwrap_err().kind()), [ErrorKind::BrokenPipe; 5]);
    });
}

/// Makes `epoll_pwait2` fail with `errno` on this thread and those that it starts.
fn forbid_epoll_pwait2(errno: i32) {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_epoll_pwait2 as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    let [off, on, mode]: [libc::c_ulong; 3] = [0, 1, libc::SECCOMP_MODE_FILTER.into()];
    // SAFETY: the program outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, off, off, off), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, mode, &program), 0);
    }
}

fn lacks_epoll_pwait2() -> bool {
    // SAFETY: with no descriptor and no room for events, the call can only fail.
    unsafe { libc::syscall(libc::SYS_epoll_pwait2, -1, 0usize, 0, 0usize, 0usize, 0usize) };
    std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOSYS)
}

fn assert_works_without_epoll_pwait2(errno: i32) {
    isolated_with(&[("GMP_DEBUG", "trustseccomp=1")], |builder| {
        // qemu-user has no seccomp.
        if !(errno == libc::ENOSYS && lacks_epoll_pwait2()) {
            forbid_epoll_pwait2(errno);
        }
        let inherited = descriptors_after_exec();
        let (rt, address) = serving(builder.procs(2));
        // At first there is no descriptor for the fallback's own timer either.
        limit_descriptors(Some(3));
        assert_sleeps(&rt);
        limit_descriptors(None);
        while !has_descriptor("timerfd") {
            assert_sleeps(&rt);
        }
        rt.block_on(spawn_waiting(time::sleep(Duration::from_secs(3600))));
        assert_sleeps(&rt);
        assert_served(address);
        assert_eq!(descriptors_after_exec(), inherited);
    });
}

#[test]
#[cfg_attr(gmp_portable, ignore = "needs the Linux poller")]
fn timers_and_sockets_work_where_epoll_pwait2_is_missing() {
    assert_works_without_epoll_pwait2(libc::ENOSYS);
}

#[test]
#[cfg_attr(any(gmp_portable, gmp_qemu), ignore = "needs seccomp, and the Linux poller")]
fn timers_and_sockets_work_where_epoll_pwait2_is_forbidden() {
    assert_works_without_epoll_pwait2(libc::EPERM);
}

#[test]
fn signals_to_the_poller_disturb_nothing() {
    extern "C" fn ignore(_: libc::c_int) {}
    isolated(|builder| {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGUSR1, ignore as *const () as libc::sighandler_t) };
        let (rt, address) = serving(builder.procs(2));
        for timer in [None, Some(Duration::from_secs(3600))] {
            let sleeper = timer.map(|timer| rt.block_on(spawn_waiting(time::sleep(timer))));
            for _ in 0..20 {
                for thread in fs::read_dir("/proc/self/task").unwrap().flatten() {
                    let id: libc::pid_t = thread.file_name().to_str().unwrap().parse().unwrap();
                    // SAFETY: the call takes no pointer, and reaches only this process's threads.
                    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, libc::SIGUSR1) };
                }
                assert_served(address);
            }
            assert!(sleeper.is_none_or(|sleeper| !sleeper.is_finished()));
        }
        assert_sleeps(&rt);
    });
}

#[test]
fn no_descriptor_survives_exec() {
    isolated(|builder| {
        let inherited = descriptors_after_exec();
        let (rt, address) = serving(builder.procs(2));
        let load = rt.spawn(async move {
            loop {
                let stream = TcpStream::connect(address).await.unwrap();
                let _others = (UnixStream::pair().unwrap(), UnixDatagram::pair().unwrap());
                stream.close();
                time::sleep(Duration::from_micros(100)).await;
            }
        });
        (0..10).for_each(|_| assert_eq!(descriptors_after_exec(), inherited));
        assert!(!load.is_finished());
    });
}

#[test]
#[cfg_attr(gmp_qemu, ignore = "qemu-user cannot start a thread after fork")]
fn a_forked_child_with_a_new_runtime_leaves_the_parent_unharmed() {
    isolated(|builder| {
        let (rt, address) = serving(builder.clone().procs(2));
        let stream = rt.block_on(TcpStream::connect(address)).unwrap();
        // SAFETY: the child uses the allocator, which libc prepares for this, and no other lock.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: the call takes only a number. It stands in for the watchdog, which is not forked.
            unsafe { libc::alarm(60) };
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                drop(stream);
                serving(builder.procs(2));
            }));
            // SAFETY: it ends the child without running the parent's destructors.
            unsafe { libc::_exit(outcome.is_err().into()) };
        }
        let mut status = -1;
        // SAFETY: `status` outlives the call.
        assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
        let stream = Arc::new(stream);
        rt.block_on(async {
            let reply = spawn_waiting(read_byte(Arc::clone(&stream))).await;
            stream.write_all(b"x").await.unwrap();
            assert_eq!(reply.await.unwrap().unwrap(), b'x');
        });
    });
}

/// The kernel ends such a wait late by a thousandth of its length, and by five if the thread is niced.
#[test]
#[cfg_attr(any(gmp_portable, gmp_qemu), ignore = "it reads the arguments of `epoll_pwait2`")]
fn a_long_wait_in_epoll_leaves_room_for_the_kernels_slack() {
    const SLEEP: u64 = 1_000_000;
    let timeouts_of_pollers = || {
        let calls = std::fs::read_dir("/proc/self/task").unwrap().filter_map(|task| {
            let call = std::fs::read_to_string(task.ok()?.path().join("syscall")).ok()?;
            let arguments = call.strip_prefix(&format!("{} ", libc::SYS_epoll_pwait2))?;
            let address = u64::from_str_radix(&arguments.split(' ').nth(3)?[2..], 16).ok()?;
            let mut seconds = [0; 8];
            let memory = std::fs::File::open("/proc/self/mem").unwrap();
            std::os::unix::fs::FileExt::read_exact_at(&memory, &mut seconds, address).ok()?;
            Some(u64::from_ne_bytes(seconds))
        });
        Vec::from_iter(calls)
    };
    isolated(|builder| {
        let (rt, (listener, _)) = (builder.procs(1).build().unwrap(), listener());
        rt.spawn(
            async move { listener.accept().timeout(std::time::Duration::from_secs(SLEEP)).await },
        );
        let mut timeout = None;
        eventually(|| {
            timeout = timeouts_of_pollers().into_iter().find(|it| (SLEEP / 2..=SLEEP).contains(it));
            timeout.is_some()
        });
        assert!(timeout.unwrap() + timeout.unwrap() / 200 <= SLEEP, "{timeout:?}");
    });
}
