//! The values that a stub admits for one field.

use entroping_proxy::text::is_uuid;
use entroping_proxy::{Placeholder, Shape};

use super::wildcard::{Kind, Wildcard};
use super::{Field, Place};
use crate::analysis::fake;
use crate::analysis::graph::escape;
use crate::mock::secrets::Secrets;

const ANYTHING: &str = ".*?";
const ANY_VALUE: &str = r#"[^"\n]*?"#;
const ANY_SEGMENT: &str = "[^/?]+";
const ANY_UUID: &str = "[0-9A-Fa-f-]{36}";
/// With more wildcards than this, a request that does not match could take ages to refuse.
const MOST_BACKTRACKING: usize = 2;
/// The end of a long token is enough to know it by.
const TOKEN_END: usize = 24;

/// How many of a field's wildcards are closed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Loose,
    /// A token must be one that the mock gave to the same user.
    Identity,
    /// All that may recur is as recorded. Of the client's own secrets, only an outline is known.
    Exact,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Pattern {
    Exact(String),
    Regex(String),
    Any,
}

enum Piece {
    Text(String),
    Regex(String),
}

impl Pattern {
    pub fn regex(&self) -> String {
        match self {
            Self::Exact(text) => escape(text),
            Self::Regex(regex) => regex.clone(),
            Self::Any => ".*".into(),
        }
    }
}

impl Field {
    pub fn pattern(&self, level: Level, secrets: &Secrets) -> Pattern {
        if self.wildcards.is_empty() {
            return Pattern::Exact(fake::fill(&self.text).into());
        }
        match &self.pieces(level, secrets)[..] {
            [Piece::Text(text)] => Pattern::Exact(text.clone()),
            [Piece::Text(before), Piece::Regex(any), Piece::Text(after)]
                if before.is_empty() && after.is_empty() && any == ANYTHING =>
            {
                Pattern::Any
            }
            pieces => Pattern::Regex(join(pieces, str::to_owned)),
        }
    }

    /// A regular expression for the whole field, with a group for each wildcard.
    pub fn capturing_regex(&self, secrets: &Secrets) -> String {
        format!("(?s)^{}$", join(&self.pieces(Level::Loose, secrets), |any| format!("({any})")))
    }

    /// Text and regular expressions by turns, with text at both ends.
    fn pieces(&self, level: Level, secrets: &Secrets) -> Vec<Piece> {
        let (mut pieces, mut text, mut end) = (Vec::new(), String::new(), 0);
        for wildcard in &self.wildcards {
            let range = fake::sent_range(&self.text, wildcard.range.clone());
            text += &fake::fill(&self.text[end..range.start.max(end)]);
            end = range.end;
            match self.piece(wildcard, level, secrets) {
                Piece::Text(closed) => text += &closed,
                open => pieces.extend([Piece::Text(std::mem::take(&mut text)), open]),
            }
        }
        pieces.push(Piece::Text(text + &fake::fill(&self.text[end..])));
        pieces
    }

    fn piece(&self, wildcard: &Wildcard, level: Level, secrets: &Secrets) -> Piece {
        let value = self.value_of(wildcard);
        if let Some(secret) = Placeholder::whole(value).filter(|_| wildcard.kind == Kind::Secret) {
            return self.secret_piece(secret, level, secrets);
        }
        if level == Level::Exact && wildcard.kind.may_recur() {
            return Piece::Text(value.into());
        }
        let is_id = wildcard.kind == Kind::Generated;
        Piece::Regex(match self.place {
            Place::Segment(_) if is_uuid(value) => ANY_UUID.into(),
            Place::Segment(_) if is_id && value.bytes().all(|it| it.is_ascii_digit()) => {
                "[0-9a-f]*[0-9][0-9a-f]*".into()
            }
            // A word such as `search` is another operation, and no id.
            Place::Segment(_) if is_id => format!("[^/?]{{{},}}", value.len() - value.len() / 4),
            Place::Segment(_) => ANY_SEGMENT.into(),
            _ if self.is_one_wildcard() || wildcard.kind == Kind::Ignored => ANYTHING.into(),
            _ if is_uuid(value) => ANY_UUID.into(),
            _ => ANY_VALUE.into(),
        })
    }

    fn secret_piece(&self, mut secret: Placeholder<'_>, level: Level, secrets: &Secrets) -> Piece {
        secret.percent_encoded &= !matches!(self.place, Place::Query(..) | Place::Form(..));
        if let Some(digits) = secret.last_four {
            return Piece::Regex(format!("[0-9 +%-]*{digits}"));
        }
        let given = match level {
            Level::Loose => Vec::new(),
            Level::Identity => secrets.fakes_of_same_user(&secret),
            Level::Exact => secrets.fakes_of_same_secret(&secret),
        };
        let end_of = |fake: &String| escape(&fake[fake.len().saturating_sub(TOKEN_END)..]);
        match (&given[..], secret.shape) {
            ([only], _) => Piece::Text(only.clone()),
            ([_, ..], _) => Piece::Regex(format!(
                "[^/?]*(?:{})",
                Vec::from_iter(given.iter().map(end_of)).join("|")
            )),
            _ if level == Level::Exact
                && !secret.percent_encoded
                && let Some(outline) = secrets.outlines.get(self.key, &secret) =>
            {
                Piece::Regex(outline.into())
            }
            (_, Shape::Digits(length) | Shape::Hex(length) | Shape::Opaque(length))
                if level == Level::Exact && !secret.percent_encoded =>
            {
                Piece::Regex(format!(".{{{length}}}"))
            }
            _ if matches!(self.place, Place::Segment(_)) => Piece::Regex(ANY_SEGMENT.into()),
            _ => Piece::Regex(ANYTHING.into()),
        }
    }
}

fn join(pieces: &[Piece], wrap: impl Fn(&str) -> String) -> String {
    let (mut regex, wildcards) = (String::new(), pieces.len() / 2);
    for (index, piece) in pieces.iter().enumerate() {
        // A wildcard and the text after it are one atomic group, except at the end.
        let is_atomic = wildcards > MOST_BACKTRACKING && index > 0 && index + 2 < pieces.len();
        match piece {
            Piece::Regex(any) if is_atomic => regex.extend(["(?>", wrap(any).as_str()]),
            Piece::Regex(any) => regex += &wrap(any),
            Piece::Text(text) => {
                regex.extend([escape(text).as_str(), if is_atomic { ")" } else { "" }])
            }
        }
    }
    regex
}
