//! The records that a list leaves out, such as drafts and what a search did not find. A page that
//! shows too much has all the text that it had, so only their absence can tell.

use foldhash::HashSet;
use indexmap::IndexSet;

use super::{Expected, Stability};
use crate::analysis::body::Page;
use crate::analysis::graph::Typed;

impl Stability<'_> {
    /// What was typed into a field whose other values this page lists, and is not on it.
    pub fn left_out(self, page: &Page) -> Vec<Expected> {
        let is_counted = |at: &usize| {
            let mut tables = page.tables.iter().filter(|it| it.cells.contains(at));
            tables.any(|table| self.reason_to_grow(page, table).is_none())
        };
        let cells = (0..page.cells.len()).filter(|at| !is_counted(at)).map(|at| &page.cells[at]);
        let texts = HashSet::from_iter(cells.filter(|it| !it.place.is_choice).map(|it| &*it.text));
        let shown = Vec::from_iter(self.recently_typed().filter(|it| texts.contains(&*it.text)));
        let is_listed = |typed: &Typed| {
            let peers = shown.iter().filter(|it| it.field == typed.field).map(|it| &it.text);
            let peers = HashSet::from_iter(peers);
            peers.len() > 1 || peers.iter().any(|text| self.searches_for_part_of(text))
        };
        let absent =
            self.recently_typed().filter(|it| is_listed(it) && !page.text.contains(&it.text));
        let absent = IndexSet::<_>::from_iter(absent.map(|it| &*it.text));
        let expected = absent.into_iter().filter(|it| !it.contains(['~', '|', '\n']));
        let expected = expected.map(|text| self.of_text("", text));
        expected.filter(|it| it.exactly().is_some_and(|text| self.can_be_absent(text))).collect()
    }

    /// A request for all of the text is for that record's own page.
    fn searches_for_part_of(self, text: &str) -> bool {
        let (query, text) = (self.step.address().query.unwrap_or_default(), text.to_lowercase());
        url::form_urlencoded::parse(query.as_bytes()).any(|(_, value)| {
            let is_word = value.len() > 2 && value.chars().all(char::is_alphabetic);
            is_word && value.len() < text.len() && text.contains(&value.to_lowercase())
        })
    }
}
