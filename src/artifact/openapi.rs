//! What `architect audit` finds when it holds tests, traffic and history against an OpenAPI file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Artifact, Nested, Severity, Verdict};

const MADE_BY: &str = "entroping architect audit --output json > reports/openapi-audit.json";

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct OpenApiAudit {
    /// Fails on an error among the findings, or on a nested report that fails.
    pub status: Verdict,
    pub summary: Coverage,
    /// In the order of the spec.
    pub operation_matrix: Vec<OperationRow>,
    pub findings: Vec<Finding>,
    pub stale_references: Vec<StaleReference>,
    /// Null when nothing has been recorded.
    pub traffic_routes: Option<Nested<TrafficAudit>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openapi_diff: Option<Nested<BreakingDiff>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<DependencyAudit>,
}

impl Artifact for OpenApiAudit {
    const VERSION: &'static str = "entroping.openapi-audit.v1";
    const MADE_BY: &'static str = MADE_BY;
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Coverage {
    pub total_operations: usize,
    /// With the ambiguous ones.
    pub covered_operations: usize,
    #[serde(default)]
    pub missing_operations: usize,
    #[serde(default)]
    pub ambiguous_operations: usize,
    #[serde(default)]
    pub stale_references: usize,
    #[serde(default)]
    pub happy_path_covered_operations: usize,
    #[serde(default)]
    pub auth_negative_covered_operations: usize,
    #[serde(default)]
    pub validation_negative_covered_operations: usize,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct OperationRow {
    pub operation_id: String,
    pub method: String,
    pub path: String,
    pub status: OperationStatus,
    pub tests: Vec<String>,
    #[serde(default)]
    pub negative_tests: Vec<String>,
    #[serde(default)]
    pub auth_negative_tests: Vec<String>,
    #[serde(default)]
    pub validation_negative_tests: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OperationStatus {
    Covered,
    Uncovered,
    /// Several tests name it in their `operation_id`.
    Ambiguous,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub operation_id: String,
    pub method: String,
    pub path: String,
    pub message: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct StaleReference {
    pub operation_id: String,
    pub test_path: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct TrafficAudit {
    /// Fails on an undocumented route.
    pub status: Verdict,
    pub summary: RouteCounts,
    pub documented_routes: Vec<ObservedRoute>,
    #[serde(default)]
    pub ambiguous_routes: Vec<ObservedRoute>,
    pub undocumented_routes: Vec<ObservedRoute>,
    pub spec_only_routes: Vec<UnobservedRoute>,
}

impl Artifact for TrafficAudit {
    const VERSION: &'static str = "entroping.traffic-openapi-audit.v1";
    const MADE_BY: &'static str = MADE_BY;
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct RouteCounts {
    pub documented_routes: usize,
    #[serde(default)]
    pub ambiguous_routes: usize,
    pub undocumented_routes: usize,
    pub spec_only_routes: usize,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ObservedRoute {
    pub method: String,
    pub path_template: String,
    pub call_count: u64,
    /// Calls answered with 400 or above.
    pub failure_count: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operation_ids: Vec<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct UnobservedRoute {
    pub method: String,
    pub path_template: String,
    pub operation_id: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct BreakingDiff {
    /// Fails on an error.
    pub status: Verdict,
    pub base_ref: Option<String>,
    pub summary: ChangeCounts,
    pub findings: Vec<Change>,
}

impl Artifact for BreakingDiff {
    const VERSION: &'static str = "entroping.openapi-breaking-diff.v1";
    const MADE_BY: &'static str = MADE_BY;
}

/// The first five count operations, and the rest findings.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct ChangeCounts {
    pub added: usize,
    pub modified: usize,
    pub renamed: usize,
    pub removed: usize,
    pub unchanged: usize,
    pub breaking_findings: usize,
    pub warnings: usize,
    pub informational: usize,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Change {
    #[serde(flatten)]
    pub finding: Finding,
    pub base_operation_id: Option<String>,
    pub base_method: Option<String>,
    pub base_path: Option<String>,
    pub evidence: Vec<String>,
    pub test_paths: Vec<String>,
}

/// One entry of the policy's `dependencies`, held against recorded calls and mocks.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct DependencyAudit {
    pub name: String,
    /// Null for a URL, which is never fetched.
    pub spec: Option<String>,
    pub status: Verdict,
    pub calls_checked: u64,
    pub mocks_checked: u64,
    pub findings: Vec<Mismatch>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct Mismatch {
    /// `traffic`, or the path of a mapping.
    pub source: String,
    pub method: String,
    pub path: String,
    pub code: String,
    pub message: String,
}

display_as_serialized!(OperationStatus);

#[test]
fn the_schemas_are_current() {
    super::schemas::assert_is_current::<OpenApiAudit>();
    super::schemas::assert_is_current::<TrafficAudit>();
    super::schemas::assert_is_current::<BreakingDiff>();
}
