//! A G's waker: the cell's pointer, and one in its count.

use super::CellCache;
use super::cell::RawG;
use super::label::LabelWord;
use crate::context::ThreadContext;
use crate::util::unwind;
use gmp_core::Cause;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::task::{RawWaker, RawWakerVTable, Waker};

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// A waker that is not counted.
///
/// # Safety
/// The caller has a hold for as long as the waker is used.
#[inline]
pub(super) unsafe fn borrow(g: RawG) -> ManuallyDrop<Waker> {
    // SAFETY: the functions below are thread-safe, and need only a held cell.
    ManuallyDrop::new(unsafe { Waker::new(g.0.as_ptr().cast(), &VTABLE) })
}

/// Whether `waker` is some G's, so that cloning it runs no user's code.
#[inline]
pub(crate) fn is_own_waker(waker: &Waker) -> bool {
    ptr::eq(waker.vtable(), &VTABLE)
}

/// The label of the G that `waker` wakes, if it is a G's own.
#[inline]
pub(super) fn label(waker: &Waker) -> Option<&LabelWord> {
    // SAFETY: a waker with this table holds its cell.
    is_own_waker(waker).then(|| unsafe { &cell(waker.data()).header().prefix.label })
}

/// Wakes whoever waits for a G that has ended.
#[inline(never)]
pub(super) fn wake_joiner(waker: Waker) {
    if is_own_waker(&waker) {
        // SAFETY: a waker with this table holds its cell, and this takes over that hold.
        unsafe { wake_with(ManuallyDrop::new(waker).data(), Cause::Join) }
    } else {
        unwind::contain(|| waker.wake());
    }
}

/// # Safety
/// Here and below, `data` is from a waker with this table, and so is a held cell.
unsafe fn cell(data: *const ()) -> RawG {
    // SAFETY: a cell's pointer is not null.
    RawG(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the cell is held.
    unsafe { cell(data).state().add_waker() };
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the cell is held.
    unsafe { wake_with(data, Cause::Wake) }
}

#[inline(always)]
unsafe fn wake_with(data: *const (), cause: Cause) {
    // SAFETY: the cell is held. Its scheduler must outlive the call that queues it: a thread that
    // works for that scheduler sees to this, and any other keeps its hold until afterwards.
    ThreadContext::with(|context| unsafe {
        let g = cell(data);
        if CellCache::of(context).is_some_and(|cache| cache.serves(g.header().pool)) {
            g.follow_on(context, g.state().wake_and_release(), cause);
        } else {
            wake_from_outside(data);
        }
    });
}

#[inline(never)]
unsafe fn wake_from_outside(data: *const ()) {
    // SAFETY: the cell is held until the second call.
    unsafe {
        wake_by_ref(data);
        release(data);
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the cell stays held, and it keeps its scheduler allocated (rule 7).
    unsafe { cell(data).follow(cell(data).state().wake()) }
}

unsafe fn release(data: *const ()) {
    // SAFETY: this gives up the waker's own hold.
    unsafe { cell(data).follow(cell(data).state().release_waker()) }
}
