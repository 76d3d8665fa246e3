//! Which characters a text has, found in one pass. Most tests of a value ask only that.

/// A set of ASCII characters. One more member stands for NUL and for all that is not ASCII.
#[derive(Clone, Copy)]
pub(crate) struct CharSet(u128);

/// For each byte, the set that holds only that byte.
static SINGLES: [u128; 256] = {
    let (mut singles, mut byte) = ([1; 256], 0);
    while byte < 128 {
        singles[byte] = 1 << byte;
        byte += 1;
    }
    singles
};

impl CharSet {
    pub const DIGITS: Self = Self::of("0123456789");
    pub const LOWERCASE: Self = Self::of("abcdefghijklmnopqrstuvwxyz");
    pub const UPPERCASE: Self = Self::of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    pub const LETTERS: Self = Self::LOWERCASE.union(Self::UPPERCASE);
    pub const ALPHANUMERIC: Self = Self::LETTERS.union(Self::DIGITS);
    pub const HEX: Self = Self::DIGITS.and("abcdefABCDEF");
    pub const NON_ASCII: Self = Self(1);

    #[inline]
    pub const fn of(text: &str) -> Self {
        Self::of_bytes(text.as_bytes())
    }

    #[inline]
    pub const fn of_bytes(mut rest: &[u8]) -> Self {
        let mut set = 0;
        while let [byte, others @ ..] = rest {
            set |= SINGLES[*byte as usize];
            rest = others;
        }
        Self(set)
    }

    pub const fn and(self, more: &str) -> Self {
        self.union(Self::of(more))
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, byte: u8) -> bool {
        self.0 & SINGLES[usize::from(byte)] != 0
    }

    /// How many bytes at the start of `text` are in the set.
    #[inline]
    pub fn prefix_length(self, text: &str) -> usize {
        text.bytes().position(|byte| !self.has(byte)).unwrap_or(text.len())
    }
}

/// A text, with the set of its characters.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'a> {
    pub text: &'a str,
    chars: CharSet,
}

impl<'a> Spelling<'a> {
    #[inline]
    pub fn of(text: &'a str) -> Self {
        Self { text, chars: CharSet::of(text) }
    }

    #[inline]
    pub fn has(self, byte: u8) -> bool {
        self.chars.has(byte)
    }

    #[inline]
    pub fn has_any(self, set: CharSet) -> bool {
        self.chars.0 & set.0 != 0
    }

    #[inline]
    pub fn has_only(self, set: CharSet) -> bool {
        self.chars.0 & !set.0 == 0
    }

    #[inline]
    pub fn has_letter(self) -> bool {
        self.has_in_any_script(CharSet::LETTERS, char::is_alphabetic)
    }

    #[inline]
    pub fn has_lowercase(self) -> bool {
        self.has_in_any_script(CharSet::LOWERCASE, char::is_lowercase)
    }

    #[inline]
    pub fn has_uppercase(self) -> bool {
        self.has_in_any_script(CharSet::UPPERCASE, char::is_uppercase)
    }

    #[inline]
    pub fn has_numeral(self) -> bool {
        self.has_in_any_script(CharSet::DIGITS, char::is_numeric)
    }

    #[inline]
    pub fn has_whitespace(self) -> bool {
        self.has_in_any_script(const { CharSet::of(" \t\n\x0b\x0c\r") }, char::is_whitespace)
    }

    /// `ascii` is what `test` accepts of ASCII.
    #[inline]
    fn has_in_any_script(self, ascii: CharSet, test: fn(char) -> bool) -> bool {
        self.has_any(ascii) || (self.has_any(CharSet::NON_ASCII) && self.text.contains(test))
    }
}
