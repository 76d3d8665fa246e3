//! Decides on the values that no name gave away, once the whole exchange has been scanned.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::field::Section;
use super::scan::{Guess, Layers};
use super::secrets::Secrets;
use super::topic::Topic;
use super::values::{is_bare_token, is_distinctive, is_password_like, is_random_word};
use super::vocabulary::QR_CODE_WORDS;

use crate::{Category, Place, Placeholder, Side};

/// What an exchange as a whole says about the guesses in it.
pub(super) struct Evidence<'a> {
    scans: Vec<(&'a Section<'a>, &'a Layers)>,
    /// The call logs in or sets a secret, and none of its fields is named as a password.
    lacks_password: bool,
    topic: Topic,
    /// The response has a field that is named as a credential.
    issues_credential: bool,
    sent: OnceCell<HashSet<&'a str>>,
    ids: OnceCell<HashSet<&'a str>>,
    may_show_qr_code: OnceCell<bool>,
}

impl<'a> Evidence<'a> {
    pub fn new(sections: &'a [Section], layers: &'a [Layers], topic: Topic) -> Self {
        let scans: Vec<_> = sections.iter().zip(layers).collect();
        let names = |side, in_body: bool, test: fn(Category, &str) -> bool| {
            let mut own = scans
                .iter()
                .filter(|(section, _)| section.side == side && section.is_body() == in_body);
            own.any(|(section, layers)| {
                let text = section.text();
                layers
                    .named_findings()
                    .any(|(finding, category)| test(category, layers.value(text, finding)))
                    || Placeholder::all_in(text)
                        .any(|(range, stored)| test(stored.category, &text[range]))
            })
        };
        let issues_credential = names(Side::Response, true, |category, _| is_credential(category));
        let starts_session = || {
            names(Side::Response, false, |category, value| {
                is_credential(category) && is_distinctive(value, category, false)
            })
        };
        let logs_in =
            topic.logs_in() || (topic.names_user && (issues_credential || starts_session()));
        let has_password = || {
            let in_url = || {
                let mut urls = scans.iter().filter(|(section, _)| section.place == Place::Url);
                urls.any(|(_, layers)| layers.named_findings().any(|it| it.1 == Category::Password))
            };
            names(Side::Request, true, |category, _| category == Category::Password) || in_url()
        };
        Self {
            lacks_password: topic.subject().is_some() || (logs_in && !has_password()),
            topic,
            issues_credential,
            scans,
            sent: OnceCell::new(),
            ids: OnceCell::new(),
            may_show_qr_code: OnceCell::new(),
        }
    }

    /// The category to hide a value as, or `None` if it stays.
    pub fn judge(
        &self,
        guess: Guess,
        value: &str,
        section: &Section,
        secrets: &mut Secrets,
    ) -> Option<Category> {
        let category = match guess {
            Guess::Secret(category) => category,
            Guess::Picture => return self.may_show_qr_code().then_some(Category::Secret),
            Guess::IdOrToken if self.issues_credential => return None,
            Guess::IdOrToken => Category::Token,
            // Many RPC services take the password or the session anew with every call.
            Guess::Password if self.topic.is_rpc && is_random_word(value) => Category::Password,
            // A login form carries its CSRF value, under whatever name.
            Guess::Password
                if self.topic.logs_in()
                    && section.is_body()
                    && value.len() >= 32
                    && is_bare_token(value)
                    && !self.lacks_password =>
            {
                Category::Csrf
            }
            Guess::Password if !self.lacks_password || !is_password_like(value) => return None,
            Guess::Password if section.place == Place::Url && !self.topic.names_user => {
                return None;
            }
            Guess::Password if secrets.is_form_value(value) => return None,
            Guess::Password => Category::Password,
            Guess::RoundTrip if section.side == Side::Request => {
                return secrets.was_offered(value).then_some(Category::Token);
            }
            Guess::RoundTrip => Category::Token,
        };
        // A value that is an id here, or that passed in the clear before, is not a new credential.
        let word = longest_word(value);
        if secrets.stored.find(value).is_some()
            || self.ids().contains(value)
            || (section.side == Side::Response && self.sent().contains(word))
        {
            return None;
        }
        if guess == Guess::RoundTrip {
            secrets.offer(value);
            return None;
        }
        Some(category)
    }

    /// The response gives a secret, or the exchange speaks of one-time passwords or QR codes.
    fn may_show_qr_code(&self) -> bool {
        *self.may_show_qr_code.get_or_init(|| {
            let mut all_words = self.scans.iter().flat_map(|(section, _)| words(section.text()));
            self.issues_credential || all_words.any(|word| QR_CODE_WORDS.has(word))
        })
    }

    fn sent(&self) -> &HashSet<&'a str> {
        self.sent.get_or_init(|| {
            let request = self.scans.iter().filter(|(section, _)| section.side == Side::Request);
            let texts = request.flat_map(|&(section, layers)| layers.texts(section.text()));
            texts.flat_map(|(_, text)| words(text)).filter(|word| word.len() >= 6).collect()
        })
    }

    fn ids(&self) -> &HashSet<&'a str> {
        self.ids.get_or_init(|| {
            self.scans.iter().flat_map(|&(section, layers)| layers.ids(section.text())).collect()
        })
    }
}

/// Whether holding it proves who you are. A CSRF value and personal data do not.
pub(super) fn is_credential(category: Category) -> bool {
    !category.is_personal() && category != Category::Csrf
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

fn longest_word(value: &str) -> &str {
    words(value).max_by_key(|word| word.len()).unwrap_or_default()
}
