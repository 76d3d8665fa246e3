//! A gate's assert: exactly one line of Hurl, and what it looks at.

use std::collections::BTreeSet;

use hurl_core::ast::visit::Visitor;
use hurl_core::ast::{Assert, CertificateAttributeName, FilterValue, QueryValue};

use super::Request;
use super::syntax::{self, Mentions, SyntaxError};
use crate::artifact::policy::Exception;

#[derive(Clone)]
pub struct Assertion {
    pub text: String,
    /// Variables in `{{…}}`.
    pub uses: BTreeSet<String>,
    pub except: Option<Exception>,
    pub(super) subject: Subject,
    /// The filters and the predicate: what follows the subject.
    pub(super) test: String,
    pub(super) names_files: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Subject {
    Status,
    Duration,
    Url,
    Version,
    Ip,
    RedirectCount,
    Header(String),
    /// By its key in Hurl's JSON.
    Certificate(&'static str),
    Variable(String),
    /// A cookie, or a header whose name is a variable.
    Headers,
    Body,
    /// Only Hurl itself, during the request, can judge it.
    Live,
}

impl Assertion {
    /// An assert that is not `blocking` is judged after the request, from a record of the response.
    pub fn parse(text: &str, blocking: bool) -> Result<Self, SyntaxError> {
        let refuse = |message: &str| SyntaxError { line: 1, column: 1, message: message.into() };
        let not_an_assert = || refuse("write one assert on one line, such as `status < 500`");
        if text.contains(|c: char| c.is_control() && c != '\t') {
            return Err(not_an_assert());
        }
        let response = syntax::parse_response("[Asserts]", text)
            .map_err(|error| if error.column > 1 { error } else { not_an_assert() })?;
        let [assert] = response.as_ref().map_or(&[][..], |response| response.asserts()) else {
            return Err(not_an_assert());
        };
        let mut mentions = Mentions::default();
        mentions.visit_assert(assert);
        let (subject, end) = Subject::of(assert);
        if !blocking && (subject == Subject::Live || !mentions.files.is_empty()) {
            return Err(refuse(
                "only a `block` gate can read a file, or more of `redirects` than its `count`",
            ));
        }
        Ok(Self {
            text: text.into(),
            uses: mentions.used,
            except: None,
            subject,
            test: text.chars().skip(end - 1).collect(),
            names_files: !mentions.files.is_empty(),
        })
    }

    /// Where its exception may apply, the response must prove that it is that exception instead.
    pub(super) fn for_request(&self, request: &Request) -> &Self {
        match self.except {
            Some(Exception::SoapClientFault) => request.proof_of_fault.unwrap_or(self),
            None => self,
        }
    }
}

impl Subject {
    /// With the column at which it ends.
    pub(super) fn of(assert: &Assert) -> (Self, usize) {
        let subject = match &assert.query.value {
            QueryValue::Status => Self::Status,
            QueryValue::Duration => Self::Duration,
            QueryValue::Url => Self::Url,
            QueryValue::Version => Self::Version,
            QueryValue::Ip => Self::Ip,
            QueryValue::Header { name, .. } if !name.to_string().contains("{{") => {
                Self::Header(name.to_string())
            }
            QueryValue::Header { .. } | QueryValue::Cookie { .. } => Self::Headers,
            QueryValue::Variable { name, .. } => Self::Variable(name.to_string()),
            QueryValue::Certificate { attribute_name, .. } => {
                Self::Certificate(match attribute_name {
                    CertificateAttributeName::Subject => "subject",
                    CertificateAttributeName::Issuer => "issuer",
                    CertificateAttributeName::StartDate => "start_date",
                    CertificateAttributeName::ExpireDate => "expire_date",
                    CertificateAttributeName::SerialNumber => "serial_number",
                    CertificateAttributeName::SubjectAltName => "subject_alt_name",
                    CertificateAttributeName::Value => "value",
                })
            }
            QueryValue::Redirects => match assert.filters.first() {
                Some((_, filter)) if filter.value == FilterValue::Count => {
                    return (Self::RedirectCount, filter.source_info.end.column);
                }
                _ => Self::Live,
            },
            QueryValue::Body
            | QueryValue::Bytes
            | QueryValue::RawBytes
            | QueryValue::Jsonpath { .. }
            | QueryValue::Xpath { .. }
            | QueryValue::Regex { .. }
            | QueryValue::Sha256
            | QueryValue::Md5 => Self::Body,
        };
        (subject, assert.query.source_info.end.column)
    }
}
