//! "Which queue should I pick?", answered for each kind of work from a run's own figures.

use super::document::Block;
use super::tradeoffs;
use crate::matrix::compare::{Column, Ratio, WORTHWHILE};
use crate::matrix::interval::Estimate;
use crate::matrix::report::{Absence, Cell, Report};
use crate::matrix::words::{times, with_interval};

struct Kind {
    name: &'static str,
    /// Each counts by its main metric.
    rows: &'static [&'static str],
    /// The simulator's workload that is most like it.
    simulated: Option<&'static str>,
}

const KINDS: [Kind; 4] = [
    Kind { name: "fork-join", rows: &["skynet", "spawn_join"], simulated: Some("fork-join") },
    Kind { name: "requests", rows: &["echo", "http_serve"], simulated: None },
    Kind {
        name: "pipelines",
        rows: &["pipeline", "pingpong", "mpmc"],
        simulated: Some("pingpong"),
    },
    Kind {
        name: "mixed with hogs",
        rows: &["hog:2", "hog:32", "hog_alloc:100", "http_mixed"],
        simulated: None,
    },
];

const SIMULATED_PROCS: usize = 64;

/// How a backend stands against the default one, on one kind of work.
#[derive(Clone, Copy)]
enum Standing {
    Lead(Ratio),
    /// It starved, crashed or hung, on any row.
    Failed,
    Unmeasured,
}

enum Answer<'a> {
    /// The best, and any that lead the default too and lie within its interval.
    Pick(String, Ratio),
    /// With the rival that came nearest, as for `Undecided`.
    Keep(&'a str, Ratio),
    Undecided(&'a str, Ratio),
    Unmeasured,
}

impl Kind {
    /// Those in which another backend stands beside the default.
    fn columns<'a>(&self, report: &'a Report) -> Vec<Column<'a>> {
        let is_ours = |it: &Column<'_>| it.is_main() && self.rows.contains(&&*it.result.row.name);
        let compares = |it: &Column<'_>| {
            let tried =
                it.cells().filter(|it| it.absence.as_ref().is_none_or(Absence::is_a_failure));
            tried.filter(|it| !it.peer).count() > 1
        };
        Column::whole(report).filter(is_ours).filter(compares).collect()
    }

    fn standing(&self, report: &Report, backend: &str) -> Standing {
        let columns = self.columns(report);
        if !failed_rows(report, backend).is_empty() {
            return Standing::Failed;
        }
        let estimate =
            |it: &Column<'_>| it.estimate(it.cell(backend)?, it.cell(&report.default_backend)?);
        let estimates: Option<Vec<_>> = columns.iter().map(estimate).collect();
        let combined = estimates.and_then(|all| Estimate::combined(&all));
        combined.map_or(Standing::Unmeasured, |it| Standing::Lead(Ratio::estimated(it)))
    }

    fn answer<'a>(&self, report: &Report, rivals: &[&'a str]) -> Answer<'a> {
        let leads = rivals.iter().filter_map(|&name| match self.standing(report, name) {
            Standing::Lead(ratio) => Some((name, ratio)),
            _ => None,
        });
        let mut leads: Vec<_> = leads.collect();
        leads.sort_by(|a, b| b.1.times.total_cmp(&a.1.times));
        let wins = |it: &&(&str, Ratio)| !it.1.tie && it.1.times >= WORTHWHILE;
        let may_win =
            |it: &&(&str, Ratio)| it.1.interval.is_some_and(|[_, high]| high >= WORTHWHILE);
        match (leads.iter().find(wins), leads.iter().find(may_win), leads.first()) {
            (Some(&(_, best)), ..) => {
                let is_near =
                    |ratio: Ratio| best.interval.is_some_and(|[low, _]| ratio.times >= low);
                let picks = leads.iter().filter(wins).filter(|it| is_near(it.1)).map(|it| it.0);
                Answer::Pick(picks.collect::<Vec<_>>().join(" or "), best)
            }
            (_, Some(&(name, ratio)), _) => Answer::Undecided(name, ratio),
            (.., Some(&(name, ratio))) => Answer::Keep(name, ratio),
            _ => Answer::Unmeasured,
        }
    }

    fn simulated_best(&self, report: &Report) -> String {
        let Some(workload) = self.simulated else { return "not simulated".to_owned() };
        let points = report.simulation.iter().flat_map(|it| &it.rows);
        let points = points.filter(|it| it.workload == workload && it.procs == SIMULATED_PROCS);
        let spans: Vec<_> = points.filter_map(|it| Some((&it.backend, it.elapsed_ns?))).collect();
        let default = spans.iter().find(|it| *it.0 == report.default_backend);
        match spans.iter().min_by(|a, b| a.1.total_cmp(&b.1)).zip(default) {
            Some((best, default)) if default.1 >= best.1 * WORTHWHILE => {
                format!("{} {}", best.0, times(default.1 / best.1))
            }
            Some((_, default)) => default.0.clone(),
            None => "not in this run".to_owned(),
        }
    }
}

fn failed_rows<'a>(report: &'a Report, backend: &str) -> Vec<&'a str> {
    let failed = |cell: &Cell| {
        cell.contender == backend && cell.absence.as_ref().is_some_and(Absence::is_a_failure)
    };
    report.rows.iter().filter(|it| it.cells.iter().any(failed)).map(|it| &*it.row.name).collect()
}

pub fn blocks(report: &Report) -> Vec<Block> {
    let default = &report.default_backend;
    let columns: Vec<_> = Column::whole(report)
        .filter(|it| it.procs.is_some() && it.cell(default).is_some())
        .collect();
    let rivals =
        Column::contenders(&columns).into_iter().filter(|it| !it.peer && it.contender != *default);
    let rivals: Vec<_> = rivals.map(|it| &*it.contender).collect();
    let answers = KINDS.each_ref().map(|kind| kind.answer(report, &rivals));

    let simulated = format!("simulated only, at {SIMULATED_PROCS} Ps");
    let mut best = vec![vec![
        "kind of work".into(),
        "best, measured".into(),
        format!("against {default}"),
        simulated,
    ]];
    best.extend(KINDS.iter().zip(&answers).map(|(kind, answer)| {
        let [name, figure] = match *answer {
            Answer::Pick(ref names, ratio) => [names.clone(), with_interval(ratio)],
            Answer::Keep(name, ratio) => {
                [default.clone(), format!("next is {name}, {}", with_interval(ratio))]
            }
            Answer::Undecided(name, ratio) => {
                ["undecided".to_owned(), format!("{name}, {}", with_interval(ratio))]
            }
            Answer::Unmeasured => ["not measured".to_owned(), String::new()],
        };
        vec![kind.name.to_owned(), name, figure, kind.simulated_best(report)]
    }));
    let mut blocks = vec![
        Block::Heading("Which queue should I pick?".to_owned()),
        Block::Summary(best),
        Block::Lead(lead(default, &answers)),
    ];
    for backend in [&**default].iter().chain(&rivals) {
        let rows = failed_rows(report, backend).join(", ");
        let text = format!("Beware: {backend} starved, crashed or hung on {rows}.");
        blocks.extend((!rows.is_empty()).then_some(Block::Lead(text)));
    }
    if answers.iter().any(|it| !matches!(it, Answer::Unmeasured)) {
        blocks.extend([
            Block::Paragraph(format!(
                "Each backend is set against {default}, the default, by the geometric mean over a kind's \
                 rows and numbers of procs. Brackets hold its 95% interval. A backend is the best if it \
                 leads by {WORTHWHILE}× or more, its interval is above 1, and it failed no row. The default is the best if no \
                 other's interval reaches {WORTHWHILE}×. Figures for more Ps than were measured come only \
                 from the simulator, which has no sockets and no workload with hogs."
            )),
            Block::Table(standings(report, &rivals)),
            Block::List(tradeoffs::lines(report, &rivals)),
        ]);
    }
    blocks
}

fn lead(default: &str, answers: &[Answer<'_>]) -> String {
    let sentences =
        KINDS.iter().zip(answers).filter_map(|(Kind { name: kind, .. }, answer)| match answer {
            Answer::Pick(name, _) => Some(format!("Pick {name} for {kind}.")),
            Answer::Keep(..) => Some(format!("Keep {default} for {kind}.")),
            Answer::Undecided(..) => Some(format!("It takes more samples to choose for {kind}.")),
            Answer::Unmeasured => None,
        });
    let none = || {
        format!("This run cannot tell: it has too few samples of {default} beside another backend.")
    };
    sentences.reduce(|all, next| all + " " + &next).unwrap_or_else(none)
}

fn standings(report: &Report, rivals: &[&str]) -> Vec<Vec<String>> {
    let titles = ["kind of work"].iter().chain(rivals).chain(&["rows measured"]);
    let line = |kind: &Kind| {
        let figures = rivals.iter().map(|rival| match kind.standing(report, rival) {
            Standing::Lead(ratio) => with_interval(ratio),
            Standing::Failed => "FAILED".to_owned(),
            Standing::Unmeasured => String::new(),
        });
        let mut rows: Vec<_> = kind.columns(report).iter().map(|it| &*it.result.row.name).collect();
        rows.dedup();
        [kind.name.to_owned()].into_iter().chain(figures).chain([rows.join(", ")]).collect()
    };
    [titles.map(|&it| it.to_owned()).collect()].into_iter().chain(KINDS.iter().map(line)).collect()
}
