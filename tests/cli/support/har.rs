//! Recordings made from HAR entries, for tests that need exact times, hosts or bytes.

use serde_json::{Value, json};

use super::Fixture;

/// 2 January 2027, noon.
const EPOCH_MS: i64 = 1_798_891_200_000;

#[derive(Clone)]
pub struct Entry(pub Value);

/// `line` is such as `GET http://shop.test/orders`.
pub fn entry(line: &str, status: u16) -> Entry {
    let (method, url) = line.split_once(' ').unwrap();
    Entry(json!({
        "time": 5,
        "request": {"method": method, "url": url, "httpVersion": "HTTP/1.1", "headers": []},
        "response": {"status": status, "headers": [], "content": {"size": 0}},
    }))
}

/// Entries with no time of their own come a second apart.
pub fn har(entries: impl IntoIterator<Item = Entry>) -> String {
    let timed = entries.into_iter().zip(0..).map(|(entry, second)| {
        if entry.0["startedDateTime"].is_null() {
            entry.during(second * 1000, 5).0
        } else {
            entry.0
        }
    });
    format!("{:#}", json!({"log": {"version": "1.2", "entries": timed.collect::<Value>()}}))
}

impl Entry {
    pub fn during(mut self, start_ms: i64, duration_ms: u64) -> Self {
        let start = jiff::Timestamp::from_millisecond(EPOCH_MS + start_ms).unwrap();
        self.0["startedDateTime"] = start.to_string().into();
        self.0["time"] = duration_ms.into();
        self
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        self.header("request", name, value)
    }

    pub fn sending(mut self, content_type: &str, body: impl ToString) -> Self {
        self.0["request"]["postData"] = json!({"mimeType": content_type, "text": body.to_string()});
        self
    }

    pub fn sending_json(self, body: Value) -> Self {
        self.sending("application/json", body)
    }

    pub fn answered_with(self, name: &str, value: &str) -> Self {
        self.header("response", name, value)
    }

    pub fn answering(mut self, content_type: &str, body: impl ToString) -> Self {
        self.0["response"]["content"] = json!({"mimeType": content_type, "text": body.to_string()});
        self
    }

    pub fn answering_json(self, body: Value) -> Self {
        self.answering("application/json", body)
    }

    fn header(mut self, side: &str, name: &str, value: &str) -> Self {
        self.0[side]["headers"].as_array_mut().unwrap().push(json!({"name": name, "value": value}));
        self
    }
}

impl Fixture {
    /// Adds a session whose target is `http://shop.test`, and whose scope takes in two dependencies.
    #[track_caller]
    pub fn recorded(self, entries: impl IntoIterator<Item = Entry>) -> Self {
        self.write("import.har", har(entries));
        self.run("watch --har import.har --target http://shop.test --scope-host pay.test --scope-host mail.test")
            .succeeds();
        std::fs::remove_file(self.path("import.har")).unwrap();
        self
    }
}
