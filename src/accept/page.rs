//! The edits for a page's rows and blocks, and for the lines of a text.

use super::edit::Edit;
use super::refusal::Refusal;
use super::response::{Actuals, Response};
use super::text::{self, is_blank};
use super::value::expecting_text;
use crate::analysis::body::{Document, Format};
use crate::counterpart::{Layout, Pattern, Piece};
use crate::hurl::write::{Predicate, Value};
use crate::hurl::{Check, PAGE_TEXT, Probe};

const GONE: &str = "this text is gone, and must now stay gone";
/// With fewer texts gone, it is the same page whatever share of it they were.
const FEWEST_GONE: usize = 3;

pub fn probes(response: &Response<'_>) -> impl Iterator<Item = Probe> {
    let is_needed = response.is_frozen && matches!(response.format, Format::Html | Format::Other);
    is_needed.then(|| response.probe("body")).into_iter()
}

/// Decides the open checks that expect whole cells or lines.
pub fn revise(response: &mut Response<'_>, actuals: &Actuals) {
    let body = actuals.get(&response.probe("body")).and_then(|it| it.as_str()).unwrap_or_default();
    let reads_page = response.checks.values().any(|check| check.reads_variable(PAGE_TEXT));
    let page_text = response.variables.get(PAGE_TEXT).filter(|_| reads_page);
    let layout = match (page_text, response.format) {
        (Some(text), Format::Html) if !body.is_empty() => {
            Layout::of_page(text, Document::of_html(body).page.as_deref())
        }
        (Some(text), _) => Layout::of_page(text, None),
        (None, Format::Other) if response.is_frozen => Layout::of_lines(body),
        _ => return,
    };
    let indexes = Vec::from_iter(response.checks.keys().copied());
    let checks = response.checks.iter().map(|(index, it)| (it, response.open.contains(index)));
    let checks = Vec::from_iter(checks);
    let counterparts = layout.counterparts(&checks, &response.variables);
    let held = checks.iter().filter(|(check, _)| layout.pattern(check).is_some()).count();
    let gone = counterparts.values().filter(|it| it.is_none()).count();
    let is_other_page = gone >= FEWEST_GONE && gone * 4 > held * 3;

    let verdicts = counterparts.into_iter().filter_map(|(position, counterpart)| {
        let (check, old) = (checks[position].0, layout.pattern(checks[position].0)?);
        let whole = page_text.unwrap_or(body);
        let verdict = match counterpart {
            Some(actual) => reworded(response, check, &old, &actual, whole),
            None => vanished(check, &old),
        };
        Some((indexes[position], verdict))
    });
    for (index, verdict) in Vec::from_iter(verdicts) {
        response.decide(index, verdict);
    }
    let orders = response.open_checks().filter_map(|(index, check)| {
        let old = Pattern::of(check).filter(Pattern::is_row_order)?;
        Some((index, reordered(response, check, &old, page_text?)))
    });
    for (index, verdict) in Vec::from_iter(orders) {
        response.decide(index, verdict);
    }
    if is_other_page {
        for index in Vec::from_iter(response.open.iter().chain(response.verdicts.keys()).copied()) {
            response.decide(index, Err(Refusal::OtherPage));
        }
    }
}

fn reworded(
    response: &Response<'_>,
    check: &Check,
    old: &Pattern,
    actual: &str,
    whole: &str,
) -> Result<Edit, Refusal> {
    let mut anchored = old.clone();
    anchored.anchors = [true; 2];
    let new = old.with(text::rewrite(response, "", &anchored, actual)?.pieces);
    match (&check.separator, new.template()) {
        _ if is_blank(&new) => vanished(check, old),
        (Some(separator), Some(text)) => {
            let times = Value::Number(whole.matches(actual).count().to_string());
            let moved = check.rewritten(&check.with_argument(separator, &text));
            let source = moved.and_then(|it| it.expecting(&Predicate::GreaterThan(times)));
            source.map(Edit::to).ok_or(Refusal::NoEdit)
        }
        (Some(_), None) => Err(Refusal::PerRun),
        (None, _) => expecting_text(response, check, old, &new),
    }
}

/// Puts the keys of sorted rows in the page's order. A row that is gone has a check of its own.
fn reordered(
    response: &Response<'_>,
    check: &Check,
    old: &Pattern,
    text: &str,
) -> Result<Edit, Refusal> {
    let is_gap = |piece: &Piece| matches!(piece, Piece::Gap(_));
    let (mut pieces, bar) = (old.pieces.clone(), Piece::Text("|".into()));
    if let Piece::Text(first) = &mut pieces[0] {
        first.remove(0);
    }
    let place = |key: &[Piece]| {
        text.find(&format!("|{}", old.with(key.to_vec()).sample(&response.variables)))
    };
    let mut keys = Vec::from_iter(pieces.split(is_gap).filter_map(|key| Some((place(key)?, key))));
    keys.sort_by_key(|(place, _)| *place);
    let Some(gap) = pieces.iter().find(|piece| is_gap(piece)).filter(|_| keys.len() > 1) else {
        return Ok(Edit::default().noting("too few of these rows are left to have an order"));
    };
    let keys = Vec::from_iter(keys.into_iter().map(|(_, key)| key)).join(gap);
    let new = old.with([bar].into_iter().chain(keys));
    check.expecting(&new.predicate()).map(Edit::to).ok_or(Refusal::NoEdit)
}

fn vanished(check: &Check, old: &Pattern) -> Result<Edit, Refusal> {
    let source = match &check.separator {
        Some(_) => old
            .template()
            .map(|text| format!("variable \"{PAGE_TEXT}\" {}", Predicate::Lacks(text).source())),
        None => check.negated(),
    };
    source.map(|source| Edit::to(source).noting(GONE)).ok_or(Refusal::NoEdit)
}
