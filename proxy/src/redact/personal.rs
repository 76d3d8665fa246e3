//! Personal data that can be told by its form: e-mail addresses, and numbers with check digits.

use std::ops::Range;

use super::runs::{alphanumeric, equal, long_runs, one_of, run_end, run_start, within};
use super::vocabulary::FILE_EXTENSIONS;
use crate::Category;

/// E-mail addresses, and the numbers that may be written in groups: cards, SSNs and IBANs.
pub(super) fn find(text: &str, mut found: impl FnMut(Range<usize>, Category)) {
    let bytes = text.as_bytes();
    for at in memchr::memchr_iter(b'@', bytes) {
        if let Some(address) = email_around(text, at) {
            found(address, Category::Email);
        }
    }
    let grouped_digits =
        |block| within(block, b'0', b'9') | equal(block, b' ') | equal(block, b'-');
    long_runs::<11>(bytes, grouped_digits, |run| match grouped_iban(bytes, run.start) {
        Some(iban) => found(iban, Category::Personal),
        None => numbers(bytes, run, &mut found),
    });
}

/// Whether a word is an IBAN, a Brazilian CPF or a Chinese resident number, with right check digits.
#[inline]
pub(super) fn is_checksummed(word: &[u8]) -> bool {
    match word {
        [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..] => is_iban(word),
        [_, _, _, b'.', _, _, _, b'.', _, _, _, b'-', _, _] => is_cpf(word),
        [
            b'1'..=b'8',
            _,
            _,
            _,
            _,
            _,
            b'1' | b'2',
            b'9' | b'0',
            _,
            _,
            b'0' | b'1',
            _,
            b'0'..=b'3',
            _,
            _,
            _,
            _,
            _,
        ] => is_chinese_id(word),
        _ => false,
    }
}

/// ISO 13616: with its first four characters moved to the end, an IBAN is 1 modulo 97.
fn is_iban(iban: &[u8]) -> bool {
    let step = |rest: u32, byte: &u8| {
        let value = char::from(*byte).to_digit(36).filter(|_| !byte.is_ascii_lowercase())?;
        Some((rest * if value < 10 { 10 } else { 100 } + value) % 97)
    };
    (15..=34).contains(&iban.len())
        && iban.iter().filter(|byte| byte.is_ascii_digit()).count() * 3 >= iban.len() * 2
        && iban[4..].iter().chain(&iban[..4]).try_fold(0, step) == Some(1)
}

/// An IBAN in groups of four, whose digits start at `digits` or just after a bank's letters.
fn grouped_iban(bytes: &[u8], digits: usize) -> Option<Range<usize>> {
    let opens = |&start: &usize| {
        matches!(bytes[start..], [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', b' ', ..])
    };
    let start = [2, 9].into_iter().filter_map(|back| digits.checked_sub(back)).find(opens)?;
    let (mut iban, mut end) = (Vec::new(), start);
    for group in bytes[start..].chunks(5).take(9) {
        let length = group.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        iban.extend(&group[..length]);
        if is_iban(&iban) {
            return Some(start..end + length);
        }
        group.get(4).filter(|&&gap| gap == b' ' && length == 4)?;
        end += 5;
    }
    None
}

fn is_cpf(cpf: &[u8]) -> bool {
    let digits: Vec<u32> = cpf.iter().filter_map(|&byte| char::from(byte).to_digit(10)).collect();
    let check = |length: usize| {
        digits[..length].iter().rev().zip(2..).map(|(digit, weight)| digit * weight).sum::<u32>()
            * 10
            % 11
            % 10
    };
    digits.len() == 11 && check(9) == digits[9] && check(10) == digits[10]
}

/// ISO 7064, MOD 11-2.
fn is_chinese_id(id: &[u8]) -> bool {
    let value = |byte: u8| if byte == b'X' { Some(10) } else { char::from(byte).to_digit(10) };
    id.iter().try_fold(0, |sum, &byte| Some((sum * 2 + value(byte)?) % 11)) == Some(1)
}

fn email_around(text: &str, at: usize) -> Option<Range<usize>> {
    let in_local = |block| alphanumeric(block) | one_of(block, b"._+-") | within(block, 0x80, 0xff);
    let in_domain = |block| alphanumeric(block) | one_of(block, b".-");
    let (before, after) = (&text.as_bytes()[..at], &text.as_bytes()[at + 1..]);
    let local = &text[run_start(before, in_local)..at];
    let local = local.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '_');
    let domain = &after[..run_end(text.as_bytes(), at + 1, in_domain) - (at + 1)];
    let domain = &domain[..=domain.iter().rposition(u8::is_ascii_alphanumeric)?];
    let dot = domain.iter().rposition(|byte| !byte.is_ascii_alphabetic())?;
    let (start, suffix) = (at - local.len(), &text[at + dot + 2..at + 1 + domain.len()]);
    let is_login = before[..start].ends_with(b"://") || local == "git";
    // RFC 4251, 6: SSH names its extensions `name@domain`.
    let is_algorithm = matches!(domain, b"openssh.com" | b"libssh.org");
    let is_domain = dot > 0 && domain[dot] == b'.' && suffix.len() >= 2;
    let is_file = || !matches!(suffix, "com" | "org" | "net") && FILE_EXTENSIONS.has(suffix);
    (!local.is_empty() && is_domain && !is_login && !is_algorithm && !is_file())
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

/// `None` for what else a card has, such as its security code or its track data.
pub(super) fn last_four(card: &str) -> Option<[u8; 4]> {
    let digits = Vec::from_iter(card.bytes().filter(|byte| !b" -".contains(byte)));
    let is_number = (13..=19).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    digits.last_chunk().copied().filter(|_| is_number)
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted =
        digits.iter().rev().enumerate().map(|(place, &digit)| u32::from(digit) << (place % 2));
    weighted.map(|value| value / 10 + value % 10).sum::<u32>() % 10 == 0
}
