//! Marking the chosen texts wherever a recording has them.

use std::collections::BTreeSet;
use std::ops::Range;

use entroping_proxy::text::{is_random, is_uuid};
use entroping_proxy::{Body, Exchange, Message, PartContent, Side};
use foldhash::{HashMap, HashSet};

use super::chosen::{Chosen, Role};
use super::spelling::{Word, is_field_key, is_whole_value, words};
use super::{NOT_OURS, RUN_ID, RUN_ID_DIGITS};
use crate::analysis::ValueKey;
use crate::analysis::body::Kind;
use crate::analysis::flow::Step;
use crate::analysis::vocabulary::NEGOTIATION_HEADERS;
use crate::traffic::Address;

/// A longer text is known by this many of its last words.
const MOST_WORDS: usize = 12;

#[derive(Default)]
pub struct Names {
    all: Vec<Name>,
    /// By the key of a name's words, from the last to the first.
    by_words: HashMap<ValueKey, usize>,
    lengths: BTreeSet<usize>,
    last_words: HashSet<ValueKey>,
}

struct Name {
    chosen: Chosen,
    /// How many of its words come after the run's id, as a file's extension does.
    words_after_id: usize,
    /// The id takes the place of a random text's end, so that the text keeps its length.
    keeps_length: bool,
    /// One ordinary word, which a page or a sentence may also hold by chance.
    is_common: bool,
    /// It names an entry of a map, so a JSON key that spells it means it.
    is_map_key: bool,
    /// Spellings that the service showed before the client chose it.
    taken: HashSet<String>,
    /// Spellings that it showed afterwards, such as a slug.
    derived: HashSet<String>,
}

struct Found<'a> {
    index: usize,
    name: &'a Name,
    range: Range<usize>,
    /// Where the run's id goes.
    id_at: usize,
}

impl Names {
    /// Leaves out the names that turn out to be those of records from before the recording.
    pub fn new(steps: &[Step], chosen: Vec<Chosen>) -> Self {
        let mut names = Self::default();
        chosen.into_iter().for_each(|chosen| names.add(chosen));
        for (index, step) in steps.iter().enumerate() {
            names.note_spellings(index, step);
        }
        for name in names.all.iter_mut().filter(|name| name.is_common) {
            name.is_map_key = is_map_key(steps, &name.chosen);
        }
        let all = &names.all;
        names.by_words.retain(|_, index| {
            let Name { chosen, taken, .. } = &all[*index];
            chosen.role != (Role::Name { is_certain: false }) || !taken.contains(&chosen.text)
        });
        names
    }

    pub fn marked(&self, exchange: &Exchange, is_replayed: &dyn Fn(usize) -> bool) -> Exchange {
        let mut exchange = exchange.clone();
        let Exchange { call, content } = &mut exchange;
        let address = Address::of(&call.url);
        let path_at =
            call.url.len() - address.path.len() - address.query.map_or(0, |it| it.len() + 1);
        let target = self.mark(&call.url[path_at..], Side::Request, is_replayed);
        call.url.replace_range(path_at.., &target);
        self.mark_message(&mut content.request, Side::Request, is_replayed);
        self.mark_message(&mut content.response, Side::Response, is_replayed);
        exchange
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let kept =
            BTreeSet::from_iter(self.by_words.values()).into_iter().map(|at| &self.all[*at].chosen);
        kept.filter(|it| matches!(it.role, Role::Name { .. })).map(|it| it.text.as_str())
    }

    pub fn marked_text(&self, text: &str) -> String {
        self.mark(text, Side::Response, &|_| true)
    }

    pub fn namers_in(&self, text: &str) -> Vec<usize> {
        let text = text.replace(RUN_ID, "");
        self.marked_names(&text).map(|name| name.chosen.step).collect()
    }

    pub fn are_created_in(&self, text: &str) -> bool {
        self.marked_names(text).next().is_some()
    }

    fn marked_names<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a Name> {
        let found = self.find(text).into_iter();
        found
            .filter(|it| matches!(it.name.chosen.role, Role::Name { .. }))
            .filter(move |it| it.is_meant(text, Side::Response))
            .map(|it| it.name)
    }

    fn add(&mut self, chosen: Chosen) {
        let (text, words) = (&chosen.text, words(&chosen.text));
        let Some(last) = words.last() else { return };
        let has_stem = |_: &usize| !text.contains(' ') && !text.contains("://");
        let stem_end = text.find(['.', '@']).filter(has_stem).unwrap_or(text.len());
        let stem_end = chosen.searched_to.unwrap_or(stem_end);
        let words_after_id = words[1..].iter().filter(|it| it.range.start > stem_end).count();
        let is_drawn = is_uuid(text) || (text.is_ascii() && text.len() >= 16 && is_random(text));
        let name = Name {
            words_after_id: words_after_id.min(MOST_WORDS - 1),
            keeps_length: is_drawn && words_after_id == 0 && last.range.len() > RUN_ID_DIGITS,
            is_common: words.len() == 1 && text.chars().skip(1).all(char::is_lowercase),
            is_map_key: false,
            taken: HashSet::default(),
            derived: HashSet::default(),
            chosen,
        };
        let run_together: String = name.chosen.text.split_whitespace().collect();
        let spellings = [words, self::words(&run_together)];
        for words in &spellings {
            let words = &words[words.len().saturating_sub(MOST_WORDS)..];
            self.by_words.entry(key_of(words)).or_insert(self.all.len());
            self.lengths.insert(words.len());
            self.last_words.extend(words.last().map(|word| word.key));
        }
        self.all.push(name);
    }

    fn note_spellings(&mut self, index: usize, step: &Step) {
        let spellings_in = |text: &str| -> Vec<(usize, String)> {
            let found = self.find(text).into_iter();
            let found = found.filter(|it| !it.name.is_common || is_whole_value(text, &it.range));
            // A name may end in punctuation, which its words leave out.
            let spelling = |it: &Found<'_>| match text.contains(&it.name.chosen.text) {
                true if !it.name.is_common => it.name.chosen.text.clone(),
                _ => text[it.range.clone()].into(),
            };
            found.map(|it| (it.index, spelling(&it))).collect()
        };
        let asked = HashSet::from_iter(step.request_texts().flat_map(spellings_in).map(|it| it.0));
        let mut shown = match step.page() {
            Some(page) => spellings_in(&page.text),
            None => spellings_in(step.response_text()),
        };
        let attributes = step.document.nodes().filter(|_| step.page().is_some());
        let location = step.response().headers.get("location");
        shown.extend(attributes.map(|it| it.value()).chain(location).flat_map(spellings_in));
        let last_segment = step.address().path.trim_end_matches('/').rsplit('/').next();
        let was_read = last_segment.filter(|_| step.is_read() && step.status < 300);
        let was_read = was_read.map(spellings_in).unwrap_or_default();
        for (found, spelling) in shown {
            let name = &mut self.all[found];
            if index >= name.chosen.step {
                name.derived.insert(spelling);
            } else if !asked.contains(&found) {
                name.taken.insert(spelling);
            }
        }
        for (found, spelling) in was_read {
            let name = &mut self.all[found];
            name.taken.extend((index < name.chosen.step).then_some(spelling));
        }
    }

    /// In order and apart. Of two that end at one word, the longer.
    fn find(&self, text: &str) -> Vec<Found<'_>> {
        let words = if self.by_words.is_empty() { Vec::new() } else { words(text) };
        let (mut found, mut end) = (Vec::new(), words.len());
        while end > 0 {
            let lengths = self.lengths.iter().rev();
            let mut candidates = lengths
                .take_while(|_| self.last_words.contains(&words[end - 1].key))
                .filter_map(|length| words.get(end.checked_sub(*length)?..end))
                .filter(|words| words[1..].iter().all(|word| word.continues));
            let Some((index, words)) =
                candidates.find_map(|words| Some((*self.by_words.get(&key_of(words))?, words)))
            else {
                end -= 1;
                continue;
            };
            let (name, last) = (&self.all[index], words.len() - 1);
            let id_at = words[last.saturating_sub(name.words_after_id)].range.end;
            found.push(Found {
                index,
                name,
                range: words[0].range.start..words[last].range.end,
                id_at,
            });
            end -= words.len();
        }
        found.reverse();
        found
    }

    fn mark_message(&self, message: &mut Message, side: Side, is_replayed: &dyn Fn(usize) -> bool) {
        let mark = |text: &str| self.mark(text, side, is_replayed);
        let headers = message.headers.iter().map(|(name, value)| {
            (name, if NEGOTIATION_HEADERS.has(name) { value.into() } else { mark(value) })
        });
        message.headers = headers.collect();
        match &mut message.body {
            Body::Text { text, .. } => *text = mark(text),
            Body::Multipart { parts, .. } => {
                for part in parts.iter_mut().filter(|part| part.filename.is_none()) {
                    if let PartContent::Text(text) = &mut part.content {
                        *text = mark(text);
                    }
                }
            }
            _ => {}
        }
    }

    fn mark(&self, text: &str, side: Side, is_replayed: &dyn Fn(usize) -> bool) -> String {
        let (mut marked, mut from) = (String::with_capacity(text.len()), 0);
        for found in self.find(text) {
            let Found { name, range, id_at, .. } = &found;
            let (is_ours, is_meant) = (is_replayed(name.chosen.step), found.is_meant(text, side));
            let may_be_meant = is_meant || text[range.clone()] == name.chosen.text;
            let (replaced, mark) = match name.chosen.role {
                Role::Name { .. } if is_ours && is_meant => {
                    let cut = if name.keeps_length { RUN_ID_DIGITS } else { 0 };
                    (text.floor_char_boundary(id_at - cut)..*id_at, RUN_ID)
                }
                Role::Written if is_ours => continue,
                _ if side == Side::Response && may_be_meant => (range.clone(), NOT_OURS),
                _ => continue,
            };
            marked.push_str(&text[from..replaced.start]);
            marked.push(mark);
            from = replaced.end;
        }
        marked + &text[from..]
    }
}

impl Found<'_> {
    /// Whether these words are surely the name, and not the same words by chance.
    fn is_meant(&self, text: &str, side: Side) -> bool {
        let (name, spelling) = (self.name, &text[self.range.clone()]);
        let is_own_spelling = spelling == name.chosen.text
            || (!name.taken.contains(spelling)
                && (side == Side::Response || !name.is_common || name.derived.contains(spelling)));
        let is_own_key = name.is_map_key
            && text[..self.range.start].ends_with('"')
            && is_field_key(text, &self.range);
        is_own_spelling && (!name.is_common || is_own_key || is_whole_value(text, &self.range))
    }
}

/// Whether the name was written to `/labels/NAME`, and the next read of `/labels` or of its owner has
/// it as a key outside any list. A word that the read before had as a key is a field's name.
fn is_map_key(steps: &[Step], chosen: &Chosen) -> bool {
    let (before, after) = steps.split_at(chosen.step);
    let path = after[0].address().path.trim_end_matches('/');
    let Some(map) = path.strip_suffix(&chosen.text).filter(|it| it.ends_with('/')) else {
        return false;
    };
    let reads_map = |step: &&Step| step.is_read() && map.starts_with(step.address().path);
    let has_key = |step: &Step| {
        let mut keys = step.document.nodes().filter(|it| it.name() == chosen.text);
        keys.any(|key| key.ancestors().all(|it| it.kind() == Kind::Object))
    };
    after.iter().find(reads_map).is_some_and(has_key)
        && !before.iter().rfind(reads_map).is_some_and(has_key)
}

fn key_of(words: &[Word]) -> ValueKey {
    words.iter().rev().fold(ValueKey::default(), |key, word| key.with(word.key))
}
