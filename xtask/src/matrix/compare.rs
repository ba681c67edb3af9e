//! Statistics: medians and ranges, ratios to the best peer, and verdicts on targets.

use super::catalogue::{Better, Goal, Target};
use super::report::{Absence, Cell, Report, RowResult};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let (&min, &max) = (values.first()?, values.last()?);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        Some(Self { min, median, max })
    }

    /// A cell that failed even once has none: its other samples would flatter it.
    pub fn of_cell(cell: &Cell, metric: &str) -> Option<Self> {
        let values = cell.samples.iter().filter_map(|figures| figures.get(metric)).copied();
        cell.absence.is_none().then(|| Self::of(values.collect()))?
    }
}

/// How many times better one median is than another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub times: f64,
    /// The two ranges overlap.
    pub tie: bool,
}

impl Ratio {
    pub fn between(ours: Spread, theirs: Spread, better: Better) -> Self {
        let times = match better {
            _ if ours.median == theirs.median => 1.0,
            Better::Lower => theirs.median / ours.median,
            Better::Higher => ours.median / theirs.median,
        };
        Self { times, tie: ours.min <= theirs.max && theirs.min <= ours.max }
    }

    /// A tie counts as level, whatever the medians say.
    pub fn reaches(self, goal: f64) -> bool {
        if self.tie { goal <= 1.0 } else { self.times >= goal }
    }
}

/// The cells that are compared with each other: one row and metric, at one number of procs.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub report: &'a Report,
    pub result: &'a RowResult,
    pub metric: &'a str,
    pub procs: Option<usize>,
}

impl<'a> Column<'a> {
    pub fn all(report: &'a Report, result: &'a RowResult, metric: &'a str) -> Vec<Self> {
        let mut procs: Vec<_> = result.cells.iter().map(|cell| cell.procs).collect();
        procs.sort_unstable();
        procs.dedup();
        procs.into_iter().map(|procs| Self { report, result, metric, procs }).collect()
    }

    pub fn cells(self) -> impl Iterator<Item = &'a Cell> {
        self.result.cells.iter().filter(move |cell| cell.procs == self.procs)
    }

    pub fn cell(self, contender: &str) -> Option<&'a Cell> {
        self.cells().find(|cell| cell.contender == contender)
    }

    fn better(self) -> Better {
        self.report.metrics[self.metric].better
    }

    /// The target that `backend` is held to, if any.
    pub fn target(self, backend: &str) -> Option<&'a Target> {
        let default = self.report.default_backend.as_str();
        self.result.row.targets.iter().find(|target| {
            target.metric == self.metric && target.backend.as_deref().unwrap_or(default) == backend
        })
    }

    /// The ratio of a backend's `cell` to the best peer that counts, and that peer's name. A
    /// backend without a target of its own meets the same peers as the row's general target does.
    pub fn ratio(self, cell: &Cell) -> Option<(Ratio, &'a str)> {
        let general = self.target(&self.report.default_backend).filter(|it| it.backend.is_none());
        let against = self.target(&cell.contender).or(general).map_or(&[][..], |it| &it.against);
        let ours = Spread::of_cell(cell, self.metric)?;
        let (theirs, name) = self
            .cells()
            .filter(|peer| peer.peer && (against.is_empty() || against.contains(&peer.contender)))
            .filter_map(|peer| Some((Spread::of_cell(peer, self.metric)?, peer.contender.as_str())))
            .min_by(|(a, _), (b, _)| match self.better() {
                Better::Lower => a.median.total_cmp(&b.median),
                Better::Higher => b.median.total_cmp(&a.median),
            })?;
        Some((Ratio::between(ours, theirs, self.better()), name))
    }

    /// How many times better `cell` is than the same contender at 1 proc, where a target asks.
    pub fn speedup(self, cell: &Cell) -> Option<f64> {
        let goal = self.target(&self.report.default_backend)?.goal;
        if !matches!(goal, Goal::Speedup(_)) || self.procs == Some(1) {
            return None;
        }
        let alone = Self { procs: Some(1), ..self }.cell(&cell.contender)?;
        let [ours, alone] = [cell, alone].map(|cell| Spread::of_cell(cell, self.metric));
        Some(Ratio::between(ours?, alone?, self.better()).times)
    }

    /// Whether `cell` meets `goal`. `None` means that the run lacks the figures to tell.
    pub fn meets(self, cell: &Cell, goal: Goal) -> Option<bool> {
        if cell.absence.as_ref().is_some_and(|absence| *absence != Absence::Unsupported) {
            return Some(false);
        }
        let median = Spread::of_cell(cell, self.metric)?.median;
        Some(match (goal, self.better()) {
            (Goal::Ratio(times), _) => self.ratio(cell)?.0.reaches(times),
            (Goal::Speedup(times), _) => self.speedup(cell)? >= times,
            (Goal::Absolute(limit), Better::Lower) => median <= limit,
            (Goal::Absolute(limit), Better::Higher) => median >= limit,
        })
    }
}
