//! `watch --har` and `map --export har`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::Fixture;
use crate::support::har::{entry, har};

const IMPORT: &str = "watch --har in.har --target http://shop.test";
const SECRET: &str = "S3CRETq8Zr41Lm0Xw7";

fn exported(project: &Fixture) -> Vec<Value> {
    let har = project.run("map --export har").succeeds().json();
    assert_eq!(har["log"]["version"], "1.2");
    har["log"]["entries"].as_array().unwrap().clone()
}

#[test]
fn a_file_imports_however_it_was_saved() {
    let text = har([entry("GET http://shop.test/a", 200).answering("text/plain", "café")]);
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into(), text.replace('\n', "\r\n").into_bytes(), utf16]
    {
        let project = Fixture::new().file("in.har", bytes);
        project.run(IMPORT).succeeds();
        assert_eq!(exported(&project)[0]["response"]["content"]["text"], "café");
    }
}

#[test]
fn a_large_file_is_read_whole_and_a_fault_deep_in_it_is_located() {
    let bodies = [90_000, 5, 700_000, 40_000, 300_000].map(|letters| "é".repeat(letters / 2));
    let answer = |body: &String| entry("GET http://shop.test/a", 200).answering("text/plain", body);
    let mut file: Value = har(bodies.iter().map(answer)).parse().unwrap();
    file["log"]["entries"].as_array_mut().unwrap().reverse();
    let text = format!("{file:#}");
    let project = Fixture::new().file("in.har", &*text);
    project.run(IMPORT).succeeds();
    let stored = exported(&project);
    assert!(stored.iter().map(|it| &it["response"]["content"]["text"]).eq(&bodies));

    let (before, after) = text.rsplit_once("\"status\":").unwrap();
    let broken = Fixture::new().file("in.har", format!("{before}\"status\"{after}"));
    broken.run(IMPORT).fails().says("not JSON").says(&format!("in.har:{}", before.lines().count()));
}

#[test]
fn what_is_not_http_or_out_of_scope_is_counted_and_the_rest_imported() {
    let http2 =
        entry("GET http://shop.test/a#top", 200).with(":authority", "shop.test").with("a", "1");
    let others = [entry(" ws://shop.test/live", 101), entry("GET http://elsewhere.test/x", 200)];
    let project = Fixture::new().file("in.har", har(others.into_iter().chain([http2])));
    project
        .run(IMPORT)
        .succeeds()
        .says("1 stored")
        .says("1 out of scope")
        .says("1 not HTTP")
        .never_says("elsewhere");
    let [only] = &exported(&project)[..] else { panic!("not one entry") };
    assert_eq!(only["request"]["url"], "http://shop.test/a");
    assert_eq!(only["request"]["headers"], json!([{"name": "a", "value": "1"}]));
}

#[test]
fn a_body_with_a_size_and_no_text_is_not_captured_rather_than_empty() {
    let mut page = entry("GET http://shop.test/", 200);
    page.0["response"]["content"] = json!({"size": 1192, "mimeType": "text/html"});
    let content = &exported(&Fixture::new().recorded([page]))[0]["response"]["content"];
    assert_eq!(*content, json!({"size": 1192, "mimeType": "text/html", "comment": "not captured"}));
}

#[test]
fn every_copy_of_a_token_goes_and_all_get_one_tag() {
    let mut login = entry("POST http://shop.test/login", 200).during(0, 5);
    let body = STANDARD.encode(json!({"token": SECRET, "plan": "gold"}).to_string());
    login.0["response"]["content"] =
        json!({"mimeType": "application/json", "encoding": "base64", "text": body});
    login.0["response"]["cookies"] = json!([{"name": "sid", "value": SECRET}]);
    let mut later = entry("POST http://shop.test/notes", 200)
        .during(1000, 5)
        .with("X-Note", SECRET)
        .answering("text/plain", format!("saved {SECRET}"));
    later.0["request"]["cookies"] = json!([{"name": "sid", "value": SECRET}]);
    later.0["request"]["postData"] = json!({
        "mimeType": "application/x-www-form-urlencoded",
        "params": [{"name": "note", "value": SECRET}],
    });

    // Chrome does not write its entries in order.
    let text = json!(exported(&Fixture::new().recorded([later, login]))).to_string();
    assert!(!text.contains(SECRET) && text.contains("gold"), "{text}");
    let tags = regex::Regex::new(r"~REDACTED\.\w+\.\w+\.(\w+)").unwrap();
    let tags: Vec<_> = tags.captures_iter(&text).map(|found| found[1].to_owned()).collect();
    assert_eq!(tags, vec![tags[0].clone(); 6]);
}

#[test]
fn nulls_failed_requests_and_lone_surrogates_are_read() {
    let mut failed = entry("GET http://shop.test/a", 0).during(0, 0);
    failed.0["time"] = Value::Null;
    failed.0["response"] = json!({"status": 0, "headers": null, "content": {"mimeType": null}});
    let text = har([failed, entry("GET http://shop.test/b", 200).answering("text/plain", "LONE")]);
    let project = Fixture::new().file("in.har", text.replace("LONE", r"\ud83d"));
    project.run(IMPORT).succeeds();
    let statuses: Vec<_> =
        exported(&project).iter().map(|it| it["response"]["status"].clone()).collect();
    assert_eq!(statuses, [0, 200]);
}

#[test]
fn a_bad_file_is_refused_before_anything_is_stored() {
    let good = har([entry("GET http://shop.test/a", 200), entry("GET http://shop.test/b", 200)]);
    for (text, cause) in [
        (good[..good.len() - 20].to_owned(), "cut short"),
        (good.replace("2027-01-02T12:00:01Z", SECRET), "entry 2"),
        (format!(r#"{{"log": "{SECRET}"}}"#), "log.entries"),
        ("<html>".into(), "not JSON"),
        (good.clone() + &good, "not JSON"),
        (String::new(), "empty"),
        (good.replace("shop.test", "other.test"), "--scope-host"),
    ] {
        let project = Fixture::new().file("in.har", text);
        project.run(IMPORT).fails().says(cause).never_says(SECRET);
        assert!(!project.has(".entroping/state.db"));
    }
    Fixture::new().run(IMPORT).fails().says("cannot read in.har");
}

#[test]
fn the_export_has_every_session_and_browser_noise_too() {
    let project = Fixture::new()
        .recorded([entry("GET http://shop.test/app.js", 200).with("Sec-Fetch-Dest", "script")])
        .recorded([entry("GET http://shop.test/a?q=x%20y", 200)]);
    let entries = exported(&project);
    assert_eq!(entries.len(), 2);
    assert_eq!(entries[1]["request"]["queryString"], json!([{"name": "q", "value": "x y"}]));
    project.run("map --export har --session 2").succeeds().never_says("app.js");
}

#[test]
fn pollys_encoded_bodies_are_decoded() {
    let body = r#"{"plan":"gold"}"#;
    let mut gzipped = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(body.as_bytes(), Default::default());
    std::io::Read::read_to_end(&mut encoder, &mut gzipped).unwrap();
    let chunks = |encode: fn(&[u8]) -> String| {
        json!(gzipped.chunks(10).map(encode).collect::<Vec<_>>()).to_string()
    };
    let contents = [
        json!({"_isBinary": true, "text": chunks(|bytes| hex::encode(bytes))}),
        json!({"encoding": "hex", "text": chunks(|bytes| hex::encode(bytes))}),
        json!({"encoding": "base64", "text": chunks(|bytes| STANDARD.encode(bytes))}),
        json!({"_isBinary": true, "text": hex::encode(body)}),
    ];
    let entries = contents.map(|content| {
        let mut entry = entry("GET http://shop.test/a", 200);
        entry.0["response"]["headers"] = json!([
            {"name": "content-encoding", "value": "gzip"},
            {"name": "content-length", "value": 35},
        ]);
        entry.0["response"]["content"] = content;
        entry
    });
    let stored = exported(&Fixture::new().recorded(entries));
    let texts: Vec<_> = stored.iter().map(|it| &it["response"]["content"]["text"]).collect();
    assert_eq!(texts, [body; 4]);
    assert_eq!(stored[0]["response"]["headers"][1]["value"], "35");
}

#[test]
fn cookies_may_be_an_object() {
    let cookie = json!({"name": "lang", "value": "en"});
    let spellings = [json!({}), cookie.clone(), json!({"cookie": [cookie]}), json!({"lang": "en"})];
    let entries = spellings.map(|cookies| {
        let mut entry = entry("GET http://shop.test/a", 200);
        entry.0["request"]["cookies"] = cookies;
        entry
    });
    let stored = exported(&Fixture::new().recorded(entries));
    let has_cookie = |it: &Value| it["request"]["headers"].to_string().contains("lang=");
    assert_eq!(stored.iter().map(has_cookie).collect::<Vec<_>>(), [false, true, true, true]);
}

#[test]
fn an_unreadable_entry_is_named_with_its_field() {
    let mut odd = entry("GET http://shop.test/a", 200);
    odd.0["response"]["headers"] = SECRET.into();
    let outcome = Fixture::new().file("in.har", har([odd])).run(IMPORT).fails();
    outcome.says("entry 1 has a `headers`").never_says("startedDateTime").never_says(SECRET);
}

#[test]
fn an_export_that_the_browser_sanitised_is_pointed_out() {
    let import = |creator: &str, header| {
        let text = har([entry("GET http://shop.test/a", 200).with(header, "a=1")]);
        let mut file: Value = serde_json::from_str(&text).unwrap();
        file["log"]["creator"] = json!({"name": creator});
        Fixture::new().file("in.har", file.to_string()).run(IMPORT).succeeds()
    };
    import("WebInspector", "Accept").says("with sensitive data");
    import("WebInspector", "Cookie").never_says("with sensitive data");
    import("Firefox", "Accept").never_says("with sensitive data");
}

#[test]
fn headers_are_stored_as_the_proxy_stores_them() {
    let request = entry("GET http://shop.test/a", 200)
        .with("Cookie", "a=")
        .with("X-Page-Size", "Ten")
        .with("cookie", "b=");
    assert_eq!(
        exported(&Fixture::new().recorded([request]))[0]["request"]["headers"],
        json!([{"name": "cookie", "value": "a=; b="}, {"name": "x-page-size", "value": "Ten"}])
    );
}
