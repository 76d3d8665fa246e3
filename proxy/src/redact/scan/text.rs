//! Text with no one grammar: prose, settings, logs, scripts, GraphQL and event streams.
//!
//! It looks for `name = value` and `name: value` in their usual spellings, for URLs, and for JSON.

use std::collections::VecDeque;

use wide::u8x16;

use super::{Format, Guess, Scanner, Span, split_once, trimmed};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Action, Condition::*, Meaning, Meaning::*};
use crate::redact::runs::{blanks, equal, find, load, one_of, run_start};
use crate::redact::values::{is_digit_code, is_password_like, is_strong_password};
use crate::redact::vocabulary::listed;

const LONGEST_LOGIN: usize = 160;
// A call in a text protocol names its method near the start.
const METHOD_BYTES: usize = 512;

/// The text being read, and how much of it has been accounted for.
pub(super) struct Cursor {
    pub range: Span,
    settled: usize,
    pub code: bool,
    /// What `name: DB_PASSWORD` says of the `value:` that follows, and where it said so.
    pub from_sibling: Option<(Meaning, usize)>,
    /// The latest names in a script that were not looked up, each with the start of its value.
    pub unread_names: VecDeque<(Span, usize)>,
}

impl Scanner<'_> {
    /// A whole body of text, which may be one bare value or a table.
    pub(super) fn read_text_body(&mut self, range: Span) {
        let (text, whole) = (self.text, trimmed(self.text, range.clone()));
        let word = &text[whole.clone()];
        // A short token in hex is now and then all digits.
        let is_code =
            self.context.topic.subject().is_some() && word.len() >= 8 && is_digit_code(word);
        if let Some(Secret(category, condition)) = self.context.topic.meaning_of_value()
            && !word.trim_end_matches('=').contains([' ', '\n', '=', ':', '|'])
            && (condition.holds(word) || is_code)
            && self.add_named(whole.clone(), category)
        {
            return;
        }
        if !self.context.is_response {
            let start = &text
                [range.start..text.floor_char_boundary(range.end.min(range.start + METHOD_BYTES))];
            let mut names = start
                .split(['|', '\n', '=', ' ', '('])
                .filter_map(|word| self.names.get_if_name(word));
            names
                .find(|name| name.action == Action::LogIn)
                .into_iter()
                .for_each(|name| self.layers.topic.add(name));
        }
        self.read_edi(whole);
        let table = self.find_table(range.clone());
        self.read_free_text(range.start..table.map_or(range.end, |(start, _)| start), false);
        if let Some((start, separator)) = table {
            self.read_csv(start..range.end, separator);
        }
    }

    pub(super) fn read_free_text(&mut self, range: Span, code: bool) {
        let bytes = &self.text.as_bytes()[..range.end];
        let mut cursor = Cursor {
            range: range.clone(),
            settled: range.start,
            code,
            from_sibling: None,
            unread_names: VecDeque::new(),
        };
        let (mut at, subject) = (range.start, self.context.subject);
        let mut marks = Marks::starting_at(bytes, at);
        while let Some(mark) = marks.first_from(at) {
            let read = match bytes[mark..] {
                [b'{', ..] | [b'[', ..] => self.read_embedded_json(mark, &cursor, Plain),
                [b':', b'/', b'/', ..] => self.read_authority(mark + 3..range.end),
                [b'(', ..] => {
                    self.read_sql_rows(mark, &cursor).or_else(|| self.read_call(mark, &cursor))
                }
                [b'<', ..] => self.read_element(mark, &cursor),
                [b':' | b'=', ..] => self.read_assignment(mark, &mut cursor),
                [b'@', ..] if !code => self.read_login(mark, &cursor),
                _ => None,
            };
            at = mark + 1;
            if let Some(read) = read {
                self.read_unnamed(cursor.settled..read.start.max(cursor.settled), &cursor);
                (cursor.settled, at) = (read.end.max(cursor.settled), read.end.max(at));
            }
        }
        self.read_unnamed(cursor.settled..range.end, &cursor);
        self.context.subject = subject;
    }

    /// Text between the values that were read. It may hide more under a layer of escapes.
    fn read_unnamed(&mut self, range: Span, cursor: &Cursor) {
        let bytes = &self.text.as_bytes()[..range.end];
        let format = if cursor.code { Format::Code } else { Format::Text };
        let is_escaped = find(bytes, range.start, escapes).is_some()
            && [Escaping::Backslash, Escaping::Entity, Escaping::Percent]
                .into_iter()
                .any(|escaping| self.read_decoded(range.clone(), escaping, format));
        if !is_escaped {
            self.match_patterns(range.clone());
            if cursor.code {
                self.read_strings(range);
            } else {
                self.read_words(range, cursor.range.start);
            }
        }
    }

    /// The words of a script are its own, but its string literals may be passwords.
    fn read_strings(&mut self, range: Span) {
        let (bytes, mut start) = (&self.text.as_bytes()[..range.end], range.start);
        while let Some(end) = find(bytes, start, |block| one_of(block, b"\"'")) {
            if start > range.start && is_strong_password(&self.text[start..end]) {
                self.add_guess(start..end, Guess::Secret(Category::Password));
            }
            start = end + 1;
        }
    }

    /// `user/password@host` and `user:password@host` with no scheme, as database clients take them.
    fn read_login(&mut self, at: usize, cursor: &Cursor) -> Option<Span> {
        let text = self.text;
        let floor =
            text.ceil_char_boundary(cursor.settled.max(at.saturating_sub(LONGEST_LOGIN))).min(at);
        let in_word = |block| !one_of(block, b" \n\t\"'=(");
        let word = &text[floor + run_start(&text.as_bytes()[floor..at], in_word)..at];
        let separator = word.bytes().rposition(|byte| matches!(byte, b':' | b'/'))?;
        let (user, password) = (&word[..separator], &word[separator + 1..]);
        let host = &text[at + 1
            ..self.until(
                at + 1..text.floor_char_boundary(cursor.range.end.min(at + LONGEST_LOGIN)),
                b"\"'<>,;",
            )];
        // Paths, images, packages and addresses have an `@` too.
        let is_other = user.contains('/')
            || user.is_empty()
            || listed("mailto sip sips xmpp acct", user)
            || host.contains('@')
            || host.starts_with("sha");
        let is_server = host.contains([':', '/', '('])
            || (host.starts_with(char::is_alphabetic) && !host.contains('.') && host.len() > 3);
        let range = at - password.len()..at;
        (!is_other
            && (is_strong_password(password) || (is_server && is_password_like(password)))
            && self.add_named(range.clone(), Category::Password))
        .then_some(range)
    }

    pub(super) fn read_embedded_json(
        &mut self,
        start: usize,
        cursor: &Cursor,
        meaning: Meaning,
    ) -> Option<Span> {
        let inside = self.text[start + 1..cursor.range.end].trim_ascii_start().as_bytes();
        let opens = matches!(
            (self.text.as_bytes()[start], inside),
            (_, [b'"', ..]) | (b'[', [b'{' | b'[', ..])
        );
        opens.then(|| {
            start..self.read_json(start..cursor.range.end, meaning).unwrap_or_else(|resume| resume)
        })
    }

    /// After `://`: the credentials before an `@`, and the path.
    fn read_authority(&mut self, rest: Span) -> Option<Span> {
        let mut end = self.until(rest.clone(), b"/?#\"'<>\\");
        // A password that was not escaped may hold the characters that end an authority.
        if self.text[rest.start..end].split_once(':').is_some_and(|(host, port)| {
            !host.starts_with('[') && !port.contains('@') && port.contains(char::is_alphabetic)
        }) {
            let limit = self.text.floor_char_boundary(rest.end.min(end + LONGEST_LOGIN));
            let word = end..self.until(end..limit, b"\"'<>\\");
            if let Some(at) = self.text[word.clone()].find('@') {
                end = self.until(word.start + at..word.end, b"/?#");
            }
        }
        let Some(at) = self.text[rest.start..end].rfind('@') else {
            self.read_path(end..self.until(end..rest.end, b"?#\"'<>\\:"));
            return None;
        };
        let userinfo = rest.start..rest.start + at;
        let (user, password) =
            split_once(self.text, userinfo.clone(), b':').unwrap_or((userinfo.clone(), 0..0));
        self.read_value(Secret(Category::ApiKey, Opaque), user, Escaping::Percent);
        self.read_value(Secret(Category::Password, Always), password, Escaping::Percent);
        // What follows a password and an `@` is a host, however much it looks like an address.
        self.layers.settle(self.layer, userinfo.end..end);
        Some(userinfo)
    }

    /// `<password>…<` in the middle of other text.
    fn read_element(&mut self, start: usize, cursor: &Cursor) -> Option<Span> {
        let name = start + 1..self.until(start + 1..cursor.range.end, b"<>/=:");
        self.text[name.end..cursor.range.end].starts_with('>').then_some(())?;
        let meaning = self.secret_named_by(name.clone())?;
        let value =
            name.end + 1..name.end + 1 + self.text[name.end + 1..cursor.range.end].find('<')?;
        self.text[value.end..].starts_with("</").then(|| {
            self.read_value(meaning, value.clone(), Escaping::Entity);
            value
        })
    }

    /// Where the first white space or one of `stops` is in `range`, or its end.
    #[inline]
    pub(super) fn until<const COUNT: usize>(&self, range: Span, stops: &[u8; COUNT]) -> usize {
        let is_stop = |block| one_of(block, b" \t\n\x0c\r") | one_of(block, stops);
        find(&self.text.as_bytes()[..range.end], range.start, is_stop).unwrap_or(range.end)
    }

    /// Whether [`Self::read_free_text`] would find more than words in `range`.
    #[inline]
    pub(super) fn has_syntax(&self, range: Span) -> bool {
        let bytes = &self.text.as_bytes()[..range.end];
        find(bytes, range.start, |block| one_of(block, b":=<@{[(") | escapes(block)).is_some()
    }
}

#[inline]
fn escapes(block: u8x16) -> u8x16 {
    one_of(block, b"\\&%")
}

/// The places in a text where something may start or be assigned, found sixteen bytes at a step.
struct Marks<'a> {
    bytes: &'a [u8],
    /// A bit for each mark in the sixteen bytes from `start` on.
    found: u32,
    start: usize,
}

impl<'a> Marks<'a> {
    #[inline]
    fn starting_at(bytes: &'a [u8], start: usize) -> Self {
        Self { bytes, found: Self::in_block(load(bytes, start)), start }
    }

    #[inline]
    fn first_from(&mut self, mut at: usize) -> Option<usize> {
        loop {
            let ahead = self.found >> (at - self.start).min(16);
            if ahead != 0 {
                return Some(at + ahead.trailing_zeros() as usize);
            }
            at = at.max(self.start + 16);
            if at >= self.bytes.len() {
                return None;
            }
            *self = Self::starting_at(self.bytes, at);
        }
    }

    /// Scripts are full of marks, so those that their neighbours rule out are left out.
    #[inline]
    fn in_block(block: u8x16) -> u32 {
        let is = |byte| equal(block, byte).to_bitmask();
        // A neighbour outside the block may be anything.
        let follows = |class: u8x16| class.to_bitmask() << 1 | 1;
        let precedes = |class: u8x16| class.to_bitmask() >> 1 | 1 << 15;
        let opens_string = precedes(blanks(block) | one_of(block, b"\"'"));
        let opens_list = precedes(one_of(block, b"{["));
        let follows_sql_values = follows(blanks(block) | one_of(block, b"sS"));
        one_of(block, b":<@").to_bitmask()
            | is(b'=') & follows(!one_of(block, b"=!)"))
            | is(b'{') & opens_string
            | is(b'[') & (opens_string | opens_list)
            | is(b'(') & (opens_string | follows_sql_values)
    }
}
