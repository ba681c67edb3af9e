//! Other crates on gmp. They are tested here so that the runtime's own tests stay quick to build.

/// The manual's page runs as doctests.
#[cfg(all(doctest, feature = "integrations"))]
#[doc = include_str!("../../docs/integrations.md")]
struct Integrations;
