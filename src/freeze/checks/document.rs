//! JSON and XML: every value, at any depth.

use std::sync::LazyLock;

use entroping_proxy::Placeholder;
use entroping_proxy::text::is_uuid;
use regex::Regex;

use super::{Checks, NotHeld};
use crate::analysis::ValueKey;
use crate::analysis::body::{Document, Format, Kind, Node};
use crate::analysis::graph::{Decoding, Origin, Transform};
use crate::analysis::pacing::Pace;
use crate::analysis::stability::{Change, Expected, Reason, is_rfc_3339, path_of};
use crate::analysis::vocabulary::LIFETIMES;
use crate::freeze::path::Path;
use crate::freeze::query::{filters, recorded_value};
use crate::hurl::write::{Filter, Predicate, Probe, Value};

/// Past this many asserts on one response, objects are no longer looked into.
pub const MOST_CHECKS: usize = 1000;
/// A shorter lifetime is used up by a slow test.
const SHORTEST_LIFETIME: u64 = 30;
/// Shorter markup is more likely someone's text than a part of a page.
const SHORTEST_TEMPLATE: usize = 200;

pub struct NodeState {
    /// `None` for an object or a list.
    expected: Option<Expected>,
    /// A column, a selector or an assert of its own has it.
    pub is_asserted: bool,
}

impl<'a> Checks<'a> {
    pub(super) fn assert_document(&mut self) {
        let Some(root) = self.document.root() else { return };
        let state = |node: Node<'_>| NodeState {
            expected: node.is_scalar().then(|| self.stability.of_node(node)),
            is_asserted: false,
        };
        self.nodes = self.document.nodes().map(state).collect();
        let path = Path::root(self.document.format);
        if self.is_xml() {
            let name = Value::String(root.name().into());
            self.add(path.clone().through("local-name"), Predicate::Equals(name));
        }
        self.assert_node(root, path.clone());
        // A token's claims are no response of their own.
        if std::ptr::eq(self.document, &self.step.document) {
            self.assert_lost_members(&path);
            self.assert_deleted_names();
        }
        for (node, state) in self.document.nodes().zip(std::mem::take(&mut self.nodes)) {
            match state.expected.filter(|_| !node.is_shadowed()) {
                Some(expected) if expected.exactly().is_some() && !state.is_asserted => {
                    let is_shared =
                        |it: Node<'_>| it.kind() == Kind::List && self.stability.is_shared_list(it);
                    let reason =
                        node.ancestors().find_map(|it| self.stability.reason_to_change(it));
                    let reason = reason
                        .or_else(|| node.ancestors().any(is_shared).then_some(Reason::Shared));
                    self.found.not_held.push(NotHeld {
                        place: path_of(node),
                        reason,
                        is_partly_held: false,
                    });
                }
                Some(expected) => self.count(|| path_of(node), &expected),
                None => {}
            }
        }
    }

    pub(super) fn assert_node(&mut self, node: Node<'a>, path: Path) {
        let is_awaited =
            matches!(self.step.pace, Pace::Polled { state, .. } if state == Some(node.index));
        let was_asserted =
            std::mem::replace(&mut self.nodes[node.index as usize].is_asserted, true);
        let change = self.stability.change(node);
        match (node.kind(), self.known(node)) {
            _ if is_awaited || was_asserted || change == Some(Change::Presence) => {}
            (Kind::Object | Kind::List, _) if change == Some(Change::Value) => {
                self.add(path.node(), self.by_type(node));
                self.note_reason(self.stability.reason_to_change(node));
            }
            (Kind::Object, _) => self.assert_object(node, self.among_others(node, path)),
            (Kind::List, _) if self.stability.is_shared_list(node) => {
                self.assert_shared_list(node, path)
            }
            (Kind::List, _) => self.assert_list(node, path),
            _ if change.is_none()
                && let Some(range) = self.lifetime(node) =>
            {
                let [least, most] = range.map(|it| Value::Number(it.to_string()));
                let mut seconds = path.value();
                seconds.filters.extend((node.kind() == Kind::String).then_some(Filter::ToInt));
                self.add(seconds.clone(), Predicate::AtLeast(least));
                self.add(seconds, Predicate::AtMost(most));
            }
            (Kind::String, _) => self.assert_text_node(node, path),
            (_, Some(value)) => self.add(path.value(), Predicate::Equals(value)),
            _ => {
                self.add(path.node(), self.by_type(node));
                self.note_reason(self.expected(node).and_then(|it| it.reason));
            }
        }
    }

    pub(super) fn expected(&self, node: Node<'_>) -> Option<&Expected> {
        self.nodes[node.index as usize].expected.as_ref()
    }

    pub(super) fn mark_asserted(
        &mut self,
        nodes: impl IntoIterator<Item = Node<'a>>,
        is_asserted: bool,
    ) {
        nodes
            .into_iter()
            .for_each(|node| self.nodes[node.index as usize].is_asserted = is_asserted);
    }

    /// The whole value that a scalar will have, if that is known and Hurl can compare it.
    pub(super) fn known(&self, node: Node<'_>) -> Option<Value> {
        let text = self.expected(node)?.exactly()?;
        match (node.kind(), text.variables().next()) {
            (Kind::String, _) => Some(Value::String(self.variables.fill(text))),
            (_, Some(&echo)) => {
                let is_number = match &self.stability.graph.value(echo).origin {
                    Origin::Response(extraction) => extraction.is_number,
                    origin => matches!(origin, Origin::Clock(_) | Origin::Drawn),
                };
                is_number.then(|| Value::Variable(self.variables.name(echo).into()))
            }
            // Hurl reads no exponent.
            (Kind::Number, _) if node.value().contains(['e', 'E']) => {
                let number =
                    node.value().parse::<f64>().ok().filter(|it| (1e-20..1e15).contains(&it.abs()));
                number.map(|it| Value::Number(it.to_string()))
            }
            _ => Some(recorded_value(node)),
        }
    }

    pub(super) fn by_type(&self, node: Node<'_>) -> Predicate {
        match node.kind() {
            _ if self.is_xml() => Predicate::Exists,
            Kind::Object => Predicate::IsObject,
            Kind::List => Predicate::IsList,
            Kind::Number => Predicate::IsNumber,
            Kind::Bool => Predicate::IsBoolean,
            Kind::String => Predicate::IsString,
            Kind::Null => Predicate::Exists,
        }
    }

    pub(super) fn is_xml(&self) -> bool {
        self.document.format == Format::Xml
    }

    fn assert_object(&mut self, object: Node<'a>, path: Path) {
        let before = self.found.asserts.len();
        let has_asserted = object.descendants().any(|it| self.nodes[it.index as usize].is_asserted);
        for member in object.children().filter(|_| before < MOST_CHECKS).take(MOST_CHECKS) {
            if self.is_xml() || self.stability.is_field_name(member.name()) {
                self.assert_node(member, path.member(member));
            } else if let Some(key) = self.stability.of_text("", member.name()).exactly() {
                self.assert_node(member, path.member_under(Some(&self.variables.fill(key))));
            } else if object.children().nth(1).is_none() && !member.is_scalar() {
                self.assert_node(member, path.member_under(None));
            }
        }
        if self.found.asserts.len() == before && !has_asserted {
            self.add(path.node(), self.by_type(object));
        } else if self.is_keyed_by_ids(object) {
            self.assert_member_count(object, &path);
        }
    }

    /// Such as an access list. One more key there is one more entry, and not a new field.
    fn is_keyed_by_ids(&self, object: Node<'_>) -> bool {
        let is_entry = |member: Node<'_>| {
            self.evidence.is_generated(ValueKey::of(member.name()))
                && self.stability.change(member).is_none()
        };
        !self.is_xml()
            && self.stability.sharing().is_none()
            && object.parent().is_some()
            && self.stability.change(object).is_none()
            && object.children().all(is_entry)
    }

    /// Hurl gives a lone match as itself, and several as a list.
    fn assert_member_count(&mut self, object: Node<'_>, path: &Path) {
        let members = path.member_under(None).node();
        match Vec::from_iter(object.children())[..] {
            [] => {}
            [only] if only.kind() == Kind::List => {}
            [only] => self.add(members, self.by_type(only)),
            ref all => {
                let count = Value::Number(all.len().to_string());
                self.add(members.then(Filter::Count), Predicate::Equals(count));
            }
        }
    }

    fn assert_lost_members(&mut self, root: &Path) {
        for (object, key) in self.stability.lost_members(self.steps) {
            let mut way = Vec::from_iter([object].into_iter().chain(object.ancestors()));
            way.pop();
            if way.iter().all(|it| {
                self.stability.is_field_name(it.name()) && self.stability.change(*it).is_none()
            }) {
                let path = way.iter().rfold(root.clone(), |path, &node| path.member(node));
                self.add(path.member_under(Some(&key.into())).node(), Predicate::Absent);
            }
        }
    }

    fn assert_text_node(&mut self, node: Node<'_>, path: Path) {
        let Some(expected) = self.expected(node).cloned() else { return };
        let (text, is_unknown) = (node.value(), expected.is_unknown());
        if is_unknown && (is_uuid(text) || is_rfc_3339(text)) {
            self.add(
                path.value(),
                if is_uuid(text) { Predicate::IsUuid } else { Predicate::IsIsoDate },
            );
        } else if !self.is_xml() {
            if !is_unknown && self.assert_fragment(node, path.clone().value()) {
                return;
            }
            self.assert_markup_or_string(
                node,
                path.clone().value(),
                &expected,
                Predicate::IsString,
            );
            self.assert_claims(text, path.value());
        } else if is_unknown || text.trim().is_empty() {
            self.add(path.node(), Predicate::Exists);
            self.note_reason(expected.reason);
        } else {
            self.assert_markup_or_string(node, path.value(), &expected, Predicate::Exists);
        }
    }

    /// How a template breaks its lines between tags changes nothing that a reader sees.
    fn assert_markup_or_string(
        &mut self,
        node: Node<'_>,
        probe: Probe,
        expected: &Expected,
        by_type: Predicate,
    ) {
        static BETWEEN_TAGS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r">\s+<").expect("it is fixed"));
        let text = node.value();
        if text.len() < SHORTEST_TEMPLATE || !text.starts_with('<') || expected.is_unknown() {
            return self.assert_string(probe, expected, by_type);
        }
        let expected = self.stability.of_text(node.name(), &BETWEEN_TAGS.replace_all(text, "><"));
        let probe = probe.then(Filter::ReplaceRegex(BETWEEN_TAGS.as_str(), "><".into()));
        self.assert_string(probe, &expected, by_type);
    }

    /// What a login promises is in its token.
    fn assert_claims(&mut self, text: &str, mut token: Probe) {
        let Some(jwt) = Placeholder::whole(text).and_then(|it| it.jwt()) else { return };
        let marked = self.stability.sharing().map(|it| it.marked_text(&jwt.claims));
        let document = &Document::of_json(marked.as_ref().unwrap_or(&jwt.claims));
        let mut claims =
            Checks { document, ..Checks::new(self.stability, self.steps, self.variables) };
        claims.assert_document();
        token.filters.extend(filters(&Transform::Decode(Decoding::JwtClaims)));
        for mut assert in claims.found.asserts {
            assert.probe = assert.probe.within(token.clone());
            self.found.asserts.push(assert);
        }
        self.found.held += claims.found.held;
        self.found.not_held.extend(claims.found.not_held);
    }

    /// The bounds of a number of seconds that may have begun to count down.
    fn lifetime(&self, node: Node<'_>) -> Option<[u64; 2]> {
        let seconds = node.value().parse::<u64>().ok().filter(|it| *it >= SHORTEST_LIFETIME)?;
        let is_lifetime =
            LIFETIMES.occur_in(node.name()) && !node.name().to_lowercase().contains("remaining");
        if !is_lifetime || self.expected(node)?.reason != Some(Reason::Measure) {
            return None;
        }
        // The recording may have been slower than the test, or faster.
        let elapsed =
            (self.step.ended_us() - self.steps[0].clock_us()).unsigned_abs().div_ceil(1_000_000);
        let most = if seconds.is_multiple_of(10) && elapsed < 10 {
            seconds
        } else {
            seconds + elapsed + 1
        };
        Some([seconds - (seconds / 2).min(60), most])
    }
}
