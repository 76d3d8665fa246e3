//! What no response gave: the env file's values, secrets to ask for, and secrets to make up.

use entroping_proxy::{Category, Placeholder, Shape, Tag};
use foldhash::{HashMap, HashSet};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::authorization::is_signature;
use super::{DISTINCT_LENGTH, Encoding, Graph, Origin, ValueId, is_bare_id};
use crate::analysis::body::{Format, Kind};
use crate::analysis::effect::{Effect, is_login};
use crate::analysis::flow::{BASE_URL, Flow, Step};
use crate::analysis::naming::{FieldContext, snake_case};
use crate::analysis::sharing::{RUN_ID, RUN_ID_DIGITS, form_page};
use crate::analysis::stability::as_number;
use crate::analysis::vocabulary::{
    CLIENT_DRAWN, CREATIONS, PKCE_CHALLENGE, PKCE_VERIFIER, PRESENT_PASSWORDS, USER_NAMES,
    WEAKNESSES,
};
use crate::analysis::{ValueKey, fake};
use crate::traffic::Address;

/// The names and values of the env file that the recording was made with, if there was one.
pub type Env<'a> = Option<&'a [(&'a str, &'a str)]>;

#[derive(Default)]
pub struct Inputs {
    has_env: bool,
    is_repeatable: bool,
    /// The env file's values that are no secrets, by name, and their ids once they are sent.
    plain: HashMap<ValueKey, (String, Option<ValueId>)>,
    secrets: HashMap<Tag, ValueId>,
    /// Secrets that the service took at least once.
    accepted: HashSet<Tag>,
    /// Passwords to which the service responded with words about its rules.
    criticised: HashSet<Tag>,
    /// Secrets that more than one request sent outside a login, so no single one was setting them.
    reused: HashSet<Tag>,
    env_names: Vec<String>,
    unseen: HashMap<String, ValueId>,
    unknown_ids: HashMap<ValueKey, ValueId>,
    logs_in: bool,
    has_sent_env_secret: bool,
    made_up: usize,
    /// Counts the made-up passwords, so that no two are equal.
    numbered: usize,
}

impl Inputs {
    pub(super) fn new(flow: &Flow, env: Env<'_>) -> Self {
        let (has_env, is_repeatable) = (env.is_some(), flow.sharing.is_some());
        let mut inputs = Self { has_env, is_repeatable, ..Self::default() };
        for &(name, value) in env.unwrap_or_default() {
            inputs.env_names.push(name.into());
            let is_text = as_number(value).is_none() && value.parse::<bool>().is_err();
            if name != BASE_URL && value.len() > 2 && is_text {
                inputs.plain.entry(ValueKey::of(value)).or_insert((name.into(), None));
            }
        }
        let mut first_sent = HashMap::default();
        for (index, step) in flow.steps.iter().enumerate() {
            inputs.logs_in |= step.request().headers.get("authorization").is_some();
            for (_, secret) in step.request_texts().flat_map(Placeholder::all_in) {
                if !inputs.accepted.contains(&secret.tag) && !inputs.is_refused(step, &secret) {
                    inputs.accepted.insert(secret.tag);
                    inputs.logs_in |=
                        matches!(secret.category, Category::Password | Category::ApiKey);
                }
                if secret.category == Category::Password
                    && !inputs.accepted.contains(&secret.tag)
                    && cites_password_rules(&flow.steps, index)
                {
                    inputs.criticised.insert(secret.tag);
                }
                let may_be_set = matches!(secret.category, Category::Password | Category::Secret);
                if may_be_set
                    && *first_sent.entry(secret.tag).or_insert(index) != index
                    && is_in_body(&secret, step)
                    && !is_login(step)
                {
                    inputs.reused.insert(secret.tag);
                }
            }
        }
        inputs
    }

    /// Whether the flow shows credentials of its own, and so needs no session from before it.
    pub(super) fn logs_in(&self) -> bool {
        self.logs_in
    }

    /// The env file's value that a field of this name repeats, if the test sends it.
    pub fn echo_of_plain(&self, field: &str, value: &str) -> Option<ValueId> {
        self.plain.get(&ValueKey::of(value)).filter(|(name, _)| fits(name, field, value))?.1
    }

    /// What has been sent for this secret, if it is an input.
    pub fn sent_for(&self, secret: &Placeholder<'_>) -> Option<ValueId> {
        self.secrets.get(&secret.tag).copied()
    }

    /// Whether this secret is an input, even if a response has shown it since.
    pub(super) fn knows(&self, secret: &Placeholder<'_>) -> bool {
        secret.variable.is_some() || self.sent_for(secret).is_some()
    }

    fn next_number(&mut self) -> usize {
        self.numbered += 1;
        self.numbered
    }

    /// Any value will do for a secret that was meant to fail, for one that the client draws or is
    /// setting, and for personal data that no account depends on.
    fn can_make_up(&self, secret: &Placeholder<'_>, field: &str, step: &Step) -> bool {
        let body = step.request().body.text().unwrap_or_default();
        let is_login_name = || (is_login(step) || field == "username") && !is_creation(step);
        match secret.category {
            Category::Cookie => false,
            _ if !self.accepted.contains(&secret.tag) => true,
            Category::Email => !is_login_name(),
            category if category.is_personal() => true,
            _ if CLIENT_DRAWN.end(field) || is_signature(field) => true,
            Category::Password | Category::Secret => {
                let is_set = (is_creation(step) && !self.reused.contains(&secret.tag))
                    || (!is_login(step) && is_confirmed(secret, body));
                self.has_env
                    && !PRESENT_PASSWORDS.occur_in(field)
                    && is_in_body(secret, step)
                    && is_set
            }
            _ => false,
        }
    }

    /// Once a flow has shown the env file's credentials, another secret in a query was likelier
    /// drawn by a page's script, or only looks like one, than left out of that file.
    fn is_stray_parameter(&self, secret: &Placeholder<'_>, step: &Step) -> bool {
        let query = step.address().query.unwrap_or_default();
        self.has_sent_env_secret && Placeholder::all_in(query).any(|it| it.1.tag == secret.tag)
    }

    /// Likewise, or in a browser's form, a password that one write sends outside a login, or that a
    /// new record is given, is likelier being stored than checked.
    fn is_stored_password(&self, secret: &Placeholder<'_>, field: &str, step: &Step) -> bool {
        // A client that is logged in makes a record at `/tokens/new`, though the route sounds like a login.
        let is_logged_in = step.request().headers.get("authorization").is_some();
        let creates =
            is_creation(step) || (is_logged_in && CREATIONS.occur_in(step.address().path));
        (self.has_sent_env_secret || (self.has_env && step.is_from_browser()))
            && matches!(secret.category, Category::Password | Category::Secret)
            && (creates || (!is_login(step) && !self.reused.contains(&secret.tag)))
            && !PRESENT_PASSWORDS.occur_in(field)
            && is_in_body(secret, step)
    }

    /// A new password that the service refused with words about its rules must be refused again.
    fn was_too_weak(&self, secret: &Placeholder<'_>, field: &str, step: &Step) -> bool {
        let body = step.request().body.text().unwrap_or_default();
        self.criticised.contains(&secret.tag)
            && !self.accepted.contains(&secret.tag)
            && !PRESENT_PASSWORDS.has_stem_of(field)
            && (is_creation(step) || is_confirmed(secret, body))
    }

    /// A fake that is new in each run, for what a service takes only once: the address of a new
    /// record, its id, or an idempotency key.
    fn fresh_value(&self, secret: &Placeholder<'_>, field: &str, step: &Step) -> Option<String> {
        let is_new = self.is_repeatable.then(|| Effect::of(step) == Effect::Creates)?;
        let mut fake = fake::value(secret);
        if secret.category == Category::Email {
            // The env file's address is that of an account, unless this call opens the account.
            let mut secrets = Placeholder::all_in(step.request().body.text().unwrap_or_default());
            let signs_up = is_new && secrets.any(|it| it.1.category == Category::Password);
            let is_free = secret.variable.is_none() && self.can_make_up(secret, field, step);
            return (signs_up || is_free).then(|| fake.replacen('@', &format!("{RUN_ID}@"), 1));
        }
        let is_drawn = CLIENT_DRAWN.end(field) || (is_new && is_bare_id(field));
        let kept = fake.len().checked_sub(RUN_ID_DIGITS).filter(|_| is_drawn && !secret.number)?;
        fake.replace_range(kept.., &RUN_ID.to_string());
        (secret.variable.is_none() && secret.category != Category::Cookie).then_some(fake)
    }

    /// A client that named its secrets in an env file sent any other on purpose. Without one, only
    /// a failed login shows that a secret was wrong.
    fn is_refused(&self, step: &Step, secret: &Placeholder<'_>) -> bool {
        match step.status {
            401 => true,
            400..500 => self.has_env || is_login(step),
            // SOAP 1.1 gives every refusal this status.
            500 if step.document.nodes().any(|node| node.name() == "Fault") => {
                self.has_env || secret.category == Category::Password
            }
            _ if secret.category != Category::Password => false,
            300..400 => (step.response().headers.get("location"))
                .is_some_and(|to| Address::of(to).path == step.address().path && is_login(step)),
            _ if step.document.format == Format::Html => {
                (self.has_env || is_login(step))
                    && step.response_text().contains("type=\"password\"")
            }
            _ => step.document.root().into_iter().flat_map(|root| root.children()).any(|member| {
                matches!(member.name(), "error" | "errors")
                    && (member.kind() == Kind::String || member.children().next().is_some())
            }),
        }
    }
}

impl Graph {
    /// The env file's variable for a value that a request sends under the name `field`.
    pub(super) fn plain_input(&mut self, field: &str, value: &str) -> Option<ValueId> {
        let key = ValueKey::of(value);
        let (name, id) =
            self.inputs.plain.get(&key).filter(|it| fits(&it.0, field, value))?.clone();
        let id = id.unwrap_or_else(|| self.add(name.clone(), Origin::EnvFile, false));
        self.inputs.plain.insert(key, (name, Some(id)));
        Some(id)
    }

    /// What stands for a secret that no response gave.
    pub(super) fn input(
        &mut self,
        secret: &Placeholder<'_>,
        context: FieldContext<'_>,
        step: &Step,
        encoding: Encoding,
    ) -> ValueId {
        let id = self.inputs.sent_for(secret).unwrap_or_else(|| {
            let origin = self.origin_of(secret, context.name, step);
            let name = secret.variable.map_or_else(|| secret_name(secret, context), String::from);
            let is_credential = !matches!(origin, Origin::Invented(_));
            let is_own = matches!(&origin, Origin::Invented(text) if text.contains(RUN_ID));
            let id = self.add(name, origin, is_credential);
            if is_own && (secret.category == Category::Email || is_bare_id(context.name)) {
                self.own.add(id, step.position);
            }
            id
        });
        self.inputs.secrets.insert(secret.tag, id);
        self.encoded(id, encoding)
    }

    /// An input or a base, as it must be written where it is sent.
    pub(super) fn encoded(&mut self, id: ValueId, encoding: Encoding) -> ValueId {
        if encoding != Encoding::Percent {
            return id;
        }
        let encoded = self.encoded.get(&id).copied().unwrap_or_else(|| {
            let origin = match &self.value(id).origin {
                Origin::Invented(text) => {
                    let parts =
                        text.split(RUN_ID).map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
                    let parts = Vec::from_iter(parts.map(|part| part.to_string()));
                    Origin::Invented(parts.join(&RUN_ID.to_string()))
                }
                _ => Origin::Encoded(id),
            };
            self.add(format!("{}_in_url", self.value(id).name), origin, false)
        });
        self.encoded.insert(id, encoded);
        encoded
    }

    /// A secret that no request shows, as the key of a signature. The env file's variable for it
    /// has one of `stems` in its name.
    pub(super) fn unseen_input(&mut self, name: &str, stems: &[&str], step: &Step) -> ValueId {
        let is_taken =
            |it: &String| self.inputs.unseen.values().any(|id| self.value(*id).name == *it);
        let names = || self.inputs.env_names.iter().filter(|it| !is_taken(it));
        let mut found = stems
            .iter()
            .flat_map(|stem| names().filter(move |it| it.to_lowercase().contains(stem)));
        let found = found
            .find(|it| name.contains("secret") == it.to_lowercase().contains("secret"))
            .cloned();
        let id = self.inputs.unseen.get(name).copied().unwrap_or_else(|| match found {
            Some(variable) => self.add(variable, Origin::EnvFile, true),
            None => self.add(name.into(), Origin::Asked { route: step.route_name() }, true),
        });
        self.inputs.unseen.insert(name.into(), id);
        id
    }

    /// An id whose maker the user has excluded. The recorded one may be someone else's by now.
    pub(super) fn unknown_id(&mut self, key: ValueKey, name: &str, step: &Step) -> ValueId {
        let known = self.inputs.unknown_ids.get(&key).copied();
        let id = known.unwrap_or_else(|| {
            self.add(name.into(), Origin::Asked { route: step.route_name() }, false)
        });
        self.inputs.unknown_ids.insert(key, id);
        id
    }

    /// How many secrets were replaced by values of our own.
    pub fn made_up(&self) -> usize {
        self.inputs.made_up
    }

    fn origin_of(&mut self, secret: &Placeholder<'_>, field: &str, step: &Step) -> Origin {
        let inputs = &mut self.inputs;
        if field == "code_verifier" && inputs.accepted.contains(&secret.tag) {
            return Origin::Invented(PKCE_VERIFIER.into());
        } else if let Some(fresh) = inputs.fresh_value(secret, field, step) {
            inputs.made_up += 1;
            return Origin::Invented(fresh);
        } else if secret.variable.is_some() {
            inputs.has_sent_env_secret = true;
            return Origin::EnvFile;
        } else if !inputs.can_make_up(secret, field, step) {
            let is_optional = inputs.is_stray_parameter(secret, step)
                || inputs.is_stored_password(secret, field, step);
            return match is_optional {
                true => Origin::Optional(made_up_value(secret, inputs.next_number())),
                false => Origin::Asked { route: step.route_name() },
            };
        }
        inputs.made_up += 1;
        Origin::Invented(match inputs.was_too_weak(secret, field, step) {
            true => format!("aB!x{}", inputs.next_number()),
            false => made_up_value(secret, inputs.next_number()),
        })
    }
}

fn made_up_value(secret: &Placeholder<'_>, number: usize) -> String {
    match (secret.category, secret.shape) {
        // Long and varied enough for any password rule.
        (Category::Password, Shape::Text) => format!("Made-up-Pa55word-{number}!"),
        _ => fake::value(secret),
    }
}

fn is_in_body(secret: &Placeholder<'_>, step: &Step) -> bool {
    let body = step.request().body.text().unwrap_or_default();
    Placeholder::all_in(body).any(|it| it.1.tag == secret.tag)
}

/// As a person would name it.
pub fn secret_name(secret: &Placeholder<'_>, context: FieldContext<'_>) -> String {
    let own = snake_case(context.name);
    match (secret.category, own.trim_start_matches("x_")) {
        (Category::Csrf, _) => "csrf_token".into(),
        _ if context.name.to_lowercase().contains("nonce") => "nonce".into(),
        (_, "token" | "authorization" | "bearer" | "jwt") => "auth_token".into(),
        (Category::Cookie, name) if name.contains("srf") => "csrf_token".into(),
        (Category::Cookie, name) => format!("{name}_cookie").trim_start_matches('_').into(),
        (category, "" | "value" | "location") => category.label().into(),
        _ => context.variable_name(),
    }
}

pub fn is_pkce_challenge(field: &str, value: &str) -> bool {
    field == "code_challenge" && (value.len() == PKCE_CHALLENGE.len() || value.starts_with('~'))
}

/// A short value is the variable's only in a field that is named like it.
fn fits(variable: &str, field: &str, value: &str) -> bool {
    value.len() >= DISTINCT_LENGTH
        || (USER_NAMES.occur_in(variable) && USER_NAMES.occur_in(field))
        || (field.len() > 4 && snake_case(field).eq_ignore_ascii_case(variable))
}

/// Rules that the form's own page stated are help, and no complaint.
fn cites_password_rules(steps: &[Step], index: usize) -> bool {
    let step = &steps[index];
    let Some(page) = step.page() else { return WEAKNESSES.occur_in(step.response_text()) };
    let form = form_page(steps, index).and_then(|at| steps[at].page());
    let mut rules = page.cells.iter().filter(|cell| WEAKNESSES.occur_in(&cell.text));
    rules.any(|rule| form.is_none_or(|form| !form.text.contains(&rule.text)))
}

fn is_creation(step: &Step) -> bool {
    let by_method = step.status == 201 || matches!(step.method(), "PUT" | "PATCH");
    !is_login(step) && !step.is_read() && (by_method || CREATIONS.occur_in(step.address().path))
}

/// A password is typed twice where it is being set, whatever the route is called.
fn is_confirmed(secret: &Placeholder<'_>, body: &str) -> bool {
    secret.category == Category::Password
        && Placeholder::all_in(body).filter(|it| it.1.tag == secret.tag).count() > 1
}
