//! Nothing is written from a record whose text the redactor could not understand.

use std::collections::{BTreeMap, BTreeSet};

use entroping_proxy::{Call, Doubt};

use crate::diagnostic::{Diagnostic, Result};
use crate::terminal::count;
use crate::traffic::Route;
use crate::traffic::counts::side_label;
use crate::traffic::filter::exactly;

const ROUTES_SHOWN: usize = 20;

/// Refuses with the routes at fault and the filters that leave them out.
pub fn require_high<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Result<()> {
    let mut doubted = BTreeMap::<Route, BTreeSet<_>>::new();
    for call in calls.into_iter().filter(|call| !call.doubts.is_empty()) {
        doubted.entry(Route::of(call)).or_default().extend(&call.doubts);
    }
    if doubted.is_empty() {
        return Ok(());
    }
    let routes = count(doubted.len(), "route");
    let mut cause = format!("redaction is of low confidence on {routes}, so nothing was written");
    let mut filters = BTreeSet::new();
    for (route, doubts) in doubted.iter().take(ROUTES_SHOWN) {
        let reasons = doubts.iter().map(|&(side, doubt)| match doubt {
            Doubt::MalformedBody => format!("the {} body is malformed", side_label(side)),
            Doubt::OpaqueText => format!("the {} has random-looking text", side_label(side)),
        });
        cause += &format!("\n{route}: {}", reasons.collect::<Vec<_>>().join("; "));
        filters.insert(format!(
            " --exclude-path '{}'",
            exactly(&route.template).replace('\'', r"'\''")
        ));
    }
    let filters: String = filters.into_iter().collect();
    Err(Diagnostic::new(cause, format!("a secret may have been missed there; add{filters}")))
}
