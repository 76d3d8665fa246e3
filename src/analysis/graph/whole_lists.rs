//! Long lists from which one request takes a value of every item.
//!
//! Finding each item by a field reads the whole list once for each of them. A client that sends them
//! all does not care which is which, so they are taken by position. Hurl copies a whole JSON
//! document for every query, so there one query fetches a batch of them.

use std::ops::Range;

use indexmap::IndexMap;

use super::{Extraction, Graph, Origin, PathStep, ResponseLocation};
use crate::analysis::body::Format;
use crate::analysis::flow::Flow;

/// Up to this many items, Hurl finds them all by their fields in a few milliseconds.
const LONGEST_SEARCHED: usize = 200;
const BATCH_SIZE: usize = LONGEST_SEARCHED;

/// Items of one list, whose values one query fetches together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Batch {
    /// Tells apart the lists of a flow, and the fields of one list.
    column: usize,
    pub items: Range<usize>,
}

/// A value that is found through an item of a list.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Taken {
    item: u32,
    value: usize,
    /// Where in the value's path the item is chosen.
    depth: usize,
}

impl Graph {
    pub(super) fn take_whole_lists_by_position(&mut self, flow: &Flow) {
        // On a shared service the list will have other people's items too.
        if flow.sharing.is_some() {
            return;
        }
        for (column, (step, list, mut taken)) in self.columns(flow).into_iter().enumerate() {
            let document = &flow.steps[step].document;
            taken.sort_unstable();
            let by_item = Vec::from_iter(taken.chunk_by(|a, b| a.item == b.item));
            let all = document.node(list).children().map(|item| item.index);
            if by_item.len() <= LONGEST_SEARCHED || !all.eq(by_item.iter().map(|it| it[0].item)) {
                continue;
            }
            for (position, values) in by_item.iter().enumerate() {
                // The last batch is full too, since Hurl does not give a single result as a list.
                let start = (position - position % BATCH_SIZE).min(by_item.len() - BATCH_SIZE);
                for &Taken { value, depth, .. } in *values {
                    let Origin::Response(Extraction { path, .. }) = &mut self.values[value].origin
                    else {
                        continue;
                    };
                    let is_own_field =
                        path[depth + 1..].iter().all(|it| matches!(it, PathStep::Member(_)));
                    path[depth] = if is_own_field && document.format == Format::Json {
                        let batch = Batch { column, items: start..start + BATCH_SIZE };
                        PathStep::ItemOfBatch(batch, position - start)
                    } else {
                        PathStep::Item(position)
                    };
                }
            }
        }
    }

    /// The values that one request takes from the same field of a list's items, with the step
    /// that gave the list and the list's node.
    fn columns(&self, flow: &Flow) -> Vec<(usize, u32, Vec<Taken>)> {
        let mut columns = IndexMap::<_, Vec<_>>::new();
        for (index, value) in self.values.iter().enumerate() {
            let Some((extraction, &sender)) = value.extraction().zip(value.uses.first()) else {
                continue;
            };
            let ResponseLocation::Node(field) = extraction.source.location else { continue };
            let step = extraction.source.step();
            let document = &flow.steps[step].document;
            for (depth, next) in extraction.path.iter().enumerate() {
                if let PathStep::ItemWhere(item, _) = *next
                    && let Some(list) = document.node(item).parent()
                {
                    let key = (step, list.index, document.node(field).path_key(), sender);
                    columns.entry(key).or_default().push(Taken { item, value: index, depth });
                }
            }
        }
        columns.into_iter().map(|((step, list, ..), taken)| (step, list, taken)).collect()
    }
}

impl Extraction {
    /// The batch that holds its value, and where.
    pub fn batch(&self) -> Option<(&Batch, usize)> {
        self.path.iter().find_map(|step| match step {
            PathStep::ItemOfBatch(batch, nth) => Some((batch, *nth)),
            _ => None,
        })
    }
}
