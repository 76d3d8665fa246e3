//! A recorded request as a list of fields, each with the stretches that may differ next time.

mod body;
mod headers;
pub mod pattern;
pub mod wildcard;

use entroping_proxy::text::KeyKind;
use entroping_proxy::{Category, Placeholder};

pub use self::body::{BodyKind, is_keyed_by_secret};
use self::pattern::Level;
use self::wildcard::{Kind, Wildcard};
use super::links::Links;
use super::secrets::Secrets;
use crate::analysis::ValueKey;
use crate::analysis::body::Document;
use crate::analysis::flow::Step;
use crate::traffic::form_fields;

/// A shorter word that stands alone in a query, as in `?42`, is taken for a name.
const SHORTEST_CACHE_BUSTER: usize = 8;

#[derive(Default)]
pub struct Request {
    pub fields: Vec<Field>,
    pub body: BodyKind,
    /// The tree that [`Place::Node`] points into.
    pub document: Document,
    /// How many `&`-separated parts the query has.
    pub query_parts: usize,
    /// The headers of `--match-header` that this request did not send.
    pub lacks: Vec<String>,
    /// A hash of all that is matched and is no field, such as the nesting of the body.
    structure: ValueKey,
}

pub struct Field {
    pub place: Place,
    /// Equal for the field in the same place of another request.
    pub key: ValueKey,
    /// As stored. It is decoded everywhere but in the path and in [`Place::WholeQuery`].
    pub text: String,
    pub role: Role,
    /// In order and apart.
    pub wildcards: Vec<Wildcard>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    Segment(usize),
    /// A name, and which of the values under it.
    Query(String, usize),
    WholeQuery,
    Form(String, usize),
    Header(String),
    Cookie(String),
    /// A scalar of JSON or XML.
    Node(u32),
    /// A body with no structure.
    Text,
    /// The content of a multipart field.
    Part(String),
    Filename(String),
    /// The content of a part that has no name, as in `multipart/related`.
    Section(usize),
}

/// When a stub looks at a field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Always, and at whose token it holds too. The user has named it.
    Forced,
    Always,
    /// Where calls that differ in it got different responses.
    WhereItDecides,
    /// The same, if nothing else tells the calls apart. A call with a new value is still answered.
    LastResort,
    /// It says nothing of what is asked for, but a response may repeat it.
    Never,
}

/// What reading a request depends on, besides the request.
pub struct Context<'a> {
    pub links: &'a Links,
    pub forced_headers: &'a [String],
}

impl Request {
    pub fn of(step: &Step, context: &Context<'_>) -> Self {
        let mut request =
            Self { structure: ValueKey::default().with(step.method()), ..Self::default() };
        let address = step.address();
        for (index, segment) in address.path.split('/').skip(1).enumerate() {
            request.add(Place::Segment(index), segment, Role::Always);
        }
        if let Some(query) = address.query.filter(|query| !query.is_empty()) {
            request.query_parts = query.split('&').count();
            let names = request.add_pairs(query, Place::Query);
            // Only the whole shows the order of repeated names, and the parts that have no name.
            if names < request.query_parts {
                request.add(Place::WholeQuery, query, Role::LastResort);
            }
        }
        request.add_body(step);
        request.add_headers(step, context.forced_headers);
        for field in request.fields.iter_mut().filter(|it| it.wildcards.is_empty()) {
            field.wildcards = wildcard::find(field, &request.document, step, context.links);
        }
        request
    }

    /// Equal for requests that the same loose stub admits.
    pub fn loose_key(&self, secrets: &Secrets) -> ValueKey {
        let matched = self.fields.iter().filter(|field| field.role <= Role::Always);
        let mut keys = Vec::from_iter(matched.map(|field| {
            let place = match &field.place {
                Place::Query(name, _) => ValueKey::default().with(("query", name)),
                Place::Form(name, _) => ValueKey::default().with(("form", name)),
                _ => field.key,
            };
            place.with(field.pattern(field.lowest_level(), secrets))
        }));
        keys.sort_unstable();
        self.structure.with((self.query_parts, keys))
    }

    fn add(&mut self, place: Place, text: &str, role: Role) -> &mut Field {
        let key = match &place {
            Place::Header(name) => ValueKey::default().with_lowercase(name),
            other => ValueKey::default().with(other),
        };
        self.fields.push_mut(Field { place, key, text: text.into(), role, wildcards: Vec::new() })
    }

    /// Adds the fields of a query or a form, and returns how many names they have.
    fn add_pairs(&mut self, encoded: &str, place: fn(String, usize) -> Place) -> usize {
        let mut pairs = form_fields(encoded);
        // WireMock cannot match loosely a name that is itself a value, as in `?1798895591`.
        pairs.retain(|name, values| match KeyKind::of(name) {
            KeyKind::Identifier => *values != [""] || name.len() < SHORTEST_CACHE_BUSTER,
            kind => kind != KeyKind::Secret,
        });
        for (name, values) in &pairs {
            for (index, value) in values.iter().enumerate() {
                self.add(place(name.clone(), index), value, Role::Always);
            }
        }
        pairs.len()
    }
}

impl Field {
    /// Empty where it has none. `document` is its request's.
    pub fn name<'a>(&'a self, document: &'a Document) -> &'a str {
        match &self.place {
            Place::Query(name, _)
            | Place::Form(name, _)
            | Place::Header(name)
            | Place::Cookie(name)
            | Place::Part(name) => name,
            Place::Node(index) => document.node(*index).name(),
            Place::Segment(_)
            | Place::WholeQuery
            | Place::Text
            | Place::Filename(_)
            | Place::Section(_) => "",
        }
    }

    pub fn is_credential_header(&self) -> bool {
        use Category::{ApiKey, Authorization, Password, Secret, Token};
        let is_credential = |it| matches!(it, ApiKey | Authorization | Password | Secret | Token);
        let has_secret = || Placeholder::all_in(&self.text).any(|it| is_credential(it.1.category));
        matches!(&self.place, Place::Header(name) if name.eq_ignore_ascii_case("authorization")
            || (self.role < Role::Never && has_secret()))
    }

    pub fn lowest_level(&self) -> Level {
        if self.role == Role::Forced { Level::Identity } else { Level::Loose }
    }

    pub fn value_of(&self, wildcard: &Wildcard) -> &str {
        &self.text[wildcard.range.clone()]
    }

    pub fn is_one_wildcard(&self) -> bool {
        matches!(&self.wildcards[..], [only] if only.range.len() == self.text.len())
    }

    /// Makes a wildcard of everything from `start` on, which is never matched or echoed.
    fn ignore_from(&mut self, start: usize) {
        self.wildcards = vec![Wildcard { range: start..self.text.len(), kind: Kind::Ignored }];
    }
}
