//! `report redaction`: what was taken out of a recording, and what a reviewer should check.

use entroping_proxy::Call;

use crate::artifact::traffic::RedactionCounts;
use crate::diagnostic::Result;
use crate::document::{Document, Text};
use crate::terminal::count;
use crate::traffic::Store;
use crate::traffic::confidence::{Doubted, doubted_routes, exclusions};
use crate::traffic::counts::Redactions;

pub struct Review {
    pub counts: RedactionCounts,
    doubted: Vec<Doubted>,
}

impl Review {
    pub fn of(store: &Store) -> Result<Self> {
        let mut calls: Vec<Call> = Vec::new();
        for session in store.sessions()? {
            calls.append(&mut store.calls(&session)?);
        }
        let mut redactions = Redactions::default();
        calls.iter().for_each(|call| redactions.add(call));
        Ok(Self { counts: redactions.counts(), doubted: doubted_routes(&calls) })
    }

    pub fn document(&self) -> Document {
        let counts = &self.counts;
        let mut document = Document::new("Redaction review");
        document.paragraph(format!(
            "{} redacted before storing, {} of them with low confidence. This review holds counts, never values.",
            count(counts.total_records, "record"),
            counts.low_confidence_records
        ));
        if !self.doubted.is_empty() {
            let rows = self.doubted.iter().map(|it| {
                [Text::code(it.route.to_string()), Text::figure(it.records), it.reasons().into()]
            });
            document.section("Low confidence", ["Route", "Records", "Why"], rows).paragraph(Text::prose(
                "A secret may have been missed on these routes, so `freeze` and `map --export png` refuse them. `entroping traffic redact --drop-unreadable` keeps the calls without those bodies. To leave the calls out, add:",
            ));
            document.code("sh", exclusions(&self.doubted).join(" \\\n"));
        }
        let places = [
            ("Header", &counts.header_categories),
            ("URL", &counts.query_categories),
            ("Body", &counts.body_categories),
        ];
        let rows = places.into_iter().flat_map(|(place, categories)| {
            categories
                .iter()
                .map(move |it| [place.into(), (&it.category).into(), Text::figure(it.count)])
        });
        document.heading("Secrets taken out").table(["Place", "Category", "Values"], rows);
        let summaries = counts.body_summary_categories.iter();
        let rows = summaries.map(|it| [(&it.category).into(), Text::figure(it.count)]);
        document.section("Bodies not stored whole", ["Category", "Bodies"], rows);
        document.heading("Before you commit").list([
            "Check that each kind of credential that your service uses is counted above. `entroping map --export har` shows the stored text.",
            "If one was missed, add its name to `redaction.names` or its shape to `redaction.patterns` in `qanstitution.yaml`, and run `entroping traffic redact`.",
            "Read the files that `entroping freeze` writes.",
        ].map(Text::prose));
        document
    }
}
