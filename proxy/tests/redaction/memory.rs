//! Secrets that only the rest of the session gives away.

use entroping_proxy::redact::Rules;
use entroping_proxy::{RawMessage, Redactor};

use crate::support::*;

#[test]
fn a_secret_goes_from_every_place_in_its_exchange() {
    let response = message(JSON, format!(r#"{{"note":"x{PHRASE}y","secret":"{PHRASE}"}}"#));
    assert_hides(
        &redactor().store(capture(&format!("/a/{PHRASE}"), RawMessage::default(), response)),
        PHRASE,
    );
}

#[test]
fn short_and_common_secrets_do_not_spoil_ordinary_text() {
    let mut redactor = redactor();
    redactor.store(capture(
        "/?password=password&pin=1234&pwd=hunter2",
        headers(&["Cookie: tz=Europe/Berlin"]),
        RawMessage::default(),
    ));
    let exchange = redactor.store(get("/password/1234/Europe/Berlin/hunter22/hunter2"));
    assert_eq!(
        outline(&exchange.call.url),
        "http://shop.test/password/1234/Europe/Berlin/hunter22/#"
    );
}

#[test]
fn the_answer_to_a_credential_gives_up_its_new_opaque_values() {
    let login = |content_type, answer: &str| {
        let request = message(JSON, r#"{"password":"hunter2","device":"5c1d8e7a90b2f4633a7e"}"#);
        let answer = message(content_type, answer.replace('#', OPAQUE));
        outline(response_text(&redactor().store(capture("/", request, answer))))
    };
    for answer in [
        r##"{"result":"#"}"##,
        r##"{"id":"#","seen":"5c1d8e7a90b2f4633a7e","user_id":"77aa01bc23de45f6a7b8"}"##,
    ] {
        assert_eq!(login(JSON, answer), answer);
    }
    assert_eq!(login("text/plain", "OK #\n"), "OK #\n");
    assert_eq!(login("text/xml", "<r><ref>#</ref></r>"), "<r><ref>#</ref></r>");
}

#[test]
fn hindsight_names_the_exchanges_and_scrubs_them() {
    let mut redactor = redactor();
    redactor.store(get("/first"));
    let mut earlier = redactor
        .store(answering(message(JSON, format!(r#"{{"a":"{OPAQUE}","b":"line\n{OPAQUE}"}}"#))));
    let mut used = redactor.store(get(&format!("/feeds/{OPAQUE}")));
    let recorded = redactor.redact(sending(headers(&[&format!("X-Api-Key: {OPAQUE}")])));

    let [notice] = &recorded.hindsight[..] else { panic!("one notice was expected") };
    assert_eq!(notice.exchanges(), 1..=2);
    assert!(scrub(&recorded, &mut earlier) && scrub(&recorded, &mut used));
    assert_eq!(outline(response_text(&earlier)), r##"{"a":"#","b":"line\n#"}"##);
    assert_eq!(
        placeholders(&used.call.url)[0].tag,
        placeholders(recorded.exchange.content.request.headers.as_text())[0].tag
    );
    assert!(!scrub(&recorded, &mut earlier));
}

#[test]
fn the_least_recently_seen_secret_is_forgotten_first() {
    let mut redactor = redactor();
    redactor.store(get(&format!("/?token={OPAQUE}&secret={PHRASE}")));
    for batch in 0..40 {
        let tokens: Vec<_> =
            (0..1000).map(|number| format!("tok-{batch}-{number}-for-one-use")).collect();
        redactor
            .store(answering(message(JSON, serde_json::json!({ "token": tokens }).to_string())));
        assert_hides(&redactor.store(get(&format!("/{PHRASE}"))), PHRASE);
    }
    let exchange = redactor.store(get(&format!("/{OPAQUE}/tok-39-5-for-one-use")));
    assert_eq!(outline(&exchange.call.url), format!("http://shop.test/{OPAQUE}/#"));
}

#[test]
fn hindsight_reaches_a_secret_made_of_short_words() {
    let mut redactor = redactor();
    let mut earlier = redactor.store(get("/hooks/sesame.Opens-theDoor"));
    let recorded = redactor.redact(sending(headers(&["X-Api-Key: sesame.Opens-theDoor"])));
    scrub(&recorded, &mut earlier);
    assert_eq!(outline(&earlier.call.url), "http://shop.test/hooks/#");
}

#[test]
fn a_secret_that_repeats_itself_is_found_once_for_each_copy() {
    let secret = "ab-".repeat(1000);
    let body = format!(r#"{{"password":"{secret}","note":"{}"}}"#, secret.repeat(3));
    assert_eq!(stored(JSON, &body), r####"{"password":"#","note":"###"}"####);
}

#[test]
fn a_known_password_with_no_name_makes_a_request_a_login() {
    let env = vec![("password".into(), PHRASE.into())];
    let mut redactor = Redactor::new(Rules { env, ..Rules::default() });
    let request = message(JSON, format!(r#"{{"method":"login","params":["ada","{PHRASE}"]}}"#));
    let answer = message(JSON, format!(r#"{{"result":[true,"{OPAQUE}"]}}"#));
    assert_hides(&redactor.store(capture("/rpc", request, answer)), OPAQUE);
}

#[test]
fn an_address_that_was_hidden_once_does_not_spoil_urls() {
    let mut redactor = redactor();
    let table = "<table><tr><td>authenticator<td>htpasswd<tr><td>source_ip<td>10.20.30.40</table>";
    let hidden = redactor.store(answering(message("text/html", table)));
    assert_hides(&hidden, "10.20.30.40");
    let exchange = redactor.store(get("/login?next=http://10.20.30.40/stats"));
    assert_eq!(exchange.call.url, "http://shop.test/login?next=http://10.20.30.40/stats");
}
