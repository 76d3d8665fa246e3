use serde_json::{Value, json};

use super::{Draw, FRESH, TEST, call, frozen, replays};
use crate::support::har::Entry;

fn get(path: &str, answer: Value) -> Entry {
    call(&format!("GET {path}"), 200).answering_json(answer)
}

#[test]
fn volatile_values_pass_and_a_changed_name_fails() {
    let script = |draw: Draw| {
        let mut user = json!({
            "id": draw.uuid("user"), "at": draw.time(), "name": "Ada", "state": "enqueued", "note": null,
            "took_ms": draw.pick(3, 40), "url": format!("http://127.0.0.1:{}/users", draw.pick(8001, 8002)),
            "message": format!("Saved {} in {} ms", draw.hex("ref", 10), draw.pick(3, 40)),
            "stats": {draw.time(): 1}, "deep": [{"a": {"b": [1.5, 2]}}],
        });
        user[draw.pick("name", "added")] = "Ada".into();
        vec![get("/me", user)]
    };
    let project = replays(script);
    for (old, new) in [
        ("Ada", "Bob"),
        ("enqueued", "lost"),
        ("1.5", "1.6"),
        ("Saved", "Lost"),
        ("\"note\"", "\"x\""),
        ("/users", "/u"),
        (":40,", ":\"40\","),
    ] {
        project.catches(script, old, new);
    }
}

#[test]
fn a_list_keeps_its_order_only_if_there_is_reason_to_trust_it() {
    let script = |draw: Draw| {
        let item = |name: &str, n: u8| json!({"id": draw.uuid(name), "name": name, "n": n});
        let (mut items, mut tags) = ([item("a", 1), item("b", 2)], ["x", "y"]);
        let sorted = get("/items?sort=name", json!(items));
        items.rotate_left(draw.pick(0, 1));
        tags.rotate_left(draw.pick(0, 1));
        vec![sorted, get("/items", json!({"items": items, "tags": tags}))]
    };
    let project = replays(script);
    project.test_has(&["\"$[1].name\" == \"b\"", "\"$.items[?(@.name=='b')].n\" == 2"]);
    project.catches(script, "\"y\"", "\"z\"");
}

#[test]
fn what_was_seen_to_vary_is_not_compared() {
    let project = replays(|draw| {
        let read = |mood, order: [u8; 5]| {
            get(
                "/now",
                json!({"mood": mood, "fixed": "yes", "all": order.map(|n| json!({"n": n}))}),
            )
        };
        vec![
            read("calm", [1, 2, 3, 4, 5]),
            read(draw.pick("glad", "sad"), draw.pick([5, 4, 3, 2, 1], [2, 1, 5, 3, 4])),
        ]
    });
    project.test_has(&["\"$.mood\" isString", "\"$.fixed\" == \"yes\""]);
}

#[test]
fn a_long_list_is_counted_and_sampled() {
    let project = replays(|_| {
        vec![get("/all", (1..=500).map(|id| json!({"id": id, "n": id * 2})).collect())]
    });
    project.test_has(&["\"$\" count == 500", "\"$[2].n\" == 6"]);
    assert!(project.read(TEST).lines().count() < 30);
}

#[test]
fn every_item_of_a_long_list_is_held_in_few_lines() {
    let script = |draw: Draw| {
        let mut numbers: Vec<_> = (10..50).collect();
        draw.random("order").shuffle(&mut numbers);
        let item = |n: &u8| {
            json!({
                "id": draw.uuid(&n.to_string()), "name": format!("jar {n}"), "n": n, "tags": vec!["new"; usize::from(*n == 20)],
                "lid": {"open": true, "took_ms": draw.pick(3, 4)},
            })
        };
        let entry = |n: &u8| format!("<i><t>jar {n}</t><at>{}</at><c>jam</c></i>", draw.time());
        let feed = format!("<feed>{}</feed>", numbers.iter().map(entry).collect::<String>());
        vec![
            get("/all", numbers.iter().map(item).collect()),
            call("GET /feed", 200).answering("text/xml", feed),
        ]
    };
    let project = replays(script);
    assert!(project.read(TEST).lines().count() < 130);
    let id = format!("\"{}\"", FRESH.uuid("37"));
    for (old, new) in [("\"n\":37", "\"n\":38"), (&id, "7"), ("37</t>", "73</t>"), ("new", "old")] {
        project.catches(script, old, new);
    }
}

#[test]
fn items_that_nothing_tells_apart_are_counted_by_value() {
    let script = |draw: Draw| {
        let commit =
            |text: &str| json!({"sha": draw.hex(text, 40), "text": text, "by": [{"role": "cook"}]});
        let mut commits = [commit("Stir\n"), commit("Boil\n")];
        commits.rotate_left(draw.pick(0, 1));
        vec![get("/commits", json!(commits))]
    };
    let project = replays(script);
    for (old, new) in [("Boil", "Burn"), ("cook", "chef"), ("sha", "x")] {
        project.catches(script, old, new);
    }
}

#[test]
fn a_reading_is_known_by_the_name_beside_it() {
    let script = |draw: Draw| {
        let pair = |name: &str, value: u32| json!({"name": name, "value": value});
        vec![get("/process", json!([pair("pid", draw.pick(811, 902)), pair("workers", 4)]))]
    };
    replays(script).catches(script, ":4", ":5");
}

#[test]
fn reads_by_different_clients_are_no_poll() {
    replays(|_| {
        let read = |tenant, status| get("/me", json!({"status": status})).with("X-Tenant", tenant);
        vec![read("north", "trial"), read("south", "paid")]
    });
}

#[test]
fn xml_pages_and_text_are_held_to_their_content() {
    let script = |draw: Draw| {
        let xml = format!(
            "<s:Envelope xmlns:s='urn:s'><s:Body><Stock xmlns='urn:a' unit='kg'><At>{}</At><Left>12</Left></Stock></s:Body></s:Envelope>",
            draw.time()
        );
        let page =
            format!("<title>Order {} saved</title><p>Plum &amp; jam</p>", draw.hex("order", 8));
        vec![
            call("GET /stock", 200).answering("text/xml", xml),
            call("POST /orders", 200)
                .sending("application/x-www-form-urlencoded", "note=Plum%20%26%20jam")
                .answering("text/html", page),
            call("GET /sums", 200)
                .answering("text/csv", format!("{0}\n{0}\nfig,7\n", "total ".repeat(30))),
            call("GET /export", 200)
                .answering("text/csv", format!("item,at\nquince,{}\n", draw.time())),
        ]
    };
    let project = replays(script);
    for (old, new) in [
        (">12<", ">13<"),
        ("kg", "lb"),
        ("saved", "lost"),
        ("Plum", "Pear"),
        ("quince", "medlar"),
        ("fig", "fog"),
    ] {
        project.catches(script, old, new);
    }
}

#[test]
fn polling_becomes_one_entry_that_retries() {
    let project = frozen(|draw| {
        let poll =
            |at, status| get("/jobs/1", json!({"status": status, "at": draw.time()})).during(at, 5);
        vec![poll(0, "queued"), poll(50, "running"), poll(100, "running"), poll(150, "done")]
    });
    assert_eq!(project.read(TEST).matches("GET ").count(), 1);
    let polls = ["queued", "done"]
        .map(|status| get("/jobs/1", json!({"status": status, "at": FRESH.time()})));
    project.sends(&polls, "");
}

#[test]
fn a_pause_after_accepted_work_is_kept() {
    let project = frozen(|_| {
        vec![call("POST /jobs", 202).during(0, 5), get("/result", json!([])).during(300, 5)]
    });
    project.test_has(&["delay: 300"]);
}
