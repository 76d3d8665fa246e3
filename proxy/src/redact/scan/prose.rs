//! Running text, word by word. Only a word that is not an ordinary one is looked at closely.

use wide::u8x16;

use super::context::{Expects, Prose};
use super::{Format, Guess, Scanner, Span, split};
use crate::Category;
use crate::redact::escape::{Escaping, may_be_base64_text};
use crate::redact::names::{Condition::*, Meaning, Meaning::*};
use crate::redact::runs::{equal, letters, load, one_of, run_end, run_start, run_starts, within};
use crate::redact::values::{
    is_bare_token, is_digit_code, is_hex, is_password_like, is_personal_number, is_random_word,
    is_strong_password,
};
use crate::text::{CharSet, is_opaque, is_random, is_wording};

// The longest secret that is followed past punctuation to its end.
const LONGEST_EXTENSION: usize = 256;
const SHORTEST_PATH_TOKEN: usize = 16;
const SHORTEST_WORD: usize = 4;
/// A shorter word of letters is read only if a mark or an option stands before it.
const LONG_WORD: usize = 10;
/// What comes directly after one of these is a value, however ordinary it looks.
const MARKS: &[u8; 4] = b"\"'`:";
const MARK_SET: CharSet = CharSet::of_bytes(MARKS);

/// How far the words of a text have been read.
struct Progress {
    /// Where the text begins, which may be before the part that is being read.
    floor: usize,
    end: usize,
    settled: usize,
    /// The end of the last word that is an option, such as `--password`.
    flag_end: usize,
    /// The meaning of the word that ends at `settled`, for the next item of the same list.
    last: Meaning,
}

impl Scanner<'_> {
    /// Reads the words in `range`. Their labels may lie before it, back to `floor`.
    pub(super) fn read_words(&mut self, range: Span, floor: usize) {
        if self.context.prose == Prose::None {
            return;
        }
        let bytes = &self.text.as_bytes()[..range.end];
        let mut progress = Progress {
            floor,
            end: range.end,
            settled: range.start,
            flag_end: usize::MAX,
            last: Plain,
        };
        let mut at = range.start;
        loop {
            let may_be_argument = at.wrapping_sub(progress.flag_end) <= 2;
            let next = if may_be_argument { Some(at) } else { next_unusual_byte(bytes, at) };
            let Some(next) = next.filter(|&next| next < range.end) else { return };
            let end = run_end(bytes, next, word_bytes);
            let word = at + run_start(&bytes[at..next], word_bytes)..end;
            if word.len() >= SHORTEST_WORD && word.start >= progress.settled {
                self.read_word(word, &mut progress);
            }
            at = end + 1;
        }
    }

    #[inline]
    fn read_word(&mut self, range: Span, progress: &mut Progress) {
        let text = self.text;
        let (before, word) =
            (&text[progress.floor..range.start], text[range.clone()].trim_end_matches('.'));
        let is_argument =
            range.start.wrapping_sub(progress.flag_end) <= 2 && !word.starts_with('-');
        if word.starts_with('-') {
            progress.flag_end = range.end;
            return self.read_option(range, progress);
        }
        let is_marked =
            is_argument || before.as_bytes().last().is_some_and(|byte| MARK_SET.has(*byte));
        let is_ordinary =
            word.len() < LONG_WORD && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_in_row_of_numbers = || {
            matches!(before.as_bytes(), [.., b'0'..=b'9', b' ' | b',' | b'\t' | b'\n'])
                && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
                && !progress.last.is_secret()
                && !text[range.end..].starts_with(" is ")
        };
        if (is_ordinary && !is_marked) || is_in_row_of_numbers() {
            return;
        }
        let padding =
            text[range.end..progress.end].bytes().take(2).take_while(|&byte| byte == b'=').count();
        let is_padded = padding > 0
            && (word.len() >= 16 || (word.len() >= 10 && (word.len() + padding).is_multiple_of(4)))
            && !text[range.end + padding..progress.end].starts_with(char::is_alphanumeric);
        let range =
            range.start..if is_padded { range.end + padding } else { range.start + word.len() };
        let word = &text[range.clone()];
        if word.starts_with('/') && !word.starts_with("//") && !before.is_empty() {
            self.read_path(range.clone());
        }
        if is_end_of_url(before, word) {
            return self.read_segments(range, progress);
        }
        // Base64 may start with a slash too, but it has capitals.
        if word.starts_with('/')
            && self.context.subject.is_none()
            && !word.bytes().any(|byte| byte.is_ascii_uppercase())
        {
            return;
        }
        if is_marked || may_be_secret(word) {
            self.read_unusual_word(range, progress);
        }
    }

    /// A URL is never one token, though a segment of its path may be. Hex there is an id.
    fn read_segments(&mut self, range: Span, progress: &mut Progress) {
        for segment in split(self.text, range, b'/').skip(1) {
            let word = &self.text[segment.clone()];
            if segment.start >= progress.settled
                && word.len() >= SHORTEST_PATH_TOKEN
                && (self.context.subject.is_some() || word.contains(char::is_uppercase))
                && is_bare_token(word)
            {
                self.read_unusual_word(segment, progress);
            }
        }
    }

    /// A word that starts with a dash: a password glued to `-p`, or the first line of a PEM block.
    fn read_option(&mut self, range: Span, progress: &mut Progress) {
        let word = &self.text[range.clone()];
        if word == "-----BEGIN" {
            // Certificates and public keys stay, and private keys are found by their shape.
            let rest = &self.text[range.end..progress.end];
            progress.settled = range.end + rest.find("-----END").unwrap_or(rest.len());
        } else if word
            .strip_prefix("-p")
            .is_some_and(|rest| !rest.contains('-') && is_password_like(rest))
        {
            self.add_secret(range.start + 2..range.end, Category::Password);
        } else if word.len() >= 20 && is_bare_token(word) {
            self.read_unusual_word(range, progress);
        }
    }

    fn read_unusual_word(&mut self, range: Span, progress: &mut Progress) {
        let text = self.text;
        let (word, after) = (&text[range.clone()], &text[range.end..progress.end]);
        let gap = &text[progress.settled..range.start];
        let continues_list =
            progress.last.is_secret() && gap.len() <= 12 && !gap.contains(char::is_alphabetic);
        let meaning = match self.meaning_after(&text[progress.floor..range.start], word) {
            Plain if continues_list => progress.last,
            Plain => self.meaning_before(after, word),
            meaning => meaning,
        };
        if let Secret(category, condition) = meaning {
            let whole = self.whole_secret(range.clone(), category, progress);
            let is_secret = condition.holds(word) || condition.holds(&text[whole.clone()]);
            if is_secret && self.add_named(whole.clone(), category) {
                let is_listed =
                    matches!(category, Category::Token | Category::ApiKey) && condition.is_sure();
                (progress.settled, progress.last) =
                    (whole.end, if is_listed { Secret(category, Code) } else { Plain });
                return;
            }
        }
        if may_be_base64_text(word.as_bytes()) && range.len() < progress.end - progress.floor {
            self.read_decoded(range.clone(), Escaping::Base64, Format::Value(Descriptive));
        }
        // `sha256sum`, `git log` and `git ls-remote` start each line with a hash.
        let starts_line = range.start == progress.floor || text[..range.start].ends_with('\n');
        let is_listed_hash = starts_line
            && after.starts_with([' ', '\t'])
            && is_hex(word)
            && word.len() >= 32
            && self.context.subject.is_none();
        if is_strong_password(word) {
            self.add_guess(range, Guess::Secret(Category::Password));
        } else if self.context.subject.is_none() && is_path_to_id(word) {
            self.read_path(range);
        } else if meaning != Identifier
            && !is_listed_hash
            && let Some(guess) = self.guess_word(word)
        {
            self.add_guess(range, guess);
        }
    }

    /// In doubt, a random word that nothing explains is hidden.
    fn guess_word(&self, word: &str) -> Option<Guess> {
        let context = &self.context;
        let is_token = context.prose >= Prose::Tokens
            && word.len() >= 20
            && is_bare_token(word)
            && (context.prose == Prose::Hex || !is_hex(word));
        if is_token || (context.prose == Prose::Hex && word.len() >= 12 && is_random_word(word)) {
            return Some(Guess::Secret(Category::Token));
        }
        // A request in a text protocol has its password among its words.
        let is_suspect = match context.expects {
            Expects::Password => context.prose == Prose::Hex || context.subject.is_some(),
            _ => is_opaque(word) || is_random(word),
        };
        self.guess(Plain, word, false).filter(|_| is_suspect)
    }

    /// A labelled secret goes on past the punctuation that ends a word: to its closing quote, or to
    /// the next space. A personal number goes on over its groups of digits.
    fn whole_secret(&self, word: Span, category: Category, progress: &Progress) -> Span {
        let limit = self.text.floor_char_boundary(progress.end.min(word.end + LONGEST_EXTENSION));
        let rest = &self.text[word.end..limit];
        let length = match self.text[progress.floor..word.start].chars().next_back() {
            _ if category.is_personal() => {
                let groups =
                    rest.find(|c: char| !c.is_ascii_digit() && c != ' ').unwrap_or(rest.len());
                rest[..groups].trim_end().len()
            }
            Some(quote @ ('"' | '\'' | '`')) => rest.find([quote, '\n']).unwrap_or(0),
            _ if category != Category::Password => 0,
            _ => {
                let is_end = |c: char| {
                    c.is_whitespace() || matches!(c, '"' | '\'' | '<' | '|' | '\\' | '\u{2000}'..)
                };
                rest[..rest.find(is_end).unwrap_or(rest.len())]
                    .trim_end_matches([',', '.', ';', ':', ')', ']', '}'])
                    .len()
            }
        };
        word.start..word.end + length
    }
}

/// Colons part a URL into words: `//host/path` after its scheme, or `8080/path` after its host.
fn is_end_of_url(before: &str, word: &str) -> bool {
    let Some(before) = before.strip_suffix(':') else { return false };
    let Some((start, rest)) = word.split_once('/') else { return false };
    if start.is_empty() {
        return rest.starts_with('/') && before.ends_with(|c: char| c.is_ascii_alphabetic());
    }
    let mut host = before
        .bytes()
        .rev()
        .take(256)
        .skip_while(|byte| byte.is_ascii_alphanumeric() || b"-_[]:".contains(byte));
    start.parse::<u16>().is_ok()
        && (matches!(host.next(), Some(b'/' | b'.' | b'@')) || before.ends_with("localhost"))
}

/// Words and a hex id with slashes between them, which base64 never is: `/Ticket/View/9f2c…`.
fn is_path_to_id(word: &str) -> bool {
    let is_id = |segment: &str| segment.len() >= SHORTEST_PATH_TOKEN && is_hex(segment);
    let is_word = |segment: &str| {
        is_wording(segment)
            || (segment.len() <= 12 && segment.bytes().all(|byte| byte.is_ascii_lowercase()))
    };
    word.contains('/')
        && word.split('/').any(is_id)
        && word.split('/').all(|segment| is_id(segment) || is_word(segment))
}

/// Whether a word is worth the search for a label.
pub(super) fn may_be_secret(word: &str) -> bool {
    is_digit_code(word) || is_personal_number(word) || is_password_like(word)
}

/// Passes over ordinary words. Finds a byte of the next word that is long, follows a mark, or has
/// more than letters.
#[inline]
fn next_unusual_byte(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut after_mark =
        u32::from(bytes.get(at.wrapping_sub(1)).is_some_and(|it| MARK_SET.has(*it)));
    // A bit for each letter of the last block, and then of this one.
    let mut recent_letters = 0;
    while at < bytes.len() {
        let block = load(bytes, at);
        let in_word = word_bytes(block).to_bitmask();
        let is_letter = letters(block).to_bitmask();
        recent_letters = recent_letters >> 16 | u64::from(is_letter) << 16;
        let ends_long_word = (run_starts::<LONG_WORD>(recent_letters) >> (17 - LONG_WORD)) as u32;
        after_mark |= one_of(block, MARKS).to_bitmask() << 1;
        let unusual = in_word & (!is_letter | ends_long_word | after_mark);
        if unusual != 0 {
            return Some(at + unusual.trailing_zeros() as usize);
        }
        (at, after_mark) = (at + 16, after_mark >> 16);
    }
    None
}

/// Printable ASCII, without the quotes, brackets and separators that stand between words.
#[inline]
fn word_bytes(block: u8x16) -> u8x16 {
    let quotes = equal(block, b'"') | equal(block, b'`') | within(block, b'\'', b')');
    let separators = equal(block, b',')
        | within(block, b':', b'>')
        | within(block, b'[', b']')
        | within(block, b'{', b'}');
    within(block, b'!', b'~') & !(quotes | separators)
}
