use serde_json::json;

use super::each;
use crate::support::Fixture;

const POLICY: &str = "project: shop
imports: [rules/base.yaml]
gate_groups:
  writes:
    gates:
      - {id: posts, condition: \"method == 'POST'\", gate: status < 400, enforcement: block}
gates:
  - group: writes
  - {id: fast, condition: 'true', gate: duration < 500, enforcement: warn}
  - {id: unused, condition: \"tags contains 'none'\", gate: status == 200, enforcement: block}
ignore_failures:
  - {test: tests/a.hurl, rule_id: fast, issue_id: SHOP-1, expires: '2999-01-01', reason: slow}
";
const BASE: &str = "project: base
gates:
  - {id: fast, condition: 'true', gate: duration < 2000, enforcement: block}
  - {id: no_errors, condition: 'true', gate: status < 500, enforcement: block, final: true}
";

fn project() -> Fixture {
    Fixture::new()
        .file("qanstitution.yaml", POLICY)
        .file("rules/base.yaml", BASE)
        .file(
            "tests/a.hurl",
            "GET http://a.test/\n\nPOST http://a.test/users/ada@example.com?q=1\n",
        )
        .file("tests/b.hurl", "GET http://a.test/\n")
}

#[test]
fn the_effective_policy_says_where_each_gate_is_from_and_the_diff_what_changed() {
    let project = project();
    project.run("report policy --output JSON").succeeds();
    let report = project.json("reports/effective-policy.json");
    assert_eq!(each(&report["gates"], "id"), json!(["fast", "no_errors", "posts", "unused"]));
    assert_eq!(report["gates"][0]["source_path"], "qanstitution.yaml");
    assert_eq!(report["gates"][1]["import_chain"], json!(["qanstitution.yaml", "rules/base.yaml"]));
    assert_eq!(report["gates"][2]["group"], "writes");

    project.run("report policy-diff").fails().says("`entroping report policy --output json`");
    project.write("reports/base-effective-policy.json", report.to_string());
    project.run("report policy-diff --fail-on-change").succeeds().says("unchanged");
    let edited = POLICY.replace("imports: [rules/base.yaml]", "").replace("< 500", "< 900");
    project.write("qanstitution.yaml", edited.replace("unused", "renamed"));
    project.run("report policy --output json").succeeds();
    let diff = project.run("report policy-diff --output json").succeeds().json();
    assert_eq!(each(&diff["added_gates"], "id"), json!(["renamed"]));
    assert_eq!(each(&diff["removed_gates"], "id"), json!(["no_errors", "unused"]));
    assert_eq!(each(&diff["changed_gates"], "changed_fields"), json!([["gate"]]));
    assert_eq!(diff["removed_imports"], json!([{"path": "rules/base.yaml"}]));
    project.run("report policy-diff --fail-on-change").fails().says("`duration < 900`");
}

#[test]
fn coverage_lists_the_matching_requests_without_values() {
    let project = project();
    project.run("report gate-coverage --output json --fail-under 75").succeeds();
    let report = project.json("reports/gate-coverage.json");
    assert_eq!(each(&report["gates"], "matched"), json!([true, true, true, false]));
    assert_eq!(report["summary"]["total_test_matches"], 5);
    let posts = json!([[{"method": "POST", "path": "/users/[REDACTED]"}]]);
    assert_eq!(each(&report["gates"][2]["tests"], "exchanges"), posts);
    project.run("report gate-coverage --fail-under 76").fails().says("3 of 4");
    project.run("report gate-coverage --fail-under 101").exits(2);
}

#[test]
fn injection_agrees_with_the_plan_of_a_run() {
    let project = project();
    project.run("report gate-injection --target ./tests/a.hurl --output json").succeeds();
    let report = project.json("reports/gate-injection.json");
    let gates = &report["targets"][0]["gates"];
    assert_eq!(each(gates, "id"), json!(["fast", "no_errors", "posts"]));
    assert_eq!(each(gates, "issue_id"), json!(["SHOP-1", null, null]));
    assert_eq!(each(gates, "status"), json!(["known_failure", "would_inject", "would_inject"]));
    project.run("run --dry-run --report json").succeeds();
    let plan = project.json("reports/run-plan.json");
    assert_eq!(plan["tests"][0]["injected_rule_ids"], json!(["no_errors", "posts"]));

    project.run("report gate-injection --target ../a.hurl").fails().says("not a Hurl file of");
    project.write("qanstitution.yaml", POLICY.replace("2999", "2001"));
    project.run("report gate-injection --target tests/b.hurl").fails().says("expired");
}
