//! Pages: the title, each row and paragraph of the page's own content, and what is gone.

use entroping_proxy::Placeholder;
use indexmap::IndexMap;
use regex::Regex;

use super::{Checks, LONGEST_VALUE, LOOSENED, NotHeld, pattern};
use crate::analysis::body::{Cell, Document, Node, Page, ROWS, TEXT_STEPS, TITLE};
use crate::analysis::graph::{Text, escape};
use crate::analysis::stability::{Expected, Reason};
pub use crate::hurl::PAGE_TEXT;
use crate::hurl::write::{Filter, Predicate, Probe, Query, Value};

/// Running text is held in stretches of about this length.
const PARAGRAPH_BYTES: usize = 200;
/// A longer row is the layout of the page, and is held as running text.
const LONGEST_ROW: usize = 600;
const MOST_BLOCKS: usize = 200;
const MOST_ABSENT: usize = 10;
const MOST_LOOKALIKES: usize = 20;

/// For the text of each block, the positions of its cells and how often the page has it.
type Copies = IndexMap<String, (Vec<usize>, usize)>;

/// Gives the text of [`Page::text`] from the HTML that `source` gives.
fn page_text(mut source: Probe) -> Probe {
    let replace =
        |step: usize| Filter::ReplaceRegex(&TEXT_STEPS[step].0, TEXT_STEPS[step].1.into());
    source.filters.extend([replace(0), replace(1), Filter::HtmlUnescape, replace(2), replace(3)]);
    source
}

impl Checks<'_> {
    pub(super) fn assert_page(&mut self) {
        let Some(page) = self.step.page() else { return };
        if let Some(title) = self.document.title().filter(|it| !it.value().is_empty()) {
            let expected = match self.stability.reason_to_change(title) {
                Some(reason) => Expected::varying(reason),
                None if self.stability.is_shared_page(page) => {
                    self.stability.of_text_without_numbers(title.value(), Vec::new())
                }
                None => self.stability.of_text("", title.value()),
            };
            self.assert_string(
                xpath(format!("normalize-space({TITLE})")),
                &expected,
                Predicate::Matches(".".into()),
            );
            self.count(|| "title".into(), &expected);
        }
        self.assert_blocks(page, Query::Body.into());
        for keys in self.stability.sorted_rows(page) {
            let keys = Vec::from_iter(keys.into_iter().map(|key| format!(r" {} \|", escape(key))));
            let pattern = format!(r"\|{}", keys.join(r"(.*\|)?"));
            self.add(Query::Variable(PAGE_TEXT).into(), Predicate::Matches(pattern));
        }
        let mut absent = self.stability.vanished(self.steps, page);
        for expected in self.stability.left_out(page) {
            if absent.iter().all(|it| it.stretches != expected.stretches) {
                absent.push(expected);
            }
        }
        for expected in absent.iter().take(MOST_ABSENT) {
            let cell =
                joined([&Expected::steady("".into()), expected, &Expected::steady("".into())]);
            let cell = self.filled(&cell).remove(0).trimmed();
            self.add(Query::Variable(PAGE_TEXT).into(), Predicate::Lacks(cell));
        }
        for table in &page.tables {
            match self.stability.reason_to_grow(page, table) {
                Some(reason) => self.count(|| ROWS.into(), &Expected::varying(reason)),
                None => self.assert_matches(table.rows_xpath(), table.rows),
            }
        }
        self.assert_form(page);
        self.assert_script_data();
    }

    /// A part of a page that a script will show, inside a JSON string. Whether it was held as one.
    pub(super) fn assert_fragment(&mut self, node: Node<'_>, source: Probe) -> bool {
        let html = node.value();
        let is_longest = || self.document.nodes().all(|it| it.value().len() <= html.len());
        let is_fragment = html.len() > LONGEST_VALUE
            && html.trim_start().starts_with('<')
            && self.found.page_text.is_none()
            && is_longest();
        let Some(page) = is_fragment.then(|| Document::of_html(html).page).flatten() else {
            return false;
        };
        let before = self.found.asserts.len();
        self.assert_blocks(&page, source);
        self.found.asserts.len() > before
    }

    fn assert_blocks(&mut self, page: &Page, source: Probe) {
        self.found.page_text = Some(page_text(source));
        let mut copies = Copies::new();
        let counts_copies = !self.stability.is_shared_page(page);
        for block in self.lasting_blocks(page) {
            let text = Vec::from_iter(block.iter().map(|&at| &*page.cells[at].text)).join(" | ");
            copies.entry(text).or_insert((block, 0)).1 += 1;
        }
        for (position, (text, (block, times))) in copies.iter().enumerate() {
            if position >= MOST_BLOCKS {
                let not_held = |&at: &usize| NotHeld {
                    place: quoted(&page.cells[at]),
                    reason: None,
                    is_partly_held: false,
                };
                self.found.not_held.extend(block.iter().map(not_held));
            } else if page.text.contains(text) {
                self.assert_block(page, block, if counts_copies { *times } else { 1 });
                if counts_copies && self.is_row_of_numbers(page, block) {
                    self.assert_beside_lookalikes(page, text, &copies);
                }
            } else {
                // Broken markup can put cells in another order than the source has them.
                block.iter().for_each(|&at| self.assert_block(page, &[at], 1));
            }
        }
    }

    fn is_row_of_numbers(&self, page: &Page, block: &[usize]) -> bool {
        let is_steady = |&at: &usize| {
            self.stability.of_cell(page, at).exactly().and_then(Text::literal).is_some()
        };
        let cells = || block.iter().map(|&at| &page.cells[at]);
        cells().all(|cell| cell.place.is_data)
            && cells().any(|cell| cell.text.contains(char::is_numeric))
            && block.iter().all(is_steady)
    }

    /// A row of totals may read like a part of another row, which must not pass for it.
    fn assert_beside_lookalikes(&mut self, page: &Page, text: &str, copies: &Copies) {
        let barred = format!("| {text} |");
        let rows = copies.iter().filter(|(_, (block, _))| page.cells[block[0]].place.is_data);
        let in_row = |(row, (_, times)): (&String, &(_, usize))| {
            times * format!("| {row} |").matches(&barred).count()
        };
        let times: usize = rows.filter(|(row, _)| row.contains(text)).map(in_row).sum();
        let pattern = format!(r"\|( {} \|(.*\|)?){{{times}}}", escape(text));
        if (copies[text].1 + 1..=MOST_LOOKALIKES).contains(&times)
            && Regex::new(&pattern).is_ok_and(|it| it.is_match(&page.text))
        {
            self.add(Query::Variable(PAGE_TEXT).into(), Predicate::Matches(pattern));
        }
    }

    /// The page's blocks, less what other runs and other people will change.
    fn lasting_blocks(&mut self, page: &Page) -> Vec<Vec<usize>> {
        let (blocks, mut lasting) = (self.blocks(page), Vec::new());
        if self.stability.sharing().is_none() {
            return blocks;
        }
        let is_shared = self.stability.is_shared_page(page);
        for block in blocks {
            let runs = self.stability.lasting_runs(page, &block, is_shared);
            for at in block.iter().filter(|at| !runs.iter().any(|run| run.contains(at))) {
                self.count(|| quoted(&page.cells[*at]), &Expected::varying(Reason::Shared));
            }
            lasting.extend(runs);
        }
        lasting
    }

    /// The positions of the cells of each row that holds data, which may come in any order, and of
    /// each stretch of other text.
    fn blocks(&self, page: &Page) -> Vec<Vec<usize>> {
        let (mut blocks, mut start, mut length) = (Vec::<Vec<_>>::new(), 0, 0);
        for row in page
            .cells
            .chunk_by(|a, b| a.place.row == b.place.row && !a.text.is_empty() && !b.text.is_empty())
        {
            let positions = start..start + row.len();
            start = positions.end;
            let is_row = row[0].place.row != 0
                && row.iter().map(|it| it.text.len()).sum::<usize>() <= LONGEST_ROW;
            let has_content = is_row && row.iter().any(|cell| self.stability.is_content(cell));
            let holds_data = |at: usize| {
                let cell = &page.cells[at];
                cell.place.is_data
                    || self.stability.shows_typed(cell)
                    || self.stability.of_cell(page, at).exactly().is_none()
            };
            if has_content && positions.clone().any(holds_data) {
                blocks.push(positions.collect());
                length = 0;
                continue;
            }
            for (at, cell) in positions.zip(row) {
                if !has_content && !self.stability.is_content(cell) {
                    length = 0;
                    continue;
                }
                let may_break = !is_row || at == start - row.len();
                let starts_anew =
                    length > PARAGRAPH_BYTES || cell.place.is_heading || has_personal_data(cell);
                if length == 0 || (may_break && starts_anew) {
                    blocks.push(Vec::new());
                    length = 0;
                }
                length = if has_personal_data(cell) { 0 } else { length + cell.text.len() };
                blocks.last_mut().into_iter().for_each(|block| block.push(at));
            }
        }
        blocks
    }

    /// The page has the block so many `times`.
    fn assert_block(&mut self, page: &Page, block: &[usize], times: usize) {
        let mut cells: Vec<_> =
            block.iter().map(|&at| (&page.cells[at], self.stability.of_cell(page, at))).collect();
        cells.retain(|(cell, _)| page.text.contains(&cell.text));
        cells.iter().for_each(|(cell, expected)| self.count(|| quoted(cell), expected));
        let is_loosened = cells.iter().any(|(_, it)| it.reason == Some(Reason::Verified));
        let is_known = |(_, expected): &(_, Expected)| !expected.is_unknown();
        let Some((first, last)) =
            cells.iter().position(is_known).zip(cells.iter().rposition(is_known))
        else {
            return self
                .found
                .comments
                .extend(is_loosened.then(|| format!("A text of this page is {LOOSENED}.")));
        };
        let cells = &cells[first..=last];
        // The bars at both ends keep `5` from passing for `50`, and `Paid` for `Not Paid`.
        let text = Vec::from_iter(cells.iter().map(|(cell, _)| &*cell.text)).join(" | ");
        let bar = page.text.contains(&format!("| {text} |")).then(|| Expected::steady("".into()));
        let whole = joined(bar.iter().chain(cells.iter().map(|it| &it.1)).chain(&bar));
        let (probe, times) = (
            Probe::from(Query::Variable(PAGE_TEXT)),
            times.min(page.text.matches(&format!("| {text} |")).count()),
        );
        match &self.filled(&whole)[..] {
            [text] if times > 1 => {
                let pieces = probe.then(Filter::Split(text.trimmed())).then(Filter::Count);
                self.add(pieces, Predicate::GreaterThan(Value::Number(times.to_string())));
            }
            [text] => self.add(probe, Predicate::Contains(text.trimmed())),
            stretches => {
                self.add(probe, Predicate::Matches(pattern(stretches, "[^|]*").trim().into()))
            }
        }
        self.note_reason(is_loosened.then_some(Reason::Verified));
    }

    pub(super) fn assert_matches(&mut self, path: String, count: usize) {
        self.found.held += 1;
        self.add(
            xpath(path).then(Filter::Count),
            Predicate::Equals(Value::Number(count.to_string())),
        );
    }
}

/// A test sends fakes, which a page may sort into another order.
fn has_personal_data(cell: &Cell) -> bool {
    Placeholder::all_in(&cell.text).any(|(_, it)| it.category.is_personal())
}

/// The cells with a bar between each two.
fn joined<'a>(cells: impl IntoIterator<Item = &'a Expected>) -> Expected {
    let mut stretches = Vec::<Text>::new();
    for cell in cells {
        let mut own = cell.stretches.iter().cloned();
        if let Some(last) = stretches.last_mut() {
            last.push_text(" | ");
            last.append(&own.next().unwrap_or_default());
        }
        stretches.extend(own);
    }
    Expected { stretches, reason: None }
}

pub(super) fn xpath(path: String) -> Probe {
    Query::XPath(path.into()).into()
}

fn quoted(cell: &Cell) -> String {
    serde_json::Value::from(&*cell.text).to_string()
}
