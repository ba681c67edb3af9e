//! Comparing a run with a saved one.

use super::{assert_error, cell, report};
use crate::matrix::baseline::Baseline;
use crate::matrix::report::{Absence, Cell, Report};

const USUAL: [f64; 3] = [90.0, 100.0, 110.0];
const DOUBLED: [f64; 3] = [180.0, 200.0, 220.0];

fn run(ours: &[f64], peers: &[f64]) -> Report {
    report(0, vec![cell("ring", 1, ours), cell("peer", 1, peers)])
}

fn regressions(report: &Report) -> Vec<String> {
    Baseline(run(&USUAL, &USUAL)).compare(report).regressions
}

#[test]
fn a_figure_that_is_worse_beyond_both_ranges_fails_the_run() {
    let slower = run(&DOUBLED, &USUAL);
    assert_eq!(
        regressions(&slower),
        ["hog:2 at 1 proc, ring: time was 100 ns (90.0–110), and is 200 ns (180–220)"]
    );
    assert_error(Baseline(run(&USUAL, &USUAL)).judge(&slower), "1 of 1 figures are worse");
    Baseline(slower).judge(&run(&USUAL, &USUAL)).unwrap();
}

#[test]
fn noise_a_slower_machine_and_a_slower_peer_are_no_regression() {
    for (ours, peers) in [([115.0, 300.0, 400.0], USUAL), (DOUBLED, DOUBLED), (USUAL, DOUBLED)] {
        assert_eq!(regressions(&run(&ours, &peers)), [""; 0], "{ours:?} beside {peers:?}");
    }
}

#[test]
fn a_lone_sample_has_to_be_twice_as_bad() {
    assert_eq!([210.0, 230.0].map(|time| regressions(&run(&[time], &USUAL)).len()), [0, 1]);
}

#[test]
fn a_metric_that_should_be_high_regresses_by_falling() {
    let with = |values: &[f64]| report(1, vec![cell("ring", 1, values)]);
    let found = Baseline(with(&DOUBLED)).compare(&with(&USUAL)).regressions;
    assert!(matches!(&found[..], [only] if only.contains("share was 200%")), "{found:?}");
}

#[test]
fn a_cell_that_has_lost_its_figure_is_a_regression() {
    let starved = Cell { absence: Some(Absence::Starved), ..cell("ring", 1, &[]) };
    assert!(regressions(&report(0, vec![starved]))[0].ends_with("and is starved"));
}

#[test]
fn another_machine_is_named() {
    let mut now = run(&USUAL, &USUAL);
    now.host.cpu = Some("Z80".to_owned());
    let caveats =
        Baseline(run(&USUAL, &USUAL)).caveats(&now.host, now.settings, &[&now.rows[0].row]);
    assert_eq!(caveats.unwrap(), ["the CPU was unknown, and is Z80"]);
}

#[test]
fn a_comparison_of_nothing_does_not_pass() {
    let (baseline, mut larger) = (Baseline(run(&USUAL, &USUAL)), run(&USUAL, &USUAL));
    larger.settings.quick = false;
    assert_error(baseline.judge(&larger), "as the sizes differ: hog:2");
    assert_error(baseline.judge(&report(1, Vec::new())), "not in the baseline: hog:4");
    assert_error(baseline.judge(&report(0, vec![cell("ring", 2, &USUAL)])), "none of these");
}

/// The file is the published run of 579b914, the first release.
#[test]
fn a_run_from_the_first_release_opens_whole_and_serves_as_a_baseline() {
    let path = crate::workspace_root().join("xtask/src/matrix/tests/released-run.json");
    let (baseline, mut now) = (Baseline::load(&path).unwrap(), Report::load(&path).unwrap());
    let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(serde_json::to_value(&now).unwrap(), saved);
    assert!(
        crate::matrix::page::markdown(&now)
            .unwrap()
            .contains("Pick chase-lev or lifo for fork-join.")
    );

    let catalogue = crate::matrix::Catalogue::load().unwrap();
    for result in &mut now.rows {
        result.row = catalogue.rows.iter().find(|it| it.name == result.row.name).unwrap().clone();
    }
    now.metrics = catalogue.metrics;
    let rows: Vec<_> = now.rows.iter().map(|it| &it.row).collect();
    assert_eq!(baseline.caveats(&now.host, now.settings, &rows).unwrap(), [""; 0]);
    baseline.judge(&now).unwrap();
    let samples = &mut now.rows[0].cells[0].samples;
    samples.iter_mut().flat_map(|it| it.values_mut()).for_each(|figure| *figure *= 10.0);
    assert_error(baseline.judge(&now), "figures are worse");
}
