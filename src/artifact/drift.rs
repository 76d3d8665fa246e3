//! Drift: the reviewed baselines, and the report of how a run differs from them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::run::{Fingerprint, Status};
use super::{Artifact, Severity};

pub const BASELINE_PATH: &str = ".entroping/drift-baseline.json";
pub const DEPENDENCY_BASELINE_PATH: &str = ".entroping/dependency-baseline.json";
pub const CANDIDATE_PATH: &str = "reports/drift-baseline.candidate.json";
pub const DRIFT_REPORT_PATH: &str = "reports/drift.json";

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Baseline {
    #[serde(default)]
    pub project: String,
    #[serde(default)]
    pub environment: String,
    /// Sorted by path.
    pub tests: Vec<BaselineTest>,
}

impl Artifact for Baseline {
    const VERSION: &'static str = "entroping.drift-baseline.v1";
    const MADE_BY: &'static str = "entroping run --report drift";
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct BaselineTest {
    pub path: String,
    pub status: Status,
    pub exit_code: i32,
    #[serde(default)]
    pub duration_ms: Option<u64>,
    #[serde(default)]
    pub rule_ids: Vec<String>,
    /// The file's last response.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<Fingerprint>,
    /// The responses before it, by the number of their request, from 1.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier_responses: BTreeMap<usize, Fingerprint>,
}

/// Written by hand.
#[derive(Deserialize)]
pub struct DependencyBaseline {
    pub routes: Vec<DependencyRoute>,
}

impl Artifact for DependencyBaseline {
    const VERSION: &'static str = "entroping.dependency-baseline.v1";
    const MADE_BY: &'static str = "entroping map --export md";
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct DependencyRoute {
    pub destination_host: String,
    pub method: String,
    pub path_template: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct DriftReport {
    pub project: String,
    pub environment: String,
    pub generated_at: String,
    pub baseline_path: String,
    pub summary: DriftSummary,
    pub findings: Vec<DriftFinding>,
}

impl Artifact for DriftReport {
    const VERSION: &'static str = "entroping.drift-report.v1";
    const MADE_BY: &'static str = "entroping run --report drift";
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct DriftSummary {
    pub baseline_tests: usize,
    pub current_tests: usize,
    pub findings: usize,
    /// The same as `findings`.
    pub drifted: usize,
    pub missing_baseline: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct DriftFinding {
    pub kind: String,
    pub severity: Severity,
    /// A test, `*`, or `dependency:HOST METHOD TEMPLATE`.
    pub path: String,
    pub message: String,
    pub baseline: Map<String, Value>,
    pub current: Map<String, Value>,
}

#[test]
fn the_schemas_are_current() {
    super::schemas::assert_is_current::<Baseline>();
    super::schemas::assert_is_current::<DriftReport>();
}
