//! The Hurl query for a place in a response.

use super::path::Path;
use crate::analysis::body::{Kind, Node};
use crate::analysis::charset;
use crate::analysis::flow::Step;
use crate::analysis::graph::{
    Alphabet, Decoding, Extraction, PathStep, ResponseLocation, Transform, instance_id,
};
use crate::hurl::write::{Filter, JsonPath, Probe, Query, Value};

/// The variable for the batch of a long list that is being read.
pub const BATCH: &str = "list_batch";

pub fn extracting(extraction: &Extraction, step: &Step) -> Probe {
    let location = extraction.source.location;
    let name = location.read(step).0.name;
    let mut probe = match location {
        ResponseLocation::Header(at) => header(step, at),
        ResponseLocation::Cookie(at) if instance_id(name).is_some() => {
            header(step, at).then(Filter::Regex("=([^;]*)".into()))
        }
        ResponseLocation::Cookie(_) => Query::Cookie(name.into()).into(),
        ResponseLocation::Node(_) => match extraction.batch() {
            Some((_, nth)) => Probe::from(Query::Variable(BATCH)).then(Filter::Nth(nth)),
            None => value_at(step, &extraction.path),
        },
        ResponseLocation::Body => Query::Body.into(),
    };
    probe.filters.extend(extraction.transforms.iter().flat_map(filters));
    probe
}

pub fn filters(transform: &Transform) -> Vec<Filter> {
    let is_url_safe = |alphabet: &Alphabet| *alphabet != Alphabet::Standard;
    match transform {
        Transform::Match(pattern) => vec![Filter::Regex(pattern.clone())],
        Transform::Member(name) => {
            vec![Filter::JsonPath(JsonPath::root().key(&name.as_str().into()))]
        }
        Transform::Decode(Decoding::Percent) => vec![Filter::UrlDecode],
        Transform::Decode(Decoding::JwtClaims) => {
            vec![Filter::Split(".".into()), Filter::Nth(1), Filter::Base64Decode { url_safe: true }]
        }
        Transform::Decode(Decoding::Base64(alphabet)) => {
            let unpadded = is_url_safe(alphabet).then_some(Filter::Replace("=", ""));
            unpadded
                .into_iter()
                .chain([Filter::Base64Decode { url_safe: is_url_safe(alphabet) }])
                .collect()
        }
        Transform::Base64Encode(before, after, alphabet) => {
            let ends =
                [("^", before), ("$", after)].into_iter().filter(|(_, text)| !text.is_empty());
            let mut filters = vec![Filter::ToString];
            filters.extend(ends.map(|(end, text)| Filter::ReplaceRegex(end, text.clone())));
            filters.push(Filter::Base64Encode {
                url_safe: *alphabet == Alphabet::UrlSafe { padded: false },
            });
            if *alphabet == (Alphabet::UrlSafe { padded: true }) {
                filters.extend([Filter::Replace("+", "-"), Filter::Replace("/", "_")]);
            }
            filters
        }
        Transform::PercentEncode => vec![Filter::UrlEncode, Filter::Replace("/", "%2F")],
        Transform::MarkupDecode => vec![Filter::HtmlUnescape],
        Transform::ScriptDecode => vec![Filter::Replace(r"\/", "/"), Filter::Replace(r"\\", r"\")],
        Transform::MarkupEncode => vec![Filter::HtmlEscape],
    }
}

/// Has the queries of a body decode it themselves, where Hurl would refuse or mistake its charset,
/// or would read a page as XML. Hurl's `xpath` filter always reads HTML.
pub fn decoded<'a>(step: &Step, probes: impl Iterator<Item = &'a mut Probe>) {
    let is_xhtml = || {
        step.page().is_some()
            && step.response().headers.media_type().is_none_or(|it| it != "text/html")
    };
    let text = match charset::undeclared(step.response()) {
        Some(encoding) => Probe::from(Query::Bytes).then(Filter::CharsetDecode(encoding.name())),
        None if is_xhtml() => Query::Body.into(),
        None => return,
    };
    probes.for_each(|probe| *probe = probe.clone().within(text.clone()));
}

/// The value that `steps` lead to.
pub fn value_at(step: &Step, steps: &[PathStep]) -> Probe {
    let node = |index| step.document.node(index);
    let path = steps.iter().fold(Path::root(step.document.format), |path, next| match next {
        PathStep::XPath(whole) => Path::Xml(whole.as_str().into()),
        PathStep::Member(index) => path.member(node(*index)),
        PathStep::OnlyMember => path.member_under(None),
        PathStep::Item(position) => path.item(*position),
        PathStep::ItemOfBatch(batch, _) => path.json_items(&batch.items),
        PathStep::ItemWhere(item, fields) => {
            let selector = fields.iter().map(|&field| (node(field), recorded_value(node(field))));
            path.item_where(node(*item), &selector.collect())
        }
    });
    path.value()
}

/// The header at this position.
fn header(step: &Step, at: u32) -> Probe {
    let name = ResponseLocation::Header(at).read(step).0.name;
    let headers = || step.response().headers.iter();
    let is_same = |(other, _): &(&str, &str)| other.eq_ignore_ascii_case(name);
    let nth = headers().take(at as usize).filter(is_same).count();
    let filters = (headers().filter(is_same).count() > 1).then_some(Filter::Nth(nth));
    Probe { query: Query::Header(capitalized(name)), filters: Vec::from_iter(filters) }
}

pub fn recorded_value(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => Value::Bool(node.value() == "true"),
        Kind::Number => Value::Number(node.value().into()),
        _ => Value::String(node.value().into()),
    }
}

/// A header's name as people write it.
pub fn capitalized(name: &str) -> String {
    let mut name = name.to_owned();
    let mut at = 0;
    while let Some(initial) = name.get_mut(at..=at) {
        initial.make_ascii_uppercase();
        at += name[at..].find('-').map_or(name.len(), |dash| dash + 1);
    }
    if name == "Etag" { "ETag".into() } else { name }
}
