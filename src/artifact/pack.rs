//! `entroping.policy-pack-self-test.v1`: whether a policy pack is what its manifest says.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Artifact, Verdict};

#[derive(Serialize, JsonSchema)]
pub struct PackReport {
    /// Always `policy-pack-verification`.
    pub artifact_type: &'static str,
    pub status: Verdict,
    pub pack_path: String,
    pub pack_id: Option<String>,
    pub entrypoint: Option<String>,
    /// Sorted.
    pub gate_ids: Vec<String>,
    /// Sorted.
    pub final_gate_ids: Vec<String>,
    /// Up to the first that failed.
    pub checks: Vec<PackCheck>,
}

impl Artifact for PackReport {
    const VERSION: &'static str = "entroping.policy-pack-self-test.v1";
    const MADE_BY: &'static str = "entroping config test-policy-pack --output json";
}

#[derive(Serialize, JsonSchema)]
pub struct PackCheck {
    pub id: &'static str,
    pub status: Verdict,
    pub message: String,
}

#[test]
fn the_schema_is_current() {
    super::schemas::assert_is_current::<PackReport>();
}
