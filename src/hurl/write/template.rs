//! Text with variables in it, and how each place in a Hurl file spells it.

use std::fmt::Write;

use super::Output;

/// Literal text is never read as a variable, whatever braces it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Text(String),
    /// A name of letters, digits and `_`.
    Variable(String),
}

/// The places differ in which characters end them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Key,
    Value,
    Quoted,
    Backticks,
    FileName,
}

impl Template {
    pub fn variable(name: impl Into<String>) -> Self {
        Self(vec![Segment::Variable(name.into())])
    }

    pub fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(Segment::Text(last)) => last.push_str(text),
            _ => self.0.push(Segment::Text(text.into())),
        }
    }

    pub fn push_variable(&mut self, name: impl Into<String>) {
        self.0.push(Segment::Variable(name.into()));
    }

    pub fn append(&mut self, other: &Self) {
        for segment in &other.0 {
            match segment {
                Segment::Text(text) => self.push_text(text),
                Segment::Variable(name) => self.push_variable(name),
            }
        }
    }

    /// Appends `other` with its text, but not its variables, passed through `spell`.
    pub fn append_spelled(&mut self, other: &Self, spell: impl Fn(&str) -> String) {
        for segment in &other.0 {
            match segment {
                Segment::Text(text) => self.push_text(&spell(text)),
                Segment::Variable(name) => self.push_variable(name),
            }
        }
    }

    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> Self {
        let mut spelled = Self::default();
        spelled.append_spelled(self, spell);
        spelled
    }

    /// No two texts are adjacent, and none is empty.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The text, if there is no variable in it.
    pub fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Segment::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Text(text) => Some(text.as_str()),
            Segment::Variable(_) => None,
        })
    }

    /// Whether Hurl would misread the braces if they were written with no escapes.
    pub(super) fn has_stray_braces(&self) -> bool {
        let before_variable =
            |pair: &[Segment]| matches!(&pair[0], Segment::Text(text) if text.ends_with('{'));
        self.texts().any(|text| text.contains("{{")) || self.0.windows(2).any(before_variable)
    }

    pub(super) fn write_verbatim(&self, out: &mut Output) {
        self.write_with(out, |out, text, _, _| out.push_str(text));
    }

    pub(super) fn write(&self, out: &mut Output, place: Place) {
        let delimiter = match place {
            Place::Quoted => "\"",
            Place::Backticks => "`",
            _ => "",
        };
        out.push(delimiter);
        self.write_with(out, |out, text, first, last| escape(out, text, place, first, last));
        out.push(delimiter);
    }

    fn write_with(&self, out: &mut Output, text: impl Fn(&mut String, &str, bool, bool)) {
        for (index, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Text(literal) => {
                    text(&mut out.text, literal, index == 0, index + 1 == self.0.len());
                }
                Segment::Variable(name) => out.text.extend(["{{", name, "}}"]),
            }
        }
    }
}

impl From<&str> for Template {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Template {
    fn from(text: String) -> Self {
        Self(if text.is_empty() { Vec::new() } else { vec![Segment::Text(text)] })
    }
}

/// `first` and `last` tell whether `text` starts and ends its template.
fn escape(out: &mut String, text: &str, place: Place, first: bool, last: bool) {
    let is_plain = |byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'{');
    if place == Place::Quoted && text.bytes().all(is_plain) {
        return out.push_str(text);
    }
    for (at, c) in text.char_indices() {
        if c.is_ascii_alphanumeric() {
            out.push(c);
            continue;
        }
        let after = &text[at + c.len_utf8()..];
        let (starts, ends) = (first && at == 0, last && after.is_empty());
        let by_number = match (place, c) {
            (_, '\\' | '\n' | '\r' | '\t')
            | (Place::Quoted, '"')
            | (Place::Backticks, '`')
            | (Place::Key | Place::Value, '#')
            | (Place::Key, ':')
            | (Place::FileName, '#' | ';' | ' ' | '{' | '}') => {
                out.push('\\');
                out.push(match c {
                    '\n' => 'n',
                    '\r' => 'r',
                    '\t' => 't',
                    _ => c,
                });
                continue;
            }
            (Place::Key, '[') => starts,
            (Place::Key, _) => !c.is_alphanumeric() && !"_-.]@$".contains(c),
            (Place::Value, ' ') => starts || ends,
            (_, '{') => {
                after.starts_with('{') || text[..at].ends_with('{') || (after.is_empty() && !last)
            }
            _ => is_invisible(c),
        };
        if by_number {
            let _ = write!(out, "\\u{{{:x}}}", u32::from(c));
        } else {
            out.push(c);
        }
    }
}

/// A reviewer must be able to see all that a file sends.
pub(super) fn is_invisible(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}
