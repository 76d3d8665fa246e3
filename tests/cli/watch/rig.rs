//! Both ends of a connection as raw sockets, played in turn by the test, so nothing tidies a byte.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::pki;
use crate::support::{Fixture, PATIENCE, Watch};

pub const OK: &str = "HTTP/1.1 200 OK\nContent-Length: 2\n\nok";

pub trait Socket: Read + Write + Send {}
impl<T: Read + Write + Send> Socket for T {}

/// In the text of its methods, `\n` stands for CRLF.
pub struct Peer {
    pub stream: BufReader<Box<dyn Socket>>,
    pub tcp: TcpStream,
}

pub struct Server {
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    pub address: SocketAddr,
}

impl Peer {
    pub fn dial(address: SocketAddr) -> Self {
        Self::over(TcpStream::connect(address).unwrap())
    }

    /// A `CONNECT` that has been accepted.
    #[track_caller]
    pub fn tunnel(watch: &Watch, to: impl std::fmt::Display) -> Self {
        let mut peer = Self::dial(watch.address);
        peer.send(&format!("CONNECT {to} HTTP/1.1\nHost: {to}\n\n"));
        peer.gets("HTTP/1.1 200 OK\n\n");
        peer
    }

    /// An intercepted tunnel to `server`.
    pub fn https(project: &Fixture, watch: &Watch, server: &Server) -> Self {
        Self::tunnel(watch, server.address).tls(pki::trusting(&project.ca()), "127.0.0.1")
    }

    pub fn tls(self, config: ClientConfig, name: &str) -> Self {
        let connection = ClientConnection::new(config.into(), name.to_owned().try_into().unwrap());
        let stream = StreamOwned::new(connection.unwrap(), self.stream.into_inner());
        Self { stream: BufReader::new(Box::new(stream)), tcp: self.tcp }
    }

    fn over(tcp: TcpStream) -> Self {
        tcp.set_read_timeout(Some(PATIENCE)).unwrap();
        tcp.set_nodelay(true).unwrap();
        Self { stream: BufReader::new(Box::new(tcp.try_clone().unwrap())), tcp }
    }

    #[track_caller]
    pub fn send(&mut self, text: &str) {
        self.try_send(text).unwrap();
    }

    pub fn try_send(&mut self, text: &str) -> io::Result<()> {
        self.stream.get_mut().write_all(text.replace('\n', "\r\n").as_bytes())?;
        self.stream.get_mut().flush()
    }

    /// Reads exactly this.
    #[track_caller]
    pub fn gets(&mut self, text: &str) {
        let (wanted, mut got) = (text.replace('\n', "\r\n"), Vec::new());
        let outcome = self.stream.by_ref().take(wanted.len() as u64).read_to_end(&mut got);
        assert_eq!(String::from_utf8_lossy(&got), wanted, "{outcome:?}");
    }

    /// Sends `text`, which must arrive at `other` unchanged.
    #[track_caller]
    pub fn passes(&mut self, other: &mut Self, text: &str) {
        self.send(text);
        other.gets(text);
    }

    /// Up to an empty line, or what came before the connection ended.
    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") && self.stream.read_line(&mut head).unwrap_or(0) > 0 {}
        head.replace("\r\n", "\n")
    }

    /// All that comes before a clean close.
    #[track_caller]
    pub fn rest(&mut self) -> String {
        io::read_to_string(&mut self.stream).unwrap().replace("\r\n", "\n")
    }

    /// Reads a response that the proxy made itself.
    #[track_caller]
    pub fn is_refused(&mut self, status: u16, advice: &str) {
        let (head, mut text) = (self.head(), String::new());
        assert!(head.starts_with(&format!("HTTP/1.1 {status}")), "{head}");
        self.stream.read_line(&mut text).unwrap();
        assert!(text.contains(advice), "{text}");
    }
}

impl Server {
    pub fn plain() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub fn secure(tls: ServerConfig) -> Self {
        Self { tls: Some(tls.into()), ..Self::plain() }
    }

    pub fn on(listener: TcpListener) -> Self {
        Self { address: listener.local_addr().unwrap(), listener, tls: None }
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    #[track_caller]
    pub fn accept(&self) -> Peer {
        let (listener, (sender, accepted)) =
            (self.listener.try_clone(), std::sync::mpsc::channel());
        thread::spawn(move || sender.send(listener.unwrap().accept().unwrap().0));
        self.wrap(accepted.recv_timeout(PATIENCE).expect("no connection came"))
    }

    fn wrap(&self, tcp: TcpStream) -> Peer {
        let mut peer = Peer::over(tcp);
        if let Some(tls) = &self.tls {
            let connection = ServerConnection::new(tls.clone()).unwrap();
            peer.stream =
                BufReader::new(Box::new(StreamOwned::new(connection, peer.stream.into_inner())));
        }
        peer
    }

    /// The connection on which a request comes, and its head.
    #[track_caller]
    pub fn request(&self) -> (Peer, String) {
        let mut peer = self.accept();
        let head = peer.head();
        (peer, head)
    }

    /// Answers every request that has no body with `reply`, from now on.
    pub fn always(&self, reply: &'static str) {
        let server =
            Self { listener: self.listener.try_clone().unwrap(), tls: self.tls.clone(), ..*self };
        thread::spawn(move || {
            for tcp in server.listener.incoming().flatten() {
                let mut peer = server.wrap(tcp);
                thread::spawn(
                    move || while !peer.head().is_empty() && peer.try_send(reply).is_ok() {},
                );
            }
        });
    }

    #[track_caller]
    pub fn has_no_new_connection(&self) {
        self.listener.set_nonblocking(true).unwrap();
        assert!(self.listener.accept().is_err());
        self.listener.set_nonblocking(false).unwrap();
    }

    /// A request for `path` as a forward proxy's client sends it, up to the end of `Host`.
    pub fn forward(&self, method: &str, path: &str) -> String {
        format!("{method} {}{path} HTTP/1.1\nHost: {}\n", self.url(), self.address)
    }
}

/// A plain target, a recorder for it, and a client of that.
pub fn plain_route(project: &Fixture) -> (Server, Watch<'_>, Peer) {
    let server = Server::plain();
    let watch = project.watch(&format!("--target {}", server.url()));
    let client = Peer::dial(watch.address);
    (server, watch, client)
}

/// The same over HTTPS, with the client inside an intercepted tunnel.
pub fn secure_route(project: &Fixture) -> (Server, Watch<'_>, Peer) {
    let server = Server::secure(pki::origin(project));
    let watch = project.watch(&format!("--target {} --upstream-ca origin-ca.pem", server.url()));
    let client = Peer::https(project, &watch, &server);
    (server, watch, client)
}

/// Stops `watch`, and gives the HAR entries of what it stored.
#[track_caller]
pub fn recorded(project: &Fixture, watch: Watch) -> Vec<Value> {
    watch.stop().succeeds();
    stored(project)
}

#[track_caller]
pub fn stored(project: &Fixture) -> Vec<Value> {
    let har = project.run("map --export har").succeeds().json();
    har["log"]["entries"].as_array().unwrap().clone()
}

pub fn urls(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| entry["request"]["url"].as_str().unwrap()).collect()
}

/// The values of a header of a HAR request or response.
pub fn header<'a>(message: &'a Value, name: &str) -> Vec<&'a str> {
    let fields = message["headers"].as_array().unwrap().iter();
    fields
        .filter(|field| field["name"] == name)
        .map(|field| field["value"].as_str().unwrap())
        .collect()
}
