//! Lists. Many come out of a hash table or follow a random id, so an item is asserted by position
//! only where there is reason to trust the order, and otherwise by a field that tells it apart.

use std::cmp::Ordering;

use super::Checks;
use super::column::Coverage;
use super::document::MOST_CHECKS;
use crate::analysis::body::{Kind, Node, selector};
use crate::analysis::stability::{Change, Meaning, as_number, asks_for_order, is_time};
use crate::analysis::vocabulary::SORTING;
use crate::freeze::path::{Path, Selector};
use crate::hurl::write::{Filter, Predicate, Value};

/// A longer list is held to its columns and its first items.
pub const MOST_ITEMS: usize = 150;
/// With more values than this, what the items have in common is said once.
const MOST_SPELLED_OUT: usize = 60;
/// How many items, and how many fields of each, are looked at to tell the order.
const MOST_COMPARED: usize = 20;
const FEWEST_SAMPLED: usize = 3;
/// This many items are not in order by chance.
const TELLING_RUN: usize = 5;

impl<'a> Checks<'a> {
    pub(super) fn assert_list(&mut self, list: Node<'a>, path: Path) {
        let items: Vec<_> = list.children().collect();
        let count = Predicate::Equals(Value::Number(items.len().to_string()));
        self.add(path.clone().node().then(Filter::Count), count);
        let is_long = items.len() > FEWEST_SAMPLED && list.descendants().len() > MOST_SPELLED_OUT;
        let sample = if items.len() > MOST_ITEMS { &items[..FEWEST_SAMPLED] } else { &items[..] };
        let is_shuffled =
            self.stability.change(list) == Some(Change::Order) || self.may_tie_in_time(&items);
        let is_ordered = items.len() < 2 || (!is_shuffled && self.is_ordered(&items));
        if !is_ordered && items.iter().all(|item| item.is_scalar()) && !self.is_xml() {
            return self.assert_by_membership(sample, &path);
        }
        let to_find = sample.iter().filter(|_| !is_ordered);
        let selectors: Option<Vec<_>> =
            to_find.map(|&item| selector(item, |it| self.known(it))).collect();
        if selectors.is_none() && (is_shuffled || self.is_sorted_by_random_field(&items)) {
            return self.assert_columns(&items, &path, Coverage::All);
        }
        if is_long {
            self.assert_columns(&items, &path, Coverage::Shared);
            // One item is spelled out, with the formats of its varying values.
            self.mark_asserted(items[0].descendants(), false);
        }
        match selectors.filter(|_| !is_ordered) {
            Some(selectors) => self.assert_by_selector(sample, &selectors, &path),
            None => self.assert_by_position(sample, &path),
        }
    }

    pub(super) fn assert_by_selector(
        &mut self,
        items: &[Node<'a>],
        selectors: &[Selector<'a>],
        list: &Path,
    ) {
        for (&item, selector) in items.iter().zip(selectors) {
            let before = self.found.asserts.len();
            if before >= MOST_CHECKS {
                break;
            }
            self.mark_asserted(selector.iter().map(|(field, _)| *field), true);
            self.assert_node(item, list.item_where(item, selector));
            if self.found.asserts.len() == before {
                self.add(list.item_where(item, selector).node(), Predicate::Exists);
            }
        }
    }

    fn assert_by_position(&mut self, items: &[Node<'a>], list: &Path) {
        for (position, &item) in items.iter().enumerate() {
            if self.found.asserts.len() < MOST_CHECKS {
                self.assert_node(item, list.item(position));
            }
        }
    }

    pub(super) fn assert_by_membership(&mut self, items: &[Node<'a>], list: &Path) {
        let before = self.found.asserts.len();
        for value in items.iter().filter_map(|&item| self.known(item)).collect::<Vec<_>>() {
            self.add(list.clone().node(), Predicate::Includes(value));
        }
        self.mark_asserted(items.iter().copied(), true);
        if self.found.asserts.len() == before
            && items.iter().all(|item| item.kind() == items[0].kind())
        {
            self.add(list.item(0).node(), self.by_type(items[0]));
        }
    }

    /// The order was asked for, or follows a serial number, or follows a steady field for too long
    /// to be chance. A list of plain numbers is a vector.
    fn is_ordered(&self, items: &[Node<'a>]) -> bool {
        let is_nested = items[0].ancestors().skip(1).any(|above| above.kind() == Kind::List);
        let was_sorted = !is_nested && !items[0].is_scalar() && asks_for_order(self.step);
        let is_identifier = |node: Node<'_>| Meaning::of(node.name()) == Meaning::Identifier;
        if items.iter().all(|item| item.is_scalar() && item.kind() != Kind::String) {
            return !is_identifier(items[0]);
        }
        let is_telling = |field: Node<'_>| match field.kind() {
            Kind::Number if is_identifier(field) => field.value().len() < 6 && items.len() > 2,
            _ => {
                (was_sorted || items.len() >= TELLING_RUN)
                    && self.known(field).is_some()
                    && self.stability.echo_in(field).is_none()
            }
        };
        sorted_fields(items).any(is_telling)
            && (was_sorted || !self.is_sorted_by_random_field(items))
    }

    /// The newest item comes first, by a time in whole seconds. A test is quicker than a person, so
    /// its items will share a second, and then the order is the database's to choose.
    fn may_tie_in_time(&self, items: &[Node<'a>]) -> bool {
        let (query, clock_us) =
            (self.step.address().query.unwrap_or_default(), self.step.clock_us());
        let is_stamp = |field: &Node<'_>| {
            is_recent_second(field.value(), clock_us)
                && !self.evidence.was_sent(field.name(), field.value())
        };
        let falls = |field: Node<'a>| {
            let times = column(items, field).collect::<Option<Vec<_>>>().unwrap_or_default();
            times.is_sorted_by(|a, b| a >= b) && times.first() != times.last()
        };
        let is_asked_for = |field: Node<'_>| {
            let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
            pairs.any(|(name, value)| SORTING.occur_in(name) && value.contains(field.name()))
        };
        items.len() > 1
            && scalar_fields(items[0]).filter(is_stamp).any(falls)
            && !sorted_fields(items).filter(|it| !is_stamp(it)).any(is_asked_for)
    }

    fn is_sorted_by_random_field(&self, items: &[Node<'a>]) -> bool {
        let clock_us = self.step.clock_us();
        sorted_fields(items).any(|field| {
            field.kind() == Kind::String
                && !is_time(field.value(), clock_us)
                && self.evidence.may_vary(field.name(), field.value(), clock_us).is_some()
        })
    }
}

/// The fields of the first item by which all the items strictly rise or strictly fall.
fn sorted_fields<'a>(items: &[Node<'a>]) -> impl Iterator<Item = Node<'a>> {
    scalar_fields(items[0]).filter(move |&field| {
        let mut values = column(items, field);
        let (mut last, mut trend) = (values.next().flatten(), None);
        values.all(|value| {
            let order = std::mem::replace(&mut last, value).zip(value).map(|(a, b)| compare(a, b));
            order.is_some_and(|order| {
                order != Ordering::Equal && *trend.get_or_insert(order) == order
            })
        })
    })
}

fn scalar_fields(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    [item].into_iter().chain(item.children()).filter(|it| it.is_scalar()).take(MOST_COMPARED)
}

/// What each of the first items has in the place of `field`.
fn column<'a>(items: &[Node<'a>], field: Node<'a>) -> impl Iterator<Item = Option<&'a str>> {
    items.iter().take(MOST_COMPARED).map(move |&item| {
        scalar_fields(item).find(|other| other.path_key() == field.path_key()).map(Node::value)
    })
}

/// A time of about now, without a fraction of a second.
fn is_recent_second(text: &str, clock_us: i64) -> bool {
    const DAY_SECONDS: u64 = 86_400;
    match text.parse::<i64>() {
        Ok(seconds) => seconds.abs_diff(clock_us / 1_000_000) < DAY_SECONDS,
        Err(_) => text.contains(':') && !text.contains('.') && is_time(text, clock_us),
    }
}

fn compare(a: &str, b: &str) -> Ordering {
    match as_number(a).zip(as_number(b)) {
        Some((a, b)) => a.total_cmp(&b),
        None => a.cmp(b),
    }
}
