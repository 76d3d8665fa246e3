//! Values that no name of their own gives away, and public values under names that sound secret.
//! In each template `§` stands for the secret, and the stored text must differ in nothing else.

use entroping_proxy::{Exchange, Piece, RawMessage, pieces};

use crate::support::*;

/// Like a password, but not so strong that it is hidden for its looks alone.
const PASSWORD: &str = "Walnut2031tree";
const TOKEN: &str = "Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3Fy5Gc0Ja";
const UUID: &str = "3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c";
const TEXT: &str = "text/plain";
const HTML: &str = "text/html";
const XML: &str = "text/xml";

type Body = (&'static str, &'static str);
const NONE: Body = ("", "");

fn marked(text: &str) -> String {
    pieces(text).map(|piece| if let Piece::Text(text) = piece { text } else { "§" }).collect()
}

fn texts(exchange: &Exchange) -> [String; 3] {
    let bodies = [&exchange.content.request, &exchange.content.response]
        .map(|it| it.body.text().unwrap_or_default());
    [&exchange.call.url["http://shop.test".len()..], bodies[0], bodies[1]].map(marked)
}

/// Each call is a route, a request and a response. Redacting the result again must change nothing.
#[track_caller]
fn check_calls(secret: &str, calls: &[(&str, Body, Body)]) {
    let mut wrong = Vec::new();
    for (route, request, response) in calls {
        let [sent, answer] =
            [request, response].map(|(kind, body)| message(kind, body.replace('§', secret)));
        let stored = redactor().store(capture(&route.replace('§', secret), sent, answer));
        if texts(&stored) != [*route, request.1, response.1] || !stored.call.doubts.is_empty() {
            wrong.push(format!("{:?}", texts(&stored)));
        } else if *redactor().redact_again(stored.clone()).exchange != stored {
            wrong.push(format!("changed when redacted again: {:?}", texts(&stored)));
        }
    }
    assert!(wrong.is_empty(), "with {secret}:\n{}", wrong.join("\n"));
}

#[track_caller]
fn check(kind: &'static str, secret: &str, answers: &[&'static str]) {
    check_calls(
        secret,
        &answers.iter().map(|&answer| ("/", NONE, (kind, answer))).collect::<Vec<_>>(),
    );
}

#[test]
fn random_words_in_free_text_are_hidden() {
    check(TEXT, TOKEN, &["§", "OK §\n", "granted: §.", "1|#||4|32|hiddenField|next|§|"]);
    check(TEXT, OPAQUE, &["§\n", "use § now"]);
    check(
        TEXT,
        "/wEPDwUKLTk5+MjU2Nzg3Ng9kFgICAw9/kFgI4Zq7Xw==",
        &["46|hiddenField|__VIEWSTATE|§|8|x|"],
    );
    check(JSON, TOKEN, &[r#"{"note":"paste § into the box"}"#]);
    check(
        JSON,
        "kwzrtbnpq4821!xy",
        &[r#"{"remark":"§"}"#, r#"{"log":"connecting as shop § failed"}"#],
    );
    check(
        TEXT,
        "kwzrtbnpq4821!xy",
        &["db.test:5432:shop:app:§\n", "net use Z: \\\\files § /user:ada"],
    );
}

#[test]
fn ids_and_hashes_in_free_text_stay() {
    check(
        TEXT,
        "",
        &[
            "commit 9f2c47d1e8b35a60c4f7192d8e6b03a5c4f7192d\nAuthor: Ada",
            "9f2c47d1e8b35a60c4f7192d8e6b03a5  release.tar.gz\n",
            "Created 3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c for cus_NffrFeUfNV2Hib3kq9",
            "build_info{revision=\"9f2c47d1e8b35a60c4f7192d8e6b03a5\"} 1\n",
            "request id: Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3 on web-7d4b9c8f6d-x2x9z",
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIZq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3Fy5Gc0Ja laptop",
            "-----BEGIN CERTIFICATE-----\nMIIBZq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3Fy5Gc0Ja\n-----END CERTIFICATE-----\n",
            "GET https://cdn.test/assets/9f2c47d1e8b35a60c4f7192d8e6b03a5/app.js 200",
            "=Sheet1!A2 in group/project!1234, at shop.Cart$Line2.add, ctl00$Main$btnGo",
        ],
    );
}

#[test]
fn the_words_before_a_value_name_it() {
    check(
        TEXT,
        PASSWORD,
        &[
            "Your temporary password is §. Change it soon.",
            "The password for ada is: §",
            "Ihr neues Passwort lautet §",
            "Mot de passe : §",
            "您的初始密码是§，请尽快修改",
            "machine ftp.test login ada password §\n",
            "requirepass §\nmaxmemory 2gb\n",
            "snmp-server community § RO",
            "CREATE USER app IDENTIFIED BY '§';",
            "{user,\"ada\"},{password,\"§\"}",
            "a:1:{s:8:\"password\";s:14:\"§\";}",
            "object(User) { [\"password\":protected]=> string(14) \"§\"",
            "Login { user: \"ada\", password: Some(\"§\") }",
            "env:\n- name: DB_PASSWORD\n  value: §\n- name: DB_HOST\n  value: Primary2db\n",
        ],
    );
    check(
        TEXT,
        "482913",
        &["Your verification code is §.", "§ is your login code", "Your code: §", "PIN §"],
    );
    check(TEXT, "a1b2c3-d4e5f6", &["Your recovery codes:\n1. §\n2. §\n"]);
    check(
        HTML,
        PASSWORD,
        &[
            "<p><b>Password:</b> §</p>",
            "<dl><dt>Admin password</dt><dd><code>§</code></dd><dt>Host</dt><dd>Primary2db</dd></dl>",
            r#"<label>API key</label><input readonly value="§">"#,
            "<h2>Backup codes</h2><p>Keep them safe.</p><ul><li>§</li></ul><h2>Rooms</h2><p>Hall2031b</p>",
        ],
    );
    check(
        TEXT,
        "",
        &["Password changed for user jdoe1985 at 1700000000", "Invalid token for order AB12cd34ef"],
    );
}

#[test]
fn a_flag_names_its_argument() {
    check(
        TEXT,
        "swordfish",
        &["dump --password § --host db", "curl -u ada:§ https://a.test/", "x --api-key '§'"],
    );
    check(TEXT, PASSWORD, &["mysql -uroot -p§ shop", "sshpass -p § ssh db", "redis-cli -a § ping"]);
    check(
        JSON,
        PASSWORD,
        &[r#"{"args":["--user","Primary2db","--password","§"]}"#, r#"["AUTH","§"]"#],
    );
    check(TEXT, "", &["mkdir -p build/out2 && docker run -p 8080:80 --token-file /run/token"]);
}

#[test]
fn a_heading_names_its_column() {
    check(
        JSON,
        PASSWORD,
        &[
            r#"{"columns":["host","password"],"rows":[["Primary2db","§"],["b","§"]]}"#,
            r#"{"fields":[{"name":"host"},{"name":"secret"}],"data":[["Primary2db","§"]]}"#,
            r#"{"values":[["Host","Password"],["Primary2db","§"]]}"#,
        ],
    );
    check(
        TEXT,
        PASSWORD,
        &[
            "INSERT INTO users (host, `password`, n) VALUES ('Primary2db', MD5('§'), 1), ('b', '§', 2);",
            "+----+----------+\n| id | password |\n+----+----------+\n| 1  | § |\n",
            "login;passwort\nada;§\n",
        ],
    );
    check(
        HTML,
        PASSWORD,
        &[
            "<table><tr><th>Host</th><th>Password</th></tr><tr><td>Primary2db</td><td><tt>§</tt></td></tr></table>",
        ],
    );
}

#[test]
fn a_sibling_marks_a_value_in_either_order() {
    check(
        JSON,
        PASSWORD,
        &[
            r#"{"data":{"db":"§"},"kind":"Secret"}"#,
            r#"{"kind":"Secret","stringData":{"db":"§"}}"#,
            r#"[{"value":"§","sensitive":true},{"value":"Primary2db","sensitive":false}]"#,
            r#"{"isSecret":true,"value":"§"}"#,
            r#"{"Type":"SecureString","Value":"§"}"#,
        ],
    );
    check(
        JSON,
        TOKEN,
        &[r#"{"keys":[{"d":"§","n":"Nk1Hs8Dm3Fy5Gc0JaZq7Xw2Lp9Rt4Vb6","kty":"RSA"}]}"#],
    );
    check(XML, PASSWORD, &[r#"<variable name="db" secure="true"><value>§</value></variable>"#]);
    check("application/yaml", "V2FsbnV0MjAzMQ==", &["kind: Secret\ndata:\n  db: §\n"]);
}

#[test]
fn the_route_or_the_method_names_a_value() {
    check_calls(
        PASSWORD,
        &[
            (
                "/v1/secret/data/shop",
                NONE,
                (JSON, r#"{"request_id":"Hall2031b","data":{"data":{"db":"§"}}}"#),
            ),
            ("/secrets/db", (JSON, r#"{"value":"§"}"#), NONE),
            ("/users/7/password", NONE, (TEXT, "§\n")),
            ("/rpc", (JSON, r#"{"params":["ada","§"],"method":"user.setPassword"}"#), NONE),
            (
                "/",
                (XML, "<s:Envelope><s:Body><GetPassword/></s:Body></s:Envelope>"),
                (XML, "<r><return>§</return></r>"),
            ),
        ],
    );
    check_calls("482913", &[("/mfa/verify", (JSON, r#"{"code":"§"}"#), NONE)]);
}

#[test]
fn a_call_that_logs_in_has_a_password_somewhere() {
    check_calls(
        PASSWORD,
        &[
            ("/login", (FORM, "a=ada&b=§&lang=en-GB"), NONE),
            ("/cgi/logon.asp?u=ada&x=§", NONE, NONE),
            (
                "/",
                (
                    XML,
                    "<methodCall><methodName>wiki.login</methodName><params><param><value>§</value></param></params></methodCall>",
                ),
                NONE,
            ),
            ("/gwt", (TEXT, "7|0|6|shop.Service|login|ada|§|1|2|"), NONE),
            ("/login", (JSON, r#"{"password":"§","device":"Pixel8Pro128"}"#), NONE),
            ("/orders", (JSON, r#"{"user":"ada","voucher":"Spring2031sale"}"#), NONE),
        ],
    );
    let request = message(FORM, format!("user=ada&k2={PASSWORD}"));
    let response = headers(&[&format!("Set-Cookie: s={TOKEN}")]);
    assert_hides(&redactor().store(capture("/go", request, response)), PASSWORD);
}

#[test]
fn a_link_that_works_for_its_holder_loses_its_token() {
    check(
        JSON,
        TOKEN,
        &[
            r#"{"a":"https://shop.test/account/confirm/§"}"#,
            r#"{"a":"/invitations/7/§?lang=en"}"#,
            r#"{"a":"https://hooks.chat.test/t/§"}"#,
            r#"{"reset_url":"https://shop.test/r/§"}"#,
            r#"{"a":"https://shop.test/unsubscribe?u=§&list=2"}"#,
        ],
    );
    check(HTML, TOKEN, &[r#"<a href="/users/activate/§/">Activate</a>"#]);
    check(
        JSON,
        "",
        &[
            r#"{"url":"https://shop.test/webhooks/3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c"}"#,
            r#"{"id":"Zq7Xw2Lp9Rt4Vb6Nk1Hs","self":"/invitations/Zq7Xw2Lp9Rt4Vb6Nk1Hs"}"#,
        ],
    );
}

#[test]
fn a_random_field_or_parameter_that_comes_back_is_hidden_under_one_tag() {
    for (page, value) in [
        (r#"<input type="hidden" name="x9" value="§">"#, "5e0c9a71d3"),
        (r#"<input type="hidden" name="flow" value="§">"#, UUID),
        (r#"<a href="/do?a=1&amp;x9=§">Delete</a>"#, TOKEN),
    ] {
        let mut redactor = redactor();
        let mut offered = redactor.store(answering(message(HTML, page.replace('§', value))));
        let returned = redactor.redact(sending(message(FORM, format!("x9={value}"))));
        scrub(&returned, &mut offered);
        assert_eq!(marked(response_text(&offered)), page);
        let sent = placeholders(returned.exchange.content.request.body.text().unwrap());
        assert_eq!(sent[0].tag, placeholders(response_text(&offered))[0].tag);
    }
    let mut redactor = redactor();
    let page = format!(
        r#"<a href="/?after={TOKEN}&item={UUID}"></a><input type=hidden name=post_id value={OPAQUE}>"#
    );
    assert_eq!(response_text(&redactor.store(answering(message(HTML, &page)))), page);
    let target = format!("/?after={TOKEN}&item={UUID}&post_id={OPAQUE}");
    assert!(redactor.store(get(&target)).call.url.ends_with(&target));
}

#[test]
fn a_cookie_is_hidden_under_its_tag_wherever_it_is_repeated() {
    for value in ["qzkvhwxpjtrm", "s%3AZq7Xw2Lp9Rt4.Vb6Nk1%2FHs8Dm3"] {
        let request = headers(&[&format!("Cookie: visit={value}; theme=darkblue")]);
        let body =
            format!(r#"{{"cookie":"visit={value}; Path=/","seen":"{value}","theme":"darkblue"}}"#);
        let stored = redactor().store(capture("/", request, message(JSON, body)));
        assert_eq!(
            texts(&stored)[2],
            r#"{"cookie":"visit=§; Path=/","seen":"§","theme":"darkblue"}"#
        );
        let tag = placeholders(stored.content.request.headers.as_text())[0].tag;
        assert!(placeholders(response_text(&stored)).iter().all(|own| own.tag == tag));
    }
}

#[test]
fn a_secret_is_hidden_to_its_end() {
    check(
        JSON,
        "Zq7Xw2/Lp9Rt4+Vb6Nk1=",
        &[r#"{"a":"Endpoint=sb://bus.test/;SharedAccessKey=§;Entity=q"}"#],
    );
    check(JSON, "a;b c}}d", &[r#"{"a":"Server=db;Pwd={§};Uid=ada"}"#]);
    check(JSON, "wal)nut,tr&ee", &[r#"{"a":"host=db password=§ port=1"}"#]);
    check(JSON, "wal#nut/tree", &[r#"{"a":"postgres://app:§@db.test/shop"}"#]);
    check(
        JSON,
        PASSWORD,
        &[r#"{"a":"jdbc:oracle:thin:app/§@db.test:1521:X"}"#, r#"{"a":"app:§@tcp(db:3306)/shop"}"#],
    );
    check(TEXT, "{SSHA}Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3", &["userPassword: §\n"]);
}

#[test]
fn hashes_of_passwords_and_numbers_with_check_digits_are_known_by_shape() {
    for secret in [
        "$6$Zq7Xw2Lp$9Rt4Vb6Nk1Hs8Dm3Fy5Gc0Ja",
        "$apr1$Zq7Xw2Lp$9Rt4Vb6Nk1Hs8Dm3Fy5Gc0",
        "*9F2C47D1E8B35A60C4F7192D8E6B03A5C4F7192D",
        "acme_live_Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3",
        "DE89370400440532013000",
        "GB29 NWBK 6016 1331 9268 19",
        "529.982.247-25",
        "11010519491231002X",
    ] {
        check(JSON, secret, &[r#"{"a":"§"}"#]);
    }
    check(
        JSON,
        "",
        &[r#"["DE89370400440532013001","529.982.247-26","pk_live_Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3"]"#],
    );
}

#[test]
fn what_is_public_stays() {
    check(
        JSON,
        "",
        &[
            r#"{"password":["doit contenir au moins 8 caractères","ist zu kurz","密码不能为空"]}"#,
            r#"{"jsonwebtoken":"^9.0.2","make-password":"1.7.1","password":"Συνθηματικό"}"#,
            r#"{"credentialsId":"3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c","secret":"**Unchanged**"}"#,
            r#"{"txt":"v=DKIM1; p=Zq7Xw2Lp9Rt4Vb6Nk1Hs8Dm3Fy5Gc0Ja","a":"/?keys=temperature,humidity"}"#,
            r#"{"cvv":"Unchecked"}"#,
            r#"{"password":"Passwort","forgotPassword":"Forgot your password?"}"#,
            r#"{"card_number":"************4242","api_key":"sk-…9f2c","secret":"[FILTERED]"}"#,
            r#"{"password":"${DB_PASSWORD}","token":"<your token>","secret":"/run/secrets/db"}"#,
            r#"{"password":{"minLength":14,"rule":"upper-lower-digit"},"pin":{"lat":59.91387}}"#,
        ],
    );
    check(JSON, "correct horse battery staple", &[r#"{"password":"§"}"#]);
    check_calls("", &[("/locales/it.json", NONE, (JSON, r#"{"password":"obbligatorio"}"#))]);
    check_calls("", &[("/passwd", NONE, (HTML, "<p>ABCDE0204W Your password has expired.</p>"))]);
    check_calls("$ECRET", &[("/", (FORM, "password=§"), NONE)]);
    let sign_up = r#"{"id":"9f2c47d1e8b35a60c4f7192d8e6b03a5","team":"3f2b8c1e-9a4d-4e7f-b6c5-0d1e2f3a4b5c"}"#;
    let request = (JSON, r#"{"password":"§"}"#);
    check_calls(PASSWORD, &[("/users", request, (JSON, sign_up))]);
    let login = message(JSON, format!(r#"{{"id":"{UUID}","token":"{TOKEN}"}}"#));
    let stored = redactor().store(capture("/login", message(FORM, "password=hunter2"), login));
    assert!(response_text(&stored).contains(UUID));
}

#[test]
fn a_random_value_in_a_header_of_the_client_s_own_is_hidden() {
    let request = headers(&[&format!("X-Partner: {TOKEN}"), &format!("X-Tenant: {UUID}")]);
    let stored = redactor().store(capture("/", request, RawMessage::default()));
    assert_eq!(
        marked(stored.content.request.headers.as_text()),
        format!("X-Partner:§\nX-Tenant:{UUID}\n")
    );
}

#[test]
fn weaker_signs_count_where_the_value_is_random() {
    check(TEXT, "Kq7xW2lP9rtV", &["You need it to sign in. It is:\n\n  §\n"]);
    check(JSON, "Kq7xW2lP9rtV", &[r#"{"radkey":"§"}"#, r#"{"a":"/AUTH/§"}"#]);
    check(
        JSON,
        TOKEN,
        &[
            r#"{"thing":"§","file_id":"Nk1Hs8Dm3Fy5Gc0JaZq7Xw2Lp9Rt4Vb6"}"#,
            r#"{"TokInfo":"§"}"#,
            r#"{"a":"https://a.test/feeds/§.ics"}"#,
            r#"{"a":"/trip/feed/§.xml"}"#,
        ],
    );
    check(JSON, "4821193400112", &[r#"{"kind":{"display":"National ID"},"identifier":"§"}"#]);
    check(
        XML,
        PASSWORD,
        &[r#"<a n="adminPassword">§</a>"#, "<row><c>DB_PASSWORD</c><c>§</c></row>"],
    );
    check(TEXT, "kwzrtbnpq4821!xy", &["<?php\nconnect('db','app','§');"]);
    check("text/javascript", "kwzrtbnpq4821!xy", &["connect('db','app','§');"]);
    check(
        JSON,
        "",
        &[r#"{"_key":"Zq7Xw2Lp9Rt4Vb6N","_id":"orders/Zq7Xw2Lp9Rt4Vb6N","password":"${DB:}"}"#],
    );
    check(JSON, PASSWORD, &[r#"{"n":"P9999_PASSWORD","v":"§"}"#]);
    check(XML, "078051120", &["<National_ID_Data><ID>§</ID></National_ID_Data>"]);
    check_calls(OPAQUE, &[("/login", (FORM, "ck=§&user=ada"), NONE)]);
    check(
        JSON,
        "",
        &[
            r#"{"key":"v3-deps-9f2c47d1e8b35a60c4f7","password":"${file:/run/db:password}","secret":"$encrypted$"}"#,
        ],
    );
    check(TEXT, "", &["k=rsa; p=MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQZq7Xw2Lp9Rt4Vb6Nk1Hs"]);
    check(TEXT, PHRASE, &["option key '§'\nCiphers aes256-gcm@openssh.com\n"]);
    check(
        JSON,
        "",
        &[r#"{"from_secret":"registry_push","krbpasswordexpiration":"20310709174512Z"}"#],
    );
    check(
        JSON,
        "078051120",
        &[
            r#"{"document":"§","documentType":"CPF"}"#,
            r#"{"VMPIN":"§"}"#,
            r#"{"system":"urn:us-ssn","value":"§"}"#,
        ],
    );
    check(JSON, OPAQUE, &[r#"{"sessionName":"§"}"#, r#"{"a":"https://maker.test/with/key/§"}"#]);
    check(JSON, &format!("seed://{OPAQUE}"), &[r#"{"key":"§"}"#]);
    check(JSON, &format!("app:ada@realm:{TOKEN}"), &[r#"{"ticket":"§"}"#]);
    check(JSON, &format!("pbkdf2-{OPAQUE},{OPAQUE},10"), &[r#"{"root":"-§"}"#]);
    check_calls(
        TOKEN,
        &[
            ("/api/§/lights", NONE, NONE),
            ("/feed?k=§", NONE, NONE),
            ("/send?api_id=§", NONE, NONE),
            ("/", (JSON, r#"{"jsonrpc":"2.0","method":"list","params":["§",7]}"#), NONE),
        ],
    );
    check_calls(
        PASSWORD,
        &[("/query?u=ada&p=§", NONE, NONE), ("/list?p=Walnut2031tree", NONE, NONE)],
    );
    check(
        JSON,
        "",
        &[r#"{"id":"9f2c47d1e8b35a60c4f7","key":"9f2c47d1e8b35a60c4f7","sid":"1924992000.18342"}"#],
    );
}

#[test]
fn the_authority_and_the_plain_path_of_a_url_stay() {
    let id = "5bdb8746e577998fa1e035f17188701294c8c4d9";
    for origin in ["http://127.0.0.1:41873", "http://[::1]:8080", "https://shop.test/Desk"] {
        let url = format!("{origin}/tktview/{id}");
        let mut answer = headers(&[&format!("Location: {url}"), "Content-Type: text/html"]);
        answer.body = message(HTML, format!("<html><p>Redirect to Location: {url}\n</p>")).body;
        let stored = redactor().store(answering(answer));
        assert!(stored.call.redactions.is_empty(), "{stored:?}");
    }
    for path in [format!("see /Ticket/View/{id}"), format!("see shop.example/tktview/{id}")] {
        assert_eq!(stored(TEXT, &path), path);
    }
    check(TEXT, OPAQUE, &["see shop.example/reset/§"]);
    check(TEXT, TOKEN, &["see http://shop.test:8080/d/§/edit", "see https://shop.test/d/§"]);
}

#[test]
fn a_private_feed_loses_its_token() {
    check(
        HTML,
        "9f2c47d1e8b35a60",
        &[
            r#"<link href="/NoAuth/rss/root/§/?Query=Owner">"#,
            r#"<a href="http://desk.test:8080/NoAuth/iCal/root/§/Open">iCal</a>"#,
            r#"<a href="/u/§/calendar.atom">News</a>"#,
            r#"<a href="/feed/9f2c47d1e8b35a60c4f7192d">An entry</a>"#,
        ],
    );
}

#[test]
fn a_value_beside_a_secret_of_the_same_make_is_one_too() {
    let pair = format!(r#"{{"HashKey":"{OPAQUE}","Vector":"{}"}}"#, OPAQUE.replace('9', "1"));
    assert_eq!(stored(JSON, &pair), r##"{"HashKey":"#","Vector":"#"}"##);
}

#[test]
fn a_call_that_makes_a_token_returns_it_under_some_name() {
    let (request, made) = ((JSON, r#"{"name":"ci"}"#), (JSON, r#"{"id":4,"sha1":"§"}"#));
    let listed = (JSON, r#"[{"sha1":"9f2c47d1e8b35a60c4f7192d8e6b03a5"}]"#);
    check_calls(OPAQUE, &[("/tokens", request, made), ("/tokens", NONE, listed)]);
}

#[test]
fn a_sentence_does_not_make_an_id_of_what_follows_it() {
    check(HTML, PASSWORD, &["<h2>Backup codes</h2><p>Keep them off your device.</p><li>§</li>"]);
}

#[test]
fn words_in_a_header_that_is_named_as_a_hash_are_hidden() {
    assert_hides(&redactor().store(sending(headers(&[&format!("Verif-Hash: {PHRASE}")]))), PHRASE);
}

#[test]
fn what_a_script_says_of_itself_in_a_url_is_no_secret() {
    let page = (HTML, r#"<script>start({"request_token":"§"})</script>"#);
    check_calls(
        TOKEN,
        &[
            ("/?_unlock=loading1799093235183", NONE, NONE),
            ("/login?user=ada&edit=true;year=2031;month=1", NONE, page),
            ("/?_caps=pdf%3D1%2Cflash%3D0%2Cwebp%3D1&_uid=1", NONE, page),
        ],
    );
}

#[test]
fn a_random_word_after_a_notice_about_a_secret_is_hidden() {
    let pages = [
        "<p>Your token has been created. Save it, as you cannot access it again.</p><div>§</div>",
        "<p>The password was reset. Write it down somewhere safe.</p><div>§</div>",
        "<p>Your order has been placed. Quote this when you call.</p><div>hzqvkwpdxmgtrb</div>",
    ];
    check(HTML, "oszflnpuhemfzgrg", &pages);
}

#[test]
fn a_less_than_sign_is_no_secret() {
    check(HTML, TOKEN, &["<b>&lt;</b><td>&lt; 5 days</td><p>&lt;&lt; key §</p>"]);
}

#[test]
fn neither_the_user_nor_what_a_form_came_with_is_taken_for_the_password() {
    let mut redactor = redactor();
    let form = "<option value='tariff1x'><input type=hidden name=back value='a.pl?b=c&amp;d=e'>";
    redactor.store(capture("/", message("", ""), message(HTML, form)));
    let sent = "login=ada@shop1&rate=tariff1x&back=a.pl%3Fb%3Dc%26d%3De&word=§";
    let request = message("application/x-www-form-urlencoded", sent.replace('§', PASSWORD));
    let stored = redactor.store(capture("/login", request, message("", "")));
    assert_eq!(texts(&stored)[1], sent);
}

#[test]
fn a_cookie_stays_only_if_both_its_name_and_its_words_are_those_of_a_notice() {
    let line = format!("Cookie: ok-message=Host%20added; flash={PASSWORD}; hint=Damson%20meadow");
    let stored = redactor().store(sending(headers(&[&line])));
    let cookies = stored.content.request.headers.get("cookie").unwrap_or_default();
    assert_eq!(marked(cookies), "ok-message=Host%20added; flash=§; hint=§");
}

#[test]
fn a_position_in_hl7_or_x12_says_what_is_personal() {
    let hl7 = [
        "MSH|^~\\&|LAB|WEST|||20270102||ADT^A01|4711000|P|2.5\rPID|1||5550123^^^WEST^MR~§^^^USA^SS||Doe^Jo\r",
        "MSH|^~\\&|LAB\nPID|1||5550123||Doe^Jo||19700101|F||||||||||88001234|§\nPV1|1|I",
    ];
    check("x-application/hl7-v2+er7", "219099999", &hl7);
    check(JSON, "219099999", &[r#"{"message":"MSH|^~\\&|LAB\rIN2|7700123|§|x"}"#]);
    let x12 = "ISA*00*          *00*          *01*123456789      *01*987654321      *270102*1200*^*00501*000000001*0*P*>~\
               NM1*IL*1*DOE*JO****34*§~NM1*85*2*WEST*****XX*1234567893~REF*SY*§~";
    check("application/edi-x12", "219099999", &[x12]);
}

#[test]
fn a_picture_that_may_be_the_qr_code_of_a_secret_is_hidden() {
    const PICTURE: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAXIAAAFyAQAAAADAX2ykAAABw";
    check(JSON, PICTURE, &[r#"{"description":"OTP seed","img":"§"}"#]);
    check(HTML, PICTURE, &[r#"<p>Scan this with your authenticator app.</p><img src="§">"#]);
    let logo = format!(r#"<p>Welcome</p><img src="{PICTURE}">"#);
    assert_eq!(stored(HTML, &logo), logo);
}
