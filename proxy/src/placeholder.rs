//! What stands in a secret's place: `~REDACTED.CATEGORY.SHAPE.TAG[.FLAG…]~`.
//!
//! It is made only of characters that no URL, JSON, XML or header escapes, so it reads the same at
//! every depth and survives any decoding. Recorded text that holds the opening marker is stored
//! with that marker closed at once (`~REDACTED.~`), which [`pieces`] turns back into text.

use std::fmt;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

pub(crate) const MARKER: &str = "~REDACTED.";
pub(crate) const ESCAPED_MARKER: &str = "~REDACTED.~";
const TAG_DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placeholder<'a> {
    pub category: Category,
    pub shape: Shape,
    pub tag: Tag,
    /// It was a JSON number. The stored JSON has quotes around the placeholder that were not sent.
    pub number: bool,
    /// The value was percent-encoded where it stood. Its tag is that of the decoded value.
    pub percent_encoded: bool,
    /// How a card number ends. PCI DSS lets these digits be stored and shown.
    pub last_four: Option<&'a str>,
    /// The variable that holds the value in the env file given to `watch --env`.
    pub variable: Option<&'a str>,
    /// A JWT's header and claims as they are written in the flags. [`Self::jwt`] decodes them.
    pub jwt_flags: Option<[&'a str; 2]>,
    /// What the value is the base64 of, as it is written in the flag. [`Self::base64_text`] decodes it.
    pub base64_flag: Option<&'a str>,
}

/// What a JSON Web Token says, as JSON text that may hold placeholders. The signature is not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jwt {
    pub header: String,
    pub claims: String,
}

/// Equal for equal secrets within one session, and meaningless outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Category {
    Password,
    ApiKey,
    Authorization,
    Cookie,
    Session,
    Csrf,
    Token,
    Secret,
    Email,
    Card,
    /// Other personal data, such as a social security number.
    Personal,
}

/// Enough to make a fake that passes the same format check. Passwords never show their length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Text,
    Jwt,
    Uuid,
    Email,
    Phone,
    PrivateKey,
    Digits(u16),
    Hex(u16),
    Opaque(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Secret(Placeholder<'a>),
}

/// Splits stored text into what was recorded and the placeholders between.
pub fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    located_pieces(text).map(|(_, piece)| piece)
}

fn located_pieces(mut text: &str) -> impl Iterator<Item = (Range<usize>, Piece<'_>)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (piece, length) = match find_marker(text) {
            _ if text.is_empty() => return None,
            None => (Piece::Text(text), text.len()),
            Some(0) if text.starts_with(ESCAPED_MARKER) => {
                (Piece::Text(MARKER), ESCAPED_MARKER.len())
            }
            Some(0) => match Placeholder::at_start(text) {
                Some((placeholder, length)) => (Piece::Secret(placeholder), length),
                None => (Piece::Text(MARKER), MARKER.len()),
            },
            Some(start) => (Piece::Text(&text[..start]), start),
        };
        text = &text[length..];
        end += length;
        Some((end - length..end, piece))
    })
}

/// Few texts hold a `~`, and looking for that byte is much quicker than for the whole marker.
fn find_marker(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'~', text.as_bytes()).find(|&at| text[at..].starts_with(MARKER))
}

impl<'a> Placeholder<'a> {
    /// The placeholder that is the whole of `text`.
    pub fn whole(text: &'a str) -> Option<Self> {
        let (placeholder, length) = Self::at_start(text)?;
        (length == text.len()).then_some(placeholder)
    }

    /// Each placeholder in `text`, with its place.
    pub fn all_in(text: &'a str) -> impl Iterator<Item = (Range<usize>, Self)> {
        located_pieces(text).filter_map(|(range, piece)| match piece {
            Piece::Secret(placeholder) => Some((range, placeholder)),
            Piece::Text(_) => None,
        })
    }

    pub fn occurs_in(text: &'a str) -> bool {
        Self::all_in(text).next().is_some()
    }

    /// `None` for other secrets, and for a JWT that is encrypted, very long or inside another.
    pub fn jwt(&self) -> Option<Jwt> {
        let [header, claims] = self.jwt_flags?.map(unescape_flag);
        Some(Jwt { header, claims })
    }

    /// For base64 of a user's name and a secret, that text with a placeholder for the secret.
    pub fn base64_text(&self) -> Option<String> {
        self.base64_flag.map(unescape_flag)
    }

    pub(crate) fn at_start(text: &'a str) -> Option<(Self, usize)> {
        let (inner, _) = text.strip_prefix(MARKER)?.split_once('~')?;
        let mut fields = inner.split('.');
        let mut placeholder = Self {
            category: Category::from_label(fields.next()?)?,
            shape: Shape::from_label(fields.next()?)?,
            tag: Tag(u64::from_str_radix(fields.next()?, 16).ok()?),
            number: false,
            percent_encoded: false,
            last_four: None,
            variable: None,
            jwt_flags: None,
            base64_flag: None,
        };
        while let Some(flag) = fields.next() {
            match flag {
                "n" => placeholder.number = true,
                "p" => placeholder.percent_encoded = true,
                "jwt" => placeholder.jwt_flags = Some([fields.next()?, fields.next()?]),
                "b64" => placeholder.base64_flag = Some(fields.next()?),
                _ if let Some(digits) = flag.strip_prefix("ends-") => {
                    (digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit()))
                        .then_some(())?;
                    placeholder.last_four = Some(digits);
                }
                _ => placeholder.variable = Some(flag.strip_prefix("env-")?),
            }
        }
        Some((placeholder, MARKER.len() + inner.len() + 1))
    }

    pub(crate) fn write(&self, out: &mut String) {
        let (shape, length) = self.shape.label();
        out.push_str(MARKER);
        out.push_str(self.category.label());
        out.push('.');
        out.push_str(shape);
        if let Some(length) = length {
            out.push_str(itoa::Buffer::new().format(length));
        }
        out.push('.');
        let digit = |place: usize| b"0123456789abcdef"[(self.tag.0 >> (4 * place)) as usize % 16];
        out.extend((0..TAG_DIGITS).rev().map(|place| char::from(digit(place) % 128)));
        if self.number {
            out.push_str(".n");
        }
        if self.percent_encoded {
            out.push_str(".p");
        }
        if let Some(digits) = self.last_four {
            out.extend([".ends-", digits]);
        }
        if let Some(variable) = self.variable {
            out.extend([".env-", variable]);
        }
        if let Some([header, claims]) = self.jwt_flags {
            out.extend([".jwt.", header, ".", claims]);
        }
        if let Some(text) = self.base64_flag {
            out.extend([".b64.", text]);
        }
        out.push('~');
    }
}

/// Percent-encoding with `_` for `%`, which leaves only characters that a flag may hold.
pub(crate) fn escape_flag(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    let mut flag = String::with_capacity(text.len() * 2);
    for piece in utf8_percent_encode(text, ESCAPED) {
        match piece.strip_prefix('%') {
            Some(digits) => flag.extend(["_", digits]),
            None => flag.push_str(piece),
        }
    }
    flag
}

fn unescape_flag(flag: &str) -> String {
    percent_decode_str(&flag.replace('_', "%")).decode_utf8_lossy().into_owned()
}

impl fmt::Display for Placeholder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

impl Tag {
    pub(crate) fn from_hash(hash: u64) -> Self {
        Self(hash >> (64 - TAG_DIGITS * 4))
    }
}

impl Category {
    const ALL: [Self; 11] = [
        Self::Password,
        Self::ApiKey,
        Self::Authorization,
        Self::Cookie,
        Self::Session,
        Self::Csrf,
        Self::Token,
        Self::Secret,
        Self::Email,
        Self::Card,
        Self::Personal,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::ApiKey => "api_key",
            Self::Authorization => "authorization",
            Self::Cookie => "cookie",
            Self::Session => "session",
            Self::Csrf => "csrf",
            Self::Token => "token",
            Self::Secret => "secret",
            Self::Email => "email",
            Self::Card => "card",
            Self::Personal => "personal",
        }
    }

    /// Data about a person, as opposed to a credential: a fake can stand in for it.
    pub fn is_personal(self) -> bool {
        matches!(self, Self::Email | Self::Card | Self::Personal)
    }

    fn from_label(label: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|category| category.label() == label)
    }
}

impl Shape {
    fn label(self) -> (&'static str, Option<u16>) {
        match self {
            Self::Text => ("text", None),
            Self::Jwt => ("jwt", None),
            Self::Uuid => ("uuid", None),
            Self::Email => ("email", None),
            Self::Phone => ("phone", None),
            Self::PrivateKey => ("pem", None),
            Self::Digits(length) => ("digits", Some(length)),
            Self::Hex(length) => ("hex", Some(length)),
            Self::Opaque(length) => ("opaque", Some(length)),
        }
    }

    fn from_label(label: &str) -> Option<Self> {
        let name = label.trim_end_matches(|c: char| c.is_ascii_digit());
        let length = label[name.len()..].parse().ok();
        let sized = [Self::Digits, Self::Hex, Self::Opaque].map(|shape| shape(length.unwrap_or(0)));
        [Self::Text, Self::Jwt, Self::Uuid, Self::Email, Self::Phone, Self::PrivateKey]
            .into_iter()
            .chain(sized)
            .find(|shape| shape.label() == (name, length))
    }
}
