//! What a value looks like, whatever its name.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::escape::base64_text;
use super::public::{is_label, is_timestamp};
use super::vocabulary::{COMMON_PASSWORDS, MESSAGE_WORDS};
use crate::text::{CharSet, Spelling, is_opaque, is_random, is_unusual, is_uuid, is_wording};
use crate::{Category, Shape};

/// The symbols that password rules ask for, and that ids seldom have.
const PASSWORD_SYMBOLS: CharSet = CharSet::of("!@#$%^&*?");
const PASSWORD_LENGTHS: RangeInclusive<usize> = 8..=64;

/// Base64 of a path of plain words. Protobuf's JSON mapping writes every byte string as base64.
pub(super) fn is_encoded_words(value: &str) -> bool {
    let is_path = |text: &str| {
        text.contains('/')
            && text.split(['/', '-', '_', '.']).all(|word| word.is_empty() || is_label(word))
    };
    BASE64_STANDARD.decode(value).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok_and(is_path))
}

/// Could be a password or a token, given some other reason to expect one: `Summer2031`,
/// `x7!kq-2m`, `purple-monkey-dishwasher`. Words, numbers, versions, addresses and paths are not.
pub(super) fn is_password_like(value: &str) -> bool {
    if value.len() < 6 {
        return false;
    }
    let spelling = Spelling::of(value);
    if !spelling.has_letter() || is_timestamp(value) {
        return false;
    }
    if spelling.has_only(CharSet::LETTERS)
        && (spelling.has_only(CharSet::LOWERCASE)
            || value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()))
    {
        return value.len() >= 32 || (value.len() >= 8 && is_random(value));
    }
    if spelling.is_opaque() || (spelling.has_any(PASSWORD_SYMBOLS) && is_strong_password(value)) {
        return true;
    }
    let has_symbol = spelling.has_any(PASSWORD_SYMBOLS)
        && value.trim_end_matches(['!', '?']).bytes().any(|byte| PASSWORD_SYMBOLS.has(byte));
    if spelling.has_whitespace() {
        return has_symbol
            && value.len() <= 64
            && value.split(' ').count() == 2
            && value.split(' ').all(is_random);
    }
    let is_address =
        spelling.has(b'@') && value.bytes().rev().skip_while(|&it| it != b'.').any(|it| it == b'@');
    let is_path = value.starts_with(['/', '.'])
        || (spelling.has_any(const { CharSet::of("/:") }) && !has_symbol);
    let is_other = is_address || is_path || (spelling.has(b'=') && is_list_of_settings(value));
    if value.len() > 256 || is_other || (!has_symbol && spelling.is_location()) {
        return false;
    }
    let is_constant = !spelling.has_lowercase() && spelling.has(b'_');
    let is_one_word = !spelling.has_any(const { CharSet::of("-_.") });
    let is_mixed = spelling.has_numeral()
        && spelling.has_lowercase()
        && (is_one_word || spelling.has_uppercase());
    (value.len() >= 8 && (has_symbol || is_mixed || (!is_constant && is_random(value))))
        || (spelling.has(b'-') && is_passphrase(value))
}

/// Such as `pdf=1,flash=0`, or `true;year=2031;month=1` in a query that `;` divides.
fn is_list_of_settings(value: &str) -> bool {
    value.contains([',', ';'])
        && value.matches('=').count() > 1
        && value.split([',', ';', '=']).all(is_label)
}

/// A word and the clock's milliseconds, as scripts label their own calls: `loading1799093235183`.
fn is_stamped_word(value: &str) -> bool {
    let stamp = value.trim_start_matches(|c: char| c.is_ascii_lowercase());
    stamp.len() == 13
        && stamp.starts_with('1')
        && stamp.bytes().all(|byte| byte.is_ascii_digit())
        && is_wording(&value[..value.len() - stamp.len()])
}

/// Three or more words joined by dashes, as password managers make them.
pub(super) fn is_passphrase(value: &str) -> bool {
    let is_word = |word: &str| {
        word.len() >= 3 && word.chars().all(char::is_alphabetic) && !MESSAGE_WORDS.has(word)
    };
    value.len() >= 20 && value.split('-').count() >= 3 && value.split('-').all(is_word)
}

/// Letters, digits and symbols mixed as only passwords mix them, so that no other reason is needed.
#[inline]
pub fn is_strong_password(value: &str) -> bool {
    const IN_WORD: CharSet = CharSet::ALPHANUMERIC.and("-_+~");
    if !PASSWORD_LENGTHS.contains(&value.len()) {
        return false;
    }
    let stop = IN_WORD.prefix_length(value);
    value.as_bytes().get(stop).is_some_and(|&byte| PASSWORD_SYMBOLS.has(byte))
        && Spelling::of(&value[stop..]).has_only(const { IN_WORD.union(PASSWORD_SYMBOLS).and("`") })
        && has_symbols_as_password(value, stop)
}

/// Whether the symbols in a word stand as in a password, and not as in some notation. The first is
/// at `stop`.
fn has_symbols_as_password(value: &str, stop: usize) -> bool {
    let symbol = value.as_bytes()[stop];
    let (before, after) = (&value[..stop], &value[stop + 1..]);
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let has_second_symbol = after.bytes().any(|it| PASSWORD_SYMBOLS.has(it) && it != symbol);
    if (!has_second_symbol && count(u8::is_ascii_digit) == 0) || count(u8::is_ascii_lowercase) < 3 {
        return false;
    }
    // `Sheet1!A2`, `project!12`, `issue#7` and `Object@1b6d3586` refer to a part of something.
    let is_part = after
        .trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '$')
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        || (after.len() >= 6 && after.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'));
    let is_escape = after
        .as_bytes()
        .first_chunk::<2>()
        .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    match symbol {
        _ if before.is_empty() => false,
        b'!' if !is_part => true,
        b'%' if is_escape => false,
        _ if has_second_symbol && !value.contains(['-', '_', '%']) && is_random(value) => true,
        // ASP.NET and the JVM join the names of nested things with `$`.
        b'$' if before.starts_with("ctl") || after.contains('$') || !is_unusual(before) => false,
        _ if is_part => before.len() >= 8 && !before.contains(['-', '_']) && is_random(before),
        _ => {
            !value.contains(['-', '_'])
                && is_unusual(before)
                && (is_random(before) || is_random(after) || count(u8::is_ascii_uppercase) > 0)
        }
    }
}

/// A PIN or a one-time code.
pub(super) fn is_digit_code(value: &str) -> bool {
    (4..=12).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Mostly digits, in the groups that identity, account and telephone numbers are written in.
pub(super) fn is_personal_number(value: &str) -> bool {
    const IN_NUMBER: CharSet = CharSet::ALPHANUMERIC.and(" -./()+");
    let is_fraction = || value.contains('.') && value.parse::<f64>().is_ok();
    (6..=34).contains(&value.len())
        && value.bytes().map(|byte| u8::from(byte.is_ascii_digit())).sum::<u8>() >= 5
        && Spelling::of(value).has_only(IN_NUMBER)
        && !is_fraction()
        && !is_timestamp(value)
}

/// A random token that stands alone. UUIDs, ULIDs, URNs, `0x` addresses and ids with a type in front
/// (`cus_…`, `i-…`) are known to be ids.
pub(super) fn is_bare_token(value: &str) -> bool {
    let longest = || value.split(['-', '_', '.', ':', '/']).map(str::len).max().unwrap_or(0);
    if value.len() < 16 {
        return false;
    }
    let spelling = Spelling::of(value);
    let has_both_cases = || spelling.has_lowercase() && spelling.has_uppercase();
    let is_base64 = || has_both_cases() && (longest() >= 12 || value.contains(['+', '=']));
    spelling.is_opaque()
        && !is_formatted_id(value)
        && !value.starts_with("urn:")
        && !is_public_key(value)
        && !is_stamped_word(value)
        && is_random(value)
        && (longest() >= 16 || is_base64())
}

/// One word made of several fields, one of which is a long token: `app:ada@realm:…`.
pub(super) fn has_long_token(value: &str) -> bool {
    // A scheme with no host or path after it is only another field.
    let value = value
        .split_once("://")
        .map(|(_, rest)| rest)
        .filter(|rest| !rest.contains(['/', '.']))
        .unwrap_or(value);
    value.len() >= 32
        && !value.contains([' ', '\n'])
        && !Spelling::of(value).is_location()
        && value
            .split([':', '@', ',', '|', '^'])
            .any(|field| field.len() >= 24 && is_bare_token(field))
}

/// Letters of both cases and digits, drawn at random as keys are. Hashes are hex or padded base64.
pub(super) fn is_key_like(value: &str) -> bool {
    value.len() <= 200
        && const { CharSet::ALPHANUMERIC.and("-_") }.prefix_length(value) == value.len()
        && value.split(['-', '_']).any(is_jumble)
        && is_bare_token(value)
        && base64_text(value).is_none()
}

/// One random word that is not hex, as ids and hashes are: `qzkvhwxpjt4821`, `Kq7xW2lP9r`.
pub(super) fn is_random_word(value: &str) -> bool {
    value.len() >= 10
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && value.contains(char::is_lowercase)
        && !is_hex(value.trim_start_matches("0x"))
        && !is_public_key(value)
        && value.bytes().filter(u8::is_ascii_digit).count() * 2 <= value.len()
        && (is_random(value) || is_random(value.trim_end_matches(|c: char| c.is_ascii_digit())))
}

/// Too short for a token, but with letters and digits mixed as no word or name mixes them.
pub(super) fn is_jumble(word: &str) -> bool {
    let steps = || {
        word.as_bytes()
            .windows(2)
            .filter(|pair| pair[0].is_ascii_lowercase() != pair[1].is_ascii_lowercase())
            .count()
    };
    word.len() >= 12
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && word.contains(char::is_uppercase)
        && steps() * 4 >= word.len()
        && is_random(word)
}

pub(super) fn is_hex(value: &str) -> bool {
    CharSet::HEX.prefix_length(value) == value.len()
}

/// Base64 of a DER public key starts with the identifier of its algorithm: RSA, EC or Ed25519.
fn is_public_key(value: &str) -> bool {
    let start = &value[..value.floor_char_boundary(32)];
    value.starts_with('M')
        && ["CSqGSIb3DQEBAQUAA4", "BgkqhkiG9w0BAQEFAAOC", "MFkwEwYHKoZI", "MCowBQYDK2Vw"]
            .iter()
            .any(|algorithm| start.contains(algorithm))
}

/// Words and then a hash, as the keys of caches are made: `v3-deps-9f2c…`.
pub(super) fn is_composite_key(value: &str) -> bool {
    value.rsplit_once(['-', ':']).is_some_and(|(words, hash)| {
        words.contains(['-', ':'])
            && words.split(['-', ':']).all(is_label)
            && words.contains(char::is_alphabetic)
            && hash.len() >= 16
            && is_hex(hash)
    })
}

pub(super) fn is_formatted_id(value: &str) -> bool {
    let is_typed = value.split_once(['_', '-']).is_some_and(|(kind, rest)| {
        (1..=12).contains(&kind.len())
            && kind.bytes().all(|byte| byte.is_ascii_lowercase())
            && (rest.len() <= 28 || is_uuid(rest))
    });
    let is_ulid =
        value.len() == 26 && value.starts_with("01") && !value.contains(char::is_lowercase);
    is_typed
        || is_ulid
        || is_uuid(value)
        || is_message_id(value)
        || value.starts_with("0x")
        || value.starts_with("pk_")
}

/// A component, a number and a severity, as enterprise software labels its messages: `ABCD0204W`.
fn is_message_id(value: &str) -> bool {
    let number = value.trim_start_matches(|c: char| c.is_ascii_uppercase());
    (3..=5).contains(&(value.len() - number.len()))
        && number.len() <= 6
        && number.strip_suffix(['E', 'W', 'I']).is_some_and(is_digit_code)
}

/// Too long for a label, and not a sentence, a list of words, a path or a URL.
pub(super) fn is_long_token(value: &str) -> bool {
    let is_list = || value.contains(',') && is_wording(value);
    value.len() >= 20
        && !value.contains([' ', '/'])
        && !Spelling::of(value).is_location()
        && !is_list()
}

/// Whether the secret is unusual enough to search for, so that a match is not a coincidence.
pub(super) fn is_distinctive(value: &str, category: Category, from_env: bool) -> bool {
    let digits = || value.bytes().all(|byte| byte.is_ascii_digit());
    // An address in a column that was mistaken for one of secrets would spoil every URL with that host.
    if !from_env && value.parse::<Ipv4Addr>().is_ok() {
        return false;
    }
    if from_env || category == Category::Password {
        return value.len() >= 6 && !COMMON_PASSWORDS.has(value) && (value.len() >= 8 || !digits());
    }
    match category {
        // Found by shape wherever they are.
        Category::Email => false,
        // Cookies also carry time zones, themes and user names.
        Category::Cookie => {
            is_opaque(value)
                || (!value.contains(['/', ' '])
                    && (value.len() >= 24
                        || is_password_like(value) && (is_random(value) || value.len() >= 14)))
        }
        _ => value.len() >= 8 && !is_label(value),
    }
}

pub(super) fn shape_of(value: &str, category: Category) -> Shape {
    let length = u16::try_from(value.len()).unwrap_or(u16::MAX);
    if category == Category::Email {
        return Shape::Email;
    }
    let spelling = Spelling::of(value);
    match category {
        _ if spelling.has_only(CharSet::DIGITS)
            && (category != Category::Password || length <= 6) =>
        {
            Shape::Digits(length)
        }
        Category::Password => Shape::Text,
        Category::Personal
            if value.bytes().filter(u8::is_ascii_digit).count() >= 10
                && spelling.has_only(const { CharSet::DIGITS.and("+ ()-.") }) =>
        {
            Shape::Phone
        }
        _ if is_uuid(value) => Shape::Uuid,
        _ if value.starts_with("eyJ") && value.contains('.') => Shape::Jwt,
        _ if value.starts_with("-----BEGIN") => Shape::PrivateKey,
        _ if length >= 8 && spelling.has_only(CharSet::HEX) => Shape::Hex(length),
        _ if spelling.is_opaque() => Shape::Opaque(length),
        _ => Shape::Text,
    }
}
