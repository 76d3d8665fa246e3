//! The manifest under `reports/approvals/` that ties generated files to the records behind them.

use entroping_proxy::{Call, Exchange};

use crate::artifact::traffic::{
    ApprovalManifest, ApprovalSource, ApprovedFile, FileKind, Workflow,
};
use crate::artifact::{self, sha256};
use crate::diagnostic::Result;
use crate::project::ChangeSet;
use crate::traffic::counts::Redactions;
use crate::traffic::{Route, confidence, exits};

/// The records that a generator used.
#[derive(Default)]
pub struct Approval {
    redactions: Redactions,
    fingerprints: Vec<String>,
    /// Those of low confidence.
    doubted: Vec<(Route, Call)>,
}

impl Approval {
    pub fn add(&mut self, exchange @ Exchange { call, content }: &Exchange) {
        let stored = postcard::to_stdvec(&(call, content)).expect("it was read in this form");
        self.fingerprints.push(sha256(stored));
        if !call.doubts.is_empty() {
            self.doubted.push((Route::of_exchange(exchange), call.clone()));
        }
        self.redactions.add(call);
    }

    /// For a dry run: a line for each kind of redaction, with its count.
    pub fn redaction_lines(&self) -> Vec<String> {
        let all = self.redactions.counts();
        let counts = [
            all.header_categories,
            all.query_categories,
            all.body_categories,
            all.body_summary_categories,
        ];
        counts.iter().flatten().map(|row| format!("{}: {}", row.category, row.count)).collect()
    }

    pub fn require_high_confidence(&self) -> Result<()> {
        confidence::require_high(self.doubted.iter().map(|(route, call)| (route.clone(), call)))
    }

    /// Adds `reports/approvals/STEM.json`, which lists the files now in `changes`, and returns its
    /// path. `name` is the flow's. None of the files will be written if one exposes a secret.
    pub fn write(
        &self,
        workflow: Workflow,
        name: &str,
        stem: &str,
        changes: &mut ChangeSet,
    ) -> String {
        changes.inspect_with(exits::require_no_secrets);
        let kind = match workflow {
            Workflow::FreezeHurl => FileKind::Hurl,
            Workflow::FreezeWiremock => FileKind::Wiremock,
            Workflow::DependencyMap => FileKind::DependencyMap,
        };
        let artifacts = changes.files().map(|(path, bytes)| ApprovedFile {
            kind,
            path: path.into(),
            size_bytes: bytes.len(),
            sha256: sha256(bytes),
        });
        let source = ApprovalSource {
            session_name: name.into(),
            session_id: sha256(format!("{name}\n{}", self.fingerprints.join("\n"))),
            record_count: self.fingerprints.len(),
            record_fingerprints: self.fingerprints.clone(),
        };
        let redaction = self.redactions.counts();
        let manifest =
            ApprovalManifest { workflow, source, redaction, artifacts: artifacts.collect() };
        let path = format!("reports/approvals/{stem}.json");
        changes.write(&path, artifact::to_json(&manifest));
        path
    }
}
