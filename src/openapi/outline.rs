//! What can be said of a value whichever branch of its schema it takes.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Direction, Kind, Schema};

/// Of a value with more forms than this, nothing is said.
const MAX_VARIANTS: usize = 64;

#[derive(Clone)]
pub struct Outline<'a> {
    /// None has an open choice. Empty means that anything goes.
    variants: Vec<Schema<'a>>,
}

pub struct Field<'a> {
    /// In every variant that is an object.
    pub required: bool,
    schemas: Vec<Schema<'a>>,
}

impl<'a> Outline<'a> {
    pub fn of(schemas: impl IntoIterator<Item = Schema<'a>>) -> Self {
        let (mut open, mut variants) = (Vec::from_iter(schemas), Vec::new());
        while let Some(schema) = open.pop() {
            if variants.len() + open.len() > MAX_VARIANTS {
                return Self { variants: Vec::new() };
            }
            if schema.has_choice() { open.extend(schema.branches()) } else { variants.push(schema) }
        }
        variants.reverse();
        Self { variants }
    }

    /// With null, if it may be. Empty if it may be anything.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        let mut kinds = BTreeSet::new();
        for variant in &self.variants {
            let Some(first) = variant.kind() else { return BTreeSet::new() };
            let (declared, listed) = (variant.kinds(), variant.values().unwrap_or_default());
            kinds.extend(listed.into_iter().filter(|_| declared.is_empty()).map(Kind::of));
            kinds.extend(declared.into_iter().chain([first]));
            kinds.extend(variant.is_nullable().then_some(Kind::Null));
        }
        kinds
    }

    /// The one type that it always has.
    pub fn kind(&self) -> Option<Kind> {
        let kinds = self.kinds();
        kinds.iter().copied().find(|wide| kinds.iter().all(|kind| wide.admits(*kind)))
    }

    pub fn values(&self) -> Option<Vec<&'a Value>> {
        let values: Option<Vec<_>> = self.variants.iter().map(Schema::values).collect();
        Some(values?.concat()).filter(|values| !values.is_empty())
    }

    /// The properties that travel in that direction.
    pub fn fields(&self, direction: Direction) -> IndexMap<&'a str, Field<'a>> {
        let mut fields = IndexMap::<_, (usize, Vec<_>)>::new();
        for variant in self.of_kind(Kind::Object) {
            let required = variant.required();
            for name in variant.property_names().union(&required) {
                let schema = variant.member(name);
                if direction.carries(&schema) {
                    let (demands, schemas) = fields.entry(*name).or_default();
                    *demands += usize::from(required.contains(name));
                    schemas.push(schema);
                }
            }
        }
        let objects = self.of_kind(Kind::Object).count();
        let field = |(demands, schemas)| Field { required: demands == objects, schemas };
        fields.into_iter().map(|(name, found)| (name, field(found))).collect()
    }

    /// The items of a list that is no tuple.
    pub fn items(&self) -> Self {
        let is_tuple = |list: &Schema<'_>| list.all("prefixItems").next().is_some();
        match self.of_kind(Kind::Array).any(is_tuple) {
            true => Self::of([]),
            false => Self::of(self.of_kind(Kind::Array).map(|list| list.nested("items"))),
        }
    }

    pub fn is_incomplete(&self) -> bool {
        self.variants.iter().any(|variant| variant.is_incomplete)
    }

    /// See [`Schema::identity`].
    pub fn identity(&self) -> Vec<*const Value> {
        self.variants.iter().filter_map(Schema::identity).collect()
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Schema<'a>> {
        self.variants.iter().filter(move |variant| variant.kind() == Some(kind))
    }
}

impl<'a> Field<'a> {
    pub fn outline(&self) -> Outline<'a> {
        Outline::of(self.schemas.iter().cloned())
    }
}
