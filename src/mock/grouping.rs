//! Which calls one stub answers, and what tells them from the others.
//!
//! Calls are first grouped by a loose pattern, with a wildcard for each value that may be new next
//! time. Where a group got different responses, the headers and tokens in which its calls differ
//! split it for good. If they still differ, the values that may or may not recur get exact stubs of
//! their own, in front of the loose one. What is left is answered in order.

use entroping_proxy::{Category, Placeholder, Shape};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::recording::{Call, Recording};
use super::request::pattern::Level;
use super::request::{Field, Place, Role};
use super::secrets::Giver;
use crate::analysis::ValueKey;
use crate::analysis::effect::Effect;
use crate::analysis::vocabulary::LOGIN_COOKIES;

/// How many sets of exact stubs may stand in front of a loose one.
pub const MOST_LAYERS: usize = 3;
/// In a larger group, one set of exact stubs for each field would be too many to review.
const SMALL_GROUP: usize = 8;
/// So many creations, each with ids of its own, are not made from constants.
const MANY_CREATIONS: usize = 64;
/// Keeps stubs from growing with the square of the calls, where each has a header of its own.
const MOST_ABSENT: usize = 16;

/// Calls that nothing certain tells apart. Their stubs share one count of calls.
pub struct Group {
    pub calls: Vec<usize>,
    /// The loose one is last.
    pub sequences: Vec<Sequence>,
}

/// The calls that one request pattern admits, in order.
pub struct Sequence {
    pub calls: Vec<usize>,
    pub matching: Matching,
}

/// How a stub matches the fields of its first call, beyond those that are always matched.
#[derive(Clone, Default)]
pub struct Matching {
    pub conditions: HashMap<ValueKey, Condition>,
    /// Headers and cookies that the request must not have.
    pub absent: Vec<Place>,
    /// Headers that it must have, whatever they hold.
    pub required: HashSet<ValueKey>,
    /// Among equally strict stubs, the lowest wins.
    pub layer: usize,
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub level: Level,
    /// The request may also go without the field.
    pub is_optional: bool,
}

/// The fields in which some calls differ, by their keys.
type Differences<'a> = IndexMap<ValueKey, Difference<'a>>;

#[derive(Clone)]
struct Difference<'a> {
    place: &'a Place,
    patterns: HashSet<ValueKey>,
    senders: usize,
}

pub fn groups(recording: &Recording) -> Vec<Group> {
    let all = Vec::from_iter(0..recording.calls.len());
    let loose = recording.partition(&all, |call| call.request.loose_key(&recording.secrets));
    let deciding = Vec::from_iter(loose.iter().map(|calls| recording.deciding_fields(calls)));
    // A header that picks the tenant or the user on one route is taken to do so on all.
    let is_general = |it: &Difference<'_>| {
        it.patterns.len() > 1
            && matches!(it.place, Place::Header(_) | Place::Cookie(_) | Place::Query(..))
    };
    let general = deciding.iter().flatten().filter(|(_, it)| is_general(it));
    let general = HashSet::from_iter(general.map(|(key, _)| *key));

    let mut groups = Vec::new();
    for (calls, deciding) in loose.iter().zip(&deciding) {
        let is_matched = |field: &Field| {
            deciding.contains_key(&field.key)
                || (general.contains(&field.key) && field.role <= Role::WhereItDecides)
        };
        for calls in recording.split(calls, Level::Identity, is_matched) {
            let first = &recording.calls[calls[0]];
            let mut matching = Matching { layer: MOST_LAYERS, ..Matching::default() };
            for field in first.request.fields.iter().filter(|field| is_matched(field)) {
                let condition =
                    Condition { level: Level::Identity, is_optional: field.role > Role::Always };
                matching.conditions.insert(field.key, condition);
            }
            let matching = matching.narrowed(first, deciding, Level::Identity);
            let mut sequences = recording.exact_sequences(&calls, &matching);
            sequences.push(Sequence { calls: calls.clone(), matching });
            groups.push(Group { calls, sequences });
        }
    }
    groups.sort_by_key(|group| group.calls[0]);
    groups
}

impl Group {
    /// Only those that all of its calls sent.
    pub fn require_credentials(&mut self, recording: &Recording) {
        let sent = self.calls.iter().map(|call| {
            let fields = recording.calls[*call].request.fields.iter();
            HashSet::from_iter(fields.filter(|it| it.is_credential_header()).map(|it| it.key))
        });
        let required = sent.reduce(|all, next| &all & &next).unwrap_or_default();
        self.sequences.iter_mut().for_each(|it| it.matching.required = required.clone());
    }
}

impl Matching {
    /// Requires of each of `fields` what `call` has there, or has not.
    fn narrowed(mut self, call: &Call, fields: &Differences<'_>, level: Level) -> Self {
        let sent = HashSet::from_iter(call.request.fields.iter().map(|field| field.key));
        for key in sent.iter().filter(|key| fields.contains_key(*key)) {
            self.conditions.insert(*key, Condition { level, is_optional: false });
        }
        let unsent = fields.iter().filter(|(key, _)| !sent.contains(key)).take(MOST_ABSENT);
        self.absent.extend(unsent.map(|(_, difference)| difference.place.clone()));
        self
    }
}

impl Recording {
    /// The route, with each field in which the group's calls differ by a secret that says who is
    /// asking, where the stubs can only give the responses in order.
    pub fn told_apart_by_order(&self, group: &Group) -> Vec<(String, String)> {
        let names_caller = |secret: &Placeholder<'_>| {
            use Category::{ApiKey, Authorization, Email, Password, Personal};
            matches!(secret.category, ApiKey | Authorization | Email | Password | Personal)
                && secret.shape != Shape::Jwt
        };
        let strictest = group.sequences[0].matching.layer;
        let sequences = group.sequences.iter().filter(|it| it.matching.layer == strictest);
        let mut found = Vec::new();
        for Sequence { calls, .. } in sequences.filter(|it| self.responses_differ(&it.calls)) {
            let mut first_seen = HashMap::default();
            let calls = calls.iter().map(|call| &self.calls[*call]);
            // A new record may have any of the ids.
            for Call { request, step, .. } in calls.filter(|it| it.effect != Effect::Creates) {
                for field in request.fields.iter().filter(|it| it.role <= Role::WhereItDecides) {
                    let secrets = self.unknown_secrets(field).filter(names_caller);
                    let tags = Vec::from_iter(secrets.map(|secret| secret.tag));
                    if *first_seen.entry(field.key).or_insert_with(|| tags.clone()) != tags {
                        found.push((step.route_name(), field.name(&request.document).into()));
                    }
                }
            }
        }
        found
    }

    fn deciding_fields(&self, calls: &[usize]) -> Differences<'_> {
        if !self.responses_differ(calls) {
            return Differences::new();
        }
        let mut fields =
            self.differences(calls, Level::Identity, |it| it.role <= Role::WhereItDecides);
        // A load balancer's cookie is missing from the first call and means nothing.
        fields.retain(|_, difference| match difference.place {
            Place::Cookie(name) if difference.patterns.len() == 1 => {
                LOGIN_COOKIES.iter().any(|stem| name.to_lowercase().contains(stem))
            }
            _ => true,
        });
        fields
    }

    fn exact_sequences(&self, calls: &[usize], loose: &Matching) -> Vec<Sequence> {
        if !self.responses_differ(calls) {
            return Vec::new();
        }
        let split = |fields: &Differences<'_>| {
            self.split(calls, Level::Exact, |it| fields.contains_key(&it.key))
        };
        let mut fields = self.differences(calls, Level::Exact, |field| {
            field.role <= Role::Always && field.wildcards.iter().any(|it| it.kind.may_recur())
        });
        if split(&fields).iter().any(|calls| self.responses_differ(calls)) {
            // Nonces and signatures differ in length by chance. A key that was refused may not.
            let is_refused = |call: &usize| matches!(self.calls[*call].step.status, 401 | 403);
            let has_refusal = calls.iter().any(is_refused);
            fields = self.differences(calls, Level::Exact, |field| {
                field.role < Role::Never
                    && (has_refusal || self.unknown_secrets(field).next().is_none())
            });
        }
        let parts = split(&fields).len();
        let creates = calls.iter().all(|call| self.calls[*call].effect == Effect::Creates);
        if parts == 1 || (creates && parts == calls.len() && parts > MANY_CREATIONS) {
            return Vec::new();
        }
        // One field may be a constant and another new each time. So where a field is enough to tell
        // the calls apart, it is matched without the others.
        let alone = fields.iter().map(|(key, it)| Differences::from([(*key, it.clone())]));
        let alone = alone.take_while(|_| calls.len() <= SMALL_GROUP).take(SMALL_GROUP);
        let mut layers =
            Vec::from_iter(alone.filter(|it| split(it).len() == parts).take(MOST_LAYERS));
        if layers.is_empty() {
            layers.push(fields);
        }
        let mut sequences = Vec::new();
        for (layer, fields) in layers.iter().enumerate() {
            sequences.extend(split(fields).into_iter().map(|calls| {
                let matching = Matching { layer, ..loose.clone() };
                Sequence {
                    matching: matching.narrowed(&self.calls[calls[0]], fields, Level::Exact),
                    calls,
                }
            }));
        }
        sequences
    }

    fn differences(
        &self,
        calls: &[usize],
        level: Level,
        counts: impl Fn(&Field) -> bool,
    ) -> Differences<'_> {
        let mut fields = Differences::new();
        // Text that is always matched is the same throughout a group.
        let may_differ = |field: &&Field| field.role > Role::Always || !field.wildcards.is_empty();
        let sent = calls.iter().flat_map(|call| &self.calls[*call].request.fields);
        for field in sent.filter(may_differ).filter(|field| counts(field)) {
            let new = Difference { place: &field.place, patterns: HashSet::default(), senders: 0 };
            let difference = fields.entry(field.key).or_insert(new);
            difference.patterns.insert(field.key.with(field.pattern(level, &self.secrets)));
            difference.senders += 1;
        }
        fields.retain(|_, it| {
            let may_be_absent = matches!(it.place, Place::Header(_) | Place::Cookie(_));
            it.patterns.len() > 1 || (may_be_absent && it.senders < calls.len())
        });
        fields
    }

    /// The calls that agree in the chosen fields.
    fn split(
        &self,
        calls: &[usize],
        level: Level,
        is_chosen: impl Fn(&Field) -> bool,
    ) -> Vec<Vec<usize>> {
        self.partition(calls, |call| {
            let chosen = call.request.fields.iter().filter(|field| is_chosen(field));
            let mut keys =
                Vec::from_iter(chosen.map(|it| it.key.with(it.pattern(level, &self.secrets))));
            keys.sort_unstable();
            ValueKey::default().with(keys)
        })
    }

    fn partition(&self, calls: &[usize], key: impl Fn(&Call) -> ValueKey) -> Vec<Vec<usize>> {
        let mut parts = IndexMap::<_, Vec<_>>::new();
        for &call in calls {
            parts.entry(key(&self.calls[call])).or_default().push(call);
        }
        parts.into_values().collect()
    }

    /// Those of the client's own, which no stub can know.
    fn unknown_secrets<'f>(&self, field: &'f Field) -> impl Iterator<Item = Placeholder<'f>> {
        Placeholder::all_in(&field.text).map(|(_, secret)| secret).filter(|secret| {
            self.secrets.giver(secret) == Giver::Client
                && self.secrets.outlines.get(field.key, secret).is_none()
        })
    }

    fn responses_differ(&self, calls: &[usize]) -> bool {
        calls.windows(2).any(|pair| self.calls[pair[0]].response != self.calls[pair[1]].response)
    }
}
