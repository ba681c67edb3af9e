//! Go's G-M-P scheduler as a Rust runtime.
