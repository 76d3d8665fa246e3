//! How Hurl finds a node again in a later answer, where lists may be in another order.

use std::ops::Range;

use crate::analysis::body::{Format, Node};
use crate::hurl::write::{Condition, JsonPath, Probe, Query, Template, Value};

#[derive(Clone)]
pub enum Path {
    Json(JsonPath),
    Xml(Template),
}

/// Fields of a list's item, with values that no other item has all of.
pub type Selector<'a> = Vec<(Node<'a>, Value)>;

impl Path {
    pub fn root(format: Format) -> Self {
        if format == Format::Json { Self::Json(JsonPath::root()) } else { Self::Xml("/*".into()) }
    }

    pub fn member(&self, node: Node<'_>) -> Self {
        match self.clone() {
            Self::Json(path) => Self::Json(path.key(&node.name().into())),
            Self::Xml(mut path) => {
                if !node.xpath().is_empty() {
                    path.push_text(if path.segments().is_empty() { "" } else { "/" });
                    path.push_text(node.xpath());
                }
                Self::Xml(path)
            }
        }
    }

    /// The member of a JSON object under a key that holds variables, or else its only member.
    pub fn member_under(&self, key: Option<&Template>) -> Self {
        match (self.clone(), key) {
            (Self::Json(path), Some(key)) => Self::Json(path.key(key)),
            (Self::Json(path), None) => Self::Json(path.only_member()),
            (xml, _) => xml,
        }
    }

    pub fn item(&self, position: usize) -> Self {
        match self.clone() {
            Self::Json(path) => Self::Json(path.index(position)),
            Self::Xml(mut path) => {
                path.push_text(&format!("[{}]", position + 1));
                Self::Xml(path)
            }
        }
    }

    pub fn json_items(self, items: &Range<usize>) -> Self {
        match self {
            Self::Json(path) => Self::Json(path.slice(items)),
            xml => xml,
        }
    }

    pub fn item_where(&self, item: Node<'_>, selector: &Selector<'_>) -> Self {
        let equal = |(field, value): &(_, Value)| (*field, Condition::Equals(value.clone()));
        self.filtered(item, selector.iter().map(equal))
    }

    /// Filters the list on the field that each item has where `item` has `field`.
    pub fn items_where(&self, item: Node<'_>, field: Node<'_>, condition: &Condition) -> Self {
        self.filtered(item, [(field, condition.clone())].into_iter())
    }

    /// The field that each item has where `item` has `field`.
    pub fn in_every_item(&self, item: Node<'_>, field: Node<'_>) -> Self {
        match self.clone() {
            Self::Json(path) => Self::Json(path.every_item()).down(item, field),
            xml => xml.down(item, field),
        }
    }

    fn filtered<'a>(
        &self,
        item: Node<'_>,
        conditions: impl Iterator<Item = (Node<'a>, Condition)>,
    ) -> Self {
        let mut path = self.clone();
        let mut on_json = Vec::new();
        for (field, condition) in conditions {
            let start = match self {
                Self::Json(_) => Self::Json(JsonPath::item()),
                Self::Xml(_) => Self::Xml(Template::default()),
            };
            match (start.down(item, field), &mut path) {
                (Self::Json(field), _) => on_json.push((field, condition)),
                (Self::Xml(field), Self::Xml(path)) => {
                    path.push_text(if field.segments().is_empty() { "[." } else { "[" });
                    path.append(&field);
                    if let Condition::Equals(Value::String(text)) = &condition {
                        path.push_text("='");
                        path.append(text);
                        path.push_text("'");
                    }
                    path.push_text("]");
                }
                _ => {}
            }
        }
        match path {
            Self::Json(path) => Self::Json(path.items_where(&on_json)),
            xml => xml,
        }
    }

    /// From `item`, which this is the path of, to one of its descendants.
    fn down(self, item: Node<'_>, field: Node<'_>) -> Self {
        match field.parent().filter(|_| field.index > item.index) {
            Some(parent) => self.down(item, parent).member(field),
            None => self,
        }
    }

    /// The node itself, to be counted or found.
    pub fn node(self) -> Probe {
        match self {
            Self::Json(path) => Query::JsonPath(path).into(),
            Self::Xml(path) => Query::XPath(path).into(),
        }
    }

    pub fn value(self) -> Probe {
        self.through("string")
    }

    /// The result of an XPath function of the node. JSON needs none.
    pub fn through(self, function: &str) -> Probe {
        let Self::Xml(path) = self else { return self.node() };
        let mut call = Template::from(format!("{function}("));
        call.append(&path);
        call.push_text(")");
        Query::XPath(call).into()
    }
}
