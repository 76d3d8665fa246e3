//! The reports about the policy.

use std::collections::BTreeSet;

use super::Output;
use crate::artifact;
use crate::artifact::policy::{CoverageSummary, DiffStatus, EFFECTIVE_POLICY_PATH};
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{TestFile, is_test_path};
use crate::policy::Policy;
use crate::project::{Project, normalized};
use crate::report::{self, Destination, emit, gates, policy};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Report {
    /// List the gates in force and where each comes from, in reports/effective-policy.*
    #[command(after_help = "Example:\n  entroping report policy --output json")]
    Policy(Output),
    /// Print how two `report policy --output json` files differ
    #[command(after_help = "Example:\n  entroping report policy-diff --base main-policy.json")]
    PolicyDiff {
        /// The earlier report
        #[arg(long, value_name = "FILE", default_value = "reports/base-effective-policy.json")]
        base: String,
        /// The later report
        #[arg(long, value_name = "FILE", default_value = EFFECTIVE_POLICY_PATH)]
        current: String,
        #[command(flatten)]
        output: Output,
        /// Exit 1 if they differ
        #[arg(long)]
        fail_on_change: bool,
    },
    /// List the tests that each gate applies to, in reports/gate-coverage.*
    #[command(after_help = "Example:\n  entroping report gate-coverage --fail-under 100")]
    GateCoverage {
        #[command(flatten)]
        output: Output,
        /// Exit 1 if a smaller share of the gates applies to a test
        #[arg(long, value_name = "PERCENT", value_parser = percentage)]
        fail_under: Option<f64>,
    },
    /// List the gates that a run would add to a test, in reports/gate-injection.*
    #[command(
        after_help = "Example:\n  entroping report gate-injection --target tests/health.hurl"
    )]
    GateInjection {
        /// A Hurl file; repeat for more
        #[arg(long = "target", value_name = "FILE", required = true, num_args = 1..)]
        targets: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
}

/// Returns whether to exit 1.
pub fn run(project: &Project, report: Report) -> Result<bool> {
    match report {
        Report::Policy(output) => {
            let report = policy::effective(project, &Policy::load(project)?)?;
            emit(project, &report, output.format, Destination::Reports("effective-policy"))?;
            Ok(false)
        }
        Report::PolicyDiff { base, current, output, fail_on_change } => {
            let (before, after) =
                (artifact::load(project, &base)?, artifact::load(project, &current)?);
            let [base, current] = [base, current].map(|path| project.display(path.as_ref()));
            let report = policy::diff((&before, &base), (&after, &current));
            emit(project, &report, output.format, Destination::Stdout)?;
            Ok(fail_on_change && report.status == DiffStatus::Changed)
        }
        Report::GateCoverage { output, fail_under } => {
            let (policy, files) = (Policy::load(project)?, TestFile::load_all(project)?);
            let report = gates::coverage(&policy, &files, &mut report::mask(project, None)?)?;
            emit(project, &report, output.format, Destination::Reports("gate-coverage"))?;
            let CoverageSummary { matched_gates, total_gates, .. } = report.summary;
            let percent = 100.0 * matched_gates as f64 / total_gates.max(1) as f64;
            let missed = fail_under.filter(|least| percent < *least);
            if let Some(least) = missed {
                terminal::note(format_args!(
                    "Gate coverage is {matched_gates} of {total_gates} ({percent:.1}%), under {least}%; the report lists the gates with no test"
                ));
            }
            Ok(missed.is_some())
        }
        Report::GateInjection { targets, output } => {
            let policy = Policy::load(project)?;
            let paths = targets.iter().map(|target| normalized(&project.display(target.as_ref())));
            let files =
                BTreeSet::from_iter(paths).into_iter().map(|path| load_target(project, &path));
            let report = gates::injection(&policy, &files.collect::<Result<Vec<_>>>()?)?;
            emit(project, &report, output.format, Destination::Reports("gate-injection"))?;
            Ok(false)
        }
    }
}

fn load_target(project: &Project, path: &str) -> Result<TestFile> {
    if !is_test_path(project, path) {
        let cause = format!("{path} is not a Hurl file of this project");
        return Err(Diagnostic::new(cause, "give --target a .hurl file inside it, and no link"));
    }
    TestFile::load(project, path)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}
