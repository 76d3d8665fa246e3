//! Files in the shapes that the Python version wrote, the oldest included.

use std::fs;

use serde_json::json;

use super::each;
use crate::support::Fixture;

fn project(files: &[(&str, &str)]) -> Fixture {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/python");
    files.iter().fold(Fixture::new(), |project, (name, path)| {
        project.file(path, fs::read(format!("{directory}/{name}")).unwrap())
    })
}

#[test]
fn old_and_late_run_reports_compare_and_make_a_bug_report() {
    let project = project(&[
        ("run-unversioned.json", "reports/run-base.json"),
        ("run.json", "reports/run-latest.json"),
        ("run.json", ".entroping/latest-run.json"),
    ]);
    let delta = project.run("report delta --output json").fails().json();
    assert_eq!(each(&delta["added_failures"], "path"), json!(["tests/pay.hurl"]));
    assert_eq!(each(&delta["latency_deltas"], "delta_ms"), json!([-8]));
    assert_eq!(each(&delta["policy_gate_deltas"], "added_rule_ids"), json!([["fast"]]));

    project.write("tests/pay.hurl", "POST {{base_url}}/pay\nHTTP 201\n");
    project.run("report failure-bundle").succeeds();
    let bug = project.read("reports/failure-bundle/bug.md");
    assert!(bug.contains("actual value is <500>") && bug.contains("curl --include"), "{bug}");
    for name in ["bug.md", "run-latest.json"] {
        assert!(!project.read(&format!("reports/failure-bundle/{name}")).contains("S3CRET"));
    }
    project.run("report review-summary").succeeds();
    assert!(project.read("reports/review-summary.md").contains("| timeout, failed |"));
}

#[test]
fn junit_and_drift_become_findings() {
    let project =
        project(&[("junit.xml", "reports/junit.xml"), ("drift.json", "reports/drift.json")]);
    project.write("tests/pay.hurl", "# A payment\nPOST {{base_url}}/pay\n");
    let annotations = project.run("report github-annotations").succeeds().never_says("S3CRET");
    let heads = annotations.stdout.lines().map(|line| line.split("::").nth(1).unwrap());
    let expected = [
        "error file=tests/pay.hurl,line=1,title=Entroping Hurl failure",
        "error file=tests/pay.hurl,line=2,title=Entroping drift%3A response_status_changed",
        "warning title=Entroping drift%3A new_dependency_route",
        "notice file=tests/new.hurl,line=1,title=Entroping drift%3A new_current_test",
    ];
    assert_eq!(Vec::from_iter(heads), expected);
}

#[test]
fn a_policy_report_without_sources_compares_and_an_audit_chain_goes_on() {
    let project = project(&[
        ("effective-policy.json", "reports/base-effective-policy.json"),
        ("report-audit-chain.jsonl", ".entroping/report-audit-chain.jsonl"),
    ]);
    project.write("qanstitution.yaml", super::POLICY);
    project.run("report policy --output json").succeeds();
    project.run("report policy-diff --fail-on-change").succeeds();
    project.run("report artifact-manifest").succeeds().says("verified: 2 events");
}
