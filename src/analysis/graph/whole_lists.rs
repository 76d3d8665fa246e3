//! Long lists from which one request takes a value of every item.
//!
//! Finding each item by a field reads the whole list once for each of them. A client that sends them
//! all does not care which is which, so they are taken by position.

use foldhash::HashMap;

use super::{Graph, Origin, PathStep};
use crate::analysis::flow::Flow;

/// Up to this many items, Hurl finds them all by their fields in a few milliseconds.
const LONGEST_SEARCHED: usize = 200;

/// The step that gave the item, the item's node, and the step that first sends its value.
type TakenItem = (usize, u32, usize);

impl Graph {
    pub(super) fn take_whole_lists_by_position(&mut self, flow: &Flow) {
        // On a shared service the list will have other people's items too.
        if flow.sharing.is_some() {
            return;
        }
        let positions = self.positions_in_whole_lists(flow);
        for value in &mut self.values {
            let (Origin::Response(extraction), Some(&sender)) =
                (&mut value.origin, value.uses.first())
            else {
                continue;
            };
            for next in &mut extraction.path {
                if let PathStep::ItemWhere(item, _) = next
                    && let Some(&at) = positions.get(&(extraction.source.step(), *item, sender))
                {
                    *next = PathStep::Item(at);
                }
            }
        }
    }

    fn positions_in_whole_lists(&self, flow: &Flow) -> HashMap<TakenItem, usize> {
        let mut lists = HashMap::<_, Vec<_>>::default();
        for value in &self.values {
            let Some((extraction, &sender)) = value.extraction().zip(value.uses.first()) else {
                continue;
            };
            let step = extraction.source.step();
            for next in &extraction.path {
                if let PathStep::ItemWhere(item, _) = *next
                    && let Some(list) = flow.steps[step].document.node(item).parent()
                {
                    lists.entry((step, list.index, sender)).or_default().push(item);
                }
            }
        }
        let mut positions = HashMap::default();
        for ((step, list, sender), mut items) in lists {
            items.sort_unstable();
            items.dedup();
            let all = flow.steps[step].document.node(list).children().map(|item| item.index);
            if items.len() > LONGEST_SEARCHED && all.eq(items.iter().copied()) {
                positions.extend(items.into_iter().map(|item| (step, item, sender)).zip(0..));
            }
        }
        positions
    }
}
