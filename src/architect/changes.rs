//! Which operations differ between two revisions of a spec.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::openapi::{Operation, Spec, route_shape};

const PROSE_KEYS: [&str; 3] = ["description", "summary", "title"];

pub struct Changes<'a> {
    /// For each operation of the current spec, in its order.
    pub current: Vec<(&'a Operation, Fate<'a>)>,
    pub removed: Vec<&'a Operation>,
}

#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Added,
    Unchanged,
    /// With what it was.
    Modified(&'a Operation),
    Renamed(&'a Operation),
}

impl<'a> Changes<'a> {
    /// Operations pair by id, and those left over by method and path.
    pub fn between(base: Option<&'a Spec>, spec: &'a Spec) -> Self {
        let Some(base) = base else {
            let current = spec.operations.iter().map(|it| (it, Fate::Added)).collect();
            return Self { current, removed: Vec::new() };
        };
        let route = |it: &'a Operation| (it.method.as_str(), route_shape(&it.path));
        let ids: HashSet<_> = spec.operations.iter().map(|it| &it.id).collect();
        let by_id: HashMap<_, _> = base.operations.iter().map(|it| (&it.id, it)).collect();
        let mut removed: Vec<_> =
            base.operations.iter().filter(|it| !ids.contains(&it.id)).collect();
        let mut by_route: HashMap<_, _> = removed.iter().map(|it| (route(it), *it)).collect();

        let contracts: Vec<_> = spec.operations.iter().map(|it| contract(spec, it)).collect();
        let altered = altered_references(base, spec, &contracts);
        let mut renamed = HashSet::new();
        let fate = |(operation, now): (&'a Operation, &Value)| {
            let fate = match by_id.get(&operation.id) {
                Some(old)
                    if is_same(&contract(base, old), now)
                        && !references(now).iter().any(|it| altered.contains(it)) =>
                {
                    Fate::Unchanged
                }
                Some(old) => Fate::Modified(old),
                None => by_route.remove(&route(operation)).map_or(Fate::Added, |old| {
                    renamed.insert(&old.id);
                    Fate::Renamed(old)
                }),
            };
            (operation, fate)
        };
        let current = spec.operations.iter().zip(&contracts).map(fate).collect();
        removed.retain(|it| !renamed.contains(&it.id));
        Self { current, removed }
    }
}

fn contract(spec: &Spec, operation: &Operation) -> Value {
    let schemes: Vec<_> =
        operation.security.iter().flatten().map(|it| spec.security_scheme(it)).collect();
    serde_json::json!([operation, schemes, spec.base_path()])
}

/// Those whose target differs, or leads to one that does. Each target is read once.
fn altered_references<'a>(base: &Spec, spec: &'a Spec, contracts: &'a [Value]) -> HashSet<&'a str> {
    let mut unread: Vec<_> = contracts.iter().flat_map(references).collect();
    let (mut read, mut users, mut spreading) =
        (HashSet::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
    while let Some(reference) = unread.pop() {
        if !read.insert(reference) {
            continue;
        }
        let (old, new) = (base.target(reference), spec.target(reference));
        if !is_same(old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null)) {
            spreading.push(reference);
        }
        for used in new.into_iter().flat_map(references) {
            users.entry(used).or_default().push(reference);
            unread.push(used);
        }
    }
    let mut altered = HashSet::new();
    while let Some(reference) = spreading.pop() {
        altered.insert(reference);
        spreading.extend(users.remove(reference).into_iter().flatten());
    }
    altered
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(members) => {
            members.values().flat_map(references).chain(value["$ref"].as_str()).collect()
        }
        _ => Vec::new(),
    }
}

/// Prose and the order of keys are no part of a contract.
fn is_same(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_same(old, new))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            let matters = |(key, value): &(&String, &Value)| {
                !(value.is_string() && PROSE_KEYS.contains(&key.as_str()))
            };
            ours.iter().filter(matters).count() == theirs.iter().filter(matters).count()
                && ours.iter().filter(matters).all(|(key, value)| is_same(value, &new[key]))
        }
        _ => old == new,
    }
}
