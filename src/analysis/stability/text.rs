//! What a text will be next time: the stretches that stay, the values in them, and the gaps between.

use std::ops::Range;

use entroping_proxy::Placeholder;
use entroping_proxy::text::is_wording;

use super::shape::is_compact_date;
use super::{Reason, Ruling, Stability, is_date, varying_spans};
use crate::analysis::ValueKey;
use crate::analysis::body::parts::walk;
use crate::analysis::graph::{DISTINCT_LENGTH, Text, is_small_number, splice};
use crate::analysis::naming::FieldContext;
use crate::analysis::sharing::NOT_OURS;
use crate::template::Segment;
use crate::traffic::Address;

#[derive(Clone)]
pub struct Expected {
    /// What is known, with a gap between each two. One alone is the whole value.
    pub stretches: Vec<Text>,
    /// Why there are gaps.
    pub reason: Option<Reason>,
}

type Known = Vec<(Range<usize>, Text)>;

impl Expected {
    pub fn steady(text: Text) -> Self {
        Self { stretches: vec![text], reason: None }
    }

    pub fn varying(reason: Reason) -> Self {
        Self { stretches: vec![Text::default(); 2], reason: Some(reason) }
    }

    pub fn exactly(&self) -> Option<&Text> {
        if let [whole] = &self.stretches[..] { Some(whole) } else { None }
    }

    /// Whether nothing but punctuation is known of it.
    pub fn is_unknown(&self) -> bool {
        let mut segments = self.stretches.iter().flat_map(Text::segments);
        let is_punctuation = |segment: &_| matches!(segment, Segment::Text(it) if !it.contains(char::is_alphanumeric));
        self.stretches.len() > 1 && segments.all(is_punctuation)
    }

    pub fn has_echo(&self) -> bool {
        self.stretches.iter().any(|stretch| stretch.literal().is_none())
    }

    /// Whether its literal text is in `value`, in order.
    pub fn fits(&self, value: &str) -> bool {
        match self.exactly().and_then(Text::literal) {
            Some(whole) => whole == value,
            None => {
                let mut texts = self.stretches.iter().flat_map(Text::texts);
                texts.try_fold(value, |rest, text| Some(rest.split_once(text)?.1)).is_some()
            }
        }
    }
}

impl Stability<'_> {
    /// For a named value, which may vary as a whole.
    pub fn of_field(self, name: &str, text: &str) -> Expected {
        match self.reason_to_vary(name, text) {
            Some(reason) if self.input_in(name, text).is_none() => Expected::varying(reason),
            _ => self.of_text(name, text),
        }
    }

    /// For a header or a form's field, whose name says nothing unless a rule has it.
    pub fn of_named_text(self, name: &str, text: &str) -> Expected {
        match self.graph.evidence.rules.of_name(self.step, name) {
            Some(Ruling::Steady) if !text.contains(['~', NOT_OURS]) => {
                Expected::steady(text.into())
            }
            Some(_) => self.of_field(name, text),
            None => self.of_text("", text),
        }
    }

    pub fn of_text(self, name: &str, text: &str) -> Expected {
        self.of_text_with_times(name, text, Vec::new())
    }

    /// `times` are parts that are known to vary, however they are spelled.
    pub(super) fn of_text_with_times(
        self,
        name: &str,
        text: &str,
        times: Vec<Range<usize>>,
    ) -> Expected {
        let (evidence, clock_us) = (&self.graph.evidence, self.step.clock_us());
        if let Some(input) = self.input_in(name, text) {
            return Expected::steady(input);
        }
        let (mut gaps, mut steady) = (times, Vec::new());
        gaps.retain(|time| {
            !is_date(&text[time.clone()]) || !evidence.was_sent("", &text[time.clone()])
        });
        let mut reason = gaps.first().map(|_| Reason::Time);
        for (ruled, ruling) in evidence.rules.texts(self.step) {
            // A replay names whole cells and lines.
            for (at, _) in text
                .match_indices(ruled)
                .filter(|_| ruling != Ruling::Verified || ruled == text.trim())
            {
                (if ruling == Ruling::Steady { &mut steady } else { &mut gaps })
                    .push(at..at + ruled.len());
                reason = ruling.reason().or(reason);
            }
        }
        let is_literal = text.len() < 3 || evidence.was_sent(name, text);
        let mut ids = if text.len() > 2 && is_literal { Vec::new() } else { self.ids_in(text) };
        if gaps.is_empty() && ids.is_empty() && is_literal && !text.contains('~') {
            return Expected::steady(text.into());
        }
        let (known, unknown) = self.embedded(name, text);
        ids.retain(|id| !known.iter().any(|(part, _)| part.contains(&id.start)));
        reason = reason.or((!ids.is_empty() || text.contains(NOT_OURS)).then_some(Reason::Shared));
        gaps.extend(ids);
        let is_data = |span: &Range<usize>| {
            let part = &text[span.clone()];
            evidence.was_sent("", part)
                || is_explained(text, span, &known)
                || is_amount(part, clock_us)
                || steady.iter().any(|it| it.start <= span.start && span.end <= it.end)
        };
        gaps.extend(varying_spans(text, clock_us).into_iter().filter(|span| !is_data(span)));
        gaps.extend(unknown);
        let reason = reason.or_else(|| {
            let first = &text[gaps.first()?.clone()];
            self.reason_to_vary("", first).or(Some(if first.contains('~') {
                Reason::Secret
            } else {
                Reason::Measure
            }))
        });
        Expected { stretches: stretches(text, known, gaps), reason }
    }

    /// The parts of `text` that the test knows, and those that only the server does.
    fn embedded(self, name: &str, text: &str) -> (Known, Vec<Range<usize>>) {
        let (mut known, mut gaps) = (Vec::new(), self.own_addresses(text));
        let evidence = &self.graph.evidence;
        walk(text, &mut |part| {
            let (before, value) = (&text[..part.start], &text[part.clone()]);
            let is_id = is_small_number(value)
                && (before
                    .strip_suffix('/')
                    .is_some_and(|it| it.contains('/') || !it.ends_with(char::is_numeric))
                    || before.ends_with("id="))
                && !text[part.end..].starts_with('.');
            // Such as "order #7".
            let is_cited = is_small_number(value) && before.ends_with('#');
            let parameter = before.strip_suffix('=').and_then(|it| it.rsplit(['?', '&']).next());
            let by_name =
                parameter.map(|name| FieldContext::named(name).name_key(ValueKey::of(value)));
            if let Some((id, _)) = by_name.and_then(|key| self.graph.echo(key, self.index)) {
                known.push((part, Text::variable(id)));
                return true;
            }
            if value.len() < 2 && !is_id && !is_cited {
                return false;
            }
            let own = ValueKey::of(value);
            let key = match is_id || is_cited {
                true => FieldContext::named(name).inside(text, &part).entity_key(own),
                false => Some(own),
            };
            let echo = key.and_then(|key| self.graph.echo(key, self.index));
            let is_generated = || {
                evidence.is_generated(own)
                    || evidence.is_random_segment(before, value)
                    || (part.len() < text.len() && evidence.varies_in(self.step, own))
            };
            let is_sent = || evidence.was_sent("", value);
            match echo.map(|(id, _)| Text::variable(id)).or_else(|| self.input_in("", value)) {
                Some(text) => known.push((part, text)),
                None if Placeholder::whole(value).is_some() => gaps.push(part),
                None if (is_id || is_generated()) && !is_sent() => gaps.push(part),
                None if value.len() >= DISTINCT_LENGTH
                    && is_sent()
                    && !Placeholder::occurs_in(value) =>
                {
                    known.push((part, splice(value, [])));
                }
                None => return false,
            }
            true
        });
        (known, gaps)
    }

    /// The input that `text` repeats. A credential is never compared, so no failure can print it.
    fn input_in(self, name: &str, text: &str) -> Option<Text> {
        let input = match Placeholder::whole(text) {
            None => self.graph.inputs.echo_of_plain(name, text).or(self.graph.echo_of_time(text)),
            Some(secret) if secret.category.is_personal() && !secret.percent_encoded => {
                self.graph.inputs.sent_for(&secret)
            }
            Some(_) => None,
        };
        input.map(Text::variable)
    }

    /// Where the service names itself. Behind a proxy, that need not be `base_url`.
    fn own_addresses(self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for spelled in self.graph.base_spellings.iter().filter(|_| text.contains(['.', ':'])) {
            let places = text.contains(spelled).then(|| text.match_indices(spelled));
            found.extend(places.into_iter().flatten().map(|(at, _)| at..at + spelled.len()));
        }
        found.extend(self.machine_names(text));
        found.extend(self.home_folder(text));
        found
    }

    /// The folder of a file below the user's home directory, which another checkout will not have.
    fn home_folder(self, text: &str) -> Option<Range<usize>> {
        let home = self.graph.evidence.rules.home.as_deref()?;
        let start = text.find(home).filter(|_| self.step.address().is_loopback())?;
        let path = text[start..].split([' ', '\n', '"', '\'', '<']).next()?;
        // The service's own routes may begin with `/root/` too.
        let is_route = home
            .split_terminator('/')
            .all(|it| it.is_empty() || self.graph.evidence.was_sent("", it));
        let is_whole = !text[..start].ends_with(char::is_alphanumeric);
        (is_whole && !is_route).then_some(start..start + path.rfind('/')?)
    }

    /// A name that is also an ordinary word counts only where it is joined on, as in `worker@box`.
    fn machine_names(self, text: &str) -> Vec<Range<usize>> {
        let evidence = &self.graph.evidence;
        let Some(name) = evidence.rules.machine_name.as_deref().filter(|name| {
            text.contains(name) && self.step.address().is_loopback() && !evidence.was_sent("", name)
        }) else {
            return Vec::new();
        };
        let is_word = name.chars().all(char::is_alphabetic);
        let stands_alone = |at: &Range<usize>| {
            let (before, after) = (&text[..at.start], &text[at.end..]);
            let is_joined =
                before.ends_with('@') || (before.ends_with('/') && !text.starts_with('/'));
            !before.ends_with(char::is_alphanumeric)
                && !after.starts_with(char::is_alphanumeric)
                && (!is_word || (is_joined && !after.starts_with(['/', '.'])))
        };
        text.match_indices(name).map(|(at, _)| at..at + name.len()).filter(stands_alone).collect()
    }
}

/// The origin and the host of a URL, as they are and percent-encoded once and twice.
pub fn address_spellings(url: &str) -> Vec<String> {
    let Address { scheme, host, .. } = Address::of(url);
    let origin = format!("{scheme}://{host}");
    let encoded = |text: &str, escape: &str| {
        text.replace(':', &format!("{escape}3A")).replace('/', &format!("{escape}2F"))
    };
    let spellings = [&*origin, host].into_iter().filter(|it| it.contains(['.', ':']));
    spellings.flat_map(|it| [it.into(), encoded(it, "%"), encoded(it, "%25")]).collect()
}

/// A large number that is written with its cents is no id.
pub(super) fn is_amount(text: &str, clock_us: i64) -> bool {
    text.split_once('.').is_some_and(|(whole, cents)| {
        let whole = whole.trim_start_matches(['$', '-', '+']);
        cents.len() == 2
            && whole.len() < 10
            && format!("{whole}{cents}").parse::<u64>().is_ok()
            && !is_compact_date(whole, clock_us)
    })
}

/// Whether nothing that varies is left of `span` once the known parts are taken out.
fn is_explained(text: &str, span: &Range<usize>, known: &Known) -> bool {
    let first = known.partition_point(|(part, _)| part.end <= span.start);
    let (mut from, mut is_plain) = (span.start, true);
    for (part, _) in known[first..].iter().take_while(|(part, _)| part.start < span.end) {
        is_plain &= is_wording(&text[from..part.start.max(from)]);
        from = part.end.min(span.end);
    }
    from > span.start && is_plain && is_wording(&text[from..span.end])
}

/// A gap swallows the known parts that it overlaps.
fn stretches(text: &str, known: Known, mut gaps: Vec<Range<usize>>) -> Vec<Text> {
    gaps.sort_by_key(|gap| gap.start);
    let (mut stretches, mut from) = (Vec::new(), 0);
    let mut known = known.into_iter().peekable();
    for gap in gaps.into_iter().map(Some).chain([None]) {
        let Range { mut start, mut end } = gap.clone().unwrap_or(text.len()..text.len());
        let mut parts = Vec::new();
        while let Some((part, template)) = known.next_if(|(part, _)| part.start < end) {
            if part.start >= from && part.end <= start {
                parts.push((part.start - from..part.end - from, template));
            } else {
                (start, end) = (start.min(part.start), end.max(part.end));
            }
        }
        if start > from || stretches.is_empty() || gap.is_none() {
            stretches.push(splice(&text[from..start.max(from)], parts));
        }
        from = from.max(end);
    }
    stretches
}
