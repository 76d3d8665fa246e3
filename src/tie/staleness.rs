//! What a dependency answers differently in a new recording than in the stubs on disk.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;

use crate::analysis::stability::{as_number, classify, is_date, varying_spans};
use crate::stubs::StoredStub;
use crate::stubs::fields::{self, Fields, shortened};
use crate::terminal::count;

/// What a template fills in from the live request.
static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{#if .*?\{\{/if~?\}\}|\{\{[a-z][^\n]*?\}\}").expect("valid"));
const BINARY: &str = "the binary body";
const LIVE: &str = "1111111111";
const TELLING_HEADERS: [&str; 5] = ["content-type", "location", "link", "deprecation", "sunset"];

/// The old stubs and the new ones.
type Sides<'a> = [Vec<&'a StoredStub>; 2];

/// By the directory of each dependency that had or has stubs, a line for each change.
pub fn changes(
    old: &[StoredStub],
    new: &[StoredStub],
    clock_us: i64,
) -> BTreeMap<String, IndexSet<String>> {
    let mut routes = IndexMap::<_, Sides<'_>>::new();
    for (side, stubs) in [(1, new), (0, old)] {
        for stub in stubs {
            let directory = stub.path.split("/mappings/").next().unwrap_or_default();
            routes.entry((directory, &stub.about.route)).or_default()[side].push(stub);
        }
    }
    let mut changes = BTreeMap::<_, IndexSet<_>>::new();
    for ((directory, route), sides) in routes {
        let lines = of_route(sides, clock_us).into_iter().map(|line| format!("{route}: {line}"));
        changes.entry(directory.into()).or_default().extend(lines);
    }
    changes
}

fn of_route([mut old, new]: Sides<'_>, clock_us: i64) -> Vec<String> {
    if old.is_empty() || new.is_empty() {
        return vec![if old.is_empty() { "a new call" } else { "no longer called" }.into()];
    }
    let mut lines = Vec::new();
    let [before, now] = [&old, &new].map(|stubs| writes(stubs));
    lines.extend((before != now).then(|| format!("{}, was {before}", count(now, "write"))));
    for stub in new {
        let is_like = |it: &&StoredStub, key: &str| it.mapping[key] == stub.mapping[key];
        let same_flow = |it: &&StoredStub| it.about.flow == stub.about.flow;
        let twin = (old.iter().position(|it| same_flow(it) && is_like(it, "request")))
            .or_else(|| old.iter().position(same_flow))
            .or((!old.is_empty()).then_some(0));
        match twin.map(|index| old.remove(index)) {
            Some(twin) => lines.extend(of_response(&response(twin), &response(stub), clock_us)),
            None => lines.push(format!(
                "a further response, with status {}",
                stub.mapping["response"]["status"]
            )),
        }
    }
    lines.extend(
        (!old.is_empty()).then(|| format!("{} no longer seen", count(old.len(), "response"))),
    );
    lines
}

fn writes(stubs: &[&StoredStub]) -> usize {
    let mut calls = HashSet::new();
    let firsts = stubs.iter().filter(|it| it.about.writes && calls.insert(&it.about.call));
    firsts.map(|it| it.about.calls).sum()
}

fn of_response(old: &Fields, new: &Fields, clock_us: i64) -> Vec<String> {
    let shown = |value: &str| shortened(&value.replace(LIVE, "…").replace('\n', " "));
    let changed = new.iter().filter_map(|(place, now)| match old.get(place) {
        None => Some(format!("{place} is new")),
        Some(was) if place == BINARY => (was != now).then(|| format!("{place} differs")),
        Some(was) if was == now || is_noise(place, was, now, clock_us) => None,
        Some(was) => {
            let [now, was] = from_first_difference(now, was).map(|it| shown(&it));
            Some(format!("{place} is {now}, was {was}"))
        }
    });
    let gone = old.keys().filter(|place| !new.contains_key(*place));
    let lines = changed.chain(gone.map(|place| format!("{place} is gone")));
    // The rest of an error has nothing in common with the rest of a success.
    lines.take(if old["status"] == new["status"] { usize::MAX } else { 1 }).collect()
}

/// Long values are cut short for printing, which must not leave only what they have in common.
fn from_first_difference(one: &str, other: &str) -> [String; 2] {
    const LEADING_BYTES: usize = 60;
    let common = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    match one.floor_char_boundary(common.saturating_sub(LEADING_BYTES)) {
        0 => [one, other].map(String::from),
        start => [one, other].map(|text| format!("…{}", &text[start..])),
    }
}

/// Ids and times are new in each recording.
fn is_noise(place: &str, was: &str, now: &str, clock_us: i64) -> bool {
    let name = place.rsplit('.').next().and_then(|it| it.split('[').next()).unwrap_or(place);
    let is_same_type = as_number(was).is_some() == as_number(now).is_some();
    let varies = |value: &str| classify(name, value, clock_us).is_some();
    let steady = |value: &str| {
        let mut rest = value.to_owned();
        varying_spans(value, clock_us)
            .into_iter()
            .rev()
            .for_each(|span| rest.replace_range(span, "…"));
        rest
    };
    (is_same_type && varies(now) && (varies(was) || is_date(was) || was.len() == now.len()))
        || (as_number(now).is_none() && steady(was) == steady(now))
}

fn response(stub: &StoredStub) -> Fields {
    let response = &stub.mapping["response"];
    let plain = |text: &str| match response["transformers"].is_array() {
        true => TAG.replace_all(text, LIVE).into_owned(),
        false => text.into(),
    };
    let mut all = Fields::from([("status".into(), response["status"].to_string())]);
    for (name, value) in response["headers"].as_object().into_iter().flatten() {
        let name = Some(name.to_lowercase()).filter(|it| TELLING_HEADERS.contains(&it.as_str()));
        all.extend(
            name.zip(value.as_str()).map(|(name, it)| (format!("header {name}"), plain(it))),
        );
    }
    let body = match (response.get("jsonBody"), response["body"].as_str()) {
        (Some(json), _) => json.to_string(),
        (_, text) => plain(text.unwrap_or_default()),
    };
    let values = fields::of_text(&body);
    if values.is_empty() {
        let lines = (1..).zip(body.lines()).filter(|(_, line)| !line.trim().is_empty());
        all.extend(lines.map(|(number, line)| (format!("line {number}"), line.into())));
    }
    all.extend(values);
    all.extend(response["base64Body"].as_str().map(|bytes| (BINARY.into(), bytes.into())));
    all
}
