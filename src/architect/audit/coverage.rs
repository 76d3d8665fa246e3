//! The operation matrix: which tests call which operations.

use std::collections::{BTreeSet, HashMap};

use crate::architect::generate::{AUTH_CATEGORY, SOURCE};
use crate::artifact::openapi::{
    Coverage, Finding, OpenApiAudit, OperationRow, OperationStatus, StaleReference,
};
use crate::artifact::{Severity, Verdict};
use crate::hurl::TestFile;
use crate::openapi::{Operation, Router, Spec};

/// `tests` are sorted by path.
pub fn audit(spec: &Spec, router: &Router<'_>, tests: &[TestFile]) -> OpenApiAudit {
    let by_id: HashMap<_, _> = spec.operations.iter().map(|it| &it.id).zip(0..).collect();
    let mut rows: Vec<_> = spec.operations.iter().map(empty_row).collect();
    let (mut claims, mut stale) = (vec![0; rows.len()], Vec::new());
    for test in tests {
        let id = test.metadata.get("operation_id");
        let claimed = id.and_then(|id| by_id.get(id).copied());
        stale.extend(
            id.filter(|_| claimed.is_none()).map(|id| StaleReference {
                operation_id: id.clone(),
                test_path: test.path.clone(),
            }),
        );
        let category = test.metadata.get("negative_category");
        for index in exercised(test, claimed, router) {
            let row = &mut rows[index];
            let list = match category {
                None => &mut row.tests,
                Some(category) if category == AUTH_CATEGORY => &mut row.auth_negative_tests,
                Some(_) => &mut row.validation_negative_tests,
            };
            list.push(test.path.clone());
            row.negative_tests.extend(category.map(|_| test.path.clone()));
            claims[index] += usize::from(category.is_none() && claimed == Some(index));
        }
    }
    for (row, claims) in rows.iter_mut().zip(claims).filter(|(row, _)| !row.tests.is_empty()) {
        row.status = if claims > 1 { OperationStatus::Ambiguous } else { OperationStatus::Covered };
    }
    stale.sort();
    let findings: Vec<_> = rows.iter().filter(|row| row.tests.is_empty()).map(missing).collect();
    OpenApiAudit {
        status: Verdict::failing_if(!findings.is_empty()),
        summary: summary(&rows, stale.len()),
        operation_matrix: rows,
        findings,
        stale_references: stale,
        traffic_routes: None,
        openapi_diff: None,
        dependencies: Vec::new(),
    }
}

/// The other calls of a generated or negative test only set the scene, and check nothing.
fn exercised(test: &TestFile, claimed: Option<usize>, router: &Router<'_>) -> BTreeSet<usize> {
    let is_generated = test.metadata.get("source").is_some_and(|source| source == SOURCE);
    let has_one_subject = is_generated || test.metadata.get("negative_category").is_some();
    let called = test.requests.iter().flat_map(|request| {
        let (method, path) = (&request.method, request.path());
        match claimed.filter(|index| router.may_call(*index, method, path)) {
            Some(index) => vec![index],
            None if has_one_subject && test.metadata.get("operation_id").is_some() => Vec::new(),
            None => router.find(method, path),
        }
    });
    called.collect()
}

fn empty_row(operation: &Operation) -> OperationRow {
    OperationRow {
        operation_id: operation.id.clone(),
        method: operation.method.clone(),
        path: operation.path.clone(),
        status: OperationStatus::Uncovered,
        tests: Vec::new(),
        negative_tests: Vec::new(),
        auth_negative_tests: Vec::new(),
        validation_negative_tests: Vec::new(),
    }
}

fn missing(OperationRow { operation_id, method, path, .. }: &OperationRow) -> Finding {
    Finding {
        code: "OPENAPI_COVERAGE_MISSING".into(),
        severity: Severity::Error,
        operation_id: operation_id.clone(),
        method: method.clone(),
        path: path.clone(),
        message: format!("No test calls {method} {path}."),
    }
}

fn summary(rows: &[OperationRow], stale_references: usize) -> Coverage {
    let count = |holds: fn(&OperationRow) -> bool| rows.iter().filter(|row| holds(row)).count();
    let covered = count(|row| !row.tests.is_empty());
    Coverage {
        total_operations: rows.len(),
        covered_operations: covered,
        missing_operations: rows.len() - covered,
        ambiguous_operations: count(|row| row.status == OperationStatus::Ambiguous),
        stale_references,
        happy_path_covered_operations: covered,
        auth_negative_covered_operations: count(|row| !row.auth_negative_tests.is_empty()),
        validation_negative_covered_operations: count(|row| {
            !row.validation_negative_tests.is_empty()
        }),
    }
}
