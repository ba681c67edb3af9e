//! What the drop-in adds to tokio, and what tokio's own tests check only on a single thread.

use crate::{beside, beside_hogs_and_blockers, is_on_gmp, watched};
use gmp_runtime::prelude::*;
use std::future::pending;
use std::io::{BufRead, BufReader};
use std::pin::pin;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::time::Duration;
use std::{env, thread};
use tokio::runtime::{Builder, Runtime};
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep};

const MOMENT: Duration = Duration::from_millis(1);

fn on_two_workers(test: impl Future<Output = ()> + Send + 'static) {
    beside(0, &[], test);
}

fn one_worker() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

#[test]
fn gmps_api_reaches_the_same_runtime_from_every_kind_of_thread() {
    fn check() {
        let gmp = gmp_runtime::Handle::current();
        assert_eq!((gmp.procs(), gmp.queue_name()), (7, "lifo"));
        let workers = gmp_runtime::go(|| tokio::runtime::Handle::current().metrics().num_workers());
        assert_eq!(workers.wait().unwrap(), 7);
        assert!(
            gmp_runtime::go(|| tokio::spawn(async { is_on_gmp() }).wait()).wait().unwrap().unwrap()
        );
    }
    watched(|| {
        Builder::new_multi_thread().worker_threads(7).build().unwrap().block_on(async {
            check();
            tokio::spawn(async { check() }).await.unwrap();
            task::spawn_blocking(check).await.unwrap();
        });
    });
}

#[test]
fn gmps_sockets_timers_and_channels_work_in_a_task() {
    async fn test() {
        let listener = gmp_runtime::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sender, receiver)) =
            (listener.local_addr().unwrap(), gmp_runtime::chan::bounded::<u8>(0));
        tokio::spawn(async move {
            let (stream, mut byte) = (listener.accept().await.unwrap().0, [0]);
            while stream.read(&mut byte).await.unwrap() == 1 {
                sender.send(byte[0]).await.unwrap();
            }
        });
        let stream = gmp_runtime::net::TcpStream::connect(address).await.unwrap();
        for byte in 0..20 {
            gmp_runtime::time::sleep(MOMENT).await;
            stream.write_all(&[byte]).await.unwrap();
            assert_eq!(gmp_runtime::select! { got = receiver.recv() => got }, Some(byte));
        }
    }
    on_two_workers(test());
    beside_hogs_and_blockers(test());
}

#[test]
fn the_dump_names_the_callers_of_spawn() {
    on_two_workers(async {
        let (mut set, first) = (JoinSet::<()>::new(), line!() + 1);
        tokio::spawn(pending::<()>());
        tokio::runtime::Handle::current().spawn(pending::<()>());
        set.spawn(pending());
        let dump = gmp_runtime::Handle::current().dump().to_string();
        assert!(
            (first..first + 3).all(|line| dump.contains(&format!("{}:{line}:", file!()))),
            "{dump}"
        );
    });
}

#[test]
fn gmps_settings_apply_and_a_stall_report_names_the_caller_of_spawn() {
    if env::var_os("GMP_MAXPROCS").is_some() {
        let runtime = Runtime::new().unwrap();
        assert_eq!(runtime.metrics().num_workers(), 5);
        // It blocks until the parent has read the report.
        return runtime
            .block_on(runtime.spawn(async { _ = std::io::stdin().read_line(&mut String::new()) }))
            .unwrap();
    }
    watched(|| {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args([thread::current().name().unwrap(), "--exact"]);
        child.envs([("GMP_MAXPROCS", "5"), ("GMP_DEBUG", "stalls=5")]);
        let mut child = child.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut report = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut report).unwrap();
        assert!(report.contains("stall") && report.contains(file!()), "{report}");
        assert!(child.wait().unwrap().success());
    });
}

#[test]
fn a_timer_fires_while_a_hog_holds_the_only_worker_and_nothing_is_queued() {
    watched(|| {
        let (runtime, (fired, has_fired)) = (one_worker(), mpsc::channel());
        let hog = runtime.spawn(async move {
            tokio::spawn(async move {
                sleep(20 * MOMENT).await;
                fired.send(()).unwrap();
            });
            task::yield_now().await;
            while has_fired.try_recv().is_err() {}
        });
        runtime.block_on(hog).unwrap();
    });
}

#[test]
fn timers_go_on_beside_hogs_that_are_suspended_in_tokios_timer_lock() {
    let reset_timers = || {
        let mut timer = pin!(sleep(Duration::from_secs(60)));
        assert!(
            pin!(task::unconstrained(&mut timer))
                .poll(&mut Context::from_waker(Waker::noop()))
                .is_pending()
        );
        (0..100).for_each(|_| timer.as_mut().reset(Instant::now() + Duration::from_secs(30)));
    };
    beside(12, &[reset_timers], async {
        for _ in 0..50 {
            sleep(MOMENT).await;
        }
    });
}

#[test]
fn a_task_keeps_its_id_until_it_is_dropped() {
    struct ReportsId(mpsc::Sender<Option<task::Id>>);
    impl Drop for ReportsId {
        fn drop(&mut self) {
            self.0.send(task::try_id()).unwrap();
        }
    }
    on_two_workers(async {
        let (sender, ids) = mpsc::channel();
        let reporter = ReportsId(sender);
        let task = tokio::spawn(async move {
            pending::<()>().await;
            drop(reporter)
        });
        let (id, abort) = (task.id(), task.abort_handle());
        abort.clone().abort();
        let error = task.await.unwrap_err();
        assert!(error.is_cancelled() && abort.is_finished() && id != task::id());
        assert_eq!((error.id(), abort.id(), ids.recv().unwrap()), (id, id, Some(id)));
    });
}

#[test]
fn a_join_set_gives_outputs_in_the_order_of_ending() {
    on_two_workers(async {
        let mut set = JoinSet::new();
        let start = |number| {
            let (release, released) = tokio::sync::oneshot::channel::<()>();
            (
                release,
                set.spawn(async move { released.await.map_or(number, |()| panic!("planned")) }),
            )
        };
        let mut tasks: Vec<_> = (0..4).map(start).collect();
        let (panicking, aborted) = (tasks.remove(0), tasks.remove(0));
        for (release, task) in tasks.into_iter().rev() {
            drop(release);
            assert_eq!(set.join_next_with_id().await.unwrap().unwrap().0, task.id());
        }
        panicking.0.send(()).unwrap();
        assert!(
            set.join_next()
                .await
                .unwrap()
                .unwrap_err()
                .to_string()
                .ends_with("message \"planned\"")
        );
        assert!(set.try_join_next().is_none() && set.len() == 1);
        drop(set);
        while !aborted.1.is_finished() {
            task::yield_now().await;
        }
    });
}

#[test]
fn a_drop_ends_the_io_that_a_task_blocks_on_and_waits_for_that_task() {
    watched(|| {
        let (runtime, (events, seen)) = (one_worker(), mpsc::channel());
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            events.send(true).unwrap();
            let handle = tokio::runtime::Handle::current();
            let error = task::block_in_place(|| handle.block_on(listener.accept())).unwrap_err();
            events.send(tokio::runtime::is_rt_shutdown_err(&error)).unwrap();
        });
        seen.recv().unwrap();
        drop(runtime);
        assert_eq!(seen.try_recv(), Ok(true));
    });
}

#[test]
fn a_shutdown_with_a_limit_ends_the_io_that_a_blocking_job_waits_for() {
    watched(|| {
        let (runtime, (events, seen)) = (one_worker(), mpsc::channel());
        runtime.spawn_blocking(move || {
            tokio::runtime::Handle::current().block_on(async {
                let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
                events.send(true).unwrap();
                events.send(listener.accept().await.is_err()).unwrap();
            });
        });
        seen.recv().unwrap();
        runtime.shutdown_timeout(Duration::MAX);
        assert_eq!(seen.try_recv(), Ok(true));
    });
}

#[test]
fn the_functions_that_a_builder_is_given_can_ask_for_the_runtime() {
    watched(|| {
        let (outer, (started, workers)) = (one_worker(), mpsc::channel());
        let _entered = outer.enter();
        let count = || tokio::runtime::Handle::current().metrics().num_workers();
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(3).thread_name_fn(move || count().to_string());
        let _inner = builder.on_thread_start(move || _ = started.send(count())).build().unwrap();
        assert!(workers.iter().take(3).eq([3; 3]));
    });
}
