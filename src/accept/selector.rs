//! The conditions by which a path finds an item of a list, such as `[?(@.sku=='A1')]`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use crate::counterpart::Pattern;
use crate::hurl::write::{JsonPath, Segment, Template, Value};
use crate::hurl::{Check, Values};

/// Stands on both sides of a variable's name, so that a path can be searched as one string.
const MARK: char = '\u{e000}';

static JSON_CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    let field = r"(?:\.\w+|\['[^']*'\])*";
    Regex::new(&format!(r"@({field}) *== *('(?:[^'\\]|\\.)*'|[^ &|)\]]+)")).expect("valid")
});
/// A member's name, a comparison's text, or a mark that starts or ends a condition's own path.
static JSON_STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.([A-Za-z_]\w*)|\['([^']*)'\]|'(?:[^'\\]|\\.)*'|@|\[\?|\]").expect("valid")
});
static XML_CONDITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\[(.+)=('[^']*')\]$").expect("valid"));

/// The path of a `jsonpath` or `xpath` query.
pub struct Path {
    text: String,
    /// The path within `text`, without an XPath function around it.
    inner: Range<usize>,
    pub is_xml: bool,
}

pub struct Condition {
    /// The path of the list.
    pub list: String,
    /// The way from an item to the field that is compared.
    pub field: String,
    pub value: Value,
    span: Range<usize>,
}

impl Path {
    pub fn of(check: &Check) -> Option<Self> {
        let is_xml = check.probe.starts_with("xpath");
        let argument =
            check.argument.as_ref().filter(|_| is_xml || check.probe.starts_with("jsonpath"))?;
        let text = marked(&argument.text);
        let call = text
            .find('(')
            .filter(|_| is_xml && text.starts_with(char::is_alphabetic) && text.ends_with(')'));
        let inner = call.map_or(0..text.len(), |open| open + 1..text.len() - 1);
        Some(Self { text, inner, is_xml })
    }

    pub fn inner(&self) -> &str {
        &self.text[self.inner.clone()]
    }

    /// The source of a query of this path's kind.
    pub fn query(&self, path: &str) -> String {
        format!("{} {}", if self.is_xml { "xpath" } else { "jsonpath" }, unmarked(path).quoted())
    }

    /// For each pair of brackets, the path before it and the path through it.
    pub fn items(&self) -> impl Iterator<Item = (&str, &str)> {
        let up_to = |end: usize| &self.text[self.inner.start..end];
        self.brackets().into_iter().map(move |it| (up_to(it.start), up_to(it.end)))
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let regex = if self.is_xml { &XML_CONDITION } else { &JSON_CONDITION };
        let mut conditions = Vec::new();
        for bracket in self.brackets() {
            for found in regex.captures_iter(&self.text[bracket.clone()]) {
                let Some(value) = found.get(2).filter(|_| !found[1].ends_with("name()")) else {
                    continue;
                };
                conditions.push(Condition {
                    list: self.text[self.inner.start..bracket.start].into(),
                    field: found[1].into(),
                    value: self.literal(value.as_str()),
                    span: bracket.start + value.start()..bracket.start + value.end(),
                });
            }
        }
        conditions
    }

    /// In JSON, the names that lead to its value, and those that lead to each field that it filters by.
    pub fn members(&self) -> Vec<Vec<String>> {
        let (mut ways, mut is_in_filter) = (vec![Vec::new()], false);
        for step in JSON_STEP.captures_iter(&self.text).filter(|_| !self.is_xml) {
            match (&step[0], step.get(1).or(step.get(2))) {
                (_, Some(name)) => {
                    let way = if is_in_filter { ways.len() - 1 } else { 0 };
                    ways[way].push(name.as_str().into());
                }
                ("@", _) => ways.push(ways[0].clone()),
                (mark @ ("[?" | "]"), _) => is_in_filter = mark == "[?",
                _ => {}
            }
        }
        ways
    }

    /// The whole path with other values in some of its conditions, which are in order.
    pub fn with_values(&self, values: &[(&Condition, &Value)]) -> Template {
        let mut text = self.text.clone();
        for (condition, value) in values.iter().rev() {
            let spelled = match value {
                Value::String(value) if self.is_xml => format!("'{}'", marked(value)),
                _ => marked(&JsonPath::literal(value)),
            };
            text.replace_range(condition.span.clone(), &spelled);
        }
        unmarked(&text)
    }

    /// The outermost pairs.
    fn brackets(&self) -> Vec<Range<usize>> {
        let (mut pairs, mut start, mut depth) = (Vec::new(), 0, 0);
        let (mut in_quotes, mut is_escaped) = (false, false);
        for (at, c) in self.text.char_indices() {
            match c {
                _ if std::mem::take(&mut is_escaped) => {}
                '\\' => is_escaped = !self.is_xml,
                '\'' => in_quotes = !in_quotes,
                '[' if !in_quotes => {
                    start = if depth == 0 { at } else { start };
                    depth += 1;
                }
                ']' if !in_quotes && depth > 0 => {
                    depth -= 1;
                    pairs.extend((depth == 0).then_some(start..at + 1));
                }
                _ => {}
            }
        }
        pairs
    }

    fn literal(&self, source: &str) -> Value {
        match source.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(text) if self.is_xml => Value::String(unmarked(text)),
            Some(text) => {
                let json = format!("\"{}\"", text.replace("\\'", "'").replace('"', "\\\""));
                Value::String(unmarked(&serde_json::from_str(&json).unwrap_or(text.to_owned())))
            }
            None if source.starts_with(MARK) => Value::Variable(source.trim_matches(MARK).into()),
            None if source == "null" => Value::Null,
            None => source.parse().map_or_else(|_| Value::Number(source.into()), Value::Bool),
        }
    }
}

/// The value that an operand has in this run.
pub fn resolved(value: &Value, variables: &Values<'_>) -> Json {
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Json::from(text));
    match value {
        Value::Null => Json::Null,
        Value::Bool(value) => Json::from(*value),
        Value::Number(digits) => parsed(digits),
        Value::String(text) => Pattern::exactly(text).sample(variables).into(),
        Value::Variable(name) => variables.get(name).map_or(Json::Null, parsed),
    }
}

fn marked(text: &Template) -> String {
    let segments = text.segments().iter().map(|segment| match segment {
        Segment::Text(text) => text.clone(),
        Segment::Variable(name) => format!("{MARK}{name}{MARK}"),
    });
    segments.collect()
}

fn unmarked(text: &str) -> Template {
    let mut template = Template::default();
    for (position, part) in text.split(MARK).enumerate() {
        if position % 2 == 0 { template.push_text(part) } else { template.push_variable(part) }
    }
    template
}
