//! GitHub-flavoured Markdown, with no more escapes than it needs: it is also read as plain text.

use super::{Block, Document, Span, Text, holds_figures, one_line};

pub fn render(document: &Document) -> String {
    let mut out = format!("# {}\n", escaped(&document.title));
    for block in &document.blocks {
        out.push('\n');
        match block {
            Block::Heading(text) => out += &format!("## {}\n", escaped(text)),
            Block::Subheading(text) => out += &format!("### {}\n", escaped(text)),
            Block::Code { language, text } => {
                let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
                out += &format!("{fence}{language}\n{text}\n{fence}\n");
            }
            Block::Paragraph(text) => out += &format!("{}\n", line(text)),
            Block::List(items) => out.extend(items.iter().map(|it| format!("- {}\n", line(it)))),
            Block::Table { headers, rows } => {
                let rule = |column| if holds_figures(rows, column) { "---:" } else { "---" };
                out += &row(headers.iter().map(|header| escaped(header)));
                out += &row((0..headers.len()).map(|column| rule(column).into()));
                out.extend(rows.iter().map(|cells| row(cells.iter().map(inline))));
            }
        }
    }
    out
}

fn row(cells: impl Iterator<Item = String>) -> String {
    let cells: Vec<_> = cells.map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// At the start of a line, more characters have a meaning.
fn line(text: &Text) -> String {
    let mut line = inline(text).trim_start().to_owned();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = line.len() - after_number.len();
    let markers: &[char] = if digits > 0 { &['.', ')'] } else { &['-', '+', '=', ':', '|'] };
    if after_number.starts_with(markers) {
        line.insert(digits, '\\');
    }
    line
}

fn inline(text: &Text) -> String {
    let spans = text.0.iter().map(|span| match span {
        Span::Plain(text) | Span::Figure(text) => escaped(text),
        Span::Code(text) => code(text),
    });
    spans.collect()
}

fn escaped(text: &str) -> String {
    let text: Vec<char> = one_line(text).chars().collect();
    let mut out = String::with_capacity(text.len());
    for (index, &c) in text.iter().enumerate() {
        let is_word = |at: usize| text.get(at).is_some_and(|c| c.is_alphanumeric());
        let special = match c {
            '_' => !(is_word(index.wrapping_sub(1)) && is_word(index + 1)),
            '-' => text.get(index + 1) == Some(&'-'),
            _ => "\\`*[]<>&#~$^".contains(c),
        };
        out.extend(special.then_some('\\').into_iter().chain([c]));
    }
    out
}

fn code(text: &str) -> String {
    let text = one_line(text);
    if text.is_empty() {
        return text;
    }
    let longest_run = longest_backtick_run(&text);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
