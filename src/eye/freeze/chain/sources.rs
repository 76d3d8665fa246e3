//! Every value of an answer that a later request might send, and the best place to capture it from.

use std::ops::Range;

use entroping_proxy::Placeholder;
use foldhash::HashMap;

use crate::eye::freeze::evidence::Evidence;
use crate::eye::freeze::flow::Step;
use crate::eye::freeze::parts::{Key, decoded, key, range_in, walk};
use crate::eye::freeze::slot::Slot;
use crate::eye::freeze::tree::{Format, Kind, Node, TEXT};
use crate::eye::volatile::{self, Role, Volatile};

/// From this many digits, a number is the same value wherever it stands.
const DISTINCT_DIGITS: usize = 6;
/// From this many, it is so wherever an identifier stands.
const LIKELY_DIGITS: usize = 3;
const IGNORED_HEADERS: [&str; 10] = [
    "date",
    "server",
    "vary",
    "connection",
    "keep-alive",
    "content-type",
    "content-length",
    "cache-control",
    "content-security-policy",
    "expires",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spot {
    /// By its position among the headers.
    Header(u32),
    /// The value of the cookie that this header sets.
    Cookie(u32),
    Node(u32),
    /// Anywhere in the text of the body.
    Body,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Nature {
    /// Names one thing for good: it is captured where it first appears, and its echoes are asserted.
    Identity,
    /// A token, revision or time. Equal ones may differ next time, so the latest is captured.
    Passing,
    /// A path and query, to be followed as a whole.
    Link,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub step: u32,
    pub spot: Spot,
    /// Where it is in the spot's text.
    pub part: Range<u32>,
    pub nature: Nature,
    pub footing: Footing,
}

/// How surely the same query finds the value next time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Footing {
    InText,
    InList,
    Part,
    Whole,
}

#[derive(Default)]
pub struct Sources {
    best: HashMap<Key, (Source, bool)>,
}

/// Reads one answer into [`Sources`].
pub struct Reader<'a> {
    pub sources: &'a mut Sources,
    pub evidence: &'a mut Evidence,
    pub step: &'a Step,
    pub index: u32,
    /// The topical keys of the small values in the request, whose echoes are no news.
    pub carried: &'a [Key],
}

impl Sources {
    pub fn get(&self, key: Key) -> Option<&Source> {
        self.best.get(&key).map(|(source, _)| source)
    }

    /// Keeps an identity's source once a variable has been made from it.
    pub fn pin(&mut self, key: Key) {
        self.best.entry(key).and_modify(|(source, pinned)| {
            *pinned = source.nature == Nature::Identity;
        });
    }

    /// `is_new` says that the value was just made, even if an older thing had the same number.
    fn offer(&mut self, key: Key, new: &Source, is_new: bool) {
        let Some((old, pinned)) = self.best.get_mut(&key) else {
            self.best.insert(key, (new.clone(), false));
            return;
        };
        let wins = match old.nature {
            _ if new.step == old.step => new.footing > old.footing,
            Nature::Identity => {
                is_new || (!*pinned && old.footing < Footing::Part.min(new.footing))
            }
            Nature::Passing | Nature::Link => new.footing >= Footing::Part.min(old.footing),
        };
        if wins {
            (*old, *pinned) = (new.clone(), false);
        }
    }
}

/// The keys under which a request's value is looked for, the most telling first.
pub fn wanted(slot: Slot<'_>, value: &str, path: &str) -> impl Iterator<Item = Key> + use<> {
    let (own, role) = (key(value), slot.role());
    let keys = if is_small_number(value) {
        let is_validator =
            slot.name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("if-"));
        let version = Slot { name: "version", ..slot };
        let is_likely =
            (role == Role::Identifier && value.len() >= LIKELY_DIGITS) || is_unlikely_count(value);
        let named = if is_validator { version.named(own) } else { slot.named(own) };
        [slot.topical(own), Some(named), is_likely.then(|| own.with("identifier"))]
    } else {
        let topical = matches!(role, Role::Identifier | Role::Handle).then(|| slot.topical(own));
        [Some(own.with(path)), Some(own), topical.flatten().or(Some(slot.named(own)))]
    };
    keys.into_iter().flatten()
}

pub fn link_key(path_and_query: &str) -> Key {
    key(path_and_query).with("link")
}

pub fn is_small_number(value: &str) -> bool {
    value.len() < DISTINCT_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number that would be a strange amount, and so is an identifier wherever it stands.
fn is_unlikely_count(digits: &str) -> bool {
    digits.len() > LIKELY_DIGITS && !digits.ends_with("00")
}

impl Spot {
    pub fn read(self, step: &Step) -> (Slot<'_>, &str) {
        let header = |at: u32| step.response().headers.iter().nth(at as usize).unwrap_or_default();
        let (name, text) = match self {
            Self::Header(at) => header(at),
            Self::Cookie(at) => crate::eye::freeze::request::cookie_pair(header(at).1),
            Self::Body => ("", step.response().body.text().unwrap_or_default()),
            Self::Node(index) => {
                let node = step.answer.node(index);
                return (Slot::of(node, &step.collection), node.value());
            }
        };
        (Slot { name, owner: &step.collection }, text)
    }
}

impl Reader<'_> {
    pub fn read(&mut self) {
        let step = self.step;
        for (at, (name, value)) in (0..).zip(step.response().headers.iter()) {
            if name.eq_ignore_ascii_case("set-cookie") {
                let (name, value) = Spot::Cookie(at).read(step);
                self.value(Spot::Cookie(at), name.name, value, Footing::Part);
            } else if !IGNORED_HEADERS.iter().any(|ignored| name.eq_ignore_ascii_case(ignored)) {
                self.value(Spot::Header(at), name, value, Footing::Whole);
            }
        }
        let body = step.response().body.text().unwrap_or_default();
        for node in step.answer.nodes().filter(|node| node.step() != TEXT) {
            if matches!(node.kind(), Kind::String | Kind::Number) {
                let footing = footing(node, step.answer.format);
                self.value(Spot::Node(node.index), node.name(), node.value(), footing);
            }
            let name = node.name_source();
            if is_drawn(&body[name.clone()]) {
                self.distinct(self.source(Spot::Body, name.clone(), Footing::InText), &body[name]);
            }
        }
        match step.answer.format {
            Format::Json | Format::Xml => {}
            Format::Other if body.len() < 200 && !body.trim().contains(char::is_whitespace) => {
                self.bare_body(body);
            }
            _ => self.parts(Spot::Body, body, Footing::InText),
        }
    }

    /// Some services answer a write with nothing but the new thing's name or URL.
    fn bare_body(&mut self, body: &str) {
        let name = body.trim().rsplit('/').next().unwrap_or_default();
        if !self.step.is_read()
            && name.len() > 2
            && (name != body.trim() || self.step.status == 201)
        {
            self.identifier(self.source(Spot::Body, range_in(body, name), Footing::Part), name);
        }
        self.parts(Spot::Body, body, Footing::Part);
    }

    fn value(&mut self, spot: Spot, name: &str, value: &str, footing: Footing) {
        if value.is_empty() {
            return;
        }
        let mut source = self.source(spot, 0..value.len(), footing);
        let slot = Slot { name, owner: "" };
        let role = Role::of(name);
        let is_field = self.step.answer.format == Format::Html && footing == Footing::Whole;
        if is_small_number(value) {
            let is_serial =
                ["number", "num", "no", "nr"].iter().any(|end| name.to_lowercase().ends_with(end));
            if role == Role::Identifier
                || (role == Role::Handle && is_serial && !self.evidence.was_sent(slot, value))
            {
                self.identifier(source, value);
            } else if role == Role::Revision {
                source.nature = Nature::Passing;
                self.sources.offer(slot.named(key(value)), &source, false);
            }
            return;
        }
        if self.evidence.was_sent(slot, value) {
            return;
        }
        let verdict = self.evidence.judge(name, value, self.step.clock_us());
        let is_word = value.len() > 2 && !value.contains([' ', '/']);
        match verdict {
            _ if value.contains('~') && Placeholder::occurs_in(value) => {
                self.distinct(source, value)
            }
            _ if role == Role::Identifier && !value.contains("://") => {
                self.identifier(source, value)
            }
            Some(Volatile::Measure | Volatile::Size) if !is_field => {}
            Some(Volatile::Random) if role != Role::Revision => {
                self.evidence.note_random(name, value);
                self.distinct(source, value);
            }
            Some(_) => {
                source.nature = Nature::Passing;
                self.sources.offer(key(value).with(self.step.address().path), &source, false);
                self.sources.offer(key(value), &source, false);
            }
            None if role == Role::Handle && is_word && !matches!(spot, Spot::Header(_)) => {
                self.handle(source, value);
            }
            None if is_word && (is_field || !self.step.is_read()) && is_irregular(value) => {
                source.nature = if is_field { Nature::Passing } else { Nature::Identity };
                let found_by = if is_field { slot.named(key(value)) } else { key(value) };
                self.sources.offer(found_by, &source, false);
            }
            None => {}
        }
        if verdict != Some(Volatile::Time) && !volatile::is_uuid(value) {
            self.parts(spot, value, footing.min(Footing::Part));
        }
    }

    fn parts(&mut self, spot: Spot, text: &str, footing: Footing) {
        if !text.contains('/') && !volatile::is_random(text) {
            return;
        }
        let is_location = !self.step.is_read() && matches!(spot, Spot::Header(_));
        walk(text, &mut |range| {
            let part = &text[range.clone()];
            let source = self.source(spot, range.clone(), footing);
            let is_url = part.starts_with('/') || part.starts_with("http");
            if is_url
                && !part.contains([' ', '"', '<'])
                && let Some((before, _)) = part.split_once('?')
            {
                let path = crate::traffic::Address::of(before).path;
                let rest = [path, &part[before.len()..]].concat();
                let link = Source { nature: Nature::Link, ..source.clone() };
                self.sources.offer(link_key(&rest), &link, false);
            }
            if part.len() == text.len() && spot != Spot::Body || part.len() > 4096 {
                return false;
            }
            let is_segment = text[..range.start].ends_with('/') && !part.contains(['/', ':']);
            let is_last = range.end >= text.trim_end_matches('/').len();
            let ends_location = is_location
                && is_segment
                && !part.contains('.')
                && ((is_last && self.step.status == 201)
                    || (part.len() > 3 && volatile::is_unusual(part)));
            if spot != Spot::Body && (is_segment && is_small_number(part) || ends_location) {
                self.identifier(source, &decoded(text, range).0);
            } else if is_drawn(part) {
                self.distinct(source, &decoded(text, range).0);
            }
            false
        });
    }

    /// A value that cannot turn up by chance.
    fn distinct(&mut self, mut source: Source, value: &str) {
        if self.evidence.was_sent(Slot::default(), value) {
            return;
        }
        let is_stamp =
            || volatile::classify("", value, self.step.clock_us()) == Some(Volatile::Time);
        let is_personal = Placeholder::whole(value).is_some_and(|it| it.category.is_personal());
        if Placeholder::occurs_in(value) && !is_personal && self.role(&source) != Role::Identifier
            || matches!(source.spot, Spot::Cookie(_))
            || value.contains("://")
            || is_stamp()
        {
            source.nature = Nature::Passing;
        }
        self.sources.offer(key(value), &source, false);
    }

    /// A value whose place says that it names something.
    fn identifier(&mut self, source: Source, value: &str) {
        let is_made = !self.step.is_read();
        if is_small_number(value) {
            let Some(topical) = self.slot(&source).topical(key(value)) else {
                return self.sources.offer(key(value).with("identifier"), &source, false);
            };
            if !self.carried.contains(&topical) && (value != "0" || self.step.status == 202) {
                if is_unlikely_count(value) {
                    self.evidence.note_generated(value);
                }
                let is_own = matches!(self.slot(&source).name, "id" | "");
                let is_new = self.step.status == 201 && is_own && source.footing >= Footing::Part;
                self.sources.offer(topical, &source, is_new);
                self.sources.offer(key(value).with("identifier"), &source, false);
            }
        } else if value.contains(' ') || self.evidence.was_sent(Slot::default(), value) {
        } else if value.len() > 2 && (is_made || !volatile::is_wording(value)) {
            if !volatile::is_wording(value) || is_irregular(value) {
                self.evidence.note_generated(value);
            }
            self.sources.offer(key(value), &source, false);
        } else {
            self.handle(source, value);
        }
    }

    /// A word that may name something. It is the same value only where the topic is.
    fn handle(&mut self, source: Source, value: &str) {
        if !self.step.is_read() && self.step.status < 300 && source.footing == Footing::Whole {
            self.sources.offer(key(value), &source, false);
        } else if is_irregular(value)
            && let Some(topical) = self.slot(&source).topical(key(value))
        {
            self.sources.offer(topical, &source, false);
        }
    }

    fn source(&self, spot: Spot, part: Range<usize>, footing: Footing) -> Source {
        let part = part.start as u32..part.end as u32;
        Source { step: self.index, spot, part, nature: Nature::Identity, footing }
    }

    fn slot(&self, source: &Source) -> Slot<'_> {
        source.slot(self.step)
    }

    fn role(&self, source: &Source) -> Role {
        Role::of(self.slot(source).name)
    }
}

impl Source {
    pub fn whole(step: u32, node: Node<'_>) -> Self {
        let (spot, part) = (Spot::Node(node.index), 0..node.value().len() as u32);
        Self { step, spot, part, nature: Nature::Passing, footing: Footing::Whole }
    }

    pub fn range(&self) -> Range<usize> {
        self.part.start as usize..self.part.end as usize
    }

    pub fn slot<'a>(&self, step: &'a Step) -> Slot<'a> {
        let (slot, text) = self.spot.read(step);
        if self.nature == Nature::Link { slot } else { slot.inside(text, &self.range()) }
    }
}

fn footing(node: Node<'_>, format: Format) -> Footing {
    let is_listed = match format {
        Format::Html => !node.step().contains("[@name="),
        _ => node.ancestors().any(|above| above.kind() == Kind::List),
    };
    if is_listed { Footing::InList } else { Footing::Whole }
}

/// One random value, rather than a text that holds one.
fn is_drawn(part: &str) -> bool {
    part.len() >= DISTINCT_DIGITS
        && !part.contains([' ', '\n', '"', '<', '?', '&'])
        && !part.contains("://")
        && volatile::is_random(part)
}

/// Has digits, or both letter cases past its first letter.
fn is_irregular(word: &str) -> bool {
    let rest = || word.bytes().skip(1);
    word.len() > 3
        && (word.bytes().any(|byte| byte.is_ascii_digit())
            || rest().any(|byte| byte.is_ascii_uppercase())
                && rest().any(|byte| byte.is_ascii_lowercase()))
}
