//! Which members in a page's scripts are its data. Most are settings of the script itself, but a
//! record that holds something the user typed came from the service's store.

use indexmap::IndexSet;

use super::Stability;
use crate::analysis::body::{ScriptMember, script_records};

impl<'a> Stability<'a> {
    /// The members of each record that holds something typed. On a shared service, other runs may
    /// change the rest of a record, or push it off a page that is not ours.
    pub fn script_data(self) -> IndexSet<ScriptMember<'a>> {
        let html = self.step.response_text();
        let typed = Vec::from_iter(
            self.recently_typed().map(|it| &*it.text).filter(|text| html.contains(text)),
        );
        if typed.is_empty() || self.step.page().is_none_or(|page| self.is_shared_page(page)) {
            return IndexSet::new();
        }
        let is_typed = |member: &ScriptMember<'_>| typed.contains(&member.value);
        let records = script_records(html).into_iter().filter(|it| it.iter().any(is_typed));
        records.flatten().filter(|it| self.sharing().is_none() || is_typed(it)).collect()
    }
}
