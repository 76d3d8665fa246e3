//! Each provider's wire protocol, and its ways of failing.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use serde_json::{Value, json};

use super::{KEY, ask, completion, manifest, proposal, with_agents};
use crate::support::{Origin, Outcome, Reply};

const BUILD: &str = "build --prompt customers";
const TEST: &str = "GET {{base_url}}/customers/1\nHTTP 200\n";

fn good() -> String {
    proposal("tests/a.hurl", TEST).to_string()
}

/// Gives each reply in turn.
fn scripted(replies: impl IntoIterator<Item = Reply>) -> Origin {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    Origin::start(move |_| replies.lock().unwrap().next().unwrap_or(Reply::status(418)))
}

#[test]
fn each_protocol_carries_the_key_and_the_schema_and_reports_usage() {
    let anthropic = json!({
        "model": "m", "content": [{"type": "text", "text": good()}], "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 20},
    });
    let gemini = json!({
        "candidates": [{"content": {"parts": [{"text": good()}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
    });
    let openai = |model| {
        (
            model,
            completion(good(), "stop"),
            "/v1/chat/completions",
            "authorization",
            "/response_format/json_schema/schema",
        )
    };
    for (model, reply, path, key_header, schema) in [
        openai("openai/m"),
        openai("ollama/qwen3:4b"),
        openai("hosted_vllm/org/m"),
        (
            "anthropic/m",
            Reply::json(200, anthropic),
            "/v1/messages",
            "x-api-key",
            "/output_config/format/schema",
        ),
        (
            "gemini/m",
            Reply::json(200, gemini),
            "/v1beta/models/m:generateContent",
            "x-goog-api-key",
            "/generationConfig/responseJsonSchema",
        ),
    ] {
        let server = scripted([reply]);
        let project = with_agents(model, &server);
        ask(&project, BUILD).succeeds().never_says(KEY);
        let request = &server.requests()[0];
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        assert_eq!(request.target, path);
        assert!(request.header(key_header).unwrap().ends_with(KEY));
        assert!(body.pointer(&format!("{schema}/properties/edits")).is_some(), "{body}");
        assert!(body["model"].is_null() || body["model"] == model.split_once('/').unwrap().1);

        assert!(project.read("tests/a.hurl").ends_with(TEST));
        let manifest = manifest(&project);
        assert_eq!(manifest["usage"]["total_tokens"], 120, "{model}");
        assert_eq!(manifest["cost"]["estimated_usd"], 0.0004);
        assert!(!["customers", "careful", KEY].iter().any(|it| manifest.to_string().contains(it)));
    }
}

#[test]
fn a_rate_limit_is_waited_out_and_an_unsupported_setting_dropped() {
    let complaint = |text| Reply::json(400, json!({"error": {"message": text}}));
    let server = scripted([
        Reply::status(429).header("Retry-After", "0"),
        complaint("Unsupported value: 'temperature'"),
        complaint("response_format json_schema is unavailable"),
        completion(format!("<think>{{hm}}</think>\n```json\n{}\n```", good()), "stop"),
    ]);
    ask(&with_agents("openai/m", &server), BUILD).succeeds();
    let last: Value = serde_json::from_slice(&server.requests()[3].body).unwrap();
    assert_eq!(
        (&last["temperature"], &last["response_format"]["type"]),
        (&Value::Null, &json!("json_object"))
    );
}

#[test]
fn a_failure_names_its_next_step_and_repeats_nothing_that_the_provider_said() {
    let elsewhere = scripted([]);
    let busy = Reply::status(503).header("Retry-After", "0");
    for (replies, advice) in [
        (vec![Reply::json(401, json!({"error": format!("bad key {KEY}")}))], "check the key"),
        (vec![Reply::status(404)], "ollama pull m"),
        (vec![Reply::json(429, json!({"error": {"code": "insufficient_quota"}}))], "quota"),
        (vec![busy; 3], "try again later"),
        (vec![Reply::status(307).header("Location", &elsewhere.url())], "api_base"),
        (vec![Reply::json(200, json!({"choices": KEY}))], "nothing was written"),
        (vec![completion(good(), "length")], "max_tokens"),
    ] {
        let (expected, server) = (replies.len(), scripted(replies));
        let project = with_agents("ollama/m", &server);
        ask(&project, BUILD).fails().says(advice).never_says(KEY);
        assert_eq!(server.requests().len(), expected);
        assert!(!project.has("tests") && !project.has(".entroping"));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_silent_model_times_out_and_a_missing_key_is_named_before_any_call() {
    let (_hold, never) = channel::<Reply>();
    let never = Mutex::new(never);
    let server = Origin::start(move |_| never.lock().unwrap().recv().unwrap_or(Reply::status(500)));
    let (project, arguments) = (with_agents("openai/m", &server), format!("architect {BUILD}"));
    project.run(&arguments).fails().says("MODEL_KEY is not set");
    assert!(server.requests().is_empty());
    let variables = [("MODEL_KEY", KEY), ("ENTROPING_MODEL_TIMEOUT", "1")];
    Outcome::of(project.command(&arguments).envs(variables)).fails().says("timed out");
}
