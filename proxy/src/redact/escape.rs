//! Undoes one layer of escaping, and remembers where each decoded byte came from.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_PAD_INDIFFERENT};

use super::runs::{find, one_of};
use crate::text::CharSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Escaping {
    None,
    /// JSON, JavaScript and GraphQL strings.
    Backslash,
    Percent,
    /// Percent, with `+` for a space.
    Form,
    Entity,
    Base64,
    /// A JWT's header or claims inside a placeholder.
    Flag,
}

pub(super) struct Decoded {
    pub text: String,
    /// Where each escape ends, in the decoded text and in the source.
    marks: Vec<(u32, u32)>,
}

impl Escaping {
    /// The bytes that start an escape. `None` where the whole text is encoded, or none of it.
    #[inline]
    fn openers(self) -> Option<&'static [u8; 2]> {
        match self {
            Self::None | Self::Base64 => None,
            Self::Backslash => Some(br"\\"),
            Self::Percent => Some(b"%%"),
            Self::Form => Some(b"%+"),
            Self::Entity => Some(b"&&"),
            Self::Flag => Some(b"__"),
        }
    }

    /// A quick test of the bytes from `start` on. If it fails, there is nothing to decode.
    #[inline]
    pub fn may_be_in(self, bytes: &[u8], start: usize) -> bool {
        self.openers().is_none_or(|it| find(bytes, start, |block| one_of(block, it)).is_some())
    }

    /// `None` when there is nothing of this kind to undo.
    pub fn decode(self, source: &str) -> Option<Decoded> {
        if self == Self::Base64 {
            return base64_text(source).map(Decoded::plain);
        }
        let &[opener, other_opener] = self.openers()?;
        let mut decoded = Decoded::plain(String::new());
        let mut copied = 0;
        for at in memchr::memchr2_iter(opener, other_opener, source.as_bytes()) {
            if at < copied {
                continue;
            }
            let Some((character, length)) = self.escape_at(&source[at..]) else { continue };
            decoded.text.reserve(source.len() - copied);
            decoded.text.push_str(&source[copied..at]);
            decoded.text.push(character);
            copied = at + length;
            decoded.marks.push((decoded.text.len() as u32, copied as u32));
        }
        (copied > 0).then(|| {
            decoded.text.push_str(&source[copied..]);
            decoded
        })
    }

    /// How `text`, made of quotes and what escapes them, is written in this escaping.
    pub fn escape_quote(self, text: &str) -> String {
        match self {
            Self::Backslash => text.replace('\\', "\\\\").replace('"', "\\\""),
            Self::Percent | Self::Form => {
                percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
                    .to_string()
            }
            Self::Entity => html_escape::encode_double_quoted_attribute(text).into(),
            Self::None | Self::Base64 | Self::Flag => text.into(),
        }
    }

    fn escape_at(self, text: &str) -> Option<(char, usize)> {
        match self {
            Self::Backslash => backslash_at(text),
            Self::Entity => {
                const IN_ENTITY: CharSet = CharSet::ALPHANUMERIC.and("#+");
                let length = 2 + text[1..].bytes().take(11).position(|it| !IN_ENTITY.has(it))?;
                (text.as_bytes()[length - 1] == b';').then_some(())?;
                let decoded = html_escape::decode_html_entities(&text[..length]);
                let mut characters = decoded.chars();
                characters.next().filter(|_| characters.next().is_none()).map(|one| (one, length))
            }
            _ if text.starts_with('+') => Some((' ', 1)),
            _ => percent_at(text),
        }
    }
}

impl Decoded {
    pub fn plain(text: String) -> Self {
        Self { text, marks: Vec::new() }
    }

    pub fn source_range(&self, range: Range<usize>) -> Range<usize> {
        let source = |at: usize| {
            let passed = self.marks.partition_point(|mark| mark.0 as usize <= at);
            let (decoded, source) = self.marks[..passed].last().copied().unwrap_or_default();
            source as usize + at - decoded as usize
        };
        source(range.start)..source(range.end)
    }
}

fn hex_at(text: &str, digits: Range<usize>) -> Option<u32> {
    text.get(digits)?.chars().try_fold(0, |value, digit| Some(value << 4 | digit.to_digit(16)?))
}

fn backslash_at(text: &str) -> Option<(char, usize)> {
    let character = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        itself @ (b'"' | b'\'' | b'\\' | b'/' | b'#' | b'`') => itself.into(),
        b'x' => return Some((char::from_u32(hex_at(text, 2..4)?)?, 4)),
        // Hurl, Rust and JavaScript: `\u{e9}`.
        b'u' if text[2..].starts_with('{') => {
            let close =
                text.bytes().take(10).position(|byte| byte == b'}').filter(|&close| close > 3)?;
            return Some((char::from_u32(hex_at(text, 3..close)?)?, close + 1));
        }
        b'u' => {
            let second = hex_at(text, 8..12).filter(|_| text.get(6..8) == Some("\\u"));
            let units = [hex_at(text, 2..6)?, second.unwrap_or(0)].map(|unit| unit as u16);
            let character =
                char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
        _ => return None,
    };
    Some((character, 2))
}

/// One UTF-8 sequence, or else one Latin-1 byte as older forms send. `text` starts with the
/// character that opens each escape.
fn percent_at(text: &str) -> Option<(char, usize)> {
    let byte = |index: usize| {
        let at = index * 3;
        hex_at(text, at + 1..at + 3)
            .filter(|_| text.as_bytes()[at] == text.as_bytes()[0])
            .map(|byte| byte as u8)
    };
    let first = byte(0)?;
    if first.is_ascii() {
        return Some((first.into(), 3));
    }
    let sequence = [0, 1, 2, 3].map(|index| byte(index).unwrap_or(0));
    let character = sequence.utf8_chunks().next()?.valid().chars().next();
    Some(character.map_or((first.into(), 3), |character| (character, 3 * character.len_utf8())))
}

/// What base64 holds, if that is readable text.
pub(super) fn base64_text(source: &str) -> Option<String> {
    let engine = if source.contains(['-', '_']) {
        &URL_SAFE_PAD_INDIFFERENT
    } else {
        &STANDARD_PAD_INDIFFERENT
    };
    let text = String::from_utf8(engine.decode(source).ok()?).ok()?;
    (!text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace())).then_some(text)
}

/// A cheap test that nearly every word, hash and random token fails: in base64 of ASCII, the top
/// bit of each of the first bytes is clear.
#[inline]
pub(super) fn may_be_base64_text(value: &[u8]) -> bool {
    const SEXTETS: [u8; 256] = {
        let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let (mut sextets, mut at) = ([0xff; 256], 0);
        while at < 64 {
            sextets[alphabet[at] as usize] = at as u8;
            at += 1;
        }
        (sextets[b'-' as usize], sextets[b'_' as usize]) = (62, 63);
        sextets
    };
    let Some(start) = value.first_chunk::<12>() else { return false };
    const TOP_BITS: [u8; 4] = [0xa0, 0x88, 0x82, 0x80];
    (0..12).fold(0, |set, at| set | SEXTETS[start[at] as usize] & TOP_BITS[at % 4]) == 0
}
