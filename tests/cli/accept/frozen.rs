//! Each kind of assert that `freeze --golden` writes.

use serde_json::{Value, json};

use super::{Service, assert_has, now, uuid};
use crate::support::Reply;
use crate::support::har::entry;

const TEST: &str = "tests/generated/flow.hurl";
const JSON: &str = "application/json";
const HTML: &str = "text/html";

/// A flow that makes an order and reads `old`, which has since become `new`. In both, `$ID` is the
/// order's id and `$NOW` the time.
fn frozen(media_type: &'static str, old: impl ToString, new: impl ToString) -> Service {
    let bodies = [old.to_string(), new.to_string()];
    let filled = |body: &str, id: &str| body.replace("$ID", id).replace("$NOW", &now());
    let id = uuid();
    let recording = [
        entry("POST http://shop.test/orders", 201).answering_json(json!({"id": id})),
        entry(&format!("GET http://shop.test/orders/{id}"), 200)
            .answering(media_type, filled(&bodies[0], &id)),
    ];
    let mut service = Service::new(move |request, is_new| match request.target.rsplit_once("s/") {
        Some((_, id)) => {
            Reply::status(200).body(media_type, filled(&bodies[usize::from(is_new)], id))
        }
        None => Reply::json(201, json!({"id": uuid()})),
    });
    service.api.project = service.api.project.recorded(recording);
    service.api.project.run("freeze --name flow --golden").succeeds();
    service
}

#[track_caller]
fn accepted(
    media_type: &'static str,
    old: impl ToString,
    new: impl ToString,
    lines: &[&str],
) -> String {
    let test = frozen(media_type, old, new).follows_the_change(TEST);
    assert_has(&test, lines);
    test
}

fn page(content: &str) -> String {
    format!(
        "<html><head><title>Members</title></head><body><nav><a href=/>Settings</a></nav>\
         <h1>Members</h1>{content}<h2>About</h2><p>We sell tea.</p></body></html>"
    )
}

fn table(rows: &[&str]) -> String {
    let row = |row: &&str| format!("<tr><td>{}</td></tr>", row.replace(',', "</td><td>"));
    format!(
        "<table><tr><th>Name<th>Role<th>Due</tr>{}</table>",
        rows.iter().map(row).collect::<String>()
    )
}

#[test]
fn json_values_keep_their_variables_and_gaps() {
    accepted(
        JSON,
        json!({"total": 540, "rate": 1.5, "paid": false, "name": "Ada", "note": "x", "sent": null,
            "link": "/orders/$ID/view", "log": "Saved at $NOW by cron", "code": 7, "expires_in": 3600,
            "plain": "Thanks", "at": "$NOW"}),
        json!({"total": 560, "rate": 2.25, "paid": true, "name": "A \"d\" {{a}}\n", "note": null, "sent": "$NOW",
            "link": "/v2/orders/$ID/show", "log": "Stored at $NOW by a worker", "code": "7", "expires_in": 900,
            "plain": "Thanks for $ID", "at": null}),
        &[
            r#""$.total" == 560"#,
            r#""$.rate" == 2.25"#,
            r#""$.note" == null"#,
            r#""$.sent" isIsoDate"#,
            r#""$.link" == "/v2/orders/{{order_id}}/show""#,
            r#""$.log" matches /^Stored at .+ by a worker$/"#,
            r#""$.code" == "7""#,
            r#""$.expires_in" <= 900"#,
            r#""$.plain" == "Thanks for {{order_id}}""#,
        ],
    );
}

#[test]
fn items_of_lists_are_followed() {
    let items = |rows: &[(&str, u32)]| -> Value {
        rows.iter().map(|(sku, price)| json!({"sku": sku, "price": price})).collect()
    };
    let old = json!({"items": items(&[("tea", 3), ("jam", 9), ("oat", 4)]), "tags": ["red", "big", "new"]});
    let renamed = json!({"items": items(&[("tea", 3), ("jams", 8), ("oat", 5)]), "tags": ["red", "huge", "new"]});
    accepted(JSON, &old, renamed, &["[?(@.sku=='jams')].price\" == 8", "contains \"huge\""]);
    let shorter = json!({"items": items(&[("tea", 3), ("oat", 4)]), "tags": ["red", "new"]});
    let test = accepted(JSON, &old, shorter, &["\"$.items\" count == 2"]);
    assert!(!test.contains("jam"), "{test}");
    accepted(JSON, &old, json!({"items": [], "tags": []}), &["\"$.items\" count == 0"]);
    accepted(JSON, json!({"v": [1, 2, 3]}), json!({"v": [1, 5]}), &["\"$.v[1]\" == 5"]);
}

#[test]
fn columns_of_long_lists() {
    let list = |length: usize, state: fn(usize) -> &'static str| -> Value {
        (0..length)
            .map(|at| json!({"name": format!("n{at:02}"), "state": state(at), "size": 2}))
            .collect()
    };
    let old = || list(30, |_| "open");
    accepted(JSON, old(), list(30, |_| "active"), &["[?(@.state=='active')]\" count >= 30"]);
    accepted(JSON, old(), list(30, |at| if at < 28 { "open" } else { "shut" }), &["count == 28"]);
    accepted(JSON, old(), list(30, |at| if at < 1 { "open" } else { "shut" }), &["isObject"]);
    accepted(JSON, old(), list(25, |_| "open"), &["\"$\" count == 25"]);
}

#[test]
fn xml() {
    let order = |total: &str, items: &[(&str, u32)]| {
        let item = |(sku, price): &(&str, u32)| {
            format!("<item><sku>{sku}</sku><price>{price}</price></item>")
        };
        let items: String = items.iter().map(item).collect();
        format!("<order xmlns='urn:shop' ref='$ID'>{total}{items}</order>")
    };
    let old = order("<total>5.40</total>", &[("tea", 3), ("jam", 9), ("oat", 4)]);
    let new = order("<total>6.10</total>", &[("tea", 3), ("jams", 8), ("oat", 4)]);
    accepted("text/xml", &old, new, &["== \"6.10\"", "='jams']"]);
    accepted(
        "text/xml",
        &old,
        order("<total/>", &[("tea", 3), ("oat", 4)]),
        &["== \"\"", "count == 2"],
    );
    let gone = frozen("text/xml", &old, order("", &[("tea", 3), ("jam", 9), ("oat", 4)]));
    gone.accept("--yes").fails().says("no longer has this");
}

#[test]
fn rows_and_blocks_of_a_page() {
    let notice = |text: &str| format!("<div class=notice>{text}</div>");
    let old =
        ["Ines,Subscriber,129.60", "Odo,Subscriber,12", "Order $ID,$NOW,open", "Uma,Editor,3"];
    let old = page(&(notice("Settings saved.") + &table(&old)));
    let new = ["Ines,Editor,130.00", "Order $ID,$NOW,closed", "Una,Editor,3"];
    accepted(
        HTML,
        &old,
        page(&(notice("All changes were stored") + &table(&new))).replace("Members", "People"),
        &[
            "== \"People\"",
            "contains \"| All changes were stored |\"",
            "contains \"| Ines | Editor | 130.00 |\"",
            "not contains \"| Odo | Subscriber | 12 |\"",
            r"matches /\| Order [^|]* \| [^|]* \| closed \|/",
            "contains \"| Una | Editor | 3 |\"",
        ],
    );
    let other = frozen(HTML, &old, "<html><title>Log in</title><p>Who</p><p>are</p><p>you</p>");
    other.accept("--yes").fails().says("another page").says("Nothing was written");
}

#[test]
fn a_column_that_is_added_or_removed_and_a_new_time() {
    let old = page(&table(&["Ines,Subscriber,1", "Odo,Editor,2"]));
    let wider = page(&table(&["Ines,$NOW,Subscriber,1", "Odo,$NOW,Editor,2"]));
    accepted(HTML, &old, wider, &[r"/\| Odo \| [^|]* \| Editor \| 2 \|/"]);
    let narrower = page(&table(&["Ines,Subscriber", "Odo,Editor"]));
    accepted(HTML, &old, narrower, &["\" contains \"| Ines | Subscriber |\""]);
    let twice = |row| page(&table(&[row, "Odo,Editor,2", row]));
    accepted(
        HTML,
        twice("Tea,Box,1"),
        twice("Tea,Tin,1"),
        &["split \"| Tea | Tin | 1 |\" count > 2"],
    );
}

#[test]
fn fields_of_a_form() {
    let form = |size, [open, first, second]: [&str; 3]| {
        page(&format!(
            "<form><input name=per_page value='{size}'><input type=checkbox name=open {open}>\
             <select name=role><option {first}>Reader<option {second}>Editor</select></form>"
        ))
    };
    accepted(
        HTML,
        form(7, ["checked", "selected", ""]),
        form(25, ["", "", "selected"]),
        &["/@value)\" == \"25\"", "[@checked]\" count == 0", "== \"Editor\""],
    );
}

#[test]
fn texts_and_media_types() {
    accepted(
        "text/plain",
        "Order $ID is open",
        "Order $ID is paid",
        &["\"Order {{order_id}} is paid\""],
    );
    let report =
        |total| format!("Report of $NOW\nitems sold: 4\ntotal due: {total}\nend of report\n");
    accepted("text/plain", report(12), report(13), &["body contains \"total due: 13\""]);
    let long = |last| "a line of text\n".repeat(40) + last;
    accepted("text/plain", long("one"), long("two"), &["sha256 == hex,"]);

    let mut service = Service::new(|_, is_new| {
        let (kind, place) = if is_new { ("application/vnd.api+json", "/b") } else { (JSON, "/a") };
        Reply::status(200).body(&format!("{kind}; charset=utf-8"), "{}").header("Location", place)
    });
    let call =
        entry("GET http://shop.test/", 200).answering(JSON, "{}").answered_with("Location", "/a");
    service.api.project = service.api.project.recorded([call]);
    service.api.project.run("freeze --name flow --golden").succeeds();
    let test = service.follows_the_change(TEST);
    assert_has(&test, &["startsWith \"application/vnd.api+json\"\n", "== \"/b\""]);
}

#[test]
fn a_broken_echo_and_a_vanished_member_are_left_and_the_rest_is_accepted() {
    let old = json!({"order": "$ID", "nick": "ada", "total": 1});
    let service = frozen(JSON, old, json!({"order": uuid(), "total": 2}));
    service.accept("--yes").fails().says("no longer repeats").says("no longer has this");
    let test = service.api.project.read(TEST);
    assert_has(&test, &["== \"{{order_id}}\"", "\"$.nick\" == \"ada\"", "\"$.total\" == 2"]);
}

#[test]
fn the_next_freeze_does_not_undo_it_unasked() {
    let service = frozen(JSON, json!({"total": 1}), json!({"total": 2}));
    service.accept("--yes").succeeds().says("--force");
    service.api.project.run("freeze --name flow --golden").fails().says("has been edited");
    service.run(true).succeeds();
}

#[test]
fn a_cell_at_the_start_of_a_block_is_replaced_and_not_dropped() {
    let content = |name| {
        let row = format!("{name},{name},general,No description");
        page(&(table(&[&row]) + &format!("<ul><li>{name}</ul><p>Tags</p><p>Use commas</p>")))
    };
    let lines = ["| Misc | Misc | general | No description |", "| Misc | Tags | Use commas |"];
    assert!(!accepted(HTML, content("General"), content("Misc"), &lines).contains("not contains"));
}

#[test]
fn new_fields_and_rows_are_named() {
    let old = json!({"total": 5, "items": [{"sku": "tea", "qty": 1}, {"sku": "jam", "qty": 2}]});
    frozen(JSON, &old, &old).accept("").succeeds().never_says("No assert holds");
    let mut new = old.clone();
    (new["qty"], new["items"][1]["gift"]) = (3.into(), json!({"wrap": true}));
    let outcome = frozen(JSON, &old, &new).accept("").succeeds().says("nothing to accept");
    assert!(outcome.stdout.ends_with("}}\n  $.qty\n  $.items.gift\n"), "{}", outcome.stdout);
    new["items"].as_array_mut().unwrap().push(json!({"sku": "oat", "qty": 9}));
    frozen(JSON, &old, &new).accept("--yes").succeeds().says("more items now").says("$.qty");

    let old = page(&table(&["Ada,Editor,5", "Bob,Reader,7"]));
    frozen(HTML, &old, &old).accept("").succeeds().never_says("No assert holds");
    let new = page(&table(&["Ada,Editor,6", "Bob,Reader,7", "Cy,Guest,9"]));
    let outcome = frozen(HTML, &old, new).accept("--yes").succeeds();
    outcome.says("}}\n  | Cy | Guest | 9 |\n\n");
}

#[test]
fn a_reworded_notice_is_told_from_a_banner_beside_it() {
    let notice = |text: &str| format!("<div class=notice>{text}</div>");
    accepted(
        HTML,
        page(&notice("Test message sent; check that it has arrived")),
        page(
            &(notice("Mail is off") + &notice("Test message dispatched, so look in your channel")),
        ),
        &["contains \"| Test message dispatched, so look in your channel |\""],
    );
}
