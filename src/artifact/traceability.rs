//! `entroping.traceability-report.v1`: which tests cover which stories.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Artifact;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Traceability {
    pub summary: TraceSummary,
    /// Sorted by id, and each list in a story is sorted too.
    pub stories: Vec<TracedStory>,
    pub findings: Vec<TraceFinding>,
}

impl Artifact for Traceability {
    const VERSION: &'static str = "entroping.traceability-report.v1";
    const MADE_BY: &'static str =
        "entroping report traceability --output json > reports/traceability.json";
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct TraceSummary {
    pub stories: usize,
    pub findings: usize,
    pub passed: bool,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct TracedStory {
    pub story_id: String,
    pub test_paths: BTreeSet<String>,
    #[serde(default)]
    pub story_paths: BTreeSet<String>,
    #[serde(default)]
    pub titles: BTreeSet<String>,
    #[serde(default)]
    pub owners: BTreeSet<String>,
    #[serde(default)]
    pub doc_urls: BTreeSet<String>,
    #[serde(default)]
    pub tags: BTreeSet<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct TraceFinding {
    pub kind: TraceKind,
    pub message: String,
    pub test_path: Option<String>,
    pub story_path: Option<String>,
    pub doc_url: Option<String>,
    #[serde(default)]
    pub story_ids: Vec<String>,
    /// For annotations. v1 has no such field.
    #[serde(skip)]
    pub line: Option<usize>,
}

// Findings are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TraceKind {
    UnsafeStoryPath,
    MalformedStoryMetadata,
    MissingStoryId,
    DuplicateDocUrl,
    DuplicateStoryId,
    MissingStory,
    StoryWithoutTests,
}

display_as_serialized!(TraceKind);

#[test]
fn the_schema_is_current() {
    super::schemas::assert_is_current::<Traceability>();
}
