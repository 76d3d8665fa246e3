//! Operations in a JSON body: JSON-RPC and GraphQL, alone or in a batch.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Operation, graphql};

/// Ordinary JSON has none of these, and is not parsed.
const TELLING_KEYS: [&str; 3] = ["\"method\"", "\"query\"", "\"operationName\""];

pub fn operation(body: &str) -> Option<Operation> {
    let has = |key: &&str| memchr::memmem::find(body.as_bytes(), key.as_bytes()).is_some();
    if !body.starts_with(['{', '[']) || !TELLING_KEYS.iter().any(has) {
        return None;
    }
    let mut found = Vec::new();
    // A body that was cut short still gives what stood before the cut.
    let _ = Collector(&mut found).deserialize(&mut serde_json::Deserializer::from_str(body));
    Operation::batch(found.into_iter())
}

/// The members of one object that the protocols define.
#[derive(Default)]
struct Envelope {
    method: Option<String>,
    query: Option<String>,
    operation_name: Option<String>,
    has_version: bool,
    has_params: bool,
    has_id: bool,
    has_variables: bool,
}

impl Envelope {
    fn read<'de, A: MapAccess<'de>>(&mut self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            self.has_version |= key == "jsonrpc";
            self.has_params |= key == "params";
            self.has_id |= key == "id";
            self.has_variables |= key == "variables" || key == "extensions";
            let value: &RawValue = members.next_value()?;
            let text = || serde_json::from_str(value.get()).ok();
            match key.as_str() {
                "method" => self.method = text(),
                "query" => self.query = text(),
                "operationName" => self.operation_name = text(),
                _ => {}
            }
        }
        Ok(())
    }

    fn operation(&self) -> Option<Operation> {
        // JSON-RPC 1.0 states no version. A payment's `"method": "card"` is data.
        let is_rpc = self.has_version || (self.has_params && self.has_id);
        let (method, name) = (self.method.as_deref(), self.operation_name.as_deref());
        method
            .filter(|_| is_rpc)
            .and_then(Operation::named)
            .or_else(|| graphql::operation(self.query.as_deref(), name))
            // A persisted query has no document.
            .or_else(|| name.filter(|_| self.has_variables).and_then(Operation::named))
    }
}

/// Adds the operation of an object, or that of each object in a list.
struct Collector<'a>(&'a mut Vec<Operation>);

impl<'de> DeserializeSeed<'de> for Collector<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Collector<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a call or a batch of calls")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<(), A::Error> {
        let mut envelope = Envelope::default();
        let read = envelope.read(members);
        self.0.extend(envelope.operation());
        read
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        // A list that does not start with a call is no batch.
        while items.next_element_seed(Collector(self.0))?.is_some() && !self.0.is_empty() {}
        Ok(())
    }
}
