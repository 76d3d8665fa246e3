//! The one way to write Hurl: typed entries in, and out comes a file in which all text stays text.
//!
//! Output runs on Hurl 4.3 unless it needs newer syntax, in which case the file says so with
//! `# entroping: min_hurl=8.0.0`.

mod body;
mod fragment;
mod json_path;
mod request;
mod response;
mod stamp;
mod template;

pub use body::{Body, Field};
pub use json_path::{Condition, JsonPath};
pub use request::{Request, RequestOption, WrittenRequest};
pub use response::{Assert, Capture, Filter, Predicate, Probe, Query, Response, Value};
pub use stamp::{is_untouched, stamped};
pub use template::{Segment, Template};

/// A file being written. Entries become text as they are pushed, so a long file stays cheap.
#[derive(Default)]
pub struct File {
    entries: Output,
}

pub struct Entry<'a> {
    pub comments: &'a [String],
    pub request: &'a WrittenRequest,
    pub response: &'a Response,
}

#[derive(Default)]
struct Output {
    text: String,
    needs_hurl_8: bool,
    /// A character, and the variable that it stands for in captures and asserts.
    mark: Option<(char, String)>,
}

impl File {
    /// The variable's values must be letters and digits, since it also goes into patterns.
    pub fn with_variable_for(mark: char, variable: &str) -> Self {
        Self { entries: Output { mark: Some((mark, variable.into())), ..Output::default() } }
    }

    /// An entry's asserts are its last lines, one each.
    pub fn push(&mut self, entry: Entry<'_>) {
        let out = &mut self.entries;
        out.push("\n");
        entry.comments.iter().for_each(|comment| out.comment(comment));
        out.push(&entry.request.text);
        out.needs_hurl_8 |= entry.request.needs_hurl_8;
        entry.response.write(out);
    }

    /// Adds the entries of a file that was written beside this one.
    pub fn append(&mut self, other: &Self) {
        self.entries.push(&other.entries.text);
        self.entries.needs_hurl_8 |= other.entries.needs_hurl_8;
    }

    /// The entries so far: valid Hurl, with no heading.
    pub fn entries(&self) -> &str {
        &self.entries.text
    }

    /// The whole file, [`stamped`]. Metadata with an empty value is left out.
    pub fn finish(self, description: &[String], metadata: &[(&str, String)]) -> String {
        let mut heading = Output::default();
        description.iter().for_each(|line| heading.comment(line));
        let needs_hurl_8 = self.entries.needs_hurl_8 || self.entries.text.contains("{{newUuid}}");
        let version = needs_hurl_8.then(|| ("min_hurl", "8.0.0".to_owned()));
        for (key, value) in metadata.iter().chain(&version).filter(|(_, value)| !value.is_empty()) {
            heading.push(&format!("# entroping: {key}={}\n", one_line(value)));
        }
        stamp::stamp(&heading.text, self.entries.text)
    }
}

impl Output {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Entroping reads metadata from comments and Hurl reads cookie commands; this gives neither.
    fn comment(&mut self, text: &str) {
        let text = one_line(text).replace("entroping:", "entroping").replace("@cookie", "cookie");
        self.push(format!("# {text}").trim_end());
        self.push("\n");
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
