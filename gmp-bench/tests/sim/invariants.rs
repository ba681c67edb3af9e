//! Random scripts on erratic machines. `PROPTEST_CASES` sets how many.

use clap::ValueEnum;
use gmp_bench::sim::{Backend, Script, Setup};
use proptest::prelude::*;
use proptest::sample::select;

/// Mostly few Ps, where the rivals can fill them all.
fn procs() -> impl Strategy<Value = usize> {
    prop_oneof![6 => 1..=4usize, 3 => 5..=16usize, 1 => 17..=64usize]
}

proptest! {
    // A seed has no simpler neighbours to shrink to.
    #![proptest_config(ProptestConfig {
        cases: 64,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_policy_keeps_its_invariants(
        backend in select(Backend::value_variants()),
        procs in procs(),
        seed: u64,
    ) {
        if let Err(why) = Setup::audited(backend, procs, seed).run(&Script::random(seed)).result {
            let backend = backend.to_possible_value().unwrap();
            let flags = format!("--backend {} --procs {procs} --seed {seed}", backend.get_name());
            prop_assert!(false, "{why}\nreplay: cargo xtask sim --audit {flags}\n");
        }
    }
}

#[test]
fn a_seed_replays_exactly_and_another_does_not() {
    for (seed, &backend) in (0..12).zip(Backend::value_variants().iter().cycle()) {
        let script = Script::random(seed);
        let run = |seed| {
            let mut setup = Setup::audited(backend, 5, seed);
            setup.traced = true;
            setup.run(&script)
        };
        let (first, other) = (run(seed), run(seed + 6));
        assert!(first == run(seed), "seed {seed} ran in two ways");
        assert!(first != other, "seed {seed} decides nothing");
    }
}
