//! Which values will be different next time, judged from one sighting: by name, by shape, and by
//! nearness to the clock.

use entroping_proxy::Placeholder;
use entroping_proxy::text::{is_long_number, is_wording, random_runs};

use super::spans::{is_date, is_padded_decimal};
use super::{Meaning, Reason, is_time};

const YEAR_SECONDS: f64 = 365.25 * 86_400.0;
/// Up to here, a `size` is as likely to count items as bytes.
const LARGEST_COUNT: f64 = 20.0;
/// Prices and rates have few decimals; timings and averages have many.
const MOST_DECIMALS: usize = 4;

/// Judges the whole of one scalar, given as text. `clock_us` is when it was recorded.
/// A value that passes may still hold [`super::varying_spans`].
pub fn classify(name: &str, value: &str, clock_us: i64) -> Option<Reason> {
    if matches!(value, "" | "true" | "false" | "null") {
        return None;
    }
    let meaning = Meaning::of(name);
    if let Some(number) = as_number(value) {
        return classify_number(meaning, value, number, clock_us);
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    match meaning {
        Meaning::Identifier => return Some(Reason::Identifier),
        Meaning::Machine => return Some(Reason::Measure),
        _ if Placeholder::whole(value).is_some() => return Some(Reason::Random),
        _ if has_digit && is_date(value) => {
            return is_time(value, clock_us).then_some(Reason::Time);
        }
        _ if value.contains(' ') || value.contains("://") => {}
        Meaning::Revision if has_digit || !is_wording(value) => return Some(Reason::Revision),
        Meaning::Handle if is_made_up_name(value) => return Some(Reason::Random),
        _ => {}
    }
    if meaning == Meaning::Measure && has_digit {
        return Some(Reason::Measure);
    }
    random_runs(value).next().filter(|run| run.len() == value.len()).map(|_| Reason::Random)
}

fn classify_number(meaning: Meaning, text: &str, number: f64, clock_us: i64) -> Option<Reason> {
    let unsigned = text.trim_start_matches('-');
    let (whole, decimals) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    Some(match meaning {
        _ if is_near_clock(number, clock_us) || is_compact_date(text, clock_us) => Reason::Time,
        // 0 and -1 say that there is no such record.
        Meaning::Identifier if number > 0.0 || number <= -10.0 => Reason::Identifier,
        Meaning::Revision => Reason::Revision,
        Meaning::Measure | Meaning::Machine => Reason::Measure,
        Meaning::Gauge if number != 0.0 => Reason::Measure,
        Meaning::Size if number > LARGEST_COUNT => Reason::Size,
        Meaning::Handle if whole.len() >= 5 => Reason::Random,
        _ if is_padded_decimal(text) => return None,
        _ if decimals.len() > MOST_DECIMALS || text.contains(['e', 'E']) => Reason::Measure,
        _ if is_long_number(whole) => Reason::Random,
        _ => return None,
    })
}

/// Such as `bold-otter-512`.
fn is_made_up_name(text: &str) -> bool {
    let is_word = |word: &str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    matches!(text.split(['-', '_']).collect::<Vec<_>>()[..], [first, second, number]
        if is_word(first) && is_word(second) && number.parse::<u32>().is_ok())
}

/// The value of text that JSON would read as a number.
pub fn as_number(text: &str) -> Option<f64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_numeric = digits.starts_with(|c: char| c.is_ascii_digit())
        && (!digits.contains(['e', 'E']) || digits.contains(['.', '+', '-']));
    is_numeric.then(|| text.parse().ok()).flatten()
}

pub fn is_rfc_3339(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.len() >= 20
        && (bytes[10], bytes[16]) == (b'T', b':')
        && (text.ends_with('Z') || bytes[bytes.len() - 3] == b':')
        && text.parse::<jiff::Timestamp>().is_ok()
}

/// Such as `202701`, `20270102` or `20270102120000`, within a year or so.
pub(super) fn is_compact_date(digits: &str, clock_us: i64) -> bool {
    let part = |at: usize, length: usize| digits.get(at..at + length)?.parse::<i16>().ok();
    matches!(digits.len(), 6 | 8 | 12 | 14)
        && part(0, 4).is_some_and(|year| (year - date_of(clock_us).year()).abs() <= 1)
        && matches!((part(4, 2), part(6, 2)), (Some(1..=12), None | Some(1..=31)))
}

/// Whether a number is this year, month, day, hour or minute, or was a moment ago.
pub fn may_be_part_of_now(number: &str, clock_us: i64) -> bool {
    const MINUTE_US: i64 = 60_000_000;
    let Ok(number) = number.parse::<i64>() else { return false };
    let (date, minutes) = (date_of(clock_us), clock_us / MINUTE_US);
    [date.year().into(), date.month().into(), date.day().into(), minutes / 60 % 24]
        .contains(&number)
        || (number < 60 && (minutes - number).rem_euclid(60) <= 2)
}

pub(super) fn date_of(clock_us: i64) -> jiff::civil::Date {
    let time = jiff::Timestamp::from_microsecond(clock_us).unwrap_or_default();
    jiff::tz::Offset::UTC.to_datetime(time).date()
}

/// Within ten years, counted in seconds, milliseconds, microseconds or nanoseconds.
fn is_near_clock(number: f64, clock_us: i64) -> bool {
    let now = clock_us as f64 / 1e6;
    [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (number / unit - now).abs() < 10.0 * YEAR_SECONDS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::stability::varying_spans;

    /// 2 January 2027.
    const CLOCK: i64 = 1_798_895_591_000_000;

    #[test]
    fn only_the_volatile_parts_of_a_text_are_marked() {
        let marked = |text: &str| -> Vec<String> {
            varying_spans(text, CLOCK).into_iter().map(|span| text[span].to_owned()).collect()
        };
        assert_eq!(marked("Saved ab-Xk29dj3k-q in 12 ms"), ["ab-Xk29dj3k-q", "12 ms"]);
        assert_eq!(marked("http://localhost:81/d/fa69ad80/edit"), ["localhost:81", "fa69ad80"]);
        assert_eq!(marked("Edited 3 seconds ago by Ada"), ["3 seconds ago"]);
        assert_eq!(marked("from 2 Jan 13:13 UTC on"), ["2 Jan 13:13 UTC"]);
        assert_eq!(marked("2027-01-02 (Sat)"), ["2027-01-02", "Sat"]);
        assert_eq!(marked("Running as pid 23300, 2 workers"), ["pid 23300"]);
        assert_eq!(marked("Role_2027-01-02_22-18-06.csv"), ["2027-01-02_22-18-06"]);
        assert_eq!(marked("Save db_2027_01_02.sql, not db_2019_03_04.sql"), ["2027_01_02"]);
        assert_eq!(marked("Its PID is 141. The disk is 55% full"), ["PID is 141", "55%"]);
        assert_eq!(marked("Memory foam, 20% off"), [""; 0]);
        assert_eq!(marked("Second-3599"), ["Second-3599"]);
        assert_eq!(marked("Logged in as admin, due in 5m"), ["in 5m"]);
        assert_eq!(marked("From 51.0543000000 in 0.0312457"), ["0.0312457"]);
        assert_eq!(marked("Vents open above 28 degrees"), [""; 0]);
    }

    #[test]
    fn nearly_all_short_random_codes_are_seen() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut code = || (0..10).map(|_| random.alphanumeric()).collect::<String>();
        let missed = (0..2000).filter(|_| classify("z", &code(), CLOCK).is_none()).count();
        assert!(missed < 30, "{missed} of 2000 missed");
    }
}
