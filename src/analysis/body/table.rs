//! The tables of a page whose rows a test can count.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use scraper::{ElementRef, Html};

use super::html::words;
use super::is_quotable;

/// What a rule calls the number of rows in a page's tables.
pub const ROWS: &str = "rows";

pub struct Table {
    /// The heading of one of its columns, which no other table of the page has.
    pub heading: String,
    /// With those of its headings.
    pub rows: usize,
    /// The positions of its cells in the page.
    pub cells: Range<usize>,
}

impl Table {
    /// `None` unless it begins with a row of headings, one of which tells it from other tables.
    pub(super) fn of(table: ElementRef<'_>, cells: Range<usize>, all: &Headings) -> Option<Self> {
        let first = named(table, "tr").next()?;
        let is_heading = |cell: ElementRef<'_>| cell.value().name() == "th";
        if first.child_elements().filter(|it| is_heading(*it)).count() < 2 {
            return None;
        }
        let own: Vec<_> = named(table, "th").map(words).collect();
        let is_name = |text: &String| {
            let copies = |texts: &[String]| texts.iter().filter(|it| *it == text).count();
            text.starts_with(char::is_alphabetic)
                && !text.contains(|c: char| c.is_numeric() || c == '~' || c == '\u{a0}')
                && is_quotable(text)
                && copies(&own) == copies(&all.0)
        };
        let heading =
            first.child_elements().filter(|it| is_heading(*it)).map(words).find(is_name)?;
        Some(Self { heading, rows: named(table, "tr").count(), cells })
    }

    pub fn rows_xpath(&self) -> String {
        format!("//th[normalize-space()='{}']/ancestor::table[1]//tr", self.heading)
    }
}

/// The text of every `th` of a page.
pub(super) struct Headings(Vec<String>);

impl Headings {
    /// `None` if the page has no table, or if Hurl's parser might find other rows than a browser's.
    pub fn of(html: &Html, source: &str) -> Option<Self> {
        static TAGS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?is)<script.*?</script>|<!--.*?-->|<tr[\s>]|</table")
                .expect("it is fixed")
        });
        let count = |tag| named(html.root_element(), tag).count();
        let tables = Some(count("table")).filter(|tables| *tables > 0)?;
        let (mut rows, mut ends) = (0, 0);
        for tag in TAGS.find_iter(source) {
            match tag.as_str().as_bytes()[1] {
                b't' | b'T' => rows += 1,
                b'/' => ends += 1,
                _ => {}
            }
        }
        ((rows, ends) == (count("tr"), tables))
            .then(|| Self(named(html.root_element(), "th").map(words).collect()))
    }
}

fn named<'a>(under: ElementRef<'a>, tag: &'a str) -> impl Iterator<Item = ElementRef<'a>> {
    under.descendent_elements().filter(move |it| it.value().name() == tag)
}
