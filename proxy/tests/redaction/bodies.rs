//! Codings, charsets, uploads and limits.

use std::io::Read;

use entroping_proxy::redact::Rules;
use entroping_proxy::{Body, BodyEnd, Omission, PartContent, RawMessage, Redactor, Side};
use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

use crate::support::*;

const LOGIN: &str = r#"{"city":"Zürich","password":"S3CRET"}"#;
const STORED_LOGIN: &str = r##"{"city":"Zürich","password":"#"}"##;

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(bytes, Compression::fast()))
}

fn coded(coding: &str, bytes: Vec<u8>) -> RawMessage {
    let mut message = message(JSON, bytes);
    message.headers.push("Content-Encoding", coding);
    message
}

#[test]
fn every_content_coding_is_undone() {
    let plain = LOGIN.as_bytes();
    // RFC 7932, 9.2: one uncompressed meta-block, then an empty last one.
    let brotli =
        [&(((plain.len() as u32 - 1) << 4) | 1 << 20).to_le_bytes()[..3], plain, &[3]].concat();
    for (coding, bytes) in [
        ("gzip", gzip(plain)),
        ("deflate", all(ZlibEncoder::new(plain, Compression::fast()))),
        ("Deflate", all(DeflateEncoder::new(plain, Compression::fast()))),
        ("br", brotli),
        ("zstd", zstd::encode_all(plain, 1).unwrap()),
        ("zstd, gzip", gzip(&zstd::encode_all(plain, 1).unwrap())),
    ] {
        assert_eq!(
            outline(response_text(&redactor().store(answering(coded(coding, bytes))))),
            STORED_LOGIN
        );
    }
}

#[test]
fn a_body_that_cannot_be_decoded_is_not_stored() {
    for coding in ["gzip", "compress"] {
        let exchange = redactor().store(sending(coded(coding, LOGIN.into())));
        assert_eq!(exchange.content.request.body, Body::Missing { size: LOGIN.len() as u64 });
        assert_eq!(exchange.call.omissions, [(Side::Request, Omission::Undecodable)]);
    }
}

#[test]
fn charsets_become_utf_8() {
    let latin = encoding_rs::WINDOWS_1252.encode(LOGIN).0;
    let utf_16: Vec<_> = LOGIN.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for (content_type, bytes) in [
        ("application/json; charset=\"ISO-8859-1\"", latin.to_vec()),
        (JSON, latin.to_vec()),
        ("application/json; charset=utf-16be", utf_16.clone()),
        (JSON, [&[0xfe, 0xff], &utf_16[..]].concat()),
    ] {
        assert_eq!(
            outline(response_text(&redactor().store(answering(message(content_type, bytes))))),
            STORED_LOGIN
        );
    }
}

#[test]
fn a_cut_never_splits_a_value() {
    let body = format!(r#"{{"n":12345,"note":"two words","value":"{PHRASE}","name":"password"}}"#);
    for limit in 1..body.len() {
        let mut redactor = Redactor::new(Rules { max_body_bytes: limit, ..Rules::default() });
        let exchange = redactor.store(answering(message(JSON, &body)));
        let text = outline(response_text(&exchange));
        assert!(
            r##"{"n":12345,"note":"two words","value":"#","name":"password"}"##.starts_with(&text),
            "{text}"
        );
        assert!(text.ends_with([',', '{']), "{text}");
        assert_eq!(
            (exchange.call.omissions, exchange.call.doubts),
            (vec![(Side::Response, Omission::Cut)], vec![])
        );
    }
}

#[test]
fn an_interrupted_body_loses_its_unfinished_value() {
    let mut response = message("text/plain", "the key is ghp_Zq7Xw2Lp9Rt4Vb6N");
    response.body.end = BodyEnd::Interrupted;
    assert_eq!(response_text(&redactor().store(answering(response))), "the key is ");
}

#[test]
fn a_bomb_and_deep_nesting_leave_only_a_summary() {
    let bomb = redactor().store(answering(coded(
        "zstd",
        zstd::encode_all(std::io::repeat(b'a').take(256 << 20), 1).unwrap(),
    )));
    assert!(
        matches!(&bomb.content.response.body, Body::Text { text, cut: true, .. } if text.is_empty())
    );
    let deep =
        redactor().store(answering(message(JSON, "[".repeat(5000) + LOGIN + &"]".repeat(5000))));
    assert!(matches!(deep.content.response.body, Body::Missing { .. }));
    assert_eq!(deep.call.omissions, [(Side::Response, Omission::TooDeep)]);
}

#[test]
fn binary_bodies_are_summarised() {
    let exchange = redactor().store(capture(
        "/",
        message("image/gif", b"GIF89a\0"),
        message("image/gif", b"GIF89a\0"),
    ));
    assert_eq!(exchange.content.request.body, Body::Binary { size: 7, sha256: None, kept: None });
    assert!(matches!(
        exchange.content.response.body,
        Body::Binary { size: 7, sha256: Some(_), kept: None }
    ));
}

#[test]
fn uploads_are_kept_only_when_asked_and_never_with_a_secret() {
    let part = |disposition: &str, content: &str| {
        format!("--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{content}\r\n")
    };
    let body = [
        part(r#"name="title""#, "Notes"),
        part(r#"name="password""#, PHRASE),
        part(r#"name="a"; filename="a;b.bin""#, "\0\x01"),
        part(r#"name="b"; filename="b.bin""#, &format!("\0{PHRASE}\0")),
        "--b--\r\n".into(),
    ];
    let parts =
        |keep_uploads| {
            let request = message("multipart/form-data; boundary=b", body.concat());
            let exchange = Redactor::new(Rules { keep_uploads, ..Rules::default() })
                .store(capture("/", request, message("text/plain", PHRASE)));
            assert_hides(&exchange, PHRASE);
            let Body::Multipart { parts, .. } = exchange.content.request.body else {
                panic!("not multipart")
            };
            parts
        };
    let summary = parts(false);
    assert!(summary.iter().all(|part| part.content == PartContent::Omitted));
    assert_eq!(
        (summary.len(), summary[2].filename.as_deref(), summary[2].size),
        (4, Some("a;b.bin"), 2)
    );
    let kept: Vec<_> = parts(true).into_iter().map(|part| part.content).collect();
    assert!(
        matches!(&kept[..], [PartContent::Text(title), PartContent::Text(_), PartContent::Binary(bytes), PartContent::Omitted]
        if title == "Notes" && bytes == b"\0\x01")
    );
}

#[test]
fn a_multipart_form_without_a_file_is_stored_and_redacted_as_any_form_is() {
    let fields = [
        (r#"name="xxxxtitle""#, "Notes", "Notes"),
        (r#"name="password""#, PHRASE, "#"),
        (r#"name="code""#, "481516", "#"),
        (r#"name="name""#, "DB_PASSWORD", "DB_PASSWORD"),
        (r#"name="value""#, "marmalade", "#"),
        (r#"name="photo"; filename="""#, "", ""),
    ];
    let parts = fields.map(|(disposition, content, _)| {
        format!("--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{content}\r\n")
    });
    let request = message("multipart/form-data; boundary=b", parts.concat() + "--b--\r\n");
    let exchange = redactor().store(sending(request));
    assert_eq!(exchange.call.omissions, []);
    let Body::Multipart { parts, .. } = exchange.content.request.body else { panic!("no parts") };
    assert_eq!(parts[0].name, "xxxxtitle");
    let texts = parts.iter().map(|part| match &part.content {
        PartContent::Text(text) => outline(text),
        _ => String::new(),
    });
    assert_eq!(Vec::from_iter(texts), fields.map(|field| field.2));
}
