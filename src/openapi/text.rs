//! JSON or YAML into JSON values, allowing for what published specs hold: repeated keys, numbers
//! as keys, merge keys, tags and integers of any size.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, VariantAccess};
use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::policy::has_more_open_brackets;

/// What aliases may add to a document, roughly in bytes.
const ALIAS_ALLOWANCE: usize = 32 << 20;
const NODE_WEIGHT: usize = 16;
/// Those in descriptions and patterns count too, and need not pair up.
const MAX_OPEN_BRACKETS: usize = 10_000;

pub fn parse(path: &str, text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let refuse = |format: &str, problem: String, line: usize| {
        let cause = format!("{path} is not valid {format}: {problem}");
        Diagnostic::new(cause, "correct it there").at(Location::line(path, line))
    };
    if text.trim_start().starts_with('{') {
        // YAML has the same braces, and lets a comma trail.
        return serde_json::from_str(text).or_else(|error| {
            yaml(text).map_err(|_| refuse("JSON", error.to_string(), error.line()))
        });
    }
    yaml(text).map_err(|error| {
        refuse("YAML", error.to_string(), error.location().map_or(1, |place| place.line()))
    })
}

fn yaml(text: &str) -> Result<Value, serde_yaml::Error> {
    if has_more_open_brackets(text, MAX_OPEN_BRACKETS) {
        return Err(de::Error::custom(format!(
            "over {MAX_OPEN_BRACKETS} brackets are open at once"
        )));
    }
    // Descriptions pasted from elsewhere hold control characters, which YAML forbids.
    let text = text.replace(|c: char| c.is_control() && !"\n\r\t".contains(c), " ");
    let room = Room(Cell::new(text.len() * NODE_WEIGHT + ALIAS_ALLOWANCE));
    let document = serde_yaml::Deserializer::from_str(&text).next();
    document.map_or(Ok(Value::Null), |document| room.deserialize(document))
}

/// Reads a value while there is room for it.
struct Room(Cell<usize>);

impl Room {
    fn take<E: de::Error>(&self, value: impl Into<Value>) -> Result<Value, E> {
        let value = value.into();
        let left = self.0.get().checked_sub(NODE_WEIGHT + value.as_str().map_or(0, str::len));
        self.0.set(left.ok_or_else(|| E::custom("its aliases make it too large"))?);
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for &Room {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! read_scalars {
    ($($method:ident($from:ty as $to:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $from) -> Result<Value, E> {
            self.take(value as $to)
        }
    )*};
}

impl<'de> de::Visitor<'de> for &Room {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    read_scalars!(visit_bool(bool as bool), visit_str(&str as &str), visit_f64(f64 as f64));
    read_scalars!(visit_i64(i64 as i64), visit_u64(u64 as u64));
    read_scalars!(visit_i128(i128 as f64), visit_u128(u128 as f64));

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.take(())
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        self.take(())
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant_seed(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element_seed(self).transpose());
        self.take(items.collect::<Result<Vec<_>, _>>()?)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = entries.next_entry_seed(self, self)? {
            match key {
                Value::String(key) if key == "<<" => merge(&mut map, value),
                Value::String(key) => drop(map.insert(key, value)),
                other => drop(map.insert(other.to_string(), value)),
            }
        }
        self.take(map)
    }
}

fn merge(map: &mut Map<String, Value>, source: Value) {
    match source {
        Value::Array(sources) => sources.into_iter().for_each(|source| merge(map, source)),
        Value::Object(defaults) => {
            for (key, value) in defaults {
                map.entry(key).or_insert(value);
            }
        }
        _ => {}
    }
}
