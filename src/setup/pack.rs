//! Policy packs: a directory of gates with a manifest that says what is in it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;
use walkdir::WalkDir;

use super::edit;
use crate::artifact::Verdict;
use crate::artifact::pack::{PackCheck, PackReport};
use crate::diagnostic::{Diagnostic, Result};
use crate::policy::{Key, POLICY_PATH, Policy, YamlFile, flag};
use crate::project::{ChangeSet, Project, normalized, parse_name};
use crate::terminal::count;

const MANIFEST: &str = "entroping-policy-pack.yaml";
const EXAMPLE: &str = "examples/consumer-qanstitution.yaml";
/// A pack is a few small text files; more means that `--pack` names the wrong directory.
const MAX_FILES: usize = 2_000;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Manifest {
    id: String,
    name: String,
    version: String,
    license: String,
    source: String,
    entroping: String,
    evidence_command: String,
    runtime_contract: String,
    entrypoint: String,
    gate_prefixes: Vec<String>,
    final_gates: Vec<String>,
    gates: Vec<ListedGate>,
}

#[derive(Deserialize)]
struct ListedGate {
    id: String,
    file: String,
    #[serde(rename = "final", deserialize_with = "flag")]
    is_final: bool,
}

pub fn test_pack(project: &Project, directory: &str) -> PackReport {
    let mut pack = Pack::new(project, directory);
    if pack.verify().is_ok() {
        pack.report.status = Verdict::Pass;
    }
    pack.report
}

/// Returns the import that it added. Everything is checked before anything is written.
pub fn vendor_pack(project: &Project, directory: &str, name: Option<String>) -> Result<String> {
    let source = Policy::source(project)?;
    let policy = Policy::from_file(project, &source)?;
    let mut pack = Pack::new(project, directory);
    pack.verify()?;
    let own_name = || parse_name(pack.root.file_name()?.to_str()?).ok();
    let name = name.or_else(own_name).ok_or_else(|| {
        Diagnostic::new(format!("{directory} does not give the pack a usable name"), "pass --name")
    })?;
    let destination = format!("policy-packs/{name}");
    let entrypoint = pack.report.entrypoint.as_deref().unwrap_or_default();
    let import = format!("./{destination}/{entrypoint}");
    let is_imported = policy.imports.iter().any(|known| normalized(known) == normalized(&import));
    if is_imported || project.writable(&destination)?.exists() {
        return Err(Diagnostic::new(
            format!("{destination} already exists"),
            "pass another --name, or remove that copy and its import first",
        ));
    }
    // The project's own gates may clash with the pack's final ones.
    Policy::from_file(project, &edit::with_import(&source, &pack.path(entrypoint))?)?;

    let mut changes = ChangeSet::default();
    for file in &pack.files {
        let content = project.read_bytes(pack.path(file), MAX_BYTES)?;
        changes.write(format!("{destination}/{file}"), content.unwrap_or_default());
    }
    changes.write(POLICY_PATH, edit::with_import(&source, &import)?.text);
    changes.apply(project).map(|()| import)
}

struct Pack<'a> {
    project: &'a Project,
    root: PathBuf,
    /// Relative to the pack.
    files: BTreeSet<String>,
    report: PackReport,
}

impl<'a> Pack<'a> {
    fn new(project: &'a Project, directory: &str) -> Self {
        let root = project.path(directory);
        let report = PackReport {
            artifact_type: "policy-pack-verification",
            status: Verdict::Fail,
            pack_path: directory.into(),
            pack_id: None,
            entrypoint: None,
            gate_ids: Vec::new(),
            final_gate_ids: Vec::new(),
            checks: Vec::new(),
        };
        Self { project, root: root.canonicalize().unwrap_or(root), files: BTreeSet::new(), report }
    }

    fn verify(&mut self) -> Result<()> {
        self.check("source-boundary", Self::list_files)?;
        self.check("manifest-entrypoint-gates", Self::compare_manifest)?;
        self.check("consumer-example", Self::load_example)?;
        self.check("local-only", Self::confine_imports)
    }

    fn check(&mut self, id: &'static str, check: fn(&mut Self) -> Result<String>) -> Result<()> {
        let result = check(self);
        self.report.checks.push(match &result {
            Ok(message) => PackCheck { id, status: Verdict::Pass, message: message.clone() },
            Err(error) => PackCheck { id, status: Verdict::Fail, message: error.to_string() },
        });
        result.map(drop)
    }

    fn list_files(&mut self) -> Result<String> {
        let directory = &self.report.pack_path;
        for name in [MANIFEST, "README.md", EXAMPLE] {
            if !self.root.join(name).is_file() {
                let needs = format!("a pack holds {MANIFEST}, README.md and {EXAMPLE}");
                return Err(Diagnostic::new(format!("{directory} has no {name}"), needs));
            }
        }
        let mut bytes = 0;
        for entry in
            WalkDir::new(&self.root).into_iter().filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(|error| Diagnostic::io("list", directory, &error.into()))?;
            let name = normalized(
                &entry.path().strip_prefix(&self.root).unwrap_or(entry.path()).to_string_lossy(),
            );
            if entry.file_type().is_file() {
                bytes += entry.metadata().map_or(0, |metadata| metadata.len());
                self.files.insert(name);
            } else if !entry.file_type().is_dir() {
                return Err(Diagnostic::new(
                    format!("{name} in the pack is a link or a special file"),
                    "replace it with a plain file",
                ));
            }
            if self.files.len() > MAX_FILES || bytes > MAX_BYTES {
                let cause = format!(
                    "{directory} holds more than {MAX_FILES} files or {} MiB",
                    MAX_BYTES >> 20
                );
                return Err(Diagnostic::new(cause, "keep the pack in a directory of its own"));
            }
        }
        Ok(format!("{}, and no links", count(self.files.len(), "file")))
    }

    fn compare_manifest(&mut self) -> Result<String> {
        let file = self.read(MANIFEST)?;
        let manifest: Manifest = file.parse()?;
        let refuse = |key: &str, fix: String| {
            Err(file.refuse(&Key::of(&[key]), format!("the manifest's `{key}` is wrong"), fix))
        };
        let Manifest { id, name, version, license, source, entroping, evidence_command, .. } =
            &manifest;
        let texts = [
            ("id", id),
            ("name", name),
            ("version", version),
            ("license", license),
            ("source", source),
            ("entroping", entroping),
            ("evidence_command", evidence_command),
        ];
        if let Some((key, _)) = texts.iter().find(|(_, text)| text.trim().is_empty()) {
            return refuse(key, "fill it in".into());
        }
        self.report.pack_id = Some(id.clone());
        if manifest.runtime_contract != "qanstitution-import" {
            return refuse("runtime_contract", "use qanstitution-import".into());
        }
        let entrypoint = normalized(&manifest.entrypoint);
        if !self.files.contains(&entrypoint) {
            return refuse("entrypoint", "name a policy file inside the pack".into());
        }
        self.report.entrypoint = Some(entrypoint);

        let gates = self.policy()?.gates;
        let loaded: BTreeSet<_> = gates.iter().map(|gate| (&gate.id, gate.is_final)).collect();
        self.report.gate_ids = loaded.iter().map(|&(id, _)| id.clone()).collect();
        self.report.final_gate_ids =
            loaded.iter().filter(|(_, is_final)| *is_final).map(|&(id, _)| id.clone()).collect();
        let has_prefix = |id: &str| {
            manifest.gate_prefixes.iter().any(|prefix| id.starts_with(&format!("{prefix}.")))
        };
        if let Some(gate) = gates.iter().find(|gate| !has_prefix(&gate.id)) {
            return refuse(
                "gate_prefixes",
                format!("gate `{}` must start with one of them and a dot", gate.id),
            );
        }
        if BTreeSet::from_iter(&manifest.final_gates)
            != BTreeSet::from_iter(&self.report.final_gate_ids)
        {
            return refuse(
                "final_gates",
                format!(
                    "list exactly the final gates: [{}]",
                    self.report.final_gate_ids.join(", ")
                ),
            );
        }
        let listed: BTreeSet<_> =
            manifest.gates.iter().map(|gate| (&gate.id, gate.is_final)).collect();
        if let Some((id, _)) = listed.symmetric_difference(&loaded).next() {
            return refuse(
                "gates",
                format!("make the entry for `{id}` agree with what the entrypoint loads"),
            );
        }
        if let Some(gate) =
            manifest.gates.iter().find(|gate| !self.files.contains(&normalized(&gate.file)))
        {
            return refuse("gates", format!("the pack has no {}", gate.file));
        }
        Ok(format!("the manifest agrees with the entrypoint's {}", count(gates.len(), "gate")))
    }

    fn load_example(&mut self) -> Result<String> {
        let file = self.read(EXAMPLE)?;
        let mut example: serde_yaml::Value = file.parse()?;
        let imports = example
            .get("imports")
            .and_then(|imports| imports.as_sequence())
            .map_or(&[][..], Vec::as_slice);
        if imports.is_empty()
            || imports.iter().any(|import| import.as_str().is_none_or(|path| path.contains("://")))
        {
            return Err(file.refuse(
                &Key::of(&["imports"]),
                "the example does not import the pack",
                "import its entrypoint by a local path",
            ));
        }
        example["imports"] =
            vec![format!("../{}", self.report.entrypoint.as_deref().unwrap_or_default())].into();
        let text = serde_yaml::to_string(&example).unwrap_or_default();
        Policy::from_file(self.project, &YamlFile { text, ..file })
            .map(|_| "the example loads with the pack".into())
    }

    fn confine_imports(&mut self) -> Result<String> {
        let policy = self.policy()?;
        let read = policy.import_chains.iter().filter_map(|chain| chain.last());
        let inside: BTreeSet<_> = self.files.iter().map(|file| self.path(file)).collect();
        match read.into_iter().find(|path| !inside.contains(*path)) {
            Some(path) => Err(Diagnostic::new(
                format!("the pack imports {path}, which is outside it"),
                "move that file into the pack",
            )),
            None => Ok("every import is inside the pack".into()),
        }
    }

    fn policy(&self) -> Result<Policy> {
        Policy::from_file(
            self.project,
            &self.read(self.report.entrypoint.as_deref().unwrap_or_default())?,
        )
    }

    fn read(&self, file: &str) -> Result<YamlFile> {
        let path = self.path(file);
        Ok(YamlFile { text: self.project.read_text(&path)?.unwrap_or_default(), path })
    }

    fn path(&self, file: &str) -> String {
        self.project.display(&self.root.join(file))
    }
}
