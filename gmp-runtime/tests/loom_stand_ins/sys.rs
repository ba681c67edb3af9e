//! What the budget imports. No model spends one, so time stands still.

pub(crate) fn now() -> gmp_core::Nanos {
    0
}
