//! What a value is called, and what it belongs to. The `1` of `/orders/1` and of `order_id` are one
//! thing, and that of `page=1` is another.

use std::ops::Range;

use entroping_proxy::text::{is_random, is_wording, words};

use super::ValueKey;
use super::body::{Kind, Node};
pub use super::noun::singular;
use super::stability::Meaning;
use super::vocabulary::{COUNTERS, FILLERS, LIST_WRAPPERS, PAGE_VERBS, TYPE_FIELDS, URL_WORDS};
use crate::traffic::Address;

/// The names around a value.
#[derive(Clone, Copy, Default)]
pub struct FieldContext<'a> {
    /// The field, header or parameter. Empty for a segment of a path.
    pub name: &'a str,
    /// What it is part of: the object around it, or the collection in the path.
    pub owner: &'a str,
}

impl<'a> FieldContext<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, owner: "" }
    }

    /// `collection` is that of the request's path.
    pub fn of(node: Node<'a>, collection: &'a str) -> Self {
        let object = node.parent().filter(|parent| parent.kind() == Kind::Object);
        let mut siblings = object.into_iter().flat_map(|object| object.children().take(3));
        let declared = siblings.find(|field| TYPE_FIELDS.has(field.name())).map(Node::value);
        let above = node.ancestors().map(Node::name).filter(|name| !LIST_WRAPPERS.has(name));
        let owner = above.chain([collection]).chain(declared).find(|name| noun(name).is_some());
        Self { name: node.name(), owner: owner.unwrap_or_default() }
    }

    /// The context of a part of `text`, read from the words before it: `/orders/7`, `?order=7`,
    /// `order(id: 7)`.
    pub fn inside(self, text: &'a str, part: &Range<usize>) -> Self {
        let before = &text[text.ceil_char_boundary(part.start.saturating_sub(80))..part.start];
        let mut names = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        let mut next = || names.find(|name| !name.is_empty() && is_wording(name));
        match next() {
            None => self,
            Some(owner) if before.ends_with('/') => {
                Self { name: "", owner: collection_before_verb(before).unwrap_or(owner) }
            }
            Some(name) => Self {
                name,
                owner: std::iter::from_fn(next).find(|it| !URL_WORDS.has(it)).unwrap_or(self.owner),
            },
        }
    }

    /// A segment of a path is taken for an identifier.
    pub fn meaning(self) -> Meaning {
        if self.name.is_empty() { Meaning::Identifier } else { Meaning::of(self.name) }
    }

    /// The kind of thing that the name itself speaks of, as `order_id` does and `id` does not.
    pub fn own_noun(self) -> Option<&'a str> {
        noun(self.name)
    }

    /// The key of `value` as the id of one kind of thing: order 7 is not customer 7.
    pub fn entity_key(self, value: ValueKey) -> Option<ValueKey> {
        let entity = noun(self.name).or_else(|| noun(self.owner))?;
        (!COUNTERS.has(self.name)).then(|| value.with(("entity", singular(entity))))
    }

    /// The key of `value` under this name, however the name is spelled.
    pub fn name_key(self, value: ValueKey) -> ValueKey {
        value.with("name").with_lowercase(words(self.name).last().unwrap_or_default())
    }

    /// As a person would name a variable for it: `order_item_id`, `access_token`.
    pub fn variable_name(self) -> String {
        let own = snake_case(self.name);
        let own = match own.strip_prefix("x_").filter(|rest| rest.starts_with(char::is_alphabetic))
        {
            Some(rest) => rest,
            None => &own,
        };
        let own = match own {
            "href" | "location" | "value" | "action" => "id",
            short if short.len() < 2 => "id",
            "e_tag" => "etag",
            name => name,
        };
        let is_bare = !own.contains('_') && Meaning::of(own) != Meaning::Plain;
        let nouns = Vec::from_iter(nouns(self.owner)).join("_");
        match singular(&snake_case(&nouns)) {
            owner if is_bare && !owner.is_empty() && owner != own => format!("{owner}_{own}"),
            _ => own.into(),
        }
    }
}

/// The last segment of a path that names a kind of thing.
pub fn collection(path: &str) -> &str {
    // A segment that was redacted names nothing.
    let mut stems =
        path.rsplit('/').map(|segment| segment.split(['.', ';']).next().unwrap_or(segment));
    stems
        .find(|stem| !stem.starts_with('~') && is_wording(stem) && noun(stem).is_some())
        .unwrap_or_default()
}

/// For a text that ends in `/products/edit/`: the id that follows is a product's.
pub fn collection_before_verb(text: &str) -> Option<&str> {
    let url = text.rsplit([' ', '"', '\'', '=', '(']).next()?;
    let (before, verb) = url.strip_suffix('/')?.rsplit_once('/')?;
    let path = PAGE_VERBS.has(verb).then(|| Address::of(before).path)?;
    Some(collection(path)).filter(|name| !name.is_empty())
}

/// A variable's name: ASCII, starting with a letter, and not too long to read.
pub fn snake_case(name: &str) -> String {
    let words = words(name).filter(|word| word.is_ascii() && word.len() <= 24 && !is_random(word));
    let words = words.skip_while(|word| word.starts_with(char::is_numeric));
    Vec::from_iter(words.take(5)).join("_").to_ascii_lowercase()
}

/// `name`, `name_2`, `name_3`… for the numbers from 1.
pub fn numbered(name: &str, number: usize) -> String {
    if number == 1 { name.into() } else { format!("{name}_{number}") }
}

/// The first of the [`numbered`] names that `claim` accepts.
pub fn distinct(name: &str, mut claim: impl FnMut(&str) -> bool) -> String {
    (1..).map(|number| numbered(name, number)).find(|name| claim(name)).unwrap_or_default()
}

fn noun(name: &str) -> Option<&str> {
    nouns(name).last()
}

fn nouns(name: &str) -> impl Iterator<Item = &str> {
    words(name).filter(|word| word.chars().all(char::is_alphabetic) && !FILLERS.has(word))
}
