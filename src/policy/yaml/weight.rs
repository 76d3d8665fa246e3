//! Limits that keep a small file from taking all the memory or time.

use std::cell::Cell;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};

/// Roughly the bytes that a document may take once its aliases are expanded.
pub const MAX_WEIGHT: usize = 16 << 20;
const NODE_WEIGHT: usize = 32;

/// The parser's time grows with the square of this depth, so it is checked first.
pub fn has_more_open_brackets(text: &str, most: usize) -> bool {
    let mut depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"[{".contains(&byte)))
            .saturating_sub(usize::from(b"]}".contains(&byte)));
        Some(*depth)
    });
    depths.any(|depth| depth > most)
}

/// Walks a document without building it, so that an alias bomb is refused before it takes memory.
#[derive(Default)]
pub struct Scale {
    pub weight: Cell<usize>,
    pub has_merge_key: Cell<bool>,
}

impl Scale {
    fn add<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        self.weight.set(self.weight.get() + NODE_WEIGHT + bytes);
        if self.weight.get() > MAX_WEIGHT { Err(E::custom("too large")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for &Scale {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! weigh_scalars {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $scalar)?) -> Result<(), E> {
            self.add(0)
        }
    )*};
}

impl<'de> de::Visitor<'de> for &Scale {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML without tags")
    }

    weigh_scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    weigh_scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.has_merge_key.set(self.has_merge_key.get() || text == "<<");
        self.add(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.add(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        self.add(0)
    }
}
