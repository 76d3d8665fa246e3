//! Which values of a response are offered as sources, and under which keys. A random value is the
//! same wherever it turns up; a small number or a word only where names or entities agree.

use std::ops::Range;

use entroping_proxy::text::{is_random, is_unusual, is_uuid, is_wording, random_runs, words};
use entroping_proxy::{Placeholder, is_connection_header};

use super::jar::{instance_id, is_deletion};
use super::sources::{
    Reliability, Source, Sources, any_id_key, instance_key, is_unlikely_count, link_key,
    revision_key,
};
use super::{DISTINCT_DIGITS, Decoding, Lifetime, ResponseLocation, is_small_number};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::{decoded, range_in, segment_before, walk};
use crate::analysis::body::{Document, Format, Kind, Node};
use crate::analysis::effect::is_login;
use crate::analysis::flow::Step;
use crate::analysis::naming::FieldContext;
use crate::analysis::stability::{Evidence, Meaning, Reason, classify, is_date, is_temporary_path};
use crate::analysis::vocabulary::{COUNTERS, DELIVERY_HEADERS, SERIALS};
use crate::traffic::Address;

/// No id, token or link is longer.
const LONGEST_PART: usize = 8192;
const LARGEST_RECORD: usize = 150;

/// Reads one response into [`Sources`].
pub struct Offers<'a> {
    pub sources: &'a mut Sources,
    pub evidence: &'a mut Evidence,
    pub step: &'a Step,
    pub index: usize,
    /// Short ids that this request sent. If the response repeats one, it is not a new source.
    pub ids_in_request: &'a [ValueKey],
}

impl Offers<'_> {
    pub fn offer_response(&mut self) {
        let step = self.step;
        for (at, (name, value)) in (0..).zip(step.response().headers.iter()) {
            if name.eq_ignore_ascii_case("set-cookie") {
                self.offer_cookie(at, value);
            } else if !DELIVERY_HEADERS.has(name) && !is_connection_header(name) {
                self.offer_field(
                    ResponseLocation::Header(at),
                    name,
                    value,
                    Reliability::WholeField,
                );
            }
        }
        let body = step.response_text();
        for node in step.document.nodes().filter(|node| !node.is_shadowed()) {
            if matches!(node.kind(), Kind::String | Kind::Number) {
                let location = ResponseLocation::Node(node.index);
                let reliability = reliability(node, step.document.format);
                self.offer_field(location, node.name(), node.value(), reliability);
            }
            let key = node.name_source();
            if is_random_token(&body[key.clone()]) {
                let source = self.source(ResponseLocation::Body, key.clone(), Reliability::InText);
                self.offer_unique(source, &body[key]);
            }
        }
        let is_one_word = body.len() < 200 && !body.trim().contains(char::is_whitespace);
        match step.document.format {
            Format::Json | Format::Xml => {}
            Format::Other | Format::Form if is_one_word => self.offer_bare_body(body),
            _ => self.offer_parts(ResponseLocation::Body, body, Reliability::InText),
        }
    }

    fn offer_cookie(&mut self, at: u32, line: &str) {
        let (context, value) = ResponseLocation::Cookie(at).read(self.step);
        if is_deletion(self.step, line) {
            return;
        }
        self.offer_field(
            ResponseLocation::Cookie(at),
            context.name,
            value,
            Reliability::PartOfField,
        );
        if let Some(id) = instance_id(context.name) {
            let source = self.source(
                ResponseLocation::Header(at),
                range_in(line, id),
                Reliability::PartOfField,
            );
            self.sources.offer(instance_key(id), &source);
            self.evidence.note_generated(id);
        }
    }

    /// The ids and random values in what `source` wraps, if it wraps anything.
    fn offer_wrapped(&mut self, source: &Source, text: &str) {
        let Some((decoding, inner)) = Decoding::detect(text) else { return };
        let mut offer = |range: Range<usize>, context: FieldContext<'_>| {
            let (value, is_id) =
                (decoded(&inner, range.clone()).0, context.meaning() == Meaning::Identifier);
            let is_secret = Placeholder::whole(&value).is_some_and(|it| !it.category.is_personal());
            let source = Source {
                inner: Some((decoding, range.start as u32..range.end as u32)),
                lifetime: if is_secret { Lifetime::Transient } else { Lifetime::Permanent },
                reliability: Reliability::InText,
                ..source.clone()
            };
            if is_small_number(&value) && is_id {
                let keys = context
                    .entity_key(ValueKey::of(&value))
                    .into_iter()
                    .chain([any_id_key(&value)]);
                keys.for_each(|key| self.sources.offer(key, &source));
            } else if is_random_token(&value) && !self.evidence.was_sent("", &value) {
                self.sources.offer(ValueKey::of(&value), &source);
            }
        };
        if decoding == Decoding::JwtClaims {
            for claim in Document::of_json(&inner)
                .nodes()
                .filter(|it| it.is_scalar() && !it.value().is_empty())
            {
                // RFC 7519: `sub` is the user's id.
                let name = if claim.name() == "sub" { "user_id" } else { claim.name() };
                offer(claim.value_source(), FieldContext::named(name));
            }
            return;
        }
        walk(&inner, &mut |range| {
            // A global id is a type and a key, as in `Post:7`.
            let owner = inner[..range.start].strip_suffix(':').filter(|_| range.end == inner.len());
            let context = FieldContext::named("part").inside(&inner, &range);
            offer(range, owner.map_or(context, |owner| FieldContext { name: "", owner }));
            false
        });
    }

    /// Some services answer a write with nothing but the new thing's name or URL.
    fn offer_bare_body(&mut self, body: &str) {
        let (location, reliability) = (ResponseLocation::Body, Reliability::PartOfField);
        let name = body.trim().rsplit('/').next().unwrap_or_default();
        let is_url = name != body.trim();
        if !self.step.is_read() && name.len() > 2 && (is_url || self.step.status == 201) {
            self.offer_identifier(self.source(location, range_in(body, name), reliability), name);
        }
        self.offer_parts(location, body, reliability);
    }

    fn offer_field(&mut self, at: ResponseLocation, name: &str, value: &str, how: Reliability) {
        if value.is_empty() {
            return;
        }
        let source = self.source(at, 0..value.len(), how);
        let transient = Source { lifetime: Lifetime::Transient, ..source.clone() };
        let (key, meaning) = (ValueKey::of(value), Meaning::of(name));
        let name_key = || FieldContext::named(name).name_key(key);
        let was_sent = self.evidence.was_sent(name, value);
        if is_small_number(value) {
            if meaning == Meaning::Identifier || (SERIALS.end(name) && !was_sent) {
                self.offer_identifier(source, value);
            } else if meaning == Meaning::Revision {
                self.sources.offer(name_key(), &transient);
                self.sources.offer(revision_key(value), &transient);
            }
            if value.len() > 1
                && self.step.document.page.is_none()
                && !was_sent
                && !matches!(meaning, Meaning::Plain | Meaning::Handle | Meaning::Size)
            {
                self.evidence.note_varying_in(self.step, value);
            }
            return;
        }
        if was_sent {
            return;
        }
        if is_temporary_path(value) || (value.contains(':') && value == self.step.address().host) {
            self.sources.offer_place(value, &transient);
        }
        self.offer_wrapped(&source, value);
        let reason = self.evidence.may_vary(name, value, self.step.clock_us());
        let is_word = value.len() > 2 && !value.contains([' ', '/']);
        let is_form_field =
            self.step.document.format == Format::Html && how == Reliability::WholeField;
        let is_header = matches!(at, ResponseLocation::Header(_));
        match reason {
            _ if Placeholder::occurs_in(value) => self.offer_unique(source, value),
            _ if meaning == Meaning::Identifier && !value.contains("://") => {
                self.offer_identifier(source, value)
            }
            Some(Reason::Measure | Reason::Size) if !is_form_field => {}
            // A page's list of days is a calendar. The day that was picked follows the clock.
            Some(Reason::Time) if self.is_option(at) && !value.contains(':') && is_date(value) => {}
            Some(Reason::Random) if meaning != Meaning::Revision => {
                self.evidence.note_random(name, value);
                self.offer_unique(source, value);
            }
            Some(_) => {
                self.sources.offer(key.with(self.step.address().path), &transient);
                self.sources.offer(key, &transient);
            }
            // A choice such as `UTF8` is the same next time, wherever it then stands in its list.
            None if !is_word || self.is_option(at) => {}
            None if meaning == Meaning::Handle && !is_header => self.offer_slug(source, value),
            None if !has_digit_or_mixed_case(value) => {}
            None if is_form_field => self.sources.offer(name_key(), &transient),
            None if !self.step.is_read() => self.sources.offer(key, &source),
            None => {}
        }
        if reason != Some(Reason::Time) && !is_uuid(value) {
            self.offer_parts(at, value, how.min(Reliability::PartOfField));
        }
    }

    fn offer_parts(&mut self, at: ResponseLocation, text: &str, how: Reliability) {
        if !text.contains(['/', '?']) && !is_random(text) {
            return;
        }
        walk(text, &mut |range| {
            let (part, source) = (&text[range.clone()], self.source(at, range.clone(), how));
            if part.len() > LONGEST_PART {
                return false;
            }
            self.offer_link(&source, part);
            if part.len() == text.len() && at != ResponseLocation::Body {
                return false;
            }
            let name =
                text[..range.start].strip_suffix('=').and_then(|it| it.rsplit(['?', '&']).next());
            if name.is_some() || Placeholder::whole(part).is_some() {
                self.offer_wrapped(&source, part);
            }
            if let Some(name) = name.filter(|name| self.is_id_parameter(at, name, part)) {
                self.sources.offer(FieldContext::named(name).name_key(ValueKey::of(part)), &source);
            } else if self.is_id_segment(at, text, &range) {
                self.offer_identifier(source, &decoded(text, range).0);
            } else if is_random_token(part) {
                if let Some(kind) = segment_before(&text[..range.start]) {
                    self.evidence.note_random(kind, part);
                }
                self.offer_unique(source, &decoded(text, range).0);
            } else if self.is_short_code(at, text, &range) {
                self.sources.offer(ValueKey::of(part), &source);
            } else if self.evidence.is_random_segment(&text[..range.start], part) {
                self.evidence.note_generated(part);
            }
            false
        });
    }

    fn offer_link(&mut self, source: &Source, part: &str) {
        let is_url = part.starts_with('/') || part.starts_with("http");
        if is_url
            && let Some((before, query)) = part.split_once('?')
            && !part.contains([' ', '"', '<'])
        {
            let key = link_key(&format!("{}?{query}", Address::of(before).path));
            self.sources.offer(key, &Source { lifetime: Lifetime::Link, ..source.clone() });
        }
    }

    /// A value that cannot turn up by chance.
    fn offer_unique(&mut self, mut source: Source, value: &str) {
        let mut runs = random_runs(value).map(|run| &value[run]).peekable();
        if self.evidence.was_sent("", value)
            || (runs.peek().is_some() && runs.all(|it| self.evidence.was_sent("", it)))
        {
            return;
        }
        let is_personal = Placeholder::whole(value).is_some_and(|it| it.category.is_personal());
        let is_id = || Meaning::of(source.context(self.step).name) == Meaning::Identifier;
        if (Placeholder::occurs_in(value) && !is_personal && !is_id())
            || matches!(source.location, ResponseLocation::Cookie(_))
            || value.contains("://")
            || classify("", value, self.step.clock_us()) == Some(Reason::Time)
        {
            source.lifetime = Lifetime::Transient;
        }
        self.sources.offer(ValueKey::of(value), &source);
    }

    /// A value whose place says that it names something.
    fn offer_identifier(&mut self, source: Source, value: &str) {
        if is_small_number(value) {
            return self.offer_small_id(source, value);
        }
        if value.contains(' ') || self.evidence.was_sent("", value) {
            return;
        }
        let is_word = is_wording(value);
        if value.len() < 3 || (is_word && self.step.is_read()) {
            return self.offer_slug(source, value);
        }
        if !is_word || has_digit_or_mixed_case(value) {
            self.evidence.note_generated(value);
        }
        self.sources.offer(ValueKey::of(value), &source);
    }

    fn offer_small_id(&mut self, source: Source, value: &str) {
        let context = source.context(self.step);
        if let Some(entity) = context.entity_key(ValueKey::of(value)) {
            if self.ids_in_request.contains(&entity) || (value == "0" && self.step.status != 202) {
                return;
            }
            if is_unlikely_count(value) {
                self.evidence.note_generated(value);
            }
            let is_own_id = matches!(context.name, "id" | "");
            if self.step.status == 201 && is_own_id && source.reliability > Reliability::InList {
                self.sources.offer_created(entity, &source);
            } else {
                self.sources.offer(entity, &source);
            }
        }
        self.sources.offer(any_id_key(value), &source);
    }

    /// A word that may name something. Unless a write gave it, it chains only within its entity.
    fn offer_slug(&mut self, source: Source, value: &str) {
        let key = ValueKey::of(value);
        let is_made = !self.step.is_read() && self.step.status < 300;
        if is_made && source.reliability == Reliability::WholeField && !self.is_in_table(&source) {
            self.sources.offer(key, &source);
        } else if has_digit_or_mixed_case(value)
            && let Some(entity) = source.context(self.step).entity_key(key)
        {
            self.sources.offer(entity, &source);
        }
    }

    /// An object with more members than a record has is a table, such as one of translations.
    fn is_in_table(&self, source: &Source) -> bool {
        let ResponseLocation::Node(index) = source.location else { return false };
        let parent = self.step.document.node(index).parent();
        parent.is_some_and(|it| it.children().nth(LARGEST_RECORD).is_some())
    }

    fn is_option(&self, at: ResponseLocation) -> bool {
        matches!(at, ResponseLocation::Node(index)
            if self.step.document.node(index).xpath().ends_with("//option/@value"))
    }

    /// The `7` of `?id=7` or `?p=7` in a URL that a write gave.
    fn is_id_parameter(&self, at: ResponseLocation, name: &str, value: &str) -> bool {
        let is_id = || name.len() <= 2 || Meaning::of(name) == Meaning::Identifier;
        at != ResponseLocation::Body
            && self.step.document.page.is_none()
            && !self.step.is_read()
            && is_small_number(value)
            && value != "0"
            && is_id()
            && !COUNTERS.has(name)
            && !self.evidence.was_sent(name, value)
            && !self.ids_in_request.contains(&any_id_key(value))
    }

    /// A number in a URL's path, or the name that a header gives to what a write has made.
    fn is_id_segment(&self, at: ResponseLocation, text: &str, range: &Range<usize>) -> bool {
        let part = &text[range.clone()];
        let is_location = !self.step.is_read() && matches!(at, ResponseLocation::Header(_));
        // A login makes no record, so an odd word such as `dashboard` is only a page.
        let may_be_code = || has_digit_or_mixed_case(part) || !is_login(self.step);
        let is_created = self.step.status == 201 && range.end >= text.trim_end_matches('/').len();
        let is_code = range.end >= text.trim_end_matches('/').len() && !part.contains(['-', '_']);
        let is_name = || {
            is_created
                || has_digit_or_mixed_case(part) && is_unusual(part)
                || (is_code && part.len() > 3 && is_unusual(part) && may_be_code())
        };
        let after = text[range.end..].strip_prefix('.');
        let is_version = after.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        at != ResponseLocation::Body
            && text[..range.start].ends_with('/')
            && !is_version
            && !part.contains(['/', ':', '.', '?'])
            && (is_small_number(part) || (is_location && is_name()))
    }

    /// The end of a URL that a write gave, if it is no word and the client did not choose it.
    fn is_short_code(&self, at: ResponseLocation, text: &str, range: &Range<usize>) -> bool {
        let (before, part) = (&text[..range.start], &text[range.clone()]);
        matches!(at, ResponseLocation::Node(_))
            && !self.step.is_read()
            && range.end == text.len()
            && before.starts_with("http")
            && before.ends_with('/')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && has_digit_or_mixed_case(part)
            && !self.evidence.was_sent("", part)
    }

    fn source(&self, at: ResponseLocation, part: Range<usize>, how: Reliability) -> Source {
        let (step, part) = (self.index as u32, part.start as u32..part.end as u32);
        Source {
            step,
            location: at,
            part,
            inner: None,
            lifetime: Lifetime::Permanent,
            reliability: how,
        }
    }
}

fn reliability(node: Node<'_>, format: Format) -> Reliability {
    let is_listed = match format {
        Format::Html => !node.is_named_field(),
        _ => node.ancestors().any(|above| above.kind() == Kind::List),
    };
    if is_listed { Reliability::InList } else { Reliability::WholeField }
}

/// One random value, rather than a text that holds one.
fn is_random_token(part: &str) -> bool {
    part.len() >= DISTINCT_DIGITS
        && !part.contains([' ', '\n', '"', '<', '?', '&'])
        && !part.contains("://")
        && !is_path(part)
        && !is_parameter(part)
        && !is_camel_case_name(part)
        && is_random(part)
}

/// Such as `sid=8f2c41d0`, of which only the value is offered. Base64 has `=` only at its end.
fn is_parameter(text: &str) -> bool {
    text.trim_end_matches('=').split_once('=').is_some_and(|(name, _)| is_wording(name))
}

/// Such as `UserMgmt`, which a contraction makes look random.
fn is_camel_case_name(text: &str) -> bool {
    let humps = || text.split(char::is_uppercase).skip(1);
    text.starts_with(char::is_uppercase)
        && humps().count() > 1
        && humps().all(|it| it.len() >= 3 && it.bytes().all(|byte| byte.is_ascii_lowercase()))
        && words(text).any(|word| !is_unusual(word))
}

/// As opposed to base64 that begins with a slash. Its segments are offered one by one.
fn is_path(text: &str) -> bool {
    let is_word = |it: &str| it.len() > 1 && it.bytes().all(|byte| byte.is_ascii_lowercase());
    text.strip_prefix('/').is_some_and(|rest| {
        !rest.contains(['/', '+', '=']) || rest.split('/').any(|it| is_word(it) || is_uuid(it))
    })
}

/// The first letter's case does not count, and nor does a word of three letters or fewer.
fn has_digit_or_mixed_case(word: &str) -> bool {
    let has_later =
        |test: fn(&u8) -> bool| word.trim_start_matches('_').as_bytes().iter().skip(1).any(test);
    word.len() > 3
        && (word.bytes().any(|byte| byte.is_ascii_digit())
            || (has_later(u8::is_ascii_uppercase) && has_later(u8::is_ascii_lowercase)))
}
