use std::process::ExitCode;

use anstyle::AnsiColor;

use crate::artifact::doctor::Health;
use crate::diagnostic::Result;
use crate::project::Project;
use crate::terminal::{self, printable};
use crate::{artifact, doctor};

/// Check Hurl, the policy, the recording and the agents
#[derive(clap::Args)]
#[command(after_help = "Example:\n  entroping doctor --ci --output json")]
pub struct Args {
    /// Also check all that `run --ci` needs: paths, suites and variables
    #[arg(long)]
    ci: bool,
    /// The format of the result
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let report = doctor::examine(project, args.ci);
    if args.output == Output::Json {
        terminal::document(artifact::to_json(&report))?;
    } else {
        let findings = doctor::findings(&report);
        let width = findings.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        for (label, finding) in findings {
            terminal::say(format_args!(
                "{} {label:<width$}  {}",
                badge(finding.status),
                printable(&finding.message)
            ));
        }
    }
    Ok(if report.status == Health::Error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn badge(health: Health) -> String {
    let (colour, word) = match health {
        Health::Ok => (AnsiColor::Green, "ok"),
        Health::Warn => (AnsiColor::Yellow, "warn"),
        Health::Error => (AnsiColor::Red, "error"),
    };
    let style = colour.on_default().bold();
    format!("{style}{word:<5}{style:#}")
}
