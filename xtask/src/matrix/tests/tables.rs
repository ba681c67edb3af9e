//! Statistics, and the text drawn from them.

use super::{catalogue, empty_report};
use crate::matrix::catalogue::{Better, Goal, Unit};
use crate::matrix::compare::{Ratio, Spread};
use crate::matrix::report::{Absence, Cell, Report, RowResult};
use crate::matrix::table;

fn spread(values: &[f64]) -> Spread {
    Spread::of(values.to_vec()).unwrap()
}

/// A cell whose share is a hundredth of its time.
fn cell(contender: &str, procs: usize, times: &[f64]) -> Cell {
    let sample =
        |&time: &f64| [("time".to_owned(), time), ("share".to_owned(), time / 100.0)].into();
    Cell {
        contender: contender.to_owned(),
        peer: !["ring", "stack"].contains(&contender),
        procs: Some(procs),
        samples: times.iter().map(sample).collect(),
        absence: None,
    }
}

fn report(row: usize, cells: Vec<Cell>) -> Report {
    let mut report = empty_report();
    report.rows.push(RowResult { row: catalogue().rows.remove(row), cells });
    report.complete = true;
    report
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
    assert_eq!(Ratio::between(low, high, Better::Lower), Ratio { times: 4.0, tie: false });
    assert_eq!(Ratio::between(low, high, Better::Higher), Ratio { times: 0.25, tie: false });
    assert_eq!(Ratio::between(zero, zero, Better::Lower), Ratio { times: 1.0, tie: true });
}

#[test]
fn overlapping_ranges_are_a_tie_which_is_level_and_no_more() {
    let (quick, slow) = (spread(&[1.0, 1.0, 3.0]), spread(&[3.0, 5.0, 5.0]));
    assert!(!Ratio::between(quick, slow, Better::Lower).reaches(2.0));
    assert!(Ratio::between(slow, quick, Better::Lower).reaches(1.0));
}

#[test]
fn quantities_have_three_digits_and_a_fitting_unit() {
    assert_eq!(table::quantity(7.456, Unit::Nanoseconds), "7.46 ns");
    assert_eq!(table::quantity(23_400_000.0, Unit::Nanoseconds), "23.4 ms");
    assert_eq!(table::quantity(225_000.0, Unit::Bytes), "225 kB");
    assert_eq!(table::quantity(0.0, Unit::Fraction), "0.00%");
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
  slow      2.00 µs  (2.00–2.00)               25.0 ns  (25.0–25.0)
  quick     30.0 ns  (30.0–30.0)               HUNG

  quick at 2 procs hung, and was killed after 60 s

";
    assert_eq!(table::row(&report, &report.rows[0]), expected);
    assert_eq!(
        verdicts(&report),
        ["hog:2 1 ring time 2× 3.00× quick met", "hog:2 2 ring time 2× 1.25× slow, tie MISSED"]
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
            "hog:4 1 stack time 1× 2.00× alone met",
            "hog:4 1 ring share ≥ 95.0% 96.0% (96.0–96.0) met",
            "hog:4 2 ring share ≥ 95.0% 94.0% (94.0–94.0) MISSED",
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
        [
            "hog:2 1 ring time 2× 1.00 ns (1.00–1.00) nothing to compare",
            "hog:2 2 ring time 2× CRASHED MISSED"
        ]
    );
    assert_eq!(report.failures_of_gmp(), 1);
}

#[test]
fn the_notes_say_which_rows_took_fewer_samples() {
    let mut report = report(1, vec![cell("ring", 1, &[1.0])]);
    let note = "note: one sample a cell, and so no range, in hog:4\n";
    assert!(table::summary(&report).contains(note));
    report.settings.samples_chosen = true;
    assert!(!table::summary(&report).contains(note));
}

#[test]
fn a_speedup_is_judged_at_two_procs_against_the_same_backend_at_one() {
    let judge = |cells| {
        let mut report = report(0, cells);
        report.rows[0].row.targets[0].goal = Goal::Speedup(1.8);
        verdicts(&report)
    };
    let from = |alone| vec![cell("ring", 1, &[alone]), cell("ring", 2, &[50.0])];
    assert_eq!(judge(from(95.0)), ["hog:2 2 ring time 1.80× 1 proc 1.90× 1 proc met"]);
    assert_eq!(judge(from(85.0)), ["hog:2 2 ring time 1.80× 1 proc 1.70× 1 proc MISSED"]);
    assert!(judge(vec![cell("ring", 2, &[50.0])])[0].ends_with("nothing to compare"));
}
