use serde_json::{Value, json};

use super::club::Club;
use super::inputs::frozen_with_env;
use super::{TEST, call, project};

const FREEZE: &str = "freeze --name flow --golden --repeatable";

#[test]
fn names_addresses_and_ids_are_new_in_each_run_and_references_are_not() {
    let club = Club::visited(|client| {
        let member =
            json!({"name": "Ines Varga", "email": "ines@post.test", "country_code": "SWE"});
        client.json("POST /members", member.clone());
        client.json("POST /members", member);
        client.json("POST /members", json!({"id": 42, "name": "Odo Brandt"}));
        client.get("/members/42");
        client.get("/members");
    });
    club.project.run(FREEZE).succeeds().says(r#"New in each run: "Ines Varga", "Odo Brandt""#);
    club.passes_again_and_again();
    club.project.test_has(&[
        r#""country_code":"SWE""#,
        r#"jsonpath "$.slug" == "ines-varga{{run_id}}""#,
        "HTTP 409",
        "GET {{base_url}}/members/{{member_id_2}}",
    ]);
    club.catches("12.5", "0.5");
    club.catches("Ringers", "Singers");
}

#[test]
fn a_shared_list_is_held_to_our_rows_and_to_no_count_or_position() {
    let club = Club::visited(|client| {
        client.get("/visits");
        client.json("POST /visits", json!({"guests": 7}));
        client.get("/visits");
        let id = &client.json("POST /members", json!({"name": "Ines Varga"}))["id"];
        client.json(&format!("DELETE /members/{id}"), Value::Null);
        client.get("/members");
    });
    club.project.run(FREEZE).succeeds();
    club.passes_again_and_again();
    let test = club.project.read(super::TEST);
    assert!(!test.contains(" count ") && !test.contains("[0]"), "{test}");
    club.project.test_has(&[r#"jsonpath "$[?(@.id=={{visit_id}})].guests" == 7"#]);
    club.state.lock().unwrap().ignores_deletion = true;
    club.project.run("run --env local").exits(1);
}

#[test]
fn a_page_is_held_to_our_row_and_its_link_is_taken_from_that_row() {
    let club = Club::visited(|client| {
        client.get("/list");
        client.form("/list/add", "name=Ines+Varga");
        client.form("/list/add", "name=Odo+Brandt");
        client.get("/list");
        client.get("/list/3/delete");
        client.get("/list");
    });
    club.project.run(FREEZE).succeeds();
    club.passes_again_and_again();
    let deletions = club.origin.requests().into_iter().filter(|it| it.target.ends_with("/delete"));
    let deletions = Vec::from_iter(deletions.map(|it| it.target));
    assert_eq!(deletions, [3, 5, 7, 9].map(|id| format!("/list/{id}/delete")));
    club.catches("12.5", "0.5");
    club.catches("All members", "All guests");
    club.state.lock().unwrap().ignores_deletion = true;
    club.project.run("run --env local").exits(1);
}

#[test]
fn a_search_for_a_word_of_a_name_finds_only_this_runs_record() {
    let club = Club::visited(|client| {
        client.json("POST /members", json!({"name": "Ines Varga"}));
        client.get("/members?q=ines");
    });
    club.project.run(FREEZE).succeeds();
    club.passes_again_and_again();
    club.project.test_has(&["Ines{{run_id}} Varga", "?q=ines{{run_id}}", r#""$.total" == 1"#]);
}

#[test]
fn a_setting_is_held_only_once_the_test_has_set_it() {
    let club = Club::visited(|client| {
        client.get("/settings");
        client.json("PUT /settings", json!({"motto": "Keep time"}));
        client.get("/settings");
    });
    club.project.run(FREEZE).succeeds();
    club.passes_again_and_again();
    club.catches("Keep time", "Ring out");
    club.catches("EUR", "USD");
}

#[test]
fn the_policy_says_which_names_are_new_and_which_exist() {
    let club = Club::visited(|client| {
        client.json("POST /members", json!({"kennung": "glocke", "code": "WELCOME"}));
    });
    club.project.run(&format!("{FREEZE} --verify --env local")).exits(1).says("values.unique");
    let policy = "project: club\ngates: []\nvalues: {unique: [kennung], existing: [code]}\n";
    club.project.write("qanstitution.yaml", policy);
    club.project.run(FREEZE).succeeds();
    club.passes_again_and_again();
}

const FORM: &str = "application/x-www-form-urlencoded";

#[test]
fn a_page_that_is_made_by_editing_it_is_new_in_each_run() {
    let editor = |name: &str, text: &str| {
        let page = format!("<title>Editing {name}</title><form><textarea>{text}</textarea></form>");
        call(&format!("GET /edit/{name}"), 200).answering("text/html", page)
    };
    let save = |name: &str| call(&format!("POST /{name}"), 303).sending(FORM, "text=Hives");
    let project =
        project().recorded([editor("Bees", ""), save("Bees"), editor("Home", "Hi"), save("Home")]);
    project.run(FREEZE).succeeds();
    project.test_has(&["/edit/Bees{{run_id}}\n", "}}/Bees{{run_id}}\n", "}}/Home\n"]);
}

#[test]
fn a_form_on_a_records_page_says_which_id_it_takes() {
    let page = r#"<title>Rota</title><a href="/reply/1/flag">flag</a>
        <form action="/reply/1/publish"></form>"#;
    let project = project().recorded([
        call("POST /topics", 302)
            .sending(FORM, "title=Rota")
            .answered_with("Location", "/topics/1"),
        call("GET /topics/1", 200).answering("text/html", page),
        call("POST /reply/1/publish", 204).sending(FORM, "text=Mondays"),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&["POST {{base_url}}/reply/{{topic_id}}/publish"]);
}

#[test]
fn a_new_forms_only_choice_is_not_held_to_be_selected() {
    let page = r#"<select name="team"><option selected>Night crew</option></select>"#;
    let project = project().recorded([
        call("POST /teams", 201).sending_json(json!({"name": "Night crew"})),
        call("GET /projects/new", 200).answering("text/html", page),
    ]);
    project.run(FREEZE).succeeds();
    assert!(!project.read(TEST).contains("@selected"));
}

#[test]
fn a_name_that_says_whose_it_is_may_stand_in_any_object() {
    let alert = json!({"labels": {"alertname": "DiskFull", "severity": "high"}, "ttl": 5});
    let project = project().recorded([call("POST /alerts", 201).sending_json(alert)]);
    project.run(FREEZE).succeeds();
    project.test_has(&["DiskFull{{run_id}}"]);
}

#[test]
fn a_call_that_trades_the_env_files_password_for_a_token_makes_no_record() {
    let sent = json!({"identity": "ines@shop.test", "password": "Heron-Kettle-52"});
    let given = json!({"id": "u8Kq2mZ7pL4w", "token": "t8B2nX5cK9mW3qZ7vD4hJ6sR"});
    let project = frozen_with_env(
        "email=ines@shop.test\npassword=Heron-Kettle-52\n",
        vec![call("POST /enter", 200).sending_json(sent).answering_json(given)],
    );
    project.run(FREEZE).succeeds();
    project.test_has(&[r#""identity":"{{email}}""#]);
}

#[test]
fn a_calendars_uid_and_a_name_before_an_extension_are_new_too() {
    let event = "BEGIN:VCALENDAR\r\nUID:choir-evening\r\nEND:VCALENDAR\r\n";
    let project = super::project().recorded([
        super::call("PUT /events/1.ics", 201).sending("text/calendar", event),
        super::call("POST /pages", 201).sending_json(json!({"name": "Bees"})),
        super::call("POST /remove", 204).sending_json(json!({"file": "Bees.page"})),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&["UID:choir-evening{{run_id}}", "Bees{{run_id}}.page"]);
}

#[test]
fn a_bookmarks_address_is_new_in_its_path_and_no_other_address_changes() {
    let add = |line: &str, url: &str| {
        let body = json!({"url": url}).to_string();
        call(line, 201).sending("application/json", &body).answering("application/json", body)
    };
    let project = project().recorded([
        add("POST /bookmarks", "https://bees.test/hive-care"),
        add("POST /bookmarks", "https://wasps.test/"),
        add("POST /webhooks", "https://hooks.test/orders"),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&[
        r#"{"url":"https://bees.test/hive-care{{run_id}}"}"#,
        r#"jsonpath "$.url" == "https://bees.test/hive-care{{run_id}}""#,
        r#"{"url":"https://wasps.test/"}"#,
        r#"{"url":"https://hooks.test/orders"}"#,
    ]);
}

#[test]
fn the_size_of_content_that_holds_a_new_name_is_not_held() {
    let note =
        json!({"title": "Hive care", "content": "Hive care\nSmoke first, then lift the lid."});
    let project = project().recorded([call("POST /notes", 201)
        .sending("application/json", note)
        .answering("application/json", r#"{"id":7,"size":41}"#)]);
    project.run(FREEZE).succeeds();
    project.test_has(&[r#"jsonpath "$.size" isNumber"#]);
}

#[test]
fn a_new_key_of_a_map_is_held_under_its_new_name() {
    let project = project().recorded([
        call("GET /labels", 200).answering_json(json!({"latest": "one"})),
        call("PUT /labels/stable", 201).sending_json(json!("two")),
        call("GET /labels", 200).answering_json(json!({"latest": "one", "stable": "two"})),
        call("PUT /users/admin", 201).sending_json(json!({"shoe": 44})),
        call("GET /users", 200).answering_json(json!([{"shoe": 44, "admin": false}])),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&[r#"jsonpath "$['stable{{run_id}}']" == "two""#]);
    assert!(!project.read(TEST).contains("['admin{{"));
}

#[test]
fn a_login_that_answers_201_makes_no_new_account() {
    let project = frozen_with_env(
        "password=Heron-Kettle-52\n",
        vec![
            call("PUT /-/user/org.couchdb.user:ines", 201)
                .with("Authorization", "Basic aW5lczpIZXJvbi1LZXR0bGUtNTI=")
                .sending_json(json!({"name": "ines", "password": "Heron-Kettle-52"}))
                .answering_json(json!({"token": "t8B2nX5cK9mW3qZ7vD4hJ6sR"})),
        ],
    );
    project.run(FREEZE).succeeds();
    project.test_has(&["/org.couchdb.user:ines\n", r#""name":"ines","#]);
}

#[test]
fn links_are_held_on_a_page_that_the_recording_shows_to_stay_as_it_is() {
    let index = || {
        let page = r#"<title>Index</title><a href="/tea">tea</a><br><a href="/mate">mate</a><br>
            <ul><li><a href="/cups">cups</a><li><a href="/pots">pots</a></ul>"#;
        call("GET /index", 200).answering("text/html", page)
    };
    let create = || call("POST /teams", 201).sending_json(json!({"name": "Night crew"}));
    for (entries, is_held) in
        [(vec![index()], true), (vec![create(), index()], true), (vec![index(), create()], false)]
    {
        let project = project().recorded(entries);
        project.run(FREEZE).succeeds();
        let test = project.read(TEST);
        assert_eq!(["| mate |", "| pots |"].map(|it| test.contains(it)), [is_held; 2], "{test}");
    }
}

#[test]
fn a_listed_item_without_a_name_is_held_with_its_nested_fields() {
    let files = |_| {
        let files = json!({"files": [{"path": "tea", "licence": {"kind": "MIT"}}]});
        vec![call("GET /files", 200).answering_json(files)]
    };
    let project = project().recorded(files(super::FRESH));
    project.run(FREEZE).succeeds();
    project.sends(&files(super::FRESH), "");
    project.catches(files, "MIT", "GPL");
}

#[test]
fn a_quantity_is_held_where_it_equals_an_id() {
    let note = json!({"id": 3, "log": "Kept for 3 days, as visit 3 asks"});
    let project = project().recorded([call("POST /visits", 201)
        .sending_json(json!({"guests": 7}))
        .answering_json(note)]);
    project.run(FREEZE).succeeds();
    project.test_has(&["Kept for 3 days, as visit .+ asks"]);
}

#[test]
fn a_bookmark_that_the_service_fetches_keeps_its_address() {
    let url = "https://mail.test/hive-care";
    let add = call("POST /bookmarks", 201).sending_json(json!({"url": url})).during(0, 50);
    let project = project().recorded([add, call(&format!("GET {url}"), 200).during(10, 5)]);
    project.run(FREEZE).succeeds();
    project.test_has(&[r#"{"url":"https://mail.test/hive-care"}"#]);
}

#[test]
fn the_tags_on_a_records_own_page_are_held() {
    let note = "<h1>Shopping list</h1><div><a href=/t/1>home</a> <a href=/t/2>food</a></div>";
    let project = project().recorded([
        call("POST /notes/new", 302)
            .sending(super::pages::FORM, "title=Shopping+list&tags=home%2C+food")
            .answered_with("Location", "/notes/7"),
        super::pages::page("GET /notes/7", "Shopping list", note),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&["| home food |"]);
}

#[test]
fn our_record_is_held_on_a_page_of_the_latest_and_not_in_a_box_of_them() {
    let list = |place| format!("<h2>Recently changed</h2><ul><li>Shopping list, {place}</li></ul>");
    let project = project().recorded([
        call("POST /notes/new", 204).sending(super::pages::FORM, "title=Shopping+list"),
        call("GET /", 200).answering("text/html", format!("<h1>Start</h1>{}", list("boxed"))),
        call("GET /changes", 200).answering("text/html", list("paged")),
    ]);
    project.run(FREEZE).succeeds();
    project.test_has(&["paged"]);
    assert!(!project.read(TEST).contains("boxed"));
}
