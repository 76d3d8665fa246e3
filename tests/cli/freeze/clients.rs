//! The test sends what the client sent.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::inputs::frozen_with_env;
use super::{FRESH, TEST, call, frozen, project, replays};
use crate::support::{Origin, Reply};

#[test]
fn a_browsers_language_referer_and_agent_are_sent() {
    replays(|_| {
        let browser = call("GET /trash?post=1", 204).with("User-Agent", "Mozilla/5.0 (X11)");
        vec![
            browser
                .with("Accept-Language", "en-US,en;q=0.9")
                .with("Referer", "http://shop.test/posts"),
        ]
    });
}

#[test]
fn cookies_that_a_jar_would_drop_are_sent_and_deleted_ones_are_not_captured() {
    replays(|draw| {
        let chunks = ["a", "b", "c"].map(|it| format!("session.{it}={}", draw.hex(it, 3900)));
        let login = chunks
            .iter()
            .fold(call("POST /login", 204), |entry, it| entry.answered_with("Set-Cookie", it));
        vec![login, call("GET /me", 204).with("Cookie", &chunks.join("; "))]
    });
    replays(|draw| {
        let guest = format!("guest={}", draw.hex("guest", 24));
        let deletion = draw.pick(
            format!("{guest}; Expires=Sat, 02 Jan 2027 12:00:01 GMT"),
            "other=1; Path=/x".into(),
        );
        vec![
            call("GET /", 204).answered_with("Set-Cookie", &guest),
            call("GET /login", 204).with("Cookie", &guest).answered_with("Set-Cookie", &deletion),
            call("GET /a", 204).with("Cookie", &guest),
        ]
    });
}

#[test]
fn a_cookie_from_before_the_recording_is_required_only_if_the_service_used_it() {
    let script = |draw: super::Draw| {
        vec![
            call("GET /a", 204)
                .with("Cookie", &format!("theme=dark; other_session={}", draw.token("s"))),
        ]
    };
    let project = frozen(script);
    project.run("freeze --name flow").succeeds().says("Optional: other_session");
    project.run_against(&script(FRESH), "").0.succeeds();
    let (_, origin) = project.run_against(&script(FRESH), "other_session=mine");
    assert_eq!(origin.requests()[0].header("cookie"), Some("other_session=mine"));

    let renewed = frozen(|draw| {
        let cookie = format!("sid={}", draw.token("s"));
        vec![call("GET /a", 204).with("Cookie", &cookie).answered_with("Set-Cookie", &cookie)]
    });
    renewed.run_against(&[], "").0.fails().says("sid, used by");
}

#[test]
fn a_time_from_the_clients_clock_keeps_its_distance_from_now() {
    let booking =
        json!({"starts_at": "2027-01-02T13:00:07Z", "day": "2027-01-09", "born": "1990-05-01"});
    let project = project()
        .recorded([call("POST /book", 201).sending_json(booking.clone()).answering_json(booking)]);
    project.run("freeze --name flow --golden").succeeds();
    let echo =
        Origin::start(|request| Reply::status(201).body("application/json", request.body.clone()));
    project.point_at_origin(&echo, "");
    let before = Timestamp::now();
    project.run("run --env ci --ci").succeeds();
    let sent: Value = serde_json::from_slice(&echo.requests()[0].body).unwrap();
    let starts_at: Timestamp = sent["starts_at"].as_str().unwrap().parse().unwrap();
    let hour = SignedDuration::from_hours(1);
    assert!(
        starts_at > before + hour
            && starts_at < Timestamp::now() + hour + SignedDuration::from_secs(8)
    );
    assert_eq!(sent["born"], "1990-05-01");
    project.test_has(&["compute=day: now +7d %Y-%m-%d", "\"$.starts_at\" == \"{{starts_at}}\""]);
}

#[test]
fn an_input_is_percent_encoded_where_its_place_needs_it() {
    let entries = vec![call("GET /keys/Plum%2FOrchard%2041/use", 204)];
    let project = frozen_with_env("api_key=Plum/Orchard 41\n", entries.clone());
    let (outcome, origin) = project.run_against(&entries, "api_key=a/b c+d\n");
    outcome.succeeds();
    assert_eq!(origin.requests()[0].target, "/keys/a%2Fb%20c%2Bd/use");
}

#[test]
fn digest_and_aws_signatures_are_made_anew_and_others_are_named() {
    let signature = "fe5f80f77d5fa3beca038a248ff027d0445342fe2855ddc963176630326f1024";
    let aws = format!(
        "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20270102/eu-west-1/s3/aws4_request, \
         SignedHeaders=host;x-amz-date, Signature={signature}"
    );
    let digest = format!(
        r#"Digest username="ines", realm="r", nonce="n0", uri="/d", response="{}""#,
        &signature[..32]
    );
    let env = "aws_access_key_id=AKIAIOSFODNN7EXAMPLE\naws_secret_access_key=wJalrXUtnFEMI\npassword=Plum+Orchard/41\n";
    let project = frozen_with_env(
        env,
        vec![
            call("GET /bucket", 204)
                .with("Authorization", &aws)
                .with("X-Amz-Date", "20270102T120000Z"),
            call("GET /d", 200).with("Authorization", &digest).answering("text/plain", "Hello"),
            call("POST /hook", 204)
                .with("X-Hub-Signature-256", &format!("sha256={}", &signature[2..])),
        ],
    );
    let said = project.run("freeze --name flow --golden").succeeds();
    said.says("POST /hook is signed in `x-hub-signature-256`").says("cannot be replayed");
    let origin =
        Origin::start(|request| match (&*request.target, request.header("authorization")) {
            ("/d", None) => Reply::status(401)
                .header("WWW-Authenticate", r#"Digest realm="r", nonce="n1""#)
                .body("text/plain", "Who?"),
            ("/d", _) => Reply::status(200).body("text/plain", "Hello"),
            _ => Reply::status(204),
        });
    project.point_at_origin(&origin, env);
    project.run("run --env ci --ci").succeeds();
    let seen = origin.requests();
    let signed = seen[0].header("authorization").unwrap();
    assert!(
        signed.contains("Credential=AKIAIOSFODNN7EXAMPLE/") && signed.contains("/eu-west-1/s3/"),
        "{signed}"
    );
    assert!(!signed.contains(signature));
    assert!(
        seen[2]
            .header("authorization")
            .unwrap()
            .contains(r#"username="ines", realm="r", nonce="n1""#)
    );
}

#[test]
fn only_a_secret_that_is_being_set_is_made_up() {
    let body = |name: &str, value: &str| json!({name: value});
    let project = frozen_with_env(
        "base_url=http://shop.test\n",
        vec![
            call("POST /compute", 200).sending_json(body("password", "Plum+Orchard/41")),
            call("POST /datasets", 201).sending_json(body("api_key", "k3J9xQ2mV7pL4wN8rT5y")),
            call("PUT /me", 200).sending_json(body("current_password", "Pear+Orchard/42")),
            call("GET /a", 200).with("X-Request-Token", "t8B2nX5cK9mW3qZ7vD4h"),
            call("POST /users", 201).sending_json(body("new_password", "Fig+Orchard/43")),
        ],
    );
    project.test_has(&[
        "auth_requires=password,api_key,current_password,request_token\n",
        "Made-up-Pa55word",
    ]);
}

#[test]
fn a_password_that_a_soap_fault_refused_is_made_up() {
    let fault = "<Envelope><Body><Fault><faultcode>Client</faultcode></Fault></Body></Envelope>";
    let entry = call("POST /", 500).sending("text/xml", "<a><password>not-the-one</password></a>");
    let project = frozen_with_env("", vec![entry.answering("text/xml", fault)]);
    assert!(!project.read(TEST).contains("auth_requires"));
}

#[test]
fn a_page_that_a_browser_had_cached_is_asked_for_whole_and_held() {
    let visit = |status| {
        call("GET /hours", status)
            .with("User-Agent", "Mozilla/5.0 (X11)")
            .with("Accept-Language", "en")
            .answered_with("ETag", "\"a1\"")
    };
    let page = |text: &str| visit(200).answering("text/html", format!("<p>{text}</p>"));
    let recording = [page("Open at nine"), visit(304).with("If-None-Match", "\"a1\"")];
    let project = project().recorded(recording);
    project.run("freeze --name flow --golden").succeeds();
    let seen = project.sends(&[page("Open at nine"), page("Open at nine")], "");
    assert_eq!(seen[1].header("if-none-match"), None);
    project.run_against(&[page("Open at nine"), page("Closed")], "").0.exits(1);
}

#[test]
fn in_a_browser_only_the_pause_between_a_write_and_a_read_is_kept() {
    let project = super::frozen(|_| {
        let lines =
            ["GET /a", "GET /b", "GET /c", "POST /d", "GET /e", "GET /f", "GET /g", "GET /h"];
        let starts = [0, 20, 40, 2050, 2070, 3080, 3100, 6110];
        let entry = |(line, at)| call(line, 204).with("User-Agent", "Mozilla/5.0").during(at, 10);
        lines.into_iter().zip(starts).map(entry).collect()
    });
    project.test_has(&["delay: 1000"]);
    assert_eq!(project.read(super::TEST).matches("delay:").count(), 1);
}

#[test]
fn an_edit_that_cites_the_second_of_the_last_one_waits_for_another_second() {
    let project = super::frozen(|_| {
        let save = |body, at| call("POST /save", 204).sending("text/plain", body).during(at, 10);
        vec![save("base=0", 0), save("base=1798891200", 9000), save("now=1798891209", 9500)]
    });
    project.test_has(&["delay: 1000"]);
    assert_eq!(project.read(super::TEST).matches("delay:").count(), 1);
}
