//! The records that a page writes into its inline scripts, from which the browser then draws a table
//! or a form. They are JavaScript and often not JSON, so only plain members are read.

use std::sync::LazyLock;

use regex::Regex;

/// A longer value is a template or a text, and not a field.
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScriptMember<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// What encloses the name and the value: `"`, `'` or nothing.
    pub quotes: [&'a str; 2],
}

/// Each run of members that only commas part, less those whose values are empty, escaped or markup.
pub fn script_records(html: &str) -> Vec<Vec<ScriptMember<'_>>> {
    static SCRIPT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?is)<script.*?</script>").expect("it is fixed"));
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#""[\w$-]+"|'[\w$-]+'|[\w$]+"#.replace(r"\w", "0-9A-Za-z_");
        let value = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|-?[0-9][0-9.eE+-]*|true|false|null"#;
        Regex::new(&format!(r"({name})\s*:\s*({value})")).expect("it is fixed")
    });
    let mut records = Vec::<Vec<_>>::new();
    for script in SCRIPT.find_iter(html).map(|it| it.as_str()) {
        let mut end = 0;
        for found in MEMBER.captures_iter(script) {
            let whole = found.get_match();
            if script[end..whole.start()].trim() != "," {
                records.push(Vec::new());
            }
            end = whole.end();
            let [(name, name_quote), (value, value_quote)] = found.extract().1.map(unquoted);
            let is_plain =
                (1..=LONGEST_VALUE).contains(&value.len()) && !value.contains(['\\', '<']);
            if let Some(record) = records.last_mut().filter(|_| is_plain) {
                record.push(ScriptMember { name, value, quotes: [name_quote, value_quote] });
            }
        }
    }
    records
}

fn unquoted(text: &str) -> (&str, &str) {
    match text.starts_with(['"', '\'']) {
        true => (&text[1..text.len() - 1], &text[..1]),
        false => (text, ""),
    }
}
