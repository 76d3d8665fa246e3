//! The values that a test takes from one page and sends in a later request.

use super::pages::{FORM, page};
use super::{TEST, call, frozen, replays};

#[test]
fn fields_and_links_are_found_by_name_row_or_target() {
    let project = replays(|draw| {
        let [nonce, apples, beans, out] = ["n", "a", "b", "o"].map(|label| draw.hex(label, 10));
        let mut rows = [("Apples", &apples), ("Beans", &beans)].map(|(name, id)| {
            format!("<tr><td>{name}</td><td><a href='/edit/{id}'>Edit</a></td></tr>")
        });
        rows.rotate_left(draw.pick(0, 1));
        let content = format!(
            "{}<input type='hidden' name='_check_add-row' value='{nonce}'><a href='/x?do=print'><img></a>\
             <a href='/x?do=leave&amp;k={out}'><img></a><table><tr><th>Crop</th></tr>{}</table>",
            draw.pick("", "<input name='s' value=''>"),
            rows.concat(),
        );
        vec![
            page("GET /", "Crops", &content),
            call("POST /add", 204).sending(FORM, format!("_check_add-row={nonce}")),
            call(&format!("GET /edit/{beans}"), 204),
            call(&format!("GET /x?do=leave&k={out}"), 204),
        ]
    });
    assert!(!project.read(TEST).contains("string(("), "{}", project.read(TEST));
}

#[test]
fn a_form_around_a_table_is_not_found_by_that_tables_words() {
    replays(|draw| {
        let [first, second] = ["a", "b"].map(|label| draw.hex(label, 16));
        let row = |nonce, words| {
            format!(
                "<tr><td><form action='/run?n={nonce}'><table><tr><td>{words}</td></tr></table></form></td></tr>"
            )
        };
        let content = format!("<table>{}{}</table>", row(&first, "Deploy"), row(&second, "Upload"));
        vec![page("GET /", "Manager", &content), call(&format!("POST /run?n={second}"), 204)]
    });
}

#[test]
fn a_hidden_switch_that_is_named_like_a_password_comes_from_its_form() {
    replays(|_| {
        vec![
            page("GET /", "Log in", "<input type='hidden' name='raw_login_pass' value='1'>"),
            call("POST /login", 204).sending(FORM, "raw_login_pass=1"),
        ]
    });
}

#[test]
fn a_session_in_a_link_is_captured_without_its_name() {
    let project = replays(|draw| {
        let link = format!("/menu.do?jsessionid={}", draw.hex("session", 32));
        vec![
            page("GET /", "Start", &format!("<a href='{link}'>Menu</a>")),
            call(&format!("GET {}", link.replace("menu", "query")), 200),
        ]
    });
    project.test_has(&["jsessionid}}"]);
}

#[test]
fn neither_a_numbered_field_nor_a_day_from_a_list_is_captured_by_position() {
    let project = frozen(|_| {
        let form = "<input name='prezzoperiodo1p'><select name='to'>\
            <option value='2027-03-06'>Saturday<option value='2027-03-07'>Sunday</select>";
        let booking = call("POST /book", 204).sending(FORM, "prezzoperiodo1p=&to=2027-03-07");
        vec![page("GET /", "Book", form), booking]
    });
    project.test_has(&["\nprezzoperiodo1p:", "compute=to: now +"]);
}

#[test]
fn a_choice_is_sent_as_recorded_wherever_it_stands_in_its_list() {
    replays(|draw| {
        let mut options = ["<option value='UTF8'>", "<option value='LATIN1'>"];
        options.rotate_left(draw.pick(0, 1));
        let form = format!("<select name='encoding'>{}</select>", options.concat());
        vec![
            page("POST /start", "New", &form),
            call("POST /make", 204).sending(FORM, "encoding=UTF8"),
        ]
    });
}

#[test]
fn a_link_is_followed_though_its_code_is_only_later_called_a_secret() {
    replays(|draw| {
        let code = draw.pick("ldw6eizw", "gnu9ok83");
        vec![
            page("GET /", "Games", &format!("<a href='/games/{code}'>Open</a>")),
            page(&format!("GET /games/{code}"), "Game", &format!("<h2>session '{code}'</h2>")),
        ]
    })
    .test_has(&["/games/{{"]);
}

#[test]
fn an_id_is_named_after_its_record_and_not_after_the_verb_before_it() {
    let project = replays(|draw| {
        let path = format!("/products/edit/{}", draw.hex("id", 24));
        let made = call("POST /products/insert", 302).answered_with("Location", &path);
        vec![made, call(&format!("GET {path}"), 204)]
    });
    project.test_has(&["/products/edit/{{product_id}}"]);
}

#[test]
fn no_variable_is_named_after_a_placeholder() {
    let project = replays(|draw| {
        let (token, pk) = (draw.token("link"), draw.hex("pk", 12));
        let link = format!("/invitations/accept/{token}");
        vec![
            page("GET /", "Start", &format!("<a href='{link}'>Accept</a>")),
            page(&format!("GET {link}"), "Plant", &format!("<a data-pk='{pk}'>Delete</a>")),
            call(&format!("DELETE /plants?pks={pk}"), 204),
        ]
    });
    assert!(!project.read(TEST).contains("redacted_"), "{}", project.read(TEST));
}

#[test]
fn equal_ids_of_two_kinds_stay_apart_behind_one_verb() {
    let project = replays(|draw| {
        let (author, book) = draw.pick((1, 1), (4, 9));
        let link = |kind: &str, id| format!("<a title='View' href='/{kind}/details/{id}'>View</a>");
        vec![
            page("GET /author/list", "Authors", &link("author", author)),
            page("GET /book/list", "Books", &link("book", book)),
            page(&format!("GET /book/details/{book}"), "Book", ""),
            page(&format!("GET /author/details/{author}"), "Author", ""),
        ]
    });
    project.test_has(&["/book/details/{{book_id}}"]);
}

#[test]
fn a_version_after_a_slash_is_no_id() {
    let project = replays(|_| {
        let field = "<form><input name='agent' value='Mozilla/5.0 Chrome/87.0'></form>";
        vec![
            page("GET /settings", "Settings", field),
            call("POST /settings", 204).sending(FORM, "agent=Mozilla%2F5.0%20Chrome%2F87.0"),
        ]
    });
    assert!(!project.read(super::TEST).contains("/{{"), "{}", project.read(super::TEST));
}

#[test]
fn a_token_in_a_script_loses_the_backslashes_of_its_escapes() {
    replays(|draw| {
        let token = draw.hex("token", 40);
        let script = format!(r#"<script>user.set({{"csrfToken":"{token}+\\"}});</script>"#);
        vec![
            page("GET /edit", "Edit", &script),
            call("POST /save", 204).sending(FORM, format!("token={token}%2B%5C")),
        ]
    });
}
