//! Whether two texts say the same. Each is cut into words and stretches of noise, which must line up.

use std::ops::Range;

use entroping_proxy::Placeholder;
use entroping_proxy::text::is_unusual;

use super::date_format::is_other_date_format;
use super::noise::Role;
use super::{NEW, OLD, Responses};
use crate::analysis::ValueKey;
use crate::analysis::graph::DISTINCT_DIGITS;
use crate::analysis::vocabulary::{AMOUNTS, COUNTERS};

/// How much of a long text is shown before the first difference, and in all.
const LEADING_BYTES: usize = 60;
const SHOWN_BYTES: usize = 300;
const SHORTEST_CODE: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    Exact,
    /// On a page, markup decides where spaces fall, and [`CELL_BREAK`] where cells end.
    Ignored,
}

pub const CELL_BREAK: &str = " | ";

/// One side's text, cut up.
pub struct Pieces<'t> {
    pub text: &'t str,
    pieces: Vec<(Range<usize>, Role)>,
}

impl Responses<'_> {
    pub(super) fn is_same_text(&self, [old, new]: [&str; 2], spacing: Spacing) -> bool {
        old == new || {
            let [old, new] = [(OLD, old), (NEW, new)].map(|it| self.cut(it.0, it.1, &[], spacing));
            self.first_difference([&old, &new]).is_none()
        }
    }

    /// `times` are the parts that markup shows to be times.
    pub(super) fn cut<'t>(
        &self,
        side: usize,
        text: &'t str,
        times: &[Range<usize>],
        spacing: Spacing,
    ) -> Pieces<'t> {
        let mut marked = self.noise_in(side, text);
        marked.extend(times.iter().map(|span| (span.clone(), Role::Varying)));
        marked.sort_by_key(|(span, role)| (*role, span.start, usize::MAX - span.end));
        // For each byte, the stretch that has claimed it.
        let mut owners = vec![None; if marked.is_empty() { 0 } else { text.len() }];
        for (number, (span, _)) in marked.iter().enumerate() {
            owners[span.clone()].iter_mut().for_each(|owner| *owner = owner.or(Some(number)));
        }
        let mut pieces = Vec::<(Range<usize>, Role)>::new();
        let mut last = None;
        for (at, c) in text.char_indices() {
            let owner = owners.get(at).copied().flatten();
            let is_in_word = c.is_alphanumeric() || c == '_' || c == '-';
            let run = (owner.is_some() || is_in_word).then_some(owner);
            let role = owner.map_or(Role::Word, |number| marked[number].1);
            let is_layout = spacing == Spacing::Ignored && (c.is_whitespace() || c == '|');
            match pieces.last_mut() {
                Some((span, _)) if run.is_some() && run == last => span.end = at + c.len_utf8(),
                _ if is_layout && owner.is_none() => {}
                _ => pieces.push((at..at + c.len_utf8(), role)),
            }
            last = run;
        }
        pieces.retain(|(_, role)| *role != Role::BasePath);
        pieces.dedup_by(|(next, next_role), (kept, role)| {
            let joins = [*role, *next_role] == [Role::Varying; 2];
            kept.end = if joins { next.end } else { kept.end };
            joins
        });
        Pieces { text, pieces }
    }

    /// Where each text starts to say something else.
    pub(super) fn first_difference(&self, texts: [&Pieces<'_>; 2]) -> Option<[usize; 2]> {
        let [old, new] = texts.map(|it| it.pieces.len());
        if texts[OLD].text == texts[NEW].text {
            return None;
        }
        let differing = (0..old.min(new)).find(|&at| !self.is_same_piece(texts, at));
        let at = differing.or((old != new).then_some(old.min(new)))?;
        Some(texts.map(|it| it.pieces.get(at).map_or(it.text.len(), |(span, _)| span.start)))
    }

    /// The part of each text around their first difference.
    pub(super) fn shown(&self, texts: [&Pieces<'_>; 2]) -> [String; 2] {
        let starts = self.first_difference(texts).unwrap_or_default();
        [OLD, NEW]
            .map(|side| excerpt(&texts[side].with_secrets_of(texts[NEW - side]), starts[side]))
    }

    fn is_same_piece(&self, texts: [&Pieces<'_>; 2], at: usize) -> bool {
        let (values, own) = (texts.map(|it| it.piece(at)), &self.comparison.own);
        if values[OLD] == values[NEW] || own.are_paired(values, texts[OLD].context_of(at)) {
            return true;
        }
        match texts.map(|it| it.pieces[at].1) {
            [Role::Personal, Role::Personal] => {
                ValueKey::of(values[OLD]) == ValueKey::of(values[NEW])
            }
            [Role::Personal, _] | [_, Role::Personal] | [Role::Own, Role::Own] => false,
            // One side links to itself, and the other to a host that the first does not name.
            [Role::Address, Role::Word] | [Role::Word, Role::Address] => false,
            [Role::Word, Role::Word] => self.is_same_label(values),
            _ if values.iter().any(|value| self.is_in_test(value)) => false,
            [Role::Word, _] => resembles(values[OLD], values[NEW]),
            [_, Role::Word] => resembles(values[NEW], values[OLD]),
            _ => !self.is_other_term(values) && !is_other_date_format(values),
        }
    }

    /// Such as `post-5` and `post-9`, where those are the ids of one post.
    fn is_same_label(&self, values: [&str; 2]) -> bool {
        let [Some(old), Some(new)] = values.map(|it| it.rsplit_once(['-', '_'])) else {
            return false;
        };
        old.0 == new.0 && !old.0.is_empty() && self.comparison.own.are_paired([old.1, new.1], None)
    }

    /// Whether the test sends or asserts this very value.
    pub(super) fn is_in_test(&self, value: &str) -> bool {
        value.len() >= DISTINCT_DIGITS && self.comparison.literals.contains(value)
    }
}

impl<'t> Pieces<'t> {
    /// Equal for most texts that say the same, so that lists and rows can be lined up by it.
    pub fn key(&self) -> ValueKey {
        (0..self.pieces.len()).fold(ValueKey::default(), |key, at| match self.pieces[at].1 {
            Role::Word => key.with(self.piece(at)),
            _ => key.with(()),
        })
    }

    pub fn words(&self) -> impl Iterator<Item = &'t str> {
        let words = self.pieces.iter().filter(|(_, role)| *role == Role::Word);
        words
            .map(|(span, _)| &self.text[span.clone()])
            .filter(|it| it.contains(char::is_alphanumeric))
    }

    /// The word before a piece. `None` where an id may stand unnamed: in a table's first column,
    /// in a link or in an attribute.
    fn context_of(&self, at: usize) -> Option<&'t str> {
        let before = &self.text[..self.pieces[at].0.start];
        let mut earlier = (0..at).rev().take(3).map(|at| self.piece(at));
        let word = earlier.find(|it| it.starts_with(char::is_alphabetic)).unwrap_or_default();
        let is_assigned = before.trim_end_matches(['"', '\'']).ends_with('=');
        let is_quantity = COUNTERS.end(word) || (AMOUNTS.end(word) && word != "value");
        let is_unnamed = (before.is_empty() && self.pieces.len() > 1)
            || ((is_assigned || before.ends_with(['/', '#'])) && !is_quantity);
        (!is_unnamed).then_some(word)
    }

    fn piece(&self, at: usize) -> &'t str {
        &self.text[self.pieces[at].0.clone()]
    }

    /// What stands where the other side has a secret may be one that the redactor did not know.
    fn with_secrets_of(&self, other: &Pieces<'_>) -> String {
        let is_hidden = |role: Role| matches!(role, Role::Secret | Role::Personal);
        let mut text = self.text.to_owned();
        let alike = (0..self.pieces.len().min(other.pieces.len())).take_while(|&at| {
            at == 0
                || self.piece(at - 1) == other.piece(at - 1)
                || other.pieces[at - 1].1 != Role::Word
        });
        let exposed = |&at: &usize| is_hidden(other.pieces[at].1) && !is_hidden(self.pieces[at].1);
        for at in Vec::from_iter(alike.filter(exposed)).into_iter().rev() {
            let start = self.pieces[at].0.start;
            let end = text[start..].find(char::is_whitespace).map_or(text.len(), |it| start + it);
            text.replace_range(start..end, other.piece(at));
        }
        text
    }
}

/// The part around `at`. It is cut between words, so that the redactor still knows each of them.
pub fn excerpt(text: &str, at: usize) -> String {
    if text.len() <= SHOWN_BYTES {
        return text.into();
    }
    let is_break = |c: char| c.is_ascii_whitespace() || ",;<>&\"".contains(c);
    let earliest = text.floor_char_boundary(at.saturating_sub(LEADING_BYTES));
    let start = text[..earliest].rfind(is_break).map_or(0, |it| it + 1);
    let latest = text.ceil_char_boundary(earliest + SHOWN_BYTES);
    let end = text[latest..].find(is_break).map_or(text.len(), |it| latest + it);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()))
}

/// A short random code is not always known as one, but its twin on the other side may be.
pub fn resembles(word: &str, noise: &str) -> bool {
    let is_code = |it: &str| it.len() >= SHORTEST_CODE && !it.contains(char::is_whitespace);
    let is_as_long = word.len() == noise.len() || Placeholder::whole(noise).is_some();
    is_code(word) && is_code(noise) && is_as_long && is_unusual(word)
}
