//! What `watch` says about uploads, and the two ways to keep uploads and downloads.

use crate::store::on_disk;
use crate::support::har::{entry, har};
use crate::support::{Fixture, Origin, Reply};

#[test]
fn the_first_summarised_upload_is_mentioned_once_and_at_once() {
    let (project, origin) = (Fixture::new(), Origin::start(|_| Reply::status(204)));
    let mut watch = project.watch(&format!("--target {}", origin.url()));
    watch
        .curl(&["-F", "notes=Bells;filename=notes.txt", &format!("{}/files", origin.url())])
        .succeeds();
    let line = watch.wait_for("--keep-uploads");
    assert!(line.contains("/files") && line.contains("settings.keep_uploads: true"), "{line}");
    watch
        .curl(&["-F", "notes=More;filename=more.txt", &format!("{}/more", origin.url())])
        .succeeds();
    assert_eq!(watch.stop().succeeds().stderr.matches("--keep-uploads").count(), 1);
}

#[test]
fn an_import_mentions_uploads_unless_the_flag_or_the_policy_keeps_them() {
    let upload = entry("PUT http://shop.test/logo", 204).sending("image/gif", "GIF\0\x01pixels");
    for (flag, setting) in [("", false), ("--keep-uploads", false), ("", true)] {
        let policy = format!("project: shop\nsettings:\n  keep_uploads: {setting}\n");
        let project =
            Fixture::new().file("qanstitution.yaml", policy).file("in.har", har([upload.clone()]));
        let import =
            project.run(&format!("watch --har in.har --target http://shop.test {flag}")).succeeds();
        project.write("in.har", "");
        let is_kept = setting || !flag.is_empty();
        assert_eq!(import.stderr.contains("--keep-uploads"), !is_kept);
        assert_eq!(on_disk(&project, "pixels"), is_kept);
    }
}

#[test]
fn a_download_is_kept_on_request_unless_it_holds_a_secret_known_before_or_after() {
    const KEY: &str = "q8Zr41Lm0Xw7Tb3Kd9Vs";
    let download = |name: &str, content: &str| {
        entry(&format!("GET http://shop.test/{name}"), 200)
            .answering("image/gif", format!("GIF\0\x01{name}\0 {content} "))
    };
    let entries = [
        download("plain", "pixels"),
        download("early", KEY),
        entry("GET http://shop.test/me", 204).with("X-Api-Key", KEY),
        download("late", KEY),
    ];
    for (flag, setting) in [("", false), ("--keep-downloads", false), ("", true)] {
        let policy = format!("project: shop\nsettings:\n  keep_downloads: {setting}\n");
        let project =
            Fixture::new().file("qanstitution.yaml", policy).file("in.har", har(entries.clone()));
        project.run(&format!("watch --har in.har --target http://shop.test {flag}")).succeeds();
        project.write("in.har", "");
        assert_eq!(on_disk(&project, "pixels"), setting || !flag.is_empty());
        assert!(!on_disk(&project, KEY));
    }
}
