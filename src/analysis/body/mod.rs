//! A body as a tree of named values, so that each use of a body is written once for JSON, XML and
//! HTML.

mod html;
mod json;
mod mixed;
mod page;
pub mod parts;
mod script_data;
mod selector;
mod table;
mod xhtml;
mod xml;

pub use html::TITLE;
pub use mixed::mixed_content;
pub use page::{Cell, Control, Page, TEXT_STEPS};
pub use script_data::{ScriptMember, script_records};
pub use selector::{is_quotable, selector};
pub use table::{ROWS, Table};

use std::ops::Range;

use entroping_proxy::{Body, Message};

use super::ValueKey;
use super::vocabulary::{PAIR_NAMES, PAIR_VALUES};

/// A body that nests deeper is taken for plain text. Hurl's own JSON reader stops at twice this.
const DEEPEST: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    Json,
    Xml,
    Html,
    /// `application/x-www-form-urlencoded`. It has [`parts::form_field`]s and no tree.
    Form,
    /// Anything else. Its tree is empty.
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object,
    /// In XML, the siblings that share a name.
    List,
    String,
    Number,
    Bool,
    Null,
}

impl Kind {
    /// As JSON Schema names it.
    pub fn json_type(self) -> &'static str {
        match self {
            Self::Object => "object",
            Self::List => "array",
            Self::String => "string",
            Self::Number => "number",
            Self::Bool => "boolean",
            Self::Null => "null",
        }
    }
}

/// Nodes lie in document order, with all their text in one buffer.
#[derive(Default)]
pub struct Document {
    pub format: Format,
    text: String,
    items: Vec<Item>,
    pub page: Option<Box<Page>>,
}

struct Item {
    kind: Kind,
    /// A later member of its JSON object has the same key, and readers take that one.
    is_shadowed: bool,
    parent: u32,
    /// One past its last descendant.
    end: u32,
    path_key: ValueKey,
    name: Span,
    xpath: Span,
    value: Span,
    name_source: Span,
    value_source: Span,
}

type Span = Range<u32>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    pub index: u32,
}

/// A node to be added.
#[derive(Default)]
struct NewNode<'a> {
    name: &'a str,
    xpath: &'a str,
    value: &'a str,
    name_source: Range<usize>,
    value_source: Range<usize>,
}

impl Document {
    /// JSON is known by its text, as servers often mislabel it. HTML is known by its label, and
    /// XHTML by its root.
    pub fn of(message: &Message) -> Self {
        let Body::Text { text, cut: false, .. } = &message.body else { return Self::default() };
        let media_type = message.headers.media_type().unwrap_or_default();
        let parsed = match text.trim_start().bytes().next() {
            _ if media_type.ends_with("json") => json::parse(text),
            Some(b'{' | b'[') => json::parse(text),
            _ if media_type.ends_with("urlencoded") => Some(Self::new(Format::Form, 0)),
            _ if media_type == "text/html" && text.contains('<') => Some(html::parse(text)),
            Some(b'<') if media_type.ends_with("xml") || !media_type.starts_with("text/") => {
                xhtml::parse(text).or_else(|| xml::parse(text))
            }
            _ => None,
        };
        let mut document = parsed.unwrap_or_default();
        document.items.shrink_to_fit();
        document
    }

    pub fn of_json(text: &str) -> Self {
        json::parse(text).unwrap_or_default()
    }

    pub fn of_html(text: &str) -> Self {
        html::parse(text)
    }

    pub fn root(&self) -> Option<Node<'_>> {
        (!self.items.is_empty()).then(|| self.node(0))
    }

    /// A page has it as the first node below its root.
    pub fn title(&self) -> Option<Node<'_>> {
        self.root()?.children().next().filter(|it| it.xpath() == TITLE)
    }

    pub fn node(&self, index: u32) -> Node<'_> {
        Node { document: self, index }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.items.len() as u32).map(|index| self.node(index))
    }

    fn new(format: Format, capacity: usize) -> Self {
        Self { format, text: String::with_capacity(capacity), ..Self::default() }
    }

    /// `parent` means nothing for the first node. Call [`Self::close`] after a node's descendants.
    fn add(&mut self, parent: u32, kind: Kind, new: NewNode<'_>) -> u32 {
        let index = self.items.len() as u32;
        let above =
            self.items.get(parent as usize).map_or(ValueKey::default(), |item| item.path_key);
        let [name, xpath, value] = [new.name, new.xpath, new.value].map(|text| {
            let start = self.text.len() as u32;
            self.text.push_str(text);
            start..self.text.len() as u32
        });
        let [name_source, value_source] =
            [new.name_source, new.value_source].map(|at| at.start as u32..at.end as u32);
        let (path_key, end) = (above.with(ValueKey::of(new.name)), index + 1);
        let item = Item {
            kind,
            is_shadowed: false,
            parent,
            end,
            path_key,
            name,
            xpath,
            value,
            name_source,
            value_source,
        };
        self.items.push(item);
        index
    }

    fn close(&mut self, index: u32) {
        self.items[index as usize].end = self.items.len() as u32;
    }
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        self.item().kind
    }

    pub fn is_shadowed(self) -> bool {
        [self].into_iter().chain(self.ancestors()).any(|node| node.item().is_shadowed)
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self.kind(), Kind::Object | Kind::List)
    }

    /// An item has its list's name.
    pub fn name(self) -> &'a str {
        &self.document.text[widen(&self.item().name)]
    }

    /// Decoded; a number keeps its spelling.
    pub fn value(self) -> &'a str {
        &self.document.text[widen(&self.item().value)]
    }

    /// In XML the XPath step from its parent, and in HTML its [`Self::xpaths`].
    pub fn xpath(self) -> &'a str {
        &self.document.text[widen(&self.item().xpath)]
    }

    /// Equal for nodes that have the same names above them, in any tree.
    pub fn path_key(self) -> ValueKey {
        self.item().path_key
    }

    /// Where a JSON key is in the body, inside its quotes. Empty for any other node.
    pub fn name_source(self) -> Range<usize> {
        widen(&self.item().name_source)
    }

    /// Where a scalar of JSON or XML is in the body, inside a string's quotes.
    pub fn value_source(self) -> Range<usize> {
        widen(&self.item().value_source)
    }

    /// The name that a neighbour gives it, where names and values come in pairs.
    pub fn label(self) -> Option<&'a str> {
        let pairs = self.ancestors().take(2).filter(|_| PAIR_VALUES.has(self.name()));
        let mut neighbours = pairs.flat_map(|pair| pair.children().take(3));
        neighbours.find(|it| PAIR_NAMES.has(it.name())).map(Self::value)
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| self.document.node(self.item().parent))
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let at = move |index| (index < self.item().end).then(|| self.document.node(index));
        std::iter::successors(at(self.index + 1), move |child| at(child.item().end))
            .filter(|child| !child.item().is_shadowed)
    }

    pub fn member(self, name: &str) -> Option<Self> {
        self.children().find(|child| self.kind() == Kind::Object && child.name() == name)
    }

    pub fn descendants(self) -> impl ExactSizeIterator<Item = Self> {
        (self.index + 1..self.item().end).map(move |index| self.document.node(index))
    }

    fn item(self) -> &'a Item {
        &self.document.items[self.index as usize]
    }
}

fn widen(span: &Span) -> Range<usize> {
    span.start as usize..span.end as usize
}
