//! What the user, or a replay, has said of particular values.

use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;

use crate::analysis::body::{Kind, Node};
use crate::analysis::flow::Step;
use crate::traffic::route_name;

/// Such as `nickname`, `GET /orders/{id} $.desk.name` or `"Tip of the day"`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// Such as `GET /orders/{id}` or `POST /graphql (GetUser)`. `None` is every route.
    pub route: Option<String>,
    pub target: Target,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Every field, header and form field of this name. `body` is a text or a download as a whole.
    Name(String),
    /// See [`path_of`].
    Path(String),
    /// The order of the list at this path.
    Order(String),
    /// This text, wherever it stands.
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Steady,
    Varying,
    /// `freeze --verify` saw it change.
    Verified,
}

#[derive(Clone, Default)]
pub struct Rules {
    /// The first that fits wins.
    listed: Vec<(Rule, Ruling)>,
    /// Positions in `listed`. A replay may learn a rule for each of thousands of routes.
    by_route: HashMap<String, Vec<usize>>,
    for_every_route: Vec<usize>,
    /// The host name of this machine. A service on loopback will have another one in CI.
    pub machine_name: Option<String>,
    /// Likewise the user's home directory, with a slash at its end.
    pub home: Option<String>,
}

impl Extend<(Rule, Ruling)> for Rules {
    fn extend<I: IntoIterator<Item = (Rule, Ruling)>>(&mut self, rules: I) {
        for (rule, ruling) in rules {
            let positions = match &rule.route {
                Some(route) => self.by_route.entry(route.clone()).or_default(),
                None => &mut self.for_every_route,
            };
            positions.push(self.listed.len());
            self.listed.push((rule, ruling));
        }
    }
}

impl Rules {
    pub fn of_name(&self, step: &Step, name: &str) -> Option<Ruling> {
        self.find(step, |it| matches!(it, Target::Name(own) if own.eq_ignore_ascii_case(name)))
    }

    pub fn of_node(&self, step: &Step, node: Node<'_>) -> Option<Ruling> {
        // A list's items have its name and are ruled through it.
        let is_at = |path: &str| path.ends_with(node.name()) && path == path_of(node);
        self.find(step, |it| matches!(it, Target::Path(path) if is_at(path)))
            .or_else(|| self.of_name(step, node.name()))
    }

    pub fn of_order(&self, step: &Step, list: Node<'_>) -> Option<Ruling> {
        self.find(step, |it| matches!(it, Target::Order(path) if *path == path_of(list)))
    }

    /// `$` is the rows of a page, or the lines of a text.
    pub fn of_order_at(&self, step: &Step, path: &str) -> Option<Ruling> {
        self.find(step, |it| matches!(it, Target::Order(own) if own == path))
    }

    pub fn texts<'a>(&'a self, step: &Step) -> impl Iterator<Item = (&'a str, Ruling)> + use<'a> {
        let mut texts = Vec::from_iter(self.positions_for(step).filter_map(|at| {
            let (Rule { target: Target::Text(text), .. }, ruling) = &self.listed[at] else {
                return None;
            };
            Some((at, text.as_str(), *ruling))
        }));
        texts.sort_unstable_by_key(|it| it.0);
        texts.into_iter().map(|(_, text, ruling)| (text, ruling))
    }

    fn find(&self, step: &Step, fits: impl Fn(&Target) -> bool) -> Option<Ruling> {
        let first = self.positions_for(step).filter(|at| fits(&self.listed[*at].0.target)).min();
        first.map(|at| self.listed[at].1)
    }

    /// A route that names no operation stands for all of them.
    fn positions_for(&self, step: &Step) -> impl Iterator<Item = usize> + use<'_> {
        let name: &str = match self.by_route.is_empty() {
            true => "",
            false => step.ruled_route.get_or_init(|| step.route_name().into()),
        };
        let without_operation = name.split_once(" (").map(|it| it.0);
        let lists = [Some(name), without_operation].map(|route| self.by_route.get(route?));
        lists.into_iter().flatten().chain([&self.for_every_route]).flatten().copied()
    }
}

/// The names down to a node, as in `$.items.price`. The items of a list share the list's path.
pub fn path_of(node: Node<'_>) -> String {
    let is_member = |it: &Node<'_>| it.parent().is_some_and(|parent| parent.kind() != Kind::List);
    let mut names: Vec<_> =
        [node].into_iter().chain(node.ancestors()).filter(is_member).map(Node::name).collect();
    names.push("$");
    names.reverse();
    names.join(".")
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (route, target) = match text.trim().splitn(3, ' ').collect::<Vec<_>>()[..] {
            [method, path, target] if path.starts_with('/') && !method.starts_with('"') => {
                let named = target.trim().strip_prefix('(').and_then(|it| it.split_once(") "));
                let (operation, target) = named.map_or((None, target), |it| (Some(it.0), it.1));
                (Some(route_name(&method.to_ascii_uppercase(), path, operation)), target.trim())
            }
            _ => (None, text.trim()),
        };
        let path = |path: &str| path.replace("[*]", "");
        let target = match target.strip_prefix("order ") {
            Some(list) if list.starts_with('$') => Target::Order(path(list)),
            _ if target.starts_with('$') => Target::Path(path(target)),
            _ if let Ok(text) = serde_json::from_str::<String>(target)
                && !text.is_empty() =>
            {
                Target::Text(text)
            }
            _ if !target.is_empty() && !target.contains([' ', '"']) => Target::Name(target.into()),
            _ => {
                return Err(
                    "give a field's name, a path such as `$.items.price` or a \"quoted text\", after a route such as `GET /orders/{id}` if you like",
                );
            }
        };
        Ok(Self { route, target })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.iter().try_for_each(|route| write!(f, "{route} "))?;
        match &self.target {
            Target::Name(text) | Target::Path(text) => f.write_str(text),
            Target::Order(path) => write!(f, "order {path}"),
            Target::Text(text) => write!(f, "{}", serde_json::Value::from(text.as_str())),
        }
    }
}
