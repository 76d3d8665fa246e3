//! Replaces what was found, and leaves every other byte as it was.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::escape::may_be_base64_text;
use super::known::Identity;
use super::scan::{Layers, SourceSpan};
use crate::placeholder::{ESCAPED_MARKER, MARKER, escape_flag};
use crate::{Category, Placeholder, Shape, Tag};

/// Generous, since a text that outgrows its room gets twice as much.
const USUAL_PLACEHOLDER_BYTES: usize = 48;

#[derive(Clone, Copy)]
pub(super) enum Style<'a> {
    /// With the env file's variable names, by the hash of their values.
    Placeholder(&'a HashMap<u64, String>),
    Mask,
}

#[derive(Default)]
pub(super) struct Edits(Vec<Edit>);

struct Edit {
    span: SourceSpan,
    layer: usize,
    /// Where the secret is in the text of its layer.
    range: Range<usize>,
    /// `None` for recorded text that looks like the start of a placeholder.
    identity: Option<Identity>,
    /// What its name here says that it is, which may differ from where it was first seen.
    named_as: Option<Category>,
    jwt_flags: Option<Box<[String; 2]>>,
    base64_flag: Option<Box<str>>,
}

impl Edits {
    pub fn hide(&mut self, layers: &Layers, layer: usize, range: Range<usize>, identity: Identity) {
        let (layer, range) = layers.outside_base64(layer).unwrap_or((layer, range));
        self.push(layers, layer, range, Some(identity));
    }

    /// Sets the category that the edits from `first` on are counted under. `percent_encoded` marks
    /// a known secret that was sent percent-encoded in a place that is not decoded, such as a header.
    pub fn name_from(&mut self, first: usize, category: Category, percent_encoded: bool) {
        for edit in &mut self.0[first..] {
            edit.named_as = Some(category);
            edit.span.percent_encoded |= percent_encoded;
        }
    }

    /// Gives each JWT the flags that `describe` makes from its text.
    pub fn describe_jwts(
        &mut self,
        root: &str,
        layers: &Layers,
        mut describe: impl FnMut(&str) -> Option<[String; 2]>,
    ) {
        for edit in &mut self.0 {
            if edit.identity.is_some_and(|it| it.shape == Shape::Jwt) && !edit.span.in_flag {
                edit.jwt_flags =
                    describe(&layers.text(root, edit.layer)[edit.range.clone()]).map(Box::new);
            }
        }
    }

    /// Gives each secret that may be base64 the flag that `describe` makes from its text.
    pub fn describe_base64(
        &mut self,
        root: &str,
        layers: &Layers,
        mut describe: impl FnMut(&str) -> Option<String>,
    ) {
        for edit in self.0.iter_mut().filter(|it| it.identity.is_some() && !it.span.in_flag) {
            let text = &layers.text(root, edit.layer)[edit.range.clone()];
            edit.base64_flag = may_be_base64_text(text.as_bytes())
                .then(|| describe(text))
                .flatten()
                .map(Box::from);
        }
    }

    pub fn escape_markers(&mut self, root: &str, layers: &Layers) {
        static MARKERS: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARKER));
        for (layer, text) in layers.texts(root) {
            for at in MARKERS.find_iter(text.as_bytes()) {
                if layers.outside_base64(layer).is_none() {
                    self.push(layers, layer, at..at + MARKER.len(), None);
                }
            }
        }
    }

    fn push(
        &mut self,
        layers: &Layers,
        layer: usize,
        range: Range<usize>,
        identity: Option<Identity>,
    ) {
        if let Some(span) = layers.source_span(layer, range.clone()) {
            self.0.push(Edit {
                span,
                layer,
                range,
                identity,
                named_as: None,
                jwt_flags: None,
                base64_flag: None,
            });
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the secrets are in the text. They may overlap.
    pub fn secrets(self) -> impl Iterator<Item = Range<usize>> {
        self.0.into_iter().filter(|edit| edit.identity.is_some()).map(|edit| edit.span.range)
    }

    /// Appends `text` up to `end`, edited, and calls `hidden` for each secret taken out.
    pub fn write(
        mut self,
        text: &str,
        end: usize,
        style: Style,
        out: &mut String,
        mut hidden: impl FnMut(Category),
    ) {
        // Among edits that start at one byte, the widest wins, and then the outermost layer.
        self.0
            .sort_by_key(|edit| (edit.span.range.start, Reverse(edit.span.range.end), edit.layer));
        let growth = |edit: &Edit| USUAL_PLACEHOLDER_BYTES.saturating_sub(edit.span.range.len());
        out.reserve(end + self.0.iter().map(growth).sum::<usize>());
        let mut copied = 0;
        for edit @ Edit { span, identity, named_as, .. } in
            self.0.iter().take_while(|edit| edit.span.range.start < end)
        {
            let (start, overlaps) = (span.range.start, span.range.start < copied);
            if !overlaps {
                out.push_str(&text[copied..start]);
                match identity {
                    Some(identity) => {
                        write_secret(identity, edit, style, out);
                        hidden(named_as.unwrap_or(identity.category));
                    }
                    None => out.push_str(ESCAPED_MARKER),
                }
            }
            copied = copied.max(span.range.end);
        }
        out.push_str(&text[copied.min(end)..end]);
    }
}

fn write_secret(
    identity: &Identity,
    Edit { span, jwt_flags, base64_flag, .. }: &Edit,
    style: Style,
    out: &mut String,
) {
    let start = out.len();
    let quote = span.quote.as_deref().unwrap_or_default();
    out.push_str(quote);
    match style {
        Style::Mask => out.push_str("[REDACTED]"),
        Style::Placeholder(variables) => Placeholder {
            category: identity.category,
            shape: identity.shape,
            tag: Tag::from_hash(identity.hash),
            number: span.quote.is_some(),
            percent_encoded: span.percent_encoded,
            last_four: identity.last_four.as_ref().and_then(|digits| str::from_utf8(digits).ok()),
            variable: variables.get(&identity.hash).map(String::as_str),
            jwt_flags: jwt_flags.as_ref().map(|flags| flags.each_ref().map(String::as_str)),
            base64_flag: base64_flag.as_deref(),
        }
        .write(out),
    }
    out.push_str(quote);
    if span.in_flag {
        let escaped = escape_flag(&out[start..]);
        out.replace_range(start.., &escaped);
    }
}
