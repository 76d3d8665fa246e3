//! The order of a page's rows. Many lists follow a time or a random id, so an order is held only
//! where it was asked for, or where the rows follow their names or dates and show nothing that varies.

use std::cmp::Ordering;
use std::sync::LazyLock;

use foldhash::HashSet;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::{Stability, as_number, is_date};
use crate::analysis::body::{Cell, Page};
use crate::analysis::flow::Step;
use crate::analysis::vocabulary::SORTING;

/// Two rows are in order by chance half of the time.
const FEWEST_UNASKED: usize = 3;
const MOST_ROWS: usize = 8;
const MOST_COLUMNS: usize = 8;

impl Stability<'_> {
    /// For each list whose order can be trusted, a text from each of its first rows.
    pub fn sorted_rows(self, page: &Page) -> Vec<Vec<&str>> {
        if self.is_shared_page(page)
            || self.graph.evidence.rules.of_order_at(self.step, "$").is_some()
        {
            return Vec::new();
        }
        // An icon leaves an empty cell, which neither ends its row nor parts it from the next.
        let shown =
            Vec::from_iter((0..page.cells.len()).filter(|at| !page.cells[*at].text.is_empty()));
        let rows = shown.chunk_by(|a, b| page.cells[*a].place.row == page.cells[*b].place.row);
        let rows = rows.map(|row| (row[0], &page.cells[row[0]..=row[row.len() - 1]]));
        let rows: Vec<_> = rows.collect();
        let is_record = |row: &[Cell]| {
            let place = row[0].place;
            place.row != 0 && !place.is_choice && !place.is_hidden && !place.is_column_heading
        };
        let is_alike = |(_, a): &(_, &[Cell]), (_, b): &(_, &[Cell])| {
            is_record(a) && is_record(b) && a.len() == b.len()
        };
        let lists = rows.chunk_by(is_alike).filter(|list| list.len() > 1);
        let has_data = |cell: &Cell| cell.place.is_data || self.shows_typed(cell);
        lists
            .filter(|list| list.iter().all(|(_, row)| row.iter().any(has_data)))
            .filter_map(|list| self.keys_in_order(page, &list[..list.len().min(MOST_ROWS)]))
            .collect()
    }

    /// `rows` have the positions of their first cells.
    fn keys_in_order<'p>(self, page: &Page, rows: &[(usize, &'p [Cell])]) -> Option<Vec<&'p str>> {
        let width = rows[0].1.len().min(MOST_COLUMNS);
        let is_steady =
            |at| self.of_cell(page, at).exactly().is_some_and(|it| it.literal().is_some());
        let column = |at: usize| {
            let texts =
                rows.iter().map(|(start, row)| is_steady(start + at).then_some(&*row[at].text));
            texts.collect::<Option<Vec<_>>>().filter(|it| !it.iter().any(|text| text.contains('~')))
        };
        let columns: Vec<_> = (0..width).map(column).collect();
        let is_name = |texts: &&Vec<&str>| {
            HashSet::from_iter(texts.iter()).len() == texts.len()
                && texts.iter().all(|text| text.contains(char::is_alphabetic))
                && texts.iter().all(|text| page.text.matches(&format!("| {text} |")).count() == 1)
        };
        let names = columns.iter().flatten().find(is_name)?;
        // Missing values are sorted to one end.
        let runs = |texts: &[&str], way| {
            let values = Vec::from_iter(texts.iter().filter(|it| !it.eq_ignore_ascii_case("null")));
            values.len() > 1 && values.windows(2).all(|it| compare(it[0], it[1]) == way)
        };
        let is_sorted = |it: &Vec<&str>| runs(it, Ordering::Less) || runs(it, Ordering::Greater);
        let are_dates = |texts: &&Vec<&str>| texts.iter().all(|it| is_date(it));
        let is_trusted = match asks_for_order(self.step) {
            // The order may be that of a column that varies, such as a time.
            true if rows.len() < FEWEST_UNASKED && columns.iter().any(Option::is_none) => false,
            true => columns.iter().flatten().any(is_sorted),
            false => {
                rows.len() >= FEWEST_UNASKED
                    && columns.iter().all(Option::is_some)
                    && (runs(names, Ordering::Less)
                        || columns.iter().flatten().filter(are_dates).any(is_sorted))
            }
        };
        is_trusted.then(|| names.clone())
    }
}

/// With a parameter, or with the `ORDER BY` of a query language.
pub fn asks_for_order(step: &Step) -> bool {
    static ORDER_BY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:[\s+]|%20|%0A|\\n)order(?:[\s+]|%20)by(?:[\s+]|%20)")
            .expect("it is fixed")
    });
    let query = step.address().query.unwrap_or_default();
    // A value may have names of its own, as in `q=(order_column:name)`.
    let decoded = percent_decode_str(query).decode_utf8_lossy();
    let parts = decoded.split(['&', '(', '{', ',']);
    let mut names = parts.filter_map(|part| Some(part.split_once(['=', ':'])?.0));
    names.any(|name| SORTING.occur_in(name))
        || query.split('&').any(|flag| !flag.contains('=') && SORTING.occur_in(flag))
        || ORDER_BY.is_match(query)
        || step.request().body.text().is_some_and(|body| ORDER_BY.is_match(body))
}

/// As numbers if both are, and otherwise in any letter case.
fn compare(a: &str, b: &str) -> Ordering {
    match as_number(a).zip(as_number(b)) {
        Some((a, b)) => a.total_cmp(&b),
        None => a.to_lowercase().cmp(&b.to_lowercase()),
    }
}
