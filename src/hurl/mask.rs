//! Takes secrets out of text that quotes Hurl, and leaves its `{{variables}}` readable.

use std::sync::LazyLock;

use entroping_proxy::redact::{Redactor, Rules};
use regex::Regex;
use serde_json::json;

use super::Variables;

pub const MASK: &str = "[REDACTED]";

static KEPT: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"\{\{ *[A-Za-z0-9_-]+ *\}\}";
    // The runner has masked these lines of a `Failure`, knowing the file that they quote.
    let quoted_line = r"^  (assert:   |--> ).*";
    let type_in_shape = r":(object|array|string|number|boolean|null)([,; ]|$)";
    Regex::new(&format!("(?m){variable}|{quoted_line}|{type_in_shape}")).unwrap()
});

pub struct Mask(Redactor);

impl Mask {
    pub fn new(rules: Rules, variables: &Variables) -> Self {
        let env = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self(Redactor::new(Rules { env, ..rules }))
    }

    pub fn text(&mut self, text: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for kept in KEPT.find_iter(text) {
            masked += &self.0.mask(&text[done..kept.start()]);
            masked += kept.as_str();
            done = kept.end();
        }
        masked + &self.0.mask(&text[done..])
    }

    /// The value of a header, a field or a metadata key, whose name may make all of it secret.
    pub fn value(&mut self, name: &str, value: &str) -> String {
        let is_secret = self.0.category_of(name).is_some()
            && self.0.holds_secret(&json!({ name: value }).to_string());
        if is_secret { MASK.into() } else { self.text(value) }
    }
}
