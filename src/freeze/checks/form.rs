//! The fields, choices and boxes of a page's forms.

use foldhash::HashMap;

use super::Checks;
use super::page::xpath;
use crate::analysis::body::{Control, Page, is_quotable};
use crate::analysis::stability::{Expected, Reason, may_be_part_of_now};
use crate::analysis::vocabulary::DATE_PARTS;
use crate::hurl::write::Predicate;

impl Checks<'_> {
    pub(super) fn assert_form(&mut self, page: &Page) {
        let is_shared = self.stability.is_shared_page(page);
        // How many boxes of each family are clear. One count says so for all of them.
        let mut clear = HashMap::<_, usize>::default();
        for (name, control) in &page.controls {
            if !is_shared
                && is_clear(control)
                && let Some(family) = family(name)
            {
                *clear.entry(family).or_default() += 1;
            }
        }
        for (name, control) in &page.controls {
            let family = family(name).filter(|_| is_clear(control));
            match family.and_then(|it| Some((it, clear.get_mut(it)?))) {
                Some((_, 0)) => {}
                Some((family, left @ 2..)) => {
                    *left = 0;
                    let checked = page.checked.iter().filter(|it| it.starts_with(family)).count();
                    let path = format!("//input[starts-with(@name,'{family}')][@checked]");
                    self.assert_matches(path, checked);
                }
                _ if is_shared && self.stability.is_left_by_others(name) => {
                    self.count(|| name.into(), &Expected::varying(Reason::Shared))
                }
                _ => self.assert_control(name, control),
            }
        }
    }

    fn assert_control(&mut self, name: &str, control: &Control) {
        let (input, was_sent) =
            (format!("//input[@name='{name}']"), self.stability.graph.sends_field(name));
        let selected = format!("//select[@name='{name}']//option[@selected]");
        let (path, value) = match control {
            Control::Text(value) if !value.is_empty() || was_sent => {
                (format!("string({input}/@value)"), value)
            }
            Control::Select(Some(label)) if self.stability.is_only_choice_so_far(label) => return,
            Control::Select(Some(label)) => (format!("normalize-space({selected})"), label),
            Control::Radio(Some(value)) => (format!("string({input}[@checked]/@value)"), value),
            Control::Select(None) if was_sent => return self.assert_matches(selected, 0),
            Control::Checkboxes { checked, all }
                if *checked > 0 || (*all == 1 && !name.ends_with("[]")) =>
            {
                return self.assert_matches(format!("{input}[@checked]"), *checked);
            }
            _ => return,
        };
        // A form for a date is filled in with today's, part by part.
        let is_date_part = value.starts_with(char::is_numeric)
            && value.len() <= 6
            && (DATE_PARTS.end(name)
                || value.starts_with('0') && value.len() > 1 && !value.contains('.'))
            || name.len() == 2 && value.len() == 2;
        // A browser sends such a form back as it was filled in.
        let is_typed =
            self.evidence.was_sent(name, value) && !may_be_part_of_now(value, self.step.clock_us());
        let expected = match is_date_part && !is_typed {
            true => Expected::varying(Reason::Time),
            false => self.stability.of_named_text(name, value),
        };
        if is_quotable(name)
            && (!expected.is_unknown() || expected.reason == Some(Reason::Verified))
        {
            self.assert_string(xpath(path), &expected, Predicate::IsString);
        }
        self.count(|| name.into(), &expected);
    }
}

fn is_clear(control: &Control) -> bool {
    matches!(control, Control::Checkboxes { checked: 0, all: 1 })
}

/// The `rights[` of `rights[read]`, or the `row_` of `row_7`.
fn family(name: &str) -> Option<&str> {
    let stem = match name.find('[') {
        Some(at) => &name[..=at],
        None => name.trim_end_matches(|c: char| c.is_ascii_digit()),
    };
    (2..name.len()).contains(&stem.len()).then_some(stem)
}
