//! `report traceability`: stories, their tests, and the links that are missing or in conflict.

use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use crate::artifact::traceability::{
    TraceFinding, TraceKind, TraceSummary, Traceability, TracedStory,
};
use crate::diagnostic::Result;
use crate::document::{Document, Text};
use crate::hurl::{Mask, TestFile};
use crate::policy::Policy;
use crate::project::Project;
use crate::stories::{Flaw, Stories, Story, unquoted};

pub fn load(project: &Project, mask: &mut Mask) -> Result<Traceability> {
    let stories = Stories::load(project, Policy::load_if_present(project)?.as_ref());
    Ok(build(&stories, &TestFile::load_all(project)?, mask))
}

fn build(stories: &Stories, tests: &[TestFile], mask: &mut Mask) -> Traceability {
    let mut traced = BTreeMap::<&str, TracedStory>::new();
    let mut findings: Vec<_> = stories.skipped.iter().map(skipped).collect();
    for story in &stories.found {
        let entry = traced.entry(&story.id).or_default();
        if let Some(first) = entry.story_paths.first() {
            let message =
                format!("{first} also declares {}; give one of them another id", story.id);
            findings.push(in_story(TraceKind::DuplicateStoryId, message, story));
        }
        entry.story_paths.insert(story.path.clone());
        entry.titles.extend(story.title.clone());
    }
    for test in tests {
        let Some(id) = story_id(test) else {
            let message = "this test names no story; add `# entroping: story_id=ID`".into();
            findings.push(in_test(TraceKind::MissingStoryId, message, test, "story_id"));
            continue;
        };
        let entry = traced.entry(id).or_default();
        if stories.exists && entry.story_paths.is_empty() {
            let message = format!("no story in {} declares {id}", stories.directory);
            findings.push(in_test(TraceKind::MissingStory, message, test, "story_id"));
        }
        entry.test_paths.insert(test.path.clone());
        entry.owners.extend(test.metadata.get("owner").cloned());
        entry.doc_urls.extend(test.metadata.get("doc_url").map(|url| mask.text(url)));
        entry.tags.extend(test.metadata.tags.iter().cloned());
    }
    for story in stories.found.iter().filter(|story| traced[&*story.id].test_paths.is_empty()) {
        let message = format!("no test has `# entroping: story_id={}`", story.id);
        findings.push(in_story(TraceKind::StoryWithoutTests, message, story));
    }
    findings.extend(shared_urls(tests, mask));
    findings.sort_by_key(|finding| finding.kind);

    let summary = TraceSummary {
        stories: traced.len(),
        findings: findings.len(),
        passed: findings.is_empty(),
    };
    let stories =
        traced.into_iter().map(|(id, story)| TracedStory { story_id: id.into(), ..story });
    Traceability { summary, stories: stories.collect(), findings }
}

fn story_id(test: &TestFile) -> Option<&str> {
    test.metadata.get("story_id").map(|id| unquoted(id))
}

fn shared_urls(tests: &[TestFile], mask: &mut Mask) -> Vec<TraceFinding> {
    let mut by_url = BTreeMap::<_, (&TestFile, BTreeSet<_>)>::new();
    for test in tests {
        if let Some((url, id)) = test.metadata.get("doc_url").zip(story_id(test)) {
            by_url.entry(url).or_insert((test, BTreeSet::new())).1.insert(id.to_owned());
        }
    }
    let shared = by_url.into_iter().filter(|(_, (_, ids))| ids.len() > 1);
    let findings = shared.map(|(url, (test, ids))| {
        let (url, story_ids) = (mask.text(url), Vec::from_iter(ids));
        let message =
            format!("{url} is the `doc_url` of several stories: {}", story_ids.join(", "));
        let finding = in_test(TraceKind::DuplicateDocUrl, message, test, "doc_url");
        TraceFinding { doc_url: Some(url), story_ids, ..finding }
    });
    findings.collect()
}

fn finding(kind: TraceKind, message: String) -> TraceFinding {
    let story_ids = Vec::new();
    TraceFinding {
        kind,
        message,
        test_path: None,
        story_path: None,
        doc_url: None,
        story_ids,
        line: None,
    }
}

/// At the line that sets `key`.
fn in_test(kind: TraceKind, message: String, test: &TestFile, key: &str) -> TraceFinding {
    TraceFinding {
        test_path: Some(test.path.clone()),
        story_ids: story_id(test).map(String::from).into_iter().collect(),
        line: test.metadata.lines.get(key).copied(),
        ..finding(kind, message)
    }
}

fn in_story(kind: TraceKind, message: String, story: &Story) -> TraceFinding {
    TraceFinding {
        story_path: Some(story.path.clone()),
        story_ids: vec![story.id.clone()],
        line: Some(story.line),
        ..finding(kind, message)
    }
}

fn skipped((path, flaw): &(String, Flaw)) -> TraceFinding {
    let (kind, why) = match flaw {
        Flaw::Link => {
            (TraceKind::UnsafeStoryPath, "it is a symbolic link; put the file itself there")
        }
        Flaw::Malformed(why) => (TraceKind::MalformedStoryMetadata, why.as_str()),
    };
    TraceFinding {
        story_path: Some(path.clone()),
        ..finding(kind, format!("not read as a story: {why}"))
    }
}

impl Report for Traceability {
    fn document(&self) -> Document {
        let tested = self.stories.iter().filter(|story| !story.test_paths.is_empty()).count();
        let mut document = Document::new("Story traceability");
        document.paragraph(format!(
            "Stories with a test: {tested} of {}. Findings: {}.",
            self.summary.stories, self.summary.findings
        ));
        let rows = self.findings.iter().map(|finding| {
            let path = Text::codes(finding.test_path.iter().chain(&finding.story_path));
            [path, Text::code(finding.kind.to_string()), Text::prose(&finding.message)]
        });
        document.section("Findings", ["File", "Kind", "Problem"], rows);
        let joined = |items: &BTreeSet<String>| Vec::from_iter(items.clone()).join(", ").into();
        let rows = self.stories.iter().map(|story| {
            [
                Text::code(&story.story_id),
                joined(&story.titles),
                Text::codes(&story.test_paths),
                Text::codes(story.story_paths.iter().chain(&story.doc_urls)),
                joined(&story.owners),
                Text::codes(&story.tags),
            ]
        });
        document.section(
            "Stories",
            ["Story", "Title", "Tests", "Documents", "Owners", "Tags"],
            rows,
        );
        document
    }
}
