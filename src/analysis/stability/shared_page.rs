//! On a shared service: which of a page's text will still be there after many more runs.

use entroping_proxy::text::words;

use super::{Stability, varying_spans};
use crate::analysis::body::{Cell, Control, Page};
use crate::analysis::sharing::NOT_OURS;
use crate::analysis::vocabulary::{EMPTY_STATES, LATEST};

/// The page's own heading is among its first few.
const FIRST_HEADINGS: usize = 2;

impl Stability<'_> {
    /// Whether the page shows many people's records. One that is about a record of ours has it in
    /// its path, its title, its heading or its form.
    pub fn is_shared_page(self, page: &Page) -> bool {
        if self.sharing().is_none() || self.step.status >= 400 {
            return false;
        }
        let is_in_path =
            self.graph.own.is_own_request(self.index) && self.step.address().query.is_none();
        let title = self.step.document.title();
        let headings = page.cells.iter().filter(|it| it.place.is_heading && it.place.row == 0);
        let fields = page.controls.values().filter_map(|control| match control {
            Control::Text(value) => Some(value.as_str()),
            _ => None,
        });
        let mut texts = (title.map(|it| it.value()).into_iter().chain(fields))
            .chain(headings.take(FIRST_HEADINGS).map(|it| it.text.as_str()));
        let is_named =
            self.graph.own.is_own_request(self.index) && texts.any(|it| self.is_own_text(it));
        !is_in_path && !is_named
    }

    /// A form may select a record of ours unasked, as long as there is no other.
    pub fn is_only_choice_so_far(self, label: &str) -> bool {
        self.step.page().is_some_and(|page| self.is_shared_page(page)) && self.is_own_text(label)
    }

    /// What can be held of a block of cells, in runs that nothing will come between.
    pub fn lasting_runs(self, page: &Page, block: &[usize], is_shared: bool) -> Vec<Vec<usize>> {
        let cell = |at: &usize| &page.cells[*at];
        let alone = |keep: &dyn Fn(&Cell) -> bool, run: &[usize]| {
            Vec::from_iter(run.iter().filter(|at| keep(cell(at))).map(|at| vec![*at]))
        };
        let is_ours = |cell: &Cell| self.is_own_text(&cell.text);
        let is_lasting = |cell: &Cell| self.is_lasting(cell, is_shared);
        let mut runs = Vec::new();
        let is_together = |a: &usize, b: &usize| {
            let [a, b] = [a, b].map(cell);
            a.place.row == b.place.row && a.place.is_choice == b.place.is_choice
        };
        for run in block.chunk_by(is_together) {
            let (place, cells) = (cell(&run[0]).place, || run.iter().map(cell));
            if place.is_choice {
                runs.extend(alone(&is_ours, run));
            } else if place.row == 0 && is_shared {
                runs.extend(alone(&|it| is_ours(it) || is_lasting(it), run));
            } else if place.row == 0 {
                // A heading may have a list under it by next time.
                let texts = run.split(|at| !is_ours(cell(at)) && !is_lasting(cell(at)));
                let texts = texts.flat_map(|it| it.split_inclusive(|at| cell(at).place.is_heading));
                runs.extend(texts.map(Vec::from));
            } else if (cells().any(is_ours)
                && !(self.is_shared() && is_in_box_of_latest(page, run[0])))
                || (self.is_lasting_row(cells(), is_shared) && !is_among_latest(page, run[0]))
            {
                runs.push(run.into());
            }
        }
        runs
    }

    /// Whether a number in this cell may count other people's records.
    pub(super) fn may_count_others(self, page: &Page, index: usize) -> bool {
        let place = page.cells[index].place;
        if self.sharing().is_none() || place.is_notice {
            return false;
        }
        let is_in_row = |cell: &&Cell| place.row != 0 && cell.place.row == place.row;
        let before = page.cells[..index].iter().rev().take_while(is_in_row);
        let mut row = before.chain(page.cells[index..].iter().take_while(is_in_row));
        !row.any(|cell| self.is_own_text(&cell.text)) && self.is_shared_page(page)
    }

    /// For running text that does not name a record of ours.
    fn is_lasting(self, cell: &Cell, is_shared: bool) -> bool {
        let is_in_every_view =
            || self.sharing().is_some_and(|it| it.is_in_every_view(self.step, &cell.text));
        // `1 item` becomes `2 items`, so not even the words beside a number will stay.
        let has_number = || {
            cell.text
                .split(|c: char| !c.is_alphanumeric() && c != '.')
                .any(|it| it.parse::<u64>().is_ok())
        };
        !says_empty(cell)
            && (cell.has_prose
                || cell.place.is_heading
                || self.keeps_links(is_shared)
                || self.are_typed_links(cell, is_shared))
            && (!is_shared || (!has_number() && is_in_every_view()))
    }

    /// Links often lead to the latest few records, which later ones push off the page. So they are
    /// held only where the recording shows that the page stays as it is.
    fn keeps_links(self, is_shared: bool) -> bool {
        is_shared && self.sharing().is_some_and(|it| it.page_is_settled(self.step))
    }

    /// Such as the tags on a record's own page, which were typed as `home, food`.
    fn are_typed_links(self, cell: &Cell, is_shared: bool) -> bool {
        let has_its_words = |typed: &str| {
            words(&cell.text).all(|shown| words(typed).any(|it| it.eq_ignore_ascii_case(shown)))
        };
        !is_shared
            && cell.text.contains(char::is_alphabetic)
            && self.recently_typed().any(|typed| has_its_words(&typed.text))
    }

    /// For a row that does not name a record of ours. One with a recent time is among the latest
    /// few, and later ones will push it off the page.
    fn is_lasting_row<'c>(
        self,
        cells: impl Iterator<Item = &'c Cell> + Clone,
        is_shared: bool,
    ) -> bool {
        let any = |test: &dyn Fn(&Cell) -> bool| cells.clone().any(test);
        let is_recent = |cell: &Cell| {
            !cell.times.is_empty() || !varying_spans(&cell.text, self.step.clock_us()).is_empty()
        };
        let is_links = cells.clone().map(|it| it.linked * 2).sum::<usize>()
            > cells.clone().map(|it| it.text.len()).sum();
        let is_alone = cells.clone().nth(1).is_none();
        match () {
            _ if any(&|it| it.text.contains(NOT_OURS)) || (is_alone && any(&says_empty)) => false,
            _ if any(&|it| it.place.is_notice) => true,
            _ if cells.clone().all(|it| self.are_typed_links(it, is_shared)) => true,
            _ if is_links && !self.keeps_links(is_shared) && !any(&|it| it.place.is_data) => false,
            _ if !is_shared => true,
            _ => self.sharing().is_some_and(|sharing| {
                !sharing.page_grows(self.step)
                    && !any(&|it| is_recent(it) || !sharing.is_in_every_view(self.step, &it.text))
            }),
        }
    }
}

/// Whether the heading above a cell says that only the newest records are shown.
fn is_among_latest(page: &Page, index: usize) -> bool {
    let heading = page.cells[..index].iter().rev().find(|it| it.place.is_heading && it.has_prose);
    !page.cells[index].place.is_notice && heading.is_some_and(|it| LATEST.occur_in(&it.text))
}

/// The same for a box beside the page's subject. It is so short that even our own record may lose
/// its place, to others of the same moment.
fn is_in_box_of_latest(page: &Page, index: usize) -> bool {
    let mut headings = page.cells[..index].iter().filter(|it| it.place.is_heading);
    is_among_latest(page, index) && headings.nth(1).is_some()
}

/// Such as `No orders yet` and `There are no comments`.
fn says_empty(cell: &Cell) -> bool {
    words(&cell.text).nth(1).is_some()
        && words(&cell.text).take(4).any(|word| EMPTY_STATES.has(word))
}
