//! The text that an assert expects, whether it is spelled as a string or as a regular expression.

use std::fmt;

use regex::Regex;
use regex_syntax::ast::{self, AssertionKind, Ast};

use crate::analysis::graph::escape;
use crate::hurl::write::{Predicate, Segment, Template, Value};
use crate::hurl::{Check, Values};

/// A gap in a page's text stays inside its cell.
pub(super) const CELL_GAP: &str = "[^|]*";

/// While a regular expression is parsed, its variables are private characters from this one on.
const FIRST_MARK: u32 = 0xf0000;

#[derive(Clone, Default)]
pub struct Pattern {
    pub pieces: Vec<Piece>,
    /// Whether it must match at the start of the text, and at its end.
    pub anchors: [bool; 2],
    /// Such as `(?s)`.
    flags: String,
    /// The variables that are known to be safe inside a regular expression, since one had them.
    regex_variables: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Piece {
    Text(String),
    Variable(String),
    /// Text that varies, with the regular expression that stands for it.
    Gap(String),
}

impl Pattern {
    /// `None` if the check expects no text. For one that counts a text by splitting at it, that text.
    pub fn of(check: &Check) -> Option<Self> {
        let (text, anchors) = match check.predicate.as_ref()? {
            Predicate::GreaterThan(_) => (&check.separator.as_ref()?.text, [false, false]),
            Predicate::Equals(Value::String(text)) => (text, [true, true]),
            Predicate::StartsWith(text) => (text, [true, false]),
            Predicate::EndsWith(text) => (text, [false, true]),
            Predicate::Contains(text) => (text, [false, false]),
            Predicate::Matches(regex) => return Self::of_regex(&regex.as_str().into()),
            Predicate::MatchesTemplate(regex) => return Self::of_regex(regex),
            _ => return None,
        };
        Some(Self { anchors, ..Self::exactly(text) })
    }

    pub fn exactly(text: &Template) -> Self {
        let piece = |segment: &Segment| match segment {
            Segment::Text(text) => Piece::Text(text.clone()),
            Segment::Variable(name) => Piece::Variable(name.clone()),
        };
        let pieces = text.segments().iter().map(piece).collect();
        Self { pieces, anchors: [true, true], ..Self::default() }
    }

    /// Another text that is to be matched in the same way.
    pub fn with(&self, pieces: impl IntoIterator<Item = Piece>) -> Self {
        let mut pattern = Self { pieces: Vec::new(), ..self.clone() };
        pieces.into_iter().for_each(|piece| pattern.push(piece));
        pattern
    }

    /// `None` if it has a gap.
    pub fn template(&self) -> Option<Template> {
        self.pieces.iter().try_fold(Template::default(), |mut template, piece| {
            match piece {
                Piece::Text(text) => template.push_text(text),
                Piece::Variable(name) => template.push_variable(name),
                Piece::Gap(_) => return None,
            }
            Some(template)
        })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The gap that a new varying part of it gets.
    pub fn gap(&self) -> Piece {
        Piece::Gap(self.gap_regex().into())
    }

    /// It is made of whole cells of a page's text.
    pub fn is_cells(&self) -> bool {
        matches!(self.pieces.first(), Some(Piece::Text(text)) if text.starts_with('|'))
    }

    /// It holds the order of rows, with any cells between their keys.
    pub fn is_row_order(&self) -> bool {
        self.is_cells()
            && self.pieces.iter().any(|it| matches!(it, Piece::Gap(gap) if gap.contains(".*")))
    }

    /// The plainest predicate that expects it.
    pub fn predicate(&self) -> Predicate {
        match (self.template().filter(|_| !self.flags.contains(['i', 'm', 'x'])), self.anchors) {
            (Some(text), [true, true]) => Predicate::Equals(Value::String(text)),
            (Some(text), [true, false]) => Predicate::StartsWith(text),
            (Some(text), [false, true]) => Predicate::EndsWith(text),
            (Some(text), [false, false]) => Predicate::Contains(text),
            (None, _) => {
                let regex =
                    self.spelled(|name| match self.regex_variables.iter().any(|it| it == name) {
                        true => Template::variable(name),
                        false => self.gap_regex().into(),
                    });
                regex
                    .literal()
                    .map(|it| Predicate::Matches(it.into()))
                    .unwrap_or(Predicate::MatchesTemplate(regex))
            }
        }
    }

    pub fn regex(&self, values: &Values<'_>) -> Option<Regex> {
        let value = |name: &str| values.get(name).map_or(self.gap_regex().into(), escape);
        Regex::new(self.spelled(|name| value(name).into()).literal()?).ok()
    }

    /// A text that it matches, if its gaps take `…`.
    pub fn sample(&self, values: &Values<'_>) -> String {
        let text = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Variable(name) => values.get(name).unwrap_or("…"),
            Piece::Gap(_) => "…",
        });
        text.collect()
    }

    pub(super) fn gap_regex(&self) -> &'static str {
        if self.is_cells() { CELL_GAP } else { ".+" }
    }

    /// As a regular expression, with what `variable` gives for each of its variables.
    fn spelled(&self, variable: impl Fn(&str) -> Template) -> Template {
        let mut regex = Template::from(self.flags.as_str());
        regex.push_text(if self.anchors[0] { "^" } else { "" });
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => regex.push_text(&escape(text)),
                Piece::Variable(name) => regex.append(&variable(name)),
                Piece::Gap(gap) => regex.push_text(gap),
            }
        }
        regex.push_text(if self.anchors[1] { "$" } else { "" });
        regex
    }

    fn of_regex(template: &Template) -> Option<Self> {
        let mut marks = (FIRST_MARK..).filter_map(char::from_u32);
        let marked: Template = template.filled(|_| String::from_iter(marks.next()).into());
        let (regex, variables) = (marked.literal()?, Vec::from_iter(template.variables().cloned()));
        let variable_at = |c: char| variables.get(u32::from(c).checked_sub(FIRST_MARK)? as usize);
        let tree = ast::parse::Parser::new().parse(regex).ok()?;
        let items = match &tree {
            Ast::Concat(concat) => &concat.asts[..],
            Ast::Alternation(_) => return None,
            item => std::slice::from_ref(item),
        };
        let mut pattern = Self { regex_variables: variables.clone(), ..Self::default() };
        for (position, item) in items.iter().enumerate() {
            let source = &regex[item.span().start.offset..item.span().end.offset];
            let is_first = pattern.pieces.is_empty();
            match item {
                Ast::Flags(_) if is_first => pattern.flags += source,
                Ast::Assertion(it) if it.kind == AssertionKind::StartLine && is_first => {
                    pattern.anchors[0] = true;
                }
                Ast::Assertion(it)
                    if it.kind == AssertionKind::EndLine && position + 1 == items.len() =>
                {
                    pattern.anchors[1] = true;
                }
                Ast::Literal(literal) if let Some(name) = variable_at(literal.c) => {
                    pattern.push(Piece::Variable(name.clone()));
                }
                Ast::Literal(literal) => pattern.push(Piece::Text(literal.c.into())),
                _ if source.contains(|c| variable_at(c).is_some()) => return None,
                _ => pattern.push(Piece::Gap(source.into())),
            }
        }
        Some(pattern)
    }

    fn push(&mut self, piece: Piece) {
        match (self.pieces.last_mut(), piece) {
            (Some(Piece::Gap(last)), Piece::Gap(next))
                if *last == next && next.ends_with(['*', '+']) => {}
            (Some(Piece::Text(last)), Piece::Text(next))
            | (Some(Piece::Gap(last)), Piece::Gap(next)) => last.push_str(&next),
            (_, piece) => self.pieces.push(piece),
        }
    }
}

/// As a person reads it, with `…` for each gap.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Variable(name) => write!(f, "{{{{{name}}}}}"),
            Piece::Gap(_) => f.write_str("…"),
        })
    }
}
