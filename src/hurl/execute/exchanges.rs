//! Puts a file's exchanges together from Hurl's results, its log and the file, and redacts them.

use std::collections::BTreeMap;

use super::output::FileResult;
use super::redaction::Bodies;
use super::{Outcome, Runner, fingerprint};
use crate::hurl::{TestFile, Variables};

impl Runner {
    /// Learns the secrets in a file's exchanges, and gives the outcome what is left of them.
    pub(super) fn keep_responses(
        &self,
        file: &TestFile,
        variables: &Variables,
        result: &FileResult,
        log: &str,
        outcome: &mut Outcome,
    ) {
        let keeps_all = self.keeps_exchanges || self.keeps_going;
        let sent = if keeps_all || !result.success {
            Self::sent_bodies(file, variables, result)
        } else {
            Vec::new()
        };
        for (position, entry) in result.entries.iter().enumerate() {
            let has_failed = !result.success && position + 1 == result.entries.len();
            let logged = entry.calls.last().filter(|_| has_failed);
            let bodies = Bodies {
                sent: sent.get(entry.request()).map_or("", String::as_str),
                logged: logged.map(|call| call.response.logged_body(&result.filename, log)),
            };
            if let Some(exchange) = self.redactor().learn(file, entry, &bodies) {
                let fingerprint =
                    fingerprint::of(&exchange, self.body_shape.filter(|_| entry.has_body()));
                outcome.responses.insert(entry.request(), fingerprint);
                if keeps_all || has_failed {
                    outcome.exchanges.insert(entry.request(), exchange);
                }
            }
        }
    }

    fn sent_bodies(file: &TestFile, variables: &Variables, result: &FileResult) -> Vec<String> {
        let mut values = BTreeMap::from_iter(variables.iter().map(|(n, it)| (n, it.to_owned())));
        for capture in result.entries.iter().flat_map(|entry| entry.own_captures()) {
            let text = capture.text().unwrap_or_else(|| capture.value.get().into());
            values.insert(&capture.name, text);
        }
        // `0` fits wherever a variable may stand, in JSON too.
        file.sent_bodies(|name| values.get(name).map_or("0".into(), String::clone))
    }
}
