//! A second sighting: what a replay's response shows to vary among the values that were held.

use foldhash::HashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::diff::{Change, diff};
use super::rules::{Target, path_of};
use super::{Expected, Stability, asks_for_order};
use crate::analysis::body::{
    Control, Document, Format, Kind, Node, ROWS, ScriptMember, Table, script_records,
};
use crate::analysis::flow::Step;
use crate::analysis::sharing::{NOT_OURS, RUN_ID};

impl Stability<'_> {
    /// Only a value that was replaced by another of its kind counts. An echo that differs, or
    /// anything that is missing, is a fault of the service.
    pub fn learn(self, again: &Step) -> Vec<Target> {
        let (old, new) = (&self.step.document, &again.document);
        let mut targets = self.learn_from_nodes(old, new);
        if let Some((page, new)) = self.step.page().zip(again.page()) {
            let texts =
                [page, new].map(|it| Vec::from_iter(it.cells.iter().map(|cell| &*cell.text)));
            let position = |text: &&str| texts[1].iter().position(|it| it == text);
            let has_moved = |keys: &Vec<&str>| {
                keys.iter()
                    .map(position)
                    .collect::<Option<Vec<_>>>()
                    .is_some_and(|it| !it.is_sorted())
            };
            // An order that the request asked for is no accident.
            if !asks_for_order(self.step) && self.sorted_rows(page).iter().any(has_moved) {
                targets.push(Target::Order("$".into()));
            }
            // A text that has only moved has not varied.
            let copies = |side: usize, at: usize| {
                texts[side].iter().filter(|it| **it == texts[0][at]).count()
            };
            let is_held =
                |at: usize| copies(1, at) < copies(0, at) && !self.shows_typed(&page.cells[at]);
            targets.extend(self.learn_from_pieces(texts.clone(), |at| {
                is_held(at).then(|| self.of_cell(page, at))
            }));
            let has_grown = |old: &Table| {
                self.reason_to_grow(page, old).is_none()
                    && new.tables.iter().any(|it| it.heading == old.heading && it.rows > old.rows)
            };
            targets.extend(page.tables.iter().any(has_grown).then(|| Target::Name(ROWS.into())));
            targets.extend(self.learn_from_script_data(again));
            for (name, control) in &page.controls {
                if let (Control::Text(old), Some(Control::Text(new)))
                | (Control::Select(Some(old)), Some(Control::Select(Some(new)))) =
                    (control, new.controls.get(name))
                    && self.has_varied(name, old, &self.of_named_text(name, old), [new.as_str()])
                {
                    targets.push(Target::Name(name.clone()));
                }
            }
        } else if old.root().is_none() && self.step.response().body.text().is_some() {
            let lines = [self.step, again]
                .map(|it| Vec::from_iter(it.response_text().lines().map(str::trim)));
            let expected = |at: usize| Some(self.of_text("", lines[0][at]));
            targets.extend(self.learn_from_pieces(lines.clone(), expected));
        } else if old.root().is_none() && !self.is_echo_of_upload() {
            targets.extend(
                (self.step.response().body != again.response().body)
                    .then(|| Target::Name("body".into())),
            );
        }
        targets
    }

    fn learn_from_nodes(self, old: &Document, new: &Document) -> Vec<Target> {
        let mut new_values = HashMap::<_, Vec<_>>::default();
        for node in new.nodes() {
            new_values.entry((node.path_key(), node.kind() as u8)).or_default().push(node);
        }
        let others = |node: Node<'_>| new_values.get(&(node.path_key(), node.kind() as u8));
        let is_held = |node: &Node<'_>| old.format != Format::Html || node.name() == "title";
        let values = old.nodes().filter(|it| it.is_scalar()).filter(is_held).filter(|&node| {
            others(node).is_some_and(|others| {
                self.has_varied(
                    node.name(),
                    node.value(),
                    &self.of_node(node),
                    others.iter().map(|it| it.value()),
                )
            })
        });
        let mut targets: Vec<_> = values.map(|node| Target::Path(path_of(node))).collect();
        for (node, change) in diff(old, new).into_iter().filter(|it| it.0.kind() == Kind::List) {
            if self.is_shared_list(node) {
                continue;
            }
            let is_emptied = others(node)
                .is_none_or(|it| it.iter().all(|list| list.children().next().is_none()));
            match change {
                Change::Order => targets.push(Target::Order(path_of(node))),
                Change::Value if !is_emptied && !self.holds_echo(node) => {
                    targets.push(Target::Path(path_of(node)))
                }
                _ => {}
            }
        }
        targets
    }

    fn learn_from_script_data(self, again: &Step) -> Vec<Target> {
        let (old, new) = (self.script_data(), script_records(again.response_text()).concat());
        let varied = old.into_iter().filter(|&ScriptMember { name, value, .. }| {
            let mut others = new.iter().filter(|it| it.name == name).map(|it| it.value).peekable();
            others.peek().is_some()
                && self.has_varied(name, value, &self.of_field(name, value), others)
        });
        varied.map(|member| Target::Name(member.name.into())).collect()
    }

    /// For the cells of two pages, or the lines of two texts.
    fn learn_from_pieces(
        self,
        [old, new]: [Vec<&str>; 2],
        expected: impl Fn(usize) -> Option<Expected>,
    ) -> Vec<Target> {
        let replaced =
            capture_diff_slices(Algorithm::Patience, &old, &new).into_iter().flat_map(|op| {
                let is_replaced = matches!(op, DiffOp::Replace { .. });
                op.old_range().filter(move |_| is_replaced).map(move |at| (at, op.new_range()))
            });
        let varied = replaced.filter(|(at, others)| {
            let others = new[others.clone()].iter().copied();
            expected(*at).is_some_and(|expected| self.has_varied("", old[*at], &expected, others))
        });
        varied
            .filter(|(at, _)| !old[*at].is_empty())
            .map(|(at, _)| Target::Text(old[at].into()))
            .collect()
    }

    fn has_varied<'a>(
        self,
        name: &str,
        value: &str,
        expected: &Expected,
        others: impl IntoIterator<Item = &'a str>,
    ) -> bool {
        !expected.has_echo()
            && !value.contains([RUN_ID, NOT_OURS])
            && !self.graph.evidence.was_sent(name, value)
            && !others.into_iter().any(|other| expected.fits(other))
    }

    fn holds_echo(self, list: Node<'_>) -> bool {
        let is_sent = |it: Node<'_>| {
            it.value().len() > 5 && self.graph.evidence.was_sent(it.name(), it.value())
        };
        list.descendants().any(|it| it.is_scalar() && (is_sent(it) || self.echo_in(it).is_some()))
    }

    fn is_echo_of_upload(self) -> bool {
        matches!(&self.step.response().body, entroping_proxy::Body::Binary { sha256: Some(digest), .. }
            if self.graph.evidence.was_uploaded(digest))
    }
}
