//! Tokens in links that work for whoever holds them: resets, invitations, webhooks, feeds.

use super::{Guess, Scanner, Span, split};
use crate::Category;
use crate::redact::escape::Escaping;
use crate::redact::names::{Action, Condition::*, Meaning::*};
use crate::redact::values::{
    is_bare_token, is_formatted_id, is_hex, is_jumble, is_random_word, is_strong_password,
};
use crate::redact::vocabulary::{API_ROOTS, FEED_WORDS};
use crate::text::{is_opaque, is_random};

const SHORTEST_LINK_TOKEN: usize = 10;
// A URL's host and path, and the words that introduce it.
const LINK_BYTES: usize = 200;

impl Scanner<'_> {
    pub(super) fn read_path(&mut self, range: Span) {
        let mut previous = range.start..range.start;
        for segment in split(self.text, range, b'/') {
            if segment.len() >= SHORTEST_LINK_TOKEN {
                self.read_segment(segment.clone(), previous.clone());
            }
            if !self.text[segment.clone()].bytes().all(|byte| byte.is_ascii_digit()) {
                previous = segment;
            }
        }
    }

    fn read_segment(&mut self, mut range: Span, previous: Span) {
        let segment = self.text[range.clone()].trim_end_matches(['.', ',', ')']);
        // Calendars and news readers cannot log in, so a private feed has its token in its name.
        let feed =
            [".ics", ".rss", ".atom"].iter().find_map(|extension| segment.strip_suffix(extension));
        let feed = feed.or_else(|| {
            let follows_feed = FEED_WORDS.has(&self.text[previous.clone()]);
            follows_feed.then(|| segment.trim_end_matches(".xml"))
        });
        let segment = feed.unwrap_or(segment);
        range.end = range.start + segment.len();
        if feed.is_some()
            && segment.split(['_', '-', '.']).any(|word| word.len() >= 20 && is_jumble(word))
        {
            return self.add_guess(range, Guess::Secret(Category::Token));
        }
        if is_strong_password(segment) {
            return self.add_guess(range, Guess::Secret(Category::Password));
        }
        let is_long = is_opaque(segment);
        if !is_long
            && (!segment.bytes().all(|byte| byte.is_ascii_alphanumeric())
                || !segment.contains(char::is_alphabetic)
                || !(is_random(segment) || is_random_word(segment)))
        {
            return;
        }
        // MongoDB's ids are 24 hex digits.
        let may_be_id =
            !is_long || is_formatted_id(segment) || (segment.len() == 24 && is_hex(segment));
        // An id follows the name of its collection. A token that stands before any is an access key.
        if !may_be_id && API_ROOTS.has(&self.text[previous.clone()]) && is_jumble(segment) {
            return self.add_guess(range, Guess::Secret(Category::ApiKey));
        }
        let previous = self.names.get_if_name(&self.text[previous]);
        match previous.map(|name| (name.meaning, name.action)) {
            Some((Secret(category, Always), _)) if is_long => {
                let category =
                    if category == Category::Password { Category::Token } else { category };
                self.read_value(Secret(category, Always), range, Escaping::Percent);
            }
            Some((Secret(category, NotLabel | Opaque), _))
                if !may_be_id && category != Category::Session && is_bare_token(segment) =>
            {
                self.add_guess(range, Guess::Secret(category))
            }
            Some((Secret(category, Always | NotLabel), _))
                if is_random_word(segment) && category != Category::Session =>
            {
                self.add_guess(range, Guess::Secret(category))
            }
            Some((_, Action::FollowLink)) if !may_be_id => {
                self.read_value(Secret(Category::Token, Always), range, Escaping::Percent)
            }
            Some((_, Action::FollowLink)) => self.add_guess(range, Guess::Secret(Category::Token)),
            _ if self.context.in_secret_link
                || (!may_be_id && self.is_link_token(range.clone())) =>
            {
                self.add_guess(range, Guess::Secret(Category::Token))
            }
            _ => {}
        }
    }

    /// Whether a value is a random token in a URL whose host, path or introduction has a link's word.
    pub(super) fn is_link_token(&mut self, value: Span) -> bool {
        if !is_bare_token(&self.text[value.clone()]) {
            return false;
        }
        let start = self.text.ceil_char_boundary(value.start.saturating_sub(LINK_BYTES));
        let before =
            self.text[start..value.start].rsplit(['"', '\'', '<', '>']).next().unwrap_or_default();
        let url_start = before.rfind([' ', '\n']).map_or(0, |at| at + 1);
        // In a sentence only the line of the link, or the one that ends in a colon above it, counts.
        let introduction = before[..url_start].trim_end();
        let is_introduced = !before[..url_start].ends_with('\n') || introduction.ends_with(':');
        let introduction =
            introduction.rsplit('\n').next().filter(|_| is_introduced).unwrap_or_default();
        let words =
            before[url_start..].split(['/', '.', '?', '&', '=']).chain(introduction.split(' '));
        let limit = self.text.floor_char_boundary(value.end + LINK_BYTES);
        let rest_of_path = &self.text[value.end..self.until(value.end..limit, b"?#&\"'<>")];
        self.context.in_secret_link
            || rest_of_path.split(['/', '.']).any(|word| FEED_WORDS.has(word))
            || words
                .filter_map(|word| self.names.get_if_name(word))
                .any(|name| matches!(name.action, Action::FollowLink | Action::ListLinks))
    }
}
