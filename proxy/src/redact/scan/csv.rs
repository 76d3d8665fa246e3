//! Tables whose first row names the columns.

use std::ops::Range;

use super::{Scanner, trimmed, unquoted};
use crate::redact::escape::Escaping;
use crate::redact::names::Role;

impl Scanner<'_> {
    pub(super) fn csv(&mut self, range: Range<usize>, separator: u8) {
        let mut roles = Vec::new();
        let (mut start, mut column, mut in_heading, mut quoted) = (range.start, 0, true, false);
        for at in range.start..=range.end {
            let byte = if at < range.end { self.text.as_bytes()[at] } else { b'\n' };
            quoted ^= byte == b'"';
            if (quoted && at < range.end) || (byte != separator && byte != b'\n') {
                continue;
            }
            let cell = unquoted(self.text, trimmed(self.text, start..at));
            self.plain_value(roles.get(column).copied().unwrap_or(Role::Plain), cell.clone(), true);
            if in_heading {
                roles.push(self.role(cell, Escaping::None));
            }
            (start, column) = (at + 1, if byte == b'\n' { 0 } else { column + 1 });
            in_heading &= byte != b'\n';
        }
    }
}
