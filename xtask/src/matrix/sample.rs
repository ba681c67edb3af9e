//! Takes one sample, in a process of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::report::Absence;

/// How many characters of a crashed program's error output are kept.
const EXCERPT_LENGTH: usize = 300;

/// A sample's figures, by metric.
pub type Figures = BTreeMap<String, f64>;

/// Runs `command`, which has to report all of the `required` metrics.
pub fn take(command: Command, required: &[String], timeout: Duration) -> Result<Figures, Absence> {
    let output = run(command, timeout)
        .unwrap_or_else(|error| Err(crashed(format!("cannot run: {error}"))))?;
    let figures = parse(&output)?;
    match required.iter().find(|metric| !figures.contains_key(*metric)) {
        Some(metric) => Err(crashed(format!("reported no `{metric}`"))),
        None => Ok(figures),
    }
}

/// Output goes to files, so that a program never blocks on a full pipe, and no thread of ours has
/// to read one while it measures.
fn run(mut command: Command, timeout: Duration) -> io::Result<Result<String, Absence>> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    Ok(match crate::wait_or_kill(command.spawn()?, timeout)? {
        Some(status) if status.success() => Ok(read_back(stdout)?),
        Some(status) => Err(crashed(format!("{status}; {}", read_back(stderr)?))),
        None => Err(Absence::Hung { after_seconds: timeout.as_secs_f64() }),
    })
}

fn read_back(mut file: File) -> io::Result<String> {
    const LIMIT: u64 = 1 << 16;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse(output: &str) -> Result<Figures, Absence> {
    let figure = |line: &str| {
        let (name, value) = line.split_once(' ')?;
        let value = value.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0)?;
        Some((name.to_owned(), value))
    };
    match output.trim() {
        "unsupported" => Err(Absence::Unsupported),
        "starved" => Err(Absence::Starved),
        line if line.starts_with("needs ") => {
            Err(Absence::Needs { tool: one_line(&line["needs ".len()..]) })
        }
        lines => (lines.lines())
            .map(|line| figure(line).ok_or_else(|| crashed(format!("unreadable output: {line}"))))
            .collect(),
    }
}

fn crashed(reason: String) -> Absence {
    Absence::Crashed { reason: one_line(&reason) }
}

/// Short, and free of control characters.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    line.trim_end_matches(';').chars().take(EXCERPT_LENGTH).collect()
}
