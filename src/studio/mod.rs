//! Studio: a read-only terminal browser of a project.
//!
//! `source` reads the project's files on threads of its own, `view` turns what it read into pages,
//! `app` knows which page is open, and `draw` paints it. Only `source` touches a file, and
//! `tests/layers.rs` lists all that it may use.

mod app;
mod draw;
mod page;
mod pane;
mod screen;
mod source;
mod typeset;
mod view;

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, MouseEventKind};

use self::app::App;
use self::screen::Screen;
use self::source::Update;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;

/// How long a signal may go unnoticed.
const TICK: Duration = Duration::from_millis(100);

enum Message {
    Input(Event),
    Update(Box<Update>),
}

/// Returns when the user quits or `should_stop` holds, with the terminal as it was.
pub fn show(project: &Project, env: Option<String>, should_stop: fn() -> bool) -> Result<()> {
    let failed = |error: io::Error| Diagnostic::io("draw on", "the terminal", &error);
    let mut screen = Screen::enter().map_err(failed)?;
    let mut app = App::new(env.clone());
    screen.paint(&mut app).map_err(failed)?;

    let (sender, messages) = mpsc::channel();
    let mut threads = vec![listen(sender.clone())];
    threads.extend(source::follow(project, env, move |update| {
        sender.send(Message::Update(Box::new(update))).is_ok()
    }));
    while !should_stop() {
        if threads.iter().any(JoinHandle::is_finished) {
            return Err(Diagnostic::new(
                "Studio can no longer read the keyboard or the project",
                "start it again; `entroping doctor` checks the project's files",
            ));
        }
        let Ok(first) = messages.recv_timeout(TICK) else { continue };
        // All that has piled up makes one frame, so a spinning wheel never runs ahead of the screen.
        for message in [first].into_iter().chain(messages.try_iter()) {
            match message {
                Message::Update(update) => app.update(*update),
                Message::Input(event) if app.handle(&event).is_break() => return Ok(()),
                Message::Input(_) => {}
            }
        }
        screen.paint(&mut app).map_err(failed)?;
    }
    Ok(())
}

/// On a thread, because crossterm never returns from reading a terminal that has been closed.
fn listen(sender: Sender<Message>) -> JoinHandle<()> {
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            let is_idle = matches!(event, Event::Mouse(it) if it.kind == MouseEventKind::Moved);
            if !is_idle && sender.send(Message::Input(event)).is_err() {
                break;
            }
        }
    })
}
