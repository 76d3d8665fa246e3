//! The pattern that expects a new text as the old one expected the old: with its variables and gaps
//! in place, and with no secret and no value of this one run as a literal.

use std::ops::Range;

use entroping_proxy::text::{is_opaque, is_uuid};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::refusal::Refusal;
use super::response::Response;
use crate::analysis::graph::is_small_number;
use crate::analysis::stability::{Meaning, classify, is_date, varying_spans};
use crate::counterpart::{Alignment, Change, Pattern, Piece, SHORTEST_DISTINCT, align};

const DAY: SignedDuration = SignedDuration::from_hours(24);

struct Rewrite<'a> {
    response: &'a Response<'a>,
    /// The name of the value, or nothing.
    name: &'a str,
    old: &'a Pattern,
    actual: &'a str,
    alignment: Alignment,
}

pub fn rewrite(
    response: &Response<'_>,
    name: &str,
    old: &Pattern,
    actual: &str,
) -> Result<Pattern, Refusal> {
    let alignment = match (align(old, actual, &response.variables), old.template()) {
        (Some(alignment), _) => alignment,
        (None, Some(text)) if old.anchors == [true; 2] && text.literal().is_some() => {
            Alignment { parts: vec![(0..actual.len(), Change::New)], lost: Vec::new() }
        }
        (None, _) => return Err(Refusal::NoEdit),
    };
    if !alignment.is_convincing(old, actual) {
        return Err(Refusal::Vanished);
    }
    let mut rewrite = Rewrite { response, name, old, actual, alignment };
    rewrite.find_moved_variables()?;
    if response.secrets_in(name, actual).iter().any(|secret| rewrite.is_new(secret)) {
        return Err(Refusal::Secret);
    }
    rewrite.cover_variables();
    rewrite.cover_varying_parts();
    Ok(old.with(rewrite.alignment.pieces(actual)))
}

/// Whether a pattern says nothing but that there is some text.
pub fn is_blank(pattern: &Pattern) -> bool {
    pattern.template().is_none()
        && !pattern.texts().any(|text| text.contains(char::is_alphanumeric))
}

/// Whether a time, spelled in any way, is the present one give or take a time zone.
pub fn is_now(text: &str) -> bool {
    let now = Timestamp::now();
    if let Ok(number) = text.parse::<f64>() {
        let is_near =
            |unit: f64| (number / unit - now.as_second() as f64).abs() < DAY.as_secs_f64();
        return [1.0, 1e3, 1e6, 1e9].into_iter().any(is_near);
    }
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
    let numbers = Vec::<i16>::from_iter(numbers.take(3));
    let is_on = |time: Timestamp| {
        let date = Offset::UTC.to_datetime(time).date();
        let has_month = numbers.contains(&date.month().into())
            || text.contains(&date.strftime("%b").to_string());
        has_month && numbers.contains(&date.day().into()) && numbers.contains(&date.year())
    };
    let is_clock = text.matches(':').count() == 2 && numbers.iter().all(|&it| it < 60);
    [now - DAY, now, now + DAY].into_iter().any(is_on)
        || is_clock
        || [" ago", " now"].iter().any(|end| text.ends_with(end))
}

impl Rewrite<'_> {
    /// A variable may have moved or gone. Another value in its place is a broken echo.
    fn find_moved_variables(&mut self) -> Result<(), Refusal> {
        for (variable, place) in std::mem::take(&mut self.alignment.lost) {
            let is_replaced = self.alignment.parts.iter().any(|(range, change)| {
                *change == Change::New
                    && (range.start..=range.end).contains(&place)
                    && self.actual[range.clone()].contains(char::is_alphanumeric)
            });
            let value = self.response.variables.get(&variable);
            let moved = value.and_then(|value| self.occurrences(value).into_iter().next());
            match moved {
                Some(range) => self.cover(range, Piece::Variable(variable)),
                None if is_replaced || self.old.pieces.len() == 1 => return Err(Refusal::Echo),
                None => {}
            }
        }
        Ok(())
    }

    fn cover_variables(&mut self) {
        let mut variables = Vec::from_iter(self.response.variables.occurring_in(self.actual));
        variables.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        for (variable, value) in variables {
            let is_id = Meaning::of(variable) == Meaning::Identifier;
            let is_distinct = value.len() >= SHORTEST_DISTINCT
                && (is_id || value.contains("://") || self.may_be_generated(variable, value));
            for range in self.occurrences(value) {
                let (before, is_whole) =
                    (&self.actual[..range.start], range.len() == self.actual.len());
                let is_cited =
                    ["#", "/", "id=", "id\":", "id\": "].iter().any(|it| before.ends_with(it))
                        || (is_whole
                            && (Meaning::of(self.name) == Meaning::Identifier
                                || !is_small_number(value)));
                let is_echo = is_distinct || (is_id && is_cited);
                if !is_echo {
                    continue;
                }
                // A value that is compared with its own capture would always pass.
                match is_whole && self.response.is_source_of(variable) {
                    true => self.cover(range, self.old.gap()),
                    false => self.cover(range, Piece::Variable(variable.into())),
                }
            }
        }
    }

    fn may_be_generated(&self, variable: &str, value: &str) -> bool {
        classify(variable, value, Timestamp::now().as_microsecond()).is_some()
            || !varying_spans(value, Timestamp::now().as_microsecond()).is_empty()
            || self.response.is_computed(variable)
    }

    /// In doubt a value is held. If the test held one of the same kind, that kind is steady here.
    fn cover_varying_parts(&mut self) {
        let clock_us = Timestamp::now().as_microsecond();
        let held = self.old.texts().any(|text| !varying_spans(text, clock_us).is_empty());
        let is_exact = self.old.anchors == [true; 2] && self.old.template().is_some();
        let is_id = Meaning::of(self.name) == Meaning::Identifier;
        let region = self.alignment.range();
        let text = &self.actual[region.clone()];
        let mut spans = varying_spans(text, clock_us);
        if is_uuid(text) || text.parse::<f64>().is_ok() && is_now(text) {
            spans = Vec::from_iter(Some(0..text.len()));
        }
        for span in spans {
            let part = &text[span.clone()];
            let is_per_run = is_now(part)
                || is_uuid(part)
                || (is_opaque(part) && (is_id || !held))
                || (!held && (!is_exact || is_id || is_date(part)));
            let span = region.start + span.start..region.start + span.end;
            if is_per_run && self.is_new(&span) {
                self.cover(span, self.old.gap());
            }
        }
    }

    /// Where a value stands in text that is new at least in part. A short one must be a whole word.
    fn occurrences(&self, value: &str) -> Vec<Range<usize>> {
        let ranges = self.actual.match_indices(value).map(|(at, _)| at..at + value.len());
        let continues = |c: char| c.is_alphanumeric() && value.len() < SHORTEST_DISTINCT;
        let is_whole = |range: &Range<usize>| {
            !self.actual[..range.start].ends_with(continues)
                && !self.actual[range.end..].starts_with(continues)
        };
        ranges.filter(|range| is_whole(range) && self.is_new(range)).collect()
    }

    fn is_new(&self, span: &Range<usize>) -> bool {
        let parts = &self.alignment.parts;
        let after = &parts[parts.partition_point(|(range, _)| range.end <= span.start)..];
        after.iter().take_while(|(range, _)| range.start < span.end).any(|it| it.1 == Change::New)
    }

    fn cover(&mut self, span: Range<usize>, piece: Piece) {
        let parts = &mut self.alignment.parts;
        let touched = parts.partition_point(|(range, _)| range.end <= span.start)
            ..parts.partition_point(|(range, _)| range.start < span.end);
        let (first, last) = (parts[touched.start].clone(), parts[touched.end - 1].clone());
        let replacement = [
            (first.0.start..span.start, first.1),
            (span.clone(), Change::Covered(piece)),
            (span.end..last.0.end, last.1),
        ];
        parts.splice(touched, replacement.into_iter().filter(|(range, _)| !range.is_empty()));
    }
}
