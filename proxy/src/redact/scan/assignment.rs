//! A name and its value in free text: `a=1`, `a: 1`, `'a' => '1'`, `set("a", "1")`, `?a=1`.

use super::text::Cursor;
use super::{Scanner, Span, trimmed};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning, Meaning::*};
use crate::redact::public::{is_label, is_message};
use crate::redact::runs::{alphanumeric, one_of, run_start};
use crate::redact::vocabulary::MESSAGE_WORDS;
use crate::text::is_random;

const LOOK_BEHIND: usize = 192;
const LONGEST_BRACED_VALUE: usize = 512;
const NAME_PUNCTUATION: &[u8; 6] = b"_-.%[]";
const DELIMITERS: &[u8; 9] = b",;&)]}\"'<";

impl Cursor {
    /// Keeps an assignment of a script, in case a `value` follows that it names.
    fn put_off(&mut self, name: Span, value: usize) {
        // Each takes two bytes or more, so the oldest of this many is out of reach.
        if self.unread_names.len() == LOOK_BEHIND {
            self.unread_names.drain(..LOOK_BEHIND / 2 - 1);
        }
        self.unread_names.push_back((name, value));
    }
}

impl Scanner<'_> {
    /// `mark` is the `=` or `:`. Returns the value, if it was read.
    pub(super) fn read_assignment(&mut self, mark: usize, cursor: &mut Cursor) -> Option<Span> {
        let (start, end) = (cursor.range.start, cursor.range.end);
        let (name, before) = name_before(&self.text[start..mark])?;
        let name = start + name.start..start + name.end;
        let is_colon = self.text.as_bytes()[mark] == b':';
        let rest = &self.text[mark + 1..end];
        let rest = rest.strip_prefix(['>', '=']).unwrap_or(rest).trim_start_matches([' ', '\t']);
        let value = end - rest.len()..end;
        let may_be_parameter =
            !is_colon && name.end == mark && before.ends_with(['?', '&', '#', ';']);
        // Scripts assign far more expressions than literals, and under a great many names.
        if cursor.code && !may_be_parameter && !starts_literal(rest) {
            cursor.put_off(name, value.start);
            return None;
        }
        let own = self.names.get(&self.text[name.clone()]);
        // RFC 3986, 3.3: `/a;jsessionid=1/b`. Other secrets after a `;` are in connection strings.
        let in_path = may_be_parameter
            && before.ends_with(';')
            && before.contains('/')
            && !matches!(own.meaning, Secret(category, _) if category != Category::Session);
        if in_path || (may_be_parameter && !before.ends_with(';')) {
            let value = mark + 1..self.url_value_end(mark + 1..end, in_path);
            if !value.is_empty() {
                let name = self.read_name(name, Escaping::Form);
                self.read_parameter(name, value.clone());
                return Some(value);
            }
        }
        if own.holds_name() && cursor.code {
            cursor.put_off(name.clone(), value.start);
        } else if own.holds_name() {
            self.note_sibling(name.clone(), value.clone(), cursor);
        } else if own.holds_value() {
            self.note_unread_siblings(mark, cursor);
        }
        let from_sibling =
            cursor.from_sibling.filter(|(_, at)| own.holds_value() && mark - at <= LOOK_BEHIND);
        let meaning = match from_sibling.map_or(own.meaning, |(meaning, _)| meaning) {
            // The last word of a caption: "Recovery code: …".
            Secret(_, condition)
                if condition != Always
                    && !cursor.code
                    && before.ends_with(' ')
                    && from_sibling.is_none() =>
            {
                self.meaning_of_label(
                    &self.text[start..name.end],
                    &self.text[start..name.start],
                    &self.text[name],
                )
            }
            meaning => meaning,
        };
        match meaning {
            Secret(..) if cursor.code => self.read_literal(meaning, value, cursor),
            Secret(..) => self.read_setting(meaning, value, (before, is_colon), cursor),
            _ => None,
        }
    }

    /// Reads the names that were put off, as far as they can bear on the value at `mark`.
    fn note_unread_siblings(&mut self, mark: usize, cursor: &mut Cursor) {
        while let Some((name, value)) = cursor.unread_names.pop_front() {
            if mark - name.end <= LOOK_BEHIND
                && self.names.get(&self.text[name.clone()]).holds_name()
            {
                self.note_sibling(name, value..cursor.range.end, cursor);
            }
        }
    }

    /// Notes a name that is given as a value, as YAML and HCL do in `name: DB_PASSWORD`.
    fn note_sibling(&mut self, name: Span, rest: Span, cursor: &mut Cursor) {
        let start = rest.start + usize::from(self.text[rest.clone()].starts_with(['"', '\'']));
        let limit = self.text.floor_char_boundary(rest.end.min(start + LOOK_BEHIND));
        let named = self.secret_named_by(start..self.until(start..limit, DELIMITERS));
        if &self.text[name.clone()] == "kind" && !cursor.code {
            self.context.subject =
                matches!(named, Some(Secret(Category::Secret, Always))).then_some(Category::Secret);
        }
        if named.is_some() || &self.text[name.clone()] != "type" {
            cursor.from_sibling = named.map(|meaning| (meaning, name.end));
        }
    }

    /// The value that `rest` starts with, in a file of settings, a log or a dump. `before` is the
    /// text before its name.
    fn read_setting(
        &mut self,
        meaning: Meaning,
        rest: Span,
        (before, is_colon): (&str, bool),
        cursor: &Cursor,
    ) -> Option<Span> {
        let Secret(category, condition) = meaning else { return None };
        let indent = before.trim_end_matches([' ', '\t', '-']);
        let indent = indent.strip_suffix("export").unwrap_or(indent);
        let starts_line = indent.is_empty() || indent.ends_with('\n');
        match self.text[rest.clone()].as_bytes() {
            [b'"' | b'\'' | b'`' | b'[', ..] => return self.read_literal(meaning, rest, cursor),
            // The prefixes of string literals in Python, SQL and C#.
            [b'b' | b'u' | b'r' | b'N' | b'@', b'"' | b'\'', ..] => {
                return self.read_literal(meaning, rest.start + 1..rest.end, cursor);
            }
            [b'{', ..] => {
                return self
                    .read_literal(meaning, rest.clone(), cursor)
                    .or_else(|| self.read_braced(meaning, rest));
            }
            [] | [b'\\', ..] => return None,
            [b'\r' | b'\n', ..] | [b'|' | b'>', b'\r' | b'\n' | b'-', ..] => {
                let block = (is_colon && starts_line).then(|| {
                    self.read_yaml_block(meaning, rest.clone(), before.len() - indent.len())
                });
                return block.flatten().or_else(|| self.read_literal(meaning, rest, cursor));
            }
            _ if is_call(&self.text[rest.clone()]) => return None,
            _ => {}
        }
        let mut value = self.bare_value(rest.clone(), starts_line, category);
        // RFC 3986, appendix C: a URI in angle brackets ends at the closing bracket.
        if before.ends_with('<') {
            value.end = self.until(value.clone(), b">");
        }
        let text = &self.text[value.clone()];
        // GraphQL's `$password: String!` and `password: $password`, and `password = form.password`.
        let is_variable = (is_colon
            && (before.ends_with('$') || text.strip_prefix('$').is_some_and(is_label)))
            || (text.contains('.')
                && text.split('.').all(is_label)
                && self.secret_named_by(value.clone()).is_some());
        // "Invalid token: expired." is a sentence, and `{user: ada, password: swordfish}` is not.
        let is_member = category == Category::Password
            && text.starts_with(char::is_lowercase)
            && !MESSAGE_WORDS.has(text)
            && self.text[value.end..rest.end].starts_with([',', '}']);
        let is_word = text.starts_with(char::is_alphabetic)
            && is_label(text.trim_end_matches(['.', '!', '?']));
        let is_prose = is_message(text) || (is_word && is_colon && !starts_line && !is_member);
        if is_variable
            || is_prose
            || !condition.holds(text)
            || !self.add_named(value.clone(), category)
        {
            self.read_plain(Descriptive, value.clone(), true);
        }
        Some(value)
    }

    /// ODBC's `Pwd={…}`, and LDAP's `{SCHEME}hash`.
    fn read_braced(&mut self, meaning: Meaning, rest: Span) -> Option<Span> {
        let bytes = &self.text.as_bytes()[..rest.end.min(rest.start + LONGEST_BRACED_VALUE)];
        let mut close = rest.start + memchr::memchr2(b'}', b'\n', &bytes[rest.start..])?;
        while bytes[close..].starts_with(b"}}")
            && bytes.get(close + 2).is_some_and(|next| !b" \n".contains(next))
        {
            close += 2 + memchr::memchr2(b'}', b'\n', &bytes[close + 2..])?;
        }
        let inside = &self.text[rest.start + 1..close];
        let value = match bytes[close..] {
            [b'}', next, ..] if next.is_ascii_alphanumeric() || b"$+/".contains(&next) => {
                rest.start..self.until(close + 1..rest.end, b"\"'<,;")
            }
            [b'}', b';', ..] => rest.start + 1..close,
            [b'}', ..] if !is_label(inside) && !inside.contains([':', '=', '{', ' ']) => {
                rest.start + 1..close
            }
            _ => return None,
        };
        self.read_plain(meaning, value.clone(), true);
        Some(value)
    }

    /// `("X-Token", "…")` and `setPassword("…")`, from the bracket at `open`.
    pub(super) fn read_call(&mut self, open: usize, cursor: &Cursor) -> Option<Span> {
        let (text, end) = (self.text, cursor.range.end);
        let argument = text[open + 1..end].trim_ascii_start().strip_prefix(['"', '\''])?;
        let first = end - argument.len()..self.until(end - argument.len()..end, b"\"'(");
        let rest = text[first.end..end].strip_prefix(['"', '\''])?;
        if let Some(rest) = rest.strip_prefix(',') {
            let meaning = self.secret_named_by(first)?;
            return self.read_literal(meaning, end - rest.len()..end, cursor);
        }
        let (function, _) = name_before(&text[cursor.range.start..open]).filter(|_| cursor.code)?;
        let function = cursor.range.start + function.start..cursor.range.start + function.end;
        let Secret(category, Always) = self.secret_named_by(function)? else { return None };
        self.read_value(Secret(category, PasswordLike), first.clone(), Escaping::Backslash);
        Some(first)
    }

    /// The string, list, object or number that `range` starts with. Anything else is an expression.
    fn read_literal(&mut self, meaning: Meaning, range: Span, cursor: &Cursor) -> Option<Span> {
        let rest = self.text[range.clone()].trim_ascii_start();
        let start = range.end - rest.len();
        match rest.bytes().next()? {
            b'"' | b'\'' | b'`' => Some(self.read_quoted(meaning, start..range.end)),
            b'[' | b'{' => self
                .read_embedded_json(start, cursor, meaning)
                .or_else(|| self.read_quoted_list(meaning, start..range.end)),
            _ => {
                let number = start..start + rest.bytes().take_while(u8::is_ascii_digit).count();
                (number.len() >= 3 && cursor.code).then(|| {
                    self.read_plain(meaning, number.clone(), false);
                    number
                })
            }
        }
    }

    /// The block scalar or the list on the lines below a name that is indented by `indent`.
    fn read_yaml_block(&mut self, meaning: Meaning, range: Span, indent: usize) -> Option<Span> {
        let mut lines = super::split(self.text, range.clone(), b'\n');
        let is_scalar = !self.text[lines.next()?].trim_ascii().is_empty();
        let mut read = None;
        for line in lines {
            let content = trimmed(self.text, line.clone());
            let value = match self.text[content.clone()].strip_prefix("- ") {
                _ if is_scalar && content.start - line.start > indent => content,
                Some(item) if !is_scalar && !item.contains(": ") => content.start + 2..content.end,
                _ => break,
            };
            self.read_plain(meaning, value, true);
            read = Some(range.start..line.end);
        }
        read
    }

    /// The string that `range` starts with, to its closing quote or else to the end of the line.
    pub(super) fn read_quoted(&mut self, meaning: Meaning, range: Span) -> Span {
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
        self.read_value(meaning, start..end, Escaping::Backslash);
        start..end
    }

    /// `['a', 'b']`, as scripts write it.
    fn read_quoted_list(&mut self, meaning: Meaning, range: Span) -> Option<Span> {
        let mut read = None;
        let mut at = range.start;
        while let Some(rest) =
            self.text[at..range.end].strip_prefix(['[', ',']).map(str::trim_ascii_start)
            && rest.starts_with('\'')
        {
            let item = self.read_quoted(meaning, range.end - rest.len()..range.end);
            at = range.end.min(item.end + 1);
            read = Some(range.start..item.end);
        }
        read
    }

    fn bare_value(&self, rest: Span, whole_line: bool, category: Category) -> Span {
        let text = &self.text[rest.clone()];
        let mut first = self.until(rest.clone(), DELIMITERS);
        if matches!(category, Category::Password | Category::Secret) {
            first = self.password_end(first..rest.end);
        }
        let follows = &self.text[first..rest.end];
        // `a=1; b=2` and `a: 1, b: 2` hold several settings on a line.
        let is_list =
            follows.starts_with("; ") || follows.starts_with(", ") || follows.starts_with(",\n");
        let is_list = is_list
            || (follows.starts_with(';')
                && follows[..follows.floor_char_boundary(32)].contains('='));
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

    /// A password may hold a delimiter. It goes on if more of a word follows, and no next setting.
    fn password_end(&self, mut rest: Span) -> usize {
        while let [b',' | b'&' | b')' | b']' | b'}' | b'"' | b'\'', next, ..] =
            self.text.as_bytes()[rest.clone()]
            && (next.is_ascii_alphanumeric() || b"!@#$%^*?".contains(&next))
        {
            let end = self.until(rest.start + 1..rest.end, DELIMITERS);
            if self.text[rest.start..end].contains(['=', ':'])
                || self.text[end..rest.end].starts_with(';')
                    && self.text[rest.clone()].starts_with('&')
            {
                break;
            }
            rest.start = end;
        }
        rest.start
    }

    fn url_value_end(&self, rest: Span, in_path: bool) -> usize {
        let mut end = rest.start;
        loop {
            end = match in_path {
                true => self.until(end..rest.end, b"&#\"'<>\\)?/;"),
                false => self.until(end..rest.end, b"&#\"'<>\\)"),
            };
            if !self.text[end..rest.end].starts_with("\\/") {
                return end;
            }
            end += 2;
        }
    }
}

/// Whether [`Scanner::read_literal`] may find a value here.
fn starts_literal(text: &str) -> bool {
    matches!(
        text.trim_ascii_start().as_bytes(),
        [b'"' | b'\'' | b'`' | b'[' | b'{', ..] | [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..]
    )
}

/// `getenv(…)`, and the types that dumps print before a value: `string(16)`, `(string)`, `Some(…)`.
fn is_call(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(LOOK_BEHIND)];
    let name = &text[..text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphabetic() || b"._".contains(byte))
        .count()];
    text[name.len()..].starts_with('(')
        && text.lines().next().is_some_and(|line| line.contains(')'))
        && !is_random(name)
}

/// The name that `text` ends with, past any quote or bracket, and the little that comes before it.
fn name_before(text: &str) -> Option<(Span, &str)> {
    // Most colons belong to a time of day, so those are ruled out first.
    if let [.., b'T' | b' ' | b':', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes() {
        return None;
    }
    let offset = text.ceil_char_boundary(text.len().saturating_sub(LOOK_BEHIND));
    let near = &text[offset..];
    let bare = match near.as_bytes().last()? {
        b' ' | b'\t' | b']' | b'"' | b'\'' => {
            let bare = near.trim_end_matches([' ', '\t']);
            let bare = bare.strip_suffix("\"]").or(bare.strip_suffix("']")).unwrap_or(bare);
            bare.trim_end_matches(['"', '\''])
        }
        _ => near,
    };
    let in_name = |block| alphanumeric(block) | one_of(block, NAME_PUNCTUATION);
    let mut before = &bare[..run_start(bare.as_bytes(), in_name)];
    if before.as_bytes().last().is_some_and(|byte| !byte.is_ascii()) {
        before = before.trim_end_matches(|c: char| {
            c.is_alphanumeric() || NAME_PUNCTUATION.map(char::from).contains(&c)
        });
    }
    (before.len() < bare.len()).then_some((offset + before.len()..offset + bare.len(), before))
}
