//! Cutting a flow into parts that pass by themselves, in any order.

use std::collections::BTreeSet;
use std::sync::Arc;

use entroping_proxy::{Placeholder, Tag};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::ValueKey;
use super::body::parts::cookie_pair;
use super::effect::{Effect, action};
use super::flow::{Flow, Step};
use super::graph::{Env, Graph, Need, Supply, ValueId};
use super::naming::{collection, snake_case};
use super::renewals::undo_renewals;
use super::sharing::{RUN_ID, Sharing, form_page, resource, written_resource};
use super::stability::Rules;
use super::vocabulary::{CARTS, LOGIN_COOKIES};
use crate::traffic::path_template;

/// A part with one of these names is no test. Each later part begins with it.
const SET_UP_NAMES: [&str; 2] = ["setup", "set-up"];
/// The name for the calls before the first mark.
const UNMARKED: &str = "start";

pub struct Part {
    pub name: String,
    pub flow: Flow,
}

/// How the steps of a flow bear on each other. A record goes by the step that made it.
struct Links {
    flow: Flow,
    effects: Vec<Effect>,
    needs: Vec<Vec<Need>>,
    /// For each step, the records that its request is about.
    uses: Vec<BTreeSet<usize>>,
    /// Those that it only logs in as.
    accounts: Vec<Vec<usize>>,
    /// Those that its response shows.
    shows: Vec<BTreeSet<usize>>,
    /// By record, the later writes that use it.
    writers: HashMap<usize, Vec<usize>>,
    /// By resource, the writes that change it and that are about no record.
    setters: HashMap<ValueKey, Vec<usize>>,
    /// The steps whose responses hold each secret.
    givers: HashMap<Tag, Vec<usize>>,
}

/// `marks` has the name of each step's part. If none has one, the parts are the groups of calls
/// that have no record in common.
pub fn parts(
    whole: &Flow,
    sharing: &Arc<Sharing>,
    env: Env<'_>,
    marks: &[Option<&str>],
) -> Vec<Part> {
    let links = Links::of(whole, sharing, env);
    let has_marks = marks.iter().any(Option::is_some);
    let names = match has_marks {
        true => marks.iter().map(|name| name.unwrap_or(UNMARKED).to_owned()).collect(),
        false => links.group_names(),
    };
    let mut groups = IndexMap::<String, Vec<usize>>::new();
    names
        .into_iter()
        .enumerate()
        .for_each(|(step, name)| groups.entry(name).or_default().push(step));
    let is_set_up = |name: &String| has_marks && SET_UP_NAMES.contains(&name.as_str());
    let set_up: Vec<_> =
        groups.iter().filter(|it| is_set_up(it.0)).flat_map(|it| it.1.clone()).collect();
    let mut slices: Vec<_> =
        groups.iter().map(|(name, own)| (name, own.clone(), links.slice(own, &set_up))).collect();
    // Calls that the user did not name, and that other parts need anyway, get no file of their own.
    for at in (0..slices.len()).rev() {
        let (name, own, _) = &slices[at];
        let home =
            |step: &usize| (0..slices.len()).find(|it| *it != at && slices[*it].2.contains(step));
        let is_named = has_marks && *name != UNMARKED && !is_set_up(name);
        let homes: Option<Vec<_>> =
            own.iter().map(|step| Some((home(step)?, *step))).filter(|_| !is_named).collect();
        if let Some(homes) = homes.filter(|_| !is_named) {
            homes.into_iter().for_each(|(home, step)| slices[home].1.push(step));
            slices.remove(at);
        }
    }
    let part = |(name, own, kept): (&String, Vec<usize>, BTreeSet<usize>)| {
        let (own, kept) = (HashSet::from_iter(own), Vec::from_iter(kept));
        let mut flow = whole.repeatable(&kept, sharing);
        flow.steps.iter_mut().zip(kept).for_each(|(step, at)| step.is_set_up |= !own.contains(&at));
        Part { name: name.clone(), flow }
    };
    slices.into_iter().map(part).collect()
}

impl Links {
    fn of(whole: &Flow, sharing: &Arc<Sharing>, env: Env<'_>) -> Self {
        let mut flow = whole.repeatable(&Vec::from_iter(0..whole.steps.len()), sharing);
        let effects: Vec<_> = flow.steps.iter().map(Effect::of).collect();
        // Neither the page that a call came from nor a cookie's last renewal is a reason to need a call.
        undo_renewals(&mut flow.steps, |at| {
            !matches!(effects[at], Effect::LogsIn | Effect::LogsOut)
        });
        for step in &mut flow.steps {
            let request = &mut step.exchange.content.request;
            request.headers =
                request.headers.iter().filter(|it| !it.0.eq_ignore_ascii_case("referer")).collect();
        }
        let graph = Graph::new(&flow, env, Rules::default(), || ());
        let (writers, setters, givers) = Default::default();
        let (needs, uses, shows) = (
            graph.needs(&flow),
            records_used(&flow, &graph, sharing),
            records_shown(&flow, &graph, sharing),
        );
        let accounts = flow
            .steps
            .iter()
            .map(|it| {
                sharing.namers_in(it.request().headers.get("authorization").unwrap_or_default())
            })
            .collect();
        let mut links =
            Self { flow, effects, needs, uses, accounts, shows, writers, setters, givers };
        (0..links.flow.steps.len()).for_each(|at| links.note(at));
        links
    }

    fn note(&mut self, at: usize) {
        let (steps, effect) = (&self.flow.steps, self.effects[at]);
        for record in self.uses[at].iter().filter(|_| effect.is_write()) {
            self.writers.entry(*record).or_default().push(at);
        }
        if effect == Effect::Changes && self.uses[at].is_empty() {
            self.setters.entry(written_resource(steps, at)).or_default().push(at);
        }
        let texts = [steps[at].response().headers.as_text(), steps[at].response_text()];
        let secrets = texts.into_iter().flat_map(Placeholder::all_in).map(|it| it.1.tag);
        HashSet::from_iter(secrets)
            .into_iter()
            .for_each(|tag| self.givers.entry(tag).or_default().push(at));
    }

    /// A part's own steps, and all that they need.
    fn slice(&self, own: &[usize], set_up: &[usize]) -> BTreeSet<usize> {
        let (first, last) = (own[0], own[own.len() - 1]);
        let mut kept =
            BTreeSet::from_iter(own.iter().chain(set_up.iter().filter(|it| **it < first)).copied());
        // With no write of its own, a part would find nothing of ours to hold.
        let only_reads = own.iter().all(|at| !self.effects[*at].is_write());
        let mut last_seen = HashMap::default();
        for &at in own {
            kept.extend(self.shows[at].iter().filter(|it| only_reads && **it < at));
            let setters = self.setters.get(&resource(&self.flow.steps[at])).into_iter().flatten();
            kept.extend(setters.filter(|it| **it < at && self.effects[at] == Effect::None));
            let seen = self.uses[at].iter().chain(&self.shows[at]);
            last_seen
                .extend(seen.filter(|_| self.effects[at] != Effect::Creates).map(|it| (*it, at)));
        }
        let mut waiting = Vec::from_iter(kept.iter().copied());
        while let Some(at) = waiting.pop() {
            // A record must be as it was. What merely refers to it matters only where it is looked at.
            let is_needed = |write: &&usize| match self.effects[**write] {
                Effect::Creates => last_seen.get(&at).is_some_and(|seen| *write < seen),
                _ => **write < last,
            };
            let writers = self.writers.get(&at).into_iter().flatten().filter(is_needed);
            let mut needed =
                Vec::from_iter(writers.chain(&self.uses[at]).chain(&self.accounts[at]).copied());
            needed.extend(self.needs[at].iter().filter_map(|need| self.supplier(*need, at, &kept)));
            waiting.extend(needed.into_iter().filter(|step| *step <= last && kept.insert(*step)));
        }
        kept
    }

    /// The step to bring along for a need, if any.
    fn supplier(&self, need: Need, user: usize, kept: &BTreeSet<usize>) -> Option<usize> {
        let step = &self.flow.steps[need.step];
        match need.supply {
            // A token that lasts for the session can be had from any response that has it.
            Supply::Secret(tag) => {
                let givers =
                    self.givers.get(&tag).into_iter().flatten().take_while(|it| **it < user);
                let is_as_good = |at: &&usize| self.effects[**at] == self.effects[need.step];
                let at_hand = givers.clone().filter(is_as_good).find(|at| kept.contains(at));
                let unrelated =
                    || givers.clone().filter(is_as_good).find(|at| self.uses[**at].is_empty());
                Some(at_hand.or_else(unrelated).map_or(need.step, |at| *at))
            }
            Supply::Cookie
                if self.effects[need.step] != Effect::LogsIn && !may_start_session(step) =>
            {
                self.effects[..need.step]
                    .iter()
                    .all(|it| *it != Effect::LogsIn)
                    .then_some(need.step)
            }
            _ => Some(need.step),
        }
    }

    /// For each step, the name of its group.
    fn group_names(&self) -> Vec<String> {
        let steps = &self.flow.steps;
        let mut leaders = Vec::from_iter(0..steps.len());
        let leader = |leaders: &mut Vec<usize>, mut at: usize| {
            while leaders[at] != at {
                leaders[at] = leaders[leaders[at]];
                at = leaders[at];
            }
            at
        };
        // A read belongs with the first call that takes a value from it, or else with what it shows.
        let mut takers = HashMap::default();
        for (at, needs) in self.needs.iter().enumerate().rev() {
            takers.extend(
                needs.iter().filter(|it| it.supply == Supply::Value).map(|it| (it.step, at)),
            );
        }
        for (at, effect) in self.effects.iter().enumerate() {
            let is_plain_read = *effect == Effect::None && self.uses[at].is_empty();
            let is_redirected =
                at > 0 && (300..400).contains(&steps[at - 1].status) && steps[at].is_read();
            let shown = takers
                .get(&at)
                .or(self.shows[at].last())
                .filter(|_| is_plain_read && !is_redirected)
                .copied();
            let form = form_page(steps, at).filter(|_| *effect != Effect::None);
            let logouts = self.needs[at].iter().map(|need| need.step);
            let logouts = logouts.filter(|step| self.effects[*step] == Effect::LogsOut);
            let related = (self.uses[at].iter().copied().chain(shown))
                .chain(form.filter(|page| *page > 0 && steps[page - 1].status < 300 || *page == 0))
                .chain(is_redirected.then(|| at - 1))
                .chain(logouts.filter(|_| is_plain_read && steps[at].status >= 300));
            for other in related {
                let [a, b] = [at, other].map(|it| leader(&mut leaders, it));
                leaders[a.max(b)] = a.min(b);
            }
        }
        let groups: Vec<_> = (0..steps.len()).map(|at| leader(&mut leaders, at)).collect();
        // A group is named after its first write.
        let mut namers = HashMap::default();
        for (at, group) in groups.iter().enumerate() {
            let namer = namers.entry(*group).or_insert(at);
            let rank = |at: usize| (self.effects[at].is_write(), self.effects[at] != Effect::None);
            *namer = if rank(at) > rank(*namer) { at } else { *namer };
        }
        groups
            .iter()
            .map(|group| topic(&steps[namers[group]], self.effects[namers[group]]))
            .collect()
    }
}

fn records_used(flow: &Flow, graph: &Graph, sharing: &Sharing) -> Vec<BTreeSet<usize>> {
    let named = |step: &Step| {
        let body = step.request().body.text().unwrap_or_default();
        BTreeSet::from_iter(
            [&step.exchange.call.url, body].into_iter().flat_map(|it| sharing.namers_in(it)),
        )
    };
    let mut uses: Vec<_> = flow.steps.iter().map(named).collect();
    for (id, value) in graph.values.iter().enumerate() {
        let record = graph.own.record_of(ValueId(id));
        value.uses.iter().for_each(|step| uses[*step].extend(record));
    }
    // A cart lives in the session, so the calls that fill it and order from it name no id.
    let mut cart = None;
    for (at, step) in flow.steps.iter().enumerate() {
        let (is_cart, effect) = (CARTS.occur_in(step.address().path), Effect::of(step));
        let is_order = effect == Effect::Creates && step.collection.starts_with("order");
        cart = cart.or((is_cart && effect.is_write()).then_some(at));
        uses[at].extend(cart.filter(|_| is_cart || is_order));
        uses[at].retain(|record| *record < at);
    }
    uses
}

fn records_shown(flow: &Flow, graph: &Graph, sharing: &Sharing) -> Vec<BTreeSet<usize>> {
    let shown = |(at, step): (usize, &Step)| {
        let nodes = step.document.nodes().filter(|it| it.is_scalar() && step.page().is_none());
        let ids = nodes.filter_map(|node| graph.stability(flow, at).own_id_in(node));
        let names = sharing.namers_in(step.page().map_or(step.response_text(), |it| &it.text));
        ids.filter_map(|id| graph.own.record_of(id)).chain(names).filter(|it| *it < at).collect()
    };
    flow.steps.iter().enumerate().map(shown).collect()
}

/// As opposed to one that only stores a preference.
fn may_start_session(step: &Step) -> bool {
    let mut names = step.response().headers.all("set-cookie").map(|line| cookie_pair(line).0);
    names.any(|name| LOGIN_COOKIES.has_stem_of(name) || name.to_lowercase().contains("srf"))
}

/// A file name for the calls around this one.
fn topic(step: &Step, effect: Effect) -> String {
    // `/orders/7/pay` is about orders, and so is `/orders/new`.
    let template = path_template(step.address().path);
    let start = template.split("/{").next().unwrap_or_default();
    let before_name = start.split('/').take_while(|segment| !segment.contains(RUN_ID));
    let before_name = Vec::from_iter(before_name).join("/");
    let start = &if before_name.is_empty() { start.replace(RUN_ID, "") } else { before_name };
    let name = match effect {
        Effect::LogsIn => "login".into(),
        Effect::LogsOut => "logout".into(),
        _ if step.operation.is_some() && !collection(&action(step)).is_empty() => action(step),
        // Some services route by a path in the query.
        _ if collection(start).is_empty() => {
            collection(step.address().query.unwrap_or_default()).into()
        }
        _ => collection(start).into(),
    };
    Some(snake_case(&name).replace('_', "-")).filter(|it| !it.is_empty()).unwrap_or(UNMARKED.into())
}
