//! Taking samples and saving them, with a script in place of the sample programs.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::{assert_error, catalogue, empty_report, names};
use crate::matrix::plan::{Filters, Plan};
use crate::matrix::report::{Absence, Report};
use crate::matrix::sample::{self, Figures};
use crate::matrix::{runner, table};

const WATCHDOG: Duration = Duration::from_secs(60);

/// Runs one row at 3 procs into `run.json`. The program `alone` has not been built.
fn run() -> (Report, TempDir) {
    run_row("hog:2")
}

fn run_row(row: &str) -> (Report, TempDir) {
    let directory = TempDir::new().unwrap();
    let program = directory.path().join("sample");
    symlink(crate::workspace_root().join("xtask/src/matrix/tests/fake-sample.sh"), &program)
        .unwrap();
    let executables = ["ours", "theirs"].map(|name| (name.to_owned(), program.clone())).into();

    let catalogue = catalogue();
    let filters = Filters { workload: names(row), procs: vec![3], ..Filters::default() };
    let plan = Plan::new(&catalogue, &filters, 1).unwrap();
    let mut report = empty_report();
    runner::run(&plan, &executables, WATCHDOG, &mut report, &directory.path().join("run.json"))
        .unwrap();
    (report, directory)
}

fn crashed(reason: &str) -> Option<Absence> {
    Some(Absence::Crashed { reason: reason.to_owned() })
}

#[test]
fn a_failing_peer_is_a_marked_cell_and_the_run_goes_on() {
    let (report, _directory) = run();
    let cells = report.rows[0].cells.iter();
    let cells: Vec<_> =
        cells.map(|it| (it.contender.as_str(), it.samples.len(), it.absence.clone())).collect();
    assert_eq!(
        cells,
        [
            ("ring", 2, None),
            ("stack", 2, None),
            ("crashes", 0, crashed("exit status: 3; out of luck")),
            ("lacks", 0, Some(Absence::Unsupported)),
            ("starves", 0, Some(Absence::Starved)),
            ("babbles", 0, crashed("unreadable output: time NaN")),
            ("forgets", 0, crashed("reported no `time`")),
            ("snoops", 2, None),
        ]
    );
    assert_eq!(report.failures_of_gmp(), 0);
}

#[test]
fn a_sample_is_told_its_size_and_procs_and_all_its_metrics_are_kept() {
    let expected = [("time", 10.0), ("share", 1.0), ("size", 10.0), ("procs", 3.0)];
    let expected = Figures::from(expected.map(|(name, value)| (name.to_owned(), value)));
    assert_eq!(run().0.rows[0].cells[0].samples[0], expected);
}

#[test]
fn a_row_may_take_fewer_samples() {
    assert_eq!(run_row("hog:4").0.rows[0].cells[0].samples.len(), 1);
}

#[test]
fn a_program_that_hangs_is_killed() {
    let mut command = Command::new("sleep");
    command.arg("1000");
    let outcome = sample::take(command, &[], Duration::from_millis(50));
    assert_eq!(outcome, Err(Absence::Hung { after_seconds: 0.05 }));
}

#[test]
fn a_program_that_cannot_start_counts_as_crashed() {
    let directory = TempDir::new().unwrap();
    let outcome = sample::take(Command::new(directory.path().join("missing")), &[], WATCHDOG);
    assert!(
        matches!(outcome, Err(Absence::Crashed { reason }) if reason.starts_with("cannot run"))
    );
}

#[test]
fn contenders_take_turns_and_a_different_one_starts_each_round() {
    assert_eq!(runner::turns(3, 3).collect::<Vec<_>>(), [0, 1, 2, 1, 2, 0, 2, 0, 1]);
}

#[test]
fn the_saved_run_loads_back_unchanged() {
    let (report, directory) = run();
    assert!(report.complete);
    assert_eq!(Report::load(&directory.path().join("run.json")).unwrap(), report);
}

#[test]
fn the_file_holds_the_finished_samples_in_the_middle_of_a_run() {
    let (_, directory) = run();
    let midway = Report::load(&directory.path().join("midway.json")).unwrap();
    let cells = &midway.rows[0].cells;
    assert_eq!((cells[0].samples.len(), cells[1].samples.len()), (1, 2));
    assert!(table::whole(&midway).ends_with("note: the run was interrupted\n"));
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let (_, directory) = run();
    let path = directory.path().join("run.json");
    let whole = fs::read_to_string(&path).unwrap();
    for (text, error) in [
        (whole[..whole.len() / 2].to_owned(), "damaged"),
        ("[]".to_owned(), "damaged"),
        (whole.replace(r#""time": {"#, r#""tame": {"#), "unknown metric `time`"),
        (whole.replace(r#""format_version": 1"#, r#""format_version": 2"#), "format version 2"),
    ] {
        fs::write(&path, text).unwrap();
        assert_error(Report::load(&path), error);
    }
}

#[test]
fn saving_over_something_other_than_a_file_is_refused() {
    let directory = TempDir::new().unwrap();
    assert_error(empty_report().save(directory.path()), "not a regular file");
}
