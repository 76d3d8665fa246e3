//! YAML that people write by hand: every error points at its place in the file.

mod scalars;
mod seek;
mod weight;

use serde::de::{DeserializeOwned, DeserializeSeed};

pub use self::scalars::{flag, number, or_default};
use self::seek::Seek;
pub use self::weight::has_more_open_brackets;
use self::weight::{MAX_WEIGHT, Scale};
use crate::diagnostic::{Diagnostic, Location, Result};

const MAX_OPEN_BRACKETS: usize = 1_000;

pub struct YamlFile {
    pub path: String,
    pub text: String,
}

/// The keys and list positions that lead to a value.
#[derive(Clone, Default)]
pub struct Key(Vec<String>);

impl Key {
    pub fn of(steps: &[&str]) -> Self {
        Self(steps.iter().map(|&step| step.into()).collect())
    }

    pub fn child(&self, step: impl ToString) -> Self {
        Self([self.0.as_slice(), &[step.to_string()]].concat())
    }
}

impl YamlFile {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        if has_more_open_brackets(&self.text, MAX_OPEN_BRACKETS) {
            return Err(self.too_large());
        }
        let scale = Scale::default();
        let weighed = scale.deserialize(serde_yaml::Deserializer::from_str(&self.text));
        weighed.map_err(|error| self.syntax_error(&error, scale.weight.get() > MAX_WEIGHT))?;
        // A string read straight from the text keeps its spelling, as `4.1` and `true` must.
        if !scale.has_merge_key.get() {
            return serde_yaml::from_str(&self.text)
                .map_err(|error| self.shape_error(&error, true));
        }
        let merged = serde_yaml::from_str(&self.text).and_then(|mut value: serde_yaml::Value| {
            value.apply_merge()?;
            serde_yaml::to_string(&value)
        });
        merged
            .and_then(|text| serde_yaml::from_str(&text))
            .map_err(|error| self.shape_error(&error, false))
    }

    /// The line and column, both from 1, at which a value starts.
    pub fn position(&self, key: &Key) -> Option<(usize, usize)> {
        let search = Seek(&key.0).deserialize(serde_yaml::Deserializer::from_str(&self.text));
        search.err()?.location().map(|found| (found.line(), found.column()))
    }

    pub fn refuse(
        &self,
        key: &Key,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) -> Diagnostic {
        let (line, column) = self.nearest(key);
        let value = self.rest_of_line(line, column);
        let width = value.split(" #").next().unwrap_or_default().trim_end().chars().count();
        Diagnostic::new(cause, fix).at(self.line(line).quoting(&self.text, column, width))
    }

    /// Points `offset` characters into a string value.
    pub fn refuse_inside(&self, key: &Key, offset: usize, cause: String, fix: &str) -> Diagnostic {
        let (line, column) = self.nearest(key);
        let value = self.rest_of_line(line, column);
        let column = column + offset + usize::from(value.starts_with(['"', '\'']));
        if value.starts_with(['|', '>', '*']) {
            return self.refuse(key, cause, fix);
        }
        Diagnostic::new(cause, fix).at(self.line(line).quoting(&self.text, column, 1))
    }

    /// For a value that may be a secret.
    pub fn refuse_unquoted(&self, key: &Key, cause: impl Into<String>, fix: &str) -> Diagnostic {
        Diagnostic::new(cause, fix).at(self.line(self.nearest(key).0))
    }

    fn nearest(&self, key: &Key) -> (usize, usize) {
        let mut ancestors = (0..=key.0.len()).rev().map(|length| Key(key.0[..length].to_vec()));
        ancestors.find_map(|key| self.position(&key)).unwrap_or((1, 1))
    }

    fn line(&self, line: usize) -> Location {
        Location::line(&self.path, line)
    }

    fn rest_of_line(&self, line: usize, column: usize) -> String {
        self.text.lines().nth(line - 1).unwrap_or_default().chars().skip(column - 1).collect()
    }

    fn too_large(&self) -> Diagnostic {
        Diagnostic::new(
            format!(
                "{} expands to more than {} MiB or nests too deeply",
                self.path,
                MAX_WEIGHT >> 20
            ),
            "remove the aliases that repeat each other, or the nesting",
        )
    }

    fn syntax_error(&self, error: &serde_yaml::Error, too_heavy: bool) -> Diagnostic {
        let message = without_position(error);
        if too_heavy || message.contains("limit exceeded") {
            return self.too_large();
        }
        let diagnostic = Diagnostic::new(
            format!("{} is not valid YAML: {message}", self.path),
            "indent with spaces, and quote a value that holds `: ` or starts with a quote",
        );
        match error.location() {
            Some(at) => diagnostic.at(self.line(at.line()).quoting(&self.text, at.column(), 1)),
            None => diagnostic,
        }
    }

    fn shape_error(&self, error: &serde_yaml::Error, located: bool) -> Diagnostic {
        let message = without_position(error)
            .replace("unknown field", "unknown key")
            .replace("missing field", "missing key")
            .replace("duplicate field", "repeated key")
            .replace("unknown variant", "unknown value");
        let (cause, fix) = match message.split_once(", expected ") {
            Some((cause, expected)) => (cause, format!("use {}", in_plain_words(expected))),
            None if message.contains("missing key") => (&*message, "add it".into()),
            None => (&*message, "keep one of each key, and check the indentation".into()),
        };
        let Some(at) = error.location().filter(|_| located) else {
            return Diagnostic::new(format!("{}: {cause}", self.path), fix);
        };
        let rest = self.rest_of_line(at.line(), at.column());
        let width = rest.chars().take_while(|c| !matches!(c, ':' | ' ' | ',')).count();
        let location = self.line(at.line());
        if !cause.contains("unknown key") {
            return Diagnostic::new(cause, fix).at(location.quoting(
                &self.text,
                at.column(),
                width,
            ));
        }
        // The value of a stray key, such as `api_key`, may be a secret.
        let line = self.text.lines().nth(at.line() - 1).unwrap_or_default();
        let shown = "\n".repeat(at.line() - 1)
            + &line.chars().take(at.column() + width).collect::<String>();
        Diagnostic::new(cause, fix).at(location.quoting(&shown, at.column(), width))
    }
}

fn without_position(error: &serde_yaml::Error) -> String {
    let message = error.to_string();
    message.split(" at line ").next().unwrap_or_default().into()
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a sequence" => "a list",
        "f64" => "a number",
        "u32" | "u64" | "usize" => "a whole number",
        _ if expected.starts_with("a nonzero") => "a whole number above 0",
        _ if expected.starts_with("struct ") => "`key: value` lines",
        _ => expected,
    }
}
