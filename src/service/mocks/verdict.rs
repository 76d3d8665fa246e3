//! What the service's calls during one test mean for that test.

use std::collections::HashSet;

use entroping_proxy::{Capture, Redactor};
use indexmap::IndexMap;

use super::gateway::Stray;
use super::layers::host_key;
use super::library::Hosted;
use super::nearest::SentCall;
use crate::artifact::failure::Failure;
use crate::hurl::without_placeholders;
use crate::hurl::{Runner, TestFile};
use crate::stubs::{self, Tie};
use crate::terminal::count;
use crate::traffic::{Address, Route};

/// Finding the nearest stub takes time, and more failures would add nothing.
const MOST_STRAYS_SHOWN: usize = 20;
const RECORD_AGAIN: &str =
    "if the change is intended, record the flow again and run `entroping freeze --mocks`";

pub struct Verdict<'a> {
    pub file: &'a TestFile,
    pub stubs: &'a [Hosted<'a>],
    pub runner: &'a Runner,
    pub run_id: Option<&'a str>,
}

/// A recorded write, and how often the test has made it.
pub struct Write<'a> {
    first: Hosted<'a>,
    made: usize,
}

/// `hits` has a count for each stub.
pub fn writes<'a>(
    stubs: &[Hosted<'a>],
    hits: &[usize],
) -> impl Iterator<Item = Write<'a>> + use<'a> {
    let mut writes = IndexMap::new();
    for (&first, hits) in stubs.iter().zip(hits).filter(|(it, _)| it.stub.about.writes) {
        let call = (first.host, &first.stub.about.call);
        writes.entry(call).or_insert(Write { first, made: 0 }).made += hits;
    }
    writes.into_values()
}

impl Write<'_> {
    pub fn is_missing(&self) -> bool {
        self.made < self.first.stub.about.calls
    }

    pub fn is_repeated(&self) -> bool {
        self.made > self.first.stub.about.calls
    }
}

/// Such as `POST pay.test/charges`, with no secret in it.
pub fn name_of(stray: Stray, redactor: &mut Redactor, runner: &Runner) -> String {
    match stray {
        Stray::Request(capture) => read(*capture, redactor, runner).0,
        Stray::Tunnel(host) | Stray::Handshake(host) => format!("CONNECT {}", runner.mask(&host)),
    }
}

fn read(capture: Capture, redactor: &mut Redactor, runner: &Runner) -> (String, SentCall) {
    let raw = SentCall::raw_fields(&capture);
    let exchange = redactor.redact(capture).exchange;
    let name = without_placeholders(&Route::of_exchange(&exchange).to_string());
    (runner.mask(&name), SentCall::new(raw, &exchange))
}

impl Verdict<'_> {
    /// One failure for each kind of call, however often the service tried it.
    pub fn of_strays(&self, strays: Vec<Stray>, redactor: &mut Redactor) -> Vec<Failure> {
        let mut failures = Vec::new();
        for stray in strays.into_iter().take(MOST_STRAYS_SHOWN) {
            let failure = match stray {
                Stray::Request(capture) => self.of_request(*capture, redactor),
                Stray::Tunnel(_) => self.refused(name_of(stray, redactor, self.runner)),
                Stray::Handshake(_) => self.failure(
                    "Certificate refused",
                    name_of(stray, redactor, self.runner),
                    "the service did not complete TLS with the proxy",
                    "let this client trust the file that SSL_CERT_FILE names, as when you recorded",
                ),
            };
            failures.extend((!failures.contains(&failure)).then_some(failure));
        }
        failures
    }

    pub fn of_write(&self, write: &Write<'_>) -> Failure {
        let Hosted { host, stub } = write.first;
        let title = if write.is_missing() { "Missing call" } else { "Repeated call" };
        let cause = stub.about.during.as_ref().map(|route| format!(" for {route}"));
        let detail = format!(
            "the recording made this write{}; see {}",
            cause.unwrap_or_default(),
            stub.path
        );
        let call = stub.about.route.replacen(" /", &format!(" {host}/"), 1);
        Failure {
            expected: Some(count(stub.about.calls, "call")),
            actual: Some(count(write.made, "call")),
            ..self.failure(title, call, &detail, RECORD_AGAIN)
        }
    }

    /// A cache explains why one test makes no call, but not why the service has never made one.
    pub fn of_unreached(&self, reached: &HashSet<String>) -> Vec<Failure> {
        let recorded = self.stubs.iter().filter(|it| !it.stub.about.flow.is_empty());
        let mut hosts = Vec::from_iter(recorded.map(|it| it.host));
        hosts.dedup();
        hosts.retain(|host| !reached.contains(&host_key(host)));
        let failure = |host: &str| {
            let help = match Address::of(&format!("http://{host}")).is_loopback() {
                true => {
                    "check that the service still makes these calls; if the real dependency is running on that port, stop it, since many clients skip the proxy for this machine and the mock then takes the port"
                }
                false => {
                    "if the service still makes these calls, have its client use HTTP_PROXY and HTTPS_PROXY"
                }
            };
            let detail = format!(
                "the recording has calls to {host}, and none came to the mock: the service has skipped them, or has sent them to the real host"
            );
            Failure { request: None, ..self.failure("Mock not used", String::new(), &detail, help) }
        };
        hosts.into_iter().map(failure).collect()
    }

    /// For a host of which neither the test nor its recording has any stub.
    pub fn of_lost_stubs(&self, host: &str) -> Failure {
        let directory = format!("{}/{}/mappings", stubs::DIRECTORY, stubs::directory_name(host));
        let detail = format!("{directory} has no stub for this test");
        let help = "commit mocks/ with the tests, or run `entroping freeze --mocks` again";
        Failure { request: None, ..self.failure("Missing stubs", String::new(), &detail, help) }
    }

    fn of_request(&self, capture: Capture, redactor: &mut Redactor) -> Failure {
        let host = host_key(Address::of(&capture.url).host);
        let (name, sent) = read(capture, redactor, self.runner);
        let stubs = self.stubs.iter().filter(|it| host_key(it.host) == host).map(|it| it.stub);
        let Some((stub, lines)) =
            sent.nearest(stubs, self.run_id, |text| self.runner.mask_response(text))
        else {
            return self.refused(name);
        };
        let detail = match lines.is_empty() {
            true => format!(
                "the nearest stub is {}; it expects this call at another point in the flow, or with another body",
                stub.path
            ),
            false => format!("the nearest stub is {}", stub.path),
        };
        let diff = (!lines.is_empty()).then(|| lines.join("\n"));
        Failure { diff, ..self.failure("Unmatched call", name, &detail, RECORD_AGAIN) }
    }

    fn refused(&self, call: String) -> Failure {
        let detail = match Tie::of(&self.file.metadata) {
            Some(_) => "this test has no stubs for that host, so the call was sent nowhere",
            None => "this test has no mocks, so the call was sent nowhere",
        };
        let help = "to mock the host, record with `watch --scope-host HOST` and run `entroping freeze --mocks`";
        self.failure("Refused call", call, detail, help)
    }

    fn failure(&self, title: &str, call: String, detail: &str, help: &str) -> Failure {
        let failure = Failure::new(title, &self.file.path, Tie::line(&self.file.metadata), detail);
        Failure { request: Some(call), help: Some(help.into()), ..failure }
    }
}
