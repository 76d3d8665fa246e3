//! The `request` of a mapping, and the priority that keeps a looser one from shadowing it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use entroping_proxy::Body;
use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::embeddable_json;
use super::path::{json_path, xpath};
use crate::analysis::body::{Kind, Node};
use crate::analysis::fake;
use crate::analysis::graph::escape;
use crate::analysis::stability::is_date;
use crate::mock::grouping::{MOST_LAYERS, Matching};
use crate::mock::recording::Call;
use crate::mock::request::pattern::Pattern;
use crate::mock::request::{BodyKind, Field, Place, Role, is_keyed_by_secret};
use crate::mock::secrets::Secrets;

/// Just behind WireMock's default of 5, so that a stub written by hand wins.
const FIRST_PRIORITY: usize = 6;
/// What a wildcard in the path weighs, and what a body that is not matched does.
const PATH_WEIGHT: usize = 100;
const ANY_BODY: usize = 50;
/// What a field that admits anything weighs.
const LOOSEST: usize = 3;
/// Headers rank only stubs that are otherwise equally strict, and count up to this.
const STRICTEST_HEADERS: usize = 24;
/// Java's regular expressions recurse for each repetition of a group.
const MOST_PARTS_COUNTED: usize = 200;

pub struct RequestMatcher {
    pub json: Value,
    /// The lowest wins.
    pub priority: usize,
}

#[derive(Default)]
struct Builder<'a> {
    segments: Vec<Pattern>,
    whole_query: Option<Pattern>,
    /// The matchers for each name, under the mapping's key for its place.
    named: IndexMap<(&'static str, &'a str), Vec<Value>>,
    nodes: HashMap<u32, Pattern>,
    body_patterns: Vec<Value>,
    parts: Vec<Value>,
    looseness: usize,
    header_strictness: usize,
}

impl RequestMatcher {
    pub fn of(call: &Call, matching: &Matching, secrets: &Secrets) -> Self {
        let mut builder = Builder::default();
        for field in &call.request.fields {
            let condition = matching.conditions.get(&field.key);
            let is_required = matching.required.contains(&field.key);
            if condition.is_some() || field.role <= Role::Always {
                let level = condition.map_or(field.lowest_level(), |it| it.level);
                let is_optional = !is_required && condition.is_some_and(|it| it.is_optional);
                builder.add(field, field.pattern(level, secrets), is_optional);
            } else if is_required {
                builder.add(field, Pattern::Any, false);
            }
        }
        let absent = matching.absent.iter().filter_map(named_place);
        for place in absent.chain(call.request.lacks.iter().map(|name| ("headers", name.as_str())))
        {
            builder.named.insert(place, vec![json!({"absent": true})]);
        }
        builder.add_body(call);
        let header_looseness = STRICTEST_HEADERS.saturating_sub(builder.header_strictness);
        let rank = builder.looseness * (STRICTEST_HEADERS + 1) + header_looseness;
        let priority = FIRST_PRIORITY + rank * (MOST_LAYERS + 1) + matching.layer;
        Self { json: builder.finish(call), priority }
    }
}

impl<'a> Builder<'a> {
    fn add(&mut self, field: &'a Field, pattern: Pattern, is_optional: bool) {
        let looseness = match &pattern {
            Pattern::Exact(_) => 0,
            Pattern::Regex(regex) => 1 + usize::from(regex.contains(".*")),
            Pattern::Any => LOOSEST,
        };
        match field.place {
            Place::Segment(_) => self.looseness += looseness * PATH_WEIGHT,
            Place::Header(_) | Place::Cookie(_) | Place::Filename(_) | Place::WholeQuery => {
                self.header_strictness += 1 + LOOSEST - looseness;
            }
            _ => self.looseness += looseness,
        }
        match &field.place {
            Place::Segment(_) => self.segments.push(pattern),
            Place::WholeQuery => self.whole_query = Some(pattern),
            Place::Node(index) => _ = self.nodes.insert(*index, pattern),
            Place::Text => self.body_patterns.push(text_matcher(&pattern)),
            Place::Section(_) => self
                .body_patterns
                .push(json!({"matches": format!(".*\r\n{}\r\n--.*", pattern.regex())})),
            Place::Part(name) => {
                let mut part = part_matcher(name, "");
                if pattern != Pattern::Any {
                    part["bodyPatterns"] = json!([text_matcher(&pattern)]);
                }
                self.parts.push(part);
            }
            Place::Filename(name) => {
                self.parts.push(part_matcher(name, &format!("filename=\"{}\".*", pattern.regex())));
            }
            place => {
                let matcher = match &pattern {
                    // WireMock reads `+` in a query as a space, except in a time's offset.
                    Pattern::Exact(text)
                        if text.contains(' ') && is_date(&text.replace(' ', "+")) =>
                    {
                        json!({"matches": escape(text).replace(' ', "[ +]")})
                    }
                    _ if is_optional => json!({"or": [text_matcher(&pattern), {"absent": true}]}),
                    _ => text_matcher(&pattern),
                };
                named_place(place)
                    .into_iter()
                    .for_each(|it| self.named.entry(it).or_default().push(matcher.clone()));
            }
        }
    }

    fn add_body(&mut self, call: &Call) {
        let (request, body) = (&call.request, &call.step.request().body);
        let matcher = match (request.body, body) {
            (BodyKind::Empty, _) if !call.step.is_read() => json!({"absent": true}),
            (BodyKind::Json, _) => {
                let text = self.json_text(request.document.node(0));
                // A very long number would be rounded.
                let is_lossless = |json: &Value| {
                    let compact = json.to_string();
                    compact == text
                };
                json!({"equalToJson": embeddable_json(&text).filter(is_lossless).unwrap_or_else(|| text.as_str().into())})
            }
            (BodyKind::Xml, Body::Text { text, .. }) => {
                json!({"equalToXml": self.xml_text(call, text), "enablePlaceholders": true})
            }
            (BodyKind::Form(parts), _) => json!({"matches": any_parts(parts)}),
            (BodyKind::Bytes, Body::Binary { kept: Some(bytes), .. }) => {
                json!({"binaryEqualTo": STANDARD.encode(bytes)})
            }
            (kind, _) => return self.looseness += usize::from(!kind.is_matched()) * ANY_BODY,
        };
        self.body_patterns.insert(0, matcher);
    }

    fn json_text(&mut self, node: Node<'_>) -> String {
        let string = |text: &str| Value::from(text).to_string();
        let is_number = node.kind() == Kind::Number;
        match (node.kind(), self.nodes.remove(&node.index)) {
            (Kind::String, Some(Pattern::Exact(text))) if !text.contains("{json-unit.") => {
                string(&text)
            }
            (Kind::String, Some(Pattern::Any)) => string("${json-unit.any-string}"),
            (Kind::String, Some(other)) => {
                string(&format!("${{json-unit.regex}}(?s){}", other.regex()))
            }
            (_, Some(Pattern::Exact(text))) => text,
            (_, Some(pattern)) if is_number => {
                self.add_at_path("matchesJsonPath", || json_path(node), &pattern);
                string("${json-unit.any-number}")
            }
            (Kind::List, _) => {
                format!(
                    "[{}]",
                    Vec::from_iter(node.children().map(|it| self.json_text(it))).join(",")
                )
            }
            (Kind::Object, _) if !is_keyed_by_secret(node) => {
                let members = node
                    .children()
                    .map(|it| format!("{}:{}", string(&fake::fill(it.name())), self.json_text(it)));
                format!("{{{}}}", Vec::from_iter(members).join(","))
            }
            _ => {
                self.looseness += LOOSEST * node.descendants().len();
                string("${json-unit.ignore}")
            }
        }
    }

    /// XMLUnit's placeholders stand for a whole text or attribute, never for part of one.
    fn xml_text(&mut self, call: &Call, text: &str) -> String {
        let mut nodes = Vec::from_iter(
            call.request.document.nodes().filter(|it| !it.value_source().is_empty()),
        );
        nodes.sort_by_key(|node| node.value_source().start);
        let (mut xml, mut end) = (String::new(), 0);
        for node in nodes {
            let pattern = self.nodes.remove(&node.index);
            if let Some(pattern) =
                pattern.filter(|it| !matches!(it, Pattern::Exact(text) if text == node.value()))
                && let Some(before) = text.get(end..node.value_source().start)
            {
                self.add_at_path("matchesXPath", || xpath(node), &pattern);
                xml.extend([&fake::fill(before), "${xmlunit.ignore}"]);
                end = node.value_source().end;
            }
        }
        xml + &fake::fill(&text[end..])
    }

    fn add_at_path(&mut self, operator: &str, path: impl Fn() -> String, pattern: &Pattern) {
        if *pattern != Pattern::Any {
            let mut matcher = text_matcher(pattern);
            matcher["expression"] = path().into();
            self.body_patterns.push(json!({operator: matcher}));
        }
    }

    fn finish(self, call: &Call) -> Value {
        let mut json = json!({"method": call.step.method()});
        let exact = self.segments.iter().map(|segment| match segment {
            Pattern::Exact(text) => Some(format!("/{text}")),
            _ => None,
        });
        // `urlPath` would admit any further parameter, and `?acl` is another operation.
        let query = match (&self.whole_query, call.request.query_parts) {
            (Some(pattern), _) => format!(r"\?{}", pattern.regex()),
            (_, 0) => String::new(),
            (_, parts) => format!(r"\?{}", any_parts(parts)),
        };
        match exact.collect::<Option<String>>().filter(|_| query.is_empty()) {
            Some(path) => json["url"] = path.into(),
            None => {
                let path = self.segments.iter().map(|segment| format!("/{}", segment.regex()));
                json["urlPattern"] = (String::from_iter(path) + &query).into();
            }
        }
        for ((place, name), mut matchers) in self.named {
            let is_repeated = matchers.len() > 1 && place.ends_with("Parameters");
            json[place][name] =
                if is_repeated { json!({"hasExactly": matchers}) } else { matchers.remove(0) };
        }
        for (key, patterns) in
            [("bodyPatterns", self.body_patterns), ("multipartPatterns", self.parts)]
        {
            if !patterns.is_empty() {
                json[key] = patterns.into();
            }
        }
        json
    }
}

fn named_place(place: &Place) -> Option<(&'static str, &str)> {
    match place {
        Place::Query(name, _) => Some(("queryParameters", name)),
        Place::Form(name, _) => Some(("formParameters", name)),
        Place::Header(name) => Some(("headers", name)),
        Place::Cookie(name) => Some(("cookies", name)),
        _ => None,
    }
}

/// A query or a form with just so many parts. WireMock's own matchers allow extra ones.
fn any_parts(count: usize) -> String {
    match count {
        1 => "[^&]*".into(),
        ..=MOST_PARTS_COUNTED => format!("[^&]*(&[^&]*){{{}}}", count - 1),
        _ => ".*".into(),
    }
}

fn part_matcher(name: &str, more: &str) -> Value {
    let disposition = format!(r#".*\bname="?{}"?(;.*|$){more}"#, escape(name));
    json!({"matchingType": "ANY", "headers": {"Content-Disposition": {"matches": disposition}}})
}

fn text_matcher(pattern: &Pattern) -> Value {
    match pattern {
        Pattern::Exact(text) => json!({"equalTo": text}),
        open => json!({"matches": open.regex()}),
    }
}
