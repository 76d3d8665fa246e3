//! The stretches inside a longer text that will be different next time.

use std::ops::Range;
use std::sync::LazyLock;

use entroping_proxy::text::random_runs;
use regex::Regex;

use super::shape::date_of;
use crate::analysis::sharing::NOT_OURS;

const WEEKDAY: &str = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?";
const MONTH: &str = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?";
const CLOCK: &str = r"\d\d?(?::|%3A)\d\d(?:(?::|%3A)\d\d(?:[.,]\d+)?)?(?: ?(?i:[ap]\.?m\b\.?))?(?: ?(?:Z|GMT|UTC))?(?: ?[+-]\d\d:?\d\d)?";
const SHORT_UNIT: &str = r"(?:[nuµm]?s|[KMGk]i?B|(?:milli|micro)?sec(?:ond)?s?)";
const LONG_UNIT: &str = r"(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year)s?";
const LOCAL_ADDRESS: &str =
    r"(?:localhost|\b(?:0|10|127|172|192)\.\d+\.\d+\.\d+|\[::1?\])(?::\d+)?";

static TIME: LazyLock<Regex> = LazyLock::new(|| compile(&time_pattern()));
/// A date and perhaps a time as file names have them, where `_` may stand before and colons may not.
static FILE_STAMP: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?:\b|_)((20\d\d)[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T]?[0-2]\d(?:[-_.h]?[0-5]\d){1,2})?)(?:\b|_)",
    )
});
static JOINED_NUMBERS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\b\d+(?:(?:[-/]\d+)+|(?:\.\d+)+\.\d*)"));
static RESOURCE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)\b(?:disk|file ?system|cpu|swap|memory us)"));
static PERCENTAGE: LazyLock<Regex> = LazyLock::new(|| compile(r"\b\d+(?:\.\d+)? ?%"));
static SHORT_WEEKDAY: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b"));
static CHANGING: LazyLock<Regex> = LazyLock::new(|| {
    let rough = r"(?:(?:about|over|almost|less than|under) )?(?:\d+|an?|a few|one|half a)";
    let span = format!(r"(?:{rough}[ \x{{a0}}]?{LONG_UNIT}|\d+[ \x{{a0}}]?[smhd])\b");
    compile(
        &[
            LOCAL_ADDRESS,
            // What a mask leaves of a secret.
            r"[\w+/-]+\*{3,}[\w*+/=-]*|\*{3,}[A-Za-z][\w+/=-]*",
            &time_pattern(),
            &format!(r"\b(?i:{span}(?:,? {span})? (?:ago|from now)|in {span}|(?:moments|seconds) ago|just now|^now$)"),
            &format!(r"\b(?:\d+[hm] ?)*\d+(?:\.\d+)? ?{SHORT_UNIT}\b|\bPT[\d.HM]+S\b|\bSecond-\d+"),
            r"\b(?i:p?pid|process id)(?: is)?[ :=#]{1,2}\d+",
            r"\b\d+\.\d{5,}(?:e[+-]?\d+)?|\b0x[0-9a-f]{6,}",
            r"\b(?:\d\d?/|Q[1-4] )?20\d\d(?:[-/](?:[WQ]\d\d?|[01]\d))?\b",
            r#"(?:/private)?(?:/tmp|/var/folders)/[^ \t\r\n"'<>]+"#,
        ]
        .join("|"),
    )
});

/// Whether a label says little but when something happened.
pub fn is_mostly_time(text: &str) -> bool {
    (8..=80).contains(&text.len())
        && TIME.find(text).is_some_and(|it| it.len() >= 8 && it.len() * 2 >= text.len())
}

/// A fresh copy of a service often keeps its files in a folder of its own there.
pub fn is_temporary_path(text: &str) -> bool {
    let path = text.strip_prefix("/private").unwrap_or(text);
    ["/tmp/", "/var/folders/"].iter().any(|it| path.len() > it.len() && path.starts_with(it))
}

/// Whether all of `text` is a time of day, or a date that is not long past.
pub fn is_time(text: &str, clock_us: i64) -> bool {
    is_date(text) && !is_fixed_time(text, clock_us)
}

/// Whether all of `text` is a date or a time, of any age.
pub fn is_date(text: &str) -> bool {
    TIME.find(text).is_some_and(|found| found.len() == text.len())
}

/// Times, durations, local addresses, process ids and random words, in order and apart.
pub fn varying_spans(text: &str, clock_us: i64) -> Vec<Range<usize>> {
    let mut found: Vec<_> = random_runs(text).collect();
    let may_change = text.bytes().any(|byte| byte.is_ascii_digit() || b"/*".contains(&byte))
        || ["now", "Now", " ago", "in a"].iter().any(|word| text.contains(word));
    if may_change && !is_round_duration(text) {
        for at in CHANGING.find_iter(text) {
            match is_fixed_time(at.as_str(), clock_us) || is_padded_decimal(at.as_str()) {
                true => found.retain(|run| run.start < at.start() || run.end > at.end()),
                false => found.push(at.range()),
            }
        }
    }
    found.extend(file_stamps(text, clock_us));
    // As in `The disk is 55% full`.
    if text.contains('%') && RESOURCE.is_match(text) {
        found.extend(PERCENTAGE.find_iter(text).map(|it| it.range()));
    }
    // As in `2027-01-04 (Mon)`.
    if found.iter().any(|span| is_date(&text[span.clone()])) {
        found.extend(SHORT_WEEKDAY.find_iter(text).map(|day| day.range()));
    }
    found.extend(names_of_today(text, clock_us));
    found.extend(today_without_year(text, clock_us));
    found.extend(text.match_indices(NOT_OURS).map(|(at, mark)| at..at + mark.len()));
    found.sort_by_key(|span| span.start);
    found.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    found
}

/// As in `roles_2027-01-04_22-18-06.csv`. Older ones are data.
pub fn file_stamps(text: &str, clock_us: i64) -> impl Iterator<Item = Range<usize>> {
    let stamps = text.contains("20").then(|| FILE_STAMP.captures_iter(text));
    stamps.into_iter().flatten().filter_map(move |stamp| {
        let is_recent = stamp[2].parse::<i16>().ok()?.abs_diff(date_of(clock_us).year()) <= 1;
        stamp.get(1).filter(|_| is_recent).map(|it| it.range())
    })
}

/// Such as `30s` or `5m0s`, which is a setting rather than a reading.
fn is_round_duration(text: &str) -> bool {
    text.len() > 2
        && text.ends_with("0s")
        && text.trim_end_matches('s').bytes().all(|byte| b"0123456789hm".contains(&byte))
}

/// Such as `51.0543000000`, from a column of fixed precision. A reading fills its decimals.
pub(super) fn is_padded_decimal(text: &str) -> bool {
    text.contains('.') && text.ends_with("00000") && text.parse::<f64>().is_ok_and(|it| it != 0.0)
}

/// A date from before last year is data rather than a stamp, and so is a bare year far ahead.
fn is_fixed_time(text: &str, clock_us: i64) -> bool {
    if is_set_hour(text, clock_us) {
        return true;
    }
    let now = date_of(clock_us).year();
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+').filter(|it| it.len() == 4);
    // Four digits after a time of day are a fraction or a zone.
    let before_time = |word: &&str| text.find(':').is_none_or(|at| text[..at].contains(*word));
    let mut years = words.filter(before_time).filter_map(|word| word.parse::<i16>().ok());
    let is_month =
        text.len() == 7 && text.contains(['-', '/', ' ']) && !text.contains(char::is_lowercase);
    (text.len() == 4 || is_month || is_date(text))
        && years.any(|year| year < now - 1 || (text.len() == 4 && year > now + 1))
}

/// Such as `3:30` or `09:00`: a length of time or an opening hour, unless the clock has just shown it.
fn is_set_hour(text: &str, clock_us: i64) -> bool {
    const RECENT_MINUTES: i64 = 10;
    let minute = text
        .split_once(':')
        .filter(|(hour, _)| hour.len() <= 2)
        .and_then(|it| it.1.parse::<i64>().ok());
    minute.is_some_and(|it| {
        it % 15 == 0 && (clock_us / 60_000_000 + 1 - it).rem_euclid(60) > RECENT_MINUTES
    })
}

/// Today in each of these formats, for a service in any time zone.
pub(super) fn spellings_of_today<const N: usize>(
    formats: [&'static str; N],
    clock_us: i64,
) -> impl Iterator<Item = String> {
    const HALF_DAY_US: i64 = 43_200_000_000;
    let dates = [-HALF_DAY_US, HALF_DAY_US].map(|shift| date_of(clock_us + shift));
    dates.into_iter().flat_map(move |date| formats.map(|it| date.strftime(it).to_string()))
}

/// How a page may show a date that was sent as `2026-10-12`. Empty for any other text.
pub(super) fn spellings_of_date(text: &str) -> Vec<String> {
    #[rustfmt::skip]
    const FORMATS: [&str; 12] = [
        "%b %-d, %Y", "%b. %-d, %Y", "%B %-d, %Y", "%-d %b %Y", "%-d %B %Y", "%d %b %Y",
        "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d",
    ];
    let is_iso = text.len() == "2026-10-12".len() && text.as_bytes()[4] == b'-';
    let date = is_iso.then(|| text.parse::<jiff::civil::Date>().ok()).flatten();
    date.into_iter().flat_map(|date| FORMATS.map(|it| date.strftime(it).to_string())).collect()
}

/// The names of this month and of today. A short name counts only where it is the whole text.
fn names_of_today(text: &str, clock_us: i64) -> Vec<Range<usize>> {
    if text.len() == 3 && text.starts_with(char::is_uppercase) {
        let name =
            spellings_of_today(["%a", "%b"], clock_us).find(|it| it.eq_ignore_ascii_case(text));
        return Vec::from_iter(name.map(|name| 0..name.len()));
    }
    if !["day", "ary", "ber", "March", "April", "Ju", "August"].iter().any(|it| text.contains(it)) {
        return Vec::new();
    }
    spellings_of_today(["%A", "%B"], clock_us)
        .filter(|name| name != "May")
        .filter_map(|name| text.find(&name).map(|at| at..at + name.len()))
        .collect()
}

/// As in `01/05` and `05.01.`. On any other day, such a pair is likelier a score or a range.
fn today_without_year(text: &str, clock_us: i64) -> impl Iterator<Item = Range<usize>> {
    let is_today = move |pair: &str| {
        let formats = ["%m/%d", "%d/%m", "%m-%d", "%d-%m", "%d.%m.", "%-d.%-m."];
        spellings_of_today(formats, clock_us).any(|it| it == pair)
    };
    let pairs = JOINED_NUMBERS.find_iter(text).filter(|it| it.len() <= "31.12.".len());
    pairs.filter(move |it| is_today(it.as_str())).map(|it| it.range())
}

fn time_pattern() -> String {
    let date = [
        r"\d{4}[-/]\d\d?[-/]\d\d?",
        r"\d{4}\.\d\d\.\d\d|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]|[0-3]\d[.-][01]\d[.-]\d\d\b",
        // The month in any language.
        r"\d\d?\.? (?:de )?[a-zA-Z\x{c0}-\x{4ff}]{3,10}\.?,? (?:de )?20\d\d",
        r"\d\d?/\d\d?/\d{2,4}|\d\d?[.-]\d\d?[.-]\d{4}",
        &format!(r"\d\d?/\d\d?,? {CLOCK}"),
        // Before the next one, which would read the hour of `4 Jan 17:15` as a year.
        &format!(r"{WEEKDAY}\d\d?(?:st|nd|rd|th)?[ /-]{MONTH},? {CLOCK}"),
        &format!(r"{WEEKDAY}\d\d?(?:st|nd|rd|th)?[ /-]{MONTH}(?:,?[ /-]\d{{2,4}})?"),
        &format!(r"{WEEKDAY}{MONTH} +(?:\d{{4}}|\d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?)"),
    ]
    .join("|");
    format!(r"\b(?:{date})(?:(?:T|,? |,? at |[:._]| - ){CLOCK})?|\b\d{{8}}T\d{{6}}Z?|\b{CLOCK}")
}

/// ASCII classes keep the search fast on any text.
fn compile(pattern: &str) -> Regex {
    let ascii = pattern
        .replace(r"[\d", "[0-9")
        .replace(r"\d", "[0-9]")
        .replace(r"[\w", "[0-9A-Za-z_")
        .replace(r"\b", r"(?-u:\b)");
    Regex::new(&ascii).expect("the pattern is fixed")
}
