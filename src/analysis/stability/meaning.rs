//! What a field's name says about its values.

use std::cell::RefCell;

use entroping_proxy::text::words;
use foldhash::HashMap;

use crate::analysis::vocabulary::{
    GAUGES, HANDLES, IDENTIFIERS, LOG_POSITIONS, MACHINE, MEASURES, NOT_IDENTIFIERS, READINGS,
    REVISIONS, SETTINGS, SIZES,
};

/// Keys that are data, such as ids, would otherwise fill the memory.
const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Identifier,
    /// May name a record, but as often holds a word that people chose: `slug`, `code`, `key`.
    Handle,
    Revision,
    /// A timing, or a reading of the clock or of a resource.
    Measure,
    /// A count of things under way, which is steady only while there are none.
    Gauge,
    Size,
    /// Tells of the machine that answered.
    Machine,
    Plain,
}

impl Meaning {
    /// A recording has few names, and each is asked about again for every value under it.
    pub fn of(name: &str) -> Self {
        thread_local!(static KNOWN: RefCell<HashMap<Box<str>, Meaning>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| match known.get(name) {
            Some(&meaning) => meaning,
            None if known.len() == MOST_REMEMBERED => Self::of_words(name),
            None => *known.entry(name.into()).or_insert(Self::of_words(name)),
        })
    }

    fn of_words(name: &str) -> Self {
        let has = |test: fn(&str) -> bool| words(name).any(test);
        let is_measure = |word: &str| {
            MEASURES.has(word) || ends_with(word, "time") || ends_with(word, "seconds")
        };
        let (before, last) = words(name).fold(("", ""), |(_, last), word| (last, word));
        match Self::of_last_word(last) {
            _ if last.eq_ignore_ascii_case("index") && LOG_POSITIONS.has(before) => Self::Revision,
            last @ (Self::Identifier | Self::Revision | Self::Machine) => last,
            last if last != Self::Handle && has(|word| SETTINGS.has(word)) => Self::Plain,
            _ if has(is_measure) => Self::Measure,
            Self::Plain if has(|word| word.eq_ignore_ascii_case("bytes")) => Self::Size,
            last => last,
        }
    }

    fn of_last_word(word: &str) -> Self {
        let lists = [
            (&IDENTIFIERS, Self::Identifier),
            (&HANDLES, Self::Handle),
            (&REVISIONS, Self::Revision),
            (&MACHINE, Self::Machine),
            (&READINGS, Self::Measure),
            (&GAUGES, Self::Gauge),
        ];
        // Words are often run together, as in `requestid` and `filesize`.
        let ends_in_id = || {
            word.len() > 5
                && (ends_with(word, "id") || ends_with(word, "ids"))
                && !NOT_IDENTIFIERS.iter().any(|end| ends_with(word, end))
        };
        match lists.iter().find(|(list, _)| list.has(word)) {
            Some(&(_, meaning)) => meaning,
            None if ends_in_id() => Self::Identifier,
            None if SIZES.iter().any(|end| ends_with(word, end)) => Self::Size,
            None => Self::Plain,
        }
    }
}

fn ends_with(word: &str, end: &str) -> bool {
    word.get(word.len().saturating_sub(end.len())..).is_some_and(|it| it.eq_ignore_ascii_case(end))
}
