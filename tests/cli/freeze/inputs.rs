use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{TEST, call, frozen, project};
use crate::support::har::{Entry, har};
use crate::support::{Fixture, Origin, Reply};

pub(super) fn frozen_with_env(env: &str, entries: Vec<Entry>) -> Fixture {
    let project = project().file("envs/local.env", env).file("import.har", har(entries));
    project.run("watch --har import.har --target http://shop.test --env local").succeeds();
    project.run("freeze --name flow --golden").succeeds();
    project
}

#[test]
fn secrets_that_no_answer_gave_are_asked_for() {
    let project = frozen(|draw| {
        let login = json!({"email": "ada@northwind.org", "password": "Plum+Orchard/41"});
        vec![
            call("POST /login", 200)
                .sending_json(login)
                .answering_json(json!({"token": draw.token("t")})),
            call("GET /me", 200)
                .with("Authorization", &format!("Bearer {}", draw.token("t")))
                .with("X-Api-Key", &draw.token("key"))
                .with("Cookie", &format!("_ga=GA1.2.3; tenant={}", draw.token("tenant"))),
        ]
    });
    project.test_has(&["auth_requires=email,password,api_key\n", "auth_produces=auth_token"]);
    let example = project.read("envs/flow.env.example");
    assert!(
        example.contains("base_url=http://shop.test\n# Sent in POST /login\nemail=\n"),
        "{example}"
    );
    assert!(!project.read(TEST).contains("safety="));
}

#[test]
fn the_env_file_names_its_values_in_any_encoding() {
    let script = |user: &str, password: &str| {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        vec![
            call(&format!("GET /api/users/{user}"), 200)
                .with("Authorization", &basic)
                .answering_json(json!({"owner": format!("user:{user}")})),
        ]
    };
    let env = "base_url=http://shop.test/api\nusername=marguerite\npassword=Plum&Orchard/41";
    let project = frozen_with_env(env, script("marguerite", "Plum&Orchard/41"));
    project.test_has(&[
        "GET {{base_url}}/users/{{username}}",
        "{{username}}: {{password}}",
        "== \"user:{{username}}\"",
        "safety=read-only",
    ]);
}

#[test]
fn wrong_and_newly_set_secrets_and_personal_data_are_made_up() {
    let login =
        |status, password| call("POST /login", status).sending_json(json!({"password": password}));
    let user = json!({"email": "bart@northwind.org", "password": "Damson-Meadow-58"});
    let project = frozen_with_env(
        "password=Plum+Orchard/41",
        vec![
            login(401, "guessing-wrongly-1"),
            login(200, "Plum+Orchard/41"),
            call("POST /users", 201)
                .sending_json(user)
                .answering_json(json!({"email": "bart@northwind.org"})),
        ],
    );
    project.test_has(&["auth_requires=password\n", "\"$.email\" == \"user-"]);
    let origin = Origin::start(|request| match String::from_utf8_lossy(&request.body) {
        body if request.target == "/users" => Reply::json(201, body),
        body => Reply::status(if body.contains("right") { 200 } else { 401 }),
    });
    project.point_at_origin(&origin, "password=right");
    project.run("run --env ci --ci").succeeds();
}

#[test]
fn an_oauth_verifier_still_fits_its_challenge() {
    let project = frozen(|draw| {
        let verifier = draw.token("a") + &draw.token("b");
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier));
        let code = draw.token("code");
        vec![
            call(&format!("GET /authorize?code_challenge={challenge}"), 302)
                .answered_with("Location", &format!("/cb?code={code}&state=1")),
            call("POST /token", 200).sending(
                "application/x-www-form-urlencoded",
                format!("code={code}&code_verifier={verifier}"),
            ),
        ]
    });
    let answers = [
        call("GET /a", 302).answered_with("Location", "/cb?code=a%2Bb&state=1"),
        call("POST /b", 200),
    ];
    let (outcome, origin) = project.run_against(&answers, "");
    outcome.succeeds();
    let [authorize, token] = &origin.requests()[..] else { panic!("two requests") };
    let verifier = token.body.strip_prefix(b"code=a%2Bb&code_verifier=").unwrap();
    assert!(authorize.target.ends_with(&BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))));
}

#[test]
fn a_base64_key_of_a_key_value_store_is_data() {
    super::replays(|_| {
        vec![
            call("POST /kv/range", 200)
                .sending_json(json!({"key": BASE64_STANDARD.encode("/kitchen/oven")})),
        ]
    });
}

#[test]
fn uploads_are_fixtures_if_kept_and_stand_ins_if_not() {
    let picture: Vec<u8> = (0..=255).collect();
    for keep in ["--keep-uploads", ""] {
        let download = picture.clone();
        let origin = Origin::start(move |_| {
            Reply::status(200).body("application/octet-stream", download.clone())
        });
        let project = project().file("my logo.bin", &picture);
        let watch = project.watch(&format!("--target {} {keep}", origin.url()));
        watch
            .curl(&[
                "-F",
                "title=Logo",
                "-F",
                "file=@my logo.bin",
                &format!("{}/files", origin.url()),
            ])
            .succeeds();
        watch.stop().succeeds();
        let said = project.run("freeze --name flow --golden").succeeds().output();
        project.point_at_origin(&origin, "");
        project.run("run --env ci --ci").succeeds();
        let sent = &origin.requests()[1].body;
        assert!(String::from_utf8_lossy(sent).contains("filename=\"my logo.bin\""));
        assert_eq!(sent.windows(picture.len()).any(|bytes| bytes == picture), !keep.is_empty());
        assert_eq!(project.read(TEST).contains("sha256 =="), !keep.is_empty());
        assert_eq!(said.contains("Stand-ins: 1 upload"), keep.is_empty());
    }
}

#[test]
fn a_literal_that_looks_like_a_secret_is_listed_masked() {
    let hash = "9f86d081884c7d659a2feaa0c55ad015";
    let entries = vec![
        call("POST /notes", 204)
            .sending_json(serde_json::json!({"checksum": hash, "text": "Feed the cat"})),
    ];
    let said = project().recorded(entries).run("freeze --name flow").succeeds();
    said.says("like a password: 1 value")
        .says("POST /notes `checksum`: 9f… (32 characters)")
        .says("traffic redact");
}

#[test]
fn a_phone_number_is_replaced_by_one_that_looks_real() {
    let entries =
        vec![call("POST /contacts", 204).sending_json(json!({"phone": "+44 20 7946 0018"}))];
    let project = project().recorded(entries);
    project.run("freeze --name flow").succeeds();
    project.test_has(&["\"phone\":\"+120255501"]);
}

#[test]
fn a_password_that_is_typed_twice_is_made_up_whatever_the_route() {
    let (form, password) = ("application/x-www-form-urlencoded", "Heron-Kettle-52");
    let project = frozen_with_env(
        "base_url=http://shop.test\n",
        vec![
            call("POST /people/rows", 204)
                .sending(form, format!("password={password}&password_again={password}")),
            call("POST /people/enter", 204).sending(form, format!("password={password}")),
        ],
    );
    assert_eq!(project.read(TEST).matches(": Made-up-Pa55word-1!").count(), 3);
}

#[test]
fn after_a_login_from_the_env_file_a_secret_in_a_query_is_optional() {
    let script = |key: &str| {
        vec![
            call("POST /login", 204).sending_json(json!({"password": "Plum+Orchard/41"})),
            call(&format!("POST /move?akey={key}"), 204),
        ]
    };
    let password = "password=Plum+Orchard/41\n";
    let project = frozen_with_env(password, script("k3x9q7w2m"));
    assert!(project.read("envs/flow.env.example").contains("# akey=\n"));
    project.run_against(&script(""), password).0.succeeds();
    project.sends(&script("mine"), &format!("{password}akey=mine"));
}

#[test]
fn a_password_that_is_only_stored_need_not_be_supplied() {
    let script = |stored: &str| {
        vec![
            call("POST /login", 200).sending_json(json!({"password": "Plum+Orchard/41"})),
            call("POST /team/billing", 204).sending_json(json!({"host": "db", "password": stored})),
        ]
    };
    let project = frozen_with_env("password=Plum+Orchard/41", script("Damson-Meadow-58"));
    project.sends(&script("Made-up-Pa55word-1!"), "password=Plum+Orchard/41");
    project.sends(&script("Supplied-4417"), "password=Plum+Orchard/41\npassword_2=Supplied-4417");
}

#[test]
fn a_password_that_a_form_refused_is_made_up_and_stays_too_short() {
    let script = |old: &str, new: &str| {
        let page = r#"<p>Wrong password. The new one is too short.</p><input type="password">"#;
        let form = format!("oldpassword={old}&password1={new}&password2={new}");
        let change = call("POST /account/change", 200).answering("text/html", page);
        vec![change.sending("application/x-www-form-urlencoded", form)]
    };
    let project = frozen_with_env("password=Plum+Orchard/41", script("Damson-58", "tiny-Pw7x"));
    project.sends(&script("Made-up-Pa55word-1%21", "aB%21x2"), "");
}

#[test]
fn a_base64_attachment_is_listed_once() {
    let data = "H4sIAAAAAAAC/+3PsQrCMBAG4MwRbi51gtNM/QNOrgJziE9arRNQ1IdFN9dQh0di";
    let entries = vec![call("POST /files", 204).sending_json(json!({"data": data}))];
    let said = project().recorded(entries).run("freeze --name flow").succeeds();
    said.says("like a password: 1 value").says("`data`: H4… (64 characters)");
}

#[test]
fn a_pin_that_is_set_and_then_checked_differs_from_a_wrong_one() {
    let script = |right: &str, wrong: &str| {
        vec![
            call("POST /login", 200).sending_json(json!({"password": "Plum+Orchard/41"})),
            call("POST /token/init", 200)
                .with("Authorization", "Bearer Plum+Orchard/41")
                .sending_json(json!({"pin": right})),
            call("POST /keypads/try", 200).sending_json(json!({"pin": right})),
            call("POST /keypads/try", 200).sending_json(json!({"pin": wrong})),
        ]
    };
    let recorded = script("Damson-Meadow-58", "guessing-wrongly-1");
    let project = frozen_with_env("password=Plum+Orchard/41", recorded);
    project
        .sends(&script("Made-up-Pa55word-1!", "Made-up-Pa55word-2!"), "password=Plum+Orchard/41");
}

#[test]
fn a_button_that_is_named_after_passwords_need_not_be_supplied() {
    let form = "application/x-www-form-urlencoded";
    let press = |label| {
        vec![
            call("POST /app", 204)
                .with("User-Agent", "Mozilla/5.0")
                .sending(form, format!("changeOwnPW={label}")),
        ]
    };
    let project = frozen_with_env("password=Plum+Orchard/41", press("Change"));
    project.sends(&press("Made-up-Pa55word-1%21"), "");
}

#[test]
fn a_forms_standing_help_does_not_make_a_new_password_weak() {
    let page = r#"<p>Use at least 8 characters.</p><input type="password">"#;
    let form = "password1=Damson-Heron-58&password2=Damson-Heron-58";
    let project = frozen_with_env(
        "password=Plum+Orchard/41",
        vec![
            call("GET /account", 200).answering("text/html", page),
            call("POST /account", 200)
                .sending("application/x-www-form-urlencoded", form)
                .answering("text/html", format!("<p>Saved.</p>{page}")),
        ],
    );
    project.test_has(&["Made-up-Pa55word"]);
}

#[test]
fn the_domain_of_an_address_that_is_made_up_is_not_held() {
    let (email, domain) = ("olga@garden.test", "garden.test");
    let invitation = call("POST /users", 201).sending_json(json!({"email": email}));
    let user = json!({"email": email, "domain": domain, "site": domain});
    let project = project().recorded([invitation.answering_json(user)]);
    project.run("freeze --name flow --golden").succeeds();
    project.test_has(&[r#""$.domain" isString"#, r#""$.site" == "garden.test""#]);
}

#[test]
fn a_variable_that_was_asked_for_keeps_its_name_once_the_env_file_has_it() {
    let login = json!({"username": "ines@shop.example", "password": "Plum+Orchard/41"});
    let project = frozen_with_env("", vec![call("POST /login", 204).sending_json(login)]);
    let first = project.read(TEST);
    project.write("envs/local.env", "username=ines@shop.example\npassword=Plum+Orchard/41\n");
    project.run("freeze --name flow --golden").succeeds();
    project.test_has(&["{{username}}", "{{password}}"]);
    assert_eq!(project.read(TEST), first);
}
