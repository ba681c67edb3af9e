//! Keeping a large future or closure off the stack on its way into a G.
//!
//! Each call that takes it by value makes a copy, and in a debug build none is optimised away. So every
//! public way to start a G boxes a large one first.

/// Whether a `T` is boxed. In a release build, the limit is what the largest pooled cell can hold.
pub(crate) const fn is_large<T>() -> bool {
    size_of::<T>()
        > if cfg!(debug_assertions) {
            gmp_core::tuning::LARGEST_UNBOXED_IN_DEBUG
        } else {
            crate::g::LARGEST_POOLED
        }
}

/// Evaluates `$start`, in which `$value` has been through `$box` if its type is large.
macro_rules! boxed_if_large {
    ($value:ident: $type:ty, $box:path, $start:expr) => {
        if const { $crate::spawn::is_large::<$type>() } {
            let $value = $box($value);
            $start
        } else {
            $start
        }
    };
}

pub(crate) use boxed_if_large;
