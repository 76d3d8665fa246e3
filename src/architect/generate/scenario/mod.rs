//! One test file: it creates what its operation needs, calls it, and deletes what it created.

mod own_account;
mod values;

use std::collections::BTreeSet;

use serde_json::Value;

use self::own_account::OwnAccount;
use super::auth::Credential;
use super::call::{Call, Payload};
use super::creators::{Creator, IdSource, last_segment};
use super::data::{Data, Field};
use super::harm::Harm;
use super::negative::Category;
use super::{CLEAN_UP, Context, DESTRUCTIVE, SET_UP, SOURCE, Test, expect, names};
use crate::hurl::write::{
    Capture, Entry, File, Filter, JsonPath, Probe, Query, Request, Response, Template,
};
use crate::openapi::{Operation, Schema};

/// Nesting deeper than this is more likely a misreading than a real hierarchy.
const MAX_SETUP_DEPTH: usize = 6;

pub struct Scenario<'a, 'c> {
    context: &'c mut Context<'a>,
    operation: &'a Operation,
    path: String,
    file: File,
    /// Oldest first, each with its id.
    made: Vec<(Creator<'a>, Data)>,
    /// The operations whose calls are being put together, which must not be called for their own sake.
    open: Vec<&'a str>,
    captured: BTreeSet<String>,
    credentials: BTreeSet<String>,
    /// The account that the test acts as, where that is not the user's.
    account: Option<OwnAccount>,
    /// The ids of `made` that no other test or user is likely to have.
    own_ids: Vec<Template>,
    harm: Option<Harm>,
    may_create: bool,
    mutates: bool,
    uploads: bool,
}

impl<'a, 'c> Scenario<'a, 'c> {
    pub fn new(context: &'c mut Context<'a>, operation: &'a Operation, path: String) -> Self {
        let (file, made, open, credentials, mutates, uploads) = Default::default();
        let given = context.inputs.headers.iter().flat_map(|header| header.variables());
        let captured = given.map(String::from).collect();
        Self {
            context,
            operation,
            path,
            file,
            made,
            open,
            captured,
            credentials,
            account: None,
            own_ids: Vec::new(),
            harm: None,
            may_create: true,
            mutates,
            uploads,
        }
    }

    /// Its ids are then the spec's samples.
    pub fn without_setup(self) -> Self {
        Self { may_create: false, ..self }
    }

    /// A valid call of the operation under test. What that needs is created first.
    pub fn subject(&mut self) -> Call<'a> {
        if let Some(call) = self.subject_in_own_account() {
            return call;
        }
        let call = self.call(self.operation);
        let is_upsert = self.made.iter().any(|(it, _)| it.operation.id == self.operation.id);
        if is_upsert && self.operation.success().is_some_and(|it| it.code() != Some(201)) {
            self.step(SET_UP, &call, expect::any_success(self.operation));
        }
        call
    }

    /// If `call` creates something that can be deleted again, the capture of its id.
    pub fn adopt(&mut self, call: &mut Call<'a>) -> Option<Capture> {
        let (id, _) = self.context.creators.removers_of(call.operation).first()?.clone();
        let noun = names::noun(last_segment(call.operation.route().trim_end_matches('/')));
        let creator = Creator { operation: call.operation, id };
        self.record(creator, call, &format!("{noun}_id"))
    }

    pub fn step(&mut self, comment: &str, call: &Call<'a>, response: Response) {
        let request = self.request(call);
        self.push(comment, request, response);
    }

    pub fn request(&mut self, call: &Call<'a>) -> Request {
        self.mutates |= !call.operation.is_read();
        self.uploads |= call.uploads();
        self.harm = self.harm.max(call.harm);
        if self.account.is_none() {
            let variables = call.credentials.iter().flat_map(Credential::variables);
            self.credentials.extend(variables.map(String::from));
        }
        call.request(self.context.spec)
    }

    pub fn push(&mut self, comment: &str, request: Request, response: Response) {
        let comments = Vec::from_iter((!comment.is_empty()).then(|| comment.to_owned()));
        self.file.push(Entry {
            comments: &comments,
            request: &request.written(),
            response: &response,
        });
    }

    pub fn finish(mut self, category: Option<Category>) -> Test<'a> {
        self.clean_up(category.is_some());
        let Operation { id, method, path, .. } = self.operation;
        let mut tags = category.as_ref().map_or_else(Vec::new, Category::tags);
        tags.extend(self.harm.map(|_| DESTRUCTIVE));
        let mut metadata = vec![
            ("source", SOURCE.into()),
            ("operation_id", id.clone()),
            ("path", path.clone()),
            ("tags", self.context.tags_with(&tags)),
            ("auth_requires", Vec::from_iter(self.credentials).join(",")),
        ];
        metadata.extend(self.account.iter().map(OwnAccount::metadata));
        let mutates = self.mutates || self.harm.is_some();
        metadata.extend(category.iter().flat_map(|category| category.metadata(mutates)));
        let mut description = vec![format!("{method} {path}")];
        if let Some(harm) = self.harm {
            description.push(harm.warning().into());
            metadata.extend(category.is_none().then(|| ("safety", DESTRUCTIVE.into())));
            metadata.push(("destroys", harm.label().into()));
        }
        let text = self.file.finish(&description, &metadata);
        let is_negative = category.is_some();
        Test {
            operation: self.operation,
            path: self.path,
            is_negative,
            is_destructive: self.harm.is_some(),
            text,
            uploads: self.uploads,
        }
    }

    fn clean_up(&mut self, subject_was_refused: bool) {
        self.may_create = false;
        for (creator, _) in self.made.clone().iter().rev() {
            let mut removers = self.context.creators.removers_of(creator.operation).iter();
            let Some(&(_, remover)) = removers.find(|(id, _)| *id == creator.id) else { continue };
            if subject_was_refused || remover.id != self.operation.id {
                let call = self.call(remover);
                self.step(CLEAN_UP, &call, Response::default());
            }
        }
    }

    /// The id of something that exists: created here if it can be, or else asked for.
    fn obtain(
        &mut self,
        creator: Option<Creator<'a>>,
        name: &str,
        schema: &Schema<'a>,
        sample: Value,
    ) -> Data {
        let known = |this: &Self| {
            let found = this.made.iter().find(|(it, _)| Some(it) == creator.as_ref());
            found.map(|(_, id)| id.typed_like(&sample))
        };
        match creator.clone() {
            _ if known(self).is_some() => {}
            Some(_) if !self.may_create => return sample.into(),
            Some(creator) if creator.id == IdSource::Chosen => {
                let id = self.choose_id(schema, &sample);
                self.made.push((creator.clone(), id));
                if !self.open.contains(&creator.operation.id.as_str()) {
                    self.create(creator, name);
                }
            }
            Some(creator)
                if self.open.len() < MAX_SETUP_DEPTH
                    && !self.open.contains(&creator.operation.id.as_str()) =>
            {
                self.create(creator, name);
            }
            _ => {}
        }
        known(self).unwrap_or_else(|| {
            Data::variable(self.context.variables.value(name, schema, sample.clone()), &sample)
        })
    }

    fn create(&mut self, creator: Creator<'a>, name: &str) {
        let mut call = self.call(creator.operation);
        let mut response = expect::any_success(creator.operation);
        response.captures.extend(self.record(creator, &mut call, name));
        self.step(SET_UP, &call, response);
    }

    /// Notes what `call` creates. Returns the capture of its id, if that takes one.
    fn record(&mut self, creator: Creator<'a>, call: &mut Call<'a>, name: &str) -> Option<Capture> {
        let probe = match &creator.id {
            IdSource::Chosen => return None,
            IdSource::Sent(place) => {
                let Payload { data, fields, .. } = call.body.as_mut()?;
                let Field { schema, value, .. } = fields.iter().find(|it| it.place == *place)?;
                let name = self.account_field(creator.operation, place);
                let id = name.unwrap_or_else(|| self.choose_id(schema, value));
                data.set(place, Some(id.clone()));
                self.made.push((creator, id));
                return None;
            }
            IdSource::Location => Probe::from(Query::Header("Location".into()))
                .then(Filter::Regex("([^/?#]+)/?(?:[?#].*)?$".into())),
            IdSource::Answer(keys) => field_probe(keys),
        };
        let name = names::distinct(names::variable(name), |name| self.captured.insert(name.into()));
        self.made.push((creator, Data::Text(Template::variable(&name))));
        self.own_ids.push(Template::variable(&name));
        Some(Capture { name, probe, redact: false })
    }

    /// Where the schema leaves no room for an id of the test's own, the sample may be a real one.
    fn choose_id(&mut self, schema: &Schema<'_>, sample: &Value) -> Data {
        let own = self.unique(schema, sample, false);
        self.own_ids.extend(own.as_ref().map(Data::text));
        own.unwrap_or_else(|| sample.clone().into())
    }
}

fn field_probe(keys: &[String]) -> Probe {
    let path = keys.iter().fold(JsonPath::root(), |path, key| path.key(&key.as_str().into()));
    Query::JsonPath(path).into()
}
