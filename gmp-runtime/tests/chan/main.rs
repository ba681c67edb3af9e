//! Channels and select.

#![deny(unsafe_code)]

#[path = "../common/mod.rs"]
mod common;

mod cancelling;
mod fairness;
#[allow(unsafe_code, reason = "only a raw waker can run code when it is cloned")]
mod foreign_wakers;
mod memory;
mod model;
mod passing;
mod selecting;
mod support;
mod syntax;
mod unpolled;
