//! The steps by which a source's value is found again in the next run's response.

use entroping_proxy::text::{KeyKind, is_random};
use entroping_proxy::{Placeholder, Shape, Tag};

use super::decoding::{Alphabet, Decoding};
use super::html_path::html_path;
use super::pattern::Patterns;
use super::sources::Source;
use super::whole_lists::Batch;
use super::{Encoding, Lifetime, ResponseLocation};
use crate::analysis::body::{Document, Format, Kind, Node, is_quotable, selector};
use crate::analysis::flow::Step;
use crate::analysis::sharing::RUN_ID;
use crate::analysis::stability::{Evidence, varying_spans};

#[derive(Clone)]
pub struct Extraction {
    pub source: Source,
    /// The way down to the source's node, if it is at one.
    pub path: Vec<PathStep>,
    /// What turns the text found there into the value as it is sent.
    pub transforms: Vec<Transform>,
    pub is_number: bool,
    /// It is too random to turn up anywhere by chance.
    pub is_distinct: bool,
    /// The secret that it is, or that a link holds.
    pub secret: Option<Tag>,
}

/// Nodes are given by their index in the recorded document.
#[derive(Clone)]
pub enum PathStep {
    Member(u32),
    /// The one member of an object, under a key that the server made.
    OnlyMember,
    Item(usize),
    /// The item at this position of the batch.
    ItemOfBatch(Batch, usize),
    /// The whole way, in a page.
    XPath(String),
    /// The item whose fields hold what these fields of this item hold.
    ItemWhere(u32, Vec<u32>),
}

#[derive(Clone)]
pub enum Transform {
    /// The first group of this regular expression's first match.
    Match(String),
    Decode(Decoding),
    /// Of a JSON object.
    Member(String),
    /// Puts this text before and after it, and encodes the whole.
    Base64Encode(String, String, Alphabet),
    PercentEncode,
    MarkupDecode,
    MarkupEncode,
    /// Takes out the backslash that a script puts before a slash or a backslash.
    ScriptDecode,
}

impl Extraction {
    /// The value as it stands in the response. `prefix` is the path that the base URL already holds.
    pub(super) fn of(
        source: &Source,
        step: &Step,
        evidence: &Evidence,
        patterns: &mut Patterns,
        prefix: &str,
    ) -> Option<Self> {
        let (text, range) = (source.location.read(step).1, source.range());
        let (mut path, mut transforms, mut is_number) = (Vec::new(), Vec::new(), false);
        if let ResponseLocation::Node(index) = source.location {
            let node = step.document.node(index);
            is_number = node.kind() == Kind::Number;
            path = match step.document.format {
                Format::Html => {
                    vec![PathStep::XPath(html_path(&step.document, node, &text[range.clone()]))]
                }
                _ => path_to(step, node, evidence)?,
            };
        }
        let in_body = source.location == ResponseLocation::Body;
        let is_whole = range.len() == text.len() && !in_body;
        if source.lifetime == Lifetime::Link {
            if !(is_whole && text.starts_with('/') && prefix.is_empty()) {
                transforms.push(Transform::Match(patterns.for_link(text, range, prefix)?));
            }
        } else if !is_whole && !is_number {
            let is_secret = Placeholder::occurs_in(&text[range.clone()]);
            let is_in_script = text[..range.start].ends_with("\":\"")
                && Placeholder::whole(&text[range.clone()])
                    .is_some_and(|it| matches!(it.shape, Shape::Text | Shape::Opaque(_)));
            transforms.push(Transform::Match(patterns.for_part(text, range, step)?));
            // The stored text does not show whether a secret had characters to escape.
            if in_body && is_secret && step.document.format == Format::Html {
                transforms.push(Transform::MarkupDecode);
                transforms.extend(is_in_script.then_some(Transform::ScriptDecode));
            }
        }
        let (inner, range) = source.innermost(step)?;
        if let Some((decoding, _)) = source.inner {
            transforms.push(Transform::Decode(decoding));
            let claims =
                Document::of_json(if decoding == Decoding::JwtClaims { &inner } else { "" });
            match claims
                .root()
                .into_iter()
                .flat_map(Node::children)
                .find(|it| it.value_source() == range)
            {
                Some(claim) => {
                    is_number = claim.kind() == Kind::Number;
                    transforms.push(Transform::Member(claim.name().into()));
                }
                None if range.len() == inner.len() => {}
                None => transforms.push(Transform::Match(patterns.for_part(
                    &inner,
                    range.clone(),
                    step,
                )?)),
            }
        }
        let value = &inner[range];
        let is_distinct = value.len() >= 12 && is_random(value);
        let secret = Placeholder::all_in(value).next().map(|(_, secret)| secret.tag);
        Some(Self { source: source.clone(), path, transforms, is_number, is_distinct, secret })
    }

    /// `is_encoded` says that the response has the value percent-encoded.
    pub(super) fn encode(&mut self, is_encoded: bool, wanted: Encoding) {
        match (is_encoded, wanted) {
            _ if self.is_number => return,
            (true, Encoding::Plain | Encoding::Markup) => {
                self.transforms.push(Transform::Decode(Decoding::Percent))
            }
            (false, Encoding::Percent) => self.transforms.push(Transform::PercentEncode),
            _ => {}
        }
        if wanted == Encoding::Markup {
            self.transforms.push(Transform::MarkupEncode);
        }
    }
}

/// An item of a list is found by a field that tells it from the others, or else by its position.
pub fn path_to(step: &Step, node: Node<'_>, evidence: &Evidence) -> Option<Vec<PathStep>> {
    let is_steady = |field: Node<'_>| {
        let (value, clock_us) = (field.value(), step.clock_us());
        let is_plain_number = field.kind() == Kind::Number && !value.contains(['e', 'E']);
        (field.kind() == Kind::String || is_plain_number)
            && field.index != node.index
            && !value.contains('~')
            && evidence.may_vary(field.name(), value, clock_us).is_none()
            && evidence.change(step, Some(field)).is_none()
            && (varying_spans(value, clock_us).is_empty() || evidence.was_sent("", value))
    };
    let is_generated = |key: &str| {
        step.document.format == Format::Json
            && KeyKind::of(key) >= KeyKind::Identifier
            && is_random(key)
            && !evidence.was_sent("", key)
    };
    let mut path = Vec::new();
    for (child, parent) in [node].into_iter().chain(node.ancestors()).zip(node.ancestors()) {
        let is_alone = parent.children().nth(1).is_none();
        let is_named = |it: Node<'_>| it.index != node.index && it.value().contains(RUN_ID);
        let own_name = child.children().find(|it| is_named(*it) && is_quotable(it.value()));
        // An element that stands alone now will have siblings once other runs have added theirs.
        if step.document.format == Format::Xml && parent.kind() != Kind::List {
            path.extend(own_name.map(|name| PathStep::ItemWhere(child.index, vec![name.index])));
        }
        path.push(if parent.kind() == Kind::List {
            let has_rivals = !is_alone || child.descendants().any(is_named);
            match has_rivals.then(|| selector(child, |it| is_steady(it).then_some(()))).flatten() {
                Some(by) => {
                    PathStep::ItemWhere(child.index, by.iter().map(|it| it.0.index).collect())
                }
                None => PathStep::Item(parent.children().position(|it| it.index == child.index)?),
            }
        } else if is_generated(child.name()) {
            is_alone.then_some(PathStep::OnlyMember)?
        } else {
            PathStep::Member(child.index)
        });
    }
    path.reverse();
    Some(path)
}
