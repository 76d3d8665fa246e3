//! A plan as files: the test and its uploads.

use std::fs;

use bytes::Bytes;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::checks::PAGE_TEXT;
use super::plan::Plan;
use super::query::decoded;
use crate::analysis::flow::Step;
use crate::analysis::graph::Origin;
use crate::analysis::sharing::{RUN_ID, RUN_ID_DIGITS};
use crate::analysis::stability::Reason;
use crate::artifact::sha256;
use crate::diagnostic::{Diagnostic, Result};
use crate::hurl::write::{Assert, Capture, Entry, File, Query, Response};
use crate::hurl::{Computation, Computed};
use crate::project::{ChangeSet, MAX_TEXT_BYTES, Project};
use crate::stubs::Tie;
use crate::terminal::{Progress, count};

pub const DIRECTORY: &str = "tests/generated";
const CHECKSUM_DIGITS: usize = 16;
/// How many steps all cores share before their text is gathered.
const STEPS_AT_ONCE: usize = 1024;

#[derive(Default)]
pub struct Test {
    /// Shared with the change set, since it can be many megabytes.
    pub text: Bytes,
    pub asserts: usize,
    /// How many of the responses' values are compared whole.
    pub held: usize,
    /// The others: by route, place, reason and whether a part is compared, how many there are.
    pub not_held: IndexMap<(String, String, Option<Reason>, bool), usize>,
}

/// Some consecutive entries of a test.
struct Draft {
    file: File,
    counts: Test,
}

impl Draft {
    fn append(&mut self, Self { file, counts }: Self) {
        self.file.append(&file);
        self.counts.asserts += counts.asserts;
        self.counts.held += counts.held;
        for (key, count) in counts.not_held {
            *self.counts.not_held.entry(key).or_default() += count;
        }
    }
}

impl Plan<'_> {
    pub fn path(&self) -> String {
        format!("{}/{}.hurl", self.directory(), self.part.unwrap_or(self.name))
    }

    fn directory(&self) -> String {
        self.part.map_or(DIRECTORY.into(), |_| format!("{DIRECTORY}/{}", self.name))
    }

    /// `timeout_ms` is the time that the policy gives a file.
    pub fn render(&self, timeout_ms: u64, tie: Option<&Tie>) -> Result<Test> {
        let mut whole = self.draft();
        let mut progress = Progress::new("Writing", self.steps.len());
        for start in (0..self.steps.len()).step_by(STEPS_AT_ONCE) {
            let batch = start..self.steps.len().min(start + STEPS_AT_ONCE);
            let drafts = batch.clone().into_par_iter().fold(
                || self.draft(),
                |mut draft, index| {
                    self.write_step(index, &mut draft);
                    draft
                },
            );
            drafts.collect::<Vec<_>>().into_iter().for_each(|draft| whole.append(draft));
            batch.clone().for_each(|_| progress.step());
            self.require_room(&whole.file, batch.end)?;
        }
        Ok(Test { text: self.with_heading(whole.file, timeout_ms, tie).into(), ..whole.counts })
    }

    fn draft(&self) -> Draft {
        let run_id = self.variables.run_id.as_deref();
        let file = run_id.map_or_else(File::default, |it| File::with_variable_for(RUN_ID, it));
        Draft { file, counts: Test::default() }
    }

    fn write_step(&self, index: usize, Draft { file, counts }: &mut Draft) {
        let (planned, step) = (&self.steps[index], &self.flow.steps[index]);
        let found = self.checks(index);
        counts.asserts += found.asserts.len();
        counts.held += found.held;
        let route = step.route_name();
        for it in found.not_held {
            let key = (route.clone(), it.place, it.reason, it.is_partly_held);
            *counts.not_held.entry(key).or_default() += 1;
        }
        let mut response = Response {
            status: Some(planned.status),
            captures: planned.captures.clone(),
            asserts: found.asserts,
        };
        let reads_text = |it: &Assert| matches!(it.probe.query, Query::Variable(PAGE_TEXT));
        if let Some(probe) = found.page_text.filter(|_| response.asserts.iter().any(reads_text)) {
            response.captures.push(Capture { name: PAGE_TEXT.into(), probe, redact: false });
        }
        let probes = response.captures.iter_mut().map(|it| &mut it.probe);
        decoded(step, probes.chain(response.asserts.iter_mut().map(|it| &mut it.probe)));
        let comments = [&planned.comments[..], &found.comments].concat();
        file.push(Entry { comments: &comments, request: &planned.request, response: &response });
    }

    pub(super) fn write_uploads(&self, project: &Project, changes: &mut ChangeSet) {
        if self.uploads.files.is_empty() {
            return;
        }
        // The test that is about to be replaced lists the uploads that were written with it.
        let earlier = project.read_text(self.path()).ok().flatten().unwrap_or_default();
        for (name, bytes) in &self.uploads.files {
            let path = format!("{}/{name}", self.directory());
            let is_listed =
                |bytes: Vec<u8>| earlier.contains(&format!("upload={}", upload_line(name, &bytes)));
            match fs::read(project.path(&path)).is_ok_and(is_listed) {
                true => changes.write(path, bytes.as_slice()),
                false => changes.write_generated(path, bytes.clone(), |_| false),
            }
        }
    }

    fn require_room(&self, file: &File, written: usize) -> Result<()> {
        // The heading needs room too.
        if (file.entries().len() as u64) < MAX_TEXT_BYTES - (1 << 20) {
            return Ok(());
        }
        Err(Diagnostic::new(
            format!(
                "{} would be over the {} MiB that `entroping run` reads, after {written} of {}",
                self.path(),
                MAX_TEXT_BYTES >> 20,
                count(self.steps.len(), "request"),
            ),
            "freeze it in parts with --include-path or --session, or without --golden",
        ))
    }

    fn with_heading(&self, file: File, timeout_ms: u64, tie: Option<&Tie>) -> String {
        let requests = count(self.steps.len(), "request");
        let mut description = vec![
            format!(
                "{}: {requests}, frozen from recorded traffic.",
                self.part.unwrap_or(self.name)
            ),
            "Edit it freely: `entroping freeze` replaces an edited file only with --force.".into(),
        ];
        if file.entries().contains(&format!("\n{PAGE_TEXT}: ")) {
            description.push(format!("`{PAGE_TEXT}` is what a reader sees on a page, with `|` between its cells and blocks."));
        }
        let is_used = |name: &&String| file.entries().contains(&format!("{{{{{name}}}}}"));
        let run_id = self.variables.run_id.as_ref().filter(is_used);
        description.extend(run_id.map(|name| {
            format!("`{name}` is new in each run, and so are the names that end in it.")
        }));
        let credentials = |is_captured| {
            let named = self.named(|it| {
                it.is_credential
                    && it.extraction().is_some() == is_captured
                    && !matches!(it.origin, Origin::Optional(_))
            });
            Vec::from_iter(named.into_keys()).join(",")
        };
        let only_reads = self.flow.steps.iter().all(Step::is_read);
        let needed_ms = Some(self.time_needed_ms()).filter(|needed| *needed > timeout_ms);
        let mut metadata = vec![
            ("tags", "traffic,freeze,regression".into()),
            ("source", "traffic".into()),
            ("session", self.name.into()),
            ("repeatable", self.flow.sharing.as_ref().map(|_| "true".into()).unwrap_or_default()),
            ("safety", if only_reads { "read-only".into() } else { String::new() }),
            ("auth_requires", credentials(false)),
            ("auth_produces", credentials(true)),
            (
                "timeout",
                needed_ms.map(|it| it.next_multiple_of(10_000).to_string()).unwrap_or_default(),
            ),
        ];
        metadata.extend(tie.into_iter().flat_map(Tie::metadata));
        let how = Computation::Digits(RUN_ID_DIGITS);
        let run_id = run_id.map(|name| Computed { name: name.clone(), how });
        metadata.extend(
            run_id.into_iter().chain(self.computed()).map(|it| ("compute", it.to_string())),
        );
        metadata.extend(
            self.uploads.files.iter().map(|(name, bytes)| ("upload", upload_line(name, bytes))),
        );
        file.finish(&description, &metadata)
    }
}

fn upload_line(name: &str, bytes: &[u8]) -> String {
    format!("{} {name}", &sha256(bytes)[..CHECKSUM_DIGITS])
}
