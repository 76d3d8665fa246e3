//! Serves the sample shop and its payments service: `cargo run --example shop -- --help`.

#[path = "mod.rs"]
mod shop;

use std::path::PathBuf;

use clap::Parser;
use shop::{Identity, Server, Shop, payments};

/// Serves the sample shop on a free port, and prints its settings as an env file.
#[derive(Parser)]
struct Args {
    /// Serve HTTPS, and write the self-signed certificate here
    #[arg(long, value_name = "FILE")]
    https: Option<PathBuf>,
    /// Call this payments service, such as a mock, instead of the built-in one
    #[arg(long, value_name = "URL")]
    payments: Option<String>,
    /// Call the payments service through this proxy
    #[arg(long, value_name = "URL")]
    payments_proxy: Option<String>,
    /// Leave the tax out of every total
    #[arg(long)]
    regression: bool,
}

fn main() -> std::io::Result<()> {
    let args = Args::parse();
    let identity = args.https.as_ref().map(|_| Identity::generate());
    if let Some((path, identity)) = args.https.zip(identity.as_ref()) {
        std::fs::write(path, &identity.certificate_pem)?;
    }
    let built_in = payments::start();
    let shop = Shop::new(args.payments.as_ref().unwrap_or(&built_in.url), args.regression);
    if let Some(proxy) = args.payments_proxy {
        shop.payments_proxy.get_or_init(|| proxy);
    }
    let server = Server::start(shop, identity.as_ref());
    println!("password={}\nbase_url={}", Shop::PASSWORD, server.url);
    loop {
        std::thread::park();
    }
}
