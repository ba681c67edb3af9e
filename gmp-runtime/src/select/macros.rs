//! The syntax of a select.

/// Waits until one of several operations can go ahead, and runs the body of that arm alone.
///
/// ```
/// use gmp_runtime::{chan, select, time};
/// use std::time::Duration;
///
/// # gmp_runtime::run(async {
/// let (_orders, inbox) = chan::bounded::<u32>(1);
/// let (outbox, replies) = chan::bounded(1);
/// let mut reply = Some("done");
/// select! {
///     order = inbox.recv() => println!("got {order:?}"),
///     sent = outbox.send_from(&mut reply), if reply.is_some() => sent.unwrap(),
///     _ = time::sleep(Duration::from_secs(60)) => println!("nothing for a minute"),
/// }
/// assert_eq!((reply, replies.try_recv()), (None, Ok("done")));
/// # });
/// ```
///
/// An arm is `pattern = future => body` or `pattern = future, if guard => body`, and one may be
/// `default => body`. The pattern must match every output.
///
/// - The guards are evaluated first, then the futures of the arms that they enable.
/// - Each ready arm is equally likely to be chosen. An operation on a closed channel is ready. If no
///   arm is ready, `default` runs, or without one the select waits.
/// - With `biased;` before the arms, the first ready one in written order is chosen. An arm that is
///   always ready then starves those after it.
/// - An arm that is a `recv`, `send` or `send_from`, or that only waits for one however deep inside,
///   has an effect only if it is chosen. An arm of several steps is dropped with those it has taken.
/// - All the futures are dropped before the body runs. It can use what they borrowed, and `.await`,
///   `?`, `break`, `continue` and `return` work as they do in a `match`.
///
/// Blocking-style code uses [`select_wait!`](crate::select_wait).
///
/// # Panics
/// If every arm is disabled and there is no `default`.
///
/// # What does not compile
/// A pattern that could fail to match, which would lose the value:
///
/// ```compile_fail,E0005
/// let (_tx, rx) = gmp_runtime::chan::bounded::<u32>(1);
/// gmp_runtime::select_wait! { Some(value) = rx.recv() => println!("{value}") }
/// ```
///
/// An unsafe call without an `unsafe` of its own:
///
/// ```compile_fail,E0133
/// async unsafe fn risky() {}
/// gmp_runtime::select_wait! { () = risky() => {} }
/// ```
#[macro_export]
macro_rules! select {
    (biased; $($arms:tt)*) => { $crate::__select_arms!(@parse (async biased) [] [] $($arms)*) };
    ($($arms:tt)*) => { $crate::__select_arms!(@parse (async) [] [] $($arms)*) };
}

/// [`select!`](crate::select) for blocking-style code: it waits as `.wait()` does.
///
/// ```
/// use gmp_runtime::{chan, select_wait};
///
/// let (_tx, rx) = chan::bounded::<u32>(1);
/// let next = select_wait! {
///     value = rx.recv() => value,
///     default => None,
/// };
/// assert_eq!(next, None);
/// ```
#[macro_export]
macro_rules! select_wait {
    (biased; $($arms:tt)*) => { $crate::__select_arms!(@parse (blocking biased) [] [] $($arms)*) };
    ($($arms:tt)*) => { $crate::__select_arms!(@parse (blocking) [] [] $($arms)*) };
}

/// Parses one arm a step. The state is the style, the `default` body, and for each arm so far the
/// pattern of its choice, two names that hygiene keeps apart, and its parts.
#[doc(hidden)]
#[macro_export]
macro_rules! __select_arms {
    (@parse $style:tt [] []) => {
        ::core::compile_error!("a select needs at least one arm: `pattern = future => body`")
    };
    (@parse $style:tt [$($default:tt)?] [$((
        $choice:pat, $output:ident, $on:ident, ($pattern:pat, $future:expr, $guard:expr, $body:expr)
    ))*]) => {{
        #[allow(unused_imports)]
        use $crate::__select::AnyFuture as _;
        $(let $on: bool = $guard;)*
        // The futures are temporaries of this statement, so they are gone when a body runs.
        let choice = $crate::__select_arms!(@run $style $crate::__select::Select::new(
            $crate::__select::NoArms$(.and($crate::__select::Probe(::core::pin::pin!(if $on {
                ::core::option::Option::Some(::core::future::IntoFuture::into_future($future))
            } else {
                ::core::option::Option::None
            })).into_arm()))*,
            [$($on),*],
            $crate::__select_arms!(@is_given $($default)?),
        ));
        match choice {
            $(#[allow(unused_braces)]
            $choice => {
                let $pattern = $output;
                $body
            })*
            _ => $crate::__select_arms!(@first $($default,)? ::core::unreachable!()),
        }
    }};

    (@parse $style:tt [$default:tt] $arms:tt default => $($rest:tt)*) => {
        ::core::compile_error!("a select can have only one `default` arm")
    };
    (@parse $style:tt [] $arms:tt default => $body:block $(, $($rest:tt)*)?) => {
        $crate::__select_arms!(@parse $style [$body] $arms $($($rest)*)?)
    };
    (@parse $style:tt [] $arms:tt default => $body:block $($rest:tt)+) => {
        $crate::__select_arms!(@parse $style [$body] $arms $($rest)+)
    };
    (@parse $style:tt [] $arms:tt default => $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select_arms!(@parse $style [$body] $arms $($($rest)*)?)
    };
    (@parse $style:tt $default:tt $arms:tt else $($rest:tt)*) => {
        ::core::compile_error!("a select has no `else` arm: `default => body` runs if none is ready")
    };
    (@parse $style:tt $default:tt $arms:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $body:block else $($rest:tt)*
    ) => {
        $crate::__select_arms!(@parse $style $default $arms else)
    };
    (@parse $style:tt $default:tt $arms:tt biased; $($rest:tt)*) => {
        ::core::compile_error!("`biased;` goes once, before the first arm of a select")
    };

    // As in a `match`, the comma after a block may be left out.
    (@parse $style:tt $default:tt $arms:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $body:block default $($rest:tt)*
    ) => {
        $crate::__select_arms!(@parse $style $default $arms
            $pattern = $future $(, if $guard)? => $body, default $($rest)*)
    };
    (@parse $style:tt $default:tt $arms:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $body:block $next:pat = $($rest:tt)*
    ) => {
        $crate::__select_arms!(@parse $style $default $arms
            $pattern = $future $(, if $guard)? => $body, $next = $($rest)*)
    };
    (@parse $style:tt $default:tt [$(($choice:pat, $output:ident, $on:ident, $parts:tt))*]
        $pattern:pat = $future:expr $(, if $guard:expr)? => $body:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select_arms!(@parse $style $default [
            $(($crate::__select::Choice::Earlier($choice), $output, $on, $parts))*
            ($crate::__select::Choice::Last(__output), __output, __enabled,
                ($pattern, $future, $crate::__select_arms!(@first $($guard,)? true), $body))
        ] $($($rest)*)?)
    };
    (@parse $($unparsed:tt)*) => {
        ::core::compile_error!(
            "each arm of a select is `pattern = future => body,` or \
             `pattern = future, if guard => body,` or `default => body,`"
        )
    };

    (@run (async $($order:ident)?) $select:expr) => { $select$(.$order())?.await };
    (@run (blocking $($order:ident)?) $select:expr) => {
        $crate::__select::Wait::wait($select$(.$order())?)
    };
    (@is_given) => { false };
    (@is_given $default:tt) => { true };
    (@first $first:expr $(, $other:expr)?) => { $first };
}
