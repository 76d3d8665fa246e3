//! Header and trailer fields, one `name:value` a line.

use super::context::Prose;
use super::{Guess, Scanner, Span, split, split_once, trimmed, unquoted};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning::*};
use crate::redact::public::is_message;
use crate::redact::values::{is_bare_token, is_hex, is_long_token, is_strong_password};
use crate::redact::vocabulary::{
    CLIENT_AUTH_PARAMETERS, COOKIE_ATTRIBUTES, NOTICE_COOKIES, PUBLIC_AUTH_PARAMETERS,
};
use crate::text::is_opaque;
use crate::text::words;

impl Scanner<'_> {
    pub(super) fn read_headers(&mut self, range: Span) {
        for line in split(self.text, range, b'\n') {
            let Some((name, value)) = split_once(self.text, line, b':') else { continue };
            let name = &self.text[name];
            let is = |known: &str| name.eq_ignore_ascii_case(known);
            let own = self.names.get(name);
            self.note_topic(own.member, value.clone());
            // Registered headers have grammars of their own, with no sentences in them.
            let is_custom =
                name.as_bytes().starts_with(b"x-") || name.as_bytes().starts_with(b"X-");
            self.context.prose = if is_custom { Prose::Labelled } else { Prose::None };
            match own.meaning {
                Secret(..) if is("cookie") => {
                    split(self.text, value, b';').for_each(|cookie| self.read_cookie(cookie));
                }
                Secret(..) if is("set-cookie") => {
                    split(self.text, value, b';')
                        .take(1)
                        .for_each(|cookie| self.read_cookie(cookie));
                }
                Secret(..) if is("authorization") || is("proxy-authorization") => {
                    self.read_authorization(trimmed(self.text, value));
                }
                Secret(..) if is_custom && has_auth_parameters(&self.text[value.clone()]) => {
                    self.read_authorization(trimmed(self.text, value));
                }
                // Browsers send a bearer token as a subprotocol, having no other header to use.
                _ if is("sec-websocket-protocol") => {
                    for protocol in split(self.text, value, b',') {
                        let meaning = Secret(Category::Token, Opaque);
                        self.read_plain(meaning, trimmed(self.text, protocol), true);
                    }
                }
                Secret(category, Opaque) if is_long_token(&self.text[value.clone()]) => {
                    self.add_secret(value, category)
                }
                Plain if !self.context.is_response && is_unexplained(&self.text[value.clone()]) => {
                    self.add_guess(value.clone(), Guess::Secret(Category::ApiKey));
                    self.read_plain(Plain, value, true);
                }
                meaning => self.read_plain(meaning, value, true),
            }
        }
    }

    /// A `Cookie` or `Set-Cookie` header that is repeated in a body.
    pub(super) fn read_cookies(&mut self, range: Span) {
        for cookie in split(self.text, range, b';') {
            let name = self.text[cookie.clone()].split_once('=').map(|(name, _)| name.trim());
            if name.is_some_and(|name| !COOKIE_ATTRIBUTES.has(name)) {
                self.read_cookie(cookie);
            }
        }
    }

    fn read_cookie(&mut self, cookie: Span) {
        let (name, value) = split_once(self.text, cookie.clone(), b'=').unwrap_or((0..0, cookie));
        let meaning = match self.read_meaning(trimmed(self.text, name.clone()), Escaping::None) {
            Keep => Keep,
            Secret(category, Always | NotLabel) => Secret(category, Always),
            _ if is_notice(&self.text[name], &self.text[value.clone()]) => Descriptive,
            _ => Secret(Category::Cookie, Always),
        };
        let outside = std::mem::replace(&mut self.context.in_cookie, true);
        self.read_value(meaning, unquoted(self.text, trimmed(self.text, value)), Escaping::Percent);
        self.context.in_cookie = outside;
    }

    fn read_authorization(&mut self, value: Span) {
        let is_scheme = |scheme: &str| {
            scheme.len() <= 20
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let parts = split_once(self.text, value.clone(), b' ');
        let Some((scheme, credentials)) =
            parts.filter(|(scheme, _)| is_scheme(&self.text[scheme.clone()]))
        else {
            self.add_named(value, Category::Authorization);
            return;
        };
        let is_basic = self.text[scheme].eq_ignore_ascii_case("basic");
        let rest = &self.text[credentials.clone()];
        if let Some((user, password)) =
            split_once(self.text, credentials.clone(), b':').filter(|_| is_basic)
        {
            // Many APIs take their key as the user name, with an empty or a dummy password.
            if password.len() <= 1 || is_opaque(&self.text[user.clone()]) {
                self.add_secret(user, Category::ApiKey);
            }
            self.add_secret(password, Category::Password);
        } else if rest.contains("=\"") || (rest.contains(',') && rest.contains('=')) {
            split(self.text, credentials, b',')
                .for_each(|parameter| self.read_auth_parameter(parameter));
        } else {
            self.add_named(credentials, Category::Authorization);
        }
    }

    fn read_auth_parameter(&mut self, parameter: Span) {
        let (name, value) =
            split_once(self.text, parameter.clone(), b'=').unwrap_or((0..0, parameter));
        // In AWS Signature 4, the date, region and service come after the key's id.
        if self.text[value.clone()].ends_with("/aws4_request")
            && let Some((key_id, _)) = split_once(self.text, value.clone(), b'/')
        {
            self.add_secret(key_id, Category::ApiKey);
            return;
        }
        let name = self.text[name].trim();
        let is_public = PUBLIC_AUTH_PARAMETERS.has(name)
            || name.rsplit('_').next().is_some_and(|last| CLIENT_AUTH_PARAMETERS.has(last));
        let meaning = if is_public {
            Secret(Category::Authorization, BareToken)
        } else {
            Secret(Category::Authorization, Always)
        };
        self.read_value(meaning, unquoted(self.text, trimmed(self.text, value)), Escaping::Percent);
    }
}

/// A scheme and its parameters (RFC 9110, 11.4), as in `Acme version=7, key=…`.
fn has_auth_parameters(value: &str) -> bool {
    let is_name = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphabetic() || c == '_');
    let is_parameter = |it: &str| it.trim().split_once('=').is_some_and(|it| is_name(it.0));
    value.trim().split_once(' ').is_some_and(|(scheme, rest)| {
        is_name(scheme) && rest.contains(',') && rest.split(',').all(is_parameter)
    })
}

/// What a client would hardly send in a header of its own, unless it is a credential.
fn is_unexplained(value: &str) -> bool {
    (value.len() >= 20 && is_bare_token(value) && !is_hex(value)) || is_strong_password(value)
}

/// A script passes a message to the next page in a cookie, and a test can send it only if it is kept.
fn is_notice(name: &str, value: &str) -> bool {
    words(name).any(|word| NOTICE_COOKIES.has(word)) && {
        let text = value.replace("%20", " ").replace('+', " ");
        text.bytes().all(|byte| byte.is_ascii_alphabetic() || b" .!".contains(&byte))
            && is_message(&text)
    }
}
