//! In doubt, hold. A false red shows on the first run, and a false green is never found, so a value
//! that only resembles an id, a time or a measurement is compared all the same.

use entroping_proxy::text::{is_unusual, is_wording};

use super::shape::date_of;
use super::{Meaning, Reason, as_number};
use crate::analysis::flow::Step;
use crate::analysis::vocabulary::{AMOUNTS, DURATIONS, USAGE};

/// With more digits, a number that no name explains is more likely an id than a quantity.
const MOST_DIGITS: usize = 12;
/// Higher ports are handed out as they come.
const LAST_CHOSEN_PORT: f64 = 9999.0;

/// Whether a value that may vary for this reason is more likely to be data.
pub fn is_data(name: &str, value: &str, reason: Reason, step: &Step) -> bool {
    let is = |word: &str| {
        entroping_proxy::text::words(name).last().is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    let Some(number) = as_number(value) else {
        let parts = value.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        return match reason {
            // It is then held like any link, apart from the pieces that vary.
            Reason::Identifier if value.contains("://") => true,
            Reason::Identifier => {
                let is_word = !is_unusual(value)
                    || value.matches(['a', 'e', 'i', 'o', 'u']).count() * 2 >= value.len();
                step.is_read() && value.len() > 2 && is_wording(value) && is_word
            }
            Reason::Revision => {
                is("version") && parts.split('.').all(|it| it.parse::<u8>().is_ok())
            }
            _ => false,
        };
    };
    let meaning = Meaning::of(name);
    let digits = value.split('.').next().unwrap_or(value).len();
    match reason {
        Reason::Time | Reason::Random if meaning == Meaning::Plain && AMOUNTS.occur_in(name) => {
            true
        }
        Reason::Random => meaning != Meaning::Handle && digits <= MOST_DIGITS,
        // A record's own count of its edits, or a release.
        Reason::Revision => is("version") && (number < 10.0 || (digits < 3 && value.contains('.'))),
        Reason::Size => !USAGE.occur_in(name),
        Reason::Measure if meaning == Meaning::Plain => true,
        Reason::Measure if is("year") => {
            (number - f64::from(date_of(step.clock_us()).year())).abs() > 1.0
        }
        Reason::Measure if is("age") => number.fract() == 0.0 && (10.0..=120.0).contains(&number),
        Reason::Measure if is("port") => number <= LAST_CHOSEN_PORT,
        // No timing of this call can be longer than the call.
        Reason::Measure if DURATIONS.end(name) => {
            let took_ms = step.exchange.call.duration_us as f64 / 1e3;
            number >= 10.0 && number % 5.0 == 0.0 && number > took_ms && !value.contains('.')
        }
        _ => false,
    }
}
