//! Gates, and the one place that decides which of them apply to a request.

use jiff::civil::Date;

use super::Policy;
use super::expression::{Expression, Term, Unexpected, Words};
use crate::artifact::run::{Enforcement, KnownFailure};
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{Assertion, Metadata, Request, TestFile};
use crate::project::is_variable_name;

#[derive(Clone)]
pub struct Gate {
    pub id: String,
    pub description: Option<String>,
    /// As written.
    pub condition: String,
    pub assertion: Assertion,
    pub enforcement: Enforcement,
    pub is_final: bool,
    /// The group that lists it directly.
    pub group: Option<String>,
    /// The policy files from the root down to the one that defines it.
    pub import_chain: Vec<String>,
    pub(super) applies: Expression<Condition>,
}

/// A gate that at least one request of a file meets.
pub struct GateMatch<'a> {
    pub gate: &'a Gate,
    /// Indexes into the file's requests.
    pub requests: Vec<usize>,
    /// Set if the gate is left out of this file.
    pub known_failure: Option<&'a KnownFailure>,
}

impl Gate {
    pub fn source_path(&self) -> &str {
        self.import_chain.last().map_or("", String::as_str)
    }
}

impl Policy {
    /// In the policy's order.
    pub fn gates_for(&self, file: &TestFile) -> Vec<GateMatch<'_>> {
        let waivers = self.known_failures_of(&file.path);
        let matches = self.gates.iter().map(|gate| GateMatch {
            gate,
            requests: (0..file.requests.len())
                .filter(|&index| {
                    gate.applies.holds(&|term| term.holds(&file.metadata, &file.requests[index]))
                })
                .collect(),
            known_failure: waivers.iter().find(|waiver| waiver.rule_id == gate.id),
        });
        matches.filter(|found| !found.requests.is_empty()).collect()
    }

    /// A known failure is valid through the local day on which it expires.
    pub fn refuse_expired_failures(&self) -> Result<()> {
        if self.known_failures.is_empty() {
            return Ok(());
        }
        let today = jiff::ZonedDateTime::now().date();
        let has_expired =
            |waiver: &&KnownFailure| waiver.expires.parse().is_ok_and(|day: Date| day < today);
        match self.known_failures.values().flatten().find(has_expired) {
            None => Ok(()),
            Some(KnownFailure { test, rule_id, issue_id, expires, .. }) => Err(Diagnostic::new(
                format!(
                    "the known failure of gate `{rule_id}` in {test} ({issue_id}) expired on {expires}"
                ),
                "fix the failure and remove the entry from `ignore_failures`, or set a later `expires`",
            )),
        }
    }

    /// An exception that excuses nothing would silently excuse whatever takes that name later.
    pub fn refuse_unmatched_failures(&self, path: &str, matches: &[GateMatch<'_>]) -> Result<()> {
        let is_unmatched =
            |waiver: &&KnownFailure| matches.iter().all(|found| found.gate.id != waiver.rule_id);
        match self.known_failures_of(path).iter().find(is_unmatched) {
            None => Ok(()),
            Some(KnownFailure { rule_id, issue_id, .. }) => Err(Diagnostic::new(
                format!(
                    "the known failure {issue_id} names gate `{rule_id}`, which does not apply to {path}"
                ),
                "correct its `rule_id` or `test`, or remove it from `ignore_failures`",
            )),
        }
    }

    fn known_failures_of(&self, path: &str) -> &[KnownFailure] {
        self.known_failures.get(path).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone)]
pub enum Condition {
    Always,
    HasTag(String),
    Meta { key: String, value: String },
    Method(String),
    PathStartsWith(String),
    PathContains(String),
    UrlContains(String),
}

impl Condition {
    fn holds(&self, metadata: &Metadata, request: &Request) -> bool {
        match self {
            Self::Always => true,
            Self::HasTag(tag) => metadata.tags.contains(tag),
            Self::Meta { key, value } => metadata.get(key) == Some(value),
            Self::Method(method) => request.method.eq_ignore_ascii_case(method),
            Self::PathStartsWith(prefix) => request.path().starts_with(prefix),
            Self::PathContains(part) => request.path().contains(part),
            Self::UrlContains(part) => request.url.contains(part),
        }
    }
}

impl Term for Condition {
    fn parse(words: &mut Words<'_>) -> Result<Self, Unexpected> {
        let operand = |words: &mut Words<'_>, operator, expected| {
            if words.take(operator) { words.quoted() } else { Err(words.expected(expected)) }
        };
        let word = words.peek();
        if words.take("true") {
            Ok(Self::Always)
        } else if words.take("tags") {
            operand(words, "contains", "`contains`").map(Self::HasTag)
        } else if words.take("method") {
            operand(words, "==", "`==`").map(Self::Method)
        } else if words.take("url") {
            operand(words, "contains", "`contains`").map(Self::UrlContains)
        } else if words.take("path") {
            if words.take("startswith") {
                return words.quoted().map(Self::PathStartsWith);
            }
            operand(words, "contains", "`startswith` or `contains`").map(Self::PathContains)
        } else if let Some(key) = word.strip_prefix("meta.").filter(|key| is_variable_name(key)) {
            words.take(word);
            operand(words, "==", "`==`").map(|value| Self::Meta { key: key.into(), value })
        } else {
            Err(words.expected("`true`, `tags`, `meta.KEY`, `method`, `path` or `url`"))
        }
    }
}
