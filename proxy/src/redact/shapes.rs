//! Tokens and keys that can be told by how they start.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

use super::prefixes::{CONVENTION, FORMATS, PRIVATE_KEY, PUBLIC_NAMES, Row, VENDORS};
use super::vocabulary::listed;
use crate::Category;
use crate::text::is_random;

struct Matcher {
    prefixes: AhoCorasick,
    openings: Openings,
    /// For each prefix, its index in `rows`.
    row_of: Vec<usize>,
    /// Each pattern is compiled when first needed, so that short commands start at once.
    rows: Vec<(Row, OnceLock<Regex>)>,
}

/// The first three bytes of each prefix: for each pair of bytes, a bit for each byte that may be
/// next. Searching for these takes a small part of the automaton's time, and few runs have one.
struct Openings(Box<[u32; 1 << 14]>);

impl Openings {
    fn of(prefixes: &[&str]) -> Self {
        let mut next = Box::new([0; 1 << 14]);
        for prefix in prefixes {
            match *prefix.as_bytes() {
                [a, b, c, ..] => next[Self::pair(a, b)] |= 1 << (c % 32),
                [a, b] => next[Self::pair(a, b)] = u32::MAX,
                [a] => (0..128).for_each(|b| next[Self::pair(a, b)] = u32::MAX),
                [] => {}
            }
        }
        Self(next)
    }

    #[inline]
    fn may_be_in(&self, bytes: &[u8]) -> bool {
        let opens = |&[a, b, c]: &[u8; 3]| self.0[Self::pair(a, b)] >> (c % 32);
        bytes.array_windows().fold(0, |any, three| any | opens(three)) & 1 == 1
    }

    #[inline]
    fn pair(a: u8, b: u8) -> usize {
        usize::from(a % 128) << 7 | usize::from(b % 128)
    }
}

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    let rows = || FORMATS.iter().chain(VENDORS).chain([&CONVENTION]);
    let (prefixes, row_of): (Vec<_>, _) = rows()
        .enumerate()
        .flat_map(|(at, row)| row.0.split('|').map(move |prefix| (prefix, at)))
        .unzip();
    Matcher {
        openings: Openings::of(&prefixes),
        prefixes: AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::DFA))
            .prefilter(false)
            .build(prefixes)
            .expect("the prefixes are short constants"),
        row_of,
        rows: rows().map(|row| (*row, OnceLock::new())).collect(),
    }
});

/// Tokens and keys whose prefix is in `run`, one of the text's `token_runs`, or just before it.
#[inline]
pub(super) fn prefixed(
    text: &str,
    run: Range<usize>,
    mut found: impl FnMut(Range<usize>, Category),
) {
    find_rows(text, run, |range, row| found(range, MATCHER.rows[row].0.2));
}

/// Like [`prefixed`], but only for what a vendor issued, which no stand-in looks like.
pub(super) fn has_vendor_token(text: &str, run: Range<usize>) -> bool {
    let mut has = false;
    find_rows(text, run, |_, row| {
        has |= (FORMATS.len()..FORMATS.len() + VENDORS.len()).contains(&row)
    });
    has
}

fn find_rows(text: &str, run: Range<usize>, mut found: impl FnMut(Range<usize>, usize)) {
    const SHORTEST: usize = 16;
    // A failed match may read to the end of the run, so text made of prefixes would be quadratic.
    const MOST_FAILURES: usize = 64;
    let bytes = text.as_bytes();
    if run.len() < SHORTEST {
        return;
    }
    let after_prefix = matches!(bytes[..run.start], [.., b' ' | b':' | b'}' | b'(' | b'*' | b'~']);
    let mut at = run.start.saturating_sub(if after_prefix { "Bearer ".len() } else { 0 });
    if !MATCHER.openings.may_be_in(&bytes[at..run.end]) {
        return;
    }
    let mut failures = 0;
    while let Some(prefix) =
        MATCHER.prefixes.find(Input::new(bytes).range(at.min(run.end)..run.end))
    {
        at = prefix.start() + 1;
        let (before, matched) = (&bytes[..prefix.start()], &text[prefix.range()]);
        // Letters alone occur inside base64 by chance, and a short prefix inside words.
        let needs_boundary = matched.starts_with(char::is_alphanumeric)
            && (matched.len() < 4 || matched.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let is_inside =
            before.last().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'+');
        if needs_boundary && is_inside {
            continue;
        }
        let row = MATCHER.row_of[prefix.pattern().as_usize()];
        let end = if failures < MOST_FAILURES {
            bytes.len()
        } else {
            bytes.len().min(prefix.end() + 256)
        };
        match match_rest(text, prefix.range(), end, row) {
            Some(secret) => {
                at = secret.end;
                found(secret, row);
            }
            None => failures += 1,
        }
    }
}

/// The secret that starts with `prefix`, if what follows fits the row's pattern.
fn match_rest(text: &str, prefix: Range<usize>, end: usize, row: usize) -> Option<Range<usize>> {
    let ((_, pattern, _), compiled) = &MATCHER.rows[row];
    let rest = compiled.get_or_init(|| {
        let anchored = RegexBuilder::new(&format!("^(?:{pattern})")).unicode(false).build();
        anchored.expect("the patterns are constants, and a test compiles each")
    });
    let ahead = &text.as_bytes()[prefix.end..end];
    let end = prefix.end + rest.find(ahead)?.end();
    let group = (rest.captures_len() > 1).then(|| rest.captures(ahead)?.get(1)).flatten();
    let mut start = group.map_or(prefix.start, |group| prefix.end + group.start());
    if row == MATCHER.rows.len() - 1 {
        let name = text[..start]
            .bytes()
            .rev()
            .take(24)
            .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            .count();
        start -= name;
        if listed(PUBLIC_NAMES, &text[start..prefix.start]) {
            return None;
        }
    }
    // A slug or a phrase may start like a token: `secret_santa_gift_exchange_for_the_office`.
    let is_certain = row < FORMATS.len() && !text[prefix.clone()].ends_with(' ');
    let tail = &text[prefix.end..end];
    (is_certain || is_random(tail) || (row >= FORMATS.len() && !tail.contains(['-', '_', '.'])))
        .then_some(start..end)
}

pub(super) fn private_keys(text: &str, mut found: impl FnMut(Range<usize>, Category)) {
    static BEGIN: LazyLock<Finder> = LazyLock::new(|| Finder::new("-----BEGIN"));
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(PRIVATE_KEY).expect("a constant pattern"));
    if BEGIN.find(text.as_bytes()).is_some() {
        KEY.find_iter(text.as_bytes()).for_each(|key| found(key.range(), Category::Secret));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::runs::token_runs;

    /// Each vendor's pattern must accept one of these tails after each of its prefixes.
    #[test]
    fn every_vendor_prefix_is_found() {
        let random = "Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3Fy5Gc0JaUe7i".repeat(3);
        let hex = "9f2c47d1e8b35a60c4f7192d8e6b03a5";
        let tails = [
            random.clone(),
            random[..16].to_uppercase(),
            random[..33].into(),
            random[..43].to_lowercase(),
            hex.into(),
            format!("b-{random}"),
            format!("{random}.{random}"),
            format!("{}.{hex}{hex}", &random[..14]),
            format!("123456789012345678/{random}"),
            format!("a1${hex}"),
            "3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c".into(),
        ];
        for prefix in VENDORS.iter().flat_map(|row| row.0.split('|')) {
            let is_found = |tail: &String| {
                let (text, mut found) = (format!("see {prefix}{tail} now"), false);
                token_runs(&text, |run| found |= has_vendor_token(&text, run));
                found
            };
            assert!(tails.iter().any(is_found), "{prefix}");
        }
    }

    #[test]
    fn every_pattern_compiles_and_rejects_ordinary_words() {
        for row in 0..MATCHER.rows.len() {
            assert_eq!(match_rest("x-how to", 0..1, 8, row), None);
        }
    }
}
