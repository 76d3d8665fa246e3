//! `map --export openapi`.

use serde_json::{Value, json};

use crate::support::har::{Entry, entry};
use crate::support::wiremock::installed;
use crate::support::{Fixture, Outcome};

fn inferred(entries: impl IntoIterator<Item = Entry>) -> Value {
    let project = Fixture::new().recorded(entries);
    let outcome = project.run("map --export openapi").succeeds().never_says("REDACTED");
    project.write("openapi.json", &outcome.stdout);
    Outcome::of(project.program(installed("bin/validate-api")).arg("openapi.json")).succeeds();
    outcome.json()
}

#[test]
fn schemas_merge_and_hold_no_recorded_value() {
    let first = json!({"id": 7, "total": 3, "note": null, "at": "2027-01-02T12:00:00Z", "pin": 4821,
        "by": {"ada@corp.test": {"role": "owner"}}});
    let second = json!({"id": 8, "total": 3.5, "note": "fragile", "lines": [{"sku": "tea"}]});
    let spec = inferred([
        entry("GET http://shop.test/orders/7?expand=lines", 200).answering_json(first),
        entry("GET http://shop.test/orders/8?expand=none&page=2", 200).answering_json(second),
        entry("GET http://shop.test/orders/9", 404),
        entry("POST http://shop.test/orders", 201).sending_json(json!({"sku": "tea"})),
        entry("POST http://shop.test/orders", 422).sending_json(json!({"typo": 1})),
        entry("PROPFIND http://shop.test/orders", 207),
        entry("GET http://pay.test/charges", 200),
    ]);
    let get = &spec["paths"]["/orders/{order_id}"]["get"];
    let parameters = json!([
        {"name": "order_id", "in": "path", "required": true, "schema": {"type": "integer"}},
        {"name": "expand", "in": "query", "required": true, "schema": {"type": "string"}},
        {"name": "page", "in": "query", "required": false, "schema": {"type": "integer"}},
    ]);
    assert_eq!(get["parameters"], parameters);
    assert_eq!(get["responses"]["404"], json!({"description": "Not Found"}));
    let order = &get["responses"]["200"]["content"]["application/json"]["schema"];
    assert_eq!(order["required"], json!(["id", "total", "note"]));
    let fields = &order["properties"];
    assert_eq!(fields["total"], json!({"type": "number"}));
    assert_eq!(fields["note"], json!({"type": ["string", "null"]}));
    assert_eq!(fields["at"]["format"], "date-time");
    assert_eq!(fields["pin"], json!({"type": "integer"}));
    assert_eq!(fields["by"]["additionalProperties"]["required"], json!(["role"]));
    let body = &spec["paths"]["/orders"]["post"]["requestBody"]["content"]["application/json"];
    assert_eq!(body["schema"]["required"], json!(["sku"]));
    for absent in ["fragile", "tea", "owner", "typo", "charges"] {
        assert!(!spec.to_string().contains(absent), "{absent} in {spec:#}");
    }
}

#[test]
fn names_that_the_api_calls_ids_are_parameters_and_credentials_are_schemes() {
    let secret = "q8Zr41Lm0Xw7S3CRET";
    let spec = inferred([
        entry("PUT http://shop.test/shelves/teas?_token=Zk39dLq02Mx7Vb41", 201)
            .with("Authorization", &format!("Bearer {secret}"))
            .answering_json(json!({"data": {"id": "teas"}})),
        entry(&format!("GET http://shop.test/shelves/teas/items/5/6?api_key={secret}"), 200),
        entry("POST http://shop.test/{odd}", 200)
            .with("Cookie", &format!("theme=dark; sessionid={secret}"))
            .sending("application/x-www-form-urlencoded", "tag=a&tag=b"),
    ]);
    let paths = &spec["paths"];
    assert_eq!(paths["/shelves/{shelf_id}"]["put"]["security"], json!([{"bearer_auth": []}]));
    let item = &paths["/shelves/{shelf_id}/items/{item_id}/{id}"]["get"];
    assert_eq!(item["security"], json!([{"api_key_query": []}]));
    let schemes = spec["components"]["securitySchemes"].as_object().unwrap();
    assert_eq!(
        schemes["sessionid_cookie"],
        json!({"type": "apiKey", "in": "cookie", "name": "sessionid"})
    );
    assert_eq!(schemes.len(), 3);
}
