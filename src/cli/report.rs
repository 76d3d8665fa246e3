use std::process::ExitCode;

use crate::diagnostic::Result;
use crate::project::Project;
use crate::report::{Destination, Format, capture_summary, emit};
use crate::traffic::Store;

/// Write a report from a recording, a policy or a run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  entroping report capture-summary --output json")]
pub struct Args {
    #[command(subcommand)]
    report: Report,
}

#[derive(clap::Subcommand)]
enum Report {
    /// Count what each session recorded, in reports/capture-summary.*
    #[command(after_help = "Example:\n  entroping report capture-summary --output json")]
    CaptureSummary {
        #[command(flatten)]
        output: Output,
        /// Exit 1 if a record skipped redaction
        #[arg(long)]
        fail_on_unredacted: bool,
    },
}

#[derive(clap::Args)]
struct Output {
    /// The report's format
    #[arg(long = "output", value_name = "FORMAT", default_value = "md", ignore_case = true)]
    format: Format,
}

pub fn run(project: &Project, args: Args) -> Result<ExitCode> {
    let failed = match args.report {
        Report::CaptureSummary { output, fail_on_unredacted } => {
            let report = capture_summary::build(&Store::open(project)?)?;
            emit(project, &report, output.format, Destination::Reports("capture-summary"))?;
            fail_on_unredacted && report.summary.unredacted_records > 0
        }
    };
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
