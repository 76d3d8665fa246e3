//! Most tests here give a script: the traffic of a flow, as a function of the values that a server
//! draws. One draw is recorded, and the frozen test must then hold its own against another.

mod asserts;
mod chaining;
mod clients;
mod club;
mod command;
mod encodings;
mod holding;
mod inputs;
mod page_captures;
mod pages;
mod repeatable;
mod selection;
mod split;
mod text;

use std::sync::Mutex;

use serde_json::Value;

use crate::support::har::{Entry, entry};
use crate::support::{Fixture, Origin, Outcome, Reply, Request};

const TEST: &str = "tests/generated/flow.hurl";
const RECORDED: Draw = Draw(1);
const FRESH: Draw = Draw(2);

/// One instance of a service. Equal labels give equal values within it, and others in the next.
#[derive(Clone, Copy)]
struct Draw(u64);

type Script = fn(Draw) -> Vec<Entry>;

impl Draw {
    fn random(self, label: &str) -> fastrand::Rng {
        fastrand::Rng::with_seed(
            label.bytes().fold(self.0, |seed, byte| seed * 31 % 999_983 + u64::from(byte)),
        )
    }

    fn hex(self, label: &str, length: usize) -> String {
        let mut random = self.random(label);
        (0..length).map(|_| random.digit(16)).collect()
    }

    fn token(self, label: &str) -> String {
        let mut random = self.random(label);
        (0..32).map(|_| random.alphanumeric()).collect()
    }

    fn uuid(self, label: &str) -> String {
        let h = self.hex(label, 32);
        format!("{}-{}-{}-{}-{}", &h[..8], &h[8..12], &h[12..16], &h[16..20], &h[20..])
    }

    fn time(self) -> String {
        format!("2027-01-02T12:00:0{}Z", self.0)
    }

    /// `recorded` in the recording, and `fresh` on any other instance.
    fn pick<T>(self, recorded: T, fresh: T) -> T {
        if self.0 == RECORDED.0 { recorded } else { fresh }
    }
}

/// `line` is such as `GET /orders`.
pub fn call(line: &str, status: u16) -> Entry {
    entry(&line.replacen(" /", " http://shop.test/", 1), status)
}

fn project() -> Fixture {
    Fixture::new().file("qanstitution.yaml", "project: shop\ngates: []\n")
}

#[track_caller]
fn frozen(script: Script) -> Fixture {
    let project = project().recorded(script(RECORDED));
    project.run("freeze --name flow --golden").succeeds();
    project
}

/// Freezes one draw and replays it against another, which must see its own requests.
#[track_caller]
fn replays(script: Script) -> Fixture {
    let project = frozen(script);
    project.sends(&script(FRESH), "");
    project
}

/// Gives the answers of `entries` in order, whatever is asked.
fn serve(entries: &[Entry]) -> Origin {
    let replies: Vec<_> = entries.iter().map(reply).collect();
    let replies = Mutex::new(replies.into_iter());
    Origin::start(move |_| replies.lock().unwrap().next().unwrap_or(Reply::status(500)))
}

fn reply(Entry(entry): &Entry) -> Reply {
    let (response, content) = (&entry["response"], &entry["response"]["content"]);
    let reply = Reply::status(response["status"].as_u64().unwrap() as u16);
    let reply = headers(response).fold(reply, |reply, (name, value)| reply.header(name, value));
    match content["mimeType"].as_str().zip(content["text"].as_str()) {
        Some((kind, text)) => reply.body(kind, text),
        None => reply,
    }
}

fn headers(message: &Value) -> impl Iterator<Item = (&str, &str)> {
    let fields = message["headers"].as_array().unwrap().iter();
    fields.map(|field| (field["name"].as_str().unwrap(), field["value"].as_str().unwrap()))
}

impl Fixture {
    fn point_at_origin(&self, origin: &Origin, variables: &str) {
        self.write("envs/ci.env", format!("base_url={}\n{variables}", origin.url()));
    }

    fn run_against(&self, entries: &[Entry], variables: &str) -> (Outcome, Origin) {
        let origin = serve(entries);
        self.point_at_origin(&origin, variables);
        (self.run("run --env ci --ci"), origin)
    }

    /// The run passes, and sends the requests of `entries`.
    #[track_caller]
    fn sends(&self, entries: &[Entry], variables: &str) -> Vec<Request> {
        let (outcome, origin) = self.run_against(entries, variables);
        let (test, seen) = (self.read(TEST), origin.requests());
        assert_eq!(outcome.code, Some(0), "{}\n{test}", outcome.output());
        assert_eq!(seen.len(), entries.len(), "{test}");
        let here = |text: &str| text.replace("http://shop.test", &origin.url());
        for (Entry(entry), seen) in entries.iter().zip(&seen) {
            let request = &entry["request"];
            let url = request["url"].as_str().unwrap();
            assert_eq!(request["method"], seen.method);
            assert_eq!(&url[url[7..].find('/').unwrap() + 7..], seen.target, "{test}");
            let body = request["postData"]["text"].as_str().unwrap_or_default();
            assert_eq!(here(body), String::from_utf8_lossy(&seen.body), "{test}");
            for (name, value) in headers(request) {
                assert_eq!(Some(&*here(value)), seen.header(name), "{name} in\n{test}");
            }
            assert_eq!(
                headers(request).any(|(name, _)| name == "Cookie"),
                seen.header("cookie").is_some()
            );
        }
        seen
    }

    /// The run fails once `old` has become `new` in the answers.
    #[track_caller]
    fn catches(&self, script: Script, old: &str, new: &str) {
        let mut entries = script(FRESH);
        for Entry(entry) in &mut entries {
            if let Value::String(text) = &mut entry["response"]["content"]["text"] {
                *text = text.replace(old, new);
            }
        }
        let (outcome, _) = self.run_against(&entries, "");
        assert_eq!(outcome.code, Some(1), "{old} became {new} in\n{}", self.read(TEST));
    }

    #[track_caller]
    fn test_has(&self, lines: &[&str]) {
        let test = self.read(TEST);
        lines.iter().for_each(|line| assert!(test.contains(line), "no `{line}` in\n{test}"));
    }
}
