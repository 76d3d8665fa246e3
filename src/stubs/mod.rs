//! What ties a test to its stubs: a few lines of its metadata, and `metadata.entroping` in each
//! mapping. `freeze --mocks` writes both, and `run --mocks` reads them.

pub mod fields;

use serde::Deserialize;
use serde_json::Value;

use crate::artifact::failure::Failure;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{Metadata, TESTS_DIRECTORY, TestFile, discover};
use crate::project::Project;

pub const DIRECTORY: &str = "mocks";
const NAME_KEY: &str = "mocks";
const HOSTS_KEY: &str = "dependencies";
const WAIT_KEY: &str = "mocks_wait";

#[derive(Clone, Default)]
pub struct Tie {
    /// The name that `freeze` was given, in lower case.
    pub recording: String,
    pub part: Option<String>,
    /// Each with its port, unless that is the default.
    pub hosts: Vec<String>,
    /// How long after the last response the service may still make calls.
    pub wait_ms: u64,
}

pub struct StoredStub {
    pub path: String,
    pub mapping: Value,
    /// Blank for a stub that was written by hand.
    pub about: About,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct About {
    pub flow: String,
    pub recording: String,
    pub route: String,
    /// Shared by the stubs that answer one call.
    pub call: String,
    pub writes: bool,
    pub calls: usize,
    /// The route of the test's request that led to the call.
    pub during: Option<String>,
    /// The call belongs to the service's own life, as a login does, so any test may meet it.
    pub shared: bool,
    /// The digits that stand for the test's `run_id`.
    pub run_id: Option<String>,
}

impl Tie {
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let name = metadata.get(NAME_KEY)?.to_ascii_lowercase();
        let (recording, part) = name.split_once('/').map_or((&*name, None), |(a, b)| (a, Some(b)));
        let hosts = metadata.get(HOSTS_KEY).into_iter().flat_map(|list| list.split(','));
        let hosts = hosts.map(|host| host.trim().to_ascii_lowercase());
        Some(Self {
            recording: recording.into(),
            part: part.map(String::from),
            hosts: hosts.filter(|host| !host.is_empty()).collect(),
            wait_ms: metadata.get(WAIT_KEY).and_then(|it| it.parse().ok()).unwrap_or_default(),
        })
    }

    /// Those of all the project's tests. A test that cannot be read fails when it is selected.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let read = |path: String| {
            let text = project.read_text(&path).ok()??;
            let comments = text.lines().filter(|line| line.trim_start().starts_with('#'));
            let comments = Vec::from_iter(comments.filter(|line| line.contains("entroping:")));
            Self::of(&TestFile::parse(&path, comments.join("\n")).ok()?.metadata)
        };
        Ok(discover(project, TESTS_DIRECTORY)?.into_iter().filter_map(read).collect())
    }

    /// The line of a test at which failures of its mocks point.
    pub fn line(metadata: &Metadata) -> usize {
        metadata.lines.get(NAME_KEY).copied().unwrap_or(1)
    }

    pub fn metadata(&self) -> Vec<(&'static str, String)> {
        let wait = if self.wait_ms > 0 { self.wait_ms.to_string() } else { String::new() };
        vec![(NAME_KEY, self.joined('/')), (HOSTS_KEY, self.hosts.join(",")), (WAIT_KEY, wait)]
    }

    /// The `flow` of the test's own stubs, which also starts their files' names.
    pub fn flow(&self) -> String {
        self.joined('.')
    }

    /// The `flow` of the recording's calls that no request of a test led to.
    pub fn background_flow(&self) -> String {
        format!("{}+background", self.recording)
    }

    fn joined(&self, separator: char) -> String {
        let part = self.part.as_ref().map(|part| format!("{separator}{part}"));
        format!("{}{}", self.recording, part.unwrap_or_default())
    }
}

/// Such a failure is about the whole test, as those of its mocks are, and about no one response.
pub fn is_in_heading(file: &TestFile, failure: &Failure) -> bool {
    file.requests.first().is_none_or(|first| failure.line < first.line)
}

/// A host's directory under `mocks/`.
pub fn directory_name(host: &str) -> String {
    host.replace(['[', ']'], "").replace(':', "-").trim_start_matches('-').into()
}

/// The files of one directory under `mocks/`, in order.
pub fn paths_in(project: &Project, name: &str) -> Vec<String> {
    let directory = format!("{DIRECTORY}/{name}/mappings");
    let stems = project.names_in(&directory, "json").into_iter();
    stems.map(|stem| format!("{directory}/{stem}.json")).collect()
}

impl StoredStub {
    /// Puts one run's id into a copy of its mapping, or of a part of it.
    pub fn fill_run_id(&self, mapping: &mut Value, run_id: Option<&str>) {
        if let Some((stand_in, run_id)) = self.about.run_id.as_ref().zip(run_id) {
            edit_strings(mapping, &mut |text| *text = text.replace(stand_in, run_id));
        }
    }

    /// A file holds one mapping, or a list of them under `mappings`.
    pub fn read(project: &Project, path: &str) -> Result<Vec<Self>> {
        let refuse = |why: &dyn std::fmt::Display| {
            let cause = format!("{path} is not a WireMock mapping: {why}");
            Diagnostic::new(cause, "correct it, or write it again with `entroping freeze --mocks`")
        };
        let text = project.read_text(path)?.unwrap_or_default();
        let json: Value = text.parse().map_err(|error: serde_json::Error| refuse(&error))?;
        let mappings = json["mappings"].as_array().cloned().unwrap_or_else(|| vec![json]);
        let read = |mapping: Value| match mapping["request"].is_object() {
            true => Self::of(path, mapping).map_err(|error| refuse(&error)),
            false => Err(refuse(&"it has no `request`")),
        };
        mappings.into_iter().map(read).collect()
    }

    pub fn of(path: &str, mapping: Value) -> serde_json::Result<Self> {
        let about = Option::<About>::deserialize(&mapping["metadata"]["entroping"])?;
        Ok(Self { path: path.into(), about: about.unwrap_or_default(), mapping })
    }
}

/// Visits each string in `json`, the names of members aside.
pub fn edit_strings(json: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match json {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(members) => members.values_mut().for_each(|it| edit_strings(it, edit)),
        _ => {}
    }
}
