//! nginx as the origin of every benchmark, and as the bare relay that `watch` is held against.

use std::fs;
use std::io::Read;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::inputs;
use crate::measure::{Server, command, free_port};

/// How many different documents each size has. Their names are two digits.
pub const DOCUMENTS: usize = 100;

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
            fs::create_dir(root.join(name)).unwrap();
            for number in 0..DOCUMENTS {
                let mut body = inputs::page(&mut rng, kib << 10).into_bytes();
                if kib == 128 {
                    let plain = std::mem::take(&mut body);
                    flate2::read::GzEncoder::new(&plain[..], Default::default())
                        .read_to_end(&mut body)
                        .unwrap();
                }
                fs::write(root.join(format!("{name}/{number:02}")), body).unwrap();
            }
        }
        let (plain_port, tls_port) = (free_port(), free_port());
        let site = format!(
            r#"server {{
                listen 127.0.0.1:{plain_port}; listen 127.0.0.1:{tls_port} ssl;
                root .; default_type application/json; open_file_cache max=1000;
                error_page 405 =200 $uri;
                add_header X-Request-Id $request_id;
                location /128k {{ add_header Content-Encoding gzip; }}
                location /fresh {{ return 200 '{{"id":"$connection_requests","token":"$request_id"}}'; }}
            }}"#
        );
        Self { _server: start(root, &site, plain_port), directory, plain_port, tls_port }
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
