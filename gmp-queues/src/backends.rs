//! The list of built-in backends, from which the tests, the benchmarks and the commands take theirs. A new
//! one also needs a Cargo feature, and a case of `DefaultQueue`. None of this is public API.

/// Calls one of the macros below, with the list before its arguments.
#[doc(hidden)]
#[macro_export]
macro_rules! with_backends {
    ($then:ident: $($arguments:tt)*) => {
        $crate::$then! {
            @list [
                fifo_ring FifoRing "fifo-ring" queued,
                lifo Lifo "lifo" queued,
                chase_lev ChaseLev "chase-lev" queued,
                global_only GlobalOnly "global-only" unqueued
            ]
            $($arguments)*
        }
    };
}

/// An array with each backend's name, and whether it has a local queue.
#[doc(hidden)]
#[macro_export]
macro_rules! backend_names {
    (@list [$($module:ident $backend:ident $name:literal $kind:ident),*]) => {
        [$(($name, $crate::backend_names!(@$kind))),*]
    };
    (@queued) => { true };
    (@unqueued) => { false };
    () => { $crate::with_backends!(backend_names:) };
}

/// `each_backend!(Q => value)` is an array with each backend's name, and the value where `Q` is that one.
#[doc(hidden)]
#[macro_export]
macro_rules! each_backend {
    (@list [$($module:ident $backend:ident $name:literal $kind:ident),*] $alias:ident $value:expr) => {
        [$(($name, { type $alias = $crate::$backend; $value })),*]
    };
    ($alias:ident => $value:expr) => { $crate::with_backends!(each_backend: $alias $value) };
}

/// Makes a test of each generic function for each backend, in a module named after the backend. Those under
/// `queued` leave out the backend that has no local queue.
#[doc(hidden)]
#[macro_export]
macro_rules! on_backends {
    (@list [$($module:ident $backend:ident $name:literal $kind:ident),*] $all:tt $queued:tt) => {
        $(mod $module {
            $crate::on_backends!(@queued $backend $all);
            $crate::on_backends!(@$kind $backend $queued);
        })*
    };
    (@queued $backend:ident [$($test:ident),* $(,)?]) => {$(
        #[test]
        fn $test() {
            super::$test::<$crate::$backend>();
        }
    )*};
    (@unqueued $backend:ident $tests:tt) => {};
    (all: $all:tt queued: $queued:tt) => { $crate::with_backends!(on_backends: $all $queued); };
}
