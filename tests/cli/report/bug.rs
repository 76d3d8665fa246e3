//! The commands in a bug report are run, and what they send is compared with what the run sent.

use serde_json::{Value, json};

use super::{RUN, project, scripts};
use crate::support::{Fixture, Origin, Outcome, Reply, Request};

const TOKEN: &str = "t0kenFromTheLogin9xQ4";

fn failing_origin() -> Origin {
    Origin::start(|request| match request.target.as_str() {
        "/login" => Reply::json(200, json!({"token": TOKEN, "id": 7}))
            .header("Set-Cookie", "sid=c00kieFromTheLogin"),
        _ => Reply::json(503, json!({"total": 9})),
    })
}

/// The report, and its Hurl and curl scripts.
fn report(project: &Fixture) -> (String, Vec<String>) {
    project.run(RUN).fails();
    project.run("report bug").succeeds().says("Wrote report: reports/bug.md");
    let text = project.read("reports/bug.md");
    let scripts = scripts(&text);
    (text, scripts)
}

fn shell(project: &Fixture, origin: &Origin, script: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut shell = project.program("sh");
    Outcome::of(shell.args(["-c", script]).env("base_url", origin.url()).envs(variables.to_vec()))
}

/// Without what two clients may spell differently.
fn meaning(request: &Request) -> Value {
    let fields = |text: &[u8]| json!(Vec::from_iter(url::form_urlencoded::parse(text)));
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let mut sent = format!(
        "{:?}",
        request.headers.iter().filter(|(name, _)| name.starts_with("X-")).collect::<Vec<_>>()
    );
    let media_type = request.header("content-type").unwrap_or_default();
    let text = String::from_utf8_lossy(&request.body);
    let body = match media_type.split_once("; boundary=") {
        Some((_, boundary)) => text.replace(boundary, "").into(),
        None if media_type.ends_with("urlencoded") => fields(&request.body),
        None => serde_json::from_str(&text).unwrap_or(text.into()),
    };
    sent.extend(["authorization", "cookie"].map(|name| request.header(name).unwrap_or("none")));
    json!([
        request.method,
        path,
        fields(query.as_bytes()),
        sent,
        media_type.split(';').next(),
        body
    ])
}

#[track_caller]
fn assert_curl_repeats(
    project: &Fixture,
    origin: &Origin,
    script: &str,
    variables: &[(&str, &str)],
) {
    let by_hurl = origin.requests().pop().unwrap();
    shell(project, origin, script, variables).succeeds().says("HTTP/1.1 503");
    assert_eq!(meaning(&origin.requests().pop().unwrap()), meaning(&by_hurl), "{script}");
}

#[test]
fn a_failure_deep_in_a_flow_is_repeated_with_its_captures_and_cookies() {
    let origin = failing_origin();
    let project = project(&origin).file(
        "tests/flow.hurl",
        r#"POST {{base_url}}/login
{"user": "demo", "password": "{{password}}", "branch": "{{branch}}"}
HTTP 200
[Captures]
auth-token: jsonpath "$.token"
id: jsonpath "$.id"

PUT {{base_url}}/orders/{{id}}
Authorization: Bearer {{auth-token}}
X-Api-Key: writtenInTheFile
{"id": {{id}}, "note": "it's", "nested": {"client_secret": "alsoInTheFile"}}
HTTP 200
"#,
    );
    let env = project.read("envs/local.env");
    project.write("envs/local.env", env + "password=fromTheEnvFile\nbranch=007\n");
    let (text, scripts) = report(&project);
    for fact in ["tests/flow.hurl:12", "`local`", "no_errors", "expected: 200", "actual:   503"] {
        assert!(text.contains(fact), "{fact}\n{text}");
    }
    for secret in [TOKEN, "c00kie", "InTheFile", "fromTheEnvFile"] {
        assert!(!text.contains(secret), "{text}");
    }
    let variables = [
        ("password", "fromTheEnvFile"),
        ("branch", "007"),
        ("x_api_key_1", "writtenInTheFile"),
        ("client_secret_2", "alsoInTheFile"),
    ];
    assert!(variables.iter().all(|(name, _)| text.contains(&format!("| `{name}` |"))), "{text}");
    let by_run = origin.requests();
    assert_curl_repeats(&project, &origin, &scripts[1], &variables);
    shell(&project, &origin, &scripts[0], &variables).exits(4).says("actual value is <503>");
    assert_eq!(origin.requests()[4..], by_run);
}

#[test]
fn the_hurl_command_carries_the_gate_that_the_file_lacks() {
    let origin = failing_origin();
    for text in
        ["GET {{base_url}}/a", "GET {{base_url}}/a\r\nHTTP *\r\n\r\nGET {{base_url}}/login\r\n"]
    {
        let project = project(&origin).file("tests/a b.hurl", text);
        let (_, scripts) = report(&project);
        shell(&project, &origin, &scripts[0], &[]).exits(4).says("status < 500");
    }
}

#[test]
fn curl_sends_each_kind_of_request_as_hurl_did() {
    let hostile = "$(touch pwned) `touch pwned` '; touch pwned; ' !x $HOME";
    let requests = [
        format!(
            "GET {{{{base_url}}}}/[1-2]?a=b\nX-Note: {hostile}\nX-Empty:\n[Query]\nq: {hostile} & more\n"
        ),
        format!("POST {{{{base_url}}}}/\n[Form]\na: {hostile}\nb: @data.txt\n"),
        format!(
            "POST {{{{base_url}}}}/\n{{\"a\": [\"{hostile}\\n\\\"\\u001b\", 1, null, \"{{{{base_url}}}}\"]}}\n"
        ),
        format!("PATCH {{{{base_url}}}}/\n```\n@{hostile}\n\ttab \u{1b}[2J\n~~~\n```\n"),
        "POST {{base_url}}/\n[Multipart]\na: <data.txt\nb: file,data.txt; text/plain\n".into(),
        "PUT {{base_url}}/\nfile,data.txt;\n".into(),
        "POST {{base_url}}/\n<a>b</a>\n".into(),
        "POST {{base_url}}/\n```graphql\n{ a(b: \"c\") }\nvariables {\"d\": 1}\n```\n".into(),
        "HEAD {{base_url}}/{{part}}\n[Options]\nvariable: part=own\ncompressed: true\n".into(),
        "DELETE {{base_url}}/\n[BasicAuth]\nada: hidden\n[Cookies]\ntheme: hidden\n".into(),
    ];
    let origin = failing_origin();
    for request in requests {
        let project = project(&origin)
            .file("tests/data.txt", "data")
            .file("tests/a.hurl", request + "HTTP 200\n");
        let (text, scripts) = report(&project);
        assert!(!text.contains("hidden") && !text.contains('\u{1b}'), "{text}");
        let secrets = [("cookie_secret_1", "hidden"), ("password_2", "hidden")];
        assert_curl_repeats(&project, &origin, &scripts[1], &secrets);
        assert!(!project.has("pwned"));
    }
}

#[test]
fn secrets_written_into_any_part_of_a_request_become_variables() {
    let origin = failing_origin();
    for request in [
        "GET {{base_url}}/?api_key=S3CRETvalue&page={{base_url}}\n",
        "GET {{base_url}}/\nAuthorization: Bearer S3CRETvalue\n",
        "GET {{base_url}}/\nCookie: sid=S3CRETvalue; from={{base_url}}\n",
        "GET {{base_url}}/\nAuthorization: Bearer S3CRETvalue{{base_url}}\n",
        "GET {{base_url}}/\n[Options]\nuser: ada:S3CRETvalue\n",
        "GET {{base_url}}/{{token}}\n[Options]\nvariable: token=S3CRETvalue\n",
        "POST {{base_url}}/\n[Form]\npassword: S3CRETvalue and more\n",
        "POST {{base_url}}/\n<login><password>S3CRETvalue</password></login>\n",
        "POST {{base_url}}/\n```json\n{\"a\": \"{{base_url}}\", \"password\": \"S3CRETvalue\"}\n```\n",
        "POST {{base_url}}/\n`user=ada&password=S3CRETvalue`\n",
    ] {
        let project = project(&origin).file("tests/a.hurl", request);
        let (text, _) = report(&project);
        assert!(!text.contains("S3CRET") && text.contains("the secret written at"), "{text}");
    }
}

#[test]
fn the_hurl_command_of_a_timeout_has_its_limit() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = failing_origin();
    let project = project(&origin)
        .file("qanstitution.yaml", "project: shop\nsettings: {timeout: 200}\n")
        .file("tests/a.hurl", format!("GET http://{}/\n", silent.local_addr().unwrap()));
    shell(&project, &origin, &report(&project).1[0], &[]).exits(3).says("timed out");
}

#[test]
fn a_blocked_request_gets_no_command_that_would_send_it() {
    let project = project(&failing_origin()).file("tests/a.hurl", "DELETE {{base_url}}/all\n");
    project.write("envs/prod.env", project.read("envs/local.env"));
    project.run("run --env prod").fails();
    project.run("report bug").succeeds();
    let text = project.read("reports/bug.md");
    assert!(text.contains("blocked") && scripts(&text).is_empty(), "{text}");
}

#[test]
fn there_must_be_a_run_that_failed() {
    let project = project(&failing_origin()).file("tests/a.hurl", "GET {{base_url}}/login\n");
    project.run("report bug").fails().says("entroping run");
    project.run("run --env local").succeeds();
    for command in ["report bug", "report failure-bundle"] {
        project.run(command).fails().says("no failure");
    }
    assert!(!project.has("reports"));
}
