//! `watch --har`: a session whose traffic comes from a file.

use std::path::Path;
use std::sync::mpsc;
use std::thread;

use entroping_proxy::redact::Redactor;
use entroping_proxy::{Capture, Scope};

use super::file::HarFile;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;
use crate::record::{ActiveSession, SessionOptions, Summary};
use crate::terminal::{Progress, count};

/// Of HAR text. Each commit waits for the disk.
const COMMIT_BYTES: usize = 2 << 20;

pub struct Imported {
    pub summary: Summary,
    pub out_of_scope: usize,
    pub not_http: usize,
    /// The browser seems to have left out cookies and `Authorization`.
    pub looks_sanitised: bool,
}

pub fn import(
    project: &Project,
    path: &Path,
    scope: &Scope,
    options: SessionOptions,
) -> Result<Imported> {
    let plan = options.resolve(project, scope)?;
    let mut file = HarFile::open(path, |url| scope.contains_url(url))?;
    let (out_of_scope, not_http) = (file.out_of_scope, file.not_http);
    if file.is_empty() {
        let requests = count(out_of_scope, "HTTP request");
        return Err(Diagnostic::new(
            format!("{} has {requests}, and none in scope; nothing was stored", path.display()),
            "check the scheme and port of --target, or use --scope-host HOST, which takes any",
        ));
    }
    let window = plan.rules.window();
    let mut redactor = Redactor::new(plan.rules.clone());
    let mut session = ActiveSession::begin(project, plan)?;
    // This thread parses the next batch while another redacts and stores the last.
    let (sender, batches) = mpsc::sync_channel::<Vec<Capture>>(0);
    let read = thread::scope(|threads| {
        threads.spawn(|| {
            for batch in batches {
                session.append(batch.into_iter().map(|capture| redactor.record(capture)).collect());
            }
        });
        let (sender, mut batch, mut bytes) = (sender, Vec::new(), 0);
        let mut entries = file.entries();
        let mut progress = Progress::new("Importing", entries.len());
        let read = entries.try_for_each(|read| {
            progress.step();
            let (entry, length) = read?;
            batch.push(entry.into_capture(window));
            bytes += length;
            if bytes >= COMMIT_BYTES {
                // The other thread ends first only by a panic, which the scope passes on.
                let _ = sender.send(std::mem::take(&mut batch));
                bytes = 0;
            }
            Ok(())
        });
        let _ = sender.send(batch);
        read
    });
    let summary = session.finish();
    read.map(|()| Imported {
        summary,
        out_of_scope,
        not_http,
        looks_sanitised: file.looks_sanitised,
    })
}
