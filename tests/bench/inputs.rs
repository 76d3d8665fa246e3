//! Seeded inputs that resemble real ones.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Map, Value, json};

const WORDS: &str = "the parcel left depot at noon and should arrive before weekend with careful handling \
    customer asked for gift wrap invoice follows separately oak walnut shelf second floor ring twice";

pub fn token(rng: &mut Rng) -> String {
    (0..32).map(|_| rng.alphanumeric()).collect()
}

fn uuid(rng: &mut Rng) -> String {
    [8, 4, 4, 4, 12].map(|digits| (0..digits).map(|_| rng.digit(16)).collect::<String>()).join("-")
}

/// An id, prose, a time, a token and an e-mail address.
fn item(rng: &mut Rng, id: &str) -> Value {
    let words: Vec<_> = WORDS.split(' ').collect();
    let mut word = || *rng.choice(&words).unwrap();
    let (email, prose) =
        (format!("{}.{}@example.com", word(), word()), [(); 24].map(|()| word()).join(" "));
    json!({
        "id": id,
        "quantity": rng.u8(1..20),
        "price": f64::from(rng.u16(100..9999)) / 100.0,
        "description": prose,
        "created_at": format!("2026-{:02}-{:02}T{:02}:{:02}:00Z", rng.u8(1..13), rng.u8(1..29), rng.u8(..24), rng.u8(..60)),
        "token": token(rng),
        "email": email,
    })
}

/// A JSON list of about `bytes` bytes.
pub fn page(rng: &mut Rng, bytes: usize) -> String {
    let (mut items, mut length) = (Vec::new(), 170);
    while length < bytes {
        let id = uuid(rng);
        items.push(item(rng, &id).to_string());
        length += items[items.len() - 1].len() + 1;
    }
    format!(r#"{{"items":[{}]}}"#, items.join(","))
}

/// Rounds of five: create an order (which calls a payments service), read it, list, delete it.
pub fn har(path: &Path, exchanges: usize) {
    let mut rng = Rng::with_seed(2);
    let mut file = BufWriter::new(File::create(path).unwrap());
    let bearer = format!("Bearer {}", token(&mut rng));
    write!(file, r#"{{"log":{{"version":"1.2","entries":["#).unwrap();
    for round in 0..exchanges / 5 {
        let (id, orders) =
            (uuid(&mut rng), format!("https://shop.test/{}/orders", ["eu", "us", "uk"][round % 3]));
        let order = item(&mut rng, &id).to_string();
        let steps = [
            ("POST", orders.clone(), 201, order.clone()),
            match round % 4 {
                0 => (
                    "POST",
                    "https://payments.test/charges".into(),
                    201,
                    json!({ "id": uuid(&mut rng), "paid": true }).to_string(),
                ),
                _ => (
                    "GET",
                    "https://payments.test/rates".into(),
                    200,
                    json!({ "EUR": 1, "GBP": 0.86 }).to_string(),
                ),
            },
            ("GET", format!("{orders}/{id}"), 200, order),
            ("GET", format!("{orders}?page={}", round % 50), 200, page(&mut rng, 2048)),
            ("DELETE", format!("{orders}/{id}"), 204, String::new()),
        ];
        for (step, (method, url, status, body)) in steps.into_iter().enumerate() {
            let json_type = json!({ "name": "Content-Type", "value": "application/json" });
            let mut request = json!({ "method": method, "url": url, "headers": [{ "name": "Authorization", "value": bearer }, json_type] });
            if method == "POST" {
                request["postData"] = json!({ "mimeType": "application/json", "text": format!(r#"{{"quantity":{}}}"#, round % 20) });
            }
            let started = jiff::Timestamp::from_millisecond(
                1_790_000_000_000 + (round * 100 + step * 10) as i64,
            )
            .unwrap();
            let content =
                json!({ "size": body.len(), "mimeType": "application/json", "text": body });
            let entry = json!({
                "startedDateTime": started,
                "time": if step == 0 { 18 } else { 5 },
                "request": request,
                "response": { "status": status, "headers": [json_type], "content": content },
            });
            write!(file, "{}{entry}", if round + step == 0 { "" } else { "," }).unwrap();
        }
    }
    write!(file, "]}}}}").unwrap();
}

/// One-request tests under `tests/`, and their paths.
pub fn hurl_files(project: &Path, files: usize, base_url: &str) -> Vec<String> {
    fs::create_dir_all(project.join("envs")).unwrap();
    fs::write(project.join("envs/local.env"), format!("base_url={base_url}\n")).unwrap();
    let write = |number: usize| {
        let path = format!("tests/area{}/t{number}.hurl", number % 10);
        let text = format!(
            "# entroping: tags=smoke\n# entroping: story_id=S-{}\nGET {{{{base_url}}}}/2k/{:02}\nHTTP 200\n",
            number % 50,
            number % 100
        );
        fs::create_dir_all(project.join(&path).parent().unwrap()).unwrap();
        fs::write(project.join(&path), text).unwrap();
        path
    };
    (0..files).map(write).collect()
}

/// An OpenAPI document of three operations for each resource, whose schemas refer to one another.
pub fn spec(resources: usize) -> String {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for number in 0..resources {
        let reference = |number: usize| json!({ "$ref": format!("#/components/schemas/Thing{}", number % resources) });
        let field = |field| {
            (
                format!("field_{field}"),
                json!({ "type": "string", "maxLength": 80, "description": WORDS }),
            )
        };
        let mut properties: Map<_, _> = (0..20).map(field).collect();
        properties.extend([
            ("id".into(), json!({ "type": "string", "readOnly": true })),
            ("parent".into(), reference(number + 7)),
        ]);
        schemas.insert(
            format!("Thing{number}"),
            json!({ "type": "object", "required": ["id", "field_0"], "properties": properties }),
        );
        let content = json!({ "application/json": { "schema": reference(number) } });
        let refused = json!({ "description": "Refused" });
        let responses = json!({ "200": { "description": "The thing", "content": content }, "400": refused, "401": refused });
        let operation = |verb: &str| json!({ "operationId": format!("{verb}Thing{number}"), "responses": responses });
        let mut create = operation("create");
        create["requestBody"] = json!({ "required": true, "content": content });
        let id = json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }]);
        paths.insert(format!("/things{number}"), json!({ "post": create }));
        paths.insert(
            format!("/things{number}/{{id}}"),
            json!({ "parameters": id, "get": operation("get"), "delete": operation("delete") }),
        );
    }
    let components = json!({ "schemas": schemas, "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } } });
    let info = json!({ "title": "Things", "version": "1" });
    let spec = json!({ "openapi": "3.0.3", "info": info, "security": [{ "bearer": [] }], "paths": paths, "components": components });
    serde_yaml::to_string(&spec).unwrap()
}
