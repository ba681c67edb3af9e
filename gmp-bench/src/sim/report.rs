//! The comparison of backends, as a table and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::ValueEnum;
use serde::Serialize;
use tabwriter::{Alignment, TabWriter};

use super::{Costs, Figures, Prices, Setup, Workload};

/// Raised when a field changes its meaning or goes away.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Report {
    format_version: u32,
    /// Always true. It goes wherever the figures go.
    simulated: bool,
    seed: u64,
    grain: f64,
    cold: bool,
    costs_ns: Costs,
    prices_ns: BTreeMap<&'static str, Prices>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub workload: Workload,
    pub backend: &'static str,
    pub procs: usize,
    /// Over the same backend on one P.
    pub speedup: f64,
    #[serde(flatten)]
    pub figures: Figures,
}

/// The name by which the command line knows `value`.
pub(super) fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// Aligns the tab-separated columns of whatever is written to it, once it is flushed.
pub(super) fn table(out: impl Write) -> impl Write {
    TabWriter::new(out).alignment(Alignment::Right)
}

impl Report {
    pub fn new(seed: u64, grain: f64, cold: bool, costs_ns: Costs, setups: &[Setup]) -> Self {
        let prices_ns = setups.iter().map(|it| (it.backend.name, it.prices)).collect();
        let rows = Vec::new();
        Self {
            format_version: FORMAT_VERSION,
            simulated: true,
            seed,
            grain,
            cold,
            costs_ns,
            prices_ns,
            rows,
        }
    }

    pub fn write_table(&self, out: impl Write) -> io::Result<()> {
        let mut out = table(out);
        let mut costs = self.costs_ns;
        let entries = costs.entries().into_iter();
        let costs: Vec<_> = entries.map(|(name, value, _)| format!("{name}={value}")).collect();
        writeln!(out, "Every figure is simulated. Seed {}, grain {}.", self.seed, self.grain)?;
        writeln!(out, "Costs in ns: {}", costs.join(" "))?;
        for (backend, Prices { push, pop, steal, stolen_item }) in &self.prices_ns {
            let prices = format!("push={push} pop={pop} steal={steal} stolen_item={stolen_item}");
            writeln!(out, "Prices of {backend} in ns, measured on this machine: {prices}")?;
        }
        for rows in self.rows.chunk_by(|a, b| a.workload == b.workload) {
            writeln!(out, "\n{} (simulated)", name(rows[0].workload))?;
            writeln!(
                out,
                "backend\tPs\tms\tspeed-up\tof linear\tidle\tsearching\tsteals\twake-ups\t\
                 global waits\tidle-list waits\tlongest wait ms\t"
            )?;
            for Row { backend, procs, speedup, figures, .. } in rows {
                writeln!(
                    out,
                    "{backend}\t{procs}\t{:.2}\t{speedup:.1}\t{:.0}%\t{:.0}%\t{:.0}%\t{}\t{}\t{}\t{}\t{:.2}\t",
                    figures.elapsed_ns as f64 / 1e6,
                    100.0 * speedup / *procs as f64,
                    100.0 * figures.idle_share,
                    100.0 * figures.search_share,
                    figures.steals,
                    figures.thread_wakeups,
                    figures.global_lock_waits,
                    figures.idle_lock_waits,
                    figures.longest_wait_ns as f64 / 1e6,
                )?;
            }
        }
        out.flush()
    }
}
