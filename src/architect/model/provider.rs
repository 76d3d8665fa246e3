//! From `provider/model` to a protocol, an address and a key.

use std::env;

use genai::adapter::AdapterKind;

use crate::diagnostic::{Diagnostic, Result};
use crate::policy::Agent;
use crate::traffic::Address;

const OLLAMA: &str = "http://localhost:11434";

/// Not `Debug`: it holds a key.
pub struct Provider {
    pub name: String,
    pub adapter: AdapterKind,
    pub model: String,
    /// With a final slash. `None` is the provider's own.
    pub base: Option<String>,
    pub key: Option<String>,
    pub is_local: bool,
}

impl Provider {
    pub fn of(agent: &Agent) -> Result<Self> {
        let (name, model) = agent.model.split_once('/').unwrap_or_default();
        let name = name.to_lowercase();
        let is_ollama = matches!(name.as_str(), "ollama" | "ollama_chat");
        let known = AdapterKind::from_lower_str(match name.as_str() {
            "together_ai" => "together",
            "fireworks_ai" => "fireworks",
            "openrouter" => "open_router",
            "bedrock" => "bedrock_api",
            "vertex_ai" => "vertex",
            other => other,
        });
        let base = agent.api_base.as_deref().or(is_ollama.then_some(OLLAMA));
        // Only on Ollama's OpenAI endpoint can genai pass a schema.
        let adapter = known.filter(|_| !is_ollama).or(base.map(|_| AdapterKind::OpenAI)).ok_or_else(|| {
            Diagnostic::new(
                format!("`{name}` is not a provider that Entroping knows"),
                "use ollama, openai, anthropic or gemini; for any server that speaks OpenAI's protocol, set `api_base`",
            )
        })?;
        let is_local =
            base.map_or(adapter == AdapterKind::Omlx, |base| Address::of(base).is_loopback());

        // A provider's usual key is never sent to someone else's host.
        let usual =
            known.filter(|_| base.is_none() || is_local).and_then(|it| it.default_key_env_name());
        let variable = agent.api_key_env.as_deref().or(usual);
        let key = variable
            .and_then(|it| env::var(it).ok())
            .map(|it| it.trim().to_owned())
            .filter(|it| !it.is_empty());
        if let Some(variable) =
            variable.filter(|_| key.is_none() && (agent.api_key_env.is_some() || !is_local))
        {
            return Err(Diagnostic::new(
                format!("{variable} is not set, and {} needs a key", agent.model),
                "set it in the environment; `api_key_env` names another variable",
            ));
        }
        let base = base.map(|base| with_version(base, adapter));
        Ok(Self { name, adapter, model: model.into(), base, key, is_local })
    }
}

/// A bare origin gets the path under which the protocol is served.
fn with_version(base: &str, adapter: AdapterKind) -> String {
    let version = match adapter {
        _ if Address::of(base).path != "/" => "",
        AdapterKind::Gemini => "v1beta/",
        _ => "v1/",
    };
    format!("{}/{version}", base.trim_end_matches('/'))
}
