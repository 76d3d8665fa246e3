//! The request half of an entry.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use super::template::Place;
use super::{Body, Output, Template};

const NOT_IN_URLS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'\\').add(b'`').add(b'{').add(b'|').add(b'}');
/// Hurl encodes the values of a query or form, but sends the names as they are.
const NOT_IN_QUERY_NAMES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'$').remove(b':').remove(b'@');
const NOT_IN_FORM_NAMES: &AsciiSet = &NOT_IN_QUERY_NAMES.remove(b'[').remove(b']');

/// No name may be empty. Names and values of `query` and of forms are given decoded.
#[derive(Default)]
pub struct Request {
    /// See [`Request::can_send`].
    pub method: String,
    /// Percent-encoded already. Hurl does not encode a variable here, as it does in `query`.
    pub url: Template,
    pub headers: Vec<(Template, Template)>,
    pub options: Vec<RequestOption>,
    pub query: Vec<(Template, Template)>,
    pub basic_auth: Option<(Template, Template)>,
    pub cookies: Vec<(Template, Template)>,
    /// Forget every cookie that earlier responses set.
    pub clears_cookies: bool,
    pub body: Body,
}

/// A request as text, which takes a fraction of the memory.
pub struct WrittenRequest {
    pub(super) text: Box<str>,
    pub(super) needs_hurl_8: bool,
}

pub enum RequestOption {
    Delay {
        ms: u64,
    },
    Retry {
        times: u64,
        interval_ms: u64,
    },
    /// Keeps `/../` in the path.
    PathAsIs,
    /// Signs with `basic_auth` as the key's id and secret. It holds `REGION:SERVICE`, if known.
    AwsSignature(Option<String>),
    /// Sends `basic_auth` by the Digest scheme.
    Digest,
}

impl Request {
    /// Hurl has no way to write a method such as `M-SEARCH`.
    pub fn can_send(method: &str) -> bool {
        !method.is_empty() && method != "HTTP" && method.bytes().all(|c| c.is_ascii_uppercase())
    }

    pub fn written(&self) -> WrittenRequest {
        let mut out = Output::default();
        self.write(&mut out);
        WrittenRequest { text: out.text.as_str().into(), needs_hurl_8: out.needs_hurl_8 }
    }

    fn write(&self, out: &mut Output) {
        if self.clears_cookies {
            out.push("# @cookie_storage_clear\n");
        }
        out.text.extend([&self.method, " "]);
        percent_encoded(&self.url, NOT_IN_URLS).write_verbatim(out);
        out.push("\n");
        for (name, value) in &self.headers {
            write_pair(out, name, &on_one_line(value));
        }
        let has_type = self.headers.iter().any(|(name, _)| {
            name.literal().is_some_and(|name| name.eq_ignore_ascii_case("content-type"))
        });
        if matches!(self.body, Body::Json(_)) && !has_type {
            out.push("Content-Type: application/json\n");
        }
        // `[BasicAuth]` knows no other scheme, and no empty user as token logins sometimes have.
        let has_scheme =
            |it: &_| matches!(it, RequestOption::AwsSignature(_) | RequestOption::Digest);
        let (as_option, named) = match &self.basic_auth {
            Some(pair) if pair.0.segments().is_empty() || self.options.iter().any(has_scheme) => {
                (Some(pair), &[][..])
            }
            pair => (None, pair.as_slice()),
        };
        self.write_options(out, as_option);
        write_section(out, "[QueryStringParams]\n", &self.query, |name, value| {
            (percent_encoded(name, NOT_IN_QUERY_NAMES), value.clone())
        });
        write_section(out, "[BasicAuth]\n", named, |user, password| {
            (user.clone(), password.clone())
        });
        write_section(out, "[Cookies]\n", &self.cookies, |name, value| {
            (on_one_line(name), on_one_line(value))
        });
        self.body.write(out);
    }

    fn write_options(&self, out: &mut Output, user: Option<&(Template, Template)>) {
        if !self.options.is_empty() || user.is_some() {
            out.push("[Options]\n");
        }
        if let Some((user, password)) = user {
            let mut pair = user.clone();
            pair.push_text(":");
            pair.append(password);
            write_pair(out, &"user".into(), &pair);
        }
        for option in &self.options {
            out.needs_hurl_8 |= matches!(option, RequestOption::Digest);
            out.push(&match option {
                RequestOption::Delay { ms } => format!("delay: {ms}\n"),
                RequestOption::Retry { times, interval_ms } => {
                    format!("retry: {times}\nretry-interval: {interval_ms}\n")
                }
                RequestOption::PathAsIs => "path-as-is: true\n".into(),
                RequestOption::AwsSignature(None) => "aws-sigv4: aws:amz\n".into(),
                RequestOption::AwsSignature(Some(scope)) => format!("aws-sigv4: aws:amz:{scope}\n"),
                RequestOption::Digest => "digest: true\n".into(),
            });
        }
    }
}

pub(super) fn write_form(out: &mut Output, fields: &[(Template, Template)]) {
    write_section(out, "[FormParams]\n", fields, |name, value| {
        (percent_encoded(name, NOT_IN_FORM_NAMES), value.clone())
    });
}

fn write_section(
    out: &mut Output,
    heading: &str,
    pairs: &[(Template, Template)],
    spell: impl Fn(&Template, &Template) -> (Template, Template),
) {
    if !pairs.is_empty() {
        out.push(heading);
    }
    for (name, value) in pairs {
        let (name, value) = spell(name, value);
        write_pair(out, &name, &value);
    }
}

pub(super) fn write_pair(out: &mut Output, name: &Template, value: &Template) {
    name.write(out, Place::Key);
    out.push(if value.segments().is_empty() { ":" } else { ": " });
    value.write(out, Place::Value);
    out.push("\n");
}

/// Hurl would send an escaped line break, and so start another header.
fn on_one_line(value: &Template) -> Template {
    value.spelled(|text| text.replace(['\r', '\n', '\0'], " "))
}

fn percent_encoded(template: &Template, set: &'static AsciiSet) -> Template {
    template.spelled(|text| utf8_percent_encode(text, set).to_string())
}
