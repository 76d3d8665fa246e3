//! The members that a JSON object has lost. A new member never fails a test, so one that should be
//! gone has to be named.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::pages::RECENT_STEPS;
use super::{Change, Stability};
use crate::analysis::ValueKey;
use crate::analysis::body::{Format, Kind, Node};
use crate::analysis::flow::Step;

const MOST_LOST: usize = 20;

/// The steps that show what an object has lost, by their positions.
#[derive(Default)]
pub struct History {
    /// For a read, the last one like it that had the same status.
    previous_reads: HashMap<usize, usize>,
    /// By the name of the object that they delete from.
    deletions: HashMap<ValueKey, Vec<usize>>,
}

impl History {
    pub fn of(steps: &[Step]) -> Self {
        let (mut history, mut last_reads) = (Self::default(), HashMap::default());
        for (index, step) in steps.iter().enumerate() {
            if let Some((object, _)) = deleted_member(step) {
                history.deletions.entry(ValueKey::of(object)).or_default().push(index);
            } else if step.is_read()
                && let Some(last) = last_reads.insert((step.read_key(), step.status), index)
            {
                history.previous_reads.insert(index, last);
            }
        }
        history
    }
}

impl<'a> Stability<'a> {
    /// Each object outside a list, with a key that the same read had last time, or that a call such
    /// as `DELETE /tags/next` has taken out of it.
    pub fn lost_members(self, steps: &'a [Step]) -> Vec<(Node<'a>, &'a str)> {
        let (step, mut lost) = (self.step, Vec::new());
        let Some(root) = step.document.root().filter(|_| step.document.format == Format::Json)
        else {
            return lost;
        };
        let history = &self.graph.evidence.history;
        let is_recent = |at: &usize| self.index - at <= RECENT_STEPS;
        let before = history.previous_reads.get(&self.index).copied().filter(is_recent);
        let before = before.and_then(|at| steps[at].document.root());
        let deleted_from = |object: Node<'_>| {
            let all = history.deletions.get(&ValueKey::of(object.name())).map_or(&[][..], |it| it);
            let earlier = all[..all.partition_point(|at| *at < self.index)].iter().copied().rev();
            earlier.take_while(is_recent).filter_map(|at| Some(deleted_member(&steps[at])?.1))
        };
        let mut objects = vec![(root, before)];
        while let Some((object, before)) = objects.pop().filter(|_| lost.len() < MOST_LOST) {
            let mut named = deleted_from(object).peekable();
            if object.kind() != Kind::Object {
                continue;
            } else if before.is_none() && named.peek().is_none() {
                objects.extend(object.children().map(|it| (it, None)));
                continue;
            }
            let old: HashMap<_, _> =
                before.into_iter().flat_map(Node::children).map(|it| (it.name(), it)).collect();
            let present: HashSet<_> = object.children().map(Node::name).collect();
            let earlier =
                before.into_iter().filter(|it| it.kind() == Kind::Object).flat_map(Node::children);
            let earlier =
                earlier.filter(|it| self.change(*it) != Some(Change::Presence)).map(Node::name);
            let keys: IndexSet<_> = earlier.chain(named).collect();
            let gone =
                keys.into_iter().filter(|key| !present.contains(key) && self.is_field_name(key));
            lost.extend(gone.take(MOST_LOST).map(|key| (object, key)));
            objects.extend(object.children().map(|it| (it, old.get(it.name()).copied())));
        }
        lost
    }
}

/// `tags` and `next` for `DELETE /tags/next`.
fn deleted_member(step: &Step) -> Option<(&str, &str)> {
    (step.method() == "DELETE" && step.status < 300).then_some(())?;
    let mut segments = step.address().path.rsplit('/');
    segments.next().zip(segments.next()).map(|(member, object)| (object, member))
}
