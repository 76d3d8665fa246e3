//! The values that a text may embed: `/orders/7?page=2` holds `orders`, `7`, `page` and `2`.

use std::borrow::Cow;
use std::ops::Range;

use entroping_proxy::Placeholder;
use entroping_proxy::text::is_uuid;
use percent_encoding::percent_decode_str;

/// Sets of separators, the coarsest first. The last ones also occur inside ids.
const SEPARATORS: [&[u8]; 8] =
    [b" \t\r\n\"'`<>()[]{},;\\", b"?&#", b"=", b"/", b":|@+*!", b".", b"_", b"-"];
/// From this level on, a separator could cut a placeholder.
const FINE_LEVEL: usize = 5;
const LONGEST_URL: usize = 2048;
const UUID_LENGTH: usize = 36;
const LEVELS: [u8; 256] = {
    let (mut levels, mut level) = ([0; 256], 0);
    while level < SEPARATORS.len() {
        let mut at = 0;
        while at < SEPARATORS[level].len() {
            levels[SEPARATORS[level][at] as usize] = 1 << level;
            at += 1;
        }
        level += 1;
    }
    levels
};

/// Offers `claim` the whole text and then ever smaller parts of it, from left to right. Nothing
/// inside a claimed part is offered, and every placeholder outside one is.
pub fn walk(text: &str, claim: &mut impl FnMut(Range<usize>) -> bool) {
    offer(text, text, 0, claim);
}

fn offer(text: &str, part: &str, level: usize, claim: &mut impl FnMut(Range<usize>) -> bool) {
    if !part.is_empty() && !claim(range_in(text, part)) && Placeholder::whole(part).is_none() {
        divide(text, part, level, claim);
    }
}

fn divide(text: &str, part: &str, from: usize, claim: &mut impl FnMut(Range<usize>) -> bool) {
    // Base64 ends in `=`, which parts nothing there.
    let bytes = part.trim_end_matches('=').bytes();
    let present = bytes.fold(0, |present, byte| present | u32::from(LEVELS[usize::from(byte)]));
    let level = (present >> from << from).trailing_zeros() as usize;
    if level >= FINE_LEVEL && indivisible(part).is_some_and(|whole| whole.len() < part.len()) {
        let mut rest = part;
        while let Some(next) = indivisible(rest) {
            offer(text, &rest[..next.start], from, claim);
            if !rest[next.clone()].starts_with('%') {
                claim(range_in(text, &rest[next.clone()]));
            }
            rest = &rest[next.end..];
        }
        offer(text, rest, from, claim);
    } else if let Some(separators) = SEPARATORS.get(level).filter(|_| !is_uuid(part)) {
        let body = part.trim_end_matches('=');
        for piece in body.split(|c: char| c.is_ascii() && separators.contains(&(c as u8))) {
            let Range { start, end } = range_in(part, piece);
            let end = if end == body.len() { part.len() } else { end };
            offer(text, &part[start..end], level + 1, claim);
        }
    }
}

/// The first placeholder, UUID or percent escape.
fn indivisible(part: &str) -> Option<Range<usize>> {
    part.bytes().enumerate().find_map(|(at, byte)| match byte {
        b'%' => {
            // Each further encoding turns `%2F` into `%252F`.
            let is_byte = |at: usize| {
                part.get(at..at + 2).is_some_and(|it| u8::from_str_radix(it, 16).is_ok())
            };
            let starts = (at + 1..).step_by(2).take_while(|&start| is_byte(start));
            let nested =
                starts.take_while(|&start| start == at + 1 || part[..start].ends_with("25"));
            nested.last().map(|start| at..start + 2)
        }
        b'-' => {
            let range = at.checked_sub(8)?..at - 8 + UUID_LENGTH;
            is_uuid(part.get(range.clone())?).then_some(range)
        }
        b'~' => Placeholder::all_in(part).map(|(range, _)| range).find(|range| range.start == at),
        _ => None,
    })
}

/// `value` as `text` spells it, if it holds it. A secret is found by its tag.
pub fn spelling_in<'a>(text: &'a str, value: &'a str) -> Option<&'a str> {
    match Placeholder::whole(value) {
        Some(secret) => {
            Placeholder::all_in(text).find(|it| it.1.tag == secret.tag).map(|it| &text[it.0])
        }
        None => text.contains(value).then_some(value),
    }
}

/// For a text that ends in `/posts/`, that segment with its slashes.
pub fn segment_before(text: &str) -> Option<&str> {
    let start = text.strip_suffix('/')?.rfind('/')?;
    Some(&text[start..])
}

/// A part as its receiver reads it, and whether it is percent-encoded where it stands. A random
/// value in a query counts as encoded even if, this time, it had nothing to encode.
pub fn decoded(text: &str, range: Range<usize>) -> (Cow<'_, str>, bool) {
    let part = &text[range.clone()];
    let value = match part.contains('%') {
        true => percent_decode_str(part).decode_utf8().unwrap_or(part.into()),
        false => part.into(),
    };
    let before =
        &text[text.ceil_char_boundary(range.start.saturating_sub(LONGEST_URL))..range.start];
    let in_query = before.ends_with('=')
        && before.rsplit([' ', '"', '\n']).next().is_some_and(|url| url.contains(['?', '&']));
    let is_encoded = value != part
        || Placeholder::whole(part).is_some_and(|secret| secret.percent_encoded)
        || (in_query && !needs_no_encoding(part));
    (value, is_encoded)
}

/// Whether every value of this one's kind can stand in a URL as it is.
pub fn needs_no_encoding(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// `part` must be a slice of `text`.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The decoded `name=value` of a query or form, if it has a name and is UTF-8.
pub fn form_field(pair: &str) -> Option<(String, String)> {
    let decode = |text: &str| {
        percent_decode_str(&text.replace('+', " ")).decode_utf8().ok().map(String::from)
    };
    let (name, value) = pair.split_once('=').filter(|(name, _)| !name.is_empty())?;
    decode(name).zip(decode(value))
}

/// The `name=value` that a cookie or one of its attributes starts with.
pub fn cookie_pair(text: &str) -> (&str, &str) {
    let pair = text.split(';').next().unwrap_or(text);
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    (name.trim(), value.trim())
}
