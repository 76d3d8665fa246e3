//! `report badges`: coverage in the Shields endpoint format.

use std::collections::HashSet;

use serde_json::json;

use crate::artifact::openapi::Coverage;
use crate::artifact::policy::EffectivePolicy;
use crate::artifact::run::RunReport;
use crate::artifact::traceability::Traceability;

/// Each badge's file name and text.
pub fn build(
    run: &RunReport,
    policy: &EffectivePolicy,
    operations: &Coverage,
    stories: &Traceability,
) -> [(&'static str, String); 3] {
    let applied: HashSet<_> = run.tests.iter().flat_map(|row| &row.rule_ids).collect();
    let gates = policy.gates.iter().filter(|it| applied.contains(&it.gate.id)).count();
    let Coverage { covered_operations, total_operations, .. } = *operations;
    let linked =
        HashSet::<_>::from_iter(stories.stories.iter().flat_map(|it| &it.test_paths)).len();
    [
        ("policy-gates.json", badge("policy gates", gates, policy.gates.len())),
        ("openapi-operations.json", badge("openapi ops", covered_operations, total_operations)),
        ("story-traceability.json", badge("story links", linked, linked + stories.findings.len())),
    ]
}

fn badge(label: &str, covered: usize, total: usize) -> String {
    let percent = (100.0 * covered as f64 / total as f64).round_ties_even() as u64;
    let color = match percent {
        _ if total == 0 => "lightgrey",
        90.. => "brightgreen",
        75.. => "green",
        50.. => "yellow",
        1.. => "orange",
        0 => "red",
    };
    let share = if total == 0 { "n/a".into() } else { format!("{percent}%") };
    let message = format!("{covered}/{total} ({share})");
    format!(
        "{:#}\n",
        json!({"color": color, "label": label, "message": message, "schemaVersion": 1})
    )
}

#[test]
fn halves_round_to_even_and_nothing_is_no_percentage() {
    for (covered, total, message, color) in [
        (0, 0, "0/0 (n/a)", "lightgrey"),
        (0, 3, "0/3 (0%)", "red"),
        (1, 8, "1/8 (12%)", "orange"),
        (5, 8, "5/8 (62%)", "yellow"),
        (7, 8, "7/8 (88%)", "green"),
        (9, 10, "9/10 (90%)", "brightgreen"),
    ] {
        let badge: serde_json::Value = serde_json::from_str(&badge("a", covered, total)).unwrap();
        assert_eq!([&badge["message"], &badge["color"]], [message, color]);
    }
}
