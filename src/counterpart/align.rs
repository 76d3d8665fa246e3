//! Lines a pattern up with the text that it failed to match, word by word, by the fewest edits.

use std::collections::BTreeSet;
use std::ops::Range;

use super::pattern::CELL_GAP;
use super::{Pattern, Piece};
use crate::hurl::Values;

/// A shorter value may stand in a text by chance.
pub const SHORTEST_DISTINCT: usize = 6;
/// Bounds the time and the memory of one alignment.
const MOST_STEPS: usize = 30_000_000;

// Replacing a word costs less than deleting it, and adding one costs little. Otherwise a gap would
// take the words beside it, and the pattern would hold less than before.
const ABSORB: u32 = 1;
const INSERT: u32 = 2;
const REPLACE: u32 = 10;
const REPLACE_BY_OTHER_KIND: u32 = 13;
const DELETE: u32 = 14;
const UNREACHED: u32 = u32::MAX / 2;

pub struct Alignment {
    /// Adjacent ranges of the actual text. Past an end that is not anchored, the text is left out.
    pub parts: Vec<(Range<usize>, Change)>,
    /// Each variable whose value is no longer in its place, with that place.
    pub lost: Vec<(String, usize)>,
}

#[derive(Clone, PartialEq)]
pub enum Change {
    Kept,
    New,
    /// A variable or a gap of the pattern stands for it.
    Covered(Piece),
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Text(&'a str),
    /// A variable with its value.
    Known(&'a Piece, &'a str),
    /// A gap, or a variable whose value is not known, with its regular expression.
    Open(&'a Piece, &'a str),
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Start,
    Pair,
    Insert,
    Delete,
    Value,
    /// One more word for a gap that has some.
    Absorb,
}

/// `None` if the two are too long to compare.
pub fn align(pattern: &Pattern, actual: &str, values: &Values<'_>) -> Option<Alignment> {
    let expected = tokens_of(pattern, values);
    let mut edges = BTreeSet::from_iter(edges(actual));
    for token in &expected {
        if let Token::Known(_, value) = token {
            let is_inside_number = |at: usize| {
                value.len() < SHORTEST_DISTINCT
                    && actual[..at].ends_with(char::is_numeric)
                    && actual[at..].starts_with(char::is_numeric)
            };
            let ends = actual.match_indices(value).map(|(at, _)| [at, at + value.len()]);
            edges.extend(ends.filter(|it| !it.iter().any(|&at| is_inside_number(at))).flatten());
        }
    }
    let edges = Vec::from_iter(edges);
    let words = Vec::from_iter(edges.windows(2).map(|pair| &actual[pair[0]..pair[1]]));
    let is_same =
        |(token, word): &(&Token<'_>, &&str)| matches!(token, Token::Text(it) if it == *word);
    let [from_start, to_end] = pattern.anchors;
    let head = expected.iter().zip(&words).take_while(|it| from_start && is_same(it)).count();
    let pairs = expected[head..].iter().rev().zip(words[head..].iter().rev());
    let tail = pairs.take_while(|it| to_end && is_same(it)).count();

    let table = Table {
        expected: &expected[head..expected.len() - tail],
        actual,
        edges: &edges[head..edges.len() - tail],
    };
    let mut alignment = table.solve(pattern.anchors)?;
    alignment.parts.insert(0, (0..edges[head], Change::Kept));
    alignment.parts.push((edges[edges.len() - tail - 1]..actual.len(), Change::Kept));
    alignment.parts.retain(|(range, _)| !range.is_empty());
    alignment.parts.dedup_by(|next, last| {
        let continues = next.1 == last.1 && !matches!(last.1, Change::Covered(Piece::Variable(_)));
        if continues {
            last.0.end = next.0.end;
        }
        continues
    });
    alignment.complete_words(actual, pattern.anchors);
    Some(alignment)
}

impl Alignment {
    pub fn range(&self) -> Range<usize> {
        let ends = self.parts.first().zip(self.parts.last());
        ends.map_or(0..0, |(first, last)| first.0.start..last.0.end)
    }

    pub fn pieces<'a>(&'a self, actual: &'a str) -> impl Iterator<Item = Piece> + 'a {
        self.parts.iter().map(|(range, change)| match change {
            Change::Covered(piece) => piece.clone(),
            _ => Piece::Text(actual[range.clone()].into()),
        })
    }

    /// Whether enough of `pattern` is left to trust that this is its counterpart. One that is
    /// anchored has no other.
    pub fn is_convincing(&self, pattern: &Pattern, actual: &str) -> bool {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count();
        let kept = self.parts.iter().filter(|(_, change)| *change == Change::Kept);
        let kept: usize = kept.map(|(range, _)| letters(&actual[range.clone()])).sum();
        pattern.anchors.contains(&true)
            || (kept > 0 && kept * 2 >= pattern.texts().map(letters).sum())
    }

    /// A new word at an open end is taken whole: `application/problem+json`, `12.50`.
    fn complete_words(&mut self, actual: &str, [from_start, to_end]: [bool; 2]) {
        let in_word = |c: char| c.is_alphanumeric() || "+-._".contains(c);
        if let Some((range, Change::New)) = self.parts.last_mut().filter(|_| !to_end) {
            let rest = &actual[range.end..];
            let word = &rest[..rest.len() - rest.trim_start_matches(in_word).len()];
            range.end += word.trim_end_matches(|c: char| !c.is_alphanumeric()).len();
        }
        if let Some((range, Change::New)) = self.parts.first_mut().filter(|_| !from_start) {
            range.start = actual[..range.start].trim_end_matches(in_word).len();
        }
    }
}

/// The cheapest edits that turn each start of `expected` into each start of the actual words.
struct Table<'a> {
    expected: &'a [Token<'a>],
    actual: &'a str,
    /// Where each word starts, and the last one ends.
    edges: &'a [usize],
}

impl Table<'_> {
    fn solve(&self, [from_start, to_end]: [bool; 2]) -> Option<Alignment> {
        let width = self.edges.len();
        if width * (self.expected.len() + 1) > MOST_STEPS {
            return None;
        }
        let mut costs =
            Vec::from_iter((0..width).map(|at| at as u32 * INSERT * u32::from(from_start)));
        let mut steps = vec![if from_start { Step::Insert } else { Step::Start }; width];
        steps[0] = Step::Start;
        for token in self.expected {
            let above = std::mem::replace(&mut costs, Vec::with_capacity(width));
            for at in 0..width {
                let mut best = (above[at] + DELETE, Step::Delete);
                for option in self.options(*token, at, &above, &costs) {
                    best = if option.0 < best.0 { option } else { best };
                }
                costs.push(best.0);
                steps.push(best.1);
            }
        }
        let cheapest = (0..width).min_by_key(|&at| costs[at]);
        Some(self.trace(&steps, if to_end { width - 1 } else { cheapest? }))
    }

    /// The ways to reach edge `at` with this token, given the costs without it and with it.
    fn options(&self, token: Token<'_>, at: usize, above: &[u32], own: &[u32]) -> [(u32, Step); 2] {
        let Some(before) = at.checked_sub(1) else { return [(UNREACHED, Step::Start); 2] };
        let word = &self.actual[self.edges[before]..self.edges[at]];
        let insert = (own[before] + INSERT, Step::Insert);
        match token {
            Token::Text(text) => [(above[before] + replacing(text, word), Step::Pair), insert],
            Token::Known(_, value) => {
                let cost = self.start_of(value, at).map_or(UNREACHED, |start| above[start]);
                [(cost, Step::Value), insert]
            }
            Token::Open(_, CELL_GAP) if word == "|" => [insert; 2],
            Token::Open(..) => {
                [(above[before] + ABSORB, Step::Pair), (own[before] + ABSORB, Step::Absorb)]
            }
        }
    }

    fn start_of(&self, value: &str, end: usize) -> Option<usize> {
        let before = self.actual[..self.edges[end]].strip_suffix(value)?;
        self.edges.binary_search(&before.len()).ok()
    }

    fn trace(&self, steps: &[Step], mut at: usize) -> Alignment {
        let (mut parts, mut lost, mut row) = (Vec::new(), Vec::new(), self.expected.len());
        loop {
            let step = steps[row * self.edges.len() + at];
            let token = row.checked_sub(1).map(|index| self.expected[index]);
            let start = match (step, token) {
                (Step::Start, _) => break,
                (Step::Delete, _) => at,
                (Step::Value, Some(Token::Known(_, value))) => {
                    self.start_of(value, at).unwrap_or(at)
                }
                _ => at - 1,
            };
            let range = self.edges[start]..self.edges[at];
            let change = match (step, token) {
                (Step::Delete, Some(Token::Known(Piece::Variable(name), _))) => {
                    lost.push((name.clone(), range.start));
                    Change::New
                }
                (Step::Pair, Some(Token::Text(text))) if *text == self.actual[range.clone()] => {
                    Change::Kept
                }
                (Step::Insert, _) | (_, None | Some(Token::Text(_))) => Change::New,
                (_, Some(Token::Known(piece, _) | Token::Open(piece, _))) => {
                    Change::Covered(piece.clone())
                }
            };
            parts.push((range, change));
            row -= usize::from(!matches!(step, Step::Insert | Step::Absorb));
            at = start;
        }
        parts.reverse();
        Alignment { parts, lost }
    }
}

fn replacing(old: &str, new: &str) -> u32 {
    match [old, new].map(|word| word.chars().next().map(Kind::of)) {
        _ if old == new => 0,
        _ if old == "|" || new == "|" => UNREACHED / 2,
        [one, other] if one == other => REPLACE,
        [Some(Kind::Letters | Kind::Digits), Some(Kind::Letters | Kind::Digits)] => {
            REPLACE_BY_OTHER_KIND
        }
        _ => INSERT + DELETE,
    }
}

fn tokens_of<'a>(pattern: &'a Pattern, values: &'a Values<'_>) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    for piece in &pattern.pieces {
        match piece {
            Piece::Text(text) => {
                let edges = edges(text);
                tokens.extend(edges.windows(2).map(|pair| Token::Text(&text[pair[0]..pair[1]])));
            }
            Piece::Variable(name) => tokens.push(match values.get(name) {
                Some(value) => Token::Known(piece, value),
                None => Token::Open(piece, pattern.gap_regex()),
            }),
            Piece::Gap(regex) => tokens.push(Token::Open(piece, regex)),
        }
    }
    tokens
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Letters,
    Digits,
    Spaces,
    /// Each is a word of its own.
    Mark,
}

impl Kind {
    fn of(c: char) -> Self {
        match c {
            _ if c.is_numeric() => Self::Digits,
            // Chinese and Japanese have no spaces between words.
            '\u{3000}'..='\u{9fff}' => Self::Mark,
            _ if c.is_alphabetic() => Self::Letters,
            ' ' | '\t' => Self::Spaces,
            _ => Self::Mark,
        }
    }
}

/// Where each word starts, and the last one ends.
fn edges(text: &str) -> Vec<usize> {
    let mut last = Kind::Mark;
    let starts = text.char_indices().filter(|&(_, c)| {
        let kind = Kind::of(c);
        std::mem::replace(&mut last, kind) != kind || kind == Kind::Mark
    });
    starts.map(|(at, _)| at).chain([text.len()]).collect()
}
