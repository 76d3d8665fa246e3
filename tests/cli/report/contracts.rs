//! The compatibility policy of `docs/reports.md`, held against real output.
//!
//! `tests/fixtures/frozen/` has a payload of each version as it was first released. They are never
//! edited: `UPDATE_GENERATED=1` only adds the one for a new version.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::support::schemas;

/// Users write these, so they are no output.
const INPUTS: [&str; 2] = ["qanstitution", "suite.v1"];

pub fn assert_kept(outputs: &[Value]) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    let nested = outputs.iter().filter_map(Value::as_object).flat_map(|fields| fields.values());
    for payload in outputs.iter().chain(nested) {
        schemas::name_of(payload).inspect(|&name| by_name.entry(name).or_default().push(payload));
    }
    let written = by_name.keys().chain(&INPUTS).map(|&name| name.to_owned());
    assert_eq!(BTreeSet::from_iter(written), schemas::names(), "each schema needs real output");

    for (name, payloads) in by_name {
        let frozen = frozen(name, &payloads);
        let mut fields = BTreeSet::new();
        for payload in payloads {
            schemas::assert_valid(name, payload);
            fields.extend(fields_of(payload, ""));
        }
        // A new required field fails the first of these; a removed or retyped one, the second.
        schemas::assert_valid(name, &frozen);
        let lost =
            Vec::from_iter(fields_of(&frozen, "").into_iter().filter(|it| !fields.contains(it)));
        assert!(lost.is_empty(), "{name} no longer has {lost:?}: that needs a new version");
    }
}

fn frozen(name: &str, payloads: &[&Value]) -> Value {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/frozen/{name}.json"));
    if !path.exists() && env::var_os("UPDATE_GENERATED").is_some() {
        let fullest = payloads.iter().max_by_key(|payload| fields_of(payload, "").len());
        fs::write(&path, format!("{:#}\n", fullest.unwrap())).unwrap();
    }
    serde_json::from_slice(&fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
        .unwrap()
}

/// Such as `.tests[].path: string`.
fn fields_of(value: &Value, at: &str) -> BTreeSet<String> {
    let kind = match value {
        Value::Null => return [at.into()].into(),
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let items = value.as_array().into_iter().flatten().map(|item| (format!("{at}[]"), item));
    let members =
        value.as_object().into_iter().flatten().map(|(key, it)| (format!("{at}.{key}"), it));
    let inner = items.chain(members).flat_map(|(at, value)| fields_of(value, &at));
    inner.chain([at.into(), format!("{at}: {kind}")]).collect()
}
