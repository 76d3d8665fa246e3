//! What a reader of a page takes as the name of a value: its row, its column, or the text before it.

use super::label::LABEL_BYTES;
use super::prose::may_be_secret;
use super::{Scanner, Span};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning, Meaning::*};
use crate::redact::runs::{equal, find, packed};
use crate::redact::values::is_random_word;
use crate::redact::vocabulary::PAGE_ELEMENTS;

const LONGEST_CAPTION: usize = 60;
const LONGEST_NOTICE: usize = 400;
const SHORTEST_ANNOUNCED: usize = 12;
const MOST_COLUMNS: usize = 64;

pub(super) struct Page {
    /// The subject of the whole call, which a heading cannot take away.
    subject: Option<Category>,
    is_html: bool,
    in_heading: bool,
    /// The last texts that were not secrets themselves, the latest last.
    texts: [Span; 3],
    /// Whether a `td`, `th`, `dt` or `dd` is open, and which of them.
    cell: Option<Cell>,
    /// What the cell before this one names, and what this one does.
    row_names: [Option<Meaning>; 2],
    /// What the first row of the table names, by column.
    columns: Vec<Option<Meaning>>,
    rows: usize,
    column: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Heading,
    Data,
}

impl Page {
    pub fn new(subject: Option<Category>) -> Self {
        Self {
            subject,
            is_html: false,
            in_heading: false,
            texts: Default::default(),
            cell: None,
            row_names: [None; 2],
            columns: Vec::new(),
            rows: 0,
            column: 0,
        }
    }

    /// `is_html` is false for XML, and for a fragment of a page until one of HTML's tags is met.
    pub fn open(&mut self, tag: &str, is_html: bool) {
        self.is_html = self.is_html || is_html || PAGE_ELEMENTS.has(tag);
        if tag.len() > "legend".len() {
            return;
        }
        let lower = (packed(tag.as_bytes()) as u64).to_le_bytes().map(|it| it.to_ascii_lowercase());
        let lower = &lower[..tag.len()];
        match lower {
            b"table" | b"dl" => {
                (self.columns, self.rows, self.row_names) = (Vec::new(), 0, [None; 2])
            }
            b"tr" => {
                (self.rows, self.column) = (self.rows + 1, 0);
                (self.row_names, self.texts) = Default::default();
            }
            b"th" | b"dt" | b"td" | b"dd" => {
                self.cell =
                    Some(if matches!(lower, b"td" | b"dd") { Cell::Data } else { Cell::Heading });
                self.row_names = [self.row_names[1], None];
                self.column += 1;
            }
            [b'h', b'1'..=b'4'] | b"legend" => self.in_heading = true,
            _ => {}
        }
    }

    pub fn close(&mut self, tag: &str) {
        match tag.as_bytes() {
            [b't' | b'T' | b'd' | b'D', b'd' | b'D' | b'h' | b'H' | b't' | b'T'] => {
                self.cell = None
            }
            [b'h' | b'H', b'1'..=b'4'] | b"legend" => self.in_heading = false,
            _ => {}
        }
    }

    /// What the row or the column says of the open cell.
    fn meaning_of_cell(&self) -> Option<Meaning> {
        let column = self.columns.get(self.column).filter(|_| self.rows > 1).copied().flatten();
        self.row_names[0].or(column).filter(|_| self.cell == Some(Cell::Data))
    }
}

impl Scanner<'_> {
    /// Reads the text between two tags. `meaning` is what its own element says of it.
    pub(super) fn read_page_text(&mut self, meaning: Meaning, range: Span, page: &mut Page) {
        if !page.is_html {
            // In XML, the element before a value may hold its name under any tag.
            let previous = std::mem::replace(&mut page.texts[2], range.clone());
            let named = (meaning == Plain
                && previous.len() <= LONGEST_CAPTION
                && may_be_secret(&self.text[range.clone()]))
            .then(|| self.secret_named_by(previous));
            let meaning = match named.flatten() {
                Some(Secret(category, Always)) => Secret(category, Code),
                _ => meaning,
            };
            return self.read_value(meaning, range, Escaping::Entity);
        }
        let meaning =
            if meaning == Plain { self.meaning_on_page(range.clone(), page) } else { meaning };
        let found = self.layers.findings.len();
        self.read_value(meaning, range.clone(), Escaping::Entity);
        if self.layers.findings.len() > found {
            return;
        }
        let named = (page.in_heading || page.cell.is_some()) && range.len() <= LONGEST_CAPTION;
        let named =
            named.then(|| self.secret_named_by(range.clone())).flatten().map(Meaning::unless_label);
        if page.in_heading {
            self.context.subject = page.subject.or(match named {
                Some(Secret(category, condition))
                    if condition.is_sure() && !category.is_personal() =>
                {
                    Some(category)
                }
                _ => None,
            });
        } else if page.cell.is_some() && named.is_some() {
            page.row_names[1] = named;
            if page.rows == 1
                && page.column < MOST_COLUMNS
                && (page.cell == Some(Cell::Heading) || page.column > 1)
            {
                page.columns.resize(page.column + 1, None);
                page.columns[page.column] = named;
            }
        }
        page.texts.rotate_left(1);
        page.texts[2] = range;
    }

    /// The meaning of a text or a field's value, from its cell or from the texts before it.
    pub(super) fn meaning_on_page(&mut self, range: Span, page: &Page) -> Meaning {
        if let Some(meaning) = page.meaning_of_cell() {
            return meaning;
        }
        let word = self.text[range].trim_matches(['\'', '"']);
        if find(word.as_bytes(), 0, |block| equal(block, b' ')).is_some() || !may_be_secret(word) {
            return Plain;
        }
        let tail = |range: &Span| {
            let text = &self.text[range.clone()];
            &text[text.ceil_char_boundary(text.len().saturating_sub(LABEL_BYTES))..]
        };
        // Each text is a line of its own, so an earlier one counts only past punctuation and types.
        let before = page.texts.each_ref().map(tail).join(":\n").replace("&gt;", ">") + ": ";
        match self.meaning_after(&before, word) {
            Identifier => Identifier,
            Secret(category, condition) if condition.holds(word) => Secret(category, condition),
            _ if let Some(category) = self.announced(word, page) => Secret(category, PasswordLike),
            meaning @ Secret(..) => meaning,
            _ => Plain,
        }
    }

    /// A page announces a new secret in a sentence or two, and then shows it by itself.
    fn announced(&mut self, word: &str, page: &Page) -> Option<Category> {
        let notice = &self.text[page.texts[2].clone()];
        let is_candidate = word.len() >= SHORTEST_ANNOUNCED
            && notice.len() <= LONGEST_NOTICE
            && is_random_word(word);
        let mut words = is_candidate.then(|| notice.split(|c: char| !c.is_alphabetic()))?;
        self.context.subject.or_else(|| {
            words.find_map(|word| match self.names.get_if_name(word)?.meaning {
                Secret(category, condition) if condition.is_sure() && !category.is_personal() => {
                    Some(category)
                }
                _ => None,
            })
        })
    }
}
