//! Specs as they are really written, judged by the requests that their tests send.

use serde_json::{Value, json};

use super::{run_generated, with_spec};
use crate::support::{Fixture, Origin, Reply, Request};

fn sent_by(project: &Fixture, answer: Value) -> Vec<Request> {
    project.run("architect build --new").succeeds();
    project.run("architect audit").succeeds();
    let api = Origin::start(move |_| Reply::json(200, &answer));
    run_generated(project, &api, "generated").succeeds();
    api.requests()
}

fn operation(source: Value, schemas: Value) -> Fixture {
    let paths = json!({"/a": {"post": source}});
    with_spec(
        json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}).to_string(),
    )
}

/// The body that is sent for the schema named `A`.
fn body_for(schemas: Value) -> Value {
    let content = json!({"application/json": {"schema": reference("A")}});
    let project = operation(json!({"requestBody": {"content": content}}), schemas);
    serde_json::from_slice(&sent_by(&project, Value::Null)[0].body).unwrap()
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn requiring(properties: Value) -> Value {
    let names: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "required": names, "properties": properties})
}

#[test]
fn recursion_gives_a_finite_body() {
    let children = json!({"type": "array", "items": reference("A")});
    let optional = json!({"required": ["label"], "properties": {"label": {"type": "string"}, "children": children}});
    assert_eq!(body_for(json!({"A": optional})), json!({"label": "sample"}));
    let next = json!({"anyOf": [reference("A"), {"type": "null"}]});
    let required = requiring(json!({"children": children, "next": next}));
    assert_eq!(body_for(json!({"A": required})), json!({"children": [], "next": null}));
}

#[test]
fn a_schema_that_nothing_fits_gets_a_warning() {
    let content = json!({"application/json": {"schema": reference("A")}});
    for schema in [
        requiring(json!({"again": reference("A")})),
        json!({"type": "array", "minItems": 1, "items": reference("A")}),
        json!({"type": "object", "allOf": [reference("A")], "not": {"type": "object", "not": reference("A")}, "minProperties": 2, "maxProperties": 1}),
    ] {
        let project = operation(json!({"requestBody": {"content": content}}), json!({"A": schema}));
        project.run("architect build --new").succeeds().says("no valid value was found");
    }
}

#[test]
fn all_of_has_every_part_and_a_choice_fits_one_branch() {
    let (x, y) =
        (requiring(json!({"x": {"type": "integer"}})), requiring(json!({"y": {"const": "y"}})));
    assert_eq!(body_for(json!({"A": {"allOf": [x, y]}})), json!({"x": 1, "y": "y"}));
    assert_eq!(body_for(json!({"A": {"anyOf": [{"type": "null"}, y]}})), json!({"y": "y"}));
    let looser = json!({"type": "object", "required": ["x"]});
    let exclusive = body_for(json!({"A": {"oneOf": [x, looser]}}));
    assert_eq!(exclusive, json!({"x": "sample"}));
}

#[test]
fn a_discriminator_names_the_branch_even_if_that_extends_its_parent() {
    let mut parent = requiring(json!({"kind": {"type": "string"}}));
    parent["oneOf"] = json!([reference("Cat")]);
    parent["discriminator"] =
        json!({"propertyName": "kind", "mapping": {"cat": reference("Cat")["$ref"]}});
    let cat = json!({"allOf": [reference("A"), requiring(json!({"lives": {"type": "integer"}}))]});
    assert_eq!(body_for(json!({"A": parent, "Cat": cat})), json!({"kind": "cat", "lives": 1}));
}

#[test]
fn values_keep_to_formats_patterns_and_bounds() {
    let body = body_for(json!({"A": requiring(json!({
        "day": {"type": "string", "format": "date", "example": "31/01/2020"},
        "code": {"type": "string", "pattern": r"^(?!0)[A-Z]{2}-\d+$", "minLength": "6"},
        "step": {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        "share": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "exclusiveMaximum": 1},
        "set": {"type": "array", "minItems": 2, "uniqueItems": true, "items": {"enum": ["a", "b"]}},
        "text": {"type": "string", "example": "{{secret}} \"quoted\""},
    }))}));
    let expected = json!({
        "day": "2030-01-01", "code": "AA-111", "step": 15, "share": 0.5, "set": ["a", "b"],
        "text": "{{secret}} \"quoted\"",
    });
    assert_eq!(body, expected);
}

#[test]
fn an_example_is_mended_where_it_has_drifted() {
    let schema = json!({
        "required": ["size"],
        "properties": {
            "id": {"readOnly": true}, "size": {"type": "integer"}, "zip": {"type": "string"},
            "color": {"enum": ["red"]}, "count": {"type": "integer"},
        },
        "example": {"id": 7, "zip": 10115, "count": 2.0, "color": "mauve"},
    });
    assert_eq!(body_for(json!({"A": schema})), json!({"zip": "10115", "count": 2, "size": 1}));
}

#[test]
fn a_nullable_type_is_sent_as_that_type_and_may_come_back_null() {
    let schema = requiring(
        json!({"note": {"type": ["string", "null"]}, "rows": {"type": "array", "items": reference("Row")}}),
    );
    let content = json!({"content": {"application/json": {"schema": schema}}});
    let source = json!({"requestBody": content, "responses": {"200": content}});
    let project = operation(source, json!({"Row": requiring(json!({"n": {"type": "integer"}}))}));
    let sent = sent_by(&project, json!({"note": null, "rows": []}));
    assert!(String::from_utf8_lossy(&sent[0].body).contains(r#""note": "sample""#));
    for (answer, code) in [
        (json!({"note": "a", "rows": [{"n": 0}]}), 0),
        (json!({"rows": []}), 1),
        (json!({"note": "a", "rows": [{"n": 1}, {}]}), 1),
    ] {
        run_generated(&project, &Origin::start(move |_| Reply::json(200, &answer)), "generated")
            .exits(code);
    }
}

#[test]
fn parameters_are_written_in_their_styles() {
    let project = with_spec(
        "openapi: 3.0
x-list: &list {required: true, schema: {type: array, items: {type: integer}}, example: [1, 2]}
paths:
  /a/{m}:
    get:
      parameters:
        - {<<: *list, name: m, in: path, style: matrix}
        - {<<: *list, name: each, in: query}
        - {<<: *list, name: piped, in: query, style: pipeDelimited}
        - {<<: *list, name: X-Ids, in: header}
        - {name: f, in: query, required: true, style: deepObject, example: {k: v}, schema: {type: object}}
        - {name: optional, in: query, schema: {type: integer, maximum: 18446744073709552000}}",
    );
    let sent = &sent_by(&project, Value::Null)[0];
    assert_eq!(sent.target, "/a/;m=1,2?each=1&each=2&piped=1%7C2&f%5Bk%5D=v");
    assert_eq!(sent.header("x-ids"), Some("1,2"));
}

#[test]
fn swagger_2_has_a_base_path_bodies_forms_and_files() {
    let project = with_spec(
        "swagger: 2.0
basePath: /v2/
securityDefinitions: {login: {type: basic}, key: {type: apiKey, in: query, name: k}}
definitions: {Pet: {required: [age], properties: {age: {type: integer}}}}
paths:
  /a: {post: {security: [key: []], parameters: [{in: body, name: b, schema: {$ref: '#/definitions/Pet'}}]}}
  /b: {post: {security: [login: []], parameters: [{in: formData, name: n, type: array, minItems: 2, items: {type: integer}, required: true}]}}
  /c: {post: {parameters: [{in: formData, name: photo, type: file, required: true}]}}
  /d: {put: {parameters: [{in: body, name: b, schema: {type: string}}, {in: header, name: Content-type, enum: [text/csv]}]}}",
    );
    let mut sent = sent_by(&project, Value::Null);
    sent.sort_by_key(|request| request.target.clone());
    let bodies: Vec<_> =
        sent.iter().map(|request| String::from_utf8_lossy(&request.body)).collect();
    assert_eq!(
        (sent[0].target.as_str(), &*bodies[0]),
        ("/v2/a?k=replace-me", "{\n  \"age\": 1\n}")
    );
    assert_eq!(bodies[1], "n=1%2C1");
    let encoded_login = "Basic cmVwbGFjZS1tZTpyZXBsYWNlLW1l";
    assert_eq!(sent[1].header("authorization"), Some(encoded_login));
    assert!(bodies[2].contains(r#"name="photo"; filename="upload.txt""#));
    assert_eq!(sent[3].header("content-type"), Some("text/csv"));
}

#[test]
fn references_reach_across_files_however_those_were_saved() {
    let project = with_spec(
        "\u{feff}openapi: 3.1.0\r\npaths:\r\n  /a: {$ref: 'paths/a%20b.yaml'}\r\n",
    )
    .file(
        "paths/a b.yaml",
        "put: {requestBody: {content: {application/json: {schema: {$ref: '../types.json#/A'}}}}}",
    )
    .file(
        "types.json",
        r##"{"A": {"required": ["b"], "properties": {"b": {"$ref": "#/B"}}}, "B": {"const": 2}}"##,
    );
    assert_eq!(sent_by(&project, Value::Null)[0].body, b"{\n  \"b\": 2\n}");
}

#[test]
fn ids_come_from_a_location_a_link_or_the_client() {
    let project = with_spec(
        "openapi: 3.0.0
paths:
  /jobs/: {post: {responses: {202: {headers: {Location: {}}}}}}
  /jobs/{jobId}: {get: {operationId: job}}
  /start: {post: {responses: {202: {links: {l: {operationId: linked, parameters: {n: '$response.body#/run/n'}}}}}}}
  /runs/{n}: {get: {operationId: linked}}
  /files/{name}: {get: {operationId: file}, put: {responses: {201: {}}}}",
    );
    project.run("architect build --new").succeeds();
    let api = Origin::start(|request| match request.method.as_str() {
        "POST" => Reply::json(202, json!({"run": {"n": 5}})).header("Location", "/jobs/j7"),
        method => Reply::status(if method == "PUT" { 201 } else { 200 }),
    });
    run_generated(&project, &api, "generated").succeeds();
    let targets = |method: &str| {
        Vec::from_iter(
            api.requests().into_iter().filter(|it| it.method == method).map(|it| it.target),
        )
    };
    assert_eq!(targets("GET"), [&targets("PUT")[0], "/jobs/j7", "/runs/5"]);
}

#[test]
fn a_post_may_answer_either_documented_success_and_undeclared_security_is_named() {
    let project = operation(json!({"responses": {"200": {}, "201": {}, "401": {}}}), json!({}));
    project.run("architect build --new").succeeds().says("send no credentials");
    for (status, code) in [(200, 0), (201, 0), (202, 1)] {
        run_generated(&project, &Origin::start(move |_| Reply::status(status)), "generated")
            .exits(code);
    }
}

#[test]
fn what_cannot_be_generated_is_named() {
    let project = with_spec(
        "openapi: 3.1.0
webhooks: {shipped: {}}
components: {securitySchemes: {cert: {type: mutualTLS}}}
paths:
  /: {get: {security: [cert: []], responses: {200: {}, 401: {}}}}
  /a: {get: {operationId: getA, parameters: [{name: lost, in: nowhere}]}, put: {operationId: getA}, post: {operationId: get_a}}
  /b: {post: {requestBody: {$ref: 'https://shop.test/body.yaml'}}, put: {requestBody: {$ref: '#/nothing'}}}",
    );
    let outcome = project.run("architect build --new").succeeds();
    outcome
        .says("`cert` (mutualTLS)")
        .says("shipped")
        .says("`lost`")
        .says("`getA` is used twice")
        .says("never fetched")
        .says("#/nothing");
    for name in ["get_root", "get_a", "put_a", "get_a_2"] {
        assert!(project.has(&format!("tests/generated/{name}.hurl")), "{name}");
    }
    project.run("architect audit").succeeds();
}

#[test]
fn a_file_that_is_no_spec_is_refused_with_its_cause() {
    let aliases = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    for (spec, cause) in [
        ("swaggerVersion: '1.2'".into(), "neither Swagger 2.0 nor OpenAPI 3"),
        (String::new(), "neither Swagger 2.0 nor OpenAPI 3"),
        (format!("paths: {}", "[".repeat(200_000)), "brackets are open"),
        ("openapi: 3.0.0\npaths: {}".into(), "has no operations"),
        ("openapi: 3.0.0\npaths: {\n  a: [\n".into(), "not valid YAML"),
        ("{\"openapi\": \"3.0.0\",\n\"paths\": ]}".into(), "api.yaml:2"),
        (format!("a0: &a0 x\n{}", aliases.collect::<String>()), "not valid YAML"),
    ] {
        let project = with_spec(spec);
        project.run("architect build --new").fails().says(cause);
        assert!(!project.has("tests"));
    }
}

#[test]
fn a_very_long_least_length_is_met() {
    let body =
        body_for(json!({"A": requiring(json!({"a": {"type": "string", "minLength": 65_536}}))}));
    assert_eq!(body["a"].as_str().map(str::len), Some(65_536));
}
