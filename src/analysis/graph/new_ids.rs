//! A small id that a write gave, in a path that calls the record by another name or by none.

use super::is_bare_id;
use super::sources::{Source, any_id_key};
use super::tracer::{RECENT_PAGES, Tracer};
use crate::analysis::ValueKey;
use crate::analysis::body::{Kind, Node};
use crate::analysis::effect::Effect;
use crate::analysis::flow::Step;
use crate::analysis::naming::FieldContext;

/// A shorter text could be in two records by chance.
const SHORTEST_SHARED: usize = 5;

impl Tracer<'_> {
    /// The `6` of `/api/6/events` is of no named kind. It is the new id, unless the client has sent
    /// it before, as it would the API's version. The `6` of `/objects/6` is a new note's id if a
    /// response about objects shows that note under it.
    pub(super) fn new_id_in_path(
        &self,
        context: FieldContext<'_>,
        id: &str,
    ) -> Option<(ValueKey, Source)> {
        let key = any_id_key(id);
        let source = self.sources.get(key).filter(|_| context.name.is_empty())?;
        let maker =
            Some(&self.flow.steps[source.step()]).filter(|it| Effect::of(it) == Effect::Creates)?;
        let is_same_record = match context.entity_key(key) {
            None => !self.graph.evidence.was_sent("", id),
            kind => {
                let since = self.flow.steps[source.step() + 1..=self.index()].iter();
                let mut recent = since.rev().take(RECENT_PAGES);
                recent.any(|step| {
                    FieldContext::named(&step.collection).entity_key(key) == kind
                        && shows_record(step, id, maker)
                })
            }
        };
        is_same_record.then(|| (key, source.clone()))
    }
}

/// Whether a response has this id beside a text that `maker` sent.
fn shows_record(step: &Step, id: &str, maker: &Step) -> bool {
    let sent = maker.request().body.text().unwrap_or_default();
    let was_sent = |it: Node<'_>| {
        it.kind() == Kind::String
            && it.value().len() >= SHORTEST_SHARED
            && sent.contains(it.value())
    };
    let ids = step.document.nodes().filter(|it| it.value() == id && is_bare_id(it.name()));
    step.page().is_none() && ids.filter_map(Node::parent).any(|it| it.children().any(was_sent))
}
