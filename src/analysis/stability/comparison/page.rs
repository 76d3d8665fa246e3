//! Pages: the title, what a reader sees of the page's own content, and its forms. Markup, menus
//! and footers are its look.

use foldhash::HashSet;

use super::rows::Row;
use super::text::{CELL_BREAK, Spacing};
use super::{FindingKind, NEW, OLD, Responses, one_sided};
use crate::analysis::body::{Cell, Control, Page, ScriptMember, script_records};
use crate::analysis::stability::Ruling;
use crate::analysis::vocabulary::DATE_PARTS;

const PAGE: &str = "page text";
/// A longer row is the layout of the page, and its cells are compared one by one.
const LONGEST_ROW: usize = 600;

impl Responses<'_> {
    pub(super) fn compare_pages(&self) {
        let [Some(old), Some(new)] = self.steps().map(|it| it.document.page.as_deref()) else {
            return;
        };
        let title =
            |side: usize| self.sides[side].step.document.title().map(|it| it.value().to_owned());
        self.compare_named("title", "title", [OLD, NEW].map(title));
        if self.ruling_of("body").is_some_and(|it| it != Ruling::Steady) {
            return self.ignore(PAGE);
        }
        let pages = [old, new];
        let looks = [OLD, NEW].map(|side| self.look_of(side, pages[side]));
        self.compare_rows(
            &[OLD, NEW].map(|side| self.rows_of(side, pages, &looks)),
            PAGE,
            Spacing::Ignored,
        );
        self.compare_data_in_look(pages, &looks);
        self.compare_controls(pages);
        self.compare_script_data();
    }

    /// A rewrite may draw its pages in another way, so only names that both sides have are compared.
    fn compare_script_data(&self) {
        let new = script_records(self.sides[NEW].step.response_text()).concat();
        for ScriptMember { name, value, .. } in self.sides[OLD].script_data() {
            let others = || new.iter().filter(|it| it.name == name).map(|it| it.value);
            let is_same = |other: &str| {
                other == value || self.is_same_value(name, [value, other], self.ruling_of(name))
            };
            if let Some(last) = others().next_back().filter(|_| !others().any(is_same)) {
                let values = [value, last].map(|it| Some(it.into()));
                self.compare_named(name, &format!("script {name}"), values);
            }
        }
    }

    /// A header, a form's field or a title. Its name says nothing unless a rule has it.
    pub(super) fn compare_named(&self, name: &str, place: &str, values: [Option<String>; 2]) {
        let ruling = self.ruling_of(name);
        let (kind, values) = match values {
            [old, new] if old == new => return,
            [Some(old), Some(new)] if self.is_same_value("", [&old, &new], ruling) => {
                return self.ignore(place);
            }
            [Some(old), Some(new)] => {
                let [old, new] =
                    [(OLD, &old), (NEW, &new)].map(|it| self.cut(it.0, it.1, &[], Spacing::Exact));
                (FindingKind::Changed, self.shown([&old, &new]).map(Some))
            }
            [None, Some(_)] if ruling == Some(Ruling::Varying) => return self.ignore(place),
            [Some(old), None] => one_sided(OLD, old),
            [None, new] => one_sided(NEW, new.unwrap_or_default()),
        };
        self.report(kind, place, values);
    }

    /// For each cell, whether it is part of the look.
    fn look_of(&self, side: usize, page: &Page) -> Vec<bool> {
        let length = |is_counted: fn(&Cell) -> bool| {
            page.cells.iter().filter(|it| is_counted(it)).map(|it| it.text.len()).sum::<usize>()
        };
        // A class such as `with-sidebar` may be on an element around everything.
        let names_mislead = length(|it| !it.place.is_chrome && !it.place.is_named_chrome) == 0
            || length(|it| it.place.is_named_chrome && it.has_prose) * 4 > length(|_| true) * 3;
        let is_look = |cell: &Cell| {
            let place = cell.place;
            let is_own = || self.sides[side].is_unshared(cell);
            let is_named = place.is_named_chrome && !place.in_content && !names_mislead;
            cell.text.is_empty()
                || place.is_hidden
                || ((place.is_chrome || is_named)
                    && !(place.is_heading && is_own())
                    && !place.is_data)
        };
        page.cells.iter().map(is_look).collect()
    }

    fn rows_of(&self, side: usize, pages: [&Page; 2], looks: &[Vec<bool>; 2]) -> Vec<Row> {
        let cells = |side: usize, is_look: bool| {
            let cells = pages[side].cells.iter().enumerate();
            cells.filter(move |(at, _)| looks[side][*at] == is_look)
        };
        // Text that the other side has moved into a menu or a footer is still there.
        let other = NEW - side;
        let in_content = HashSet::from_iter(cells(other, false).map(|(_, it)| &it.text));
        let moved =
            cells(other, true).filter(|(_, it)| !it.place.is_hidden).map(|(_, it)| &it.text);
        let moved = HashSet::from_iter(moved.filter(|text| !in_content.contains(text)));
        let content =
            cells(side, false).filter(|(_, it)| it.place.is_data || !moved.contains(&it.text));
        let content = Vec::from_iter(content);
        let mut rows = Vec::new();
        for row in content.chunk_by(|(_, a), (_, b)| a.place.row == b.place.row && a.place.row != 0)
        {
            let is_long = row.iter().map(|(_, it)| it.text.len()).sum::<usize>() > LONGEST_ROW;
            let parts = row.chunks(if is_long { 1 } else { row.len() });
            rows.extend(parts.map(|cells| self.joined(pages[side], cells)));
        }
        rows
    }

    fn joined(&self, page: &Page, cells: &[(usize, &Cell)]) -> Row {
        let mut row = Row::default();
        for (at, cell) in cells {
            row.text += if row.text.is_empty() { "" } else { CELL_BREAK };
            let start = row.text.len();
            row.text += &cell.text;
            row.varying.extend(cell.times.iter().map(|it| start + it.start..start + it.end));
            if self.sides[OLD].graph.evidence.is_changing_cell(page, *at) {
                row.varying.push(start..row.text.len());
            }
        }
        row
    }

    /// A menu or a hidden panel may hold data too. What is added there is a new look, but text that
    /// only this page has must stay, and so must a figure such as "Basket (3)".
    fn compare_data_in_look(&self, pages: [&Page; 2], looks: &[Vec<bool>; 2]) {
        let texts = pages.map(|page| HashSet::from_iter(page.cells.iter().map(|it| &it.text)));
        let differing = [OLD, NEW].map(|side| {
            let differs = |(at, cell): &(usize, &Cell)| {
                looks[side][*at]
                    && cell.text.contains(char::is_alphabetic)
                    && !texts[NEW - side].contains(&cell.text)
            };
            Vec::from_iter(pages[side].cells.iter().enumerate().filter(differs))
        });
        let figures = differing
            .each_ref()
            .map(|cells| HashSet::from_iter(cells.iter().filter_map(|(_, it)| figure_label(it))));
        let rows = [OLD, NEW].map(|side| {
            let holds_data = |(_, cell): &&(usize, &Cell)| {
                self.sides[side].is_unshared(cell)
                    || figure_label(cell).is_some_and(|it| figures[NEW - side].contains(&it))
            };
            let cells = differing[side].iter().filter(holds_data);
            Vec::from_iter(cells.map(|&cell| self.joined(pages[side], &[cell])))
        });
        let before = self.result.borrow().found.len();
        self.compare_rows(&rows, PAGE, Spacing::Ignored);
        let is_look = |kind| matches!(kind, FindingKind::Added | FindingKind::Reordered);
        self.result.borrow_mut().found.extract_if(before.., |it| is_look(it.kind)).for_each(drop);
    }

    fn compare_controls(&self, pages: [&Page; 2]) {
        let [old, new] = pages.map(|page| &page.controls);
        let mut added = Vec::from_iter(new.keys().filter(|name| !old.contains_key(*name)));
        let without_ids = |name: &str| name.replace(char::is_numeric, "");
        for (name, control) in old {
            // A name such as `quantity[17]` holds an id.
            let twin = new.get(name).or_else(|| {
                let at = added.iter().position(|it| without_ids(it) == without_ids(name))?;
                new.get(added.remove(at))
            });
            let values = [Some(control), twin].map(|it| it.map(state));
            if !values.iter().all(|it| it.as_ref().is_some_and(|it| is_date_part(name, it))) {
                self.compare_named(name, &format!("field {name}"), values);
            }
        }
        for name in added {
            self.compare_named(name, &format!("field {name}"), [None, new.get(name).map(state)]);
        }
    }
}

fn state(control: &Control) -> String {
    match control {
        Control::Text(text) if text.is_empty() => "(empty)".into(),
        Control::Text(text) | Control::Select(Some(text)) | Control::Radio(Some(text)) => {
            text.clone()
        }
        Control::Select(None) | Control::Radio(None) => "(nothing chosen)".into(),
        Control::Checkboxes { checked: 0, .. } => "(not checked)".into(),
        Control::Checkboxes { all: 1, .. } => "(checked)".into(),
        Control::Checkboxes { checked, all } => format!("({checked} of {all} checked)"),
    }
}

/// A form for a date is filled in with the present time, part by part.
fn is_date_part(name: &str, value: &str) -> bool {
    value.len() <= 2 && value.parse::<u8>().is_ok() && DATE_PARTS.end(name)
}

/// The words around a number. A release's number, as footers show it, is no figure.
fn figure_label(cell: &Cell) -> Option<String> {
    let words = cell.text.replace(char::is_numeric, "");
    (words.len() < cell.text.len() && !has_version(&cell.text)).then_some(words)
}

/// Such as `v2`, `6.4.1` or "Version 2".
fn has_version(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        let number = word.trim_start_matches(['v', 'V', '(']);
        word.eq_ignore_ascii_case("version")
            || (number.starts_with(char::is_numeric)
                && (word.starts_with(['v', 'V']) || number.matches('.').count() > 1))
    })
}
