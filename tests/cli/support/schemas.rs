//! Holds output against `schemas/`, through a validator that is not ours.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/schemas");

/// Such as `run-report.v1`.
pub fn names() -> BTreeSet<String> {
    let files = fs::read_dir(DIRECTORY).unwrap().map(|file| file.unwrap().file_name());
    files.filter_map(|file| Some(file.to_str()?.strip_suffix(".schema.json")?.into())).collect()
}

pub fn name_of(payload: &Value) -> Option<&str> {
    payload["schema_version"].as_str()?.strip_prefix("entroping.")
}

#[track_caller]
pub fn assert_valid(name: &str, payload: &Value) {
    let mut schemas = boon::Schemas::new();
    let path = format!("{DIRECTORY}/{name}.schema.json");
    let schema = boon::Compiler::new().compile(&path, &mut schemas).unwrap();
    if let Err(error) = schemas.validate(payload, schema) {
        panic!("{error:#}\n{payload:#}");
    }
}
