//! `report artifact-manifest`: the size and checksum of each standard report.

use super::audit_chain::Chain;
use super::refuse_links;
use crate::artifact::drift::DRIFT_REPORT_PATH;
use crate::artifact::evidence::{ArtifactManifest, ListedFile, ManifestSummary, MissingFile};
use crate::artifact::run::{HTML_REPORT_PATH, JSON_REPORT_PATH, JUNIT_REPORT_PATH};
use crate::artifact::{self, MAX_BYTES};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{ChangeSet, Project};

pub(super) const JUNIT_VERSION: &str = "junit.xml";
pub(super) const HTML_VERSION: &str = "entroping.run-report.html";

/// Kind, path, and the version of a file that does not state its own. Sorted by path.
const EXPECTED: [(&str, &str, Option<&str>); 8] = [
    ("agent_bundle", "reports/agent-bundle.json", None),
    ("drift_json", DRIFT_REPORT_PATH, None),
    ("sarif", "reports/entroping.sarif", Some("SARIF 2.1.0")),
    ("junit", JUNIT_REPORT_PATH, Some(JUNIT_VERSION)),
    ("review_summary", "reports/review-summary.md", Some("entroping.review-summary.md")),
    ("run_html", HTML_REPORT_PATH, Some(HTML_VERSION)),
    ("run_json", JSON_REPORT_PATH, None),
    ("run_plan", "reports/run-plan.json", None),
];

/// Writes the manifest to `output` together with its line in the audit chain.
pub fn write(project: &Project, output: &str) -> Result<ArtifactManifest> {
    let (mut artifacts, mut missing_artifacts) = (Vec::new(), Vec::new());
    for (kind, path, version) in EXPECTED {
        if path == output {
            let cause = format!("the manifest lists {path}, so it cannot replace it");
            return Err(Diagnostic::new(cause, "give --output another path"));
        }
        refuse_links(project, path)?;
        let Some(bytes) = project.read_bytes(path, MAX_BYTES)? else {
            missing_artifacts.push(MissingFile { kind, path });
            continue;
        };
        let stated = if version.is_none() { stated_version(path, &bytes)? } else { None };
        artifacts.push(ListedFile::new(kind, path, version.or(stated.as_deref()), &bytes));
    }
    let summary = ManifestSummary {
        total_expected: EXPECTED.len(),
        total_present: artifacts.len(),
        total_missing: missing_artifacts.len(),
    };
    let (chain, mut changes) = (Chain::open(project)?, ChangeSet::default());
    let audit = chain.append(output, summary, &artifacts, &mut changes);
    let manifest = ArtifactManifest { summary, artifacts, missing_artifacts, audit };
    changes.write(output, artifact::to_json(&manifest));
    changes.apply(project)?;
    Ok(manifest)
}

fn stated_version(path: &str, bytes: &[u8]) -> Result<Option<String>> {
    artifact::version_of(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        Diagnostic::new(
            format!("{path} is not a JSON report: {error}"),
            "write it again, or remove it",
        )
    })
}
