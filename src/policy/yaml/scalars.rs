//! Field readers that take a value in each way that people spell it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

/// Lets an explicit `null` stand for an empty list or mapping.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A boolean, in YAML 1.1's spellings too.
pub fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    deserializer.deserialize_str(Scalar("true or false", |text| {
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }))
}

/// A count, also when it is quoted or written as `30_000`.
pub fn number<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<T, D::Error> {
    let expected =
        if "0".parse::<T>().is_ok() { "a whole number" } else { "a whole number above 0" };
    deserializer.deserialize_str(Scalar(expected, |text| text.replace('_', "").parse().ok()))
}

/// What is expected, and how to read it. Failing inside a visitor gives an error its position.
struct Scalar<T>(&'static str, fn(&str) -> Option<T>);

impl<T> de::Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).ok_or_else(|| E::invalid_value(de::Unexpected::Other(text), &self))
    }
}
