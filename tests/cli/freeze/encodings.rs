use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use super::{Draw, FRESH, TEST, call, frozen, project, replays};
use crate::support::har::Entry;
use crate::support::{Origin, Reply};

#[test]
fn values_chain_into_and_out_of_base64() {
    replays(|draw| {
        let (key, team) = (draw.hex("post", 24), draw.uuid("team"));
        let global = |text: String| BASE64_STANDARD.encode(text);
        vec![
            call("POST /graphql", 200)
                .answering_json(json!({"id": global(format!("Post:{key}")), "team": team})),
            call(&format!("GET /posts/{key}"), 204),
            call("POST /nodes", 204).sending_json(json!({"node": global(format!("Team:{team}"))})),
        ]
    });
}

fn login(draw: Draw) -> Vec<Entry> {
    let user = draw.uuid("user");
    let claims = json!({"sub": user, "role": "buyer", "iat": 1_798_891_200 + draw.pick(0, 9)});
    let parts = [r#"{"alg":"HS256"}"#.into(), claims.to_string(), draw.token("signature")];
    let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    vec![
        call("POST /login", 200)
            .answering_json(json!({"access_token": token, "expires_in": draw.pick(3600, 3599)})),
        call(&format!("GET /users/{user}/basket"), 204)
            .with("Authorization", &format!("Bearer {token}")),
    ]
}

#[test]
fn a_tokens_claims_are_chained_and_held_with_its_lifetime() {
    let project = replays(login);
    project.test_has(&[
        "user_id: jsonpath \"$.access_token\" split",
        "jsonpath \"$.role\" == \"buyer\"",
    ]);
    project.catches(login, "3599", "60");
}

#[test]
fn values_chain_through_percent_inside_percent() {
    replays(|draw| {
        let ticket = format!("{}%2B{}", draw.hex("a", 8), draw.hex("b", 8));
        let next = format!("%2Fdone%3Fslip%3D{}", ticket.replace('%', "%25"));
        vec![
            call("GET /start", 302).answered_with("Location", &format!("/wait?next={next}")),
            call(&format!("GET /done?slip={ticket}"), 204),
        ]
    });
}

#[test]
fn an_instances_id_chains_through_the_names_of_cookies_and_headers() {
    replays(|draw| {
        let (site, token) = (draw.pick("QWZKRTB", "MN4PLXC"), draw.token("t"));
        let cookie = format!("CSRF-Token-{site}={token}");
        vec![
            call("GET /", 204)
                .answered_with("Set-Cookie", "theme=dark; Path=/other")
                .answered_with("Set-Cookie", &cookie),
            call("GET /status", 204)
                .with("Cookie", &cookie)
                .with(&format!("X-CSRF-Token-{site}"), &token),
        ]
    });
}

#[test]
fn a_revision_is_chained_under_another_name_and_an_id_in_a_query() {
    replays(|draw| {
        let (sequence, post) = (draw.pick(11, 14), draw.pick(4, 9));
        vec![
            call("GET /worker", 200).answering_json(json!({"UpdateSequence": sequence})),
            call(&format!("PUT /worker?expect={sequence}"), 204),
            call("POST /write", 302).answered_with("Location", &format!("/?p={post}")),
            call(&format!("GET /?p={post}"), 204),
        ]
    });
}

#[test]
fn charsets_that_hurl_would_refuse_or_mistake_are_decoded_in_the_test() {
    let latin = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    let serve = move |name: &'static str| {
        Origin::start(move |request| match &*request.target {
            "/quoted" => Reply::status(200)
                .body("application/json; charset=\"utf-8\"", format!(r#"{{"name":"{name}"}}"#)),
            "/unknown" => Reply::status(200).body("text/plain; charset=utf8mb4", name),
            "/meta" => Reply::status(200).body(
                "text/html",
                latin(&format!("<meta charset=latin1><title>Über</title><p>{name}</p>")),
            ),
            _ => Reply::status(200)
                .body("text/xml; charset=\"utf-8\"", format!("<a><b>{name}</b></a>")),
        })
    };
    let origin = serve("Zoë");
    for path in ["/quoted", "/unknown", "/meta", "/xml"] {
        let project = project();
        let watch = project.watch(&format!("--target {}", origin.url()));
        watch.curl(&[&format!("{}{path}", origin.url())]).succeeds();
        watch.stop().succeeds();
        project.run("freeze --name flow --golden").succeeds();
        project.point_at_origin(&origin, "");
        project.run("run --env ci --ci").succeeds();
        let changed = serve("Zoe");
        project.point_at_origin(&changed, "");
        project.run("run --env ci --ci").fails().says("Assert failure");
    }
}

#[test]
fn a_request_in_a_legacy_charset_keeps_its_meaning() {
    let origin = Origin::start(|_| {
        Reply::status(200).body("application/json", r#"{"id":"5f1c9e07a2b4d6f8"}"#)
    });
    let gbk = |text: &str| encoding_rs::GBK.encode(text).0.into_owned();
    let project = project()
        .file("a.txt", gbk("北京"))
        .file("b.xml", gbk("<q><id>5f1c9e07a2b4d6f8</id><city>北京</city></q>"));
    let watch = project.watch(&format!("--target {}", origin.url()));
    for (kind, file) in [
        ("Content-Type: text/plain; charset=GBK", "@a.txt"),
        ("Content-Type: text/xml; charset=GBK", "@b.xml"),
    ] {
        watch.curl(&["-H", kind, "--data-binary", file, &origin.url()]).succeeds();
    }
    watch.stop().succeeds();
    project.run("freeze --name flow").succeeds();
    project.point_at_origin(&origin, "");
    project.run("run --env ci --ci").succeeds();
    let seen = origin.requests();
    assert_eq!(seen[2].body, gbk("北京"));
    assert!(seen[3].body.ends_with(b"<city>&#21271;&#20140;</city></q>"), "{}", project.read(TEST));
    assert_eq!(seen[3].header("content-type"), Some("text/xml; charset=GBK"));
}

#[test]
fn a_token_chains_into_base64_with_its_user() {
    let script = |draw: Draw| {
        let token = draw.hex("session", 64);
        let header = format!("Session {}", BASE64_STANDARD.encode(format!("admin:1:{token}")));
        vec![
            call("POST /login", 200).answering_json(json!({"token": token})),
            call("GET /parties", 204).with("Authorization", &header),
        ]
    };
    let (outcome, origin) = frozen(script).run_against(&script(FRESH), "");
    outcome.succeeds();
    let expected = BASE64_STANDARD.encode(format!("admin:1:{}", FRESH.hex("session", 64)));
    assert_eq!(
        origin.requests()[1].header("authorization").unwrap(),
        format!("Session {expected}")
    );
}

#[test]
fn several_addresses_in_one_field_are_encoded_once() {
    replays(|draw| {
        let [a, b] = ["a", "b"].map(|it| format!("{it}{}@bakery.org", draw.pick("nna", "lma")));
        let form = format!("to={a}%2C{b}").replace('@', "%40");
        vec![
            call("POST /mailboxes", 200).answering_json(json!({"first": a, "second": b})),
            call("POST /aliases", 204).sending("application/x-www-form-urlencoded", form),
        ]
    });
}

#[test]
fn an_id_between_percent_escapes_chains_without_them() {
    replays(|draw| {
        let id = format!("6{}", draw.hex("fossil", 23));
        vec![
            call("GET /fossils", 200)
                .answering_json(json!({"link": format!("/fossils/%22{id}%22")})),
            call("POST /check", 204).sending_json(json!({"document": format!("ObjectId('{id}')")})),
        ]
    });
}

#[test]
fn an_escape_inside_an_escape_is_not_cut_into_a_value() {
    let project = replays(|_| {
        let path = "/form?ReturnTo=login%3Fto%3D%252Fsimplesaml%252Fmodule.php%252Fcore";
        vec![
            call("GET /start", 302).answered_with("Location", &format!("{path}&step=1")),
            call(&format!("GET {path}"), 204),
        ]
    });
    assert!(!project.read(TEST).contains("%25{{"), "{}", project.read(TEST));
}
