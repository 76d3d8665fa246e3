//! Findings as GitHub Actions workflow commands.

use super::{Finding, level};
use crate::terminal::{count, printable};

pub fn render(findings: &[Finding], most: usize) -> String {
    let mut out: String = findings.iter().take(most).map(command).collect();
    if let rest @ 1.. = findings.len().saturating_sub(most) {
        let rest = count(rest, "more finding");
        out += &format!(
            "::notice title=Entroping annotations truncated::{rest} left out; raise --max-annotations\n"
        );
    }
    out
}

fn command(finding: &Finding) -> String {
    let place =
        finding.path.as_ref().map(|it| format!("file={},line={},", property(it), finding.line));
    format!(
        "::{} {}title={}::{}\n",
        level(finding.severity),
        place.unwrap_or_default(),
        property(&finding.rule.title()),
        data(&finding.message)
    )
}

fn data(text: &str) -> String {
    let text = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    printable(&text.replace('\t', " ")).into()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
