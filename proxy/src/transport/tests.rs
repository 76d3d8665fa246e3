//! The limits, at sizes that the command line does not offer.

use entroping_certs::{Authority, Roots};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::tap::{Backlog, QUEUED_BYTES};

impl Observer for Counts {
    fn counts(&self) -> &Counts {
        self
    }

    fn certificate_rejected(&self, _: &str) {}

    fn origin_failed(&self, _: &Origin, _: &RelayError) {}
}

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A proxy, and its target.
async fn start(limits: Limits) -> (SocketAddr, TcpListener) {
    let (proxy, listener, origin) = build(limits).await;
    let address = listener.local_addr().unwrap();
    tokio::spawn(proxy.serve(listener));
    (address, origin)
}

async fn build(limits: Limits) -> (Proxy, TcpListener, TcpListener) {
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
    (Proxy::new(settings, address).unwrap().0, listener, origin)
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

/// The proxy shares this thread, so it cannot read between the request and its end.
#[tokio::test]
async fn a_request_that_arrives_together_with_the_end_of_sending_is_answered() {
    let (proxy, origin) = start(Limits::default()).await;
    tokio::spawn(async move {
        let (mut server, _) = origin.accept().await.unwrap();
        assert!(server.read(&mut [0; 1024]).await.unwrap() > 0);
        server.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
    });
    let mut client = send(proxy, b"").await;
    tokio::time::sleep(Duration::from_millis(50)).await;
    client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    client.shutdown().await.unwrap();
    assert!(until_closed(client).await.starts_with("HTTP/1.1 204"));
}

#[tokio::test]
async fn open_exchanges_add_nothing_to_a_full_queue() {
    const SIZE: usize = QUEUED_BYTES / 2;
    let (mut proxy, listener, origin) = build(Limits::default()).await;
    let (address, backlog) = (listener.local_addr().unwrap(), Arc::<Backlog>::default());
    let (queue, captures) = std::sync::mpsc::channel();
    proxy.recorder = Arc::new(Recorder::new(SIZE, queue, backlog.clone()));
    tokio::spawn(proxy.serve(listener));

    let mut open = Vec::new();
    for _ in 0..8 {
        let mut client = send(address, b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n").await;
        let (mut server, _) = origin.accept().await.unwrap();
        assert!(server.read(&mut [0; 1024]).await.unwrap() > 0);
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {SIZE}\r\n\r\n");
        server.write_all(head.as_bytes()).await.unwrap();
        client.read_u8().await.unwrap();
        open.push((client, server));
    }
    let mut downloads = tokio::task::JoinSet::new();
    for (client, mut server) in open {
        tokio::spawn(async move { server.write_all(&vec![b'x'; SIZE]).await });
        downloads.spawn(until_closed(client));
    }
    // Two of these fill the queue, and no more finish until the redactor has taken those.
    for _ in 0..4 {
        for _ in 0..2 {
            assert!(downloads.join_next().await.unwrap().unwrap().len() > SIZE);
        }
        let third = tokio::time::timeout(Duration::from_millis(50), downloads.join_next()).await;
        assert!(!matches!(third, Ok(Some(_))));
        assert_eq!(captures.try_iter().map(|capture| backlog.remove(&capture)).count(), 2);
    }
}
