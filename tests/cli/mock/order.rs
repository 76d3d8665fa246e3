//! Different responses to one request.

use super::*;

pub const CASES: &[fn() -> Case] =
    &[polling, changed_by_a_write, own_ids_in_another_order, logins_in_another_order];
/// Variables of the env file.
pub const USERS: [(&str, &str); 3] =
    [("owner", "test1@club.org"), ("guest", "test2@club.org"), ("clerk", "front.desk@club.org")];

fn logins_in_another_order() -> Case {
    let login = |address: &str| json!({"address": address, "password": SECRET});
    let form = |address: &str| format!("address={}", address.replace('@', "%40"));
    let entries = USERS.into_iter().flat_map(|(role, address)| {
        [post("/sessions", JSON, login(address), role), post("/whois", FORM, form(address), role)]
    });
    let check = move |caller: &Caller| {
        for (role, address) in [2, 1, 0, 1].map(|at| USERS[at]) {
            assert_eq!(caller.post("/sessions", JSON, login(address)).unwrap(), role);
            assert_eq!(caller.post("/whois", FORM, form(address)).unwrap(), role);
        }
    };
    (entries.collect(), Box::new(check))
}

fn polling() -> Case {
    let entries = ["pending", "done", "done"].map(|state| get("/job", state));
    let check = |caller: &Caller| {
        assert_eq!(
            [(); 4].map(|()| caller.get("/job").unwrap()),
            ["pending", "done", "done", "done"]
        );
    };
    (entries.into(), Box::new(check))
}

fn changed_by_a_write() -> Case {
    let entries = vec![
        get("/invoices/1", "open"),
        post("/invoices/1/void", JSON, "{}", "ok"),
        post("/newsletter", JSON, "{}", "ok"),
        get("/invoices/1", "void"),
    ];
    let check = |caller: &Caller| {
        caller.post("/newsletter", JSON, "{}").unwrap();
        assert_eq!([(); 3].map(|()| caller.get("/invoices/1").unwrap()), ["open"; 3]);
        caller.post("/invoices/1/void", JSON, "{}").unwrap();
        assert_eq!(caller.get("/invoices/1").unwrap(), "void");
    };
    (entries, Box::new(check))
}

fn own_ids_in_another_order() -> Case {
    let notes = [
        ("5e2b7c90-4a1d-4f38-b6e7-91c0d3a8f524", "one"),
        ("c71a04de-83f2-45b9-a0d6-2e9f6b1c4738", "two"),
    ];
    let entries = notes.into_iter().flat_map(|(id, text)| {
        let put =
            entry(&format!("PUT http://pay.test/notes/{id}"), 204).sending("text/plain", text);
        [put, get(&format!("/notes/{id}"), text)]
    });
    let check = |caller: &Caller| {
        for (id, text) in [(NEW, "two"), (BOB, "one")] {
            caller.curl(&format!("/notes/{id}"), &["-X", "PUT", "-d", text]).succeeds();
            assert_eq!(caller.get(&format!("/notes/{id}")).unwrap(), text);
        }
        assert_eq!(caller.get("/notes/export"), None);
    };
    (entries.collect(), Box::new(check))
}
