//! The stretches of a field that look as if they may differ next time. `mock::origin` then weighs
//! what the rest of the recording says of them.

use std::ops::Range;

use entroping_proxy::text::{is_identifier, is_random, is_uuid, is_wording};
use entroping_proxy::{Placeholder, pieces};

use super::{Field, Place, Role};
use crate::analysis::body::{Document, Kind as NodeKind, Node, parts};
use crate::analysis::flow::Step;
use crate::analysis::graph::is_small_number;
use crate::analysis::stability::{
    Meaning, Reason, as_number, classify, is_date, is_temporary_path, varying_spans,
};
use crate::analysis::vocabulary::{
    AMOUNTS, CACHE_BUSTERS, MESSAGE_IDS, NEGOTIATION_HEADERS, TIMINGS, VERSIONS,
};
use crate::mock::links::Links;
use crate::mock::moment::is_now;

/// Shorter values turn up in other text by chance.
pub const SHORTEST_GENERATED: usize = 5;
const SHORTEST_RANDOM_WORD: usize = 8;
const FEWEST_UNNAMED_DIGITS: usize = 12;

pub struct Wildcard {
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Secret,
    /// A nonce, or the id of one message.
    MessageId,
    /// The id of an RPC message. It is often a small number.
    RpcId,
    /// The time at which the request was sent.
    Now,
    /// It looks drawn by chance, as a UUID does.
    Generated,
    /// A short id, such as `17`.
    Serial,
    /// It may be a constant or may be computed, as a date may.
    Doubtful,
    /// The dependency's own address, which will be the mock's.
    Link,
    Ignored,
}

impl Kind {
    /// Whether the client may well send the recorded value again.
    pub fn may_recur(self) -> bool {
        matches!(self, Self::Generated | Self::Serial | Self::Doubtful)
    }
}

pub fn find(field: &Field, document: &Document, step: &Step, links: &Links) -> Vec<Wildcard> {
    let (name, text) = (field.name(document), field.text.as_str());
    let secrets =
        Placeholder::all_in(text).map(|(range, _)| Wildcard { range, kind: Kind::Secret });
    let mut found = Vec::from_iter(secrets);
    let is_operation = step.operation.iter().flat_map(|it| it.spellings()).any(|it| it == text);
    let is_vocabulary = matches!(field.place, Place::Header(_)) && NEGOTIATION_HEADERS.has(name);
    if text.is_empty() || is_operation || is_vocabulary || field.role == Role::Forced {
        return found;
    }
    if found.is_empty() && pieces(text).nth(1).is_none() {
        match whole(field, document, step.clock_us()) {
            Some(kind) => return vec![Wildcard { range: 0..text.len(), kind }],
            None if as_number(text).is_some() || is_named_constant(name, text) => return found,
            None => {}
        }
    }
    found.extend(links.find(text).map(|link| Wildcard { range: link.range, kind: Kind::Link }));
    found.extend(own_id_in_link(field, document));
    found.sort_by_key(|wildcard| wildcard.range.start);
    let ends = [0].into_iter().chain(found.iter().map(|it| it.range.end));
    let starts = found.iter().map(|it| it.range.start).chain([text.len()]);
    for gap in Vec::from_iter(ends.zip(starts).map(|(start, end)| start..end)) {
        let spans = varying_spans(text.get(gap.clone()).unwrap_or_default(), step.clock_us());
        let spans = spans.into_iter().map(|span| gap.start + span.start..gap.start + span.end);
        found.extend(spans.flat_map(|span| within(text, span, step.clock_us())));
    }
    found.sort_by_key(|wildcard| wildcard.range.start);
    found.dedup_by(|next, kept| next.range.start < kept.range.end);
    found
}

/// A record's short id, where the link to that record has it too.
fn own_id_in_link(field: &Field, document: &Document) -> Option<Wildcard> {
    let Place::Node(index) = field.place else { return None };
    let mut segments = field.text.rsplit('/').filter(|_| field.text.contains('/'));
    let is_own_id = |segment: &&str| {
        let mut siblings = document.node(index).parent().into_iter().flat_map(Node::children);
        is_small_number(segment)
            && !segment.is_empty()
            && siblings
                .any(|it| it.value() == *segment && Meaning::of(it.name()) == Meaning::Identifier)
    };
    let id = segments.find(is_own_id)?;
    Some(Wildcard { range: parts::range_in(&field.text, id), kind: Kind::Serial })
}

/// Such as `api-version=2026-12-01`.
fn is_named_constant(name: &str, text: &str) -> bool {
    VERSIONS.end(name) && text.get(..10).is_some_and(is_date)
}

/// What the name or the place says of the whole value.
fn whole(field: &Field, document: &Document, clock_us: i64) -> Option<Kind> {
    let (name, text) = (field.name(document), field.text.as_str());
    let (meaning, number) = (Meaning::of(name), as_number(text));
    let is_header = matches!(field.place, Place::Header(_));
    let is_message_id = MESSAGE_IDS.occur_in(name) && (is_random(text) || is_uuid(text));
    let is_long = text.len() >= SHORTEST_GENERATED;
    Some(match field.place {
        Place::Node(index)
            if matches!(document.node(index).kind(), NodeKind::Null | NodeKind::Bool) =>
        {
            return None;
        }
        Place::Node(index) if is_rpc_id(document.node(index)) => Kind::RpcId,
        Place::Text | Place::Section(_) | Place::WholeQuery => return None,
        _ if field.role == Role::Never => Kind::MessageId,
        _ if is_now(text, clock_us) => Kind::Now,
        _ if CACHE_BUSTERS.has(name) && !is_wording(text) => Kind::MessageId,
        // `request_id` as often names a record as a message.
        _ if is_message_id && (is_header || !name.to_lowercase().contains("request")) => {
            Kind::MessageId
        }
        _ if is_uuid(text) => Kind::Generated,
        _ if meaning == Meaning::Machine => Kind::Doubtful,
        _ if number.is_none() => {
            let is_serial = meaning == Meaning::Identifier && !is_wording(text) && !is_random(text);
            (is_serial && !is_header && !text.contains([' ', '/'])).then_some(Kind::Serial)?
        }
        _ if classify("", text, clock_us) == Some(Reason::Time) && !AMOUNTS.end(name) => {
            Kind::Doubtful
        }
        Place::Segment(_) if is_long => Kind::Generated,
        _ if matches!(meaning, Meaning::Identifier | Meaning::Handle) && is_long => Kind::Generated,
        // It may count the client's calls.
        Place::Header(_) if meaning != Meaning::Identifier && !VERSIONS.end(name) => Kind::Doubtful,
        _ if meaning == Meaning::Identifier && !is_header && number > Some(0.0) => Kind::Serial,
        _ if TIMINGS.occur_in(name) => Kind::Doubtful,
        _ if text.len() >= FEWEST_UNNAMED_DIGITS && !text.contains('.') => Kind::Generated,
        _ => return None,
    })
}

/// JSON-RPC: the `id` beside `method`, in a request or in a batch of them.
fn is_rpc_id(node: Node<'_>) -> bool {
    is_message_member(node, "id") && node.parent().is_some_and(|it| it.member("method").is_some())
}

/// Whether this is the member `name` of the root, or of an item of the root.
pub fn is_message_member(node: Node<'_>, name: &str) -> bool {
    let is_in_root =
        || node.ancestors().skip(1).all(|it| it.index == 0 && it.kind() == NodeKind::List);
    node.name() == name && is_in_root()
}

/// The wildcards in one varying span of `text`. Years, durations and decimals are what was asked for.
fn within(text: &str, mut span: Range<usize>, clock_us: i64) -> Vec<Wildcard> {
    if text[..span.start].ends_with('%') && text.is_char_boundary(span.start + 2) {
        span.start = span.end.min(span.start + 2);
    }
    let value = &text[span.clone()];
    let kind = match value {
        _ if is_now(value, clock_us) => Kind::Now,
        _ if is_date(value) || value.contains(':') || is_temporary_path(value) => Kind::Doubtful,
        _ if as_number(value).is_some() && value.contains('.') => return Vec::new(),
        _ => {
            let generated = generated_parts(value).into_iter();
            let moved = generated.map(|part| span.start + part.start..span.start + part.end);
            return moved.map(|range| Wildcard { range, kind: Kind::Generated }).collect();
        }
    };
    vec![Wildcard { range: span, kind }]
}

/// Without the words around them, which often say what the id is for, as in `avatar-3f2a9c1b.png`.
fn generated_parts(run: &str) -> Vec<Range<usize>> {
    let mut uuids = Vec::new();
    parts::walk(run, &mut |part| {
        uuids.extend(is_uuid(&run[part.clone()]).then_some(part));
        false
    });
    uuids.dedup();
    if !uuids.is_empty() {
        return uuids;
    }
    let is_word = |word: &&str| {
        word.len() <= 3 && !word.contains(char::is_numeric)
            || is_wording(word) && !word.bytes().all(|it| it.is_ascii_hexdigit())
    };
    let words = || run.split(['-', '_', '.']);
    // In base64, any piece may read as a word by chance.
    let has_one_case =
        |word: &str| !(word.contains(char::is_lowercase) && word.contains(char::is_uppercase));
    let mut rest = words().filter(|word| !is_word(word)).map(|word| parts::range_in(run, word));
    let core = rest.next().map(|first| first.start..rest.next_back().unwrap_or(first).end);
    let core = core.filter(|core| has_one_case(&run[core.clone()])).unwrap_or(0..run.len());
    let value = &run[core.clone()];
    let is_generated = !value.contains(' ')
        && value.len() >= SHORTEST_GENERATED
        && (is_identifier(value)
            || value.len() >= SHORTEST_RANDOM_WORD
                && !value.contains(['_', '-', '.'])
                && is_random(value));
    Vec::from_iter(is_generated.then_some(core))
}
