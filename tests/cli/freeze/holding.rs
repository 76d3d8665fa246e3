//! In doubt, hold; and how the user and `--verify` overrule that.

use serde_json::json;

use super::{Draw, FRESH, RECORDED, Script, TEST, call, frozen, project, replays, serve};
use crate::support::har::Entry;

fn loan(draw: Draw) -> Vec<Entry> {
    let (day, weekday, pid) =
        (draw.pick("02", "19"), draw.pick("Saturday", "Tuesday"), draw.pick(412, 877));
    let month = draw.pick("01", "02");
    vec![call("GET /loan", 200).answering_json(json!({
        "total": 1234567.89, "lat": 51.4778201, "year": 1984, "age": 31, "duration": 90, "version": "1.4.2",
        "repaid": 1200, "size": 4182, "currency": {"id": "euro"}, "opened": "2019-03-04T10:00:00Z",
        "took_ms": draw.pick(15, 4), "compact": format!("2027{month}{day}"), "period": format!("2027-{month}"),
        "weekday": weekday, "local": format!("{day}. Januar 2027"), "pid": pid, "summary": format!("running as process {pid}"),
    }))]
}

#[test]
fn data_that_only_resembles_an_id_or_a_time_is_held() {
    let project = replays(loan);
    for old in ["1234567.89", "4778201", "1984", ":31", ":90", "1.4.2", "1200", "4182"] {
        project.catches(loan, old, &format!("{}3", &old[..old.len() - 1]));
    }
    for (old, new) in [("euro", "yen"), ("2019", "2018"), ("running", "stopped")] {
        project.catches(loan, old, new);
    }
}

#[test]
fn freeze_counts_and_explains_what_it_did_not_hold() {
    let project = frozen(loan);
    project
        .run("freeze --name flow --golden")
        .succeeds()
        .says("Held: 10 values; not held: 7 (--explain");
    let said = project.run("freeze --name flow --golden --explain").succeeds();
    said.says("  GET /loan\n").says("$.compact: a time").says("$.summary: held but for");
}

#[test]
fn the_policy_names_values_as_steady_or_varying() {
    let policy = |values: &str| format!("project: shop\ngates: []\nvalues:\n{values}");
    let project = frozen(loan).file("qanstitution.yaml", policy("  steady: [took_ms]\n  varying: ['get /loan $.total', 'GET /other lat', '\"running\"']\n"));
    project.run("freeze --name flow --golden").succeeds();
    project.test_has(&[
        "\"$.took_ms\" == 15",
        "\"$.total\" isNumber",
        "\"$.lat\" == 51.4778201",
        "contains \" as process \"",
    ]);
    project.write("qanstitution.yaml", policy("  varying: [two words]\n"));
    project
        .run("freeze --name flow --golden")
        .fails()
        .says("qanstitution.yaml:4")
        .says("names no value");
}

fn desk(draw: Draw) -> Vec<Entry> {
    let names = draw.pick(["eager_noether", "calm_curie"], ["bold_turing", "shy_hopper"]);
    let tip = draw.pick("Save often", "Drink water");
    vec![
        call("POST /rooms", 201)
            .sending_json(json!({"label": "Attic room"}))
            .answering_json(json!({"label": "Attic room"})),
        call("GET /rooms", 200).answering_json(
            json!([{"name": names[0], "seats": 2}, {"name": names[1], "seats": 3}]),
        ),
        call("GET /", 200).answering(
            "text/html",
            format!("<title>Desk</title><h1>Rooms</h1><p>{tip}</p><p>Open</p>"),
        ),
        call("GET /old", 302).answered_with("Location", "/new"),
    ]
}

#[test]
fn what_verify_learns_is_marked_and_outlives_the_next_freeze() {
    let project = project().recorded(desk(RECORDED));
    let origin = serve(&desk(FRESH));
    project.point_at_origin(&origin, "");
    let said = project.run("freeze --name flow --golden --verify --env ci").succeeds();
    said.says("GET /rooms $.name").says("GET / \"Save often\"").says("Verified");
    let verified = project.read(TEST);
    project.test_has(&["isString  # loosened by --verify", "Open \\|/  # loosened by --verify"]);
    project.run("freeze --name flow --golden").succeeds();
    assert_eq!(project.read(TEST), verified);
    project.sends(&desk(FRESH), "");
    project.catches(desk, "Open", "Shut");
}

#[test]
fn verify_never_loosens_a_status_a_redirect_or_an_echo() {
    for (index, changed) in [
        (0, call("POST /rooms", 201).answering_json(json!({"label": "Cellar"}))),
        (3, call("GET /old", 302).answered_with("Location", "/login")),
        (3, call("GET /old", 200)),
    ] {
        let project = project().recorded(desk(RECORDED));
        let mut entries = desk(RECORDED);
        entries[index] = changed;
        let origin = serve(&entries);
        project.point_at_origin(&origin, "");
        project.run("freeze --name flow --golden --verify --env ci").fails().never_says("Loosened");
    }
}

#[test]
fn verify_sends_no_write_after_a_wrong_status() {
    let project = project().recorded([call("GET /cart", 200), call("DELETE /cart", 204)]);
    let origin = serve(&[call("GET /cart", 500), call("DELETE /cart", 204)]);
    project.point_at_origin(&origin, "");
    project.run("freeze --name flow --golden --verify --env ci").exits(1);
    assert_eq!(origin.requests().len(), 1);
}

#[test]
fn of_repeated_keys_the_last_is_held() {
    let script = |_| {
        vec![call("GET /a", 200).answering("application/json", r#"{"row":{"a":1},"row":{"b":2}}"#)]
    };
    replays(script).catches(script, ":2", ":3");
}

#[test]
fn a_member_that_was_removed_must_stay_gone() {
    let script = |_| {
        vec![
            call("GET /settings", 200).answering_json(json!({"theme": "dark", "motto": "Onward"})),
            call("PATCH /settings", 204),
            call("GET /settings", 200).answering_json(json!({"theme": "light"})),
            call("DELETE /lib/tags/next", 204),
            call("GET /lib", 200).answering_json(json!({"tags": {"latest": "one"}})),
        ]
    };
    let project = replays(script);
    project.catches(script, r#""light""#, r#""light","motto":"Onward""#);
    project.catches(script, r#""one""#, r#""one","next":"two""#);
}

#[test]
fn a_long_number_among_readings_is_a_reading() {
    let project = replays(|draw| {
        let status =
            json!({"alloc": draw.pick(37_415_041, 36_101_944), "cpuPercent": 0.5, "goroutines": 9});
        vec![
            call("GET /status", 200).answering_json(status),
            call("GET /city", 200).answering_json(json!({"population": 3_645_123})),
        ]
    });
    project.test_has(&["== 3645123"]);
}

#[test]
fn learned_rules_are_read_with_any_line_ending() {
    for end in ["\n", "\r\n", "\r"] {
        let project =
            frozen(loan).file("tests/generated/flow.varying", format!("# Learned{end}repaid{end}"));
        project.run("freeze --name flow --golden").succeeds();
        project.test_has(&["\"$.repaid\" isNumber"]);
    }
}

#[test]
fn events_that_a_quick_replay_makes_in_one_second_may_come_in_any_order() {
    let log = |draw: super::Draw| {
        let at = |second| format!("2027-01-02T12:00:0{}Z", draw.pick(second, 0));
        let mut events =
            [json!({"at": at(7), "type": "edit"}), json!({"at": at(2), "type": "new"})];
        events.rotate_left(draw.pick(0, 1));
        vec![call("GET /log?order=0", 200).answering_json(json!(events))]
    };
    super::replays(log).catches(log, "edit", "drop");
}

#[test]
fn a_lifetime_may_count_down_but_not_be_cut() {
    let session = |draw: super::Draw| {
        let left = |seconds: u32| draw.pick(seconds, seconds - 1);
        vec![call("GET /session", 200).answering_json(json!({
            "expires_in": left(3600), "expiration": left(43000),
            "token_expiry": left(7200), "sessionLifetime": left(1800),
        }))]
    };
    let fixture = super::replays(session);
    for left in ["3599", "42999", "7199", "1799"] {
        fixture.catches(session, left, "60");
    }
}

#[test]
fn a_download_is_held_by_its_checksum_if_it_is_fixed_and_otherwise_by_its_size() {
    let download = |path: &str| {
        let mut entry = call(&format!("GET {path}"), 200);
        entry.0["response"]["content"] = serde_json::json!({
            "mimeType": "application/octet-stream", "encoding": "base64", "text": "AP8A".repeat(100),
        });
        entry
    };
    let old = |path| download(path).answered_with("Last-Modified", "Fri, 01 May 2020 10:00:00 GMT");
    for (entry, assert) in [
        (download("/tea/-/tea-1.3.0.tgz"), "sha256 =="),
        (download("/+f/e16/tea-1.1-py3-none-any.whl"), "sha256 =="),
        (download("/packages/tea-2.0rc1.tar.gz"), "sha256 =="),
        (download("/backup_2027-01-02_12.30.zip"), "bytes count > 150"),
        (old("/files/7").answered_with("Accept-Ranges", "bytes"), "sha256 =="),
        (old("/export"), "bytes count > 150"),
        (download("/backup-2027.01.02.zip"), "bytes count > 150"),
    ] {
        let project = super::project().recorded([entry]);
        let said = project.run("freeze --name flow --golden --explain").succeeds();
        project.test_has(&[assert]);
        assert_eq!(said.output().contains("made anew"), assert != "sha256 ==");
    }
}

#[test]
fn an_object_that_is_keyed_by_ids_may_not_gain_an_entry() {
    let plant = |draw: super::Draw| {
        let [ada, bo] = ["ada", "bo"].map(|it| draw.hex(it, 24));
        let made = |id| call("POST /users", 201).answering_json(json!({"id": id}));
        let lists = json!({"editors": {&ada: {"read": true}}, "voters": {&ada: 1, &bo: 2}});
        let read = call(&format!("GET /plant/{ada}/{bo}"), 200).answering_json(lists);
        vec![made(&ada), made(&bo), read]
    };
    let project = super::replays(plant);
    project.catches(plant, r#""editors":{"#, r#""editors":{"*":{"read":true},"#);
    project.catches(plant, r#""voters":{"#, r#""voters":{"*":3,"#);
}

#[test]
fn this_machines_name_is_not_held_for_a_service_that_runs_on_it() {
    let name = sysinfo::System::host_name().unwrap();
    let body = serde_json::json!({"origin": format!("sensor/{name}")});
    let origin = crate::support::Origin::start(move |_| crate::support::Reply::json(200, &body));
    let project = super::project();
    let watch = project.watch(&format!("--target {}", origin.url()));
    watch.curl(&[&origin.url()]).succeeds();
    watch.stop().succeeds();
    project.run("freeze --name flow --golden").succeeds();
    project.test_has(&[r#"jsonpath "$.origin" startsWith "sensor/""#]);
}

#[test]
fn a_folder_in_the_users_home_is_not_held_for_a_service_on_this_machine() {
    let url = "http://localhost:3000";
    let note = json!({"saved_as": "/home/ada/notes/data/list.md"});
    let entry = crate::support::har::entry(&format!("GET {url}/note"), 200).answering_json(note);
    let project = project().file("note.har", crate::support::har::har([entry]));
    project.run(&format!("watch --har note.har --target {url}")).succeeds();
    let mut freeze = project.command("freeze --name flow --golden");
    crate::support::Outcome::of(freeze.env("HOME", "/home/ada")).succeeds();
    project.test_has(&[r#""$.saved_as" endsWith "/list.md""#]);
}

#[test]
fn an_id_that_is_a_url_is_held_like_a_link() {
    let profile = |draw: Draw| {
        let (card, note) = ("https://pods.test/alice/card#me", draw.uuid("note"));
        let ids = json!({"webId": card, "id": format!("https://pods.test/notes/{note}")});
        vec![call("POST /pods", 200).answering_json(ids)]
    };
    replays(profile).catches(profile, "/alice/", "/bob/");
}

#[test]
fn the_checksum_of_a_fixed_file_is_held_and_that_of_a_new_one_is_not() {
    let script: Script = |draw| {
        let wheel = json!({"filename": "tea-1.2.whl", "hashes": {"sha256": "9f2c47d1".repeat(8)}});
        let name = format!("backup-{}.zip", draw.hex("name", 12));
        let backup = json!({"filename": name, "sha256": draw.hex("backup", 64)});
        vec![call("GET /files", 200).answering_json(json!({"wheel": wheel, "backup": backup}))]
    };
    replays(script).catches(script, "9f2c47d1", "00000000");
}

#[test]
fn an_order_may_be_asked_for_inside_a_parameter_or_by_a_flag() {
    for query in ["q=%28order_column%3Aname%29", "sort_by_name"] {
        let people = json!([{"name": "Anna", "team": "b"}, {"name": "Marco", "team": "a"}]);
        let list = call(&format!("GET /people?{query}"), 200).answering_json(people);
        let project = project().recorded([list]);
        project.run("freeze --name flow --golden").succeeds();
        project.test_has(&[r#"jsonpath "$[0].name" == "Anna""#]);
    }
}
