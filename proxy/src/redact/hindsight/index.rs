//! From the hash of each recent opaque value to the exchanges that it was stored in.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::{BitOr, RangeInclusive};

use foldhash::fast::RandomState;

use crate::redact::runs::{SHORTEST_TOKEN, alphanumeric, equal, load, long_runs, within};

// 4 MiB: the last quarter of a million opaque values.
const BUCKETS: usize = 1 << 16;
const WAYS: usize = 4;
/// Sightings at most this many exchanges apart are kept as one span.
const SPAN_GAP: u32 = 32;
// 1.5 MiB. Where a value's older spans are gone, every earlier exchange may hold it.
const KEPT_SPANS: usize = 1 << 17;
/// Bounds the cost of one look-up.
const SPANS_FOLLOWED: usize = 256;
const FETCHED_TOGETHER: usize = 64;

#[derive(Default)]
pub struct Index {
    buckets: Vec<Bucket>,
    /// The hashes of words that have been noted and are not yet in their buckets.
    pending: Vec<(usize, u32)>,
    /// The spans before each value's latest, oldest first. They are numbered from 1.
    closed_spans: VecDeque<Span>,
    last_span_number: u32,
    hasher: RandomState,
}

/// One cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket([Entry; WAYS]);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Zero in an empty entry.
    fingerprint: u32,
    latest: Span,
}

#[derive(Clone, Copy, Default)]
struct Span {
    first: u32,
    last: u32,
    /// The number of this value's span before, or zero.
    previous: u32,
}

impl Index {
    /// `run` is one of a text's `token_runs`. It can be found after the next [`Self::commit`].
    #[inline]
    pub fn note(&mut self, run: &str) {
        words(run, |word| self.pending.push(self.hash(word)));
    }

    /// Records that the runs noted since the last call were in `exchange`.
    pub fn commit(&mut self, exchange: u32) {
        if self.buckets.is_empty() && !self.pending.is_empty() {
            self.buckets = vec![Bucket::default(); BUCKETS];
        }
        let mut pending = std::mem::take(&mut self.pending);
        for group in pending.chunks(FETCHED_TOGETHER) {
            // The buckets are seldom in the cache. Read together, they wait for memory only once.
            let first_of = |&(bucket, _): &(usize, u32)| self.buckets[bucket].0[0].fingerprint;
            black_box(group.iter().map(first_of).fold(0, BitOr::bitor));
            group.iter().for_each(|&hash| self.add_sighting(hash, exchange));
        }
        pending.clear();
        self.pending = pending;
    }

    #[inline]
    fn add_sighting(&mut self, (bucket, fingerprint): (usize, u32), exchange: u32) {
        let Bucket(bucket) = &mut self.buckets[bucket];
        let span = Span { first: exchange, last: exchange, previous: 0 };
        if let Some(entry) = bucket.iter_mut().find(|entry| entry.fingerprint == fingerprint) {
            if exchange - entry.latest.last > SPAN_GAP && self.last_span_number < u32::MAX {
                if self.closed_spans.len() == KEPT_SPANS {
                    self.closed_spans.pop_front();
                }
                self.closed_spans.push_back(entry.latest);
                self.last_span_number += 1;
                entry.latest = Span { previous: self.last_span_number, ..span };
            }
            entry.latest.last = exchange;
        } else if let Some(oldest) =
            bucket.iter_mut().min_by_key(|entry| (entry.fingerprint != 0, entry.latest.last))
        {
            *oldest = Entry { fingerprint, latest: span };
        }
    }

    /// The exchanges that may hold `value`, judged by its longest word, in ascending order.
    pub fn find(&self, value: &str) -> Option<Vec<RangeInclusive<u32>>> {
        let mut longest: Option<&[u8]> = None;
        words(value, |word| {
            longest = longest.filter(|other| other.len() > word.len()).or(Some(word))
        });
        let (bucket, fingerprint) = self.hash(longest?);
        let entry =
            self.buckets.get(bucket)?.0.iter().find(|own| own.fingerprint == fingerprint)?;
        let (mut span, mut found) = (entry.latest, Vec::new());
        while span.previous != 0 {
            let age = (self.last_span_number - span.previous) as usize;
            let earlier = self.closed_spans.iter().nth_back(age);
            match earlier.filter(|_| found.len() < SPANS_FOLLOWED) {
                Some(earlier) => {
                    found.push(span.first..=span.last);
                    span = *earlier;
                }
                None => span = Span { first: 0, last: span.last, previous: 0 },
            }
        }
        found.push(span.first..=span.last);
        found.reverse();
        Some(found)
    }

    /// The bucket and fingerprint of the word's end only, so that a prefix does not hide a value.
    #[inline]
    fn hash(&self, word: &[u8]) -> (usize, u32) {
        let hash = self.hasher.hash_one(&word[word.len() - SHORTEST_TOKEN..]);
        ((hash >> 32) as usize % BUCKETS, hash as u32 | 1)
    }
}

/// The runs of letters, digits, `-` and `_` that are too long, or too odd, to be names. Failing
/// those, a long text stands for itself, as `open.sesame-please` does.
#[inline]
fn words<'a>(text: &'a str, mut found: impl FnMut(&'a [u8])) {
    const LONG: usize = 16;
    let in_word = |block| alphanumeric(block) | equal(block, b'-') | equal(block, b'_');
    let bytes = text.as_bytes();
    if bytes.len() < LONG && within(load(bytes, 0), b'0', b'9').to_bitmask() == 0 {
        return;
    }
    let mut has_word = false;
    long_runs::<SHORTEST_TOKEN>(bytes, in_word, |run| {
        let word = &bytes[run];
        if word.len() >= LONG || word.iter().any(u8::is_ascii_digit) {
            has_word = true;
            found(word);
        }
    });
    if !has_word && text.len() >= LONG {
        found(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUE: &str = "9f2c47d1e8b35a60";

    fn seen_in(exchanges: impl IntoIterator<Item = u32>) -> Vec<RangeInclusive<u32>> {
        let mut index = Index::default();
        for exchange in exchanges {
            index.note(VALUE);
            index.commit(exchange);
        }
        index.find(VALUE).unwrap()
    }

    #[test]
    fn the_exchanges_between_distant_sightings_are_left_out() {
        assert_eq!(seen_in([3, 5, 9000, 20_000, 20_001]), [3..=5, 9000..=9000, 20_000..=20_001]);
    }

    #[test]
    fn no_sighting_is_lost_when_a_value_has_too_many_spans() {
        let sightings = (1..1000).map(|number| number * 100);
        let found = seen_in(sightings.clone());
        assert_eq!(found.len(), SPANS_FOLLOWED + 1);
        assert!(sightings.into_iter().all(|at| found.iter().any(|span| span.contains(&at))));
    }
}
