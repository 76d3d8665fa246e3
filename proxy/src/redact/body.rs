//! From the bytes on the wire to text that can be scanned, or to a summary of what cannot.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use sha2::{Digest, Sha256};

use super::multipart;
use super::rules::Rules;
use crate::coding::decompress;
use crate::text::own_charset;
use crate::{Body, BodyEnd, Headers, Omission, RawBody, Side};

/// Values of `Content-Encoding` that mean no compression. `aws-chunked` only frames a body.
const UNCOMPRESSED: [&str; 5] = ["", "identity", "none", "utf-8", "aws-chunked"];

/// The body before redaction. `omit` hears each reason why it is less than its whole text.
pub(super) fn read(
    raw: RawBody,
    headers: &Headers,
    side: Side,
    rules: &Rules,
    mut omit: impl FnMut(Omission),
) -> Body {
    match (raw.end, side) {
        (BodyEnd::Complete, _) => {}
        (BodyEnd::Failed, Side::Response) => omit(Omission::BrokenOff),
        _ => omit(Omission::Abandoned),
    }
    let mut missing = |omission| {
        omit(omission);
        Body::Missing { size: raw.size }
    };
    if raw.missing {
        return missing(Omission::NotCaptured);
    }
    // A request that was refused before its body began was sent with none.
    if raw.size == 0 && (raw.end == BodyEnd::Complete || side == Side::Request) {
        return Body::Empty;
    }
    let mut whole =
        raw.end == BodyEnd::Complete && raw.size <= raw.bytes.len().min(rules.window()) as u64;
    let mut bytes = raw.bytes;
    bytes.truncate(rules.window());
    let codings: Vec<_> =
        headers.all("content-encoding").flat_map(|value| value.split(',')).map(str::trim).collect();
    let compresses =
        |coding: &str| !UNCOMPRESSED.iter().any(|own| coding.eq_ignore_ascii_case(own));
    for coding in codings.iter().rev().filter(|coding| !raw.decompressed && compresses(coding)) {
        let Some(decompressed) = decompress(coding, &bytes, rules.window(), whole) else {
            return missing(Omission::Undecodable);
        };
        bytes = decompressed;
        whole &= bytes.len() < rules.window();
    }
    let size = if whole { bytes.len() as u64 } else { raw.size.max(bytes.len() as u64) };
    let over_limit = size > rules.max_body_bytes as u64;
    let cut = !whole || over_limit;
    let wants_upload = rules.keep_uploads && side == Side::Request;

    let content_type = headers.get("content-type").unwrap_or_default();
    if content_type.get(..10).is_some_and(|start| start.eq_ignore_ascii_case("multipart/")) {
        let Some(parts) = multipart::parts(&bytes, content_type, wants_upload && !cut) else {
            return missing(Omission::Undecodable);
        };
        // A form is no upload for being sent this way, as any form with a file input is.
        if side == Side::Response || cut || !multipart::is_plain_form(&parts) {
            omit(Omission::Multipart);
        }
        if wants_upload && over_limit {
            omit(Omission::Cut);
        }
        return Body::Multipart { size, parts, cut };
    }
    match text(
        bytes,
        if raw.transcoded { "text/plain; charset=utf-8" } else { content_type },
        whole,
    ) {
        Ok(text) => {
            if over_limit {
                omit(Omission::Cut);
            }
            Body::Text { text, size, cut }
        }
        Err(bytes) => {
            // A request's digest could be used to guess a password inside it.
            let digest = || {
                if whole {
                    Some(Sha256::digest(&bytes).into())
                } else {
                    raw.sha256.filter(|_| codings.is_empty())
                }
            };
            let sha256 = (side == Side::Response).then(digest).flatten();
            omit(Omission::Binary);
            let is_wanted = wants_upload || (rules.keep_downloads && side == Side::Response);
            if over_limit && (is_wanted || side == Side::Response && sha256.is_none()) {
                omit(Omission::Cut);
            }
            Body::Binary { size, sha256, kept: (is_wanted && !cut).then_some(bytes) }
        }
    }
}

/// The bytes as text, or else back again.
pub(super) fn text(mut bytes: Vec<u8>, content_type: &str, whole: bool) -> Result<String, Vec<u8>> {
    let media_type = content_type.to_ascii_lowercase();
    let declares = |words: &[&str]| words.iter().any(|word| media_type.contains(word));
    let is_textual = declares(&["text/", "json", "xml", "script", "urlencoded", "charset"]);
    if !is_textual && declares(&["image/", "audio/", "video/", "font/", "pdf", "grpc", "protobuf"])
    {
        return Err(bytes);
    }
    let declared = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or_else(|| {
        Encoding::for_label_no_replacement(
            crate::header_parameter(content_type, "charset")?.as_bytes(),
        )
    });
    if declared.is_none_or(Encoding::is_ascii_compatible) && has_control_bytes(&bytes) {
        return Err(bytes);
    }
    let encoding = match declared {
        Some(encoding) if encoding != UTF_8 => encoding,
        _ => {
            let failure = match String::from_utf8(bytes) {
                Ok(text) => return Ok(text),
                Err(failure) => failure,
            };
            let ends_mid_character = !whole && failure.utf8_error().error_len().is_none();
            bytes = failure.into_bytes();
            match (ends_mid_character, is_textual) {
                (true, _) => UTF_8,
                (_, true) => own_charset(&bytes).unwrap_or(WINDOWS_1252),
                _ => return Err(bytes),
            }
        }
    };
    let text = encoding.decode(&bytes).0;
    if has_control_bytes(text.as_bytes()) { Err(bytes) } else { Ok(text.into_owned()) }
}

/// A NUL anywhere, or another control code near the start.
fn has_control_bytes(bytes: &[u8]) -> bool {
    let is_control = |byte: &u8| matches!(byte, 1..=8 | 14..=26 | 28 | 29 | 31);
    memchr::memchr(0, bytes).is_some()
        || bytes.iter().take(256).fold(false, |any, byte| any | is_control(byte))
}
