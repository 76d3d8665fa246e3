//! The regular expression that finds one part of a text again when its values have changed.

use std::ops::Range;

use entroping_proxy::Placeholder;
use entroping_proxy::text::{is_uuid, is_wording};
use foldhash::HashMap;
use regex::Regex;

use super::is_small_number;
use crate::analysis::body::parts::range_in;
use crate::analysis::flow::Step;
use crate::analysis::stability::varying_spans;

/// How far before a value its pattern looks for words to hold on to.
const CONTEXT_BYTES: usize = 160;
const CONTEXT_WORDS: usize = 6;
const MOST_SKIPPED: usize = 50;
const ANY_ORIGIN: &str = "(?:https?://[^/]+)?";

/// Each pattern is tried on the recorded text before it is written.
#[derive(Default)]
pub struct Patterns {
    compiled: HashMap<String, Option<Regex>>,
}

impl Patterns {
    /// Leaves the origin out, so that the test stays with `base_url` whatever the service calls
    /// itself.
    pub fn for_link(&mut self, text: &str, link: Range<usize>, prefix: &str) -> Option<String> {
        let start = format!("{ANY_ORIGIN}{}", escape(prefix));
        let pattern = match text[link.end..].strip_prefix('>') {
            Some(rest) => format!("<{start}(/[^>]*)>{}", escape(rest.split(',').next()?)),
            None if link.len() == text.trim_end().len() => format!(r"^{start}(/\S*)"),
            None => return None,
        };
        self.first_match(&pattern, text).filter(|found| found.end == link.end).map(|_| pattern)
    }

    /// The shortest pattern whose first match is this part, and that holds nothing that varies.
    pub fn for_part(&mut self, text: &str, part: Range<usize>, step: &Step) -> Option<String> {
        let masked = mask(text);
        let group = group(&masked, &part, masked[part.clone()] != text[part.clone()])?;
        let start = text.ceil_char_boundary(part.start.saturating_sub(CONTEXT_BYTES));
        let before = &text[start..part.start];
        let (mut gaps, host) = (varying_spans(before, step.clock_us()), step.address().host);
        let own_hosts = before.match_indices(host).filter(|(at, _)| before[..*at].ends_with("//"));
        gaps.extend(own_hosts.map(|(at, _)| at..at + host.len()));
        let words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
        let starts = words.filter(|word| is_wording(word) && !word.is_empty());
        let starts = starts.map(|word| range_in(before, word).start);
        let starts = starts.filter(|at| !gaps.iter().any(|gap| gap.contains(at)));
        let mut leads: Vec<_> = starts
            .take(CONTEXT_WORDS)
            .map(|at| if before[..at].ends_with(['/', '"']) { at - 1 } else { at })
            .map(|at| loosened(before, at, &gaps))
            .collect();
        if before.split_once("://").is_some_and(|(_, rest)| rest.strip_suffix('/') == Some(host)) {
            leads.insert(0, format!("^{ANY_ORIGIN}/"));
        }
        if start == 0 {
            leads.push(format!("^{}", loosened(before, 0, &gaps)));
        }
        let after = &text[part.end..text.ceil_char_boundary(part.end + 16)];
        if after.starts_with("\":") && before.ends_with('"') {
            // A JSON key, which may follow any other.
            let key = format!(r#""([\w-]{{{}}})"\s*:"#, part.len());
            if self.first_match(&key, &masked) == Some(part.clone()) {
                return Some(key);
            }
        }
        let ends = after.chars().next().map_or("$".into(), |next| escape(&next.to_string()));
        let patterns = leads
            .iter()
            .flat_map(|lead| [format!("{lead}({group})"), format!("{lead}({group}){ends}")]);
        patterns
            .into_iter()
            .find(|pattern| self.first_match(pattern, &masked) == Some(part.clone()))
            .or_else(|| self.by_position(leads.last()?, &group, &masked, &part))
    }

    /// For one of several values that stand among the same words, such as in the rows of a form.
    fn by_position(
        &mut self,
        lead: &str,
        group: &str,
        text: &str,
        part: &Range<usize>,
    ) -> Option<String> {
        let each = Regex::new(&format!("{lead}({group})")).ok()?;
        let mut found = each.captures_iter(text).take(MOST_SKIPPED);
        let skipped = found.position(|it| it.get(1).is_some_and(|it| it.range() == *part))?;
        let pattern = format!("(?:{lead}{group}(?s:.*?)){{{skipped}}}{lead}({group})");
        (self.first_match(&pattern, text).as_ref() == Some(part)).then_some(pattern)
    }

    fn first_match(&mut self, pattern: &str, text: &str) -> Option<Range<usize>> {
        if !self.compiled.contains_key(pattern) {
            self.compiled.insert(pattern.into(), Regex::new(pattern).ok());
        }
        Some(self.compiled[pattern].as_ref()?.captures(text)?.get(1)?.range())
    }
}

/// Secrets as letters, so that a pattern does not stumble on a placeholder's own punctuation.
fn mask(text: &str) -> String {
    let mut masked = text.to_owned();
    for (range, _) in Placeholder::all_in(text) {
        masked.replace_range(range.clone(), &"x".repeat(range.len()));
    }
    masked
}

/// What values of this kind are made of.
fn group(text: &str, part: &Range<usize>, is_secret: bool) -> Option<String> {
    let (before, value) = (&text[..part.start], &text[part.clone()]);
    let is_query = before.ends_with('=');
    Some(match text[part.end..].chars().next() {
        _ if is_small_number(value) => r"\d+".into(),
        _ if is_uuid(value) => "[0-9a-fA-F-]{36}".into(),
        None | Some('&' | '#') if is_query => "[^&#]+".into(),
        None | Some('/' | '?' | '#') if before.ends_with('/') && !value.contains('/') => {
            "[^/?#]+".into()
        }
        None => r"\S+".into(),
        Some(next) if next.is_whitespace() => r"\S+".into(),
        Some(next) if !value.contains(next) && !next.is_alphanumeric() => {
            format!("[^{}]+", regex::escape(&next.to_string()))
        }
        Some(_) if is_secret => return None,
        Some(_) => format!(r"\S{{{}}}", value.chars().count()),
    })
}

/// `text` from `start` on as a pattern, with its gaps, numbers and spacing left open.
fn loosened(text: &str, start: usize, gaps: &[Range<usize>]) -> String {
    let (mut pattern, mut open) = (String::new(), "");
    for (at, c) in text.char_indices().filter(|(at, _)| *at >= start) {
        let class = match c {
            _ if gaps.iter().any(|gap| gap.contains(&at)) => ".+?",
            // The digits of a percent escape are a character, and the value may begin with more.
            '0'..='9' if !text.as_bytes()[at.saturating_sub(2)..at].contains(&b'%') => r"\d+",
            _ if c.is_whitespace() => r"\s*",
            _ => "",
        };
        if class.is_empty() {
            pattern += &escape(c.encode_utf8(&mut [0; 4]));
        } else if class != open {
            pattern += class;
        }
        open = class;
    }
    pattern
}

/// Escapes only what a pattern needs escaped outside a class, to keep it readable. Hurl and
/// WireMock agree on that.
pub fn escape(text: &str) -> String {
    text.chars().fold(String::new(), |mut pattern, c| {
        pattern.extend(r"\.+*?()|[]{}^$".contains(c).then_some('\\'));
        pattern.push(c);
        pattern
    })
}
