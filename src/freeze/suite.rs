//! All that one `freeze` writes: a test, or one for each part, and the env file that they need.

use std::sync::Arc;

use indexmap::IndexMap;

use super::files::{DIRECTORY, Test};
use super::{Plan, Selected};
use crate::analysis::flow::Flow;
use crate::analysis::graph::{Env, Origin, Value};
use crate::analysis::sharing::{Choices, Sharing};
use crate::analysis::split::{self, Part};
use crate::analysis::stability::Rules;
use crate::diagnostic::Result;
use crate::hurl::write;
use crate::project::{ChangeSet, Project};
use crate::stubs::Tie;
use crate::terminal::printable;
use crate::traffic::Mark;

pub struct Options<'a> {
    pub name: &'a str,
    pub env: Env<'a>,
    pub rules: Rules,
    pub golden: bool,
    /// The time that the policy gives a file.
    pub timeout_ms: u64,
    /// One for each flow, or none.
    pub ties: &'a [Tie],
}

/// The flows that become tests.
pub enum Flows<'a> {
    AsRecorded(&'a Flow),
    Repeatable(Flow),
    Split(Vec<Part>),
}

pub struct Suite<'a> {
    pub name: &'a str,
    pub plans: Vec<Plan<'a>>,
    /// One for each plan.
    pub tests: Vec<Test>,
}

/// Tests of the same flow that an earlier `freeze` wrote, and that this one does not.
#[derive(Default)]
pub struct Outdated {
    pub removed: Vec<String>,
    pub edited: Vec<String>,
}

impl Flows<'_> {
    /// Each with its name as a part.
    pub fn each(&self) -> Vec<(Option<&str>, &Flow)> {
        match self {
            Self::AsRecorded(flow) => vec![(None, *flow)],
            Self::Repeatable(flow) => vec![(None, flow)],
            Self::Split(parts) => parts.iter().map(|it| (Some(&*it.name), &it.flow)).collect(),
        }
    }

    pub fn repeatable(Selected { flow, fetched, .. }: &Selected, choices: &Choices<'_>) -> Self {
        let sharing = Arc::new(Sharing::of(&flow.steps, choices, fetched));
        Self::Repeatable(flow.repeatable(&Vec::from_iter(0..flow.steps.len()), &sharing))
    }

    pub fn split(selected: &Selected, choices: &Choices<'_>, env: Env<'_>, marks: &[Mark]) -> Self {
        let flow = &selected.flow;
        let sharing = Arc::new(Sharing::of(&flow.steps, choices, &selected.fetched));
        let marks =
            flow.steps.iter().map(|it| Some(&*marks[Mark::index_at(marks, it.clock_us())?].name));
        Self::Split(split::parts(flow, &sharing, env, &Vec::from_iter(marks)))
    }
}

impl<'a> Suite<'a> {
    pub fn new(flows: &'a Flows<'a>, options: &Options<'a>) -> Result<Self> {
        let mut plans = Vec::new();
        for flow in flows.each() {
            plans.push(Plan::new(options, flow, plans.last()));
        }
        let tests = plans
            .iter()
            .enumerate()
            .map(|(index, plan)| plan.render(options.timeout_ms, options.ties.get(index)));
        Ok(Self { name: options.name, tests: tests.collect::<Result<_>>()?, plans })
    }

    pub fn each(&self) -> impl Iterator<Item = (&Plan<'a>, &Test)> {
        self.plans.iter().zip(&self.tests)
    }

    pub fn example_path(&self) -> String {
        format!("envs/{}.env.example", self.name)
    }

    /// The variables that a run needs.
    pub fn required(&self) -> IndexMap<&str, &Value> {
        self.plans.iter().flat_map(Plan::required).collect()
    }

    /// The variables that a run may be given.
    pub fn optional(&self) -> IndexMap<&str, &Value> {
        self.plans.iter().flat_map(Plan::optional).collect()
    }

    pub fn write_tests(&self, changes: &mut ChangeSet) {
        for (plan, test) in self.each() {
            changes.write_generated(plan.path(), test.text.clone(), write::is_untouched);
        }
    }

    /// The example env file and the uploads.
    pub fn write_companions(&self, project: &Project, changes: &mut ChangeSet) {
        changes.write_generated(self.example_path(), self.example(), write::is_untouched);
        self.plans.iter().for_each(|plan| plan.write_uploads(project, changes));
    }

    /// Such a test would go on running beside the new ones.
    pub fn outdated(&self, project: &Project) -> Outdated {
        let folder = format!("{DIRECTORY}/{}", self.name);
        let parts =
            project.names_in(&folder, "hurl").into_iter().map(|it| format!("{folder}/{it}"));
        let (mut outdated, label) =
            (Outdated::default(), format!("# entroping: session={}", self.name));
        for path in parts.chain([folder.clone()]).map(|stem| format!("{stem}.hurl")) {
            let is_current = self.plans.iter().any(|plan| plan.path() == path);
            let text = (!is_current).then(|| project.read_text(&path).ok().flatten()).flatten();
            match text.filter(|text| text.lines().any(|line| line == label)) {
                Some(text) if write::is_untouched(text.as_bytes()) => outdated.removed.push(path),
                Some(_) => outdated.edited.push(path),
                None => {}
            }
        }
        outdated
    }

    fn example(&self) -> String {
        let tests = match &self.plans[..] {
            [plan] => plan.path(),
            _ => format!("the tests in {DIRECTORY}/{}", self.name),
        };
        let heading = format!(
            "# The variables of {tests}. Copy this file to envs/local.env and fill it in.\n"
        );
        let required = self.required().into_iter().map(|(name, value)| match &value.origin {
            Origin::Base { url } => format!("{name}={url}\n"),
            Origin::Asked { route } => format!("# Sent in {}\n{name}=\n", printable(route)),
            _ => format!("{name}=\n"),
        });
        let optional = self.optional().into_keys().map(|name| {
            format!("# No response gave this, so it is made up. Set it only if the service needs it.\n# {name}=\n")
        });
        write::stamped(&heading, &required.chain(optional).collect::<String>())
    }
}
