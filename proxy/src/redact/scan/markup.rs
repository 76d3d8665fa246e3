//! XML and HTML, read tag by tag. Nothing here needs the document to be well formed.

use super::context::Prose;
use super::page::Page;
use super::{Format, Guess, Scanner, Span, trimmed};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Condition::*, Meaning, Meaning::*, Member, Name, Names};
use crate::redact::runs::{equal, find, one_of};
use crate::redact::values::{is_formatted_id, is_hex, is_password_like};
use crate::redact::vocabulary::{CODE_ELEMENTS, FIELD_ELEMENTS, SECRET_TYPES, listed};
use crate::text::{is_opaque, is_random, is_uuid};

const SHORTEST_HIDDEN_TOKEN: usize = 10;

struct Attribute {
    name: Span,
    own: Name,
    value: Span,
}

struct Element {
    meaning: Meaning,
    member: Member,
}

/// What the attributes of a tag say about its value.
#[derive(Default)]
struct Description {
    named: Option<Meaning>,
    /// From a class or an id, which are seldom the value's own name.
    hinted: Option<Meaning>,
    /// The meaning of the `name` attribute, secret or not.
    field: Option<Meaning>,
    is_button: bool,
    is_hidden: bool,
}

impl Scanner<'_> {
    pub(super) fn read_markup(&mut self, range: Span, html: bool) {
        let (text, subject) = (&self.text[..range.end], self.context.subject);
        let (mut open, mut attributes) = (Vec::<Element>::new(), Vec::new());
        let mut page = Page::new(subject);
        // From `<name>pin</name>`, for the `<value>` that follows it.
        let mut from_sibling = None;
        // SOAP names the operation in the first element of its body.
        let mut names_operation = !html && !self.context.is_response;
        let mut at = range.start;
        while at < range.end {
            let tag = next_tag(text, at);
            let (meaning, member) =
                open.last().map_or((Plain, Member::Ordinary), |it| (it.meaning, it.member));
            let content = trimmed(text, at..tag);
            if !content.is_empty() {
                if member == Member::Name {
                    from_sibling = self.secret_named_by(content.clone());
                }
                self.note_topic(member, content.clone());
                self.read_page_text(meaning, content, &mut page);
            }
            let rest = &text[tag..];
            let until = |start: usize, closer: &str| {
                rest[start..].find(closer).map_or(range.end, |end| tag + start + end)
            };
            at = if rest.is_empty() {
                break;
            } else if rest.starts_with("<![CDATA[") {
                let end = until(9, "]]>");
                self.read_plain(meaning, tag + 9..end, true);
                end + 3
            } else if rest.starts_with("<!--") {
                let end = until(4, "-->");
                self.read_plain(Descriptive, trimmed(text, tag + 4..end), true);
                end + 3
            } else if rest.starts_with("</") {
                let end = next_byte(text, tag + 2, b'>');
                page.close(&text[tag + 2..end]);
                open.pop();
                end + 1
            } else {
                let (name, end) = read_tag(text, tag + 1, self.names, &mut attributes);
                let local = without_prefix(&text[name]);
                let own = self.names.get(local);
                let from_attributes = self.read_attributes(&attributes, local, html, &page);
                if CODE_ELEMENTS.has(local) {
                    let close = code_end(text, end, local);
                    self.read(end..close, Format::Code);
                    at = close;
                    open.push(Element { meaning: Plain, member: Member::Ordinary });
                    continue;
                }
                // HTML need not close its tags, so an element's meaning applies only to its first text.
                if html {
                    open.clear();
                }
                page.open(local, html);
                if names_operation && !rest.starts_with("<?") {
                    self.layers.topic.add(own);
                    self.note_topic(own.member, end..end);
                    names_operation = false;
                }
                names_operation |= local == "Body" && !self.context.is_response;
                if !text[..end].ends_with("/>")
                    && !rest.starts_with("<?")
                    && !rest.starts_with("<!")
                {
                    let named = from_attributes.or(from_sibling.take_if(|_| own.holds_value()));
                    let meaning = named.unwrap_or_else(|| element_meaning(meaning, own, html));
                    open.push(Element {
                        meaning,
                        member: if html { Member::Ordinary } else { own.member },
                    });
                }
                end
            };
        }
        self.context.subject = subject;
    }

    /// Reads a tag's attributes. Returns the meaning of its content, if one of them names it.
    fn read_attributes(
        &mut self,
        attributes: &[Attribute],
        element: &str,
        html: bool,
        page: &Page,
    ) -> Option<Meaning> {
        if attributes.is_empty() {
            return None;
        }
        let text = self.text;
        let Description { named, hinted, field, is_button, is_hidden } =
            self.describe(attributes, html);
        let is_field = FIELD_ELEMENTS.has(element);
        let mut named = named.or(hinted).map(|meaning| match meaning {
            _ if !is_button && (is_field || (named.is_some() && !html)) => meaning,
            Secret(category, condition)
                if condition.is_sure() && !is_button && !category.is_personal() =>
            {
                Secret(category, PasswordLike)
            }
            Secret(category, _) => Secret(category, Opaque),
            other => other,
        });
        let outer = if html { Plain } else { self.names.get(element).meaning };
        for &Attribute { ref name, own, ref value } in attributes {
            let meaning = match named {
                Some(meaning) if own.holds_value() => meaning,
                _ if own.holds_value() && is_hidden => field.unwrap_or(Plain),
                _ if own.holds_value() && is_field && html && !is_button => {
                    self.meaning_on_page(value.clone(), page)
                }
                _ if own.holds_value() || own.meaning.is_secret() => outer.member(own),
                // Links and class names often hold hashes, which are not credentials even after a login.
                _ if html => Descriptive,
                _ => own.meaning,
            };
            if html && own.holds_value() && is_password_like(&text[value.clone()]) {
                self.layers.add_form_value(self.layer, value.clone());
            }
            // Most of a page's attributes are styling, which has no words to read.
            let prose = self.context.prose;
            if html && matches!(&text[name.clone()], "class" | "style" | "id" | "d") {
                self.context.prose = Prose::None;
            }
            if !(is_hidden && own.holds_value()) {
                self.read_value(meaning, value.clone(), Escaping::Entity);
            } else if !self.read_decoded(value.clone(), Escaping::Entity, Format::Hidden(meaning)) {
                self.read_hidden_field(meaning, value.clone());
            }
            self.context.prose = prose;
        }
        named.take_if(|_| attributes.iter().any(|attribute| attribute.own.holds_value()));
        named
    }

    fn describe(&mut self, attributes: &[Attribute], html: bool) -> Description {
        let mut found = Description::default();
        for Attribute { name, own, value } in attributes {
            let (name, written) = (&self.text[name.clone()], &self.text[value.clone()]);
            let member = own.member;
            if name.eq_ignore_ascii_case("type") {
                found.is_button = listed("submit button checkbox radio", written);
                found.is_hidden = written.eq_ignore_ascii_case("hidden");
                if written.eq_ignore_ascii_case("password") || (!html && SECRET_TYPES.has(written))
                {
                    found.named = Some(Secret(Category::Password, Always));
                }
            } else if name.eq_ignore_ascii_case("class")
                || (html && name.eq_ignore_ascii_case("id"))
            {
                found.hinted = found.hinted.or(self.secret_named_by(value.clone()));
            } else if member == Member::SecretFlag && !html && written.eq_ignore_ascii_case("true")
            {
                found.named = Some(Secret(Category::Secret, Always));
            } else if member == Member::Name {
                found.field = self.names.get_if_name(written).map(|name| name.meaning);
                found.named = found.named.or(found.field.filter(|meaning| meaning.is_secret()));
            } else if !html
                && attributes.len() <= 2
                && !matches!(member, Member::Value | Member::Content)
            {
                found.hinted = found.hinted.or(self.secret_named_by(value.clone()));
            }
        }
        found
    }

    /// A random value in a hidden field is there to be sent back, as a token is. One that may be an
    /// id is hidden only once it has come back.
    pub(super) fn read_hidden_field(&mut self, meaning: Meaning, range: Span) {
        let value = &self.text[range.clone()];
        let is_word = value.len() >= SHORTEST_HIDDEN_TOKEN
            && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_short_token =
            is_word && value.contains(char::is_lowercase) && (is_hex(value) || is_random(value));
        match meaning {
            Identifier | BareId | Keep => {}
            Hash if is_opaque(value) => self.add_guess(range.clone(), Guess::RoundTrip),
            _ if is_uuid(value) || (is_formatted_id(value) && is_opaque(value)) => {
                self.add_guess(range.clone(), Guess::RoundTrip)
            }
            _ if is_short_token || is_opaque(value) => {
                self.add_guess(range.clone(), Guess::Secret(Category::Csrf))
            }
            _ => {}
        }
        self.read_plain(if meaning == Plain { Descriptive } else { meaning }, range, true);
    }
}

fn element_meaning(parent: Meaning, own: Name, html: bool) -> Meaning {
    match own.meaning {
        _ if !html => parent.member(own),
        // `<code>` and the like are HTML's own words.
        Secret(_, condition) if condition.is_sure() => own.meaning,
        _ => Plain,
    }
}

/// A `<` need not open one, as in `< 5`.
pub(super) fn has_tag(text: &str) -> bool {
    next_tag(text, 0) < text.len()
}

/// The next `<` that opens a tag, or the end.
fn next_tag(text: &str, from: usize) -> usize {
    let bytes = text.as_bytes();
    let opens = |&at: &usize| {
        bytes.get(at + 1).is_some_and(|next| {
            next.is_ascii_alphabetic() || !next.is_ascii() || b"/!?_".contains(next)
        })
    };
    let mut at = if bytes.get(from) == Some(&b'<') { from } else { next_byte(text, from, b'<') };
    while at < text.len() && !opens(&at) {
        at = next_byte(text, at + 1, b'<');
    }
    at
}

/// Where the next `byte` is, or the end.
#[inline]
fn next_byte(text: &str, from: usize, byte: u8) -> usize {
    find(text.as_bytes(), from, |block| equal(block, byte)).unwrap_or(text.len())
}

/// An element's name without its namespace.
fn without_prefix(name: &str) -> &str {
    name.bytes().rposition(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

fn code_end(text: &str, from: usize, element: &str) -> usize {
    let closes = |&at: &usize| {
        text.get(at + 2..at + 2 + element.len())
            .is_some_and(|name| name.eq_ignore_ascii_case(element))
    };
    let mut end_tags =
        memchr::memmem::find_iter(&text.as_bytes()[from..], "</").map(|at| from + at);
    end_tags.find(closes).unwrap_or(text.len())
}

/// Fills `attributes` from the tag whose name starts at `start`. Gives the name and the tag's end.
fn read_tag(
    text: &str,
    start: usize,
    names: &mut Names,
    attributes: &mut Vec<Attribute>,
) -> (Span, usize) {
    let bytes = text.as_bytes();
    let until = |from: usize, stop: fn(u8) -> bool| {
        from + bytes[from..].iter().position(|&byte| stop(byte)).unwrap_or(bytes.len() - from)
    };
    let name_at = |start: usize| {
        start..find(bytes, start, |block| one_of(block, b" \t\n\x0c\r>/=")).unwrap_or(bytes.len())
    };
    let is_text = |byte: u8| !byte.is_ascii_whitespace();
    attributes.clear();
    let element = name_at(start);
    let mut at = element.end;
    loop {
        at = until(at, |byte| !byte.is_ascii_whitespace() && byte != b'/');
        if bytes.get(at).is_none_or(|&byte| byte == b'>') {
            return (element, bytes.len().min(at + 1));
        }
        let name = name_at(at);
        at = until(name.end, is_text);
        if bytes.get(at) != Some(&b'=') {
            continue;
        }
        at = until(at + 1, is_text);
        let value = match bytes.get(at) {
            Some(&quote @ (b'"' | b'\'')) => {
                let end = next_byte(text, at + 1, quote);
                std::mem::replace(&mut at, bytes.len().min(end + 1)) + 1..end
            }
            _ => {
                let end = until(at, |byte| byte.is_ascii_whitespace() || byte == b'>');
                std::mem::replace(&mut at, end)..end
            }
        };
        attributes.push(Attribute { own: names.get(&text[name.clone()]), name, value });
    }
}
