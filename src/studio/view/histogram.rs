//! Latency as a picture. The scale is logarithmic and fixed, so that any two can be compared.

use crate::traffic::latency;

const BOUNDS_MS: [u64; 9] = [1, 3, 10, 30, 100, 300, 1000, 3000, 10_000];
const BUCKETS: usize = BOUNDS_MS.len() + 1;
pub const SPARKLINE_HEADING: &str = "1ms … 10s";

/// From the first bucket that holds a call to the last.
pub fn bars(ascending_us: &[u64]) -> Vec<(String, u64)> {
    let counts = counts(ascending_us);
    let first = counts.iter().position(|count| *count > 0).unwrap_or_default();
    let last = counts.iter().rposition(|count| *count > 0).unwrap_or_default();
    let label = |bucket: usize| match BOUNDS_MS.get(bucket) {
        Some(ms @ ..1000) => format!("< {ms} ms"),
        Some(ms) => format!("< {} s", ms / 1000),
        None => "longer".into(),
    };
    (first..=last).map(|bucket| (label(bucket), counts[bucket] as u64)).collect()
}

pub fn sparkline(ascending_us: &[u64]) -> String {
    const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let counts = counts(ascending_us);
    let most = counts.into_iter().max().unwrap_or_default().max(1);
    counts.iter().map(|count| LEVELS[(count * (LEVELS.len() - 1)).div_ceil(most)]).collect()
}

pub fn at_percentile(ascending_us: &[u64], percent: usize) -> String {
    latency::label(latency::percentile(ascending_us, percent))
}

fn counts(ascending_us: &[u64]) -> [usize; BUCKETS] {
    let below = |bucket: usize| match BOUNDS_MS.get(bucket) {
        Some(ms) => ascending_us.partition_point(|duration| *duration < ms * 1000),
        None => ascending_us.len(),
    };
    std::array::from_fn(|bucket| below(bucket) - bucket.checked_sub(1).map_or(0, below))
}

#[test]
fn one_slow_call_among_many_is_visible() {
    let mut durations = vec![1000; 999];
    durations.push(60_000_000);
    assert_eq!(sparkline(&durations), "·█·······▁");
}
