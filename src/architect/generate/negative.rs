//! Requests that a service must refuse or survive: a valid call with one thing changed.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::auth::Credential;
use super::call::Payload;
use super::data::Field;
use super::expect::status_within;
use super::scenario::Scenario;
use super::{Context, DIRECTORY, Test, names};
use crate::hurl::write::Body;
use crate::openapi::{Kind, Operation, Parameter, Place, Schema, Spec};

pub const AUTH_CATEGORY: &str = "invalid-auth";
/// Requests in one file.
const MAX_CASES: usize = 5;
/// A limit beyond this is not worth the size of the test.
const MAX_OVERSIZE: usize = 1024;
/// It would widen a query, and changes nothing.
const SQL_LIKE: &str = "' OR '1'='1";

pub struct Category {
    name: &'static str,
    /// `missing_auth` or `invalid_auth`, and the scheme.
    security: Option<(&'static str, String)>,
}

/// A field with another value, or with none.
struct Mutation {
    place: Vec<String>,
    value: Option<Value>,
    what: &'static str,
}

type Mutator = fn(&Field<'_>) -> Vec<Mutation>;

pub fn tests<'a>(context: &mut Context<'a>, operation: &'a Operation, slug: &str) -> Vec<Test<'a>> {
    let mut tests = auth(context, operation, slug);
    tests.extend(validation(context, operation, slug).into_iter().flatten());
    tests
}

fn auth<'a>(context: &mut Context<'a>, operation: &'a Operation, slug: &str) -> Vec<Test<'a>> {
    let Some(refusal) = refusal(operation, [401, 403]) else { return Vec::new() };
    let alternatives = Credential::alternatives(context, operation);
    let is_optional = operation.security.iter().any(Vec::is_empty);
    let mut cases = Vec::new();
    if !is_optional && !alternatives.is_empty() {
        cases.push(("missing_auth".into(), Vec::new(), ("missing_auth", "*".into())));
    }
    let mut seen = HashSet::new();
    for (set, index) in alternatives.iter().flat_map(|set| (0..set.len()).map(move |at| (set, at)))
    {
        let (mut set, scheme) = (set.clone(), set[index].scheme.clone());
        set[index].invalidate();
        let name = format!("invalid_{}", names::slug_of(&scheme));
        cases.extend(seen.insert(name.clone()).then_some((name, set, ("invalid_auth", scheme))));
    }
    let test = |(name, credentials, security): (String, _, _)| {
        let scenario =
            Scenario::new(context, operation, format!("{DIRECTORY}/security/{slug}_{name}.hurl"));
        // A write aims at a record of its own, in case it is let through.
        let mut scenario = if operation.is_read() { scenario.without_setup() } else { scenario };
        let mut call = scenario.subject();
        call.credentials = credentials;
        scenario.step("", &call, status_within(refusal.clone()));
        scenario.finish(Some(Category { name: AUTH_CATEGORY, security: Some(security) }))
    };
    cases.into_iter().map(test).collect()
}

fn validation<'a>(
    context: &mut Context<'a>,
    operation: &'a Operation,
    slug: &str,
) -> Option<Vec<Test<'a>>> {
    let (spec, refusal) = (context.spec, refusal(operation, [400, 422])?);
    let Payload { media, sample, fields, .. } =
        operation.json_body().and(context.payload(operation))?;
    let mut tests = Vec::new();
    let mut add = |name: &'static str, write: &dyn Fn(&mut Scenario<'a, '_>)| {
        let path = format!("{DIRECTORY}/negative/{slug}_{}.hurl", name.replace('-', "_"));
        let mut scenario = Scenario::new(context, operation, path);
        write(&mut scenario);
        tests.push(scenario.finish(Some(Category { name, security: None })));
    };
    add("malformed-json", &|scenario| {
        let call = scenario.subject();
        let mut request = scenario.request(&call);
        request.body = Body::Text(r#"{"unfinished": "#.into());
        scenario.push("The body is cut short", request, status_within(refusal.clone()));
    });

    let schema = spec.schema(&media.schema);
    let is_invalid = |mutation: &Mutation| !schema.accepts(&mutation.applied_to(&sample));
    let all = Mutation::with_optional_fields(&schema.taken_by(&sample), fields);
    let kinds: [(_, Mutator); 3] = [
        ("schema-violations", violations),
        ("boundary-values", beyond_bounds),
        ("sqli-like-strings", sql_like),
    ];
    for (name, mutations_of) in kinds {
        let mutations = all.iter().flat_map(mutations_of);
        let mutations =
            varied(mutations.filter(|it| name == "sqli-like-strings" || is_invalid(it)));
        if mutations.is_empty() {
            continue;
        }
        add(name, &|scenario| {
            let valid = scenario.subject();
            for mutation @ Mutation { place, value, what } in &mutations {
                let mut call = valid.clone();
                call.body
                    .iter_mut()
                    .for_each(|body| body.data.set(place, value.clone().map(Into::into)));
                // A string that the schema allows may be stored, but must not break the service.
                let expected = if is_invalid(mutation) { refusal.clone() } else { 200..=499 };
                scenario.step(
                    &format!("`{}` {what}", place.join(".")),
                    &call,
                    status_within(expected),
                );
            }
        });
    }

    if let Some((parameter, id)) = foreign_id(spec, operation) {
        add("idor-path-variants", &|scenario| {
            let mut call = scenario.subject();
            let arguments =
                call.arguments.iter_mut().filter(|(it, _)| std::ptr::eq(*it, parameter));
            arguments.for_each(|(_, value)| *value = id.clone().into());
            scenario.step(
                &format!("`{}` is not ours", parameter.name),
                &call,
                status_within(400..=499),
            );
        });
    }
    Some(tests)
}

/// Where both are documented, the spec does not say which is for what.
fn refusal(operation: &Operation, statuses: [u16; 2]) -> Option<RangeInclusive<u16>> {
    let mut documented = statuses.into_iter().filter(|status| operation.documents(*status));
    let first = documented.next()?;
    Some(first..=documented.next().unwrap_or(first))
}

/// The first few, taking one of each kind before a second of any.
fn varied(mutations: impl Iterator<Item = Mutation>) -> Vec<Mutation> {
    let mut seen = HashSet::new();
    let (firsts, rest): (Vec<_>, Vec<_>) =
        mutations.take(MAX_CASES * 8).partition(|it| seen.insert(it.what));
    firsts.into_iter().chain(rest).take(MAX_CASES).collect()
}

fn violations(field: &Field<'_>) -> Vec<Mutation> {
    // Frameworks turn one scalar into another, but none makes one from a list of objects.
    let wrong =
        if field.value.is_array() { json!({"wrong": "type"}) } else { json!([{"wrong": "type"}]) };
    let unlisted =
        field.schema.values().map(|_| field.with(json!("not-in-the-enum"), "is not in its enum"));
    let missing =
        field.required.then(|| Mutation { value: None, ..field.with(Value::Null, "is missing") });
    missing.into_iter().chain([field.with(wrong, "has the wrong type")]).chain(unlisted).collect()
}

fn beyond_bounds(field: &Field<'_>) -> Vec<Mutation> {
    let schema = field.schema.taken_by(&field.value);
    let sizes = |lower, upper| {
        let (least, most) = schema.size_range(lower, upper);
        [least.checked_sub(1), most.map(|most| most.saturating_add(1))]
            .map(|it| it.filter(|size| *size <= MAX_OVERSIZE))
    };
    let [below, above] = match &field.value {
        Value::String(_) => {
            sizes("minLength", "maxLength").map(|it| it.map(|size| json!("x".repeat(size))))
        }
        Value::Array(items) => {
            sizes("minItems", "maxItems").map(|size| Some(json!(vec![items.first()?; size?])))
        }
        Value::Number(_) => {
            let [lower, upper] = schema.bounds();
            [(lower, -1.0), (upper, 1.0)].map(|(bound, step)| {
                let number =
                    bound.map(|(at, is_excluded)| if is_excluded { at } else { at + step })?;
                Some(if number.fract() == 0.0 { json!(number as i64) } else { json!(number) })
            })
        }
        _ => [None, None],
    };
    let cases = [(below, "is just below its limit"), (above, "is just above its limit")];
    cases.into_iter().filter_map(|(value, what)| Some(field.with(value?, what))).collect()
}

fn sql_like(field: &Field<'_>) -> Vec<Mutation> {
    Vec::from_iter(field.value.is_string().then(|| field.with(json!(SQL_LIKE), "looks like SQL")))
}

/// A well-formed id that nobody is likely to hold: a real one would risk another user's record.
fn foreign_id<'a>(spec: &Spec, operation: &'a Operation) -> Option<(&'a Parameter, Value)> {
    let parameter = operation.parameters.iter().rfind(|it| it.place == Place::Path)?;
    let schema = spec.schema(&parameter.value.schema);
    let is_upsert = operation.method == "PUT" && operation.documents(201);
    let ids =
        [json!(987_654_321), json!("987654321"), json!("ffffffff-ffff-4fff-bfff-ffffffffffff")];
    let id = ids.iter().find(|id| schema.accepts(id)).unwrap_or(&ids[0]);
    (!is_upsert && schema.values().is_none()).then(|| (parameter, id.clone()))
}

impl Mutation {
    /// The fields that are sent, and then the optional plain ones that could be.
    fn with_optional_fields<'a>(schema: &Schema<'a>, mut fields: Vec<Field<'a>>) -> Vec<Field<'a>> {
        for (name, schema) in schema.properties() {
            let is_sent = fields.iter().any(|field| field.place == [name]);
            if !is_sent && !schema.flag("readOnly") && schema.kind().is_some_and(Kind::is_scalar) {
                let value = schema.sample(name, &[]);
                fields.push(Field { place: vec![name.into()], schema, value, required: false });
            }
        }
        fields
    }

    fn applied_to(&self, sample: &Value) -> Value {
        let mut changed = sample.clone();
        let Some((key, parents)) = self.place.split_last() else { return changed };
        let parent = parents.iter().try_fold(&mut changed, |value, step| match value {
            Value::Array(items) => items.first_mut(),
            other => other.get_mut(step),
        });
        if let Some(Value::Object(members)) = parent {
            match self.value.clone() {
                Some(value) => members.insert(key.clone(), value),
                None => members.shift_remove(key),
            };
        }
        changed
    }
}

impl Field<'_> {
    fn with(&self, value: Value, what: &'static str) -> Mutation {
        Mutation { place: self.place.clone(), value: Some(value), what }
    }
}

impl Category {
    pub fn tags(&self) -> Vec<&'static str> {
        ["negative", self.name].into_iter().chain(self.security.iter().map(|_| "auth")).collect()
    }

    pub fn metadata(&self, mutates: bool) -> Vec<(&'static str, String)> {
        let is_grave =
            matches!(self.name, AUTH_CATEGORY | "sqli-like-strings" | "idor-path-variants");
        let mut metadata = vec![
            ("negative_category", self.name),
            ("severity", if is_grave { "high" } else { "medium" }),
            ("safety", if mutates { "destructive" } else { "read-only" }),
        ];
        match &self.security {
            Some((case, scheme)) => {
                metadata.extend([("security", *case), ("security_scheme", scheme)])
            }
            None => metadata.push(("generation", "negative-path-fuzzing")),
        }
        metadata.into_iter().map(|(key, value)| (key, value.into())).collect()
    }
}
