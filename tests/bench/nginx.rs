//! nginx as the origin of every benchmark, and as the bare relay that `watch` is held against.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::inputs;
use crate::measure::{Server, command, free_port};

/// How many different documents each size has. Their names are two digits.
pub const DOCUMENTS: usize = 100;
/// From Debian's libjs packages: 19 to 325 KB each, and 129 KB on average.
const SCRIPTS: [&str; 10] = [
    "angular.js/angular-animate",
    "bootstrap5/js/bootstrap",
    "d3/d3",
    "jquery-ui/jquery-ui",
    "jquery/jquery",
    "leaflet/leaflet",
    "lodash/lodash",
    "moment/moment",
    "underscore/underscore",
    "vue/vue",
];

pub struct Origin {
    pub directory: TempDir,
    plain_port: u16,
    tls_port: u16,
    _server: Server,
}

impl Origin {
    pub fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let root = directory.path();
        write_certificates(root);
        let mut rng = fastrand::Rng::with_seed(1);
        for (name, kib) in [("2k", 2), ("16k", 16), ("128k", 128)] {
            let documents = (0..DOCUMENTS).map(|_| inputs::page(&mut rng, kib << 10).into_bytes());
            write_documents(
                &root.join(name),
                documents.map(|it| if kib == 128 { gzip(it) } else { it }),
            );
        }
        let (plain_port, tls_port) = (free_port(), free_port());
        let site = format!(
            r#"server {{
                listen 127.0.0.1:{plain_port}; listen 127.0.0.1:{tls_port} ssl;
                root .; default_type application/json; open_file_cache max=1000;
                error_page 405 =200 $uri;
                add_header X-Request-Id $request_id;
                location /128k {{ add_header Content-Encoding gzip; }}
                location /pages {{ add_header Content-Encoding gzip; default_type text/html; }}
                location /scripts {{ add_header Content-Encoding gzip; default_type text/javascript; }}
                location /fresh {{ return 200 '{{"id":"$connection_requests","token":"$request_id"}}'; }}
            }}"#
        );
        Self { _server: start(root, &site, plain_port), directory, plain_port, tls_port }
    }

    /// Serves real pages and scripts too, gzipped as a browser gets them.
    pub fn add_site(&self) {
        let read = |path| gzip(fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}")));
        let root = self.directory.path();
        write_documents(&root.join("pages"), manual_pages().into_iter().map(read));
        let scripts = SCRIPTS.map(|name| format!("/usr/share/javascript/{name}.min.js").into());
        write_documents(&root.join("scripts"), scripts.into_iter().map(read));
    }

    pub fn url(&self, tls: bool) -> String {
        url(if tls { self.tls_port } else { self.plain_port }, tls)
    }

    /// A reverse proxy with kept origin connections, and its URL.
    pub fn relay(&self, tls: bool) -> (Server, String) {
        let (port, origin) = (free_port(), self.url(tls));
        let (scheme, address) = origin.split_once("://").unwrap();
        let site = format!(
            r#"upstream origin {{ server {address}; keepalive 32; keepalive_requests 10000000; }}
            server {{
                listen 127.0.0.1:{port} {};
                location / {{
                    proxy_pass {scheme}://origin; proxy_http_version 1.1; proxy_set_header Connection "";
                }}
            }}"#,
            if tls { "ssl" } else { "" }
        );
        (start(self.directory.path(), &site, port), url(port, tls))
    }
}

/// The first pages of 32 to 128 KiB in Python's library manual, from Debian's python3-doc.
fn manual_pages() -> Vec<PathBuf> {
    let files = fs::read_dir("/usr/share/doc/python3/html/library").expect("python3-doc's pages");
    let mut pages: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    pages.retain(|page| (32 << 10..=128 << 10).contains(&page.metadata().unwrap().len()));
    pages.sort();
    pages[..DOCUMENTS].into()
}

fn write_documents(directory: &Path, documents: impl Iterator<Item = Vec<u8>>) {
    fs::create_dir(directory).unwrap();
    for (number, document) in documents.enumerate() {
        fs::write(directory.join(format!("{number:02}")), document).unwrap();
    }
}

fn gzip(plain: Vec<u8>) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(&plain[..], Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

fn url(port: u16, tls: bool) -> String {
    format!("http{}://127.0.0.1:{port}", if tls { "s" } else { "" })
}

fn start(root: &Path, site: &str, port: u16) -> Server {
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path tmp;"));
    let config = format!(
        "daemon off; master_process off; pid {port}.pid; events {{}}
        http {{
            access_log off; keepalive_requests 10000000; client_body_buffer_size 64k; {}
            ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;
            proxy_ssl_protocols TLSv1.3;
            {site}
        }}",
        temporary.concat()
    );
    fs::write(root.join(format!("{port}.conf")), config).unwrap();
    Server::start(command(root, "nginx", &format!("-e stderr -p . -c {port}.conf")), port)
}

fn write_certificates(root: &Path) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Benchmark origin");
    let authority = CertifiedIssuer::self_signed(
        params,
        KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap(),
    )
    .unwrap();
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let leaf =
        CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in
        [("ca.pem", authority.pem()), ("cert.pem", leaf.pem()), ("key.pem", key.serialize_pem())]
    {
        fs::write(root.join(name), pem).unwrap();
    }
}
