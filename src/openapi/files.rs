//! A spec's files. Each `$ref` is rewritten to `FILE#POINTER`, to mean the same wherever it is
//! read; the first file's name is empty.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{is_url, text};
use crate::diagnostic::Result;
use crate::project::beside;

/// A longer chain of `$ref`s is a loop.
const MAX_HOPS: usize = 32;
const DESCRIPTIVE_KEYS: [&str; 4] = ["description", "example", "examples", "info"];

pub type Reader<'a> = &'a dyn Fn(&str) -> Result<Option<String>>;

pub struct Files(HashMap<String, Value>);

impl Files {
    pub fn load(root: &str, read: Reader<'_>, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let mut files = Self(HashMap::new());
        let (mut wanted, mut needed) = (vec![String::new()], BTreeSet::new());
        while let Some(name) = wanted.pop() {
            if files.0.contains_key(&name) {
                continue;
            }
            let path = if name.is_empty() { root } else { &name };
            let mut document = match read(path)? {
                Some(text) => text::parse(path, &text)?,
                None if name.is_empty() => return Ok(None),
                None => Value::Null,
            };
            visit_references(&mut document, true, &mut |reference, matters| {
                *reference = absolute(reference, path, root);
                let (file, _) = split(reference);
                wanted.extend(is_spec_file(file).then(|| file.to_owned()));
                needed.extend(matters.then(|| reference.clone()));
            });
            files.0.insert(name, document);
        }
        let broken = needed.iter().filter(|reference| files.target(reference).is_none());
        warnings.extend(broken.map(|reference| match is_url(reference) {
            true => format!("$ref {reference} is a URL, which is never fetched"),
            false => format!("$ref {} points at nothing", reference.trim_end_matches('#')),
        }));
        Ok(Some(files))
    }

    pub fn root(&self) -> &Value {
        &self.0[""]
    }

    pub fn target(&self, reference: &str) -> Option<&Value> {
        let (file, fragment) = split(reference);
        let document = self.0.get(file)?;
        let target = match fragment.chars().next() {
            None | Some('/') => document.pointer(fragment),
            Some(_) => anchored(document, fragment),
        };
        target.filter(|target| !target.is_null())
    }

    pub fn resolve<'a>(&'a self, mut value: &'a Value) -> &'a Value {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return value };
            value = self.target(reference).unwrap_or(&Value::Null);
        }
        &Value::Null
    }
}

/// The last word of a reference, by which a discriminator knows a schema.
pub fn name_of(reference: &str) -> &str {
    match split(reference) {
        (file, "") => Path::new(file).file_stem().and_then(|stem| stem.to_str()).unwrap_or(file),
        (_, pointer) => pointer.rsplit('/').next().unwrap_or(pointer),
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn absolute(reference: &str, from: &str, root: &str) -> String {
    if is_url(reference) {
        return reference.into();
    }
    let decoded = percent_decode_str(reference).decode_utf8_lossy();
    let (file, fragment) = split(&decoded);
    let file = if file.is_empty() { from.into() } else { beside(from, file) };
    format!("{}#{fragment}", if file == root { "" } else { &file })
}

/// Specs also point at code samples and Markdown.
fn is_spec_file(file: &str) -> bool {
    let extension = Path::new(file).extension().unwrap_or_default();
    !is_url(file) && ["json", "yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

/// `matters` is false in documentation and extensions, where a broken reference does no harm.
fn visit_references(value: &mut Value, matters: bool, visit: &mut impl FnMut(&mut String, bool)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| visit_references(it, matters, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                let is_aside = key.starts_with("x-") || DESCRIPTIVE_KEYS.contains(&key.as_str());
                match member {
                    Value::String(reference) if key == "$ref" => visit(reference, matters),
                    _ => visit_references(member, matters && !is_aside, visit),
                }
            }
        }
        _ => {}
    }
}

fn anchored<'a>(value: &'a Value, anchor: &str) -> Option<&'a Value> {
    match value {
        Value::Object(_) if value["$anchor"] == anchor => Some(value),
        Value::Object(members) => members.values().find_map(|member| anchored(member, anchor)),
        Value::Array(items) => items.iter().find_map(|item| anchored(item, anchor)),
        _ => None,
    }
}
