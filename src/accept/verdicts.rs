//! An edit or a refusal for each failed check. Many tests are decided together, since each step
//! starts Hurl.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::Edit;
use super::refusal::Refusal;
use super::response::Response;
use super::{list, page, value};
use crate::analysis::vocabulary::JOB_FIELDS;
use crate::artifact::failure::Failure;
use crate::diagnostic::Result;
use crate::hurl::{Check, Outcome, Replay, Role, Runner, TestFile};
use crate::run::is_conflict;

/// By the index of each check that failed.
pub type Verdicts = BTreeMap<usize, std::result::Result<Edit, Refusal>>;

pub struct FailedTest<'a> {
    pub file: &'a TestFile,
    pub checks: Vec<Check>,
    pub errors: Vec<Failure>,
    pub outcome: Outcome,
}

/// Those of each test.
pub fn decide(runner: &Runner, tests: &[FailedTest<'_>]) -> Result<Vec<Verdicts>> {
    let mut all = vec![Verdicts::new(); tests.len()];
    let (mut replays, mut judged, mut responses) = (Vec::new(), Vec::new(), Vec::new());
    for (test, verdicts) in tests.iter().zip(&mut all) {
        let Some(replay) = &test.outcome.replay else { continue };
        responses.extend(test.open_responses(runner, (replays.len(), replay), verdicts));
        replays.push(replay);
        judged.push((&test.checks[..], verdicts));
    }
    list::follow_items(runner, &replays, &mut responses)?;
    let probes = responses.iter().flat_map(|it| value::probes(it).chain(page::probes(it)));
    let values = runner.evaluate(&replays, probes.collect())?;
    for mut response in responses {
        page::revise(&mut response, &values);
        value::revise(&mut response, &values);
        judged[response.test].1.extend(response.verdicts);
    }
    refuse_edits_that_fail(runner, &replays, &mut judged)?;
    Ok(all)
}

impl<'a> FailedTest<'a> {
    pub fn of(file: &'a TestFile, mut outcome: Outcome) -> Self {
        let mut errors = std::mem::take(&mut outcome.failures);
        errors.retain(|failure| !failure.is_warning);
        Self { file, checks: file.checks(), errors, outcome }
    }

    /// Refuses what is never accepted, and gives the responses that have other failures.
    fn open_responses<'r>(
        &'r self,
        runner: &'r Runner,
        (test, replay): (usize, &'r Replay),
        verdicts: &mut Verdicts,
    ) -> Vec<Response<'r>> {
        let Self { file, checks, errors, outcome } = self;
        let failed = BTreeSet::from_iter(errors.iter().filter_map(|it| Check::at(checks, it.line)));
        let (failed, mut responses) = (Vec::from_iter(failed), Vec::new());
        for group in failed.chunk_by(|&one, &next| checks[one].request == checks[next].request) {
            let request = checks[group[0]].request;
            let exchange = outcome.exchanges.get(&request).filter(|_| replay.has_response(request));
            let is_state = |check: &Check| {
                check.role == Role::Awaited || (check.is_retried && JOB_FIELDS.end(check.name()))
            };
            let is_unfinished = group.iter().any(|&index| is_state(&checks[index]));
            let has_conflict = exchange.is_some_and(|it| is_conflict(file, request, it));
            for &index in group {
                let refusal = match &checks[index] {
                    Check { role: Role::Status, .. } => Refusal::Status,
                    _ if is_unfinished => Refusal::Poll,
                    _ if exchange.is_none() => Refusal::WrongResponse,
                    _ if has_conflict => Refusal::Conflict,
                    check if check.reads_duration() => Refusal::Rule,
                    check if !check.is_replayable => Refusal::NoEdit,
                    _ => continue,
                };
                verdicts.insert(index, Err(refusal));
            }
            let open =
                BTreeSet::from_iter(group.iter().copied().filter(|it| !verdicts.contains_key(it)));
            if let Some(exchange) = exchange.filter(|_| !open.is_empty()) {
                responses.push(Response::new(runner, (test, replay), exchange, checks, open, file));
            }
        }
        responses
    }
}

/// `tests` has the checks and the verdicts of each replay.
fn refuse_edits_that_fail(
    runner: &Runner,
    replays: &[&Replay],
    tests: &mut [(&[Check], &mut Verdicts)],
) -> Result<()> {
    let mut new = Vec::new();
    for (test, (checks, verdicts)) in tests.iter().enumerate() {
        for (&index, verdict) in verdicts.iter() {
            let sources = verdict.iter().flat_map(|edit| &edit.checks);
            new.extend(sources.map(|source| (test, index, checks[index].rewritten(source))));
        }
    }
    let valid = new.iter().filter_map(|(test, _, check)| Some((replays[*test], check.as_ref()?)));
    let mut passes = runner.passes(&Vec::from_iter(valid))?.into_iter();
    for (test, index, check) in new {
        if check.is_none() || passes.next() != Some(Some(true)) {
            tests[test].1.insert(index, Err(Refusal::NoEdit));
        }
    }
    Ok(())
}
