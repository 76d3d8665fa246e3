//! Tells apart the e-mail addresses that env files name, without writing one into a stub.
//!
//! An outline gives an address's length, and the few characters in which it differs from the other
//! addresses that the same field held: `.{4}1.{12}` for `user1@example.org` beside `user2@…`.

use std::collections::{BTreeMap, BTreeSet};

use entroping_proxy::{Category, Placeholder};
use foldhash::HashMap;

use super::recording::Call;
use crate::analysis::ValueKey;
use crate::analysis::graph::escape;

/// More would give too much of an address away.
const MOST_CHARACTERS: usize = 3;

/// Regular expressions, by the key of a field and the name of a variable.
#[derive(Default)]
pub struct Outlines(HashMap<ValueKey, BTreeMap<String, String>>);

impl Outlines {
    /// `env` may have one name several times. An outline then admits each of its values.
    pub fn of(calls: &[Call], env: &[(String, String)]) -> Self {
        let mut sent = HashMap::<_, BTreeSet<_>>::default();
        for call in calls {
            for field in &call.request.fields {
                let secrets = Placeholder::all_in(&field.text).map(|(_, secret)| secret);
                for secret in secrets.filter(|it| it.category == Category::Email) {
                    sent.entry((field.key, call.step.route)).or_default().insert(secret.variable);
                }
            }
        }
        let mut fields = HashMap::<_, BTreeSet<_>>::default();
        for ((key, _), variables) in sent.into_iter().filter(|(_, it)| it.len() > 1) {
            fields.entry(key).or_default().extend(variables);
        }
        let outlined = fields.into_iter().filter_map(|(key, variables)| {
            // An address that no variable names might fit any outline.
            let variables: Vec<_> = variables.into_iter().collect::<Option<_>>()?;
            Some((key, outlines(&variables, env)?))
        });
        Self(outlined.collect())
    }

    pub fn get(&self, field: ValueKey, secret: &Placeholder<'_>) -> Option<&str> {
        self.0.get(&field)?.get(secret.variable?).map(String::as_str)
    }
}

/// `None` unless each of the variables has one.
fn outlines(variables: &[&str], env: &[(String, String)]) -> Option<BTreeMap<String, String>> {
    let known = env.iter().filter(|(name, _)| variables.contains(&name.as_str()));
    let known = Vec::from_iter(known.map(|(name, value)| (name, Vec::from_iter(value.chars()))));
    let outline_of = |variable: &&str| {
        let (own, others): (Vec<_>, Vec<_>) = known.iter().partition(|(name, _)| name == variable);
        let others = || others.iter().map(|(_, value)| &value[..]).collect();
        let own = own.iter().map(|(_, value)| outline(value, others()));
        let own = Vec::from_iter(own.collect::<Option<BTreeSet<_>>>()?);
        (!own.is_empty()).then(|| ((*variable).into(), format!("(?:{})", own.join("|"))))
    };
    variables.iter().map(outline_of).collect()
}

fn outline(address: &[char], mut rivals: Vec<&[char]>) -> Option<String> {
    rivals.retain(|rival| rival.len() == address.len());
    let mut shown = BTreeSet::new();
    for _ in 0..MOST_CHARACTERS {
        if rivals.is_empty() {
            break;
        }
        let agreeing = |at: &usize| rivals.iter().filter(|it| it[*at] == address[*at]).count();
        let at = (0..address.len()).min_by_key(agreeing)?;
        rivals.retain(|rival| rival[at] == address[at]);
        shown.insert(at);
    }
    let (mut regex, mut end) = (String::new(), 0);
    for at in shown {
        regex += &format!(".{{{}}}{}", at - end, escape(&address[at].to_string()));
        end = at + 1;
    }
    rivals.is_empty().then(|| format!("{regex}.{{{}}}", address.len() - end))
}
