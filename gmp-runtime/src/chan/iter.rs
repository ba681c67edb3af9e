//! Iteration over a receiver.

use super::ends::Receiver;
use super::futures::RecvFuture;
use super::waiters::Key;
use crate::prelude::Wait;
use std::future::poll_fn;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::task::{Context, Poll};

impl<T> Receiver<T> {
    /// Receives in blocking style until the channel is closed and drained. Async code writes
    /// `while let Some(value) = rx.recv().await`.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }
}

/// Receives in blocking style from a borrowed [`Receiver`].
#[derive(Debug)]
#[must_use = "iterators do nothing unless consumed"]
pub struct Iter<'a, T>(&'a Receiver<T>);

/// Receives in blocking style from an owned [`Receiver`].
#[derive(Debug)]
#[must_use = "iterators do nothing unless consumed"]
pub struct IntoIter<T>(OwnedRecv<T>);

/// A receiver with the state of one receive after another.
#[derive(Debug)]
pub(crate) struct OwnedRecv<T> {
    receiver: Receiver<T>,
    key: Option<Key>,
}

impl<T> OwnedRecv<T> {
    pub fn new(receiver: Receiver<T>) -> Self {
        Self { receiver, key: None }
    }

    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let mut recv = RecvFuture { channel: &self.receiver.channel, key: self.key.take() };
        let polled = Pin::new(&mut recv).poll(cx);
        self.key = recv.key.take();
        polled
    }
}

impl<T> Drop for OwnedRecv<T> {
    fn drop(&mut self) {
        drop(RecvFuture { channel: &self.receiver.channel, key: self.key });
    }
}

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv().wait()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        poll_fn(|cx| self.0.poll_next(cx)).wait()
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
        IntoIter(OwnedRecv::new(self))
    }
}
