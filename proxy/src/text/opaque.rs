//! Text that is long and random enough to be a credential.

use super::{CharSet, Spelling};

const SHORTEST_OPAQUE: usize = 16;
/// A run of letters and digits this long is no word, whatever it holds.
const SHORTEST_PLAIN_RUN: usize = 32;

/// Whether a value looks made by a machine at random: a UUID, a hash, a token.
#[inline]
pub fn is_opaque(value: &str) -> bool {
    value.len() >= SHORTEST_OPAQUE && Spelling::of(value).is_opaque()
}

impl Spelling<'_> {
    pub fn is_opaque(self) -> bool {
        const IN_TOKEN: CharSet = CharSet::ALPHANUMERIC.and("-_+/=.~|:%$!*");
        let bytes = self.text.as_bytes();
        let is_small_words = bytes.len() < SHORTEST_PLAIN_RUN
            && !self.has_any(CharSet::DIGITS.union(CharSet::UPPERCASE));
        if bytes.len() < SHORTEST_OPAQUE
            || !self.has_only(IN_TOKEN)
            || is_small_words
            || self.is_location()
        {
            return false;
        }
        let has_long_run = || match self.has_only(CharSet::ALPHANUMERIC) {
            true => self.is_long_run(),
            false => (self.text.split(|c: char| !c.is_ascii_alphanumeric()))
                .any(|run| run.len() >= SHORTEST_OPAQUE && Spelling::of(run).is_long_run()),
        };
        is_uuid(self.text) || has_long_run() || class_changes(bytes) * 6 >= bytes.len().max(24)
    }

    /// For letters and digits, at least `SHORTEST_OPAQUE` of them.
    fn is_long_run(self) -> bool {
        let is_mixed = self.has_any(CharSet::DIGITS) && self.has_any(CharSet::LETTERS);
        self.text.len() >= SHORTEST_PLAIN_RUN
            || (is_mixed && (self.text.len() >= 20 || self.has_only(CharSet::HEX)))
    }

    /// A URL, a path or a file name, which may hold an id without being one.
    pub fn is_location(self) -> bool {
        const PLAIN: CharSet = CharSet::LOWERCASE.union(CharSet::DIGITS).and("-");
        let has_directory = |path: &str| {
            let length = PLAIN.prefix_length(path);
            length > 1 && path[length..].starts_with('/')
        };
        let has_extension = || {
            let mut end = self.text.bytes().rev().take(5).enumerate();
            matches!(end.find(|&(_, byte)| !PLAIN.has(byte)), Some((2..=4, b'.')))
        };
        (self.has(b':') && self.has(b'/') && self.text.contains("://"))
            || self.text.strip_prefix('/').is_some_and(has_directory)
            || (self.has(b'.') && has_extension())
    }
}

/// Changes between letter and digit, and to a capital that starts no camel-case word.
fn class_changes(bytes: &[u8]) -> usize {
    let changes_at = |at: usize| {
        let (before, here) = (bytes[at - 1], bytes[at]);
        let starts_word = || bytes[at + 1..].iter().take(2).all(u8::is_ascii_lowercase);
        (before.is_ascii_alphabetic() && here.is_ascii_digit())
            || (before.is_ascii_digit() && here.is_ascii_alphabetic())
            || (before.is_ascii_lowercase() && here.is_ascii_uppercase() && !starts_word())
    };
    (1..bytes.len()).filter(|&at| changes_at(at)).count()
}

#[inline]
pub fn is_uuid(value: &str) -> bool {
    let Ok(bytes) = <&[u8; 36]>::try_from(value.as_bytes()) else { return false };
    [8, 13, 18, 23].into_iter().all(|at| bytes[at] == b'-')
        && bytes.iter().map(|byte| u8::from(byte.is_ascii_hexdigit())).sum::<u8>() == 32
}
