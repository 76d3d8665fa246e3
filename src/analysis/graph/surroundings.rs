//! Where and when the recording was made: the service's addresses and the client's clock. A request
//! may hold these across any punctuation, so they are found before its text is cut into parts.

use std::ops::Range;

use super::sources::lookup_keys;
use super::tracer::Tracer;
use super::{Encoding, Origin, Text, ValueId};
use crate::analysis::ValueKey;
use crate::analysis::clock::{ClientTime, times_in};
use crate::analysis::naming::{FieldContext, snake_case};
use crate::analysis::vocabulary::CACHE_BUSTERS;

impl Tracer<'_> {
    /// In order and apart.
    pub(super) fn surroundings_in(
        &mut self,
        context: FieldContext<'_>,
        text: &str,
    ) -> Vec<(Range<usize>, Text)> {
        let mut found = self.bases_in(text);
        found.extend(self.places_in(text));
        found.extend(self.times_in(context, text));
        found.sort_by_key(|(range, _)| range.start);
        found.dedup_by(|next, kept| next.0.start < kept.0.end);
        found
    }

    /// Each base URL in `text`, plain or percent-encoded.
    fn bases_in(&mut self, text: &str) -> Vec<(Range<usize>, Text)> {
        let mut found = Vec::new();
        if !text.contains("http") {
            return found;
        }
        for (at, _) in text.match_indices("http") {
            let starts_here = |url: &String| {
                let rest = text[at..].strip_prefix(url);
                rest.is_some_and(|it| {
                    !it.starts_with(|c: char| c.is_alphanumeric() || ":.-".contains(c))
                })
            };
            let urls =
                self.graph.base_urls().enumerate().flat_map(|(id, url)| {
                    spellings(url).map(|(url, encoding)| (id, url, encoding))
                });
            let base = { urls }.find(|(_, url, _)| starts_here(url));
            if let Some((id, url, encoding)) = base {
                found.push((
                    at..at + url.len(),
                    Text::variable(self.graph.encoded(ValueId(id), encoding)),
                ));
            }
        }
        found
    }

    /// The service's own address and folders in `text`, plain or percent-encoded.
    fn places_in(&mut self, text: &str) -> Vec<(Range<usize>, Text)> {
        let mut found = Vec::new();
        for (place, source) in self.sources.places.clone() {
            for (spelled, encoding) in spellings(&place) {
                for (at, _) in
                    text.match_indices(&spelled).filter(|(at, _)| !text[..*at].ends_with("//"))
                {
                    let id = self.extract(&source, encoding, &[]);
                    found.extend(id.map(|id| (at..at + spelled.len(), self.send(id))));
                }
            }
        }
        found
    }

    /// The times in `text` that the client took from its own clock.
    fn times_in(&mut self, context: FieldContext<'_>, text: &str) -> Vec<(Range<usize>, Text)> {
        let mut found = Vec::new();
        let path = self.step().address().path;
        for (range, mut time) in times_in(text, self.step().clock_us()) {
            let key = ValueKey::of(&text[range.clone()]);
            let is_given =
                |text| lookup_keys(context, text, path).any(|it| self.sources.get(it).is_some());
            if range.len() < text.len() && is_given(text) {
                break;
            }
            if CACHE_BUSTERS.has(context.name)
                || is_given(&text[range.clone()]) && !self.graph.times.contains_key(&key)
            {
                continue;
            }
            if !self.graph.times.contains_key(&key) {
                // Times that differed must differ again, since a client may use them as ids.
                while self.times.contains_key(&time) && !time.resolution().is_zero() {
                    time.ahead += time.resolution();
                }
                let name =
                    Some(snake_case(context.name)).filter(|it| !it.is_empty() && it != "body");
                let graph = &mut self.graph;
                let add = |time: &ClientTime| {
                    graph.add(name.unwrap_or("time".into()), Origin::Clock(time.clone()), false)
                };
                let id = *self.times.entry(time).or_insert_with_key(add);
                self.graph.times.insert(key, id);
            }
            found.push((range, self.send(self.graph.times[&key])));
        }
        found
    }
}

fn spellings(place: &str) -> [(String, Encoding); 2] {
    let encoded = place.replace(':', "%3A").replace('/', "%2F");
    [(place.into(), Encoding::Plain), (encoded, Encoding::Percent)]
}
