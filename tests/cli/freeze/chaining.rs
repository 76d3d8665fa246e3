use serde_json::json;

use super::{Draw, FRESH, TEST, call, frozen, project, replays};
use crate::support::har::{Entry, entry};

const FORM: &str = "application/x-www-form-urlencoded";

#[test]
fn a_small_id_is_a_variable_only_where_it_names_the_same_thing() {
    let project = replays(|draw| {
        let (order, item) = (draw.pick(1, 8), draw.pick(1, 5));
        vec![
            call("POST /v1/orders", 201).answering_json(json!({"id": order})),
            call(&format!("GET /v1/orders/{order}?page=1"), 200),
            call(&format!("POST /v1/orders/{order}/items"), 201)
                .sending_json(json!({"product_id": 1, "quantity": 1}))
                .answering_json(json!({"id": item, "order_id": order})),
            call("POST /graphql", 200).sending_json(
                json!({"query": format!("{{ item(id: {item}) {{ n }} }}"), "orderId": order}),
            ),
        ]
    });
    project.test_has(&["GET {{base_url}}/v1/orders/{{order_id}}?page=1", "== {{order_id}}"]);
}

#[test]
fn an_id_is_followed_into_file_names_variables_references_and_labels() {
    replays(|draw| {
        let (id, code) = (draw.pick(3, 8), draw.pick("Gd44f", "vPV75"));
        let order = json!({"id": id, "label": format!("Order #{id}")});
        vec![
            call("POST /orders", 201).answering_json(order),
            call(&format!("GET /orders/{id}.json"), 200).answering_json(json!({"order": id})),
            call("POST /graphql", 200).sending_json(json!({"variables": {"id": id}})),
            call("POST /shorten", 200)
                .answering_json(json!({"short": format!("http://shop.test/{code}")})),
            call(&format!("GET /{code}"), 200),
        ]
    });
}

#[test]
fn every_kind_of_source_reaches_every_kind_of_destination() {
    replays(|draw| {
        let [job, part, key, note, raw] =
            ["job", "part", "key", "note", "raw"].map(|it| draw.uuid(it));
        let cursor = draw.pick("eyJvIjoyLCJuIjoiOGE5ODVk", "eyJv+joyL/JuIjoiOGE5ODU=");
        let encoded = cursor.replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
        let xml = format!(
            r#"<r xmlns="urn:a" xmlns:b="urn:b"><b:Part ref="{part}"/><Next>{cursor}</Next></r>"#
        );
        vec![
            call("POST /jobs", 201)
                .answered_with("Location", &format!("http://shop.test/jobs/{job}?v=1")),
            call(&format!("PUT /jobs/{job}.json"), 200).answering("application/xml", xml),
            call(&format!("GET /list?after={encoded}"), 200)
                .with("X-Part", &format!("part-{part}"))
                .answering_json(json!({key.as_str(): {"text": format!("Saved as {note}.")}})),
            call("POST /paste", 200).answering("text/plain", format!("{raw}\n")),
            call("POST /soap", 200)
                .with("Destination", &format!("http://shop.test/jobs/{job}"))
                .sending("text/xml", format!(r#"<a id="{raw}"><b>x &amp; {key}</b></a>"#)),
            call("POST /all", 200)
                .sending_json(json!({job.as_str(): [part], "link": "http://shop.test/a"})),
        ]
    });
}

#[test]
fn pages_give_hidden_fields_meta_tags_scripts_and_links() {
    replays(|draw| {
        let [form, meta, script] = ["form", "meta", "script"].map(|it| draw.token(it));
        let [a, b] = ["a", "b"].map(|it| draw.hex(it, 12));
        let mut links = [
            format!("<table><tr><th><a href='/notes/{a}/edit'>Apples</a></table>"),
            format!("<table><tr><th><a href='/notes/{b}/edit'>Beans</a></table>"),
        ];
        links.rotate_left(draw.pick(0, 1));
        let stamp = draw.pick("1798891200123", "1798891200999");
        let page = format!(
            "<title>Notes</title><meta name='csrf-token' content='{meta}'>{}<script>app = {{nonce: '{script}'}}</script>\
             <form><input name='authenticity_token' value='{form}'><input name='seen' value='{stamp}'></form>",
            links.concat()
        );
        vec![
            call("GET /notes", 200).answering("text/html", page),
            call(&format!("POST /notes/{b}"), 302)
                .with("X-CSRF-Token", &meta)
                .sending(FORM, format!("authenticity_token={form}&note[n]={script}&seen={stamp}")),
        ]
    });
}

#[test]
fn the_latest_source_wins_and_a_stale_value_stays_stale() {
    replays(|draw| {
        // Two logins within a second gave the same token while recording.
        let (first, second) = (draw.token("1"), draw.token(draw.pick("1", "2")));
        let [old, new] = ["old", "new"].map(|it| format!("\"{}\"", draw.hex(it, 16)));
        let login = |token: &str| call("POST /login", 200).answering_json(json!({"token": token}));
        let put = |status, etag: &str| call("PUT /doc", status).with("If-Match", etag);
        vec![
            login(&first),
            login(&second),
            call("GET /doc", 200)
                .with("Authorization", &format!("Bearer {second}"))
                .answered_with("ETag", &old),
            put(200, &old).answered_with("ETag", &new),
            put(200, &new),
            put(412, &old),
        ]
    });
}

#[test]
fn the_next_page_is_followed_through_base_url() {
    let project = replays(|draw| {
        let next = format!("/items?since={}&n={}", draw.hex("next", 10), draw.pick(2, 3));
        let links = format!(
            r#"<http://shop.test/items?n=9>; rel="last", <http://shop.test{next}>; rel="next""#
        );
        vec![
            call("GET /items", 200).answered_with("Link", &links),
            call(&format!("GET {next}"), 200),
        ]
    });
    project.test_has(&["GET {{base_url}}{{next_page}}"]);
}

#[test]
fn an_id_that_the_client_made_is_not_captured_from_its_echo() {
    let project = replays(|draw| {
        let mut paths = [
            "/cal/03b37427-394f-4dfa-9b72-d65a3c318416.ics",
            "/cal/8ce9b67c-6418-4794-8887-5c291eaa8c79.ics",
        ];
        let puts = paths.map(|path| call(&format!("PUT {path}"), 201));
        paths.rotate_left(draw.pick(0, 1));
        let items =
            paths.map(|path| format!("<item><href>{path}</href><ok>1</ok></item>")).concat();
        let listing =
            call("PROPFIND /cal", 207).answering("text/xml", format!("<all>{items}</all>"));
        [&puts[..], &[listing], &puts[..]].concat()
    });
    assert!(!project.read(super::TEST).contains("[Captures]"));
}

#[test]
fn cookies_follow_the_client_when_it_changes_user_or_sends_none() {
    replays(|draw| {
        let [ada, bob] = ["ada", "bob"].map(|it| format!("sid={}", draw.token(it)));
        let xsrf = draw.token("xsrf");
        let set = |cookie: &str| {
            call("POST /login", 200).answered_with("Set-Cookie", &format!("{cookie}; Path=/"))
        };
        vec![
            set(&ada),
            call("GET /me", 200).with("Cookie", &ada),
            set(&bob),
            call("GET /me", 200).with("Cookie", &ada),
            call("GET /me", 401),
            set(&format!("XSRF-TOKEN={xsrf}%3D")),
            call("POST /save", 200)
                .with("Cookie", &format!("XSRF-TOKEN={xsrf}%3D"))
                .with("X-XSRF-TOKEN", &format!("{xsrf}=")),
        ]
    });
}

#[test]
fn another_host_joins_only_when_the_client_needs_a_value_from_it() {
    let script = |draw: super::Draw| {
        let token = draw.token("login");
        vec![
            entry("POST http://pay.test/token", 200).answering_json(json!({"access_token": token})),
            call("GET /me", 200).with("Authorization", &format!("Bearer {token}")),
            entry("POST http://mail.test/send", 200)
                .answering_json(json!({"id": draw.uuid("mail")})),
        ]
    };
    let project = super::project().recorded(script(super::RECORDED));
    project
        .run("freeze --name flow")
        .succeeds()
        .says("base_url, pay_url")
        .says("Left out: 1 call (to other hosts");
    let login = super::serve(&script(FRESH)[..1]);
    project.sends(&script(FRESH)[1..2], &format!("pay_url={}", login.url()));
}

#[test]
fn the_services_own_folder_chains_into_paths_below_it() {
    replays(|draw| {
        let home = draw.pick("/tmp/sync-4806/home", "/tmp/sync-3851/home");
        vec![
            call("GET /status", 200).answering_json(json!({"tilde": home})),
            call("POST /folders", 204).sending_json(json!({"path": format!("{home}/Photos")})),
        ]
    });
}

#[test]
fn one_of_several_values_among_the_same_words_is_found_by_position() {
    replays(|draw| {
        let keys = ["a", "b", "c"].map(|label| draw.hex(label, 32));
        let label = "a label that is the same in each row of this form ";
        let rows =
            keys.each_ref().map(|key| format!("<p>{label}<i data-column=\"{key}\"></i></p>"));
        vec![
            call("GET /form", 200).answering_json(json!({"message": rows.concat()})),
            call("POST /save", 204).sending_json(json!({"column": keys[2]})),
        ]
    });
}

#[test]
fn a_session_that_every_answer_renews_does_not_bring_the_pages_resources_along() {
    let project = frozen(|draw| {
        let cookie = |at: u8| format!("session={}", draw.token(&format!("s{at}")));
        let browser = |line| call(line, 200).with("User-Agent", "Mozilla/5.0");
        vec![
            browser("GET /")
                .answered_with("Set-Cookie", &cookie(0))
                .answering("text/html", "<h1>Bills</h1>"),
            browser("GET /site.css")
                .with("Sec-Fetch-Dest", "style")
                .with("Cookie", &cookie(0))
                .answered_with("Set-Cookie", &cookie(1))
                .answering("text/css", "h1 {}"),
            browser("GET /bills")
                .with("Cookie", &cookie(1))
                .answering("text/html", "<h1>None</h1>"),
        ]
    });
    assert!(!project.read(TEST).contains("site.css"));
}

#[test]
fn a_bare_id_of_one_kind_of_record_is_not_taken_for_another_kinds() {
    replays(|draw| {
        let user = format!("/users.php?id={}", draw.pick(2, 9));
        vec![
            call("POST /user-new.php", 302).answered_with("Location", &user),
            call(&format!("GET {user}"), 200),
            call("GET /?page_id=2", 200),
        ]
    });
}

#[test]
fn a_key_among_the_parameters_of_a_vendors_header_is_chained() {
    let project = replays(|draw| {
        let key = draw.hex("key", 32);
        vec![
            call("POST /projects", 201).answering_json(json!({"api_key": key})),
            call("POST /events", 204)
                .with("X-Acme-Auth", &format!("Acme acme_version=7, acme_key={key}")),
        ]
    });
    project.test_has(&["X-Acme-Auth: Acme acme_version=7, acme_key={{api_key}}"]);
}

#[test]
fn a_path_with_an_id_in_it_is_not_taken_for_one_random_value() {
    let project = replays(|draw| {
        let path = format!("/user/{}", draw.uuid("ines"));
        vec![
            call("GET /user", 200).answering("text/html", format!(r#"<a href="{path}">Ines</a>"#)),
            call(&format!("POST {path}/mail"), 302)
                .with("Referer", &format!("http://shop.test{path}"))
                .answered_with("Location", &path),
        ]
    });
    project.test_has(&["Referer: {{base_url}}/user/{{user_id}}", r#"== "/user/{{user_id}}""#]);
}

#[test]
fn an_id_is_chained_when_the_word_before_it_is_no_collection() {
    replays(|draw| {
        let id = draw.pick(1, 8);
        let page = format!("http://shop.test/notes/{id}");
        vec![
            call("GET /api/1/status", 204),
            call("POST /notes", 302).answered_with("Location", &format!("/notes/{id}")),
            call(&format!("PUT /notes/heading/{id}"), 204),
            call(&format!("POST /pin/{id}"), 204).with("Referer", &page),
            call("GET /notes/page/1", 204),
            call("GET /folders/1", 204).with("Referer", &page),
            call("GET /api/1/status", 204).with("Referer", &page),
        ]
    });
}

#[test]
fn a_field_is_not_found_by_an_id_that_ends_in_random_letters() {
    replays(|draw| {
        let (end, token) = (draw.pick("reycqktamxvp", "fbrnkwxtmuyv"), draw.token("form"));
        let field = |id: &str, value: &str| {
            format!(
                r#"<form><input type="hidden" name="csrf" id="{id}-{end}" value="{value}"></form>"#
            )
        };
        let page = field("search", &draw.token("search")) + &field("user", &token);
        vec![
            call("GET /users/new", 200).answering("text/html", page),
            call("POST /users", 204)
                .sending("application/x-www-form-urlencoded", format!("csrf={token}")),
        ]
    });
}

#[test]
fn the_page_that_a_login_leads_to_is_held() {
    let project = replays(|_| {
        vec![
            call("POST /login", 302).answered_with("Location", "/dashboard"),
            call("GET /dashboard", 204),
        ]
    });
    project.test_has(&[r#"== "/dashboard""#]);
}

#[test]
fn a_long_list_that_is_sent_back_whole_is_captured_by_position() {
    fn archiving(draw: Draw, sent: usize) -> Vec<Entry> {
        let ids = Vec::from_iter((0..300).map(|number| draw.uuid(&format!("item {number}"))));
        let items = ids.iter().zip(0..).map(|(id, shelf)| json!({"id": id, "shelf": shelf}));
        vec![
            call("GET /items", 200).answering_json(items.collect()),
            call("POST /items/archive", 204).sending_json(json!({"ids": ids[..sent]})),
        ]
    }
    replays(|draw| archiving(draw, 300)).test_has(&[
        "list_batch: jsonpath \"$[0:200].id\"\nitem_id: variable \"list_batch\" nth 0\n",
        "list_batch: jsonpath \"$[100:300].id\"\nitem_id_201: variable \"list_batch\" nth 100\n",
    ]);
    replays(|draw| archiving(draw, 250)).test_has(&[": jsonpath \"$[?(@.shelf==249)].id\""]);
}

#[test]
fn a_translation_and_the_name_of_a_member_are_not_chained() {
    let project = replays(|_| {
        let mut words = json!({"facet_name": "name"});
        (0..200).for_each(|number| words[format!("label {number}")] = "Save".into());
        let form = "sort=name&facet=%7B%22type%22%3A1%2C%22title%22%3A2%7D";
        vec![
            call("POST /language", 200).answering_json(words),
            call("POST /columns", 200).answering_json(json!({"name": "title"})),
            call("POST /rows", 204).sending("application/x-www-form-urlencoded", form),
        ]
    });
    assert!(!project.read(TEST).contains("[Captures]"), "{}", project.read(TEST));
}

#[test]
fn a_name_in_camel_case_is_sent_as_recorded_wherever_a_menu_has_it() {
    replays(|draw| {
        let modules = draw.pick(["Overview", "UserMgmt"], ["UserMgmt", "Overview"]);
        let menu = modules.map(|it| format!("<a onclick=\"show('?mod={it}&act=view')\"></a>"));
        vec![
            call("GET /", 200).answering("text/html", menu.concat()),
            call("GET /dialog?mod=UserMgmt&act=view", 204),
        ]
    });
}

#[test]
fn a_urn_under_a_short_name_is_no_secret_to_supply() {
    let hash = "urn:btih:c12fe1c06bba254a9dc9f519b335aa7c1367a88a";
    let project = project().recorded([call(&format!("POST /add?xt={hash}"), 204)]);
    project.run("freeze --name flow --golden").succeeds();
    project.test_has(&[hash]);
}

#[test]
fn a_token_that_is_a_whole_body_is_hidden_and_chained_when_it_is_all_digits() {
    let project = replays(|draw| {
        let nonce = draw.pick("7807923986", "c41d09be72");
        vec![
            call("GET /ajax?action=rest-nonce", 200).answering("text/html", nonce),
            call("POST /posts", 204).with("X-Nonce", nonce),
        ]
    });
    assert!(!project.run("map --export har").output().contains("7807923986"));
}

#[test]
fn a_new_id_is_chained_where_the_path_names_no_kind_and_a_version_is_not() {
    let frozen = replays(|draw| {
        let project = draw.pick(6, 9);
        vec![
            call("GET /api/2/status", 204),
            call("POST /teams", 201).answering_json(json!({"id": 2})),
            call("POST /projects", 201).answering_json(json!({"id": project})),
            call(&format!("POST /api/{project}/store/"), 204),
            call("GET /api/2/teams", 204),
        ]
    });
    frozen.test_has(&["/api/2/teams"]);
}

#[test]
fn an_id_that_is_a_whole_path_is_named_after_its_own_word() {
    let project = replays(|draw| {
        let (issue, host) = draw.pick(("issue1", "shop.test"), ("issue7", "localhost:81"));
        vec![
            call("POST /", 302).answered_with("Location", &format!("http://{host}/{issue}")),
            call(&format!("GET /{issue}?%40template=item"), 204),
        ]
    });
    project.test_has(&["GET {{base_url}}/{{issue_id}}"]);
}

#[test]
fn a_new_id_is_chained_under_another_name_only_where_a_response_shows_its_record() {
    let frozen = replays(|draw| {
        let note = draw.pick(3, 8);
        let made = call("POST /notes", 201).sending_json(json!({"title": "Scratch pad"}));
        let listed = json!([{"metadata": {"id": note, "title": "Scratch pad"}}]);
        vec![
            made.answering_json(json!({"note_id": note})),
            call("GET /objects", 200).answering_json(listed),
            call(&format!("DELETE /objects/{note}"), 204),
        ]
    });
    frozen.test_has(&["DELETE {{base_url}}/objects/{{note_id}}"]);
    let other = super::frozen(|_| {
        let made = call("POST /notes", 201).answering_json(json!({"note_id": 3}));
        vec![made, call("DELETE /shelves/3", 204)]
    });
    other.test_has(&["/shelves/3"]);
}
