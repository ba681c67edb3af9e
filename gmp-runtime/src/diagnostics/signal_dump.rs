//! Printing every runtime's dump when a signal comes, as Go does on SIGQUIT. The process goes on.

use super::full_dump;
use crate::sched;
use crate::sys::{self, listeners::Listener};
use std::sync::Once;
use std::thread;

/// Starts the process's one listener. A program must not fail for want of it, so this only warns.
pub(super) fn start(signal: i32) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let start = |listener| {
            thread::Builder::new().name("gmp-dump".to_owned()).spawn(move || listen(&listener))
        };
        if let Err(error) = Listener::new(&[signal]).and_then(start) {
            sys::warn(format_args!("GMP_DEBUG asks for a dump on a signal, but: {error}"));
        }
    });
}

fn listen(listener: &Listener) {
    let _listening = sched::declare_listener(|| false);
    loop {
        listener.wait();
        for runtime in sched::runtimes() {
            sys::print_to_stderr(&format!("gmp: {:#}\n", full_dump(&runtime)));
        }
    }
}
