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
mod unheld;
mod value;
mod verdicts;

pub use revision::Revision;
pub use unheld::Unheld;

use self::verdicts::FailedTest;
use crate::diagnostic::Result;
use crate::hurl::Runner;
use crate::policy::Policy;
use crate::project::{ChangeSet, Project};
use crate::run::{Observer, Plan, RunOptions, Selection, trial};

/// So many tests share each start of Hurl, and are in memory together with their parsed checks.
const REVISED_TOGETHER: usize = 256;

#[derive(Default)]
pub struct Proposal {
    /// One for each selected test that failed.
    pub revisions: Vec<Revision>,
    /// What the frozen tests will still not hold once they are revised.
    pub unheld: Vec<Unheld>,
}

/// Nothing is written.
pub fn propose(
    project: &Project,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Proposal> {
    let policy = Policy::load(project)?;
    let selection = Selection::of(project, options)?;
    let plan = Plan::new(project, options, &policy, &selection)?;
    let (runner, outcomes) = trial(project, &plan, observer)?;
    let (mut proposal, mut failed) = (Proposal::default(), Vec::new());
    for (file, outcome) in plan.tests.iter().map(|test| test.file).zip(outcomes) {
        if outcome.failures.iter().any(|failure| !failure.is_warning) {
            failed.push(FailedTest::of(file, outcome));
        } else {
            proposal.unheld.extend(unheld::find(&runner, file, &outcome.exchanges));
        }
        if failed.len() == REVISED_TOGETHER {
            proposal.revise(&runner, std::mem::take(&mut failed))?;
        }
    }
    proposal.revise(&runner, failed)?;
    proposal.unheld.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(proposal)
}

impl Proposal {
    fn revise(&mut self, runner: &Runner, tests: Vec<FailedTest<'_>>) -> Result<()> {
        let verdicts = verdicts::decide(runner, &tests)?;
        for (mut test, verdicts) in tests.into_iter().zip(verdicts) {
            let (file, mut exchanges) = (test.file, std::mem::take(&mut test.outcome.exchanges));
            let (revision, revised) = Revision::of(runner, test, &verdicts)?;
            // Such a response may be another one altogether.
            for refused in &revision.refused {
                exchanges.remove(&file.request_at(refused.line));
            }
            self.unheld.extend(unheld::find(runner, &revised, &exchanges));
            self.revisions.push(revision);
        }
        Ok(())
    }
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
