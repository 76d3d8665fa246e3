//! Finding a text in any spelling: escaped for a URL, JSON or HTML, in other letter case, or as a
//! slug. All of these have the same words in the same order.

use std::ops::Range;

use entroping_proxy::Placeholder;
use percent_encoding::percent_decode_str;

use crate::analysis::ValueKey;

const LONGEST_ENTITY: usize = 10;

pub struct Word {
    /// Of its decoded letters and digits, in lower case.
    pub key: ValueKey,
    pub range: Range<usize>,
    /// No quote or tag parts it from the word before.
    pub continues: bool,
}

pub fn words(text: &str) -> Vec<Word> {
    let (mut words, mut at) = (Vec::<Word>::new(), 0);
    let mut secrets = Placeholder::all_in(text).map(|it| it.0).peekable();
    let mut continues = false;
    while at < text.len() {
        if let Some(secret) = secrets.next_if(|it| it.start <= at) {
            (at, continues) = (secret.end.max(at), false);
            continue;
        }
        let (c, length) = first_character(&text[at..]);
        if c.is_alphanumeric() {
            if words.last().is_none_or(|word| word.range.end != at) {
                words.push(Word { key: ValueKey::default(), range: at..at, continues });
            }
            let word = words.last_mut().expect("one was just added");
            word.key = c.to_lowercase().fold(word.key, ValueKey::with);
            word.range.end = at + length;
        }
        continues = c.is_alphanumeric() || (continues && (length > 1 || !"\"<>|".contains(c)));
        at += length;
    }
    words
}

/// Whether punctuation sets this part off as a value of its own, and not as a word of a sentence.
pub fn is_whole_value(text: &str, part: &Range<usize>) -> bool {
    let (before, after) = (&text[..part.start], &text[part.end..]);
    let is_in_path = before.ends_with('/') || before.ends_with("%2F");
    let starts = is_in_path
        || before.ends_with(['"', '\'', '=', ':', '@', '“', '‘', '«', '[', '(', ',', ';'])
        || before.ends_with("Basic ")
        || before.trim_end_matches([' ', '\t']).ends_with(['>', '|', '\n'])
        || before.is_empty();
    let ends = after
        .starts_with(['"', '\'', '\\', '&', '/', '?', '#', ':', '”', '’', '»', ']', ')', ','])
        || after
            .strip_prefix('.')
            .is_some_and(|extension| extension.starts_with(char::is_alphabetic))
        || (is_in_path && after.starts_with(['.', '%']))
        || after.trim_start_matches([' ', '\t']).starts_with(['<', '|', '\r', '\n'])
        || after.is_empty();
    starts && ends && !is_field_key(text, part)
}

/// The key of a JSON member with no record under it, which is mostly a field's name.
pub fn is_field_key(text: &str, part: &Range<usize>) -> bool {
    let value = text[part.end..].strip_prefix("\":");
    value.is_some_and(|it| !it.trim_start().starts_with('{'))
}

/// The character that a text starts with, once decoded, and how many bytes spell it.
fn first_character(text: &str) -> (char, usize) {
    let hex = |digits: Range<usize>| u32::from_str_radix(text.get(digits)?, 16).ok();
    let decoded = match text.as_bytes() {
        // Encoded twice, as in a link inside a link.
        [b'%', b'2', b'5', ..] if let Some(byte) = hex(3..5) => char::from_u32(byte).zip(Some(5)),
        [b'%', ..] => hex(1..3).and_then(|lead| {
            let length = 3 * (lead as u8).leading_ones().max(1) as usize;
            let decoded = percent_decode_str(text.get(..length)?).decode_utf8().ok()?;
            decoded.chars().next().zip(Some(length))
        }),
        [b'\\', b'u', ..] => hex(2..6).map(|unit| (char::from_u32(unit).unwrap_or(' '), 6)),
        [b'\\', b'n' | b'r' | b't', ..] => Some((' ', 2)),
        [b'&', rest @ ..] => {
            rest.iter().take(LONGEST_ENTITY).position(|byte| *byte == b';').and_then(|end| {
                let decoded = html_escape::decode_html_entities(&text[..end + 2]);
                decoded.chars().next().filter(|_| decoded.len() < end + 2).zip(Some(end + 2))
            })
        }
        _ => None,
    };
    decoded.or_else(|| text.chars().next().map(|c| (c, c.len_utf8()))).unwrap_or((' ', 1))
}

#[test]
fn every_spelling_of_a_text_has_the_same_words() {
    let keys = |text| Vec::from_iter(words(text).into_iter().map(|word| word.key));
    for spelling in [
        "caf%C3%A9+%26+bar",
        r"Caf\u00e9 \u0026 Bar",
        "Caf&eacute; &amp; Bar",
        "CAFÉ-BAR",
        "café%2520bar",
    ] {
        assert_eq!(keys(spelling), keys("Café & Bar"), "{spelling}");
    }
    assert!(words("~REDACTED.email.email.00000000000a~").is_empty());
}
