//! Running a sample program.

use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

const WATCHDOG: Duration = Duration::from_secs(60);

/// What the program printed: its figures if it succeeded, or else its error.
pub fn output_of(command: &mut Command) -> Result<String, String> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if child.wait_timeout(WATCHDOG).unwrap().is_none() {
        child.kill().unwrap();
    }
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(String::from_utf8(output.stdout).unwrap())
    } else {
        Err(format!("{command:?}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr)))
    }
}

pub fn figure(output: &str, metric: &str) -> Option<f64> {
    output.lines().find_map(|line| line.strip_prefix(metric)?.strip_prefix(' ')?.parse().ok())
}
