//! Loom models of a local queue alone.

pub(super) mod overflow;
pub(super) mod rig;
pub(super) mod steal;

use super::{IS_BUILT_IN, harness, on_backends};
