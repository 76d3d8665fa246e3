//! The part of a response that tells why it failed.

use std::sync::LazyLock;

use entroping_proxy::Body;
use regex::Regex;
use serde_json::Value;

use super::{Failed, shortened, without_placeholders};
use crate::analysis::body::{Document, Format, Page};
use crate::artifact::failure::ResponseExcerpt;
use crate::hurl::{Check, Runner};

const MOST_HEADERS: usize = 12;
const HEADER_BYTES: usize = 300;
/// For each, the most lines and bytes.
const BODY: [usize; 2] = [30, 2000];
const BODY_BESIDE_DIFF: [usize; 2] = [8, 600];
/// Shorter JSON is shown as it came.
const SHORT_JSON_BYTES: usize = 160;
/// Text is masked before it is cut, so that no cut leaves half of a secret.
const MASKED_BYTES: usize = 64 << 10;

static TELLING_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let whole = "content-type|content-disposition|location|allow|retry-after|www-authenticate";
    let parts = "error|exception|warning|reason|ratelimit|request-?id|correlation-?id|total-count";
    Regex::new(&format!("(?i)^({whole})$|{parts}")).expect("valid")
});
static TELLING_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "error|exception|fatal|fault|warning|denied|forbidden|invalid|failed|sorry";
    Regex::new(&format!(r"(?i)({words})\b|not (found|allowed|exist)|already|faultstring"))
        .expect("valid")
});
/// The members and positions at the start of a JSONPath.
static PATH_STEP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\.(\w+)|\['([^'\\]*)'\]|\[(\d+)\])").expect("valid"));

pub fn of(failed: &Failed<'_>, has_diff: bool, runner: &Runner) -> ResponseExcerpt {
    let response = &failed.exchange.content.response;
    let mut checks = failed.checks.iter().filter(|(_, has_failed)| *has_failed).map(|it| it.0);
    let masked =
        |text: &str| runner.mask_response(&shortened(&without_placeholders(text), MASKED_BYTES));
    let is_telling = |(name, _): &(&str, &str)| {
        let is_named =
            |check: &Check| !check.reads_body() && check.name().eq_ignore_ascii_case(name);
        TELLING_HEADER.is_match(name) || checks.clone().any(is_named)
    };
    let headers = response.headers.iter().filter(is_telling).take(MOST_HEADERS);
    let headers =
        headers.map(|(name, it)| shortened(&masked(&format!("{name}: {it}")), HEADER_BYTES));
    let headers = headers.collect();
    let body = match &response.body {
        Body::Empty => String::new(),
        Body::Text { text, .. } => {
            let limits = if has_diff { BODY_BESIDE_DIFF } else { BODY };
            let text = readable(text, &failed.document, checks.next());
            bounded(&masked(from_telling_line(&text, limits)), limits)
        }
        Body::Binary { size, .. } | Body::Multipart { size, .. } => {
            format!("({size} bytes that are not text)")
        }
        Body::Missing { .. } => "(a body that cannot be shown as text)".into(),
    };
    ResponseExcerpt { status: failed.exchange.call.status.unwrap_or_default(), headers, body }
}

fn readable(text: &str, document: &Document, first_failed: Option<&Check>) -> String {
    match (&document.page, document.format) {
        (Some(page), _) => page_lines(page, document),
        (_, Format::Json) if text.len() > SHORT_JSON_BYTES => match serde_json::from_str(text) {
            Ok(json) => json_near(&json, first_failed),
            Err(_) => text.into(),
        },
        (_, Format::Xml) if text.len() > BODY[1] => text.replace("><", ">\n<"),
        _ => text.into(),
    }
}

/// The title, and a line for each row or block of the page's own content.
fn page_lines(page: &Page, document: &Document) -> String {
    let title = document.title().map(|it| it.value().to_owned());
    let shown = page.cells.iter().filter(|cell| !cell.text.is_empty() && !cell.place.is_hidden);
    let mut cells = Vec::from_iter(shown);
    if cells.iter().any(|cell| !cell.place.is_chrome && !cell.place.is_named_chrome) {
        // Some error pages put the exception in their header.
        cells.retain(|cell| {
            !(cell.place.is_chrome || cell.place.is_named_chrome)
                || TELLING_LINE.is_match(&cell.text)
                || cell.place.is_heading
                || cell.has_prose
        });
    }
    let rows = cells.chunk_by(|one, next| one.place.row != 0 && one.place.row == next.place.row);
    let rows = rows.map(|row| Vec::from_iter(row.iter().map(|cell| &*cell.text)).join(" | "));
    let mut lines = Vec::from_iter(title.into_iter().chain(rows).filter(|line| !line.is_empty()));
    lines.dedup();
    lines.join("\n")
}

/// The whole document if it is short, and otherwise the object or list that the check reads from.
fn json_near(json: &Value, check: Option<&Check>) -> String {
    let whole = format!("{json:#}");
    let path = check.and_then(|check| check.argument.as_ref()?.text.texts().next());
    let Some(path) = path.filter(|it| it.starts_with('$') && whole.lines().count() > BODY[0])
    else {
        return whole;
    };
    let (mut part, mut end) = (json, 1);
    while let Some(step) = PATH_STEP.captures(&path[end..]) {
        let next = match (step.get(1).or(step.get(2)), step.get(3)) {
            (Some(name), _) => part.get(name.as_str()),
            (_, position) => position.and_then(|it| part.get(it.as_str().parse::<usize>().ok()?)),
        };
        let Some(next) = next.filter(|it| it.is_object() || it.is_array()) else { break };
        (part, end) = (next, end + step[0].len());
    }
    if end == 1 { whole } else { format!("{} is {part:#}", &path[..end]) }
}

/// Leaves out the start of a long text if the first word of an error would otherwise be cut off.
fn from_telling_line(text: &str, [lines, bytes]: [usize; 2]) -> &str {
    let Some(found) = TELLING_LINE.find(text) else { return text };
    let before = &text[..found.start()];
    let fits = |text: &str| text.len() <= bytes && text.lines().count() <= lines;
    if fits(text) || (before.len() < bytes / 2 && before.lines().count() < lines / 2) {
        return text;
    }
    let earliest = before.floor_char_boundary(before.len().saturating_sub(bytes / 4));
    // It starts after a space or a line break, so not inside a secret.
    let start = before[earliest..].rfind('\n').or_else(|| before[earliest..].find(' '));
    start.map_or(text, |at| &text[earliest + at + 1..])
}

fn bounded(text: &str, [lines, bytes]: [usize; 2]) -> String {
    let text = text.trim_end();
    match text.match_indices('\n').nth(lines - 1) {
        Some((end, _)) if end <= bytes => format!("{}\n…", &text[..end]),
        _ => shortened(text, bytes),
    }
}
