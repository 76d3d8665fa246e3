//! One value with its meaning: hidden by name, guessed from its context, or read for what is in it.

use super::context::{Expects, Prose};
use super::markup::has_tag;
use super::{Format, Guess, Scanner, Span, is_form, trimmed};
use crate::Category;
use crate::redact::escape::{Escaping, may_be_base64_text};
use crate::redact::names::{Condition, Meaning, Meaning::*};
use crate::redact::public::{
    is_blank, is_label, is_masked, is_message, is_message_key, is_reference, is_ticker, is_version,
};
use crate::redact::values::{
    is_bare_token, is_digit_code, is_formatted_id, is_key_like, is_passphrase, is_password_like,
    is_random_word, is_strong_password,
};
use crate::redact::vocabulary::AUTH_SCHEMES;
use crate::text::{is_opaque, is_uuid};

/// Less than this holds no word, no escape of a visible character, and no `a=1`.
const SHORTEST_TELLING_VALUE: usize = 3;
const SHORTEST_ID: usize = 16;
// Services give ids of up to about 30 characters. A client that was not given one has few to send.
const SHORTEST_ISSUED_KEY: usize = 32;
const SHORTEST_SENT_KEY: usize = 20;

impl Scanner<'_> {
    pub(super) fn read_value(&mut self, meaning: Meaning, range: Span, escaping: Escaping) {
        if !self.read_decoded(range.clone(), escaping, Format::Value(meaning)) {
            self.read_plain(meaning, range, true);
        }
    }

    /// Reads a value that has no escapes left. Without `punctuation` it is one word.
    #[inline]
    pub(super) fn read_plain(&mut self, meaning: Meaning, range: Span, punctuation: bool) {
        let value = &self.text[range.clone()];
        match meaning {
            Keep => return self.layers.settle(self.layer, range),

            Secret(category, condition)
                if condition.holds(value) && self.add_named(range.clone(), category) =>
            {
                return self.layers.mark_weak(!condition.is_sure());
            }
            _ => {}
        }
        if self.context.is_response && value.starts_with("data:image/") {
            self.add_guess(range.clone(), Guess::Picture);
        }
        if value.len() < SHORTEST_TELLING_VALUE {
            return self.match_patterns(range);
        }
        match self.guess(meaning, value, punctuation) {
            Some(guess) => self.add_guess(range.clone(), guess),
            None if value.len() >= SHORTEST_ID && matches!(meaning, Identifier | BareId) => {
                self.layers.add_id(self.layer, range.clone())
            }
            None => {}
        }
        if may_be_base64_text(value.as_bytes())
            && self.read_decoded(range.clone(), Escaping::Base64, Format::Value(Descriptive))
        {
            return self.match_patterns(range);
        }
        self.read_edi(range.clone());
        let is_path = value.starts_with('/');
        if !punctuation && !is_path {
            return self.match_patterns(range);
        }
        let has_syntax = self.has_syntax(range.clone());
        if !has_syntax && !is_path && self.context.prose == Prose::None && self.can_nest() {
            return self.match_patterns(range);
        }
        let outside = self.context;
        self.context = outside.inside(meaning, value);
        if is_path {
            self.read_path(range.start..self.until(range.clone(), b"?#"));
        }
        match value.as_bytes().first() {
            _ if !has_syntax => self.read(range, Format::Words),
            Some(b'<') if has_tag(value) && !value.starts_with("<?php") => {
                self.read(range, Format::Xml)
            }
            _ if is_form(value) => self.read(range, Format::Form),
            _ => self.read(range, Format::Text),
        }
        self.context = outside;
    }

    /// What the context makes of a value that its name does not hide.
    #[inline]
    pub(super) fn guess(&self, meaning: Meaning, value: &str, punctuation: bool) -> Option<Guess> {
        let (expects, subject) = (self.context.expects, self.context.subject);
        let shortest_key =
            if self.context.is_response { SHORTEST_ISSUED_KEY } else { SHORTEST_SENT_KEY };
        if value.len() >= shortest_key
            && meaning == Plain
            && self.context.prose != Prose::None
            && is_key_like(value)
        {
            return Some(Guess::Secret(Category::Token));
        }
        if value.len() < 6 || (expects == Expects::Nothing && subject.is_none() && !punctuation) {
            return None;
        }
        let secret = Guess::Secret(subject.unwrap_or(Category::Token));
        match meaning {
            Plain | Descriptive | Hash
                if punctuation
                    && self.context.prose != Prose::None
                    && is_strong_password(value) =>
            {
                Some(Guess::Secret(Category::Password))
            }
            Plain | Secret(_, Condition::Opaque)
                if subject.is_some() && is_password_like(value) && !is_formatted_id(value) =>
            {
                Some(secret)
            }
            // A request's header that is named as a hash and holds words is a shared secret.
            Hash if expects == Expects::Nothing
                && !self.context.is_response
                && is_passphrase(value) =>
            {
                Some(Guess::Secret(Category::Secret))
            }
            // A call that makes a token returns it, if need be under a name such as `sha1`.
            Identifier | Hash
                if self.context.is_response
                    && subject.is_some()
                    && self.context.topic.makes_token()
                    && value.len() >= SHORTEST_ISSUED_KEY
                    && is_bare_token(value) =>
            {
                Some(Guess::IdOrToken)
            }
            // The `code` of a second factor. The codes of errors are round numbers.
            Secret(category, Condition::Opaque)
                if is_digit_code(value) && value.matches('0').count() < 4 =>
            {
                let is_expected = subject.is_some()
                    || (expects == Expects::Password && self.context.topic.logs_in());
                is_expected.then_some(Guess::Secret(category))
            }

            Plain | Hash if expects == Expects::Password => {
                (value.len() <= 256).then_some(Guess::Password)
            }
            Plain | BareId if expects == Expects::TokenOrId && is_opaque(value) => {
                Some(if meaning == BareId || is_uuid(value) { Guess::IdOrToken } else { secret })
            }
            Plain if expects == Expects::TokenOrId && is_random_word(value) => Some(secret),
            Plain if expects == Expects::Token && is_bare_token(value) => Some(secret),
            _ => None,
        }
    }

    /// Adds a value under a secret name. Returns false if the value is public, such as `null`.
    pub(super) fn add_named(&mut self, range: Span, category: Category) -> bool {
        let mut range = trimmed(self.text, range);
        let value = &self.text[range.clone()];
        if self.is_public(value, category) {
            return false;
        }
        match (category, value.as_bytes()) {
            (Category::Cookie, _) if !self.context.in_cookie && is_cookie_list(value) => {
                self.read_cookies(range);
                return true;
            }
            // RFC 4918, 10.5: a token may be sent as a URI in angle brackets, which stay.
            (Category::Token, [b'<', .., b'>'])
                if !value.contains(' ') && !value[1..].contains('<') =>
            {
                range = range.start + value.find(':').unwrap_or(0) + 1..range.end - 1;
            }
            // The `+` of a telephone number stays, so that a fake number can take the digits' place.
            (Category::Personal, [b'+', ..]) => range.start += 1,
            // Debug pages print strings with their quotes.
            (_, [b'\'', _, .., b'\'']) if self.context.is_response => {
                range = range.start + 1..range.end - 1
            }
            (Category::Password, _) => {}
            _ => {
                let scheme = value.split_once(' ').filter(|(scheme, _)| AUTH_SCHEMES.has(scheme));
                range.start =
                    scheme.map_or(range.start, |(_, rest)| range.end - rest.trim_start().len());
            }
        }
        self.add_secret(range, category);
        true
    }

    fn is_public(&mut self, value: &str, category: Category) -> bool {
        if self.context.in_cookie {
            return is_blank(value);
        }
        let is_password = category == Category::Password;
        // `$ECRET` and `%sesame%` are likelier a client's password than a variable.
        let may_refer = !is_password || self.context.is_response || value.contains('{');
        if is_blank(value)
            || (may_refer && (is_reference(value) || is_version(value)))
            || (category == Category::Token && is_ticker(value))
        {
            return true;
        }
        // What a client sends as its password is one, however it looks.
        if !self.context.is_response && !self.context.holds_labels {
            return !is_password && is_masked(value);
        }
        let is_caption = value.starts_with(|c: char| c.is_uppercase() || !c.is_ascii())
            && (is_label(value) || value.chars().all(|c| c.is_alphabetic() && !c.is_ascii()))
            && self.names.get_if_name(value).is_some_and(|name| name.meaning.is_secret());
        let is_count = is_password && value.len() <= 3 && value.parse::<u16>().is_ok();
        // Gateways answer with the outcome of a check under the name of what they checked.
        let is_outcome = category == Category::Card && value.chars().all(char::is_alphabetic);
        is_caption
            || is_count
            || is_outcome
            || is_masked(value)
            || is_message(value)
            || (self.context.holds_labels && is_message_key(value))
    }
}

/// `name=value`, as opposed to base64 with its padding.
fn is_cookie_list(value: &str) -> bool {
    value.split_once('=').is_some_and(|(name, rest)| {
        let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.[]$".contains(&byte);
        name.len() <= 80 && name.bytes().all(in_name) && !rest.is_empty() && !rest.starts_with('=')
    })
}
