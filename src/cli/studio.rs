use std::io::{self, IsTerminal};
use std::process::ExitCode;

use super::INTERRUPTED;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Project, parse_name};
use crate::{process, studio};

/// Browse the latest run, the gates, the reports and the recordings; changes nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  entroping studio --env local")]
pub struct Args {
    /// The environment to check, and to name in the commands that Studio suggests
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    env: Option<String>,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if is_dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Diagnostic::new(
            "Studio needs an interactive terminal",
            "in CI or a pipe, use `entroping run --report html` or `entroping report`",
        ));
    }
    process::catch_interrupts()?;
    studio::show(project, args.env, process::is_interrupted)?;
    Ok(if process::is_interrupted() { ExitCode::from(INTERRUPTED) } else { ExitCode::SUCCESS })
}
