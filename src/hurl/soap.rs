//! SOAP answers with status 500 when the client is at fault too (SOAP 1.1, section 6.2).

use std::sync::LazyLock;

use hurl_core::ast::{
    Assert, Bytes, Entry, MultilineStringKind, PredicateFuncValue, PredicateValue, QueryValue,
    StatusValue,
};
use regex::Regex;

use super::Assertion;

const CODE: &str = "//*[local-name()='Fault']/*[local-name()='faultcode' or local-name()='Code']";
/// No code at all, `Server`, `Receiver`, or one such as `app:InternalError`.
const BLAMES_SERVER: &str = "(?i)^$|(^|:)[^.:]*(server|receiver|internal)[^:]*$";

/// Holds if the fault's code blames the client: `Client` in SOAP 1.1, `Sender` in SOAP 1.2, or one
/// of WS-Security's codes for refused credentials.
static IS_CLIENT_FAULT: LazyLock<Assertion> = LazyLock::new(|| {
    on_code("matches", "^([^: ]+:)?(Client|Sender|FailedAuthentication|InvalidSecurity)")
});
static IS_NO_SERVER_FAULT: LazyLock<Assertion> =
    LazyLock::new(|| on_code("not matches", BLAMES_SERVER));

/// What the response must prove, if the entry expects a fault. A code of the application's own says
/// nothing of who is at fault, so it passes only where the test names it.
pub(super) fn proof_of_fault(entry: &Entry) -> Option<&'static Assertion> {
    let asserts = entry.response.as_ref().filter(|_| expects_fault(entry))?.asserts();
    Some(if asserts.iter().any(names_own_code) { &IS_NO_SERVER_FAULT } else { &IS_CLIENT_FAULT })
}

fn on_code(predicate: &str, pattern: &str) -> Assertion {
    let text = format!(r#"xpath "normalize-space({CODE})" {predicate} "{pattern}""#);
    Assertion::parse(&text, true).expect("valid")
}

fn names_own_code(Assert { query, predicate, .. }: &Assert) -> bool {
    static SERVER: LazyLock<Regex> = LazyLock::new(|| Regex::new(BLAMES_SERVER).expect("valid"));
    matches!(&query.value, QueryValue::Xpath { expr, .. } if expr.to_string().contains("faultcode"))
        && !predicate.not
        && matches!(&predicate.predicate_func.value,
            PredicateFuncValue::Equal { value: PredicateValue::String(code), .. }
                if !SERVER.is_match(&code.to_string()))
}

/// Whether the entry sends XML, and its status line is `HTTP 500`.
fn expects_fault(Entry { request, response }: &Entry) -> bool {
    let has_xml_body = || match request.body.as_ref().map(|body| &body.value) {
        Some(Bytes::Xml(_)) => true,
        Some(Bytes::MultilineString(text)) => matches!(text.kind, MultilineStringKind::Xml(_)),
        _ => false,
    };
    let has_xml_header = || {
        request.headers.iter().any(|header| match &*header.key.to_string().to_lowercase() {
            "content-type" => header.value.to_string().contains("xml"),
            name => name == "soapaction",
        })
    };
    response.as_ref().is_some_and(|response| response.status.value == StatusValue::Specific(500))
        && (has_xml_body() || has_xml_header())
}
