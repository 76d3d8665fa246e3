//! Feeds arbitrary bytes to one of the redactor's scanners, chosen by `SCANNER`. See `scripts/fuzz`.

#![no_main]

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use entroping_proxy::redact::Rules;
use entroping_proxy::{Body, Capture, Hindsight, RawBody, RawMessage, Redactor};

static SCANNER: LazyLock<String> = LazyLock::new(|| std::env::var("SCANNER").unwrap_or_default());

// One redactor throughout, so that learned secrets and hindsight are exercised too. The low limit
// makes the longer inputs cut bodies.
static REDACTOR: LazyLock<Mutex<Redactor>> = LazyLock::new(|| {
    Mutex::new(Redactor::new(Rules {
        keep_uploads: true,
        max_body_bytes: 2048,
        ..Rules::default()
    }))
});

fn message(input: &[u8]) -> RawMessage {
    let content_type = match SCANNER.as_str() {
        "head" => {
            let text = String::from_utf8_lossy(input);
            let headers = text.lines().filter_map(|line| line.split_once(':')).collect();
            return RawMessage { headers, ..RawMessage::default() };
        }
        "json" => "application/json",
        "markup" if input.len().is_multiple_of(2) => "text/html",
        "markup" => "text/xml",
        "form" => "application/x-www-form-urlencoded",
        "csv" => "text/csv",
        "multipart" => "multipart/form-data; boundary=b",
        _ if input.len().is_multiple_of(2) => "text/javascript",
        _ => "text/plain",
    };
    let headers = [("Content-Type", content_type)].into_iter().collect();
    RawMessage { headers, body: RawBody::whole(input.into()), ..RawMessage::default() }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let target = if *SCANNER == "head" { String::from_utf8_lossy(input) } else { "".into() };
    let recorded = REDACTOR.lock().unwrap().redact(Capture {
        started_at: UNIX_EPOCH,
        duration: Duration::ZERO,
        method: "POST".into(),
        url: format!("http://shop.test/{}", target.lines().next().unwrap_or_default()),
        version: "HTTP/1.1".into(),
        request: message(input),
        response: Some((200, message(input))),
    });
    let mut exchange = recorded.exchange.clone();
    Hindsight::scrub(&recorded.hindsight.iter().collect::<Vec<_>>(), &mut exchange);

    let is_json = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).is_ok();
    if let Body::Text { text, cut: false, .. } = &exchange.content.response.body
        && *SCANNER == "json"
        && is_json(input)
    {
        assert!(is_json(text.as_bytes()), "redaction broke the JSON: {text}");
    }
});
