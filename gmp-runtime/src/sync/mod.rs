//! Waiting for other Gs.

pub(crate) mod wait_list;

use crate::g::unwind::contain;
use crate::lock::{Guard, Lock};
