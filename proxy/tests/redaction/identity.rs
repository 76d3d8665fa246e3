//! What a placeholder remembers.

use entroping_proxy::redact::Rules;
use entroping_proxy::{Category, Placeholder, Redactor, Shape};

use crate::support::*;

#[test]
fn one_secret_has_one_tag_in_every_spelling() {
    let mut redactor = redactor();
    let issued = redactor.store(answering(message(JSON, r#"{"token":"1\/S3CRET+k x"}"#)));
    let tag = placeholders(response_text(&issued))[0].tag;
    for capture in [
        get("/a?t=1%2FS3CRET%2Bk+x"),
        get("/a/1%2FS3CRET+k%20x"),
        sending(headers(&["Authorization: Bearer 1/S3CRET+k x"])),
        sending(headers(&["Authorization: Basic YWRhOjEvUzNDUkVUK2sgeA=="])),
        sending(headers(&["Cookie: t=1%2FS3CRET%2Bk%20x"])),
        sending(headers(&["X-Token: 1%2FS3CRET%2Bk%20x"])),
        sending(message("text/xml", "<a>1&#47;S3CRET+k x</a>")),
    ] {
        let exchange = redactor.store(capture);
        let everything = format!("{exchange:?}");
        assert_eq!(
            placeholders(&everything).iter().map(|own| own.tag).collect::<Vec<_>>(),
            [tag],
            "{everything}"
        );
        assert_hides(&exchange, "S3CRET");
    }
}

#[test]
fn tags_differ_between_secrets_and_between_sessions() {
    let tags = || {
        let exchange =
            redactor().store(answering(message(JSON, r#"{"token":"first","secret":"second"}"#)));
        placeholders(response_text(&exchange)).iter().map(|own| own.tag).collect::<Vec<_>>()
    };
    let (one, other) = (tags(), tags());
    assert_ne!(one[0], one[1]);
    assert_ne!(one[0], other[0]);
}

#[test]
fn json_stays_valid_and_remembers_numbers() {
    let body = r#"{"pin":4821,"inner":"{\"cvv\":123}","paid_with":4111111111111111}"#;
    let exchange = redactor().store(answering(message(JSON, body)));
    let outer: serde_json::Value = serde_json::from_str(response_text(&exchange)).unwrap();
    let inner: serde_json::Value = serde_json::from_str(outer["inner"].as_str().unwrap()).unwrap();
    for (value, digits) in [(&outer["pin"], 4), (&inner["cvv"], 3), (&outer["paid_with"], 16)] {
        let placeholder = Placeholder::whole(value.as_str().unwrap()).unwrap();
        assert_eq!((placeholder.number, placeholder.shape), (true, Shape::Digits(digits)));
    }
}

#[test]
fn a_secret_that_is_itself_json_leaves_other_json_valid() {
    let response = message(JSON, r#"{"cart":{"sku":"A-100-oak","count":2}}"#);
    let request = headers(&[r#"Cookie: session={"sku":"A-100-oak","count":2}"#]);
    let exchange = redactor().store(capture("/", request, response));
    assert_eq!(response_text(&exchange), r#"{"cart":{"sku":"A-100-oak","count":2}}"#);
    assert_eq!(stored(JSON, "4111111111111111"), "\"#\"");
}

#[test]
fn basic_credentials_are_stored_decoded() {
    let stored = |header| {
        outline(redactor().store(sending(headers(&[header]))).content.request.headers.as_text())
    };
    assert_eq!(stored("Authorization: Basic YWRhOmh1bnRlcjI="), "Authorization:Basic ada:#\n");
    assert_eq!(stored("Authorization: Basic a2V5LW9ubHk6"), "Authorization:Basic #:\n");
}

#[test]
fn env_secrets_carry_their_variable_and_other_variables_stay() {
    let env = [("partner_secret", PHRASE), ("password", "admin"), ("region", "eu-west-1")];
    let mut redactor = Redactor::new(Rules {
        env: env.map(|(name, value)| (name.into(), value.into())).into(),
        ..Rules::default()
    });
    let exchange = redactor.store(get(&format!("/admin/eu-west-1/{PHRASE}?pass=admin")));
    assert_eq!(outline(&exchange.call.url), "http://shop.test/admin/eu-west-1/#?pass=#");
    let variables: Vec<_> =
        placeholders(&exchange.call.url).iter().map(|own| own.variable).collect();
    assert_eq!(variables, [Some("partner_secret"), Some("password")]);
}

#[test]
fn a_password_does_not_show_its_length() {
    let exchange = redactor().store(get(&format!("/?password={OPAQUE}")));
    let placeholder = placeholders(&exchange.call.url)[0];
    assert_eq!((placeholder.category, placeholder.shape), (Category::Password, Shape::Text));
}

#[test]
fn text_that_looks_like_a_placeholder_stays_text() {
    let forged = "~REDACTED.token.text.0123456789ab~";
    let body = format!(r#"["{forged}","~REDACTED.~","\u007e{}"]"#, &forged[1..]);
    let exchange = redactor().store(answering(message(JSON, body)));
    let strings: Vec<String> = serde_json::from_str(response_text(&exchange)).unwrap();
    assert_eq!(
        strings.iter().map(|text| outline(text)).collect::<Vec<_>>(),
        [forged, "~REDACTED.~", forged]
    );
}

#[test]
fn messages_are_masked_by_the_same_rules() {
    let mut redactor = redactor();
    redactor.learn("Set-Cookie", &format!("sid={OPAQUE}; Path=/"));
    redactor.learn("order_id", "order-20310409");
    let masked = redactor.mask(&format!("actual: <{OPAQUE}> order-20310409 at /a?token=abc"));
    assert_eq!(masked, "actual: <[REDACTED]> order-20310409 at /a?token=[REDACTED]");
}

#[test]
fn a_secret_is_counted_as_what_its_place_calls_it() {
    let mut redactor = redactor();
    redactor.store(answering(message(JSON, format!(r#"{{"token":"{OPAQUE}"}}"#))));
    let sent = redactor.store(sending(headers(&[&format!("Authorization: Bearer {OPAQUE}")])));
    let categories: Vec<_> = sent.call.redactions.iter().map(|tally| tally.category).collect();
    assert_eq!(categories, [Category::Authorization]);
}
