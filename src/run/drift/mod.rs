//! Compares a run, and the recorded dependency calls, with what was reviewed.

mod findings;
pub mod shape;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use self::findings::Findings;
use crate::artifact::drift::{
    BASELINE_PATH, Baseline, BaselineTest, CANDIDATE_PATH, DEPENDENCY_BASELINE_PATH,
    DependencyBaseline, DependencyRoute, DriftReport, DriftSummary,
};
use crate::artifact::run::{RunReport, Status, TestRow};
use crate::artifact::{self, Severity};
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::Outcome;
use crate::policy::Settings;
use crate::project::{ChangeSet, Project};
use crate::traffic::{Route, Store, Surveyed, survey};

pub struct Baselines {
    tests: Option<BTreeMap<String, BaselineTest>>,
    /// The reviewed routes, and the recorded ones.
    routes: Option<(BTreeSet<DependencyRoute>, BTreeSet<DependencyRoute>)>,
}

/// A test as a baseline would keep it.
pub fn observe(row: &TestRow, mut last_attempt: Outcome) -> BaselineTest {
    last_attempt.responses.pop_last();
    BaselineTest {
        path: row.path.clone(),
        status: row.status,
        exit_code: row.exit_code,
        duration_ms: Some(last_attempt.duration_ms),
        rule_ids: row.rule_ids.clone(),
        response: row.response.clone(),
        earlier_responses: last_attempt
            .responses
            .into_iter()
            .map(|(index, response)| (index + 1, response))
            .collect(),
    }
}

/// Returns the number of tests in it.
pub fn promote_baseline(project: &Project, candidate: &str, output: &str) -> Result<usize> {
    let baseline: Baseline = artifact::load(project, candidate)?;
    if let Some(test) = baseline.tests.iter().find(|test| test.status != Status::Passed) {
        return Err(Diagnostic::new(
            format!("{candidate} records that {} did not pass", test.path),
            "get a candidate from a passing `entroping run --report drift`",
        ));
    }
    if project.path(output).exists() && !output.to_lowercase().ends_with(".json") {
        return Err(Diagnostic::new(
            format!("will not replace {output} with a baseline"),
            "give --output the path of a .json file",
        ));
    }
    let mut changes = ChangeSet::default();
    changes.write(output, artifact::to_json(&baseline));
    changes.apply(project).map(|()| baseline.tests.len())
}

impl Baselines {
    pub fn load(project: &Project) -> Result<Self> {
        let baseline: Option<Baseline> = artifact::load_if_present(project, BASELINE_PATH)?;
        let reviewed: Option<DependencyBaseline> =
            artifact::load_if_present(project, DEPENDENCY_BASELINE_PATH)?;
        Ok(Self {
            tests: baseline.map(|baseline| {
                baseline.tests.into_iter().map(|test| (test.path.clone(), test)).collect()
            }),
            routes: reviewed
                .map(|reviewed| {
                    let reviewed = reviewed_routes(reviewed)?;
                    recorded_routes(project, &reviewed).map(|recorded| (reviewed, recorded))
                })
                .transpose()?,
        })
    }

    pub fn compare(
        &self,
        project: &Project,
        settings: &Settings,
        report: &RunReport,
        current: &[BaselineTest],
    ) -> DriftReport {
        let mut findings = Findings::default();
        match &self.tests {
            Some(baseline) => findings.compare_tests(project, settings, baseline, current),
            None => {
                findings.path = "*".into();
                let message = format!(
                    "there is no baseline; review {CANDIDATE_PATH} from a passing `--report drift` run, then use `entroping report promote-drift-baseline`"
                );
                let sides = [json!({}), json!({"tests": current.len()})];
                findings.add("missing_baseline", Severity::Warning, message, sides);
            }
        }
        let mut baseline_path = BASELINE_PATH.to_owned();
        if let Some((reviewed, recorded)) = &self.routes {
            baseline_path += &format!("; dependency={DEPENDENCY_BASELINE_PATH}");
            findings.compare_routes(reviewed, recorded);
        }
        DriftReport {
            project: report.project.clone(),
            environment: report.environment.clone(),
            generated_at: report.generated_at.clone(),
            baseline_path,
            summary: DriftSummary {
                baseline_tests: self.tests.as_ref().map_or(0, BTreeMap::len),
                current_tests: current.len(),
                findings: findings.list.len(),
                drifted: findings.list.len(),
                missing_baseline: self.tests.is_none(),
            },
            findings: findings.list,
        }
    }

    /// Tests that this run did not select keep their reviewed entries.
    pub fn candidate(
        self,
        project: &Project,
        report: &RunReport,
        current: Vec<BaselineTest>,
    ) -> Baseline {
        let mut tests = self.tests.unwrap_or_default();
        tests.retain(|path, _| project.path(path).is_file());
        tests.extend(current.into_iter().map(|test| (test.path.clone(), test)));
        Baseline {
            project: report.project.clone(),
            environment: report.environment.clone(),
            tests: tests.into_values().collect(),
        }
    }
}

fn reviewed_routes(baseline: DependencyBaseline) -> Result<BTreeSet<DependencyRoute>> {
    let normalized = |(route, number): (DependencyRoute, usize)| {
        if !route.path_template.starts_with('/') || route.path_template.contains(['?', '#', '\\']) {
            return Err(Diagnostic::new(
                format!(
                    "route {number} of {DEPENDENCY_BASELINE_PATH} has an invalid `path_template`"
                ),
                "give a path such as /charges/{id}, with no query",
            ));
        }
        Ok(DependencyRoute {
            destination_host: route.destination_host.trim().to_lowercase(),
            method: route.method.trim().to_uppercase(),
            path_template: route.path_template,
        })
    };
    baseline.routes.into_iter().zip(1..).map(normalized).collect()
}

/// The dependencies' routes as `map` shows them, and the target's if the baseline names its host.
fn recorded_routes(
    project: &Project,
    reviewed: &BTreeSet<DependencyRoute>,
) -> Result<BTreeSet<DependencyRoute>> {
    let mut routes = BTreeSet::new();
    let Some(store) = Store::open_if_present(project)? else { return Ok(routes) };
    let hosts: BTreeSet<_> = reviewed.iter().map(|route| &route.destination_host).collect();
    for session in store.sessions()? {
        survey(&store, &session, |Surveyed { exchange, is_target, is_noise, .. }| {
            let Route { host, method, template, .. } = Route::of(&exchange.call);
            if !is_noise && (!is_target || hosts.contains(&host)) {
                routes.insert(DependencyRoute {
                    destination_host: host,
                    method,
                    path_template: template,
                });
            }
            Ok(())
        })?;
    }
    Ok(routes)
}
