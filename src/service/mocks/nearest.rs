//! How a call differs from the stub that comes nearest. WireMock has already refused the call, so
//! this decides nothing. Its own account is a wrapped table, in which secrets could not be found.

use entroping_proxy::{Capture, Exchange, Headers};
use regex::Regex;
use serde_json::{Value, json};

use crate::hurl::{MASK, without_placeholders};
use crate::stubs::StoredStub;
use crate::stubs::fields::{self, Fields, shortened};
use crate::traffic::{Address, form_fields};

const PATH: &str = "path";
const METHOD: &str = "method";
const BODY: &str = "body";
const MOST_DIFFERENCES: usize = 10;
/// A mapping's key for each kind of named field, and our word for it.
const NAMED: [(&str, &str); 4] = [
    ("queryParameters", "query"),
    ("formParameters", "form"),
    ("headers", "header"),
    ("cookies", "cookie"),
];

/// A call's values by place. Not `Debug`: the raw ones hold secrets.
pub struct SentCall {
    raw: Fields,
    redacted: Fields,
}

/// A place, and the stub's matcher for it.
type Expectation = (String, Value);

impl SentCall {
    pub fn raw_fields(Capture { method, url, request, .. }: &Capture) -> Fields {
        flatten(method, url, &request.headers, &String::from_utf8_lossy(&request.body.bytes))
    }

    pub fn new(raw: Fields, Exchange { call, content }: &Exchange) -> Self {
        let body = content.request.body.text().unwrap_or_default();
        Self { raw, redacted: flatten(&call.method, &call.url, &content.request.headers, body) }
    }

    /// The nearest stub, and lines that start with `-` for what it expects and `+` for what was
    /// sent. `mask` takes out the secrets that only the rest of the run knows.
    pub fn nearest<'a>(
        &self,
        stubs: impl Iterator<Item = &'a StoredStub>,
        run_id: Option<&str>,
        mask: impl Fn(&str) -> String,
    ) -> Option<(&'a StoredStub, Vec<String>)> {
        let compared = stubs.map(|stub| {
            let mut request = stub.mapping["request"].clone();
            stub.fill_run_id(&mut request, run_id);
            (stub, self.differences(&request))
        });
        let (stub, mut differences) = compared.min_by_key(|(_, it)| self.distance(it))?;
        let is_in_first_line = |(place, _): &Expectation| [METHOD, PATH].contains(&place.as_str());
        if differences.iter().any(is_in_first_line) {
            differences.retain(is_in_first_line);
        }
        let mut lines = Vec::new();
        for (place, matcher) in differences.iter().take(MOST_DIFFERENCES) {
            let label = shortened(&mask(&without_placeholders(place)));
            lines.extend(described(matcher).map(|it| format!("- {label} {}", shortened(&it))));
            let hidden = self.raw.contains_key(place).then_some(MASK);
            let sent = self.redacted.get(place).map(String::as_str).or(hidden);
            let sent = sent.map(|value| shortened(&mask(&without_placeholders(value))));
            let sent = sent.map_or("missing".into(), |value| value.replace('\n', " "));
            lines.push(format!("+ {label} is {sent}"));
        }
        Some((stub, lines))
    }

    fn differences(&self, request: &Value) -> Vec<Expectation> {
        let (mut expected, closed) = expectations(request);
        let is_named = |place: &str| {
            expected.iter().any(|(named, matcher)| {
                let below = place.strip_prefix(named.as_str());
                below.is_some_and(|it| {
                    it.is_empty() || (matcher.is_null() && it.starts_with(['.', '[']))
                })
            })
        };
        let extra =
            self.redacted.keys().filter(|place| closed.iter().any(|it| place.starts_with(it)));
        let extra = extra.filter(|place| !is_named(place)).take(MOST_DIFFERENCES);
        let extra = Vec::from_iter(extra.map(|place| (place.clone(), json!({"absent": true}))));
        // Only the redactor has undone a body's compression.
        let sent = |place: &str| self.raw.get(place).or_else(|| self.redacted.get(place));
        expected.retain(|(place, matcher)| !admits(matcher, sent(place).map(String::as_str)));
        expected.extend(extra);
        expected
    }

    fn distance(&self, differences: &[Expectation]) -> (bool, usize, bool, usize) {
        let at = |wanted: &str| differences.iter().find(|(place, _)| place == wanted);
        let unshared =
            at(PATH).and_then(|(_, matcher)| matcher.as_object()?.values().next()?.as_str());
        let unshared = unshared.map_or(0, |path| {
            let shared = path.bytes().zip(self.raw[PATH].bytes()).take_while(|(a, b)| a == b);
            self.raw[PATH].len() - shared.count()
        });
        (at(PATH).is_some(), unshared, at(METHOD).is_some(), differences.len())
    }
}

fn flatten(method: &str, url: &str, headers: &Headers, body: &str) -> Fields {
    let address = Address::of(url);
    let mut all =
        Fields::from([(METHOD.into(), method.into()), (PATH.into(), address.path.into())]);
    let is_form = headers.media_type().is_some_and(|it| it.ends_with("urlencoded"));
    for (kind, encoded) in [("query", address.query), ("form", is_form.then_some(body))] {
        let pairs = form_fields(encoded.unwrap_or_default()).into_iter();
        all.extend(pairs.map(|(name, values)| (format!("{kind} {name}"), values.join(", "))));
    }
    all.extend(
        headers.iter().map(|(name, it)| (format!("header {}", name.to_lowercase()), it.into())),
    );
    let cookies = headers.all("cookie").flat_map(|it| it.split(';'));
    let cookies = cookies.filter_map(|pair| pair.trim().split_once('='));
    all.extend(cookies.map(|(name, value)| (format!("cookie {name}"), value.into())));
    all.extend((!body.is_empty()).then(|| (BODY.into(), body.into())));
    all.extend(fields::of_text(body));
    all
}

/// Also the starts of the places at which the stub allows nothing further.
fn expectations(request: &Value) -> (Vec<Expectation>, Vec<&'static str>) {
    let (mut expected, mut closed) = (Vec::<Expectation>::new(), Vec::new());
    let text = |key: &str| request[key].as_str();
    let method = text("method").filter(|method| *method != "ANY");
    expected.extend(method.map(|method| (METHOD.into(), json!({ "equalTo": method }))));
    let exact = text("url").and_then(|url| url.split('?').next()).or(text("urlPath"));
    let open =
        text("urlPattern").and_then(|url| url.split(r"\?").next()).or(text("urlPathPattern"));
    expected.extend(exact.map(|path| (PATH.into(), json!({ "equalTo": path }))));
    expected.extend(open.map(|path| (PATH.into(), json!({ "matches": path }))));
    closed.extend(text("url").or(text("urlPattern")).map(|_| "query "));
    closed.extend(request["formParameters"].is_object().then_some("form "));
    for (key, kind) in NAMED {
        for (name, matcher) in request[key].as_object().into_iter().flatten() {
            let name = if kind == "header" { name.to_lowercase() } else { name.clone() };
            expected.push((format!("{kind} {name}"), matcher.clone()));
        }
    }
    for matcher in request["bodyPatterns"].as_array().into_iter().flatten() {
        if let Some(tree) = matcher.get("equalToJson").or(matcher.get("equalToXml")) {
            let source = tree.as_str().map_or_else(|| tree.to_string(), String::from);
            expected.extend(
                fields::of_text(&source).into_iter().map(|(at, it)| (at, leaf_matcher(&it))),
            );
            closed.extend((matcher["ignoreExtraElements"] != true).then_some("$"));
        } else if !closed.contains(&"form ") {
            expected.push((BODY.into(), matcher.clone()));
        }
    }
    (expected, closed)
}

/// Null admits anything, and anything below it.
fn leaf_matcher(value: &str) -> Value {
    match value.strip_prefix("${json-unit.regex}") {
        Some(regex) => json!({ "matches": regex.trim_start_matches("(?s)") }),
        None if value.starts_with("${json-unit.any") => json!({"matches": ".*"}),
        None if value.starts_with("${json-unit.") || value.starts_with("${xmlunit.") => Value::Null,
        None => json!({ "equalTo": value }),
    }
}

/// What this cannot judge is admitted, so that no difference is made up.
fn admits(matcher: &Value, sent: Option<&str>) -> bool {
    let Some((operator, operand)) = matcher.as_object().and_then(|it| it.iter().next()) else {
        return true;
    };
    let (text, each) =
        (operand.as_str().unwrap_or_default(), operand.as_array().into_iter().flatten());
    match (operator.as_str(), sent) {
        ("absent", _) => sent.is_none(),
        ("or", _) => each.clone().any(|it| admits(it, sent)),
        ("equalTo" | "matches" | "contains" | "hasExactly", None) => false,
        ("equalTo", Some(sent)) => sent == text,
        ("contains", Some(sent)) => sent.contains(text),
        ("matches", Some(sent)) => {
            let regex = Regex::new(&format!("^(?s:{})$", text.replace("(?>", "(?:")));
            regex.ok().is_none_or(|regex| regex.is_match(sent))
        }
        ("hasExactly", Some(sent)) => {
            each.clone().count() == sent.split(", ").count()
                && each.clone().all(|it| sent.split(", ").any(|one| admits(it, Some(one))))
        }
        _ => true,
    }
}

/// `None` where the stub wants nothing.
fn described(matcher: &Value) -> Option<String> {
    Some(match (matcher["equalTo"].as_str(), matcher["matches"].as_str()) {
        _ if matcher["absent"] == true => return None,
        (Some(text), _) => format!("is {}", text.replace('\n', " ")),
        (_, Some(".*")) => "is there".into(),
        (_, Some(regex)) => format!("matches {regex}"),
        _ => format!("fits {matcher}"),
    })
}
