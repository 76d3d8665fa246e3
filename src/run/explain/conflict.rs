//! Tells a write that was refused because an earlier run left the same data behind.

use std::sync::LazyLock;

use entroping_proxy::Exchange;
use regex::Regex;

use crate::analysis::body::{Document, Page};
use crate::hurl::TestFile;

const CONFLICT: u16 = 409;

/// Sentences that say so even on a page that is full of other text.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let states = "exists?|taken|in[ _]use|used|registered";
    let phrases = [
        &format!("already[ _-]?(been |being )?({states})"),
        "(is|been|was|name|e-?mail)[ _]taken|exists already|not unique|must be unique",
        "duplicate (key|entry|value|name|record|comment)|unique (constraint|violation)",
    ];
    Regex::new(&format!("(?i){}", phrases.join("|"))).expect("valid")
});
/// Words that say so in an error.
static ERROR_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(\b|_)(taken|exists|existing|duplicated?|unique)(\b|_)").expect("valid")
});

/// `exchange` is that of a request that failed. A form's refusal may show on the page that its
/// write redirects to.
pub fn is_conflict(file: &TestFile, request: usize, exchange: &Exchange) -> bool {
    let is_write = |index: usize| file.requests.get(index).is_some_and(|it| !it.is_read());
    let (status, response) = (exchange.call.status.unwrap_or(0), &exchange.content.response);
    if !file.is_frozen() || file.is_repeatable() {
        return false;
    }
    let page = Document::of(response).page;
    let text = page.as_deref().map_or(response.body.text().unwrap_or_default().into(), statements);
    // A test that expects the refusal has failed for some other reason.
    let source = file.source_of(request);
    let is_expected_status = source.contains(&format!("\nHTTP {status}"));
    let says = |words: &Regex| words.find_iter(&text).any(|found| !source.contains(found.as_str()));
    match is_write(request) {
        true if status == CONFLICT => !is_expected_status,
        true => {
            says(&REFUSAL) || (matches!(status, 400 | 422) && page.is_none() && says(&ERROR_WORD))
        }
        false => page.is_some() && request.checked_sub(1).is_some_and(is_write) && says(&REFUSAL),
    }
}

/// What a page's own content says, without its menus and without "Already registered?".
fn statements(page: &Page) -> String {
    let cells = page.cells.iter().filter(|it| !it.place.is_chrome && !it.place.is_hidden);
    let sentences = cells.flat_map(|cell| cell.text.split_inclusive(['.', '!', '?']));
    Vec::from_iter(sentences.filter(|sentence| !sentence.ends_with('?'))).join("\n")
}
