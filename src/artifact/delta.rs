//! `entroping.run-delta-report.v1`: how one run differs from another.

use schemars::JsonSchema;
use serde::Serialize;

use super::run::Status;
use super::{Artifact, Verdict};

/// Each list is sorted by path.
#[derive(Serialize, JsonSchema)]
pub struct RunDelta {
    /// `fail` if a failure was added or changed.
    pub status: Verdict,
    pub base: DeltaSide,
    pub current: DeltaSide,
    pub summary: DeltaSummary,
    #[serde(flatten)]
    pub changes: Changes,
}

impl Artifact for RunDelta {
    const VERSION: &'static str = "entroping.run-delta-report.v1";
    const MADE_BY: &'static str = "entroping report delta --output json";
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Changes {
    pub added_failures: Vec<FailureDelta>,
    pub resolved_failures: Vec<FailureDelta>,
    /// Failed in both runs, with another status, exit code or set of gates.
    pub changed_failures: Vec<FailureDelta>,
    pub unchanged_failures: Vec<FailureDelta>,
    /// Failed in the base run, and not part of the current one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_failures: Vec<FailureDelta>,
    pub latency_deltas: Vec<LatencyDelta>,
    pub policy_gate_deltas: Vec<GateDelta>,
}

#[derive(Serialize, JsonSchema)]
pub struct DeltaSide {
    pub project: String,
    pub environment: String,
    pub generated_at: String,
    pub total: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct DeltaSummary {
    pub base_total: usize,
    pub current_total: usize,
    pub added_failures: usize,
    pub resolved_failures: usize,
    pub changed_failures: usize,
    pub unchanged_failures: usize,
    pub latency_deltas: usize,
    pub policy_gate_deltas: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct FailureDelta {
    pub path: String,
    pub base_status: Option<Status>,
    pub current_status: Option<Status>,
    pub base_exit_code: Option<i32>,
    pub current_exit_code: Option<i32>,
    pub base_rule_ids: Vec<String>,
    pub current_rule_ids: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LatencyDelta {
    pub path: String,
    pub base_duration_ms: u64,
    pub current_duration_ms: u64,
    pub delta_ms: i64,
}

/// For a test in both runs: the gates that apply to it in only one.
#[derive(Serialize, JsonSchema)]
pub struct GateDelta {
    pub path: String,
    pub added_rule_ids: Vec<String>,
    pub resolved_rule_ids: Vec<String>,
}

#[test]
fn the_schema_is_current() {
    super::schemas::assert_is_current::<RunDelta>();
}
