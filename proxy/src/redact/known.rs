//! The secrets seen so far, to be found again under any name.
//!
//! Traffic may bring a new secret with every exchange, so no automaton can be rebuilt for them.
//! Instead, a secret is indexed by `STRIDE` consecutive n-grams (substrings of `LENGTH` bytes). A
//! search looks up the n-gram at every `STRIDE`th byte, so it meets one wherever the secret lies.

use std::ops::Range;

use foldhash::HashMap;

use super::personal;
use super::runs::{SHORTEST_TOKEN, is_token};
use super::values::shape_of;
use crate::{Category, Shape};

const MOST_SECRETS: usize = 16_384;
const MOST_BYTES: usize = 2 << 20;
const LONGEST_SECRET: usize = 16 << 10;
const FILTER_BITS: u32 = 20;
const SLOT_BITS: u32 = 16;
const NO_LINK: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Identity {
    /// The keyed hash of the value.
    pub hash: u64,
    pub category: Category,
    pub shape: Shape,
    /// Of a card number, in ASCII.
    pub last_four: Option<[u8; 4]>,
}

impl Identity {
    pub fn new(value: &str, hash: u64, category: Category) -> Self {
        let last_four = (category == Category::Card).then(|| personal::last_four(value)).flatten();
        Self { hash, category, shape: shape_of(value, category), last_four }
    }
}

#[derive(Default)]
pub(super) struct Known {
    bytes: Vec<u8>,
    secrets: Vec<Secret>,
    by_hash: HashMap<u64, u32>,
    tokens: Grams<8, 4>,
    /// Passwords and other secrets that are short, or hold spaces or punctuation.
    phrases: Grams<4, 3>,
    clock: u64,
}

struct Secret {
    identity: Identity,
    bytes: Range<usize>,
    /// `u64::MAX` for one that is never forgotten.
    seen: u64,
}

#[derive(Default)]
struct Grams<const LENGTH: usize, const STRIDE: usize> {
    /// A bit for each gram: small enough to stay in the cache, where `slots` is not.
    filter: Vec<u64>,
    slots: Vec<u32>,
    links: Vec<Link>,
}

struct Link {
    hash: u64,
    secret: u32,
    offset: u32,
    next: u32,
}

impl Known {
    /// The identity of a secret seen before, which now counts as seen again.
    pub fn recall(&mut self, hash: u64) -> Option<Identity> {
        let secret = &mut self.secrets[*self.by_hash.get(&hash)? as usize];
        self.clock += 1;
        secret.seen = secret.seen.max(self.clock);
        Some(secret.identity)
    }

    pub fn insert(&mut self, value: &str, identity: Identity, forever: bool) {
        if value.len() > LONGEST_SECRET {
            return;
        }
        if self.secrets.len() >= MOST_SECRETS || self.bytes.len() >= MOST_BYTES {
            self.forget_older_half();
        }
        self.clock += 1;
        self.add(value.as_bytes(), identity, if forever { u64::MAX } else { self.clock });
    }

    /// `run` is one of the text's `token_runs`.
    #[inline]
    pub fn find_tokens(
        &self,
        text: &str,
        run: Range<usize>,
        found: impl FnMut(Range<usize>, Identity),
    ) {
        let mut confirm = self.whole_matches(text, found);
        self.tokens.search(&text.as_bytes()[run.clone()], |at, link| confirm(run.start + at, link));
    }

    pub fn find_phrases(&self, text: &str, found: impl FnMut(Range<usize>, Identity)) {
        self.phrases.search(text.as_bytes(), self.whole_matches(text, found));
    }

    /// Wraps `found`, so that it is called only where the whole secret matches around an n-gram.
    fn whole_matches(
        &self,
        text: &str,
        mut found: impl FnMut(Range<usize>, Identity),
    ) -> impl FnMut(usize, &Link) {
        // A secret such as `aaaa…` would otherwise be found again at every byte of itself.
        let mut last = (NO_LINK, 0);
        move |gram, link| {
            if (link.secret != last.0 || gram >= last.1 + link.offset as usize)
                && let Some(range) = self.locate(text.as_bytes(), gram, link)
            {
                last = (link.secret, range.end);
                found(range, self.secrets[link.secret as usize].identity);
            }
        }
    }

    fn locate(&self, bytes: &[u8], gram: usize, link: &Link) -> Option<Range<usize>> {
        let secret = &self.secrets[link.secret as usize];
        let start = gram.checked_sub(link.offset as usize)?;
        let end = start + secret.bytes.len();
        let in_word = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let may_be_chance =
            || end - start < SHORTEST_TOKEN && (in_word(start.wrapping_sub(1)) || in_word(end));
        (bytes[start..].starts_with(&self.bytes[secret.bytes.clone()]) && !may_be_chance())
            .then_some(start..end)
    }

    fn add(&mut self, value: &[u8], identity: Identity, seen: u64) {
        let index = self.secrets.len() as u32;
        if (is_token(value) && self.tokens.add(value, index)) || self.phrases.add(value, index) {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(value);
            self.secrets.push(Secret { identity, bytes: start..self.bytes.len(), seen });
            self.by_hash.insert(identity.hash, index);
        }
    }

    fn forget_older_half(&mut self) {
        let (bytes, mut secrets) = (self.bytes.split_off(0), self.secrets.split_off(0));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.seen));
        self.by_hash.clear();
        self.tokens.links.clear();
        self.phrases.links.clear();
        for secret in secrets {
            let full = self.secrets.len() >= MOST_SECRETS / 2 || self.bytes.len() >= MOST_BYTES / 2;
            if full && secret.seen != u64::MAX {
                break;
            }
            self.add(&bytes[secret.bytes], secret.identity, secret.seen);
        }
    }
}

impl<const LENGTH: usize, const STRIDE: usize> Grams<LENGTH, STRIDE> {
    /// False if the value is too short for grams of this length.
    fn add(&mut self, value: &[u8], secret: u32) -> bool {
        let Some(last) = value.len().checked_sub(LENGTH + STRIDE - 1) else { return false };
        if self.links.is_empty() {
            self.filter = vec![0; 1 << FILTER_BITS >> 6];
            self.slots = vec![NO_LINK; 1 << SLOT_BITS];
        }
        // Prefer n-grams that no other secret has. A shared prefix would make one long hash chain.
        let unshared = |&start: &usize| !self.may_hold(Self::hash(&value[start..]));
        let start = (0..=last).rev().step_by(STRIDE).find(unshared).unwrap_or(last);
        for offset in start..start + STRIDE {
            let hash = Self::hash(&value[offset..]);
            let bit = (hash >> (64 - FILTER_BITS)) as usize;
            self.filter[bit / 64] |= 1 << (bit % 64);
            let slot = &mut self.slots[(hash >> (64 - SLOT_BITS)) as usize];
            let next = std::mem::replace(slot, self.links.len() as u32);
            self.links.push(Link { hash, secret, offset: offset as u32, next });
        }
        true
    }

    #[inline]
    fn search(&self, bytes: &[u8], mut candidate: impl FnMut(usize, &Link)) {
        if self.links.is_empty() {
            return;
        }
        let mut at = 0;
        while let Some(gram) = bytes.get(at..at + LENGTH) {
            let (hash, start) = (Self::hash(gram), at);
            at += STRIDE;
            if !self.may_hold(hash) {
                continue;
            }
            let mut next = self.slots[(hash >> (64 - SLOT_BITS)) as usize];
            while let Some(link) = self.links.get(next as usize) {
                if link.hash == hash {
                    candidate(start, link);
                }
                next = link.next;
            }
        }
    }

    #[inline]
    fn may_hold(&self, hash: u64) -> bool {
        let bit = (hash >> (64 - FILTER_BITS)) as usize;
        self.filter[bit / 64] >> (bit % 64) & 1 == 1
    }

    #[inline]
    fn hash(bytes: &[u8]) -> u64 {
        let mut gram = [0; 8];
        gram[..LENGTH].copy_from_slice(&bytes[..LENGTH]);
        u64::from_le_bytes(gram).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;
    use crate::redact::runs::token_runs;

    /// Every copy of each secret, except a short one inside a word.
    fn naive_search(text: &str, secrets: &BTreeSet<String>) -> BTreeSet<(usize, usize)> {
        let in_word = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        let copies = secrets.iter().flat_map(|secret| {
            let starts = (0..text.len()).filter(move |&at| text[at..].starts_with(secret));
            starts.map(|at| (at, at + secret.len()))
        });
        copies
            .filter(|&(start, end)| {
                end - start >= SHORTEST_TOKEN || !(in_word(start.wrapping_sub(1)) || in_word(end))
            })
            .collect()
    }

    #[test]
    fn the_search_covers_what_a_search_for_each_secret_finds() {
        for seed in 0..300 {
            let mut rng = Rng::with_seed(seed);
            // A small alphabet makes secrets share n-grams and overlap.
            let alphabet = ["ab", "ab1-", "abcdefgh01_ !"][seed as usize % 3].as_bytes();
            let draw = |rng: &mut Rng, length| {
                (0..length)
                    .map(|_| char::from(alphabet[rng.usize(..alphabet.len())]))
                    .collect::<String>()
            };
            let secrets: BTreeSet<_> = (0..20).map(|at| draw(&mut rng, 6 + at * at / 8)).collect();
            let mut known = Known::default();
            for (secret, hash) in secrets.iter().zip(0..) {
                known.insert(
                    secret,
                    Identity {
                        hash,
                        category: Category::Token,
                        shape: Shape::Text,
                        last_four: None,
                    },
                    false,
                );
            }
            let mut text = String::new();
            for length in (0..30).map(|at| at % 7) {
                text += &draw(&mut rng, length);
                text += rng.choice(&secrets).unwrap();
                text += rng.choice(["", " "]).unwrap();
            }
            let mut found = BTreeSet::new();
            let mut note = |range: Range<usize>, _| _ = found.insert((range.start, range.end));
            token_runs(&text, |run| known.find_tokens(&text, run, &mut note));
            known.find_phrases(&text, note);

            let expected = naive_search(&text, &secrets);
            assert!(found.is_subset(&expected), "seed {seed}");
            for &(start, end) in expected.difference(&found) {
                let is_earlier_copy = |&(other, other_end): &(usize, usize)| {
                    (other..other_end).contains(&start)
                        && text[other..other_end] == text[start..end]
                };
                assert!(found.iter().any(is_earlier_copy), "seed {seed}: {start}..{end} of {text}");
            }
        }
    }
}
