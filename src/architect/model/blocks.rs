//! Managed blocks: the only parts of a hand-written test that a model may replace.

use std::ops::Range;

use indexmap::IndexMap;

/// What lies between each pair of markers, by id. The error says what is wrong with them.
pub fn find(text: &str) -> Result<IndexMap<&str, Range<usize>>, &'static str> {
    let (mut blocks, mut open, mut offset) = (IndexMap::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let (start, end) = (offset, offset + line.len());
        offset = end;
        let Some((marker, id)) = marker(line) else { continue };
        if id.is_empty() || !id.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c)) {
            return Err("a managed block's id is not made of letters, digits and `_.:-`");
        }
        match (marker, open.take()) {
            ("managed-begin", None) => open = Some((id, end)),
            ("managed-end", Some((opened, from))) if opened == id => {
                if blocks.insert(id, from..start).is_some() {
                    return Err("two managed blocks have the same id");
                }
            }
            _ => return Err("its managed-begin and managed-end lines do not pair up"),
        }
    }
    if open.is_some() { Err("a managed block has no end") } else { Ok(blocks) }
}

/// `original` with the blocks of `proposed`, whose other text is ignored.
pub fn merge(original: &str, proposed: &str) -> Result<String, &'static str> {
    let (ours, theirs) = (find(original)?, find(proposed)?);
    if theirs.is_empty() {
        return Err("it has none of the file's managed blocks");
    }
    if theirs.keys().any(|id| !ours.contains_key(id)) {
        return Err("it has a managed block that the file lacks");
    }
    let (mut merged, mut copied) = (String::new(), 0);
    for (id, block) in &ours {
        if let Some(replacement) = theirs.get(id) {
            merged += &original[copied..block.start];
            merged += &with_line_ends_of(original, &proposed[replacement.clone()]);
            copied = block.end;
        }
    }
    Ok(merged + &original[copied..])
}

pub fn with_line_ends_of(original: &str, text: &str) -> String {
    let end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    text.lines().flat_map(|line| [line, end]).collect()
}

/// What follows `# entroping:`.
pub fn directive(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix('#')?.trim_start().strip_prefix("entroping:")?.trim_start())
}

fn marker(line: &str) -> Option<(&str, &str)> {
    let text = directive(line)?;
    let (marker, id) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    matches!(marker, "managed-begin" | "managed-end").then(|| (marker, id.trim()))
}
