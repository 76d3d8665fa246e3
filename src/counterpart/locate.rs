//! Finds the row, paragraph or line that has taken the place of one that a test expects.
//!
//! The checks that pass claim their cells first, so a deleted row is not mistaken for its
//! neighbour. Each failed one then takes the free cells that are most like its own, or else those
//! that stand where it stood.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::Pattern;
use crate::analysis::body::Page;
use crate::analysis::body::parts::range_in;
use crate::hurl::{Check, PAGE_TEXT, Values};

/// The share of their words that two cells must have in common to be taken for one.
const ALIKE: f32 = 0.5;
const LEAST_SCORE: f32 = 0.45;
/// A row is known by its first cell.
const KEY_WEIGHT: f32 = 2.5;
const IN_PLACE_WEIGHT: f32 = 1.5;
const ADDED_CELL_COST: f32 = 0.2;
const LOST_CELL_COST: f32 = 0.05;
/// A text that is reworded in place may become this many cells longer.
const MOST_ADDED_CELLS: usize = 2;

/// A page's text cut into cells, or a plain text cut into lines.
pub struct Layout<'a> {
    text: &'a str,
    is_page: bool,
    cells: Vec<Cell<'a>>,
}

struct Cell<'a> {
    text: &'a str,
    words: HashSet<String>,
    /// How many cells have this text.
    copies: usize,
    row: u32,
    /// In a menu or the like, which tests do not hold.
    is_chrome: bool,
}

/// Cells of a check and cells of the response, from one like pair to another.
#[derive(Clone, Default)]
struct Match {
    score: f32,
    expected: Range<usize>,
    found: Range<usize>,
}

struct Search<'a> {
    layout: &'a Layout<'a>,
    is_claimed: Vec<bool>,
    /// A cell that a failed check expects as it is does not stand for one that is only like it.
    wanted_texts: HashSet<String>,
    /// The cells of each check that has some, by its position.
    places: BTreeMap<usize, Range<usize>>,
}

impl<'a> Layout<'a> {
    /// `page` tells rows and menus, if the HTML that `text` came from is at hand.
    pub fn of_page(text: &'a str, page: Option<&Page>) -> Self {
        let mut layout = Self::new(text, true, text.split('|'));
        let Some(page) = page else { return layout };
        let own = Vec::from_iter(layout.cells.iter().map(|cell| cell.text));
        let read = Vec::from_iter(page.cells.iter().map(|cell| &*cell.text));
        layout.cells.iter_mut().for_each(|cell| cell.is_chrome = true);
        for same in capture_diff_slices(Algorithm::Myers, &own, &read) {
            let DiffOp::Equal { old_index, new_index, len } = same else { continue };
            let pairs = layout.cells[old_index..].iter_mut().zip(&page.cells[new_index..]);
            for (cell, read) in pairs.take(len) {
                (cell.row, cell.is_chrome) = (read.place.row, read.place.is_chrome);
            }
        }
        layout
    }

    pub fn of_lines(text: &'a str) -> Self {
        Self::new(text, false, text.lines().flat_map(|line| line.split("><")))
    }

    /// The pattern of a check that expects whole cells or lines of this text.
    pub fn pattern(&self, check: &Check) -> Option<Pattern> {
        let reads_it =
            if self.is_page { check.reads_variable(PAGE_TEXT) } else { check.probe == "body" };
        let pattern = reads_it.then(|| Pattern::of(check)).flatten()?;
        (pattern.anchors == [false; 2]
            && pattern.is_cells() == self.is_page
            && !pattern.is_row_order())
        .then_some(pattern)
    }

    /// `checks` are those of one response, each with whether it failed. Gives each failed one that
    /// has a [`Self::pattern`], by its position, with its counterpart if it has one.
    pub fn counterparts(
        &self,
        checks: &[(&Check, bool)],
        values: &Values<'_>,
    ) -> BTreeMap<usize, Option<String>> {
        let mut search = Search::of(self);
        let mut failed = BTreeMap::new();
        for (position, (check, has_failed)) in checks.iter().enumerate() {
            let Some(pattern) = self.pattern(check) else { continue };
            if !has_failed || check.separator.is_some() {
                search.claim_matches(position, &pattern, check.separator.is_some(), values);
            }
            if *has_failed && !search.places.contains_key(&position) {
                failed.insert(position, pattern.sample(values));
            }
        }
        let cut =
            |text| if self.is_page { Layout::of_page(text, None) } else { Layout::of_lines(text) };
        let wanted = BTreeMap::from_iter(failed.iter().map(|(&at, text)| (at, cut(text).cells)));
        search.wanted_texts = wanted.values().flatten().map(|cell| cell.text.into()).collect();
        search.claim_alike(&wanted);
        search.claim_in_place(&wanted);
        let text = |at| search.places.get(at).map(|place| self.text_of(place));
        failed.keys().map(|at| (*at, text(at))).collect()
    }

    /// The text of each row that none of `checks` reads, in a run of rows of which they read some.
    pub fn unheld_rows(&self, checks: &[Check]) -> Vec<String> {
        let mut search = Search::of(self);
        for (position, check) in checks.iter().enumerate() {
            if let Some(pattern) = self.pattern(check) {
                search.claim_matches(position, &pattern, true, &Values::default());
            }
        }
        let positions = Vec::from_iter(0..self.cells.len());
        let is_held = |cells: &[usize]| cells.iter().any(|&at| search.is_claimed[at]);
        let runs = positions.split(|&at| self.cells[at].row == 0 || self.cells[at].is_chrome);
        let rows = runs.filter(|run| is_held(run)).flat_map(|run| {
            run.chunk_by(|&one, &next| self.cells[one].row == self.cells[next].row)
        });
        rows.filter(|row| !is_held(row))
            .map(|row| self.text_of(&(row[0]..row[0] + row.len())))
            .collect()
    }

    fn new(text: &'a str, is_page: bool, parts: impl Iterator<Item = &'a str>) -> Self {
        let parts = Vec::from_iter(parts.map(str::trim).filter(|part| !part.is_empty()));
        let mut copies = HashMap::<_, usize>::new();
        parts.iter().for_each(|part| *copies.entry(*part).or_default() += 1);
        let cell = |text: &'a str| {
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
            let words = words.map(str::to_lowercase).collect();
            Cell { text, words, copies: copies[text], row: 0, is_chrome: false }
        };
        Self { text, is_page, cells: parts.iter().copied().map(cell).collect() }
    }

    fn text_of(&self, place: &Range<usize>) -> String {
        let text = Vec::from_iter(self.cells[place.clone()].iter().map(|cell| cell.text));
        if self.is_page { format!("| {} |", text.join(" | ")) } else { text[0].into() }
    }

    /// The cells that these bytes of the text touch.
    fn cells_at(&self, bytes: Range<usize>) -> Range<usize> {
        let span = |cell: &Cell<'_>| range_in(self.text, cell.text);
        self.cells.partition_point(|cell| span(cell).end <= bytes.start)
            ..self.cells.partition_point(|cell| span(cell).start < bytes.end)
    }
}

impl<'a> Search<'a> {
    fn of(layout: &'a Layout<'a>) -> Self {
        let is_claimed = vec![false; layout.cells.len()];
        Self { layout, is_claimed, wanted_texts: HashSet::new(), places: BTreeMap::new() }
    }

    fn claim(&mut self, position: usize, place: Range<usize>) {
        self.is_claimed[place.clone()].fill(true);
        self.places.insert(position, place);
    }

    fn is_free(&self, at: usize) -> bool {
        self.layout.cells.get(at).is_some_and(|cell| !cell.is_chrome && !self.is_claimed[at])
    }

    /// The cells between those of the checks before and after this one.
    fn surroundings(&self, position: usize) -> Range<usize> {
        let before = self.places.range(..position).next_back().map_or(0, |(_, it)| it.end);
        let after = self.places.range(position + 1..).next().map(|(_, it)| it.start);
        before..after.unwrap_or(self.layout.cells.len()).max(before)
    }

    fn claim_matches(
        &mut self,
        position: usize,
        pattern: &Pattern,
        all: bool,
        values: &Values<'_>,
    ) {
        let Some(regex) = pattern.regex(values) else { return };
        let mut places = Vec::from_iter(
            regex.find_iter(self.layout.text).map(|it| self.layout.cells_at(it.range())),
        );
        if !all {
            // Checks come in the order of the page.
            let start = self.surroundings(position).start;
            let next = places.iter().find(|place| place.start >= start).or(places.first());
            places = Vec::from_iter(next.cloned());
        }
        places.into_iter().rev().for_each(|place| self.claim(position, place));
    }

    /// The best match goes first. Then each takes the cells at its ends that changed wholly.
    fn claim_alike(&mut self, wanted: &BTreeMap<usize, Vec<Cell<'_>>>) {
        let best = |search: &Self, at: usize| Some((at, search.best_match(at, &wanted[&at])?));
        let mut waiting = Vec::from_iter(wanted.keys().filter_map(|&at| best(self, at)));
        waiting.sort_by(|one, other| other.1.score.total_cmp(&one.1.score));
        let mut matches = Vec::new();
        for (position, found) in waiting {
            let was_taken = self.is_claimed[found.found.clone()].contains(&true);
            let found = if was_taken { best(self, position) } else { Some((position, found)) };
            let Some((_, found)) = found else { continue };
            self.claim(position, found.found.clone());
            matches.push((position, found));
        }
        for (position, Match { expected, found, .. }) in matches {
            let rows = [found.start, found.end - 1].map(|at| self.layout.cells[at].row);
            // A row ends with its last cell. Running text passes through rows.
            let row = Some(rows[0]).filter(|&row| row != 0 && row == rows[1]);
            let before = self.extension(row, (0..found.start).rev().take(expected.start));
            let missing = wanted[&position].len() - expected.end;
            let after = self.extension(row, (found.end..).take(missing));
            self.claim(position, found.start - before..found.end + after);
        }
    }

    /// How many of these cells, which lead away from a match, may join it.
    fn extension(&self, row: Option<u32>, away: impl Iterator<Item = usize>) -> usize {
        let is_in_row = |at: usize| row.is_none_or(|row| self.layout.cells[at].row == row);
        away.take_while(|&at| self.is_free(at) && is_in_row(at)).count()
    }

    /// A local alignment, with a row of the table for each expected cell.
    fn best_match(&self, position: usize, wanted: &[Cell<'_>]) -> Option<Match> {
        let (cells, around) = (&self.layout.cells, self.surroundings(position));
        let (mut best, mut above) = (Match::default(), vec![Match::default(); cells.len() + 1]);
        for (index, expected) in wanted.iter().enumerate() {
            let mut own = vec![Match::default()];
            for (at, cell) in cells.iter().enumerate() {
                let is_free = self.is_free(at);
                let weight = if index == 0 && wanted.len() > 1 { KEY_WEIGHT } else { 1.0 }
                    * if around.contains(&at) { IN_PLACE_WEIGHT } else { 1.0 };
                let is_for_another =
                    expected.text != cell.text && self.wanted_texts.contains(cell.text);
                let likeness =
                    if is_free && !is_for_another { expected.likeness(cell) * weight } else { 0.0 };
                let mut paired = above[at].clone();
                if likeness > 0.0 {
                    if paired.score <= 0.0 {
                        paired = Match { score: 0.0, expected: index..index, found: at..at };
                    }
                    (paired.expected.end, paired.found.end) = (index + 1, at + 1);
                    paired.score += likeness;
                    if paired.score > best.score {
                        best = paired.clone();
                    }
                }
                let less = |from: &Match, cost| Match { score: from.score - cost, ..from.clone() };
                let ways =
                    [less(&above[at + 1], LOST_CELL_COST), less(&own[at], ADDED_CELL_COST), paired];
                let way = ways.into_iter().max_by(|one, other| one.score.total_cmp(&other.score));
                own.push(way.filter(|_| is_free || expected.text == cell.text).unwrap_or_default());
            }
            above = own;
        }
        (best.score >= LEAST_SCORE).then_some(best)
    }

    /// Gives checks that are like nothing the free cells between their neighbours, if those fit.
    fn claim_in_place(&mut self, wanted: &BTreeMap<usize, Vec<Cell<'_>>>) {
        let left = wanted.iter().filter(|(at, _)| !self.places.contains_key(at));
        let left =
            Vec::from_iter(left.map(|(&at, cells)| (at, cells.len(), self.surroundings(at))));
        for group in left.chunk_by(|one, next| one.2 == next.2) {
            let free = Vec::from_iter(group[0].2.clone().filter(|&at| self.is_free(at)));
            let Some((&first, &last)) = free.first().zip(free.last()) else { continue };
            let (needed, mut start) = (group.iter().map(|it| it.1).sum::<usize>(), first);
            let most = needed + if self.layout.is_page { MOST_ADDED_CELLS } else { 0 };
            match group {
                _ if last - first + 1 != free.len() => {}
                [(position, ..)] if free.len() <= most => {
                    let row = self.row_with_words(&free, &wanted[position]);
                    self.claim(*position, row.unwrap_or(first..last + 1))
                }
                _ if free.len() == needed => {
                    for (position, length, _) in group {
                        self.claim(*position, start..start + length);
                        start += length;
                    }
                }
                _ => {}
            }
        }
    }

    /// The row that has the most of these cells' words, if it is long enough for them. A reworded
    /// notice is so told from a banner beside it.
    fn row_with_words(&self, free: &[usize], wanted: &[Cell<'_>]) -> Option<Range<usize>> {
        let cells = &self.layout.cells;
        let shared = |row: &&[usize]| {
            let words = row.iter().flat_map(|&at| &cells[at].words);
            words.filter(|word| wanted.iter().any(|it| it.words.contains(*word))).count()
        };
        let rows = free.chunk_by(|&one, &next| cells[one].row == cells[next].row);
        let row = rows.max_by_key(shared).filter(|row| shared(row) > 0)?;
        (row.len() >= wanted.len()).then(|| row[0]..row[0] + row.len())
    }
}

impl Cell<'_> {
    /// From 0 to 1. A text that the response has many times says little.
    fn likeness(&self, actual: &Self) -> f32 {
        let shared = self.words.intersection(&actual.words).count() as f32;
        let share = match self.text == actual.text {
            true => 1.0,
            // The words in a gap are no difference.
            false if self.text.contains('…') => shared / self.words.len().max(1) as f32,
            false => 2.0 * shared / (self.words.len() + actual.words.len()).max(1) as f32,
        };
        if share >= ALIKE { share / (actual.copies as f32).sqrt() } else { 0.0 }
    }
}
