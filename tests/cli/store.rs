//! What reaches the disk, and what happens to a store that cannot be used.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::{Fixture, Origin, Reply, Watch};

const STORE: &str = ".entroping/state.db";
const OPAQUE: &str = "9f2c47d1e8b35a60c4f7192d8e6b03a5";

/// Whether any file holds `text`, plain or inside a zstd frame, freed pages included.
fn on_disk(project: &Fixture, text: &str) -> bool {
    let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    project.files().values().any(|bytes| {
        let frames =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(&[0x28, 0xb5, 0x2f, 0xfd]));
        holds(bytes)
            || frames.into_iter().any(|at| {
                let mut plain = Vec::new();
                let mut frame = zstd::Decoder::with_buffer(&bytes[at..]).unwrap().single_frame();
                let _ = std::io::Read::read_to_end(&mut frame, &mut plain);
                holds(&plain)
            })
    })
}

fn export(project: &Fixture) -> String {
    project.run("map --export har").succeeds().stdout
}

fn wait_until_stored(project: &Fixture, text: &str) {
    let stored = (0..3000).any(|_| project.run("map --export har").stdout.contains(text));
    assert!(stored, "`{text}` was never stored");
}

fn origin() -> Origin {
    Origin::start(|_| Reply::json(200, format!(r#"{{"ref":"{OPAQUE}","colour":"burnt ochre"}}"#)))
}

fn record(project: &Fixture, origin: &Origin, path: &str) {
    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&format!("{}{path}", origin.url())]).succeeds();
    watch.stop().succeeds();
}

/// A value that is stored as ordinary, and then used as a credential.
fn reveal_late<'a>(project: &'a Fixture, origin: &Origin) -> Watch<'a> {
    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&format!("{}/early", origin.url())]).succeeds();
    wait_until_stored(project, OPAQUE);
    assert!(on_disk(project, OPAQUE));
    watch
        .curl(&["-H", &format!("X-Api-Key: {OPAQUE}"), &format!("{}/late", origin.url())])
        .succeeds();
    wait_until_stored(project, "/late");
    assert!(!export(project).contains(OPAQUE));
    watch
}

#[test]
fn hindsight_leaves_no_trace_once_watch_ends() {
    let (project, origin) = (Fixture::new(), origin());
    reveal_late(&project, &origin).stop().succeeds();
    assert!(!on_disk(&project, OPAQUE));
    assert!(on_disk(&project, "burnt ochre"));
    assert_eq!(fs::metadata(project.path(STORE)).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn hindsight_leaves_no_trace_at_the_next_open_after_a_crash() {
    let (project, origin) = (Fixture::new(), origin());
    reveal_late(&project, &origin).stop_with(Signal::SIGKILL);
    assert!(export(&project).contains("/early"));
    assert!(!on_disk(&project, OPAQUE));
}

#[test]
fn no_copy_of_a_secret_reaches_a_file_or_the_terminal() {
    let origin = Origin::start(|_| {
        Reply::json(302, r#"{"body":"{\"api_key\":\"S3CRET-1\"}"}"#)
            .header("Location", "/cb?code=S3CRET2x")
    });
    let project = Fixture::new();
    let watch = project.watch(&format!("--target {}", origin.url()));
    let with_credentials = origin.url().replace("://", "://ada:S3CRET-3@");
    let referer = format!("Referer: {with_credentials}/cb?code=S3CRET2x");
    watch.curl(&["-H", &referer, "-d", "password=S3CRET-4", &with_credentials]).succeeds();
    watch.stop().succeeds().never_says("S3CRET");
    project.run("report capture-summary --output json").succeeds().never_says("S3CRET");
    assert!(export(&project).contains("/cb?code="));
    assert!(!on_disk(&project, "S3CRET"));
}

#[test]
fn a_second_watch_is_refused_and_the_first_goes_on() {
    let (project, origin) = (Fixture::new(), origin());
    let arguments = format!("--target {}", origin.url());
    let first = project.watch(&arguments);
    crate::support::Outcome::of(&mut project.watch_command(&arguments))
        .fails()
        .says("another `entroping watch`");
    first.curl(&[&format!("{}/still", origin.url())]).succeeds();
    first.stop().succeeds();
    assert!(export(&project).contains("/still"));
}

#[test]
fn a_store_that_cannot_be_used_is_named_and_left_as_it_is() {
    let (project, origin) = (Fixture::new(), origin());
    record(&project, &origin, "/a");
    let sound = fs::read(project.path(STORE)).unwrap();
    let frames =
        sound.windows(4).enumerate().filter(|(_, start)| *start == [0x28, 0xb5, 0x2f, 0xfd]);
    let mut flipped = sound.clone();
    frames.for_each(|(at, _)| flipped[at + 12] ^= 0xff);

    let database = redb::Database::open(project.path(STORE)).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(redb::TableDefinition::<&str, u64>::new("meta"))
        .unwrap()
        .insert("format", 99)
        .unwrap();
    transaction.commit().unwrap();
    drop(database);
    let newer = fs::read(project.path(STORE)).unwrap();

    for (content, message) in [
        (newer, "has format 99"),
        (flipped, "is damaged"),
        (sound[..sound.len() / 3].to_vec(), "is damaged"),
        (b"not a database at all".repeat(500), "is damaged"),
        (b"SQLite format 3\0".repeat(500), "Python version"),
    ] {
        project.write(STORE, &content);
        project.run("map").fails().says(message).says("move");
        project
            .run("watch --port 0 --ca-dir ../ca --scope-host localhost -- true")
            .fails()
            .says(message);
        assert!(fs::read(project.path(STORE)).unwrap() == content, "changed despite: {message}");
    }
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let store = zstd::decode_all(&include_bytes!("../fixtures/store-format-1.db.zst")[..]).unwrap();
    let project = Fixture::new().file(STORE, store);
    let har = project.run("map --export har").succeeds().json();
    let expected: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/store-format-1.json")).unwrap();
    assert_eq!(har["log"]["entries"], expected);
}

#[test]
fn only_a_retention_deletes_old_sessions() {
    let store = zstd::decode_all(&include_bytes!("../fixtures/store-format-1.db.zst")[..]).unwrap();
    let (project, origin) = (Fixture::new().file(STORE, store), origin());
    record(&project, &origin, "/recent");
    assert!(export(&project).contains("/from-the-fixture"));

    project.write("qanstitution.yaml", "project: shop\nsettings:\n  retention_days: 30\n");
    record(&project, &origin, "/latest");
    let har = export(&project);
    assert!(har.contains("/recent") && har.contains("/latest"));
    assert!(!on_disk(&project, "/from-the-fixture"));
}
