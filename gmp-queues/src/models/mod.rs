//! The loom models that hold for any backend, and the test that runs them on a user's.
//!
//! This crate's suites and `gmp-core`'s include these files by path, with an `on_backends!` that makes a
//! test of each model. Here it makes a list. The one test then runs each model in a process of its own, as
//! `cargo xtask loom` does, since a model that fails may abort.

mod harness;
mod policy;
mod probe;
mod queue;

use std::env;
use std::path::Path;

use gmp_core::{Discipline, RunQueue};
use gmp_loom_report::own::{self, Listed};

/// Only the built-in backends promise to take half.
const IS_BUILT_IN: bool = false;

/// The models that are about a queue that is full.
const FILLING: [&str; 2] =
    ["pushes_spill_to_the_global_queue", "slots_are_reused_after_wrapping_around"];

/// What the models ask of a backend.
#[allow(private_bounds, reason = "a user only names a type that has it")]
pub trait Backend: policy::host::Backend + RunQueue<queue::rig::Item> {}

impl<Q: policy::host::Backend + RunQueue<queue::rig::Item>> Backend for Q {}

/// A model's name, and its body.
type Entry = (&'static str, fn());

macro_rules! list_models {
    (all: [$($all:ident),* $(,)?] queued: [$($queued:ident),* $(,)?]) => {
        pub(in crate::models) fn list<Q: crate::models::Backend>() -> Vec<crate::models::Entry> {
            let all: &[crate::models::Entry] = &[$((stringify!($all), $all::<Q>)),*];
            let queued: &[crate::models::Entry] = &[$((stringify!($queued), $queued::<Q>)),*];
            [all, if crate::models::is_queued::<Q>() { queued } else { &[] }].concat()
        }
    };
}
use list_models as on_backends;

fn is_queued<Q: Backend>() -> bool {
    <Q as RunQueue<queue::rig::Item>>::DISCIPLINE != Discipline::Unqueued
}

fn models<Q: Backend>() -> Vec<(Listed, fn())> {
    macro_rules! files {
        ($($group:ident::$file:ident),*) => {
            [$((
                concat!(stringify!($group), "::", stringify!($file)),
                include_str!(concat!(stringify!($group), "/", stringify!($file), ".rs")),
                $group::$file::list::<Q>(),
            )),*]
        };
    }
    let files = files![
        queue::steal,
        queue::overflow,
        policy::adaptive,
        policy::handoff,
        policy::parking,
        policy::resize
    ];
    let listed = files.into_iter().flat_map(|(module, source, entries)| {
        let listed = move |name| Listed {
            name: format!("{module}::{name}"),
            source,
            fills: FILLING.contains(&name),
        };
        entries.into_iter().map(move |(name, body)| (listed(name), body))
    });
    listed.collect()
}

/// The body of the test `test`, of the package in `package`.
pub fn run<Q: Backend>(test: &str, package: &str) {
    let models = models::<Q>();
    match env::var(gmp_loom_report::model::CHOSEN).as_deref() {
        Ok(own::PROBE) => probe::run::<Q>(),
        Ok(name) => models.iter().filter(|it| it.0.name == name).for_each(|(_, body)| body()),
        Err(_) => {
            let subject = own::Subject {
                backend: <Q as RunQueue<queue::rig::Item>>::NAME,
                is_queued: is_queued::<Q>(),
                package: Path::new(package),
                // The test harness leaves out the crate's name.
                test: test.split_once("::").map_or(test, |(_, rest)| rest),
                models: models.into_iter().map(|(listed, _)| listed).collect(),
            };
            subject.check().unwrap_or_else(|error| panic!("{error:#}"));
        }
    }
}

/// Declares one `#[test]` that runs gmp's loom models on a backend.
#[macro_export]
macro_rules! loom_tests {
    ($backend:ty) => {
        #[test]
        fn loom_models() {
            let test = concat!(module_path!(), "::loom_models");
            $crate::models::run::<$backend>(test, env!("CARGO_MANIFEST_DIR"));
        }
    };
}
