//! `init`: the directories, a starter policy and ignore rules. Nothing that exists is replaced.

use std::fs;

use crate::diagnostic::{Diagnostic, Result};
use crate::policy::POLICY_PATH;
use crate::project::{ChangeSet, Project};

const WORKFLOW_PATH: &str = ".github/workflows/entroping.yml";
const REPOSITORY: &str = env!("CARGO_PKG_REPOSITORY");

/// Each with the spellings that mean a project has it already. Reviewed baselines belong in Git.
const IGNORE_RULES: [(&str, &[&str]); 2] = [
    (
        "# Entroping's recordings and run state\n.entroping/*\n\
         !.entroping/drift-baseline.json\n!.entroping/dependency-baseline.json\n",
        &[".entroping", ".entroping/*"],
    ),
    (
        "# Real env files hold secrets; commit envs/NAME.env.example\nenvs/*.env\n",
        &["envs/*.env", "*.env"],
    ),
];

/// Returns the files that it wrote.
pub fn init(project: &Project, minimal: bool, github_actions: bool) -> Result<Vec<String>> {
    let mut changes = ChangeSet::default();
    if github_actions {
        if project.path(WORKFLOW_PATH).exists() {
            return Err(Diagnostic::new(
                format!("{WORKFLOW_PATH} already exists; nothing was changed"),
                "move it away to get a new one",
            ));
        }
        let workflow = include_str!("templates/github-actions.yml")
            .replace("@REPOSITORY@", REPOSITORY)
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        changes.write(WORKFLOW_PATH, workflow);
    }
    if !project.path(POLICY_PATH).exists() {
        let schema = format!("{REPOSITORY}/raw/main/schemas/qanstitution.schema.json");
        let policy = include_str!("templates/qanstitution.yaml");
        changes.write(POLICY_PATH, format!("# yaml-language-server: $schema={schema}\n{policy}"));
    }
    if let Some(rules) = with_ignore_rules(project.read_text(".gitignore")?.unwrap_or_default()) {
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
        fs::create_dir(path).map_err(|error| Diagnostic::io("create", name, &error))?;
    }
    Ok(changes.files().map(|(path, _)| path.into()).collect())
}

/// `None` if no rule is missing.
fn with_ignore_rules(mut text: String) -> Option<String> {
    let (length, newline) = (text.len(), if text.contains("\r\n") { "\r\n" } else { "\n" });
    for (rules, spellings) in IGNORE_RULES {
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
