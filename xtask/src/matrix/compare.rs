//! Statistics: medians and ranges, ratios to the best peer, and verdicts on targets.

use std::collections::BTreeSet;

use super::catalogue::{Better, Goal, Metric, Target};
use super::interval::Estimate;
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

/// How many times better one contender is than another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub times: f64,
    /// It needs enough pairs of samples. Without one, the ratio is that of the medians.
    pub interval: Option<[f64; 2]>,
    /// The interval includes 1. If there is none, the two ranges overlap.
    pub tie: bool,
}

impl Ratio {
    pub fn between(ours: Spread, theirs: Spread, better: Better) -> Self {
        let times = match better {
            _ if ours.median == theirs.median => 1.0,
            Better::Lower => theirs.median / ours.median,
            Better::Higher => ours.median / theirs.median,
        };
        Self { times, interval: None, tie: ours.min <= theirs.max && theirs.min <= ours.max }
    }

    pub fn estimated(estimate: Estimate) -> Self {
        let interval @ [low, high] = estimate.interval();
        Self { times: estimate.times(), interval: Some(interval), tie: (low..=high).contains(&1.0) }
    }

    /// `None` if the interval leaves it open. A goal of 1 is to be level, which allows for a gap that is
    /// not worth a change. With no interval, a tie counts as level.
    pub fn reaches(self, goal: f64) -> Option<bool> {
        let Some([low, high]) = self.interval else {
            return Some(if self.tie { goal <= 1.0 } else { self.times >= goal });
        };
        let least = if goal == 1.0 { WORTHWHILE.recip() } else { goal };
        if high < goal { Some(false) } else { (low >= least).then_some(true) }
    }
}

/// A peer that is this many times worse than another will not become the best through noise.
const OUTCLASSED: f64 = 3.0;

/// Whether a verdict on a target, or on the backends, may rest on `cell`, going by the samples so far.
pub fn decides(report: &Report, result: &RowResult, cell: &Cell) -> bool {
    let may_be_best = |target: &Target| {
        let column = Column { report, result, metric: &target.metric, procs: cell.procs };
        let lead = column.ratio(cell).filter(|_| target.backend.is_none());
        matches!(target.goal, Goal::Ratio(_))
            && target.counts(&cell.contender)
            && lead.is_none_or(|(ratio, _)| ratio.times * OUTCLASSED > 1.0)
    };
    !cell.peer || !cell.reference && result.row.targets.iter().any(may_be_best)
}

/// A smaller difference between two backends is not worth a change.
pub const WORTHWHILE: f64 = 1.1;

/// Whether `cell` is part of a comparison whose interval leaves the answer open: that of a target, or of a
/// backend with the default one.
pub fn is_undecided(report: &Report, result: &RowResult, cell: &Cell) -> bool {
    let column = |metric| Column { report, result, metric, procs: cell.procs };
    // Two backends that are as good as level need not be told apart.
    let is_open = |ratio: Ratio| {
        ratio.tie
            && ratio.interval.is_some_and(|[low, high]| low * WORTHWHILE < 1.0 || high > WORTHWHILE)
    };
    let in_target = result.row.targets.iter().any(|target| {
        let Goal::Ratio(goal) = target.goal else { return false };
        let column = column(&target.metric);
        let backend = target.backend.as_ref().unwrap_or(&report.default_backend);
        column.cell(backend).and_then(|ours| column.ratio(ours)).is_some_and(|(ratio, peer)| {
            [backend, peer].contains(&&*cell.contender) && ratio.reaches(goal).is_none()
        })
    });
    let among_backends = |column: Column<'_>| {
        let default = column.cell(&report.default_backend).filter(|_| !cell.peer)?;
        let is_default = cell.contender == default.contender;
        let mut rivals =
            column.cells().filter(|it| !it.peer && (is_default || it.contender == cell.contender));
        rivals.any(|it| column.lead(it, default).is_some_and(is_open)).then_some(())
    };
    in_target || result.row.main_metric().map(column).and_then(among_backends).is_some()
}

/// Each value once, in rising order.
pub fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    Vec::from_iter(BTreeSet::from_iter(values))
}

pub fn geometric_mean(factors: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = factors.into_iter().map(f64::ln).filter(|log| log.is_finite()).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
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
        let procs = distinct(result.cells.iter().map(|cell| cell.procs));
        procs.into_iter().map(|procs| Self { report, result, metric, procs }).collect()
    }

    /// The columns of every row and metric.
    pub fn whole(report: &'a Report) -> impl Iterator<Item = Self> {
        report.rows.iter().flat_map(move |result| {
            result.row.metrics.iter().flat_map(move |metric| Self::all(report, result, metric))
        })
    }

    /// The first cell of each contender in any of the columns.
    pub fn contenders(columns: &[Self]) -> Vec<&'a Cell> {
        let mut firsts: Vec<&Cell> = Vec::new();
        for cell in columns.iter().flat_map(|column| column.cells()) {
            if firsts.iter().all(|seen| seen.contender != cell.contender) {
                firsts.push(cell);
            }
        }
        firsts
    }

    pub fn described(self) -> &'a Metric {
        &self.report.metrics[self.metric]
    }

    pub fn is_main(self) -> bool {
        self.result.row.main_metric() == Some(self.metric)
    }

    pub fn cells(self) -> impl Iterator<Item = &'a Cell> {
        let has_peers = !self.described().topic.is_internal();
        (self.result.cells.iter())
            .filter(move |cell| cell.procs == self.procs && (has_peers || !cell.peer))
    }

    pub fn spread(self, contender: &str) -> Option<Spread> {
        Spread::of_cell(self.cell(contender)?, self.metric)
    }

    pub fn cell(self, contender: &str) -> Option<&'a Cell> {
        self.cells().find(|cell| cell.contender == contender)
    }

    fn better(self) -> Better {
        self.described().better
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
        let target = self.target(&cell.contender).or(general);
        let (_, name) = self
            .cells()
            .filter(|peer| peer.peer && !peer.reference)
            .filter(|peer| target.is_none_or(|target| target.counts(&peer.contender)))
            .filter_map(|peer| Some((Spread::of_cell(peer, self.metric)?, peer.contender.as_str())))
            .min_by(|(a, _), (b, _)| match self.better() {
                Better::Lower => a.median.total_cmp(&b.median),
                Better::Higher => b.median.total_cmp(&a.median),
            })?;
        Some((self.lead(cell, self.cell(name)?)?, name))
    }

    /// How many times better `ours` is than `theirs`, from their pairs of samples.
    pub fn estimate(self, ours: &Cell, theirs: &Cell) -> Option<Estimate> {
        match self.better() {
            Better::Lower => Estimate::of_ratio(theirs, ours, self.metric),
            Better::Higher => Estimate::of_ratio(ours, theirs, self.metric),
        }
    }

    /// The same, or from their medians if the pairs are too few.
    pub fn lead(self, ours: &Cell, theirs: &Cell) -> Option<Ratio> {
        let [a, b] = [ours, theirs].map(|cell| Spread::of_cell(cell, self.metric));
        let of_medians = Ratio::between(a?, b?, self.better());
        Some(self.estimate(ours, theirs).map_or(of_medians, Ratio::estimated))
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

    /// Whether `cell` meets `goal`. `None` means that the run lacks the figures to tell, or
    /// that they leave it open.
    pub fn meets(self, cell: &Cell, goal: Goal) -> Option<bool> {
        if cell.absence.as_ref().is_some_and(Absence::is_a_failure) {
            return Some(false);
        }
        let median = Spread::of_cell(cell, self.metric)?.median;
        Some(match (goal, self.better()) {
            (Goal::Ratio(times), _) => self.ratio(cell)?.0.reaches(times)?,
            (Goal::Speedup(times), _) => self.speedup(cell)? >= times,
            (Goal::Absolute(limit), Better::Lower) => median <= limit,
            (Goal::Absolute(limit), Better::Higher) => median >= limit,
        })
    }
}
