//! Channels and select.

#![deny(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;

mod cancelling;
mod fairness;
mod model;
mod passing;
mod selecting;
mod support;
mod syntax;
