//! The fields that a request sends, and which of them name the record that it writes.

use std::sync::LazyLock;

use entroping_proxy::text::words;
use entroping_proxy::{Body, Category, PartContent, Placeholder};
use regex::Regex;

use crate::analysis::body::parts::form_field;
use crate::analysis::body::{Document, Format, Kind, Node};
use crate::analysis::effect::action;
use crate::analysis::flow::Step;
use crate::analysis::naming::{FieldContext, singular};
use crate::analysis::vocabulary::{
    ACCOUNTS, CLIENT_DRAWN, FIELD_PREFIXES, GOODS, IDENTIFIERS, LINKS, PAIR_NAMES, RECORD_CODES,
    RECORD_NAMES, TITLES, USER_NAMES,
};

pub struct Field {
    pub name: String,
    pub value: String,
    /// The object that it stands in, unless that is the record itself.
    owner: Option<String>,
}

/// The words of a request that say what kind of record it is about.
pub struct Subject<'a> {
    step: &'a Step,
    words: Vec<String>,
}

pub fn fields(step: &Step) -> Vec<Field> {
    let (request, document) = (step.request(), Document::of(step.request()));
    let flat = |(name, value)| Field { name, value, owner: None };
    match &request.body {
        Body::Multipart { parts, .. } => Vec::from_iter(parts.iter().filter_map(|part| {
            let (PartContent::Text(text), None) = (&part.content, &part.filename) else {
                return None;
            };
            Some(flat((part.name.clone(), text.clone())))
        })),
        Body::Text { text, .. } if document.format == Format::Form => {
            text.split('&').filter_map(form_field).map(flat).collect()
        }
        // iCalendar and vCard (RFC 5545, RFC 6350).
        Body::Text { text, .. } if text.starts_with("BEGIN:V") => {
            let uids = text.lines().filter_map(|line| line.strip_prefix("UID:"));
            uids.map(|uid| flat(("uid".into(), uid.into()))).collect()
        }
        _ => document.nodes().filter(|it| it.is_scalar()).flat_map(members).collect(),
    }
}

/// Whether a field of this name heads or names the object that it stands in.
pub fn names_record(field: &str) -> bool {
    [&TITLES, &RECORD_NAMES, &RECORD_CODES, &USER_NAMES, &IDENTIFIERS]
        .iter()
        .any(|it| it.end(field))
}

impl<'a> Subject<'a> {
    pub fn of(step: &'a Step) -> Self {
        let action = action(step);
        Self { step, words: words(&step.collection).chain(words(&action)).map(singular).collect() }
    }

    pub fn is_named_by(&self, field: &Field) -> bool {
        TITLES.end(&field.name) && field.owner.as_deref().is_none_or(|it| self.has(it))
            || self.own_word(field).is_some_and(|it| RECORD_NAMES.has(it))
    }

    /// Whether the record is itself a link, such as a bookmark, and this field has its address.
    pub fn is_link_in(&self, field: &Field) -> bool {
        field.value.contains("://")
            && self.own_word(field).is_some_and(|it| LINKS.has(it))
            && LINKS.iter().any(|kind| self.has(kind))
    }

    /// For a request that creates the record.
    pub fn is_coded_by(&self, field: &Field) -> bool {
        let is_any_of =
            |kinds: &crate::analysis::vocabulary::Words| kinds.iter().any(|kind| self.has(kind));
        let body = self.step.request().body.text().unwrap_or_default();
        let signs_up = || {
            Placeholder::all_in(body)
                .any(|it| matches!(it.1.category, Category::Password | Category::Email))
        };
        match self.own_word(field) {
            Some(word) if word.eq_ignore_ascii_case("sku") => is_any_of(&GOODS),
            Some(word) if RECORD_CODES.has(word) || IDENTIFIERS.has(word) => true,
            _ if CLIENT_DRAWN.end(&field.name) => field.value.len() >= 16,
            _ => {
                let is_login_name = field.name.to_lowercase().ends_with("login")
                    || field.name.to_lowercase().replace(['_', '-', ']'], "").ends_with("username");
                is_login_name && (signs_up() || is_any_of(&ACCOUNTS))
            }
        }
    }

    /// The last word of a field's name, unless the field is another record's: the `name` of
    /// `tag-name` in a call that adds a tag, but not of `first_name` or `category.name`.
    fn own_word<'f>(&self, field: &'f Field) -> Option<&'f str> {
        let (before, last) = words(&field.name).fold(("", ""), |(_, last), word| (last, word));
        let (before, last) = match last.strip_suffix("name") {
            Some(start) if !start.is_empty() => (start, "name"),
            _ => (before, last),
        };
        let is_own = before.len() < 2 || FIELD_PREFIXES.has(before) || self.has(before);
        // An `alertname` is the alert's, even among its `labels`.
        let is_said_own = before.len() >= 2 && self.has(before);
        (is_said_own || is_own && field.owner.as_deref().is_none_or(|it| self.has(it)))
            .then_some(last)
    }

    fn has(&self, name: &str) -> bool {
        words(name).map(singular).any(|noun| self.words.iter().any(|it| it.ends_with(&noun)))
    }
}

/// One field, or the arguments that are written into a GraphQL query.
fn members(node: Node<'_>) -> Vec<Field> {
    static ARGUMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)\s*:\s*"([^"\\]+)""#).expect("it is fixed"));
    if node.name() == "query" && node.value().contains('{') {
        let field = |it: regex::Captures<'_>| Field {
            name: it[1].into(),
            value: it[2].into(),
            owner: None,
        };
        return ARGUMENT.captures_iter(node.value()).map(field).collect();
    }
    let is_nested = node.ancestors().nth(1).is_some();
    if is_nested
        && PAIR_NAMES.has(node.name())
        && node.parent().is_some_and(|pair| pair.member("value").is_some())
    {
        return Vec::new();
    }
    // XML-RPC wraps each value in its type.
    let pair_value = node.parent().filter(|it| it.name() == "value").unwrap_or(node);
    let label = pair_value.label().filter(|_| is_nested);
    let is_envelope = |it: Node<'_>| it.kind() == Kind::List || it.children().nth(1).is_none();
    let is_in_record = label.is_some() || node.ancestors().skip(1).all(is_envelope);
    let owner = Some(FieldContext::of(node, "").owner).filter(|it| !it.is_empty() && !is_in_record);
    let (name, value) = (label.unwrap_or(node.name()).into(), node.value().into());
    vec![Field { name, value, owner: owner.map(String::from) }]
}
