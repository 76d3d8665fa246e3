//! What a browser fetches of its own accord. It is known by evidence and never by extension alone:
//! `/exports/7.png` may well be the API.

use std::collections::HashSet;
use std::sync::LazyLock;

use entroping_proxy::text::words;
use entroping_proxy::{Exchange, Headers};
use regex::Regex;
use scraper::Html;
use url::Url;

use super::Address;

static STYLE_LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:url\(\s*["']?|@import\s+["'])([^"')\s]+)"#).expect("valid"));

const LOADED_RELATIONS: [&str; 6] =
    ["stylesheet", "icon", "apple-touch-icon", "manifest", "modulepreload", "mask-icon"];
/// HTML's pings, and the reports of CSP and of the Reporting API.
const BEACON_TYPES: [&str; 3] = ["text/ping", "application/csp-report", "application/reports+json"];
const STATIC_FILES: [&str; 20] = [
    "js", "mjs", "css", "map", "html", "json", "svg", "png", "jpg", "gif", "webp", "woff", "woff2",
    "ttf", "wasm", "ejs", "hbs", "mustache", "tmpl", "vue",
];
const JOB_WORDS: [&str; 4] = ["cron", "task", "job", "indexer"];
/// A picture of one pixel has fewer bytes than this in any format.
const PIXEL_BYTES: u64 = 100;
const CHOSEN_DESTINATIONS: [&str; 3] = ["document", "iframe", "frame"];

/// Remembers what recorded pages link to, so it must be shown a session's exchanges in order.
#[derive(Default)]
pub struct NoiseDetector {
    linked: HashSet<Url>,
}

impl NoiseDetector {
    pub fn is_noise(&mut self, exchange: &Exchange) -> bool {
        self.learn_links(exchange);
        let headers = &exchange.content.request.headers;
        let method = exchange.call.method.as_str();
        if method == "OPTIONS" && headers.get("access-control-request-method").is_some() {
            return true;
        }
        if runs_jobs(exchange) {
            return false;
        }
        let unasked = match headers.get("sec-fetch-dest") {
            // A picture that a page asks to have cached has no destination.
            Some("empty") => is_picture_request(headers) && mode(headers) == Some("no-cors"),
            Some(destination) => !CHOSEN_DESTINATIONS.contains(&destination.trim()),
            None => method == "GET" && self.is_loaded_by_a_page(&exchange.call.url, headers),
        };
        let is_prefetch = headers.get("sec-purpose").is_some_and(|why| why.contains("prefetch"));
        unasked
            || is_prefetch
            || is_beacon(exchange)
            || is_static_file(exchange)
            || is_icon_set(exchange)
    }

    fn is_loaded_by_a_page(&self, url: &str, headers: &Headers) -> bool {
        let is_default_icon =
            Address::of(url).path == "/favicon.ico" && is_picture_request(headers);
        is_default_icon
            || (!self.linked.is_empty()
                && Url::parse(url).is_ok_and(|url| self.linked.contains(&url)))
    }

    fn learn_links(&mut self, exchange: &Exchange) {
        let response = &exchange.content.response;
        let (Some(text), Some(kind)) = (response.body.text(), response.headers.media_type()) else {
            return;
        };
        if !matches!(kind.as_str(), "text/html" | "application/xhtml+xml" | "text/css") {
            return;
        }
        let Ok(mut base) = Url::parse(&exchange.call.url) else { return };
        // Parsing is slow, and a client that says why it fetches each URL needs none.
        let is_page =
            kind != "text/css" && exchange.content.request.headers.get("sec-fetch-dest").is_none();
        let page = Html::parse_document(if is_page { text } else { "" });
        for tag in page.root_element().descendent_elements().map(|element| element.value()) {
            let value = |name| tag.attr(name);
            let is_loaded = |word: &str| LOADED_RELATIONS.contains(&&*word.to_ascii_lowercase());
            match tag.name() {
                "base" => base = value("href").and_then(|to| resolve(&base, to)).unwrap_or(base),
                "link" if value("rel").is_some_and(|rel| rel.split(' ').any(is_loaded)) => {
                    self.linked.extend(value("href").and_then(|link| resolve(&base, link)));
                }
                "iframe" | "frame" => {}
                _ => {
                    let variants = value("srcset").into_iter().flat_map(|set| set.split(','));
                    let variants = variants.filter_map(|item| item.split_whitespace().next());
                    let links = variants.chain(value("src")).chain(value("poster"));
                    self.linked.extend(links.filter_map(|link| resolve(&base, link)));
                }
            }
        }
        let styled = STYLE_LINK.captures_iter(text);
        self.linked.extend(styled.filter_map(|link| resolve(&base, &link[1])));
    }
}

fn is_picture_request(headers: &Headers) -> bool {
    headers.get("accept").is_some_and(|types| types.starts_with("image/"))
}

/// A service with no scheduler puts a pixel on its pages, and does its pending work when that is
/// fetched. Later responses depend on it, as a search does on its index.
fn runs_jobs(Exchange { call, content }: &Exchange) -> bool {
    let Address { path, query, .. } = Address::of(&call.url);
    let names = [path.rsplit('/').next(), query].into_iter().flatten();
    is_picture_request(&content.request.headers)
        && content.response.body.size() < PIXEL_BYTES
        && content.response.headers.get("last-modified").is_none()
        && call.status == Some(200)
        && names.flat_map(words).any(|word| JOB_WORDS.iter().any(|it| word.starts_with(it)))
}

fn mode(headers: &Headers) -> Option<&str> {
    headers.get("sec-fetch-mode")
}

/// What a page reports of itself, and whose response it cannot read.
fn is_beacon(exchange: &Exchange) -> bool {
    let headers = &exchange.content.request.headers;
    let is_blind = mode(headers) == Some("no-cors") && exchange.call.method == "POST";
    is_blind || headers.media_type().is_some_and(|kind| BEACON_TYPES.contains(&&*kind))
}

/// A part of the front end that a script fetched: code, or a file server's answer, under such a
/// file's name.
fn is_static_file(Exchange { call, content }: &Exchange) -> bool {
    let (request, response) = (&content.request.headers, &content.response.headers);
    let extension = Address::of(&call.url).path.rsplit_once('.').map_or("", |it| it.1);
    let is_code = |kind: String| kind.ends_with("javascript") || kind == "text/css";
    let is_from_a_file = response.media_type().is_some_and(is_code)
        || ["last-modified", "accept-ranges"].iter().any(|it| response.get(it).is_some())
        || call.status == Some(304) && request.get("if-modified-since").is_some();
    call.method == "GET"
        && request.get("sec-fetch-dest") == Some("empty")
        && STATIC_FILES.contains(&extension)
        && is_from_a_file
        && response.get("content-disposition").is_none_or(|it| !it.starts_with("attachment"))
}

/// SVG symbols draw nothing by themselves. A script fetches them for the page's icons.
fn is_icon_set(Exchange { content, .. }: &Exchange) -> bool {
    content.request.headers.get("sec-fetch-dest") == Some("empty")
        && content.response.headers.media_type().is_some_and(|kind| kind == "image/svg+xml")
        && content.response.body.text().is_some_and(|text| text.contains("<symbol"))
}

fn resolve(base: &Url, link: &str) -> Option<Url> {
    let link = link.split('#').next().filter(|link| !link.is_empty())?;
    let url = base.join(link).ok()?;
    url.scheme().starts_with("http").then_some(url)
}
