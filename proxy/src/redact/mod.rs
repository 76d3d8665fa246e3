//! Turns a [`Capture`] into a [`Redacted`] exchange, in which each secret is a placeholder.
//!
//! The sections of an exchange are first scanned for secrets by name and context, and all of those
//! are learned. Only then is each section searched for known secrets and for shapes, so a secret is
//! hidden in every place, whichever place gave it away.

mod binaries;
mod body;
mod edit;
mod escape;
mod exits;
mod field;
mod guess;
pub mod hindsight;
mod jwt;
mod known;
mod mask;
mod multipart;
mod names;
mod personal;
mod prefixes;
mod public;
mod rules;
mod runs;
mod scan;
mod secrets;
mod shapes;
mod topic;
mod unpack;
mod values;
mod vocabulary;

use std::cell::LazyCell;
use std::ops::Deref;

use edit::{Edits, Style};
pub use exits::{ExitCheck, Exposure};
use field::Section;
use guess::{Evidence, is_credential};
pub use hindsight::Hindsight;
use names::Names;
pub use rules::Rules;
use scan::{Context, Layers, Reason};
use secrets::Secrets;
use topic::Topic;
pub use values::is_strong_password;

pub use crate::placeholder::Jwt;
use crate::{
    Body, Capture, Category, Doubt, Exchange, Omission, PartContent, Placeholder, Side, Tally,
};

/// An exchange that has been through the redactor. Nothing else can make one.
#[derive(Debug)]
pub struct Redacted(Exchange);

impl Deref for Redacted {
    type Target = Exchange;

    fn deref(&self) -> &Exchange {
        &self.0
    }
}

impl From<Redacted> for Exchange {
    fn from(redacted: Redacted) -> Self {
        redacted.0
    }
}

pub struct Recorded {
    pub exchange: Redacted,
    /// What this exchange showed about earlier ones.
    pub hindsight: Vec<Hindsight>,
}

/// One for each session: tags are comparable only among the exchanges of one redactor.
pub struct Redactor {
    rules: Rules,
    names: Names,
    secrets: Secrets,
    exchanges: u32,
}

impl Redactor {
    pub fn new(mut rules: Rules) -> Self {
        let env = std::mem::take(&mut rules.env);
        let mut redactor =
            Self { names: Names::new(&rules), rules, secrets: Secrets::new(), exchanges: 0 };
        for (name, value) in &env {
            redactor.learn_variable(name, value);
        }
        redactor
    }

    pub fn redact(&mut self, capture: Capture) -> Recorded {
        let exchange = unpack::exchange(capture, &self.rules, &mut self.secrets);
        self.redact_exchange(exchange, true)
    }

    /// Applies this redactor's rules and env file to an exchange that is already stored.
    ///
    /// Give it the exchanges of one session in order, and use a new redactor for the next session.
    /// Placeholders stay as they are, bodies and uploads are not cut further, and doubts are judged
    /// afresh. New placeholders have this redactor's tags, which never equal the old ones.
    pub fn redact_again(&mut self, stored: Exchange) -> Recorded {
        let mut recorded = self.redact_exchange(stored, false);
        self.note_binaries(&mut recorded);
        recorded
    }

    fn redact_exchange(&mut self, mut exchange: Exchange, is_raw: bool) -> Recorded {
        let (status, mut tallies) =
            (exchange.call.status, std::mem::take(&mut exchange.call.redactions));
        let mut sections = field::sections(&mut exchange, &mut self.names);
        let (scans, mut edits, topic) = self.hide_named(&sections, status, is_raw);
        self.hide_guesses(&sections, &scans, &mut edits, topic);
        let (mut doubts, mut too_deep) = (Vec::new(), Vec::new());
        for ((section, layers), edits) in sections.iter_mut().zip(&scans).zip(edits) {
            doubts.extend(
                is_unreadable(section, layers).then_some((section.side, Doubt::MalformedBody)),
            );
            too_deep.extend(layers.too_deep.then_some(section.side));
            self.rewrite(section, layers, edits, is_raw, &mut tallies);
        }
        doubts.dedup();
        (exchange.call.redactions, exchange.call.doubts) = (tallies, doubts);
        self.drop_what_is_not_kept(&mut exchange, &too_deep, self.rules.keep_uploads || !is_raw);
        self.exchanges = self.exchanges.saturating_add(1);
        Recorded {
            exchange: Redacted(exchange),
            hindsight: std::mem::take(&mut self.secrets.notices),
        }
    }

    /// Scans each section in the context of those before it, and hides what has a secret's name.
    fn hide_named(
        &mut self,
        sections: &[Section],
        status: Option<u16>,
        is_raw: bool,
    ) -> (Vec<Layers>, Vec<Edits>, Topic) {
        let (mut topic, mut sent_credential) = (Topic::default(), false);
        let (mut scans, mut all_edits) =
            (Vec::with_capacity(sections.len()), Vec::with_capacity(sections.len()));
        for section in sections {
            let is_response = section.side == Side::Response;
            let context = Context {
                is_raw,
                patterns: &self.rules.patterns,
                ..Context::of(section, topic, status, sent_credential)
            };
            let layers = scan::scan(section.text(), section.format, &mut self.names, context);
            let is_request_body = section.is_body() && !is_response;
            let mut edits = Edits::default();
            for (finding, category) in layers.named_findings() {
                // The secrets among a new token's claims may stand elsewhere in this exchange too.
                let value = layers.value(section.text(), finding);
                if value.starts_with("eyJ") && !self.secrets.knows(value) {
                    self.redact_jwt(value);
                }
                sent_credential |= is_request_body && is_credential(category);
                self.secrets.hide(section.text(), &layers, finding, category, &mut edits);
            }
            if is_request_body && !sent_credential {
                let mut stored = Placeholder::all_in(section.text());
                sent_credential = self.secrets.holds_credential(section.text(), &layers)
                    || (!is_raw && stored.any(|(_, it)| it.category == Category::Password));
            }
            if !is_response {
                topic = layers.topic;
                topic.has_body |= is_request_body;
            }
            scans.push(layers);
            all_edits.push(edits);
        }
        (scans, all_edits, topic)
    }

    fn hide_guesses(
        &mut self,
        sections: &[Section],
        scans: &[Layers],
        edits: &mut [Edits],
        topic: Topic,
    ) {
        let evidence = LazyCell::new(|| Evidence::new(sections, scans, topic));
        for ((section, layers), edits) in sections.iter().zip(scans).zip(edits) {
            for finding in &layers.findings {
                if let Reason::Guess(guess) = finding.reason
                    && let value = layers.value(section.text(), finding)
                    && let Some(category) = evidence.judge(guess, value, section, &mut self.secrets)
                {
                    self.secrets.hide(section.text(), layers, finding, category, edits);
                }
            }
            if section.side == Side::Response {
                layers.form_values(section.text()).for_each(|it| self.secrets.note_form_value(it));
            }
        }
    }

    fn rewrite(
        &mut self,
        section: &mut Section,
        layers: &Layers,
        mut edits: Edits,
        is_raw: bool,
        tallies: &mut Vec<Tally>,
    ) {
        self.secrets.hide_unnamed(section.text(), layers, Some(self.exchanges), &mut edits);
        edits.describe_jwts(section.text(), layers, |token| self.redact_jwt(token));
        if is_raw {
            edits.escape_markers(section.text(), layers);
        }
        if is_raw && section.cut {
            section.cut_at(self.rules.max_body_bytes);
        }
        section.apply(edits, Style::Placeholder(&self.secrets.variables), tallies);
    }

    fn drop_what_is_not_kept(
        &mut self,
        exchange: &mut Exchange,
        too_deep: &[Side],
        keep_uploads: bool,
    ) {
        let content = &mut exchange.content;
        for (side, body) in [
            (Side::Request, &mut content.request.body),
            (Side::Response, &mut content.response.body),
        ] {
            let is_summary = exchange.call.omissions.contains(&(side, Omission::Multipart));
            let keep = !is_summary || (keep_uploads && side == Side::Request);
            match body {
                Body::Text { size, .. } if too_deep.contains(&side) => {
                    *body = Body::Missing { size: *size };
                    exchange.call.omissions.retain(|&omission| omission != (side, Omission::Cut));
                    exchange.call.omissions.push((side, Omission::TooDeep));
                }
                Body::Multipart { parts, .. } if !keep => {
                    parts.iter_mut().for_each(|part| part.content = PartContent::Omitted);
                }
                _ => {}
            }
        }
        binaries::drop_if(content, |bytes| self.binary_holds_secret(bytes));
    }

    /// Searches the runs of printable bytes. Compressed content is not searched.
    fn binary_holds_secret(&mut self, bytes: &[u8]) -> bool {
        let stretches = bytes.split(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace());
        let readable: Vec<_> = stretches.filter(|stretch| stretch.len() >= 12).collect();
        self.holds_secret(&String::from_utf8_lossy(&readable.join(&b'\n')))
    }
}

/// JSON that does not parse is read as free text. If its brackets do not even pair up, a value may
/// have been parted from the name that makes it secret.
fn is_unreadable(section: &Section, layers: &Layers) -> bool {
    let count = |bracket| memchr::memchr_iter(bracket, section.text().as_bytes()).count();
    layers.malformed && !section.cut && (count(b'{') != count(b'}') || count(b'[') != count(b']'))
}
