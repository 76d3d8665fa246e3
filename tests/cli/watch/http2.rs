//! HTTP/2 on either side, and what changes where the two sides differ.

use std::convert::Infallible;
use std::io::Read;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::Incoming;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::pki;
use super::rig::*;
use crate::support::Fixture;

/// Speaks only HTTP/2. Answers with the request's URL, no length, and a trailer.
fn grpc_origin(runtime: &Runtime, tls: Option<rustls::ServerConfig>) -> SocketAddr {
    let acceptor = tls.map(|mut tls| {
        tls.alpn_protocols = vec![b"h2".into()];
        TlsAcceptor::from(Arc::new(tls))
    });
    let service = hyper::service::service_fn(async |request: Request<Incoming>| {
        let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
        let body = Full::<Bytes>::from(request.uri().to_string()).map_frame(|frame| frame);
        Ok::<_, Infallible>(Response::new(body.with_trailers(async { Some(Ok(trailers)) })))
    });
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((tcp, _)) = listener.accept().await {
            let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            server.auto_date_header(false);
            match &acceptor {
                None => drop(tokio::spawn(server.serve_connection(TokioIo::new(tcp), service))),
                Some(acceptor) => {
                    drop(acceptor.accept(tcp).await.map(|tls| {
                        tokio::spawn(server.serve_connection(TokioIo::new(tls), service))
                    }))
                }
            }
        }
    });
    address
}

/// With prior knowledge, as gRPC clients do in the clear.
async fn send(
    proxy: SocketAddr,
    request: Request<Empty<Bytes>>,
) -> hyper::Result<Response<Incoming>> {
    let stream = TokioIo::new(TcpStream::connect(proxy).await.unwrap());
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    sender.send_request(request).await
}

/// Gives the body and the trailers.
async fn call(proxy: SocketAddr, request: Request<Empty<Bytes>>) -> (Bytes, Option<HeaderMap>) {
    let body = send(proxy, request).await.unwrap().collect().await.unwrap();
    let trailers = body.trailers().cloned();
    (body.to_bytes(), trailers)
}

#[test]
fn a_grpc_call_keeps_its_trailers() {
    let (project, runtime) = (Fixture::new(), Runtime::new().unwrap());
    let target = format!("http://{}", grpc_origin(&runtime, None));
    let watch = project.watch(&format!("--target {target}"));
    let request = Request::post(watch.url() + "/Shop/Buy").body(Empty::new()).unwrap();
    let (body, trailers) = runtime.block_on(call(watch.address, request));
    assert_eq!(body, format!("{target}/Shop/Buy"));
    assert_eq!(trailers.unwrap()["grpc-status"], "0");
    assert_eq!(recorded(&project, watch)[0]["request"]["httpVersion"], "HTTP/2");
}

#[test]
fn a_request_turned_away_by_a_retiring_origin_may_be_sent_again() {
    const SETTINGS: &str = "\0\0\0\x04\0\0\0\0\0";
    const GOAWAY_BEFORE_ANY_STREAM: &str = "\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let (project, runtime) = (Fixture::new(), Runtime::new().unwrap());
    let (server, watch, _) = plain_route(&project);
    let request = Request::post(watch.url()).body(Empty::new());
    let answer = runtime.spawn(send(watch.address, request.unwrap()));
    let (mut origin, _) = server.request();
    origin.gets("SM\n\n");
    let (mut frame, headers) = ([0; 9], 1);
    while frame[3] != headers {
        origin.stream.read_exact(&mut frame).unwrap();
        origin.stream.read_exact(&mut vec![0; frame[2].into()]).unwrap();
    }
    origin.send(&[SETTINGS, GOAWAY_BEFORE_ANY_STREAM].concat());
    let error = runtime.block_on(answer).unwrap().unwrap_err();
    assert!(format!("{error:?}").contains("REFUSED_STREAM"), "{error:?}");
}

#[test]
fn split_cookies_are_joined_for_an_http_1_origin() {
    let (project, runtime) = (Fixture::new(), Runtime::new().unwrap());
    let (server, watch, _) = secure_route(&project);
    let request = Request::get(watch.url()).header("cookie", "a=1").header("cookie", "b=2");
    let answer = runtime.spawn(call(watch.address, request.body(Empty::new()).unwrap()));
    let (mut origin, head) = server.request();
    assert_eq!(head, format!("GET / HTTP/1.1\nhost: {}\ncookie: a=1; b=2\n\n", server.address));
    origin.send(
        "HTTP/1.1 200 OK\nConnection: keep-alive\nTransfer-Encoding: chunked\n\n2\nok\n0\n\n",
    );
    assert_eq!(runtime.block_on(answer).unwrap().0, "ok");
    assert_eq!(header(&recorded(&project, watch)[0]["request"], "cookie").len(), 1);
}

#[test]
fn an_http_2_reply_with_no_length_is_chunked_for_an_http_1_client() {
    let (project, runtime) = (Fixture::new(), Runtime::new().unwrap());
    let origin = grpc_origin(&runtime, Some(pki::origin(&project)));
    let watch = project.watch("--scope-host 127.0.0.1 --upstream-ca origin-ca.pem");
    let mut client = Peer::tunnel(&watch, origin).tls(pki::trusting(&project.ca()), "127.0.0.1");
    client.send("GET /a HTTP/1.1\nHost: app.test\n\n");
    client.gets("HTTP/1.1 200 OK\ntransfer-encoding: chunked\n\n12\nhttps://app.test/a\n0\ngrpc-status: 0\n\n");
}

#[test]
fn a_client_that_offers_both_versions_gets_the_origins_choice() {
    let (project, runtime) = (Fixture::new(), Runtime::new().unwrap());
    let tls = pki::origin(&project);
    let (modern, older) = (grpc_origin(&runtime, Some(tls.clone())), Server::secure(tls));
    older.always(OK);
    let watch = project.watch("--scope-host 127.0.0.1 --upstream-ca origin-ca.pem");
    for (origin, version) in [(modern, "version 2."), (older.address, "version 1.1.")] {
        let url = format!("https://{origin}/");
        watch.curl(&["--http2", "-w", " version %{http_version}.", &url]).succeeds().says(version);
    }
}
