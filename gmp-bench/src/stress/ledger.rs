//! Tokens, each of which must be dropped exactly once.

use std::collections::BTreeMap;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// More than any round makes.
const ROOM: usize = 1 << 17;

/// Where each live token was made. It is static so that no token keeps heap memory alive.
static SITES: [AtomicPtr<Location<'static>>; ROOM] =
    [const { AtomicPtr::new(ptr::null_mut()) }; ROOM];
static MADE: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub struct Token(usize);

impl Token {
    #[track_caller]
    pub fn new() -> Self {
        let number = MADE.fetch_add(1, Relaxed);
        let site = ptr::from_ref(Location::caller()).cast_mut();
        assert!(SITES[number % ROOM].swap(site, Relaxed).is_null(), "the ledger is full");
        Self(number)
    }

    pub fn number(&self) -> usize {
        self.0
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let site = SITES[self.0 % ROOM].swap(ptr::null_mut(), Relaxed);
        assert!(!site.is_null(), "a value was dropped twice");
        DROPPED.fetch_add(1, Release);
    }
}

pub fn made() -> usize {
    MADE.load(Relaxed)
}

pub fn dropped() -> usize {
    DROPPED.load(Acquire)
}

/// How many tokens are alive, by where they were made.
pub fn alive() -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    // SAFETY: an entry is null, or came from a `&'static Location`.
    for site in SITES.iter().filter_map(|site| unsafe { site.load(Relaxed).as_ref() }) {
        *counts.entry(site.to_string()).or_default() += 1;
    }
    counts
}
