//! Workloads that compare gmp's backends with each other and with other runtimes.
//!
//! `catalogue.toml` lists the rows. Each `sample-*` program measures one row once and prints its
//! metrics; `cargo xtask bench-matrix` runs them in turn, and the criterion suites call the same
//! workloads.

// Layers: a module uses only those in the groups below its own.
#[cfg(feature = "sim")]
pub mod sim;

pub mod runtimes;

pub mod http;

pub mod queues;
pub mod workloads;

pub mod contender;
pub mod sample;

pub mod catalogue;
pub mod measure;

#[cfg(feature = "queues")]
pub mod backends;
mod threads;

/// The manual's code runs as doctests. They are here because a published crate cannot include
/// files from outside its own directory.
#[cfg(all(doctest, feature = "gmp", feature = "queues"))]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!(concat!("../../", $path))]
            struct $name;
        )*};
    }

    pages! {
        Readme: "README.md",
        QueuesReadme: "gmp-queues/README.md",
        RuntimeReadme: "gmp-runtime/README.md",
        Blocking: "docs/blocking.md",
        Channels: "docs/channels.md",
        Diagnostics: "docs/diagnostics.md",
        FromTokio: "docs/from-tokio.md",
        Goroutines: "docs/goroutines.md",
        Networking: "docs/networking.md",
        Sync: "docs/sync.md",
        Testing: "docs/testing.md",
        Timers: "docs/timers.md",
    }
}
