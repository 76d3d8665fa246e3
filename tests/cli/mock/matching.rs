//! Which requests a stub admits.

use super::*;

pub const CASES: &[fn() -> Case] = &[
    id_in_a_link,
    queries,
    revalidation,
    identifiers,
    bodies,
    headers,
    users,
    cards,
    uploads,
    service_ids,
    nonces_and_keys,
    related_parts,
    embedded_ids,
    message_ids_in_reads,
    rotating_sessions,
];
const FIRST: &str = "3d1f8a52-9b07-4e6c-8f24-6a0c1e5b7d93";
const SECOND: &str = "a8c40e17-26f5-4b9d-93e1-0d7b5f2c8a46";

fn queries() -> Case {
    let entries = vec![
        get(&format!("/rates?api_key={SECRET}&to=EUR"), "euro"),
        get("/items", "first"),
        get("/sorted?by=name&by=age", "name first"),
        get("/sorted?by=age&by=name", "age first"),
        get("/items?page=2", "second"),
        get("/items?tag=a%20b&tag=c&1798891200123", "tagged"),
    ];
    let check = |caller: &Caller| {
        assert_eq!(caller.get("/rates?to=EUR&api_key=B").unwrap(), "euro");
        assert_eq!(caller.get("/rates?to=USD&api_key=B"), None);
        assert_eq!(caller.get("/items?page=2").unwrap(), "second");
        assert_eq!(caller.get("/items").unwrap(), "first");
        for unrecorded in ["?page=3", "?archived", "?page=2&page=3", "?page=2&size=5"] {
            assert_eq!(caller.get(&format!("/items{unrecorded}")), None, "{unrecorded}");
        }
        assert_eq!(caller.get("/sorted?by=age&by=name").unwrap(), "age first");
        assert_eq!(caller.get("/sorted?by=name&by=age").unwrap(), "name first");
        assert_eq!(caller.get("/items?tag=a+b&tag=c&1798899999999").unwrap(), "tagged");
    };
    (entries, Box::new(check))
}

fn revalidation() -> Case {
    let unchanged = entry("GET http://pay.test/fees", 304).with("If-None-Match", "\"a\"");
    let check = |caller: &Caller| {
        assert_eq!([(); 2].map(|()| caller.get("/fees").unwrap()), ["low", "low"]);
        caller.curl("/fees", &["-i", "-H", "If-None-Match: \"a\""]).says("304");
        assert_eq!(caller.get_with("/fees", "If-None-Match: \"b\"").unwrap(), "low");
    };
    (vec![get("/fees", "low"), unchanged], Box::new(check))
}

fn identifiers() -> Case {
    let entries = vec![
        get(&format!("/people/{ADA}"), "Ada"),
        get(&format!("/people/{BOB}"), "Bob"),
        get("/people/me", "Me"),
        entry("POST http://pay.test/charges", 201).answering_json(json!({"id": "ch_4f9a1c77e2"})),
        get("/charges/ch_4f9a1c77e2", "charged"),
    ];
    let check = |caller: &Caller| {
        let people = [BOB, "me", ADA].map(|id| caller.get(&format!("/people/{id}")).unwrap());
        assert_eq!(people, ["Bob", "Me", "Ada"]);
        assert_eq!(caller.get(&format!("/people/{NEW}")), None);
        assert_eq!(caller.get("/charges/ch_4f9a1c77e2").unwrap(), "charged");
        assert_eq!(caller.get("/charges/ch_0000000bad"), None);
    };
    (entries, Box::new(check))
}

fn bodies() -> Case {
    let order = |amount: u32, id: &str, pin: u32, at: &str| json!({"amount": amount, "pin": pin, "at": at, "memo": format!("order {id} (a+b)"), "t": "${json-unit.ignore}"});
    let soap = |amount: u32, id: &str, password: &str| {
        format!(r#"<pay id="{id}"><password>{password}</password><amount>{amount}</amount></pay>"#)
    };
    let entries = vec![
        post("/json", JSON, order(5, FIRST, 4821, "2027-01-02T12:00:00Z"), "five"),
        post("/json", JSON, order(6, SECOND, 4821, "2027-01-02T12:00:01Z"), "six"),
        post("/xml", "text/xml", soap(5, FIRST, SECRET), "five"),
        post("/form", FORM, format!("amount=5&client_secret={SECRET}"), "five"),
    ];
    let check = move |caller: &Caller| {
        let later = "2031-05-06T07:08:09Z";
        assert_eq!(caller.post("/json", JSON, order(6, NEW, 1, later)).unwrap(), "six");
        assert_eq!(caller.post("/json", JSON, order(5, NEW, 1, later)).unwrap(), "five");
        assert_eq!(caller.post("/json", JSON, order(7, NEW, 1, later)), None);
        assert_eq!(caller.post("/xml", "text/xml", soap(5, NEW, "other")).unwrap(), "five");
        assert_eq!(caller.post("/xml", "text/xml", soap(6, NEW, "other")), None);
        assert_eq!(caller.post("/form", FORM, "client_secret=other&amount=5").unwrap(), "five");
        assert_eq!(caller.post("/form", FORM, "client_secret=other&amount=6"), None);
        assert_eq!(caller.post("/form", FORM, "client_secret=other&amount=5&capture=no"), None);
    };
    (entries, Box::new(check))
}

fn headers() -> Case {
    let price = |tenant: &str, cents: &str| get("/price", cents).with("X-Tenant", tenant);
    let entries = vec![
        price("north", "540").with("X-Request-Id", FIRST),
        price("south", "610").with("X-Request-Id", SECOND),
        get("/stock", "7").with("X-Tenant", "north"),
        post("/aws", JSON, "{}", "described").with("X-Amz-Target", "Table.Describe"),
        get("/tax", "20").with("X-Region", "eu"),
    ];
    let check = |caller: &Caller| {
        assert_eq!(caller.get_with("/price", "X-Tenant: south").unwrap(), "610");
        assert_eq!(caller.get_with("/price", "X-Tenant: north").unwrap(), "540");
        assert_eq!(caller.get_with("/price", "X-Tenant: west"), None);
        assert_eq!(caller.get_with("/stock", "X-Tenant: south"), None);
        assert_eq!(caller.get("/stock").unwrap(), "7");
        caller.curl("/aws", &["-d", "{}", "-H", "X-Amz-Target: Table.Describe"]).says("described");
        caller.curl("/aws", &["-d", "{}", "-H", "X-Amz-Target: Table.Scan"]).exits(22);
        assert_eq!(caller.get_with("/tax", "X-Region: eu").unwrap(), "20");
        assert_eq!(caller.get_with("/tax", "X-Region: us"), None);
    };
    (entries, Box::new(check))
}

fn users() -> Case {
    let mut entries = vec![entry("GET http://pay.test/me", 401)];
    for (name, token) in [("ada", "Kq3Vx8Zr1Lm7Tw5Bn2Hd"), ("bob", "Pz6Rc4Yf9Js2Gv8Nk1Wt")] {
        let login = entry("POST http://pay.test/login", 200)
            .sending_json(json!({"username": name, "password": SECRET}));
        entries.push(login.answering_json(json!({"access_token": token})));
        entries.push(get("/me", name).with("Authorization", &format!("Bearer {token}")));
    }
    // The Basic credentials are `ada:one` and `bob:two`.
    entries.push(get("/inbox", "Ada's").with("Authorization", "Basic YWRhOm9uZQ=="));
    entries.push(get("/inbox", "Bob's").with("Authorization", "Basic Ym9iOnR3bw=="));
    let check = |caller: &Caller| {
        for name in ["bob", "ada"] {
            let login = caller.post("/login", JSON, json!({"username": name, "password": "other"}));
            let login: Value = login.unwrap().parse().unwrap();
            let header =
                format!("Authorization: Bearer {}", login["access_token"].as_str().unwrap());
            assert_eq!(caller.get_with("/me", &header).unwrap(), name);
        }
        assert_eq!(caller.get_with("/me", "Authorization: Bearer stranger"), None);
        caller.curl("/me", &["-w", "%{http_code}"]).says("401");
        caller.curl("/inbox", &["-u", "bob:other"]).says("Bob's");
    };
    (entries, Box::new(check))
}

fn cards() -> Case {
    let (good, declined) = (4242424242424242u64, 4000000000000002u64);
    let card = |number: u64| json!({"card": {"number": number, "cvc": "123"}});
    let entries = vec![
        post("/cards", FORM, format!("card[number]={good}"), "accepted"),
        post("/cards", FORM, format!("card[number]={declined}"), "declined"),
        post("/cards.json", JSON, card(good), "accepted"),
    ];
    let check = move |caller: &Caller| {
        assert_eq!(
            caller.post("/cards", FORM, format!("card[number]={declined}")).unwrap(),
            "declined"
        );
        assert_eq!(
            caller.post("/cards", FORM, format!("card[number]={good}")).unwrap(),
            "accepted"
        );
        assert_eq!(caller.post("/cards.json", JSON, card(good)).unwrap(), "accepted");
        assert_eq!(caller.post("/cards.json", JSON, card(declined)), None);
    };
    (entries, Box::new(check))
}

fn uploads() -> Case {
    let upload = |name: &str| {
        let part = format!("Content-Disposition: form-data; name=\"file\"; filename=\"{name}\"");
        post(
            "/files",
            "multipart/form-data; boundary=b",
            format!("--b\r\n{part}\r\n\r\nx\r\n--b--\r\n"),
            name,
        )
    };
    let check = |caller: &Caller| {
        for name in ["b.txt", "a.txt"] {
            caller.curl("/files", &["-F", &format!("file=x;filename={name}")]).says(name);
        }
        caller.curl("/files", &["-F", "other=x"]).exits(22);
    };
    (vec![upload("a.txt"), upload("b.txt")], Box::new(check))
}

/// The service made the order's id, and the test chose the product's.
fn service_ids() -> Case {
    let hold = |order: u32, product: u32| json!({"order_id": order, "product_id": product});
    let entries = vec![
        entry("POST http://pay.test/holds", 201)
            .sending_json(hold(17, 7))
            .answering_json(hold(17, 7)),
        entry("POST http://shop.test/orders", 201)
            .sending_json(json!({"product_id": 7}))
            .answering_json(json!({"id": 17})),
    ];
    let check = move |caller: &Caller| {
        assert_eq!(caller.post("/holds", JSON, hold(18, 7)).unwrap(), hold(18, 7).to_string());
        assert_eq!(caller.post("/holds", JSON, hold(17, 8)), None);
    };
    (entries, Box::new(check))
}

/// The length of a nonce is chance, and that of a refused key is not.
fn nonces_and_keys() -> Case {
    let level = |nonce: &str, answer| get(&format!("/level?token={nonce}"), answer);
    let entries = vec![
        level("Hb7Xq2Lw9Zt4Rk6Vn3", "7"),
        level("Mc5Jy8Df1Gs0Pw7Tx4Qa9B", "5"),
        get("/vault", "open").with("X-Api-Key", "Wt4Nk8Bq2Xz7Lm5Rv9Cj3Hd6"),
        entry("GET http://pay.test/vault", 401).with("X-Api-Key", "wrong-key"),
    ];
    let check = |caller: &Caller| {
        let levels = [22, 18]
            .map(|length| caller.get(&format!("/level?token={}", "n".repeat(length))).unwrap());
        assert_eq!(levels, ["7", "5"]);
        assert_eq!(caller.get_with("/vault", "X-Api-Key: wrong-key"), None);
        assert_eq!(
            caller.get_with("/vault", &format!("X-Api-Key: {}", "k".repeat(24))).unwrap(),
            "open"
        );
    };
    (entries, Box::new(check))
}

fn related_parts() -> Case {
    let media_type = |boundary: &str| format!("multipart/related; boundary={boundary}");
    let body = |boundary: &str, name: &str| {
        format!(
            "--{boundary}\r\nContent-Type: {JSON}\r\n\r\n{}\r\n--{boundary}--",
            json!({"name": name})
        )
    };
    let entries =
        ["a", "b"].map(|name| post("/objects", &media_type("old"), body("old", name), name));
    let check = move |caller: &Caller| {
        for name in ["b", "a"] {
            assert_eq!(
                caller.post("/objects", &media_type("new"), body("new", name)).unwrap(),
                name
            );
        }
    };
    (entries.into(), Box::new(check))
}

fn embedded_ids() -> Case {
    let queue = |id: &str| json!({"queue": format!("123456789012/jobs-{id}")});
    let entries = vec![
        post("/queues", JSON, json!({"name": "jobs-5f1e12d1"}), &queue("5f1e12d1").to_string()),
        post("/send", JSON, queue("5f1e12d1"), "sent"),
    ];
    let check = move |caller: &Caller| {
        let made = caller.post("/queues", JSON, json!({"name": "jobs-9c04b7aa"})).unwrap();
        assert_eq!(made, queue("9c04b7aa").to_string());
        assert_eq!(caller.post("/send", JSON, made).unwrap(), "sent");
    };
    (entries, Box::new(check))
}

fn message_ids_in_reads() -> Case {
    const MESSAGE: &str = "6f0d2c81-b5a7-4e39-9c14-d72e8a3b05f6";
    let path =
        |message: &str, person: &str| format!("/score?messageId={message}&personId={person}");
    let check = move |caller: &Caller| {
        assert_eq!(caller.get(&path(NEW, ADA)).unwrap(), format!("high, for {NEW}"));
        assert_eq!(caller.get(&path(MESSAGE, NEW)), None);
    };
    (vec![get(&path(MESSAGE, ADA), &format!("high, for {MESSAGE}"))], Box::new(check))
}

/// Each response sets a new signed cookie, as Flask and Rails do.
fn rotating_sessions() -> Case {
    let cookie = |name: &str, turn: u8| {
        format!("session=eyJ1Ijoi{name}In0.Z{turn}k3Qw.Lm8Xq2Rv7Tn4Bz{turn}{name}")
    };
    let entries = ["ada", "bob"].into_iter().flat_map(|name| {
        let visit = |path, turn| {
            get(path, name)
                .with("Cookie", &cookie(name, turn))
                .answered_with("Set-Cookie", &cookie(name, turn + 1))
        };
        let login = post("/signin", FORM, format!("username={name}&password={SECRET}"), "in");
        [login.answered_with("Set-Cookie", &cookie(name, 1)), visit("/cart", 1), visit("/home", 2)]
    });
    let check = |caller: &Caller| {
        for name in ["bob", "ada"] {
            caller
                .curl("/signin", &["-c", name, "-d", &format!("username={name}&password=x")])
                .succeeds();
            for path in ["/home", "/cart"] {
                assert_eq!(caller.curl(path, &["-b", name, "-c", name]).stdout, name);
            }
        }
    };
    (entries.collect(), Box::new(check))
}

fn id_in_a_link() -> Case {
    let saved = |id, page| json!({"id": id, "link": format!("http://notes.test/{page}/{id}")});
    let check = move |caller: &Caller| {
        assert_eq!(caller.post("/saved", JSON, saved(19, "note")).as_deref(), Some("thanks"));
        assert_eq!(caller.post("/saved", JSON, saved(19, "user")), None);
    };
    (vec![post("/saved", JSON, saved(641, "note"), "thanks")], Box::new(check))
}
