use serde_json::json;

use super::{Api, NO_GATES, column, policy};
use crate::support::Reply;

const ALL: &str = "--report json --report JUNIT --report html --report drift";

#[test]
fn a_row_has_the_v1_fields_and_no_others() {
    let text = "# entroping: operation_id=getA\n# entroping: auth_requires=user, token\nGET {{base_url}}/a\n";
    let api = Api::new(&policy(&[["ok", "true", "status == 200", "block"]])).test("a", text);
    api.run(ALL)
        .succeeds()
        .says("Hurl run: 1 passed, 0 failed")
        .says("Wrote report: reports/run-latest.json");
    let mut report = api.project.json("reports/run-latest.json");
    assert_eq!(report, api.latest());
    assert!(report["generated_at"].take().as_str().unwrap().ends_with("+00:00"));
    for pointer in ["duration_ms", "execution_path", "retry/attempts/0/duration_ms"] {
        report.pointer_mut(&format!("/tests/0/{pointer}")).unwrap().take();
    }
    let attempt = json!({"attempt": 1, "status": "passed", "exit_code": 0, "duration_ms": null, "stdout_truncated": false, "stderr_truncated": false});
    let row = json!({
        "path": "tests/a.hurl", "execution_path": null, "status": "passed", "exit_code": 0,
        "duration_ms": null, "timeout_ms": 30000, "rule_ids": ["ok"], "stdout": "", "stderr": "",
        "retry": {"retry_count": 0, "unstable": false, "attempts": [attempt]},
        "operation_id": "getA",
        "auth": {"flow": null, "requires": ["user", "token"], "produces": []},
        "gate_results": [{"rule_id": "ok", "enforcement": "block", "result": "passed", "exit_code": 0}],
        "response": {
            "status_code": 200, "headers": {"content-type": "application/json"},
            "body_shape": ["$:object", "$.id:number", "$.name:string"],
        },
    });
    let expected = json!({
        "schema_version": "entroping.run-report.v1", "project": "shop", "environment": "local", "generated_at": null,
        "summary": {"total": 1, "passed": 1, "failed": 0, "exit_code": 0}, "tests": [row],
    });
    assert_eq!(report, expected);

    let mut events = vec!["run_started", "test_selected", "test_result"];
    events.extend(["artifact_written"; 6].iter().chain(&["run_completed"]));
    assert_eq!(column(&api.events(), "event"), json!(events));
}

#[test]
fn text_from_a_test_or_a_response_stays_text() {
    let markup =
        "</code></details><script>alert(1)</script>]]>&amp;\"\u{1b}[2J\u{ffff}\nerror: forged";
    let gate = ["</style><img src=x>", "true", "jsonpath \"$.name\" == \"Ada\"", "block"];
    let api = Api::answering(&policy(&[gate]).replace("shop", "'<b>\"shop'"), move |_| {
        Reply::json(200, json!({"name": markup}))
    })
    .test("<i onclick=\"x\">", "# entroping: operation_id=\"><u>\nGET {{base_url}}/a\n");
    api.run(ALL).fails().never_says("\u{1b}").never_says("\nerror: forged");

    let xml = api.project.read("reports/junit.xml");
    let junit = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(junit.root_element().attribute("name"), Some("Entroping <b>\"shop"));
    let failure =
        junit.descendants().find(|node| node.has_tag_name("failure")).unwrap().text().unwrap();
    assert!(
        failure.starts_with(
            "path: tests/<i onclick=\"x\">.hurl\nline: 2\ngate: </style><img src=x>\n"
        ),
        "{failure}"
    );
    assert!(failure.contains("<script>alert(1)</script>]]>&amp;"));

    let page = scraper::Html::parse_document(&api.project.read("reports/run-latest.html"));
    let select =
        |selector| page.select(&scraper::Selector::parse(selector).unwrap()).collect::<Vec<_>>();
    assert!(select("script, img, u, [onclick], [src], [href]").is_empty());
    assert!(
        select("dd.actual")[0].text().collect::<String>().contains("<script>alert(1)</script>")
    );
}

#[test]
fn the_page_lists_failures_first() {
    let api = Api::new(NO_GATES).get("a", "/a").get("z", "/status/404");
    api.run("--report html").fails();
    let page = api.project.read("reports/run-latest.html");
    assert!(page.find("tests/z.hurl:2").unwrap() < page.find("tests/a.hurl").unwrap());
}

#[test]
fn no_secret_that_a_run_meets_is_reported() {
    let secrets = [
        "env pass/word 1",
        "env%20pass%2Fword%201",
        "73914",
        "issued-by-login",
        "c00kie",
        "Zx81Kq0pLm3Nv7Rt2Yw5",
        "literal-in-test",
        "ACME-0042",
        "marked-by-user",
        "ada@example.test",
    ];
    let gates = [
        ["quiet", "true", "body == \"\"", "warn"],
        ["plain", "true", "header \"Set-Cookie\" == \"\"", "warn"],
    ];
    let rules = policy(&gates) + "redaction: {patterns: ['ACME-\\d+']}\n";
    let api = Api::answering(&rules, move |request| {
        let body = json!({
            "access_token": secrets[3], "data": secrets[5], "licence": secrets[7], "note": secrets[8], "pin": 73914,
            "echo": [secrets[0], request.target, request.header("Authorization")], secrets[9]: true,
        });
        Reply::json(200, body).header("Set-Cookie", "sid=c00kie; HttpOnly")
    });
    let asserts = [
        "$.access_token\" == \"literal-in-test\"",
        "$.data\" isInteger",
        "$.licence\" isEmpty",
        "$.note\" isInteger",
        "$.pin\" == 1",
        "$.echo\" count == {{pin}}",
    ];
    let text = format!(
        "GET {{{{base_url}}}}/a\n[QueryStringParams]\nq: {{{{password}}}}\n[BasicAuth]\nada: {{{{password}}}}\nHTTP 200\n\
         [Captures]\nnote: jsonpath \"$.note\" redact\n[Asserts]\ncookie \"sid\" == \"x\"\nurl == \"x\"\nbytes == hex,00;\n{}",
        asserts.map(|assert| format!("jsonpath \"{assert}\n")).concat()
    );
    let api = api.test("a", &text);
    api.project.write(
        "envs/local.env",
        format!("base_url={}\npassword={}\npin=73914\n", api.origin.url(), secrets[0]),
    );
    let mut everything =
        api.run(ALL).fails().says("[REDACTED]").says("jsonpath \"$.data\" isInteger").output();
    for (path, bytes) in api.project.files() {
        if !path.ends_with("envs/local.env") && !path.ends_with("tests/a.hurl") {
            everything += &String::from_utf8_lossy(&bytes);
        }
    }
    let basic = api.origin.requests()[0].header("Authorization").unwrap().replace("Basic ", "");
    // Five digits can also turn up in a timestamp's fraction.
    let everything = regex::Regex::new(r"\.\d{6}\+00:00").unwrap().replace_all(&everything, "");
    for secret in secrets.iter().chain([&basic.as_str(), &hex::encode(secrets[3]).as_str()]) {
        assert!(
            !everything.contains(secret),
            "{secret} in:\n{}",
            api.latest()["tests"][0]["stderr"].as_str().unwrap()
        );
    }
}

#[cfg(unix)]
#[test]
fn a_report_that_would_leave_the_project_is_refused_before_anything_is_sent() {
    for directory in ["reports", ".entroping"] {
        let api = Api::new(NO_GATES).get("a", "/a");
        std::os::unix::fs::symlink("../home", api.project.path(directory)).unwrap();
        api.run("--report json").fails().says("symbolic link");
        assert!(api.targets().is_empty());
        assert_eq!(api.project.path("../home").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_run_that_stops_leaves_no_report_that_says_pass() {
    let unset = "GET {{base_url}}/{{missing}}\n";
    for (path, text, arguments, verdict) in [
        ("tests/b.hurl", unset, "--env local --report junit", "fail"),
        ("tests/b.hurl", unset, "--env local", "fail"),
        ("qanstitution.yaml", "project: [", "--env local", "fail"),
        ("suites/bad.yaml", "tags: [", "--suite bad", "fail"),
        ("unrelated", "", "--env absent", "fail"),
        ("unrelated", "", "--env local --ci --tag none", "attention"),
    ] {
        let api = Api::new(NO_GATES).get("a", "/a");
        api.run(ALL).succeeds();
        api.project.run("report review-summary").succeeds();
        api.project.run("report sarif").succeeds();
        api.project.write("reports/mine.txt", "");
        api.project.write(path, text);
        api.project.run(&format!("run {arguments}")).fails();
        let left =
            api.project.path("reports").read_dir().unwrap().map(|it| it.unwrap().file_name());
        assert_eq!(Vec::from_iter(left), ["mine.txt"], "{arguments}");
        assert!(!api.project.has(".entroping/latest-run.json"));

        api.project.write("qanstitution.yaml", NO_GATES);
        api.project.run("report review-summary").succeeds();
        let summary = api.project.read("reports/review-summary.md");
        assert!(summary.starts_with(&format!("# Entroping review: {verdict}")), "{summary}");
        let annotations = api.project.run("report github-annotations").stdout;
        assert_eq!(annotations.contains("The latest run stopped"), verdict == "fail");
    }
}

#[test]
fn an_older_report_does_not_hide_a_failure_and_a_stopped_run_does_not_lose_one() {
    let api = Api::new(NO_GATES).get("a", "/a");
    api.run(ALL).succeeds();
    let api = api.get("b", "/status/404");
    api.run("").fails();
    api.project.run("report review-summary").succeeds();
    assert!(api.project.read("reports/review-summary.md").starts_with("# Entroping review: fail"));

    api.project.run("run --env absent").fails();
    api.run("--rerun-failures").fails().says("0 passed, 1 failed");
}

#[test]
fn findings_follow_a_run_that_wrote_no_junit_report() {
    let api = Api::new(NO_GATES).get("broken", "/a").get("mended", "/status/404");
    let api = api.get("unselected", "/status/404");
    api.run("--report junit").fails();
    let tagged = |path| format!("# entroping: tags=again\nGET {{{{base_url}}}}{path}\nHTTP 200\n");
    let api = api.test("broken", &tagged("/status/404")).test("mended", &tagged("/a"));
    api.run("--tag again").fails();
    let annotations = api.project.run("report github-annotations").succeeds();
    annotations.says("file=tests/broken.hurl").says("unselected.hurl").never_says("mended.hurl");
    api.project.run("report sarif").succeeds();
    assert!(api.project.read("reports/entroping.sarif").contains("tests/broken.hurl"));
}

#[test]
fn reports_read_a_failure_from_its_fields_or_from_an_earlier_releases_text() {
    let api = Api::answering(NO_GATES, |_| Reply::json(200, json!({"name": "A\nda"})))
        .test("a", "GET {{base_url}}/a\nHTTP 200\n[Asserts]\njsonpath \"$.name\" == \"Bob\"\n");
    api.run("").fails();
    let report = api.latest();
    let failure = &report["tests"][0]["failures"][0];
    assert_eq!((&failure["line"], &failure["expected"]), (&json!(4), &json!("string <Bob>")));
    assert!(failure["actual"].as_str().unwrap().contains('\n'));
    for removed in ["stderr", "failures"] {
        let mut report = report.clone();
        report["tests"][0].as_object_mut().unwrap().remove(removed);
        api.project.write("reports/run-latest.json", report.to_string());
        api.project.run("report review-summary").succeeds();
        assert!(api.project.read("reports/review-summary.md").contains("`tests/a.hurl:4`"));
    }
}

#[test]
fn what_an_assert_reads_is_taken_from_its_syntax() {
    let body = json!({"pin": "plum", "next": "/a?password=pear", "note": "fine"});
    let api =
        Api::answering(NO_GATES, move |_| Reply::json(200, &body).header("Set-Cookie", "a=fig"));
    let asserts = [
        r#"jsonpath "$[\"pin\"]" isInteger"#,
        r#"jsonpath "$.next" split "password=" nth 1 isInteger"#,
        r#"cookie "a[Value]" isInteger"#,
        "jsonpath \"$.pin\" == ```\nkiwi\n```",
        r#"jsonpath "$.note" isInteger # not the "password""#,
    ];
    let text = format!("GET {{{{base_url}}}}/a\nHTTP 200\n[Asserts]\n{}\n", asserts.join("\n"));
    let outcome = api.test("a", &text).run("").fails().says("string <fine>");
    for secret in ["plum", "pear", "fig", "kiwi"] {
        assert!(!outcome.output().contains(secret), "{}", outcome.output());
    }
}
