//! One file for each stub. Its `metadata` has a checksum, by which a later freeze knows its own.

use std::collections::BTreeSet;
use std::fs;

use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{ChangeSet, Project};

/// What a stub says of itself under `metadata.entroping`, beside its checksum.
#[derive(Serialize)]
pub struct Metadata<'a> {
    pub flow: &'a str,
    /// Such as `POST /charges` or `POST /graphql (GetUser)`.
    pub route: &'a str,
    /// Shared by the stubs that answer the same call, such as the steps of a scenario.
    pub call: &'a str,
    pub writes: bool,
    /// How often the recording made that call. Compare it with the hits of all those stubs together.
    pub calls: usize,
}

pub fn stamped(mut mapping: Value, metadata: &Metadata<'_>) -> String {
    let mut own = json!(metadata);
    own["checksum"] = checksum(&mapping).into();
    mapping["metadata"] = json!({"entroping": own});
    format!("{mapping:#}\n")
}

pub fn changes<'a>(
    project: &Project,
    root: &str,
    flow: &str,
    stubs: impl Iterator<Item = &'a str>,
    force: bool,
) -> Result<ChangeSet> {
    let directory = format!("{root}/mappings");
    let mut stale = numbered_files(project, &directory, flow)?;
    let mut changes = ChangeSet::default();
    changes.force(force);
    for (number, stub) in (1..).zip(stubs) {
        let path = format!("{directory}/{flow}-{number:03}.json");
        stale.remove(&path);
        changes.write_generated(path, stub.to_owned(), is_untouched);
    }
    for path in stale {
        let file =
            fs::read(project.path(&path)).map_err(|error| Diagnostic::io("read", &path, &error))?;
        if parse(&file)["metadata"]["entroping"]["flow"] != flow {
            continue;
        }
        if !force && !is_untouched(&file) {
            return Err(Diagnostic::new(
                format!(
                    "{path} is no longer part of this mock, but has been edited; nothing was changed"
                ),
                "rename it to keep it, or pass --force to remove it",
            ));
        }
        changes.remove(path);
    }
    Ok(changes)
}

/// The files named `FLOW-NUMBER.json`.
fn numbered_files(project: &Project, directory: &str, flow: &str) -> Result<BTreeSet<String>> {
    if !project.writable(directory)?.is_dir() {
        return Ok(BTreeSet::new());
    }
    let entries = fs::read_dir(project.path(directory));
    let entries = entries.map_err(|error| Diagnostic::io("list", directory, &error))?;
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let number = |name: &str| {
        name.strip_prefix(flow)?.strip_prefix('-')?.strip_suffix(".json")?.parse::<u32>().ok()
    };
    Ok(names
        .filter(|name| number(name).is_some())
        .map(|name| format!("{directory}/{name}"))
        .collect())
}

/// A formatter's new layout is no edit.
pub fn is_untouched(file: &[u8]) -> bool {
    has_own_checksum(&parse(file))
}

pub fn has_own_checksum(mapping: &Value) -> bool {
    mapping["metadata"]["entroping"]["checksum"] == checksum(mapping)
}

/// Of all but the metadata.
pub fn checksum(mapping: &Value) -> String {
    let mut content = mapping.clone();
    content.as_object_mut().map(|members| members.shift_remove("metadata"));
    hex::encode(&Sha256::digest(content.to_string())[..8])
}

fn parse(file: &[u8]) -> Value {
    encoding_rs::UTF_8.decode(file).0.parse().unwrap_or_default()
}
