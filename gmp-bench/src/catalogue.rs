//! The parts of `catalogue.toml` that the sample programs and the criterion suites need.

use toml::{Table, Value};

/// One workload of the matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The workload, with its parameter after a colon if it has one.
    pub name: String,
    /// How many operations a full sample performs.
    pub size: u64,
    /// The metrics that the table shows.
    pub metrics: Vec<String>,
}

/// The group of programs that a row is for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Suite {
    /// Whole schedulers.
    Runtime,
    /// Run queues alone.
    Queue,
}

impl Suite {
    /// The suite's rows, in the catalogue's order.
    pub fn rows(self) -> Vec<Row> {
        let suite = match self {
            Self::Runtime => "runtime",
            Self::Queue => "queue",
        };
        let catalogue: Table = include_str!("../catalogue.toml").parse().expect("it is TOML");
        let rows = catalogue["rows"].as_array().expect("`rows` is an array");
        rows.iter()
            .filter(|row| row["suite"].as_str() == Some(suite))
            .map(|row| read_row(row).unwrap_or_else(|| panic!("malformed row: {row:?}")))
            .collect()
    }
}

fn read_row(row: &Value) -> Option<Row> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    Some(Row {
        name: text(row.get("name")?)?,
        size: row.get("size")?.as_integer()?.try_into().ok()?,
        metrics: row.get("metrics")?.as_array()?.iter().map(text).collect::<Option<_>>()?,
    })
}
