//! The name that each value of the graph has in the test.

use foldhash::{HashMap, HashSet};

use super::checks::PAGE_TEXT;
use super::query::BATCH;
use crate::analysis::graph::{Env, Graph, Lifetime, Origin, Text, Value, ValueId};
use crate::analysis::naming::{distinct, numbered};
use crate::analysis::sharing::RUN_ID;
use crate::hurl::write::Template;

/// How many numbered names are tried for one that has fallen free.
const NAMES_TRIED: usize = 4;

pub struct Variables {
    /// By the value's id: a variable, or the text of a value that was made up.
    values: Vec<Template>,
    /// In a repeatable test, the variable for the digits that make its names new.
    pub run_id: Option<String>,
}

#[derive(Default)]
struct Namer<'a> {
    /// The names of variables that come from outside the file.
    reserved: HashSet<&'a str>,
    /// The env file's other names. Only a value that is asked for may take one, since the user
    /// has put it there if an earlier freeze asked.
    in_env: HashSet<&'a str>,
    /// The value that took each name last.
    holders: HashMap<String, &'a Value>,
    last_numbers: HashMap<&'a str, usize>,
}

impl Variables {
    pub fn new(graph: &Graph, env: Env<'_>) -> Self {
        let is_given = |it: &&Value| matches!(it.origin, Origin::Base { .. } | Origin::EnvFile);
        let given = graph.values.iter().filter(is_given).map(|value| value.name.as_str());
        let mut reserved = HashSet::from_iter(given.chain([PAGE_TEXT, BATCH]));
        let in_env = HashSet::from_iter(env.into_iter().flatten().map(|(name, _)| *name));
        let is_free = |name: &str| !reserved.contains(name) && !in_env.contains(name);
        let run_id = graph.evidence.sharing.as_ref().map(|_| distinct("run_id", is_free));
        reserved.extend(run_id.as_deref());
        let mut namer = Namer { reserved, in_env, ..Namer::default() };
        let templates = graph.values.iter().map(|value| match &value.origin {
            Origin::Invented(text) => text.as_str().into(),
            _ if is_given(&value) => Template::variable(value.name.as_str()),
            _ => Template::variable(namer.assign(value)),
        });
        Self { values: templates.collect(), run_id }
    }

    pub fn name(&self, id: ValueId) -> &str {
        self.values[id.0].variables().next().map_or("", String::as_str)
    }

    /// The mark stays, since a pattern can hold the run's id but no other variable.
    pub fn fill_but_run_id(&self, text: &Text) -> Template {
        text.filled(|id| self.values[id.0].clone())
    }

    pub fn fill(&self, text: &Text) -> Template {
        let filled = self.fill_but_run_id(text);
        match &self.run_id {
            Some(run_id) => filled.with_variable_for(RUN_ID, run_id),
            None => filled,
        }
    }
}

impl<'a> Namer<'a> {
    /// A token or revision gives up its name after its last use. A permanent value keeps its name
    /// to the end, for its echoes.
    fn assign(&mut self, value: &'a Value) -> String {
        let is_given_up = |name: &String| {
            let (holder, new) = (self.holders.get(name), value.extraction());
            holder.zip(new).is_some_and(|(holder, new)| {
                holder.extraction().is_some_and(|it| it.source.lifetime != Lifetime::Permanent)
                    && holder.uses.last().is_none_or(|&last| last <= new.source.step())
            })
        };
        let free = (1..=NAMES_TRIED).map(|number| numbered(&value.name, number)).find(is_given_up);
        let name = free.unwrap_or_else(|| self.unused(value));
        self.holders.insert(name.clone(), value);
        name
    }

    fn unused(&mut self, value: &'a Value) -> String {
        let (wanted, is_asked) = (&*value.name, matches!(value.origin, Origin::Asked { .. }));
        let number = self.last_numbers.entry(wanted).or_default();
        loop {
            *number += 1;
            let name = numbered(wanted, *number);
            let is_taken = self.reserved.contains(&*name) || self.holders.contains_key(&name);
            if !is_taken && (is_asked || !self.in_env.contains(&*name)) {
                return name;
            }
        }
    }
}
