//! Whether a value fits a schema. A fault names a place and a rule, never the value.

use serde_json::Value;

use super::scalar::{fits_format, fits_pattern};
use super::{Kind, Schema, number_in, scalar_text};

/// Nested choices multiply. A value that takes more steps than this is let through.
const MAX_STEPS: usize = 200_000;
/// Only a schema that negates itself has more.
const MAX_NEGATIONS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Request,
    Response,
}

impl Direction {
    pub fn carries(self, schema: &Schema<'_>) -> bool {
        !schema.flag(if self == Self::Request { "readOnly" } else { "writeOnly" })
    }
}

impl Schema<'_> {
    /// Whether a request may hold `value`, by every rule that is understood.
    pub fn accepts(&self, value: &Value) -> bool {
        let mut check =
            Check { direction: Direction::Request, stands_in: None, steps: 0, negations: 0 };
        check.value(self, value).is_ok()
    }

    /// The first fault in a value's types, required fields and enums. The finer rules are left
    /// out because redaction changes values; text for which `stands_in` holds fits anything.
    pub fn fault_in_shape(
        &self,
        value: &Value,
        direction: Direction,
        stands_in: fn(&str) -> bool,
    ) -> Option<String> {
        let mut check = Check { direction, stands_in: Some(stands_in), steps: 0, negations: 0 };
        check.value(self, value).err().map(|Fault { place, rule }| format!("${place} {rule}"))
    }
}

struct Check {
    direction: Direction,
    /// Set when only the shape is checked.
    stands_in: Option<fn(&str) -> bool>,
    steps: usize,
    /// How many `not`s are being looked into.
    negations: usize,
}

struct Fault {
    place: String,
    rule: String,
}

impl Check {
    fn value(&mut self, schema: &Schema<'_>, value: &Value) -> Result<(), Fault> {
        self.steps += 1;
        let stands_in = self.stands_in.zip(value.as_str()).is_some_and(|(test, text)| test(text));
        if self.steps > MAX_STEPS || stands_in || (value.is_null() && schema.is_nullable()) {
            return Ok(());
        }
        if schema.has_choice() {
            let fits = schema.branches().any(|branch| self.value(&branch, value).is_ok());
            return require(fits, || "fits none of its alternatives".into());
        }
        let (kinds, kind) = (schema.kinds(), Kind::of(value));
        let is_untyped = kinds.is_empty() && schema.kind() != Some(Kind::Null);
        require(is_untyped || kinds.iter().any(|it| it.admits(kind)), || {
            format!("is of type {kind}, not {}", kinds.first().unwrap_or(&Kind::Null))
        })?;
        let is_listed = |values: Vec<&Value>| values.iter().any(|it| is_same(it, value));
        require(schema.values().is_none_or(is_listed), || "is not one of its enum".into())?;
        if self.stands_in.is_none() {
            require(is_within_limits(schema, value), || "breaks a limit".into())?;
            require(!self.is_ruled_out(schema, value), || "is ruled out".into())?;
        }
        match value {
            Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                self.value(&schema.item(index), item).map_err(|fault| fault.under("[]"))
            }),
            Value::Object(members) => self.object(schema, members),
            _ => Ok(()),
        }
    }

    fn is_ruled_out(&mut self, schema: &Schema<'_>, value: &Value) -> bool {
        if schema.all("not").next().is_none() || self.negations > MAX_NEGATIONS {
            return false;
        }
        self.negations += 1;
        let fits = self.value(&schema.nested("not"), value).is_ok();
        self.negations -= 1;
        fits
    }

    fn object(
        &mut self,
        schema: &Schema<'_>,
        members: &serde_json::Map<String, Value>,
    ) -> Result<(), Fault> {
        for name in schema.required() {
            let is_met =
                members.contains_key(name) || !self.direction.carries(&schema.member(name));
            require(is_met, || "is required and missing".into())
                .map_err(|fault| fault.under(&format!(".{name}")))?;
        }
        let keywords = ["additionalProperties", "unevaluatedProperties"];
        let is_closed = keywords.iter().flat_map(|it| schema.all(it)).any(|it| *it == false)
            && schema.all("patternProperties").next().is_none();
        members.iter().try_for_each(|(name, member)| {
            let is_declared = schema.declares(name);
            require(is_declared || !is_closed, || "has a field that it does not declare".into())?;
            // The keys of a map are values.
            let step = if is_declared { name } else { "*" };
            self.value(&schema.member(name), member)
                .map_err(|fault| fault.under(&format!(".{step}")))
        })
    }
}

impl Fault {
    fn under(mut self, step: &str) -> Self {
        self.place.insert_str(0, step);
        self
    }
}

fn require(holds: bool, rule: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault { place: String::new(), rule: rule() }) }
}

/// YAML turns the `1` in an enum of strings into a number.
fn is_same(listed: &Value, value: &Value) -> bool {
    listed == value
        || (listed.is_number() && listed.as_f64() == value.as_f64())
        || (!listed.is_null() && value.as_str().is_some_and(|text| scalar_text(listed) == text))
}

fn is_within_limits(schema: &Schema<'_>, value: &Value) -> bool {
    let has_size = |size, lower, upper| {
        let (least, most) = schema.size_range(lower, upper);
        size >= least && most.is_none_or(|most| size <= most)
    };
    match value {
        Value::String(text) => {
            has_size(text.chars().count(), "minLength", "maxLength")
                && schema.text("format").is_none_or(|format| fits_format(format, text))
                && schema.all("pattern").filter_map(Value::as_str).all(|it| fits_pattern(it, text))
        }
        Value::Number(number) => {
            let (number, [lower, upper]) = (number.as_f64().unwrap_or_default(), schema.bounds());
            let divides = |step: f64| (number / step - (number / step).round()).abs() < 1e-9;
            lower.is_none_or(|(at, excluded)| number > at || (number == at && !excluded))
                && upper.is_none_or(|(at, excluded)| number < at || (number == at && !excluded))
                && schema.all("multipleOf").filter_map(number_in).all(divides)
                && (schema.text("format") != Some("int32") || number.abs() <= i32::MAX.into())
        }
        Value::Array(items) => {
            let is_repeat = |index: usize| items[..index].contains(&items[index]);
            has_size(items.len(), "minItems", "maxItems")
                && !(schema.flag("uniqueItems") && (0..items.len()).any(is_repeat))
        }
        Value::Object(members) => has_size(members.len(), "minProperties", "maxProperties"),
        Value::Null | Value::Bool(_) => true,
    }
}
