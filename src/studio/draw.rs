//! One frame: the tabs, the page in view with a preview if there is room, and the keys.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Paragraph, Widget};

use super::app::App;
use super::page::{Fit, Text, Tone};
use super::pane::Pane;
use super::typeset;
use super::view::{self, TABS};

const SMALLEST: (u16, u16) = (40, 12);
/// From here on a list keeps about 80 columns beside its preview.
const PREVIEW_FROM: u16 = 140;

pub fn frame(app: &mut App, buffer: &mut Buffer) {
    let area = buffer.area;
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        return Paragraph::new("Too small; q quits").render(area, buffer);
    }
    let heights = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
    let [header, mut body, footer] = area.layout(&Layout::vertical(heights));
    tabs(app, header, buffer);
    if area.width >= PREVIEW_FROM
        && let Some(preview) = app.preview()
    {
        let widths = [Constraint::Percentage(55), Constraint::Fill(1)];
        let [left, right] = body.layout(&Layout::horizontal(widths));
        let title = preview.page.title.as_str().to_owned();
        pane(preview, &title, false, right, buffer);
        body = left;
    }
    app.pane();
    let titles: Vec<_> = app.trail().iter().map(|pane| pane.page.title.as_str()).collect();
    let title = titles.join(" › ");
    pane(app.pane(), &title, true, body, buffer);
    keys(app).render(footer, buffer);
}

fn tabs(app: &mut App, mut area: Rect, buffer: &mut Buffer) {
    for (index, (name, _)) in TABS.iter().enumerate() {
        let tab = if index == app.tab {
            Line::from(format!("[{} {name}]", index + 1).cyan().bold())
        } else {
            Line::from_iter([format!(" {} ", index + 1).dim(), format!("{name} ").into()])
        };
        let width = area.width.min(tab.width() as u16);
        app.tab_areas[index] = Rect { width, ..area };
        tab.render(area, buffer);
        area = Rect { x: area.x + width, width: area.width - width, ..area };
    }
    let (status, area) = (view::status(&app.state), area.inner(Margin::new(1, 0)));
    let text = typeset::cut(status.as_str(), area.width.into(), Fit::KeepStart);
    Span::styled(text, typeset::style(status.tone)).into_right_aligned_line().render(area, buffer);
}

fn pane(pane: &mut Pane, title: &str, has_focus: bool, area: Rect, buffer: &mut Buffer) {
    let border = if has_focus { Style::new().cyan() } else { Style::new().dim() };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    let inner = block.inner(area).inner(Margin::new(1, 0));
    let steps = typeset::steps(&pane.page.steps, inner.width.into());
    let steps_height = if steps.is_empty() { 0 } else { steps.len() as u16 + 1 };
    let heights = [Constraint::Fill(1), Constraint::Length(steps_height.min(inner.height / 2))];
    let [content, next] = inner.layout(&Layout::vertical(heights));

    let lines = typeset::items(&pane.page.items, inner.width.into());
    let position = if pane.page.rows.is_empty() {
        text(pane, lines, content, buffer)
    } else {
        table(pane, lines, has_focus, content, buffer)
    };
    let rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title("Next ");
    Paragraph::new(steps).block(rule).render(next, buffer);
    let title = typeset::cut(title, usize::from(inner.width) - 2, Fit::KeepEnds);
    let block = block.title(format!(" {title} ").bold());
    let position = position.map(|position| Line::from(format!(" {position} ")).right_aligned());
    position.into_iter().fold(block, Block::title_bottom).render(area, buffer);
}

/// Says which lines are in view, unless all are.
fn text(pane: &mut Pane, lines: Vec<Line>, area: Rect, buffer: &mut Buffer) -> Option<String> {
    let (total, height) = (lines.len(), usize::from(area.height));
    (pane.top, pane.list_area) = (pane.top.min(total.saturating_sub(height)), area);
    lines.iter().skip(pane.top).zip(area.rows()).for_each(|(line, row)| line.render(row, buffer));
    (total > height).then(|| format!("lines {}-{} of {total}", pane.top + 1, pane.top + height))
}

/// Says which row is selected.
fn table(
    pane: &mut Pane,
    intro: Vec<Line>,
    has_focus: bool,
    area: Rect,
    buffer: &mut Buffer,
) -> Option<String> {
    let intro_height = if intro.is_empty() { 0 } else { intro.len() + 1 };
    let intro_height = intro_height.min(usize::from(area.height / 2)) as u16;
    let heights = [Constraint::Length(intro_height), Constraint::Length(1), Constraint::Fill(1)];
    let [above, heading, list] = area.layout(&Layout::vertical(heights));
    Paragraph::new(intro).render(above, buffer);

    let columns = pane.page.columns;
    let widths = typeset::column_widths(columns, &pane.widths, list.width.into());
    let names: Vec<Text> = columns.iter().map(|(name, _)| Tone::Faint.of(*name)).collect();
    typeset::row(&names, columns, &widths).render(heading, buffer);

    let height = usize::from(list.height).max(1);
    let top = pane.top.min(pane.shown.len().saturating_sub(height));
    pane.top = top.clamp(pane.cursor.saturating_sub(height - 1), pane.cursor);
    pane.list_area = list;
    for ((at, &index), line) in pane.shown.iter().enumerate().skip(pane.top).zip(list.rows()) {
        typeset::row(&pane.page.rows[index].cells, columns, &widths).render(line, buffer);
        if has_focus && at == pane.cursor {
            let line = line.outer(Margin::new(1, 0));
            Span::raw("›").render(line, buffer);
            buffer.set_style(line, Style::reset().reversed());
        }
    }
    if pane.shown.is_empty() {
        Paragraph::new("No row matches. Esc clears the filter.".dim()).render(list, buffer);
        return None;
    }
    Some(format!("{} of {}", pane.cursor + 1, pane.shown.len()))
}

fn keys(app: &mut App) -> Line<'static> {
    let (is_typing, is_nested) = (app.is_typing, app.trail().len() > 1);
    let pane = app.pane();
    let (has_rows, is_filtered) = (!pane.page.rows.is_empty(), !pane.filter.is_empty());
    let mut line = Line::from(" ");
    if is_typing || is_filtered {
        let filter = Text::from(format!("/{}{}  ", pane.filter, if is_typing { "▏" } else { "" }));
        line.push_span(filter.as_str().to_owned().yellow().bold());
    }
    let keys = [
        ("Enter", "keep", is_typing),
        ("Enter", "open", has_rows && !is_typing),
        ("Esc", "clear", is_typing || is_filtered),
        ("Esc", "back", is_nested && !is_typing && !is_filtered),
        ("/", "filter", has_rows && !is_typing),
        ("Tab", "next view", !is_typing),
        ("?", "help", !is_typing),
        ("q", "quit", !is_typing),
    ];
    for (key, action, _) in keys.into_iter().filter(|(.., applies)| *applies) {
        line.extend([key.bold(), format!(" {action}  ").dim()]);
    }
    line
}
