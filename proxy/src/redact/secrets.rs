//! A session's memory of secrets: it gives each its identity, and finds it again.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use siphasher::sip::SipHasher13;

use super::edit::Edits;
use super::escape::{Escaping, base64_text};
use super::hindsight::{Hindsight, Index};
use super::known::{Identity, Known};
use super::runs::token_runs;
use super::scan::{Finding, Layers};
use super::values::is_distinctive;
use super::{personal, shapes};
use crate::placeholder::escape_flag;
use crate::text::is_random;
use crate::{Category, Placeholder, Tag};

// Far more than the links of the pages between two clicks, and about 1 MiB.
const MOST_OFFERS: usize = 50_000;
const LONGEST_USER: usize = 32;

/// Keyed at random for one session. The key is never stored, so a tag cannot be tested.
#[derive(Clone, Copy)]
pub(super) struct Tagger(SipHasher13);

pub(super) struct Secrets {
    tagger: Tagger,
    known: Known,
    /// The env file's variable names, by the hash of their values.
    pub variables: HashMap<u64, String>,
    /// The same, for the secrets that are only a part of a variable's value.
    pub parts: HashMap<u64, String>,
    pub stored: Index,
    /// Hashes of the random values in recent links and forms, which are secret if they come back.
    offered: RecentHashes,
    /// Hashes of the values that recent forms came with. A request that returns one has not typed it.
    form_values: RecentHashes,
    pub notices: Vec<Hindsight>,
}

/// When the first set is full it replaces the second.
#[derive(Default)]
struct RecentHashes([HashSet<u64>; 2]);

impl RecentHashes {
    fn insert(&mut self, hash: u64) {
        if self.0[0].len() == MOST_OFFERS {
            self.0[1] = std::mem::take(&mut self.0[0]);
        }
        self.0[0].insert(hash);
    }

    fn contains(&self, hash: u64) -> bool {
        self.0.iter().any(|hashes| hashes.contains(&hash))
    }
}

impl Secrets {
    pub fn new() -> Self {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the system gives random bytes");
        Self {
            tagger: Tagger(SipHasher13::new_with_key(&key)),
            known: Known::default(),
            variables: HashMap::default(),
            parts: HashMap::default(),
            stored: Index::default(),
            offered: RecentHashes::default(),
            form_values: RecentHashes::default(),
            notices: Vec::new(),
        }
    }

    pub fn learn_variable(&mut self, name: &str, value: &str, category: Category) {
        let identity = self.tagger.identify(value, category);
        if !self.variables.contains_key(&identity.hash) && is_distinctive(value, category, true) {
            self.known.insert(value, identity, true);
        }
        self.variables.entry(identity.hash).or_insert_with(|| name.into());
    }

    /// Learns a secret inside a variable's value, such as the password in a database's URL.
    pub fn learn_part_of_variable(&mut self, name: &str, part: &str, category: Category) {
        let identity = self.tagger.identify(part, category);
        if is_distinctive(part, category, false)
            && self.parts.insert(identity.hash, name.into()).is_none()
        {
            self.known.insert(part, identity, true);
        }
    }

    pub fn offer(&mut self, value: &str) {
        self.offered.insert(self.tagger.hash(value));
    }

    pub fn was_offered(&self, value: &str) -> bool {
        self.offered.contains(self.tagger.hash(value))
    }

    /// `written` is as it stands in a page's attribute.
    pub fn note_form_value(&mut self, written: &str) {
        let decoded = written.contains('&').then(|| Escaping::Entity.decode(written)).flatten();
        self.form_values.insert(self.tagger.hash(decoded.as_ref().map_or(written, |it| &it.text)));
    }

    pub fn is_form_value(&self, value: &str) -> bool {
        self.form_values.contains(self.tagger.hash(value))
    }

    pub fn knows(&mut self, value: &str) -> bool {
        self.recall(value).is_some()
    }

    pub fn learn(&mut self, value: &str, category: Category) -> Identity {
        let hash = self.tagger.hash(value);
        if let Some(known) = self.known.recall(hash) {
            return known;
        }
        let identity = Identity::new(value, hash, category);
        if is_distinctive(value, category, false) {
            self.known.insert(value, identity, false);
            if let Some(exchanges) = self.stored.find(value) {
                self.notices.push(Hindsight {
                    exchanges,
                    secret: value.into(),
                    identity,
                    tagger: self.tagger,
                });
            }
        }
        identity
    }

    /// Learns and hides what a name or the context showed to be secret.
    pub fn hide(
        &mut self,
        root: &str,
        layers: &Layers,
        finding: &Finding,
        category: Category,
        edits: &mut Edits,
    ) {
        let value = layers.value(root, finding);
        let is_escaped = Escaping::Percent.may_be_in(value.as_bytes(), 0) && !self.knows(value);
        let unescaped = is_escaped.then(|| Escaping::Percent.decode(value)).flatten();
        let known = unescaped.and_then(|decoded| self.recall(&decoded.text));
        let identity = known.unwrap_or_else(|| self.learn(value, category));
        let first = edits.len();
        self.add_edit(root, layers, (finding.layer, finding.range.clone()), identity, edits);
        edits.name_from(first, category, known.is_some());
    }

    /// Whether a known password or key stands here, as in the unnamed parameters of an RPC login.
    pub fn holds_credential(&self, root: &str, layers: &Layers) -> bool {
        let mut holds = false;
        let mut found = |_, Identity { category, .. }| {
            holds |= matches!(category, Category::Password | Category::ApiKey | Category::Secret);
        };
        layers.texts(root).for_each(|(_, text)| self.find_known(text, &mut found));
        holds
    }

    pub fn find_known(&self, text: &str, mut found: impl FnMut(Range<usize>, Identity)) {
        token_runs(text, |run| self.known.find_tokens(text, run, &mut found));
        self.known.find_phrases(text, found);
    }

    /// Hides the known secrets in a text, and nothing else.
    pub fn hide_known(&self, root: &str, layers: &Layers, edits: &mut Edits) {
        for (layer, text) in layers.texts(root) {
            self.find_known(text, |range, identity| {
                if !layers.is_json_structure(layer, text, &range) {
                    self.add_edit(root, layers, (layer, range), identity, edits);
                }
            });
        }
    }

    /// Hides what is secret under any name: known values, and values of a secret's shape. With the
    /// number of an `exchange`, also notes its other opaque values for hindsight.
    pub fn hide_unnamed(
        &mut self,
        root: &str,
        layers: &Layers,
        exchange: Option<u32>,
        edits: &mut Edits,
    ) {
        let (mut known, mut shaped) = (Vec::new(), Vec::new());
        for (layer, text) in layers.texts(root) {
            let mut is_known = |range, identity| known.push((layer, range, identity));
            let mut has_shape = |range, category| shaped.push((layer, range, category));
            let mut named = layers.named(layer).peekable();
            token_runs(text, |run| {
                while named.next_if(|own| own.end < run.end).is_some() {}
                if named.peek().is_some_and(|own| own.start <= run.start) {
                    return;
                }
                self.known.find_tokens(text, run.clone(), &mut is_known);
                shapes::prefixed(text, run.clone(), &mut has_shape);
                let word = text[run.clone()].trim_end_matches('.');
                if personal::is_checksummed(word.as_bytes()) {
                    has_shape(run.start..run.start + word.len(), Category::Personal);
                }
                if exchange.is_some() {
                    self.stored.note(&text[run]);
                }
            });
            self.known.find_phrases(text, is_known);
            shapes::private_keys(text, &mut has_shape);
            personal::find(text, has_shape);
        }
        if let Some(exchange) = exchange {
            self.stored.commit(exchange);
        }
        for (layer, range, identity) in known {
            if !layers.is_json_structure(layer, layers.text(root, layer), &range) {
                self.known.recall(identity.hash);
                self.add_edit(root, layers, (layer, range), identity, edits);
            }
        }
        for (layer, range, category) in shaped {
            if !layers.is_settled(layer, range.start) {
                let identity =
                    self.tagger.identify(&layers.text(root, layer)[range.clone()], category);
                self.add_edit(root, layers, (layer, range), identity, edits);
            }
        }
        edits.describe_base64(root, layers, |encoded| self.redact_credentials(encoded));
    }

    /// The flag for base64 of `user:secret` or `user:7:secret`, where the secret is a known one.
    /// The user's name is kept, as in Basic authentication, so that a test can build the text again.
    fn redact_credentials(&mut self, encoded: &str) -> Option<String> {
        let text = base64_text(encoded).filter(|_| !encoded.starts_with("eyJ"))?;
        let (before, secret) = text.rsplit_once(':')?;
        let (user, number) = before.split_once(':').unwrap_or((before, ""));
        let is_name = user.len() <= LONGEST_USER
            && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
            && !is_random(user)
            && !self.knows(user);
        let is_user_id = number.is_empty() || number.parse::<u16>().is_ok();
        let Identity { hash, category, shape, .. } =
            self.recall(secret).filter(|_| is_name && is_user_id)?;
        let secret = Placeholder {
            category,
            shape,
            tag: Tag::from_hash(hash),
            number: false,
            percent_encoded: false,
            last_four: None,
            variable: None,
            jwt_flags: None,
            base64_flag: None,
        };
        Some(escape_flag(&format!("{before}:{secret}")))
    }

    fn add_edit(
        &self,
        root: &str,
        layers: &Layers,
        (layer, range): (usize, Range<usize>),
        identity: Identity,
        edits: &mut Edits,
    ) {
        // The base64 text is hidden whole, so it gets its own tag and not that of the secret inside.
        let identity = layers.outside_base64(layer).map_or(identity, |(outer, encoded)| {
            self.tagger.identify(&layers.text(root, outer)[encoded], Category::Secret)
        });
        edits.hide(layers, layer, range, identity);
    }

    fn recall(&mut self, value: &str) -> Option<Identity> {
        self.known.recall(self.tagger.hash(value))
    }
}

impl Tagger {
    fn hash(&self, value: &str) -> u64 {
        self.0.hash(value.as_bytes())
    }

    pub fn identify(&self, value: &str, category: Category) -> Identity {
        Identity::new(value, self.hash(value), category)
    }
}
