//! What one segment of a path looks like. A log has no responses to say what is an id, and is full
//! of people's names, so this hides more than a recording's route templates do.

use std::borrow::Cow;

use entroping_proxy::text::{is_identifier, is_opaque, words};

use crate::analysis::naming::singular;
use crate::analysis::vocabulary::Words;
use crate::traffic::PARAMETER;

const LONGEST_NAME: usize = 64;
/// Deeper segments are dropped, which also bounds every recursion over the tree.
const DEEPEST: usize = 24;

/// What comes before an application's routes.
static PREFIXES: Words = Words::new(
    "api apis rest rpc ajax admin app internal public private service services \
    ws cgi-bin",
);
/// A name after one of these is a person's.
static PEOPLE: Words = Words::new(
    "u user users people person persons member members customer customers accounts \
    profile profiles author authors owner owners employee employees staff patient patients student \
    students contact contacts client clients subscriber subscribers follower followers following \
    friend friends collaborator collaborators player players mailbox mailboxes principals avatar \
    avatars username usernames by-username by-name",
);
/// The words that start a route of its own beside a parameter, as in `/orders/search`. Singular.
static ROUTE_WORDS: Words = Words::new(
    "me self my current new add create edit update change set save delete remove \
    get list all search find filter query lookup count stat statistic summary report export import \
    upload download bulk batch sync check validate verify confirm activate reset forgot password \
    login logout signin signup signout sign register auth oauth token session refresh invite \
    invitation setting preference profile account index home dashboard info status health history \
    recent latest popular featured top active pending archived draft feed autocomplete suggest \
    preview cancel checkout order address email key notification permission role group team org \
    repo subscription billing payment invoice cart message avatar follower following favorite \
    schema meta config callback webhook event log category tag page comment",
);
static SCRIPTS: Words = Words::new("php asp aspx ashx asmx svc jsp jsf do action cgi pl py cfm");
static DOCUMENTS: Words =
    Words::new("json xml html htm txt csv pdf zip gz ics vcf rss atom xlsx docx yaml md");
static PICTURES: Words = Words::new("png jpg jpeg gif svg webp avif");
static PAGE_RESOURCES: Words = Words::new("css js mjs map ico woff woff2 ttf otf eot webmanifest");

/// What the segments after this one are likely to be.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    /// The root, `api` or `v2`: routes.
    #[default]
    Prefix,
    People,
    /// A plural: its members.
    Collection,
    Other,
}

impl Role {
    pub fn of(segment: &str) -> Self {
        let name = segment.to_ascii_lowercase();
        let is_version = name.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        match words(&name).last().unwrap_or_default() {
            _ if is_version || PREFIXES.has(&name) => Self::Prefix,
            // Such as `partner-api` and `feed-json`.
            "api" | "json" if name.contains('-') && !name.contains('.') => Self::Prefix,
            last if PEOPLE.has(&name) || (last.ends_with('s') && PEOPLE.has(last)) => Self::People,
            last if singular(last) != last && !name.contains('.') => Self::Collection,
            _ => Self::Other,
        }
    }
}

/// Without matrix parameters such as `;jsessionid=…`.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    let segments = path.split('/').map(|it| it.split_once(';').map_or(it, |(name, _)| name));
    segments.filter(|it| !it.is_empty()).take(DEEPEST)
}

/// In the syntax of OpenAPI, Hurl, Express, Rails, Flask, Django or Next.js.
pub fn is_parameter(segment: &str) -> bool {
    segment.starts_with([':', '*']) || segment.contains(['{', '<', '['])
}

/// An id, a token, an address, or anything that no programmer would call a route.
pub fn is_value(segment: &str) -> bool {
    let (stem, _) = split_suffix(segment);
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:$".contains(&byte);
    stem.bytes().all(|byte| byte.is_ascii_digit())
        || stem.len() > LONGEST_NAME
        || !stem.bytes().all(is_allowed)
        || stem.starts_with(':')
        || stem.matches(':').count() > 1
        || is_identifier(stem)
        || is_opaque(stem)
}

/// `{id}`, with the segment's file extension or custom method.
pub fn as_parameter(segment: &str) -> Cow<'static, str> {
    match split_suffix(segment) {
        (_, "") => PARAMETER.into(),
        (_, suffix) => format!("{PARAMETER}{suffix}").into(),
    }
}

/// A script, or a name that starts as routes do: `export`, `reset-password`, `getOrders`.
pub fn is_route_name(segment: &str) -> bool {
    let (stem, suffix) = split_suffix(segment);
    SCRIPTS.has(suffix.trim_start_matches('.'))
        || (words(stem).count() <= 2 && words(stem).next().is_some_and(is_route_word))
}

/// Where a name may be a person's, all its words must be those of routes: `page.turner` is not.
pub fn is_no_person(segment: &str) -> bool {
    let (stem, suffix) = split_suffix(segment);
    let is_listed = |word| is_route_word(word) || ["in", "out", "up", "by"].contains(&word);
    SCRIPTS.has(suffix.trim_start_matches('.')) || words(stem).all(is_listed)
}

/// One word of small letters, unlike most slugs and keys.
pub fn is_plain_word(segment: &str) -> bool {
    segment.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// A picture that is named by an id, as in `/charts/7.png`, may well be the service's own work.
pub fn is_static_file(path: &str) -> bool {
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    PAGE_RESOURCES.has(extension)
        || (PICTURES.has(extension) && !stem.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Only a known suffix is split off, since what follows the dot of `ada.lovelace` is none.
fn split_suffix(segment: &str) -> (&str, &str) {
    let Some(at) = segment.bytes().rposition(|byte| matches!(byte, b'.' | b':')) else {
        return (segment, "");
    };
    let word = &segment[at + 1..];
    let is_known = match segment.as_bytes()[at] {
        b'.' => [&SCRIPTS, &DOCUMENTS, &PICTURES].iter().any(|list| list.has(word)),
        _ => word.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_route_name(word),
    };
    if is_known && at > 0 { segment.split_at(at) } else { (segment, "") }
}

fn is_route_word(word: &str) -> bool {
    ROUTE_WORDS.has(word) || (word.ends_with('s') && ROUTE_WORDS.has(&singular(word)))
}
