//! Lists that other runs and other people add to. They are held to our own items, and never to a
//! length or an order.

use super::Checks;
use super::list::MOST_ITEMS;
use crate::analysis::ValueKey;
use crate::analysis::body::{Kind, Node, is_quotable, selector};
use crate::analysis::effect::{Effect, new_id};
use crate::analysis::graph::ValueId;
use crate::analysis::naming::FieldContext;
use crate::analysis::sharing::{RUN_ID, names_record};
use crate::analysis::stability::Stability;
use crate::analysis::vocabulary::LIST_WRAPPERS;
use crate::freeze::path::{Path, Selector};
use crate::hurl::write::{Condition, JsonPath, Predicate, Query, Template, Value};

/// Of an item that is not ours, so many fields are compared.
const MOST_CONDITIONS: usize = 12;
/// How many steps back our records are looked for, to say that a list lacks them.
const RECENT_STEPS: usize = 100;

impl<'a> Checks<'a> {
    pub(super) fn assert_shared_list(&mut self, list: Node<'a>, path: Path) {
        let before = self.found.asserts.len();
        let (own, others): (Vec<_>, Vec<_>) =
            list.children().partition(|&item| !self.stability.own_fields(item).is_empty());
        // Where records keep coming, ours push the older ones off the first page.
        let grows = !own.is_empty()
            || self.stability.sharing().is_some_and(|it| it.list_grows(self.step, list));
        for &item in if grows { &own } else { &others }.iter().take(MOST_ITEMS) {
            match self.key_of(item) {
                _ if item.is_scalar() && !self.is_xml() => {
                    self.assert_by_membership(&[item], &path)
                }
                Some(key) => self.assert_by_selector(&[item], &[key], &path),
                None => self.assert_listed(item, &path),
            }
        }
        self.assert_unlisted(list, &own, &path);
        if self.found.asserts.len() == before {
            self.add(path.node(), self.by_type(list));
        }
    }

    /// An XML element that stands alone in the recording has siblings once other runs add theirs.
    pub(super) fn among_others(&self, element: Node<'a>, path: Path) -> Path {
        let is_lone = self.is_xml()
            && self.stability.is_shared()
            && element.parent().is_some_and(|parent| parent.kind() != Kind::List);
        let is_member =
            |field: &Node<'_>| field.parent().is_some_and(|it| it.index == element.index);
        let own = if is_lone { self.stability.own_fields(element) } else { Vec::new() };
        match own.into_iter().filter(is_member).find_map(|it| Some((it, self.comparable(it)?))) {
            Some(key) => path.item_where(element, &vec![key]),
            None => path,
        }
    }

    /// A record that was deleted by its name is not listed any more.
    pub(super) fn assert_deleted_names(&mut self) {
        if !self.stability.is_shared() || Effect::of(self.step) != Effect::None {
            return;
        }
        let recent = self.steps[..self.stability.index].iter().rev().take(RECENT_STEPS);
        for deletion in recent.filter(|step| step.method() == "DELETE" && step.status < 300) {
            let path = deletion.address().path.trim_end_matches('/');
            let (parent, name) = path.rsplit_once('/').unwrap_or_default();
            let is_its_list = self.step.address().path.trim_end_matches('/') == parent;
            if is_its_list && name.contains(RUN_ID) && !self.step.response_text().contains(name) {
                self.add(Query::Body.into(), Predicate::Lacks(name.into()));
            }
        }
    }

    /// What tells an item from all others, now and after other runs.
    fn key_of(&self, item: Node<'a>) -> Option<Selector<'a>> {
        let own = self.stability.own_fields(item);
        let is_unique = |key: &Selector<'_>| key.len() == 1 && names_record(key[0].0.name());
        let only = |field: Node<'_>| {
            selector(item, |it| (it.index == field.index).then(|| self.comparable(it))?)
        };
        let Some(first) = own.iter().find_map(|&it| Some((it, self.comparable(it)?))) else {
            return selector(item, |it| self.comparable(it)).filter(is_unique);
        };
        own.iter().find_map(|&field| only(field)).or_else(|| {
            let others = selector(item, |it| self.comparable(it))?;
            Some([vec![first], others].concat())
        })
    }

    fn comparable(&self, field: Node<'_>) -> Option<Value> {
        let captured = self.stability.graph.own.captured_from(self.stability.index, field);
        let captured = captured.map(|id| self.variable_like(field, id));
        let is_whole =
            |it: &Value| matches!(it, Value::Variable(_)) || !field.value().contains('/');
        self.known(field).filter(|_| is_quotable(field.value())).or(captured.filter(is_whole))
    }

    /// The variable, in the type of a node that holds its value.
    fn variable_like(&self, node: Node<'_>, id: ValueId) -> Value {
        match (node.kind(), self.variables.name(id)) {
            (Kind::Number, name) => Value::Variable(name.into()),
            (_, name) => Value::String(Template::variable(name)),
        }
    }

    /// That some item has all of this one's values.
    fn assert_listed(&mut self, item: Node<'a>, list: &Path) {
        let members = |node: Node<'a>| {
            node.children().filter(|it| self.is_xml() || self.stability.is_field_name(it.name()))
        };
        let nested = members(item).filter(|it| it.kind() == Kind::Object).flat_map(members);
        let fields = [item].into_iter().chain(members(item)).chain(nested);
        let fields = fields.filter(|it| it.is_scalar());
        let fields = fields.filter_map(|it| Some((it, self.comparable(it)?))).take(MOST_CONDITIONS);
        let fields: Selector<'_> = fields.collect();
        if !fields.is_empty() {
            self.mark_asserted(fields.iter().map(|(field, _)| *field), true);
            self.add(list.item_where(item, &fields).node(), Predicate::Exists);
        }
    }

    /// Our records of the list's kind that it lacks, because they were deleted or filtered out.
    fn assert_unlisted(&mut self, list: Node<'a>, own: &[Node<'a>], path: &Path) {
        let (graph, index) = (self.stability.graph, self.stability.index);
        let Path::Json(path) = path else { return };
        let kind = |mut context: FieldContext<'_>| {
            context.name = if LIST_WRAPPERS.has(context.name) { "" } else { context.name };
            context.entity_key(ValueKey::default())
        };
        let listed = own.iter().flat_map(|item| self.stability.own_fields(*item));
        let listed: Vec<_> = listed.filter_map(|it| self.stability.own_id_in(it)).collect();
        let list_kind = kind(FieldContext::of(list, &self.step.collection));
        for (at, step) in self.steps[..index].iter().enumerate().rev().take(RECENT_STEPS) {
            let is_same_kind =
                |id: &Node<'_>| kind(FieldContext::of(*id, &step.collection)) == list_kind;
            let Some(node) = new_id(step).filter(is_same_kind) else { continue };
            let Some(id) = (Stability { graph, step, index: at }).own_id_in(node) else { continue };
            let has_field =
                list.children().next().is_none_or(|it| it.member(node.name()).is_some());
            if Effect::of(step) != Effect::Creates || listed.contains(&id) || !has_field {
                continue;
            }
            let value = self.variable_like(node, id);
            let field = JsonPath::item().key(&node.name().into());
            let item = path.clone().items_where(&[(field, Condition::Equals(value))]);
            self.add(Query::JsonPath(item).into(), Predicate::Absent);
        }
    }
}
