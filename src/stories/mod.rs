//! User stories: Markdown files that declare a `story_id`, which tests name in their metadata.

use walkdir::WalkDir;

use crate::policy::Policy;
use crate::project::{Project, normalized};

const DEFAULT_DIRECTORY: &str = "docs/stories";

pub struct Stories {
    pub directory: String,
    /// Without the directory, the project keeps its stories elsewhere.
    pub exists: bool,
    /// Sorted by path.
    pub found: Vec<Story>,
    /// Paths, each with why it is no story.
    pub skipped: Vec<(String, Flaw)>,
}

pub struct Story {
    pub id: String,
    pub title: Option<String>,
    pub path: String,
    /// Where it declares its id.
    pub line: usize,
}

pub enum Flaw {
    /// Links are not followed: one could lead to any file on the machine.
    Link,
    Malformed(String),
}

impl Stories {
    /// From `sources.stories`, or else `docs/stories`.
    pub fn load(project: &Project, policy: Option<&Policy>) -> Self {
        let configured = policy.and_then(|policy| policy.sources.stories.as_deref());
        let directory = normalized(configured.unwrap_or(DEFAULT_DIRECTORY));
        let root = project.path(&directory);
        let exists = root.symlink_metadata().is_ok();
        let mut stories = Self { directory, exists, found: Vec::new(), skipped: Vec::new() };
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let walk = WalkDir::new(&root).follow_root_links(false).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_visible).filter(|_| exists) {
            let (path, story) = match &entry {
                Ok(entry) => (entry.path(), read(project, entry)),
                Err(error) => {
                    let flaw = Flaw::Malformed("it cannot be listed; check its permissions".into());
                    (error.path().unwrap_or(&root), Err(flaw))
                }
            };
            match story {
                Ok(story) => stories.found.extend(story),
                Err(flaw) => stories.skipped.push((project.display(path), flaw)),
            }
        }
        stories
    }
}

/// A value without the quotes that YAML allows around it.
pub fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(value).trim()
}

fn read(project: &Project, entry: &walkdir::DirEntry) -> Result<Option<Story>, Flaw> {
    let is_markdown = entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
    if entry.path_is_symlink() && (is_markdown || entry.path().is_dir()) {
        return Err(Flaw::Link);
    }
    if !is_markdown || !entry.file_type().is_file() {
        return Ok(None);
    }
    let text = project.read_text(entry.path()).map_err(|it| Flaw::Malformed(it.to_string()))?;
    parse(project.display(entry.path()), &text.unwrap_or_default()).map(Some)
}

fn parse(path: String, text: &str) -> Result<Story, Flaw> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let field = |name: &str| {
        (1..).zip(text.lines()).find_map(|(number, line)| {
            let (key, value) = line.split_once(':')?;
            key.trim().eq_ignore_ascii_case(name).then(|| (number, value.trim()))
        })
    };
    let declared = field("story_id").map(|(line, value)| {
        let without_comment = value.split_once(" # ").map_or(value, |(value, _)| value);
        (line, unquoted(without_comment.trim_end()))
    });
    let Some((line, id)) = declared.filter(|(_, id)| !id.is_empty()) else {
        return Err(Flaw::Malformed("it declares no id; add a line `story_id: ID`".into()));
    };
    let heading = || text.lines().find_map(|line| line.trim_start().strip_prefix("# "));
    let title = field("title").map(|(_, title)| unquoted(title)).filter(|title| !title.is_empty());
    let title = title.or_else(heading).map(|title| title.trim().into());
    Ok(Story { id: id.into(), title, path, line })
}
