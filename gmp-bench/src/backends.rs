//! gmp's backends, and the user's if this is built by a command with `--own`.

/// `each_backend!(Q => value)` is a vector with each backend's name, and the value where `Q` is that one. The
/// default comes first.
#[macro_export]
macro_rules! each_backend {
    ($alias:ident => $value:expr) => {{
        #[cfg(gmp_own)]
        let own = Some((<gmp_own::Queue as gmp_queues::RunQueue<Box<u8>>>::NAME, {
            type $alias = gmp_own::Queue;
            $value
        }));
        #[cfg(not(gmp_own))]
        let own = None;
        gmp_queues::each_backend!($alias => $value).into_iter().chain(own).collect::<Vec<_>>()
    }};
}

/// Their names.
pub fn names() -> Vec<&'static str> {
    each_backend!(_Q => ()).into_iter().map(|(name, ())| name).collect()
}
