//! `--golden`: what a response must hold next time. Steady values are compared, echoes are compared
//! with their variable, and varying values are checked by type or format.

mod column;
mod document;
mod download;
mod form;
mod list;
mod page;
mod script_data;
mod shared;
mod text;

pub use page::PAGE_TEXT;

use entroping_proxy::Body;
use percent_encoding::percent_decode_str;

use super::query::{self, capitalized};
use super::variables::Variables;
use crate::analysis::body::{Document, Format};
use crate::analysis::flow::Step;
use crate::analysis::graph::{escape, path_to};
use crate::analysis::pacing::Pace;
use crate::analysis::stability::{Evidence, Expected, Reason, Stability};
use crate::analysis::vocabulary::MEANINGFUL_HEADERS;
use crate::hurl::write::{Assert, Filter, Predicate, Probe, Query, Segment, Template, Value};
use crate::traffic::Address;

/// A longer value is held by its start and its end, to keep the line readable.
const LONGEST_VALUE: usize = 8000;
const LONG_VALUE_ENDS: usize = 200;
const LOOSENED: &str = "loosened by --verify";

/// The checks of one response, as they are gathered.
pub struct Checks<'a> {
    pub found: Findings,
    stability: Stability<'a>,
    steps: &'a [Step],
    step: &'a Step,
    evidence: &'a Evidence,
    variables: &'a Variables,
    document: &'a Document,
    /// For each node of the document.
    nodes: Vec<document::NodeState>,
}

#[derive(Default)]
pub struct Findings {
    pub asserts: Vec<Assert>,
    pub comments: Vec<String>,
    /// What gives [`PAGE_TEXT`], if the response is a page or holds a part of one.
    pub page_text: Option<Probe>,
    /// How many values are compared whole.
    pub held: usize,
    pub not_held: Vec<NotHeld>,
}

pub struct NotHeld {
    /// As a policy's rule would name it.
    pub place: String,
    /// `None` if it is steady, but past a limit on the size of a test.
    pub reason: Option<Reason>,
    pub is_partly_held: bool,
}

impl<'a> Checks<'a> {
    pub fn new(stability: Stability<'a>, steps: &'a [Step], variables: &'a Variables) -> Self {
        let (step, evidence) = (stability.step, &stability.graph.evidence);
        let (found, nodes, document) = (Findings::default(), Vec::new(), &step.document);
        Self { found, stability, steps, step, evidence, variables, document, nodes }
    }

    /// The state that a poll waited for. Without it there would be nothing to retry.
    pub fn assert_awaited_state(&mut self) {
        let Pace::Polled { state: Some(state), .. } = self.step.pace else { return };
        let node = self.document.node(state);
        if let Some(path) = path_to(self.step, node, self.evidence) {
            self.add(
                query::value_at(self.step, &path),
                Predicate::Equals(query::recorded_value(node)),
            );
        }
    }

    pub fn assert_content(&mut self) {
        self.assert_headers();
        match (&self.step.response().body, self.document.format) {
            (_, Format::Json | Format::Xml) => self.assert_document(),
            (_, Format::Html) => self.assert_page(),
            (Body::Text { text, size, cut: false }, _) => self.assert_text(text, *size),
            (Body::Text { .. } | Body::Missing { .. }, _) => {
                self.found.comments.push(
                    "This response's body was not stored whole, so it is not checked.".into(),
                );
            }
            (Body::Binary { sha256, size, .. }, _) => self.assert_download(sha256.as_ref(), *size),
            _ => {}
        }
    }

    fn assert_headers(&mut self) {
        let response = self.step.response();
        let only = |name: &str| {
            let mut values = response.headers.all(name);
            values.next().filter(|_| values.next().is_none())
        };
        let has_content = response.body != Body::Empty || self.step.method() == "HEAD";
        // Hurl adds the headers of a Digest challenge to those of the response that follows it.
        let authorization = self.step.request().headers.get("authorization");
        let is_digest = authorization.is_some_and(|it| it.starts_with("Digest "));
        if let Some(declared) = only("content-type").filter(|_| has_content && !is_digest) {
            let media_type = declared.split(';').next().unwrap_or(declared).trim();
            self.add(
                Query::Header("Content-Type".into()).into(),
                Predicate::StartsWith(media_type.into()),
            );
        }
        for (name, value) in response
            .headers
            .iter()
            .filter(|it| MEANINGFUL_HEADERS.has(it.0) && only(it.0).is_some())
        {
            let mut probe = Probe::from(Query::Header(capitalized(name)));
            if self.stability.is_shared() && value.trim().parse::<u64>().is_ok() {
                self.add(probe, Predicate::Exists);
                self.count(|| capitalized(name), &Expected::varying(Reason::Shared));
                continue;
            }
            let own = Address::of(value.trim());
            let is_own =
                self.stability.graph.base_urls().any(|base| Address::of(base).same_origin(&own));
            let after_origin = value
                .trim()
                .splitn(4, '/')
                .nth(3)
                .filter(|_| is_own)
                .map(|rest| format!("/{rest}"));
            probe.filters.extend(
                after_origin
                    .is_some()
                    .then(|| Filter::ReplaceRegex("^https?://[^/]+", String::new())),
            );
            let value = after_origin.as_deref().unwrap_or(value);
            // Escapes would hide the ids and addresses in it.
            let decoded =
                percent_decode_str(value.trim()).decode_utf8().unwrap_or(value.trim().into());
            probe.filters.extend((decoded != value.trim()).then_some(Filter::UrlDecode));
            let expected = self.stability.of_named_text(name, &decoded);
            self.assert_string(probe, &expected, Predicate::Exists);
            self.count(|| capitalized(name), &expected);
        }
    }

    /// `by_type` is asserted if nothing is known of the value.
    fn assert_string(&mut self, probe: Probe, expected: &Expected, by_type: Predicate) {
        let mut stretches = self.filled(expected);
        let length: usize = stretches.iter().flat_map(Template::texts).map(str::len).sum();
        if length > LONGEST_VALUE {
            let [first, last] =
                [0, stretches.len() - 1].map(|at| stretches[at].literal().unwrap_or_default());
            let start = &first[..first.floor_char_boundary(LONG_VALUE_ENDS)];
            let end = &last[last.ceil_char_boundary(last.len().saturating_sub(LONG_VALUE_ENDS))..];
            stretches = vec![start.into(), end.into()];
        }
        self.add(probe, if expected.is_unknown() { by_type } else { matching(stretches) });
        self.note_reason(expected.reason);
    }

    fn filled(&self, expected: &Expected) -> Vec<Template> {
        expected.stretches.iter().map(|stretch| self.variables.fill_but_run_id(stretch)).collect()
    }

    fn add(&mut self, probe: Probe, predicate: Predicate) {
        self.found.asserts.push(probe.expect(predicate));
    }

    /// Says on the last assert if a replay is why it is no stricter.
    fn note_reason(&mut self, reason: Option<Reason>) {
        if let Some(last) =
            self.found.asserts.last_mut().filter(|_| reason == Some(Reason::Verified))
        {
            last.note = Some(LOOSENED);
        }
    }

    fn count(&mut self, place: impl FnOnce() -> String, expected: &Expected) {
        match expected.exactly() {
            Some(_) => self.found.held += 1,
            None => self.found.not_held.push(NotHeld {
                place: place(),
                reason: expected.reason,
                is_partly_held: !expected.is_unknown(),
            }),
        }
    }
}

/// The plainest predicate for these stretches with anything between them.
fn matching(mut stretches: Vec<Template>) -> Predicate {
    let is_empty = |stretch: &Template| stretch.segments().is_empty();
    match &mut stretches[..] {
        [whole] => Predicate::Equals(Value::String(std::mem::take(whole))),
        [start, end] if is_empty(end) => Predicate::StartsWith(std::mem::take(start)),
        [start, end] if is_empty(start) => Predicate::EndsWith(std::mem::take(end)),
        [start, middle, end] if is_empty(start) && is_empty(end) => {
            Predicate::Contains(std::mem::take(middle))
        }
        stretches => {
            let has_lines =
                stretches.iter().flat_map(Template::texts).any(|text| text.contains('\n'));
            Predicate::Matches(format!(
                "{}^{}$",
                if has_lines { "(?s)" } else { "" },
                pattern(stretches, ".+")
            ))
        }
    }
}

/// A regular expression with `gap` between the stretches and for each variable.
fn pattern(stretches: &[Template], gap: &str) -> String {
    let spell = |segment: &Segment| match segment {
        Segment::Text(text) => escape(text),
        Segment::Variable(_) => gap.into(),
    };
    Vec::<String>::from_iter(stretches.iter().map(|it| it.segments().iter().map(spell).collect()))
        .join(gap)
}
