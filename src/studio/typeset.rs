//! Fitting a page's items, rows and commands to a width.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::page::{Fit, Item, Text, Tone};

const GAP: usize = 2;
/// No column is cut to less.
const NARROWEST: usize = 12;
const LONGEST_BAR: usize = 40;

pub fn items(items: &[Item], room: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    // Labels line up within a section.
    for section in items.chunk_by(|_, next| !matches!(next, Item::Heading(_))) {
        let widest = |measure: fn(&Item) -> usize| section.iter().map(measure).max().unwrap_or(0);
        let labels = widest(|item| match item {
            Item::Fact(label, _) => width(label),
            Item::Bar { label, .. } => width(label.as_str()),
            _ => 0,
        });
        for item in section {
            match item {
                Item::Fact(label, value) => lines.extend(labelled(label, labels, value, room)),
                Item::Note(text) => lines.extend(wrapped(text, room)),
                Item::Heading(text) => {
                    lines.extend((!lines.is_empty()).then(Line::default));
                    lines.extend(wrapped(text, room).map(Stylize::bold));
                }
                Item::Bar { label, count, longest } => {
                    let digits = longest.to_string().len();
                    let start = format!("{:<labels$}  {count:>digits$} ", label.as_str());
                    let full = room.saturating_sub(width(&start)).min(LONGEST_BAR) as u64;
                    let bar = "■".repeat((count * full).div_ceil(*longest.max(&1)) as usize);
                    lines.push(Line::from_iter([start.into(), bar.cyan()]));
                }
            }
        }
    }
    lines
}

/// A command that has no room beside its purpose goes below it, to stay in one piece.
pub fn steps(steps: &[(&'static str, Text)], room: usize) -> Vec<Line<'static>> {
    let labels = steps.iter().map(|(purpose, _)| width(purpose)).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (purpose, command) in steps {
        let command = Tone::Strong.of(command.clone());
        if labels + GAP + width(command.as_str()) <= room {
            lines.extend(labelled(purpose, labels, &command, room));
        } else {
            lines.push(purpose.dim().into());
            lines.extend(wrapped(&command, room));
        }
    }
    lines
}

/// The width of each column, which is 0 for one that is left out.
pub fn column_widths(columns: &[(&str, Fit)], wanted: &[usize], room: usize) -> Vec<usize> {
    let total = |widths: &[usize]| widths.iter().filter(|it| **it > 0).map(|it| it + GAP).sum();
    let fits = |widths: &[usize]| room + GAP >= total(widths);
    let cut_to = |limit: usize, optional: usize| -> Vec<_> {
        let cut = |((_, fit), &wanted): (&(&str, Fit), &usize)| match fit {
            Fit::Whole | Fit::Figure => wanted,
            Fit::KeepStart | Fit::KeepEnds => wanted.min(limit),
            Fit::Optional => wanted.min(optional),
        };
        columns.iter().zip(wanted).map(cut).collect()
    };
    let with_optional = (NARROWEST..=room).rev().map(|limit| cut_to(room, limit));
    let without = (NARROWEST..=room).rev().map(|limit| cut_to(limit, 0));
    with_optional.chain(without).find(|widths| fits(widths)).unwrap_or_else(|| cut_to(NARROWEST, 0))
}

pub fn row(cells: &[Text], columns: &[(&str, Fit)], widths: &[usize]) -> Line<'static> {
    let shown = cells.iter().zip(columns).zip(widths).filter(|(_, room)| **room > 0);
    let spans = shown.map(|((cell, (_, fit)), &room)| {
        let text = cut(cell.as_str(), room, *fit);
        let spare = room.saturating_sub(width(&text));
        let (before, after) = if *fit == Fit::Figure { (spare, GAP) } else { (0, spare + GAP) };
        Span::styled(format!("{:before$}{text}{:after$}", "", ""), style(cell.tone))
    });
    spans.collect()
}

pub fn cut(text: &str, room: usize, fit: Fit) -> String {
    if width(text) <= room {
        return text.into();
    }
    let room = room.saturating_sub(1);
    let for_end = if fit == Fit::KeepEnds { room * 2 / 3 } else { 0 };
    let start = &text[..fitting(text.chars(), room - for_end)];
    let end = &text[text.len() - fitting(text.chars().rev(), for_end)..];
    format!("{start}…{end}")
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { Span::raw(text).width() }
}

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Faint => Style::new().dim(),
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red().bold(),
    }
}

fn labelled(label: &str, labels: usize, value: &Text, room: usize) -> Vec<Line<'static>> {
    let indent = labels + GAP;
    let margins = [label].into_iter().chain(std::iter::repeat(""));
    let lines = wrapped(value, room.saturating_sub(indent)).zip(margins);
    let join = |(line, margin): (Line<'static>, &str)| {
        [format!("{margin:<indent$}").dim()].into_iter().chain(line.spans).collect()
    };
    lines.map(join).collect()
}

fn wrapped(text: &Text, room: usize) -> impl Iterator<Item = Line<'static>> {
    let mut rest = Some(text.as_str());
    std::iter::from_fn(move || {
        let left = rest?;
        let end = fitting(left.chars(), room.max(NARROWEST));
        let space = left[..end].rfind(' ').filter(|_| end < left.len());
        let (line, after) = left.split_at(space.unwrap_or(end));
        rest = Some(after.trim_start()).filter(|after| !after.is_empty());
        Some(Span::styled(line.to_owned(), style(text.tone)).into())
    })
}

/// How many bytes of these characters there is room for.
fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
    let sizes = characters.map_while(|character| {
        room = room.checked_sub(width(character.encode_utf8(&mut [0; 4])))?;
        Some(character.len_utf8())
    });
    sizes.sum()
}

#[test]
fn wide_characters_are_cut_by_their_width() {
    assert_eq!(cut("tests/注文の確認.hurl", 13, Fit::KeepEnds), "test…認.hurl");
    assert_eq!(cut("tests/注文の確認.hurl", 11, Fit::KeepStart), "tests/注文…");
}
