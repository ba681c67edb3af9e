//! Runs every example of the runtime. Each has to end by itself, with no arguments or input.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

const LIMIT: Duration = Duration::from_secs(60);

pub fn run(sh: &Shell) -> Result<()> {
    // The selection is that of the tests, which have then built everything already.
    let messages = cmd!(
        sh,
        "cargo build --locked --workspace --all-features --examples
         --message-format json-render-diagnostics"
    )
    .read()?;
    let examples: Vec<_> = crate::executables_in(&messages).collect();
    ensure!(!examples.is_empty(), "Cargo built no examples");
    for example in examples {
        eprintln!("$ {}", example.display());
        run_within(Command::new(&example).current_dir(sh.current_dir()), LIMIT)
            .with_context(|| format!("the example {} failed", example.display()))?;
    }
    Ok(())
}

fn run_within(command: &mut Command, limit: Duration) -> Result<()> {
    let Some(status) = crate::wait_or_kill(command.stdin(Stdio::null()).spawn()?, limit)? else {
        bail!("it was still running after {limit:?}");
    };
    ensure!(status.success(), "{status}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_has_to_succeed_within_the_limit() {
        let error = |command: &mut _, limit| run_within(command, limit).unwrap_err().to_string();
        assert!(run_within(&mut Command::new("true"), LIMIT).is_ok());
        assert_eq!(error(&mut Command::new("false"), LIMIT), "exit status: 1");
        assert_eq!(
            error(Command::new("sleep").arg("1000"), Duration::from_millis(50)),
            "it was still running after 50ms"
        );
    }
}
