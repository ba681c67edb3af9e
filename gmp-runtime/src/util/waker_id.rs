//! Telling wakers apart without keeping one.

use std::ptr;
use std::task::Waker;

/// What [`Waker::will_wake`] compares. It means something only while a clone of that waker exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WakerId(usize, usize);

impl WakerId {
    #[inline]
    pub fn of(waker: &Waker) -> Self {
        Self(waker.data().addr(), ptr::from_ref(waker.vtable()).addr())
    }
}
