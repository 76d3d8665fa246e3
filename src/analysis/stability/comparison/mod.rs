//! How two services' responses to the same requests differ, once noise is set aside.
//!
//! A difference is noise only if a rule says so, if the old service was seen to vary there, or if
//! both values are ids, times or the like. Anything in doubt is a difference.

mod date_format;
mod headers;
mod lists;
mod literals;
mod noise;
mod own_values;
mod page;
mod pairing;
mod rows;
mod scalar;
mod text;
mod tree;

use std::cell::RefCell;

use entroping_proxy::Body;
use foldhash::HashSet;
use indexmap::IndexSet;

use self::literals::Literals;
pub use self::own_values::OwnValue;
use self::own_values::OwnValues;
use super::{Evidence, Rules, Ruling, Stability};
use crate::analysis::body::parts::form_field;
use crate::analysis::body::{Document, Format};
use crate::analysis::flow::{Flow, Step};
use crate::analysis::graph::{Graph, Typed};
use crate::analysis::vocabulary::{DRAWN_PICTURES, STAMPED_TYPES};
use crate::artifact::comparison::FindingKind;

/// Every pair in this module has the old side first.
const OLD: usize = 0;
const NEW: usize = 1;
/// A time or an id inside a compressed file changes its size by less than this.
const STAMP_BYTES: u64 = 32;

/// One test's requests as two services answered them.
pub struct Comparison<'a> {
    sides: [Side<'a>; 2],
    own: OwnValues,
    literals: Literals<'a>,
}

struct Side<'a> {
    base_url: &'a str,
    flow: Flow,
    graph: Graph,
}

/// Values are as they were stored, so they may hold placeholders.
pub struct Difference {
    pub kind: FindingKind,
    /// The same for the items of a list, as in `$.items[*].price`.
    pub place: String,
    /// Such as `$.items[2].price`.
    pub at: String,
    pub values: [Option<String>; 2],
}

#[derive(Default)]
pub struct Differences {
    pub found: Vec<Difference>,
    /// The places whose values differ only by noise.
    pub ignored: IndexSet<String>,
}

/// The two responses to one request, and what has been found in them so far.
struct Responses<'a> {
    comparison: &'a Comparison<'a>,
    sides: [Stability<'a>; 2],
    result: RefCell<Differences>,
}

impl<'a> Comparison<'a> {
    /// Both sides have a step for each request that both answered, redacted by one redactor.
    pub fn new(
        steps: [Vec<Step>; 2],
        base_urls: [&'a str; 2],
        own_values: Vec<OwnValue>,
        test: &'a str,
        rules: &Rules,
    ) -> Self {
        let own = OwnValues::new(own_values, &steps);
        let sent = Vec::from_iter(steps[OLD].iter().zip(&steps[NEW]).map(sent_by_both));
        let [old, new] = steps;
        let sides = [(old, base_urls[OLD]), (new, base_urls[NEW])].map(|(steps, base_url)| {
            let (flow, mut graph) = (Flow::new(steps, None), Graph::default());
            graph.evidence = Evidence::new(&flow, rules.clone());
            for (index, (fields, clock_us)) in sent.iter().enumerate() {
                for (name, value) in fields {
                    graph.evidence.note_sent(name, value, *clock_us);
                    graph.typed.extend(Typed::of(index, name, value));
                }
            }
            Side { base_url, flow, graph }
        });
        Self { sides, own, literals: Literals::of(test) }
    }

    pub fn steps(&self, index: usize) -> [&Step; 2] {
        self.sides.each_ref().map(|side| &side.flow.steps[index])
    }

    /// Call it for each step in turn, since an id is learned where it first appears.
    pub fn differences(&self, index: usize) -> Differences {
        let known = self.own.count();
        let differences = self.find_differences(index);
        // A header or a text may cite an id that the response names only later.
        if differences.found.is_empty() || self.own.count() == known {
            return differences;
        }
        self.find_differences(index)
    }

    fn find_differences(&self, index: usize) -> Differences {
        let sides = self.sides.each_ref().map(|side| side.graph.stability(&side.flow, index));
        let responses = Responses { comparison: self, sides, result: RefCell::default() };
        match responses.steps().map(|step| step.status) {
            [old, new] if old == new => {
                responses.compare_headers();
                responses.compare_bodies();
            }
            // The rest of an error has nothing in common with the rest of a success.
            statuses => responses.report(
                FindingKind::Status,
                "status",
                statuses.map(|it| Some(it.to_string())),
            ),
        }
        responses.result.into_inner()
    }
}

impl<'a> Responses<'a> {
    fn compare_bodies(&self) {
        let steps = self.steps();
        let bodies = steps.map(|step| &step.response().body);
        let formats = steps.map(|step| step.document.format);
        // No one reads the page that comes with a redirect, and each server words its own.
        let is_redirect = (300..400).contains(&steps[OLD].status)
            && steps.iter().all(|step| step.response().headers.get("location").is_some())
            && !formats.iter().any(|format| matches!(format, Format::Json | Format::Xml));
        if bodies[OLD] == bodies[NEW] || is_redirect {
            return;
        }
        let is_ruled = self.ruling_of("body").is_some_and(|it| it != Ruling::Steady);
        match (bodies, formats) {
            ([Body::Empty, _], _) => self.report_bodies(FindingKind::Added),
            ([_, Body::Empty], _) => self.report_bodies(FindingKind::Removed),
            (_, [Format::Json, Format::Json] | [Format::Xml, Format::Xml]) => self.compare_trees(),
            (_, [Format::Html, Format::Html]) => self.compare_pages(),
            (_, [old, new]) if old != new => self.report_bodies(FindingKind::Retyped),
            _ if is_ruled => self.ignore("body"),
            ([Body::Text { text: old, .. }, Body::Text { text: new, .. }], _) => {
                self.compare_lines([old, new])
            }
            ([Body::Binary { size: old, .. }, Body::Binary { size: new, .. }], _)
                if self.is_made_anew([*old, *new]) =>
            {
                self.ignore("body")
            }
            _ => self.report_bodies(FindingKind::Changed),
        }
    }

    /// An archive or a document carries the time at which it was made, and a captcha is random.
    fn is_made_anew(&self, [old, new]: [u64; 2]) -> bool {
        let step = self.sides[OLD].step;
        let media_type = step.response().headers.media_type().unwrap_or_default();
        let is_stamped = STAMPED_TYPES.occur_in(&media_type) && old.abs_diff(new) <= STAMP_BYTES;
        let is_drawn =
            media_type.starts_with("image/") && DRAWN_PICTURES.occur_in(step.address().path);
        self.ruling_of("body").is_none() && (is_stamped || is_drawn)
    }

    fn report_bodies(&self, kind: FindingKind) {
        let describe = |step: &Step| match &step.response().body {
            Body::Empty => None,
            Body::Text { text, .. } => Some(text::excerpt(text.trim(), 0)),
            Body::Binary { size, sha256: Some(digest), .. } => {
                Some(format!("{size} bytes, SHA-256 {}…", hex::encode(&digest[..4])))
            }
            Body::Binary { size, .. } | Body::Multipart { size, .. } | Body::Missing { size } => {
                Some(format!("{size} bytes"))
            }
        };
        self.report(kind, "body", self.steps().map(describe));
    }

    fn steps(&self) -> [&'a Step; 2] {
        self.sides.map(|side| side.step)
    }

    /// A rule names a route as one side spells it, and the sides' base URLs may differ in path.
    fn ruling<T>(&self, find: impl Fn(&'a Rules, &'a Step) -> Option<T>) -> Option<T> {
        self.sides.iter().find_map(|side| find(&side.graph.evidence.rules, side.step))
    }

    fn ruling_of(&self, name: &str) -> Option<Ruling> {
        self.ruling(|rules, step| rules.of_name(step, name))
    }

    fn report(&self, kind: FindingKind, place: &str, values: [Option<String>; 2]) {
        self.report_at(kind, place, place, values);
    }

    fn report_at(&self, kind: FindingKind, place: &str, at: &str, values: [Option<String>; 2]) {
        let difference = Difference { kind, place: place.into(), at: at.into(), values };
        self.result.borrow_mut().found.push(difference);
    }

    fn ignore(&self, place: &str) {
        self.result.borrow_mut().ignored.insert(place.into());
    }
}

/// The fields that both requests have, with their values, and the time. Their echoes are data.
fn sent_by_both((old, new): (&Step, &Step)) -> (Vec<(String, String)>, i64) {
    let [fields, others] = [old, new].map(|step| {
        let body = Document::of(step.request());
        let form = step.request().body.text().filter(|_| body.format == Format::Form);
        let pairs = step.address().query.into_iter().chain(form).flat_map(|it| it.split('&'));
        let scalars = body.nodes().filter(|node| node.is_scalar());
        let scalars = scalars.map(|node| (node.name().to_owned(), node.value().to_owned()));
        HashSet::from_iter(pairs.filter_map(form_field).chain(scalars))
    });
    (fields.into_iter().filter(|field| others.contains(field)).collect(), old.clock_us())
}

/// `Added` or `Removed`, for something that only `side` has.
fn one_sided(side: usize, value: String) -> (FindingKind, [Option<String>; 2]) {
    match side {
        OLD => (FindingKind::Removed, [Some(value), None]),
        _ => (FindingKind::Added, [None, Some(value)]),
    }
}
