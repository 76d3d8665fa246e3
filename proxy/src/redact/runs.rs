//! Finds long runs of one class of bytes, sixteen bytes at a step.

use std::ops::Range;

use wide::u8x16;

pub(super) const SHORTEST_TOKEN: usize = 11;

/// The sixteen bytes at `at`, padded with zeros past the end.
#[inline]
pub(super) fn load(bytes: &[u8], at: usize) -> u8x16 {
    let rest = bytes.get(at..).unwrap_or_default();
    u8x16::from_array(match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(block), _) => *block,
        (None, Some(last)) => {
            u128::from_le_bytes(*last).unbounded_shr(8 * (16 - rest.len() as u32)).to_le_bytes()
        }
        (None, None) => packed(rest).to_le_bytes(),
    })
}

/// Up to sixteen bytes as a little-endian number. Two reads that overlap take the place of a loop.
#[inline]
pub(super) fn packed(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*first))
            | u128::from(u64::from_le_bytes(*last)) << (8 * (length - 8))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(
            u64::from(u32::from_le_bytes(*first))
                | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4)),
        )
    } else if length > 0 {
        let placed = |at: usize| u32::from(bytes[at]) << (8 * at);
        u128::from(placed(0) | placed(length / 2) | placed(length - 1))
    } else {
        0
    }
}

/// The first byte from `at` on that `class` accepts. The class must not accept zero.
#[inline]
pub(super) fn find(bytes: &[u8], mut at: usize, class: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    while at < bytes.len() {
        let found = class(load(bytes, at)).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        at += 16;
    }
    None
}

/// The end of the run from `at` on of bytes that `class` accepts, which must not accept zero.
#[inline]
pub(super) fn run_end(bytes: &[u8], at: usize, class: impl Fn(u8x16) -> u8x16) -> usize {
    find(bytes, at, |block| !class(block)).unwrap_or(bytes.len())
}

/// The start of the run that `bytes` ends with, of bytes that `class` accepts.
#[inline]
pub(super) fn run_start(mut bytes: &[u8], class: impl Fn(u8x16) -> u8x16) -> usize {
    loop {
        let block = match bytes.last_chunk() {
            Some(last) => *last,
            None => packed(bytes).unbounded_shl(8 * (16 - bytes.len() as u32)).to_le_bytes(),
        };
        let length = (class(u8x16::from_array(block)).to_bitmask() as u16).leading_ones() as usize;
        let length = length.min(bytes.len());
        bytes = &bytes[..bytes.len() - length];
        if length < 16 {
            return bytes.len();
        }
    }
}

#[inline]
pub(super) fn one_of<const COUNT: usize>(block: u8x16, bytes: &[u8; COUNT]) -> u8x16 {
    bytes.iter().fold(u8x16::splat(0), |any, &byte| any | equal(block, byte))
}

#[inline]
pub(super) fn letters(block: u8x16) -> u8x16 {
    within(block | u8x16::splat(0x20), b'a', b'z')
}

/// ASCII's white space, and the control characters around it.
#[inline]
pub(super) fn blanks(block: u8x16) -> u8x16 {
    within(block, 1, b' ')
}

#[inline]
pub(super) fn equal(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

#[inline]
pub(super) fn within(block: u8x16, low: u8, high: u8) -> u8x16 {
    let offset = block - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset)
}

#[inline]
pub(super) fn alphanumeric(block: u8x16) -> u8x16 {
    within(block, b'0', b'9') | letters(block)
}

/// Calls `found` with each run of `SHORTEST` or more bytes that `class` accepts.
#[inline]
pub(super) fn long_runs<const SHORTEST: usize>(
    bytes: &[u8],
    class: impl Fn(u8x16) -> u8x16,
    mut found: impl FnMut(Range<usize>),
) {
    let bits = |block: u8x16, at: usize| u64::from(class(block).to_bitmask()) << at;
    let (chunks, rest) = bytes.as_chunks::<64>();
    // Where the run that reaches the present chunk began.
    let mut open = 0;
    for index in 0..=chunks.len() {
        let base = index * 64;
        let accepted = match chunks.get(index) {
            Some(chunk) => (0..4).fold(0, |mask, at| mask | bits(load(chunk, at * 16), at * 16)),
            None => (0..rest.len().div_ceil(16))
                .fold(0, |mask, at| mask | bits(load(bytes, base + at * 16), at * 16)),
        };
        if accepted == u64::MAX {
            continue;
        }
        let first_end = base + accepted.trailing_ones() as usize;
        let mut next = (first_end - open >= SHORTEST).then_some(open..first_end);
        open = base + 64 - accepted.leading_ones() as usize;
        let inner = accepted & (accepted + 1) & u64::MAX >> accepted.leading_ones();
        let mut starts = run_starts::<SHORTEST>(inner);
        loop {
            if let Some(run) = next {
                found(run);
            }
            if starts == 0 {
                break;
            }
            let start = starts.trailing_zeros();
            let end = start + (inner >> start).trailing_ones();
            starts &= u64::MAX << end;
            next = Some(base + start as usize..base + end as usize);
        }
    }
}

/// The bits at which `LENGTH` set bits begin.
#[inline]
pub(super) fn run_starts<const LENGTH: usize>(mut bits: u64) -> u64 {
    let mut covered = 1;
    while covered < LENGTH {
        let step = covered.min(LENGTH - covered);
        bits &= bits >> step;
        covered += step;
    }
    bits
}

/// The bytes that tokens, keys and hashes are made of.
#[inline]
fn token_bytes(block: u8x16) -> u8x16 {
    alphanumeric(block)
        | within(block, b'-', b'/')
        | equal(block, b'_')
        | equal(block, b'+')
        | equal(block, b'=')
        | equal(block, b'$')
}

/// The stretches of text that a token could lie in. Most of a text is in none.
#[inline]
pub(super) fn token_runs(text: &str, found: impl FnMut(Range<usize>)) {
    long_runs::<SHORTEST_TOKEN>(text.as_bytes(), token_bytes, found);
}

pub(super) fn is_token(value: &[u8]) -> bool {
    let mut whole = false;
    long_runs::<SHORTEST_TOKEN>(value, token_bytes, |run| whole = run.len() == value.len());
    whole
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn naive_runs(bytes: &[u8], shortest: usize, class: fn(&u8) -> bool) -> Vec<Range<usize>> {
        let mut start = 0;
        let runs = bytes.split(|byte| !class(byte)).map(|run| {
            start += run.len() + 1;
            start - run.len() - 1..start - 1
        });
        runs.filter(|run| run.len() >= shortest).collect()
    }

    fn found<const SHORTEST: usize>(bytes: &[u8], class: fn(u8x16) -> u8x16) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        long_runs::<SHORTEST>(bytes, class, |run| runs.push(run));
        runs
    }

    #[test]
    fn the_search_finds_what_a_byte_by_byte_search_finds() {
        for seed in 0..3000 {
            let mut rng = Rng::with_seed(seed);
            // From runs of a few bytes to runs that span several chunks of 64.
            let rarity = 1 << rng.u32(1..8);
            let bytes: Vec<u8> = (0..rng.usize(..300))
                .map(|_| if rng.u32(..rarity) == 0 { rng.u8(..) } else { rng.alphanumeric() as u8 })
                .collect();
            let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-./_+=$".contains(byte);
            assert_eq!(
                found::<11>(&bytes, token_bytes),
                naive_runs(&bytes, 11, in_token),
                "seed {seed}"
            );
            assert_eq!(
                found::<4>(&bytes, alphanumeric),
                naive_runs(&bytes, 4, u8::is_ascii_alphanumeric),
                "seed {seed}"
            );
        }
    }
}
