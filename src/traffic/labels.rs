//! The counts-only names under which reports and manifests describe redaction.

use entroping_proxy::{Category, Omission, Place, Side, Tally};

/// Such as `request authorization header`.
pub fn redaction_label(tally: &Tally) -> String {
    use Category::*;
    let side = side_label(tally.side);
    let kind = match (tally.place, tally.category) {
        (_, ApiKey) => "API key",
        (Place::Header, Csrf) => "CSRF",
        (Place::Header | Place::BodyField, Authorization | Cookie)
        | (Place::BodyField, Password | Session | Token | Secret) => tally.category.label(),
        (Place::BodyField, Csrf) => "token",
        (Place::Header | Place::Url, Token | Session | Csrf | Authorization) => "token-like",
        _ => "redacted",
    };
    match tally.place {
        Place::Url => format!("{kind} query parameter"),
        Place::Header => format!("{side} {kind} header"),
        Place::BodyField => format!("{side} {kind} body field"),
        Place::BodyText => format!("{side} text body redaction"),
    }
}

/// Such as `response binary body metadata`.
pub fn omission_label(side: Side, omission: Omission) -> String {
    let what = match omission {
        Omission::Cut => "truncated body summary",
        Omission::Binary => "binary body metadata",
        Omission::Multipart => "multipart body summary",
        Omission::NotCaptured => "uncaptured body summary",
        Omission::Undecodable => "undecodable body summary",
        Omission::TooDeep => "deeply nested body summary",
    };
    format!("{} {what}", side_label(side))
}

pub fn side_label(side: Side) -> &'static str {
    match side {
        Side::Request => "request",
        Side::Response => "response",
    }
}
