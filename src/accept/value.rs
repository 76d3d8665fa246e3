//! The edit for a check of one value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use entroping_proxy::Placeholder;
use entroping_proxy::text::is_uuid;
use jiff::Timestamp;
use serde_json::Value as Json;

use super::edit::Edit;
use super::refusal::Refusal;
use super::response::{Actuals, Response};
use super::text::{self, is_blank, is_now};
use crate::analysis::body::Format;
use crate::analysis::graph::is_small_number;
use crate::analysis::stability::{Meaning, classify, is_rfc_3339, varying_spans};
use crate::counterpart::Pattern;
use crate::hurl::write::{Predicate, Template, Value};
use crate::hurl::{Check, Probe};

const VARIES: &str = "what differs on each run is not held as a literal";
const LONGER: &str = "there are more items now, and no assert is added for the new ones";
const OLD_IS_REFUSED: &str =
    "the new text is a part of the old, so a second assert keeps the old out";

pub fn probes<'a>(response: &'a Response<'_>) -> impl Iterator<Item = Probe> + 'a {
    response.open_checks().flat_map(|(_, check)| {
        let others = [uncounted(check), presence(response, check)].into_iter().flatten();
        others.chain([check.probe.clone()]).map(|source| response.probe(source))
    })
}

/// Decides every check that is still open.
pub fn revise(response: &mut Response<'_>, actuals: &Actuals) {
    while let Some(&index) = response.open.first() {
        let check = &response.checks[&index];
        let actual = |source: Option<String>| actuals.get(&response.probe(source?));
        let is_missing = actual(presence(response, check)).is_some_and(|count| *count == 0);
        let verdict = match (actual(Some(check.probe.clone())), actual(uncounted(check))) {
            _ if is_missing => Err(Refusal::Vanished),
            (Some(value), _) => {
                if let Some(edits) = moved_bounds(response, index, value) {
                    edits.into_iter().for_each(|(at, edit)| response.decide(at, edit));
                    continue;
                }
                edit(response, check, value)
            }
            (None, Some(item)) if check.probe.contains("[?") => lone_match(response, check, item),
            (None, _) => Err(Refusal::Vanished),
        };
        response.decide(index, verdict);
    }
}

/// The edit that expects `new`, and that the text which `old` expects would fail.
pub fn expecting_text(
    response: &Response<'_>,
    check: &Check,
    old: &Pattern,
    new: &Pattern,
) -> Result<Edit, Refusal> {
    let is_loosened = old.template().is_some() && new.template().is_none();
    let sample = old.sample(&response.variables);
    let admits_old = new.regex(&response.variables).is_some_and(|it| it.is_match(&sample));
    let source = check.expecting(&new.predicate()).filter(|_| !is_blank(new));
    let mut edit = Edit::to(source.ok_or(Refusal::PerRun)?);
    edit.note = is_loosened.then_some(VARIES);
    match admits_old {
        false => Ok(edit),
        true if is_loosened && old.anchors == [true; 2] => Err(Refusal::PerRun),
        true => {
            edit.checks.push(check.negated().ok_or(Refusal::NoEdit)?);
            Ok(edit.noting(OLD_IS_REFUSED))
        }
    }
}

/// The whole of a scalar, as a test may hold it in place of `old`.
pub fn exact(
    response: &Response<'_>,
    name: &str,
    old: &Value,
    actual: &Json,
) -> Result<Value, Refusal> {
    let text = actual.as_str().map_or_else(|| actual.to_string(), String::from);
    let old_text = match old {
        Value::String(text) => text.clone(),
        Value::Variable(variable) => Template::variable(variable),
        _ => Template::default(),
    };
    if actual.is_string() {
        let new = text::rewrite(response, name, &Pattern::exactly(&old_text), &text)?;
        return new.template().map(Value::String).ok_or(Refusal::PerRun);
    }
    if let Some(variable) = old_text.variables().next().filter(|_| old_text.texts().count() == 0) {
        let is_echo = response.variables.get(variable) == Some(&*text);
        return is_echo.then(|| Value::Variable(variable.clone())).ok_or(Refusal::Echo);
    }
    match actual {
        Json::Null => Ok(Value::Null),
        Json::Bool(value) => Ok(Value::Bool(*value)),
        Json::Number(_) => number(response, name, old, text),
        _ => Err(Refusal::NoEdit),
    }
}

fn number(
    response: &Response<'_>,
    name: &str,
    old: &Value,
    text: String,
) -> Result<Value, Refusal> {
    // Hurl may spell a number otherwise than the response did.
    let is_spelled = |it: &std::ops::Range<usize>| it.len() == text.len();
    if response.secrets_in(name, &text).iter().any(is_spelled) && !text.contains('e') {
        return Err(Refusal::Secret);
    }
    let is_id = |name: &str| Meaning::of(name) == Meaning::Identifier;
    let mut echoes =
        response.variables.occurring_in(&text).into_iter().filter(|(variable, value)| {
            *value == text && is_id(variable) && (is_id(name) || !is_small_number(&text))
        });
    let may_vary = || classify(name, &text, Timestamp::now().as_microsecond()).is_some();
    match echoes.next() {
        Some((variable, _)) if !response.is_source_of(variable) && echoes.next().is_none() => {
            Ok(Value::Variable(variable.into()))
        }
        Some(_) => Err(Refusal::PerRun),
        None if is_now(&text) || (matches!(old, Value::Null) && may_vary()) => Err(Refusal::PerRun),
        // Hurl reads no exponent.
        None if text.contains('e') => {
            text.parse::<f64>().map(|it| Value::Number(it.to_string())).or(Err(Refusal::NoEdit))
        }
        None => Ok(Value::Number(text)),
    }
}

fn edit(response: &Response<'_>, check: &Check, actual: &Json) -> Result<Edit, Refusal> {
    let expecting = |predicate| check.expecting(&predicate).map(Edit::to).ok_or(Refusal::NoEdit);
    let count = || Predicate::Equals(Value::Number(actual.to_string()));
    let Some(predicate) = &check.predicate else { return Err(Refusal::Rule) };
    match (predicate, actual) {
        (Predicate::Equals(Value::Number(old)), _) if check.is_count => {
            let has_grown = response.is_frozen && actual.as_u64() > old.parse().ok();
            Ok(Edit { note: has_grown.then_some(LONGER), ..expecting(count())? })
        }
        // A lower bound would let the old count pass.
        (Predicate::AtLeast(_), _) if check.is_count && response.is_frozen => expecting(count()),
        (Predicate::GreaterThan(_), _) if check.separator.is_some() && response.is_frozen => {
            expecting(count())
        }
        (Predicate::GreaterThan(_) | Predicate::AtLeast(_) | Predicate::AtMost(_), _) => {
            Err(Refusal::Rule)
        }
        (Predicate::EqualsBytes(_), Json::String(base64)) => {
            require_fixed_body(response)?;
            expecting(Predicate::EqualsBytes(
                BASE64_STANDARD.decode(base64).or(Err(Refusal::NoEdit))?,
            ))
        }
        // In a test that a person wrote, these guard against what must never be there.
        (Predicate::Lacks(_) | Predicate::Absent, _) if !response.is_frozen => Err(Refusal::Rule),
        (Predicate::Lacks(_), _) => check.negated().map(Edit::to).ok_or(Refusal::NoEdit),
        (Predicate::Absent, _) => replaced(response, check, &Value::Null, actual),
        (_, Json::String(text)) if let Some(old) = Pattern::of(check) => {
            if is_blank(&old) {
                return Err(Refusal::Rule);
            }
            let new = text::rewrite(response, check.name(), &old, text)?;
            let is_new_form =
                |is_form: fn(&str) -> bool| is_form(text) && !is_form(&old.to_string());
            match is_blank(&new) && (is_new_form(is_uuid) || is_new_form(is_rfc_3339)) {
                true => Ok(expecting(by_type(actual))?.noting(VARIES)),
                false => expecting_text(response, check, &old, &new),
            }
        }
        // A header that now comes twice, or a list that lacks an item.
        (_, Json::Array(_)) if !check.reads_body() => Err(Refusal::NoEdit),
        (Predicate::Contains(_) | Predicate::Includes(_), Json::Array(_)) => Err(Refusal::Vanished),
        (Predicate::Equals(old), _) => replaced(response, check, old, actual),
        (Predicate::IsUuid | Predicate::IsIsoDate, Json::String(_))
        | (Predicate::IsInteger, Json::Number(_)) => Err(Refusal::Rule),
        _ => expecting(by_type(actual)),
    }
}

/// A value that varies is held by its type, if that is not the old one's too.
fn replaced(
    response: &Response<'_>,
    check: &Check,
    old: &Value,
    actual: &Json,
) -> Result<Edit, Refusal> {
    let expecting = |predicate| check.expecting(&predicate).map(Edit::to).ok_or(Refusal::NoEdit);
    let is_same_type = matches!(
        (old, actual),
        (Value::Number(_) | Value::Variable(_), Json::Number(_))
            | (Value::String(_) | Value::Variable(_), Json::String(_))
    );
    if actual.is_array() || actual.is_object() {
        return expecting(if check.probe.starts_with("xpath") {
            Predicate::Exists
        } else {
            by_type(actual)
        });
    }
    match exact(response, check.name(), old, actual) {
        Err(Refusal::PerRun) if !is_same_type => Ok(expecting(by_type(actual))?.noting(VARIES)),
        value => expecting(Predicate::Equals(value?)),
    }
}

fn by_type(actual: &Json) -> Predicate {
    match actual {
        Json::Null => Predicate::Equals(Value::Null),
        Json::Bool(_) => Predicate::IsBoolean,
        Json::Number(_) => Predicate::IsNumber,
        Json::String(text) if is_uuid(text) => Predicate::IsUuid,
        Json::String(text) if is_rfc_3339(text) => Predicate::IsIsoDate,
        Json::String(_) => Predicate::IsString,
        Json::Array(_) => Predicate::IsList,
        Json::Object(_) => Predicate::IsObject,
    }
}

/// Bytes and digests cannot leave a part open.
fn require_fixed_body(response: &Response<'_>) -> Result<(), Refusal> {
    let text = response.exchange.content.response.body.text().unwrap_or_default();
    let spans = varying_spans(text, Timestamp::now().as_microsecond());
    match spans.into_iter().map(|span| &text[span]).any(|part| is_now(part) || is_uuid(part)) {
        _ if Placeholder::occurs_in(text) => Err(Refusal::Secret),
        true => Err(Refusal::PerRun),
        false => Ok(()),
    }
}

/// `freeze` holds a lifetime between two bounds, which move together.
fn moved_bounds(
    response: &Response<'_>,
    index: usize,
    actual: &Json,
) -> Option<[(usize, Result<Edit, Refusal>); 2]> {
    let is_upper = matches!(response.checks[&index].predicate, Some(Predicate::AtMost(_)));
    let first = index.checked_sub(is_upper.into()).filter(|_| response.is_frozen)?;
    let (lower, upper) = (response.checks.get(&first)?, response.checks.get(&(first + 1))?);
    let (Predicate::AtLeast(Value::Number(least)), Predicate::AtMost(Value::Number(most))) =
        (lower.predicate.as_ref()?, upper.predicate.as_ref()?)
    else {
        return None;
    };
    let seconds = actual.as_u64().filter(|_| lower.probe == upper.probe)?;
    let width = most.parse::<u64>().ok()?.checked_sub(least.parse().ok()?)?.min(seconds / 2);
    // It may have begun to count down.
    let [least, most] =
        [seconds - width, seconds.next_multiple_of(10)].map(|it| Value::Number(it.to_string()));
    let edit =
        |check: &Check, predicate| check.expecting(&predicate).map(Edit::to).ok_or(Refusal::NoEdit);
    Some([
        (first, edit(lower, Predicate::AtLeast(least))),
        (first + 1, edit(upper, Predicate::AtMost(most))),
    ])
}

/// Hurl gives a filter's only match as it is, and cannot count it.
fn lone_match(response: &Response<'_>, check: &Check, item: &Json) -> Result<Edit, Refusal> {
    let predicate = match item {
        Json::Object(_) => Predicate::IsObject,
        _ => Predicate::Equals(exact(response, check.name(), &Value::Null, item)?),
    };
    let probe = uncounted(check).ok_or(Refusal::NoEdit)?;
    Ok(Edit::to(format!("{probe} {}", predicate.source())).noting("only one item matches now"))
}

fn uncounted(check: &Check) -> Option<String> {
    let probe = check.probe.strip_suffix("count").filter(|_| check.is_count)?;
    Some(probe.trim_end().into())
}

/// XPath gives an empty string for what is missing, so this probe counts the element itself. Of a
/// form's field that is the field, whose value or choice may well be empty.
fn presence(response: &Response<'_>, check: &Check) -> Option<String> {
    let path =
        check.argument.as_ref().filter(|_| check.probe.starts_with("xpath"))?.text.literal()?;
    let inner = path.strip_suffix(')').and_then(|call| {
        call.strip_prefix("string(").or_else(|| call.strip_prefix("normalize-space("))
    });
    let field = inner?.split_inclusive(']').next().filter(|start| {
        response.format == Format::Html && response.is_frozen && start.contains("[@name=")
    });
    Some(format!("xpath {} count", Template::from(field.or(inner)?).quoted()))
}
