//! `run`: select tests, plan them under the policy, execute the plan and write what happened.

mod drift;
mod explain;
mod journal;
mod merge;
mod options;
mod plan;
mod recorded;
mod rows;
mod schedule;
mod selection;
mod stale;
mod suite;
mod trial;

use std::time::Instant;

pub use drift::promote_baseline;
pub use explain::{is_conflict, line_diff};
pub use merge::merge_shards;
pub use options::{ReportFormat, RunOptions, Selector, Shard, TagExpression};
pub use plan::Plan;
pub use recorded::refused_responses;
pub use selection::Selection;
pub use suite::suite_names;
pub use trial::trial;

use self::drift::Baselines;
use self::journal::Journal;
use self::schedule::Limits;
use crate::artifact::drift::{BaselineTest, CANDIDATE_PATH, DRIFT_REPORT_PATH, DriftReport};
use crate::artifact::events::{EVENTS_PATH, Event};
use crate::artifact::run::{
    HTML_REPORT_PATH, JSON_REPORT_PATH, JUNIT_REPORT_PATH, LATEST_RUN_PATH, RunReport, Status,
    Summary, TestRow,
};
use crate::artifact::{self, html, junit};
use crate::diagnostic::{Diagnostic, Result};
use crate::policy::Policy;
use crate::process;
use crate::project::{ChangeSet, Project};
use crate::service::{Service, ServiceOptions};

/// Follows a run as it happens.
pub trait Observer {
    fn planned(&mut self, plan: &Plan<'_>);
    fn finished(&mut self, row: &TestRow);
}

pub enum Conclusion {
    NoMatch(Diagnostic),
    Finished(Box<Finished>),
}

pub struct Finished {
    pub report: RunReport,
    pub drift: Option<DriftReport>,
    /// The reports that were asked for and written.
    pub written: Vec<&'static str>,
    /// No test failed, and no drift was found that `--drift-check` forbids.
    pub passed: bool,
    /// Why the run was cut short, if the service or its reset failed.
    pub service_fault: Option<Diagnostic>,
}

pub fn run(
    project: &Project,
    options: &RunOptions,
    observer: &mut dyn Observer,
) -> Result<Conclusion> {
    let started = Instant::now();
    // Outside a project there is nowhere to keep a log.
    let source = Policy::source(project).map_err(|error| abandon(project, error))?;
    let mut journal = Journal::begin(project)?;
    let filters = options.filters();
    journal.record(Event::RunStarted {
        environment: options.environment_name(),
        tag_filters: filters.tag_filters,
        tag_expression: filters.tag_expression,
        operation_ids: filters.operation_ids,
        changed_from: filters.changed_from,
        report_formats: options.report_names(),
        parallel: options.parallel,
        fail_fast: options.fail_fast,
        drift_check: options.drift_check,
    })?;
    // Removing them first also covers a run that is killed, and refuses a path that is not safe.
    let mut requested = options.reports.iter().flat_map(|format| format.paths());
    let conclusion = requested.try_for_each(|path| stale::remove(project, path)).and_then(|()| {
        let policy = Policy::from_file(project, &source)?;
        let selection = Selection::of(project, options)?;
        let plan = Plan::new(project, options, &policy, &selection)?;
        Execution { project, plan: &plan, journal: &mut journal, observer, service_fault: None }
            .conclude()
    });
    let (status, exit_code, rows) = match &conclusion {
        Ok(Conclusion::NoMatch(_)) => {
            if options.ci {
                stale::remove_all(project);
            }
            ("no_match", None, &[][..])
        }
        Ok(Conclusion::Finished(run)) => {
            let is_blocked = run.report.tests.iter().any(|row| row.status == Status::Blocked);
            let status = if is_blocked {
                "blocked"
            } else if run.passed {
                "passed"
            } else {
                "failed"
            };
            (status, Some(u8::from(!run.passed)), &run.report.tests[..])
        }
        Err(error) => {
            record_error(project, &mut journal, error)?;
            ("error", Some(1), &[][..])
        }
    };
    let Summary { total, passed, failed, .. } = Summary::of(rows, rows.len(), false);
    let duration_ms = started.elapsed().as_millis() as u64;
    journal.record(Event::RunCompleted {
        status,
        exit_code,
        duration_ms,
        total,
        passed,
        failed,
    })?;
    conclusion
}

/// Replaces an earlier run's log and reports when this one cannot even start. Returns `error`.
pub fn abandon(project: &Project, error: Diagnostic) -> Diagnostic {
    if project.path(EVENTS_PATH).exists()
        && let Ok(mut journal) = Journal::begin(project)
    {
        let _ = record_error(project, &mut journal, &error);
    }
    error
}

fn record_error(project: &Project, journal: &mut Journal, error: &Diagnostic) -> Result<()> {
    stale::remove_all(project);
    let error_type = if process::is_interrupted() { "Interrupted" } else { "RunError" };
    journal.record(Event::RunError { error_type, message: error.to_string() })
}

/// Adds the report in each of these formats to `changes`, and gives their paths.
fn stage_reports(
    report: &RunReport,
    formats: impl Iterator<Item = ReportFormat>,
    changes: &mut ChangeSet,
) -> Vec<&'static str> {
    let stage = |format| {
        let (path, text) = match format {
            ReportFormat::Json => (JSON_REPORT_PATH, artifact::to_json(report)),
            ReportFormat::Junit => (JUNIT_REPORT_PATH, junit::render(report)),
            ReportFormat::Html => (HTML_REPORT_PATH, html::render(report)),
            ReportFormat::Drift => return None,
        };
        changes.write(path, text);
        Some(path)
    };
    formats.filter_map(stage).collect()
}

struct Execution<'a> {
    project: &'a Project,
    plan: &'a Plan<'a>,
    journal: &'a mut Journal,
    observer: &'a mut dyn Observer,
    service_fault: Option<Diagnostic>,
}

impl Execution<'_> {
    fn conclude(mut self) -> Result<Conclusion> {
        let Self { project, plan, .. } = self;
        if let Some(reason) = plan.no_match() {
            let discovered_count = plan.selection.discovered;
            let message = &reason.to_string();
            self.journal.record(Event::SelectionNoMatch {
                message,
                selected_count: 0,
                skipped_count: discovered_count,
                discovered_count,
            })?;
            return Ok(Conclusion::NoMatch(reason));
        }
        for test in &plan.tests {
            let (path, metadata) = (&test.file.path, &test.file.metadata);
            let operation_id = metadata.get("operation_id");
            self.journal.record(Event::TestSelected {
                path,
                tags: &metadata.tags,
                operation_id,
                rule_ids: test.rule_ids(),
            })?;
        }
        let timeout_ms = plan.policy.settings.timeout.get();
        let blocked: Vec<_> =
            plan.tests.iter().filter_map(|test| rows::blocked(test, timeout_ms)).collect();
        if !blocked.is_empty() {
            blocked.iter().try_for_each(|row| self.journal.record_result(row))?;
            return self.publish(blocked, None);
        }
        plan.require_variables()?;
        let baselines = plan.options.wants_drift().then(|| Baselines::load(project)).transpose()?;
        let (rows, observed): (Vec<_>, Vec<_>) = self.execute()?.into_iter().unzip();
        let observed = observed.into_iter().flatten().collect();
        let was_skipped = |row: &TestRow| row.passed() && row.response.is_none();
        if plan.options.ci && !rows.is_empty() && rows.iter().all(was_skipped) {
            return Err(Diagnostic::new(
                "every request was skipped, so nothing was tested",
                "check the tests' `skip` and `repeat` options, and the variables that they use",
            ));
        }
        // Tests that met a broken service say nothing about drift.
        let baselines = baselines.filter(|_| self.service_fault.is_none());
        self.publish(rows, baselines.map(|baselines| (baselines, observed)))
    }

    /// In path order.
    fn execute(&mut self) -> Result<Vec<(TestRow, Option<BaselineTest>)>> {
        let Plan { options, policy, tests, variables, is_protected, .. } = self.plan;
        let timeout_ms = policy.settings.timeout.get();
        let mut runner = self.plan.runner(self.project)?;
        runner.body_shape = options.wants_drift().then_some(drift::shape::of);
        runner.keeps_going = options.keep_going;
        // An empty shard needs no service.
        let wanted = if tests.is_empty() { &ServiceOptions::default() } else { &options.service };
        let service = Service::start(self.project, wanted, &runner, variables, *is_protected)?;
        self.observer.planned(self.plan);

        let jobs: Vec<_> = tests.iter().map(|test| test.job()).collect();
        let limits = Limits {
            workers: self.plan.workers(),
            retries: policy.settings.retry as usize,
            fail_fast: options.fail_fast,
        };
        let (mut finished, accept) = (Vec::new(), options.accept_command());
        let execute =
            |batch: &[usize]| service.run(&Vec::from_iter(batch.iter().map(|&index| &jobs[index])));
        let stages: Vec<_> = tests.iter().map(|test| test.file.metadata.stage()).collect();
        let scheduled = schedule::run(&stages, &limits, execute, |index, mut attempts| {
            if let Some(last) = attempts.last_mut() {
                explain::explain(&runner, tests[index].file, last, Some(&accept));
            }
            // A run may have thousands of failed tests, each with whole responses.
            attempts.iter_mut().for_each(|it| (it.exchanges, it.replay) = Default::default());
            let row = rows::executed(&tests[index], timeout_ms, &attempts);
            finished.push((index, attempts));
            self.observer.finished(&row);
            self.journal.record_result(&row)
        });
        self.service_fault = match scheduled {
            Ok(()) => service.stop().err(),
            Err(error) if service.has_failed() && !process::is_interrupted() => Some(error),
            Err(error) => return Err(error),
        };
        finished.sort_by_key(|(index, _)| *index);
        let conclude = |(index, mut attempts): (usize, Vec<_>)| {
            let test: &plan::Planned<'_> = &tests[index];
            // A later test may have shown that a value in this one's failure is a secret.
            runner.redact(test.file, attempts.last_mut()?);
            let row = rows::executed(test, timeout_ms, &attempts);
            let observed = drift::observe(&row, attempts.pop()?);
            Some((row, Some(observed)))
        };
        let mut results = Vec::from_iter(finished.into_iter().filter_map(conclude));
        if let Some(fault) = &self.service_fault {
            let next = tests.iter().enumerate().find(|(index, test)| {
                results.get(*index).is_none_or(|(row, _)| row.path != test.file.path)
            });
            // The failure goes to the first test that did not run, or else to the last one.
            if let Some((index, test)) = next {
                results.insert(index, (test.blank_row(timeout_ms), None));
            }
            let (row, _) = &mut results[next.map_or(tests.len() - 1, |(index, _)| index)];
            rows::add_service_failure(row, fault);
            self.journal.record_result(row)?;
        }
        Ok(results)
    }

    fn publish(
        self,
        tests: Vec<TestRow>,
        drift: Option<(Baselines, Vec<BaselineTest>)>,
    ) -> Result<Conclusion> {
        let Plan { options, policy, selection, .. } = self.plan;
        let report = RunReport {
            project: policy.project.clone(),
            environment: options.environment_name().into(),
            generated_at: artifact::now(),
            summary: Summary::of(&tests, selection.files.len(), options.fail_fast),
            tests,
            shard: selection.shard.clone(),
        };
        let mut changes = ChangeSet::default();
        changes.write(LATEST_RUN_PATH, artifact::to_json(&report));
        let mut written = stage_reports(&report, options.reports.iter().copied(), &mut changes);
        let drift = drift.map(|(baselines, observed)| {
            let found = baselines.compare(self.project, &policy.settings, &report, &observed);
            if options.reports.contains(&ReportFormat::Drift) {
                changes.write(DRIFT_REPORT_PATH, artifact::to_json(&found));
                written.push(DRIFT_REPORT_PATH);
                if report.summary.failed == 0 {
                    changes.write(
                        CANDIDATE_PATH,
                        artifact::to_json(&baselines.candidate(self.project, &report, observed)),
                    );
                    written.push(CANDIDATE_PATH);
                } else {
                    // An older candidate could be promoted in the belief that it came from this run.
                    changes.remove(CANDIDATE_PATH);
                }
            }
            found
        });
        changes.apply(self.project)?;
        for &path in [LATEST_RUN_PATH].iter().chain(&written) {
            self.journal
                .record(Event::ArtifactWritten { path, artifact_type: artifact_type(path) })?;
        }
        let has_drifted =
            options.drift_check && drift.as_ref().is_some_and(|drift| !drift.findings.is_empty());
        let passed = report.summary.failed == 0 && !has_drifted;
        Ok(Conclusion::Finished(Box::new(Finished {
            report,
            drift,
            written,
            passed,
            service_fault: self.service_fault,
        })))
    }
}

fn artifact_type(path: &str) -> &'static str {
    match path {
        JSON_REPORT_PATH => "json-report",
        JUNIT_REPORT_PATH => "junit-report",
        HTML_REPORT_PATH => "html-report",
        DRIFT_REPORT_PATH => "drift-report",
        CANDIDATE_PATH => "drift-baseline-candidate",
        _ => "latest-run",
    }
}
