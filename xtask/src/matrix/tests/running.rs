//! Taking samples and saving them, with a script in place of the sample programs.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::{assert_error, catalogue, cell, empty_report, names};
use crate::matrix::host::Host;
use crate::matrix::plan::{Filters, Plan};
use crate::matrix::report::{Absence, Cell, Report, Resumed, Settings};
use crate::matrix::runner::Sitting;
use crate::matrix::sample::{self, Figures};
use crate::matrix::{check_destination, compare, runner, table};

const WATCHDOG: Duration = Duration::from_secs(60);

/// Runs one row at 3 procs into `run.json`. The program `alone` has not been built.
fn run() -> (Report, TempDir) {
    let (mut report, directory) = (empty_report(), TempDir::new().unwrap());
    let script = crate::workspace_root().join("xtask/src/matrix/tests/fake-sample.sh");
    symlink(script, directory.path().join("sample")).unwrap();
    report.filters = Filters { workload: names("hog:2"), procs: vec![3], ..Filters::default() };
    report.pending = names("hog:2");
    sit(&report.filters.clone(), &mut report, &directory, None);
    (report, directory)
}

fn sit(filters: &Filters, report: &mut Report, directory: &TempDir, resumed: Option<Resumed>) {
    let [program, path] = ["sample", "run.json"].map(|name| directory.path().join(name));
    let executables = ["ours", "theirs"].map(|name| (name.to_owned(), program.clone())).into();
    let sitting = Sitting { executables: &executables, timeout: WATCHDOG, path: &path, resumed };
    sitting.run(&Plan::new(&catalogue(), filters, 1).unwrap(), report).unwrap();
}

/// Resumes the run in the file `name`, at the commit `next`.
fn resume(directory: &TempDir, name: &str, rows: &str) -> anyhow::Result<Report> {
    let report = Report::load(&directory.path().join(name))?;
    let (mut report, filters) = report.resume(&Host::default(), &catalogue(), &names(rows))?;
    let resumed = Resumed { commit: Some("next".to_owned()), replaced: 0 };
    sit(&filters, &mut report, directory, Some(resumed));
    Ok(report)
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
fn a_slow_cell_takes_three_samples_if_it_decides_a_target_and_else_one() {
    let pooling = |runs, decides, seconds_each: f64| {
        let wants_more = |&taken: &usize| {
            let seconds = seconds_each * taken as f64;
            let cell = Cell { seconds, ..cell("any", 1, &vec![1.0; taken]) };
            Settings { quick: false, samples: None, limit: None, runs }
                .wants_another_sample(&cell, decides)
        };
        (0..100).take_while(wants_more).count()
    };
    assert_eq!([2, 3].map(|runs| pooling(std::num::NonZero::new(runs), true, 20.0)), [2, 1]);
    let samples = |decides, seconds_each| pooling(None, decides, seconds_each);
    assert_eq!([samples(true, 20.0), samples(false, 20.0), samples(false, 0.01)], [3, 1, 7]);
}

#[test]
fn only_gmp_and_the_peers_that_may_be_best_decide_a_target() {
    let deciding = |row| {
        let times =
            [("ring", 99.0), ("best", 10.0), ("near", 25.0), ("alone", 35.0), ("scale", 1.0)];
        let report = super::report(row, times.map(|(name, time)| cell(name, 1, &[time])).into());
        let cells = report.rows[0].cells.iter();
        let cells = cells.filter(|cell| compare::decides(&report, &report.rows[0], cell));
        cells.map(|cell| cell.contender.clone()).collect::<Vec<_>>()
    };
    assert_eq!(deciding(0), names("ring best near"));
    assert_eq!(deciding(1), names("ring alone"), "the target names its peer");
}

#[test]
fn an_interrupted_run_is_finished_and_says_at_which_commit() {
    let (first, directory) = run();
    let report = resume(&directory, "midway.json", "").unwrap();
    assert_eq!((report.rows.len(), report.rows[0].cells.len()), (1, first.rows[0].cells.len()));
    assert!(table::whole(&report).ends_with("note: measured later, at commit next: hog:2\n"));
    assert_error(resume(&directory, "run.json", ""), "the run is complete");
}

#[test]
fn a_row_that_is_measured_again_counts_its_attempts_and_is_kept_until_replaced() {
    let (first, directory) = run();
    resume(&directory, "run.json", "hog:2").unwrap();
    assert_eq!(Report::load(&directory.path().join("midway.json")).unwrap(), first);
    let text = table::whole(&resume(&directory, "run.json", "hog:2").unwrap());
    assert!(text.ends_with("note: measured again (attempt 3), at commit next: hog:2\n"), "{text}");
}

#[test]
fn a_run_is_not_resumed_on_another_machine() {
    let host = Host { cpus: 64, ..Host::default() };
    let resumed = empty_report().resume(&host, &catalogue(), &names("hog"));
    assert_error(resumed, "the number of CPUs was 0, and is 64");
}

#[test]
fn a_run_is_saved_neither_over_its_baseline_nor_under_a_pages_name() {
    let (_, directory) = run();
    let [path, alias] = ["run.json", "./run.json"].map(|name| directory.path().join(name));
    assert_error(check_destination(&path, Some(&alias)), "it is the baseline");
    assert_error(check_destination(&path.with_extension("html"), None), "end in .json");
    check_destination(&path, None).unwrap();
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
    assert!(report.pending.is_empty());
    assert_eq!(Report::load(&directory.path().join("run.json")).unwrap(), report);
}

#[test]
fn the_file_holds_the_finished_samples_in_the_middle_of_a_run() {
    let (_, directory) = run();
    let midway = Report::load(&directory.path().join("midway.json")).unwrap();
    let cells = &midway.rows[0].cells;
    assert_eq!((cells[0].samples.len(), cells[1].samples.len()), (1, 2));
    assert!(table::whole(&midway).ends_with("note: the run was interrupted, and lacks hog:2\n"));
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let (_, directory) = run();
    let path = directory.path().join("run.json");
    let whole = fs::read_to_string(&path).unwrap();
    for (text, error) in [
        (whole[..whole.len() / 2].to_owned(), "damaged"),
        ("[]".to_owned(), "damaged"),
        (whole.replace(r#""time":{"#, r#""tame":{"#), "unknown metric `time`"),
        (whole.replace(r#""format_version":2"#, r#""format_version":3"#), "format version 3"),
        (whole.replace(r#""time":10"#, r#""time":-10"#), "negative number"),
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
