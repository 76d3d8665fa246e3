//! Expected text against actual text, as a person reads them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{Failed, shortened, without_placeholders};
use crate::analysis::body::{Document, Format, Kind};
use crate::artifact::failure::Failure;
use crate::counterpart::{Layout, Pattern, Piece, align};
use crate::hurl::write::Predicate;
use crate::hurl::{Check, MASK, PAGE_TEXT, Runner, Values};

const MOST_LINES: usize = 40;
const LINE_BYTES: usize = 400;
/// How much of a long line is shown before the place where it differs.
const LEADING_BYTES: usize = 80;
/// A shorter string on one line is clear enough as `expected` and `actual`.
const SHORTEST_TEXT: usize = 120;
/// Past this, a diff is still right but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// A run in which more checks of one response fail shows the rest without a diff.
const MOST_DIFFS: usize = 100;

pub struct Difference {
    /// `None` if the text must not be there.
    expected: Option<String>,
    /// `None` if there is nothing like it.
    actual: Option<String>,
    is_page: bool,
}

/// For the failed checks of pages and texts, by their positions.
pub fn differences(failed: &Failed<'_>, is_frozen: bool) -> BTreeMap<usize, Difference> {
    let body = failed.exchange.content.response.body.text().unwrap_or_default();
    let fragment = fragment(&failed.document);
    let page = failed.document.page.as_deref().or(fragment.page.as_deref());
    let layout = match page {
        Some(page) => Some(Layout::of_page(&page.text, Some(page))),
        None => {
            (is_frozen && failed.document.format == Format::Other).then(|| Layout::of_lines(body))
        }
    };
    let mut located =
        layout.map(|it| it.counterparts(&failed.checks, &Values::default())).unwrap_or_default();
    let mut difference = |position: usize, check: &Check| {
        let is_page = check.reads_variable(PAGE_TEXT);
        if let Some(Predicate::Lacks(text)) = check.predicate.as_ref().filter(|_| is_page) {
            let actual = Some(Pattern::exactly(text).to_string());
            return Some(Difference { expected: None, actual, is_page });
        }
        let pattern = Pattern::of(check)?;
        let actual = match located.remove(&position) {
            Some(counterpart) => counterpart,
            None if check.separator.is_some() => return None,
            None if is_page => counterpart(&pattern, &page?.text),
            None if check.probe == "body" => counterpart(&pattern, body),
            None => Some(counterpart(&pattern, long_string(&failed.document, check)?)?),
        };
        Some(Difference { expected: Some(pattern.to_string()), actual, is_page })
    };
    let checks = failed.checks.iter().enumerate().filter(|(_, (_, has_failed))| *has_failed);
    let found = checks.filter_map(|(at, (check, _))| Some((at, difference(at, check)?)));
    found.take(MOST_DIFFS).collect()
}

impl Difference {
    pub fn describe(self, failure: &mut Failure, runner: &Runner) {
        let shown = |text: String| {
            let text = without_placeholders(&text);
            let document = serde_json::from_str::<Value>(&text).ok();
            // A document on one line would differ as a whole.
            let is_long = text.len() > SHORTEST_TEXT && !text.trim_end().contains('\n');
            let text = document.filter(|_| is_long).map_or(text, |it| format!("{it:#}"));
            runner.mask_response(&text)
        };
        let [expected, actual] = [self.expected, self.actual].map(|text| text.map(shown));
        if expected == actual {
            return;
        }
        let place = if self.is_page { "page" } else { "response" };
        let [old, new] = [&expected, &actual].map(|text| text.as_deref().unwrap_or_default());
        failure.diff = Some(line_diff(old, new, MOST_LINES));
        failure.detail = match (&expected, &actual) {
            (None, _) => Some(format!("the {place} has this text, and must not")),
            (_, None) => Some(format!("the {place} has nothing like this text")),
            _ => None,
        };
        // Hurl's own values are a regular expression and a whole body, unless the body is short.
        let is_short = failure.actual.as_ref().is_some_and(|it| it.len() <= SHORTEST_TEXT);
        if self.is_page || !is_short || new.contains(MASK) {
            [failure.expected, failure.actual] =
                [expected, actual].map(|text| Some(shortened(&text?, LINE_BYTES)));
        }
    }
}

/// The lines that differ and two around them, each after `- `, `+ ` or two spaces.
pub fn line_diff(old: &str, new: &str, most_lines: usize) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let mut lines = Vec::new();
    for group in diff.grouped_ops(2) {
        lines.extend((!lines.is_empty()).then(|| "  …".to_owned()));
        for operation in &group {
            let changes = Vec::from_iter(diff.iter_changes(operation));
            let first = |tag| changes.iter().find(|it| it.tag() == tag).map(|it| it.value());
            let pair = first(ChangeTag::Delete).zip(first(ChangeTag::Insert));
            let same = pair
                .map_or(0, |(a, b)| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count());
            let differs_at_end = pair.is_some_and(|(a, b)| a.trim_end() == b.trim_end());
            for change in &changes {
                let line = match differs_at_end {
                    true => change.value().replace('\r', "\\r").replace('\n', "\\n"),
                    false => change.value().trim_end_matches(['\r', '\n']).into(),
                };
                lines.push(format!("{} {}", change.tag(), around(&line, same)));
            }
        }
    }
    if lines.len() > most_lines {
        let more = lines.split_off(most_lines).len();
        lines.push(format!("  … and {more} more lines"));
    }
    lines.join("\n")
}

fn around(line: &str, position: usize) -> String {
    match line.floor_char_boundary(position.saturating_sub(LEADING_BYTES)) {
        start if start > 0 && line.len() > LINE_BYTES => {
            format!("…{}", shortened(&line[start..], LINE_BYTES))
        }
        _ => shortened(line, LINE_BYTES),
    }
}

/// What `text` has in the pattern's place. Parts that the pattern leaves open are shown as it shows
/// them, so that they are no difference, unless there is no other.
fn counterpart(pattern: &Pattern, text: &str) -> Option<String> {
    let Some(alignment) = align(pattern, text, &Values::default()) else {
        return pattern.anchors.contains(&true).then(|| text.into());
    };
    let shown = pattern.with(alignment.pieces(text));
    let is_open = shown.pieces.iter().all(|piece| !matches!(piece, Piece::Text(_)));
    alignment.is_convincing(pattern, text).then(|| {
        match is_open || shown.pieces == pattern.pieces {
            true => text[alignment.range()].into(),
            false => shown.to_string(),
        }
    })
}

/// The part of a page that a JSON document holds.
fn fragment(document: &Document) -> Document {
    let strings = document.nodes().map(|node| node.value());
    let longest = strings.max_by_key(|text| text.len()).filter(|_| document.format == Format::Json);
    longest.filter(|it| it.trim_start().starts_with('<')).map(Document::of_html).unwrap_or_default()
}

/// The string that a check reads, if it is long and is the only one of its name.
fn long_string<'a>(document: &'a Document, check: &Check) -> Option<&'a str> {
    let mut named =
        document.nodes().filter(|it| it.kind() == Kind::String && it.name() == check.name());
    let text = named.next().filter(|_| named.next().is_none() && check.reads_body())?.value();
    (text.len() > SHORTEST_TEXT || text.contains('\n')).then_some(text)
}
