//! The fields and rows of a frozen test's responses that no assert reads.
//!
//! They may be new, or `freeze` or a person may have left them out on purpose. Only a recording
//! could tell which, so they are named and never added.

use std::collections::{BTreeMap, HashSet};

use entroping_proxy::redact::Redacted;
use entroping_proxy::text::KeyKind;
use indexmap::IndexSet;

use super::selector::Path;
use crate::analysis::body::{Document, Format, Kind, Node};
use crate::analysis::stability::path_of;
use crate::counterpart::Layout;
use crate::hurl::{Check, Runner, TestFile, without_placeholders};

/// Of one response. Secrets are masked.
pub struct Unheld {
    pub path: String,
    pub line: usize,
    pub request: String,
    /// Such as `$.tax`, or the text of a row.
    pub places: Vec<String>,
}

/// The names that lead to each member that a check reads or passes through.
struct HeldMembers(HashSet<Vec<String>>);

/// `exchanges` are by request.
pub fn find(
    runner: &Runner,
    file: &TestFile,
    exchanges: &BTreeMap<usize, Redacted>,
) -> Vec<Unheld> {
    if !file.is_frozen() {
        return Vec::new();
    }
    let checks = file.checks();
    let of_response = |(&index, exchange): (&usize, &Redacted)| {
        let (checks, request) = (Check::of_request(&checks, index), file.requests.get(index)?);
        let document = Document::of(&exchange.content.response);
        let mut places = IndexSet::new();
        match (document.format, document.page.as_deref()) {
            (Format::Json, _) => {
                HeldMembers::of(checks).add_others(document.root()?, &[], &mut places)
            }
            // The pages of a shared service have other people's rows.
            (_, Some(page)) if !file.is_repeatable() => {
                places.extend(Layout::of_page(&page.text, Some(page)).unheld_rows(checks))
            }
            _ => {}
        }
        let masked = |place: &String| runner.mask_response(&without_placeholders(place));
        (!places.is_empty()).then(|| Unheld {
            path: file.path.clone(),
            line: request.line,
            request: runner.mask_source(&format!("{} {}", request.method, request.url)),
            places: places.iter().map(masked).collect(),
        })
    };
    exchanges.iter().filter_map(of_response).collect()
}

impl HeldMembers {
    fn of(checks: &[Check]) -> Self {
        let ways = checks.iter().filter_map(Path::of).flat_map(|path| path.members());
        Self(ways.flat_map(|way| (1..=way.len()).map(move |end| way[..end].to_vec())).collect())
    }

    /// An object with no held member was not meant to be looked into.
    fn add_others(&self, node: Node<'_>, way: &[String], places: &mut IndexSet<String>) {
        if node.kind() == Kind::List {
            return node.children().for_each(|item| self.add_others(item, way, places));
        }
        let members = node.children().filter(|it| KeyKind::of(it.name()) == KeyKind::Name);
        let members = members.map(|member| (member, [way, &[member.name().into()]].concat()));
        let (held, others): (Vec<_>, Vec<_>) = members.partition(|(_, way)| self.0.contains(way));
        places.extend(others.iter().filter(|_| !held.is_empty()).map(|(it, _)| path_of(*it)));
        held.iter().for_each(|(member, way)| self.add_others(*member, way, places));
    }
}
