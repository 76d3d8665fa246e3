//! One list of findings, from JUnit, drift and traceability, and its three renderings.

pub mod annotations;
mod junit;
pub mod review;
pub mod sarif;

use std::cmp::Reverse;
use std::collections::HashSet;

use super::traceability;
use crate::artifact::drift::{DriftFinding, DriftReport};
use crate::artifact::failure::Failure;
use crate::artifact::run::{JUNIT_REPORT_PATH, LATEST_RUN_PATH, RunReport, TestRow};
use crate::artifact::traceability::{TraceFinding, TraceKind};
use crate::artifact::{self, Artifact, Severity};
use crate::diagnostic::Result;
use crate::hurl::Mask;
use crate::project::Project;

/// Hurl's whole output, in a report of the Python version, may be 64 KiB.
const MESSAGE_CHARACTERS: usize = 2000;

pub struct Sources {
    pub junit: String,
    pub drift: String,
    pub traceability: bool,
}

#[derive(Default)]
pub struct Findings {
    /// Errors first.
    pub list: Vec<Finding>,
    /// Each file that was looked for.
    pub inputs: Vec<Input>,
}

pub struct Input {
    pub path: String,
    pub made_by: &'static str,
    pub is_present: bool,
}

pub struct Finding {
    rule: Rule,
    severity: Severity,
    /// A file of the project. A finding about the whole run has none.
    path: Option<String>,
    line: usize,
    message: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Rule {
    HurlFailure,
    JunitError,
    RunError,
    Drift(String),
    Traceability(String),
}

impl Rule {
    fn id(&self) -> String {
        match self {
            Self::HurlFailure => "entroping.hurl.failure".into(),
            Self::JunitError => "entroping.junit.error".into(),
            Self::RunError => "entroping.run.error".into(),
            Self::Drift(kind) => format!("entroping.drift.{kind}"),
            Self::Traceability(kind) => format!("entroping.traceability.{kind}"),
        }
    }

    fn title(&self) -> String {
        match self {
            Self::HurlFailure => "Entroping Hurl failure".into(),
            Self::JunitError => "Entroping JUnit error".into(),
            Self::RunError => "Entroping run error".into(),
            Self::Drift(kind) => format!("Entroping drift: {kind}"),
            Self::Traceability(kind) => format!("Entroping traceability: {kind}"),
        }
    }

    /// What it means, and what to do about it.
    fn explanation(&self) -> (&'static str, &'static str) {
        match self {
            Self::HurlFailure => (
                "A Hurl test failed one of its own asserts, or a blocking gate of the policy.",
                "Fix the service, or update the test if the change is intended. \
                 `entroping report bug` gives commands that repeat the failure.",
            ),
            Self::JunitError | Self::RunError => (
                "Tests could not be run, so their results are unknown.",
                "Fix the cause in the message. `entroping doctor --ci` checks the set-up.",
            ),
            Self::Drift(_) => (
                "The run differs from the reviewed baseline.",
                "If the change is intended, review the candidate of `entroping run --report drift` \
                 and accept it with `entroping report promote-drift-baseline`.",
            ),
            Self::Traceability(_) => (
                "A link between a test and a story is missing or conflicts with another.",
                "Correct the `story_id` of the test or the story. \
                 `entroping report traceability` lists every link.",
            ),
        }
    }
}

impl Findings {
    /// `rows` add the failed tests that the JUnit file lacks.
    pub fn load(
        project: &Project,
        sources: &Sources,
        rows: &[TestRow],
        mask: &mut Mask,
    ) -> Result<Self> {
        let junit = junit::load(project, &sources.junit, mask)?;
        let drift: Option<DriftReport> = artifact::load_if_present(project, &sources.drift)?;
        let inputs = vec![
            Input {
                path: sources.junit.clone(),
                made_by: junit::MADE_BY,
                is_present: junit.is_some(),
            },
            Input {
                path: sources.drift.clone(),
                made_by: DriftReport::MADE_BY,
                is_present: drift.is_some(),
            },
        ];
        let has_results = junit.is_some() || !rows.is_empty();
        let mut list = junit.unwrap_or_default();
        let later = run_after(project, &sources.junit).map(|run| run.tests).unwrap_or_default();
        let rerun: HashSet<_> = later.iter().map(|row| &row.path).collect();
        list.retain(|finding| finding.path.as_ref().is_none_or(|path| !rerun.contains(path)));
        if !has_results {
            list.extend(artifact::events::latest_error(project).map(|error| Finding {
                rule: Rule::RunError,
                severity: Severity::Error,
                path: None,
                line: 1,
                message: format!("The latest run stopped: {}", mask.text(&error)),
            }));
        }
        let mut known: HashSet<_> = list.iter().filter_map(|it| it.path.clone()).collect();
        let failed = later.iter().chain(rows).filter(|row| !row.passed());
        for row in failed.filter(|row| known.insert(row.path.clone())) {
            let output = format!("{}\n{}", row.status, row.stderr.trim());
            list.extend(of_test(&Rule::HurlFailure, &row.path, &row.failures, &output, mask));
        }
        list.extend(
            drift.into_iter().flat_map(|it| it.findings).map(|it| of_drift(project, it, mask)),
        );
        if sources.traceability {
            list.extend(traceability::load(project, mask)?.findings.into_iter().map(of_trace));
        }
        for finding in &mut list {
            let inside = finding.path.take().and_then(|path| project.writable(path).ok());
            finding.path = inside.map(|path| project.display(&path)).filter(|it| !it.is_empty());
        }
        list.sort_by_key(|finding| Reverse(finding.severity as u8));
        Ok(Self { list, inputs })
    }
}

/// The latest run, if it has left an earlier run's JUnit report in place. Its results then count
/// for the tests that it ran.
fn run_after(project: &Project, junit: &str) -> Option<RunReport> {
    let written = |path| project.path(path).metadata().and_then(|file| file.modified()).ok();
    let is_later = junit == JUNIT_REPORT_PATH && written(LATEST_RUN_PATH)? > written(junit)?;
    is_later.then(|| artifact::load(project, LATEST_RUN_PATH).ok())?
}

/// One for each error among a test's `failures`, or one for its whole `output` if there is none.
fn of_test(
    rule: &Rule,
    path: &str,
    failures: &[Failure],
    output: &str,
    mask: &mut Mask,
) -> Vec<Finding> {
    let finding = |line, message: String| Finding {
        rule: rule.clone(),
        severity: Severity::Error,
        path: Some(path.into()),
        line,
        message: message.trim().chars().take(MESSAGE_CHARACTERS).collect(),
    };
    let errors = failures.iter().filter(|failure| !failure.is_warning);
    let mut findings = Vec::from_iter(errors.map(|failure| {
        let failure = mask.failure(failure.clone());
        let fields = failure.fields().into_iter().map(|(label, it)| format!("\n{label}: {it}"));
        let diff = failure.diff.iter().map(|diff| format!("\n{diff}"));
        let response = failure.response.iter().map(|response| format!("\nresponse: {response}"));
        let details: String = fields.chain(diff).chain(response).collect();
        finding(failure.line, failure.title.clone() + &details)
    }));
    if findings.is_empty() {
        findings.push(finding(1, mask.text(output)));
    }
    findings
}

fn of_drift(project: &Project, drift: DriftFinding, mask: &mut Mask) -> Finding {
    let line = drifted_line(project, &drift).unwrap_or(1);
    let is_route = drift.path.starts_with("dependency:");
    let message =
        if is_route { format!("{} ({})", drift.message, drift.path) } else { drift.message };
    Finding {
        rule: Rule::Drift(drift.kind),
        severity: drift.severity,
        path: Some(drift.path).filter(|path| !is_route && path != "*"),
        line,
        message: mask.text(&message),
    }
}

/// A finding about a response is about the file's last request, unless it names another.
fn drifted_line(project: &Project, drift: &DriftFinding) -> Option<usize> {
    let path = Some(&drift.path).filter(|_| drift.kind.starts_with("response_"))?;
    let file = super::test_file(project, path)?;
    let request = match drift.message.strip_prefix("request ") {
        Some(rest) => {
            file.requests.get(rest.split(':').next()?.parse::<usize>().ok()?.checked_sub(1)?)
        }
        None => file.requests.last(),
    };
    Some(request?.line)
}

fn of_trace(trace: TraceFinding) -> Finding {
    let is_error = trace.kind == TraceKind::MissingStoryId;
    Finding {
        rule: Rule::Traceability(trace.kind.to_string()),
        severity: if is_error { Severity::Error } else { Severity::Warning },
        path: trace.test_path.or(trace.story_path),
        line: trace.line.unwrap_or(1),
        message: trace.message,
    }
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    }
}
