//! One view of a schema, with its `$ref`s followed and its `allOf`s merged.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::files::{Files, name_of};
use super::{is_true, list, members, number_in};

/// More `$ref`s and `allOf`s than any real schema has, and few enough for the stack.
const MAX_PARTS: usize = 256;

#[derive(Clone)]
pub struct Schema<'a> {
    files: &'a Files,
    /// A value must fit them all. Each is here once, which is what ends a recursion.
    parts: Vec<&'a Value>,
    /// The `oneOf`s and `anyOf`s that are still open.
    choices: Vec<Choice<'a>>,
    /// Of the schemas that were referred to, the most particular first.
    names: Vec<&'a str>,
    /// It has a `$ref` that leads nowhere.
    pub is_incomplete: bool,
}

#[derive(Clone, Copy)]
struct Choice<'a> {
    branches: &'a [Value],
    is_exclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Null,
}

impl<'a> Schema<'a> {
    pub(super) fn new(files: &'a Files, sources: impl IntoIterator<Item = &'a Value>) -> Self {
        let (parts, choices, names) = Default::default();
        let mut schema = Self { files, parts, choices, names, is_incomplete: false };
        sources.into_iter().for_each(|source| schema.add(source));
        schema
    }

    /// Each value that one of its parts gives a keyword.
    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.all(keyword).find_map(Value::as_str)
    }

    pub fn flag(&self, keyword: &str) -> bool {
        self.all(keyword).any(is_true)
    }

    /// The tightest of a pair of limits, such as `minLength` and `maxLength`.
    pub fn size_range(&self, lower: &str, upper: &str) -> (usize, Option<usize>) {
        let sizes = |keyword| self.all(keyword).filter_map(number_in).map(|size| size as usize);
        (sizes(lower).max().unwrap_or(0), sizes(upper).min())
    }

    /// The lower and the upper bound, each with whether it is excluded.
    pub fn bounds(&self) -> [Option<(f64, bool)>; 2] {
        [("minimum", "exclusiveMinimum", 1.0), ("maximum", "exclusiveMaximum", -1.0)].map(
            |(inclusive, exclusive, sign)| {
                let bounds = self.parts.iter().flat_map(|part| {
                    let flagged =
                        number_in(&part[inclusive]).map(|at| (at, is_true(&part[exclusive])));
                    flagged.into_iter().chain(number_in(&part[exclusive]).map(|at| (at, true)))
                });
                bounds.max_by(|a, b| (a.0 * sign).total_cmp(&(b.0 * sign)).then(a.1.cmp(&b.1)))
            },
        )
    }

    /// The types that it declares, without null. Empty if it declares none.
    pub fn kinds(&self) -> Vec<Kind> {
        let declared =
            self.all("type").map(|names| type_names(names).filter_map(Kind::named).collect());
        let common = declared.filter(|kinds: &Vec<_>| !kinds.is_empty()).reduce(|ours, theirs| {
            let shared = |kind: &Kind| {
                [&ours, &theirs].iter().all(|all| all.iter().any(|it| it.admits(*kind)))
            };
            ours.iter()
                .chain(&theirs)
                .copied()
                .filter(shared)
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect()
        });
        common.unwrap_or_default().into_iter().filter(|kind| *kind != Kind::Null).collect()
    }

    /// Its first type, or the one that its keywords imply.
    pub fn kind(&self) -> Option<Kind> {
        let has = |keywords: &[&str]| keywords.iter().any(|it| self.all(it).next().is_some());
        let implied = || match self.values() {
            Some(values) => values.first().map(|value| Kind::of(value)),
            None if self.all("type").any(|name| name == "null") => Some(Kind::Null),
            None if has(&["properties", "additionalProperties"]) => Some(Kind::Object),
            None if self.all("required").any(Value::is_array) => Some(Kind::Object),
            None if has(&["items", "prefixItems"]) => Some(Kind::Array),
            None if has(&["minimum", "maximum"]) => Some(Kind::Number),
            None => has(&["format", "pattern", "minLength", "maxLength"]).then_some(Kind::String),
        };
        self.kinds().first().copied().or_else(implied)
    }

    pub fn is_nullable(&self) -> bool {
        let mut types = self.all("type").peekable();
        self.flag("nullable")
            || self.flag("x-nullable")
            || (types.peek().is_some()
                && types.all(|names| type_names(names).any(|it| it == "null")))
    }

    pub fn is_binary(&self) -> bool {
        self.text("type") == Some("file")
            || self.text("format") == Some("binary")
            || (self.text("contentMediaType").is_some() && self.text("contentEncoding").is_none())
    }

    /// All that its `enum`s and `const`s allow, if it has any.
    pub fn values(&self) -> Option<Vec<&'a Value>> {
        let enums = self.all("enum").map(list).filter(|values| !values.is_empty());
        let mut sets = self.all("const").map(std::slice::from_ref).chain(enums);
        let mut values: Vec<_> = sets.next()?.iter().collect();
        sets.for_each(|set| values.retain(|value| set.contains(value)));
        Some(values)
    }

    pub fn examples(&self) -> impl Iterator<Item = &'a Value> {
        let given = self.all("example").chain(self.all("examples").flat_map(list));
        let all = given.chain(self.all("x-example")).chain(self.all("default"));
        all.map(|example| self.files.resolve(example)).filter(|example| !example.is_null())
    }

    pub fn required(&self) -> IndexSet<&'a str> {
        self.all("required").flat_map(list).filter_map(Value::as_str).collect()
    }

    pub fn property_names(&self) -> IndexSet<&'a str> {
        self.all("properties").flat_map(members).map(|(name, _)| name.as_str()).collect()
    }

    pub fn properties(&self) -> IndexMap<&'a str, Self> {
        self.property_names().into_iter().map(|name| (name, self.member(name))).collect()
    }

    /// The schema of a property, be it declared or additional.
    pub fn member(&self, name: &str) -> Self {
        let declared = Self::new(self.files, self.all("properties").filter_map(|it| it.get(name)));
        if declared.parts.is_empty() { self.nested("additionalProperties") } else { declared }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.all("properties").any(|properties| properties.get(name).is_some())
    }

    /// The schema of a list's item, which in a tuple depends on its place.
    pub fn item(&self, index: usize) -> Self {
        let placed = self.all("prefixItems").chain(self.all("items")).find_map(|it| it.get(index));
        placed.map_or_else(|| self.nested("items"), |item| Self::new(self.files, [item]))
    }

    pub fn nested(&self, keyword: &str) -> Self {
        Self::new(self.files, self.all(keyword))
    }

    /// What it becomes with each branch of its first open choice. Empty if none is open.
    pub fn branches(&self) -> impl Iterator<Item = Self> {
        self.choices.first().into_iter().flat_map(|choice| choice.branches).map(|branch| {
            let mut taken = Self { names: Vec::new(), ..self.clone() };
            taken.choices.remove(0);
            taken.add(branch);
            taken.names.extend(&self.names);
            taken
        })
    }

    pub fn has_choice(&self) -> bool {
        !self.choices.is_empty()
    }

    /// Whether a value must fit exactly one of [`Self::branches`].
    pub fn is_exclusive(&self) -> bool {
        self.choices.first().is_some_and(|choice| choice.is_exclusive)
    }

    /// The property that tells the variants apart, and this variant's value for it.
    pub fn discriminator(&self) -> Option<(&'a str, &'a str)> {
        let source = self.all("discriminator").next()?;
        let property = source.as_str().or(source["propertyName"].as_str())?;
        let mapping = || {
            members(&source["mapping"]).filter_map(|(value, target)| {
                let target = target.as_str()?;
                Some((
                    value.as_str(),
                    if target.contains(['/', '#']) { name_of(target) } else { target },
                ))
            })
        };
        let mapped =
            self.names.iter().find_map(|name| mapping().find(|(_, target)| target == name));
        Some((property, mapped.map(|(value, _)| value).or(self.name())?))
    }

    pub fn name(&self) -> Option<&'a str> {
        self.names.first().copied()
    }

    /// Equal for two views of the same definition, however they were reached.
    pub fn identity(&self) -> Option<*const Value> {
        let definition = self.all("properties").chain(self.all("items")).next();
        definition.or_else(|| self.choices.first()?.branches.first()).map(std::ptr::from_ref)
    }

    fn add(&mut self, source: &'a Value) {
        let is_known = self.parts.iter().any(|part| std::ptr::eq(*part, source));
        if is_known || !source.is_object() || self.parts.len() >= MAX_PARTS {
            return;
        }
        self.parts.push(source);
        if let Some(reference) = source["$ref"].as_str() {
            self.names.push(name_of(reference));
            match self.files.target(reference) {
                Some(target) => self.add(target),
                None => self.is_incomplete = true,
            }
        }
        list(&source["allOf"]).iter().for_each(|part| self.add(part));
        for (keyword, is_exclusive) in [("oneOf", true), ("anyOf", false)] {
            // A child that extends the parent which lists it has made that choice already.
            let is_taken = |branch: &Value| {
                let branch = self.files.resolve(branch);
                self.parts.iter().any(|part| std::ptr::eq(*part, branch))
            };
            let branches = list(&source[keyword]);
            if !branches.is_empty() && !branches.iter().any(is_taken) {
                self.choices.push(Choice { branches, is_exclusive });
            }
        }
    }
}

/// YAML reads an unquoted `null` in a list of types as no value.
fn type_names(declared: &Value) -> impl Iterator<Item = &str> {
    let names = declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice);
    names.iter().map(|name| name.as_str().unwrap_or("null"))
}

impl Kind {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() == 0.0) => {
                Self::Integer
            }
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub fn admits(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Number, Self::Integer)
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Object | Self::Array)
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "object" => Self::Object,
            "array" => Self::Array,
            "string" | "file" => Self::String,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "boolean" => Self::Boolean,
            "null" => Self::Null,
            _ => return None,
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
