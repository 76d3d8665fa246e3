//! A user's Hurl file: what it sends, what it needs, and where gates can go.

use std::collections::BTreeSet;
use std::path::Path;

use hurl_core::ast::visit::Visitor;
use hurl_core::ast::{Entry, OptionKind};
use hurl_core::types::ToSource;
use walkdir::WalkDir;

use super::Metadata;
use super::inject::InsertionPoints;
use super::syntax::{self, Mentions, SyntaxError};
use super::{Computation, Computed};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::project::Project;

pub const TESTS_DIRECTORY: &str = "tests";

#[derive(Clone)]
pub struct TestFile {
    pub path: String,
    pub text: String,
    pub metadata: Metadata,
    /// Empty if there is a syntax error.
    pub requests: Vec<Request>,
    /// A broken file keeps its metadata, so that a run which does not select it can go on.
    pub syntax_error: Option<SyntaxError>,
    /// Variables in `{{…}}`.
    pub uses: BTreeSet<String>,
    /// Variables that its own captures, options and metadata set.
    pub defines: BTreeSet<String>,
    pub(super) redacted_captures: BTreeSet<String>,
    /// What it reads or writes, relative to its own directory.
    pub files: BTreeSet<String>,
    /// The name and the source text of each of its `[Options]`.
    pub options: BTreeSet<(&'static str, String)>,
    /// Where each line starts in `text`, and last where that ends.
    line_starts: Vec<usize>,
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// As written, with variables unexpanded.
    pub url: String,
    pub line: usize,
    /// The variables that it sends.
    pub uses: BTreeSet<String>,
    /// If it expects a SOAP fault, what shows that the server is not to blame.
    pub(super) proof_of_fault: Option<&'static super::Assertion>,
    pub(super) insertion_points: InsertionPoints,
    /// Its `variable:` options, as names and source text.
    pub(super) variables: Vec<(String, String)>,
}

impl TestFile {
    pub fn load(project: &Project, path: &str) -> Result<Self> {
        Self::parse(path, read(project, path)?)
    }

    /// `None` for a test that is not wanted. That mostly shows without parsing it.
    pub fn load_if(
        project: &Project,
        path: &str,
        is_wanted: impl Fn(&Metadata) -> bool,
    ) -> Result<Option<Self>> {
        let text = read(project, path)?;
        if Metadata::in_heading(path, &text)?.is_some_and(|metadata| !is_wanted(&metadata)) {
            return Ok(None);
        }
        Ok(Some(Self::parse(path, text)?).filter(|file| is_wanted(&file.metadata)))
    }

    /// Fails only for bad metadata: see `syntax_error` and [`Self::check_syntax`].
    pub fn parse(path: &str, mut text: String) -> Result<Self> {
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let mut mentions = Mentions::default();
        let (requests, syntax_error) = match syntax::parse(&text) {
            Ok(tree) => {
                mentions.visit_hurl_file(&tree);
                (tree.entries.iter().map(Request::of).collect(), None)
            }
            Err(error) => {
                let comment = |(line, text): (usize, &str)| {
                    Some((line, text.trim().strip_prefix('#')?.into()))
                };
                mentions.comments = (1..).zip(text.lines()).filter_map(comment).collect();
                (Vec::new(), Some(error))
            }
        };
        let metadata = Metadata::parse(path, &mentions.comments)?;
        for Computed { name, how } in &metadata.computed {
            mentions.defined.insert(name.clone());
            if let Computation::UrlEncode(other) = how {
                mentions.used.insert(other.clone());
            }
        }
        let line_ends = text.match_indices('\n').map(|(at, _)| at + 1);
        Ok(Self {
            path: path.into(),
            metadata,
            line_starts: [0].into_iter().chain(line_ends).collect(),
            text,
            requests,
            syntax_error,
            uses: mentions.used,
            defines: mentions.defined,
            redacted_captures: mentions.redacted,
            files: mentions.files,
            options: mentions.options,
        })
    }

    pub fn check_syntax(&self) -> Result<()> {
        let Some(error) = &self.syntax_error else { return Ok(()) };
        let cause = format!("{} is not valid Hurl", self.path);
        Err(Diagnostic::new(cause, &error.message).at(Location::line(&self.path, error.line)))
    }

    /// The index of the request that this line belongs to.
    pub fn request_at(&self, line: usize) -> usize {
        self.requests.partition_point(|request| request.line <= line).saturating_sub(1)
    }

    /// The lines from this request to the next.
    pub fn source_of(&self, request: usize) -> String {
        let start = |index: usize| {
            self.requests.get(index).map_or(self.text.len(), |it| self.line_starts[it.line - 1])
        };
        self.text[start(request)..start(request + 1)].into()
    }

    /// Without its line end. The first is 1.
    pub fn line(&self, number: usize) -> Option<&str> {
        let bounds = self.line_starts.get(number.checked_sub(1)?..=number)?;
        self.text[bounds[0]..bounds[1]].lines().next()
    }

    /// Every test of the project, sorted by path.
    pub fn load_all(project: &Project) -> Result<Vec<Self>> {
        discover(project, TESTS_DIRECTORY)?.iter().map(|path| Self::load(project, path)).collect()
    }
}

impl Request {
    pub fn is_read(&self) -> bool {
        crate::traffic::is_read(&self.method)
    }

    /// The URL without its origin or leading variable, and without query and fragment.
    pub fn path(&self) -> &str {
        let url = self.url.split(['?', '#']).next().unwrap_or_default();
        let after_variable = url.strip_prefix("{{").and_then(|rest| rest.split_once("}}"));
        let rest = match url.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
            Some((_, rest)) => rest,
            None => after_variable.map_or(url, |(_, rest)| rest),
        };
        match rest.find('/') {
            // After `{{base_url}}`, which may end in a slash, only a port is still the origin.
            _ if after_variable.is_some_and(|(_, after)| after == rest)
                && !rest.starts_with(':')
                && !rest.is_empty() =>
            {
                rest
            }
            Some(start) => &rest[start..],
            None => "/",
        }
    }

    fn of(entry: &Entry) -> Self {
        let request = &entry.request;
        let variables = request.options().iter().filter_map(|option| match &option.kind {
            OptionKind::Variable(variable) => {
                Some((variable.name.clone(), variable.value.to_source().to_string()))
            }
            _ => None,
        });
        let mut mentions = Mentions::default();
        mentions.visit_request(request);
        Self {
            method: request.method.to_string(),
            url: request.url.to_source().to_string(),
            line: request.url.source_info.start.line,
            uses: mentions.used,
            proof_of_fault: super::soap::proof_of_fault(entry),
            insertion_points: InsertionPoints::of(entry),
            variables: variables.collect(),
        }
    }
}

fn read(project: &Project, path: &str) -> Result<String> {
    let text = project.read_text(path)?;
    text.ok_or_else(|| Diagnostic::new(format!("there is no {path}"), "check the path"))
}

/// The `.hurl` files under `directory`, sorted. Links, dot-directories and `node_modules` are left out.
pub fn discover(project: &Project, directory: &str) -> Result<Vec<String>> {
    let root = project.path(directory);
    if !root.exists() {
        return Ok(Vec::new());
    }
    let is_skipped = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0
            && entry.file_type().is_dir()
            && (name.starts_with('.') || name == "node_modules")
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).into_iter().filter_entry(|entry| !is_skipped(entry)) {
        let entry = entry.map_err(|error| Diagnostic::io("list", directory, &error.into()))?;
        if has_hurl_extension(entry.path()) && entry.file_type().is_file() {
            paths.push(project.display(entry.path()));
        }
    }
    paths.sort();
    Ok(paths)
}

/// Whether `path` names a Hurl file inside the project, through no link.
pub fn is_test_path(project: &Project, path: &str) -> bool {
    has_hurl_extension(path.as_ref()) && project.writable(path).is_ok()
}

fn has_hurl_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hurl"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> TestFile {
        TestFile::parse("a.hurl", text.into()).unwrap()
    }

    #[test]
    fn the_path_leaves_out_origin_and_query() {
        for (url, path) in [
            ("{{base_url}}/a/{{id}}?next=http://b/c", "/a/{{id}}"),
            ("https://a.test:8443/a", "/a"),
            ("{{scheme}}://{{host}}/a", "/a"),
            ("{{origin}}:{{port}}/a", "/a"),
            ("{{base_url}}api/a", "api/a"),
            ("{{base_url}}", "/"),
            ("http://a.test", "/"),
        ] {
            assert_eq!(parse(&format!("GET {url}")).requests[0].path(), path);
        }
    }

    #[test]
    fn variables_are_found_wherever_they_stand_and_not_in_comments() {
        let file = parse(
            "# {{no}}\nPOST {{a}}\nX: {{b}}\n[Options]\nvariable: own={{c}}\n{\"{{d}}\": [{{e}}]}\n\
             HTTP 200\n[Captures]\nid: header \"{{f}}\"\n[Asserts]\ncookie \"{{g}}\" == {{h}}\n\
             POST {{a}}/{{newUuid}}\n```\n{{i}}\n# entroping: tags=body\n```",
        );
        assert_eq!(file.uses.into_iter().collect::<String>(), "abcdefghi");
        assert_eq!(Vec::from_iter(file.defines), ["id", "own"]);
        assert!(file.metadata.tags.is_empty());
    }
}
