//! `architect audit --focus logic`.

use serde_json::{Value, json};

use super::build::commit;
use super::{POLICY, SHOP, with_spec};
use crate::support::Fixture;
use crate::support::har::entry;

const AUDIT: &str = "architect audit --output json";
const PAY: &str = "openapi: 3.0.0
paths:
  /charges/{id}:
    get:
      responses:
        200:
          content:
            application/json:
              schema: {required: [amount], properties: {amount: {type: integer}, token: {type: integer}}}";

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// `CODE evidence` for each finding on `getCustomer` or `createCustomer`, after an edit of the spec.
fn changes(project: &Fixture, from: &str, to: &str) -> Vec<String> {
    assert!(SHOP.contains(from), "{from}");
    project.write("api.yaml", SHOP.replace(from, to));
    let audit = project.run(&format!("{AUDIT} --changed-from HEAD")).json();
    let findings = audit["openapi_diff"]["findings"].as_array().unwrap().iter();
    let text = |value: &Value| value.as_str().unwrap_or_default().replace("OPENAPI_", "");
    let mut lines: Vec<_> =
        findings.map(|it| format!("{} {}", text(&it["code"]), text(&it["evidence"][0]))).collect();
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn any_test_that_calls_an_operation_covers_it() {
    let claim = "# entroping: operation_id=createOrder\nPOST {{base_url}}/orders\n";
    let project = with_spec(SHOP)
        .file(
            "tests/by_hand.hurl",
            "POST {{base_url}}/v1/customers\nGET {{base_url}}/customers/{{id}}?a=1\n",
        )
        .file("tests/one.hurl", claim)
        .file("tests/two.hurl", claim)
        .file(
            "tests/bad.hurl",
            "# entroping: negative_category=invalid-auth\nPUT http://shop.test/v1/customers/1\n",
        )
        .file("tests/old.hurl", "# entroping: operation_id=listCarts\nGET {{base_url}}/carts\n");
    let audit = project.run(AUDIT).fails().json();
    let statuses = json!(["covered", "covered", "uncovered", "uncovered", "ambiguous"]);
    assert_eq!(column(&audit["operation_matrix"], "status"), statuses);
    assert_eq!(audit["operation_matrix"][2]["auth_negative_tests"], json!(["tests/bad.hurl"]));
    assert_eq!(
        column(&audit["findings"], "operation_id"),
        json!(["updateCustomer", "deleteCustomer"])
    );
    assert_eq!(
        audit["stale_references"],
        json!([{"operation_id": "listCarts", "test_path": "tests/old.hurl"}])
    );
    assert_eq!(audit["traffic_routes"], Value::Null);
    project.run("architect audit").fails().says("Tests cover 3 of 5 operations");
}

#[test]
fn recorded_routes_are_held_against_the_spec_without_their_values() {
    let project = with_spec(SHOP).recorded([
        entry("GET http://shop.test/v1/customers/4711?q=private", 200),
        entry("GET http://shop.test/v1/customers/ada", 404),
        entry("GET http://shop.test/v1/carts/4711", 200),
        entry("GET http://pay.test/charges/1", 200),
    ]);
    project.run("architect build --new").succeeds();
    let audit = project.run(AUDIT).fails().never_says("4711").never_says("private").json();
    let routes = &audit["traffic_routes"];
    assert_eq!(routes["schema_version"], "entroping.traffic-openapi-audit.v1");
    let documented = json!([{
        "method": "GET", "path_template": "/customers/{id}", "call_count": 2, "failure_count": 1,
        "operation_ids": ["getCustomer"],
    }]);
    assert_eq!(routes["documented_routes"], documented);
    assert_eq!(column(&routes["undocumented_routes"], "path_template"), json!(["/v1/carts/{id}"]));
    assert_eq!(routes["summary"]["spec_only_routes"], 4);
}

#[test]
fn breaking_changes_are_found_through_references() {
    let project = with_spec(SHOP);
    commit(&project);
    let answers = |code: &str, field: &str| {
        [200, 201].map(|status| format!("{code} {status}:application/json:{field}"))
    };
    let id = "id: {type: integer, readOnly: true}";
    assert_eq!(
        changes(&project, id, "id: {type: string, readOnly: true}"),
        answers("RESPONSE_FIELD_TYPE_CHANGED", "id")
    );
    assert_eq!(
        changes(&project, "[id, email,", "[email,"),
        answers("RESPONSE_REQUIRED_FIELD_REMOVED", "id")
    );
    for (from, to, expected) in [
        (
            "      type: object\n",
            "      allOf: [{required: [city]}]\n",
            vec!["OPERATION_MODIFIED ", "REQUIRED_BODY_FIELD_ADDED city"],
        ),
        ("operationId: getCustomer", "operationId: show", vec!["OPERATION_RENAMED getCustomer"]),
        ("  /orders:", "  /purchases:", vec!["PATH_CHANGED /orders->/purchases"]),
        ("{204:", "{200:", vec!["RESPONSE_STATUS_ADDED 200", "RESPONSE_STATUS_REMOVED 204"]),
        (
            "parameters: [",
            "parameters: [{name: v, in: query, required: true}, ",
            vec!["REQUIRED_PARAMETER_ADDED query:v"],
        ),
        ("    delete:", "    x-delete:", vec!["OPERATION_REMOVED "]),
        (
            "customerId: {type: integer}",
            "customerId: {type: boolean}",
            vec!["REQUEST_VALUE_NARROWED body:customerId"],
        ),
        ("description: A customer", "description: One customer", vec![]),
    ] {
        assert_eq!(changes(&project, from, to), expected);
    }
}

#[test]
fn a_dependency_is_held_against_its_calls_and_its_mocks() {
    let dependencies = "dependencies: [{name: pay, spec: ../pay.yaml}, {name: mail, spec: 'https://mail.test/api.json'}]";
    let stub = json!({"request": {"method": "GET", "urlPathPattern": "/charges/[^/]+"}, "response": {"jsonBody": {}}});
    let project = with_spec(SHOP)
        .file("qanstitution.yaml", format!("{POLICY}{dependencies}"))
        .file("../pay.yaml", PAY)
        .file("mocks/pay/mappings/a.json", stub.to_string())
        .recorded([
            entry("GET http://pay.test/charges/1", 200)
                .answering_json(json!({"amount": 1, "token": 81_726_354})),
            entry("GET http://pay.test/charges/2", 200).answering_json(json!({"amount": "much"})),
            entry("POST http://pay.test/refunds", 201),
        ]);
    project.run("architect build --new").succeeds();
    let audit = project.run(AUDIT).fails().never_says("much").json();
    let messages = json!([
        "In the 200 answer, $.amount is required and missing.",
        "In the 200 answer, $.amount is of type string, not integer.",
        "The spec has no such operation.",
    ]);
    assert_eq!(column(&audit["dependencies"][0]["findings"], "message"), messages);
    assert_eq!(column(&audit["dependencies"], "calls_checked"), json!([3, 0]));
    project.run("doctor").says("the spec of `mail` is a URL");
}
