//! Text with no one grammar: prose, settings, logs, scripts, GraphQL and event streams.
//!
//! It looks for `name = value` and `name: value` in their usual spellings, for URLs, and for JSON.

use std::ops::Range;

use super::{Format, Reason, Scanner, split_once, trimmed};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Proof, Role};
use crate::redact::runs::{alphanumeric, equal, load, long_runs, within};
use crate::redact::values::{is_label, is_message, is_opaque};

const LONGEST_NAME: usize = 96;

/// The text being read, and how much of it has been accounted for.
struct Cursor {
    range: Range<usize>,
    settled: usize,
    code: bool,
}

impl Scanner<'_> {
    pub(super) fn free_text(&mut self, range: Range<usize>, code: bool) {
        let bytes = &self.text.as_bytes()[..range.end];
        let mut cursor = Cursor { range: range.clone(), settled: range.start, code };
        let mut at = range.start;
        while let Some(mark) = next_mark(bytes, at) {
            let read = match bytes[mark..] {
                [b'{', ..] | [b'[', ..] => self.embedded_json(mark, &cursor, Role::Plain),
                [b':', b'/', b'/', ..] => self.authority(mark + 3..range.end),
                [b'<', ..] => self.element(mark, &cursor),
                [b':' | b'=', ..] => self.assignment(mark, &cursor),
                _ => None,
            };
            at = mark + 1;
            if let Some(read) = read {
                self.unnamed(cursor.settled..read.start.max(cursor.settled), code);
                (cursor.settled, at) = (read.end.max(cursor.settled), read.end.max(at));
            }
        }
        self.unnamed(cursor.settled..range.end, code);
    }

    /// Text between the values that were read. It may hide more under a layer of escapes.
    fn unnamed(&mut self, range: Range<usize>, code: bool) {
        let text = &self.text[range.clone()];
        let format = if code { Format::Code } else { Format::Text };
        if memchr::memchr3(b'\\', b'&', b'%', text.as_bytes()).is_some()
            && [Escaping::Backslash, Escaping::Entity, Escaping::Percent]
                .into_iter()
                .any(|escaping| self.read_decoded(range.clone(), escaping, format))
        {
            return;
        }
        self.custom_patterns(range.clone());
        if self.context.answers_credential && !code {
            let in_word = |block| {
                alphanumeric(block)
                    | within(block, b'+', b'/')
                    | equal(block, b'_')
                    | equal(block, b'=')
            };
            long_runs::<16>(text.as_bytes(), in_word, |run| {
                let word = text[run.clone()].trim_end_matches(['.', ',']);
                if !word.starts_with('/') && is_opaque(word) {
                    let start = range.start + run.start;
                    self.layers.found(self.layer, start..start + word.len(), Reason::Context);
                }
            });
        }
    }

    fn embedded_json(&mut self, start: usize, cursor: &Cursor, role: Role) -> Option<Range<usize>> {
        let inside = self.text[start + 1..cursor.range.end].trim_ascii_start().as_bytes();
        let opens = matches!(
            (self.text.as_bytes()[start], inside),
            (_, [b'"', ..]) | (b'[', [b'{' | b'[', ..])
        );
        opens.then(|| {
            start..self.json(start..cursor.range.end, role).unwrap_or_else(|resume| resume)
        })
    }

    /// After `://`: the credentials before an `@`, and the path.
    fn authority(&mut self, rest: Range<usize>) -> Option<Range<usize>> {
        let end = self.until(rest.clone(), b"/?#\"'<>\\");
        let Some(at) = self.text[rest.start..end].rfind('@') else {
            self.path(end..self.until(end..rest.end, b"?#\"'<>\\:"));
            return None;
        };
        let userinfo = rest.start..rest.start + at;
        let (user, password) =
            split_once(self.text, userinfo.clone(), b':').unwrap_or((userinfo.clone(), 0..0));
        self.value(Role::Secret(Category::ApiKey, Proof::Opaque), user, Escaping::Percent);
        self.value(Role::Secret(Category::Password, Proof::Name), password, Escaping::Percent);
        // What follows a password and an `@` is a host, however much it looks like an address.
        self.layers.take(self.layer, userinfo.end..end);
        Some(userinfo)
    }

    /// `<password>…<` in the middle of other text.
    fn element(&mut self, start: usize, cursor: &Cursor) -> Option<Range<usize>> {
        let name = start + 1..self.until(start + 1..cursor.range.end, b"<>/=:");
        self.text[name.end..cursor.range.end].starts_with('>').then_some(())?;
        let role = self.role_named_by(name.clone())?;
        let value =
            name.end + 1..name.end + 1 + self.text[name.end + 1..cursor.range.end].find('<')?;
        self.text[value.end..].starts_with("</").then(|| {
            self.value(role, value.clone(), Escaping::Entity);
            value
        })
    }

    fn assignment(&mut self, mark: usize, cursor: &Cursor) -> Option<Range<usize>> {
        let (bytes, end) = (self.text.as_bytes(), cursor.range.end);
        let (name, before) = name_before(&self.text[cursor.range.start..mark])?;
        let name = cursor.range.start + name.start..cursor.range.start + name.end;
        let after_url_mark =
            before.ends_with(['?', '&', '#']) || (before.ends_with(';') && before.contains('/'));
        if bytes[mark] == b'=' && name.end == mark && after_url_mark {
            let value = mark + 1..self.url_value_end(mark + 1..end, before.ends_with(';'));
            if !value.is_empty() {
                let role = self.role(name, Escaping::Form);
                self.parameter(role, value.clone());
                return Some(value);
            }
        }
        let Role::Secret(category, proof) = self.names.get(&self.text[name.clone()]).role else {
            return None;
        };
        let role = Role::Secret(category, proof);
        let rest =
            self.text[mark + 1..end].strip_prefix(['>', '=']).unwrap_or(&self.text[mark + 1..end]);
        let start = end - rest.trim_start_matches([' ', '\t']).len();
        match *bytes[..end].get(start)? {
            b'"' | b'\'' | b'`' => Some(self.quoted(role, start..end)),
            b'[' | b'{' => self
                .embedded_json(start, cursor, role)
                .or_else(|| self.quoted_list(role, start..end)),
            b'\\' => None,
            _ => {
                let line = before.trim_end_matches([' ', '\t', '-']);
                let line = line.strip_suffix("export").unwrap_or(line);
                let starts_line = line.is_empty() || line.ends_with('\n');
                let value = self.bare_value(start..end, starts_line && !cursor.code, category);
                let text = &self.text[value.clone()];
                let is_word = is_label(text.trim_end_matches(['.', '!', '?']))
                    && !text.starts_with(|c: char| c.is_ascii_digit());
                let is_secret = if cursor.code {
                    text.len() >= 3 && text.bytes().all(|byte| byte.is_ascii_digit())
                } else {
                    // GraphQL's `$password: String!` and `password: $password`; "token: expired".
                    let is_variable =
                        before.ends_with('$') || (text.starts_with('$') && is_label(&text[1..]));
                    let is_prose =
                        is_message(text) || (is_word && !starts_line && bytes[mark] == b':');
                    !is_variable && !is_prose
                };
                (is_secret && proof.holds(text) && self.named(value.clone(), category))
                    .then_some(value)
            }
        }
    }

    /// The string that `range` starts with, to its closing quote or else to the end of the line.
    fn quoted(&mut self, role: Role, range: Range<usize>) -> Range<usize> {
        let bytes = &self.text.as_bytes()[..range.end];
        let quote = bytes[range.start];
        let (start, end) = if bytes[range.start..].starts_with(&[quote; 3]) {
            let start = range.start + 3;
            (
                start,
                memchr::memmem::find(&bytes[start..], &[quote; 3])
                    .map_or(range.end, |at| start + at),
            )
        } else {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                let closes = (byte == quote && !escaped) || byte == b'\n';
                escaped = byte == b'\\' && !escaped;
                closes
            };
            let start = range.start + 1;
            (start, bytes[start..].iter().position(closes).map_or(range.end, |at| start + at))
        };
        self.value(role, start..end, Escaping::Backslash);
        start..end
    }

    /// `['a', 'b']`, as scripts write it.
    fn quoted_list(&mut self, role: Role, range: Range<usize>) -> Option<Range<usize>> {
        let mut read = None;
        let mut at = range.start;
        while let Some(rest) =
            self.text[at..range.end].strip_prefix(['[', ',']).map(str::trim_ascii_start)
            && rest.starts_with('\'')
        {
            let item = self.quoted(role, range.end - rest.len()..range.end);
            at = range.end.min(item.end + 1);
            read = Some(range.start..item.end);
        }
        read
    }

    fn bare_value(&self, rest: Range<usize>, whole_line: bool, category: Category) -> Range<usize> {
        const DELIMITERS: &[u8] = b",;&)]}\"'<";
        let text = &self.text[rest.clone()];
        let first = self.until(rest.clone(), DELIMITERS);
        let follows = &self.text[first..rest.end];
        // `a=1; b=2` and `a: 1, b: 2` hold several settings on a line.
        let is_list =
            follows.starts_with("; ") || follows.starts_with(", ") || follows.starts_with(",\n");
        if whole_line && (!is_list || category == Category::Cookie) {
            let line = text.find('\n').unwrap_or(text.len());
            return trimmed(self.text, rest.start..rest.start + line);
        }
        let is_scheme = ["bearer", "basic"]
            .iter()
            .any(|scheme| self.text[rest.start..first].eq_ignore_ascii_case(scheme));
        if is_scheme && follows.starts_with(' ') {
            return rest.start..self.until(first + 1..rest.end, DELIMITERS);
        }
        rest.start..first
    }

    fn url_value_end(&self, rest: Range<usize>, in_path: bool) -> usize {
        let mut end = rest.start;
        loop {
            end = self.until(end..rest.end, if in_path { b"&#\"'<>\\)?/;" } else { b"&#\"'<>\\)" });
            if !self.text[end..rest.end].starts_with("\\/") {
                return end;
            }
            end += 2;
        }
    }

    /// Where the first white space or one of `stops` is in `range`, or its end.
    fn until(&self, range: Range<usize>, stops: &[u8]) -> usize {
        let is_stop = |byte: &u8| {
            !byte.is_ascii_alphanumeric() && (byte.is_ascii_whitespace() || stops.contains(byte))
        };
        self.text.as_bytes()[range.clone()]
            .iter()
            .position(is_stop)
            .map_or(range.end, |at| range.start + at)
    }
}

#[inline]
fn next_mark(bytes: &[u8], mut at: usize) -> Option<usize> {
    while at < bytes.len() {
        let block = load(bytes, at);
        let marks =
            (within(block, b':', b'=') | equal(block, b'{') | equal(block, b'[')).to_bitmask();
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize);
        }
        at += 16;
    }
    None
}

/// The name that `text` ends with, past any quote or bracket, and the little that comes before it.
fn name_before(text: &str) -> Option<(Range<usize>, &str)> {
    // The colons of a time of day are by far the commonest.
    if let [.., b'T' | b' ' | b':', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes() {
        return None;
    }
    let offset = text.ceil_char_boundary(text.len().saturating_sub(2 * LONGEST_NAME));
    let near = &text[offset..];
    let bare = near.trim_end_matches([' ', '\t']);
    let bare = bare
        .strip_suffix("\"]")
        .or(bare.strip_suffix("']"))
        .unwrap_or(bare)
        .trim_end_matches(['"', '\'']);
    let before = bare.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.%[]".contains(c));
    (before.len() < bare.len()).then_some((offset + before.len()..offset + bare.len(), before))
}
