//! What each value of a response will be next time: steady, an echo of a value in the graph, or
//! varying for a stated [`Reason`].

pub mod comparison;
mod diff;
mod doubt;
mod evidence;
#[cfg(test)]
mod labelled;
mod learn;
mod left_out;
mod meaning;
mod members;
mod order;
mod pages;
mod rules;
mod script_data;
mod shape;
mod shared;
mod shared_page;
mod spans;
mod text;

pub use diff::Change;
pub use evidence::Evidence;
pub use meaning::Meaning;
pub use order::asks_for_order;
pub use rules::{Rule, Rules, Ruling, path_of};
pub use shape::{as_number, classify, is_rfc_3339, may_be_part_of_now};
pub use spans::{file_stamps, is_date, is_mostly_time, is_temporary_path, is_time, varying_spans};
pub use text::{Expected, address_spellings};

use entroping_proxy::text::{KeyKind, is_long_number};
use entroping_proxy::{Category, Placeholder};

use super::ValueKey;
use super::body::{Kind, Node};
use super::flow::Step;
use super::graph::{Graph, ResponseLocation, Text, ValueId, is_small_number};
use super::naming::FieldContext;
use super::sharing::{NOT_OURS, RUN_ID};
use super::vocabulary::{AMOUNTS, DIGESTS, FILE_NAMES, MAIL_DOMAINS, MEASURES};

const NEAR_SIBLINGS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The policy says so.
    Policy,
    /// A replay gave another value.
    Verified,
    /// The same request was seen to give another value.
    Changed,
    /// Its name says that it names a record.
    Identifier,
    /// A version, digest or cursor.
    Revision,
    Time,
    /// A duration, port, host name or the like.
    Measure,
    /// A number of bytes, which is steady only if the content is.
    Size,
    /// A download that is not known to be the same file each time.
    MadeOnDemand,
    Random,
    Secret,
    /// Other runs and other people change it, on a service that is not reset.
    Shared,
}

impl Ruling {
    fn reason(self) -> Option<Reason> {
        match self {
            Self::Steady => None,
            Self::Varying => Some(Reason::Policy),
            Self::Verified => Some(Reason::Verified),
        }
    }
}

/// Judges the values of one response.
#[derive(Clone, Copy)]
pub struct Stability<'a> {
    pub graph: &'a Graph,
    pub step: &'a Step,
    /// The step's position in its flow.
    pub index: usize,
}

impl Stability<'_> {
    /// For a scalar of the response's document.
    pub fn of_node(self, node: Node<'_>) -> Expected {
        let (name, value) = (node.name(), node.value());
        match self.graph.evidence.rules.of_node(self.step, node) {
            Some(Ruling::Steady) if !value.contains(['~', NOT_OURS]) => {
                return Expected::steady(value.into());
            }
            _ if let Some(reason) = self.reason_to_change(node) => {
                return Expected::varying(reason);
            }
            _ => {}
        }
        if self.is_named_reading(node) || self.is_among_readings(node) {
            return Expected::varying(Reason::Measure);
        }
        if self.is_domain_of_address(node) {
            return Expected::varying(Reason::Secret);
        }
        if self.is_shared_state(node) {
            return Expected::varying(Reason::Shared);
        }
        match node.kind() {
            Kind::Null | Kind::Bool => Expected::steady(value.into()),
            _ if let Some(echo) = self.echo_in(node) => Expected::steady(Text::variable(echo)),
            _ if let Some(drawn) = self.drawn_in(node) => Expected::steady(Text::variable(drawn)),
            Kind::Number if let Some(time) = self.graph.echo_of_time(value) => {
                Expected::steady(Text::variable(time))
            }
            Kind::Number => match self.reason_to_vary(name, value) {
                Some(reason) => Expected::varying(reason),
                None => Expected::steady(value.into()),
            },
            _ if self.is_digest_of_fixed_file(node) => Expected::steady(value.into()),
            _ => self.of_field(name, value),
        }
    }

    pub fn change(self, node: Node<'_>) -> Option<Change> {
        self.graph.evidence.change(self.step, Some(node))
    }

    /// Why a node was seen, or is said, to change.
    pub fn reason_to_change(self, node: Node<'_>) -> Option<Reason> {
        let rules = &self.graph.evidence.rules;
        self.change(node)?;
        let ruling = rules.of_node(self.step, node).or_else(|| rules.of_order(self.step, node));
        ruling.map_or(Some(Reason::Changed), Ruling::reason)
    }

    /// The same for a text or a download as a whole.
    pub fn reason_for_body(self) -> Option<Reason> {
        self.graph.evidence.change(self.step, None)?;
        self.graph
            .evidence
            .rules
            .of_name(self.step, "body")
            .map_or(Some(Reason::Changed), Ruling::reason)
    }

    /// Why the whole of a named value will be different next time.
    pub fn reason_to_vary(self, name: &str, value: &str) -> Option<Reason> {
        let evidence = &self.graph.evidence;
        if Placeholder::whole(value).is_some() {
            return Some(Reason::Secret);
        }
        if let Some(ruling) = evidence.rules.of_name(self.step, name) {
            return ruling.reason();
        }
        let reason = evidence.may_vary(name, value, self.step.clock_us())?;
        let is_known_to_vary = evidence.is_generated(ValueKey::of(value))
            || (reason == Reason::Size && evidence.changes_sizes());
        (is_known_to_vary || !doubt::is_data(name, value, reason, self.step)).then_some(reason)
    }

    /// As opposed to an id, a date or an address that serves as a key.
    pub fn is_field_name(self, key: &str) -> bool {
        KeyKind::of(key) == KeyKind::Name && !self.graph.evidence.is_generated(ValueKey::of(key))
    }

    /// The value that this node repeats. A node is no echo of what is captured from it.
    pub fn echo_in(self, node: Node<'_>) -> Option<ValueId> {
        let (name, value) = (node.name(), node.value());
        let may_identify = || matches!(Meaning::of(name), Meaning::Identifier | Meaning::Handle);
        let mut key = ValueKey::of(value);
        if is_small_number(value) {
            // `"order": 7` refers to an order, where `"orders": 7` counts them.
            let may_refer = node.kind() == Kind::Number && !name.ends_with('s');
            let context = match may_identify() {
                true => FieldContext::of(node, &self.step.collection),
                false => may_refer.then(|| FieldContext::named(name))?,
            };
            key = context.entity_key(key)?;
        }
        let (echo, extraction) = self.graph.echo(key, self.index)?;
        let source = &extraction.source;
        let is_source =
            source.step() == self.index && source.location == ResponseLocation::Node(node.index);
        let is_chance = || match is_small_number(value) {
            true => !extraction.is_number,
            false => classify(name, value, self.step.clock_us()) == Some(Reason::Time),
        };
        (!is_source && (may_identify() || !is_chance())).then_some(echo)
    }

    /// Whether this is a long number beside several readings, as in a report on the service's memory.
    fn is_among_readings(self, node: Node<'_>) -> bool {
        let is_reading = |it: &Node<'_>| it.kind() == Kind::Number && MEASURES.occur_in(it.name());
        node.kind() == Kind::Number
            && node.value().parse::<u64>().is_ok()
            && is_long_number(node.value())
            && !AMOUNTS.occur_in(node.name())
            && Meaning::of(node.name()) == Meaning::Plain
            && !self.graph.evidence.was_sent(node.name(), node.value())
            && node
                .parent()
                .into_iter()
                .flat_map(Node::children)
                .take(NEAR_SIBLINGS)
                .filter(is_reading)
                .count()
                > 1
    }

    /// Whether this may be the end of an e-mail address beside it, for which the test sends another.
    fn is_domain_of_address(self, node: Node<'_>) -> bool {
        let is_sent_address = |it: Node<'_>| {
            Placeholder::whole(it.value()).is_some_and(|address| {
                address.category == Category::Email
                    && self.graph.inputs.sent_for(&address).is_some()
            })
        };
        let siblings = || node.parent().into_iter().flat_map(Node::children).take(NEAR_SIBLINGS);
        node.kind() == Kind::String
            && node.value().contains('.')
            && MAIL_DOMAINS.end(node.name())
            && !self.graph.evidence.was_sent(node.name(), node.value())
            && siblings().any(is_sent_address)
    }

    /// Whether this is a checksum, beside the name of a file that is the same in every run.
    fn is_digest_of_fixed_file(self, node: Node<'_>) -> bool {
        let is_fixed_file = |it: Node<'_>| {
            FILE_NAMES.end(it.name())
                && it.value().rsplit_once('.').is_some_and(|(_, end)| end.len() <= 5)
                && !it.value().contains(RUN_ID)
                && self.of_field(it.name(), it.value()).exactly().and_then(Text::literal).is_some()
        };
        let mut records = node.ancestors().take(2).take_while(|it| it.kind() == Kind::Object);
        DIGESTS.end(node.name())
            && !node.value().contains('~')
            && !self.graph.evidence.changes_sizes()
            && records.any(|it| it.children().take(NEAR_SIBLINGS).any(is_fixed_file))
    }

    /// Whether a sibling names this value as a reading: `{"name": "pid", "value": 81}`.
    fn is_named_reading(self, node: Node<'_>) -> bool {
        node.label().is_some_and(|label| {
            matches!(Meaning::of(label), Meaning::Measure | Meaning::Machine | Meaning::Gauge)
                && self.reason_to_vary(label, node.value()).is_some()
                && !self.graph.evidence.was_sent(node.name(), node.value())
        })
    }
}
