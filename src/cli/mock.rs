//! `freeze --mock`: what it prints.

use crate::diagnostic::Result;
use crate::mock::Mock;
use crate::project::Project;
use crate::terminal::{self, count, printable};

pub fn preview(project: &Project, mock: &Mock) -> Result<()> {
    terminal::say(format_args!("Would write {}:", headline(mock)));
    for stub in &mock.stubs {
        terminal::say(format_args!("  {}", printable(&stub.name)));
    }
    for (path, _) in mock.changes(project, true)?.files() {
        terminal::say(format_args!("Would write {path}"));
    }
    for line in mock.approval.redaction_lines() {
        terminal::say(format_args!("Redacted: {line}"));
    }
    note_gaps(mock);
    if let Err(block) = mock.approval.require_high_confidence() {
        terminal::note(format_args!("A real run would stop here.\n{}", block.render()));
    }
    Ok(())
}

pub fn write(project: &Project, mock: &Mock, force: bool) -> Result<()> {
    mock.approval.require_high_confidence()?;
    mock.changes(project, force)?.apply(project)?;
    terminal::say(format_args!("Wrote {}", headline(mock)));
    note_gaps(mock);
    terminal::note(format_args!(
        "\nNext, start the mock and point your service at http://127.0.0.1:8081:\n  \
         npx wiremock --root-dir {} --bind-address 127.0.0.1 --port 8081",
        mock.root
    ));
    Ok(())
}

fn headline(mock: &Mock) -> String {
    let stubs = count(mock.stubs.len(), "stub");
    format!("{stubs} for {} to {}/mappings/", printable(&mock.host), mock.root)
}

fn note_gaps(mock: &Mock) {
    if mock.unanswered > 0 {
        let calls = count(mock.unanswered, "call");
        terminal::note(format_args!("Left out {calls} that got no answer or became a WebSocket."));
    }
    for (route, field) in &mock.by_order {
        let place =
            if field.is_empty() { "a secret".into() } else { format!("the secret `{field}`") };
        terminal::note(format_args!(
            "warning: the calls to {} differ only in {}, so they are answered in their recorded order, whoever asks\n\
             help: put each user's e-mail address in envs/NAME.env and record with `watch --env NAME`, or list a field that is no secret under `redaction.keep`",
            printable(route),
            printable(&place)
        ));
    }
    for route in &mock.bodiless {
        terminal::note(format_args!(
            "{} answers 501, since its body was not stored: record it with `watch --keep-downloads`.",
            printable(&route.to_string())
        ));
    }
}
