//! One response with differing values, and what has been decided about its checks.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use entroping_proxy::{Exchange, Piece, Placeholder, pieces};
use percent_encoding::percent_decode_str;

use super::edit::Edit;
use super::refusal::Refusal;
use super::verdicts::Verdicts;
use crate::analysis::body::parts::range_in;
use crate::analysis::body::{Document, Format};
use crate::hurl::{Check, Probe, Replay, Runner, TestFile, Values};

/// What Hurl found for each probe that has a value.
pub type Actuals = BTreeMap<Probe, serde_json::Value>;

pub struct Response<'a> {
    /// An index into the tests that are revised together.
    pub test: usize,
    pub request: usize,
    pub format: Format,
    pub is_frozen: bool,
    /// Redacted.
    pub exchange: &'a Exchange,
    pub variables: Values<'a>,
    /// All of its checks, by their indexes in the file.
    pub checks: BTreeMap<usize, Check>,
    /// Those that fail and have no verdict yet.
    pub open: BTreeSet<usize>,
    pub verdicts: Verdicts,
    file: &'a TestFile,
    runner: &'a Runner,
    pub replay: &'a Replay,
    /// The words that the redactor left in it. `None` if it hid nothing.
    public_words: Option<HashSet<String>>,
}

impl<'a> Response<'a> {
    /// `open` are indexes into `checks`, all of one request.
    pub fn new(
        runner: &'a Runner,
        (test, replay): (usize, &'a Replay),
        exchange: &'a Exchange,
        checks: &[Check],
        open: BTreeSet<usize>,
        file: &'a TestFile,
    ) -> Self {
        let request = open.first().map_or(0, |&index| checks[index].request);
        let first = checks.partition_point(|check| check.request < request);
        let document = Document::of(&exchange.content.response);
        Self {
            test,
            request,
            format: document.format,
            is_frozen: file.is_frozen(),
            file,
            exchange,
            variables: replay.variables(request),
            checks: (first..).zip(Check::of_request(checks, request).iter().cloned()).collect(),
            open,
            verdicts: Verdicts::new(),
            runner,
            replay,
            public_words: public_words(exchange, &document),
        }
    }

    pub fn open_checks(&self) -> impl Iterator<Item = (usize, &Check)> {
        self.open.iter().map(|&index| (index, &self.checks[&index]))
    }

    pub fn decide(&mut self, index: usize, verdict: Result<Edit, Refusal>) {
        self.open.remove(&index);
        self.verdicts.insert(index, verdict);
    }

    pub fn probe(&self, source: impl Into<String>) -> Probe {
        Probe { test: self.test, request: self.request, source: source.into() }
    }

    pub fn is_computed(&self, variable: &str) -> bool {
        self.file.metadata.computed.iter().any(|computed| computed.name == variable)
    }

    pub fn is_source_of(&self, variable: &str) -> bool {
        self.replay.is_captured_from(variable, self.request)
    }

    /// The parts of a value that are secret by its name, by their shape, or by their place in the
    /// response, which shows in the redactor having left them nowhere.
    pub fn secrets_in(&self, name: &str, value: &str) -> Vec<Range<usize>> {
        let is_hidden =
            |word: &&str| self.public_words.as_ref().is_some_and(|it| !it.contains(*word));
        let hidden = words(value).filter(is_hidden).map(|word| range_in(value, word));
        hidden.chain(self.runner.secrets_in(name, value)).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn public_words(exchange: &Exchange, document: &Document) -> Option<HashSet<String>> {
    let response = &exchange.content.response;
    let (headers, body) = (response.headers.as_text(), response.body.text().unwrap_or_default());
    if !Placeholder::occurs_in(headers) && !Placeholder::occurs_in(body) {
        return None;
    }
    let decoded = percent_decode_str(headers).decode_utf8_lossy();
    let values = document.nodes().map(|node| node.value());
    let mut public = HashSet::new();
    for text in [headers, &decoded, body].into_iter().chain(values) {
        for piece in pieces(&html_escape::decode_html_entities(text)).chain(pieces(text)) {
            let claims = match piece {
                Piece::Text(text) => {
                    public.extend(words(text).map(String::from));
                    continue;
                }
                Piece::Secret(secret) => secret.jwt().map(|jwt| jwt.claims).unwrap_or_default(),
            };
            public.extend(words(&claims).map(String::from));
        }
    }
    Some(public)
}
