//! Which text of a page is its own content, and what that will be next time.

use entroping_proxy::text::is_random;
use foldhash::{HashMap, HashSet};

use super::shape::date_of;
use super::spans::spellings_of_today;
use super::{Expected, Reason, Stability, varying_spans};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::spelling_in;
use crate::analysis::body::{Cell, Page, ROWS, Table};
use crate::analysis::flow::Step;
use crate::analysis::graph::{Text, Typed};
use crate::analysis::vocabulary::{DELETIONS, MACHINE_LOADS};

/// With fewer pages, sharing a text says little.
const FEWEST_PAGES: usize = 3;
/// How many of the values typed last are looked for on a page.
const RECENT_TYPED: usize = 48;
/// How many cells back the headings of a table of readings are looked for.
const LARGEST_STATUS_TABLE: usize = 400;
/// How far from one reading the label of another is looked for.
const NEAR_CELLS: usize = 12;
/// How far the other parts of a date and a time may be from its year.
const DATE_CELLS: usize = 5;
/// How many steps back an earlier view of a page is looked for.
pub(super) const RECENT_STEPS: usize = 200;

/// How the pages of a flow share their text.
#[derive(Default)]
pub struct Pages {
    count: usize,
    /// For each text, the number of different pages that show it, and the first step that does.
    texts: HashMap<ValueKey, (usize, usize)>,
}

impl Pages {
    pub fn of(steps: &[Step]) -> Self {
        let (mut pages, mut seen, mut addresses) =
            (Self::default(), HashSet::default(), HashSet::default());
        for (index, step) in steps.iter().enumerate() {
            let Some(page) = step.page() else { continue };
            let address = page_key(step);
            addresses.insert(address);
            for text in page.cells.iter().map(|cell| sharing_key(cell, step.clock_us())) {
                pages.texts.entry(text).or_insert((0, index)).0 +=
                    usize::from(seen.insert((address, text)));
            }
        }
        Self { count: addresses.len(), ..pages }
    }
}

impl<'a> Stability<'a> {
    /// False for the menus, headers and footers that pages share. Other text that nearly all share
    /// counts only on the first of them.
    pub fn is_content(self, cell: &Cell) -> bool {
        let pages = &self.graph.evidence.pages;
        let key = sharing_key(cell, self.step.clock_us());
        let (times, first) = pages.texts.get(&key).copied().unwrap_or_default();
        let is_shared = times > 1 && times * 2 >= pages.count;
        let is_chrome = match cell.place.is_chrome {
            true => is_shared || pages.count < FEWEST_PAGES,
            false => is_shared && (cell.place.is_named_chrome || !cell.has_prose),
        };
        let is_repeated =
            times * 4 >= pages.count * 3 && pages.count >= FEWEST_PAGES && first != self.index;
        !cell.text.is_empty()
            && ((cell.place.is_data && !cell.place.is_chrome)
                || !(is_chrome || is_repeated)
                || self.shows_typed(cell))
    }

    /// Whether enough pages were seen to tell that they do not share this cell.
    pub fn is_unshared(self, cell: &Cell) -> bool {
        self.graph.evidence.pages.count >= FEWEST_PAGES && self.is_content(cell)
    }

    pub fn of_cell(self, page: &Page, index: usize) -> Expected {
        let cell = &page.cells[index];
        let clock_us = self.step.clock_us();
        if is_hidden_date_part(page, index)
            || is_day_beside_month(page, index, clock_us)
            || is_year_on_offer(page, index, clock_us)
        {
            return Expected::varying(Reason::Time);
        }
        if self.graph.evidence.is_changing_cell(page, index) {
            return Expected::varying(Reason::Changed);
        }
        if is_machine_reading(page, index) || is_labelled_as_reading(page, index) {
            return Expected::varying(Reason::Measure);
        }
        match self.may_count_others(page, index) {
            true => self.of_text_without_numbers(&cell.text, cell.times.clone()),
            false => self.of_text_with_times("", &cell.text, cell.times.clone()),
        }
    }

    /// Cells that named something on an earlier page and that this page no longer has: the rows of
    /// its own last view, and after a deletion what was typed and shown just before.
    pub fn vanished(self, steps: &'a [Step], page: &Page) -> Vec<Expected> {
        let title = |step: &'a Step| step.document.title().map(|it| it.value());
        let earlier =
            || (0..self.index).rev().take(RECENT_STEPS).filter(|&at| steps[at].page().is_some());
        let last_view = earlier().find(|&at| {
            (steps[at].route, steps[at].status) == (self.step.route, self.step.status)
                && title(&steps[at]) == title(self.step)
        });
        let before_deletion =
            earlier().next().filter(|&at| steps[at + 1..=self.index].iter().any(is_deletion));
        let (mut vanished, mut seen) = (Vec::new(), HashSet::default());
        for (index, has_rows) in [(last_view, true), (before_deletion, false)] {
            let Some((index, old)) = index.and_then(|at| Some((at, steps[at].page()?))) else {
                continue;
            };
            let then = Stability { step: &steps[index], index, ..self };
            // Under another query, one route and title may be a quite different page.
            let is_same_page =
                page_key(then.step) == page_key(self.step) || is_much_like(old, page);
            let mut named_rows = HashSet::default();
            for (at, cell) in old.cells.iter().enumerate() {
                let is_row =
                    has_rows && is_same_page && cell.place.row != 0 && !cell.place.is_hidden;
                if cell.text.len() > 2
                    && cell.text.contains(char::is_alphabetic)
                    && !named_rows.contains(&cell.place.row)
                    && ((is_row && then.is_content(cell)) || then.shows_typed(cell))
                    && !page.text.contains(&format!("| {} |", cell.text))
                    && let expected = then.of_cell(old, at)
                    && let Some(text) = expected.exactly().or_else(|| lost_start(&expected, page))
                    && self.can_be_absent(text)
                {
                    named_rows.extend(Some(cell.place.row).filter(|row| *row != 0));
                    vanished.extend(seen.insert(&cell.text).then_some(expected));
                }
            }
        }
        vanished
    }

    /// Why a table may have another number of rows next time.
    pub fn reason_to_grow(self, page: &Page, table: &Table) -> Option<Reason> {
        let evidence = &self.graph.evidence;
        match evidence.rules.of_name(self.step, ROWS) {
            Some(ruling) => ruling.reason(),
            None if self.sharing().is_some() => Some(Reason::Shared),
            None => {
                let has_changed = table.cells.clone().any(|at| evidence.is_changing_cell(page, at));
                has_changed.then_some(Reason::Changed)
            }
        }
    }

    pub fn shows_typed(self, cell: &Cell) -> bool {
        self.recently_typed().any(|it| spelling_in(&cell.text, &it.text).is_some())
    }

    pub(super) fn recently_typed(self) -> impl Iterator<Item = &'a Typed> {
        let typed =
            &self.graph.typed[..self.graph.typed.partition_point(|it| it.step <= self.index)];
        typed.iter().rev().take(RECENT_TYPED)
    }
}

/// Ids and tokens in the query do not make another page of it.
fn page_key(step: &Step) -> ValueKey {
    let query = step.address().query.unwrap_or_default().split(['&', '=']);
    let query = query.filter(|it| it.parse::<u64>().is_err() && !is_random(it));
    query.fold(step.route, ValueKey::with)
}

/// Whether `new` has at least half of the text that `old` had outside its menus and its data.
fn is_much_like(old: &Page, new: &Page) -> bool {
    let texts = HashSet::from_iter(new.cells.iter().map(|cell| &*cell.text));
    let is_frame = |it: &&Cell| !it.place.is_data || it.place.is_column_heading;
    let frame = || old.cells.iter().filter(|it| !it.place.is_chrome).filter(is_frame);
    frame().filter(|cell| texts.contains(&*cell.text)).count() * 2 >= frame().count()
}

/// Forms keep the parts of a date out of sight, each in an element of its own, beside its year.
fn is_hidden_date_part(page: &Page, index: usize) -> bool {
    let cell = &page.cells[index];
    let is_year = |it: &Cell| it.text.len() == 4 && matches!(it.text.parse(), Ok(2000..2100_u16));
    let around = || page.cells[index.saturating_sub(DATE_CELLS)..].iter().take(2 * DATE_CELLS + 1);
    cell.place.is_hidden
        && cell.text.len() <= 2
        && cell.text.parse::<u8>().is_ok()
        && around().any(|it| it.place.is_hidden && is_year(it))
}

/// A badge shows today's day and month in elements of their own.
fn is_day_beside_month(page: &Page, index: usize, clock_us: i64) -> bool {
    let spells = |cell: &Cell, formats| {
        spellings_of_today(formats, clock_us).any(|it| it.eq_ignore_ascii_case(&cell.text))
    };
    let (cell, around) = (&page.cells[index], &page.cells[index.saturating_sub(1)..]);
    cell.text.len() <= 2
        && spells(cell, ["%d", "%-d"])
        && around.iter().take(index.min(1) + 2).any(|it| spells(it, ["%b", "%B"]))
}

/// A list of years around this one moves on each January.
fn is_year_on_offer(page: &Page, index: usize, clock_us: i64) -> bool {
    let cell = &page.cells[index];
    let year = |it: &Cell| it.text.parse::<i16>().ok().filter(|year| (1900..2200).contains(year));
    let choices = || page.cells.iter().filter(|it| it.place.row == cell.place.row);
    cell.place.is_choice
        && year(cell).is_some()
        && choices().any(|it| year(it) == Some(date_of(clock_us).year()))
}

/// What pages must have in common to share a cell. A footer may say how long each page took.
fn sharing_key(cell: &Cell, clock_us: i64) -> ValueKey {
    let is_frame = cell.place.is_chrome || cell.place.is_named_chrome;
    let spans = if is_frame { varying_spans(&cell.text, clock_us) } else { Vec::new() };
    let end = spans.first().map(|span| span.start).filter(|start| *start > 0);
    ValueKey::of(&cell.text[..end.unwrap_or(cell.text.len())])
}

/// Whether a cell is a number under headings such as `Load` and `CPU`, in a table that has several.
fn is_machine_reading(page: &Page, index: usize) -> bool {
    let cell = &page.cells[index];
    if !cell.place.is_data || !cell.text.contains(char::is_numeric) {
        return false;
    }
    let above = || page.cells[..index].iter().rev().take(LARGEST_STATUS_TABLE);
    let column = above().take_while(|it| it.place.row == cell.place.row).count();
    let headings = above().skip_while(|it| !it.place.is_column_heading);
    let mut headings = Vec::from_iter(headings.take_while(|it| it.place.is_column_heading));
    headings.reverse();
    let is_reading = |heading: &&Cell| MACHINE_LOADS.occur_in(&heading.text);
    headings.get(column).is_some_and(is_reading)
        && headings.into_iter().filter(is_reading).count() > 1
}

/// Whether a cell is a fraction or a percentage beside a label such as `CPU`, among several such.
fn is_labelled_as_reading(page: &Page, index: usize) -> bool {
    let (cell, before) = (&page.cells[index], page.cells[..index].last());
    let is_label = |it: &&Cell| MACHINE_LOADS.occur_in(&it.text);
    let around = || page.cells[index.saturating_sub(NEAR_CELLS)..].iter().take(2 * NEAR_CELLS);
    cell.text.contains(['.', '%'])
        && cell.text.trim_end_matches([' ', '%']).parse::<f64>().is_ok()
        && before.filter(is_label).is_some_and(|label| label.place.row == cell.place.row)
        && around().filter(is_label).count() > 1
}

/// The start of a cell that partly varies, as `Bees :` of `Bees : 9:41`, if no cell of `page`
/// begins so.
fn lost_start<'a>(expected: &'a Expected, page: &Page) -> Option<&'a Text> {
    let start = expected.stretches.first()?;
    let text = start.literal()?.trim();
    let is_name = text.chars().filter(|c| c.is_alphabetic()).count() > 2;
    (is_name && !page.text.contains(&format!("| {text}"))).then_some(start)
}

fn is_deletion(step: &Step) -> bool {
    let form = step.request().body.text().unwrap_or_default();
    [step.method(), &step.exchange.call.url, form].iter().any(|text| DELETIONS.occur_in(text))
}
