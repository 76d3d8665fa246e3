//! Whether two dates are written in different ways, whatever moments they name.

use std::sync::LazyLock;

use regex::Regex;

use crate::analysis::stability::spans::is_date;

static CLOCK: LazyLock<Regex> = LazyLock::new(|| compile(r"[0-9][0-9]?(?::|%3A)[0-9][0-9].*"));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| compile(r"([0-9]+)(?:st|nd|rd|th)?|(\pL+)\.?|\S"));

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Year(String),
    /// Without leading zeros.
    Number(String),
    /// The first three letters, which an abbreviation keeps.
    Word(String),
    Mark(String),
}

/// Digits of a fraction and the zone are left out, since one format may write them or not.
pub fn is_other_date_format(values: [&str; 2]) -> bool {
    let is_relative = |text: &str| text.ends_with(" ago") || text.eq_ignore_ascii_case("just now");
    match values.map(is_date) {
        [true, true] => {}
        [false, false] => return false,
        _ => return values.into_iter().any(is_relative),
    }
    let clocks = values.map(|text| CLOCK.find(text));
    let has_half_days = clocks.map(|clock| Some(is_of_twelve_hours(clock?.as_str())));
    let days = [0, 1].map(|it| &values[it][..clocks[it].map_or(values[it].len(), |it| it.start())]);
    let [mut old, mut new] = days.map(tokens);
    let is_same_layout = old.len() == new.len() && old.iter().zip(&new).all(is_same_kind);
    if has_half_days[0] != has_half_days[1] || !is_same_layout {
        return true;
    }
    // One day in two spellings, such as `04/01` and `1/4`, or `Jan` and `January`.
    old.sort_unstable();
    new.sort_unstable();
    old == new && days[0] != days[1]
}

fn is_of_twelve_hours(clock: &str) -> bool {
    let clock = clock.to_ascii_lowercase().replace('.', "");
    clock.contains("am") || clock.contains("pm")
}

fn tokens(day: &str) -> Vec<Token> {
    let token = |found: regex::Captures<'_>| match (found.get(1), found.get(2)) {
        (Some(digits), _) if digits.len() >= 4 => Token::Year(digits.as_str().into()),
        (Some(digits), _) => Token::Number(digits.as_str().trim_start_matches('0').into()),
        (_, Some(word)) => Token::Word(word.as_str().to_lowercase().chars().take(3).collect()),
        _ => Token::Mark(found[0].into()),
    };
    TOKEN.captures_iter(day).map(token).collect()
}

fn is_same_kind(pair: (&Token, &Token)) -> bool {
    match pair {
        (Token::Mark(old), Token::Mark(new)) => old == new,
        (old, new) => std::mem::discriminant(old) == std::mem::discriminant(new),
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

#[test]
fn only_the_way_of_writing_counts() {
    for (old, new, is_other) in [
        ("2027-01-04", "04/01/2027", true),
        ("01/04/2027", "04/01/2027", true),
        ("4.1.2027", "04.01.2027", true),
        ("Jan 4, 2027", "January 4, 2027", true),
        ("Jan 4, 2027", "4 Jan 2027", true),
        ("2027-01-04", "2027-01-04 12:00", true),
        ("2027-01-04 12:00:00", "2027-01-04T12:00:00", true),
        ("4 Jan 2027 14:05", "4 Jan 2027 2:05 PM", true),
        ("2027-01-04", "3 minutes ago", true),
        ("2027-01-04T12:00:00Z", "2027-01-05T09:00:01.25+01:00", false),
        ("Sept. 30, 2026, 11:59 p.m.", "May 1, 2027, 9:05 a.m.", false),
        ("Mon, 1st Feb 2027", "Tue, 12th Jan 2027", false),
        ("9/1/2027", "10/12/2027", false),
        ("9:59", "10:01", false),
        ("just now", "3 minutes ago", false),
    ] {
        assert_eq!(is_other_date_format([old, new]), is_other, "{old} and {new}");
    }
}
