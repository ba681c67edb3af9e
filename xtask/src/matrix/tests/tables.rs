//! Statistics, and the text drawn from them.

use super::{cell, report};
use crate::matrix::catalogue::{Better, Goal, Unit};
use crate::matrix::compare::{Ratio, Spread};
use crate::matrix::report::{Absence, Cell, Report};
use crate::matrix::{table, words};

fn spread(values: &[f64]) -> Spread {
    Spread::of(values.to_vec()).unwrap()
}

/// The summary's lines between its heading and its notes, with single spaces.
fn verdicts(report: &Report) -> Vec<String> {
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let summary = table::summary(report);
    summary.lines().skip(1).filter(|line| !line.starts_with("note:")).map(squeeze).collect()
}

#[test]
fn the_median_is_the_middle_value_or_the_mean_of_the_middle_two() {
    assert_eq!(spread(&[9.0, 1.0, 2.0]), Spread { min: 1.0, median: 2.0, max: 9.0 });
    assert_eq!(spread(&[9.0, 1.0, 4.0, 2.0]).median, 3.0);
    assert_eq!(Spread::of(Vec::new()), None);
}

#[test]
fn a_ratio_above_one_is_a_lead_whichever_way_the_metric_points() {
    let (low, high, zero) = (spread(&[1.0]), spread(&[4.0]), spread(&[0.0]));
    assert_eq!(
        Ratio::between(low, high, Better::Lower),
        Ratio { times: 4.0, interval: None, tie: false }
    );
    assert_eq!(
        Ratio::between(low, high, Better::Higher),
        Ratio { times: 0.25, interval: None, tie: false }
    );
    assert_eq!(
        Ratio::between(zero, zero, Better::Lower),
        Ratio { times: 1.0, interval: None, tie: true }
    );
}

#[test]
fn overlapping_ranges_are_a_tie_which_is_level_and_no_more() {
    let (quick, slow) = (spread(&[1.0, 1.0, 3.0]), spread(&[3.0, 5.0, 5.0]));
    assert_eq!(Ratio::between(quick, slow, Better::Lower).reaches(2.0), Some(false));
    assert_eq!(Ratio::between(slow, quick, Better::Lower).reaches(1.0), Some(true));
}

#[test]
fn noise_neither_meets_nor_misses_a_target() {
    let judge = |low, high, goal| {
        Ratio { times: 9.0, interval: Some([low, high]), tie: false }.reaches(goal)
    };
    assert_eq!(
        [judge(2.1, 9.0, 2.0), judge(1.9, 9.0, 2.0), judge(1.1, 1.9, 2.0)],
        [Some(true), None, Some(false)]
    );
    assert_eq!(
        [judge(0.95, 1.1, 1.0), judge(0.1, 9.0, 1.0), judge(0.92, 0.99, 1.0)],
        [Some(true), None, Some(false)]
    );
    let cells = vec![cell("ring", 1, &[10.0; 3]), cell("peer", 1, &[15.0, 21.0, 30.0])];
    assert!(verdicts(&report(0, cells))[0].ends_with("2× undecided, tie"));
}

#[test]
fn quantities_have_three_digits_and_a_fitting_unit() {
    assert_eq!(words::quantity(7.456, Unit::Nanoseconds), "7.46 ns");
    assert_eq!(words::quantity(23_400_000.0, Unit::Nanoseconds), "23.4 ms");
    assert_eq!(words::quantity(225_000.0, Unit::Bytes), "225 kB");
    assert_eq!(words::quantity(0.0, Unit::Fraction), "0.00%");
}

#[test]
fn the_table_shows_medians_ranges_ratios_and_marks() {
    let hung = Some(Absence::Hung { after_seconds: 60.0 });
    let report = report(
        0,
        vec![
            cell("ring", 1, &[10.0, 9.0, 12.0]),
            cell("slow", 1, &[2000.0]),
            cell("quick", 1, &[30.0]),
            cell("ring", 2, &[10.0, 30.0]),
            cell("slow", 2, &[25.0]),
            Cell { absence: hung, ..cell("quick", 2, &[1.0]) },
        ],
    );
    let expected = "\
hog:2: two hogs
  time      1 proc                             2 procs
  gmp ring  10.0 ns  (9.00–12.0)  3.00× quick  20.0 ns  (10.0–30.0)  1.25× slow, tie
  slow      2.00 µs                            25.0 ns
  quick     30.0 ns                            HUNG

  quick at 2 procs hung, and was killed after 60 s

";
    assert_eq!(table::row(&report, &report.rows[0]), expected);
    assert_eq!(
        verdicts(&report),
        [
            "hog:2 1 time 10.0 ns (9.00–12.0) quick 30.0 ns 3.00× 2× met",
            "hog:2 2 time 20.0 ns (10.0–30.0) slow 25.0 ns 1.25× 2× MISSED, tie"
        ]
    );
}

#[test]
fn a_target_may_name_its_backend_and_peers_or_be_absolute() {
    let cells = vec![
        cell("ring", 1, &[96.0]),
        cell("stack", 1, &[10.0]),
        cell("alone", 1, &[20.0]),
        cell("uncounted", 1, &[1.0]),
        cell("ring", 2, &[94.0]),
    ];
    assert_eq!(
        verdicts(&report(1, cells)),
        [
            "hog:4, stack 1 time 10.0 ns alone 20.0 ns 2.00× 1× met",
            "hog:4 1 share 96.0% alone 20.0% 4.80× ≥ 95.0% met",
            "hog:4 2 share 94.0% - - ≥ 95.0% MISSED",
        ]
    );
}

#[test]
fn a_target_is_never_met_by_default() {
    let crashed = Some(Absence::Crashed { reason: String::new() });
    let report = report(
        0,
        vec![cell("ring", 1, &[1.0]), Cell { absence: crashed, ..cell("ring", 2, &[1.0]) }],
    );
    assert_eq!(
        verdicts(&report),
        ["hog:2 1 time 1.00 ns - - 2× nothing to compare", "hog:2 2 time CRASHED - - 2× MISSED"]
    );
    assert_eq!(report.failures_of_gmp(), 1);
}

#[test]
fn a_peer_that_is_there_for_scale_is_never_the_best() {
    let cells = vec![cell("ring", 1, &[10.0]), cell("scale", 1, &[1.0]), cell("peer", 1, &[30.0])];
    assert_eq!(verdicts(&report(0, cells)), ["hog:2 1 time 10.0 ns peer 30.0 ns 3.00× 2× met"]);
}

#[test]
fn a_missing_tool_neither_meets_nor_misses_a_target() {
    let absence = Some(Absence::Needs { tool: "wrk".to_owned() });
    let report = report(0, vec![Cell { absence, ..cell("ring", 1, &[]) }]);
    assert_eq!(verdicts(&report), ["hog:2 1 time needs wrk - - 2× nothing to compare"]);
    assert_eq!(report.failures_of_gmp(), 0);
}

#[test]
fn a_speedup_is_judged_at_two_procs_against_the_same_backend_at_one() {
    let judge = |cells| {
        let mut report = report(0, cells);
        report.rows[0].row.targets[0].goal = Goal::Speedup(1.8);
        verdicts(&report)
    };
    let from = |alone| vec![cell("ring", 1, &[alone]), cell("ring", 2, &[50.0])];
    assert_eq!(judge(from(95.0)), ["hog:2 2 time 50.0 ns - 1.90× 1 proc 1.80× 1 proc met"]);
    assert_eq!(judge(from(85.0)), ["hog:2 2 time 50.0 ns - 1.70× 1 proc 1.80× 1 proc MISSED"]);
    assert!(judge(vec![cell("ring", 2, &[50.0])])[0].ends_with("nothing to compare"));
}
