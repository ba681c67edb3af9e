//! `std::sync` on loom's types.

pub use real_std::sync::*;

/// Makes a loom object on first use, since that cannot be done in a `const fn`.
#[derive(Debug)]
pub(crate) struct Deferred<T, L>(real_std::sync::Mutex<Option<T>>, real_std::sync::OnceLock<L>);

impl<T, L> Deferred<T, L> {
    pub const fn new(value: T) -> Self {
        Self(real_std::sync::Mutex::new(Some(value)), real_std::sync::OnceLock::new())
    }

    pub fn get(&self, make: fn(T) -> L) -> &L {
        self.1.get_or_init(|| make(self.0.lock().unwrap().take().unwrap()))
    }
}

/// One that a thread may find empty until something orders it after the filling. The caller keeps
/// two from filling it at once.
pub struct OnceLock<T>(real_std::sync::OnceLock<T>, atomic::AtomicBool);

impl<T> OnceLock<T> {
    pub fn get(&self) -> Option<&T> {
        self.1.load(atomic::Ordering::Acquire).then(|| self.0.get().unwrap())
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let value = self.0.get_or_init(make);
        self.1.store(true, atomic::Ordering::Release);
        value
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self(Default::default(), Default::default())
    }
}

pub mod atomic {
    use super::Deferred;
    use loom::sync::atomic as model;
    use real_std::ops::Deref;

    pub use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
    pub use real_std::sync::atomic::{Ordering, compiler_fence};

    /// Atomics that shipped code makes in a `const fn`. Loom counts the first use of such a one as
    /// its making, so models share only those that come from `default`.
    macro_rules! deferred {
        ($($name:ident: $int:ty),*) => {$(
            #[derive(Debug)]
            pub struct $name(Deferred<$int, model::$name>);

            impl $name {
                pub const fn new(value: $int) -> Self {
                    Self(Deferred::new(value))
                }
            }

            impl Default for $name {
                fn default() -> Self {
                    let made = Self::new(0);
                    made.0.get(model::$name::new);
                    made
                }
            }

            impl Deref for $name {
                type Target = model::$name;

                fn deref(&self) -> &Self::Target {
                    self.0.get(model::$name::new)
                }
            }
        )*};
    }
    deferred!(AtomicU32: u32, AtomicUsize: usize);
}
