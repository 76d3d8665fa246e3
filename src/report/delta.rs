//! `report delta`: what changed between two runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::artifact::Verdict;
use crate::artifact::delta::{
    Changes, DeltaSide, DeltaSummary, FailureDelta, GateDelta, LatencyDelta, RunDelta,
};
use crate::artifact::run::{RunReport, Status, TestRow};
use crate::document::{Document, Text};
use crate::terminal::count;

/// Nearly every test differs by a millisecond or two, and a PR comment has no room for them.
const LATENCIES_SHOWN: usize = 10;

pub fn build(base: &RunReport, current: &RunReport) -> RunDelta {
    let mut pairs = BTreeMap::<&str, [Option<&TestRow>; 2]>::new();
    for (side, run) in [base, current].into_iter().enumerate() {
        for row in &run.tests {
            pairs.entry(&row.path).or_default()[side] = Some(row);
        }
    }
    let mut changes = Changes::default();
    for (path, [before, after]) in pairs {
        add_failure(&mut changes, path, before, after);
        if let Some((before, after)) = before.zip(after) {
            changes.latency_deltas.extend(latency(before, after));
            changes.policy_gate_deltas.extend(gates(before, after));
        }
    }
    let summary = DeltaSummary {
        base_total: base.tests.len(),
        current_total: current.tests.len(),
        added_failures: changes.added_failures.len(),
        resolved_failures: changes.resolved_failures.len(),
        changed_failures: changes.changed_failures.len(),
        unchanged_failures: changes.unchanged_failures.len(),
        latency_deltas: changes.latency_deltas.len(),
        policy_gate_deltas: changes.policy_gate_deltas.len(),
    };
    let [base, current] = [base, current].map(|run| DeltaSide {
        project: run.project.clone(),
        environment: run.environment.clone(),
        generated_at: run.generated_at.clone(),
        total: run.tests.len(),
    });
    let is_worse = summary.added_failures + summary.changed_failures > 0;
    let status = Verdict::failing_if(is_worse);
    RunDelta { status, base, current, summary, changes }
}

fn add_failure(
    changes: &mut Changes,
    path: &str,
    before: Option<&TestRow>,
    after: Option<&TestRow>,
) {
    let list = match (before.filter(|row| !row.passed()), after) {
        (None, Some(new)) if !new.passed() => &mut changes.added_failures,
        (None, _) => return,
        (Some(_), None) => &mut changes.missing_failures,
        (Some(_), Some(new)) if new.passed() => &mut changes.resolved_failures,
        (Some(old), Some(new)) => {
            let is_same = (old.status, old.exit_code) == (new.status, new.exit_code)
                && gates(old, new).is_none();
            if is_same { &mut changes.unchanged_failures } else { &mut changes.changed_failures }
        }
    };
    let rule_ids = |row: Option<&TestRow>| row.map(|row| row.rule_ids.clone()).unwrap_or_default();
    list.push(FailureDelta {
        path: path.into(),
        base_status: before.map(|row| row.status),
        current_status: after.map(|row| row.status),
        base_exit_code: before.map(|row| row.exit_code),
        current_exit_code: after.map(|row| row.exit_code),
        base_rule_ids: rule_ids(before),
        current_rule_ids: rule_ids(after),
    });
}

fn latency(before: &TestRow, after: &TestRow) -> Option<LatencyDelta> {
    let delta_ms = after.duration_ms.checked_signed_diff(before.duration_ms)?;
    (delta_ms != 0).then(|| LatencyDelta {
        path: after.path.clone(),
        base_duration_ms: before.duration_ms,
        current_duration_ms: after.duration_ms,
        delta_ms,
    })
}

fn gates(before: &TestRow, after: &TestRow) -> Option<GateDelta> {
    let [old, new] = [before, after].map(|row| BTreeSet::from_iter(&row.rule_ids));
    (old != new).then(|| GateDelta {
        path: after.path.clone(),
        added_rule_ids: new.difference(&old).copied().cloned().collect(),
        resolved_rule_ids: old.difference(&new).copied().cloned().collect(),
    })
}

impl Report for RunDelta {
    fn document(&self) -> Document {
        let Self { summary, changes, .. } = self;

        let mut document = Document::new(format!("Run delta: {}", self.status));
        document.paragraph(format!(
            "{} added, {} changed, {} resolved, {} unchanged.",
            count(summary.added_failures, "failure"),
            summary.changed_failures,
            summary.resolved_failures,
            summary.unchanged_failures
        ));
        let rows = [("Base", &self.base), ("Current", &self.current)].map(|(name, run)| {
            let [project, environment, time] =
                [&run.project, &run.environment, &run.generated_at].map(Text::from);
            [name.into(), project, environment, time, Text::figure(run.total)]
        });
        document.table(["Run", "Project", "Environment", "Time", "Tests"], rows);
        for (heading, failures) in [
            ("Added failures", &changes.added_failures),
            ("Changed failures", &changes.changed_failures),
            ("Resolved failures", &changes.resolved_failures),
            ("Failed before, and not run now", &changes.missing_failures),
            ("Unchanged failures", &changes.unchanged_failures),
        ] {
            let rows = failures.iter().map(|it| {
                let base = result(it.base_status, it.base_exit_code);
                [Text::code(&it.path), base, result(it.current_status, it.current_exit_code)]
            });
            document.section(heading, ["Test", "Base", "Current"], rows);
        }
        let rows = changes.policy_gate_deltas.iter().map(|it| {
            [
                Text::code(&it.path),
                Text::codes(&it.added_rule_ids),
                Text::codes(&it.resolved_rule_ids),
            ]
        });
        document.section("Policy gates", ["Test", "Now applied", "No longer applied"], rows);

        let mut latencies = Vec::from_iter(&changes.latency_deltas);
        latencies.sort_by_key(|latency| Reverse(latency.delta_ms.unsigned_abs()));
        let rows = latencies.iter().take(LATENCIES_SHOWN).map(|it| {
            let [base, current] = [it.base_duration_ms, it.current_duration_ms].map(Text::figure);
            [Text::code(&it.path), base, current, Text::figure(format!("{:+}", it.delta_ms))]
        });
        let headers = ["Test", "Base (ms)", "Current (ms)", "Change (ms)"];
        document.section("Largest latency changes", headers, rows);
        document
    }
}

fn result(status: Option<Status>, exit_code: Option<i32>) -> Text {
    match status.zip(exit_code) {
        None => "not run".into(),
        Some((Status::Passed, _)) => "passed".into(),
        Some((status, code)) => format!("{status} (exit {code})").into(),
    }
}
