//! How many Ps a runtime gets.

use crate::{env, sys};
use gmp_core::MAX_PROCS;
use std::io;

const VARIABLE: &str = "GMP_MAXPROCS";

/// The builder's number if it has one, else the environment's, else the CPUs that we may use.
pub(crate) fn resolve_procs(chosen: Option<usize>) -> io::Result<usize> {
    let (count, source) = match (chosen, env::setting(VARIABLE)) {
        (Some(count), _) => (Some(count), format!("procs({count})")),
        (None, Some(text)) => {
            let count = text.to_str().and_then(|text| text.parse().ok());
            (count, format!("{VARIABLE}={text:?}"))
        }
        (None, None) => return Ok(sys::usable_cpus().clamp(1, MAX_PROCS)),
    };
    count.filter(|count| (1..=MAX_PROCS).contains(count)).ok_or_else(|| {
        let message = format!("{source} is not a whole number from 1 to {MAX_PROCS}");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}
