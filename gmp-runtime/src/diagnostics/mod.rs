//! Ways to see inside a running scheduler.

pub(crate) mod trace;
