//! A recorded request, with the graph's values in place of all that must not be sent as recorded.

use std::ops::Range;

use entroping_proxy::Placeholder;
use entroping_proxy::text::{is_random, is_wording};

use super::sources::lookup_keys;
use super::tracer::Tracer;
use super::{Encoding, Scheme, Text, ValueId, is_small_number};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::{form_field, needs_no_encoding, range_in};
use crate::analysis::clock::times_in;
use crate::analysis::naming::{FieldContext, collection, collection_before_verb, singular};
use crate::analysis::vocabulary::COUNTERS;
use crate::traffic::Address;

#[derive(Default)]
pub struct Request {
    /// Percent-encoded.
    pub url: Text,
    /// The rest of the query, decoded, from the first value that may hold any character.
    pub query: Vec<(Text, Text)>,
    /// Only those that can change a response.
    pub headers: Vec<(Text, Text)>,
    /// A name and a password, or a key's id and secret.
    pub user: Option<(Text, Text)>,
    pub scheme: Scheme,
    /// The name of a signature that the client computed and that is sent as recorded.
    pub signature: Option<String>,
    /// Those that a cookie jar would not send by itself.
    pub cookies: Vec<(Text, Text)>,
    /// The steps that set the others.
    pub cookie_sources: Vec<usize>,
    /// The client had forgotten a cookie that a jar would send.
    pub clears_cookies: bool,
    pub body: RequestBody,
    /// The recorded 304 rested on a cache from before the recording, so a whole response will come.
    pub is_unconditional: bool,
}

#[derive(Default)]
pub enum RequestBody {
    /// None, or bytes with no values in them.
    #[default]
    AsStored,
    Json(Text),
    Text(Text),
    Form(Vec<(Text, Text)>),
    /// For each stored part its name, and its content if that is a field or holds a secret.
    Multipart(Vec<(Text, Option<Text>)>),
}

impl<'a> Tracer<'a> {
    pub(super) fn trace_request(&mut self) -> Request {
        let mut request = Request::default();
        self.trace_url(&mut request);
        self.trace_headers(&mut request);
        self.trace_cookies(&mut request);
        request.body = self.trace_body();
        request
    }

    fn trace_url(&mut self, request: &mut Request) {
        let (step, url) = (self.step(), &mut request.url);
        let address = step.address();
        *url = self.send(ValueId(step.base));
        if let Some(link) = address.query.and_then(|query| self.trace_link(address.path, query)) {
            return url.append(&link);
        }
        let mut owner = "";
        for segment in address.path[self.flow.bases[step.base].prefix().len()..].split('/').skip(1)
        {
            url.push_text("/");
            let kind = self.kind_of_id(owner, segment).unwrap_or(owner);
            let context = FieldContext { name: "", owner: kind };
            url.append(&self.trace(context, segment, Encoding::Percent));
            owner = Some(collection(segment)).filter(|word| !word.is_empty()).unwrap_or(owner);
        }
        let mut separator = "?";
        for pair in address.query.into_iter().flat_map(|query| query.split('&')) {
            let field = form_field(pair)
                .filter(|(_, value)| !request.query.is_empty() || self.may_hold_anything(value));
            if let Some((name, value)) = field {
                let context = FieldContext { name: &name, owner: &step.collection };
                let name = self.trace_name(&name);
                request.query.push((name, self.trace(context, &value, Encoding::Plain)));
                continue;
            }
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            let context = FieldContext { name, owner: &step.collection };
            url.push_text(std::mem::replace(&mut separator, "&"));
            url.append(&self.trace_name(&pair[..pair.len() - value.len()]));
            url.append(&self.trace(context, value, Encoding::Percent));
        }
    }

    /// The kind of record that a number in the path names, if the word before it does not say. The `7`
    /// of `/notes/rename/7` is a note, and so is that of `/pin/7` when sent from the page `/notes/7`.
    fn kind_of_id(&self, owner: &str, segment: &str) -> Option<&'a str> {
        let (step, path) = (self.step(), self.step().address().path);
        let Range { start, end } = range_in(path, segment);
        let is_offered = |owner: &str| {
            let mut keys = lookup_keys(FieldContext { name: "", owner }, segment, path);
            keys.any(|key| self.sources.get(key).is_some())
        };
        if let Some(kind) = collection_before_verb(&path[..start]).filter(|it| is_offered(it)) {
            return Some(kind);
        }
        let is_collection = singular(owner) != owner.to_lowercase();
        if !is_small_number(segment) || is_collection || COUNTERS.has(owner) || is_offered(owner) {
            return None;
        }
        let page = Address::of(step.request().headers.get("referer").unwrap_or_default()).path;
        let in_page = page.split('/').zip(page.split('/').skip(1)).filter(|it| it.1 == segment);
        let in_path = path[..start].rsplit('/').take_while(|word| is_wording(word));
        in_page.map(|it| it.0).chain(in_path).find(|&owner| {
            let key = FieldContext { name: "", owner }.entity_key(ValueKey::of(segment));
            key.and_then(|key| self.sources.get(key)).is_some_and(|source| {
                // A path that was in use before the record was made has a version there.
                let mut earlier = self.flow.steps[..=source.step()].iter();
                !self.flow.steps[source.step()].is_read()
                    && !earlier.any(|it| it.address().path.starts_with(&path[..end]))
            })
        })
    }

    /// Whether next time's value may have characters that a URL must encode.
    fn may_hold_anything(&self, value: &str) -> bool {
        Placeholder::occurs_in(value)
            || (value.contains([':', '/']) && !times_in(value, self.step().clock_us()).is_empty())
            || self.graph.base_urls().any(|url| value.contains(url))
            || (value.len() >= 12 && !needs_no_encoding(value) && is_random(value))
    }
}
