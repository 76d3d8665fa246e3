//! The policy's `values`, as rules for analysis.

use crate::analysis::stability::{Rules, Ruling};
use crate::diagnostic::Result;
use crate::policy::{Key, Policy};
use crate::project::Project;

pub fn policy_rules(project: &Project, Policy { values, .. }: &Policy) -> Result<Rules> {
    let mut rules = Rules::default();
    rules.machine_name = sysinfo::System::host_name();
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    rules.home = home.map(|home| format!("{}/", home.display()));
    for (key, texts, ruling) in
        [("steady", &values.steady, Ruling::Steady), ("varying", &values.varying, Ruling::Varying)]
    {
        for (index, text) in texts.iter().enumerate() {
            match text.parse() {
                Ok(rule) => rules.extend([(rule, ruling)]),
                Err(fix) => {
                    let place = Key::of(&["values", key]).child(index);
                    return Err(Policy::source(project)?.refuse(
                        &place,
                        "this names no value",
                        fix,
                    ));
                }
            }
        }
    }
    Ok(rules)
}
