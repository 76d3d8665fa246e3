use serde_json::json;

use super::{Api, NO_GATES, column, policy};
use crate::support::Outcome;

fn tagged() -> Api {
    let tests =
        [("a", "smoke", "listA"), ("b", "smoke,slow", "listB"), ("deep/c", "security", "listC")];
    tests.iter().fold(Api::new(NO_GATES), |api, (name, tags, operation)| {
        api.test(name, &format!("# entroping: tags={tags}\n# entroping: operation_id={operation}\nGET {{{{base_url}}}}/{name}\n"))
    })
}

#[test]
fn selectors_choose_what_is_sent() {
    for (flags, expected) in [
        (&[][..], &["/a", "/b", "/deep/c"][..]),
        (&["--tag", "slow", "--tag", "security"], &["/b", "/deep/c"]),
        (&["--tag", "slow,security"], &["/b", "/deep/c"]),
        (&["--tag-expression", "smoke and not slow"], &["/a"]),
        (&["--operation-id", "listC", "--operation-id", "list"], &["/deep/c"]),
    ] {
        let api = tagged().get(".hidden/x", "/x").get("node_modules/x", "/x");
        Outcome::of(api.project.command("run --env local").args(flags)).succeeds();
        assert_eq!(api.targets(), expected);
    }
}

#[test]
fn a_tag_counts_below_a_request_and_not_inside_a_body() {
    let tag = "# entroping: tags=smoke";
    let api = Api::new(NO_GATES)
        .test("below", &format!("GET {{{{base_url}}}}/below\n{tag}\n"))
        .test("inside", &format!("POST {{{{base_url}}}}/inside\n```\n{tag}\n```\n"));
    api.run("--tag smoke").succeeds();
    assert_eq!(api.targets(), ["/below"]);
}

#[test]
fn selectors_that_contradict_each_other_are_usage_errors() {
    let api = tagged();
    let mut flags = vec![
        "--tag a --tag-expression b".to_owned(),
        "--tag-expression and".into(),
        "--shard 3/2".into(),
        "--report pdf".into(),
        "--env ../x".into(),
    ];
    for other in ["--tag a", "--tag-expression a", "--changed-from main"] {
        flags.extend(
            ["--operation-id x", "--rerun-failures", "--suite s"]
                .map(|flag| format!("{flag} {other}")),
        );
    }
    let options = [
        "--env local",
        "--report json",
        "--parallel",
        "--fail-fast",
        "--drift-check",
        "--rerun-failures",
        "--operation-id x",
    ];
    flags.extend(options.map(|flag| format!("--suite s {flag}")));
    for flags in flags {
        api.project.run(&format!("run {flags}")).exits(2);
    }
}

#[test]
fn an_empty_selection_fails_only_in_ci() {
    let api = tagged();
    api.run("--tag none").succeeds().says("no Hurl tests matched, out of 3");
    api.run("--tag none --ci").fails();
    assert_eq!(
        column(&api.events(), "event"),
        json!(["run_started", "selection_no_match", "run_completed"])
    );
    api.run("--tag none --dry-run").succeeds();
    api.run("--tag none --dry-run --ci").fails();
}

#[test]
fn a_suite_brings_its_own_selection_and_options() {
    let api = tagged();
    api.project.write("e2e/x.hurl", "# entroping: tags=security\nGET {{base_url}}/x\n");
    let suite = "\u{feff}version: entroping.suite.v1\r\nname: nightly\r\nenv: local\r\ntags: [security, slow]\r\n\
                 paths: [./e2e/, \"tests/*.hurl\"]\r\nreports: [junit]\r\nfail_fast: yes\r\n";
    api.project.write("suites/nightly.yaml", suite);
    api.project.run("run --suite nightly --ci").succeeds().says("reports/junit.xml");
    assert_eq!(api.targets(), ["/x", "/b"]);
    assert_eq!(api.latest()["summary"]["fail_fast"], true);
}

#[test]
fn a_bad_suite_is_refused_at_its_line() {
    let api = tagged();
    for (suite, message) in [
        ("name: other", "suites/s.yaml:1:7"),
        ("version: v2", "entroping.suite.v1"),
        ("tag: [a]", "unknown key `tag`"),
        ("paths:\n  - ../other", "suites/s.yaml:2:5"),
        ("paths: [tests, test/*.hurl]", "`test/*.hurl` matches no Hurl file"),
        ("safety: fine", "read-only"),
    ] {
        api.project.write("suites/s.yaml", suite);
        api.project.run("run --suite s").fails().says(message);
    }
    api.project.run("run --suite t").fails().says("choose one of: s");
    assert!(api.targets().is_empty());
}

#[test]
fn changed_from_sees_edited_renamed_and_untracked_tests() {
    let api = tagged().get("gone", "/gone");
    let git = |arguments: &str| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"];
        Outcome::of(api.project.program("git").args(identity).args(arguments.split(' ')))
            .succeeds();
    };
    [
        "init -q",
        "add tests",
        "commit -qm base",
        "mv tests/b.hurl tests/moved.hurl",
        "rm -q tests/gone.hurl",
    ]
    .into_iter()
    .for_each(git);
    api.project.write("tests/a.hurl", "GET {{base_url}}/edited\n");
    api.project.write("tests/né w.hurl", "GET {{base_url}}/new\n");
    api.run("--changed-from HEAD").succeeds();
    assert_eq!(api.targets(), ["/edited", "/b", "/new"]);
    api.run("--changed-from=--output=stray").fails().says("a branch or commit");
}

#[test]
fn rerun_takes_the_latest_failures_that_still_exist_in_their_environment() {
    let api = Api::new(NO_GATES).get("a", "/a").get("b", "/status/404").get("c", "/status/410");
    api.project.run("run --rerun-failures").fails().says("no earlier run");
    api.run("--report json").fails();
    std::fs::remove_file(api.project.path("tests/c.hurl")).unwrap();
    let api = api.get("b", "/fixed");
    api.project.run("run --rerun-failures").succeeds();
    assert_eq!(api.targets()[3..], ["/fixed"]);
    api.project
        .run("run --rerun-failures --report json")
        .succeeds()
        .says("older than the latest run");
    api.project.run("run --rerun-failures").fails().says("no failures");
}

#[test]
fn a_dry_run_writes_only_its_plan() {
    let api = Api::new(&policy(&[
        ["fast", "true", "duration < {{limit}}", "block"],
        ["unused", "method == 'PUT'", "status < 500", "warn"],
    ]))
    .test("a", "# entroping: tags=smoke\nGET {{base_url}}/{{page}}\n")
    .get("b", "/b");
    api.run("--dry-run --tag smoke --parallel --report json --report html")
        .fails()
        .says("missing: limit, page");
    let plan = api.project.json("reports/run-plan.json");
    assert_eq!(plan["status"], "blocked");
    assert_eq!(
        plan["selection"],
        json!({"discovered_count": 2, "selected_count": 1, "skipped_count": 1})
    );
    assert_eq!(
        plan["gates"],
        json!({"effective_rule_ids": ["fast", "unused"], "injected_rule_ids": ["fast"], "injected_count": 1})
    );
    assert_eq!(
        plan["reports"]["would_write"],
        json!(["reports/run-latest.json", "reports/run-latest.html"])
    );
    assert_eq!(plan["execution"]["worker_count"], 4);
    assert!(
        api.targets().is_empty()
            && !api.project.has(".entroping")
            && !api.project.has("reports/run-latest.json")
    );
}

#[test]
fn shards_cover_the_selection_once_and_merge_into_one_report() {
    let api = tagged().get("d", "/status/404");
    for index in 1..=5 {
        api.run(&format!("--ci --shard {index}/5 --report json")).exits(i32::from(index == 3));
        api.project.write(&format!("{index}.json"), api.project.read("reports/run-latest.json"));
    }
    assert_eq!(api.targets(), ["/a", "/b", "/status/404", "/deep/c"]);
    api.run("--tag smoke --shard 5/5 --report json").succeeds();
    api.project
        .run("report merge 1.json 2.json 3.json 5.json")
        .fails()
        .says("shard 4/5 is missing");
    api.project.run("report merge 1.json 1.json").fails().says("shard 1/5 comes twice");
    api.project
        .run("report merge 1.json reports/run-latest.json")
        .fails()
        .says("not shards of the same run");
    assert!(!api.project.has("reports/junit.xml"));

    api.project
        .run("report merge 5.json 4.json 3.json 2.json 1.json")
        .fails()
        .says("3 passed, 1 failed");
    let merged = api.project.json("reports/run-latest.json");
    assert_eq!(
        column(&merged["tests"], "path"),
        json!(["tests/a.hurl", "tests/b.hurl", "tests/d.hurl", "tests/deep/c.hurl"])
    );
    assert!(api.project.read("reports/junit.xml").contains(r#"tests="4" failures="1""#));
    assert!(api.project.read("reports/run-latest.html").contains("1 of 4 tests failed"));
    api.project
        .run("report merge reports/run-latest.json")
        .fails()
        .says("not the report of a shard");
}

#[test]
fn rerun_finds_a_file_whose_extension_is_in_capitals() {
    let api = Api::new(NO_GATES);
    api.project.write("tests/A.HURL", "GET {{base_url}}/status/404\nHTTP 200\n");
    api.run("").fails();
    api.project.run("run --rerun-failures").fails().says("1 failed");
}
