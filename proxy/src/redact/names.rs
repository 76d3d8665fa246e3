//! What a name says: about its value, about its siblings, and about the call whose route it is in.

mod built_in;

use foldhash::HashMap;

use self::Condition::*;
use self::Meaning::*;
use self::built_in::{LowerName, action_of, built_in_meaning, member_of};
use super::public::{is_label, is_message};
use super::rules::Rules;
use super::runs::packed;
use super::values::{
    has_long_token, is_bare_token, is_composite_key, is_digit_code, is_encoded_words,
    is_password_like, is_personal_number, is_random_word, is_strong_password,
};
use super::vocabulary::{FILLER_WORDS, URL_WORDS};
use crate::Category;
use crate::text::is_opaque;

// Real APIs have a few hundred names. Ids used as keys would grow the cache without end.
const CACHED_NAMES: usize = 8192;
// Only the end of a longer name is read, since that part describes the value.
const LONGEST_NAME: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// The name says nothing, so the context decides.
    Plain,
    Descriptive,
    Identifier,
    /// `id` alone: an identifier, though some logins return the session under it.
    BareId,
    /// `hash`: an identifier, though logins and forms also send credentials under it.
    Hash,
    /// A URL that works for whoever holds it, such as `invite_url`.
    SecretLink,
    /// The policy says to store it.
    Keep,
    Secret(Category, Condition),
}

/// What a value under a secret name must look like to be hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Always,
    NotLabel,
    /// A short number, or else like a password.
    Code,
    PasswordLike,
    Opaque,
    /// Random throughout, as no name, id or path is.
    BareToken,
    /// An identity, account or telephone number.
    Number,
}

/// What a member does in its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Member {
    Ordinary,
    /// Its value may name a sibling, as `name` does in `{"name": "pin", "value": 1234}`.
    Name,
    Value,
    /// Like `Value`, under a vaguer name such as `data`.
    Content,
    /// If true, the sibling value is secret: `"sensitive": true`.
    SecretFlag,
    /// `kty`, which makes its object a JSON Web Key.
    KeyType,
    PrivateKeyPart,
    PublicKeyPart,
    /// It lists the columns of a table.
    Headings,
    /// Its value is the RPC method.
    Method,
    /// `jsonrpc` or `methodCall`, which opens a call with unnamed parameters.
    RpcMarker,
    /// It says who logs in.
    User,
}

/// What a route's segment or an RPC method says that the call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Other,
    LogIn,
    SignUp,
    FollowLink,
    ListLinks,
    ReadLabels,
    UseSecrets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name {
    pub meaning: Meaning,
    pub member: Member,
    pub action: Action,
    pub is_one_word: bool,
    /// One or two letters, other than the `v` of a version and the `q` of a query.
    pub is_short: bool,
    /// It adds nothing to the name of its parent, as `new` in `{"password": {"new": …}}`.
    pub is_filler: bool,
    /// It is short and plain enough to be taken for a name where it stands as a value.
    pub may_be_name: bool,
}

#[derive(Clone, Default)]
pub(super) struct Names {
    secret: Vec<String>,
    keep: Vec<String>,
    /// By `short_key`, which is quicker to hash and to compare than text.
    short_cache: HashMap<u128, Name>,
    long_cache: HashMap<Box<str>, Name>,
}

impl Condition {
    pub fn holds(self, value: &str) -> bool {
        match self {
            Always => true,
            NotLabel => !is_label(value) && !is_message(value),
            Code => is_digit_code(value) || is_password_like(value),
            PasswordLike => is_password_like(value),
            Opaque if is_opaque(value) => !is_encoded_words(value) && !is_composite_key(value),
            Opaque => is_strong_password(value) || has_long_token(value) || is_random_word(value),
            BareToken => is_bare_token(value) || is_strong_password(value),
            Number => is_personal_number(value),
        }
    }

    /// Whether the name means a secret by itself, unlike `key` or `token_type`.
    pub fn is_sure(self) -> bool {
        !matches!(self, Opaque | BareToken)
    }
}

impl Meaning {
    /// The meaning of a member of an object whose own meaning is `self`.
    #[inline]
    pub fn member(self, member: Name) -> Self {
        match (self, member.meaning) {
            (Plain, own) => own,
            (Secret(..), Plain) if member.holds_value() || member.is_filler => self,
            (Secret(_, Always | NotLabel), Secret(category, Opaque)) if member.is_one_word => {
                Secret(category, NotLabel)
            }
            (_, own) => self.inside(own),
        }
    }

    /// The meaning of a value that means `own` by its name, and lies inside one that means `self`.
    pub fn inside(self, own: Self) -> Self {
        use Category::{Cookie, Password, Session, Token};
        match (self, own) {
            (_, Secret(..)) | (Secret(_, Number), _) => own,
            (Secret(Category::Personal, Always), Plain | BareId) => {
                Secret(Category::Personal, Number)
            }
            (Keep, _) | (Secret(Cookie, _), Plain) => self,
            (Secret(category, Opaque | BareToken), Plain) => Secret(category, BareToken),
            (Secret(category @ (Session | Category::Card), _), Plain) => Secret(category, Opaque),
            (Secret(category, _), Plain) => Secret(category, PasswordLike),
            (Secret(category @ Session, NotLabel) | Secret(category @ Token, Always), BareId) => {
                Secret(category, Opaque)
            }
            (Secret(category @ (Password | Category::Secret), Always), Descriptive | Hash) => {
                Secret(category, BareToken)
            }
            (Descriptive, BareId) => Identifier,
            _ => own,
        }
    }

    /// For a name that stands apart from the value, and so may not be its name at all.
    pub fn unless_label(self) -> Self {
        match self {
            Secret(Category::Personal, Always) => Secret(Category::Personal, Number),
            Secret(category, Always) => Secret(category, NotLabel),
            other => other,
        }
    }

    pub fn is_secret(self) -> bool {
        matches!(self, Secret(..))
    }
}

impl Name {
    pub fn holds_name(self) -> bool {
        self.member == Member::Name
    }

    pub fn holds_value(self) -> bool {
        matches!(self.member, Member::Value | Member::Content)
    }
}

impl Names {
    pub fn new(rules: &Rules) -> Self {
        let joined =
            |names: &[String]| names.iter().map(|name| LowerName::of(name).joined).collect();
        Self { secret: joined(&rules.names), keep: joined(&rules.keep), ..Self::default() }
    }

    #[inline]
    pub fn get(&mut self, name: &str) -> Name {
        self.recall(name).unwrap_or_else(|| self.remember(name))
    }

    /// For a value that may itself be a name, as in `"name": "DB_PASSWORD"`.
    #[inline]
    pub fn get_if_name(&mut self, value: &str) -> Option<Name> {
        match self.recall(value) {
            Some(known) => known.may_be_name.then_some(known),
            // Most such values are ids and titles, which would only churn the cache.
            None => may_be_name(value).then(|| self.remember(value)),
        }
    }

    /// The secret meaning of a value that is itself a name, as in `"name": "DB_PASSWORD"`.
    pub fn secret_named(&mut self, value: &str) -> Option<Meaning> {
        self.get_if_name(value).map(|name| name.meaning).filter(|meaning| meaning.is_secret())
    }

    #[inline(always)]
    fn recall(&self, name: &str) -> Option<Name> {
        match short_key(name) {
            Some(key) => self.short_cache.get(&key).copied(),
            None if name.len() <= LONGEST_NAME => self.long_cache.get(name).copied(),
            None => None,
        }
    }

    #[inline(never)]
    fn remember(&mut self, name: &str) -> Name {
        let classified = self.classify(name);
        if self.short_cache.len() + self.long_cache.len() == CACHED_NAMES {
            self.short_cache.clear();
            self.long_cache.clear();
        }
        if let Some(key) = short_key(name) {
            self.short_cache.insert(key, classified);
        } else if name.len() <= LONGEST_NAME {
            self.long_cache.insert(name.into(), classified);
        }
        classified
    }

    pub fn classify(&self, name: &str) -> Name {
        let lower = LowerName::of(
            &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..],
        );
        let (words, joined) = (lower.words(), &lower.joined);
        let last = words.last().copied().unwrap_or_default();
        let is_listed = !self.secret.is_empty()
            && (0..words.len()).any(|start| self.secret.contains(&words[start..].concat()));
        let action = action_of(&words, joined);
        let is_url = URL_WORDS.has_lower(last);
        let meaning = match built_in_meaning(&words, joined) {
            _ if self.keep.contains(joined) => Keep,
            _ if is_listed => Secret(Category::Secret, Always),
            // RFC 6455, 4.1: the handshake's key only proves that the server read the request.
            _ if joined == "secwebsocketkey" => Identifier,
            // Some APIs issue a key that is then sent as the user name.
            _ if joined == "username" => Secret(Category::ApiKey, BareToken),
            Plain | Descriptive | Secret(_, BareToken)
                if is_url
                    && matches!(action, Action::FollowLink | Action::ListLinks | Action::LogIn) =>
            {
                SecretLink
            }
            meaning => meaning,
        };
        let is_one_word = words.len() == 1;
        Name {
            meaning,
            member: member_of(joined, last),
            action,
            is_one_word,
            is_short: joined.len() <= 2 && !matches!(joined.as_str(), "v" | "q"),
            is_filler: is_one_word && FILLER_WORDS.has_lower(last),
            may_be_name: may_be_name(name),
        }
    }
}

/// A name of under sixteen bytes, and its length, as one number.
#[inline]
fn short_key(name: &str) -> Option<u128> {
    (name.len() < 16).then(|| packed(name.as_bytes()) | (name.len() as u128) << 120)
}

fn may_be_name(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().map(|it| u8::from(test(&it))).sum::<u8>();
    (2..=LONGEST_NAME).contains(&value.len())
        && count(u8::is_ascii_digit) <= 4
        && count(u8::is_ascii_whitespace) <= 2
}

#[cfg(test)]
mod tests;
