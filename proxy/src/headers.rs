//! Header fields in their recorded order, held in one allocation.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(String);

impl Headers {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    /// A value of several lines, as HAR files give for `Set-Cookie`, becomes one field a line.
    /// A name that no HTTP message could carry is dropped.
    pub fn push(&mut self, name: &str, value: &str) {
        if name.is_empty() || name.bytes().any(|byte| byte == b':' || byte <= b' ') {
            return;
        }
        for line in value.split('\n') {
            self.0.push_str(name);
            self.0.push(':');
            self.0.push_str(line.trim_end_matches('\r'));
            self.0.push('\n');
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split_terminator('\n').filter_map(|line| line.split_once(':'))
    }

    /// Every value under `name`, in any letter case.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// `Content-Type` in lower case and without its parameters.
    pub fn media_type(&self) -> Option<String> {
        let essence = self.get("content-type")?.split(';').next()?.trim();
        (!essence.is_empty()).then(|| essence.to_ascii_lowercase())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One `name:value` line for each field.
    pub fn as_text(&self) -> &str {
        &self.0
    }

    pub(crate) fn text_mut(&mut self) -> &mut String {
        &mut self.0
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        let mut headers = Self::default();
        for (name, value) in fields {
            headers.push(name.as_ref(), value.as_ref());
        }
        headers
    }
}
