//! smol's executor.

use std::thread;

use anyhow::{Result, ensure};
use async_executor::{StaticExecutor, Task};
use futures_lite::future;

use super::Runtime;

/// The static form keeps no list of its tasks, which saves a lock at each spawn and exit.
static EXECUTOR: StaticExecutor = StaticExecutor::new();

/// smol's executor with no reactor to poll. Its threads last as long as the process, so start it
/// only once.
#[derive(Debug)]
pub struct Smol(());

impl Runtime for Smol {
    type Handle<T: Send + 'static> = Task<T>;

    fn start(procs: usize, backend: Option<&str>) -> Result<Self> {
        ensure!(backend.is_none(), "smol has no backends");
        for _ in 0..procs {
            thread::Builder::new()
                .spawn(|| future::block_on(EXECUTOR.run(future::pending::<()>())))?;
        }
        Ok(Self(()))
    }

    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        future::block_on(future)
    }

    fn detach_from_outside(&self, future: impl Future<Output = ()> + Send + 'static) {
        Self::detach(future);
    }

    fn spawn<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
        EXECUTOR.spawn(future)
    }

    fn detach(future: impl Future<Output = ()> + Send + 'static) {
        EXECUTOR.spawn(future).detach();
    }

    fn join<T: Send + 'static>(handle: Task<T>) -> impl Future<Output = T> + Send {
        handle
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        future::yield_now()
    }
}
