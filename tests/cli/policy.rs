//! Loading `qanstitution.yaml`, seen through `config list`.

use crate::support::{Fixture, Outcome};

const GATE: &str = "project: shop\ngates:\n  - id: fast\n    condition: \"true\"\n    gate: duration < 9\n    enforcement: block\n";

fn load(policy: &str) -> Outcome {
    Fixture::new().file("qanstitution.yaml", policy).run("config list")
}

fn gate(id: &str, assert: &str) -> String {
    format!("{{id: {id}, condition: true, gate: {assert}, enforcement: block}}")
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let clean = load(GATE).succeeds().stdout;
    for variant in [
        format!("\u{feff}{}", GATE.replace('\n', "\r\n")),
        format!(
            "---\nversion: 4.1\n{}final: no\nimports:\nagents: null\n",
            GATE.replace("\"true\"", "true") + "    "
        ),
        GATE.replace("enforcement: block", "<<: {enforcement: block}"),
        format!("{GATE}settings: {{timeout: 30_000, retry: '0'}}"),
    ] {
        assert_eq!(load(&variant).succeeds().stdout, clean);
    }
}

#[test]
fn an_error_shows_the_line_a_caret_and_the_fix() {
    let outcome = load(&GATE.replace("\"true\"", "\"method = 'GET'\"")).fails();
    let expected = "error: gate `fast` has an invalid condition\n  --> qanstitution.yaml:4:24\n\
                    4 |     condition: \"method = 'GET'\"\n  |                        ^ expected `==`\n";
    assert_eq!(outcome.stderr, expected);
}

#[test]
fn mistakes_are_refused_where_they_stand() {
    for (from, to, place, advice) in [
        ("block", "blok", "6:18", "`block`, `warn`, `audit_only`"),
        ("duration < 9", "duration under 9", "5:20", "expecting a predicate"),
        ("duration < 9", "\"status == 200\\nGET http://a\"", "5:12", "one assert on one line"),
        ("duration < 9", "GET http://a", "5:11", "one assert on one line"),
        ("duration < 9", "'# nothing'", "5:12", "one assert on one line"),
        ("    enforcement: block\n", "", "3:5", "has no `enforcement`"),
        ("gates:", "gate:", "2:1", "unknown key `gate`"),
        ("gates:", "version: \"5.0\"\ngates:", "2:10", "version 5.0 is not supported"),
        ("gates:", "settings: {timeout: 0}\ngates:", "2:21", "above 0"),
        ("gates:", "redaction: {patterns: ['(']}\ngates:", "2:24", "unclosed group"),
        ("gates:", "imports: [https://a.test/p.yaml]\ngates:", "2:11", "URL"),
        ("gates:", "imports: [absent.yaml]\ngates:", "2:11", "there is no absent.yaml"),
        ("gates:", "gates:\n  - group: absent", "3:12", "no gate group `absent`"),
        ("gates:", &format!("gates:\n  - {}", gate("fast", "status < 9")), "4:9", "comes twice"),
        ("  - id", "\t- id", "3:1", "not valid YAML"),
    ] {
        load(&GATE.replace(from, to))
            .fails()
            .says(&format!("qanstitution.yaml:{place}"))
            .says(advice);
    }
}

#[test]
fn a_key_put_in_the_policy_is_refused_and_not_shown() {
    let key = format!("sk-proj-{}", "a1B2".repeat(8));
    for field in [
        format!("model: a/b, api_key: {key}"),
        format!("model: openai/{key}"),
        format!("model: a/b, api_key_env: {key}"),
    ] {
        load(&format!("project: shop\nagents:\n  builder: {{source: a.md, {field}}}\n"))
            .fails()
            .says("qanstitution.yaml:3")
            .never_says(&key);
    }
}

#[test]
fn imports_merge_in_order_and_remember_their_source() {
    let project = Fixture::new()
        .file(
            "../rules/base.yaml",
            format!(
                "project: base\nsettings: {{retry: 9}}\ngates: [{}, {}]",
                gate("a", "status < 1"),
                gate("b", "status < 2, final: true")
            ),
        )
        .file(
            "../rules/one.yaml",
            format!("project: one\nimports: [base.yaml]\ngates: [{}]", gate("c", "status < 3")),
        )
        .file("two.yaml", "project: two\nimports: [../rules/base.yaml]")
        .file(
            "qanstitution.yaml",
            format!(
                "project: shop\nimports: [../rules/one.yaml, ./two.yaml]\ngates: [{}]",
                gate("a", "status < 4")
            ),
        );
    project.run("config list").succeeds().says("retry: 0").says("../rules/one.yaml -> ../rules/base.yaml").says(
        "  a (block, from qanstitution.yaml)\n    when true: status < 4\n  \
         b (block, final, from ../rules/base.yaml)\n    when true: status < 2\n  c (block, from ../rules/one.yaml)\n",
    );

    project.write("two.yaml", format!("project: two\ngates: [{}]", gate("b", "status < 5")));
    project
        .run("config list")
        .fails()
        .says("gate `b` is final in ../rules/base.yaml")
        .says("two.yaml:2:14");
    project.write("two.yaml", "project: two\nimports: [qanstitution.yaml]");
    project
        .run("config list")
        .fails()
        .says("cycle: qanstitution.yaml -> two.yaml -> qanstitution.yaml");
}

#[test]
fn groups_expand_nested_first_and_only_when_listed() {
    let groups = format!(
        "project: shop\ngate_groups:\n  outer: {{groups: [inner], gates: [{}]}}\n  inner: {{gates: [{}]}}\n  idle: {{groups: [idle]}}\n",
        gate("second", "status < 2"),
        gate("first", "status < 1"),
    );
    load(&format!("{groups}gates: [group: outer]")).succeeds().says("first (block, group inner, from qanstitution.yaml)\n    when true: status < 1\n  second (block, group outer");
    load(&format!("{groups}gates: [group: outer, group: inner]"))
        .fails()
        .says("`first` comes twice");
    load(&format!("{groups}gates: [group: idle]")).fails().says("cycle: idle -> idle");
}

#[test]
fn a_small_file_cannot_expand_without_end() {
    let levels = |line: fn(usize) -> String| (1..60).map(line).collect::<String>();
    let aliases = levels(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    load(&format!("a0: &a0 x\n{aliases}")).fails().says("aliases");
    let long =
        format!("description: &a {}\nimports: [{}]", "x".repeat(100_000), "*a,".repeat(1_000));
    load(&long).fails().says("aliases");
    load(&"[".repeat(1_000_000)).fails().says("nests too deeply");
    let groups = levels(|n| format!("  g{n}: {{groups: [g{0}, g{0}]}}\n", n - 1));
    load(&format!("project: shop\ngates: [group: g59]\ngate_groups:\n  g0: {{}}\n{groups}"))
        .succeeds();
}
