//! What the surroundings of a text say about the values in it that have no telling name.

use regex::Regex;

use super::Format;
use crate::redact::field::Section;
use crate::redact::names::Meaning;
use crate::redact::runs::{find, one_of};
use crate::redact::topic::Topic;
use crate::{Category, Side};

#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// The text is as it was sent, so it holds no placeholders, whatever it looks like.
    pub is_raw: bool,
    pub is_response: bool,
    pub patterns: &'a [Regex],
    pub(in crate::redact) topic: Topic,
    /// Words under a secret's name are labels or messages here: a translation, or a client error.
    pub holds_labels: bool,
    pub(in crate::redact) expects: Expects,
    /// The text is about this kind of secret, so any value like a password may be one.
    pub subject: Option<Category>,
    pub(in crate::redact) prose: Prose,
    /// The text is a URL that works for whoever holds it.
    pub in_secret_link: bool,
    /// The text is the value of one cookie, which is hidden whatever it holds.
    pub in_cookie: bool,
}

/// Which random values may be the credential that this message carries.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::redact) enum Expects {
    #[default]
    Nothing,
    /// A request: any value like a password, if the call turns out to log in.
    Password,
    /// The answer to a login or a sign-up: tokens, but not ids.
    Token,
    /// The answer to a credential: tokens, and also UUIDs and `id`.
    TokenOrId,
}

/// Which words of running text are hidden. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::redact) enum Prose {
    None,
    /// Those that the words before them name, and strong passwords.
    #[default]
    Labelled,
    /// Random tokens, with no label.
    Tokens,
    /// Long hex too, which in structured text is nearly always a hash.
    Hex,
}

impl Context<'_> {
    /// `topic` and `sent_credential` sum up the sections of the request before this one.
    pub(in crate::redact) fn of(
        section: &Section,
        topic: Topic,
        status: Option<u16>,
        sent_credential: bool,
    ) -> Self {
        let is_response = section.side == Side::Response;
        let creates =
            !topic.logs_in() && topic.secret.is_none() && (topic.signs_up() || status == Some(201));
        let expects = match section.format {
            Format::Headers if !is_response => Expects::Nothing,
            _ if !is_response => Expects::Password,
            _ if sent_credential && !creates => Expects::TokenOrId,
            _ if sent_credential || topic.logs_in() => Expects::Token,
            _ => Expects::Nothing,
        };
        let prose = match section.format {
            Format::Url | Format::Headers => Prose::Labelled,
            Format::Text if topic.asks_for_id && is_response => Prose::Labelled,
            Format::Text | Format::Json => Prose::Hex,
            _ => Prose::Tokens,
        };
        Self {
            is_response,
            topic,
            holds_labels: topic.reads_labels || (is_response && matches!(status, Some(400..500))),
            expects,
            subject: topic.subject().filter(|_| section.is_body()),
            prose,
            ..Self::default()
        }
    }

    /// The context of what lies inside a value with this meaning.
    #[inline]
    pub(super) fn inside(mut self, meaning: Meaning, value: &str) -> Self {
        let has_words = self.prose > Prose::Labelled
            && find(value.as_bytes(), 0, |block| one_of(block, b" \n")).is_some();
        self.prose = self.prose.min(if has_words { Prose::Tokens } else { Prose::Labelled });
        self.in_secret_link = meaning == Meaning::SecretLink;
        match meaning {
            // RFC 6376, 3.6.1: the record of a public key.
            _ if value.starts_with("v=DKIM1;") => self.prose = Prose::None,
            Meaning::Plain => {}
            Meaning::Secret(category, condition)
                if condition.is_sure() && !category.is_personal() =>
            {
                self.subject = Some(category)
            }
            Meaning::Identifier | Meaning::BareId => {
                (self.expects, self.subject, self.prose) = (Expects::Nothing, None, Prose::None)
            }
            // The words of a title or a link are no credentials, even after a login.
            _ => (self.expects, self.subject) = (Expects::Nothing, None),
        }
        self
    }
}
