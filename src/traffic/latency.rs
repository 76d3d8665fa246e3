//! How long calls took, as maps and Studio state it.

/// The nearest-rank percentile of ascending durations, or 0 if there are none.
pub fn percentile(ascending: &[u64], percent: usize) -> u64 {
    let rank = (ascending.len() * percent).div_ceil(100).max(1);
    ascending.get(rank - 1).copied().unwrap_or_default()
}

/// "0.4 ms", "12 ms".
pub fn label(microseconds: u64) -> String {
    match microseconds as f64 / 1000.0 {
        ms @ ..10.0 => format!("{ms:.1} ms"),
        ms => format!("{ms:.0} ms"),
    }
}
