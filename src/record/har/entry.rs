//! One HAR entry as tools really write it: nearly any field may be absent or null.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use entroping_proxy::{Capture, Headers, RawBody, RawMessage};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(deserialize_with = "timestamp")]
    started_date_time: Timestamp,
    #[serde(default)]
    time: LenientNumber,
    request: Message,
    response: Option<Message>,
}

/// A request or a response.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    method: LenientText,
    url: LenientText,
    status: LenientNumber,
    http_version: LenientText,
    headers: Option<Vec<Field>>,
    cookies: Option<Cookies>,
    body_size: LenientNumber,
    #[serde(alias = "postData")]
    content: Option<Payload>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Payload {
    size: LenientNumber,
    mime_type: LenientText,
    text: LenientText,
    #[serde(alias = "_encoding")]
    encoding: LenientText,
    /// Polly before version 6 marks hex this way.
    #[serde(rename = "_isBinary")]
    is_hex: Option<bool>,
    params: Option<Vec<Field>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Field {
    name: LenientText,
    #[serde(deserialize_with = "text_or_number")]
    value: LenientText,
    file_name: LenientText,
    content_type: LenientText,
}

/// Each as `name=value`.
#[derive(Deserialize)]
#[serde(from = "Value")]
struct Cookies(Vec<String>);

impl Entry {
    /// What is wrong with an entry that did not parse. The parser's own message may quote the file.
    pub fn explain(text: &str, error: &serde_json::Error) -> String {
        const KEYS: &str = "startedDateTime request response method url httpVersion headers name \
                            value content postData mimeType text encoding params";
        let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let end = earlier_lines.map(str::len).sum::<usize>() + error.column();
        let parsed = &text[..text.floor_char_boundary(end)];
        let places =
            KEYS.split(' ').filter_map(|key| Some((parsed.rfind(&format!("\"{key}\""))?, key)));
        match places.max() {
            Some((_, key)) if !error.to_string().starts_with("missing field") => {
                format!("has a `{key}` that cannot be read")
            }
            _ => "lacks a `request` or a `startedDateTime`".into(),
        }
    }

    /// Whether it has any of the headers that a browser strips from a sanitised export.
    pub fn has_credentials(&self) -> bool {
        [&self.request].into_iter().chain(&self.response).any(|message| {
            let is_credential = |field: &Field| {
                let name = field.name.0.to_ascii_lowercase();
                matches!(name.as_str(), "cookie" | "set-cookie" | "authorization")
            };
            message.headers.iter().flatten().any(is_credential)
                || message.cookies.as_ref().is_some_and(|cookies| !cookies.0.is_empty())
        })
    }

    /// `None` for an entry that is no HTTP request.
    pub fn http_url(&self) -> Option<&str> {
        let (scheme, _) = self.request.url.0.split_once("://")?;
        let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
        let method = &self.request.method.0;
        let is_request =
            crate::traffic::filter::parse_method(method).is_ok() && method != "CONNECT";
        self.request.url.0.split('#').next().filter(|_| is_http && is_request)
    }

    pub fn finished_at_us(&self) -> i64 {
        self.started_date_time.as_microsecond().saturating_add((self.time.0 * 1000.0) as i64)
    }

    /// Each body is held to `window` bytes, as the proxy's are.
    pub fn into_capture(self, window: usize) -> Capture {
        let method = self.request.method.0.to_ascii_uppercase();
        // Browsers write 0 for a request that failed or was cancelled.
        let answered =
            self.response.as_ref().is_some_and(|it| (100.0..1000.0).contains(&it.status.0));
        let url = self.http_url().unwrap_or_default().to_owned();
        let response = self.response.filter(|_| answered).map(|response| {
            let status = response.status.0 as u16;
            let mut message = response.into_raw("set-cookie", "\n", window);
            // With a 304, browsers write the body that they had in their cache.
            if method == "HEAD" || matches!(status, 204 | 304) {
                message.body = RawBody::default();
            }
            (status, message)
        });
        Capture {
            started_at: self.started_date_time.try_into().unwrap_or(UNIX_EPOCH),
            duration: Duration::from_micros((self.time.0 * 1000.0) as u64),
            version: version(&self.request.http_version.0).into(),
            request: self.request.into_raw("cookie", "; ", window),
            method,
            url,
            response,
        }
    }
}

impl Message {
    fn into_raw(self, cookie_header: &str, cookie_separator: &str, window: usize) -> RawMessage {
        let mut headers = stored_headers(self.headers.as_deref().unwrap_or_default());
        let cookies = self.cookies.map_or_else(Vec::new, |cookies| cookies.0);
        if !cookies.is_empty() && headers.get(cookie_header).is_none() {
            headers.push(cookie_header, &cookies.join(cookie_separator));
        }
        let payload = self.content.unwrap_or_default();
        if payload.mime_type.0.contains('/') && headers.get("content-type").is_none() {
            headers.push("content-type", &payload.mime_type.0);
        }
        let claimed_size = payload.size.0.max(self.body_size.0) as u64;
        let mut body = match payload.into_body(&headers) {
            Some(body) if body.size > 0 || claimed_size == 0 => body,
            _ => RawBody { size: claimed_size, missing: true, ..RawBody::default() },
        };
        if body.bytes.len() > window {
            body.sha256 = Some(Sha256::digest(&body.bytes).into());
            body.bytes.truncate(window);
        }
        RawMessage { headers, body, trailers: Headers::default() }
    }
}

impl Payload {
    /// `None` when the bytes cannot be had.
    fn into_body(self, headers: &Headers) -> Option<RawBody> {
        let is_hex = self.is_hex == Some(true) || self.encoding.0.eq_ignore_ascii_case("hex");
        if is_hex || self.encoding.0.eq_ignore_ascii_case("base64") {
            let decode = |text: &str| {
                let text: String = text.split_whitespace().collect();
                if is_hex { hex::decode(text).ok() } else { STANDARD.decode(text).ok() }
            };
            // Polly saves a compressed body as a JSON list of the chunks that it came in.
            if let Ok(chunks) = serde_json::from_str::<Vec<String>>(&self.text.0) {
                let chunks: Option<Vec<_>> = chunks.iter().map(|chunk| decode(chunk)).collect();
                return Some(RawBody::whole(chunks?.concat()));
            }
            let bytes = decode(&self.text.0)?;
            // HAR asks for decoded content, but some proxies save what was on the wire.
            let decompressed = !bytes.starts_with(&GZIP_MAGIC);
            return Some(RawBody { decompressed, ..RawBody::whole(bytes) });
        }
        let text = match self.params {
            Some(params) if self.text.0.is_empty() && !params.is_empty() => form(&params, headers)?,
            _ => self.text.0,
        };
        Some(RawBody { decompressed: true, transcoded: true, ..RawBody::whole(text.into()) })
    }
}

/// As the proxy stores them: names in lower case, one `cookie` field, and no pseudo-headers.
fn stored_headers(fields: &[Field]) -> Headers {
    let named = || fields.iter().map(|it| (it.name.0.trim().to_ascii_lowercase(), &*it.value.0));
    let cookies: Vec<_> = named().filter(|(name, _)| name == "cookie").map(|it| it.1).collect();
    let (mut headers, mut cookie) = (Headers::default(), Some(cookies.join("; ")));
    for (name, value) in named() {
        if name != "cookie" {
            headers.push(&name, value);
        } else if let Some(joined) = cookie.take() {
            headers.push(&name, &joined);
        }
    }
    headers
}

/// The body of a form that was saved only as its fields.
fn form(params: &[Field], headers: &Headers) -> Option<String> {
    let content_type = headers.get("content-type").unwrap_or_default();
    if !content_type.to_ascii_lowercase().starts_with("multipart/") {
        let pairs = params.iter().map(|field| (&field.name.0, &field.value.0));
        return Some(
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish(),
        );
    }
    let boundary = content_type.split_once("boundary=")?.1.split(';').next()?.trim_matches('"');
    let quoted = |text: &LenientText| text.0.replace('"', "%22").replace(['\r', '\n'], " ");
    let mut body = String::new();
    for Field { name, value, file_name, content_type } in params {
        body +=
            &format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(name));
        if !file_name.0.is_empty() {
            body += &format!("; filename=\"{}\"", quoted(file_name));
        }
        if !content_type.0.is_empty() {
            body += &format!("\r\nContent-Type: {}", quoted(content_type));
        }
        body += &format!("\r\n\r\n{}\r\n", value.0);
    }
    Some(body + &format!("--{boundary}--\r\n"))
}

fn version(written: &str) -> &'static str {
    match written.to_ascii_lowercase().trim_start_matches("http/") {
        "1.0" => "HTTP/1.0",
        "2" | "2.0" | "h2" => "HTTP/2",
        "3" | "3.0" | "h3" => "HTTP/3",
        _ => "HTTP/1.1",
    }
}

/// ISO 8601. Only the order of entries matters much, so a time without an offset is taken as UTC.
fn timestamp<'de, D: Deserializer<'de>>(json: D) -> Result<Timestamp, D::Error> {
    let text = String::deserialize(json)?;
    text.parse().or_else(|_| format!("{text}Z").parse()).map_err(de::Error::custom)
}

/// Polly writes the value of a header such as `Content-Length` as a number.
fn text_or_number<'de, D: Deserializer<'de>>(json: D) -> Result<LenientText, D::Error> {
    let written = <&RawValue>::deserialize(json)?;
    if written.get().starts_with(|first: char| first.is_ascii_digit() || "-tf".contains(first)) {
        return Ok(LenientText(written.get().into()));
    }
    serde_json::from_str(written.get()).map_err(|_| de::Error::custom("a value is not text"))
}

/// HAR has a list. Internet Explorer writes an object: empty, one cookie, or a wrapper of them.
impl From<Value> for Cookies {
    fn from(written: Value) -> Self {
        let pair =
            |name: &str, value: &Value| format!("{name}={}", value.as_str().unwrap_or_default());
        Self(match (written["name"].as_str(), &written) {
            (Some(name), _) => vec![pair(name, &written["value"])],
            (_, Value::Array(items)) => {
                items.iter().flat_map(|it| Self::from(it.clone()).0).collect()
            }
            (_, Value::Object(members)) => members
                .iter()
                .flat_map(|(name, value)| match value {
                    Value::String(_) => vec![pair(name, value)],
                    nested => Self::from(nested.clone()).0,
                })
                .collect(),
            _ => Vec::new(),
        })
    }
}

/// A number, perhaps in quotes. Null and the -1 of "unknown" are 0.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
struct LenientNumber(f64);

impl From<Value> for LenientNumber {
    fn from(value: Value) -> Self {
        Self(value.as_f64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0).max(0.0))
    }
}

/// Null is empty. It is read as bytes, because browsers write lone surrogates for binary data.
#[derive(Default)]
struct LenientText(String);

impl<'de> Deserialize<'de> for LenientText {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_option(Self::default())
    }
}

impl<'de> Visitor<'de> for LenientText {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(self)
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(entroping_proxy::text::lossy(bytes).into()))
    }
}
