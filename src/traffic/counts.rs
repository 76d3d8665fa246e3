//! How reports and manifests describe traffic: by counts under labels, with no values.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use entroping_proxy::{Call, Category, Omission, Place, Side, Tally};

use crate::artifact::traffic::{CategoryCount, RedactionCounts};

#[derive(Default)]
pub struct Counter(BTreeMap<String, u64>);

impl Counter {
    pub fn add(&mut self, label: impl Into<String>, count: u64) {
        *self.0.entry(label.into()).or_default() += count;
    }

    /// The most frequent first, and then by label.
    pub fn ranked<T>(self, row: impl Fn(String, u64) -> T) -> Vec<T> {
        let mut counts: Vec<_> = self.0.into_iter().collect();
        counts.sort_by_key(|(_, count)| Reverse(*count));
        counts.into_iter().map(|(label, count)| row(label, count)).collect()
    }
}

/// What was redacted from some calls.
#[derive(Default)]
pub struct Redactions {
    calls: usize,
    doubted: usize,
    answered: usize,
    tallies: BTreeMap<(Side, Place, Category), u64>,
    omissions: BTreeMap<(Side, Omission), u64>,
}

impl Redactions {
    pub fn add(&mut self, call: &Call) {
        self.calls += 1;
        self.doubted += usize::from(!call.doubts.is_empty());
        self.answered += usize::from(call.status.is_some());
        for it in &call.redactions {
            *self.tallies.entry((it.side, it.place, it.category)).or_default() +=
                u64::from(it.count);
        }
        call.omissions.iter().for_each(|&it| *self.omissions.entry(it).or_default() += 1);
    }

    pub fn counts(&self) -> RedactionCounts {
        let [mut headers, mut queries, mut bodies, mut summaries] = <[Counter; 4]>::default();
        for (&(side, place, category), &count) in &self.tallies {
            let counter = match place {
                Place::Header => &mut headers,
                Place::Url => &mut queries,
                Place::BodyField | Place::BodyText => &mut bodies,
            };
            counter.add(redaction_label(&Tally { side, place, category, count: 1 }), count);
        }
        for (&(side, omission), &count) in &self.omissions {
            summaries.add(omission_label(side, omission), count);
        }
        let row = |category, count| CategoryCount { category, count };
        RedactionCounts {
            total_records: self.calls,
            redacted_records: self.calls,
            unredacted_records: 0,
            low_confidence_records: self.doubted,
            request_count: self.calls,
            response_count: self.answered,
            header_categories: headers.ranked(row),
            query_categories: queries.ranked(row),
            body_categories: bodies.ranked(row),
            body_summary_categories: summaries.ranked(row),
        }
    }
}

/// Such as `request authorization header`.
pub fn redaction_label(tally: &Tally) -> String {
    use Category::*;
    let side = side_label(tally.side);
    let kind = match (tally.place, tally.category) {
        (_, ApiKey) => "API key",
        (Place::Header, Csrf) => "CSRF",
        (Place::Header | Place::BodyField, Authorization | Cookie)
        | (Place::BodyField, Password | Session | Token | Secret) => tally.category.label(),
        (Place::BodyField, Csrf) => "token",
        (Place::Header | Place::Url, Token | Session | Csrf | Authorization) => "token-like",
        _ => "redacted",
    };
    match tally.place {
        Place::Url => format!("{kind} query parameter"),
        Place::Header => format!("{side} {kind} header"),
        Place::BodyField => format!("{side} {kind} body field"),
        Place::BodyText => format!("{side} text body redaction"),
    }
}

/// Such as `response binary body metadata`.
fn omission_label(side: Side, omission: Omission) -> String {
    let what = match omission {
        Omission::Cut => "truncated body summary",
        Omission::Binary => "binary body metadata",
        Omission::Multipart => "multipart body summary",
        Omission::NotCaptured => "uncaptured body summary",
        Omission::Undecodable => "undecodable body summary",
        Omission::TooDeep => "deeply nested body summary",
        Omission::Abandoned => "abandoned body summary",
        Omission::BrokenOff => "broken-off body summary",
    };
    format!("{} {what}", side_label(side))
}

pub fn side_label(side: Side) -> &'static str {
    match side {
        Side::Request => "request",
        Side::Response => "response",
    }
}
