//! A run for `accept`: it goes on after differing values, tries nothing twice and writes no report.

use super::schedule::{self, Limits};
use super::{Observer, Plan, explain, rows};
use crate::artifact::run::Status;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::{Outcome, Runner};
use crate::project::Project;
use crate::service::Service;

/// An outcome for each of the plan's tests, and the runner that knows their secrets.
pub fn trial(
    project: &Project,
    plan: &Plan<'_>,
    observer: &mut dyn Observer,
) -> Result<(Runner, Vec<Outcome>)> {
    if let Some(reason) = plan.no_match() {
        return Err(reason);
    }
    if let Some((test, reason)) = plan.tests.iter().find_map(|it| Some((it, it.blocked_reason()?)))
    {
        return Err(Diagnostic::new(
            format!("{} is blocked, so nothing was sent: {reason}", test.file.path),
            "accept against a copy of the service that may be written to, or select other tests",
        ));
    }
    plan.require_variables()?;
    let mut runner = plan.runner(project)?;
    (runner.keeps_going, runner.keeps_exchanges) = (true, true);
    let service = Service::start(
        project,
        &plan.options.service,
        &runner,
        &plan.variables,
        plan.is_protected,
    )?;
    observer.planned(plan);

    let jobs = Vec::from_iter(plan.tests.iter().map(|test| test.job()));
    let limits = Limits { workers: plan.workers(), retries: 0, fail_fast: false };
    let mut finished = Vec::new();
    let execute =
        |batch: &[usize]| service.run(&Vec::from_iter(batch.iter().map(|&index| &jobs[index])));
    schedule::run(&vec![0; jobs.len()], &limits, execute, |index, mut attempts| {
        let timeout_ms = plan.policy.settings.timeout.get();
        observer.finished(&rows::executed(&plan.tests[index], timeout_ms, &attempts));
        attempts
            .iter_mut()
            .filter(|it| it.status == Status::Passed)
            .for_each(|it| it.replay = None);
        finished.extend(attempts.into_iter().map(|outcome| (index, outcome)));
        Ok(())
    })?;
    service.stop()?;
    finished.sort_by_key(|(index, _)| *index);
    for (index, outcome) in &mut finished {
        let file = plan.tests[*index].file;
        explain::explain(&runner, file, outcome, None);
        runner.redact(file, outcome);
    }
    Ok((runner, finished.into_iter().map(|(_, outcome)| outcome).collect()))
}
