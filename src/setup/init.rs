//! `init`: the directories, a starter policy and ignore rules. None of the user's files is replaced.

use std::fs;

use super::Workflow;
use crate::diagnostic::{Diagnostic, Result};
use crate::policy::POLICY_PATH;
use crate::project::{ChangeSet, Project};

const WORKFLOW_PATH: &str = ".github/workflows/entroping.yml";
const SCHEMA_PATH: &str = ".entroping/qanstitution.schema.json";
const SCHEMA: &str = include_str!("../../schemas/qanstitution.schema.json");

/// Lines for `.gitignore`, and the spellings that mean that a project has them already.
type IgnoreRule = (&'static str, &'static [&'static str]);

/// Reviewed baselines belong in Git.
const STATE: IgnoreRule = (
    "# Entroping's recordings and run state\n.entroping/*\n\
     !.entroping/drift-baseline.json\n!.entroping/dependency-baseline.json\n\
     !.entroping/qanstitution.schema.json\n",
    &[".entroping", ".entroping/*"],
);
const ENV_FILES: IgnoreRule = (
    "# Real env files hold secrets; commit envs/NAME.env.example\nenvs/*.env\n",
    &["envs/*.env", "*.env"],
);
const REPORT_SPELLINGS: &[&str] = &["reports", "reports/*", "reports/**", "reports/run-latest.*"];
/// Approvals are reviewed with the tests that they describe, and a README may show the badges.
const ALL_REPORTS: IgnoreRule =
    ("# Entroping's reports\nreports/*\n!reports/approvals/\n!reports/badges/\n", REPORT_SPELLINGS);
/// For a `reports/` that is in use, and may hold the project's own files.
const RUN_REPORTS: IgnoreRule = (
    "# The reports of Entroping's runs\nreports/run-latest.*\nreports/run-plan.json\n\
     reports/junit.xml\nreports/drift.json\nreports/drift-baseline.candidate.json\n\
     reports/review-summary.md\nreports/entroping.sarif\nreports/bug.md\nreports/failure-bundle/\n\
     reports/compare.json\nreports/compare.html\n",
    REPORT_SPELLINGS,
);

/// Returns the files that it wrote.
pub fn init(project: &Project, minimal: bool, workflow: Option<&Workflow>) -> Result<Vec<String>> {
    let mut changes = ChangeSet::default();
    if let Some(workflow) = workflow {
        if project.path(WORKFLOW_PATH).exists() {
            return Err(Diagnostic::new(
                format!("{WORKFLOW_PATH} already exists; nothing was changed"),
                "move it away to get a new one",
            ));
        }
        changes.write(WORKFLOW_PATH, workflow.text());
    }
    if !project.path(POLICY_PATH).exists() {
        let policy = include_str!("templates/qanstitution.yaml");
        changes
            .write(POLICY_PATH, format!("# yaml-language-server: $schema={SCHEMA_PATH}\n{policy}"));
    }
    if project.read_text(SCHEMA_PATH)?.as_deref() != Some(SCHEMA) {
        changes.write(SCHEMA_PATH, SCHEMA);
    }
    let has_reports = project.path("reports").read_dir().is_ok_and(|mut it| it.next().is_some());
    let wanted = [STATE, ENV_FILES, if has_reports { RUN_REPORTS } else { ALL_REPORTS }];
    let existing = project.read_text(".gitignore")?.unwrap_or_default();
    if let Some(rules) = with_ignore_rules(existing, &wanted) {
        changes.write(".gitignore", rules);
    }

    let optional: &[&str] = if minimal { &[] } else { &["rules", "agents", "reports"] };
    let names = ["tests", "envs", ".entroping"].iter().chain(optional);
    let directories = names
        .filter(|name| !project.path(name).is_dir())
        .map(|name| match project.writable(name)? {
            path if path.exists() => {
                Err(Diagnostic::new(format!("{name} is a file, not a directory"), "move it away"))
            }
            path => Ok((name, path)),
        })
        .collect::<Result<Vec<_>>>()?;
    changes.apply(project)?;
    for (name, path) in directories {
        fs::create_dir_all(path).map_err(|error| Diagnostic::io("create", name, &error))?;
    }
    Ok(changes.files().map(|(path, _)| path.into()).collect())
}

/// `None` if no rule is missing.
fn with_ignore_rules(mut text: String, wanted: &[IgnoreRule]) -> Option<String> {
    let (length, newline) = (text.len(), if text.contains("\r\n") { "\r\n" } else { "\n" });
    for (rules, spellings) in wanted {
        if text.lines().any(|line| spellings.contains(&line.trim().trim_matches('/'))) {
            continue;
        }
        if !text.is_empty() {
            text += &newline.repeat(if text.ends_with('\n') { 1 } else { 2 });
        }
        text += &rules.replace('\n', newline);
    }
    (text.len() > length).then_some(text)
}
