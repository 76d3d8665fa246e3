//! The texts that a client chose for its records, and those that its writes replaced.

use std::sync::LazyLock;

use entroping_proxy::text::{is_random, is_uuid};
use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::fields::{Field, Subject, fields};
use super::form_page;
use crate::analysis::ValueKey;
use crate::analysis::body::Control;
use crate::analysis::body::parts::form_field;
use crate::analysis::effect::{Effect, new_id};
use crate::analysis::flow::Step;
use crate::analysis::naming::singular;
use crate::analysis::stability::is_time;
use crate::analysis::vocabulary::{BUTTONS, CLIENT_DRAWN, SEARCHES, UPDATES};
use crate::traffic::{Address, path_template};

const SHORTEST: usize = 3;
const LONGEST: usize = 400;
/// How many of the names chosen last a search is compared with.
const RECENT_NAMES: usize = 200;

/// What the policy says. Each entry is the name of a field, or a text itself.
#[derive(Default)]
pub struct Choices<'a> {
    pub unique: &'a [String],
    pub existing: &'a [String],
}

pub struct Chosen {
    pub text: String,
    /// The step that writes it.
    pub step: usize,
    pub role: Role,
    /// The end of the part of it that the client searched for. The run's id goes there, so that the
    /// search finds no other run's records.
    pub searched_to: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It must be new in each run. One that the policy lists is, whatever the recording suggests.
    Name { is_certain: bool },
    /// A setting's new value.
    Written,
    /// A setting's old value, which only the first run will meet.
    Replaced,
}

/// `fetched` has the URLs that the service read elsewhere. With digits added, they would lead nowhere.
pub fn chosen(steps: &[Step], choices: &Choices<'_>, fetched: &HashSet<ValueKey>) -> Vec<Chosen> {
    let (mut chosen, mut sent) = (Vec::new(), HashSet::default());
    let (paths, mut own_paths) = (Paths::of(steps), HashSet::default());
    for (index, step) in steps.iter().enumerate() {
        let effect = Effect::of(step);
        if !matches!(effect, Effect::Creates | Effect::Changes) {
            note_search(step, &mut chosen);
            continue;
        }
        let (fields, page) =
            (fields(step), form_page(steps, index).and_then(|at| steps[at].page()));
        let control = |field: &Field| match page?.controls.get(&field.name)? {
            Control::Text(shown) => Some(shown),
            _ => None,
        };
        let is_in = |list: &[String], field: &Field| {
            list.iter().any(|it| it.eq_ignore_ascii_case(&field.name) || *it == field.value)
        };
        let is_new_link = |it: &Field| {
            has_nameable_path(&it.value)
                && (is_in(choices.unique, it)
                    || (Subject::of(step).is_link_in(it)
                        && !fetched.contains(&ValueKey::of(&it.value))))
        };
        let free = Vec::from_iter(
            fields.iter().filter(|it| is_nameable(&it.value, step) || is_new_link(it)),
        );
        let mut names = named_fields(step, effect, page.is_some(), &free);
        // With no name and no id, a record can only be found again by its text.
        if effect == Effect::Creates && names.is_empty() && new_id(step).is_none() {
            let is_typed = |it: &&&Field| it.value.contains(' ') || control(it).is_some();
            names.extend(free.iter().filter(|it| !BUTTONS.occur_in(&it.name)).find(is_typed));
        }
        let mut add = |text: &str, role| {
            if !choices.existing.iter().any(|it| it == text) {
                chosen.push(Chosen { text: text.into(), step: index, role, searched_to: None });
            }
        };
        for &field in &free {
            let is_certain = is_in(choices.unique, field);
            let old = control(field).filter(|old| **old != field.value && !sent.contains(*old));
            if let Some(old) = old.filter(|old| effect == Effect::Changes && is_nameable(old, step))
            {
                add(old, Role::Replaced);
            }
            if is_certain
                || (names.iter().any(|it| std::ptr::eq(*it, field))
                    && !is_in(choices.existing, field))
            {
                add(&field.value, Role::Name { is_certain });
            } else if old.is_some() && effect == Effect::Changes {
                add(&field.value, Role::Written);
            }
        }
        for (name, value) in step.request().headers.iter() {
            if CLIENT_DRAWN.end(name) && (is_uuid(value) || is_nameable(value, step)) {
                add(value, Role::Name { is_certain: false });
            }
        }
        for segment in step.address().path.split('/') {
            let segment = percent_decode_str(segment).decode_utf8_lossy();
            if choices.unique.iter().any(|it| *it == segment) {
                add(&segment, Role::Name { is_certain: true });
            }
        }
        // What lies below a name of ours is new already.
        let path = step.address().path.trim_end_matches('/');
        let is_below_own = path.match_indices('/').any(|(at, _)| own_paths.contains(&path[..at]));
        if let Some(name) = paths.new_name(step).filter(|it| !is_below_own && is_nameable(it, step))
        {
            add(&name, Role::Name { is_certain: false });
            own_paths.insert(path);
        }
        if let Some(name) = new_page_name(steps, index) {
            add(&name, Role::Name { is_certain: true });
        }
        sent.extend(fields.into_iter().map(|field| field.value));
    }
    chosen
}

/// A wiki makes a page by editing one that is not there: `/edit/Bees` has the name in its title and
/// an empty text area, and the form goes to `/Bees`.
fn new_page_name(steps: &[Step], index: usize) -> Option<String> {
    static EMPTY_TEXT_AREA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<textarea[^>]*>\s*</textarea").expect("it is fixed"));
    let (step, form) = (&steps[index], &steps[form_page(steps, index)?]);
    let [path, form_path] = [step, form].map(|it| it.address().path.trim_end_matches('/'));
    let segment = path.rsplit('/').next()?;
    let name = percent_decode_str(segment).decode_utf8_lossy();
    let title = form.document.title()?;
    let is_new = form_path != path
        && form_path.rsplit('/').next() == Some(segment)
        && title.value().contains(&*name)
        && is_nameable(&name, step)
        && !name.contains(char::is_numeric)
        && !UPDATES.has(&name)
        && EMPTY_TEXT_AREA.is_match(form.response_text())
        && !steps[..index].iter().any(|it| it.status == 200 && it.address().path == path);
    is_new.then(|| name.into())
}

fn note_search(step: &Step, chosen: &mut Vec<Chosen>) {
    let query = step.address().query.unwrap_or_default().split('&').filter_map(form_field);
    for (_, term) in query.filter(|(name, term)| SEARCHES.end(name) && is_nameable(term, step)) {
        let (mut namer, lower) = (None, term.to_ascii_lowercase());
        for name in chosen.iter_mut().rev().take(RECENT_NAMES) {
            let text = format!(" {} ", name.text.to_ascii_lowercase());
            let end = text.find(&format!(" {lower} ")).map(|at| at + lower.len());
            let is_free = name.searched_to.is_none_or(|at| Some(at) == end);
            if end.is_some() && is_free && matches!(name.role, Role::Name { .. }) {
                (name.searched_to, namer) = (end, Some(name.step));
            }
        }
        let role = Role::Name { is_certain: true };
        chosen.extend(namer.map(|step| Chosen { text: term, step, role, searched_to: None }));
    }
}

fn named_fields<'a>(
    step: &Step,
    effect: Effect,
    is_form: bool,
    fields: &[&'a Field],
) -> Vec<&'a Field> {
    let (subject, path) = (Subject::of(step), step.address().path);
    let is_one_record = is_form || path_template(path) != path;
    let is_name = |field: &&Field| match effect {
        Effect::Creates => {
            subject.is_named_by(field) || subject.is_coded_by(field) || subject.is_link_in(field)
        }
        _ => is_one_record && subject.is_named_by(field),
    };
    fields.iter().copied().filter(is_name).collect()
}

/// Text that digits can follow without changing what it means.
fn is_nameable(text: &str, step: &Step) -> bool {
    (SHORTEST..=LONGEST).contains(&text.len())
        && (text.contains(char::is_alphabetic) || is_random(text))
        && !text.contains(['~', '<', '{', '[', '\n'])
        && !text.contains("://")
        && !matches!(text, "true" | "false" | "null")
        && !is_time(text, step.clock_us())
}

/// A URL whose path can take the digits. In its host, they would send the service to a stranger.
fn has_nameable_path(text: &str) -> bool {
    let Address { scheme, path, .. } = Address::of(text);
    scheme.starts_with("http") && path.contains(char::is_alphanumeric) && !text.contains(['~', ' '])
}

/// What became of each path.
#[derive(Default)]
struct Paths<'a> {
    /// When it was first found missing, and whether it was there later.
    missing: HashMap<&'a str, (i64, bool)>,
    /// Those that were deleted, or that something was put into.
    used: HashSet<&'a str>,
}

impl<'a> Paths<'a> {
    fn of(steps: &'a [Step]) -> Self {
        let mut paths = Self::default();
        for step in steps {
            let path = step.address().path.trim_end_matches('/');
            match (step.status, paths.missing.get_mut(path)) {
                (404, None) => _ = paths.missing.insert(path, (step.clock_us(), false)),
                (..300, Some((_, was_found))) => *was_found = true,
                _ => {}
            }
            paths.used.extend(match step.method() {
                "DELETE" => Some(path),
                "PUT" => path.rsplit_once('/').map(|(parent, _)| parent),
                _ => None,
            });
        }
        paths
    }

    /// The last segment of a path at which a write made a record, as in `PUT /buckets/photos`.
    fn new_name(&self, step: &Step) -> Option<String> {
        let path = step.address().path.trim_end_matches('/');
        let (parent, name) = path.rsplit_once('/')?;
        let parent = parent.rsplit('/').next().unwrap_or(parent);
        let is_in_collection = parent.is_empty() || singular(parent) != parent.to_lowercase();
        let is_echoed = || step.document.nodes().any(|node| node.value() == name);
        let was_missing = self.missing.get(path).is_some_and(|it| it.0 < step.clock_us() && it.1);
        let is_new = match step.method() {
            _ if was_missing => true,
            "MKCOL" | "MKCALENDAR" => true,
            "PUT" if step.status == 201 => is_in_collection || name.contains('.'),
            "PUT" => is_in_collection && (self.used.contains(path) || is_echoed()),
            _ => false,
        };
        (is_new && !UPDATES.has(name)).then(|| percent_decode_str(name).decode_utf8_lossy().into())
    }
}
