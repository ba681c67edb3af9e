//! The scheduler's data. Each type keeps its fields private and its own rules true.

mod backlog;
mod idle;
mod local;
mod order;
mod proc;
mod shards;
mod spinning;
mod victims;

pub(crate) use backlog::Backlog;
pub use idle::ProcWait;
pub(crate) use idle::{Grant, Idle, IdleLists, IdleRole};
pub(crate) use local::Local;
pub(crate) use proc::{Proc, Runnext, Tick};
pub(crate) use shards::{FirstShard, Shards};
pub(crate) use spinning::Spinning;
pub(crate) use victims::victims;

use crate::traits::{Discipline, Host, Processor, RunQueue};
use std::ops::Deref;

pub(crate) type QueueOf<H> = <<H as Host>::P as Processor<H>>::Queue;
type OwnerOf<H> = <QueueOf<H> as RunQueue<<H as Host>::G>>::Owner;
type StealerOf<H> = <QueueOf<H> as RunQueue<<H as Host>::G>>::Stealer;

pub(crate) const fn discipline<H: Host>() -> Discipline {
    <QueueOf<H>>::DISCIPLINE
}

/// An end of a list. What has waited for longest is at the front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Front,
    Back,
}

/// Keeps a value on cache lines of its own. Intel and Apple cores fetch 128 bytes at a time.
#[repr(align(128))]
pub(crate) struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
