//! Which sessions a command reads.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionChoice {
    Latest,
    All,
    Id(u64),
}

/// How reports and messages name a session.
pub fn session_label(id: u64) -> String {
    format!("session-{id:03}")
}

impl FromStr for SessionChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "latest" => Ok(Self::Latest),
            "all" => Ok(Self::All),
            id => id.trim_start_matches("session-").parse().map(Self::Id).map_err(
                |_| "give `latest`, `all`, or a number from `entroping report capture-summary`",
            ),
        }
    }
}
