//! The `# entroping: KEY=VALUE` comments of a test.

use std::collections::BTreeMap;

use super::Computed;
use crate::artifact::run::{Auth, Safety};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::project::is_variable_name;

const MARKER: &str = "entroping:";
const REPEATABLE_KEYS: [&str; 4] = ["role", "captured_at", "compute", "upload"];

#[derive(Clone, Default)]
pub struct Metadata {
    /// Sorted and distinct.
    pub tags: Vec<String>,
    /// With its source: `test metadata` or `test tag`.
    pub safety: Option<(Safety, &'static str)>,
    pub computed: Vec<Computed>,
    timeout_ms: u64,
    /// Every key but `tags`.
    pub values: BTreeMap<String, String>,
    /// Where each key is first set.
    pub lines: BTreeMap<String, usize>,
}

impl Metadata {
    pub fn get(&self, key: &str) -> Option<&String> {
        self.values.get(key)
    }

    /// A file may ask for more time than the policy gives to each.
    pub fn timeout_ms(&self, of_policy: u64) -> u64 {
        self.timeout_ms.max(of_policy)
    }

    /// When the test runs: destructive ones after the rest, and last those that may end the login.
    pub fn stage(&self) -> u8 {
        match (self.safety, self.get("destroys").map(String::as_str)) {
            (Some((Safety::Destructive, _)), Some("account")) => 3,
            (Some((Safety::Destructive, _)), Some(_)) => 2,
            (Some((Safety::Destructive, _)), None) => 1,
            _ => 0,
        }
    }

    pub fn auth(&self) -> Option<Auth> {
        let list = |key| self.get(key).map_or_else(Vec::new, |value| items(value));
        let (flow, requires, produces) =
            (self.get("auth_flow").cloned(), list("auth_requires"), list("auth_produces"));
        let is_declared = flow.is_some() || !requires.is_empty() || !produces.is_empty();
        is_declared.then_some(Auth { flow, requires, produces })
    }

    /// Of a file that has it all above the first request. Further down, only a parser can tell a
    /// comment from a line of a body, so such a file gives `None`.
    pub(super) fn in_heading(path: &str, text: &str) -> Result<Option<Self>> {
        let mut lines = text.lines().map(str::trim).peekable();
        let heading =
            std::iter::from_fn(|| lines.next_if(|it| it.is_empty() || it.starts_with('#')));
        let comment = |(line, text): (usize, &str)| Some((line, text.strip_prefix('#')?.into()));
        let comments = Vec::from_iter((1..).zip(heading).filter_map(comment));
        let has_more = lines.any(|line| line.starts_with('#') && line.contains(MARKER));
        (!has_more).then(|| Self::parse(path, &comments)).transpose()
    }

    /// `comments` are line numbers with the text after their `#`.
    pub(super) fn parse(path: &str, comments: &[(usize, String)]) -> Result<Self> {
        let mut metadata = Self::default();
        let mut tagged_safety = Ok(None);
        for (line, comment) in comments {
            let Some(text) = comment.trim().strip_prefix(MARKER).map(str::trim) else {
                continue;
            };
            if text.starts_with("managed-begin") || text.starts_with("managed-end") {
                continue;
            }
            let refuse = |cause: String, fix: &str| {
                Diagnostic::new(cause, fix).at(Location::line(path, *line))
            };
            let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
            let Some((key, value)) =
                pair.filter(|(key, value)| is_variable_name(key) && !value.is_empty())
            else {
                let fix = "write it as `# entroping: tags=smoke`";
                return Err(refuse("this metadata is not `key=value`".into(), fix));
            };
            if metadata.values.contains_key(key) && !REPEATABLE_KEYS.contains(&key) {
                let fix = "metadata applies to the whole file: keep one line";
                return Err(refuse(format!("`{key}` is set twice"), fix));
            }
            metadata
                .add(key, value)
                .map_err(|fix| refuse(format!("`{key}` has an invalid value"), fix))?;
            metadata.lines.entry(key.into()).or_insert(*line);
            if key == "tags" {
                tagged_safety = safety_among(&metadata.tags)
                    .map_err(|fix| refuse("two tags give different safety levels".into(), fix));
            }
        }
        metadata.values.remove("tags");
        if metadata.safety.is_none() {
            metadata.safety = tagged_safety?.map(|safety| (safety, "test tag"));
        }
        Ok(metadata)
    }

    fn add(&mut self, key: &str, value: &str) -> Result<(), &'static str> {
        match key {
            _ if value.contains(|c: char| c.is_control() && c != '\t') => {
                return Err("remove the control character");
            }
            "tags" => {
                self.tags = items(value);
                self.tags.sort();
                self.tags.dedup();
            }
            "safety" => self.safety = Some((value.parse()?, "test metadata")),
            "compute" => self.computed.push(value.parse()?),
            "timeout" => self.timeout_ms = value.parse().map_err(|_| "give it in milliseconds")?,
            "min_hurl" => drop(value.parse::<super::Version>()?),
            "auth_flow"
                if !value.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c)) =>
            {
                return Err("use letters, digits and `_.:-`");
            }
            "auth_requires" | "auth_produces"
                if !items(value).iter().all(|name| is_variable_name(&name.replace('-', "_"))) =>
            {
                return Err("list the names of variables, never their values");
            }
            _ => {}
        }
        self.values.entry(key.into()).or_insert_with(|| value.into());
        Ok(())
    }
}

fn items(list: &str) -> Vec<String> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

fn safety_among(tags: &[String]) -> Result<Option<Safety>, &'static str> {
    let mut levels = tags.iter().filter_map(|tag| tag.parse::<Safety>().ok());
    let first = levels.next();
    if levels.any(|level| Some(level) != first) { Err("keep one of them") } else { Ok(first) }
}
