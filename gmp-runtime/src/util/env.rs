//! Environment variables, as people type them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// A variable's value, without the spaces, line ends and quotes that a file of settings leaves around
/// it. An empty one counts as unset.
pub(crate) fn setting(name: &str) -> Option<OsString> {
    let value = env::var_os(name)?;
    let value = match value.as_bytes().trim_ascii() {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner.trim_ascii(),
        bare => bare,
    };
    (!value.is_empty()).then(|| OsStr::from_bytes(value).to_owned())
}

/// What a word for on or off means.
pub(crate) fn switch(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}
