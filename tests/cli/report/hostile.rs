//! Hostile text in names, tags, stories and responses changes the structure of no output.

use pulldown_cmark::{Event, Options, Parser};
use serde_json::json;

use super::{RUN, project, scripts};
use crate::support::{Origin, Outcome, Reply};

const HOSTILE: &str = "a|b <img src=x> [l](u) ``` *c* ]]> &amp; '$(touch pwned)' %0A::error::x";
const CONTROLS: &str = "\n::error::forged\n# heading\r\u{1b}[2J\u{202e}";

/// How many elements, lines or tests each output has.
fn structure(text: &str, controls: &str) -> Vec<usize> {
    let body = json!({"note": format!("{text}{controls}")});
    let origin = Origin::start(move |_| Reply::json(200, &body));
    let path = format!("tests/{text}.hurl");
    let test = format!(
        "# entroping: tags={text}\n# entroping: story_id={text}\n# entroping: owner={text}\n\
         GET {{{{base_url}}}}/\nX-Note: {text}\nHTTP 200\n[Asserts]\njsonpath \"$.note\" == 1\n"
    );
    let project = project(&origin).file(&path, test);
    project.write(&format!("docs/stories/{text}.md"), format!("story_id: {text}\ntitle: {text}\n"));
    let mut terminal = project.run(RUN).fails().output();
    let mut documents = Vec::new();
    for report in ["traceability", "delta --base reports/run-latest.json"] {
        documents.push(project.run(&format!("report {report}")).succeeds().stdout);
    }
    Outcome::of(project.command("report gate-injection --target").arg(&path)).succeeds();
    documents.push(project.read("reports/gate-injection.md"));
    for report in ["bug", "gate-coverage", "review-summary"] {
        terminal += &project.run(&format!("report {report}")).succeeds().output();
        documents.push(project.read(&format!("reports/{report}.md")));
    }
    let annotations = project.run("report github-annotations --traceability").succeeds().stdout;
    assert!(annotations.starts_with("::error file=tests/a"), "{annotations}");
    assert!(annotations.split("::").nth(1).unwrap().contains(",line=8,title="), "{annotations}");
    for output in documents.iter().chain([&terminal, &annotations]) {
        assert!(!output.contains(['\u{1b}', '\r', '\u{202e}']) && !output.contains("\n::error::"));
    }
    for script in scripts(&project.read("reports/bug.md")) {
        Outcome::of(project.program("sh").args(["-c", &script]).env("base_url", origin.url()));
    }
    assert!(!project.has("pwned"));
    let notes = origin.requests().into_iter().filter(|sent| sent.header("x-note") == Some(text));
    assert_eq!(notes.count(), 3);

    let junit = junit_parser::from_reader(project.read("reports/junit.xml").as_bytes()).unwrap();
    assert!(junit.suites[0].cases[0].name.ends_with(&format!("{text}.hurl")));
    let page = scraper::Html::parse_document(&project.read("reports/run-latest.html"));
    let markup = documents.iter().map(|document| {
        let events = Parser::new_ext(document, Options::all());
        events.filter(|event| !matches!(event, Event::Text(_))).count()
    });
    markup
        .chain([annotations.lines().count(), page.root_element().descendent_elements().count()])
        .collect()
}

#[test]
fn hostile_text_stays_text() {
    assert_eq!(structure(HOSTILE, CONTROLS), structure("a", ""));
}
