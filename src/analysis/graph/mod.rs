//! The value graph: for each value that a request sends and that will not be the same next time,
//! where it comes from and which requests use it.
//!
//! [`tracer`] goes through a flow once. It looks up each part of a request among the values that
//! earlier responses [`offer`]ed as [`sources`], and among the [`inputs`].

mod authorization;
mod body;
mod decoding;
mod extraction;
mod headers;
mod html_path;
mod inputs;
mod jar;
mod needs;
mod new_ids;
mod offer;
mod ownership;
mod pattern;
mod request;
mod sources;
mod surroundings;
mod tracer;
mod typed;
mod unexplained;
mod whole_lists;

pub use authorization::Scheme;
pub use decoding::{Alphabet, Decoding};
pub use extraction::{Extraction, PathStep, Transform, path_to};
pub use inputs::Env;
pub use jar::instance_id;
pub use needs::{Need, Supply};
pub use ownership::{Ownership, is_bare_id};
pub use pattern::escape;
pub use request::{Request, RequestBody};
pub use sources::{Lifetime, ResponseLocation};
pub use typed::Typed;
pub use unexplained::Unexplained;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use self::inputs::Inputs;
use self::tracer::Tracer;
use super::clock::ClientTime;
use super::flow::Flow;
use super::stability::{Evidence, Rules, Stability};
use super::{ValueKey, fake};
use crate::template::Template;

/// From this many digits, a number is the same value wherever it stands.
pub const DISTINCT_DIGITS: usize = 6;
/// Shorter text, such as `admin`, is also an ordinary word.
pub const DISTINCT_LENGTH: usize = 8;

#[derive(Default)]
pub struct Graph {
    /// In the order of their first use, after one for each of the flow's bases.
    pub values: Vec<Value>,
    /// One for each step.
    pub requests: Vec<Request>,
    /// What was typed into forms, for finding it again on later pages.
    pub typed: Vec<Typed>,
    pub evidence: Evidence,
    pub unexplained: Unexplained,
    pub own: Ownership,
    pub(super) inputs: Inputs,
    /// The ways in which a response may spell the address of a base.
    pub(super) base_spellings: Vec<String>,
    /// The permanent values, by the keys under which a response may repeat them.
    echoes: HashMap<ValueKey, ValueId>,
    /// The times that were sent, by their recorded text.
    times: HashMap<ValueKey, ValueId>,
    fields: HashSet<String>,
    encoded: HashMap<ValueId, ValueId>,
}

/// An index into [`Graph::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueId(pub usize);

/// Text with values of the graph in it.
pub type Text = Template<ValueId>;

pub struct Value {
    /// As a person would name it. Only the names of bases and of the env file are unique.
    pub name: String,
    pub origin: Origin,
    pub is_credential: bool,
    /// The steps that send it, in order.
    pub uses: Vec<usize>,
}

pub enum Origin {
    Response(Extraction),
    Base {
        url: String,
    },
    EnvFile,
    /// A secret that only the user can give, with the route that first sends it.
    Asked {
        route: String,
    },
    /// Any value would do, so this one is made up.
    Invented(String),
    /// A cookie or parameter that the service may not need. This is sent unless the user gives another value.
    Optional(String),
    Clock(ClientTime),
    /// A number that the client chose as an id, and that each run draws anew.
    Drawn,
    /// An input or a base, percent-encoded.
    Encoded(ValueId),
}

/// How a value must be written at the place where it is sent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Encoding {
    Plain,
    Percent,
    Markup,
}

impl Graph {
    /// `on_step` is called once for each step, to show progress.
    pub fn new(flow: &Flow, env: Env<'_>, rules: Rules, mut on_step: impl FnMut()) -> Self {
        let mut tracer = Tracer::new(flow, env, rules);
        for _ in &flow.steps {
            on_step();
            tracer.trace_step();
        }
        tracer.graph.take_whole_lists_by_position(flow);
        tracer.graph
    }

    pub fn value(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }

    pub fn stability<'a>(&'a self, flow: &'a Flow, index: usize) -> Stability<'a> {
        Stability { graph: self, step: &flow.steps[index], index }
    }

    /// The permanent value with this key, if a response up to `step` has given it.
    pub fn echo(&self, key: ValueKey, step: usize) -> Option<(ValueId, &Extraction)> {
        let id = *self.echoes.get(&key)?;
        Some((id, self.value(id).extraction().filter(|it| it.source.step() <= step)?))
    }

    pub fn echo_of_time(&self, text: &str) -> Option<ValueId> {
        (!self.times.is_empty()).then(|| self.times.get(&ValueKey::of(text)).copied())?
    }

    /// Whether any form of the flow has a field of this name.
    pub fn sends_field(&self, name: &str) -> bool {
        self.fields.contains(name)
    }

    pub fn base_urls(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map_while(|value| match &value.origin {
            Origin::Base { url } => Some(url.as_str()),
            _ => None,
        })
    }

    fn add(&mut self, name: String, origin: Origin, is_credential: bool) -> ValueId {
        self.values.push(Value { name, origin, is_credential, uses: Vec::new() });
        ValueId(self.values.len() - 1)
    }
}

impl Value {
    pub fn extraction(&self) -> Option<&Extraction> {
        if let Origin::Response(extraction) = &self.origin { Some(extraction) } else { None }
    }
}

/// Stored text with some parts replaced, and a fake for any secret that is left.
pub fn splice(text: &str, parts: impl IntoIterator<Item = (Range<usize>, Text)>) -> Text {
    let (mut spliced, mut from) = (Text::default(), 0);
    for (part, replacement) in parts {
        spliced.push_text(&fake::fill(&text[from..part.start]));
        spliced.append(&replacement);
        from = part.end;
    }
    spliced.push_text(&fake::fill(&text[from..]));
    spliced
}

pub fn is_small_number(value: &str) -> bool {
    value.len() < DISTINCT_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit())
}
