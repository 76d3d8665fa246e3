//! A page that stands alone: no script, and nothing fetched.

use super::{Block, Document, Span, Text, holds_figures, one_line};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#;
const STYLE: &str = include_str!("style.css");

pub fn render(document: &Document) -> String {
    let title = escaped(&document.title);
    let mut out =
        format!("{HEAD}\n<title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n");
    for block in &document.blocks {
        out += &match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", escaped(text)),
            Block::Subheading(text) => format!("<h3>{}</h3>\n", escaped(text)),
            Block::Code { text, .. } => {
                format!("<pre><code>{}</code></pre>\n", html_escape::encode_text(text))
            }
            Block::Paragraph(text) => format!("<p>{}</p>\n", inline(text)),
            Block::List(items) => {
                let items = items.iter().map(|item| format!("<li>{}</li>\n", inline(item)));
                format!("<ul>\n{}</ul>\n", items.collect::<String>())
            }
            Block::Table { headers, rows } => table(headers, rows),
        };
    }
    out + "</html>\n"
}

fn table(headers: &[String], rows: &[Vec<Text>]) -> String {
    let class = |column| if holds_figures(rows, column) { r#" class="figure""# } else { "" };
    let classes: Vec<_> = (0..headers.len()).map(class).collect();
    let row = |tag: &str, cells: Vec<String>| {
        let cells = cells.iter().zip(&classes);
        let cells = cells.map(|(cell, class)| format!("<{tag}{class}>{cell}</{tag}>"));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let head = row("th", headers.iter().map(|header| escaped(header)).collect());
    let body: String =
        rows.iter().map(|cells| row("td", cells.iter().map(inline).collect())).collect();
    format!("<table>\n<thead>\n{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n")
}

fn inline(text: &Text) -> String {
    let spans = text.0.iter().map(|span| match span {
        Span::Plain(text) | Span::Figure(text) => escaped(text),
        Span::Code(text) => format!("<code>{}</code>", escaped(text)),
    });
    spans.collect()
}

fn escaped(text: &str) -> String {
    html_escape::encode_text(&one_line(text)).into()
}
