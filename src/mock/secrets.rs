//! The fake that stands for each secret, and who gave the secret out.

use std::cell::RefCell;
use std::mem::discriminant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use entroping_proxy::{Exchange, Placeholder, Tag};
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::addresses::Outlines;
use super::token;
use crate::analysis::{ValueKey, fake};
use crate::traffic::Route;

/// A user with more tokens than this is not told from others by them.
const MOST_TOKENS: usize = 32;

/// Who first said a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Giver {
    Client,
    /// The dependency that is being mocked.
    Dependency,
    /// Another one, which may or may not be mocked too.
    OtherDependency,
}

#[derive(Default)]
pub struct Secrets {
    pub outlines: Outlines,
    flow: String,
    known: HashMap<Tag, Known>,
    /// How many secrets each route was the first to show.
    counts: HashMap<Route, u64>,
    users: HashMap<ValueKey, User>,
    /// The JSON Web Key types that the dependencies' tokens are signed with.
    key_types: HashSet<&'static str>,
    /// What those tokens give as their issuer.
    issuers: HashSet<String>,
    signed: RefCell<HashMap<Tag, String>>,
}

struct Known {
    /// Takes the place of the tag, which differs in each recording of the same traffic.
    seed: Tag,
    giver: Giver,
    user: Option<ValueKey>,
}

/// Whoever got tokens by one request, and by renewing them.
#[derive(Default)]
struct User {
    /// Placeholders.
    tokens: Vec<String>,
    /// Any response may renew them, so which one a request holds is chance.
    rotates: bool,
}

impl Secrets {
    pub fn new(flow: &str) -> Self {
        Self { flow: flow.into(), ..Self::default() }
    }

    /// Give it the calls to every host in order, so that all mocks of a flow have the same fakes.
    pub fn note(&mut self, exchange: &Exchange, responder: Giver) {
        let Exchange { call, content } = exchange;
        let mut route = None;
        for (url, message, giver) in
            [(&*call.url, &content.request, Giver::Client), ("", &content.response, responder)]
        {
            for text in [url, message.headers.as_text(), message.body.text().unwrap_or_default()] {
                if Placeholder::occurs_in(text) {
                    self.note_text(text, route.get_or_insert_with(|| Route::of(call)), giver);
                }
            }
        }
    }

    fn note_text(&mut self, text: &str, route: &Route, giver: Giver) {
        for (_, secret) in Placeholder::all_in(text) {
            if self.known.contains_key(&secret.tag) {
                continue;
            }
            // The port is left out, as a local dependency may have another each time.
            let name = route.host.rsplit_once(':').map_or(&*route.host, |(name, _)| name);
            let route = Route { host: name.into(), ..route.clone() };
            let count = self.counts.entry(route.clone()).or_default();
            *count += 1;
            let digest = Sha256::digest(format!("{} {route} {count}", self.flow));
            let seed =
                Tag(digest.iter().take(6).fold(0, |seed, byte| seed << 8 | u64::from(*byte)));
            self.known.insert(secret.tag, Known { seed, giver, user: None });
            if let Some(jwt) = secret.jwt() {
                self.note_text(&format!("{}{}", jwt.header, jwt.claims), &route, giver);
                if giver != Giver::Client {
                    self.key_types.extend(token::key_type(&jwt.header));
                    self.issuers.extend(token::issuer(&jwt.claims));
                }
            }
            secret.base64_text().inspect(|text| self.note_text(text, &route, giver));
        }
    }

    /// Says whose token a secret is, if it is a credential that the dependency has just given out.
    pub fn assign(&mut self, secret: &Placeholder<'_>, user: ValueKey, rotates: bool) {
        let known = self.known.get_mut(&secret.tag).filter(|it| it.user.is_none());
        if let Some(known) =
            known.filter(|it| it.giver == Giver::Dependency && !secret.category.is_personal())
        {
            known.user = Some(user);
            let user = self.users.entry(user).or_default();
            user.tokens.push(secret.to_string());
            user.rotates |= rotates;
        }
    }

    pub fn giver(&self, secret: &Placeholder<'_>) -> Giver {
        self.known.get(&secret.tag).map_or(Giver::Client, |known| known.giver)
    }

    pub fn user(&self, secret: &Placeholder<'_>) -> Option<ValueKey> {
        self.known.get(&secret.tag)?.user
    }

    pub fn rotates(&self, secret: &Placeholder<'_>) -> bool {
        self.user(secret).is_some_and(|user| self.users[&user].rotates)
    }

    /// The tokens that a client may hold in this one's place. Empty if any value will do.
    pub fn fakes_of_same_user(&self, secret: &Placeholder<'_>) -> Vec<String> {
        let tokens = self.user(secret).map(|user| &self.users[&user].tokens);
        let tokens = tokens.filter(|tokens| tokens.len() <= MOST_TOKENS).into_iter().flatten();
        let tokens = tokens.filter_map(|token| Placeholder::whole(token));
        let is_alike = |token: &Placeholder<'_>| {
            self.rotates(secret) || discriminant(&token.shape) == discriminant(&secret.shape)
        };
        let alike = tokens.filter(is_alike);
        alike.map(|token| self.fake(&token)).collect()
    }

    /// Empty for a secret of the client's own.
    pub fn fakes_of_same_secret(&self, secret: &Placeholder<'_>) -> Vec<String> {
        match self.giver(secret) {
            Giver::Client => Vec::new(),
            _ if self.rotates(secret) => self.fakes_of_same_user(secret),
            _ => vec![self.fill(&secret.to_string())],
        }
    }

    pub fn signs_with(&self, key_type: &str) -> bool {
        self.key_types.contains(key_type)
    }

    pub fn is_issuer(&self, url: &str) -> bool {
        self.issuers.contains(url)
    }

    /// Stored text with a fake in each secret's place.
    pub fn fill(&self, stored: &str) -> String {
        fake::fill_with(stored, |secret| self.fake(secret)).into()
    }

    fn fake(&self, secret: &Placeholder<'_>) -> String {
        if let Some(token) = self.signed.borrow().get(&secret.tag) {
            return token.clone();
        }
        let signed = secret
            .jwt()
            .and_then(|it| token::issue(&self.fill(&it.header), &self.fill(&it.claims)));
        if let Some(token) = signed {
            self.signed.borrow_mut().insert(secret.tag, token.clone());
            return token;
        }
        let tag = self.known.get(&secret.tag).map_or(secret.tag, |known| known.seed);
        let encoded = secret.base64_text().map(|text| STANDARD.encode(self.fill(&text)));
        encoded.unwrap_or_else(|| fake::value(&Placeholder { tag, ..*secret }))
    }
}
