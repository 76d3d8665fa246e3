//! The curl options that send what Hurl sends for one request.

use hurl_core::ast::{
    BooleanOption, Bytes, KeyValue, MultilineStringKind, MultipartParam, OptionKind, Request,
};

use super::shell::Word;
use super::values::{Values, json_string};

const JSON: &str = "application/json";
const XML: &str = "application/xml";
/// The mask judges values by their names, and any value under this one is secret.
const ALWAYS_SECRET: &str = "password";

/// Each a flag with its value.
pub type Options = Vec<(String, Option<Word>)>;

/// `None` for a body spelled in bytes: nothing can tell whether it holds a secret.
pub fn options(request: &Request, directory: &str, values: &mut Values<'_>) -> Option<Options> {
    let mut curl = Curl { options: Vec::new(), directory, values };
    let url = curl.values.text(&request.url);
    curl.add("url", url);
    curl.fields("url-query", request.querystring_params());
    curl.headers(request);
    request.options().iter().for_each(|option| curl.option(&option.kind));

    let before_body = curl.options.len();
    curl.fields("data-urlencode", request.form_params());
    request.multipart_form_data().iter().for_each(|part| curl.part(part));
    if let Some(body) = &request.body {
        let media_type = curl.body(&body.value, body.space0.source_info.start.line)?;
        let is_type =
            |header: &KeyValue| header.key.to_string().eq_ignore_ascii_case("content-type");
        if !request.headers.iter().any(is_type) {
            // With no value, this stops curl from calling the body a form.
            curl.add("header", format!("Content-Type: {media_type}").trim_end().into());
        }
    }
    match (request.method.to_string().as_str(), curl.options.len() > before_body) {
        ("GET", false) | ("POST", true) => {}
        ("HEAD", false) => curl.options.insert(0, ("--head".into(), None)),
        (method, _) => curl.options.insert(0, ("--request".into(), Some(method.into()))),
    }
    Some(curl.options)
}

struct Curl<'a, 'b> {
    options: Options,
    /// The test's own, with a final slash.
    directory: &'a str,
    values: &'a mut Values<'b>,
}

impl Curl<'_, '_> {
    fn add(&mut self, flag: &str, value: Word) {
        self.options.push((format!("--{flag}"), Some(value)));
    }

    fn pair(&mut self, KeyValue { key, value, .. }: &KeyValue) -> (Word, Word) {
        (self.values.text(key), self.values.named(&key.to_string(), value))
    }

    /// curl encodes the value and not the name.
    fn fields(&mut self, flag: &str, fields: &[KeyValue]) {
        for field in fields {
            let (name, value) = self.pair(field);
            let name =
                name.map_text(|it| url::form_urlencoded::byte_serialize(it.as_bytes()).collect());
            self.add(flag, name + "=" + value);
        }
    }

    fn headers(&mut self, request: &Request) {
        for header in &request.headers {
            let (name, value) = self.pair(header);
            let separator = if value.pieces().is_empty() { ";" } else { ": " };
            self.add("header", name + separator + value);
        }
        let cookies = request.cookies().iter().map(|cookie| {
            self.values.text(&cookie.name) + "=" + self.values.named("cookie_secret", &cookie.value)
        });
        if let Some(cookies) = cookies.reduce(|all, cookie| all + "; " + cookie) {
            self.add("cookie", cookies);
        }
        if let Some(KeyValue { key, value, .. }) = request.basic_auth() {
            let user = self.values.text(key) + ":" + self.values.named(ALWAYS_SECRET, value);
            self.add("user", user);
        }
    }

    /// Those that change what is sent or where to. curl has the same names for them.
    fn option(&mut self, kind: &OptionKind) {
        use OptionKind::*;
        match kind {
            Compressed(on)
            | Digest(on)
            | FollowLocation(on)
            | FollowLocationTrusted(on)
            | Http10(on)
            | Http11(on)
            | Http2(on)
            | Http2PriorKnowledge(on)
            | Http3(on)
            | Insecure(on)
            | IpV4(on)
            | IpV6(on)
            | Negotiate(on)
            | NetRc(on)
            | Ntlm(on)
            | PathAsIs(on)
                if *on == BooleanOption::Literal(true) =>
            {
                self.options.push((format!("--{}", kind.identifier()), None));
            }
            AwsSigV4(value)
            | CaCertificate(value)
            | ClientKey(value)
            | ConnectTo(value)
            | Header(value)
            | PinnedPublicKey(value)
            | Proxy(value)
            | Resolve(value)
            | UnixSocket(value) => {
                let value = self.values.text(value);
                self.add(kind.identifier(), value);
            }
            ClientCert(value) | User(value) => {
                let has_password = value.to_string().contains(':');
                let value = self.values.named(if has_password { ALWAYS_SECRET } else { "" }, value);
                self.add(kind.identifier(), value);
            }
            _ => {}
        }
    }

    fn part(&mut self, part: &MultipartParam) {
        match part {
            MultipartParam::Param(field) => {
                let (name, value) = self.pair(field);
                self.add("form-string", name + "=" + value);
            }
            MultipartParam::FilenameParam(file) => {
                let path = Word::from(self.directory) + self.values.text(&file.value.filename);
                let path = path.map_text(|text| text.replace('\\', r"\\").replace('"', "\\\""));
                let name = self.values.text(&file.key).map_text(|text| text.replace('=', "%3D"));
                let mut word = name + "=@\"" + path + "\"";
                if let Some(media_type) = &file.value.content_type {
                    word = word + ";type=" + self.values.text(media_type);
                }
                self.add("form", word);
            }
        }
    }

    /// Returns the media type that Hurl gives such a body.
    fn body(&mut self, body: &Bytes, line: usize) -> Option<&'static str> {
        let values = &mut *self.values;
        let (word, media_type) = match body {
            Bytes::Base64(_) | Bytes::Hex(_) => return None,
            Bytes::File(file) => {
                let word = Word::from("@") + self.directory + values.text(&file.filename);
                self.add("data-binary", word);
                return Some("");
            }
            Bytes::Json(json) => (values.json("", line, json), JSON),
            Bytes::Xml(text) => (values.literal("", text, line), XML),
            Bytes::OnelineString(text) => (values.text(text), ""),
            Bytes::MultilineString(string) => match &string.kind {
                MultilineStringKind::Json(text) => (values.text(text), JSON),
                MultilineStringKind::Xml(text) => (values.text(text), XML),
                MultilineStringKind::Text(text) | MultilineStringKind::Raw(text) => {
                    (values.text(text), "")
                }
                MultilineStringKind::GraphQl(query) => {
                    let mut word = Word::from("{\"query\":")
                        + json_string(values.text(&query.value).trim_end());
                    if let Some(variables) = &query.variables {
                        word = word + ",\"variables\":" + values.json("", line, &variables.value);
                    }
                    (word + "}", JSON)
                }
            },
        };
        self.add("data-raw", word);
        Some(media_type)
    }
}
