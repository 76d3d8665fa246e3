//! Follows the items of lists. A check finds its item by a position or by a field's value, so an
//! item that was renamed needs a new path, and one that was removed leaves its checks with nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use similar::TextDiff;

use super::edit::Edit;
use super::refusal::Refusal;
use super::response::{Actuals, Response};
use super::selector::{Path, resolved};
use super::value::exact;
use crate::analysis::body::Format;
use crate::diagnostic::Result;
use crate::hurl::write::{Predicate, Value};
use crate::hurl::{Check, Probe, Replay, Runner};

const REMOVED: &str = "the list is shorter, and no longer has this item";
const NO_MATCH: &str = "no item has this value now";
/// XPath gives a list's values one by one.
const MOST_XML_ITEMS: u64 = 500;
/// With more values gone and new, they are paired in order and not by likeness.
const MOST_COMPARED: usize = 50;

/// One field of a list's items, or the items themselves, with the values that checks name.
struct Column {
    path: Path,
    named: Vec<Value>,
    /// Each named value that no item has, with the one that took its place.
    missing: Vec<(Json, Option<std::result::Result<Value, Refusal>>)>,
}

/// By the path of the list and of the field.
type Columns = BTreeMap<(String, String), Column>;

/// Decides the checks whose items are gone, and gives those whose items were renamed new paths.
pub fn follow_items(
    runner: &Runner,
    replays: &[&Replay],
    responses: &mut [Response<'_>],
) -> Result<()> {
    let mut columns = Vec::from_iter(responses.iter().map(columns));
    let probes =
        responses.iter().zip(&columns).flat_map(|(response, it)| first_probes(response, it));
    let mut actuals = runner.evaluate(replays, probes.collect())?;
    let probes = responses.iter().zip(&columns).flat_map(|(response, columns)| {
        columns.iter().flat_map(|(key, column)| xml_cells(response, key, column, &actuals))
    });
    actuals.append(&mut runner.evaluate(replays, probes.collect())?);

    let mut renamed = Vec::new();
    for (position, (response, columns)) in responses.iter_mut().zip(&mut columns).enumerate() {
        columns.iter_mut().for_each(|(key, column)| pair_values(response, key, column, &actuals));
        for index in response.open.clone() {
            let check = &response.checks[&index];
            match follow(response, check, columns, &actuals) {
                Some(Ok(Followed::Renamed(check))) => {
                    response.checks.insert(index, *check);
                    renamed.push((position, index));
                }
                Some(Ok(Followed::Settled(edit))) => response.decide(index, Ok(edit)),
                Some(Err(refusal)) => response.decide(index, Err(refusal)),
                None => {}
            }
        }
    }
    // Those that still fail get new values like any other check.
    let checks =
        renamed.iter().map(|(at, index)| (responses[*at].replay, &responses[*at].checks[index]));
    for ((position, index), passes) in renamed.iter().zip(runner.passes(&Vec::from_iter(checks))?) {
        let response = &mut responses[*position];
        if passes == Some(true) {
            response.decide(*index, Ok(Edit::to(response.checks[index].source.clone())));
        }
    }
    Ok(())
}

enum Followed {
    Renamed(Box<Check>),
    Settled(Edit),
}

/// `None` if the check's item is still there.
fn follow(
    response: &Response<'_>,
    check: &Check,
    columns: &Columns,
    actuals: &Actuals,
) -> Option<std::result::Result<Followed, Refusal>> {
    let path = path_of(response, check)?;
    let successor = |list: &str, field: &str, value: &Value| {
        let value = resolved(value, &response.variables);
        let column = columns.get(&(list.into(), field.into()))?;
        column.missing.iter().find(|(it, _)| is_same(it, &value)).map(|(_, new)| new.as_ref())
    };
    let settled = |source: Option<String>, note| {
        Some(
            source
                .map(|it| Followed::Settled(Edit { note, ..Edit::to(it) }))
                .ok_or(Refusal::NoEdit),
        )
    };
    if let Some(new) = member(check).and_then(|value| successor(path.inner(), "", &value)) {
        return match new {
            Some(Ok(value)) => settled(check.expecting(&Predicate::Includes(value.clone())), None),
            Some(Err(refusal)) => Some(Err(*refusal)),
            None if response.is_frozen => settled(check.negated(), Some(NO_MATCH)),
            None => None,
        };
    }
    let conditions = path.conditions();
    let (mut renames, mut is_unmatched) = (Vec::new(), false);
    for condition in &conditions {
        match successor(&condition.list, &condition.field, &condition.value) {
            Some(Some(Ok(value))) => renames.push((condition, value)),
            Some(Some(Err(refusal))) => return Some(Err(*refusal)),
            Some(None) => is_unmatched = true,
            None => {}
        }
    }
    if !renames.is_empty() && !is_unmatched {
        let source = check.with_argument(check.argument.as_ref()?, &path.with_values(&renames));
        return Some(
            check.rewritten(&source).map(|it| Followed::Renamed(it.into())).ok_or(Refusal::NoEdit),
        );
    }
    let is_gone = |item: &str| {
        let found = actuals.get(&item_probe(response, &path, item));
        found.is_none_or(|count| path.is_xml && *count == 0)
    };
    if path.items().any(|(list, item)| has_shrunk(response, list, actuals) && is_gone(item)) {
        return Some(Ok(Followed::Settled(Edit::default().noting(REMOVED))));
    }
    let counts_matches = check.is_count || matches!(check.predicate, Some(Predicate::Exists));
    if is_unmatched && counts_matches && response.is_frozen && path.inner().ends_with(']') {
        return settled(Some(format!("{} not exists", path.query(path.inner()))), Some(NO_MATCH));
    }
    None
}

/// The columns that the open checks name, each with all the values that any check names in it.
fn columns(response: &Response<'_>) -> Columns {
    let (mut columns, mut needed) = (Columns::new(), BTreeSet::new());
    for (index, check) in &response.checks {
        let Some(path) = path_of(response, check) else { continue };
        let conditions = path.conditions().into_iter().map(|it| ((it.list, it.field), it.value));
        let member = member(check).map(|value| ((path.inner().into(), String::new()), value));
        for (key, value) in conditions.chain(member) {
            needed.extend(response.open.contains(index).then(|| key.clone()));
            let Some(path) = Path::of(check) else { continue };
            let blank = Column { path, named: Vec::new(), missing: Vec::new() };
            columns.entry(key).or_insert(blank).named.push(value);
        }
    }
    columns.retain(|key, _| needed.contains(key));
    columns
}

fn first_probes(response: &Response<'_>, columns: &Columns) -> Vec<Probe> {
    let mut probes =
        Vec::from_iter(columns.iter().map(|(key, it)| column_probe(response, key, it)));
    for (_, check) in response.open_checks() {
        let Some(path) = path_of(response, check) else { continue };
        probes.extend(check.is_count.then(|| response.probe(&check.probe)));
        let counted = path.items().filter(|(list, _)| length_check(response, list).is_some());
        probes.extend(counted.map(|(_, item)| item_probe(response, &path, item)));
    }
    probes
}

/// In JSON it gives the values, and in XML their number.
fn column_probe(
    response: &Response<'_>,
    (list, field): &(String, String),
    column: &Column,
) -> Probe {
    match column.path.is_xml {
        true => item_probe(response, &column.path, list),
        false => response.probe(column.path.query(&format!("{list}[*]{field}"))),
    }
}

fn item_probe(response: &Response<'_>, path: &Path, item: &str) -> Probe {
    response.probe(path.query(item) + if path.is_xml { " count" } else { "" })
}

fn xml_cells(
    response: &Response<'_>,
    key: &(String, String),
    column: &Column,
    actuals: &Actuals,
) -> Vec<Probe> {
    let count = actuals.get(&column_probe(response, key, column)).and_then(Json::as_u64);
    let count = count.filter(|&it| column.path.is_xml && it <= MOST_XML_ITEMS).unwrap_or(0);
    let cell = |at| column.path.query(&format!("string(({})[{at}]/{})", key.0, key.1));
    (1..=count).map(|at| response.probe(cell(at))).collect()
}

/// Gives each named value that is gone one that no check names, if they match in number or the
/// test holds the whole list.
fn pair_values(
    response: &Response<'_>,
    key: &(String, String),
    column: &mut Column,
    actuals: &Actuals,
) {
    let present = match actuals.get(&column_probe(response, key, column)) {
        _ if column.path.is_xml => {
            let cells = xml_cells(response, key, column, actuals);
            cells.iter().filter_map(|cell| actuals.get(cell)).filter(|it| *it != "").collect()
        }
        Some(Json::Array(values)) => Vec::from_iter(values),
        value => Vec::from_iter(value),
    };
    if present.is_empty() && !has_shrunk(response, &key.0, actuals) {
        return;
    }
    let named =
        Vec::from_iter(column.named.iter().map(|it| (it, resolved(it, &response.variables))));
    let mut seen = BTreeSet::from_iter(named.iter().map(|(_, value)| identity(value)));
    let mut fresh = Vec::from_iter(present.iter().copied().filter(|it| seen.insert(identity(it))));
    let mut seen = BTreeSet::from_iter(present.iter().copied().map(identity));
    let gone = Vec::from_iter(named.iter().filter(|(_, value)| seen.insert(identity(value))));
    if gone.len() != fresh.len() && length_check(response, &key.0).is_none() {
        fresh.clear();
    }
    let mut pairs = Vec::new();
    for (old, (_, value)) in gone.iter().enumerate() {
        let is_few = gone.len().max(fresh.len()) <= MOST_COMPARED;
        let candidates = if is_few { 0..fresh.len() } else { old..fresh.len().min(old + 1) };
        let likeness =
            |new: usize| TextDiff::from_chars(identity(value), identity(fresh[new])).ratio();
        pairs.extend(candidates.map(|new| (likeness(new), old, new)));
    }
    pairs.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (mut successors, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, old, new) in pairs {
        if !successors.contains_key(&old) && taken.insert(new) {
            successors.insert(old, fresh[new]);
        }
    }
    let name = key.1.rsplit(['.', '/', '@']).next().unwrap_or_default();
    let missing = gone.iter().enumerate().map(|(old, (operand, value))| {
        (value.clone(), successors.get(&old).map(|new| exact(response, name, operand, new)))
    });
    column.missing = missing.collect();
}

/// The check that holds a list's length, with that length.
fn length_check<'a>(response: &'a Response<'_>, list: &str) -> Option<(&'a Check, u64)> {
    response.checks.values().filter(|check| check.is_count).find_map(|check| {
        let Some(Predicate::Equals(Value::Number(length))) = &check.predicate else { return None };
        (Path::of(check)?.inner() == list).then_some((check, length.parse().ok()?))
    })
}

fn has_shrunk(response: &Response<'_>, list: &str, actuals: &Actuals) -> bool {
    length_check(response, list).is_some_and(|(check, length)| {
        let actual = actuals.get(&response.probe(&check.probe)).and_then(Json::as_u64);
        actual.is_some_and(|actual| actual < length)
    })
}

/// The value that a check looks for among the items of a list.
fn member(check: &Check) -> Option<Value> {
    match check.predicate.as_ref().filter(|_| check.probe.starts_with("jsonpath"))? {
        Predicate::Includes(value) => Some(value.clone()),
        Predicate::Contains(text) => Some(Value::String(text.clone())),
        _ => None,
    }
}

/// The paths of a page name its form's fields, which are no list.
fn path_of(response: &Response<'_>, check: &Check) -> Option<Path> {
    Path::of(check).filter(|_| response.format != Format::Html)
}

fn is_same(one: &Json, other: &Json) -> bool {
    identity(one) == identity(other)
}

/// The same for `1` and `1.0`.
fn identity(value: &Json) -> String {
    match value.as_f64().filter(|_| value.is_f64()) {
        Some(number) => number.to_string(),
        None => value.to_string(),
    }
}
