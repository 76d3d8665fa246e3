//! The edits of one test file, and the failures that are left.

use super::edit::{self, Edit};
use super::refusal::Refusal;
use super::verdicts::{FailedTest, Verdicts};
use crate::artifact::failure::Failure;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{Check, Runner, TestFile};
use crate::run::line_diff;

pub struct Revision {
    pub path: String,
    pub is_frozen: bool,
    pub changes: Vec<Change>,
    /// Each has the next step as its `help`.
    pub refused: Vec<Failure>,
    /// How many requests come after the one at which the file stopped.
    pub unsent: usize,
    pub(super) old: String,
    pub(super) new: String,
}

/// One edit as it is shown, with secrets masked.
pub struct Change {
    pub request: String,
    pub line: usize,
    pub diff: String,
    pub note: Option<&'static str>,
}

impl Revision {
    /// With the test as it will be.
    pub(super) fn of(
        runner: &Runner,
        test: FailedTest<'_>,
        verdicts: &Verdicts,
    ) -> Result<(Self, TestFile)> {
        let FailedTest { file, checks, errors, outcome } = test;
        let check_of = |failure: &Failure| Check::at(&checks, failure.line);
        let has_stopped =
            errors.iter().any(|it| check_of(it).is_none_or(|at| !checks[at].is_deferrable));
        let last = errors.iter().map(|failure| file.request_at(failure.line)).max();
        // A wrong call to a mock is reported at the top of the file, however far the test got.
        let answered = outcome.responses.keys().last().filter(|_| has_stopped);
        let last = last.zip(answered).map(|(failed, answered)| failed.max(*answered));

        let mut refused = Vec::new();
        for mut failure in errors {
            let refusal = match check_of(&failure).and_then(|index| verdicts.get(&index)) {
                Some(Ok(_)) => continue,
                Some(Err(refusal)) => *refusal,
                None if failure.gate.is_some() => Refusal::Gate,
                None if failure.title.ends_with("status code") => Refusal::Status,
                None => Refusal::Error,
            };
            if refusal == Refusal::Secret {
                // The redactor may know it only by its place in the response.
                (failure.actual, failure.diff) = (None, None);
            }
            failure.help.get_or_insert(refusal.advice().into());
            refused.push(failure);
        }
        let edits =
            || verdicts.iter().filter_map(|(&at, it)| Some((&checks[at], it.as_ref().ok()?)));
        let new = edit::apply(&file.text, edits());
        let revised = require_same_requests(file, &new)?;
        let revision = Self {
            path: file.path.clone(),
            is_frozen: file.is_frozen(),
            changes: edits().map(|(check, edit)| Change::of(runner, file, check, edit)).collect(),
            refused,
            unsent: last.map_or(0, |last| file.requests.len().saturating_sub(last + 1)),
            old: file.text.clone(),
            new,
        };
        Ok((revision, revised))
    }
}

impl Change {
    fn of(runner: &Runner, file: &TestFile, check: &Check, edit: &Edit) -> Self {
        let request = &file.requests[check.request];
        let lines = |sources: &[String]| {
            runner.mask_source(&sources.iter().flat_map(|it| [it, "\n"]).collect::<String>())
        };
        let old = lines(std::slice::from_ref(&check.source));
        Self {
            request: runner.mask_source(&format!("{} {}", request.method, request.url)),
            line: *check.lines.start(),
            diff: line_diff(&old, &lines(&edit.checks), usize::MAX),
            note: edit.note,
        }
    }
}

/// Text from a response must never become a request or metadata.
fn require_same_requests(file: &TestFile, text: &str) -> Result<TestFile> {
    let edited = TestFile::parse(&file.path, text.into())?;
    let requests = |file: &TestFile| {
        Vec::from_iter(file.requests.iter().map(|it| format!("{} {}", it.method, it.url)))
    };
    if requests(&edited) == requests(file) && edited.metadata.values == file.metadata.values {
        return Ok(edited);
    }
    Err(Diagnostic::new(
        format!("the new values would break {}, so nothing was written", file.path),
        "this is a bug in Entroping; report it, and edit the file by hand",
    ))
}
