//! Stubs as one run loads them.
//!
//! The gateway tells WireMock in two headers which dependency a call is for, and during which
//! test. Each loaded stub requires them, so dependencies that share a path never meet, and neither
//! do runs that share a WireMock. Nothing is ever reset: each attempt has scenarios of its own.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::library::{Hosted, Library};
use crate::stubs::edit_strings;
use crate::traffic::Address;

pub const HOST_HEADER: &str = "x-entroping-host";
pub const TEST_HEADER: &str = "x-entroping-test";
/// In a response: the index of one of the test's own stubs, [`FALLBACK`] or [`UNMATCHED`].
pub const STUB_HEADER: &str = "x-entroping-stub";
pub const UNMATCHED: &str = "none";
const FALLBACK: &str = "fallback";
/// The test header while the service starts, and between tests.
pub const NO_TEST: &str = "none";
const DEFAULT_PRIORITY: i64 = 5;
/// More than any stub's own priority.
const LAYER_HEIGHT: i64 = 100_000_000;

/// A link's port, after a colon in any spelling.
static LINK_PORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\{\{request\.host\}\})[^/ ]{1,60}?\{\{request\.port\}\}").expect("valid")
});

/// The first is tried first, and all come before whatever else a running WireMock has.
#[derive(Clone, Copy)]
enum Layer {
    Test = -4,
    Recording = -3,
    Project = -2,
    Unmatched = -1,
}

/// Tells one run's stubs from another's.
#[derive(Clone)]
pub struct Layers {
    run: String,
}

impl Layers {
    pub fn new() -> Self {
        Self { run: format!("entroping-{:016x}", fastrand::u64(..)) }
    }

    /// Each of the run's stubs has it in its metadata.
    pub fn label(&self) -> &str {
        &self.run
    }

    pub fn attempt_label(&self, attempt: usize) -> String {
        format!("{} attempt {attempt};", self.run)
    }

    pub fn host_header(&self, host: &str) -> String {
        format!("{} {}", self.run, host_key(host))
    }

    pub fn test_header(attempt: usize, recording: &str) -> String {
        format!("{attempt}/{}", hex::encode(recording))
    }

    pub fn of_test<'a>(
        &self,
        stubs: &[Hosted<'a>],
        attempt: usize,
        run_id: Option<&str>,
    ) -> Vec<(&'a str, Value)> {
        let (label, test) = (self.attempt_label(attempt), format!("{attempt}/.*"));
        let load = |(index, hosted): (usize, &Hosted<'a>)| {
            let mut mapping = self.load(*hosted, Layer::Test, &test, &index.to_string());
            mapping["metadata"] = json!({ "layer": label });
            if let Some(name) = mapping["scenarioName"].as_str() {
                mapping["scenarioName"] = format!("{label} {} {name}", hosted.host).into();
            }
            hosted.stub.fill_run_id(&mut mapping, run_id);
            (&*hosted.stub.path, mapping)
        };
        stubs.iter().enumerate().map(load).collect()
    }

    /// What answers when a test's own stubs do not. A service keeps what it has read, so which test
    /// makes such a call depends on their order. These stubs have no state for a test to change.
    pub fn fallbacks<'a>(&self, library: &'a Library) -> Vec<(&'a str, Value)> {
        let (mut loaded, mut seen) = (Vec::new(), HashSet::new());
        for tie in &library.ties {
            let in_recording = format!(r"{NO_TEST}|\d+/{}", hex::encode(&tie.recording));
            let reads = library.own(tie).into_iter().filter(|it| !it.stub.about.writes);
            for hosted in library.background(tie).into_iter().chain(reads) {
                let stored = &hosted.stub.mapping;
                if stored["requiredScenarioState"].as_str().is_some_and(|it| it != "Started") {
                    continue;
                }
                let everywhere = hosted.stub.about.shared.then_some((Layer::Project, ".*"));
                for (layer, test) in
                    [(Layer::Recording, &*in_recording)].into_iter().chain(everywhere)
                {
                    if seen.insert((hosted.host, test.to_owned(), stored["request"].to_string())) {
                        let mut mapping = self.load(hosted, layer, test, FALLBACK);
                        remove(
                            &mut mapping,
                            &["scenarioName", "requiredScenarioState", "newScenarioState"],
                        );
                        loaded.push((&*hosted.stub.path, mapping));
                    }
                }
            }
        }
        loaded.push(("a stub", self.unmatched()));
        loaded
    }

    /// Without it, a WireMock that is running might answer from other stubs, or pass the call on.
    fn unmatched(&self) -> Value {
        json!({
            "priority": Layer::Unmatched as i64 * LAYER_HEIGHT,
            "request": {"method": "ANY", "headers": {HOST_HEADER: {"contains": self.run}}},
            "response": {"status": 501, "headers": {STUB_HEADER: UNMATCHED}},
            "metadata": {"layer": self.run},
        })
    }

    fn load(
        &self,
        Hosted { host, stub }: Hosted<'_>,
        layer: Layer,
        test: &str,
        mark: &str,
    ) -> Value {
        let mut mapping = stub.mapping.clone();
        remove(&mut mapping, &["id", "uuid", "persistent"]);
        let priority = mapping["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY);
        mapping["priority"] =
            (layer as i64 * LAYER_HEIGHT + priority.clamp(0, LAYER_HEIGHT - 1)).into();
        mapping["metadata"] = json!({ "layer": self.run });
        let host_matcher = json!({ "equalTo": self.host_header(host) });
        set_header(&mut mapping["request"], HOST_HEADER, host_matcher);
        set_header(&mut mapping["request"], TEST_HEADER, json!({ "matches": test }));
        set_header(&mut mapping["response"], STUB_HEADER, mark.into());
        // Under the dependency's own name, a link should read as it was recorded: with no `:443`.
        if Address::of(&format!("http://{host}")).hostname() == host {
            let drop_port =
                &mut |text: &mut String| *text = LINK_PORT.replace_all(text, "$1").into();
            edit_strings(&mut mapping["response"], drop_port);
        }
        mapping
    }
}

/// Equal for the names of loopback, and with or without `:80`, which a tunnel spells out.
pub fn host_key(host: &str) -> String {
    let url = format!("http://{host}").to_ascii_lowercase();
    let address = Address::of(&url);
    match address.hostname() {
        name @ ("127.0.0.1" | "[::1]") => address.host.replacen(name, "localhost", 1),
        _ => address.host.into(),
    }
}

/// What is no object is left for WireMock to refuse.
fn set_header(message: &mut Value, name: &str, value: Value) {
    let is_open = |json: &Value| json.is_object() || json.is_null();
    if is_open(message) && is_open(&message["headers"]) {
        message["headers"][name] = value;
    }
}

fn remove(mapping: &mut Value, keys: &[&str]) {
    if let Some(members) = mapping.as_object_mut() {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
