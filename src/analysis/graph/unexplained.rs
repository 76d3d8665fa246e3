//! Text that looks like a secret and is written as recorded, since nothing gave or named it.

use base64::prelude::{BASE64_STANDARD, Engine};
use entroping_proxy::redact::is_strong_password;
use entroping_proxy::text::is_opaque;
use entroping_proxy::{Piece, pieces};
use indexmap::IndexMap;

use crate::analysis::ValueKey;
use crate::analysis::flow::Step;
use crate::analysis::sharing::RUN_ID;

const SHORTEST: usize = 8;
const SHOWN_CHARACTERS: usize = 2;

/// Each value once, at the first place that has it.
#[derive(Default)]
pub struct Unexplained(IndexMap<ValueKey, Literal>);

#[derive(PartialEq, Eq, Hash)]
pub struct Literal {
    pub route: String,
    /// The name of the field or header. It is empty in a path and in a body of free text.
    pub field: String,
    /// Enough to know the value by, such as `Zq… (24 characters)`.
    pub masked: String,
}

impl Unexplained {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Literal> {
        self.0.values()
    }

    /// For text that a request sends.
    pub(super) fn note(&mut self, step: &Step, field: &str, text: &str) {
        let recorded = pieces(text).filter_map(|piece| match piece {
            Piece::Text(text) => Some(text),
            Piece::Secret(_) => None,
        });
        let words = recorded
            .flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'<>=/,;".contains(c)));
        let mut suspects = words
            .filter(|word| word.len() >= SHORTEST && !word.contains(RUN_ID))
            .filter(|word| is_opaque(word) || is_strong_password(word))
            .peekable();
        // Its slashes divide nothing.
        if suspects.peek().is_some() && !field.is_empty() && BASE64_STANDARD.decode(text).is_ok() {
            return self.add(step, field, text);
        }
        suspects.for_each(|word| self.add(step, field, word));
    }

    /// A check would hold a password-like value of a response, though never a random one.
    pub fn note_response(&mut self, step: &Step) {
        for node in step.document.nodes().filter(|node| is_strong_password(node.value())) {
            self.add(step, node.name(), node.value());
        }
    }

    fn add(&mut self, step: &Step, field: &str, value: &str) {
        self.0.entry(ValueKey::of(value)).or_insert_with(|| {
            let start = String::from_iter(value.chars().take(SHOWN_CHARACTERS));
            Literal {
                route: step.route_name(),
                field: field.into(),
                masked: format!("{start}… ({} characters)", value.chars().count()),
            }
        });
    }
}
