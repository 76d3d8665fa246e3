//! Text that a person typed into a form, which later pages may show.

use entroping_proxy::Placeholder;

/// Shorter text could be on a page by chance.
const SHORTEST: usize = 6;
const LONGEST: usize = 2000;

pub struct Typed {
    pub step: usize,
    pub field: String,
    pub text: String,
}

impl Typed {
    /// `None` for a credential, and for text that a page could show by chance.
    pub fn of(step: usize, field: &str, text: &str) -> Option<Self> {
        let is_telling = (SHORTEST..=LONGEST).contains(&text.len())
            && text.contains(char::is_alphabetic)
            && Placeholder::whole(text).map_or(!text.contains('~'), |it| it.category.is_personal());
        is_telling.then(|| Self { step, field: field.into(), text: text.into() })
    }
}
