//! On a shared service: what in a response is this run's own, and what other runs and other people
//! change. None of it applies to a flow that is not repeatable.

use std::ops::Range;
use std::sync::LazyLock;

use entroping_proxy::Placeholder;
use entroping_proxy::text::words;
use regex::Regex;

use super::{Expected, Meaning, Reason, Stability};
use crate::analysis::body::{Kind, Node};
use crate::analysis::effect::{Effect, action};
use crate::analysis::graph::{Text, ValueId, is_bare_id};
use crate::analysis::naming::{FieldContext, singular};
use crate::analysis::sharing::{RUN_ID, Sharing, names_record, resource};
use crate::analysis::vocabulary::{AGGREGATES, DATE_PARTS, PAGING, POSITIONS, SERIALS, TALLIES};

/// How many members of an object, and values of an item, are looked at for a sign that it is ours.
const MOST_LOOKED_AT: usize = 64;

impl<'a> Stability<'a> {
    pub fn sharing(self) -> Option<&'a Sharing> {
        self.graph.evidence.sharing.as_deref()
    }

    /// Whether the response as a whole may hold other people's records.
    pub fn is_shared(self) -> bool {
        self.sharing().is_some()
            && self.step.status < 400
            && !self.graph.own.is_own_request(self.index)
    }

    /// A list that others may add to.
    pub fn is_shared_list(self, list: Node<'_>) -> bool {
        let Some(sharing) = self.sharing() else { return false };
        let may_hold_records = match list.children().next() {
            Some(first) => !first.is_scalar(),
            None => Effect::of(self.step) == Effect::None,
        };
        !self.is_in_own_record(list)
            && (may_hold_records
                || sharing.list_grows(self.step, list)
                || list.children().any(|item| self.is_own_value(item)))
    }

    /// The fields of a list's item that show it to be ours, its own id or name first.
    pub fn own_fields<'d>(self, item: Node<'d>) -> Vec<Node<'d>> {
        let is_in_item = |field: &Node<'_>| {
            field
                .ancestors()
                .take_while(|it| it.index >= item.index)
                .all(|it| it.kind() != Kind::List)
        };
        let fields = [item].into_iter().chain(item.descendants().take(MOST_LOOKED_AT));
        let mut own: Vec<_> =
            fields.filter(|it| self.is_own_value(*it)).filter(is_in_item).collect();
        own.sort_by_key(|it| {
            (it.ancestors().count(), !is_bare_id(it.name()), !names_record(it.name()))
        });
        own
    }

    /// The variable for the id of one of our records, if this node has it.
    pub fn own_id_in(self, node: Node<'_>) -> Option<ValueId> {
        let own = &self.graph.own;
        let id = own.captured_from(self.index, node).or_else(|| self.echo_in(node));
        id.or_else(|| self.drawn_in(node)).filter(|id| own.record_of(*id).is_some())
    }

    pub fn is_own_text(self, text: &str) -> bool {
        let is_ours = |secret: Placeholder<'_>| {
            self.graph
                .inputs
                .sent_for(&secret)
                .is_some_and(|it| self.graph.own.record_of(it).is_some())
        };
        text.contains(RUN_ID) || Placeholder::all_in(text).any(|it| is_ours(it.1))
    }

    /// A field that the recording sets, before this flow has done so.
    pub fn is_left_by_others(self, field: &str) -> bool {
        let Some(sharing) = self.sharing() else { return false };
        let resource = resource(self.step);
        sharing.is_overwritten(resource, field)
            && self
                .graph
                .evidence
                .first_writes
                .get(&resource)
                .is_none_or(|first| *first > self.index)
    }

    /// For a text in which any whole number may count other people's records.
    pub fn of_text_without_numbers(self, text: &str, mut times: Vec<Range<usize>>) -> Expected {
        let numbers = whole_numbers(text);
        let is_only_reason = times.is_empty() && !numbers.is_empty();
        times.extend(numbers);
        let expected = self.of_text_with_times("", text, times);
        let reason = expected.reason.map(|it| if is_only_reason { Reason::Shared } else { it });
        Expected { reason, ..expected }
    }

    /// Only our own records can be held to be gone. Someone else may add one like any other.
    pub(super) fn can_be_absent(self, text: &Text) -> bool {
        self.sharing().is_none() || self.graph.own.is_in(text)
    }

    pub(super) fn drawn_in(self, node: Node<'_>) -> Option<ValueId> {
        self.sharing()?;
        self.graph.own.drawn_for(FieldContext::of(node, &self.step.collection), node.value())
    }

    /// A count, a position or a setting that depends on what else the service holds.
    pub(super) fn is_shared_state(self, node: Node<'_>) -> bool {
        let Some(sharing) = self.sharing() else { return false };
        let (name, value) = (node.name(), node.value());
        let is_number = node.kind() == Kind::Number || value.parse::<u64>().is_ok();
        if self.is_own_value(node) {
            return is_number
                && self.graph.own.captured_from(self.index, node).is_some()
                && Meaning::of(name) != Meaning::Identifier;
        } else if self.is_in_own_record(node) {
            let is_serial = POSITIONS.end(name) || SERIALS.end(name) || name == "iid";
            return is_number
                && is_serial
                && !self.graph.evidence.was_sent(name, value)
                && self.echo_in(node).is_none();
        } else if self.is_left_by_others(name) {
            return true;
        }
        let is_read = Effect::of(self.step) == Effect::None;
        let is_plain_text = node.kind() == Kind::String && !is_number && !value.contains('?');
        let counts_records = || {
            TALLIES.end(name)
                || is_read && AGGREGATES.end(&action(self.step))
                || is_read
                    && words(name).any(|word| {
                        Meaning::of(name) == Meaning::Plain
                            && sharing.creates(FieldContext::named(word))
                    })
        };
        (is_number && counts_records())
            || (!is_plain_text && PAGING.occur_in(name) && self.is_beside_shared_list(node))
    }

    /// The numbers in a text that may be ids or serial numbers, which no two runs share.
    pub(super) fn ids_in(self, text: &str) -> Vec<Range<usize>> {
        let Some(sharing) = self.sharing() else { return Vec::new() };
        let is_id = |number: &Range<usize>| {
            let (before, digits) = (&text[..number.start], &text[number.clone()]);
            let follows_word =
                before.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_alphabetic));
            let follows_kind =
                || words(before).last().is_some_and(|it| sharing.creates(FieldContext::named(it)));
            (self.graph.own.may_be_id(digits)
                && (!starts_with_unit(&text[number.end..]) || follows_kind()))
                || follows_word
                || before.ends_with('#')
                || (digits.len() > 3 && digits.starts_with('0'))
        };
        let mut ids = whole_numbers(text);
        ids.retain(is_id);
        ids
    }

    fn is_own_value(self, node: Node<'_>) -> bool {
        node.is_scalar() && (self.is_own_text(node.value()) || self.own_id_in(node).is_some())
    }

    /// The nearest object that has an id or a name of ours, or another's id, decides.
    fn is_in_own_record(self, node: Node<'_>) -> bool {
        for object in node.ancestors().filter(|it| it.kind() == Kind::Object) {
            let members = || object.children().take(MOST_LOOKED_AT);
            let is_item = object.parent().is_some_and(|it| it.kind() == Kind::List);
            if members().any(|it| names_record(it.name()) && self.is_own_value(it))
                || (is_item && !self.own_fields(object).is_empty())
            {
                return true;
            }
            let is_nested = !is_item && object.parent().is_some_and(|it| it.children().any(is_id));
            if is_nested && members().any(is_id) {
                return false;
            }
        }
        !self.is_shared()
    }

    /// In the envelope of such a list, or in an object beside it, such as `meta`.
    fn is_beside_shared_list(self, node: Node<'_>) -> bool {
        let envelopes = node.ancestors().take(3).take_while(|it| it.kind() == Kind::Object);
        let mut members = envelopes.flat_map(|it| it.children().take(MOST_LOOKED_AT));
        let is_shared = |it: Node<'_>| it.kind() == Kind::List && self.is_shared_list(it);
        members.any(|member| {
            // In XML a list of one is a lone element.
            is_shared(member)
                || member.children().take(3).any(is_shared)
                || (member.kind() == Kind::Object && !self.own_fields(member).is_empty())
        })
    }
}

fn is_id(node: Node<'_>) -> bool {
    node.is_scalar() && is_bare_id(node.name())
}

/// As in "3 events" and "1 day", where the number before it is a quantity.
fn starts_with_unit(text: &str) -> bool {
    let mut after_space =
        text.strip_prefix(' ').into_iter().flat_map(|it| it.split([' ', ',', '.']));
    after_space.next().is_some_and(|word| {
        word.chars().all(char::is_lowercase)
            && (DATE_PARTS.has(word) || (word.len() > 3 && singular(word) != word))
    })
}

/// Runs of digits that are no part of a decimal number, a version or a word, and the serial number
/// in `INV0042`.
fn whole_numbers(text: &str) -> Vec<Range<usize>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[A-Za-z]*([0-9]+)((?:\.[0-9]+|,[0-9]{2,3}\b)*[A-Za-z]*)")
            .expect("it is fixed")
    });
    let numbers = NUMBER.captures_iter(text).filter_map(|found| {
        let digits = found.get(1)?;
        let is_serial = digits.len() > 3 && digits.as_str().starts_with('0');
        (found[2].is_empty() && (found[0].len() == digits.len() || is_serial))
            .then(|| digits.range())
    });
    numbers.collect()
}
