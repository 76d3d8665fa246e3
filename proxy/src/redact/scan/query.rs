//! URLs and form bodies.

use super::context::Expects;
use super::{Format, Guess, Scanner, Span, split, split_once};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning, Meaning::*, Member, Name};
use crate::redact::values::{is_bare_token, is_formatted_id, is_long_token};
use crate::redact::vocabulary::CALLER_IDS;
use crate::text::{CharSet, is_opaque};

const ROUTE_SEGMENTS: usize = 12;
const SHORTEST_ROUND_TRIP: usize = 16;

/// Whether text with no declared type reads as `a=1&b=2`.
pub fn is_form(text: &str) -> bool {
    let name = const { CharSet::ALPHANUMERIC.and("_-.%[]$") }.prefix_length(text);
    name > 0
        && text.as_bytes().get(name) == Some(&b'=')
        && text.contains('&')
        && !text.trim_ascii_end().contains([' ', '\n', ';'])
}

impl Scanner<'_> {
    /// A request's path and query.
    pub(super) fn read_url(&mut self, range: Span) {
        let end =
            self.text[range.clone()].find(['?', '#']).map_or(range.end, |at| range.start + at);
        for segment in split(self.text, range.start..end, b'/').take(ROUTE_SEGMENTS) {
            self.names
                .get_if_name(&self.text[segment])
                .into_iter()
                .for_each(|name| self.layers.topic.add(name));
        }
        self.context.topic = self.layers.topic;
        self.read_value(Descriptive, range.start..end, Escaping::Percent);
        if end < range.end {
            split(self.text, end + 1..range.end, b'#').for_each(|part| self.read_form(part));
        }
    }

    pub(super) fn read_form(&mut self, range: Span) {
        let mut from_sibling = None;
        for field in split(self.text, range, b'&') {
            let Some((name, value)) = split_once(self.text, field.clone(), b'=') else {
                self.read_value(Descriptive, field, Escaping::Form);
                continue;
            };
            let own = self.read_name(name.clone(), Escaping::Form);
            // A caller that sends only the id of its application has a key by another name.
            if !self.context.is_response
                && matches!(own.meaning, Identifier | Plain)
                && is_opaque(&self.text[value.clone()])
                && CALLER_IDS.has(&self.text[name.clone()])
            {
                self.add_guess(value, Guess::Secret(Category::ApiKey));
                continue;
            }
            let meaning = from_sibling
                .filter(|_| own.holds_value())
                .unwrap_or(self.beside_user(&self.text[name], own.meaning));
            from_sibling = own.holds_name().then(|| self.secret_named_by(value.clone())).flatten();
            self.note_topic(own.member, value.clone());
            let outside = self.context.expects;
            // The name of the user who logs in is not the password.
            if own.member == Member::User && outside == Expects::Password {
                self.context.expects = Expects::Nothing;
            }
            self.read_parameter(Name { meaning, ..own }, value);
            self.context.expects = outside;
        }
    }

    pub(super) fn read_parameter(&mut self, name: Name, value: Span) {
        let text = &self.text[value.clone()];
        let meaning = meaning_in_form(name, text);
        if !may_round_trip(meaning, text) {
            return self.read_value(meaning, value, Escaping::Form);
        }
        // A name of a letter or two says nothing, so a random token under it is taken for one.
        let outside = self.context;
        self.context.in_secret_link |=
            (name.is_short && is_bare_token(text)) || self.is_link_token(value.clone());
        if !self.read_decoded(value.clone(), Escaping::Form, Format::Parameter(meaning)) {
            self.read_round_trip(meaning, value);
        }
        self.context = outside;
    }

    /// As [`Self::read_parameter`], for a value that has no escapes.
    pub(super) fn read_multipart_field(&mut self, name: Name, value: Span) {
        let text = &self.text[value.clone()];
        self.note_topic(name.member, value.clone());
        match meaning_in_form(name, text) {
            meaning if may_round_trip(meaning, text) => {
                self.context.in_secret_link |= name.is_short && is_bare_token(text);
                self.read_round_trip(meaning, value)
            }
            meaning => self.read_plain(meaning, value, true),
        }
    }

    /// A parameter that is a token if it is random, a response offers it and a request returns it.
    pub(super) fn read_round_trip(&mut self, meaning: Meaning, value: Span) {
        let text = &self.text[value.clone()];
        if self.context.in_secret_link && is_opaque(text) {
            self.add_guess(value.clone(), Guess::Secret(Category::Token));
        } else if is_opaque(text) && !(self.context.is_response && is_formatted_id(text)) {
            self.add_guess(value.clone(), Guess::RoundTrip);
        }
        self.read_plain(meaning, value, true);
    }
}

/// In a URL or form, `code` and `key` are credentials even when they do not look random.
fn meaning_in_form(name: Name, value: &str) -> Meaning {
    match name.meaning {
        Secret(category, Opaque)
            if name.is_one_word
                && (is_code(value) || (is_long_token(value) && !value.contains(['%', '+']))) =>
        {
            Secret(category, Always)
        }
        other => other,
    }
}

fn may_round_trip(meaning: Meaning, value: &str) -> bool {
    value.len() >= SHORTEST_ROUND_TRIP && matches!(meaning, Plain | Descriptive | Hash)
}

/// A one-time code: six or more letters and digits, not a word and not a file name.
fn is_code(value: &str) -> bool {
    value.len() >= 6
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && value
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .bytes()
            .any(|byte| byte.is_ascii_digit())
        || (value.len() == 6 && value.bytes().all(|byte| byte.is_ascii_digit()))
}
