//! The audit chain: a line for each manifest, which holds the hash of the line before it.

use std::fs::{self, File};

use serde::Deserialize;
use serde_json::Value;

use crate::artifact::evidence::{
    Audit, AuditEvent, AuditedCommand, ChainStatus, ListedFile, ManifestSummary, Verification,
};
use crate::artifact::{self, Artifact};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{ChangeSet, Project};

pub const CHAIN_PATH: &str = ".entroping/report-audit-chain.jsonl";
/// The newest line's hash. No later line vouches for that one, so its removal would go unseen.
const HEAD_PATH: &str = ".entroping/report-audit-chain.jsonl.head";
const LOCK_PATH: &str = ".entroping/report-audit-chain.lock";

pub struct Chain {
    text: String,
    /// Of the sound lines.
    hashes: Vec<String>,
    fault: Option<String>,
    /// Two commands at once would each add to the same last line.
    _lock: File,
}

impl Chain {
    pub fn open(project: &Project) -> Result<Self> {
        let path = project.writable(LOCK_PATH)?;
        let lock = fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| File::create(&path))
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| Diagnostic::io("lock", LOCK_PATH, &error))?;
        let text = project.read_text(CHAIN_PATH)?;
        let head = project.read_text(HEAD_PATH)?.filter(|_| text.is_some());
        let (text, mut hashes) = (text.unwrap_or_default(), Vec::new());
        let fault = verify(&text, head.as_deref(), &mut hashes).err();
        Ok(Self { text, hashes, fault, _lock: lock })
    }

    /// A broken chain is left as it is.
    pub fn append(
        &self,
        output: &str,
        summary: ManifestSummary,
        artifacts: &[ListedFile],
        changes: &mut ChangeSet,
    ) -> Audit {
        let mut verification = Verification {
            status: ChainStatus::Broken,
            checked_events: self.hashes.len(),
            latest_event_hash: self.hashes.last().cloned(),
            diagnostics: Vec::from_iter(self.fault.clone()),
        };
        let event = self.fault.is_none().then(|| {
            let mut event = artifact::to_value(&AuditEvent {
                event_type: "report_artifact_manifest".into(),
                sequence: self.hashes.len() + 1,
                generated_at: artifact::now(),
                previous_event_hash: self.hashes.last().cloned(),
                command: AuditedCommand {
                    name: AuditEvent::MADE_BY.into(),
                    output_path: output.into(),
                },
                summary,
                artifacts: artifacts.into(),
                event_hash: String::new(),
            });
            let hash = hash_of(&event);
            event["event_hash"] = hash.as_str().into();
            let lines = format!("{}\n{event}\n", self.text.trim_end());
            changes.write(CHAIN_PATH, lines.trim_start());
            changes.write(HEAD_PATH, format!("{hash}\n"));
            verification.status = ChainStatus::Verified;
            verification.checked_events += 1;
            verification.latest_event_hash = Some(hash);
            event
        });
        Audit { chain_path: CHAIN_PATH, verification, event }
    }
}

fn verify(text: &str, head: Option<&str>, hashes: &mut Vec<String>) -> Result<(), String> {
    let mut last = 0;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        hashes.push(check(line, hashes).map_err(|fault| format!("line {number} {fault}"))?);
        last = number;
    }
    match head {
        Some(head) if !hashes.iter().any(|hash| hash == head.trim()) => {
            Err(format!("line {} missing: the newest event was removed or replaced", last + 1))
        }
        _ => Ok(()),
    }
}

/// Returns the line's hash.
fn check(line: &str, earlier: &[String]) -> Result<String, &'static str> {
    let value: Value = serde_json::from_str(line).map_err(|_| "invalid JSON")?;
    let fields = value.as_object().ok_or("is not an object")?;
    let stated = fields.get("event_hash").and_then(Value::as_str).ok_or("missing event hash")?;
    if stated != hash_of(&value) {
        return Err("event hash mismatch");
    }
    if value["previous_event_hash"].as_str() != earlier.last().map(String::as_str) {
        return Err("previous hash mismatch");
    }
    let event = AuditEvent::deserialize(&value).ok();
    let event = event.filter(|event| event.sequence == earlier.len() + 1);
    event.map(|event| event.event_hash).ok_or("failed schema validation")
}

fn hash_of(event: &Value) -> String {
    let mut event = event.clone();
    event.as_object_mut().map(|fields| fields.remove("event_hash"));
    event.sort_all_objects();
    let mut ascii = String::new();
    for unit in event.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    artifact::sha256(ascii)
}
