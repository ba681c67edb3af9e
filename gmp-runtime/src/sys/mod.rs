//! Every call to the operating system.

#[cfg(not(target_os = "linux"))]
compile_error!("gmp-runtime supports only Linux");

mod clock;
mod linux;

pub(crate) use clock::*;
pub(crate) use linux::*;
