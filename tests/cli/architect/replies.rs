//! What is sent to a model, and what may be done with its reply.

use serde_json::{Value, json};

use super::{KEY, SHOP, ask, completion, manifest, proposal, with_agents};
use crate::support::{Fixture, Origin};

const SECRET: &str = "S3CRETq8Zr41Lm0Xw7";
const GET: &str = "GET {{base_url}}/customers/1\nHTTP 200\n";
const REFACTOR: &str = "refactor --target tests/*.hurl --prompt edit";

fn answered(reply: Value) -> (Fixture, Origin) {
    let server = Origin::start(move |_| completion(&reply, "stop"));
    let project =
        with_agents("openai/m", &server).file("envs/local.env", format!("admin_password={SECRET}"));
    (project, server)
}

fn block(id: &str, content: &str) -> String {
    format!("# entroping: managed-begin {id}\n{content}# entroping: managed-end {id}\n")
}

#[test]
fn the_breaker_may_use_variables_and_wrong_credentials_and_its_writes_are_destructive() {
    let test = "# entroping: auth_requires=user_password\nPOST {{base_url}}/login\nAuthorization: Bearer invalid-token\n\
        X-Api-Key: {{api_key}}\n{\"email\": \"ada@example.com\", \"password\": \"{{user_password}}\"}\nHTTP 401\n\
        [Captures]\nauth_token: jsonpath \"$.token\"\n[Asserts]\njsonpath \"$.token\" not exists\nheader \"Set-Cookie\" not exists\n\n\
        GET {{base_url}}/me?token={{auth_token}}\nAuthorization: Bearer {{auth_token}}\nHTTP 401\n";
    let (project, _server) = answered(proposal("tests/auth/login.hurl", test));
    ask(&project, "build --agent breaker --prompt login --tag security").succeeds();
    let written = project.read("tests/auth/login.hurl");
    let heading = "# entroping: source=architect\n# entroping: tags=breaker,security\n# entroping: safety=destructive\n";
    assert!(written.starts_with(heading) && written.ends_with(test), "{written}");
    assert_eq!(manifest(&project)["output_paths"], json!(["tests/auth/login.hurl"]));
}

#[test]
fn a_reply_that_breaks_a_rule_leaves_no_trace() {
    let at = |path| proposal(path, GET);
    let test = |content: &str| proposal("tests/a.hurl", content);
    let sending = |line: &str| test(&format!("POST {{{{base_url}}}}/a\n{line}\n"));
    let partly_good =
        json!({"summary": "", "edits": [at("tests/b.hurl")["edits"][0], at("b.hurl")["edits"][0]]});
    for (reply, reason) in [
        (json!("ECHO, with pleasure"), "not the JSON object"),
        (json!({"summary": "ECHO", "edits": []}), "no edits"),
        (test("Not Hurl: ECHO {"), "not valid Hurl"),
        (at("tests/../ECHO.hurl"), "under tests/"),
        (at("tests/.ECHO/a.hurl"), "under tests/"),
        (partly_good, "edit 2"),
        (at("tests/mine.hurl"), "someone else wrote"),
        (sending(&format!("X-ECHO: {SECRET}")), "a secret"),
        (sending(&format!("X-ECHO: {KEY}")), "a secret"),
        (sending("Authorization: Bearer ECHOq8Zr41Lm0Xw7"), "a secret"),
        (sending("{\"password\": \"ECHOhunter2\"}"), "a secret"),
        (sending("# entroping: safety=read-only"), "safety level"),
        (sending("# entroping: tags=idempotent"), "safety level"),
        (sending("file,ECHO.env;"), "local file"),
        (sending("[Options]\nproxy: ECHO.test:80"), "an option"),
        (sending("[Options]\nvariable: base_url=http://ECHO.test"), "host of its own"),
        (test("GET {{base_url}}.ECHO.test/a\n"), "host of its own"),
    ] {
        let (project, _server) = answered(reply);
        project.write("tests/mine.hurl", "GET {{base_url}}/mine\n");
        let before = project.files();
        ask(&project, "build --prompt anything").fails().says(reason).never_says("ECHO");
        assert!(project.files() == before, "{reason}");
    }
}

#[test]
fn the_prompt_holds_configured_sources_redacted_and_within_a_budget() {
    let (project, server) = answered(proposal("tests/a.hurl", GET));
    let filler: String =
        (0..400).map(|n| format!("  /filler{n}: {{get: {{summary: Filler}}}}\n")).collect();
    project.write("api.yaml", SHOP.replace("paths:\n", &format!("paths:\n{filler}")));
    project.write("stories/a.md", format!("Customers log in with {SECRET}."));
    project.write("README.md", "UNCONFIGURED");
    let policy =
        project.read("qanstitution.yaml").replace("api.yaml}", "api.yaml, stories: stories}");
    project.write("qanstitution.yaml", policy);
    ask(&project, &format!("build --prompt customers/{SECRET}")).succeeds();
    let sent = String::from_utf8(server.requests().remove(0).body).unwrap();
    for expected in [
        "careful tester",
        "[updateCustomer]",
        "log in with [REDACTED]",
        "{{admin_password}}",
        "more left out",
    ] {
        assert!(sent.contains(expected), "no {expected} in {sent}");
    }
    assert!(
        !sent.contains(SECRET) && !sent.contains("UNCONFIGURED") && sent.len() < 10_000,
        "{sent}"
    );
}

#[test]
fn only_managed_blocks_change_and_a_preview_changes_nothing() {
    let changed = GET.replace("200", "404");
    let (project, _server) =
        answered(proposal("tests/a.hurl", &format!("# lost\n{}", block("b", &changed))));
    let file = |second: &str| {
        format!("# mine\n{}{}# too\n", block("a", GET), block("b", second)).replace('\n', "\r\n")
    };
    project.write("tests/a.hurl", file(GET));
    ask(&project, &format!("{REFACTOR} --preview")).succeeds().says("-HTTP 200\n+HTTP 404\n");
    assert_eq!(
        (project.read("tests/a.hurl"), &manifest(&project)["mode"]),
        (file(GET), &json!("refactor"))
    );
    ask(&project, "build --strategy merge --prompt edit").succeeds();
    assert_eq!(project.read("tests/a.hurl"), file(&changed));
}

#[test]
fn a_refactor_keeps_to_what_is_ours() {
    let ours = format!(
        "# entroping: source=architect\n# entroping: tags=smoke\n# entroping: story_id=S-1\n{GET}"
    );
    let (project, server) = answered(proposal("tests/a.hurl", &GET.replace("200", "404")));
    project.write("tests/a.hurl", GET);
    ask(&project, REFACTOR).fails().says("may not edit tests/a.hurl");
    assert!(server.requests().is_empty());
    project.write("tests/a.hurl", &ours);
    ask(&project, REFACTOR).succeeds();
    assert_eq!(project.read("tests/a.hurl"), ours.replace("200", "404"));

    let reviewed = format!("# entroping: safety=read-only\n{}", block("a", GET));
    for (path, content, reason) in [
        ("tests/a.hurl", block("a", "DELETE {{base_url}}/customers/1\n"), "marked safe"),
        ("tests/a.hurl", block("other", GET), "block that the file lacks"),
        ("tests/new.hurl", GET.into(), "was not given"),
    ] {
        let (project, _server) = answered(proposal(path, &content));
        project.write("tests/a.hurl", &reviewed);
        ask(&project, REFACTOR).fails().says(reason);
        assert_eq!(project.read("tests/a.hurl"), reviewed);
    }
}

#[test]
fn the_auditor_fails_on_an_error_and_its_words_stay_text() {
    let finding = json!({
        "code": "GAP", "severity": "error", "title": "<img src=x>", "detail": "None of it is tested.",
        "recommendation": "Test it.", "evidence": ["createOrder"],
    });
    let (project, server) = answered(json!({"summary": "Thin.", "findings": [finding]}));
    let review = ask(&project, "audit --focus auditor --output json").fails().json();
    assert_eq!((&review["status"], &review["findings"][0]), (&json!("fail"), &finding));
    assert_eq!(manifest(&project)["mode"], "review");
    assert!(
        String::from_utf8_lossy(&server.requests()[0].body).contains("[createOrder] is uncovered")
    );
    ask(&project, "audit --focus auditor").fails().says("Thin.").never_says("# <img");

    let mut hollow = finding;
    hollow["detail"] = "".into();
    let (project, _server) = answered(json!({"summary": "", "findings": [hollow]}));
    ask(&project, "audit --focus auditor").fails().says("empty finding");
}
