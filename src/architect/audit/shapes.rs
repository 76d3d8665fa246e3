//! How the fields of a schema differ between two revisions.

use std::collections::VecDeque;

use crate::openapi::{Direction, Outline};

/// In some specs every object leads to all the others. The nearest fields are compared first.
const MAX_FIELDS: usize = 400;
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Difference {
    /// Whoever reads the value may now get one that they did not expect.
    Type,
    Gone,
    NowRequired,
    NoLongerRequired,
    Unknown,
}

/// Each with its field, such as `owner.pets[].name`. The value itself is the empty field.
pub fn compare<'a>(
    old: &Outline<'a>,
    new: &Outline<'a>,
    direction: Direction,
) -> Vec<(Difference, String)> {
    let mut queue = VecDeque::from([(old.clone(), new.clone(), String::new(), Vec::new())]);
    let (mut differences, mut fields) = (Vec::new(), 0);
    while let Some((old, new, place, mut enclosing)) = queue.pop_front() {
        let is_broken = match direction {
            Direction::Request => !covers(&new, &old) || loses_values(&old, &new),
            Direction::Response => !covers(&old, &new),
        };
        if old.is_incomplete() || new.is_incomplete() {
            differences.push((Difference::Unknown, place));
            continue;
        } else if is_broken {
            differences.push((Difference::Type, place));
            continue;
        }
        let identity = new.identity();
        let is_recursive = !identity.is_empty() && enclosing.contains(&identity);
        if is_recursive || enclosing.len() > MAX_DEPTH || fields > MAX_FIELDS {
            continue;
        }
        enclosing.push(identity);
        let (before, now) = (old.fields(direction), new.fields(direction));
        fields += before.len();
        let added = now.keys().filter(|name| !before.contains_key(*name));
        for name in before.keys().chain(added) {
            let (was, is) = (before.get(name), now.get(name));
            let place = if place.is_empty() { name.to_string() } else { format!("{place}.{name}") };
            match [was, is].map(|field| field.is_some_and(|it| it.required)) {
                [false, true] => differences.push((Difference::NowRequired, place.clone())),
                [true, false] => differences.push((Difference::NoLongerRequired, place.clone())),
                _ if is.is_none() => differences.push((Difference::Gone, place.clone())),
                _ => {}
            }
            if let (Some(was), Some(is)) = (was, is) {
                queue.push_back((was.outline(), is.outline(), place, enclosing.clone()));
            }
        }
        let (was, is) = (old.items(), new.items());
        if !was.kinds().is_empty() && !is.kinds().is_empty() {
            queue.push_back((was, is, format!("{place}[]"), enclosing));
        }
    }
    differences
}

/// Whether every type of `narrow` is one of `wide`. Of an untyped value nothing is known.
fn covers(wide: &Outline<'_>, narrow: &Outline<'_>) -> bool {
    let wide = wide.kinds();
    wide.is_empty() || narrow.kinds().iter().all(|kind| wide.iter().any(|it| it.admits(*kind)))
}

fn loses_values(old: &Outline<'_>, new: &Outline<'_>) -> bool {
    new.values()
        .is_some_and(|now| old.values().is_none_or(|was| was.iter().any(|it| !now.contains(it))))
}
