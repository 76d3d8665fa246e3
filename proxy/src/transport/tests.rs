//! The limits, at sizes that the command line does not offer.

use entroping_certs::{Authority, Roots};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

impl Observer for Counts {
    fn counts(&self) -> &Counts {
        self
    }

    fn certificate_rejected(&self, _: &str) {}

    fn origin_failed(&self, _: &Origin, _: &Fault) {}
}

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A proxy, and its target.
async fn start(limits: Limits) -> (SocketAddr, TcpListener) {
    let ((listener, address), (origin, target)) = (listen().await, listen().await);
    let tls = Roots::load(&[]).unwrap().client_config(None).unwrap();
    let settings = Settings {
        scope: Scope::new(format!("http://{target}").parse().ok(), vec![], vec![]).unwrap(),
        rules: Rules::default(),
        leaves: Leaves::new(
            Authority::open_or_create(tempfile::tempdir().unwrap().path()).unwrap(),
        ),
        upstream: Upstream { tls_in_scope: tls.clone(), tls_elsewhere: tls, proxy: None },
        limits,
        observer: Arc::new(Counts::default()),
    };
    tokio::spawn(Proxy::new(settings, address).unwrap().0.serve(listener));
    (address, origin)
}

async fn send(proxy: SocketAddr, bytes: &[u8]) -> TcpStream {
    let mut client = TcpStream::connect(proxy).await.unwrap();
    client.write_all(bytes).await.unwrap();
    client
}

async fn until_closed(mut client: TcpStream) -> String {
    let mut text = String::new();
    let read = tokio::time::timeout(Duration::from_secs(30), client.read_to_string(&mut text));
    read.await.unwrap().unwrap();
    text
}

#[tokio::test]
async fn idle_connections_are_closed_but_a_slow_response_is_not_idleness() {
    let (proxy, origin) = start(Limits { connections: 8, idle: Duration::from_millis(100) }).await;
    let waiting = send(proxy, b"GET / HTTP/1.1\r\n\r\n").await;
    let (mut slow, _) = origin.accept().await.unwrap();
    for unfinished in [&b""[..], b"GET / HTTP/1.1\r\nX-Slow: ", b"\x16\x03\x01"] {
        assert_eq!(until_closed(send(proxy, unfinished).await).await, "");
    }
    slow.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
    assert!(until_closed(waiting).await.starts_with("HTTP/1.1 204"));
}

#[tokio::test]
async fn past_the_connection_limit_a_client_waits_its_turn() {
    let (proxy, origin) = start(Limits { connections: 1, idle: Duration::from_millis(100) }).await;
    let first = send(proxy, b"").await;
    let _second = send(proxy, b"GET / HTTP/1.1\r\n\r\n").await;
    origin.accept().await.unwrap();
    let already_closed = first.into_std().unwrap().peek(&mut [0]);
    assert_eq!(already_closed.unwrap(), 0);
}
