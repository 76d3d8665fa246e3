//! The outcome of a scan: a text's decoded layers, and what was found in each.

use std::ops::Range;

use crate::Category;
use crate::redact::escape::{Decoded, Escaping};

/// Layer 0 is the root text, which the caller keeps.
#[derive(Default)]
pub struct Layers {
    decoded: Vec<Layer>,
    /// Ranges that are decided, or are read in a layer of their own.
    taken: Vec<(usize, Range<usize>)>,
    /// JSON numbers long enough to be a card or a known secret.
    numbers: Vec<(usize, Range<usize>)>,
    /// Ranges that were read as JSON.
    documents: Vec<(usize, Range<usize>)>,
    pub findings: Vec<Finding>,
    pub malformed: bool,
    pub too_deep: bool,
}

struct Layer {
    parent: usize,
    source: Range<usize>,
    escaping: Escaping,
    decoded: Decoded,
}

#[derive(Clone)]
pub struct Finding {
    pub layer: usize,
    pub range: Range<usize>,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Name(Category),
    /// An opaque value in the answer to a credential.
    Context,
}

/// Where a finding lies in the root text, and how it is spelled there.
pub struct Spelling {
    pub range: Range<usize>,
    pub percent_encoded: bool,
    /// For a JSON number, the quote that makes a string of it at this depth.
    pub quote: Option<String>,
}

impl Layers {
    pub(super) fn open(
        &mut self,
        parent: usize,
        source: Range<usize>,
        escaping: Escaping,
        decoded: Decoded,
    ) -> usize {
        if escaping != Escaping::Base64 {
            self.take(parent, source.clone());
        }
        self.decoded.push(Layer { parent, source, escaping, decoded });
        self.decoded.len()
    }

    pub(super) fn close(&mut self, layer: usize, text: String) {
        self.decoded[layer - 1].decoded.text = text;
    }

    pub(super) fn take(&mut self, layer: usize, range: Range<usize>) {
        self.taken.push((layer, range));
    }

    pub(super) fn number(&mut self, layer: usize, range: Range<usize>) {
        self.numbers.push((layer, range));
    }

    pub(super) fn document(&mut self, layer: usize, range: Range<usize>) {
        self.documents.push((layer, range));
    }

    pub(super) fn found(&mut self, layer: usize, range: Range<usize>, reason: Reason) {
        if !range.is_empty() {
            if reason != Reason::Context {
                self.take(layer, range.clone());
            }
            self.findings.push(Finding { layer, range, reason });
        }
    }

    /// Readies the look-ups below.
    pub(super) fn finish(&mut self) {
        self.findings.sort_by_key(|finding| (finding.layer, finding.range.start));
        for ranges in [&mut self.taken, &mut self.numbers, &mut self.documents] {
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

    pub fn is_taken(&self, layer: usize, at: usize) -> bool {
        covering(&self.taken, layer, at).is_some()
    }

    /// What names gave away in a layer, in order.
    pub fn named(&self, layer: usize) -> impl Iterator<Item = &Range<usize>> {
        let own =
            self.findings[self.findings.partition_point(|finding| finding.layer < layer)..].iter();
        let own = own.take_while(move |finding| finding.layer == layer);
        own.filter(|finding| finding.reason != Reason::Context).map(|finding| &finding.range)
    }

    /// Whether a match is JSON structure and not part of a value, as when a cookie holds an object
    /// that a body holds too. Its members are then judged one by one.
    pub fn is_json_structure(&self, layer: usize, text: &str, range: &Range<usize>) -> bool {
        let matched = &text[range.clone()];
        let is_list =
            matched.contains([',', '[', ']', '{', '}']) && !matched.contains(char::is_alphabetic);
        (is_list || matched.contains('"'))
            && covering(&self.documents, layer, range.start).is_some()
    }

    /// Base64 cannot be hidden in part: a finding inside it stands for all of the encoded text.
    pub fn outside_base64(&self, mut layer: usize) -> Option<(usize, Range<usize>)> {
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

    /// `None` for a match that is only part of a number.
    pub fn spelling(&self, mut layer: usize, range: Range<usize>) -> Option<Spelling> {
        let number = covering(&self.numbers, layer, range.start);
        if number.is_some_and(|number| *number != range) {
            return None;
        }
        let mut spelling =
            Spelling { range, percent_encoded: false, quote: number.map(|_| "\"".into()) };
        while let Some(index) = layer.checked_sub(1) {
            let Layer { parent, source, escaping, decoded } = &self.decoded[index];
            let inner = decoded.source_range(spelling.range.clone());
            spelling.percent_encoded |= matches!(escaping, Escaping::Percent | Escaping::Form)
                && inner.len() != spelling.range.len();
            spelling.range = source.start + inner.start..source.start + inner.end;
            spelling.quote = spelling.quote.map(|quote| escaping.spell_quote(&quote));
            layer = *parent;
        }
        Some(spelling)
    }
}

fn covering(sorted: &[(usize, Range<usize>)], layer: usize, at: usize) -> Option<&Range<usize>> {
    let passed = sorted.partition_point(|(own, range)| (*own, range.start) <= (layer, at));
    sorted[..passed]
        .last()
        .filter(|(own, range)| *own == layer && at < range.end)
        .map(|(_, range)| range)
}
