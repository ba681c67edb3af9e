//! Pairs of samples: their intervals, when more are taken, and pooling.

use super::{assert_error, cell, report};
use crate::matrix::compare::is_undecided;
use crate::matrix::interval::Estimate;
use crate::matrix::pool::pool;
use crate::matrix::report::{Cell, Report};

fn estimate(above: &[f64], below: &[f64]) -> Option<Estimate> {
    Estimate::of_ratio(&cell("ring", 1, above), &cell("stack", 1, below), "time")
}

fn rounded(estimate: Estimate) -> [f64; 3] {
    let [low, high] = estimate.interval();
    [low, estimate.times(), high].map(|it| (it * 100.0).round() / 100.0)
}

#[test]
fn a_slow_spell_that_hits_both_of_a_pair_cancels_out() {
    assert_eq!(rounded(estimate(&[20.0, 60.0, 24.0], &[10.0, 30.0, 12.0]).unwrap()), [2.0; 3]);
}

/// The logarithms have a deviation of ln 2, so the interval reaches 4.303 ln 2 / √3 each way.
#[test]
fn the_interval_is_students_and_narrows_over_several_rows() {
    let one = estimate(&[1.0, 2.0, 4.0], &[1.0; 3]).unwrap();
    assert_eq!(rounded(one), [0.36, 2.0, 11.19]);
    assert_eq!(rounded(Estimate::combined(&[one; 4]).unwrap()), [1.26, 2.0, 3.17]);
    assert!(estimate(&[1.0; 9], &[1.0; 2]).is_none() && estimate(&[1.0; 3], &[0.0; 3]).is_none());
}

#[test]
fn only_the_cells_of_an_open_comparison_take_more_samples() {
    let open = |stack: &[f64], peer: &[f64]| {
        let cells =
            [("ring", &[10.0; 3][..]), ("stack", stack), ("peer", peer), ("slow", &[99.0; 3])];
        let report = report(0, cells.map(|(name, times)| cell(name, 1, times)).into());
        let result = &report.rows[0];
        let open = result.cells.iter().filter(|it| is_undecided(&report, result, it));
        open.map(|it| &*it.contender).collect::<Vec<_>>().join(" ")
    };
    let (far, near_goal) = ([40.0, 41.0, 42.0], [18.0, 20.0, 23.0]);
    assert_eq!(open(&far, &far), "");
    assert_eq!(open(&[9.9, 10.0, 10.1], &far), "", "they are level");
    assert_eq!(open(&[7.0, 10.0, 12.0], &far), "ring stack");
    assert_eq!(open(&far, &near_goal), "ring peer");
}

fn run(began: u64, ring: &[f64], stack: &[f64]) -> Report {
    let mut run = report(0, vec![cell("ring", 1, ring), cell("stack", 1, stack)]);
    run.host.started_unix_seconds = began;
    run
}

#[test]
fn pooled_samples_keep_their_pairs() {
    let all =
        pool(vec![run(1, &[2.0, 2.0, 7.0], &[1.0, 1.0]), run(2, &[60.0], &[30.0, 5.0])]).unwrap();
    let [ring, stack]: &[Cell; 2] = all.rows[0].cells[..].try_into().unwrap();
    assert_eq!((ring.samples.len(), stack.samples.len()), (4, 4));
    assert_eq!(rounded(Estimate::of_ratio(ring, stack, "time").unwrap()), [2.0; 3]);
    assert!(crate::matrix::table::heading(&all).contains("from each of 2 runs"));
}

#[test]
fn runs_that_disagree_widen_the_interval_however_many_samples_each_has() {
    let runs = [(1, 30), (2, 3), (4, 3)]
        .map(|(times, count)| run(times, &vec![times as f64; count], &vec![1.0; count]));
    let all = pool(runs.into()).unwrap();
    let [ring, stack] = [0, 1].map(|at| &all.rows[0].cells[at]);
    assert_eq!(rounded(Estimate::of_ratio(ring, stack, "time").unwrap()), [0.36, 2.0, 11.19]);
}

#[test]
fn the_simulator_is_checked_against_the_median_of_the_runs() {
    let runs = [(1, 90.0), (2, 10.0), (3, 20.0)].map(|(started, real)| {
        let check = |procs, real| {
            serde_json::json!({
                "workload": "fanout", "procs": procs, "grain": 0, "simulated_ns": 1, "real_ns": real
            })
        };
        let checks = [check(1, real), check(2, 1000.0)];
        let simulation =
            serde_json::json!({ "simulated": true, "seed": 1, "rows": [], "checks": checks });
        let mut report = run(started, &[1.0], &[1.0]);
        report.simulation = serde_json::from_value(simulation).unwrap();
        report
    });
    let checks = pool(runs.into()).unwrap().simulation.unwrap().checks;
    assert_eq!(Vec::from_iter(checks.iter().map(|it| it.real_ns)), [20.0, 1000.0]);
}

#[test]
fn runs_that_differ_are_not_pooled() {
    let with = |change: fn(&mut Report)| {
        let mut second = run(2, &[1.0], &[1.0]);
        change(&mut second);
        pool(vec![run(1, &[1.0], &[1.0]), second])
    };
    assert_error(with(|it| it.host.commit = Some("other".into())), "another commit");
    assert_error(with(|it| it.host.cpus = 9), "the number of CPUs was 0");
    assert_error(with(|it| it.host.started_unix_seconds = 1), "given twice");
    assert_error(with(|it| it.settings.quick = false), "other settings");
    assert_error(with(|it| it.rows.clear()), "other rows");
    assert_error(with(|it| it.pending.push("sim".into())), "interrupted");
}
