//! Takes secrets out of text that quotes Hurl, and leaves its `{{variables}}` readable.

use std::sync::LazyLock;

use entroping_proxy::redact::{Redactor, Rules};
use regex::Regex;
use serde_json::json;

use super::Variables;

pub const MASK: &str = "[REDACTED]";

/// A `{{variable}}`, with its name in the first group.
pub(super) static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *([A-Za-z0-9_-]+) *\}\}").expect("valid"));

static KEPT: LazyLock<Regex> = LazyLock::new(|| {
    let variable = VARIABLE.as_str();
    // The runner has masked these lines of a `Failure`, knowing the file that they quote.
    let quoted_line = r"^  (assert:   |--> ).*";
    let type_in_shape = r":(object|array|string|number|boolean|null)([,; ]|$)";
    Regex::new(&format!("(?m){variable}|{quoted_line}|{type_in_shape}")).expect("valid")
});

pub struct Mask {
    pub(super) redactor: Redactor,
}

impl Mask {
    pub fn new(rules: Rules, variables: &Variables) -> Self {
        let env = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { redactor: Redactor::new(Rules { env, ..rules }) }
    }

    pub fn text(&mut self, text: &str) -> String {
        self.around(&KEPT, text)
    }

    /// The value of a header, a field or a metadata key, whose name may make all of it secret.
    pub fn value(&mut self, name: &str, value: &str) -> String {
        if self.is_secret(name, value) { MASK.into() } else { self.text(value) }
    }

    pub(super) fn is_secret(&mut self, name: &str, value: &str) -> bool {
        self.redactor.category_of(name).is_some()
            && self.redactor.holds_secret(&json!({ name: value }).to_string())
    }

    /// Masks all of `text` but what `kept` matches.
    pub(super) fn around(&mut self, kept: &Regex, text: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for found in kept.find_iter(text) {
            masked += &self.redactor.mask(&text[done..found.start()]);
            masked += found.as_str();
            done = found.end();
        }
        masked + &self.redactor.mask(&text[done..])
    }
}
