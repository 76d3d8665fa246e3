//! Lists a file's checks, and tells which of them can be judged after the file has been sent.

use std::collections::BTreeSet;

use hurl_core::ast::{self, CountOption, Entry, FilterValue, OptionKind, QueryValue};
use hurl_core::types::{Count, ToSource};

use super::{Check, Role, Source};
use crate::hurl::assertion::Subject;
use crate::hurl::{TestFile, syntax};

impl TestFile {
    /// In the order of the file. Empty if it has a syntax error.
    pub fn checks(&self) -> Vec<Check> {
        let Ok(tree) = syntax::parse(&self.text) else { return Vec::new() };
        let source = Source::new(&self.text);
        let (mut all, mut unportable) = (Vec::new(), BTreeSet::new());
        for (request, entry) in tree.entries.iter().enumerate() {
            unportable.extend(unportable_variables(entry));
            let Some(response) = &entry.response else { continue };
            let headers = response.headers.iter().map(|header| source.header(header));
            let asserts = response.asserts().iter().map(|assert| source.assert(assert));
            let body = response.body.iter().map(|body| source.body(body));
            let mut checks = Vec::from_iter(headers.chain(asserts).chain(body));

            let is_retried = is_retried(entry);
            let is_content = |check: &&mut Check| {
                check.role == Role::Value && matches!(check.subject, Subject::Body)
            };
            // `freeze` writes the awaited state first, or none if the status was waited for.
            let searched = if self.is_frozen() { checks.len().min(1) } else { checks.len() };
            if let Some(first) = checks[..searched].iter_mut().find(is_content)
                && is_retried
            {
                first.role = Role::Awaited;
            }
            // Any assert of a poll that a person wrote may be what it waits for.
            let needs_its_asserts = (is_retried && !self.is_frozen()) || may_repeat_forever(entry);
            for check in &mut checks {
                (check.request, check.is_retried) = (request, is_retried);
                check.is_replayable &= check.uses.is_disjoint(&unportable);
                check.is_deferrable =
                    check.is_replayable && check.role == Role::Value && !needs_its_asserts;
            }
            all.extend(checks);
        }
        all
    }

    /// Whether `freeze` wrote it.
    pub fn is_frozen(&self) -> bool {
        self.metadata.get("source").is_some_and(|source| source == "traffic")
    }

    /// Whether it was frozen for a service that is not reset.
    pub fn is_repeatable(&self) -> bool {
        self.metadata.get("repeatable").is_some_and(|it| it == "true")
    }
}

fn is_retried(entry: &Entry) -> bool {
    entry.request.options().iter().any(|option| {
        matches!(&option.kind, OptionKind::Retry(times)
            if *times != CountOption::Literal(Count::Finite(0)))
    })
}

fn may_repeat_forever(entry: &Entry) -> bool {
    entry.request.options().iter().any(|option| {
        matches!(&option.kind, OptionKind::Repeat(times)
            if !matches!(times, CountOption::Literal(Count::Finite(_))))
    })
}

/// The variables that Hurl's JSON does not give with their types, and those that a skipped request
/// sets, since it has no result.
fn unportable_variables(entry: &Entry) -> Vec<String> {
    let options = || entry.request.options().iter().map(|option| &option.kind);
    let may_skip = options().any(|it| matches!(it, OptionKind::Skip(_) | OptionKind::Repeat(_)));
    let of_options = options().filter_map(|option| match option {
        OptionKind::Variable(variable)
            if may_skip || variable.value.to_source().as_str().contains("newDate") =>
        {
            Some(variable.name.clone())
        }
        _ => None,
    });
    let gives_nodes = |path: &ast::Template| {
        !path.to_string().split('(').next().is_some_and(|name| {
            ["string", "normalize-space", "count", "boolean", "number", "concat"].contains(&name)
        })
    };
    let captures = entry.response.iter().flat_map(|response| response.captures());
    let of_captures = captures.filter(|capture| match capture.filters.last() {
        Some((_, filter)) => match &filter.value {
            FilterValue::XPath { expr, .. } => gives_nodes(expr),
            FilterValue::Base64Decode
            | FilterValue::Base64UrlSafeDecode
            | FilterValue::ToDate { .. }
            | FilterValue::Utf8Encode => true,
            _ => capture.query.value == QueryValue::Redirects && filter.value != FilterValue::Count,
        },
        None => match &capture.query.value {
            QueryValue::Xpath { expr, .. } => gives_nodes(expr),
            QueryValue::Cookie { expr, .. } => expr.attribute.is_some(),
            QueryValue::Bytes
            | QueryValue::RawBytes
            | QueryValue::Sha256
            | QueryValue::Md5
            | QueryValue::Redirects
            | QueryValue::Certificate { .. }
            | QueryValue::Variable { .. } => true,
            _ => false,
        },
    });
    of_options.chain(of_captures.map(|capture| capture.name.to_string())).collect()
}
