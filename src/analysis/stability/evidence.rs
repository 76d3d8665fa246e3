//! What the recording as a whole says of a value, beyond its own name and shape.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use entroping_proxy::Body;
use entroping_proxy::text::{is_unusual, words};
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::diff::{Change, diff};
use super::members::History;
use super::pages::Pages;
use super::spans::spellings_of_date;
use super::{Reason, Rules, Ruling, as_number, classify, varying_spans};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::{segment_before, walk};
use crate::analysis::body::{Kind, Node, Page};
use crate::analysis::effect::Effect;
use crate::analysis::flow::{Flow, Step};
use crate::analysis::graph::DISTINCT_DIGITS;
use crate::analysis::sharing::{RUN_ID, Sharing, written_resource};
use crate::analysis::vocabulary::{CONTENTS, COUNTDOWNS};

#[derive(Default)]
pub struct Evidence {
    pub rules: Rules,
    pub(super) pages: Pages,
    pub(super) history: History,
    pub sharing: Option<Arc<Sharing>>,
    /// In a repeatable flow, the first step that changes each resource.
    pub(super) first_writes: HashMap<ValueKey, usize>,
    /// Values that the test sends as they are. Their echoes are steady, whatever they look like.
    sent: HashSet<ValueKey>,
    sent_sizes: HashSet<u64>,
    /// `None` when no download could be compared with them.
    sent_digests: Option<HashSet<[u8; 32]>>,
    /// The sizes of uploads that were not kept.
    missing_upload_sizes: HashSet<u64>,
    /// Some content holds the run's id, and so is longer than it was in the recording.
    has_lengthened_content: bool,
    /// Values that the server made, and the names and lengths under which it made random ones.
    generated: HashSet<ValueKey>,
    /// By route and path, what changed when a read was made twice with no write between.
    changes: HashMap<ValueKey, Change>,
}

impl Evidence {
    pub fn new(flow: &Flow, rules: Rules) -> Self {
        let has_download =
            flow.steps.iter().any(|step| matches!(step.response().body, Body::Binary { .. }));
        let (pages, sent_digests) = (Pages::of(&flow.steps), has_download.then(HashSet::default));
        let mut evidence = Self { rules, pages, sent_digests, ..Self::default() };
        evidence.history = History::of(&flow.steps);
        evidence.sharing = flow.sharing.clone();
        for (index, step) in flow.steps.iter().enumerate().filter(|_| flow.sharing.is_some()) {
            if Effect::of(step) == Effect::Changes {
                evidence.first_writes.entry(written_resource(&flow.steps, index)).or_insert(index);
            }
        }
        let mut steps = Vec::from_iter(flow.steps.iter().chain(&flow.repeats));
        if !flow.repeats.is_empty() {
            steps.sort_by_key(|step| step.clock_us());
        }
        let mut last_read = HashMap::default();
        for step in steps {
            if !step.is_read() {
                last_read = HashMap::default();
            } else if let Some(before) = last_read.insert(step.read_key(), step)
                && before.status == step.status
                && before.response().body != step.response().body
            {
                evidence.note_changes(before, step);
            }
        }
        evidence
    }

    pub fn note_sent(&mut self, name: &str, value: &str, clock_us: i64) {
        let key = sent_key(name, value);
        self.sent.insert(key);
        if !self.sent.insert(key.with("read through")) {
            return;
        }
        if value.contains('\n') || CONTENTS.has(name) {
            self.note_size(value.len() as u64);
            self.has_lengthened_content |= value.contains(RUN_ID);
        }
        self.sent.extend(spellings_of_date(value).iter().map(|it| ValueKey::of(it)));
        for span in varying_spans(value, clock_us).into_iter().map(|span| &value[span]) {
            walk(span, &mut |part| {
                self.sent
                    .extend((part.len() >= DISTINCT_DIGITS).then(|| ValueKey::of(&span[part])));
                false
            });
        }
        if value.len() >= 16
            && let Ok(bytes) = BASE64_STANDARD.decode(value)
        {
            self.note_upload(&bytes);
        }
    }

    pub fn note_upload(&mut self, bytes: &[u8]) {
        self.note_size(bytes.len() as u64);
        if let Ok(text) = str::from_utf8(bytes) {
            self.sent.insert(ValueKey::of(text));
            self.has_lengthened_content |= text.contains(RUN_ID);
        }
        if let Some(digests) = &mut self.sent_digests {
            digests.insert(Sha256::digest(bytes).into());
        }
    }

    pub fn note_size(&mut self, size: u64) {
        self.sent_sizes.insert(size);
    }

    pub fn note_missing_upload(&mut self, size: u64) {
        self.missing_upload_sizes.insert(size);
    }

    pub fn note_generated(&mut self, value: &str) {
        self.generated.insert(ValueKey::of(value));
    }

    /// A number that may vary, which this response may repeat inside its prose.
    pub fn note_varying_in(&mut self, step: &Step, number: &str) {
        self.generated.insert(ValueKey::of(number).with(step.clock_us()));
    }

    pub fn varies_in(&self, step: &Step, number: ValueKey) -> bool {
        self.is_generated(number.with(step.clock_us()))
    }

    /// Once a field has held a random value, its other values of that length count as random.
    pub fn note_random(&mut self, name: &str, value: &str) {
        self.generated.insert(ValueKey::of(name).with(value.len()));
    }

    /// Whether a path's segment that is no plain word stands where random ones of its length have.
    pub fn is_random_segment(&self, before: &str, segment: &str) -> bool {
        segment_before(before).is_some_and(|kind| self.is_like_random(kind, segment))
            && is_unusual(segment)
    }

    fn is_like_random(&self, name: &str, value: &str) -> bool {
        self.is_generated(ValueKey::of(name).with(value.len()))
    }

    /// A short number counts only under the same name. That of a path segment is empty.
    pub fn was_sent(&self, name: &str, value: &str) -> bool {
        self.sent.contains(&sent_key(name, value))
    }

    pub fn was_uploaded(&self, digest: &[u8; 32]) -> bool {
        self.sent_digests.as_ref().is_some_and(|digests| digests.contains(digest))
    }

    pub fn is_missing_upload_size(&self, size: u64) -> bool {
        self.missing_upload_sizes.contains(&size)
    }

    pub fn has_missing_uploads(&self) -> bool {
        !self.missing_upload_sizes.is_empty()
    }

    /// Whether the test stores other bytes than the client did.
    pub fn changes_sizes(&self) -> bool {
        self.has_lengthened_content || self.has_missing_uploads()
    }

    pub fn is_generated(&self, value: ValueKey) -> bool {
        self.generated.contains(&value)
    }

    /// `None` is the body as a whole.
    pub fn change(&self, step: &Step, node: Option<Node<'_>>) -> Option<Change> {
        let ruling = match node {
            Some(list)
                if list.kind() == Kind::List && self.rules.of_order(step, list).is_some() =>
            {
                return Some(Change::Order);
            }
            Some(node) => self.rules.of_node(step, node),
            None => self.rules.of_name(step, "body"),
        };
        if let Some(ruling) = ruling {
            return (ruling != Ruling::Steady).then_some(Change::Value);
        }
        let place =
            (!self.changes.is_empty()).then(|| step.route.with(node.map(Node::path_key)))?;
        self.changes.get(&place).copied()
    }

    /// A counter, such as of a page's views. It is known by its words and by the cell before it.
    pub fn is_changing_cell(&self, page: &Page, index: usize) -> bool {
        !self.changes.is_empty() && self.changes.contains_key(&cell_key(page, index))
    }

    /// [`classify`], corrected by all that is known.
    pub fn may_vary(&self, name: &str, value: &str, clock_us: i64) -> Option<Reason> {
        let reason = classify(name, value, clock_us);
        let is_code = || value.len() >= 6 && !value.contains(' ') && !value.starts_with('/');
        match reason {
            Some(Reason::Measure) if COUNTDOWNS.occur_in(name) => reason,
            Some(Reason::Size) if value.parse().is_ok_and(|n| self.sent_sizes.contains(&n)) => None,
            Some(_) => reason.filter(|_| !self.was_sent(name, value)),
            None => {
                let is_random = self.is_generated(ValueKey::of(value))
                    || (is_code() && self.is_like_random(name, value));
                (is_random && !self.was_sent(name, value)).then_some(Reason::Random)
            }
        }
    }

    fn note_changes(&mut self, before: &Step, after: &Step) {
        if let Some((old, new)) = before.page().zip(after.page()) {
            let keyed = |page: &Page| {
                let cells = page.cells.iter().enumerate();
                HashSet::from_iter(
                    cells.map(|(at, it)| (cell_key(page, at), ValueKey::of(&it.text))),
                )
            };
            let (old, new) = (keyed(old), keyed(new));
            let replaced: HashSet<_> = old.difference(&new).map(|it| it.0).collect();
            let changed = new.difference(&old).filter(|it| replaced.contains(&it.0));
            self.changes.extend(changed.map(|it| (it.0, Change::Value)));
        }
        let in_nodes = diff(&before.document, &after.document).into_iter();
        let in_nodes = in_nodes.map(|(node, change)| (Some(node.path_key()), change));
        let in_text = after.document.root().is_none().then_some((None, Change::Value));
        for (path, change) in in_nodes.chain(in_text) {
            let known = self.changes.entry(after.route.with(path)).or_insert(change);
            *known = change.max(*known);
        }
    }
}

fn cell_key(page: &Page, index: usize) -> ValueKey {
    let cells = &page.cells[index.saturating_sub(1)..=index];
    cells
        .iter()
        .flat_map(|it| it.text.split(char::is_numeric))
        .filter(|it| !it.is_empty())
        .fold(ValueKey::default(), ValueKey::with)
}

fn sent_key(name: &str, value: &str) -> ValueKey {
    if value.len() >= DISTINCT_DIGITS || as_number(value).is_none() {
        return ValueKey::of(value);
    }
    // A number in a path comes back as `id`.
    words(if name.is_empty() { "id" } else { name })
        .fold(ValueKey::of(value), ValueKey::with_lowercase)
}
