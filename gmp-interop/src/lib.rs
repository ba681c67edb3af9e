//! Other crates on gmp. They are tested here so that the runtime's own tests stay quick to build.

/// The manual's pages run as doctests.
#[cfg(all(doctest, feature = "integrations"))]
#[doc = include_str!("../../docs/integrations.md")]
struct Integrations;

#[cfg(all(doctest, feature = "integrations"))]
#[doc = include_str!("../../docs/internals/integrations.md")]
struct Internals;
