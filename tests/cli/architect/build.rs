//! `architect build --new`: the suite that it writes, and the files that it leaves.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{SHOP, run_generated, with_spec};
use crate::support::{Fixture, Origin, Outcome, Reply, Request};

const GET: &str = "tests/generated/get_customer.hurl";

#[derive(Default)]
struct Shop {
    customers: BTreeMap<u64, Value>,
    last_id: u64,
    /// A regression: ids come back as text.
    quotes_ids: bool,
}

impl Shop {
    fn answer(&mut self, request: &Request) -> Reply {
        if request.header("authorization") != Some("Bearer replace-me") {
            return Reply::status(401);
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let id = request.target.strip_prefix("/v1/customers/").and_then(|id| id.parse().ok());
        let is_valid = body["email"].as_str().is_some_and(|email| email.contains("@"))
            && body["age"].as_u64() >= Some(18)
            && body["pin"].is_string()
            && body["id"].is_null();
        match (request.method.as_str(), request.target.as_str(), id) {
            ("POST", "/v1/orders", _) => {
                let is_known =
                    body["customerId"].as_u64().is_some_and(|id| self.customers.contains_key(&id));
                Reply::status(if is_known { 201 } else { 400 })
            }
            (_, _, Some(id)) if !self.customers.contains_key(&id) => Reply::status(404),
            ("POST" | "PUT", ..) if !is_valid => Reply::status(400),
            ("POST", ..) if self.customers.values().any(|it| it["email"] == body["email"]) => {
                Reply::status(409)
            }
            ("POST", "/v1/customers", _) => {
                self.last_id += 101;
                self.customers.insert(self.last_id, body);
                self.show(201, self.last_id)
            }
            ("GET" | "PUT", _, Some(id)) => self.show(200, id),
            ("DELETE", _, Some(id)) => {
                self.customers.remove(&id).map_or(Reply::status(404), |_| Reply::status(204))
            }
            _ => Reply::status(404),
        }
    }

    fn show(&self, status: u16, id: u64) -> Reply {
        let (email, age) = (&self.customers[&id]["email"], &self.customers[&id]["age"]);
        let id = if self.quotes_ids { json!(id.to_string()) } else { json!(id) };
        Reply::json(status, json!({"id": id, "email": email, "age": age}))
    }
}

fn built() -> Fixture {
    let project = with_spec(SHOP);
    project.run("architect build --new --tag smoke").succeeds();
    project
}

pub fn commit(project: &Fixture) {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    for arguments in ["init -q", "add .", "commit -qm base"] {
        Outcome::of(project.program("git").args(identity).args(arguments.split(' '))).succeeds();
    }
}

#[test]
fn the_suite_passes_on_a_live_server_cleans_up_and_catches_a_regression() {
    let (project, shop) = (built(), Arc::new(Mutex::new(Shop::default())));
    let state = shop.clone();
    let api = Origin::start(move |request| state.lock().unwrap().answer(request));
    run_generated(&project, &api, "not negative").succeeds().says("5 passed");
    assert!(shop.lock().unwrap().customers.is_empty());
    run_generated(&project, &api, "negative").succeeds().says("13 passed");

    shop.lock().unwrap().quotes_ids = true;
    run_generated(&project, &api, "not negative").fails().says("isInteger");
}

#[test]
fn negative_tests_carry_their_metadata_and_never_run_in_production() {
    let project = built();
    for (file, lines) in [
        ("security/get_customer_missing_auth", ["safety=read-only", "security=missing_auth"]),
        (
            "security/create_customer_invalid_bearer",
            ["safety=destructive", "security_scheme=bearer"],
        ),
        ("negative/update_customer_idor_path_variants", ["safety=destructive", "severity=high"]),
        (
            "negative/create_customer_malformed_json",
            ["severity=medium", "tags=generated,malformed-json,negative,smoke"],
        ),
    ] {
        let text = project.read(&format!("tests/generated/{file}.hurl"));
        assert!(
            lines.iter().all(|line| text.contains(&format!("# entroping: {line}\n"))),
            "{text}"
        );
    }
    let api = Origin::start(|_| Reply::status(200));
    project.write("envs/prod.env", format!("base_url={}\nbearer_token=t", api.url()));
    project.run("run --env prod --tag malformed-json").fails().says("destructive");
    assert!(api.requests().is_empty());
}

#[test]
fn the_same_spec_gives_the_same_files_and_never_suggests_its_production_host() {
    let [first, second] = [built(), built()].map(|it| it.files().into_values().collect::<Vec<_>>());
    assert!(first == second);
    assert!(
        built().read("envs/openapi.env.example").contains("base_url=http://localhost:3000/v1\n")
    );
}

#[test]
fn edited_and_foreign_files_are_kept() {
    let (project, foreign) = (built(), "tests/generated/create_order.hurl");
    let original = project.read(GET);
    project.write(GET, original.replace("HTTP 200", "HTTP 299"));
    project.write(foreign, "GET {{base_url}}/mine\n");
    project
        .run("architect build --new --tag smoke")
        .succeeds()
        .says("has been edited")
        .says(foreign);
    assert!(project.read(GET).contains("HTTP 299"));

    project.run("architect build --new --tag smoke --force").succeeds();
    assert_eq!(project.read(GET), original);
    assert_eq!(project.read(foreign), "GET {{base_url}}/mine\n");
}

#[test]
fn changed_from_follows_references_and_deletes_nothing() {
    let project = with_spec(SHOP);
    commit(&project);
    project.write("api.yaml", SHOP.replace("description: Gone", "description: Removed"));
    project.run("architect build --new --changed-from HEAD").succeeds().says("No operation");

    project.write("api.yaml", SHOP.replace("minimum: 18", "minimum: 21"));
    project.run("architect build --new --changed-from HEAD").succeeds().says("3 operations");
    assert!(project.has(GET) && !project.has("tests/generated/delete_customer.hurl"));

    project
        .write("api.yaml", SHOP.replace("    get:\n      operationId: getCustomer", "    x-get:"));
    project
        .run("architect build --new --changed-from HEAD")
        .succeeds()
        .says("`getCustomer`")
        .says("was removed");
    assert!(project.has(GET));
    project.run("architect build --new --changed-from nowhere").fails().says("branch or commit");
}

#[test]
fn flags_that_contradict_each_other_are_usage_errors() {
    let project = with_spec(SHOP);
    for flags in [
        "",
        "--changed-from HEAD",
        "--new --agent breaker",
        "--new --prompt x --changed-from HEAD",
        "--prompt x --tag read-only",
    ] {
        project.run(&format!("architect build {flags}")).exits(2);
    }
}
