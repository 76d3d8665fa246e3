use std::process::Stdio;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{POLICY, after_a_failed_run, each};
use crate::support::Fixture;
use crate::support::har::entry;

const CHAIN: &str = ".entroping/report-audit-chain.jsonl";

#[track_caller]
fn assert_checksums(project: &Fixture, directory: &str, manifest: &Value) {
    for file in manifest["artifacts"].as_array().unwrap() {
        let text = project.read(&format!("{directory}/{}", file["path"].as_str().unwrap()));
        assert_eq!(file["sha256"], hex::encode(Sha256::digest(&text)));
        assert_eq!(file["size_bytes"], text.len());
    }
}

#[test]
fn a_bundle_holds_this_runs_evidence_and_nothing_stale() {
    let project = after_a_failed_run();
    project.run("report policy").succeeds();
    project.write("reports/junit.xml", "<testsuite name=\"last week\"/>");
    project.run("report failure-bundle").succeeds();
    let manifest = project.json("reports/failure-bundle/manifest.json");
    let names =
        "bug.md effective-policy.md hurl-metadata.json junit.xml run-latest.html run-latest.json";
    assert_eq!(each(&manifest["artifacts"], "path"), names.split(' ').collect::<Value>());
    assert_checksums(&project, "reports/failure-bundle", &manifest);
    assert_eq!(manifest["failed_tests"][1]["exchanges"], json!([{"method": "GET", "path": "/a"}]));
    assert!(project.read("reports/failure-bundle/junit.xml").contains("wrong.hurl"));
    for name in ["effective-policy.md", "run-latest.html", "run-latest.json"] {
        let copy = project.read(&format!("reports/failure-bundle/{name}"));
        assert_eq!(copy, project.read(&format!("reports/{name}")));
    }

    std::fs::remove_file(project.path("reports/effective-policy.md")).unwrap();
    project.run("report failure-bundle").succeeds();
    assert!(!project.has("reports/failure-bundle/effective-policy.md"));

    project.write("site/manifest.json", "{}");
    project.run("report failure-bundle --output site").fails().says("not part of a failure bundle");
    std::os::unix::fs::symlink("../envs/local.env", project.path("reports/redaction-review.md"))
        .unwrap();
    project.run("report failure-bundle --output new").fails().says("symbolic link");
    assert!(!project.has("new") && !project.has("site/bug.md"));
}

#[test]
fn an_edited_or_removed_line_of_the_audit_chain_is_reported() {
    let project = Fixture::new().file("reports/junit.xml", "<testsuite/>");
    let children = [(); 3].map(|()| {
        let mut command = project.command("report artifact-manifest");
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let manifest = project.json("reports/artifact-manifest.json");
    assert_checksums(&project, ".", &manifest);
    assert_eq!(
        manifest["summary"],
        json!({"total_expected": 8, "total_missing": 7, "total_present": 1})
    );
    assert_eq!(manifest["audit"]["event"]["sequence"], 3);

    let chain = project.read(CHAIN);
    let lines: Vec<_> = chain.split_inclusive('\n').collect();
    for (broken, fault) in [
        (chain.replacen("\"size_bytes\":12", "\"size_bytes\":13", 1), "line 1 event hash mismatch"),
        (lines[1..].concat(), "line 1 previous hash mismatch"),
        ([lines[0], lines[2]].concat(), "line 2 previous hash mismatch"),
        (lines[..2].concat(), "line 3 missing"),
        (format!("{chain}{{"), "line 4 invalid JSON"),
    ] {
        project.write(CHAIN, &broken);
        project.run("report artifact-manifest").succeeds().says(fault);
        let audit = &project.json("reports/artifact-manifest.json")["audit"];
        assert_eq!(
            [&audit["verification"]["status"], &audit["event"]],
            [&json!("broken"), &json!(null)]
        );
        assert_eq!(project.read(CHAIN), broken);
    }
    project.write(CHAIN, chain.replace('\n', "\r\n"));
    project.run("report artifact-manifest --fail-on-incomplete").fails().says("verified: 4 events");
}

#[test]
fn the_redaction_review_names_doubtful_routes_and_the_flag_that_leaves_them_out() {
    let project = Fixture::new().recorded([
        entry("GET http://shop.test/me", 200).with("Authorization", "Bearer S3CRETvalue"),
        entry("GET http://shop.test/export/41", 200).answering("application/json", "{\"a\": [1 2}"),
    ]);
    project.run("report redaction --fail-on-unsafe").fails().says("low confidence in 1 record");
    let review = project.read("reports/redaction-review.md");
    for text in [
        "| `GET shop.test/export/{id}` | 1 | the response body is malformed |",
        "--exclude-path '/export/{id}$'",
        "| request authorization header | 1 |",
    ] {
        assert!(review.contains(text) && !review.contains("S3CRET"), "{review}");
    }
}

#[test]
fn the_agent_bundle_finds_what_a_reviewer_must_not_miss() {
    let agent = "{source: agents/a.md, model: ollama/qwen3}";
    let project = Fixture::new().file(
        "qanstitution.yaml",
        format!("{POLICY}agents: {{builder: {agent}, breaker: {agent}}}\n"),
    );
    let add = |name: &str, from: &str, to: &str| {
        let manifest = include_str!("../../fixtures/python/agent-run.json").replace(from, to);
        project.write(&format!(".entroping/agent-runs/{name}.json"), manifest);
    };
    let kinds = |flags: &str, code| {
        project.run(&format!("report agent-bundle --output json {flags}")).exits(code);
        each(&project.json("reports/agent-bundle.json")["findings"], "kind")
    };
    add("a", "builder", "builder");
    assert_eq!(kinds("", 0), json!(["missing_manifest"]));
    assert_eq!(kinds("--role builder", 0), json!([]));
    assert_eq!(kinds("--role auditor", 1), json!(["missing_role_config"]));
    add("b", "builder", "breaker");
    assert_eq!(kinds("", 1), json!(["output_path_conflict"]));
    assert_eq!(kinds("--scope tests/other", 0), json!(["missing_manifest", "missing_manifest"]));
    add("b", "true", "false");
    add("c", "\"tags\"", "\"api_key\": \"S3CRETvalue\", \"tags\"");
    add("d", "\"model\"", "\"other\"");
    let expected =
        ["unsafe_manifest", "invalid_manifest", "invalid_provider_output", "unvalidated_hurl"];
    assert_eq!(kinds("--role builder", 1), json!(expected));
    assert!(!project.read("reports/agent-bundle.json").contains("S3CRET"));
}
