use std::io::Write;

use serde_json::json;

use super::{Api, column, policy};
use crate::support::Reply;

#[test]
fn a_block_gate_fails_the_test_at_the_users_own_line() {
    let text =
        "GET {{base_url}}/a\nHTTP 200\n\nGET {{base_url}}/status/503\n\nGET {{base_url}}/never\n";
    let api = Api::new(&policy(&[["no_5xx", "true", "status < 500", "block"]])).test("a", text);
    api.run("")
        .fails()
        .says("--> tests/a.hurl:4")
        .says("gate:     no_5xx")
        .says("<500>")
        .says("<503>")
        .never_says("entroping-");
    assert_eq!(api.targets(), ["/a", "/status/503"]);
    assert_eq!(api.project.read("tests/a.hurl"), text);
    assert_eq!(api.column("exit_code"), json!([4]));
}

#[test]
fn a_users_assert_keeps_its_line_below_injected_gates() {
    let text = "GET {{base_url}}/a\nGET {{base_url}}/b\nHTTP 200\n[Asserts]\njsonpath \"$.name\" == \"Bob\"\n";
    let api = Api::new(&policy(&[["no_5xx", "true", "status < 500", "block"]])).test("a", text);
    api.run("")
        .fails()
        .says("--> tests/a.hurl:5")
        .says("expected: string <Bob>")
        .says("actual:   string <Ada>");
}

#[test]
fn a_gate_behind_a_failed_status_line_is_still_judged() {
    let gates = [
        ["no_5xx", "true", "status < 500", "block"],
        ["named", "true", "jsonpath \"$.name\" exists", "warn"],
    ];
    let api = Api::new(&policy(&gates)).get("a", "/status/500");
    api.run("").fails().says("expected: 200").says("gate:     no_5xx");
    assert_eq!(
        column(&api.latest()["tests"][0]["gate_results"], "result"),
        json!(["failed", "error"])
    );
}

#[test]
fn warnings_are_summed_up_once_and_neither_stop_a_file_nor_repeat_a_request() {
    let gates = [
        ["traced", "true", "header \"X-Id\" exists", "warn"],
        ["tiny", "true", "bytes count < 2", "audit_only"],
    ];
    let text = "POST {{base_url}}/pay\n[Options]\nretry: 3\nHTTP 200\nGET {{base_url}}/next\n";
    let api = Api::new(&policy(&gates)).test("a", text).test("b", text);
    let output =
        api.run("--ci").succeeds().says("audit_only: gate `tiny` failed in 2 of 2 tests").output();
    assert_eq!(output.matches("traced").count(), 1);
    assert_eq!(api.targets(), ["/pay", "/next", "/pay", "/next"]);
}

#[test]
fn a_warn_gate_gets_the_verdict_that_a_block_gate_would() {
    let asserts = [
        ("status == 200", true),
        ("status == {{code}}", false),
        ("duration < 60000", true),
        ("duration < 0", false),
        ("url endsWith \"/a\"", true),
        ("header \"x-many\" count == 2", true),
        ("header \"X-Latin\" == \"é\"", true),
        ("header \"Content-Length\" toInt > 5", true),
        ("header \"{{name}}\" exists", true),
        ("header \"Absent\" not exists", true),
        ("header \"Absent\" contains \"a\"", false),
        ("cookie \"sid[HttpOnly]\" exists", true),
        ("cookie \"sid[Secure]\" exists", false),
        ("jsonpath \"$.id\" == {{id}}", true),
        ("jsonpath \"$.id\" == {{own}}", false),
        ("variable \"id\" isInteger", true),
        ("variable \"nothing\" exists", false),
        ("body contains \"Ada\"", true),
        ("xpath \"//a\" exists", false),
    ];
    for enforcement in ["block", "warn"] {
        let gates: Vec<_> =
            asserts.iter().map(|&(assert, _)| [assert, "true", assert, enforcement]).collect();
        let api = Api::answering(&policy(&gates), |_| {
            let mut body = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            body.write_all(br#"{"id": 7, "name": "Ada"}"#).unwrap();
            let reply = Reply::status(200).body("application/json", body.finish().unwrap());
            let headers = [("Content-Encoding", "gzip"), ("X-Many", "1"), ("X-Many", "2"), ("X-Latin", "é"), ("Set-Cookie", "sid=1; HttpOnly")];
            headers.iter().fold(reply, |reply, (name, value)| reply.header(name, value))
        })
        .test("a", "GET {{base_url}}/a\n[Options]\nvariable: own=8\nHTTP 200\n[Captures]\nid: jsonpath \"$.id\"\n");
        api.project.write(
            "envs/local.env",
            format!("base_url={}\ncode=201\nname=X-Many\n", api.origin.url()),
        );
        api.run("").exits(i32::from(enforcement == "block"));
        let results = api.latest()["tests"][0]["gate_results"].clone();
        for ((assert, holds), result) in
            asserts.iter().zip(column(&results, "result").as_array().unwrap())
        {
            assert_eq!(result, if *holds { "passed" } else { "failed" }, "{enforcement}: {assert}");
        }
        assert_eq!(api.targets(), ["/a"]);
    }
}

#[test]
fn a_warn_gate_sees_a_variable_that_an_option_made_from_a_capture() {
    let test = "GET {{base_url}}/a\nHTTP 200\n[Captures]\nname: jsonpath \"$.name\"\n\
        GET {{base_url}}/b\n[Options]\nvariable: greeting=\"Hi {{name}}\"\nHTTP 200\n\
        GET {{base_url}}/last\nHTTP 200\n";
    let gate = ["greets", "path contains 'last'", "variable \"greeting\" == \"Hi Ada\"", "warn"];
    let api = Api::new(&policy(&[gate])).test("a", test);
    api.run("").succeeds();
    assert_eq!(api.latest()["tests"][0]["gate_results"][0]["result"], "passed");
}

#[test]
fn gates_judge_the_last_response_of_a_redirect_and_not_a_retried_try() {
    let gates = [
        ["ok", "true", "status == 200", "warn"],
        ["direct", "true", "redirects count == 0", "warn"],
    ];
    let tries = std::sync::atomic::AtomicUsize::new(0);
    let api = Api::answering(&policy(&gates), move |request| match request.target.as_str() {
        "/old" => Reply::status(302).header("Location", "/new"),
        _ if tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 0 => Reply::status(503),
        _ => Reply::status(200),
    })
    .test(
        "a",
        "GET {{base_url}}/old\n[Options]\nlocation: true\nretry: 1\nretry-interval: 1\nHTTP 200\n",
    );
    api.run("").succeeds();
    assert_eq!(
        column(&api.latest()["tests"][0]["gate_results"], "result"),
        json!(["passed", "failed"])
    );
}

#[test]
fn each_condition_chooses_its_requests() {
    let conditions = [
        ("tags contains 'smoke'", true),
        ("tags contains 'smo'", false),
        ("meta.owner == 'payments'", true),
        ("meta.owner == 'search'", false),
        ("method == 'post'", true),
        ("path startswith '/orders'", true),
        ("path contains 'page'", false),
        ("url contains 'page=1'", true),
        ("method == 'POST' and path startswith '/health'", false),
        ("method == 'PUT' or not (tags contains 'slow')", true),
    ];
    let gates: Vec<_> = conditions
        .iter()
        .map(|&(condition, _)| [condition, condition, "status < 500", "block"])
        .collect();
    let text = "# entroping: tags=smoke\n# entroping: owner=payments\nPOST {{base_url}}/orders?page=1\nGET {{base_url}}/health\n";
    let api = Api::new(&policy(&gates)).test("a", text);
    api.run("").succeeds();
    let expected: Vec<_> =
        conditions.iter().filter(|(_, holds)| *holds).map(|(condition, _)| condition).collect();
    assert_eq!(api.column("rule_ids"), json!([expected]));
}

#[test]
fn a_gate_is_kept_off_the_requests_that_it_does_not_match() {
    let api = Api::new(&policy(&[["created", "method == 'POST'", "status == 201", "block"]]));
    api.test("a", "GET {{base_url}}/a\nPOST {{base_url}}/status/201\n").run("").succeeds();
}

fn excusing(test: &str, rule: &str, expires: &str) -> Api {
    let waiver = format!(
        "ignore_failures:\n  - test: {test}\n    rule_id: {rule}\n    issue_id: API-1\n    expires: {expires}\n    reason: upstream\n"
    );
    Api::new(&(policy(&[["no_5xx", "true", "status < 500", "block"]]) + &waiver))
        .test("a", "GET {{base_url}}/status/500\n")
}

#[test]
fn a_known_failure_excuses_one_gate_in_one_test() {
    let api = excusing(r"tests\a.hurl", "no_5xx", "2999-01-01")
        .test("b", "GET {{base_url}}/status/500\n");
    api.run("--report junit").fails();
    assert_eq!(api.column("status"), json!(["passed", "failed"]));
    assert_eq!(api.latest()["tests"][0]["known_failures"][0]["issue_id"], "API-1");
    assert!(api.project.read("reports/junit.xml").contains("API-1 expires 2999-01-01: upstream"));
}

#[test]
fn an_expired_or_inexact_known_failure_stops_the_run() {
    for (api, cause) in [
        (excusing("tests/other.hurl", "no_5xx", "2020-01-01"), "expired on 2020-01-01"),
        (excusing("tests/a.hurl", "no_4xx", "2999-01-01"), "does not apply to tests/a.hurl"),
        (excusing("tests/a.hurl", "no_5xx", "01/02/2999"), "YYYY-MM-DD"),
    ] {
        api.run("--report json").fails().says(cause);
        assert!(api.targets().is_empty() && !api.project.has("reports"));
    }
}

#[test]
fn a_gate_that_had_nothing_to_judge_is_not_called_passed() {
    let api = Api::new(&policy(&[["ok", "true", "status == 200", "block"]]));
    let api = api.test("a", "GET {{base_url}}/a\n[Options]\nskip: true\n");
    api.run("").succeeds().says("gate `ok` was not judged");
    assert_eq!(api.latest()["tests"][0]["gate_results"][0]["result"], "error");
}

#[test]
fn the_starter_policy_passes_an_expected_soap_client_fault_and_no_server_error() {
    let fault = |code: &str| {
        format!(
            "<s:Envelope xmlns:s=\"urn:s\"><s:Body><s:Fault>{code}</s:Fault></s:Body></s:Envelope>"
        )
    };
    let client = fault("<faultcode>s:Client.BadLogin</faultcode>");
    let soap = "POST {{base_url}}/@\n<login/>\nHTTP 500\n";
    let naming = |code| format!("{soap}[Asserts]\nxpath \"string(//faultcode)\" == \"{code}\"\n");
    let (names_own, names_server) = (naming("s:OutOfStock"), naming("s:InternalError"));
    let cases = [
        (&*names_own, fault("<faultcode>s:OutOfStock</faultcode>"), "passed"),
        (&*names_server, fault("<faultcode>s:InternalError</faultcode>"), "failed"),
        (soap, fault("<faultcode>s:OutOfStock</faultcode>"), "failed"),
        (soap, client.clone(), "passed"),
        (soap, fault("<s:Code>\n <s:Value>s:Sender</s:Value></s:Code>"), "passed"),
        ("POST {{base_url}}/@\nSOAPAction: a\n`<a/>`\nHTTP 500\n", client.clone(), "passed"),
        (soap, fault("<faultcode>s:Server</faultcode><faultstring>Client</faultstring>"), "failed"),
        (soap, "<html>Client library crashed</html>".into(), "failed"),
        (soap, String::new(), "failed"),
        ("POST {{base_url}}/@\n<login/>\n", client.clone(), "failed"),
        ("GET {{base_url}}/@\nHTTP 500\n", client, "failed"),
    ];
    let bodies = cases.clone().map(|(_, body, _)| body);
    let api = Api::answering("", move |request| {
        Reply::status(500).body("text/xml", &*bodies[request.target[1..].parse::<usize>().unwrap()])
    });
    let api = cases.iter().enumerate().fold(api, |api, (number, (text, ..))| {
        api.test(&format!("{number:02}"), &text.replace('@', &number.to_string()))
    });
    std::fs::remove_file(api.project.path("qanstitution.yaml")).unwrap();
    api.project.run("init").succeeds();
    let expected = json!(cases.map(|(.., status)| status));
    api.run("").fails().says("actual:   string <s:Server>");
    assert_eq!(api.column("status"), expected);

    let starter = api.project.read("qanstitution.yaml");
    api.project.write("qanstitution.yaml", starter.replace("\"block\"", "warn"));
    api.run("").succeeds();
    let first_gates =
        api.column("gate_results").as_array().unwrap().iter().map(|it| it[0].clone()).collect();
    assert_eq!(column(&first_gates, "result"), expected);

    api.project.run("report policy --output json").succeeds();
    api.project.write("base.json", api.project.read("reports/effective-policy.json"));
    api.project.write("qanstitution.yaml", starter.replace("except:", "#"));
    api.run("").fails().says("0 passed");
    api.project.run("report policy --output json").succeeds();
    api.project.run("report policy-diff --base base.json").says("soap_client_fault");
}
