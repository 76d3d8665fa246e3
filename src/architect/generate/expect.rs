//! What a test asserts: status, content type, and required fields with their types.

use std::ops::RangeInclusive;

use serde_json::Value as Json;

use crate::hurl::write::{Assert, JsonPath, Predicate, Probe, Query, Response, Value};
use crate::openapi::{self, Direction, Kind, Operation, Outline, Spec};

const MAX_DEPTH: usize = 3;
/// Past this many asserts, nested objects are no longer looked into.
const MAX_ASSERTS: usize = 60;
/// A longer enum makes an unreadable line, and is likelier to grow.
const MAX_ENUM_VALUES: usize = 12;

pub fn success(spec: &Spec, operation: &Operation) -> Response {
    let Some(documented) = operation.success() else { return status_within(200..=299) };
    // A `POST` that documents both says 200 if the thing existed, which a test cannot know.
    let created = operation
        .response_to(201)
        .filter(|_| operation.method == "POST" && operation.documents(201));
    let mut response = match documented.code() {
        Some(200) if created.is_some() => status_within(200..=201),
        Some(code) => status_within(code..=code),
        None if documented.status == "3XX" => status_within(300..=399),
        None => status_within(200..=299),
    };
    let schema_of = |it: &openapi::Response| it.json().map(|media| media.schema.clone());
    // Beside other responses, the default one describes errors.
    let is_for_errors = documented.status == "DEFAULT" && operation.responses.len() > 1;
    if operation.method == "HEAD"
        || matches!(response.status, Some(..200 | 204 | 304))
        || is_for_errors
        || created.is_some_and(|it| schema_of(it) != schema_of(documented))
    {
        return response;
    }
    if let Some(media) =
        documented.json().or(documented.content.first()).filter(|it| !it.name.contains('*'))
    {
        let essence = media.name.split(';').next().unwrap_or_default().trim();
        let header = Probe::from(Query::Header("Content-Type".into()));
        response.asserts.push(header.expect(Predicate::Contains(essence.into())));
    }
    if let Some(media) = documented.json() {
        let outline = Outline::of([spec.schema(&media.schema)]);
        if outline.kind() == Some(Kind::Array) {
            response.asserts.push(at(JsonPath::root(), Predicate::IsList));
        }
        members(&outline, &JsonPath::root(), 1, &mut response.asserts);
    }
    response
}

/// For a step that only prepares the one under test.
pub fn any_success(operation: &Operation) -> Response {
    let mut successes = operation.responses.iter().filter(|it| it.status.starts_with('2'));
    match (successes.next().and_then(|it| it.code()), successes.next()) {
        (Some(code), None) => status_within(code..=code),
        _ => status_within(200..=399),
    }
}

pub fn status_within(range: RangeInclusive<u16>) -> Response {
    let (lowest, highest) = range.into_inner();
    if lowest == highest {
        return Response { status: Some(lowest), ..Response::default() };
    }
    let number = |status: u16| Value::Number(status.to_string());
    let bounds = [Predicate::AtLeast(number(lowest)), Predicate::AtMost(number(highest))];
    let asserts = bounds.map(|bound| Probe::from(Query::Status).expect(bound)).into();
    Response { asserts, ..Response::default() }
}

fn members(outline: &Outline<'_>, path: &JsonPath, depth: usize, asserts: &mut Vec<Assert>) {
    let required = |outline: &Outline<'_>| {
        let fields = outline.fields(Direction::Response).into_iter();
        fields
            .filter(|(_, field)| field.required)
            .map(|(name, _)| name.to_owned())
            .collect::<Vec<_>>()
    };
    match outline.kind() {
        _ if depth > MAX_DEPTH || asserts.len() > MAX_ASSERTS => {}
        // Said in a way that also holds of an empty list.
        Some(Kind::Array) if outline.items().kind() == Some(Kind::Object) => {
            let lacking = |name: String| path.clone().items_without(&name.into());
            asserts.extend(
                required(&outline.items())
                    .into_iter()
                    .map(|name| at(lacking(name), Predicate::Absent)),
            );
        }
        Some(Kind::Object) => {
            for (name, field) in
                outline.fields(Direction::Response).iter().filter(|(_, it)| it.required)
            {
                let (outline, path) = (field.outline(), path.clone().key(&(*name).into()));
                asserts.push(at(path.clone(), predicate(&outline)));
                members(&outline, &path, depth + 1, asserts);
            }
        }
        _ => {}
    }
}

/// Hurl has no "or", so a field that may be null or of several types need only exist.
fn predicate(outline: &Outline<'_>) -> Predicate {
    let values = outline.values().filter(|values| values.len() <= MAX_ENUM_VALUES);
    let words: Option<Vec<_>> = values.and_then(|it| it.into_iter().map(Json::as_str).collect());
    match (outline.kind(), words.as_deref()) {
        (Some(Kind::String), Some([only])) => Predicate::Equals(Value::String((*only).into())),
        (Some(Kind::String), Some(words)) => {
            let words: Vec<_> = words.iter().map(|word| regex::escape(word)).collect();
            Predicate::Matches(format!("^({})$", words.join("|")))
        }
        (Some(Kind::String), None) => Predicate::IsString,
        (Some(Kind::Integer), _) => Predicate::IsInteger,
        (Some(Kind::Number), _) => Predicate::IsNumber,
        (Some(Kind::Boolean), _) => Predicate::IsBoolean,
        (Some(Kind::Array), _) => Predicate::IsList,
        (Some(Kind::Object), _) => Predicate::IsObject,
        (Some(Kind::Null) | None, _) => Predicate::Exists,
    }
}

fn at(path: JsonPath, predicate: Predicate) -> Assert {
    Probe::from(Query::JsonPath(path)).expect(predicate)
}
