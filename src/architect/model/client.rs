//! One exchange with a provider. Nothing that it says is ever shown: it may quote a key or a prompt.

use std::env;
use std::time::{Duration, Instant};

use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatResponseFormat, JsonSpec, StopReason,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, webc};

use super::provider::Provider;
use super::refused;
use crate::artifact::agent::Usage;
use crate::diagnostic::{Diagnostic, Result};
use crate::policy::Agent;
use crate::terminal;

const TIMEOUT_VARIABLE: &str = "ENTROPING_MODEL_TIMEOUT";
/// What the providers' own clients allow. A local model may first have to load.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RETRIES: u32 = 2;
const MAX_WAIT: Duration = Duration::from_secs(60);
/// 529 is Anthropic's "overloaded".
const PASSING_TROUBLE: [u16; 7] = [408, 429, 500, 502, 503, 504, 529];
const FORMAT_WORDS: [&str; 5] =
    ["response_format", "json_schema", "output_config", "output_format", "response_schema"];

pub struct Question {
    pub system: String,
    pub user: String,
    pub schema: serde_json::Value,
}

pub struct Reply {
    pub text: String,
    pub usage: Usage,
    pub latency_ms: u64,
}

pub fn ask(provider: &Provider, agent: &Agent, question: &Question) -> Result<Reply> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Diagnostic::io("start", "the model client", &error))?;
    let started = Instant::now();
    let response = runtime.block_on(converse(provider, agent, question))?;
    match response.stop_reason {
        Some(StopReason::MaxTokens(_)) => {
            return Err(refused(
                "it was cut off at the token limit",
                "raise the agent's `max_tokens`, or ask for less at once",
            ));
        }
        Some(StopReason::ContentFilter(_)) => {
            return Err(refused(
                "the provider withheld it",
                "reword the prompt, or use a local model",
            ));
        }
        _ => {}
    }
    let count = |tokens: Option<i32>| tokens?.try_into().ok();
    let usage = Usage {
        prompt_tokens: count(response.usage.prompt_tokens),
        completion_tokens: count(response.usage.completion_tokens),
        total_tokens: count(response.usage.total_tokens),
    };
    Ok(Reply {
        text: response.texts().concat(),
        usage,
        latency_ms: started.elapsed().as_millis() as u64,
    })
}

async fn converse(provider: &Provider, agent: &Agent, question: &Question) -> Result<ChatResponse> {
    let failed = |error: genai::Error| explain(&error, provider, agent);
    let client = Client::builder().with_reqwest(transport(provider)?).build().map_err(failed)?;
    let model = ModelIden::new(provider.adapter, &provider.model);
    let mut target = client.resolve_service_target(model).await.map_err(failed)?;
    target.auth = AuthData::from_single(provider.key.as_deref().unwrap_or("none"));
    target.endpoint = provider.base.clone().map_or(target.endpoint, Endpoint::from_owned);
    let request = ChatRequest::new(vec![
        ChatMessage::system(&question.system),
        ChatMessage::user(&question.user),
    ]);
    let mut options = ChatOptions {
        temperature: Some(agent.temperature),
        max_tokens: agent.max_tokens.map(Into::into),
        response_format: Some(JsonSpec::new("architect_reply", question.schema.clone()).into()),
        ..ChatOptions::default()
    };
    let mut retries = 0;
    loop {
        let error = match client.exec_chat(target.clone(), request.clone(), Some(&options)).await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        if relax(&mut options, &error) {
            continue;
        }
        let Some(wait) = wait_after(&error, retries) else { return Err(failed(error)) };
        terminal::note(format_args!(
            "{} is busy; trying again in {} s.",
            provider.name,
            wait.as_secs()
        ));
        tokio::time::sleep(wait).await;
        retries += 1;
    }
}

/// A redirect or, on loopback, a proxy would take the key and the prompt elsewhere.
fn transport(provider: &Provider) -> Result<reqwest::Client> {
    let seconds = env::var(TIMEOUT_VARIABLE).ok().map(|seconds| seconds.trim().parse()).transpose();
    let seconds = seconds.map_err(|_| {
        Diagnostic::new(format!("{TIMEOUT_VARIABLE} is not a number"), "give whole seconds")
    })?;
    let builder = reqwest::Client::builder()
        .timeout(seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    let built = if provider.is_local { builder.no_proxy() } else { builder }.build();
    built.map_err(|error| {
        Diagnostic::new(
            format!("cannot set up HTTPS: {error}"),
            "install the system's CA certificates",
        )
    })
}

/// Drops a setting that the model says it lacks. Returns whether there was one.
fn relax(options: &mut ChatOptions, error: &genai::Error) -> bool {
    let Some((400 | 422, complaint)) = refusal(error) else { return false };
    if complaint.contains("temperature") && options.temperature.take().is_some() {
        return true;
    }
    let is_about_format = FORMAT_WORDS.iter().any(|word| complaint.contains(word));
    match options.response_format.take_if(|_| is_about_format) {
        Some(ChatResponseFormat::JsonSpec(_)) => {
            options.response_format = Some(ChatResponseFormat::JsonMode)
        }
        Some(ChatResponseFormat::JsonMode) => {}
        None => return false,
    }
    true
}

fn wait_after(error: &genai::Error, retries: u32) -> Option<Duration> {
    let (status, complaint) = refusal(error)?;
    let will_pass = PASSING_TROUBLE.contains(&status) && !complaint.contains("insufficient_quota");
    let header = error.headers().and_then(|headers| headers.get("retry-after")?.to_str().ok());
    // Gemini gives the delay in its body.
    let in_body = || complaint.split_once("\"retryDelay\"")?.1.split('"').nth(1)?.strip_suffix('s');
    let asked = header
        .or_else(in_body)
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
    let wait = asked.unwrap_or(Duration::from_secs(1 << retries));
    (will_pass && retries < MAX_RETRIES && wait <= MAX_WAIT).then_some(wait)
}

fn refusal(error: &genai::Error) -> Option<(u16, &str)> {
    match web_error(error)? {
        webc::Error::ResponseFailedStatus { status, body, .. } => Some((status.as_u16(), body)),
        _ => None,
    }
}

fn web_error(error: &genai::Error) -> Option<&webc::Error> {
    match error {
        genai::Error::WebModelCall { webc_error, .. } => Some(webc_error),
        _ => None,
    }
}

fn explain(error: &genai::Error, provider: &Provider, agent: &Agent) -> Diagnostic {
    let server = provider.base.as_deref().unwrap_or(&provider.name);
    let is_ollama = provider.name.starts_with("ollama");
    let (problem, next_step): (String, String) = match (refusal(error), web_error(error)) {
        (Some((status, complaint)), _) => {
            let next_step = match status {
                401 | 403 => "check the key, and `api_key_env`".into(),
                404 if is_ollama => format!("run `ollama pull {}`", provider.model),
                300..=399 | 404 => "check the agent's `model` and `api_base`".into(),
                402 | 429 => "this is a rate limit or a spent quota: wait, or check the account".into(),
                400 | 413 if status == 413 || complaint.contains("context") => {
                    "the prompt is too long for it: choose fewer files, or give the model a larger context".into()
                }
                500.. => "try again later".into(),
                _ => "check the agent's `model` and `max_tokens`".into(),
            };
            (format!("answered with status {status}"), next_step)
        }
        (_, Some(webc::Error::Reqwest(error))) if error.is_timeout() && !error.is_connect() => (
            "timed out".into(),
            format!("use a smaller model, or set {TIMEOUT_VARIABLE} to more seconds"),
        ),
        (_, Some(webc::Error::Reqwest(_))) => {
            let next_step = if is_ollama {
                "start it with `ollama serve`"
            } else {
                "check that it is running, and `api_base`"
            };
            ("cannot be reached, or hung up".into(), next_step.into())
        }
        _ => (
            "did not answer in its provider's protocol".into(),
            "check the agent's `model` and `api_base`".into(),
        ),
    };
    Diagnostic::new(format!("asking {} failed: {server} {problem}", agent.model), next_step)
}
