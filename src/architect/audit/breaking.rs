//! What changed in a spec, and whether it breaks a client.

use std::collections::{BTreeSet, HashMap};

use super::shapes::{self, Difference};
use crate::architect::changes::{Changes, Fate};
use crate::artifact::Severity::{Error, Info, Warning};
use crate::artifact::openapi::{BreakingDiff, Change, ChangeCounts, Finding};
use crate::artifact::{Severity, Verdict};
use crate::hurl::TestFile;
use crate::openapi::{Direction, Media, Operation, Outline, Place, Spec, route_shape};

/// A code after `OPENAPI_`, its severity, and its meaning.
type Rule = (&'static str, Severity, &'static str);
type Hit = (Rule, String);

const ADDED: Rule = ("OPERATION_ADDED", Info, "The operation is new.");
const REMOVED: Rule = ("OPERATION_REMOVED", Error, "The operation is gone.");
const RENAMED: Rule = ("OPERATION_RENAMED", Warning, "The operation has another id.");
const MODIFIED: Rule =
    ("OPERATION_MODIFIED", Warning, "The operation changed in a way that no rule covers.");
const METHOD: Rule = ("METHOD_CHANGED", Error, "The method changed.");
const PATH: Rule = ("PATH_CHANGED", Error, "The path changed.");
const STATUS: [Rule; 2] = [
    ("RESPONSE_STATUS_ADDED", Info, "A response is new."),
    ("RESPONSE_STATUS_REMOVED", Error, "A response is gone."),
];
const PARAMETER: [Rule; 2] = [
    ("REQUIRED_PARAMETER_ADDED", Error, "A parameter is now required."),
    ("REQUIRED_PARAMETER_REMOVED", Info, "A parameter is no longer required."),
];
const BODY: [Rule; 2] = [
    ("REQUIRED_BODY_ADDED", Error, "A body is now required."),
    ("REQUIRED_BODY_REMOVED", Info, "A body is no longer required."),
];
const BODY_FIELD_ADDED: Rule =
    ("REQUIRED_BODY_FIELD_ADDED", Error, "A field of the body is now required.");
const BODY_FIELD_REMOVED: Rule =
    ("REQUIRED_BODY_FIELD_REMOVED", Info, "A field of the body is no longer required.");
const INPUT_NARROWED: Rule =
    ("REQUEST_VALUE_NARROWED", Error, "A type or an enum value is no longer accepted.");
const SCHEMA_TYPE: Rule = ("RESPONSE_SCHEMA_TYPE_CHANGED", Error, "The response has another type.");
const FIELD_TYPE: Rule =
    ("RESPONSE_FIELD_TYPE_CHANGED", Error, "A field of the response has another type.");
const FIELD_REMOVED: Rule = ("RESPONSE_FIELD_REMOVED", Error, "A field of the response is gone.");
const FIELD_OPTIONAL: Rule =
    ("RESPONSE_REQUIRED_FIELD_REMOVED", Error, "A field of the response is no longer promised.");
const UNANALYZED: Rule =
    ("RESPONSE_SCHEMA_UNANALYZED", Warning, "The response has a $ref that leads nowhere.");

pub fn diff(base: Option<&Spec>, spec: &Spec, reference: &str, tests: &[TestFile]) -> BreakingDiff {
    let Changes { current, removed } = Changes::between(base, spec);
    let mut tests_of = HashMap::<_, Vec<_>>::new();
    for test in tests {
        tests_of.entry(test.metadata.get("operation_id")).or_default().push(&test.path);
    }
    let (mut summary, mut findings) =
        (ChangeCounts { removed: removed.len(), ..Default::default() }, Vec::new());
    let mut report = |operation: &Operation, old: Option<&Operation>, hits: Vec<Hit>| {
        let linked =
            old.into_iter().chain([operation]).filter_map(|it| tests_of.get(&Some(&it.id)));
        let test_paths: BTreeSet<_> = linked.flatten().map(|path| path.to_string()).collect();
        findings.extend(hits.into_iter().map(|hit| change(operation, old, hit, &test_paths)));
    };
    let mut known = Compared::new();
    for (operation, fate) in current {
        let mut compared = |old| {
            base.map_or_else(Vec::new, |base| compare((base, old), (spec, operation), &mut known))
        };
        let (count, old, hits) = match fate {
            Fate::Unchanged => (&mut summary.unchanged, None, Vec::new()),
            Fate::Added => (&mut summary.added, None, vec![(ADDED, String::new())]),
            Fate::Renamed(old) => (
                &mut summary.renamed,
                Some(old),
                [vec![(RENAMED, old.id.clone())], compared(old)].concat(),
            ),
            Fate::Modified(old) => {
                let hits = Some(compared(old)).filter(|hits| !hits.is_empty());
                (
                    &mut summary.modified,
                    Some(old),
                    hits.unwrap_or_else(|| vec![(MODIFIED, String::new())]),
                )
            }
        };
        *count += 1;
        report(operation, old, hits);
    }
    removed.into_iter().for_each(|old| report(old, Some(old), vec![(REMOVED, String::new())]));
    let count = |severity| findings.iter().filter(|it| it.finding.severity == severity).count();
    [summary.breaking_findings, summary.warnings, summary.informational] =
        [Error, Warning, Info].map(count);
    let status = Verdict::failing_if(summary.breaking_findings > 0);
    BreakingDiff { status, base_ref: Some(reference.into()), summary, findings }
}

/// By the text of the old and the new schema. Most answers are one of a few `$ref`s.
type Compared = HashMap<[String; 2], Vec<(Difference, String)>>;
type Labels = fn(&Operation) -> BTreeSet<String>;
type Revision<'a> = (&'a Spec, &'a Operation);

fn compare(old: Revision<'_>, new: Revision<'_>, known: &mut Compared) -> Vec<Hit> {
    let mut hits = Vec::new();
    let path = |(spec, operation): Revision<'_>| spec.base_path() + &operation.path;
    if old.1.method != new.1.method {
        hits.push((METHOD, format!("{}->{}", old.1.method, new.1.method)));
    }
    if route_shape(&path(old)) != route_shape(&path(new)) {
        hits.push((PATH, format!("{}->{}", path(old), path(new))));
    }
    let sets: [(_, Labels); 3] = [
        (STATUS, |it| {
            it.responses.iter().map(|it| it.status.replace("DEFAULT", "default")).collect()
        }),
        (PARAMETER, |it| {
            let required = it.parameters.iter().filter(|it| it.required && it.place != Place::Path);
            required.map(|it| it.label()).collect()
        }),
        (BODY, |it| it.requires_body.then(String::new).into_iter().collect()),
    ];
    for ([added, removed], set_of) in sets {
        let (before, after) = (set_of(old.1), set_of(new.1));
        hits.extend(after.difference(&before).map(|it| (added, it.clone())));
        hits.extend(before.difference(&after).map(|it| (removed, it.clone())));
    }
    hits.extend(inputs(old, new));
    hits.extend(answers(old, new, known));
    hits
}

fn inputs(old: Revision<'_>, new: Revision<'_>) -> Vec<Hit> {
    let mut hits = Vec::new();
    for now in &new.1.parameters {
        let Some(before) = old.1.parameters.iter().find(|it| it.label() == now.label()) else {
            continue;
        };
        let differences = shapes::compare(
            &outline(old.0, &before.value),
            &outline(new.0, &now.value),
            Direction::Request,
        );
        if differences.iter().any(|(it, _)| *it == Difference::Type) {
            hits.push((INPUT_NARROWED, now.label()));
        }
    }
    let (Some(before), Some(now)) =
        (old.1.json_body().or(old.1.body.first()), new.1.json_body().or(new.1.body.first()))
    else {
        return hits;
    };
    let differences =
        shapes::compare(&outline(old.0, before), &outline(new.0, now), Direction::Request);
    hits.extend(differences.into_iter().filter_map(|(difference, field)| match difference {
        Difference::NowRequired => Some((BODY_FIELD_ADDED, field)),
        Difference::NoLongerRequired => Some((BODY_FIELD_REMOVED, field)),
        Difference::Type => Some((INPUT_NARROWED, format!("body:{field}"))),
        Difference::Gone | Difference::Unknown => None,
    }));
    hits
}

fn answers(old: Revision<'_>, new: Revision<'_>, known: &mut Compared) -> Vec<Hit> {
    let mut hits = Vec::new();
    for response in &new.1.responses {
        let before = old.1.responses.iter().find(|it| it.status == response.status);
        let Some(before) = before.and_then(|it| it.json()) else { continue };
        let place = format!("{}:{}", response.status.replace("DEFAULT", "default"), before.name);
        let differences = match response.json() {
            Some(now) => known
                .entry([before, now].map(|it| it.schema.to_string()))
                .or_insert_with(|| {
                    shapes::compare(
                        &outline(old.0, before),
                        &outline(new.0, now),
                        Direction::Response,
                    )
                })
                .clone(),
            None => vec![(Difference::Type, String::new())],
        };
        hits.extend(differences.into_iter().filter_map(|(difference, field)| {
            let rule = match difference {
                Difference::Type if field.is_empty() => SCHEMA_TYPE,
                Difference::Type => FIELD_TYPE,
                Difference::Gone => FIELD_REMOVED,
                Difference::NoLongerRequired => FIELD_OPTIONAL,
                Difference::Unknown => UNANALYZED,
                Difference::NowRequired => return None,
            };
            Some((rule, format!("{place}:{}", if field.is_empty() { "schema" } else { &field })))
        }));
    }
    hits
}

fn outline<'a>(spec: &'a Spec, media: &'a Media) -> Outline<'a> {
    Outline::of([spec.schema(&media.schema)])
}

fn change(
    operation: &Operation,
    old: Option<&Operation>,
    hit: Hit,
    test_paths: &BTreeSet<String>,
) -> Change {
    let ((code, severity, message), evidence) = hit;
    Change {
        finding: Finding {
            code: format!("OPENAPI_{code}"),
            severity,
            operation_id: operation.id.clone(),
            method: operation.method.clone(),
            path: operation.path.clone(),
            message: message.into(),
        },
        base_operation_id: old.map(|it| it.id.clone()),
        base_method: old.map(|it| it.method.clone()),
        base_path: old.map(|it| it.path.clone()),
        evidence: Some(evidence).filter(|it| !it.is_empty()).into_iter().collect(),
        test_paths: test_paths.iter().cloned().collect(),
    }
}
