//! Interim responses, trailers, streams, upgrades, and every way that a message can end.

use std::net::Shutdown;

use super::rig::*;
use crate::support::Fixture;

const GET: &str = "GET / HTTP/1.1\nHost: app.test\n\n";
const CHUNKED: &str = "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n";

#[test]
fn trailers_pass_both_ways_without_being_announced() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    let request =
        "PUT / HTTP/1.1\nHost: app.test\nTransfer-Encoding: chunked\n\n1\na\n0\nx-in: 1\n\n";
    client.send(request);
    let mut origin = server.accept();
    origin.gets(request);
    origin.passes(&mut client, &format!("{CHUNKED}4\ndata\n0\ngrpc-status: 0\n\n"));
    client.passes(&mut origin, GET);
    origin.passes(&mut client, OK);
    assert_eq!(recorded(&project, watch)[0]["response"]["content"]["text"], "data");
}

#[test]
fn an_upload_is_told_to_continue_once_or_is_refused_before_it_starts() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    let request = server.forward("PUT", "/") + "Expect: 100-Continue\nContent-Length: 4\n\n";
    client.send(&request);
    let (mut origin, _) = server.request();
    origin.passes(&mut client, "HTTP/1.1 100 Continue\n\n");
    client.passes(&mut origin, "data");
    origin.passes(&mut client, OK);

    // An origin that ignores the expectation causes no stall.
    client.send(&request);
    origin.head();
    client.gets("HTTP/1.1 100 Continue\n\n");
    client.passes(&mut origin, "data");
    origin.passes(&mut client, OK);

    client.send(&request);
    origin.head();
    origin.send("HTTP/1.1 413 Too Large\nContent-Length: 0\nConnection: close\n\n");
    let mut heads = std::iter::repeat_with(|| client.head());
    assert!(heads.find(|head| !head.contains(" 100 ")).unwrap().starts_with("HTTP/1.1 413"));
}

#[test]
fn early_hints_arrive_early_and_the_final_response_is_recorded() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    let hints = "HTTP/1.1 103 Early Hints\nlink: </a.css>\n\n";
    client.send(GET);
    let (mut origin, _) = server.request();
    origin.passes(&mut client, hints);
    origin.passes(&mut client, &format!("{hints}{OK}"));
    assert_eq!(recorded(&project, watch)[0]["response"]["status"], 200);
}

#[test]
fn responses_without_a_body_get_no_framing() {
    let project = Fixture::new();
    let (server, _watch, mut client) = secure_route(&project);
    client.send(GET);
    let (mut origin, _) = server.request();
    for reply in [
        "HTTP/1.1 204 No Content\n\n",
        "HTTP/1.1 304 Not Modified\n\n",
        "HTTP/1.1 304 Not Modified\nContent-Length: 9\nETag: 1\n\n",
        OK,
    ] {
        origin.passes(&mut client, reply);
        client.passes(&mut origin, GET);
    }
}

#[test]
fn an_endless_stream_passes_event_by_event_and_is_stored_at_the_end() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    client.send(GET);
    let (mut origin, _) = server.request();
    origin.passes(&mut client, &CHUNKED.replace("OK\n", "OK\nContent-Type: text/event-stream\n"));
    for _ in 0..3 {
        origin.passes(&mut client, "E\ndata: tick\n\n\n");
    }
    let entries = recorded(&project, watch);
    assert!(entries[0]["response"]["content"]["text"].as_str().unwrap().contains("data: tick"));
}

#[test]
fn a_websocket_with_compression_passes_untouched() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    let upgrade =
        "Connection: Upgrade\nUpgrade: websocket\nSec-WebSocket-Extensions: permessage-deflate\n\n";
    let request = format!("GET /ws HTTP/1.1\nHost: app.test\n{upgrade}");
    client.send(&request);
    let mut origin = server.accept();
    origin.gets(&request);
    // No frame is parsed, so any bytes stand for compressed ones.
    origin.passes(
        &mut client,
        &format!("HTTP/1.1 101 Switching Protocols\n{upgrade}\u{c1}\u{7}first"),
    );
    client.passes(&mut origin, "\u{c1}\u{87}\0up");
    origin.passes(&mut client, "\u{c1}\u{7}\0down");
    assert_eq!(recorded(&project, watch)[0]["response"]["status"], 101);
}

#[test]
fn a_body_that_ends_with_the_connection_is_seen_to_end() {
    let project = Fixture::new();
    let (server, watch, mut client) = secure_route(&project);
    client.send(GET);
    // The origin closes with no TLS `close_notify`, as many do.
    server.request().0.send("HTTP/1.1 200 OK\n\nall of it");
    client.gets("HTTP/1.1 200 OK\ntransfer-encoding: chunked\n\n9\nall of it\n0\n\n");
    assert_eq!(recorded(&project, watch)[0]["response"]["content"]["text"], "all of it");
}

#[test]
fn an_http_1_0_client_never_gets_chunks() {
    let project = Fixture::new();
    let (server, _watch, mut client) = secure_route(&project);
    client.send("GET / HTTP/1.0\n\n");
    server.request().0.send(&format!("{CHUNKED}4\ndata\n0\nx-sum: 1\n\n"));
    assert_eq!(client.rest(), "HTTP/1.0 200 OK\n\ndata");
}

#[test]
fn a_body_that_breaks_off_breaks_off_for_the_client_too() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    client.send(GET);
    let partial = format!("{CHUNKED}4\ndata\n");
    server.request().0.send(&partial);
    assert_eq!(client.rest(), partial);
}

#[test]
fn a_client_that_has_finished_sending_is_still_answered() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    client.send(GET);
    client.tcp.shutdown(Shutdown::Write).unwrap();
    server.request().0.send(OK);
    assert_eq!(client.rest(), OK);
}

#[test]
fn a_client_that_leaves_ends_its_request_at_the_origin() {
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    client.send(GET);
    let (mut origin, _) = server.request();
    drop(client);
    assert_eq!(origin.rest(), "");
    assert_eq!(recorded(&project, watch).len(), 1);
}

#[test]
fn when_an_origin_closes_a_kept_connection_only_a_get_is_sent_again() {
    let project = Fixture::new();
    let (server, _watch, mut client) = plain_route(&project);
    client.send(GET);
    let (mut first, _) = server.request();
    first.passes(&mut client, OK);
    client.send(GET);
    first.head();
    drop(first);
    let (mut second, _) = server.request();
    second.passes(&mut client, OK);

    client.send("POST /pay HTTP/1.1\nHost: app.test\nContent-Length: 0\n\n");
    second.head();
    drop(second);
    assert_eq!(client.rest(), "");
    server.has_no_new_connection();
}
