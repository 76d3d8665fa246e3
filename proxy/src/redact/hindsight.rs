//! Values that were stored as ordinary, and turn out later to be secrets.

use std::hash::BuildHasher;
use std::ops::{Range, RangeInclusive};

use foldhash::fast::RandomState;

use super::edit::{Edits, Style};
use super::field::fields;
use super::known::Identity;
use super::names::Names;
use super::runs::{alphanumeric, long_runs};
use super::scan::{self, Context};
use crate::Exchange;

// 4 MiB: the last quarter of a million opaque values.
const BUCKETS: usize = 1 << 16;
const WAYS: usize = 4;
const SHORTEST_RUN: usize = 10;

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
    pub fn note(&mut self, text: &str, exchange: u32) {
        if self.buckets.is_empty() {
            self.buckets = vec![Default::default(); BUCKETS];
        }
        long_runs::<SHORTEST_RUN>(text.as_bytes(), alphanumeric, |run| {
            let Some(hash) = self.hash(text, run) else { return };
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

    /// The exchanges that may hold `value`, judged by its longest run of letters and digits.
    pub fn find(&self, value: &str) -> Option<RangeInclusive<u32>> {
        let mut longest = 0..0;
        long_runs::<SHORTEST_RUN>(value.as_bytes(), alphanumeric, |run| {
            if run.len() >= longest.len() {
                longest = run;
            }
        });
        let hash = self.hash(value, longest)?;
        let bucket = self.buckets.get((hash >> 32) as usize % BUCKETS)?;
        bucket.iter().find(|entry| entry.hash == hash).map(|entry| entry.first..=entry.last)
    }

    /// Of the run's end only, so that a prefix glued to a value does not hide it. `None` for a word.
    #[inline]
    fn hash(&self, text: &str, run: Range<usize>) -> Option<u64> {
        let run = &text.as_bytes()[run];
        let end = run.last_chunk::<SHORTEST_RUN>()?;
        let is_word = run.len() < 16 && end[1..].iter().all(u8::is_ascii_lowercase);
        (!is_word).then(|| self.hasher.hash_one(end) | 1)
    }
}
