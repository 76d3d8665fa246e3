//! Finds the secrets that names and context give away, in one pass over each layer of a text.
//!
//! A value with escapes in it is decoded into a new layer and scanned in turn, so JSON inside a
//! form inside a URL is read like any other. Each finding maps back to a range of the root text.

mod assignment;
mod context;
mod edi;
mod header;
mod json;
mod label;
mod layers;
mod link;
mod markup;
mod page;
mod prose;
mod query;
mod table;
mod text;
mod value;

pub(super) use context::Context;
pub(super) use json::last_boundary as last_json_boundary;
pub(super) use layers::{Finding, Guess, Layers, Reason, SourceSpan};
pub(super) use query::is_form;

use super::escape::{Decoded, Escaping};
use super::names::{Condition, Meaning, Member, Name, Names};
use crate::{Category, Placeholder};

/// A range of bytes in the text of one layer.
pub(super) type Span = std::ops::Range<usize>;

// Real traffic nests three or four encodings. What lies deeper than this is hidden whole.
const DEEPEST_NESTING: u8 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Url,
    Headers,
    Json,
    Xml,
    Html,
    Form,
    /// With its separator.
    Csv(u8),
    /// JavaScript, CSS or GraphQL, where a bare word is an identifier and not a value.
    Code,
    Text,
    /// Text that has no punctuation of any grammar, and no escapes.
    Words,
    /// One whole value.
    Value(Meaning),
    /// A field of a multipart form.
    Field(Name),
    /// The value of a parameter in a URL or a form.
    Parameter(Meaning),
    /// The value of a hidden field in a page's form.
    Hidden(Meaning),
}

struct Scanner<'a> {
    text: &'a str,
    layer: usize,
    depth: u8,
    layers: &'a mut Layers,
    names: &'a mut Names,
    context: Context<'a>,
}

pub(super) fn scan(root: &str, format: Format, names: &mut Names, context: Context) -> Layers {
    let mut layers = Layers::default();
    layers.topic = context.topic;
    let mut scanner =
        Scanner { text: root, layer: 0, depth: 0, layers: &mut layers, names, context };
    scanner.read(0..root.len(), format);
    if !context.is_raw {
        scanner.read_stored_claims();
    }
    layers.drop_repeated_ids(root);
    if !context.is_raw {
        layers.protect_placeholders(root);
    }
    layers.finish();
    layers
}

impl Scanner<'_> {
    fn read(&mut self, range: Span, format: Format) {
        if !self.can_nest() {
            return self.add_secret(range, Category::Secret);
        }
        self.depth += 1;
        match format {
            Format::Url => self.read_url(range),
            Format::Headers => self.read_headers(range),
            Format::Json => self.read_json_lines(range),
            Format::Xml | Format::Html => self.read_markup(range, format == Format::Html),
            Format::Form => self.read_form(range),
            Format::Csv(separator) => self.read_csv(range, separator),
            Format::Text if self.depth == 1 => self.read_text_body(range),
            Format::Code | Format::Text => self.read_free_text(range, format == Format::Code),
            Format::Words => {
                self.match_patterns(range.clone());
                self.read_words(range.clone(), range.start);
            }
            Format::Value(meaning) => self.read_plain(meaning, range, true),
            Format::Field(name) => self.read_multipart_field(name, range),
            Format::Parameter(meaning) => self.read_round_trip(meaning, range),
            Format::Hidden(meaning) => self.read_hidden_field(meaning, range),
        }
        self.depth -= 1;
    }

    fn can_nest(&self) -> bool {
        self.depth < DEEPEST_NESTING
    }

    /// Opens the header and claims that each JWT's placeholder carries, so that a secret that is
    /// learned later can be taken out of them.
    fn read_stored_claims(&mut self) {
        self.context = Context { patterns: self.context.patterns, ..Context::default() };
        for flag in Placeholder::all_in(self.text).filter_map(|(_, it)| it.jwt_flags).flatten() {
            let start = flag.as_ptr().addr() - self.text.as_ptr().addr();
            self.read_decoded(start..start + flag.len(), Escaping::Flag, Format::Json);
        }
    }

    /// Reads `range` as a layer of its own. False if it has no such escapes.
    #[inline]
    fn read_decoded(&mut self, range: Span, escaping: Escaping, format: Format) -> bool {
        escaping.may_be_in(&self.text.as_bytes()[..range.end], range.start)
            && self.read_layer(range, escaping, format)
    }

    fn read_layer(&mut self, range: Span, escaping: Escaping, format: Format) -> bool {
        let Some(mut decoded) = escaping.decode(&self.text[range.clone()]) else { return false };
        let text = std::mem::take(&mut decoded.text);
        let layer = self.layers.open(self.layer, range, escaping, decoded);
        let Self { depth, context, .. } = *self;
        Scanner { text: &text, layer, depth, layers: self.layers, names: self.names, context }
            .read(0..text.len(), format);
        self.layers.close(layer, text);
        true
    }

    fn add_secret(&mut self, range: Span, category: Category) {
        self.layers.add_finding(self.layer, range, Reason::Name(category));
    }

    fn add_guess(&mut self, range: Span, guess: Guess) {
        self.layers.add_finding(self.layer, range, Reason::Guess(guess));
    }

    fn secret_named_by(&mut self, value: Span) -> Option<Meaning> {
        self.names.secret_named(&self.text[value])
    }

    /// `p` is the password where `u` is the user.
    #[inline]
    fn beside_user(&self, name: &str, meaning: Meaning) -> Meaning {
        let is_password = self.layers.topic.names_user
            && !self.context.is_response
            && name.eq_ignore_ascii_case("p");
        if is_password {
            Meaning::Secret(Category::Password, Condition::PasswordLike)
        } else {
            meaning
        }
    }

    /// Notes what a request's field says about its call: the RPC method, or that a user is named.
    #[inline]
    fn note_topic(&mut self, member: Member, value: Span) {
        match member {
            _ if self.context.is_response => {}
            Member::RpcMarker => self.layers.topic.is_rpc = true,
            Member::User => self.layers.topic.names_user = true,
            Member::Method => {
                let method = self.text[value]
                    .trim_matches('"')
                    .rsplit(['/', '#'])
                    .next()
                    .unwrap_or_default();
                self.names
                    .get_if_name(method)
                    .into_iter()
                    .for_each(|name| self.layers.topic.add(name));
            }
            _ => {}
        }
    }

    #[inline]
    fn match_patterns(&mut self, range: Span) {
        for pattern in self.context.patterns {
            for found in pattern.captures_iter(&self.text[range.clone()]) {
                let found = found.get(1).unwrap_or(found.get_match());
                self.add_secret(
                    range.start + found.start()..range.start + found.end(),
                    Category::Secret,
                );
            }
        }
    }

    /// The meaning that a name with escapes in it gives its value.
    fn read_meaning(&mut self, name: Span, escaping: Escaping) -> Meaning {
        self.read_name(name, escaping).meaning
    }

    fn read_name(&mut self, name: Span, escaping: Escaping) -> Name {
        let spelled = &self.text[name.clone()];
        let Some(Decoded { text, .. }) = escaping.decode(spelled) else {
            return self.names.get(spelled);
        };
        // A name can hold a secret too: an e-mail address as a key, or a query with no `=`.
        self.read_decoded(name, escaping, Format::Value(Meaning::Descriptive));
        self.names.get(&text)
    }
}

fn trimmed(text: &str, range: Span) -> Span {
    let value = text[range.clone()].trim_ascii_start();
    let start = range.end - value.len();
    start..start + value.trim_ascii_end().len()
}

/// The pieces of `range` between `separator`s.
fn split(text: &str, range: Span, separator: u8) -> impl Iterator<Item = Span> {
    let (offset, mut start) = (range.start, range.start);
    let ends =
        memchr::memchr_iter(separator, &text.as_bytes()[range.clone()]).map(move |at| offset + at);
    ends.chain([range.end]).map(move |end| std::mem::replace(&mut start, end + 1)..end)
}

/// The parts of `range` before and after the first `separator`.
fn split_once(text: &str, range: Span, separator: u8) -> Option<(Span, Span)> {
    let at = range.start + memchr::memchr(separator, &text.as_bytes()[range.clone()])?;
    Some((range.start..at, at + 1..range.end))
}

/// `range` without the quotes around it, if it has them.
fn unquoted(text: &str, range: Span) -> Span {
    match text.as_bytes()[range.clone()] {
        [b'"', .., b'"'] => range.start + 1..range.end - 1,
        _ => range,
    }
}
