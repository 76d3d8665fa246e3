//! Values that stand under a secret's name and are no secret: labels, messages, masks, references.

use super::vocabulary::{BLANK_VALUES, FILTER_MARKS, MESSAGE_WORDS};
use crate::text::{CharSet, is_random, is_wording};

/// A count, a word or two, a title, a date or a URL: `3`, `basic`, `oauth2`, `Morning keynote`.
pub(super) fn is_label(value: &str) -> bool {
    let is_word = |word: &str| {
        let letters = word.strip_suffix(|c: char| c.is_ascii_digit()).unwrap_or(word);
        word.len() <= 12 && is_cased_as_word(letters) && letters.chars().all(char::is_alphabetic)
    };
    ((value.len() <= 9 || value.contains('.')) && value.parse::<f64>().is_ok())
        || (value.len() <= 20
            && value.splitn(2, [' ', '_', '-']).all(is_word)
            && (value.len() < 10 || !is_random(value)))
        || (value.starts_with(char::is_uppercase) && is_sentence(value))
        || is_timestamp(value)
        || is_lettered_id(value)
        || value.starts_with("http://")
        || value.starts_with("https://")
}

/// Capitals that give the type of a record, and then its number in lower-case hex.
fn is_lettered_id(value: &str) -> bool {
    matches!(value.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', number @ ..] if number.len() == 32 && number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
}

fn is_cased_as_word(word: &str) -> bool {
    !word.chars().skip(1).any(char::is_uppercase) || !word.contains(char::is_lowercase)
}

/// An ISO 8601 date, with or without a time.
#[inline]
pub(super) fn is_timestamp(value: &str) -> bool {
    const IN_TIME: CharSet = CharSet::DIGITS.and(":+-.TZ ");
    matches!(value.as_bytes(), [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', b'0'..=b'3', rest @ ..]
        if rest.len() <= 26 && rest.iter().all(|&byte| IN_TIME.has(byte)))
}

/// Says that there is no secret here: nothing, `null`, a boolean, `****` or `[FILTERED]`.
pub(super) fn is_blank(value: &str) -> bool {
    let word = value.trim_matches(['[', ']', '<', '>', '(', ')', '*', '_', '$']);
    let is_mark =
        || FILTER_MARKS.has(word) && (word != value || !word.contains(char::is_lowercase));
    value.chars().all(|c| c.is_whitespace() || matches!(c, '*' | '•' | '●' | '-' | '—' | ':'))
        || (value.len() <= 16 && (BLANK_VALUES.has(word) || is_mark()))
}

/// Most of the value was replaced before it was sent: `************4242`, `sk-…9f2c`.
pub(super) fn is_masked(value: &str) -> bool {
    const MOST_SHOWN: u8 = 16;
    let has_mask = || {
        ["***", "•••", "●●●", "…", "...", "XXXX", "xxxx", "XXX-", "xxx-"]
            .iter()
            .any(|mask| value.contains(mask))
    };
    let shown = || value.chars().filter(|c| c.is_alphanumeric() && !matches!(c, 'x' | 'X')).count();
    let is_starred_word = || {
        let word = value.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
        word.is_some_and(is_wording)
    };
    // Counting bytes rules out nearly every secret, at a small part of the cost of the rest.
    let is_shown = |byte: u8| byte.is_ascii_alphanumeric() && byte | 0x20 != b'x';
    value.len() <= 128
        && value.bytes().map(|byte| u8::from(is_shown(byte))).sum::<u8>() <= MOST_SHOWN
        && value.contains(['*', '•', '●', '…', '.', 'x', 'X'])
        && (has_mask() || is_starred_word())
        && shown() <= MOST_SHOWN.into()
}

/// Says where the secret is kept: `${DB_PASSWORD}`, `{{ vault.db }}`, `<your key>`, `/run/secrets/db`.
pub(super) fn is_reference(value: &str) -> bool {
    let inside = |(open, close)| value.strip_prefix(open)?.strip_suffix(close);
    let is_name = |name: &str| {
        // A shell or Spring variable may have an empty default.
        let name = name.trim_end_matches([':', '-']);
        name.starts_with(|c: char| c.is_ascii_alphabetic() || " .{".contains(c))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./ {}".contains(&byte))
            && !name.split(['_', '-', '.', '/', ' ']).any(|word| word.len() > 8 && is_random(word))
    };
    match value.as_bytes().first() {
        Some(b'$' | b'{' | b'<' | b'%' | b'#') => {
            let brackets =
                [("${", "}"), ("{{", "}}"), ("$(", ")"), ("#{", "}"), ("<", ">"), ("%", "%")];
            let variable =
                value.strip_prefix('$').filter(|name| !name.contains(char::is_lowercase));
            // `${file:/path:key}` names a provider, and `{contact.name}` a template's field.
            let provided = inside(("${", "}"))
                .and_then(|name| name.split_once(':'))
                .filter(|(provider, _)| provider.bytes().all(|byte| byte.is_ascii_lowercase()));
            let field = inside(("{", "}")).filter(|name| name.contains('.'));
            provided
                .is_some_and(|(_, path)| path.contains('/') || !path.contains(char::is_lowercase))
                || brackets.into_iter().find_map(inside).or(variable).or(field).is_some_and(is_name)
        }
        Some(b'/') => {
            value[1..].contains('/') && is_name(&value[1..]) && !value.contains(char::is_uppercase)
        }
        _ => value.starts_with("arn:aws"),
    }
}

/// A sentence or a caption in any language, such as "This field is required."
pub(super) fn is_message(value: &str) -> bool {
    // Chinese, Japanese and Thai put no spaces between words.
    let is_unspaced = |c: char| c >= '\u{2e80}' || ('\u{e00}'..='\u{e7f}').contains(&c);
    if !value.is_ascii() && value.chars().filter(|&c| is_unspaced(c)).count() >= 2 {
        return !value
            .split(|c: char| !c.is_ascii_graphic())
            .any(|run| run.len() >= 6 && run.contains(char::is_numeric));
    }
    if !is_sentence(value) {
        return false;
    }
    let words = value.split(' ').count();
    // A wallet's recovery phrase (BIP 39) has twelve or more words, some of them common.
    let is_phrase = words >= 12
        && value
            .split(' ')
            .all(|word| word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    !is_phrase
        && (value.ends_with(['.', '!', '?', ':'])
            || !value.is_ascii()
            || (words <= 3
                && value.starts_with(char::is_uppercase)
                && !value.contains(char::is_numeric))
            || value.split(' ').any(|word| MESSAGE_WORDS.has(word)))
}

fn is_sentence(value: &str) -> bool {
    let is_word = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        word.split(['-', '/', '\'']).all(|part| {
            part.parse::<u8>().is_ok()
                || (part.chars().count() <= 24
                    && !part.contains(char::is_numeric)
                    && (part.len() < 12 || !is_random(part)))
        })
    };
    value.contains(' ') && value.split(' ').all(is_word)
}

/// A word, or the key of a message: `required`, `too_short`, `validation.password.min`.
pub(super) fn is_message_key(value: &str) -> bool {
    value.chars().all(|c| c.is_alphabetic() || matches!(c, '_' | '.' | ' ')) && !is_random(value)
}

/// The symbol of a currency or a share, which traders also call a token: `USDC`.
pub(super) fn is_ticker(value: &str) -> bool {
    (2..=5).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// The version of a package that has a secret word in its name: `1.7.1`, `^9.0.2`.
pub(super) fn is_version(value: &str) -> bool {
    let numbers = value.trim_start_matches(['^', '~', '>', '=', 'v']).split('.');
    const { CharSet::DIGITS.and("^~>=v.+") }.prefix_length(value) == value.len()
        && numbers.clone().count() == 3
        && numbers.into_iter().all(|number| number.parse::<u8>().is_ok())
}
