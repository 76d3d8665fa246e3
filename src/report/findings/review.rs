//! `report review-summary`: a run and its findings as one comment for a reviewer.

use super::{Finding, Findings, level};
use crate::artifact::Severity;
use crate::artifact::run::{RunReport, TestRow};
use crate::document::{Document, Text};
use crate::terminal::count;

/// Keeps it within the size of a PR comment.
const FINDINGS_SHOWN: usize = 100;

pub fn document(run: Option<&RunReport>, findings: &Findings) -> Document {
    let has = |severity| findings.list.iter().any(|finding| finding.severity == severity);
    let is_doubtful = |run: &RunReport| {
        run.tests.iter().any(TestRow::is_flaky) || run.gate_tallies().iter().any(|it| it.failed > 0)
    };
    let verdict = match run {
        _ if has(Severity::Error) => "fail",
        Some(run) if !has(Severity::Warning) && !is_doubtful(run) => "pass",
        _ => "attention",
    };
    let mut document = Document::new(format!("Entroping review: {verdict}"));
    document.paragraph(
        run.map_or("There is no run report, so test results are not counted.".into(), headline),
    );
    let rows = findings.list.iter().take(FINDINGS_SHOWN).map(row);
    document.section("Findings", ["Level", "Where", "Rule", "What"], rows);
    if let rest @ 1.. = findings.list.len().saturating_sub(FINDINGS_SHOWN) {
        document.paragraph(Text::prose(&format!("`entroping report sarif` lists {rest} more.")));
    }
    if let Some(run) = run {
        describe(&mut document, run);
    }
    let rows = findings.inputs.iter().map(|input| {
        let missing = || Text::from("missing; ") + Text::code(input.made_by) + " writes it";
        [Text::code(&input.path), if input.is_present { "read".into() } else { missing() }]
    });
    document.section("Inputs", ["File", "State"], rows);
    document
}

fn headline(run: &RunReport) -> Text {
    let summary = &run.summary;
    let mut counts = format!(": {} passed, {} failed", summary.passed, summary.failed);
    if let Some(schedule) = summary.schedule.filter(|it| it.not_scheduled > 0) {
        counts += &format!(", {} not run", schedule.not_scheduled);
    }
    let place = Text::from(&run.project) + " in environment " + Text::code(&run.environment);
    place + counts + format!(", at {}.", run.generated_at)
}

fn row(finding: &Finding) -> [Text; 4] {
    let place = finding.path.iter().map(|path| format!("{path}:{}", finding.line));
    let mut lines = finding.message.lines().filter(|line| !line.trim().is_empty());
    let first = Text::prose(lines.next().unwrap_or_default());
    let what = lines.fold(first, |text, line| text + " " + Text::code(line.trim()));
    let rule = finding.rule.title().replace("Entroping ", "");
    [level(finding.severity).into(), Text::codes(place), rule.into(), what]
}

fn describe(document: &mut Document, run: &RunReport) {
    let rows = run.gate_tallies().into_iter().map(|gate| {
        let [passed, failed, unjudged] =
            [gate.passed, gate.failed, gate.unjudged].map(Text::figure);
        [Text::code(gate.id), gate.enforcement.to_string().into(), passed, failed, unjudged]
    });
    document.section("Gates", ["Gate", "Enforcement", "Passed", "Failed", "Not judged"], rows);

    let rows = run.tests.iter().filter(|row| row.retry.retry_count > 0).map(|row| {
        let attempts = row.retry.attempts.iter().map(|attempt| attempt.status.to_string());
        let attempts = Vec::from_iter(attempts).join(", ");
        let result = format!(
            "{} after {}{}",
            row.status,
            count(row.retry.retry_count + 1, "attempt"),
            if row.retry.unstable { ", unstable" } else { "" }
        );
        [Text::code(&row.path), Text::figure(row.retry.retry_count), attempts.into(), result.into()]
    });
    document.section("Retries", ["Test", "Retries", "Attempts", "Result"], rows);

    let rows = run.tests.iter().flat_map(|row| &row.known_failures).map(|known| {
        let [issue, expires, reason] =
            [&known.issue_id, &known.expires, &known.reason].map(Text::from);
        [Text::code(&known.test), Text::code(&known.rule_id), issue, expires, reason]
    });
    document.section(
        "Known failures",
        ["Test", "Gate skipped", "Issue", "Expires", "Reason"],
        rows,
    );
}
