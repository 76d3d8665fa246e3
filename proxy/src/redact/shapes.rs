//! Secrets that can be told by their shape: tokens, keys, e-mail addresses and card numbers.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

use super::rules::{self, SHAPES, listed};
use super::runs::{equal, long_runs, within};
use crate::Category;

struct Matcher {
    prefixes: AhoCorasick,
    /// For each prefix, its index in `SHAPES`.
    shapes: Vec<usize>,
    /// Compiled when first needed, so that short commands start at once.
    rests: Vec<OnceLock<Regex>>,
}

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    let prefixes = SHAPES.iter().flat_map(|(prefixes, ..)| prefixes.iter());
    let shapes = SHAPES.iter().enumerate().flat_map(|(at, shape)| shape.0.iter().map(move |_| at));
    Matcher {
        prefixes: AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::DFA))
            .prefilter(false)
            .build(prefixes)
            .expect("the prefixes are a few short constants"),
        shapes: shapes.collect(),
        rests: SHAPES.iter().map(|_| OnceLock::new()).collect(),
    }
});

/// E-mail addresses, card numbers and social security numbers.
pub(super) fn personal(text: &str, mut found: impl FnMut(Range<usize>, Category)) {
    let bytes = text.as_bytes();
    for at in memchr::memchr_iter(b'@', bytes) {
        if let Some(address) = email_around(text, at) {
            found(address, Category::Email);
        }
    }
    let grouped_digits =
        |block| within(block, b'0', b'9') | equal(block, b' ') | equal(block, b'-');
    long_runs::<11>(bytes, grouped_digits, |run| numbers(bytes, run, &mut found));
}

/// Tokens and keys whose prefix is in `run`, one of the text's `token_runs`, or just before it.
pub(super) fn prefixed(
    text: &str,
    run: Range<usize>,
    mut found: impl FnMut(Range<usize>, Category),
) {
    const SHORTEST: usize = 16;
    // A failed match may read to the end of the run, so text made of prefixes would be quadratic.
    const MOST_FAILURES: usize = 64;
    let bytes = text.as_bytes();
    if run.len() < SHORTEST {
        return;
    }
    let after_scheme = matches!(bytes[..run.start], [.., b' ' | b':']);
    let mut at = run.start.saturating_sub(if after_scheme { "Bearer ".len() } else { 0 });
    let mut failures = 0;
    while let Some(prefix) =
        MATCHER.prefixes.find(Input::new(bytes).range(at.min(run.end)..run.end))
    {
        at = prefix.end();
        let mid_word = bytes[..prefix.start()].last().is_some_and(u8::is_ascii_alphanumeric);
        if mid_word && prefix.len() < 4 && bytes[prefix.start()].is_ascii_alphabetic() {
            continue;
        }
        let shape = MATCHER.shapes[prefix.pattern().as_usize()];
        let (_, pattern, category) = SHAPES[shape];
        let rest = MATCHER.rests[shape].get_or_init(|| {
            let anchored = RegexBuilder::new(&format!("^(?:{pattern})")).unicode(false).build();
            anchored.expect("the patterns are constants, each with a test")
        });
        let ahead = &bytes
            [at..if failures < MOST_FAILURES { bytes.len() } else { bytes.len().min(at + 256) }];
        let Some(matched) = rest.find(ahead) else {
            failures += 1;
            continue;
        };
        let group = (rest.captures_len() > 1).then(|| rest.captures(ahead)?.get(1)).flatten();
        found(
            group.map_or(prefix.start(), |group| at + group.start())..at + matched.end(),
            category,
        );
        at += matched.end();
    }
}

pub(super) fn private_keys(text: &str, mut found: impl FnMut(Range<usize>, Category)) {
    static BEGIN: LazyLock<Finder> = LazyLock::new(|| Finder::new("-----BEGIN"));
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(rules::PRIVATE_KEY).expect("a constant pattern"));
    if BEGIN.find(text.as_bytes()).is_some() {
        KEY.find_iter(text.as_bytes()).for_each(|key| found(key.range(), Category::Secret));
    }
}

fn email_around(text: &str, at: usize) -> Option<Range<usize>> {
    let in_local = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'+' | b'-' | 0x80..)
    };
    let in_domain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-');
    let (before, after) = (&text.as_bytes()[..at], &text.as_bytes()[at + 1..]);
    let local =
        &text[before.iter().rposition(|byte| !in_local(byte)).map_or(0, |stop| stop + 1)..at];
    let local = local.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '_');
    let domain = &after[..after.iter().take_while(|byte| in_domain(byte)).count()];
    let domain = &domain[..=domain.iter().rposition(u8::is_ascii_alphanumeric)?];
    let dot = domain.iter().rposition(|byte| !byte.is_ascii_alphabetic())?;
    let (start, suffix) = (at - local.len(), &text[at + dot + 2..at + 1 + domain.len()]);
    let is_login = before[..start].ends_with(b"://") || local == "git";
    let is_domain = dot > 0 && domain[dot] == b'.' && suffix.len() >= 2;
    let is_file =
        || !matches!(suffix, "com" | "org" | "net") && listed(rules::FILE_EXTENSIONS, suffix);
    (!local.is_empty() && is_domain && !is_login && !is_file())
        .then_some(start..at + 1 + domain.len())
}

/// Card and social security numbers in a run of digits, spaces and dashes.
fn numbers(bytes: &[u8], run: Range<usize>, found: &mut impl FnMut(Range<usize>, Category)) {
    const SHORTEST: usize = "000-00-0000".len();
    let mut at = run.start;
    while at + SHORTEST <= run.end {
        let starts_number = bytes[at].is_ascii_digit() && !continues(bytes[..at].iter().rev());
        let number = starts_number.then(|| number_at(&bytes[at..])).flatten();
        if let Some((length, category)) = number {
            found(at..at + length, category);
        }
        at += number.map_or(1, |(length, _)| length);
    }
}

/// Whether these neighbours make a number part of something longer: an id, a UUID, a fraction.
fn continues<'a>(mut neighbours: impl Iterator<Item = &'a u8>) -> bool {
    match neighbours.next() {
        Some(b'-') => neighbours.next().is_some_and(u8::is_ascii_alphanumeric),
        Some(b'.') => neighbours.next().is_some_and(u8::is_ascii_digit),
        other => other.is_some_and(u8::is_ascii_alphanumeric),
    }
}

fn number_at(bytes: &[u8]) -> Option<(usize, Category)> {
    const LAYOUTS: [&[u8]; 8] = [
        b"0000000000000000",
        b"000000000000000",
        b"00000000000000",
        b"0000 0000 0000 0000",
        b"0000 000000 00000",
        b"0000 000000 0000",
        b"0000 0000 0000 000",
        b"000-00-0000",
    ];
    let fits = |layout: &&[u8]| {
        let accepts = |(slot, byte): (&u8, &u8)| match slot {
            b'0' => byte.is_ascii_digit(),
            _ => byte == slot || *byte == b'-',
        };
        bytes.len() >= layout.len()
            && layout.iter().zip(bytes).all(accepts)
            && !continues(bytes[layout.len()..].iter())
    };
    let length = LAYOUTS.into_iter().find(fits)?.len();
    let digits: Vec<u8> =
        bytes[..length].iter().filter(|b| b.is_ascii_digit()).map(|b| b - b'0').collect();
    let issued = match (digits.len(), &digits[..]) {
        (9, [0, 0, 0, ..] | [9, ..]) => false,
        (9, _) => return Some((length, Category::Personal)),
        (16, [4, ..] | [5, 1..=5, ..] | [2, 2..=7, ..] | [3, 5, ..] | [6, 0 | 2 | 4 | 5, ..]) => {
            true
        }
        (15, [3, 4 | 7, ..]) | (14, [3, 0 | 6 | 8, ..]) => true,
        _ => false,
    };
    (issued && passes_luhn(&digits)).then_some((length, Category::Card))
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted =
        digits.iter().rev().enumerate().map(|(place, &digit)| u32::from(digit) << (place % 2));
    weighted.map(|value| value / 10 + value % 10).sum::<u32>() % 10 == 0
}
