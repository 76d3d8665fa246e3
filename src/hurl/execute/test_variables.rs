//! The variables that a test has set so far, for a gate that is judged in the second pass.

use std::collections::{BTreeSet, HashMap};

use super::output::EntryResult;
use crate::hurl::TestFile;
use crate::hurl::mask::VARIABLE;

/// What the second pass must set before it can judge one gate.
#[derive(Default)]
pub struct TestVariables<'a> {
    /// Names and JSON text.
    pub captures: Vec<(&'a str, &'a str)>,
    /// Names and source text.
    pub options: Vec<&'a (String, String)>,
}

#[derive(Default)]
pub struct Assignments<'a> {
    all: Vec<Assignment<'a>>,
    /// By name, an index into `all`.
    latest: HashMap<&'a str, usize>,
}

enum Assignment<'a> {
    Capture(&'a str, &'a str),
    /// With the earlier assignments that its source reads.
    Option(&'a (String, String), Vec<usize>),
}

impl<'a> Assignments<'a> {
    /// Call it for each entry in turn.
    pub fn add(&mut self, file: &'a TestFile, entry: &'a EntryResult) {
        let request = file.requests.get(entry.request());
        for option @ (name, source) in request.into_iter().flat_map(|it| &it.variables) {
            let names =
                VARIABLE.find_iter(source).map(|it| it.as_str().trim_matches(['{', '}', ' ']));
            self.push(name, Assignment::Option(option, self.find(names)));
        }
        for capture in entry.own_captures() {
            self.push(&capture.name, Assignment::Capture(&capture.name, capture.value.get()));
        }
    }

    /// Only those that give these names their present values.
    pub fn needed_for<'n>(&self, names: impl Iterator<Item = &'n str>) -> TestVariables<'a> {
        let (mut needed, mut open) = (BTreeSet::new(), self.find(names));
        while let Some(index) = open.pop() {
            if needed.insert(index)
                && let Assignment::Option(_, earlier) = &self.all[index]
            {
                open.extend(earlier);
            }
        }
        let mut variables = TestVariables::default();
        for index in needed {
            match self.all[index] {
                Assignment::Capture(name, json) => variables.captures.push((name, json)),
                Assignment::Option(option, _) => variables.options.push(option),
            }
        }
        variables
    }

    fn find<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<usize> {
        names.filter_map(|name| self.latest.get(name).copied()).collect()
    }

    fn push(&mut self, name: &'a str, assignment: Assignment<'a>) {
        self.latest.insert(name, self.all.len());
        self.all.push(assignment);
    }
}
