//! Splits a multipart body (RFC 2046, 5.1) into its parts, as far as it was captured.

use super::body::text;
use crate::header_parameter;
use crate::{Part, PartContent};

const MOST_PARTS: usize = 10_000;

/// Fields keep their text, so that their secrets are learned, even if it is dropped afterwards.
pub(super) fn parts(body: &[u8], content_type: &str, keep_files: bool) -> Option<Vec<Part>> {
    let boundary =
        header_parameter(content_type, "boundary").filter(|boundary| !boundary.is_empty())?;
    let delimiter = format!("\r\n--{boundary}");
    let first = memchr::memmem::find(body, &delimiter.as_bytes()[2..])?;
    let mut rest = &body[first + delimiter.len() - 2..];
    let mut parts = Vec::new();
    while let Some(section) = rest.strip_prefix(b"\r\n") {
        let end = memchr::memmem::find(section, delimiter.as_bytes());
        let Some(part) = part(&section[..end.unwrap_or(section.len())], end.is_some(), keep_files)
        else {
            break;
        };
        parts.push(part);
        if parts.len() > MOST_PARTS {
            return None;
        }
        rest = end.map_or(&[][..], |end| &section[end + delimiter.len()..]);
    }
    Some(parts)
}

/// Whether the parts are only the named text fields of a form, in which no file was chosen.
pub(super) fn is_plain_form(parts: &[Part]) -> bool {
    parts.iter().all(|part| match part.filename.as_deref() {
        Some(filename) => filename.is_empty() && part.size == 0,
        None => !part.name.is_empty() && matches!(part.content, PartContent::Text(_)),
    })
}

fn part(section: &[u8], whole: bool, keep_files: bool) -> Option<Part> {
    let mut fields = [httparse::EMPTY_HEADER; 16];
    let httparse::Status::Complete((length, fields)) =
        httparse::parse_headers(section, &mut fields).ok()?
    else {
        return None;
    };
    let header = |name: &str| {
        let field = fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(field.value).into_owned())
    };
    let (disposition, content_type) =
        (header("content-disposition").unwrap_or_default(), header("content-type"));
    let filename = header_parameter(&disposition, "filename").map(str::to_owned);
    let bytes = &section[length..];
    let content = if whole && (keep_files || filename.is_none()) {
        text(bytes.to_vec(), content_type.as_deref().unwrap_or_default(), whole)
            .map_or_else(PartContent::Binary, PartContent::Text)
    } else {
        PartContent::Omitted
    };
    let name = header_parameter(&disposition, "name").unwrap_or_default().to_owned();
    Some(Part { name, filename, content_type, size: bytes.len() as u64, content })
}
