//! The small things that are simply read again: the policy, the environments, the list of reports.

use jiff::Timestamp;
use walkdir::WalkDir;

use super::Loaded;
use crate::artifact::drift::{BASELINE_PATH, DEPENDENCY_BASELINE_PATH};
use crate::artifact::run::Enforcement;
use crate::policy::Policy;
use crate::project::{EnvFile, Project};

/// Entroping writes a few dozen. The rest would be another tool's, and costly to list so often.
pub const MOST_REPORTS: usize = 2000;

#[derive(Clone, PartialEq)]
pub struct Setup {
    pub policy: Loaded<Outline>,
    pub environments: Vec<String>,
    /// The names in the file that `--env` chose. Its values are not kept.
    pub variables: Loaded<Vec<String>>,
    pub suites: Vec<String>,
    pub reports: Vec<ReportFile>,
}

#[derive(Clone, PartialEq)]
pub struct Outline {
    pub name: String,
    pub description: Option<String>,
    pub spec: Option<String>,
    pub imports: Vec<String>,
    pub gates: Vec<Definition>,
}

#[derive(Clone, PartialEq)]
pub struct Definition {
    pub id: String,
    pub description: Option<String>,
    pub condition: String,
    pub assert: String,
    pub enforcement: Enforcement,
    pub is_final: bool,
    pub source: String,
}

#[derive(Clone, PartialEq)]
pub struct ReportFile {
    pub path: String,
    pub size: u64,
    pub modified: Timestamp,
}

impl Setup {
    pub fn read(project: &Project, env: Option<&str>) -> Self {
        let names = |file: EnvFile| file.iter().map(|(name, _)| name.to_owned()).collect();
        Self {
            policy: Policy::load_if_present(project).map(|policy| policy.map(outline)).into(),
            environments: project.names_in("envs", "env"),
            variables: env.map(|name| EnvFile::load(project, name).map(names)).transpose().into(),
            suites: project.names_in("suites", "yaml"),
            reports: reports(project),
        }
    }

    pub fn report(&self, path: &str) -> Option<&ReportFile> {
        self.reports.iter().find(|report| report.path == path)
    }
}

fn outline(policy: Policy) -> Outline {
    let gates = policy.gates.into_iter().map(|gate| Definition {
        source: gate.source_path().into(),
        id: gate.id,
        description: gate.description,
        condition: gate.condition,
        assert: gate.assertion.text,
        enforcement: gate.enforcement,
        is_final: gate.is_final,
    });
    Outline {
        name: policy.project,
        description: policy.description,
        spec: policy.sources.spec,
        imports: policy.imports,
        gates: gates.collect(),
    }
}

fn reports(project: &Project) -> Vec<ReportFile> {
    // Files before directories, so that a directory of another tool's pages hides no report.
    let walk = |root| {
        WalkDir::new(project.path(root))
            .sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()))
    };
    let entries = [BASELINE_PATH, DEPENDENCY_BASELINE_PATH, "reports"].into_iter().flat_map(walk);
    let files = entries.flatten().filter_map(|entry| {
        let metadata = entry.path().metadata().ok().filter(|metadata| metadata.is_file())?;
        let modified = metadata.modified().ok()?.try_into().ok()?;
        Some(ReportFile { path: project.display(entry.path()), size: metadata.len(), modified })
    });
    files.take(MOST_REPORTS).collect()
}
