//! Start lines and headers arrive as they were sent.

use super::rig::*;
use crate::support::Fixture;

#[test]
fn headers_keep_their_spelling_and_order_and_nothing_is_added() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    let request =
        "GET /a HTTP/1.1\nzeta: 1\nHost: app.test\nX-MiXed: 1\nConnection: keep-alive\n\n";
    client.send(request);
    let (mut origin, head) = server.request();
    assert_eq!(head, request);
    origin.passes(&mut client, "HTTP/1.1 200 Fine\ncontent-LENGTH: 0\nX-MiXed: 1\nalpha: 2\n\n");
    assert_eq!(urls(&recorded(&project, watch)), [server.url() + "/a"]);
}

#[test]
fn a_repeated_header_keeps_its_values_apart_and_in_order() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    client.send(&(server.forward("GET", "/") + "A: 1\nB: 2\nA: 3\n\n"));
    let (mut origin, head) = server.request();
    assert!(head.ends_with("\nA: 1\nA: 3\nB: 2\n\n"), "{head}");
    origin.passes(
        &mut client,
        "HTTP/1.1 204 No Content\nSet-Cookie: a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT\nSet-Cookie: b=2\n\n",
    );
    let entries = recorded(&project, watch);
    let cookies = header(&entries[0]["response"], "set-cookie");
    assert!(matches!(cookies[..], [first, _] if first.ends_with("Wed, 21 Oct 2099 07:28:00 GMT")));
}

#[test]
fn the_request_target_passes_byte_for_byte() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    let path = "/a/../%7e//b?f=x|y&j={a}&&";
    client.send(&(server.forward("GET", path) + "\n"));
    assert!(server.request().1.starts_with(&format!("GET {path} HTTP/1.1\n")));
    assert_eq!(urls(&recorded(&project, watch)), [server.url() + path]);
}

#[test]
fn quotes_and_angle_brackets_in_a_target_pass_too() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    let line = "POST /<a>`?where={\"é\":1}&b>2 HTTP/1.1\n";
    let request = format!("{line}Host: app.test\nContent-Length: {}\n\n", line.len() + 1);
    client.send(&request);
    let mut origin = server.accept();
    for _ in 0..2 {
        origin.gets(&request);
        // A body that looks like a request line is only a body.
        client.passes(&mut origin, line);
        origin.passes(&mut client, OK);
        client.send(&request);
    }
    let stored = server.url() + "/%3Ca%3E%60?where={%22é%22:1}&b%3E2";
    assert_eq!(urls(&recorded(&project, watch))[0], stored);
}

#[test]
fn what_was_meant_for_the_proxy_goes_no_further() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    let address = server.address;
    client.send(&format!(
        "GET http://me:S3CRET@{address}?q HTTP/1.1\nHost: {address}\nProxy-Connection: keep-alive\n\
         Proxy-Authorization: Basic eDp5\nA: 1\nUpgrade: h2c\nHTTP2-Settings: AA\n\
         Connection: Upgrade, HTTP2-Settings\nB: 2\n\n"
    ));
    assert_eq!(server.request().1, format!("GET /?q HTTP/1.1\nHost: {address}\nA: 1\nB: 2\n\n"));
    assert_eq!(urls(&recorded(&project, watch)), [server.url() + "/?q"]);
}

#[test]
fn large_heads_pass_up_to_the_limit() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    let fields =
        |count| (0..count).map(|number| format!("x-{number}: {number:0200}\n")).collect::<String>();
    client.send(&format!("{}{}\n", server.forward("GET", "/"), fields(900)));
    let (mut origin, head) = server.request();
    assert!(head.contains(&fields(900)));
    origin.passes(&mut client, OK);
    client.send(&format!("{}{}\n", server.forward("GET", "/"), "x: 1\n".repeat(1001)));
    assert!(client.head().starts_with("HTTP/1.1 431"));
}

#[test]
fn a_secret_in_a_response_is_known_by_the_next_request() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    client.send(&(server.forward("GET", "/login") + "\n"));
    let (mut origin, _) = server.request();
    let json = "HTTP/1.1 200 OK\nContent-Type: application/json\nContent-Length: 27\n\n";
    origin.passes(&mut client, &format!(r#"{json}{{"token":"plainwordsecret"}}"#));
    client.send(&(server.forward("GET", "/next?q=plainwordsecret") + "\n"));
    assert!(origin.head().contains("q=plainwordsecret"));
    origin.passes(&mut client, OK);
    let entries = recorded(&project, watch);
    assert!(urls(&entries)[1].contains("/next?q=~REDACTED"), "{entries:?}");
}
