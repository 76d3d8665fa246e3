//! `report gate-coverage` and `report gate-injection`, from the matcher that a run uses.

use std::collections::HashMap;

use super::Report;
use super::policy::{gate_table, row};
use crate::artifact::policy::{
    CoverageSummary, CoveredGate, GateCoverage, GateInjection, InjectedGate, InjectionStatus,
    InjectionSummary, InjectionTarget, MatchedTest, RequestLine,
};
use crate::diagnostic::Result;
use crate::document::{Document, Text};
use crate::hurl::{Mask, TestFile};
use crate::policy::{GateMatch, POLICY_PATH, Policy};
use crate::terminal::count;

pub fn coverage(policy: &Policy, files: &[TestFile], mask: &mut Mask) -> Result<GateCoverage> {
    let mut tests = HashMap::<_, Vec<_>>::new();
    for file in files {
        file.check_syntax()?;
        let lines = request_lines(file, mask);
        for GateMatch { gate, requests, .. } in policy.gates_for(file) {
            tests.entry(&gate.id).or_default().push(MatchedTest {
                path: file.path.clone(),
                tags: file.metadata.tags.clone(),
                operation_id: file.metadata.get("operation_id").cloned(),
                exchanges: requests.iter().map(|&index| lines[index].clone()).collect(),
            });
        }
    }
    let summary = CoverageSummary {
        total_gates: policy.gates.len(),
        matched_gates: tests.len(),
        unmatched_gates: policy.gates.len() - tests.len(),
        total_tests: files.len(),
        total_test_matches: tests.values().map(Vec::len).sum(),
    };
    let gates = policy.gates.iter().map(|gate| {
        let tests = tests.remove(&gate.id).unwrap_or_default();
        CoveredGate { gate: row(gate), matched: !tests.is_empty(), tests }
    });
    let (project, config_path) = (policy.project.clone(), POLICY_PATH.into());
    Ok(GateCoverage { project, config_path, summary, gates: gates.collect() })
}

pub(super) fn request_lines(file: &TestFile, mask: &mut Mask) -> Vec<RequestLine> {
    let lines = file.requests.iter().map(|request| RequestLine {
        method: request.method.clone(),
        path: mask.text(request.path()),
    });
    lines.collect()
}

impl Report for GateCoverage {
    fn document(&self) -> Document {
        let CoverageSummary { total_gates, matched_gates, total_tests, .. } = self.summary;
        let mut document = Document::new(format!("Gate coverage of {}", self.project));
        document.paragraph(format!(
            "Gates that apply to a test: {matched_gates} of {total_gates}, over {}. Nothing was run.",
            count(total_tests, "test")
        ));
        let gates = self.gates.iter().map(|it| (&it.gate, Text::figure(it.tests.len())));
        gate_table(&mut document, "Tests", gates);
        let unmatched = self.gates.iter().filter(|covered| !covered.matched);
        let rows = unmatched.map(|it| [&it.gate.id, &it.gate.condition].map(Text::code));
        document.section("Gates with no matching test", ["Gate", "No request meets"], rows);
        for covered in &self.gates {
            let rows = covered.tests.iter().map(|test| {
                let requests = test.exchanges.iter().map(|it| format!("{} {}", it.method, it.path));
                let operation = Text::codes(&test.operation_id);
                [Text::code(&test.path), Text::codes(&test.tags), operation, Text::codes(requests)]
            });
            let heading = format!("Tests under {}", covered.gate.id);
            document.section(&heading, ["Test", "Tags", "Operation", "Requests"], rows);
        }
        document
    }
}

/// Refuses the known failures that would stop a run of these files.
pub fn injection(policy: &Policy, files: &[TestFile]) -> Result<GateInjection> {
    policy.refuse_expired_failures()?;
    let mut targets = Vec::new();
    for file in files {
        file.check_syntax()?;
        let matches = policy.gates_for(file);
        policy.refuse_unmatched_failures(&file.path, &matches)?;
        let gates = matches.iter().map(|&GateMatch { gate, known_failure, .. }| InjectedGate {
            gate: row(gate),
            status: known_failure
                .map_or(InjectionStatus::WouldInject, |_| InjectionStatus::KnownFailure),
            issue_id: known_failure.map(|known| known.issue_id.clone()),
            expires: known_failure.map(|known| known.expires.clone()),
            reason: known_failure.map(|known| known.reason.clone()),
        });
        targets.push(InjectionTarget {
            path: file.path.clone(),
            tags: file.metadata.tags.clone(),
            operation_id: file.metadata.get("operation_id").cloned(),
            gates: gates.collect(),
        });
    }
    let gates = || targets.iter().flat_map(|target| &target.gates);
    let total = |status| gates().filter(|gate| gate.status == status).count();
    let summary = InjectionSummary {
        total_targets: targets.len(),
        total_would_inject: total(InjectionStatus::WouldInject),
        total_known_failures: total(InjectionStatus::KnownFailure),
    };
    let (project, config_path) = (policy.project.clone(), POLICY_PATH.into());
    Ok(GateInjection { project, config_path, summary, targets })
}

impl Report for GateInjection {
    fn document(&self) -> Document {
        let mut document = Document::new(format!("Gate injection in {}", self.project));
        document.paragraph(format!(
            "A run would add {} to {}, and skip {}. Nothing was run or changed.",
            count(self.summary.total_would_inject, "gate"),
            count(self.summary.total_targets, "test"),
            count(self.summary.total_known_failures, "known failure"),
        ));
        for target in &self.targets {
            let gates = target.gates.iter().map(|injected| {
                let status = match (&injected.issue_id, &injected.expires, &injected.reason) {
                    (Some(issue), Some(expires), Some(reason)) => {
                        format!("skipped until {expires} as known failure {issue}: {reason}")
                    }
                    _ => "would inject".into(),
                };
                (&injected.gate, status.into())
            });
            gate_table(document.heading(&target.path), "Status", gates);
        }
        document
    }
}
