//! Values that let a test see and steer what its Gs do.

use super::eventually;
use std::fs;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex};

/// A shared number that only rises.
#[derive(Clone, Debug, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    /// Adds one, and returns the number before.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// Sleeps until the number is at least `target`.
    pub fn wait_for(&self, target: usize) {
        eventually(|| self.get() >= target);
    }

    /// Computes until the number is at least `target`, with no system call.
    pub fn spin_for(&self, target: usize) {
        while self.get() < target {
            std::hint::spin_loop();
        }
    }

    /// A value that adds one when it is dropped.
    pub fn on_drop(&self) -> OnDrop {
        let count = self.clone();
        OnDrop::new(move || _ = count.add())
    }
}

/// Calls a closure when it is dropped.
pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(f: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(f)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Blocks threads, without telling the runtime, until it is opened.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    open: Arc<(Mutex<bool>, Condvar)>,
    pub arrivals: Count,
}

impl Gate {
    pub fn pass(&self) {
        self.arrivals.add();
        drop(self.open.1.wait_while(self.open.0.lock().unwrap(), |open| !*open));
    }

    pub fn open(&self) {
        *self.open.0.lock().unwrap() = true;
        self.open.1.notify_all();
    }
}

/// Owns `value` from the start, and never finishes.
pub async fn holding<T>(value: T) {
    let _value = value;
    std::future::pending().await
}

/// Unwinds with `payload`, and prints nothing.
pub fn panic_quietly(payload: impl Send + 'static) -> ! {
    std::panic::resume_unwind(Box::new(payload))
}

/// How many of this process's threads have a name that starts with `prefix`.
pub fn threads_named(prefix: &str) -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let names = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}

/// The descriptors that another program finds open when this one starts it.
pub fn descriptors_after_exec() -> String {
    let listing = Command::new("ls").arg("/proc/self/fd").output().unwrap();
    assert!(listing.status.success());
    String::from_utf8(listing.stdout).unwrap()
}
