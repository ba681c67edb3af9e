//! Each target of a run, and whether it was met.

use super::catalogue::{Better, Goal};
use super::compare::Column;
use super::report::{Cell, Report};
use super::words;

pub struct Verdict<'a> {
    column: Column<'a>,
    cell: &'a Cell,
    goal: Goal,
    /// `None` means that the run lacks the figures to tell, or that they leave it open.
    pub met: Option<bool>,
    /// The target is a ratio, and gmp ties with the best peer.
    pub tie: bool,
}

impl<'a> Verdict<'a> {
    pub const TITLES: [&'static str; 8] =
        ["row", "procs", "metric", "gmp", "best peer", "ratio", "target", "verdict"];

    pub fn all(report: &'a Report) -> Vec<Self> {
        let of = |column: Column<'a>| column.cells().filter_map(move |cell| Self::of(column, cell));
        Column::whole(report).flat_map(of).collect()
    }

    fn of(column: Column<'a>, cell: &'a Cell) -> Option<Self> {
        let goal = column.target(&cell.contender)?.goal;
        if matches!(goal, Goal::Speedup(_)) && column.procs != Some(2) {
            return None;
        }
        let tie = matches!(goal, Goal::Ratio(_)) && column.ratio(cell).is_some_and(|it| it.0.tie);
        Some(Self { column, cell, goal, met: column.meets(cell, goal), tie })
    }

    /// Whether the target lies within the ratio's interval.
    pub fn is_undecided(&self) -> bool {
        let has_ratio =
            matches!(self.goal, Goal::Ratio(_)) && self.column.ratio(self.cell).is_some();
        self.met.is_none() && has_ratio
    }

    /// One for each of [`Self::TITLES`].
    pub fn fields(&self) -> [String; 8] {
        let Self { column, cell, goal, .. } = *self;
        let metric = column.described();
        let target = match (goal, metric.better) {
            (Goal::Ratio(times), _) => format!("{times}×"),
            (Goal::Speedup(times), _) => words::speedup(times),
            (Goal::Absolute(limit), better) => {
                let sign = if better == Better::Lower { '≤' } else { '≥' };
                format!("{sign} {}", words::quantity(limit, metric.unit))
            }
        };
        let best = column.ratio(cell);
        let peer = best.and_then(|(_, name)| column.cell(name));
        let ratio = match goal {
            Goal::Speedup(_) => column.speedup(cell).map(words::speedup),
            _ => best.map(|(ratio, _)| words::with_interval(ratio)),
        };
        let verdict = match self.met {
            Some(true) => "met",
            Some(false) => "MISSED",
            None if self.is_undecided() => "undecided",
            None => "nothing to compare",
        };
        let names_backend = column.target(&cell.contender).is_some_and(|it| it.backend.is_some());
        let backend = names_backend.then(|| format!(", {}", cell.contender));
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        [
            column.result.row.name.clone() + &backend.unwrap_or_default(),
            or_dash(column.procs.map(|procs| procs.to_string())),
            metric.label.clone(),
            words::figure(column, cell),
            or_dash(peer.map(|it| format!("{} {}", it.contender, words::figure(column, it)))),
            or_dash(ratio),
            target,
            format!("{verdict}{}", if self.tie { ", tie" } else { "" }),
        ]
    }
}
