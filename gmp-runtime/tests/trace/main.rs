//! Traces, read back from their files.

#[path = "../common/mod.rs"]
mod common;

mod document;
mod environment;
mod failures;
mod flight_recorder;
mod lifetime;
mod scheduling;
mod slices;
