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
        (None, None) => {
            rest.iter().rev().fold(0, |block, &byte| block << 8 | u128::from(byte)).to_le_bytes()
        }
    })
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
    within(block, b'0', b'9') | within(block | u8x16::splat(0x20), b'a', b'z')
}

/// Calls `found` with each run of `SHORTEST` or more bytes that `class` accepts.
#[inline]
pub(super) fn long_runs<const SHORTEST: usize>(
    bytes: &[u8],
    class: impl Fn(u8x16) -> u8x16,
    mut found: impl FnMut(Range<usize>),
) {
    let bits = |at: usize| u64::from(class(load(bytes, at)).to_bitmask());
    let mut at = 0;
    while at + SHORTEST <= bytes.len() {
        let accepted = bits(at) | bits(at + 16) << 16 | bits(at + 32) << 32 | bits(at + 48) << 48;
        let starts = (1..SHORTEST).fold(accepted, |starts, shift| starts & accepted >> shift);
        if starts == 0 {
            // A run that starts in the last bytes is judged by the next step.
            at += 65 - SHORTEST;
            continue;
        }
        let start = at + starts.trailing_zeros() as usize;
        at = start + SHORTEST;
        loop {
            let more = bits(at).trailing_ones() as usize;
            at += more;
            if more < 16 {
                break;
            }
        }
        found(start..at);
    }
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
