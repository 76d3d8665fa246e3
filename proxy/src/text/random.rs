//! Telling text that was drawn by chance from text that people wrote.

use std::ops::Range;

use super::CharSet;

/// For each of `a` to `z`, the letters that commonly follow it in English and in code.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "abcdfgiklmnprstuvwxyz", "abcdeijlorsuy", "acdehiklmorstuy", "abdefgilmorstuy",
    "abcdefgiklmnopqrstvwxy", "aefilorstuy", "aeghilmnorstu", "aeilmnorstuy",
    "abcdefgklmnoprstvxz", "aeosu", "aegins", "acdefilmopstuvy", "abdeilmopsuy",
    "acdefgiklmnopstuvy", "abcdefgiklmnoprstuvwxy", "acdehikloprstuy", "lu",
    "abcdefgiklmnoprstuvwy", "acdefhiklmnopqrstuvwy", "acdefhilmoprstuwxy", "abcdefgilmnoprst",
    "aeio", "aehinorsw", "aceimpt", "aegilmnopstw", "aeio",
];

/// `FOLLOWERS` as a bit for each letter.
const FOLLOWER_BITS: [u32; 26] = {
    let (mut bits, mut at) = ([0; 26], 0);
    while at < 26 {
        let mut followers = FOLLOWERS[at].as_bytes();
        while let [letter, rest @ ..] = followers {
            bits[at] |= 1 << (*letter - b'a');
            followers = rest;
        }
        at += 1;
    }
    bits
};

/// For each pair of ASCII characters, the most that it can add to a count of oddities. A digit
/// and two capitals get `ENOUGH_ODDITIES`, since what they add depends on their neighbours.
static MOST_ODDITIES: [[u8; 128]; 128] = {
    let (mut most, mut pair) = ([[0; 128]; 128], 0);
    while pair < 128 * 128 {
        let (a, b) = ((pair / 128) as u8, (pair % 128) as u8);
        most[pair / 128][pair % 128] = match (a, b) {
            (b'0'..=b'9', _) | (_, b'0'..=b'9') | (b'A'..=b'Z', b'A'..=b'Z') => ENOUGH_ODDITIES,
            (b'a'..=b'z', b'A'..=b'Z') => 1,
            (b'A'..=b'Z' | b'a'..=b'z', b'a'..=b'z') => {
                !may_follow(a.to_ascii_lowercase(), b) as u8
            }
            _ => 0,
        };
        pair += 1;
    }
    most
};

/// With fewer than this, only hex and digits make a run random.
const ENOUGH_ODDITIES: u8 = 2;
const SHORTEST_HEX: usize = 8;

/// Whether any part of `text` looks random.
pub fn is_random(text: &str) -> bool {
    may_be_random(text) && random_runs(text).next().is_some()
}

/// Letters and light punctuation that a person could have typed.
pub fn is_wording(text: &str) -> bool {
    !text.bytes().any(|byte| byte.is_ascii_digit()) && !is_random(text)
}

/// Too short to be told random, but not spelled as words are.
pub fn is_unusual(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|token| count_oddities(token.as_bytes()) > 0)
        || text.contains(|c: char| c.is_ascii_digit())
}

/// Too long for a count, and neither round nor a power of two as limits are.
pub fn is_long_number(digits: &str) -> bool {
    let is_limit = |n: u64| {
        n.is_multiple_of(10_000) || n.trailing_zeros() >= 16 || n.count_zeros() == n.leading_zeros()
    };
    digits.len() >= 7 && !(digits.len() <= 10 && digits.parse().is_ok_and(is_limit))
}

/// The random stretches of `text`. Each takes in the punctuation that ids and base64 hold, since
/// the short pieces beside a random one are random too.
pub fn random_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    const JOINS: CharSet = CharSet::ALPHANUMERIC.and("-_+=.$~");
    let slash_joins = text.contains('/') && !is_path(text);
    let joins = if slash_joins { const { JOINS.and("/") } } else { JOINS };
    let runs = text.as_bytes().split(move |&byte| !joins.has(byte));
    runs.filter(|run| run.len() >= 5).filter_map(move |run| {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        let run = text[start..start + run.len()].trim_end_matches('.');
        (run.len() >= 5 && is_random_run(run)).then_some(start..start + run.len())
    })
}

/// A quick test that nearly all words and names fail, and no random text does.
fn may_be_random(text: &str) -> bool {
    let (mut oddities, mut hex, mut longest_hex, mut before) = (0, 0, 0, 0);
    for byte in text.bytes() {
        let here = usize::from(byte.min(127));
        oddities += usize::from(MOST_ODDITIES[std::mem::replace(&mut before, here)][here]);
        hex = (hex + 1) * usize::from(matches!(byte | 0x20, b'a'..=b'f'));
        longest_hex = longest_hex.max(hex);
    }
    oddities >= ENOUGH_ODDITIES.into() || longest_hex >= SHORTEST_HEX
}

fn is_path(text: &str) -> bool {
    let first = text.trim_start_matches('/').split('/').next().unwrap_or_default();
    let is_word = first.len() > 1 && !first.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    text.contains("://") || (is_word && !text.contains('+') && !is_random_run(first))
}

fn is_random_run(run: &str) -> bool {
    let (mut oddities, mut length) = (0, 0);
    for token in run.as_bytes().split(|&byte| !CharSet::ALPHANUMERIC.has(byte)) {
        let digits = token.iter().filter(|byte| byte.is_ascii_digit()).count();
        let is_hex = digits < token.len() && token.iter().all(u8::is_ascii_hexdigit);
        if is_hex && (token.len() >= SHORTEST_HEX || (token.len() >= 6 && digits > 0)) {
            return true;
        }
        let odd = match count_oddities(token) {
            0 => 0,
            odd => odd - usize::from(is_pronounceable(token)),
        };
        let is_mixed = || {
            let capitals = token.iter().filter(|byte| byte.is_ascii_uppercase()).count();
            capitals * 4 >= token.len() && capitals + digits < token.len()
        };
        let is_random_token = match token.len() {
            size if digits == size => str::from_utf8(token).is_ok_and(is_long_number),
            _ if is_hex => false,
            size => {
                (size >= 16 && digits > 0 && odd >= 3)
                    || digits >= 5
                    || (size >= 5 && odd >= 2 && odd * if is_mixed() { 6 } else { 4 } >= size)
            }
        };
        if is_random_token {
            return true;
        }
        (oddities, length) = (oddities + odd, length + token.len());
    }
    oddities >= 3 && oddities * 4 >= length
}

/// Cased like a word, and as rich in vowels.
fn is_pronounceable(token: &[u8]) -> bool {
    const VOWELS: CharSet = CharSet::of("aeiouAEIOU");
    token.iter().skip(1).all(u8::is_ascii_lowercase)
        && token.iter().filter(|&&byte| VOWELS.has(byte)).count() * 3 >= token.len()
}

/// Counts the adjacent pairs of characters that are rare in English and in identifiers.
fn count_oddities(token: &[u8]) -> usize {
    let is_lower = |at: usize| token.get(at).is_some_and(u8::is_ascii_lowercase);
    let is_odd = |&at: &usize| {
        let (a, b) = (token[at - 1], token[at]);
        if a.is_ascii_lowercase() && b.is_ascii_lowercase() {
            return !may_follow(a, b);
        }
        match (a.is_ascii_digit(), b.is_ascii_digit()) {
            (true, true) => false,
            (true, false) => true,
            // `sha256` and `oauth2` end in their number.
            (false, true) => !token[at..].iter().all(u8::is_ascii_digit) || b == b'0',
            // A hump starts a word of some length, or a closing acronym.
            _ if b.is_ascii_uppercase() && is_lower(at + 1) && is_lower(at + 2) => false,
            _ if a.is_ascii_lowercase() && b.is_ascii_uppercase() => {
                !(at > 2 && is_lower(at - 2) && token.len() - at > 1)
            }
            _ if at > 1
                && token[at - 2].is_ascii_uppercase()
                && a.is_ascii_uppercase()
                && is_lower(at)
                && !is_lower(at + 1) =>
            {
                true
            }
            _ => !may_follow(a.to_ascii_lowercase(), b.to_ascii_lowercase()),
        }
    };
    (1..token.len()).filter(is_odd).count()
}

const fn may_follow(letter: u8, next: u8) -> bool {
    FOLLOWER_BITS[(letter - b'a') as usize] >> (next - b'a') & 1 == 1
}
