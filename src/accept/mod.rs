//! `accept`: run the tests, and write the values that the service now gives where they differ.
//!
//! Each edit replaces one check at its place in the file, so everything else keeps its bytes. Hurl
//! judges every edit against the saved response before it is offered.

mod edit;
mod list;
mod page;
mod refusal;
mod response;
mod revision;
mod selector;
mod text;
mod value;
mod verdicts;

pub use revision::Revision;

use self::verdicts::FailedTest;
use crate::diagnostic::Result;
use crate::policy::Policy;
use crate::project::{ChangeSet, Project};
use crate::run::{Observer, Plan, RunOptions, Selection, trial};

/// So many tests share each start of Hurl, and are in memory together with their parsed checks.
const REVISED_TOGETHER: usize = 256;

/// A revision for each selected test that failed. Nothing is written.
pub fn propose(
    project: &Project,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Vec<Revision>> {
    let policy = Policy::load(project)?;
    let selection = Selection::of(project, options)?;
    let plan = Plan::new(project, options, &policy, &selection)?;
    let (runner, outcomes) = trial(project, &plan, observer)?;
    let tests = plan.tests.iter().zip(outcomes);
    let mut failed =
        tests.filter_map(|(test, outcome)| FailedTest::of(test.file, outcome)).peekable();
    let mut revisions = Vec::new();
    while failed.peek().is_some() {
        let tests = Vec::from_iter(failed.by_ref().take(REVISED_TOGETHER));
        let verdicts = verdicts::decide(&runner, &tests)?;
        for (test, verdicts) in tests.into_iter().zip(verdicts) {
            revisions.push(Revision::of(&runner, test, &verdicts)?);
        }
    }
    Ok(revisions)
}

/// Writes all of the files or none. A generated file keeps its old checksum, and so counts as
/// edited: the next `freeze` would otherwise put the recorded values back unasked.
pub fn write(project: &Project, revisions: &[Revision]) -> Result<()> {
    let mut changes = ChangeSet::default();
    for revision in revisions.iter().filter(|it| !it.changes.is_empty()) {
        changes.write(&revision.path, edit::as_saved(project, revision)?);
    }
    changes.apply(project)
}
