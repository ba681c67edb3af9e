//! Sockets and the network poller, over loopback, on every backend.

mod closing;
#[path = "../common/mod.rs"]
mod common;
mod dialling;
mod edges;
mod kinds;
mod process;
mod scheduling;
mod support;
mod tcp;
mod waiters;
