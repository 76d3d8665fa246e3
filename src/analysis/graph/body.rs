//! Request bodies. JSON, XML and text keep their recorded bytes around each value.

use std::ops::Range;

use entroping_proxy::{Body, Part, PartContent, Placeholder};

use super::tracer::Tracer;
use super::{Encoding, Origin, RequestBody, Text, Typed, splice};
use crate::analysis::body::parts::form_field;
use crate::analysis::body::{Document, Format, Kind, Node};
use crate::analysis::naming::FieldContext;
use crate::analysis::{ValueKey, fake};

impl Tracer<'_> {
    pub(super) fn trace_body(&mut self) -> RequestBody {
        match &self.step().request().body {
            Body::Text { text, .. } => {
                // A JSON command is no file, and its length must not pass for a file's size.
                if self.step().method() == "PUT" || !text.starts_with('{') {
                    self.note_upload(text.as_bytes());
                }
                return self.trace_text_body(text);
            }
            Body::Multipart { parts, .. } => {
                return RequestBody::Multipart(
                    parts.iter().map(|it| self.trace_part(it)).collect(),
                );
            }
            Body::Binary { kept: Some(bytes), .. } => self.note_upload(bytes),
            Body::Binary { size, .. } => self.graph.evidence.note_missing_upload(*size),
            Body::Empty | Body::Missing { .. } => {}
        }
        RequestBody::AsStored
    }

    fn trace_text_body(&mut self, text: &str) -> RequestBody {
        let step = self.step();
        let document = Document::of(step.request());
        let fields = || text.split('&').map(form_field).collect::<Option<Vec<_>>>();
        match document.format {
            Format::Json => RequestBody::Json(self.trace_document(&document, text)),
            Format::Xml => RequestBody::Text(self.trace_document(&document, text)),
            Format::Form if let Some(fields) = fields() => RequestBody::Form(
                fields.iter().map(|(name, value)| self.trace_field(name, value)).collect(),
            ),
            _ => {
                let context = FieldContext { name: "body", owner: &step.collection };
                RequestBody::Text(self.trace(context, text, Encoding::Plain))
            }
        }
    }

    fn trace_part(&mut self, part: &Part) -> (Text, Option<Text>) {
        let name = if part.name.is_empty() { "part" } else { &part.name };
        let content = match (&part.content, &part.filename) {
            (PartContent::Text(text), None) => {
                let (name, value) = self.trace_field(name, text);
                return (name, Some(value));
            }
            (PartContent::Omitted, None) if part.size == 0 => Some(Text::default()),
            (PartContent::Omitted, None) => self.trace_prefilled(name, part.size),
            (PartContent::Omitted, _) => None,
            (PartContent::Text(text), _) => {
                self.note_upload(fake::fill(text).as_bytes());
                let context = FieldContext { name, owner: &self.step().collection };
                Placeholder::occurs_in(text).then(|| self.trace(context, text, Encoding::Plain))
            }
            (PartContent::Binary(bytes), _) => {
                self.note_upload(bytes);
                None
            }
        };
        let (clock_us, evidence) = (self.step().clock_us(), &mut self.graph.evidence);
        if part.content == PartContent::Omitted && content.is_none() && part.size > 0 {
            evidence.note_missing_upload(part.size);
        }
        evidence.note_sent("", &fake::fill(part.filename.as_deref().unwrap_or(name)), clock_us);
        (self.trace_name(name), content)
    }

    /// A field of a form, plain or multipart.
    fn trace_field(&mut self, name: &str, value: &str) -> (Text, Text) {
        let context = FieldContext { name, owner: &self.step().collection };
        let sent = self.trace(context, value, Encoding::Plain);
        self.graph.fields.insert(name.into());
        let typed = Typed::of(self.index(), name, value).filter(|_| !self.was_given(name, value));
        self.graph.typed.extend(typed);
        (self.trace_name(name), sent)
    }

    /// Whether the service gave this value, so that no person had to type it.
    fn was_given(&self, name: &str, value: &str) -> bool {
        let pages = self.flow.steps[..self.index()].iter().rev().take(2);
        let mut prefilled = pages.flat_map(|step| step.document.nodes());
        self.sources.get(ValueKey::of(value)).is_some()
            || prefilled.any(|node| node.name() == name && node.value() == value)
    }

    fn trace_document(&mut self, document: &Document, text: &str) -> Text {
        let mut changes = Vec::new();
        for node in document.nodes() {
            if !node.name_source().is_empty() {
                let name = self.trace_name(node.name());
                if name.literal() != Some(node.name()) {
                    changes.push((node.name_source(), name.spelled(json_escaped)));
                }
            }
            if matches!(node.kind(), Kind::String | Kind::Number) {
                changes.extend(self.trace_node(document.format, node, text));
            }
        }
        changes.sort_by_key(|(part, _)| part.start);
        // A secret may also stand outside any value, as in an XML comment.
        let is_outside = |part: &Range<usize>| {
            let before = &changes[..changes.partition_point(|(it, _)| it.start <= part.start)];
            before.last().is_none_or(|(it, _)| !it.contains(&part.start))
        };
        let outside: Vec<_> = Placeholder::all_in(text).map(|it| it.0).filter(is_outside).collect();
        for part in outside {
            let value = self.trace(FieldContext::default(), &text[part.clone()], Encoding::Plain);
            changes.push((part, value));
        }
        changes.sort_by_key(|(part, _)| part.start);
        splice(text, changes)
    }

    fn trace_node(
        &mut self,
        format: Format,
        node: Node<'_>,
        text: &str,
    ) -> Option<(Range<usize>, Text)> {
        let (value, source) = (node.value(), node.value_source());
        let encoding = if format == Format::Xml { Encoding::Markup } else { Encoding::Plain };
        let found =
            self.find_values(FieldContext::of(node, &self.step().collection), value, encoding);
        let is_whole = found.first()?.0.len() == value.len();
        if source.is_empty() || (node.kind() == Kind::Number && !is_whole) {
            return None;
        }
        let traced = splice(value, found);
        let input = Placeholder::whole(value).and_then(|it| self.graph.inputs.sent_for(&it));
        let is_supplied =
            input.is_some_and(|id| !matches!(self.graph.value(id).origin, Origin::Invented(_)));
        let traced = match format {
            // What the user supplies may hold any character, and nothing will escape it.
            Format::Xml if is_supplied && text[..source.start].ends_with('>') => {
                let mut wrapped = Text::from("<![CDATA[");
                wrapped.append(&traced);
                wrapped.push_text("]]>");
                wrapped
            }
            _ if &text[source.clone()] == value => traced,
            Format::Xml => traced.spelled(|text| html_escape::encode_quoted_attribute(text).into()),
            _ => traced.spelled(json_escaped),
        };
        Some((source, traced))
    }

    fn note_upload(&mut self, bytes: &[u8]) {
        let step = self.step();
        let total = self.upload_totals.entry(step.route.with(step.address().path)).or_default();
        *total += bytes.len() as u64;
        self.graph.evidence.note_size(*total);
        self.graph.evidence.note_upload(bytes);
    }
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
