//! What a reader sees on a page: its text, cut into cells at each block-level tag, and its forms.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use indexmap::IndexMap;
use regex::Regex;
use scraper::node::Element;
use scraper::{ElementRef, Html};

use super::html::{is_steady_name, words};
use super::table::{Headings, Table};
use crate::analysis::stability::is_mostly_time;
use crate::analysis::vocabulary::{
    CHROME_CLASSES, CHROME_ROLES, DRAWN_ELEMENTS, HIDING_CLASSES, INLINE_ELEMENTS, NOTICE_NAMES,
    PAGING_LINKS, RECORD_ENDS,
};

/// The replacements that turn HTML into [`Page::text`]. Entities are decoded after the first two.
/// A test makes the same ones, so what it holds depends on no HTML parser and on no layout.
pub static TEXT_STEPS: LazyLock<[(String, &str); 4]> = LazyLock::new(|| {
    let inline = Vec::from_iter(INLINE_ELEMENTS.iter()).join("|");
    let unseen = r"<script.*?</script>|<style.*?</style>|<title.*?</title>|<!--.*?-->";
    [
        (format!(r"(?is){unseen}|</?({inline})(\s[^>]*)?>"), " "),
        ("<[^>]*>".into(), "|"),
        (r"\s+".into(), " "),
        (r" ?\|[ |]*".into(), " | "),
    ]
});
/// A deeper element's text is not looked at.
const DEEPEST: usize = 200;
/// A longer list of choices is a table of countries or time zones, and not this page's content.
const MOST_OPTIONS: usize = 24;

#[derive(Default)]
pub struct Page {
    /// Such as `| Ada | Editor | 8.20 |`.
    pub text: String,
    pub cells: Vec<Cell>,
    /// By name.
    pub controls: IndexMap<String, Control>,
    pub tables: Vec<Table>,
    /// The name of every checked box and button, even in a menu.
    pub checked: Vec<String>,
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    /// The parts that the markup shows to be times, in whatever words.
    pub times: Vec<Range<usize>>,
    /// It has text outside any link.
    pub has_prose: bool,
    /// How many bytes of its text are in links.
    pub linked: usize,
    pub place: Place,
}

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The same for the cells of one row, list item or notice. Zero in running text.
    pub row: u32,
    /// In a notice, or in a row of a table that has headings.
    pub is_data: bool,
    pub is_notice: bool,
    /// An option of a `select`.
    pub is_choice: bool,
    pub is_heading: bool,
    /// In a row that has only `th` cells.
    pub is_column_heading: bool,
    pub is_hidden: bool,
    /// In a menu, or in the header or footer of the whole page.
    pub is_chrome: bool,
    /// Under an element whose class or id names it so.
    pub is_named_chrome: bool,
    /// Under `main`, `article` or `section`.
    pub in_content: bool,
    in_record: bool,
    in_link: bool,
    in_time: bool,
    in_data_table: bool,
}

pub enum Control {
    Text(String),
    /// The label of the first selected option.
    Select(Option<String>),
    /// The value of the checked button.
    Radio(Option<String>),
    Checkboxes {
        checked: usize,
        all: usize,
    },
}

#[derive(Default)]
struct Reader {
    page: Page,
    cell: Cell,
    rows: u32,
    headings: Option<Headings>,
    record_ends: HashSet<String>,
}

impl Page {
    pub(super) fn of(html: &Html, source: &str) -> Self {
        let (headings, record_ends) = (Headings::of(html, source), record_ends(html));
        let mut reader = Reader { headings, record_ends, ..Reader::default() };
        reader.read_children(html.root_element(), Place::default(), 0);
        reader.end_cell();
        // The first field of a name is the one that a path finds, and a template may hold another.
        reader.page.controls.retain(|name, control| {
            let spellings = [format!("name=\"{name}\""), format!("name='{name}'")];
            matches!(control, Control::Radio(_) | Control::Checkboxes { .. })
                || spellings.iter().map(|it| source.matches(it).count()).sum::<usize>() <= 1
        });
        let elements = html.root_element().descendent_elements();
        let checked = elements.filter(|it| it.attr("checked").is_some());
        let checked = checked.filter_map(|it| it.attr("name").map(String::from)).collect();
        Self { text: shown_text(source), checked, ..reader.page }
    }

    /// Their names.
    pub fn checkboxes(&self) -> impl Iterator<Item = &str> {
        let boxes = self.controls.iter().filter(|it| matches!(it.1, Control::Checkboxes { .. }));
        boxes.map(|(name, _)| name.as_str())
    }
}

fn shown_text(source: &str) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        TEXT_STEPS.iter().map(|(pattern, _)| Regex::new(pattern).expect("it is fixed")).collect()
    });
    let replace =
        |text: &str, step: usize| PATTERNS[step].replace_all(text, TEXT_STEPS[step].1).into_owned();
    let without_tags = replace(&replace(source, 0), 1);
    replace(&replace(&html_escape::decode_html_entities(&without_tags), 2), 3)
}

impl Reader {
    fn read_children(&mut self, parent: ElementRef<'_>, mut place: Place, depth: usize) {
        for child in parent.children() {
            if let Some(text) = child.value().as_text() {
                self.add_text(text, place);
            } else if let Some(element) = ElementRef::wrap(child).filter(|_| depth < DEEPEST) {
                // A term and its definitions are one row.
                if element.value().name() == "dt" {
                    place.row = self.new_row();
                }
                self.read_element(element, place, depth + 1);
            }
        }
    }

    fn read_element(&mut self, element: ElementRef<'_>, outer: Place, depth: usize) {
        let tag = element.value().name();
        let place = self.place_of(element, outer);
        if !place.is_chrome {
            self.add_control(element);
        }
        let is_long_list = || element.descendent_elements().count() > MOST_OPTIONS;
        match tag {
            "script" | "style" | "title" => self.add_text(" ", outer),
            "head" | "template" | "noscript" | "svg" | "iframe" => self.end_row_part(),
            // Which post comes before another may hang on the second in which each was made.
            "nav"
                if element
                    .descendent_elements()
                    .any(|it| it.attr("rel").is_some_and(|rel| PAGING_LINKS.has(rel))) =>
            {
                self.end_row_part()
            }
            _ if element
                .value()
                .classes()
                .chain(element.attr("id"))
                .any(|it| DRAWN_ELEMENTS.occur_in(it))
                && !matches!(tag, "html" | "body" | "form") =>
            {
                self.end_row_part()
            }
            "select" | "datalist" if is_long_list() => self.end_row_part(),
            _ if INLINE_ELEMENTS.has(tag) => {
                self.add_text(" ", outer);
                self.read_children(element, place, depth);
                self.add_text(" ", outer);
            }
            _ => {
                self.end_cell();
                let start = self.page.cells.len();
                self.read_children(element, place, depth);
                self.end_cell();
                if tag == "table"
                    && !place.is_chrome
                    && let Some(headings) = &self.headings
                {
                    let cells = start..self.page.cells.len();
                    self.page.tables.extend(Table::of(element, cells, headings));
                }
                // Paging links that the recording lacks may come between this and a sidebar.
                if is_main(element) {
                    self.end_row_part();
                }
            }
        }
    }

    fn place_of(&mut self, element: ElementRef<'_>, mut place: Place) -> Place {
        let (tag, role) = (element.value().name(), element.attr("role").unwrap_or_default());
        let names = || element.value().classes().chain(element.attr("id"));
        let is_wrapper = matches!(tag, "html" | "body") || INLINE_ELEMENTS.has(tag);
        let is_notice = !is_wrapper && names().chain([role]).any(|it| NOTICE_NAMES.end(it));
        let is_row = matches!(tag, "tr" | "li" | "select" | "article") || is_repeated(element);
        if is_notice || is_row {
            place.row = self.new_row();
        }
        if tag == "table" {
            place.in_data_table = has_headings(element);
        }
        place.is_data |= is_notice || (tag == "tr" && place.in_data_table);
        // A record's own `status` or `message` is no notice.
        place.is_notice |= is_notice && !place.in_record;
        place.in_record |= matches!(tag, "li" | "article") || (tag == "tr" && place.in_data_table);
        if tag == "tr" {
            place.is_column_heading = element.child_elements().all(|it| it.value().name() == "th");
        }
        place.is_choice |= tag == "select";
        place.is_heading |= matches!(tag, "h1" | "h2" | "h3" | "h4" | "legend" | "caption");
        place.is_hidden |= element.attr("hidden").is_some()
            || element.attr("style").is_some_and(|it| it.replace(' ', "").contains("display:none"))
            || element.value().classes().any(|it| HIDING_CLASSES.has(it));
        place.is_chrome |= tag == "nav"
            || CHROME_ROLES.has(role)
            || (matches!(tag, "header" | "footer") && !place.in_content);
        let names_chrome = |it| CHROME_CLASSES.occur_in(it) && !self.record_ends.contains(it);
        place.is_named_chrome |= !is_wrapper && names().any(names_chrome);
        place.in_content |= matches!(tag, "article" | "section") || is_main(element);
        place.in_link |= tag == "a";
        place.in_time |= tag == "time" || is_labelled_as_time(element);
        place
    }

    fn add_text(&mut self, text: &str, place: Place) {
        for (index, part) in text.split('|').enumerate() {
            if index > 0 {
                self.end_cell();
            }
            let (start, cell) = (self.cell.text.len(), &mut self.cell);
            for c in part.chars() {
                if !c.is_whitespace() {
                    cell.text.push(c);
                } else if !cell.text.is_empty() && !cell.text.ends_with(' ') {
                    cell.text.push(' ');
                }
            }
            if !part.trim().is_empty() {
                cell.place = if start == 0 { place } else { cell.place };
                cell.has_prose |= !place.in_link && part.contains(char::is_alphanumeric);
                cell.linked += if place.in_link { cell.text.len() - start } else { 0 };
                cell.times.extend(place.in_time.then(|| start..cell.text.trim_end().len()));
            }
        }
    }

    fn end_cell(&mut self) {
        let mut cell = std::mem::take(&mut self.cell);
        cell.text.truncate(cell.text.trim_end().len());
        self.page.cells.extend((!cell.text.is_empty()).then_some(cell));
    }

    /// An empty cell stands for text that is passed over, so the cells around it are no neighbours.
    fn end_row_part(&mut self) {
        self.end_cell();
        self.page.cells.push(Cell::default());
    }

    fn new_row(&mut self) -> u32 {
        self.rows += 1;
        self.rows
    }

    fn add_control(&mut self, element: ElementRef<'_>) {
        let Some(name) = element.attr("name").filter(|it| is_steady_name(it)) else { return };
        let (value, is_checked) = (element.attr("value"), element.attr("checked").is_some());
        let kind = element.attr("type").unwrap_or_default().to_ascii_lowercase();
        let control = match (element.value().name(), &*kind, self.page.controls.get(name)) {
            ("select", ..) => {
                let mut options = element.descendent_elements();
                Control::Select(options.find(|it| it.attr("selected").is_some()).map(words))
            }
            ("input", "radio", Some(_)) if !is_checked => return,
            ("input", "radio", _) => Control::Radio(value.filter(|_| is_checked).map(String::from)),
            ("input", "checkbox", Some(&Control::Checkboxes { checked, all })) => {
                Control::Checkboxes { checked: checked + usize::from(is_checked), all: all + 1 }
            }
            ("input", "checkbox", _) => Control::Checkboxes { checked: is_checked.into(), all: 1 },
            (
                "input",
                "hidden" | "password" | "file" | "submit" | "button" | "reset" | "image",
                _,
            ) => {
                return;
            }
            ("input", ..) => Control::Text(value.unwrap_or_default().into()),
            _ => return,
        };
        self.page.controls.insert(name.into(), control);
    }
}

/// Classes such as `comment-header` that several elements have. A page has only one of its own.
fn record_ends(html: &Html) -> HashSet<String> {
    let classes = html.root_element().descendent_elements().flat_map(|it| it.value().classes());
    let mut seen = HashSet::default();
    classes.filter(|it| !seen.insert(*it) && RECORD_ENDS.end(it)).map(String::from).collect()
}

fn is_main(element: ElementRef<'_>) -> bool {
    element.value().name() == "main" || element.attr("role") == Some("main")
}

/// One of several like cards or posts, each of which has parts of its own.
fn is_repeated(element: ElementRef<'_>) -> bool {
    let is_alike = |other: &Element| {
        other.name() == element.value().name() && other.attr("class") == element.attr("class")
    };
    // A post may be two elements in turn, such as its heading and its text.
    let before = element.prev_siblings().filter_map(|it| it.value().as_element()).take(2);
    let after = element.next_siblings().filter_map(|it| it.value().as_element()).take(2);
    element.value().name() == "div"
        && element.attr("class").is_some()
        && element.child_elements().nth(1).is_some()
        && before.chain(after).any(is_alike)
}

/// A table that only lays out the page has none.
fn has_headings(table: ElementRef<'_>) -> bool {
    let rows = table.child_elements().flat_map(|body| body.child_elements()).take(2);
    rows.flat_map(|row| row.child_elements()).any(|cell| cell.value().name() == "th")
}

/// Such as `<span title="2027-01-02 10:00">vor einer Minute</span>`.
fn is_labelled_as_time(element: ElementRef<'_>) -> bool {
    let mut labels =
        element.value().attrs().filter(|(name, _)| *name != "href" && *name != "value");
    labels.any(|(_, label)| is_mostly_time(label))
        && element.text().map(str::len).sum::<usize>() <= 64
}
