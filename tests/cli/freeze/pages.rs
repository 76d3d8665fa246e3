use super::{Draw, FRESH, Script, TEST, call, frozen, replays};
use crate::support::har::Entry;

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

pub(super) fn page(line: &str, title: &str, content: &str) -> Entry {
    let menu = "<nav><a href='/'>Home</a></nav><div class='site-footer'>Made by the guild</div>";
    let html =
        format!("<html><head><title>{title}</title></head><body>{menu}{content}</body></html>");
    call(line, 200).answering("text/html", html)
}

fn members(draw: Draw) -> Vec<Entry> {
    let table = |rows: &[&str]| {
        let mut rows = Vec::from_iter(rows.iter().map(|row| format!("<tr>{row}</tr>")));
        rows.rotate_left(draw.pick(0, 1));
        format!("<table><tr><th>Name</th><th>Role</th><th>Owes</th></tr>{}</table>", rows.concat())
    };
    let joined = format!("<span title='{}'>vor {} Sekunden</span>", draw.time(), draw.pick(3, 9));
    let ines = format!("<td>Ines Varga</td><td>Editor</td><td>1234567.89</td><td>{joined}</td>");
    let odo = "<td>Odo Brandt</td><td>Reader</td><td>5</td>";
    let settings = "<p role='alert'>Saved.</p><dl><dt>Plan</dt><dd>Paid</dd></dl>\
        <input name='per_page' value='7'><input type='checkbox' name='open' checked>\
        <input type='radio' name='size' value='s'><input type='radio' name='size' value='m' checked>\
        <select name='digest'><option>daily</option><option selected>weekly</option></select>";
    vec![
        page("GET /", "Start", &format!("<p>Request {}</p>", draw.hex("request", 16))),
        page("GET /settings", "Settings", settings),
        page("GET /members", "Members", &table(&[&ines, odo])),
        call("POST /members/remove", 303)
            .sending(FORM, "name=Odo")
            .answered_with("Location", "/members"),
        page("GET /members", "Members", &table(&[&ines])),
    ]
}

#[test]
fn a_page_is_held_to_its_rows_notices_lists_and_forms() {
    let project = replays(members);
    for (old, new) in [
        ("Editor", "Owner"),
        ("1234567.89", "0.01"),
        ("<td>5<", "<td>50<"),
        ("Saved.", "Not Saved."),
        ("<dd>Paid", "<dd>Free"),
        ("value='7'", "value='10'"),
        ("name='open' checked", "name='open'"),
        ("value='m' checked", "value='m'"),
        ("<option selected>", "<option>"),
        ("</table>", "<tr><td>Odo Brandt</td></tr></table>"),
    ] {
        project.catches(members, old, new);
    }
}

#[test]
fn a_page_that_is_served_as_xml_is_held_as_a_page() {
    fn script(draw: Draw) -> Vec<Entry> {
        let (token, look) = (draw.token("csrf"), draw.pick("", "<div class='shell'/>"));
        let xhtml = format!(
            "<?xml version='1.0'?>\n<html xmlns='http://www.w3.org/1999/xhtml'>\
            <head><title>Members</title></head><body><nav/>{look}\
            <table><tr><th>Name</th><th>Role</th></tr><tr><td>Inès</td><td>Editor</td></tr></table>\
            <form><input type='hidden' name='csrf' value='{token}'/>\
            <input name='per_page' value='7'/></form></body></html>"
        );
        vec![
            call("GET /members", 200).answering("application/xhtml+xml", xhtml),
            call("POST /members/remove", 204).sending(FORM, format!("csrf={token}")),
        ]
    }
    let project = replays(script);
    for (old, new) in [
        ("Editor", "Owner"),
        ("value='7'", "value='10'"),
        ("</table>", "<tr><td>Odo</td></tr></table>"),
    ] {
        project.catches(script, old, new);
    }
}

#[test]
fn a_new_look_does_not_fail_a_page() {
    let project = frozen(members);
    let mut entries = members(FRESH);
    for Entry(entry) in &mut entries {
        if let serde_json::Value::String(html) = &mut entry["response"]["content"]["text"] {
            *html = (html.replace("Home", "Start here").replace("the guild", "a new team"))
                .replace("<td>", "\n<td class='cell'><div><span>")
                .replace("</td>", "</span></div></td>")
                .replace("<body>", "<body><header>Sale</header><div class='shell'>");
        }
    }
    project.run_against(&entries, "").0.succeeds();
}

#[test]
fn a_failure_shows_the_nearest_text_of_a_long_page() {
    let script = |draw: Draw| {
        let filler: String =
            (0..90).map(|n| format!("<p>Paragraph {n} of the terms</p>")).collect();
        let row = format!(
            "<table><tr><th>Ines Varga</th><td>{}</td></tr></table>",
            draw.pick("Editor", "Owner")
        );
        vec![page("GET /", "Terms", &(filler + &row))]
    };
    frozen(script).run_against(&script(FRESH), "").0.fails().says("| Ines Varga | Owner |");
}

#[test]
fn a_counter_that_moved_between_two_views_is_not_held() {
    replays(|draw| {
        let view =
            |times| page("GET /post", "Post", &format!("<h1>Bells</h1><p>Seen {times} times</p>"));
        vec![view(draw.pick(4, 31)), view(draw.pick(5, 32))]
    });
}

#[test]
fn posts_of_one_second_may_come_in_any_order() {
    replays(|draw| {
        let mut posts = ["Seeds", "Water", "Compost"].map(|name| {
            format!(
                "<div class='about'><div>Page: {name}</div><div>{}</div></div><div class='says'>On {name}</div>",
                draw.time()
            )
        });
        posts.rotate_left(draw.pick(0, 1));
        let neighbour =
            format!("<nav><a rel='prev' href='/p'>{}</a></nav>", draw.pick("Seeds", "Water"));
        vec![page(
            "GET /changes",
            "Changes",
            &format!("<main>{}{neighbour}</main>", posts.concat()),
        )]
    });
}

#[test]
fn a_long_part_of_a_page_inside_json_is_held_to_its_rows() {
    let script = |draw: Draw| {
        let padding = "<div class='spacer'></div>".repeat(200);
        let table = "<table><tr><th>Title</th></tr><tr><td>Pedro Paramo</td></tr></table>";
        let html = format!("<p>Query {}</p>{padding}{table}{padding}", draw.hex("query", 16));
        vec![call("GET /search", 200).answering_json(serde_json::json!({"message": html}))]
    };
    replays(script).catches(script, "Pedro Paramo", "Nothing found");
}

#[test]
fn markup_inside_json_may_break_its_lines_anew() {
    let script = |draw: Draw| {
        let row =
            "<td class='name'>Bell ringing</td>".repeat(8).replace("><", draw.pick("><", ">\n  <"));
        vec![call("POST /tags", 200).answering_json(serde_json::json!({"row": row}))]
    };
    replays(script).catches(script, "Bell", "Hand");
}

fn sorted_lists(_: Draw) -> Vec<Entry> {
    let table = |rows: &[&str]| {
        format!("<table><tr><th>Name<th>Due<tr><td>{}</table>", rows.join("<tr><td>"))
    };
    vec![
        page("GET /all", "All", &table(&["Ada<td>9", "Bo<td>2", "Cy<td>5"])),
        page("GET /all?sort=-due", "All", &table(&["Flo<td>30", "Eve<td>4"])),
    ]
}

#[test]
fn rows_keep_an_order_that_was_asked_for_or_that_follows_their_names() {
    let project = replays(sorted_lists);
    project.catches(sorted_lists, "Ada<td>9<tr><td>Bo<td>2", "Bo<td>2<tr><td>Ada<td>9");
    project.catches(sorted_lists, "Flo<td>30<tr><td>Eve<td>4", "Eve<td>4<tr><td>Flo<td>30");
}

#[test]
fn a_repeatable_test_does_not_hold_the_latest_records_of_other_people() {
    let widget = |heading: &str, row: &str| {
        format!("<div class='box'><h2>{heading}</h2><ul><li><p>{row}</p></li></ul></div>")
    };
    let boxes =
        widget("Opening hours", "Closed in winter") + &widget("Recent comments", "Lovely bells");
    let project = super::project().recorded([page("GET /", "Start", &boxes)]);
    project.run("freeze --name flow --golden --repeatable").succeeds();
    let test = project.read(TEST);
    assert!(test.contains("Closed in winter") && !test.contains("Lovely bells"), "{test}");
}

#[test]
fn the_readings_of_a_status_page_are_not_held_but_the_rest_of_their_row_is() {
    let status = |draw: Draw| {
        let (load, cpu) = draw.pick(("1.46", "6.2%"), ("0.23", "9.1%"));
        let rows =
            format!("<tr><th>Host<th>Jobs<th>Load<th>CPU<tr><td>mill<td>7<td>{load}<td>{cpu}");
        vec![page("GET /", "Status", &format!("<table>{rows}</table>"))]
    };
    replays(status).catches(status, "<td>7", "<td>8");
}

#[test]
fn a_row_with_a_time_in_it_is_held_to_be_gone() {
    let visit = |_| {
        vec![
            call("POST /save", 204).sending(FORM, "name=Compost"),
            page("GET /all", "All", "<ul><li>Compost : 2027-01-02 12:00:07</li></ul>"),
            call("POST /save", 204).sending(FORM, "name=Compost&text="),
            page("GET /all", "All", "<ul></ul>"),
        ]
    };
    replays(visit).catches(visit, "<ul></ul>", "<ul><li>Compost : 2027-01-02 12:00:09</li></ul>");
}

#[test]
fn where_a_picture_that_started_the_session_leads_is_not_held() {
    let visit = |draw: Draw| {
        let cookie = format!("session={}", draw.token("session"));
        vec![
            call("GET /backdrop", 302)
                .with("Sec-Fetch-Dest", "image")
                .answered_with("Set-Cookie", &cookie)
                .answered_with("Location", draw.pick("/fir.jpg", "/flower.jpg")),
            call("POST /login", 204).with("Cookie", &cookie),
        ]
    };
    super::frozen(visit).run_against(&visit(super::FRESH), "").0.succeeds();
}

#[test]
fn a_dated_row_that_was_never_typed_must_stay_gone_too() {
    fn index(draw: Draw) -> Vec<Entry> {
        let row = format!("<ul><li><a href='/c'>Compost</a>: {}</li></ul>", draw.time());
        vec![
            page("GET /index", "Index", &row),
            call("POST /save", 204),
            page("GET /index", "Index", "<ul></ul>"),
        ]
    }
    replays(index).catches(index, "<ul></ul>", "<ul><li><a href='/c'>Compost</a>: today</li></ul>");
}

#[test]
fn one_more_row_in_a_table_fails_unless_a_rule_allows_it() {
    let extra = "<tr><td>Eve Lind</td><td>Owner</td><td>0</td></tr></table>";
    replays(members).catches(members, "</table>", extra);

    let policy = "project: shop\nvalues:\n  varying: ['GET /members rows']\n";
    let project = frozen(members).file("qanstitution.yaml", policy);
    project.run("freeze --name flow --golden").succeeds();
    assert!(!project.read(TEST).contains("//tr"));
}

#[test]
fn verify_learns_that_a_table_grows() {
    let log = |draw: Draw| {
        let rows = format!("<tr><td>Visit<td>{}", draw.time()).repeat(draw.pick(1, 2));
        vec![page("GET /log", "Log", &format!("<table><tr><th>Event<th>When{rows}</table>"))]
    };
    let (project, origin) = (frozen(log), super::serve(&log(FRESH)));
    project.point_at_origin(&origin, "");
    project.run("freeze --name flow --golden --verify --env ci").succeeds();
    assert!(project.read("tests/generated/flow.varying").contains("GET /log rows"));
    project.sends(&log(FRESH), "");
}

#[test]
fn a_count_that_only_small_screens_hide_is_held_but_the_hidden_parts_of_a_date_are_not() {
    let forum = |draw: Draw| {
        let (day, minute) = draw.pick((2, 14), (3, 51));
        let date = format!("<div hidden><p>{day}</p><p>2027</p><p>{minute}</p></div>");
        let posts = "<h2>Seeds</h2><div class='d-none d-sm-block'>12</div>";
        vec![page("GET /", "Forum", posts), page("GET /post", "Post", &date)]
    };
    replays(forum).catches(forum, ">12<", ">24<");
}

#[test]
fn the_clear_boxes_of_a_family_take_one_assert() {
    let rights = |_| {
        let boxes = ["read]' checked", "write]'", "share]'", "delete]'"]
            .map(|right| format!("<input type='checkbox' name='rights[{right}>"));
        vec![page("GET /", "Rights", &boxes.concat())]
    };
    let project = replays(rights);
    assert_eq!(project.read(TEST).matches("[@checked]").count(), 2);
    project.catches(rights, "share]'", "share]' checked");
    project.catches(rights, "checked", "");
}

#[test]
fn another_page_of_one_route_has_lost_no_rows_and_a_timed_footer_is_no_content() {
    let project = replays(|_| {
        let view = |query: &str, items: &str, took: u8| {
            let footer = format!("<footer>Powered by bees, page took {took} ms</footer>");
            page(&format!("GET /?view={query}"), "Mail", &format!("<ul>{items}</ul>{footer}"))
        };
        vec![
            view("menu", "<li>Folders<li>Identities<li>Responses", 4),
            view("form", "<li>Rows per page<li>Layout<li>Threads", 7),
            view("help", "<li>Keys<li>About", 9),
        ]
    });
    let test = project.read(TEST);
    assert!(!test.contains("not contains") && !test.contains("Powered"), "{test}");
}

#[test]
fn rows_keep_the_order_that_a_query_in_a_form_asked_for() {
    const UNPRICED: &str = "<tr><td>Sage<td>null";
    let result = |_| {
        let rows = format!("{UNPRICED}<tr><td>Thyme<td>4.50<tr><td>Lupin<td>6.25");
        let table = format!("<table><tr><th>Name<th>Price{rows}</table>");
        vec![page("POST /run", "Result", &table).sending(FORM, "sql=select%20a%20order%20by%20b")]
    };
    let moved = ["<tr><td>Thyme<td>4.50", UNPRICED];
    replays(result).catches(result, &[moved[1], moved[0]].concat(), &moved.concat());
}

#[test]
fn addresses_on_a_page_may_be_sorted_into_another_order() {
    replays(|draw| {
        let mut lines = ["<p>ada@northwind.org Primary</p>", "<p>bo@northwind.org Unverified</p>"];
        lines.rotate_left(draw.pick(0, 1));
        vec![page("GET /", "Addresses", &format!("<p>Yours are:</p>{}", lines.concat()))]
    });
}

#[test]
fn readings_beside_their_labels_vary_and_other_fractions_do_not() {
    let status = |draw: Draw| {
        let (ratio, cpu) = draw.pick(("10.96", "3%"), ("8.30", "41%"));
        let rows = format!("<tr><td>mem_ratio<td>{ratio}<tr><td>CPU<td>{cpu}<tr><td>Rate<td>1.25");
        vec![page("GET /", "Queue", &format!("<table>{rows}</table>"))]
    };
    replays(status).catches(status, "1.25", "1.75");
}

#[test]
fn a_list_of_the_years_around_this_one_may_move_on() {
    replays(|draw| {
        let years = draw.pick(2022..2033, 2023..2034).map(|year| format!("<option>{year}"));
        vec![page("GET /", "New", &format!("<select>{}</select>", String::from_iter(years)))]
    });
}

#[test]
fn a_row_of_totals_is_held_though_another_row_ends_alike() {
    let balance = |_| {
        let rows = "<tr><td>Sales<td>135.50<td>135.50<tr><td><td><b>135.50</b><td>135.50";
        vec![page(
            "GET /",
            "Balance",
            &format!("<table><tr><th>Account<th>In<th>Out{rows}</table>"),
        )]
    };
    replays(balance).catches(balance, "<b>135.50", "<b>271.00");
}

#[test]
fn the_day_of_the_recording_varies_even_without_its_year() {
    let tickets = |draw: Draw| {
        let (short, dotted, day, month) =
            draw.pick(("01/02", "2.1.", "2", "Jan"), ("02/14", "14.2.", "14", "Feb"));
        let rows = format!(
            "<tr><td>Paint the shed<td>{short}<td>03/04<tr><td>Oil the gate<td>am {dotted}<td>3\
             <tr><td>Mend the fence<td><div>{day}</div><div>{month}</div><td>Oct"
        );
        vec![page("GET /", "Tickets", &format!("<table>{rows}</table>"))]
    };
    let project = replays(tickets);
    project.catches(tickets, "03/04", "04/04");
    project.catches(tickets, "Oct", "Nov");
}

fn staff(draw: Draw) -> Vec<Entry> {
    let id = draw.pick(7, 31);
    let rows = format!(
        r#"[{{"id": {id}, "link": "\x3ca\x3e", "first": "Bob", "last": "Carter", "hours": 5,
            "desk": "Window", "seen": "{}"}}]"#,
        draw.time()
    );
    let script =
        format!("<script>draw({{theme: '{}'}}, {rows})</script>", draw.pick("red", "blue"));
    vec![
        call("POST /staff", 204).sending(FORM, "first=Bob&last=Carter"),
        page("GET /staff", "Staff", &script),
    ]
}

#[test]
fn a_record_in_a_script_is_held_if_it_has_something_typed() {
    let project = replays(staff);
    project.catches(staff, "Bob", "Carter");
    project.catches(staff, ": 5,", ": 5.5,");
    project.catches(staff, "Window", "Door");
}

#[test]
fn verify_learns_that_a_member_in_a_script_varies() {
    let mut moved = staff(FRESH);
    let text = &mut moved[1].0["response"]["content"]["text"];
    *text = text.as_str().unwrap().replace("Window", "Door").into();
    let (project, origin) = (frozen(staff), super::serve(&moved));
    project.point_at_origin(&origin, "");
    project.run("freeze --name flow --golden --verify --env ci").succeeds();
    assert!(project.read("tests/generated/flow.varying").contains("GET /staff desk"));
    project.sends(&moved, "");
}

#[test]
fn paging_links_may_appear_between_the_main_content_and_a_sidebar() {
    let post = |draw: super::Draw| {
        let paging = draw.pick("", r#"<nav><a rel="prev" href="/hello">Previous post</a></nav>"#);
        let page = format!(
            "<title>Notes</title><main><p>Practice is on Thursdays.</p>{paging}</main>\
             <aside><p>Ringers are welcome.</p></aside>"
        );
        vec![call("GET /notes", 200).answering("text/html", page)]
    };
    super::replays(post).catches(post, "Thursdays", "Fridays");
}

#[test]
fn the_header_of_a_comment_is_content_on_pages_that_share_it() {
    let script: Script = |_| {
        let comments = ["Maya", "Tom"].map(|author| {
            format!("<div><div class='comment-header'>{author}, pending</div>Nice</div>")
        });
        let page = |line| call(line, 200).answering("text/html", comments.concat());
        vec![page("GET /comments"), page("GET /comments?mode=pending")]
    };
    replays(script).catches(script, "Maya", "Anonymous");
}

#[test]
fn typed_dates_are_held_under_a_label_that_is_a_time_and_so_is_their_order() {
    fn row(day: u8) -> String {
        format!(
            "<tr><td><i title='Added on 2027-01-02'>2026-09-{day}</i></td><td>Bill {day}</td></tr>"
        )
    }
    let script: Script = |_| {
        let add = |day| call("POST /bills", 204).sending(FORM, format!("date=2026-09-{day}"));
        let table =
            format!("<table><tr><th>When</th></tr>{}</table>", [13, 12, 11].map(row).concat());
        vec![add(12), add(11), add(13), page("GET /bills", "Bills", &table)]
    };
    let project = replays(script);
    project.catches(script, "2026-09-13", "2026-09-14");
    project.catches(script, &[13, 12].map(row).concat(), &[12, 13].map(row).concat());
}

#[test]
fn a_list_must_leave_out_what_it_left_out_and_show_the_dates_that_were_typed() {
    let script: Script = |_| {
        let add =
            |title| call("POST /posts", 204).sending(FORM, format!("title={title}&on=2026-10-12"));
        let posts = "<h2>Garlic</h2><p>Oct. 12, 2026</p><h2>Pruning</h2><!-- more -->";
        vec![
            add("Garlic"),
            add("Pruning"),
            add("Drafted"),
            page("GET /", "Home", posts),
            page("GET /find?q=garl", "Found", "<h3>Garlic</h3><!-- others -->"),
        ]
    };
    let project = replays(script);
    project.catches(script, "<!-- more -->", "<h2>Drafted</h2>");
    project.catches(script, "<!-- others -->", "<h3>Pruning</h3>");
    project.catches(script, "Oct. 12", "Oct. 11");
}

#[test]
fn a_code_that_reads_like_a_word_varies_among_random_ones() {
    replays(|draw| {
        let codes = draw.pick(["Kpx-gg", "5Lq0VA"], ["7hT2xW", "b9RkQ3"]);
        let links = codes.map(|it| format!("<li>Shared at <a href='/s/{it}'>/s/{it}</a></li>"));
        vec![page("GET /", "Links", &links.concat())]
    });
}

#[test]
fn rows_with_icons_keep_their_order() {
    fn row(name: &str) -> String {
        format!("<tr><td>{name}</td><td><a href='/edit'><svg></svg></a></td></tr>")
    }
    let script: Script = |_| {
        let table = format!("<table><tr><th>Name</th></tr>{}{}</table>", row("Ada"), row("Bo"));
        vec![page("GET /all?sort=name", "All", &table)]
    };
    replays(script).catches(script, &(row("Ada") + &row("Bo")), &(row("Bo") + &row("Ada")));
}
