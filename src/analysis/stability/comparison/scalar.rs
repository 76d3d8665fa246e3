//! Whether two values under one name are the same, going by the name and by both shapes.

use entroping_proxy::Placeholder;
use entroping_proxy::text::{is_unusual, is_wording, words};
use jiff::civil::Date;

use super::date_format::is_other_date_format;
use super::text::{Spacing, resembles};
use super::{NEW, OLD, Responses};
use crate::analysis::ValueKey;
use crate::analysis::stability::shape::date_of;
use crate::analysis::stability::spans::is_date;
use crate::analysis::stability::{Meaning, Reason, Ruling, as_number, is_rfc_3339};
use crate::analysis::vocabulary::{
    ALLOWANCES, AMOUNTS, CALENDAR_PARTS, DURATIONS, LIFETIMES, MEASURES, STAMPS,
};

/// The sides are asked one after the other, so a countdown may differ by this much, or by 2%.
const LIFETIME_SLACK: f64 = 60.0;
/// Further apart than time zones can explain.
const DAYS_OF_SLACK: i32 = 1;

impl Responses<'_> {
    pub(super) fn is_same_value(
        &self,
        name: &str,
        values: [&str; 2],
        ruling: Option<Ruling>,
    ) -> bool {
        let (own, is_id) = (&self.comparison.own, Meaning::of(name) == Meaning::Identifier);
        match ruling {
            _ if ValueKey::of(values[OLD]) == ValueKey::of(values[NEW]) => return true,
            Some(ruling) => return ruling != Ruling::Steady,
            None if is_id && self.is_echo_on_one_side(name, values) => return false,
            None if own.are_paired(values, Some(name)) => return true,
            None if values.iter().any(|it| it.is_empty()) => return false,
            None => {}
        }
        if values.iter().all(|it| is_date(it) && it.contains(char::is_numeric)) {
            return self.is_same_time(name, values);
        }
        let is_same = match [OLD, NEW].map(|side| self.noise_reason(side, name, values[side])) {
            [Some(Reason::Measure), Some(Reason::Measure)] => is_same_reading(name, values),
            // Such as the `plan_id` "basic".
            [Some(Reason::Identifier), Some(Reason::Identifier)] => {
                !values.iter().all(|it| is_wording(it)) || values.iter().all(|it| is_unusual(it))
            }
            [Some(_), Some(_)] => true,
            [Some(_), None] => self.is_unnoticed_noise(NEW, name, values),
            [None, Some(_)] => self.is_unnoticed_noise(OLD, name, values),
            [None, None] => false,
        };
        if is_same && is_id {
            own.learn(&format!("{} {name}", self.sides[OLD].step.collection), values);
        }
        let are_numbers = values.iter().all(|it| as_number(it).is_some());
        let is_markup = values.iter().all(|it| it.starts_with('<') && it.trim_end().ends_with('>'));
        let spacing = if is_markup { Spacing::Ignored } else { Spacing::Exact };
        is_same || (!are_numbers && self.is_same_text(values, spacing))
    }

    /// Why the whole of a value may differ between two sound copies of a service.
    pub(super) fn noise_reason(&self, side: usize, name: &str, value: &str) -> Option<Reason> {
        if let Some(secret) = Placeholder::whole(value) {
            return (!secret.category.is_personal()).then_some(Reason::Secret);
        }
        let is_quantity = as_number(value).is_some() && is_named_quantity(name);
        let reason = self.sides[side].reason_to_vary(name, value)?;
        (!is_quantity && !self.is_in_test(value)).then_some(reason)
    }

    /// One side repeats an id that the test sent or captured, and the other gives some other id.
    fn is_echo_on_one_side(&self, name: &str, values: [&str; 2]) -> bool {
        let own = &self.comparison.own;
        let was_sent = |side: usize| self.sides[side].graph.evidence.was_sent(name, values[side]);
        let is_own = |side: usize| own.is_distinct(side, values[side]);
        was_sent(OLD) != was_sent(NEW)
            || ((is_own(OLD) || is_own(NEW)) && !own.are_paired(values, None))
    }

    /// The value of `side` was not known as noise, and the other's was.
    fn is_unnoticed_noise(&self, side: usize, name: &str, values: [&str; 2]) -> bool {
        let (value, twin) = (values[side], values[NEW - side]);
        let is_id = Meaning::of(name) == Meaning::Identifier && value.len() == twin.len();
        let is_timing =
            (MEASURES.occur_in(name) || DURATIONS.end(name)) && !is_named_quantity(name);
        let is_data = self.is_in_test(value)
            || self.sides[side].graph.evidence.was_sent(name, value)
            || Placeholder::occurs_in(value);
        match as_number(value) {
            _ if is_data => false,
            // A timing that happens to be round.
            Some(_) => is_timing && is_same_reading(name, values),
            None => is_id || resembles(value, twin),
        }
    }

    /// Clients parse a time, so its format counts.
    fn is_same_time(&self, name: &str, values: [&str; 2]) -> bool {
        let is_recent = |side: usize| self.noise_reason(side, name, values[side]).is_some();
        let may_differ = is_recent(OLD) && is_recent(NEW) && !self.is_other_term(values);
        is_rfc_3339(values[OLD]) == is_rfc_3339(values[NEW])
            && !is_other_date_format(values)
            && !values.iter().any(|it| self.is_in_test(it))
            && (may_differ || STAMPS.occur_in(name))
    }

    /// Whether these are days that lie ahead, such as due dates, and not the same one.
    pub(super) fn is_other_term(&self, values: [&str; 2]) -> bool {
        let today = date_of(self.sides[OLD].step.clock_us());
        let days_ahead =
            |text: &str| Some((text.get(..10)?.parse::<Date>().ok()? - today).get_days());
        matches!(values.map(days_ahead), [Some(old), Some(new)]
            if old.max(new) > DAYS_OF_SLACK && (old - new).abs() > DAYS_OF_SLACK)
    }
}

/// Such as `remaining_balance`, `free_seats` or `delivery_day`, in which only an everyday word suggests a reading.
fn is_named_quantity(name: &str) -> bool {
    let is_technical = |word: &str| MEASURES.has(word) && !ALLOWANCES.has(word);
    (AMOUNTS.end(name) || CALENDAR_PARTS.end(name) || ALLOWANCES.occur_in(name))
        && !words(name).any(is_technical)
        && !matches!(Meaning::of(name), Meaning::Identifier | Meaning::Revision)
}

/// Any two timings are alike, but a token that lives for a minute is not one that lives for an hour.
fn is_same_reading(name: &str, values: [&str; 2]) -> bool {
    match values.map(as_number) {
        [Some(old), Some(new)] if LIFETIMES.occur_in(name) => {
            (old - new).abs() <= LIFETIME_SLACK.max(old * 0.02)
        }
        _ => true,
    }
}

/// `10`, `10.0` and `1e1` are one number. Long ones are compared as written, which loses no digit.
pub fn is_same_number([old, new]: [&str; 2]) -> bool {
    const EXACT_DIGITS: usize = 15;
    old.len().max(new.len()) <= EXACT_DIGITS
        && old.parse::<f64>().is_ok_and(|it| new.parse() == Ok(it))
}
