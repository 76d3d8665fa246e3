//! What is published about recorded traffic: counts and digests, never values.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Artifact;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CaptureSummary {
    pub summary: CaptureTotals,
    /// Oldest first, one for each run of `watch` that stored something.
    pub sessions: Vec<SessionSummary>,
    #[serde(flatten)]
    pub counts: CaptureCounts,
}

impl Artifact for CaptureSummary {
    const VERSION: &'static str = "entroping.capture-summary.v1";
    const MADE_BY: &'static str = "entroping report capture-summary --output json";
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CaptureTotals {
    pub total_records: u64,
    pub total_sessions: usize,
    /// Records that went through the redactor. The store takes no others.
    pub redacted_records: u64,
    pub unredacted_records: u64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct SessionSummary {
    /// As `--session` takes it.
    pub id: String,
    pub started_at: String,
    pub ended_at: String,
    pub record_count: u64,
    pub primary_host: String,
    #[serde(flatten)]
    pub counts: CaptureCounts,
}

/// Each list is sorted by count, descending, and then by label.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CaptureCounts {
    pub methods: Vec<LabelCount>,
    pub hosts: Vec<LabelCount>,
    pub dependency_targets: Vec<LabelCount>,
    pub status_families: Vec<LabelCount>,
    pub redaction_categories: Vec<LabelCount>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct LabelCount {
    pub label: String,
    pub count: u64,
}

/// Evidence for a reviewer of generated files. It approves nothing by itself.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ApprovalManifest {
    pub workflow: Workflow,
    pub source: ApprovalSource,
    pub redaction: RedactionCounts,
    pub artifacts: Vec<ApprovedFile>,
}

impl Artifact for ApprovalManifest {
    const VERSION: &'static str = "entroping.traffic-artifact-approval.v1";
    const MADE_BY: &'static str = "entroping freeze --name NAME";
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Workflow {
    FreezeHurl,
    FreezeWiremock,
    DependencyMap,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ApprovalSource {
    pub session_name: String,
    /// SHA-256 of the name and the fingerprints, joined by newlines.
    pub session_id: String,
    pub record_count: usize,
    /// SHA-256 of each stored exchange.
    pub record_fingerprints: Vec<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct RedactionCounts {
    pub total_records: usize,
    /// Records that went through the redactor. The store takes no others.
    pub redacted_records: usize,
    pub unredacted_records: usize,
    pub low_confidence_records: usize,
    pub request_count: usize,
    pub response_count: usize,
    pub header_categories: Vec<CategoryCount>,
    pub query_categories: Vec<CategoryCount>,
    pub body_categories: Vec<CategoryCount>,
    pub body_summary_categories: Vec<CategoryCount>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct CategoryCount {
    pub category: String,
    pub count: u64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ApprovedFile {
    pub kind: FileKind,
    pub path: String,
    pub size_bytes: usize,
    pub sha256: String,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Hurl,
    Wiremock,
    DependencyMap,
}

#[test]
fn the_schemas_are_current() {
    super::schemas::assert_is_current::<CaptureSummary>();
    super::schemas::assert_is_current::<ApprovalManifest>();
}
