//! Locks, semaphores, wait groups and contexts.

#[path = "../common/mod.rs"]
mod common;

mod bounds;
mod budget;
mod ctx;
mod dropping;
mod mutex;
mod rwlock;
mod semaphore;
mod signals;
mod support;
mod unpolled;
mod wait_group;
