//! The outcome of a scan: a text's decoded layers, and what was found in each.

use foldhash::HashSet;

use super::Span;
use crate::redact::escape::{Decoded, Escaping};
use crate::redact::topic::Topic;
use crate::text::is_random;
use crate::{Category, Placeholder};

/// Layer 0 is the root text, which the caller keeps.
#[derive(Default)]
pub struct Layers {
    decoded: Vec<Layer>,
    /// Ranges that are decided, or are read in a layer of their own.
    settled: Vec<(usize, Span)>,
    /// JSON numbers long enough to be a card or a known secret.
    numbers: Vec<(usize, Span)>,
    /// Ranges that were read as JSON.
    documents: Vec<(usize, Span)>,
    /// The placeholders of stored text, which no edit may touch.
    placeholders: Vec<(usize, Span)>,
    pub findings: Vec<Finding>,
    /// Long values that stand under the name of an id.
    ids: Vec<(usize, Span)>,
    /// Values like passwords that a page's form has filled in, or offers as a choice.
    form_values: Vec<(usize, Span)>,
    /// What the request has said about its call, up to and including this text.
    pub(in crate::redact) topic: Topic,
    /// The positions in `findings` of those whose names are weak.
    weak: Vec<usize>,
    pub malformed: bool,
    pub too_deep: bool,
}

struct Layer {
    parent: usize,
    source: Span,
    escaping: Escaping,
    decoded: Decoded,
}

pub struct Finding {
    pub layer: usize,
    pub range: Span,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Name(Category),
    /// Nothing names the value. The rest of the exchange decides whether it is hidden.
    Guess(Guess),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guess {
    /// Its looks and its context suggest a secret.
    Secret(Category),
    /// A UUID or an `id` in the answer to a credential. It is the token if no other was issued.
    IdOrToken,
    /// A value in a request. It is the password if the call logs in and names none.
    Password,
    /// A random value in a link or a form. It is a token if a response gives it and a request returns it.
    RoundTrip,
    /// A picture in a `data:` URL. It may be the QR code of a secret.
    Picture,
}

/// Where a finding lies in the root text, and how it is spelled there.
pub struct SourceSpan {
    pub range: Span,
    pub percent_encoded: bool,
    /// For a JSON number, the quote that makes a string of it at this depth.
    pub quote: Option<String>,
    /// It lies in the header or claims that a JWT's placeholder carries.
    pub in_flag: bool,
}

impl Layers {
    pub(super) fn open(
        &mut self,
        parent: usize,
        source: Span,
        escaping: Escaping,
        decoded: Decoded,
    ) -> usize {
        if escaping != Escaping::Base64 {
            self.settle(parent, source.clone());
        }
        self.decoded.push(Layer { parent, source, escaping, decoded });
        self.decoded.len()
    }

    pub(super) fn close(&mut self, layer: usize, text: String) {
        self.decoded[layer - 1].decoded.text = text;
    }

    pub(super) fn settle(&mut self, layer: usize, range: Span) {
        self.settled.push((layer, range));
    }

    pub(super) fn add_number(&mut self, layer: usize, range: Span) {
        self.numbers.push((layer, range));
    }

    pub(super) fn add_id(&mut self, layer: usize, range: Span) {
        self.ids.push((layer, range));
    }

    pub(super) fn add_form_value(&mut self, layer: usize, range: Span) {
        self.form_values.push((layer, range));
    }

    /// Notes whether the last finding has a name such as `key`, which has other meanings too.
    pub(super) fn mark_weak(&mut self, is_weak: bool) {
        self.weak.extend(self.findings.len().checked_sub(1).filter(|_| is_weak));
    }

    /// Drops the weak findings that repeat an id, as a database's `key` does.
    pub(super) fn drop_repeated_ids(&mut self, root: &str) {
        if self.weak.is_empty() || self.ids.is_empty() {
            return;
        }
        let ids: HashSet<_> =
            self.ids(root).flat_map(|id| [id, id.rsplit('/').next().unwrap_or(id)]).collect();
        let is_id = |at: &&usize| ids.contains(self.value(root, &self.findings[**at]));
        let repeated: HashSet<usize> = self.weak.iter().filter(is_id).copied().collect();
        let mut positions = 0..;
        self.findings.retain(|_| positions.next().is_some_and(|at| !repeated.contains(&at)));
    }

    pub(super) fn add_document(&mut self, layer: usize, range: Span) {
        self.documents.push((layer, range));
    }

    pub(super) fn add_finding(&mut self, layer: usize, range: Span, reason: Reason) {
        if !range.is_empty() {
            if matches!(reason, Reason::Name(_)) {
                self.settle(layer, range.clone());
            }
            self.findings.push(Finding { layer, range, reason });
        }
    }

    /// Notes where the placeholders are. Of a finding that overlaps one, only random text beside
    /// the placeholder remains.
    pub(super) fn protect_placeholders(&mut self, root: &str) {
        let in_layer =
            |(layer, text)| Placeholder::all_in(text).map(move |(range, _)| (layer, range));
        self.placeholders = self.texts(root).flat_map(in_layer).collect();
        for Finding { layer, range, reason } in std::mem::take(&mut self.findings) {
            let (mut start, mut rest) = (range.start, Vec::new());
            for placeholder in self.placeholders_in(layer, &range) {
                rest.push(start..placeholder.start.max(start));
                start = placeholder.end.min(range.end);
            }
            rest.push(start..range.end);
            rest.retain(|piece| {
                *piece == range
                    || (piece.len() >= 8 && is_random(&self.text(root, layer)[piece.clone()]))
            });
            self.findings.extend(rest.into_iter().map(|range| Finding { layer, range, reason }));
        }
    }

    fn placeholders_in(&self, layer: usize, range: &Span) -> impl Iterator<Item = &Span> {
        let passed =
            self.placeholders.partition_point(|(own, it)| (*own, it.end) <= (layer, range.start));
        let rest = self.placeholders[passed..].iter();
        rest.take_while(move |(own, it)| *own == layer && it.start < range.end).map(|(_, it)| it)
    }

    /// Sorts the ranges for the binary searches below.
    pub(super) fn finish(&mut self) {
        self.findings.sort_by_key(|finding| (finding.layer, finding.range.start));
        for ranges in [&mut self.settled, &mut self.numbers, &mut self.documents] {
            ranges.sort_unstable_by_key(|(layer, range)| (*layer, range.start));
        }
    }

    /// Each layer's number and text, the root first.
    pub fn texts<'a>(&'a self, root: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        (0..=self.decoded.len()).map(move |layer| (layer, self.text(root, layer)))
    }

    pub fn text<'a>(&'a self, root: &'a str, layer: usize) -> &'a str {
        layer.checked_sub(1).map_or(root, |index| &self.decoded[index].decoded.text)
    }

    pub fn value<'a>(&'a self, root: &'a str, finding: &Finding) -> &'a str {
        &self.text(root, finding.layer)[finding.range.clone()]
    }

    pub fn ids<'a>(&'a self, root: &'a str) -> impl Iterator<Item = &'a str> {
        self.ids.iter().map(move |(layer, range)| &self.text(root, *layer)[range.clone()])
    }

    pub fn form_values<'a>(&'a self, root: &'a str) -> impl Iterator<Item = &'a str> {
        self.form_values.iter().map(move |(layer, range)| &self.text(root, *layer)[range.clone()])
    }

    /// The findings that a name gave away, each with its category.
    pub fn named_findings(&self) -> impl Iterator<Item = (&Finding, Category)> {
        self.findings.iter().filter_map(|finding| match finding.reason {
            Reason::Name(category) => Some((finding, category)),
            Reason::Guess(_) => None,
        })
    }

    pub fn is_settled(&self, layer: usize, at: usize) -> bool {
        covering(&self.settled, layer, at).is_some()
    }

    /// The secrets that were found by name in a layer, in order.
    pub fn named(&self, layer: usize) -> impl Iterator<Item = &Span> {
        let own =
            self.findings[self.findings.partition_point(|finding| finding.layer < layer)..].iter();
        let own = own.take_while(move |finding| finding.layer == layer);
        own.filter(|finding| matches!(finding.reason, Reason::Name(_)))
            .map(|finding| &finding.range)
    }

    /// Whether a match is JSON structure and not part of a value, as when a cookie holds an object
    /// that a body holds too. Its members are then judged one by one.
    pub fn is_json_structure(&self, layer: usize, text: &str, range: &Span) -> bool {
        let matched = &text[range.clone()];
        let is_list =
            matched.contains([',', '[', ']', '{', '}']) && !matched.contains(char::is_alphabetic);
        // An escaped string is searched in its own layer, where no match can split an escape.
        let backslashes =
            text[..range.start].bytes().rev().take_while(|&byte| byte == b'\\').count();
        (is_list || matched.contains(['"', '\\']) || backslashes % 2 == 1)
            && covering(&self.documents, layer, range.start).is_some()
    }

    /// Base64 cannot be hidden in part: a finding inside it stands for all of the encoded text.
    pub fn outside_base64(&self, mut layer: usize) -> Option<(usize, Span)> {
        let mut outermost = None;
        while let Some(index) = layer.checked_sub(1) {
            let Layer { parent, source, escaping, .. } = &self.decoded[index];
            if *escaping == Escaping::Base64 {
                outermost = Some((*parent, source.clone()));
            }
            layer = *parent;
        }
        outermost
    }

    /// `None` for a match that is only part of a number, or that overlaps a placeholder.
    pub fn source_span(&self, mut layer: usize, range: Span) -> Option<SourceSpan> {
        let number = covering(&self.numbers, layer, range.start);
        if number.is_some_and(|number| *number != range)
            || self.placeholders_in(layer, &range).next().is_some()
        {
            return None;
        }
        let mut span = SourceSpan {
            range,
            percent_encoded: false,
            in_flag: false,
            quote: number.map(|_| "\"".into()),
        };
        while let Some(index) = layer.checked_sub(1) {
            let Layer { parent, source, escaping, decoded } = &self.decoded[index];
            let inner = decoded.source_range(span.range.clone());
            span.percent_encoded |= matches!(escaping, Escaping::Percent | Escaping::Form)
                && inner.len() != span.range.len();
            span.range = source.start + inner.start..source.start + inner.end;
            span.quote = span.quote.map(|quote| escaping.escape_quote(&quote));
            span.in_flag |= *escaping == Escaping::Flag;
            layer = *parent;
        }
        Some(span)
    }
}

fn covering(sorted: &[(usize, Span)], layer: usize, at: usize) -> Option<&Span> {
    let passed = sorted.partition_point(|(own, range)| (*own, range.start) <= (layer, at));
    sorted[..passed]
        .last()
        .filter(|(own, range)| *own == layer && at < range.end)
        .map(|(_, range)| range)
}
