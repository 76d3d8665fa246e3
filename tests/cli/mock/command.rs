//! The files that `freeze --mock` writes, and what it refuses.

use super::*;

#[test]
fn answers_that_differ_only_by_the_clock_collapse() {
    let project = Fixture::new().recorded([1, 2, 3].map(|second| {
        let body = json!({"up": true, "now": format!("2027-01-02T12:00:0{second}Z")});
        entry(&format!("GET http://pay.test/ping?t=179889120{second}"), 200).answering_json(body)
    }));
    project.run(&format!("{FREEZE} --dry-run")).succeeds().says("GET /ping -> 200");
    assert!(!project.has("mocks") && !project.has("reports"));
    project.run(FREEZE).succeeds().says("1 stub for pay.test");
    let manifest = project.json("reports/approvals/freeze-flow-mock-pay.json");
    assert_eq!(manifest["artifacts"][0]["path"], "mocks/pay/mappings/flow-001.json");
    assert!(!project.has("tests/generated"));
}

#[test]
fn calls_that_only_their_order_tells_apart_are_named() {
    let login = |user| post("/login", JSON, json!({"email": format!("{user}@club.org")}), user);
    let project =
        Fixture::new().recorded([login("ada"), login("bob"), get("/a", "1"), get("/a", "2")]);
    let outcome = project.run(FREEZE).succeeds();
    outcome.says("POST /login differ only in the secret `email`").never_says("GET /a");
}

#[test]
fn a_stub_says_whether_it_writes_and_how_often_it_was_called() {
    let rpc = |method: &str| {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method});
        entry("POST http://pay.test/rpc", 200)
            .sending_json(call)
            .answering_json(json!({"result": 1}))
    };
    let project = Fixture::new().recorded(["getBalance", "createCharge", "createCharge"].map(rpc));
    project.run(FREEZE).succeeds();
    let facts = stubs(&project).into_iter().map(|stub| {
        let own = &project.json(&format!("mocks/pay/mappings/{stub}"))["metadata"]["entroping"];
        json!([own["route"], own["writes"], own["calls"]])
    });
    let expected =
        json!([["POST /rpc (getBalance)", false, 1], ["POST /rpc (createCharge)", true, 2]]);
    assert_eq!(facts.collect::<Value>(), expected);
}

#[test]
fn a_call_that_carries_a_ws_security_password_is_no_login() {
    let envelope = "<s:Envelope xmlns:s='http://schemas.xmlsoap.org/soap/envelope/'><s:Header><Security>\
        <UsernameToken><Username>shop</Username><Password>Tr1cky-Pa55-Lantern</Password></UsernameToken>\
        </Security></s:Header><s:Body><reserve><seat>4</seat></reserve></s:Body></s:Envelope>";
    let call = entry("POST http://pay.test/soap", 200).sending("text/xml", envelope);
    let project = Fixture::new().recorded([call]);
    project.run(FREEZE).succeeds();
    let stub = project.json(&format!("mocks/pay/mappings/{}", stubs(&project)[0]));
    assert_eq!(stub["metadata"]["entroping"]["writes"], true);
}

#[test]
fn freezing_again_removes_its_own_stale_stubs_and_no_others() {
    let project = Fixture::new()
        .file("mocks/pay/mappings/flow-009.json", "{}")
        .recorded(["/a", "/b", "/c"].map(|path| get(path, "ok")));
    project.run(FREEZE).succeeds();
    project.run("freeze --name other --mock pay --include-path /c").succeeds();
    let before = project.files();
    project.run(FREEZE).succeeds();
    assert!(project.files() == before, "the same store gave other files");

    let edited = "mocks/pay/mappings/flow-003.json";
    project.write(edited, project.read(edited).replace("\"ok\"", "\"mine\""));
    project.run(FREEZE).fails().says("flow-003.json has been edited");
    project.run(&format!("{FREEZE} --include-path /a")).fails().says("flow-003.json");
    assert_eq!(stubs(&project).len(), 5);
    project.run(&format!("{FREEZE} --include-path /a --force")).succeeds();
    assert_eq!(stubs(&project), ["flow-001.json", "flow-009.json", "other-001.json"]);
}

#[test]
fn a_service_is_one_recorded_host() {
    let project = Fixture::new()
        .recorded([8001, 8002].map(|port| entry(&format!("GET http://pay.test:{port}/"), 200)));
    project.run(FREEZE).fails().says("--mock pay=pay.test:8001");
    project.run("freeze --name flow --mock bank").fails().says("pay.test:8001, pay.test:8002");
    project.run("freeze --name flow --mock ../x=pay.test:8001").exits(2);
    project.run("freeze --name flow --mock pay=pay.test:8002").succeeds();
    project.run("freeze --name flow --mock pay.test:8001").succeeds().says("mocks/pay.test-8001/");
}

#[test]
fn a_cut_or_doubtful_answer_is_never_mocked() {
    let project = Fixture::new().recorded([
        get("/big", &"word ".repeat(300_000)),
        entry("GET http://pay.test/odd", 200).answering("application/json", r#"{"a": oops ]"#),
    ]);
    project.run(FREEZE).fails().says("settings.max_body_bytes");
    project.run(&format!("{FREEZE} --exclude-path /big")).fails().says("low confidence");
    assert!(!project.has("mocks"));
}

#[test]
fn recording_the_same_traffic_again_changes_no_stub() {
    let freeze = || {
        let login = post("/login", FORM, format!("password={SECRET}"), "");
        let project = Fixture::new().recorded([login
            .answering_json(json!({"token": "Kq3Vx8Zr1Lm7Tw5Bn2Hd", "email": "ada@corp.test"}))]);
        project.run(FREEZE).succeeds();
        project.read("mocks/pay/mappings/flow-001.json")
    };
    assert_eq!(freeze(), freeze());
}

#[test]
fn no_two_mocks_share_a_scenario() {
    let project = Fixture::new().recorded(["pending", "done"].map(|state| get("/job", state)));
    let names = [("a-b", "c"), ("a", "b-c"), ("d", "c")].map(|(service, flow)| {
        project.run(&format!("freeze --name {flow} --mock {service}=pay.test")).succeeds();
        project.json(&format!("mocks/{service}/mappings/{flow}-001.json"))["scenarioName"]
            .to_string()
    });
    assert_eq!(std::collections::BTreeSet::from(names).len(), 3);
}

#[test]
fn a_stub_does_not_name_the_parameters_of_other_calls() {
    let project = Fixture::new()
        .recorded((1000..1020).map(|id| get(&format!("/cart?qty[{id}]=2"), &id.to_string())));
    project.run(FREEZE).succeeds().says("20 stubs");
    assert_eq!(project.read("mocks/pay/mappings/flow-001.json").matches("qty[").count(), 1);
}

#[test]
fn a_header_to_match_must_be_one_that_was_sent() {
    let project = Fixture::new().recorded([get("/a", "ok").with("X-Tenant", "north")]);
    project.run(&format!("{FREEZE} --match-header X-Tennant")).fails().says("`X-Tennant`");
    project.run(&format!("{FREEZE} --match-header X-Tenant:north")).exits(2);
    project.run("freeze --name flow --match-header X-Tenant").exits(2);
}

#[test]
fn a_webhook_with_a_token_in_its_url_is_no_login() {
    for path in
        ["/hook?token=t8B2nX5cK9mW3qZ7vD4hJ6sR", "/hook/ghp_t8B2nX5cK9mW3qZ7vD4hJ6sRt8B2nX5cK9mW"]
    {
        let call = entry(&format!("POST http://pay.test{path}"), 200);
        let project = Fixture::new().recorded([call.sending_json(json!({"text": "Paid"}))]);
        project.run(FREEZE).succeeds();
        let stub = project.json(&format!("mocks/pay/mappings/{}", stubs(&project)[0]));
        assert_eq!(stub["metadata"]["entroping"]["writes"], true, "{path}");
    }
}
