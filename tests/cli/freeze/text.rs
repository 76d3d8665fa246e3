//! Whatever was recorded stays text, and is sent as it was.

use serde_json::json;

use super::{call, replays};

#[rustfmt::skip]
const AWKWARD: [&str; 26] = [
    "{{name}}", "{", "}}", "#", "\"", "'", "`", "```", "\\", "\\u{41}", "\n", "\r\n", "\t", " ", ":",
    "é☕", "\u{1}", "\u{2028}", "~REDACTED.", "[a]", "/", "$.x", "file,a;", "HTTP 200", "%", "b",
];

#[test]
fn recorded_braces_are_sent_as_text() {
    replays(|draw| {
        let body = json!({"t": "{{name}}"});
        vec![
            call("POST /notes", 201)
                .sending_json(body)
                .answering_json(json!({"id": draw.uuid("n"), "t": "{{name}}"})),
            call("POST /a", 200).sending("application/json", "[1]"),
            call("POST /b", 200)
                .sending("application/json", "{\n  \"k\\\"\": 1.10, \"\": 1e5\n}\n"),
            call("PURGE /a/../c?x&y=%7B", 200).with("X-Note", "a # b"),
        ]
    });
}

#[test]
fn any_text_comes_out_as_valid_hurl_that_sends_the_same_bytes() {
    replays(|_| {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text =
            || (0..random.usize(1..5)).map(|_| random.choice(AWKWARD).unwrap()).collect::<String>();
        let mut entries = Vec::new();
        for index in 0..60 {
            let (plain, document) = (
                // A raw control byte would make the body binary, which is stored as a summary.
                format!("a{}", text().replace('\u{1}', "")),
                json!({text(): text(), "list": [{text(): text(), "n": text()}, {"n": text()}]}),
            );
            let header = format!("a{}z", text().replace(|c: char| !(' '..='~').contains(&c), ""));
            let post = || call(&format!("POST /echo/{index}"), 200);
            entries.push(
                post()
                    .with("X-Text", &header)
                    .sending("text/plain", &plain)
                    .answering("text/plain", &plain),
            );
            entries.push(post().sending_json(document.clone()).answering_json(document));
        }
        entries
    });
}

#[test]
fn form_fields_keep_their_names_and_values() {
    let fields = || AWKWARD.map(|text| (format!("{text}x"), text.to_owned()));
    let encoded =
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields()).finish();
    let post = [call("POST /form", 200).sending("application/x-www-form-urlencoded", encoded)];
    let project = super::project().recorded(post.clone());
    project.run("freeze --name flow").succeeds();
    let (outcome, origin) = project.run_against(&post, "");
    outcome.succeeds();
    let sent: Vec<_> =
        url::form_urlencoded::parse(&origin.requests()[0].body).into_owned().collect();
    assert_eq!(sent, fields());
}
