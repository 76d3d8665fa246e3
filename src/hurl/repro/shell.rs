//! Words for a POSIX shell. Text stays text in them, and only our own expansions expand.

use std::fmt::{self, Write};

use crate::terminal::printable;

#[derive(Clone, Default)]
pub struct Word(Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// By its name in the shell.
    Variable(String),
    Output(&'static str),
}

impl Word {
    pub fn variable(name: &str) -> Self {
        Piece::Variable(variable_name(name)).into()
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    pub fn trim_end(mut self) -> Self {
        if let Some(Piece::Text(text)) = self.0.last_mut() {
            text.truncate(text.trim_end().len());
        }
        self
    }

    /// With `change` applied to its text, and not to its expansions.
    pub fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        let pieces = self.0.into_iter().map(|piece| match piece {
            Piece::Text(text) => Piece::Text(change(&text)),
            expansion => expansion,
        });
        Self(pieces.collect())
    }
}

/// Hurl allows `-` in a name, and the shell keeps some names for itself.
pub fn variable_name(name: &str) -> String {
    const RESERVED: [&str; 10] =
        ["path", "status", "PATH", "HOME", "IFS", "PWD", "UID", "RANDOM", "USERNAME", "SECONDS"];
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free =
        name.starts_with(|c: char| c.is_ascii_alphabetic()) && !RESERVED.contains(&&*name);
    if is_free { name } else { format!("var_{name}") }
}

impl From<Piece> for Word {
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        Self(Vec::from_iter((!text.is_empty()).then(|| Piece::Text(text.into()))))
    }
}

impl<T: Into<Word>> std::ops::Add<T> for Word {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        for piece in more.into().0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => *text += &more,
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |c: char| c.is_ascii_alphanumeric() || "_-./:,@".contains(c);
        let suits_double_quotes = |piece: &Piece| match piece {
            Piece::Text(text) => text.chars().all(|c| is_bare(c) || " =?&%+;".contains(c)),
            _ => true,
        };
        match &self.0[..] {
            [] => f.write_str("''"),
            [Piece::Text(text)] if text.chars().all(is_bare) => f.write_str(text),
            [Piece::Text(text)] => single_quoted(f, text),
            pieces if pieces.iter().all(suits_double_quotes) => {
                write!(f, "\"{}\"", pieces.iter().map(Piece::unquoted).collect::<String>())
            }
            pieces => pieces.iter().try_for_each(|piece| match piece {
                Piece::Text(text) => single_quoted(f, text),
                expansion => write!(f, "\"{}\"", expansion.unquoted()),
            }),
        }
    }
}

impl Piece {
    fn unquoted(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Variable(name) => format!("${{{name}}}"),
            Self::Output(command) => format!("$({command})"),
        }
    }
}

/// What cannot be shown or pasted is spelled out for `printf`.
fn single_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('\'')?;
    for c in text.chars() {
        let mut buffer = [0; 4];
        let character = &*c.encode_utf8(&mut buffer);
        if c == '\'' {
            f.write_str(r"'\''")?;
        } else if c == '\n' || printable(character) == character {
            f.write_char(c)?;
        } else {
            let octal: String = character.bytes().map(|byte| format!("\\{byte:03o}")).collect();
            write!(f, "'\"$(printf '{octal}')\"'")?;
        }
    }
    f.write_char('\'')
}
