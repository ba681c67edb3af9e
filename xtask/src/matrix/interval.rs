//! Confidence intervals for a ratio, from samples that were taken in pairs.
//!
//! The two samples of a pair come from one round as a rule, so a slow spell of the machine cancels out of their ratio.
//! The interval is Student's, on the logarithms of those ratios. Runs differ by more than their rounds do, so
//! where several are pooled each counts once, by its mean.

use super::report::{Cell, ENOUGH_SAMPLES};
use super::sample::Figures;

/// The mean of some logarithms, and how well it is known.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    mean: f64,
    /// That of the mean.
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// Of `above`'s figure over `below`'s. `None` with too few pairs, a figure of zero or a failure.
    pub fn of_ratio(above: &Cell, below: &Cell, metric: &str) -> Option<Self> {
        let log = |(a, b): (&Figures, &Figures)| {
            Some((a.get(metric)? / b.get(metric)?).ln()).filter(|it| it.is_finite())
        };
        let runs =
            above.by_run().zip(below.by_run()).map(|(a, b)| a.iter().zip(b).map(log).collect());
        let runs: Vec<Vec<f64>> = runs.collect::<Option<_>>()?;
        let is_sound = runs.concat().len() >= ENOUGH_SAMPLES
            && runs.iter().all(|run| !run.is_empty())
            && above.absence.is_none()
            && below.absence.is_none();
        is_sound.then(|| {
            let mean_of = |logs: &Vec<f64>| logs.iter().sum::<f64>() / logs.len() as f64;
            let logs =
                if runs.len() > 1 { runs.iter().map(mean_of).collect() } else { runs.concat() };
            let count = logs.len() as f64;
            let mean = mean_of(&logs);
            let squares = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>();
            Self { mean, variance: squares / (count - 1.0) / count, freedom: count - 1.0 }
        })
    }

    /// The geometric mean of independent ratios, with Welch's degrees of freedom.
    pub fn combined(parts: &[Self]) -> Option<Self> {
        let sum = |of: fn(&Self) -> f64| parts.iter().map(of).sum::<f64>();
        let (count, variance) = (parts.len() as f64, sum(|it| it.variance));
        // With no variance this is not a number, and any will do.
        let freedom = (variance.powi(2) / sum(|it| it.variance.powi(2) / it.freedom)).max(1.0);
        let (mean, variance) = (sum(|it| it.mean) / count, variance / count.powi(2));
        (!parts.is_empty()).then_some(Self { mean, variance, freedom })
    }

    pub fn times(self) -> f64 {
        self.mean.exp()
    }

    /// At 95%.
    pub fn interval(self) -> [f64; 2] {
        let reach = students_t(self.freedom) * self.variance.sqrt();
        [self.mean - reach, self.mean + reach].map(f64::exp)
    }
}

/// The two-sided 95% point. Between the table's lines it errs on the wide side.
fn students_t(freedom: f64) -> f64 {
    const TABLE: [(f64, f64); 14] = [
        (1.0, 12.706),
        (2.0, 4.303),
        (3.0, 3.182),
        (4.0, 2.776),
        (5.0, 2.571),
        (6.0, 2.447),
        (7.0, 2.365),
        (8.0, 2.306),
        (10.0, 2.228),
        (12.0, 2.179),
        (15.0, 2.131),
        (20.0, 2.086),
        (30.0, 2.042),
        (60.0, 2.0),
    ];
    // Rounding can leave Welch's figure just short of a whole number.
    TABLE.iter().rfind(|(from, _)| freedom + 1e-9 >= *from).unwrap_or(&TABLE[0]).1
}
