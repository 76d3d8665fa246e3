//! Request bodies, each in the most readable syntax that sends its bytes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::request::{write_form, write_pair};
use super::template::{Place, is_invisible};
use super::{Output, Segment, Template};

#[derive(Default)]
pub enum Body {
    #[default]
    None,
    /// The source text of a JSON document. A variable may stand inside a string or for a number.
    Json(Template),
    Form(Vec<(Template, Template)>),
    Multipart(Vec<(Template, Field)>),
    Text(Template),
    Bytes(Vec<u8>),
    /// A path relative to the Hurl file.
    File(String),
}

pub enum Field {
    Text(Template),
    File { path: String, content_type: Option<String> },
}

impl Body {
    pub(super) fn write(&self, out: &mut Output) {
        match self {
            Self::None => {}
            Self::Json(json) => write_json(out, json),
            Self::Form(fields) => write_form(out, fields),
            Self::Multipart(fields) => write_multipart(out, fields),
            Self::Text(text) => write_text(out, text),
            Self::Bytes(bytes) => out.push(&format!("base64,{};\n", BASE64_STANDARD.encode(bytes))),
            Self::File(path) => {
                write_file(out, path);
                out.push("\n");
            }
        }
    }
}

/// Hurl's own JSON syntax is the only one that escapes variables, but it cannot hold all JSON.
fn write_json(out: &mut Output, json: &Template) {
    let mut source = Output::default();
    without_braces_in_strings(json).write_verbatim(&mut source);
    let trimmed = source.text.trim();
    let inside = trimmed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let reads_as_section =
        inside.is_some_and(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric));
    let would_change =
        json.has_stray_braces() || trimmed.len() != source.text.len() || trimmed.contains('\r');
    if !trimmed.starts_with(['{', '['])
        || reads_as_section
        || has_escaped_key(trimmed)
        || (would_change && json.literal().is_some())
    {
        return write_text(out, json);
    }
    out.needs_hurl_8 |= trimmed.contains("}}}") || trimmed.contains("\"\":");
    out.push(&trimmed.replace('\r', ""));
    out.push("\n");
}

/// Valid JSON has `{{`, or `{` before a value, only inside a string.
fn without_braces_in_strings(json: &Template) -> Template {
    json.spelled(|text| {
        let text = text.replace("{{", "\\u007b\\u007b");
        text.strip_suffix('{').map(|start| format!("{start}\\u007b")).unwrap_or(text)
    })
}

/// Hurl sends the escapes of a key decoded, which can break the document.
fn has_escaped_key(json: &str) -> bool {
    let (mut in_string, mut has_escape) = (false, false);
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => {
                has_escape = true;
                bytes.next();
            }
            b'"' if in_string && has_escape && json[at + 1..].trim_start().starts_with(':') => {
                return true;
            }
            b'"' => (in_string, has_escape) = (!in_string, false),
            _ => {}
        }
    }
    false
}

/// A fence reads best, but has no escapes and always ends in a line break.
fn write_text(out: &mut Output, text: &Template) {
    let ends_line =
        matches!(text.segments().last(), Some(Segment::Text(last)) if last.ends_with('\n'));
    let needs_escapes = |text: &str| {
        text.contains("```") || text.contains(|c| is_invisible(c) && c != '\n' && c != '\t')
    };
    if ends_line && !text.has_stray_braces() && !text.texts().any(needs_escapes) {
        out.push("```\n");
        text.write_verbatim(out);
        out.push("```");
    } else {
        text.write(out, Place::Backticks);
    }
    out.push("\n");
}

fn write_multipart(out: &mut Output, fields: &[(Template, Field)]) {
    out.push("[MultipartFormData]\n");
    for (name, field) in fields {
        match field {
            Field::Text(text) => match text.texts().next() {
                Some(start) if start.starts_with("file,") => write_not_a_file(out, name, text),
                _ => write_pair(out, name, text),
            },
            Field::File { path, content_type } => {
                name.write(out, Place::Key);
                out.push(": ");
                write_file(out, path);
                if let Some(content_type) = content_type {
                    out.push(" ");
                    Template::from(content_type.replace(char::is_control, ""))
                        .write(out, Place::Value);
                }
                out.push("\n");
            }
        }
    }
}

/// A field whose text starts with `file,` would upload a file from the disk.
fn write_not_a_file(out: &mut Output, name: &Template, text: &Template) {
    let mut value = Output::default();
    text.write(&mut value, Place::Value);
    name.write(out, Place::Key);
    out.push(&format!(": {}\n", value.text.replacen("file,", "file\\u{2c}", 1)));
}

fn write_file(out: &mut Output, path: &str) {
    out.push("file,");
    Template::from(path).write(out, Place::FileName);
    out.push(";");
}
