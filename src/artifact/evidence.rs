//! Lists of files with their checksums: the failure bundle, the artifact manifest and its log.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Artifact;
use super::policy::RequestLine;
use super::run::{Status, Summary};

#[derive(Serialize, JsonSchema)]
pub struct FailureBundle {
    pub project: String,
    pub environment: String,
    /// When the run was.
    pub generated_at: String,
    pub summary: Summary,
    pub failed_tests: Vec<FailedTest>,
    /// Sorted by path, which is relative to the bundle.
    pub artifacts: Vec<BundledFile>,
}

impl Artifact for FailureBundle {
    const VERSION: &'static str = "entroping.failure-bundle.v1";
    const MADE_BY: &'static str = "entroping report failure-bundle";
}

#[derive(Serialize, JsonSchema)]
pub struct HurlMetadata {
    pub tests: Vec<FailedTest>,
}

impl Artifact for HurlMetadata {
    const VERSION: &'static str = "entroping.hurl-metadata.v1";
    const MADE_BY: &'static str = FailureBundle::MADE_BY;
}

#[derive(Serialize, JsonSchema)]
pub struct FailedTest {
    pub path: String,
    pub status: Status,
    pub rule_ids: Vec<String>,
    pub tags: Vec<String>,
    pub metadata: BTreeMap<String, String>,
    pub exchanges: Vec<RequestLine>,
}

#[derive(Serialize, JsonSchema)]
pub struct BundledFile {
    #[serde(flatten)]
    pub file: ListedFile,
    /// Where in the project it came from, or `generated`.
    pub source_path: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct ListedFile {
    pub kind: String,
    pub path: String,
    pub schema_version: Option<String>,
    pub size_bytes: usize,
    pub sha256: String,
}

impl ListedFile {
    pub fn new(kind: &str, path: &str, schema_version: Option<&str>, content: &[u8]) -> Self {
        Self {
            kind: kind.into(),
            path: path.into(),
            schema_version: schema_version.map(String::from),
            size_bytes: content.len(),
            sha256: super::sha256(content),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ArtifactManifest {
    pub summary: ManifestSummary,
    /// Sorted by path.
    pub artifacts: Vec<ListedFile>,
    /// Sorted by path.
    pub missing_artifacts: Vec<MissingFile>,
    pub audit: Audit,
}

impl Artifact for ArtifactManifest {
    const VERSION: &'static str = "entroping.report-artifact-manifest.v1";
    const MADE_BY: &'static str = "entroping report artifact-manifest";
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
pub struct ManifestSummary {
    pub total_expected: usize,
    pub total_present: usize,
    pub total_missing: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct MissingFile {
    pub kind: &'static str,
    pub path: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Audit {
    pub chain_path: &'static str,
    pub verification: Verification,
    /// The line that was added. A broken chain gets none.
    #[schemars(with = "Option<AuditEvent>")]
    pub event: Option<serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct Verification {
    pub status: ChainStatus,
    /// The sound lines, with the one just added.
    pub checked_events: usize,
    pub latest_event_hash: Option<String>,
    pub diagnostics: Vec<String>,
}

#[derive(PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChainStatus {
    Verified,
    Broken,
}

/// One line of the audit chain.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct AuditEvent {
    pub event_type: String,
    /// From 1.
    pub sequence: usize,
    pub generated_at: String,
    pub previous_event_hash: Option<String>,
    pub command: AuditedCommand,
    pub summary: ManifestSummary,
    pub artifacts: Vec<ListedFile>,
    /// SHA-256 of the other fields as JSON: keys sorted, no spaces, non-ASCII as `\uXXXX`.
    pub event_hash: String,
}

impl Artifact for AuditEvent {
    const VERSION: &'static str = "entroping.report-audit-event.v1";
    const MADE_BY: &'static str = ArtifactManifest::MADE_BY;
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct AuditedCommand {
    pub name: String,
    pub output_path: String,
}

#[test]
fn the_schemas_are_current() {
    super::schemas::assert_is_current::<FailureBundle>();
    super::schemas::assert_is_current::<HurlMetadata>();
    super::schemas::assert_is_current::<ArtifactManifest>();
    super::schemas::assert_is_current::<AuditEvent>();
}
