//! Taking over the terminal, and giving it back however Studio ends.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableMouseCapture, EnableMouseCapture};
use ratatui::crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use ratatui::crossterm::{cursor, execute, queue};
use ratatui::style::{Color, Style};

use super::app::App;
use super::draw;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Its own `drop` panics once the terminal has been closed.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    is_plain: bool,
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout()));
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
            is_plain: std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()),
        };
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        IS_TAKEN.store(true, Ordering::Relaxed);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        Ok(screen)
    }

    pub fn paint(&mut self, app: &mut App) -> io::Result<()> {
        // Another thread has panicked, and its message is on the screen.
        if !IS_TAKEN.load(Ordering::Relaxed) {
            return Ok(());
        }
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(|frame| {
            let buffer = frame.buffer_mut();
            draw::frame(app, buffer);
            // Left to crossterm, each colour would become a reset, which also ends bold and reverse.
            if self.is_plain {
                buffer.set_style(buffer.area, Style::new().fg(Color::Reset).bg(Color::Reset));
            }
        })?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// There may be no terminal left to restore, so failures are ignored.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        let _ = execute!(io::stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
