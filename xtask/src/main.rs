//! The project's commands. They run the other crates through Cargo and link none of them.

mod ci;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// The commands for working on gmp.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", arg_required_else_help = true)]
enum Command {
    /// Run every check that needs only a Rust toolchain
    Ci(ci::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        let sh = Shell::new()?;
        sh.change_dir(workspace_root());
        match self {
            Self::Ci(args) => ci::run(&sh, &args),
        }
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn main() -> ExitCode {
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
