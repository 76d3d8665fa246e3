//! Hurl tests from an OpenAPI file, with no model: the same spec always gives the same files.

mod auth;
mod call;
mod creators;
mod data;
mod encode;
mod expect;
mod files;
mod names;
mod negative;
mod scenario;
mod variables;

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use self::call::Payload;
use self::creators::Creators;
pub use self::files::{ENV_EXAMPLE, Plan};
pub use self::negative::AUTH_CATEGORY;
use self::scenario::Scenario;
use self::variables::Variables;
use crate::openapi::{Operation, Spec};

pub const DIRECTORY: &str = "tests/generated";
pub const SOURCE: &str = "openapi";

pub struct Suite<'a> {
    pub tests: Vec<Test<'a>>,
    env_example: String,
    pub warnings: IndexSet<String>,
}

pub struct Test<'a> {
    pub operation: &'a Operation,
    pub path: String,
    pub is_negative: bool,
    text: String,
    uploads: bool,
}

/// What the tests of one spec share.
struct Context<'a> {
    spec: &'a Spec,
    creators: Creators<'a>,
    /// By operation id.
    payloads: HashMap<&'a str, Option<Payload<'a>>>,
    variables: Variables,
    tags: &'a [String],
    warnings: IndexSet<String>,
}

impl<'a> Suite<'a> {
    pub fn of(spec: &'a Spec, tags: &'a [String]) -> Self {
        let (creators, variables) = (Creators::of(spec), Variables::of(spec));
        let (payloads, warnings) = Default::default();
        let mut context = Context { spec, creators, payloads, variables, tags, warnings };
        let operations = || spec.operations.iter();
        if operations().all(|it| it.security.is_empty()) && operations().any(|it| it.documents(401))
        {
            context.warnings.insert("the spec documents 401 but gives no operation `security`, so the tests send no credentials".into());
        }
        let (mut tests, mut slugs) = (Vec::new(), HashSet::new());
        for operation in &spec.operations {
            let slug =
                names::distinct(names::slug(operation), |slug| slugs.insert(slug.to_owned()));
            tests.push(happy_path(&mut context, operation, &slug));
            tests.extend(negative::tests(&mut context, operation, &slug));
        }
        Self { tests, env_example: context.variables.example(), warnings: context.warnings }
    }
}

fn happy_path<'a>(context: &mut Context<'a>, operation: &'a Operation, slug: &str) -> Test<'a> {
    let mut response = expect::success(context.spec, operation);
    match response.status {
        Some(..200) => {
            context.warn(operation, "switches protocols, so only its handshake is tested")
        }
        _ if operation.success().is_none() => {
            context.warn(operation, "documents no success; any 2xx passes")
        }
        _ => {}
    }
    let mut scenario = Scenario::new(context, operation, format!("{DIRECTORY}/{slug}.hurl"));
    let mut call = scenario.subject();
    response.captures.extend(scenario.adopt(&mut call));
    scenario.step(&operation.summary, &call, response);
    scenario.finish(None)
}

impl<'a> Context<'a> {
    fn payload(&mut self, operation: &'a Operation) -> Option<Payload<'a>> {
        if let Some(known) = self.payloads.get(operation.id.as_str()) {
            return known.clone();
        }
        let payload = Payload::of(self.spec, operation);
        let is_invalid = |it: &Payload<'_>| {
            !it.sample.is_string() && !self.spec.schema(&it.media.schema).accepts(&it.sample)
        };
        if payload.as_ref().is_some_and(is_invalid) {
            self.warn(operation, "has a body schema for which no valid value was found");
        }
        self.payloads.insert(&operation.id, payload.clone());
        payload
    }

    fn warn(&mut self, operation: &Operation, problem: &str) {
        let Operation { id, method, path, .. } = operation;
        self.warnings.insert(format!("`{id}` ({method} {path}) {problem}"));
    }

    fn tags_with(&self, more: &[&str]) -> String {
        let given = self.tags.iter().map(String::as_str);
        let tags: BTreeSet<_> = given.chain(["generated"]).chain(more.iter().copied()).collect();
        Vec::from_iter(tags).join(",")
    }
}
