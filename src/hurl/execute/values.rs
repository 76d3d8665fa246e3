//! The variables of a test that has run, as of any of its responses.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::output::Capture;
use crate::hurl::Variables;

/// A longer variable is a page or a document, which no other value repeats.
const LONGEST_ECHO: usize = 2000;

/// Nothing in it is masked, so it is neither `Debug` nor `Serialize`.
pub struct History {
    /// By name, in the order in which they were set.
    variables: HashMap<String, Vec<Value>>,
    search: OnceLock<Search>,
}

struct Value {
    /// The position of the entry that set it, from 1. The test was given those with 0.
    entry: usize,
    text: String,
    is_string: bool,
}

struct Search {
    values: AhoCorasick,
    /// For each of those values, the variables that ever had it.
    names: Vec<Vec<String>>,
}

/// Names and text. A variable that is not among them may stand for anything.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    history: Option<&'a History>,
    entry: usize,
}

impl History {
    pub fn new(given: &Variables) -> Self {
        let spelled = given.iter().zip(given.spelled_for_hurl());
        let variables = spelled.map(|((name, text), (_, spelled))| {
            let value = Value { entry: 0, text: text.into(), is_string: spelled.starts_with('"') };
            (name.into(), vec![value])
        });
        Self { variables: variables.collect(), search: OnceLock::new() }
    }

    pub fn add(&mut self, entry: usize, capture: &Capture) {
        let string = capture.text();
        let (is_string, text) =
            (string.is_some(), string.unwrap_or_else(|| capture.value.get().into()));
        self.variables.entry(capture.name.clone()).or_default().push(Value {
            entry,
            text,
            is_string,
        });
    }

    pub fn after(&self, entry: usize) -> Values<'_> {
        Values { history: Some(self), entry }
    }

    /// The entry that first captured it.
    pub fn first_capture(&self, name: &str) -> Option<usize> {
        self.variables.get(name)?.iter().map(|value| value.entry).find(|entry| *entry > 0)
    }

    /// Each variable with the values that were captured in turn, or else the one that was given.
    pub fn all(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        self.variables.iter().map(|(name, values)| {
            let counted = values.iter().filter(|value| value.entry > 0 || values.len() == 1);
            (name.as_str(), counted.map(|value| value.text.clone()).collect())
        })
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| {
            let mut names = HashMap::<_, Vec<_>>::new();
            for (name, values) in &self.variables {
                for value in values.iter().filter(|it| (1..=LONGEST_ECHO).contains(&it.text.len()))
                {
                    names.entry(&value.text).or_default().push(name.clone());
                }
            }
            let (values, mut names): (Vec<_>, Vec<_>) = names.into_iter().unzip();
            names.iter_mut().for_each(Vec::dedup);
            let mut builder = AhoCorasick::builder();
            let values = builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(values);
            Search {
                values: values.expect("the values are far below its limit of gigabytes"),
                names,
            }
        })
    }
}

impl<'a> Values<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        Some(&self.value(name)?.text)
    }

    /// The variables whose values `text` holds, by name.
    pub fn occurring_in(&self, text: &str) -> BTreeMap<&'a str, &'a str> {
        let Some(search) = self.history.map(History::search) else { return BTreeMap::new() };
        let holders = search.values.find_overlapping_iter(text).flat_map(|found| {
            let names = search.names[found.pattern().as_usize()].iter();
            names.filter_map(move |name| {
                Some((name.as_str(), self.get(name).filter(|it| **it == text[found.range()])?))
            })
        });
        holders.collect()
    }

    /// As JSON text, which keeps its type.
    pub(super) fn json(&self, name: &str) -> Option<String> {
        let Value { text, is_string, .. } = self.value(name)?;
        Some(if *is_string { serde_json::Value::from(&**text).to_string() } else { text.clone() })
    }

    pub(super) fn is_captured(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value.entry > 0)
    }

    fn value(&self, name: &str) -> Option<&'a Value> {
        let values = self.history?.variables.get(name)?;
        values[..values.partition_point(|value| value.entry <= self.entry)].last()
    }
}
