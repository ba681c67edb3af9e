//! The Markdown and the HTML that are drawn from a run.

use std::fs;

use tempfile::TempDir;

use super::{assert_error, cell, empty_report, names, report};
use crate::matrix::page;
use crate::matrix::report::{Absence, Cell, Report};

fn published(extension: &str) -> String {
    let path = crate::workspace_root().join("docs").join(page::PUBLISHED);
    fs::read_to_string(path.with_extension(extension)).unwrap()
}

fn load(json: &str) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json).unwrap();
    Report::load(file.path()).unwrap()
}

#[test]
fn the_published_page_and_chart_are_those_of_the_published_run() {
    for (extension, text) in page::published(&load(&published("json"))).unwrap() {
        assert!(
            text == published(extension),
            "docs/results.{extension} is stale; run `cargo xtask bench-matrix --publish docs/results.json`"
        );
    }
}

#[test]
fn the_readmes_figures_are_those_of_the_published_run() {
    let readme = fs::read_to_string(crate::workspace_root().join("README.md")).unwrap();
    let drawn = page::readme::with_figures(&readme, &load(&published("json"))).unwrap();
    assert!(drawn == readme, "run `cargo xtask bench-matrix --publish docs/results.json`");
    assert!(!drawn.contains("|  |"), "the run lacks one of the README's rows");
}

#[test]
fn the_readme_names_a_loss_that_is_not_among_its_rows() {
    let readme = fs::read_to_string(crate::workspace_root().join("README.md")).unwrap();
    let drawn = |peer| {
        let run = report(0, vec![cell("ring", 1, &[100.0; 3]), cell("peer", 1, &[peer; 3])]);
        page::readme::with_figures(&readme, &run).unwrap()
    };
    assert!(drawn(50.0).contains(r"ahead on hog:2.") && drawn(200.0).contains("ahead on no row."));
    assert_error(page::readme::with_figures("# gmp", &empty_report()), "the README lacks");
}

#[test]
fn the_html_has_every_part_and_fetches_nothing() {
    let html = page::html(&load(&published("json"))).unwrap();
    let parts = ["Throughput", "Latency", "Memory", "Longest wait", "Steals and overflows"];
    for part in parts.into_iter().chain(["Targets", "Simulated scaling"]) {
        let (_, rest) = html.split_once(&format!("{part}</h2>")).expect(part);
        assert!(rest.split("<h2").next().unwrap().contains("<svg"), "{part} has no chart");
    }
    assert!(html.contains("SIMULATED") && html.contains("256 Ps"));
    assert!(
        !html.contains("src=") && html.matches("href=").count() == html.matches("href=\"#").count()
    );
}

#[test]
fn the_answer_follows_the_figures() {
    let answer = |stack: &[f64]| {
        let cells = vec![cell("ring", 1, &[90.0, 100.0, 110.0]), cell("stack", 1, stack)];
        page::markdown(&report(0, cells)).unwrap()
    };
    let ahead = answer(&[45.0, 50.0, 55.0]);
    assert!(
        ahead.contains(r"| mixed with hogs | stack | 2.00× \[2.00–2.00\] | not simulated |"),
        "{ahead}"
    );
    assert!(ahead.contains("Pick stack for mixed with hogs."), "{ahead}");
    assert!(ahead.contains("| fork-join | not measured |"), "{ahead}");
    assert!(ahead.contains("For: it is up to 2.00× faster (hog:2 at 1 proc)"), "{ahead}");
    assert!(answer(&[40.0, 50.0, 120.0]).contains("It takes more samples"), "a tie is no lead");
    assert!(answer(&[1.0]).contains("This run cannot tell"), "nor is one sample");
    let behind = answer(&[360.0, 400.0, 440.0]);
    assert!(
        behind.contains("Keep ring for") && behind.contains("Against: it is up to 4.00× slower")
    );
    assert!(answer(&[]).contains("This run cannot tell"));
}

#[test]
fn a_backend_that_fails_anywhere_is_not_picked() {
    let mut run = report(0, vec![cell("ring", 1, &[100.0; 3]), cell("stack", 1, &[10.0; 3])]);
    let starved = Cell { absence: Some(Absence::Starved), ..cell("stack", 1, &[]) };
    run.rows.extend(report(1, vec![cell("ring", 1, &[1.0]), starved]).rows);
    let text = page::markdown(&run).unwrap();
    assert!(
        text.contains("stack starved, crashed or hung on hog:4") && !text.contains("Pick stack")
    );
}

#[test]
fn text_from_a_saved_run_stays_text() {
    const TEXT: &str = r"<i>a</i>|[b](https://c)&amp;*d*\n# e";
    let mut json = published("json");
    // A row, a backend, a peer, a metric's label, a simulated workload and a row's work.
    for name in ["spawn", "lifo", "go", "time per operation", "fork-join", "each G spawns the next"]
    {
        assert!(json.contains(&format!("\"{name}\"")), "{name}");
        json = json.replace(&format!("\"{name}\""), &format!("\"{TEXT}{name}\""));
    }
    let report = load(&json.replace(r#""commit":""#, &format!(r#""commit":"{TEXT}"#)));

    let [(_, markdown), (_, svg)] = page::published(&report).unwrap();
    for text in [page::html(&report).unwrap(), svg] {
        assert!(
            !text.contains("<i>") && text.contains("&lt;i&gt;a&lt;/i&gt;|[b](https://c)&amp;amp;")
        );
    }
    let escaped = r"\<i\>a\</i\>\|\[b\](https\://c)\&amp;\*d\* \# e";
    assert!(markdown.contains(escaped) && !markdown.replace(escaped, "").contains("amp;"));
}

#[test]
fn empty_marked_and_extreme_cells_are_drawn() {
    let crashed = Some(Absence::Crashed { reason: "out of luck".to_owned() });
    let cells = vec![
        cell("ring", 1, &[0.0]),
        cell("stack", 1, &[f64::MAX, 0.0]),
        cell("peer", 1, &[1.0]),
        cell("ring", 2, &[]),
        Cell { absence: crashed, ..cell("peer", 2, &[]) },
    ];
    let html = page::html(&report(1, cells)).unwrap();
    for text in ["not run", "CRASHED", "On hog:4, peer at 2 procs crashed: out of luck"] {
        assert!(html.contains(text), "{text}");
    }
    for report in [empty_report(), report(0, Vec::new())] {
        assert!(page::published(&report).unwrap()[0].1.contains("This run cannot tell"));
    }
}

#[test]
fn an_interrupted_run_is_not_published() {
    let (mut report, directory) = (empty_report(), TempDir::new().unwrap());
    report.pending = names("push");
    assert_error(page::publish(&report, directory.path()), "finish it with --resume");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}
