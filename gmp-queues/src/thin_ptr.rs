//! Items that fit one atomic word.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

/// An owned value that converts to one non-null pointer and back.
///
/// Queue slots are atomic pointers, so a thief that loses a race has read a stale word and has
/// taken part in no data race. The queues never dereference the pointer: it may carry tag bits,
/// or be no address at all.
///
/// # Safety
///
/// It must be sound to pass the result of `into_raw` to `from_raw` once, on any thread, and that
/// must give back the original value. Neither function may panic.
pub unsafe trait ThinPtr: Send + 'static {
    /// Gives up the value in return for a pointer that stands for it.
    fn into_raw(self) -> NonNull<()>;

    /// Takes the value back.
    ///
    /// # Safety
    ///
    /// `raw` must come from this type's `into_raw`, and each such result may be used only once.
    unsafe fn from_raw(raw: NonNull<()>) -> Self;
}

// SAFETY: the pointer owns the allocation until `Box::from_raw` takes it back.
unsafe impl<T: Send + 'static> ThinPtr for Box<T> {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        // SAFETY: a box is never null.
        unsafe { NonNull::new_unchecked(Box::into_raw(self).cast()) }
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        // SAFETY: the caller passes an unused result of `Box::into_raw`.
        unsafe { Box::from_raw(raw.as_ptr().cast()) }
    }
}

// SAFETY: the pointer owns one strong reference until `Arc::from_raw` takes it back.
unsafe impl<T: Send + Sync + 'static> ThinPtr for Arc<T> {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        // SAFETY: an `Arc` is never null.
        unsafe { NonNull::new_unchecked(Arc::into_raw(self).cast_mut().cast()) }
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        // SAFETY: the caller passes an unused result of `Arc::into_raw`.
        unsafe { Arc::from_raw(raw.as_ptr().cast()) }
    }
}

/// Marks a container of raw `T`s. It is `Sync` even if `T` is not, because items are moved between
/// threads and never shared.
pub(crate) type Holds<T> = PhantomData<fn(T) -> T>;

/// Turns an item into the word that a slot holds.
#[inline]
pub(crate) fn into_word<T: ThinPtr>(item: T) -> *mut () {
    item.into_raw().as_ptr()
}

/// Turns a slot's word back into its item.
///
/// # Safety
///
/// `word` must come from [`into_word`] for the same `T`, and the caller must have the only claim
/// to it.
#[inline]
pub(crate) unsafe fn from_word<T: ThinPtr>(word: *mut ()) -> T {
    debug_assert!(!word.is_null(), "claimed a slot that was never filled");
    // SAFETY: `into_word` made `word` from a `NonNull`, and the caller claims it only once.
    unsafe { T::from_raw(NonNull::new_unchecked(word)) }
}
