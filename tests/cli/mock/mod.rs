//! `freeze --mock`, against real WireMock.

mod command;
mod matching;
mod order;
mod responses;

use serde_json::{Value, json};

use crate::support::har::{Entry, entry, har};
use crate::support::wiremock::WireMock;
use crate::support::{Fixture, Outcome};

const FREEZE: &str = "freeze --name flow --mock pay";
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const SECRET: &str = "S3CRETq8Zr41Lm0Xw7";
const ADA: &str = "0b9f6c1e-52d4-4c7a-9e31-7a8d2f4b6c01";
const BOB: &str = "7c2e9a40-1f3b-4d85-b6a7-3e5c8d9f0a12";
const NEW: &str = "e41d7b22-8a6c-4f09-a1b3-5c7e9d0f2a34";

fn get(path: &str, body: &str) -> Entry {
    entry(&format!("GET http://pay.test{path}"), 200).answering("text/plain", body)
}

fn post(path: &str, content_type: &str, body: impl ToString, answer: &str) -> Entry {
    let line = format!("POST http://pay.test{path}");
    entry(&line, 200).sending(content_type, body).answering("text/plain", answer)
}

fn stubs(project: &Fixture) -> Vec<String> {
    let files = std::fs::read_dir(project.path("mocks/pay/mappings")).unwrap();
    let mut names: Vec<_> =
        files.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

struct Caller {
    project: Fixture,
    mock: WireMock,
}

impl Caller {
    fn curl(&self, path: &str, arguments: &[&str]) -> Outcome {
        let url = format!("{}{path}", self.mock.url);
        Outcome::of(self.project.program("curl").args(["-sfg", &url]).args(arguments))
    }

    /// The body, or `None` if no stub matched.
    fn get(&self, path: &str) -> Option<String> {
        Some(self.curl(path, &[])).filter(|it| it.code == Some(0)).map(|it| it.stdout)
    }

    fn get_with(&self, path: &str, header: &str) -> Option<String> {
        Some(self.curl(path, &["-H", header])).filter(|it| it.code == Some(0)).map(|it| it.stdout)
    }

    fn post(&self, path: &str, content_type: &str, body: impl ToString) -> Option<String> {
        let arguments = ["-H", &format!("Content-Type: {content_type}"), "-d", &body.to_string()];
        Some(self.curl(path, &arguments)).filter(|it| it.code == Some(0)).map(|it| it.stdout)
    }
}

type Check = Box<dyn FnOnce(&Caller)>;
type Case = (Vec<Entry>, Check);

/// One test, because WireMock takes seconds to start.
#[test]
fn wiremock_answers_as_the_dependency_did() {
    let cases = [matching::CASES, order::CASES, responses::CASES].concat();
    let (entries, checks): (Vec<_>, Vec<_>) = cases.into_iter().map(|case| case()).unzip();
    let project = Fixture::new().file("in.har", har(entries.concat()));
    project.write("envs/local.env", order::USERS.map(|it| format!("{}={}\n", it.0, it.1)).concat());
    project
        .run("watch --har in.har --env local --target http://shop.test --scope-host pay.test --keep-uploads --keep-downloads")
        .succeeds();
    project.run(&format!("{FREEZE} --match-header X-Region")).succeeds();
    for stub in stubs(&project) {
        let text = project.read(&format!("mocks/pay/mappings/{stub}"));
        assert!(!text.contains("REDACTED") && !text.contains(SECRET), "{text}");
        assert!(!text.contains("@club.org"), "{text}");
    }
    let caller = Caller { mock: WireMock::start(&project, "mocks/pay"), project };
    let run =
        |check: Check| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&caller)));
    assert_eq!(checks.into_iter().map(run).filter(Result::is_err).count(), 0, "cases failed");
}
