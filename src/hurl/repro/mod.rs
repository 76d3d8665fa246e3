//! Shell commands that repeat a failure with Hurl and with curl, and hold no secret.

mod curl;
mod shell;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use self::shell::{Piece, Word, variable_name};
use self::values::Values;
use super::inject::{Additions, Injected};
use super::{Assertion, Mask, TestFile, Variables, syntax};

const NEXT_LINE: &str = " \\\n  ";

pub struct Repro {
    pub hurl: String,
    pub curl: Option<String>,
    /// The shell variables to set first.
    pub needs: BTreeMap<String, Need>,
}

pub enum Need {
    /// The run's variable of this name.
    Variable(String),
    /// A secret that the file spells out on this line.
    Secret(usize),
}

impl Repro {
    /// `request` is the index of the one that failed, and `gates` are those that it broke.
    pub fn new(
        file: &TestFile,
        request: Option<usize>,
        gates: &[Assertion],
        variables: &Variables,
        mask: &mut Mask,
    ) -> Self {
        let used = file.uses.iter().chain(gates.iter().flat_map(|gate| &gate.uses));
        let is_supplied = |name: &str| variables.iter().any(|(supplied, _)| supplied == name);
        let given: BTreeSet<_> =
            used.filter(|name| !file.defines.contains(*name) || is_supplied(name)).collect();
        let flags = given.iter().map(|name| {
            let quote = if variables.is_text_that_looks_typed(name) { "\"" } else { "" };
            let value = Word::from(name.as_str()) + "=" + quote + Word::variable(name) + quote;
            format!("{NEXT_LINE}--variable {value}")
        });
        let script = Script { file, flags: flags.collect() };
        let needs = given.iter().map(|&name| (variable_name(name), Need::Variable(name.clone())));
        let mut needs = needs.collect();
        let curl = request.and_then(|request| script.curl(request, mask, &mut needs));
        Self { hurl: script.hurl(request, gates), curl, needs }
    }
}

struct Script<'a> {
    file: &'a TestFile,
    /// Hurl's `--variable` flags.
    flags: String,
}

impl Script<'_> {
    /// A gate is not in the file, so Hurl reads the file with the gate's lines put in.
    fn hurl(&self, request: Option<usize>, gates: &[Assertion]) -> String {
        let (path, flags) = (self.path(), &self.flags);
        let Some(request) = request.filter(|_| !gates.is_empty()) else {
            return format!("hurl --test {path}{flags}");
        };
        let mut additions: Vec<_> = (0..=request).map(|_| Additions::default()).collect();
        additions[request].asserts = gates.iter().map(|gate| (0, gate.text.as_str())).collect();
        let copy = Injected::new(self.file, &additions);
        let (after, lines) = copy.first_addition();
        let lines: String = lines.map(|line| format!(" {}", Word::from(line))).collect();
        let root = Word::from(self.directory().as_str());
        format!(
            "{{ head -n {after} {path}\n  printf '\\n%s\\n'{lines}\n  tail -n +{} {path}\n}} \
             | hurl --test --file-root {root}{flags}",
            after + 1
        )
    }

    fn curl(
        &self,
        request: usize,
        mask: &mut Mask,
        needs: &mut BTreeMap<String, Need>,
    ) -> Option<String> {
        let tree = syntax::parse(&self.file.text).ok()?;
        let entries = tree.entries.get(..=request)?;
        let mut values = Values::new(mask, entries);
        let mut options = curl::options(&entries[request].request, &self.directory(), &mut values)?;
        let words = options.iter().filter_map(|(_, word)| word.as_ref());
        let used = words.flat_map(Word::pieces).filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.clone()),
            _ => None,
        });
        let used: BTreeSet<_> = used.collect();
        let secrets = values.secrets.into_iter().filter(|(name, _)| used.contains(name));
        needs.extend(secrets.map(|(name, line)| (name, Need::Secret(line))));

        let mut script = String::new();
        if request > 0 {
            let captured = values.captured.iter().filter(|it| used.contains(&variable_name(it)));
            script = self.earlier_requests(request, captured.collect());
            options.push(("--cookie".into(), Some(Word::variable("cookie_jar"))));
        }
        script += "curl --include --globoff";
        for (flag, value) in options {
            script.extend([NEXT_LINE, &flag]);
            script.extend(value.map(|value| format!(" {value}")));
        }
        Some(script)
    }

    /// They leave the state, the cookies and the captures that the failed request needs.
    fn earlier_requests(&self, count: usize, captures: Vec<&String>) -> String {
        let (path, flags) = (self.path(), &self.flags);
        let hurl = format!("--to-entry {count} --cookie-jar \"$cookie_jar\" {path}{flags}");
        let mut script = String::from("cookie_jar=$(mktemp)\n");
        if captures.is_empty() {
            return script + &format!("hurl --no-output {hurl}\n");
        }
        script += &format!("earlier=$(hurl --json {hurl})\n");
        script += "captured() { printf %s \"$earlier\" | jq -r --arg name \"$1\" \\\n  \
                   '[.entries[].captures[] | select(.name == $name)][-1].value'; }\n";
        for name in captures {
            script += &format!("{}=$(captured {})\n", variable_name(name), Word::from(&**name));
        }
        script
    }

    fn path(&self) -> Word {
        Word::from(self.lead()) + self.file.path.as_str()
    }

    fn directory(&self) -> String {
        match self.file.path.rfind('/') {
            Some(slash) => format!("{}{}", self.lead(), &self.file.path[..=slash]),
            None => "./".into(),
        }
    }

    /// Keeps a path from being read as a flag.
    fn lead(&self) -> &'static str {
        if self.file.path.starts_with('-') { "./" } else { "" }
    }
}
