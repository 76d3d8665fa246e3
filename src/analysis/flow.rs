//! The exchanges that belong together, in the order in which they are to be sent again.

use std::sync::{Arc, OnceLock};

use entroping_proxy::text::is_random;
use entroping_proxy::{Exchange, Message};
use foldhash::{HashMap, HashSet};

use super::body::{Document, Format, Page};
use super::effect::Effect;
use super::naming::{collection, distinct, snake_case};
use super::pacing::Pace;
use super::renewals::Renewals;
use super::sharing::{RUN_ID, Sharing};
use super::vocabulary::{CACHE_BUSTERS, INCIDENTAL_HEADERS};
use super::{ValueKey, charset};
use crate::traffic::{Address, Operation, path_template, route_name};

pub const BASE_URL: &str = "base_url";

pub struct Flow {
    pub steps: Vec<Step>,
    /// One for each origin, the target's first.
    pub bases: Vec<Base>,
    /// Reads that are left out for repeating others. They still show what varies.
    pub repeats: Vec<Step>,
    /// The names of ids that were made by calls which the user has excluded.
    pub unknown_ids: HashMap<ValueKey, String>,
    /// Present if the service is not reset between runs.
    pub sharing: Option<Arc<Sharing>>,
}

/// The start of a service's URLs, which each environment names for itself.
pub struct Base {
    pub variable: String,
    pub url: String,
}

pub struct Step {
    pub exchange: Exchange,
    pub is_target: bool,
    pub status: u16,
    /// Its index in [`Flow::bases`].
    pub base: usize,
    /// The origin, the method and the route template.
    pub route: ValueKey,
    /// Where one path serves many.
    pub operation: Option<Operation>,
    /// The path's last word for a kind of thing.
    pub collection: Box<str>,
    /// The response's body.
    pub document: Document,
    pub pace: Pace,
    /// It only prepares for the others. Another part of the recording holds its response.
    pub is_set_up: bool,
    /// In a repeatable flow, its position in the whole recording.
    pub position: usize,
    /// Kept by [`Effect::of`].
    pub(super) effect: OnceLock<Effect>,
    /// Kept by the rules, which ask for it once for each value.
    pub(super) ruled_route: OnceLock<Box<str>>,
}

impl Flow {
    /// `env_base` is the `base_url` of the recording's env file, which may hold a path.
    pub fn new(mut steps: Vec<Step>, env_base: Option<&str>) -> Self {
        let prefix = env_base.map_or("", |base| Address::of(base).path.trim_end_matches('/'));
        let target = steps.iter().filter(|step| step.is_target).map(|it| it.address().origin());
        let target: indexmap::IndexSet<_> = target.collect();
        let is_below = |step: &Step| {
            !target.contains(&step.address().origin())
                || step.address().path.strip_prefix(prefix).is_some_and(|it| it.starts_with('/'))
        };
        let prefix = if steps.iter().all(is_below) { prefix } else { "" };
        let base = |origin| Base { variable: BASE_URL.into(), url: format!("{origin}{prefix}") };
        let mut bases: Vec<_> = target.iter().map(base).collect();
        for step in &mut steps {
            let address = step.address();
            let known = bases.iter().position(|it| Address::of(&it.url).same_origin(&address));
            step.base = known.unwrap_or_else(|| {
                let label = snake_case(address.hostname().split('.').next().unwrap_or_default());
                let label = if matches!(&*label, "" | "localhost") { "other" } else { &label };
                let is_free =
                    |name: &str| name != BASE_URL && bases.iter().all(|it| it.variable != name);
                let variable = distinct(&format!("{label}_url"), is_free);
                bases.push(Base { variable, url: address.origin() });
                bases.len() - 1
            });
        }
        Self { steps, bases, repeats: Vec::new(), unknown_ids: HashMap::default(), sharing: None }
    }

    /// The chosen steps, for a service that is not reset. They are given by position, in order.
    pub fn repeatable(&self, chosen: &[usize], sharing: &Arc<Sharing>) -> Self {
        let is_chosen = |index: usize| chosen.binary_search(&index).is_ok();
        let marked = |step: &Step| Step {
            pace: step.pace,
            is_set_up: step.is_set_up,
            ..Step::new(sharing.marked(step, &is_chosen), step.is_target)
        };
        let mut renewals = Renewals::default();
        let mut steps = Vec::new();
        for (index, step) in self.steps[..chosen.last().map_or(0, |it| it + 1)].iter().enumerate() {
            if is_chosen(index) {
                let mut step = Step { position: index, ..marked(step) };
                renewals.restore(&mut step);
                steps.push(step);
            } else {
                renewals.note(step);
            }
        }
        let routes = HashSet::from_iter(steps.iter().map(|step| step.route));
        let base = self.bases.iter().find(|base| base.variable == BASE_URL);
        Self {
            repeats: self
                .repeats
                .iter()
                .filter(|it| routes.contains(&it.route))
                .map(marked)
                .collect(),
            unknown_ids: self.unknown_ids.clone(),
            sharing: Some(sharing.clone()),
            ..Self::new(steps, base.map(|base| &*base.url))
        }
    }
}

impl Base {
    /// The path that the URL already holds.
    pub fn prefix(&self) -> &str {
        Address::of(&self.url).path.trim_end_matches('/')
    }
}

impl Step {
    pub fn new(exchange: Exchange, is_target: bool) -> Self {
        let response = &exchange.content.response;
        let (call, address) = (&exchange.call, Address::of(&exchange.call.url));
        Self {
            is_target,
            status: call.status.unwrap_or_default(),
            base: 0,
            route: ValueKey::of(&path_template(address.path)).with((&call.method, address.host)),
            operation: Operation::of(&exchange),
            collection: collection(address.path).into(),
            // An XML parser that is handed decoded text reads it as HTML.
            document: Some(Document::of(response))
                .filter(|it| it.format != Format::Xml || charset::undeclared(response).is_none())
                .unwrap_or_default(),
            pace: Pace::default(),
            is_set_up: false,
            position: 0,
            effect: OnceLock::new(),
            ruled_route: OnceLock::new(),
            exchange,
        }
    }

    pub fn request(&self) -> &Message {
        &self.exchange.content.request
    }

    pub fn response(&self) -> &Message {
        &self.exchange.content.response
    }

    pub fn response_text(&self) -> &str {
        self.response().body.text().unwrap_or_default()
    }

    /// The page that a reader is shown. That of a redirect is not.
    pub fn page(&self) -> Option<&Page> {
        self.document.page.as_deref().filter(|_| !(300..400).contains(&self.status))
    }

    pub fn is_from_browser(&self) -> bool {
        self.request().headers.get("user-agent").is_some_and(|agent| agent.starts_with("Mozilla/"))
    }

    pub fn method(&self) -> &str {
        &self.exchange.call.method
    }

    pub fn address(&self) -> Address<'_> {
        Address::of(&self.exchange.call.url)
    }

    /// Such as `GET /orders/{id}` or `POST /graphql (GetUser)`.
    pub fn route_name(&self) -> String {
        let template = path_template(&self.address().path.replace(RUN_ID, ""));
        route_name(self.method(), &template, self.operation.as_ref())
    }

    /// When the request started.
    pub fn clock_us(&self) -> i64 {
        self.exchange.call.started_at_us
    }

    pub fn ended_us(&self) -> i64 {
        self.clock_us() + self.exchange.call.duration_us as i64
    }

    pub fn is_read(&self) -> bool {
        crate::traffic::is_read(self.method())
    }

    /// Equal for the same read by the same client.
    pub fn read_key(&self) -> ValueKey {
        let is_deciding = |(name, value): &(&str, &str)| {
            let is_condition = name.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("if-"));
            !INCIDENTAL_HEADERS.occur_in(name)
                && (is_condition || value.contains('~') || !is_random(value))
        };
        let deciding = self.request().headers.iter().filter(is_deciding);
        let address = self.address();
        let parameters = address.query.into_iter().flat_map(|query| query.split('&'));
        let parameters =
            parameters.filter(|it| !CACHE_BUSTERS.has(it.split('=').next().unwrap_or(it)));
        let url = parameters.fold(self.route.with(address.path), ValueKey::with);
        deciding.fold(url, |key, (name, value)| key.with_lowercase(name).with(value))
    }

    /// The URL, the headers and the text of the body.
    pub fn request_texts(&self) -> impl Iterator<Item = &str> {
        let request = self.request();
        [&self.exchange.call.url, request.headers.as_text()].into_iter().chain(request.body.text())
    }
}
