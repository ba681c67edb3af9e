//! Iteration over a receiver.

use super::ends::Receiver;
use crate::sched::Wait;
use std::fmt;
use std::iter::FusedIterator;

impl<T> Receiver<T> {
    /// Receives in blocking style until the channel is closed and drained. Async code writes
    /// `while let Some(value) = rx.recv().await`.
    ///
    /// ```
    /// use gmp_runtime::{chan, go, prelude::*};
    ///
    /// let (tx, rx) = chan::bounded(0);
    /// go(move || "abc".chars().try_for_each(|letter| tx.send(letter).wait()));
    /// assert_eq!(rx.iter().collect::<String>(), "abc");
    /// ```
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }
}

/// Receives in blocking style from a borrowed [`Receiver`]. See [`Receiver::iter`].
#[must_use = "iterators do nothing unless consumed"]
pub struct Iter<'a, T>(&'a Receiver<T>);

/// Receives in blocking style from an owned [`Receiver`], as `for value in rx` does.
#[must_use = "iterators do nothing unless consumed"]
pub struct IntoIter<T>(Receiver<T>);

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv().wait()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv().wait()
    }
}

// A derive would ask for `T: Debug`.
impl<T> fmt::Debug for Iter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Iter").field(self.0).finish()
    }
}

impl<T> fmt::Debug for IntoIter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IntoIter").field(&self.0).finish()
    }
}

impl<T> FusedIterator for Iter<'_, T> {}
impl<T> FusedIterator for IntoIter<T> {}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}
