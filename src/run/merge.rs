//! Joins the run reports of all the shards of one run.

use std::collections::BTreeMap;

use super::{ReportFormat, stage_reports};
use crate::artifact;
use crate::artifact::run::{LATEST_RUN_PATH, RunReport, Summary};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{ChangeSet, Project};

/// Writes the joined report in every format, and returns it with the paths written.
pub fn merge_shards(project: &Project, paths: &[String]) -> Result<(RunReport, Vec<&'static str>)> {
    let mut shards = BTreeMap::<usize, (&str, RunReport)>::new();
    let mut run = None;
    for path in paths {
        let report: RunReport = artifact::load(project, path)?;
        let Some(shard) = report.shard.clone() else {
            return Err(Diagnostic::new(
                format!("{path} is not the report of a shard"),
                "write it with `entroping run --shard I/N --report json`",
            ));
        };
        let identity = (
            report.project.clone(),
            report.environment.clone(),
            shard.total,
            shard.selection_sha256,
        );
        let (first, expected) = run.get_or_insert((path, identity.clone()));
        if identity != *expected || !(1..=shard.total).contains(&shard.index) {
            return Err(Diagnostic::new(
                format!("{path} and {first} are not shards of the same run"),
                "run every shard on the same commit, with the same environment, selection and N",
            ));
        }
        if let Some((other, _)) = shards.insert(shard.index, (path, report)) {
            return Err(Diagnostic::new(
                format!("shard {}/{} comes twice: {other} and {path}", shard.index, shard.total),
                "give each shard once",
            ));
        }
    }
    let (_, (name, environment, total, _)) = run.ok_or_else(|| {
        Diagnostic::usage("there is nothing to merge", "name the shards' reports")
    })?;
    if let Some(index) = (1..=total).find(|index| !shards.contains_key(index)) {
        return Err(Diagnostic::new(
            format!("shard {index}/{total} is missing; {} of {total} were given", shards.len()),
            "check that its job ran and kept reports/run-latest.json",
        ));
    }

    let (mut tests, mut selected, mut fail_fast, mut generated_at) =
        (Vec::new(), 0, false, String::new());
    for (_, report) in shards.into_values() {
        let schedule = report.summary.schedule;
        selected = schedule
            .map_or(report.tests.len(), |schedule| schedule.selected)
            .saturating_add(selected);
        fail_fast |= schedule.is_some_and(|schedule| schedule.fail_fast);
        generated_at = generated_at.max(report.generated_at);
        tests.extend(report.tests);
    }
    tests.sort_by(|one, other| one.path.cmp(&other.path));
    let summary = Summary::of(&tests, selected, fail_fast);
    let merged =
        RunReport { project: name, environment, generated_at, summary, tests, shard: None };
    let mut changes = ChangeSet::default();
    changes.write(LATEST_RUN_PATH, artifact::to_json(&merged));
    let formats = [ReportFormat::Json, ReportFormat::Junit, ReportFormat::Html];
    let written = stage_reports(&merged, formats.into_iter(), &mut changes);
    changes.apply(project)?;
    Ok((merged, written))
}
