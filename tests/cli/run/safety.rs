use serde_json::json;

use super::{Api, NO_GATES};

fn run_in_production(api: &Api, flags: &str) -> crate::support::Outcome {
    api.project.write("envs/Prod.env", api.project.read("envs/local.env"));
    api.project.run(&format!("run --env Prod {flags}"))
}

#[test]
fn one_unreviewed_write_blocks_the_whole_run() {
    let api = Api::new(NO_GATES)
        .get("a", "/a")
        .test("b", "GET {{base_url}}/b\n\nPURGE {{base_url}}/cache\n");
    run_in_production(&api, "--dry-run").fails().says("blocked: PURGE");
    run_in_production(&api, "--report junit")
        .fails()
        .says("tests/b.hurl:3")
        .says("Nothing was sent");
    assert!(api.targets().is_empty());
    assert_eq!(api.column("status"), json!(["blocked"]));
    assert_eq!(api.column("safety")[0]["methods"], json!(["PURGE"]));
    assert_eq!(api.latest()["summary"]["executed"], 0);
    assert!(api.project.read("reports/junit.xml").contains("entroping.run.blocked"));
    api.run("").succeeds();
}

#[test]
fn reviewed_metadata_decides() {
    for (text, is_sent) in [
        ("# entroping: safety=Teardown_Backed\nPOST {{base_url}}/a\n", true),
        ("# entroping: tags=idempotent\nPUT {{base_url}}/a\n", true),
        (
            "# entroping: tags=idempotent\n# entroping: safety=destructive\nPUT {{base_url}}/a\n",
            false,
        ),
        ("# entroping: safety=destructive\nGET {{base_url}}/a\n", false),
        ("POST {{base_url}}/a\n```\n# entroping: safety=read-only\n```\n", false),
        ("GET {{base_url}}/a\n```\nDELETE {{base_url}}/b\n```\n", true),
    ] {
        let api = Api::new(NO_GATES).test("a", text);
        run_in_production(&api, "").exits(i32::from(!is_sent));
        assert_eq!(api.targets().len(), usize::from(is_sent), "{text}");
    }
}

#[test]
fn a_setting_or_a_suite_protects_any_environment() {
    let api = Api::new("project: shop\nsettings: {protected_environments: [LOCAL]}")
        .test("a", "POST {{base_url}}/a\n");
    api.run("").fails();
    api.project.write("qanstitution.yaml", NO_GATES);
    api.project.write("suites/s.yaml", "env: local\nprotected: true\n");
    api.project.run("run --suite s").fails();
    api.project.run("run --rerun-failures").fails().says("Nothing was sent");
    assert!(api.targets().is_empty());

    api.project.write("suites/s.yaml", "env: local\nprotected: true\nsafety: idempotent\n");
    api.project.run("run --suite s").succeeds();
    assert_eq!(api.column("safety")[0]["safety_source"], "suite metadata");
    let api = api.test("b", "# entroping: safety=destructive\nDELETE {{base_url}}/b\n");
    api.project.run("run --suite s").fails();
    assert_eq!(api.targets(), ["/a"]);
}
