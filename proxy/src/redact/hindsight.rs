//! Values that were stored as ordinary, and turn out later to be secrets.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;

use super::edit::{Edits, Style};
use super::field::fields;
use super::known::Identity;
use super::names::Names;
use super::runs::{SHORTEST_TOKEN, alphanumeric, equal, long_runs};
use super::scan::{self, Context};
use crate::Exchange;

// 4 MiB: the last quarter of a million opaque values.
const BUCKETS: usize = 1 << 16;
const WAYS: usize = 4;

/// A notice that earlier exchanges hold a secret. It can remove the secret, and cannot show it.
pub struct Hindsight {
    pub(super) exchanges: RangeInclusive<u32>,
    pub(super) secret: String,
    pub(super) identity: Identity,
}

impl Hindsight {
    /// Which exchanges may hold the secret, counting those of this session from 0.
    pub fn exchanges(&self) -> RangeInclusive<u64> {
        u64::from(*self.exchanges.start())..=u64::from(*self.exchanges.end())
    }

    /// Replaces the secrets of all `notices` in a stored exchange. False if it held none.
    pub fn scrub(notices: &[&Self], exchange: &mut Exchange) -> bool {
        let mut names = Names::default();
        let mut tallies = std::mem::take(&mut exchange.call.redactions);
        let mut changed = false;
        for mut field in fields(exchange, &mut names) {
            let layers = scan::scan(field.text(), field.format, &mut names, Context::default());
            let mut edits = Edits::default();
            for (layer, text) in layers.texts(field.text()) {
                for notice in notices {
                    for at in memchr::memmem::find_iter(text.as_bytes(), &notice.secret) {
                        edits.hide(&layers, layer, at..at + notice.secret.len(), notice.identity);
                    }
                }
            }
            changed |= !edits.is_empty();
            field.apply(edits, Style::Placeholder(&Default::default()), &mut tallies);
        }
        exchange.call.redactions = tallies;
        changed
    }
}

/// From the hash of each recent opaque value to the exchanges that it was stored in.
#[derive(Default)]
pub(super) struct Index {
    buckets: Vec<[Entry; WAYS]>,
    hasher: RandomState,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u64,
    first: u32,
    last: u32,
}

impl Index {
    /// `run` is one of a text's `token_runs`.
    #[inline]
    pub fn note(&mut self, run: &str, exchange: u32) {
        if self.buckets.is_empty() {
            self.buckets = vec![Default::default(); BUCKETS];
        }
        words(run, |word| {
            let hash = self.hash(word);
            let bucket = &mut self.buckets[(hash >> 32) as usize % BUCKETS];
            if let Some(entry) = bucket.iter_mut().find(|entry| entry.hash == hash) {
                entry.last = exchange;
            } else if let Some(oldest) =
                bucket.iter_mut().min_by_key(|entry| (entry.hash != 0, entry.last))
            {
                *oldest = Entry { hash, first: exchange, last: exchange };
            }
        });
    }

    /// The exchanges that may hold `value`, judged by its longest word.
    pub fn find(&self, value: &str) -> Option<RangeInclusive<u32>> {
        let mut longest: Option<&[u8]> = None;
        words(value, |word| {
            longest = longest.filter(|other| other.len() > word.len()).or(Some(word))
        });
        let hash = self.hash(longest?);
        let bucket = self.buckets.get((hash >> 32) as usize % BUCKETS)?;
        bucket.iter().find(|entry| entry.hash == hash).map(|entry| entry.first..=entry.last)
    }

    /// Of the word's end only, so that a prefix glued to a value does not hide it.
    #[inline]
    fn hash(&self, word: &[u8]) -> u64 {
        self.hasher.hash_one(&word[word.len() - SHORTEST_TOKEN..]) | 1
    }
}

/// The runs of letters, digits, `-` and `_` that are too long, or too odd, to be names. Failing
/// those, a long text stands for itself, as `open.sesame-please` does.
#[inline]
fn words<'a>(text: &'a str, mut found: impl FnMut(&'a [u8])) {
    const LONG: usize = 16;
    let in_word = |block| alphanumeric(block) | equal(block, b'-') | equal(block, b'_');
    let mut has_word = false;
    long_runs::<SHORTEST_TOKEN>(text.as_bytes(), in_word, |run| {
        let word = &text.as_bytes()[run];
        if word.len() >= LONG || word.iter().any(u8::is_ascii_digit) {
            has_word = true;
            found(word);
        }
    });
    if !has_word && text.len() >= LONG {
        found(text.as_bytes());
    }
}
