//! Finding the values of the graph in a request's text, whole or embedded.

use std::ops::Range;

use entroping_proxy::text::{is_random, is_wording};
use entroping_proxy::{Placeholder, Shape};
use foldhash::HashMap;

use super::inputs::{self, Env, Inputs};
use super::jar::Jar;
use super::offer::Offers;
use super::pattern::Patterns;
use super::sources::{
    Reliability, Source, Sources, any_id_key, instance_key, link_key, lookup_keys,
};
use super::{
    Alphabet, Decoding, Encoding, Extraction, Graph, Lifetime, Origin, ResponseLocation, Text,
    Transform, Value, ValueId, is_small_number, splice,
};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::{decoded, needs_no_encoding, range_in, walk};
use crate::analysis::clock::ClientTime;
use crate::analysis::flow::{Flow, Step};
use crate::analysis::naming::{FieldContext, snake_case};
use crate::analysis::stability::{Evidence, Rules, address_spellings};
use crate::analysis::vocabulary::{PAGE_VERBS, PAGING_LINKS, PKCE_CHALLENGE};
use crate::traffic::Address;

/// How many responses back a form's field is looked for.
pub(super) const RECENT_PAGES: usize = 8;

pub struct Tracer<'a> {
    pub flow: &'a Flow,
    pub graph: Graph,
    pub sources: Sources,
    pub jar: Jar,
    /// The bytes sent to each path so far, since a file may go up in parts.
    pub upload_totals: HashMap<ValueKey, u64>,
    /// Whether any response shows the client's `User-Agent`, which must then be sent.
    pub repeats_user_agent: bool,
    patterns: Patterns,
    extracted: HashMap<(Source, Encoding), ValueId>,
    pub times: HashMap<ClientTime, ValueId>,
    ids_in_request: Vec<ValueKey>,
}

impl<'a> Tracer<'a> {
    pub fn new(flow: &'a Flow, env: Env<'_>, rules: Rules) -> Self {
        let (evidence, inputs) = (Evidence::new(flow, rules), Inputs::new(flow, env));
        let mut graph = Graph { evidence, inputs, ..Graph::default() };
        for base in &flow.bases {
            graph.add(base.variable.clone(), Origin::Base { url: base.url.clone() }, false);
            graph.base_spellings.extend(address_spellings(&base.url));
            match Address::of(&base.url).host.rsplit_once(':') {
                Some((_, port)) if port.len() > 3 => graph.evidence.note_generated(port),
                _ => {}
            }
        }
        let (sources, jar, upload_totals, patterns, extracted, times, ids_in_request) =
            Default::default();
        let repeats_user_agent = flow.steps.iter().any(super::headers::repeats_user_agent);
        Self {
            flow,
            graph,
            sources,
            jar,
            upload_totals,
            repeats_user_agent,
            patterns,
            extracted,
            times,
            ids_in_request,
        }
    }

    /// The position of the step that is being traced.
    pub fn index(&self) -> usize {
        self.graph.requests.len()
    }

    pub fn step(&self) -> &'a Step {
        &self.flow.steps[self.index()]
    }

    pub fn trace_step(&mut self) {
        let request = self.trace_request();
        let (step, index, ids_in_request) = (self.step(), self.index(), &self.ids_in_request);
        let (sources, evidence) = (&mut self.sources, &mut self.graph.evidence);
        Offers { sources, evidence, step, index, ids_in_request }.offer_response();
        self.extract_repeated_personal_data();
        if self.flow.sharing.is_some() {
            self.note_ownership(&request);
        }
        self.ids_in_request.clear();
        self.graph.requests.push(request);
    }

    /// A request's stored text, with values for all that must not be sent as recorded.
    pub fn trace(&mut self, context: FieldContext<'_>, text: &str, encoding: Encoding) -> Text {
        splice(text, self.find_values(context, text, encoding))
    }

    /// The name of a field or cookie, which seldom holds a value.
    pub fn trace_name(&mut self, name: &str) -> Text {
        match name.contains(|c: char| c.is_ascii_digit() || c == '~') && !is_numbered_word(name) {
            true => self.trace(FieldContext::named("key"), name, Encoding::Plain),
            false => name.into(),
        }
    }

    /// The name of a cookie or header, which may end in the id of the service's instance.
    pub fn trace_instance_name(&mut self, name: &str) -> Text {
        let starts =
            name.char_indices().map(|(at, _)| at).filter(|&at| at > 0 && name.len() - at >= 4);
        let mut found = starts
            .filter_map(|at| Some((at, self.sources.get(instance_key(&name[at..]))?.clone())));
        match found
            .next()
            .and_then(|(at, source)| Some((at, self.extract(&source, Encoding::Plain, &[])?)))
        {
            Some((at, id)) => {
                self.graph.values[id.0].name = "instance_id".into();
                splice(name, [(at..name.len(), self.send(id))])
            }
            None => splice(name, []),
        }
    }

    pub fn send_unseen(&mut self, name: &str, stems: &[&str]) -> Text {
        let id = self.graph.unseen_input(name, stems, self.step());
        self.send(id)
    }

    /// The parts of `text` that are replaced, in order, and what replaces each.
    pub fn find_values(
        &mut self,
        context: FieldContext<'_>,
        text: &str,
        encoding: Encoding,
    ) -> Vec<(Range<usize>, Text)> {
        let (mut found, mut from) = (Vec::new(), 0);
        let wholes = self.surroundings_in(context, text);
        for whole in wholes.into_iter().map(Some).chain([None]) {
            let end = whole.as_ref().map_or(text.len(), |(range, _)| range.start);
            walk(&text[from..end], &mut |part| {
                let part = from + part.start..from + part.end;
                let value = self.value_at(context, text, part.clone(), encoding);
                value.map(|value| found.push((part, value))).is_some()
            });
            from = whole.as_ref().map_or(end, |(range, _)| range.end);
            found.extend(whole);
        }
        let starts = [0].into_iter().chain(found.iter().map(|(part, _)| part.end));
        let ends = found.iter().map(|(part, _)| part.start).chain([text.len()]);
        for literal in starts.zip(ends).map(|(start, end)| &text[start..end]) {
            let literal = match encoding {
                _ if literal.is_empty() => continue,
                Encoding::Percent => decoded(literal, 0..literal.len()).0,
                _ => literal.into(),
            };
            self.graph.evidence.note_sent(context.name, &literal, self.step().clock_us());
            self.graph.unexplained.note(self.step(), context.name, &literal);
        }
        found
    }

    /// A link that a response gave, if it leads to another page of a list or holds something that
    /// no other value does.
    pub fn trace_link(&mut self, path: &str, query: &str) -> Option<Text> {
        let source = self.sources.get(link_key(&format!("{path}?{query}")))?.clone();
        let (context, text) = source.location.read(&self.flow.steps[source.step()]);
        let relation = text[source.range().end..].split(',').next().unwrap_or_default();
        let label = [context.owner, context.name, relation].concat().to_lowercase();
        let is_unknown = |value: &str| {
            is_random(value) && self.graph.echo(ValueKey::of(value), self.index()).is_none()
        };
        let has_input = Placeholder::all_in(query).any(|(_, it)| self.graph.inputs.knows(&it));
        let mut values = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
        let paging = PAGING_LINKS.iter().find(|word| label.contains(word));
        let name = match (paging, snake_case(context.name).as_str()) {
            (Some(word), _) => format!("{word}_page"),
            _ if has_input || !values.any(is_unknown) => return None,
            (None, "" | "href" | "action" | "url" | "link") => "link".into(),
            (None, name) => format!("{}_link", name.trim_end_matches("_url")),
        };
        let link = self.extract(&source, Encoding::Plain, &[])?;
        self.graph.values[link.0].name = name;
        Some(self.send(link))
    }

    /// A form field that a recent page filled in, for one of which only the size was recorded.
    pub fn trace_prefilled(&mut self, name: &str, size: u64) -> Option<Text> {
        let mut recent =
            self.flow.steps[..self.index()].iter().enumerate().rev().take(RECENT_PAGES);
        let source = recent.find_map(|(index, step)| {
            let mut nodes = step.document.nodes();
            let node = nodes.find(|it| it.name() == name && it.is_named_field())?;
            (node.value().len() as u64 == size || Placeholder::occurs_in(node.value()))
                .then_some(())?;
            Some(Source {
                step: index as u32,
                location: ResponseLocation::Node(node.index),
                part: 0..node.value().len() as u32,
                inner: None,
                lifetime: Lifetime::Transient,
                reliability: Reliability::WholeField,
            })
        })?;
        self.extract(&source, Encoding::Plain, &[]).map(|value| self.send(value))
    }

    /// Whether the present request has taken this small number from a response.
    pub fn has_sent_id(&self, number: &str) -> bool {
        self.ids_in_request.contains(&any_id_key(number))
    }

    /// Notes that the present request sends this value.
    pub fn send(&mut self, id: ValueId) -> Text {
        let index = self.index();
        let uses = &mut self.graph.values[id.0].uses;
        if uses.last() != Some(&index) {
            uses.push(index);
        }
        Text::variable(id)
    }

    /// What stands for one part of a request's text, unless it is sent as recorded.
    fn value_at(
        &mut self,
        context: FieldContext<'_>,
        text: &str,
        part: Range<usize>,
        encoding: Encoding,
    ) -> Option<Text> {
        let is_whole = part.len() == text.len();
        let (value, is_encoded) = match is_whole && encoding != Encoding::Percent {
            true => (text.into(), false),
            false => decoded(text, part.clone()),
        };
        // A form's field has been decoded. What it holds is encoded again only inside a URL.
        let is_encoded =
            is_encoded && (encoding == Encoding::Percent || text.contains(['=', '/', '%']));
        let encoding = match encoding {
            _ if is_encoded => Encoding::Percent,
            Encoding::Markup if value.contains(['&', '<', '~']) => Encoding::Markup,
            _ => Encoding::Plain,
        };
        let context = if is_whole { context } else { context.inside(text, &part) };
        let (step, secret) = (self.step(), Placeholder::whole(&value));
        let stands_alone = is_whole || is_stem(context, text, &part) || is_set_apart(text, &part);
        let id = match secret {
            Some(secret) if self.graph.inputs.knows(&secret) => {
                self.graph.input(&secret, context, step, encoding)
            }
            _ if let Some(id) = self.graph.plain_input(context.name, &value) => {
                self.graph.encoded(id, encoding)
            }
            _ if stands_alone && let Some(id) = self.graph.own.drawn_for(context, &value) => id,
            _ if stands_alone && let Some(id) = self.chain(context, &value, encoding) => id,
            _ if stands_alone && let Some(id) = self.chain_inside(&value, encoding) => id,
            _ if is_whole && let Some(id) = self.draw_id(context, &value) => id,
            // A switch that is named after a password's field, and that the form itself filled in.
            Some(Placeholder { shape: Shape::Digits(1), .. })
                if is_whole && let Some(switch) = self.trace_prefilled(context.name, 1) =>
            {
                return Some(switch);
            }
            Some(_) if is_whole && let Some(id) = self.chain_by_link(&value, encoding) => id,
            _ if inputs::is_pkce_challenge(context.name, &value) => {
                return Some(PKCE_CHALLENGE.into());
            }
            secret => self.graph.input(&secret?, context, step, encoding),
        };
        Some(self.send(id))
    }

    /// The value, if an earlier response gave it.
    pub(super) fn chain(
        &mut self,
        context: FieldContext<'_>,
        value: &str,
        encoding: Encoding,
    ) -> Option<ValueId> {
        let (own, is_small) = (ValueKey::of(value), is_small_number(value));
        self.ids_in_request.extend(is_small.then(|| context.entity_key(own)).flatten());
        let path = self.step().address().path;
        let mut unknown =
            lookup_keys(context, value, path).filter(|_| !self.flow.unknown_ids.is_empty());
        if let Some((key, name)) = unknown.find_map(|key| self.flow.unknown_ids.get_key_value(&key))
        {
            return Some(self.graph.unknown_id(*key, name, self.step()));
        }
        let found = self.sources.take(context, value, path);
        let (key, source) = found.or_else(|| self.new_id_in_path(context, value))?;
        if key == context.name_key(own) && source.is_id_of_other_kind(self.flow, context) {
            return None;
        }
        self.ids_in_request.extend(is_small.then(|| any_id_key(value)));
        let echo_key = match is_small {
            true if source.inner.is_some() => key,
            true => source.context(&self.flow.steps[source.step()]).entity_key(own).unwrap_or(key),
            false => own,
        };
        let id = self.extract(&source, encoding, &[key, echo_key])?;
        if is_small && self.flow.sharing.is_some() {
            self.note_use(id, lookup_keys(context, value, path));
        }
        if !is_small && source.lifetime == Lifetime::Permanent {
            self.graph.evidence.note_generated(value);
        }
        Some(id)
    }

    /// A segment of the path that was recognised as a secret only after a page had linked to it in
    /// the clear. The link is known by the rest of the path.
    fn chain_by_link(&mut self, secret: &str, encoding: Encoding) -> Option<ValueId> {
        let (before, after) = self.step().address().path.split_once(secret)?;
        let mut recent =
            self.flow.steps[..self.index()].iter().enumerate().rev().take(RECENT_PAGES);
        let (index, page) = recent.find(|(_, step)| step.page().is_some())?;
        let mut links = page.document.nodes().filter_map(|node| {
            let rest = Address::of(node.value()).path.strip_prefix(before)?;
            let segment = rest.strip_suffix(after)?;
            (!segment.is_empty() && !segment.contains(['/', '~'])).then_some((node, segment))
        });
        let (link, segment) = links.next().filter(|_| before.len() > 1)?;
        links.all(|other| other.1 == segment).then_some(())?;
        let part = range_in(link.value(), segment);
        let source = Source {
            step: index as u32,
            location: ResponseLocation::Node(link.index),
            part: part.start as u32..part.end as u32,
            inner: None,
            lifetime: Lifetime::Permanent,
            reliability: Reliability::PartOfField,
        };
        self.sources.offer(ValueKey::of(secret), &source);
        self.extract(&source, encoding, &[])
    }

    /// Base64 that the client made of a text with a response's value in it, such as `Post:7`.
    fn chain_inside(&mut self, value: &str, encoding: Encoding) -> Option<ValueId> {
        let (decoding, inner) = match Placeholder::whole(value) {
            Some(secret) => (Decoding::Base64(Alphabet::Standard), secret.base64_text()?),
            None => Decoding::detect(value)?,
        };
        let Decoding::Base64(alphabet) = decoding else { return None };
        let mut found = None;
        walk(&inner, &mut |part| {
            let owner = inner[..part.start].strip_suffix(':');
            let context =
                owner.map_or(FieldContext::named("part").inside(&inner, &part), |owner| {
                    FieldContext { name: "", owner }
                });
            // What comes before a secret names its user.
            let text = &inner[part.clone()];
            let is_candidate = match Placeholder::occurs_in(&inner) {
                true => Placeholder::whole(text).is_some(),
                false => part.len() == inner.len() || is_set_apart(&inner, &part),
            };
            if found.is_none() && is_candidate {
                found = self.chain(context, text, Encoding::Plain).map(|id| (part, id));
            }
            found.is_some()
        });
        let (part, id) = found?;
        let mut extraction = self.graph.value(id).extraction()?.clone();
        let (before, after) = (inner[..part.start].into(), inner[part.end..].into());
        extraction.transforms.push(Transform::Base64Encode(before, after, alphabet));
        extraction.is_number = false;
        extraction.encode(false, encoding);
        let (name, is_credential) =
            (format!("{}_base64", self.graph.value(id).name), self.graph.value(id).is_credential);
        let key = ValueKey::of(value).with(encoding);
        let known = self.graph.echoes.get(&key).copied();
        let id = known
            .unwrap_or_else(|| self.graph.add(name, Origin::Response(extraction), is_credential));
        self.graph.echoes.insert(key, id);
        Some(id)
    }

    /// The source's value in this encoding. Responses may repeat it under `echo_keys`.
    pub(super) fn extract(
        &mut self,
        source: &Source,
        encoding: Encoding,
        echo_keys: &[ValueKey],
    ) -> Option<ValueId> {
        let step = &self.flow.steps[source.step()];
        let ((text, range), is_link) = (source.innermost(step)?, source.lifetime == Lifetime::Link);
        let is_whole = range.len() == text.len() && Placeholder::whole(&text).is_none();
        let (value, is_encoded) = match is_link || is_whole {
            true => (text[range.clone()].into(), false),
            false => decoded(&text, range.clone()),
        };
        let encoding = if needs_no_encoding(&value) { Encoding::Plain } else { encoding };
        if let Some(&id) = self.extracted.get(&(source.clone(), encoding)) {
            return Some(id);
        }
        let prefix = self.flow.bases[self.step().base].prefix();
        let mut extraction =
            Extraction::of(source, step, &self.graph.evidence, &mut self.patterns, prefix)?;
        extraction.encode(is_encoded, encoding);
        let mut context = source.context(step);
        if source.inner.is_some() {
            context = context.inside(&text, &range);
            context.name = if context.name == "sub" { "user_id" } else { context.name };
        }
        if context.name.is_empty() && PAGE_VERBS.has(context.owner) {
            context.owner = "";
        }
        // A path that is only `/issue7` names its own kind.
        let is_whole_path = text[..range.start].ends_with(&format!("//{}/", step.address().host));
        if context.name.is_empty() && is_whole_path {
            context.owner =
                value.split(char::is_numeric).next().filter(|it| *it != value).unwrap_or("");
        }
        // A variable is not named after the user in `/users/alice`.
        if self.graph.inputs.echo_of_plain("", context.owner).is_some() {
            context.owner = "";
        }
        let name = match Placeholder::whole(&value) {
            Some(secret) => inputs::secret_name(&secret, context),
            None => context.variable_name(),
        };
        let is_credential =
            !is_link && Placeholder::all_in(&value).any(|(_, it)| !it.category.is_personal());
        let origin = Origin::Response(extraction);
        let found = Value { name, origin, is_credential, uses: Vec::new() };
        let id = self.add_found(found, source, ValueKey::of(&value).with(encoding));
        self.extracted.insert((source.clone(), encoding), id);
        if source.lifetime == Lifetime::Permanent && encoding == Encoding::Plain {
            self.graph.echoes.extend(echo_keys.iter().map(|&key| (key, id)));
        }
        Some(id)
    }

    /// An address that only the service knows cannot be written down, but it can be held to be the
    /// same in every response.
    fn extract_repeated_personal_data(&mut self) {
        for value in self.step().document.nodes().map(|node| node.value()) {
            let Some(secret) = Placeholder::whole(value) else { continue };
            let key = ValueKey::of(value);
            let is_earlier = |source: &&Source| {
                source.reliability == Reliability::WholeField && source.step() < self.index()
            };
            if secret.category.is_personal()
                && self.graph.inputs.sent_for(&secret).is_none()
                && let Some(source) = self.sources.get(key).filter(is_earlier).cloned()
            {
                self.extract(&source, Encoding::Plain, &[key]);
            }
        }
    }
}

/// Such as `price2b`: one of a row of fields, however odd its spelling.
fn is_numbered_word(name: &str) -> bool {
    let end = name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let word = &name[..name.len() - end.len()];
    word.len() >= 5 && end.len() <= 3 && !end.contains(['_', '-', '[']) && is_wording(word)
}

/// The start of a path's segment, as in `7.json` and `7-plum-jam`.
fn is_stem(context: FieldContext<'_>, text: &str, part: &Range<usize>) -> bool {
    let rest = text[part.end..].strip_prefix(['.', '-']);
    context.name.is_empty()
        && part.start == 0
        && is_small_number(&text[part.clone()])
        && rest.is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// Inside a text, a word or a small number is a value only if punctuation sets it apart as one.
fn is_set_apart(text: &str, part: &Range<usize>) -> bool {
    let (before, after, part) = (&text[..part.start], &text[part.end..], &text[part.clone()]);
    // The name of a member, in JSON that a field holds.
    if after.starts_with("\":") && is_wording(part) {
        return false;
    }
    before.trim_end_matches([' ', '"']).ends_with(['/', '=', ':', '#', '[', ','])
        || before == "\""
        || !(is_small_number(part) || part.len() < 4 || is_wording(part))
}
