//! `compare`, with real Hurl against two origins.

use serde_json::{Value, json};

use crate::support::{Fixture, Origin, Outcome, Reply, Request, schemas};

const ONE_READ: &str = "GET {{base_url}}/thing\nHTTP 200\n";

struct Sides {
    project: Fixture,
    origins: [Origin; 2],
}

impl Sides {
    /// `answer` is told whether it plays the new side.
    fn new(
        test: &str,
        answer: impl Fn(bool, &Request) -> Reply + Clone + Send + Sync + 'static,
    ) -> Self {
        let origins = [false, true].map(|is_new| {
            let answer = answer.clone();
            Origin::start(move |request| answer(is_new, request))
        });
        let project =
            Fixture::new().file("qanstitution.yaml", "project: shop\n").file("tests/a.hurl", test);
        let sides = Self { project, origins };
        sides.set_variables(["", ""]);
        sides
    }

    fn giving(replies: [Reply; 2]) -> Self {
        Self::new(ONE_READ, move |is_new, _| replies[usize::from(is_new)].clone())
    }

    fn of_json(bodies: [Value; 2]) -> Self {
        Self::giving(bodies.map(|body| Reply::json(200, body)))
    }

    fn of_text(media_type: &str, bodies: [&str; 2]) -> Self {
        Self::giving(bodies.map(|body| Reply::status(200).body(media_type, body)))
    }

    fn set_variables(&self, lines: [&str; 2]) {
        for ((name, origin), lines) in ["old", "new"].iter().zip(&self.origins).zip(lines) {
            self.project
                .write(&format!("envs/{name}.env"), format!("base_url={}\n{lines}", origin.url()));
        }
    }

    fn with_policy(self, lines: &str) -> Self {
        self.project.write("qanstitution.yaml", format!("project: shop\n{lines}"));
        self
    }

    fn compare(&self) -> Outcome {
        self.project.run("compare old new --report json --report html")
    }

    /// Each as its kind and its place.
    #[track_caller]
    fn finds(&self, expected: &[&str]) -> Outcome {
        let outcome = self.compare().exits((!expected.is_empty()).into());
        let report = self.project.json("reports/compare.json");
        schemas::assert_valid("comparison.v1", &report);
        let routes = report["routes"].as_array().unwrap();
        let findings = routes.iter().flat_map(|route| route["findings"].as_array().unwrap());
        let spell = |it: &Value| format!("{} {}", it["kind"], it["place"]).replace('"', "");
        assert_eq!(Vec::from_iter(findings.map(spell)), expected, "{}", outcome.output());
        outcome
    }

    fn requests(&self) -> [usize; 2] {
        self.origins.each_ref().map(|origin| origin.requests().len())
    }
}

fn in_days(days: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() + jiff::SignedDuration::from_hours(days * 24)
}

#[test]
fn values_that_no_assert_holds_are_compared() {
    let outcome = Sides::of_json([
        json!({"total": 540, "qty": 2, "note": "gift", "same": 1.0, "coupon": null}),
        json!({"same": 1, "total": 450, "qty": "2", "coupon": "TEA", "tax": {"rate": 20}}),
    ])
    .finds(&[
        "changed $.total",
        "retyped $.qty",
        "retyped $.coupon",
        "removed $.note",
        "added $.tax",
    ]);
    let line = outcome.stdout.lines().find(|line| line.contains("540")).unwrap();
    assert_eq!(Vec::from_iter(line.split_whitespace()), ["540", "│", "450"]);
    outcome.says("GET /thing").says("5 differences on 1 of 1 route");
}

#[test]
fn ids_times_tokens_and_own_addresses_are_no_difference() {
    let test = "POST {{base_url}}/orders\n{\"by\": \"{{user}}\", \"mail\": \"{{user}}@shop.org\"}\nHTTP 200\n\
        [Captures]\ndesk: jsonpath \"$.desk\"\nGET {{base_url}}/desks/{{desk}}\nHTTP 200\n";
    let sides = Sides::new(test, |is_new, request| {
        let pick = |old: &'static str, new| if is_new { new } else { old };
        let (id, user, host) =
            (7 + u8::from(is_new) * 5, pick("ada", "grace"), request.header("host").unwrap());
        let uuid =
            pick("550e8400-e29b-41d4-a716-446655440000", "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d");
        let body = json!({
            "message": format!("Order {id} saved for {user} in {} ms", 3 + id), "id": id,
            "self": format!("http://{host}/orders/{id}"), "created": in_days(is_new.into()).to_string(),
            "token": pick("Zx8Qw2Lm9Rt4Yp7Kd3Vb", "Hn5Cj1Fs6Ge0Ua8Wo2Xi"), "took_ms": id, "expires_in": 3600 - u32::from(id),
            "link": format!("/?p={id}#post-{id}"), "row": format!("<input value='{id}'>"),
            "desk": pick("eager_noether", "calm_hopper"), "email": format!("{user}@shop.org"),
            "by_id": {uuid: {"name": "tea"}},
        });
        let location =
            if is_new { format!("/orders/{id}") } else { format!("http://{host}/orders/{id}") };
        Reply::json(200, body).header("Location", &location).header("Server", pick("php", "go"))
    });
    sides.set_variables(["user=ada", "user=grace"]);
    sides.finds(&[]).says("No differences on");
    assert_eq!(sides.requests(), [2, 2]);
    assert!(sides.project.read("reports/compare.html").contains("$.took_ms"));
}

#[test]
fn what_only_resembles_noise_is_a_difference() {
    let date = |days| in_days(days).strftime("%F").to_string();
    let cases = [
        ("amount_cents", json!(123456789), json!(123456798)),
        ("remaining_balance", json!(70), json!(71)),
        ("free_seats", json!(3), json!(4)),
        ("expires_in", json!(3600), json!(60)),
        ("lat", json!(51.4778201), json!(51.4778301)),
        ("due", json!(date(30)), json!(date(60))),
        ("born", json!("1984-03-01"), json!("1984-03-02")),
        (
            "created",
            json!(in_days(0).to_string()),
            json!(in_days(0).strftime("%d/%m/%Y %R").to_string()),
        ),
        ("order_id", json!("o_8f2c41d0"), json!("")),
        ("shipping", json!("Ships in 3 days"), json!("Ships in 5 days")),
        ("label", json!("Total $2031.50"), json!("Total $2032.50")),
        ("terms", json!(format!("Pay by {}", date(30))), json!(format!("Pay by {}", date(60)))),
        ("points", json!("You have 1234567 points"), json!("You have 1234576 points")),
        ("storage", json!("10 GB"), json!("20 GB")),
        ("delivery_day", json!(3), json!(4)),
        ("next", json!("/orders/page/2"), json!("/orders/page/3")),
        ("email", json!("ada@shop.org"), json!("bob@shop.org")),
    ];
    let old = Value::from_iter(cases.iter().map(|(name, old, _)| (*name, old.clone())));
    let new = Value::from_iter(cases.iter().map(|(name, _, new)| (*name, new.clone())));
    let expected = cases.map(|(name, ..)| format!("changed $.{name}"));
    Sides::of_json([old, new])
        .finds(&expected.each_ref().map(String::as_str))
        .never_says("shop.org");
}

#[test]
fn a_captured_amount_still_differs_and_a_failed_assert_ends_nothing() {
    let test = "GET {{base_url}}/cart\nHTTP 200\n[Captures]\ntotal: jsonpath \"$.total\"\n\
        [Asserts]\njsonpath \"$.total\" == 540\nPOST {{base_url}}/pay?amount={{total}}\nHTTP 200\n";
    let sides = Sides::new(test, |is_new, _| {
        Reply::json(200, json!({"total": if is_new { 450 } else { 540 }}))
    });
    sides
        .finds(&["changed $.total", "changed $.total"])
        .says("POST /pay")
        .says("2 requests compared");
}

#[test]
fn an_id_that_was_sent_or_is_a_word_is_data() {
    let sides = Sides::new("POST {{base_url}}/orders\n{\"customer_id\": 5}\n", |is_new, _| {
        let (number, plan) = if is_new { (6, "premium") } else { (5, "basic") };
        Reply::json(200, json!({"id": number, "customer_id": number, "plan_id": plan}))
    });
    sides.finds(&["changed $.customer_id", "changed $.plan_id"]);
}

#[test]
fn what_a_test_makes_up_for_each_run_is_no_difference() {
    let test = "# entroping: compute=run: digits 7\nPOST {{base_url}}/users\n\
        {\"name\": \"ada{{run}}\", \"email\": \"ada{{run}}@shop.org\", \"number\": {{run}}}\n";
    Sides::new(test, |_, request| Reply::json(200, String::from_utf8_lossy(&request.body)))
        .finds(&[]);
}

#[test]
fn rows_that_other_repeatable_tests_left_are_no_difference() {
    let test =
        "# entroping: compute=run: digits 7\nPOST {{base_url}}/tags\n`Bell ringing{{run}}`\n";
    let tags = std::sync::Arc::new(std::sync::Mutex::new([Vec::new(), Vec::new()]));
    let sides = Sides::new(test, move |is_new, request| {
        let tags = &mut tags.lock().unwrap()[usize::from(is_new)];
        tags.push(format!("<li>{}</li>", String::from_utf8_lossy(&request.body)));
        tags.sort();
        Reply::status(200).body("text/html", format!("<ul>{}</ul>", tags.concat()))
    });
    "bcdef".chars().for_each(|name| sides.project.write(&format!("tests/{name}.hurl"), test));
    sides.finds(&[]);
    let [old, new] = sides.origins.each_ref().map(|it| it.requests().remove(0).body);
    assert_ne!(old, new);
}

#[test]
fn a_random_name_that_the_test_spells_out_is_data() {
    let test = "PUT {{base_url}}/files/550e8400-e29b-41d4-a716-446655440000.ics\nHTTP 200\n";
    let sides = Sides::new(test, |is_new, request| {
        let href = request.target.replace(".ics", if is_new { ".txt" } else { ".ics" });
        Reply::json(200, json!({"href": href}))
    });
    sides.finds(&["changed $.href"]);
}

#[test]
fn records_under_random_keys_are_paired_by_content() {
    let records = |seed: u64, order: &mut dyn Iterator<Item = u32>| {
        let mut random = fastrand::Rng::with_seed(seed);
        Value::from_iter(order.map(|n| (format!("{:032x}", random.u128(..)), json!({"price": n}))))
    };
    let old = records(1, &mut (0..100));
    Sides::of_json([old.clone(), records(2, &mut (0..100).rev())]).finds(&[]);
    Sides::of_json([old, records(2, &mut (1..101))]).finds(&["changed $.*.price"]);
}

#[test]
fn lists_are_paired_by_content_and_repeats_collapse() {
    let items = |names: &[&str], price: u32, first_id: usize| {
        let item =
            |(at, name)| json!({"id": first_id + at, "name": name, "unit": "kg", "price": price});
        json!({"items": Value::from_iter(names.iter().enumerate().map(item))})
    };
    let against = |names: &[&str], price| {
        Sides::of_json([items(&["tea", "jam", "oat"], 5, 1), items(names, price, 40)])
    };
    against(&["tea", "jam", "oat"], 5).finds(&[]);
    against(&["tea", "jam", "oat"], 6).finds(&["changed $.items[*].price"]).says("3 times");
    against(&["fig", "tea", "jam", "oat"], 5).finds(&["added $.items[*]"]).says("fig");
    against(&["tea", "oat"], 5).finds(&["removed $.items[*]"]).says("jam");
    let sides = against(&["oat", "tea", "jam"], 5);
    sides.finds(&["reordered $.items"]);
    sides.with_policy("values: {varying: [order $.items]}").finds(&[]);
    Sides::of_json([json!({"ids": [1, 2]}), json!({"ids": [2, 1]})]).finds(&["reordered $.ids"]);
}

#[test]
fn xml_text_and_downloads() {
    let xml = |new| {
        Sides::of_text("application/xml", ["<o id='1'><i>tea</i><p>Hi <b>Ada</b></p></o>", new])
    };
    xml("<x:o xmlns:x='u' id='2'>\n <p>Hi <b>Ada</b></p>\n <x:i>tea</x:i>\n</x:o>").finds(&[]);
    xml("<o id='1'><i>tea</i><i>jam</i><p>Bye <b>Ada</b></p></o>")
        .finds(&["added $.i[*]", "changed line"]);
    Sides::of_text(
        "text/csv",
        ["name,price\ntea,5\njam,7\n", "name,price\r\ntea,6\r\njam,7\r\noat,1\r\n"],
    )
    .finds(&["changed line", "added line"]);
    let pictures =
        [1, 2].map(|byte| Reply::status(200).body("image/png", [0x89, b'P', 0, 0xff, byte]));
    Sides::giving(pictures).finds(&["changed body"]);
}

#[test]
fn a_date_on_a_page_may_be_another_but_not_in_another_format() {
    let page =
        |days, format| format!("<h1>Order</h1><p>Placed {}</p>", in_days(days).strftime(format));
    let against = |new: &str| Sides::of_text("text/html", [&page(0, "%F %R"), new]);
    against(&page(-1, "%F %R")).finds(&[]);
    against(&page(0, "%d/%m/%Y %R")).finds(&["changed page text"]);
}

#[test]
fn a_page_differs_by_its_content_and_not_by_its_look() {
    let page = |rows: &[&str], field: &str| {
        let rows = String::from_iter(
            rows.iter().map(|row| format!("<tr><td>{row}</td><td>2 minutes ago</td></tr>")),
        );
        format!(
            "<title>Stock</title><body><nav>Basket (3)</nav><h1>Stock</h1><p>All we <b>have</b>.</p>\
             <table><tr><th>Name</th><th>Seen</th></tr>{rows}</table><input name=limit value={field}></body>"
        )
    };
    let old = page(&["tea", "jam"], "20");
    let against = |new: &str| Sides::of_text("text/html", [&old, new]);
    let restyled = old
        .replace("<body>", "<body><div class=menu><a href=/>Home</a></div><div class=shell>")
        .replace("</body>", "</div><footer>Thank you</footer>")
        .replace("<b>have</b>", "have")
        .replace("2 minutes", "5 minutes");
    against(&restyled).finds(&[]);
    let as_list = old
        .replace("<table>", "<ul>")
        .replace("tr>", "li>")
        .replace("td>", "span>")
        .replace("th>", "span>");
    against(&as_list).finds(&[]);
    against(&page(&["tea", "fig", "jam"], "20")).finds(&["added page text"]).says("fig");
    against(&page(&["jam", "tea"], "50")).finds(&["reordered page text", "changed field limit"]);
    against(&old.replace("Stock", "Store").replace("(3)", "(4)"))
        .finds(&["changed title", "changed page text"])
        .says("Basket (4)");
}

#[test]
fn telling_headers_differ() {
    let reply = |cache, cookie, total| {
        let reply =
            Reply::json(200, "{}").header("Cache-Control", cache).header("Set-Cookie", cookie);
        reply.header("X-Total-Count", total).header("X-Request-Id", total)
    };
    let old = reply("private, no-store", "sid=a1b2c3d4e5; HttpOnly", "4");
    Sides::giving([old.clone(), reply("no-store,private", "sid=f6e5d4c3b2; httponly", "4")])
        .finds(&[]);
    Sides::giving([old, reply("public", "sid=f6e5d4c3b2", "5")]).finds(&[
        "changed header cache-control",
        "changed cookie sid",
        "changed header x-total-count",
    ]);
}

#[test]
fn rules_of_the_policy_and_of_verify_apply() {
    let sides = Sides::of_json([
        json!({"nickname": "Red", "sku_id": 4, "desk": "North", "mood": "calm"}),
        json!({"nickname": "Blue", "sku_id": 5, "desk": "South"}),
    ])
    .with_policy("values: {steady: [sku_id], varying: [nickname, mood]}");
    std::fs::remove_file(sides.project.path("tests/a.hurl")).unwrap();
    sides.project.write("tests/generated/flow.hurl", ONE_READ);
    sides.project.write("tests/generated/flow.varying", "GET /thing $.desk\n");
    sides.finds(&["changed $.sku_id", "removed $.mood"]);

    let test = format!("{ONE_READ}[Asserts]\nbody contains \"Open daily\"\n");
    let tips = |new| {
        let sides = Sides::of_text("text/html", ["<p>Open daily</p><p>Drink water</p>", new]);
        sides.project.write("tests/generated/flow.hurl", &test);
        sides.project.write("tests/generated/flow.varying", "GET /thing \"Sleep well\"\n");
        std::fs::remove_file(sides.project.path("tests/a.hurl")).unwrap();
        sides
    };
    tips("<p>Open daily</p><p>Walk more</p>").finds(&[]);
    tips("<p>Open weekly</p><p>Drink water</p>").finds(&["changed page text"]);
}

#[test]
fn a_test_that_stops_is_never_green() {
    let test = "GET {{base_url}}/a\nHTTP 200\nGET {{base_url}}/b\nHTTP 200\n[Captures]\nid: jsonpath \"$.id\"\n\
        DELETE {{base_url}}/c/{{id}}\nHTTP 200\n";
    let breaking = |on_both: bool, broken: Reply| {
        Sides::new(test, move |is_new, request| {
            match request.target == "/b" && (is_new || on_both) {
                true => broken.clone(),
                false => Reply::json(200, json!({"id": 1})),
            }
        })
    };
    let sides = breaking(false, Reply::status(500));
    sides
        .finds(&["status status"])
        .says("1 request from tests/a.hurl:7: the test stopped on `new`");
    assert_eq!(sides.requests(), [3, 2]);
    breaking(false, Reply::json(200, "{}"))
        .finds(&["removed $.id", "stopped test"])
        .says("1 not compared");
    breaking(true, Reply::status(500))
        .compare()
        .fails()
        .says("2 requests from tests/a.hurl:3: the test stopped on both sides")
        .never_says("No differences");
}

#[test]
fn nothing_compared_is_an_error_and_leaves_no_old_report() {
    let sides = Sides::of_json([json!({}), json!({})]);
    sides.finds(&[]);
    sides.project.run("compare old new --tag none").fails().says("no Hurl tests matched");
    let mut overridden = sides.project.command("compare old new");
    Outcome::of(overridden.env("HURL_VARIABLE_base_url", sides.origins[0].url()))
        .fails()
        .says("one service");
    sides.project.write("tests/a.hurl", format!("GET {}/thing\n", sides.origins[0].url()));
    sides.compare().fails().says("no request could be compared").says("the same server");
    assert!(!sides.project.has("reports/compare.json"));

    Sides::giving([401, 401].map(Reply::status))
        .compare()
        .fails()
        .says("no request could be compared");
    let down = Sides::giving([502, 502].map(Reply::status));
    down.compare().fails().says("no request got a response from the service of `old`");
    assert_eq!(down.requests(), [1, 0]);
}

#[test]
fn a_protected_side_keeps_all_requests_from_both() {
    for name in ["old", "new"] {
        let sides = Sides::new("POST {{base_url}}/pay\n", |_, _| Reply::status(200))
            .with_policy(&format!("settings: {{protected_environments: [{name}]}}"));
        sides.compare().fails().says(&format!("`{name}` is protected"));
        sides.project.write("tests/a.hurl", ONE_READ);
        sides.project.run("compare old new --reset true").fails().says("never runs in a protected");
        assert_eq!(sides.requests(), [0, 0]);
        sides.finds(&[]);
    }
}

#[test]
fn each_side_is_reset_with_its_own_address() {
    let sides = Sides::of_json([json!({}), json!({})]);
    let mut command = sides.project.command("compare old new --reset");
    Outcome::of(command.arg("echo $ENTROPING_BASE_URL >> resets")).succeeds();
    assert_eq!(
        Vec::from_iter(sides.project.read("resets").lines()),
        sides.origins.each_ref().map(Origin::url)
    );
}

#[test]
fn no_secret_is_shown_and_markup_stays_text() {
    const SECRETS: [&str; 5] =
        ["old-Pa55word", "new-Pa55word", "lateSecret77", "hunter2", "leakedKey42"];
    let test = format!("{ONE_READ}GET {{{{base_url}}}}/later\nHTTP 200\n");
    let sides = Sides::new(&test, |is_new, request| {
        let body = match (&*request.target, is_new) {
            ("/thing", false) => {
                json!({"a": "was old-Pa55word", "b": "use old-Pa55word", "c": "none"})
            }
            ("/thing", true) => json!({
                "a": "is new-Pa55word <script>\u{1b}[2J", "b": "use hunter2", "c": "lateSecret77",
                "debug": {"api_key": "leakedKey42"},
            }),
            _ => json!({"access_token": "lateSecret77"}),
        };
        Reply::json(200, body)
    });
    sides.set_variables(["password=old-Pa55word", "password=new-Pa55word"]);
    let outcome =
        sides.compare().fails().says("[REDACTED]").says("added $.debug").never_says("\u{1b}");
    let reports =
        ["json", "html"].map(|format| sides.project.read(&format!("reports/compare.{format}")));
    for text in reports.iter().chain([&outcome.output()]) {
        assert!(!SECRETS.iter().any(|secret| text.contains(secret)), "{text}");
    }
    assert!(!reports[1].contains("<script>"));
}

#[test]
fn routes_are_told_apart_by_their_operation() {
    let query = |name| {
        format!(
            "POST {{{{base_url}}}}/graphql\n{{\"query\": \"query {name} {{ n }}\"}}\nHTTP 200\n"
        )
    };
    let sides = Sides::new(&(query("Stock") + &query("Price")), |is_new, request| {
        Reply::json(
            200,
            json!({"n": is_new && String::from_utf8_lossy(&request.body).contains("Price")}),
        )
    });
    sides.finds(&["changed $.n"]).says("POST /graphql (Price)").never_says("Stock");
}

#[test]
fn a_record_in_a_script_differs_if_it_has_something_typed() {
    let test = "POST {{base_url}}/staff\n[Form]\nlast: Carter\nHTTP 200\n";
    let sides = Sides::new(test, |is_new, _| {
        let (id, hours, theme) = if is_new { (31, 6, "blue") } else { (7, 5, "red") };
        let record = format!("{{id: {id}, last: 'Carter', hours: {hours}}}");
        let page = format!("<script>draw({{theme: '{theme}'}}, [{record}])</script>");
        Reply::status(200).body("text/html", page)
    });
    sides.finds(&["changed script hours"]);
}
