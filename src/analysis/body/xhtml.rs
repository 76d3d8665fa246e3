//! A page that is served as XML.

use std::sync::LazyLock;

use regex::Regex;

use super::{Document, html};

/// `None` if the XML is no page, or if an HTML parser would take the rest of it for a script.
pub(super) fn parse(text: &str) -> Option<Document> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"^(?:\s|<[?!][^>]*>)*<html\s[^>]*www\.w3\.org/1999/xhtml",
            r"<(?:script|style|title|textarea|iframe)(?:\s[^<>]*)?/>",
            r"<([a-z][a-z0-9]*)(\s[^<>]*)?/>",
        ]
        .map(|pattern| Regex::new(pattern).expect("it is fixed"))
    });
    let [root, empty_raw_text, empty_element] = &*PATTERNS;
    // HTML reads `<div/>` as a start tag alone.
    (root.is_match(text) && !empty_raw_text.is_match(text))
        .then(|| html::parse(&empty_element.replace_all(text, "<$1$2></$1>")))
}
