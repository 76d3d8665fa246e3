//! JSONPath expressions that name any key safely.

use std::ops::Range;

use std::fmt::Write;

use super::{Template, Value};

#[derive(Clone, Debug)]
pub struct JsonPath {
    pub(super) expression: Template,
    /// Before Hurl 8, `exists` on a filter always passed, and a wildcard always gave a list.
    pub(super) needs_hurl_8: bool,
}

#[derive(Clone)]
pub enum Condition {
    Equals(Value),
    Exists,
    IsEmpty,
    /// Must be a filter's only condition.
    IsNumber,
    IsString,
}

impl JsonPath {
    pub fn root() -> Self {
        Self { expression: "$".into(), needs_hurl_8: false }
    }

    /// The item that a filter is looking at: the start of the paths given to [`Self::items_where`].
    pub fn item() -> Self {
        Self { expression: "@".into(), needs_hurl_8: false }
    }

    pub fn key(mut self, key: &Template) -> Self {
        match key.literal().filter(|key| is_identifier(key)) {
            Some(key) => {
                self.expression.push_text(".");
                self.expression.push_text(key);
            }
            None => {
                self.expression.push_text("[");
                self.push_string(key);
                self.expression.push_text("]");
            }
        }
        self
    }

    pub fn index(mut self, index: usize) -> Self {
        self.expression.push_text(&format!("[{index}]"));
        self
    }

    pub fn slice(mut self, items: &Range<usize>) -> Self {
        self.expression.push_text(&format!("[{}:{}]", items.start, items.end));
        self.needs_hurl_8 = true;
        self
    }

    /// The value of an object's only key, whatever that key is.
    pub fn only_member(mut self) -> Self {
        self.expression.push_text(".*");
        self.needs_hurl_8 = true;
        self
    }

    pub fn every_item(mut self) -> Self {
        self.expression.push_text("[*]");
        self.needs_hurl_8 = true;
        self
    }

    /// The items of a list in which each of these paths meets its condition.
    pub fn items_where(mut self, conditions: &[(Self, Condition)]) -> Self {
        for (index, (path, condition)) in conditions.iter().enumerate() {
            self.expression.push_text(if index == 0 { "[?(" } else { " && " });
            // JSONPath has no test of type, but only values of one type can be ordered.
            let around: &[&str] = match condition {
                Condition::Equals(_) => &["", "=="],
                Condition::Exists => &["", ""],
                Condition::IsEmpty => &["length(", ")==0"],
                Condition::IsNumber => &["", ">=0 || ", "<0"],
                Condition::IsString => &["", ">=''"],
            };
            self.expression.push_text(around[0]);
            for text in &around[1..] {
                self.expression.append(&path.expression);
                self.expression.push_text(text);
            }
            if let Condition::Equals(value) = condition {
                self.push_value(value);
            }
        }
        self.expression.push_text(")]");
        self.needs_hurl_8 = true;
        self
    }

    /// The items of a list that lack this key.
    pub fn items_without(mut self, key: &Template) -> Self {
        self.expression.push_text("[?(!");
        self.expression.append(&Self::item().key(key).expression);
        self.expression.push_text(")]");
        self.needs_hurl_8 = true;
        self
    }

    /// A value as a condition spells it.
    pub fn literal(value: &Value) -> Template {
        let mut path = Self { expression: Template::default(), needs_hurl_8: false };
        path.push_value(value);
        path.expression
    }

    fn push_value(&mut self, value: &Value) {
        match value {
            Value::Null => self.expression.push_text("null"),
            Value::Bool(value) => self.expression.push_text(&value.to_string()),
            Value::Number(number) => self.expression.push_text(number),
            Value::Variable(name) => self.expression.push_variable(name),
            Value::String(text) => self.push_string(text),
        }
    }

    fn push_string(&mut self, text: &Template) {
        self.needs_hurl_8 |= text.texts().any(|text| text.contains(needs_escape));
        self.expression.push_text("'");
        self.expression.append_spelled(text, |text| {
            text.chars().fold(String::new(), |mut escaped, c| {
                match c {
                    '\'' | '\\' => escaped.extend(['\\', c]),
                    _ if needs_escape(c) => _ = write!(escaped, "\\u{:04X}", u32::from(c)),
                    _ => escaped.push(c),
                }
                escaped
            })
        });
        self.expression.push_text("'");
    }
}

fn needs_escape(c: char) -> bool {
    c == '\\' || c < ' '
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
