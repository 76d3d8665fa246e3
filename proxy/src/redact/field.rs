//! Splits an exchange into sections (the URL, each header block, each body), each with its format.

use super::edit::{Edits, Style};
use super::names::{Name, Names};
use super::scan::{Format, is_form, last_json_boundary};
use crate::{Body, Exchange, Message, Part, PartContent, Place, Side, Tally};

pub(super) struct Section<'a> {
    whole: &'a mut String,
    /// What comes before this is left alone: a URL's scheme and host.
    start: usize,
    /// What comes after this is read, and not kept.
    end: usize,
    pub side: Side,
    pub place: Place,
    pub format: Format,
    /// The body is cut, and will not parse to its end.
    pub cut: bool,
}

/// The request's sections, then the response's.
pub(super) fn sections<'a>(exchange: &'a mut Exchange, names: &mut Names) -> Vec<Section<'a>> {
    let mut sections = Vec::with_capacity(5);
    let path = authority(&exchange.call.url).end;
    sections.push(Section {
        start: path,
        ..Section::new(&mut exchange.call.url, Side::Request, Place::Url, Format::Url)
    });
    add_message(&mut exchange.content.request, Side::Request, names, &mut sections);
    add_message(&mut exchange.content.response, Side::Response, names, &mut sections);
    sections
}

/// Where the credentials, host and port are in a URL.
pub(super) fn authority(url: &str) -> std::ops::Range<usize> {
    let start = url
        .split_once("://")
        .filter(|(scheme, _)| !scheme.contains('/'))
        .map_or(0, |(scheme, _)| scheme.len() + 3);
    start..url[start..].find(['/', '?', '#']).map_or(url.len(), |at| start + at)
}

fn add_message<'a>(
    message: &'a mut Message,
    side: Side,
    names: &mut Names,
    sections: &mut Vec<Section<'a>>,
) {
    match &mut message.body {
        Body::Text { text, cut, .. } => {
            let media_type = message.headers.media_type().unwrap_or_default();
            let format = sniff(&media_type, text);
            let has_names =
                ["event-stream", "yaml", "toml"].iter().any(|kind| media_type.contains(kind));
            let place = if format == Format::Text && !has_names {
                Place::BodyText
            } else {
                Place::BodyField
            };
            sections.push(Section { cut: *cut, ..Section::new(text, side, place, format) });
        }
        Body::Multipart { parts, .. } => add_parts(parts, side, names, sections),
        Body::Empty | Body::Binary { .. } | Body::Missing { .. } => {}
    }
    for headers in [&mut message.headers, &mut message.trailers]
        .into_iter()
        .filter(|headers| !headers.is_empty())
    {
        sections.push(Section::new(headers.text_mut(), side, Place::Header, Format::Headers));
    }
}

fn add_parts<'a>(
    parts: &'a mut [Part],
    side: Side,
    names: &mut Names,
    sections: &mut Vec<Section<'a>>,
) {
    let mut add = |text, format| sections.push(Section::new(text, side, Place::BodyField, format));
    let mut from_sibling = None;
    for part in parts {
        if let PartContent::Text(text) = &mut part.content {
            let format = match part.filename {
                Some(_) => sniff(part.content_type.as_deref().unwrap_or_default(), text),
                None => {
                    let own = names.get(&part.name);
                    let meaning = from_sibling.filter(|_| own.holds_value()).unwrap_or(own.meaning);
                    from_sibling = own.holds_name().then(|| names.secret_named(text)).flatten();
                    Format::Field(Name { meaning, ..own })
                }
            };
            add(text, format);
        }
        add(&mut part.name, Format::Code);
        let labels = [part.filename.as_mut(), part.content_type.as_mut()];
        labels.into_iter().flatten().for_each(|label| add(label, Format::Text));
    }
}

/// Services mislabel bodies, so the text itself counts for more than its declared type.
fn sniff(media_type: &str, text: &str) -> Format {
    let declares = |word: &str| media_type.contains(word);
    let start = text.trim_start_matches('\u{feff}').trim_ascii_start();
    let after_bracket = start.get(1..).unwrap_or_default().trim_ascii_start();
    match start.as_bytes() {
        [b'{' | b'[' | b'"', ..] if declares("json") => Format::Json,
        [b'-' | b'0'..=b'9', ..] if declares("json") && start.trim_end().parse::<f64>().is_ok() => {
            Format::Json
        }
        [b'{' | b'[', ..] if after_bracket.starts_with(['"', '{']) => Format::Json,
        [b'<', b'?', b'p', b'h', b'p', ..] => Format::Text,
        [b'<', ..] if declares("xml") && !declares("html") => Format::Xml,
        [b'<', b'?', ..] if !declares("xhtml") => Format::Xml,
        [b'<', b'!', ..] => Format::Html,
        [b'<', ..] if !declares("html") => Format::Xml,
        _ if declares("html") && start.contains('<') => Format::Html,
        _ if ["javascript", "ecmascript", "typescript", "css", "graphql"]
            .into_iter()
            .any(declares) =>
        {
            Format::Code
        }
        [b'{', ..] => Format::Text,
        _ if declares("x-www-form-urlencoded") && !start.contains('\n') || is_form(start) => {
            Format::Form
        }
        _ if declares("csv") || declares("tab-separated") => {
            let heading = start.lines().next().unwrap_or_default();
            let uses = |separator: &u8| heading.bytes().filter(|byte| byte == separator).count();
            Format::Csv(b"\t;,".iter().copied().max_by_key(uses).unwrap_or(b','))
        }
        _ => Format::Text,
    }
}

impl<'a> Section<'a> {
    pub fn new(whole: &'a mut String, side: Side, place: Place, format: Format) -> Self {
        Self { start: 0, end: whole.len(), whole, side, place, format, cut: false }
    }

    pub fn text(&self) -> &str {
        &self.whole[self.start..]
    }

    pub fn is_body(&self) -> bool {
        matches!(self.place, Place::BodyField | Place::BodyText)
    }

    /// Keeps at most `limit` bytes, and no part of a value.
    pub fn cut_at(&mut self, limit: usize) {
        let text = self.text();
        let kept = &text[..text.floor_char_boundary(limit)];
        let after = |closers: &[char]| kept.rfind(closers).map(|at| at + 1);
        self.end = match self.format {
            Format::Json => Some(last_json_boundary(text, kept.len())),
            Format::Xml | Format::Html => after(&['>']),
            Format::Form => after(&['&']),
            _ => after(&['\n']).or(after(&[' ', ';'])),
        }
        .unwrap_or(0);
    }

    pub fn apply(&mut self, edits: Edits, style: Style, tallies: &mut Vec<Tally>) {
        if edits.is_empty() {
            return self.whole.truncate(self.end);
        }
        let (side, place) = (self.side, self.place);
        let mut edited = self.whole[..self.start].to_owned();
        edits.write(
            self.text(),
            self.end - self.start,
            style,
            &mut edited,
            |category| match tallies
                .iter_mut()
                .find(|own| (own.side, own.place, own.category) == (side, place, category))
            {
                Some(tally) => tally.count += 1,
                None => tallies.push(Tally { side, place, category, count: 1 }),
            },
        );
        self.end = edited.len();
        *self.whole = edited;
    }
}
