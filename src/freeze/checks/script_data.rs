//! The data in a page's scripts. A test runs no script, so it looks for each member in the source.

use super::{Checks, NotHeld, pattern};
use crate::analysis::body::ScriptMember;
use crate::analysis::graph::escape;
use crate::hurl::write::{Predicate, Query};

const MOST_MEMBERS: usize = 40;

impl Checks<'_> {
    pub(super) fn assert_script_data(&mut self) {
        let most = self.found.asserts.len() + MOST_MEMBERS;
        for ScriptMember { name, value, quotes: [name_quote, quote] } in
            self.stability.script_data()
        {
            if self.found.asserts.len() == most {
                let not_held = NotHeld { place: name.into(), reason: None, is_partly_held: false };
                self.found.not_held.push(not_held);
                continue;
            }
            let expected = self.stability.of_field(name, value);
            let stretches = self.filled(&expected);
            let mut texts = stretches.iter().flat_map(|stretch| stretch.texts());
            if texts.any(|text| text.contains(char::is_alphanumeric)) {
                let (name, value) = (escape(name), pattern(&stretches, ".*?"));
                let member = format!(r"{name_quote}{name}{name_quote}\s*:\s*{quote}{value}{quote}");
                // Without an end, `5` would pass for `5.5`.
                let end = if quote.is_empty() { r"[^\d.]" } else { "" };
                self.add(Query::Body.into(), Predicate::Matches(member + end));
                self.note_reason(expected.reason);
            }
            self.count(|| name.into(), &expected);
        }
    }
}
