//! One model for every document that people read, rendered to Markdown and to HTML.
//!
//! The model holds text and never markup, so whatever goes in comes out as text in both.

mod html;
mod markdown;

pub struct Document {
    title: String,
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Subheading(String),
    Paragraph(Text),
    List(Vec<Text>),
    Code { language: &'static str, text: String },
    Table { headers: Vec<String>, rows: Vec<Vec<Text>> },
}

/// One line of prose, with `+` to join its spans.
#[derive(Clone, Default)]
pub struct Text(Vec<Span>);

#[derive(Clone)]
enum Span {
    Plain(String),
    Code(String),
    /// A column of these is aligned to the right.
    Figure(String),
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn subheading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Subheading(text.into()))
    }

    pub fn code(&mut self, language: &'static str, text: impl AsRef<str>) -> &mut Self {
        let lines: Vec<_> = text.as_ref().trim_end().lines().map(one_line).collect();
        self.push(Block::Code { language, text: lines.join("\n") })
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) -> &mut Self {
        self.push(Block::Paragraph(text.into()))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<Text>>) -> &mut Self {
        let items: Vec<_> = items.into_iter().map(Into::into).collect();
        if items.is_empty() { self.paragraph("None.") } else { self.push(Block::List(items)) }
    }

    pub fn table<const COLUMNS: usize>(
        &mut self,
        headers: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [Text; COLUMNS]>,
    ) -> &mut Self {
        let rows: Vec<_> = rows.into_iter().map(Vec::from).collect();
        if rows.is_empty() {
            return self.paragraph("None.");
        }
        self.push(Block::Table { headers: headers.map(String::from).into(), rows })
    }

    /// A table under its heading, or nothing if it has no rows.
    pub fn section<const COLUMNS: usize>(
        &mut self,
        heading: &str,
        headers: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [Text; COLUMNS]>,
    ) -> &mut Self {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_none() { self } else { self.heading(heading).table(headers, rows) }
    }

    pub fn to_markdown(&self) -> String {
        markdown::render(self)
    }

    pub fn to_html(&self) -> String {
        html::render(self)
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

impl Text {
    pub fn code(text: impl Into<String>) -> Self {
        Self(vec![Span::Code(text.into())])
    }

    /// Each as code, with commas between.
    pub fn codes(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        items.into_iter().map(Self::code).reduce(|all, item| all + ", " + item).unwrap_or_default()
    }

    /// A message in which backticks mark code.
    pub fn prose(message: &str) -> Self {
        // Two code spans that touch would read as one with a longer fence.
        if message.contains("``") {
            return message.into();
        }
        let spans = message.split('`').zip([Span::Plain, Span::Code].into_iter().cycle());
        Self(spans.map(|(text, span)| span(text.into())).collect())
    }

    /// A count or a measure.
    pub fn figure(figure: impl ToString) -> Self {
        Self(vec![Span::Figure(figure.to_string())])
    }
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self(vec![Span::Plain(text.into())])
    }
}

impl<T: Into<Text>> std::ops::Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.extend(more.into().0);
        self
    }
}

fn holds_figures(rows: &[Vec<Text>], column: usize) -> bool {
    rows.iter().all(|row| matches!(row[column].0[..], [Span::Figure(_)]))
}

/// Line breaks become spaces; what could still disturb a reader's terminal is replaced.
fn one_line(text: &str) -> String {
    crate::terminal::printable(&text.replace("\r\n", " ").replace(['\n', '\r', '\t'], " ")).into()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    const HOSTILE: [&str; 9] = [
        "a|b \\| c",
        "<script>alert(1)</script> &amp;",
        "[x](javascript:y) ![i](z) [^1]",
        "`tick` ``` **bold** _it_ ~~gone~~ $x$",
        "# heading #",
        "1. item",
        "- item",
        "---",
        "snake_case __init__ \\",
    ];

    fn holding(text: &str) -> Document {
        let mut document = Document::new(text);
        document.heading(text).paragraph(text).paragraph(Text::code(text)).list([text]);
        document.table([text, text], [[text.into(), Text::code(text.replace("\\|", "|"))]]);
        document
    }

    #[test]
    fn a_markdown_reader_gets_hostile_text_back_in_the_same_structure() {
        let read = |text: &str| {
            let (mut words, mut structure) = (String::new(), 0);
            for event in Parser::new_ext(&holding(text).to_markdown(), Options::all()) {
                match event {
                    Event::Text(text) | Event::Code(text) => words += &text,
                    _ => structure += 1,
                }
            }
            (words, structure)
        };
        for text in HOSTILE {
            let (words, structure) = read(text);
            assert_eq!(words, text.repeat(8) + &text.replace("\\|", "|"));
            assert_eq!(structure, read("plain").1, "{text}");
        }
    }

    #[test]
    fn a_browser_finds_no_element_in_hostile_text() {
        let elements = |text: &str| {
            let page = scraper::Html::parse_document(&holding(text).to_html());
            page.root_element().descendent_elements().count()
        };
        for text in HOSTILE.into_iter().chain(["</title></code><img src=x>"]) {
            assert_eq!(elements(text), elements("plain"), "{text}");
        }
    }
}
