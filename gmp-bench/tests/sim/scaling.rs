//! How the scheduler scales. The clock is virtual, so these do not depend on the machine.

use clap::ValueEnum;
use gmp_bench::sim::{Backend, Figures, Script, Setup, Workload};
use gmp_core::Priority;

fn simulate(workload: Workload, setup: Setup) -> Figures {
    setup.run(&workload.script(1.0)).result.unwrap()
}

fn named(backend: &str) -> Backend {
    Backend::from_str(backend, false).unwrap()
}

fn on(procs: usize) -> Setup {
    Setup::new(named("fifo-ring"), procs, 1)
}

#[test]
fn uneven_fanout_keeps_many_procs_busy() {
    let time = |procs| simulate(Workload::Fanout, on(procs)).elapsed_ns as f64;
    // Waking the Ps one after another gives 53 and 92. The seed moves the first by about 1.
    for (procs, least) in [(64, 55.0), (256, 140.0)] {
        let speedup = time(1) / time(procs);
        assert!((least..procs as f64).contains(&speedup), "{speedup} times on {procs} Ps");
    }
}

#[test]
fn one_shared_queue_is_contended_and_local_ones_are_not() {
    let local = simulate(Workload::ForkJoin, on(8));
    let shared = simulate(Workload::ForkJoin, Setup::new(named("global-only"), 8, 1));
    assert!(local.steals > 0 && shared.steals == 0);
    assert!(shared.global_lock_waits > 100 * local.global_lock_waits);
    assert!(shared.elapsed_ns > local.elapsed_ns);
}

#[test]
fn blocked_threads_hand_off_their_procs() {
    let figures = simulate(Workload::Blocking, on(2));
    // 256 calls say that they block, and sysmon has to find the others.
    assert!((257..=320).contains(&figures.handoffs), "{figures:?}");
    assert!(figures.threads > 2);
}

#[test]
fn a_high_g_passes_a_crowd_and_a_low_one_still_ends() {
    for &backend in Backend::value_variants() {
        let time = |priority| {
            let outcome = Setup::new(backend, 4, 1).run(&Script::beside_a_crowd(priority));
            outcome.result.unwrap().elapsed_ns
        };
        let [high, normal, low] = [Priority::High, Priority::Normal, Priority::Low].map(time);
        assert!(5 * high < normal && high < low, "{high} {normal} {low} on {backend:?}");
    }
}

#[test]
fn dearer_machines_are_slower() {
    let usual = simulate(Workload::Fanout, on(16)).elapsed_ns;
    for cost in ["line_move=100000", "wake=3000000", "unpark=3000000", "spawn=50000"] {
        let mut setup = on(16);
        setup.costs.set(cost).unwrap();
        assert!(simulate(Workload::Fanout, setup).elapsed_ns > usual + usual / 10, "{cost}");
    }
}

#[test]
fn a_backend_with_higher_prices_is_slower() {
    let time = |raise: fn(&mut gmp_bench::sim::Prices)| {
        let mut setup = on(8);
        raise(&mut setup.prices);
        simulate(Workload::ForkJoin, setup).elapsed_ns
    };
    let dear =
        [time(|it| it.push = 20_000), time(|it| it.pop = 20_000), time(|it| it.steal = 5_000_000)];
    let usual = time(|_| {});
    assert!(dear.iter().all(|&time| time > usual + usual / 10), "{dear:?} against {usual}");
}
