//! Memory does not grow with the number of requests or the size of a body.

use std::io::{self, Read};

use super::rig::*;
use crate::support::{Fixture, Outcome, Watch};

fn resident_mib(project: &Fixture, watch: &Watch) -> u64 {
    let ps = Outcome::of(project.program("ps").args(["-o", "rss=", "-p", &watch.id().to_string()]));
    ps.stdout.trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn many_requests_on_one_connection() {
    const ROUND: usize = 2000;
    let project = Fixture::new();
    let (server, watch, mut client) = plain_route(&project);
    server.always(OK);
    // Keeping anything of each request would add 8 MiB a round.
    let request =
        format!("{}Accept: {}\n\n", server.forward("GET", "/"), "*/*, ".repeat(800) + "*/*");
    let [warm, later] = [(); 2].map(|()| {
        for _ in 0..ROUND {
            client.send(&request);
            client.gets(OK);
        }
        resident_mib(&project, &watch)
    });
    assert!(later < warm + 6, "{warm} MiB, then {later} MiB");
    watch.stop().says(&format!("{} stored", 2 * ROUND));
}

#[test]
fn a_huge_download_arrives_whole_while_its_stored_copy_is_cut() {
    const SIZE: u64 = 512 << 20;
    let policy = "project: shop\nsettings:\n  max_body_bytes: 1000\n";
    let project = Fixture::new().file("qanstitution.yaml", policy);
    let (server, watch, mut client) = plain_route(&project);
    client.send(&(server.forward("GET", "/") + "\n"));
    let (mut origin, _) = server.request();
    let head = format!("HTTP/1.1 200 OK\nContent-Type: text/plain\nContent-Length: {SIZE}\n\n");
    origin.passes(&mut client, &head);
    let before = resident_mib(&project, &watch);
    std::thread::spawn(move || io::copy(&mut io::repeat(b' ').take(SIZE), &mut origin.tcp));
    let mut half =
        || io::copy(&mut client.stream.by_ref().take(SIZE / 2), &mut io::sink()).unwrap();
    assert_eq!(half(), SIZE / 2);
    assert!(resident_mib(&project, &watch) < before + 16);
    assert_eq!(half(), SIZE / 2);
    let content = &recorded(&project, watch)[0]["response"]["content"];
    assert!(
        content["size"] == SIZE && content["text"].as_str().unwrap().len() <= 1000,
        "{content}"
    );
}
