//! A Swagger 2.0 operation, restated as OpenAPI 3 would have it.

use serde_json::{Value, json};

use super::files::Files;
use super::{is_true, list, members};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// `operation` is an object, and its parameters hold no `$ref`.
pub fn upgrade(operation: &mut Value, files: &Files) {
    let [consumes, produces] = ["consumes", "produces"].map(|key| {
        let types = list(operation.get(key).unwrap_or(&files.root()[key]));
        types.iter().filter_map(Value::as_str).map(String::from).collect::<Vec<_>>()
    });
    let declared = operation["parameters"].take();
    let at = |place: &'static str| list(&declared).iter().filter(move |it| it["in"] == place);
    operation["parameters"] = list(&declared)
        .iter()
        .filter(|it| it["in"] != "body" && it["in"] != "formData")
        .map(parameter)
        .collect();
    operation["requestBody"] = match at("body").next() {
        Some(body) => {
            json!({"required": body["required"], "content": content(&consumes, &body["schema"])})
        }
        None => form(&at("formData").collect::<Vec<_>>(), &consumes),
    };
    let responses = members(files.resolve(&operation["responses"])).map(|(status, response)| {
        let response = files.resolve(response);
        let content = response.get("schema").map(|schema| content(&produces, schema));
        (status.clone(), json!({"headers": response["headers"], "content": content}))
    });
    operation["responses"] = responses.collect();
}

fn content(media_types: &[String], schema: &Value) -> Value {
    match media_types {
        [] => json!({"*/*": {"schema": schema}}),
        _ => media_types.iter().map(|name| (name.clone(), json!({"schema": schema}))).collect(),
    }
}

/// The keywords of its schema stand in the parameter itself.
fn parameter(source: &Value) -> Value {
    let style = match source["collectionFormat"].as_str() {
        Some("ssv") => Some("spaceDelimited"),
        Some("tsv") => Some("tabDelimited"),
        Some("pipes") => Some("pipeDelimited"),
        _ => None,
    };
    let keywords =
        members(source).filter(|(key, _)| !["name", "in", "required"].contains(&key.as_str()));
    json!({
        "name": source["name"],
        "in": source["in"],
        "required": source["required"],
        "style": style,
        "explode": source["collectionFormat"] == "multi",
        "example": source["x-example"],
        "schema": keywords.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>(),
    })
}

fn form(fields: &[&Value], consumes: &[String]) -> Value {
    if fields.is_empty() {
        return Value::Null;
    }
    let (mut properties, mut encoding, mut required) = (json!({}), json!({}), Vec::new());
    for field in fields {
        let Some(name) = field["name"].as_str() else { continue };
        let mut field = parameter(field);
        required.extend(is_true(&field["required"]).then_some(name));
        properties[name] = field["schema"].take();
        encoding[name] = json!({"style": field["style"], "explode": field["explode"]});
    }
    let accepts = |media_type| consumes.iter().any(|name| name.starts_with(media_type));
    let has_file = fields.iter().any(|field| field["type"] == "file");
    let media_type =
        if has_file || (accepts(MULTIPART) && !accepts(FORM)) { MULTIPART } else { FORM };
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({
        "required": !required.is_empty(),
        "content": {media_type: {"schema": schema, "encoding": encoding}},
    })
}
