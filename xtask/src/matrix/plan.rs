//! Which cells to measure: the catalogue, narrowed by the command line's filters.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::catalogue::{Catalogue, Contender, Row, Suite};
use crate::own::Own;

/// The most Ps that a gmp runtime can have.
const MAX_PROCS: i64 = 1024;

/// The `--peer` value that leaves all peers out.
const NO_PEER: &str = "none";

/// The simulator's curves, which are chosen like a row.
pub const SIMULATION: &str = "sim";

/// Each but `own` takes a list with commas, and may be repeated.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Deserialize, Serialize)]
pub struct Filters {
    /// Only these rows; `queue` stands for every `queue:...` row, and `sim` for the simulator
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub workload: Vec<String>,

    /// Only these backends of gmp
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub backend: Vec<String>,

    /// Only these peers, or `none`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub peer: Vec<String>,

    /// These numbers of procs [default: 1, 2 and, without --quick, the number of CPUs]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_PROCS))]
    pub procs: Vec<u16>,

    /// Also measure a backend of your own: its crate's folder, and its type
    #[arg(long, value_name = "PATH=TYPE")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own: Option<Own>,
}

#[derive(Debug)]
pub struct Plan<'a> {
    pub rows: Vec<PlannedRow<'a>>,
    pub simulates: bool,
}

#[derive(Debug)]
pub struct PlannedRow<'a> {
    pub row: &'a Row,
    /// A single `None` for a row that has no procs.
    pub procs: Vec<Option<usize>>,
    pub contenders: Vec<Contender<'a>>,
}

impl<'a> Plan<'a> {
    /// Unless the filters name the procs, they are 1, 2 and `cpus`.
    pub fn new(catalogue: &'a Catalogue, filters: &Filters, cpus: usize) -> Result<Self> {
        filters.check_names(catalogue)?;
        let mut procs: Vec<usize> = match filters.procs.as_slice() {
            [] => vec![1, 2, cpus.min(MAX_PROCS as usize)],
            chosen => chosen.iter().copied().map(usize::from).collect(),
        };
        procs.sort_unstable();
        procs.dedup();

        let plan_row = |row: &'a Row| PlannedRow {
            row,
            procs: match row.suite {
                Suite::Runtime => procs.iter().copied().map(Some).collect(),
                Suite::Queue => vec![None],
            },
            contenders: catalogue
                .contenders()
                .filter(|contender| row.is_run_by(contender))
                .filter(|contender| filters.admit_contender(contender))
                .filter(|contender| {
                    let is_asked_for = contender.program.peer || !filters.backend.is_empty();
                    is_asked_for
                        || !row.one_backend
                        || contender.name() == catalogue.default_backend
                })
                .collect(),
        };
        let rows: Vec<_> = (catalogue.rows.iter())
            .filter(|row| filters.admit_row(row))
            .map(plan_row)
            .filter(|planned| !planned.contenders.is_empty())
            .collect();
        let simulates = admits(&filters.workload, SIMULATION);
        ensure!(
            simulates || !rows.is_empty(),
            "none of the chosen backends or peers runs the chosen workloads"
        );
        Ok(Self { rows, simulates })
    }

    /// What is to be measured, in order.
    pub fn names(&self) -> Vec<String> {
        let rows = self.rows.iter().map(|planned| planned.row.name.clone());
        rows.chain(self.simulates.then(|| SIMULATION.to_owned())).collect()
    }
}

impl Filters {
    fn admit_row(&self, row: &Row) -> bool {
        admits(&self.workload, &row.name) || admits(&self.workload, family(row))
    }

    fn admit_contender(&self, contender: &Contender<'_>) -> bool {
        admits(if contender.program.peer { &self.peer } else { &self.backend }, contender.name())
    }

    fn check_names(&self, catalogue: &Catalogue) -> Result<()> {
        let rows = catalogue.rows.iter().flat_map(|row| [family(row), &row.name]);
        let contenders = |peer| {
            let chosen = catalogue.contenders().filter(move |each| each.program.peer == peer);
            chosen.map(|contender| contender.name())
        };
        check_names("workload", &self.workload, rows.chain([SIMULATION]))?;
        check_names("backend", &self.backend, contenders(false))?;
        check_names("peer", &self.peer, contenders(true).chain([NO_PEER]))
    }
}

/// The row's name without its parameter.
fn family(row: &Row) -> &str {
    row.name.split_once(':').map_or(&row.name, |(family, _)| family)
}

fn admits(filter: &[String], name: &str) -> bool {
    filter.is_empty() || filter.iter().any(|chosen| chosen == name)
}

fn check_names<'a>(
    kind: &str,
    chosen: &[String],
    known: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let mut valid = Vec::new();
    for name in known {
        if !valid.contains(&name) {
            valid.push(name);
        }
    }
    for name in chosen {
        ensure!(
            valid.contains(&name.as_str()),
            "unknown {kind} `{name}`; choose from: {}",
            valid.join(", ")
        );
    }
    Ok(())
}
