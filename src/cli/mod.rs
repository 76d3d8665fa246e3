//! Flags, printing and exit codes. Each command has a module with its `Args` and a `run`.

mod capture_filters;
mod init;
mod map;
mod mock;
mod report;
mod run;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::Result;
use crate::project::Project;
use crate::{process, terminal};

const USAGE_ERROR: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Record an API once; get Hurl tests, WireMock mocks and policy gates for CI.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Init(init::Args),
    Watch(watch::Args),
    Map(map::Args),
    Report(report::Args),
}

pub fn main() -> ExitCode {
    dispatch(Cli::parse()).unwrap_or_else(|diagnostic| {
        terminal::note(diagnostic.render());
        match diagnostic.is_usage() {
            true => ExitCode::from(USAGE_ERROR),
            false if process::is_interrupted() => ExitCode::from(INTERRUPTED),
            false => ExitCode::FAILURE,
        }
    })
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    let Some(command) = cli.command else { return Ok(ExitCode::SUCCESS) };
    let project = Project::current()?;
    match command {
        Command::Run(args) => run::run(&project, args),
        Command::Init(args) => init::run(&project, args),
        Command::Watch(args) => watch::run(&project, args),
        Command::Map(args) => map::run(&project, args),
        Command::Report(args) => report::run(&project, args),
    }
}
