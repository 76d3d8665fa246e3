//! The audit as people read it: what needs attention first, and the whole matrix last.

use crate::artifact::openapi::{
    BreakingDiff, DependencyAudit, ObservedRoute, OpenApiAudit, TrafficAudit,
};
use crate::document::{Document, Text};
use crate::terminal::count;

pub fn document(audit: &OpenApiAudit) -> Document {
    let mut document = Document::new("OpenAPI audit");
    let summary = &audit.summary;
    document.paragraph(format!(
        "Status: {}. Tests cover {} of {}; {} missing, {} ambiguous, {}.",
        audit.status,
        summary.covered_operations,
        count(summary.total_operations, "operation"),
        summary.missing_operations,
        summary.ambiguous_operations,
        count(summary.stale_references, "stale reference"),
    ));
    if !audit.findings.is_empty() {
        let rows = audit.findings.iter().map(|it| {
            [Text::code(&it.code), Text::code(&it.operation_id), route(&it.method, &it.path)]
        });
        document
            .heading("Operations without a test")
            .table(["Finding", "Operation", "Route"], rows);
        document.paragraph(Text::code("entroping architect build --new") + " writes them.");
    }
    if !audit.stale_references.is_empty() {
        let rows = audit
            .stale_references
            .iter()
            .map(|it| [Text::code(&it.operation_id), Text::code(&it.test_path)]);
        document.heading("Stale references").table(["Operation that is gone", "Test"], rows);
    }
    audit.openapi_diff.iter().for_each(|it| changes(&mut document, &it.payload));
    audit.traffic_routes.iter().for_each(|it| traffic(&mut document, &it.payload));
    audit.dependencies.iter().for_each(|it| dependency(&mut document, it));
    let rows = audit.operation_matrix.iter().map(|row| {
        let (status, negatives) =
            (row.status.to_string().into(), Text::figure(row.negative_tests.len()));
        [
            Text::code(&row.operation_id),
            route(&row.method, &row.path),
            status,
            Text::codes(&row.tests),
            negatives,
        ]
    });
    document
        .heading("Operation matrix")
        .table(["Operation", "Route", "Status", "Tests", "Negative tests"], rows);
    document
}

fn changes(
    document: &mut Document,
    BreakingDiff { base_ref, summary, findings, .. }: &BreakingDiff,
) {
    document.heading(format!("Changes since {}", base_ref.as_deref().unwrap_or_default()));
    document.paragraph(format!(
        "{}. Operations: {} added, {} modified, {} renamed, {} removed, {} unchanged.",
        count(summary.breaking_findings, "breaking change"),
        summary.added,
        summary.modified,
        summary.renamed,
        summary.removed,
        summary.unchanged,
    ));
    let rows = findings.iter().map(|change| {
        let it = &change.finding;
        let what = Text::from(format!("{} ", it.message)) + Text::codes(&change.evidence);
        [
            it.severity.to_string().into(),
            Text::code(&it.code),
            Text::code(&it.operation_id),
            what,
            Text::figure(change.test_paths.len()),
        ]
    });
    document.table(["Severity", "Finding", "Operation", "Change", "Tests"], rows);
}

fn traffic(document: &mut Document, audit: &TrafficAudit) {
    let row = |status: &str, it: &ObservedRoute| {
        let (calls, failures) = (Text::figure(it.call_count), Text::figure(it.failure_count));
        [
            route(&it.method, &it.path_template),
            status.into(),
            calls,
            failures,
            Text::codes(&it.operation_ids),
        ]
    };
    let rows = (audit.undocumented_routes.iter().map(|it| row("undocumented", it)))
        .chain(audit.ambiguous_routes.iter().map(|it| row("ambiguous", it)))
        .chain(audit.documented_routes.iter().map(|it| row("documented", it)));
    document
        .heading("Recorded routes")
        .table(["Route", "In the spec", "Calls", "Failures", "Operations"], rows);
    document.heading("Operations never recorded");
    document.list(audit.spec_only_routes.iter().map(|it| route(&it.method, &it.path_template)));
}

fn dependency(document: &mut Document, audit: &DependencyAudit) {
    document.heading(format!("Dependency {}", audit.name));
    let Some(spec) = &audit.spec else {
        document.paragraph(
            "Not checked: its spec is a URL, which is never fetched. Give the path of a copy.",
        );
        return;
    };
    let (calls, stubs) = (
        count(audit.calls_checked as usize, "recorded call"),
        count(audit.mocks_checked as usize, "stub"),
    );
    document.paragraph(
        Text::from(format!("Mismatches in {calls} and {stubs}, against ")) + Text::code(spec) + ":",
    );
    let rows = audit.findings.iter().map(|it| {
        [Text::code(&it.source), route(&it.method, &it.path), it.message.as_str().into()]
    });
    document.table(["Source", "Route", "Mismatch"], rows);
}

fn route(method: &str, path: &str) -> Text {
    Text::code(format!("{method} {path}"))
}
