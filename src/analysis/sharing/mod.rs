//! A flow that runs again and again on a service that other runs and other people use too.
//!
//! The names that the client chose are marked in a copy of the recording, in requests and responses
//! alike: `SPRING` becomes `SPRING` followed by [`RUN_ID`]. The rest of analysis reads the mark as
//! ordinary text, and the test has a variable in its place.

mod chosen;
mod fields;
mod names;
mod spelling;

pub use chosen::Choices;
pub use fields::names_record;

use entroping_proxy::Exchange;
use foldhash::{HashMap, HashSet};

use self::fields::fields;
use self::names::Names;
use super::ValueKey;
use super::body::{Kind, Node};
use super::effect::{Effect, action};
use super::flow::Step;
use super::naming::FieldContext;
use super::vocabulary::LIST_WRAPPERS;

// Unicode sets these two characters aside for a program's own use.
/// Stands for digits that are new in each run.
pub const RUN_ID: char = '\u{fdd0}';
/// Stands for text that another test or another run decides.
pub const NOT_OURS: char = '\u{fdd1}';
pub const RUN_ID_DIGITS: usize = 7;

/// What the whole recording shows about the state that its calls leave behind.
pub struct Sharing {
    names: Names,
    /// The kinds of record that are created, and the lists and pages that were seen to change.
    growing: HashSet<ValueKey>,
    /// The number of views of each page, and of those that show each of its texts.
    views: HashMap<ValueKey, usize>,
    /// The pages that were viewed after the last write that may have added to them.
    seen_last: HashSet<ValueKey>,
    /// Each field that a write sets, by its [`resource`].
    overwritten: HashSet<ValueKey>,
}

impl Sharing {
    pub fn of(steps: &[Step], choices: &Choices<'_>, fetched: &HashSet<ValueKey>) -> Self {
        let names = Names::new(steps, chosen::chosen(steps, choices, fetched));
        let (growing, views, seen_last, overwritten) = Default::default();
        let mut sharing = Self { names, growing, views, seen_last, overwritten };
        let mut lengths = HashMap::default();
        for (index, step) in steps.iter().enumerate() {
            sharing.note_write(steps, index);
            sharing.note_page(step);
            for list in step.document.nodes().filter(|it| it.kind() == Kind::List) {
                let (place, length) = (step.route.with(list.path_key()), list.children().count());
                let is_outermost = list.ancestors().all(|above| above.kind() != Kind::List);
                if is_outermost && *lengths.entry(place).or_insert(length) != length {
                    sharing.growing.insert(place);
                }
            }
        }
        sharing
    }

    /// A step's exchange with the names marked. `is_replayed` says which steps the test has.
    pub fn marked(&self, step: &Step, is_replayed: &dyn Fn(usize) -> bool) -> Exchange {
        self.names.marked(&step.exchange, is_replayed)
    }

    /// For text that an exchange holds in some encoding, such as a token's claims.
    pub fn marked_text(&self, text: &str) -> String {
        self.names.marked_text(text)
    }

    /// The texts that are new in each run.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter()
    }

    /// The steps that chose the names in this text.
    pub fn namers_in(&self, text: &str) -> Vec<usize> {
        self.names.namers_in(text)
    }

    pub fn list_grows(&self, step: &Step, list: Node<'_>) -> bool {
        let mut context = FieldContext::of(list, &step.collection);
        context.name = if LIST_WRAPPERS.has(context.name) { "" } else { context.name };
        self.growing.contains(&step.route.with(list.path_key())) || self.creates(context)
    }

    /// Whether the recording makes records of the kind that these names speak of.
    pub fn creates(&self, context: FieldContext<'_>) -> bool {
        context.entity_key(ValueKey::default()).is_some_and(|it| self.growing.contains(&it))
    }

    /// Whether the rows of this page come and go.
    pub fn page_grows(&self, step: &Step) -> bool {
        self.growing.contains(&resource(step))
    }

    /// Whether the recording shows that none of its writes adds to this page.
    pub fn page_is_settled(&self, step: &Step) -> bool {
        self.seen_last.contains(&resource(step)) && !self.page_grows(step)
    }

    pub fn is_in_every_view(&self, step: &Step, text: &str) -> bool {
        let page = resource(step);
        self.views.get(&page.with(text)) == self.views.get(&page)
    }

    pub fn is_overwritten(&self, resource: ValueKey, field: &str) -> bool {
        self.overwritten.contains(&resource.with(field))
    }

    fn note_write(&mut self, steps: &[Step], index: usize) {
        let (step, resource) = (&steps[index], written_resource(steps, index));
        if matches!(Effect::of(step), Effect::Creates | Effect::Changes) {
            self.seen_last = HashSet::default();
        }
        match Effect::of(step) {
            Effect::Creates => {
                let action = action(step);
                let kinds = [&*step.collection, &action].map(FieldContext::named);
                self.growing.extend(kinds.iter().flat_map(|it| it.entity_key(ValueKey::default())));
                self.growing.insert(resource);
            }
            Effect::Changes => {
                self.overwritten.extend(fields(step).iter().map(|it| resource.with(&*it.name)));
                // A browser does not send a box that was cleared.
                let page = form_page(steps, index).and_then(|at| steps[at].page());
                let controls = page.into_iter().flat_map(|page| page.checkboxes());
                self.overwritten.extend(controls.map(|name| resource.with(name)));
            }
            _ => {}
        }
    }

    fn note_page(&mut self, step: &Step) {
        let Some(page) = step.page() else { return };
        let resource = resource(step);
        self.seen_last.insert(resource);
        let texts = HashSet::from_iter(page.cells.iter().map(|it| resource.with(&*it.text)));
        texts.into_iter().chain([resource]).for_each(|it| *self.views.entry(it).or_default() += 1);
        if self.names.are_created_in(&page.text) {
            self.growing.insert(resource);
        }
    }
}

/// What a response shows. A page is known by its route and its title, and all else by its path.
pub fn resource(step: &Step) -> ValueKey {
    if step.page().is_none() {
        return ValueKey::of(step.address().path.trim_end_matches('/'));
    }
    // Only the title's start, since a count or the site's name may follow.
    let title = step.document.title().map(Node::value);
    step.route.with(title.and_then(|it| it.split_whitespace().next()))
}

/// What a write writes to: the page that its form stood on, or else its own path.
pub fn written_resource(steps: &[Step], index: usize) -> ValueKey {
    let own_path = || ValueKey::of(steps[index].address().path.trim_end_matches('/'));
    form_page(steps, index).map_or_else(own_path, |at| resource(&steps[at]))
}

/// The position of the page that a step's form stood on.
pub fn form_page(steps: &[Step], index: usize) -> Option<usize> {
    const RECENT: usize = 8;
    let is_form = steps[index].request().headers.media_type().is_some_and(|it| it.contains("form"));
    (0..index).rev().take(RECENT).find(|at| is_form && steps[*at].page().is_some())
}
