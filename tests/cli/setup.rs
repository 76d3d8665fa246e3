//! `init`, `config` and shell completion.

use serde_json::json;

use crate::run::column;
use crate::support::{Fixture, Outcome};

#[test]
fn init_makes_a_working_project_and_changes_nothing_the_second_time() {
    let project = Fixture::new().file(".gitignore", "target");
    project.run("init").succeeds();
    project.run("config list").succeeds().says("request_id_header (warn");
    let policy = project.read("qanstitution.yaml");
    let schema = policy.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=");
    assert_eq!(project.json(schema.unwrap())["title"], "qanstitution.yaml");
    assert!(["tests", "envs", "rules", "agents", "reports"].iter().all(|name| project.has(name)));

    Outcome::of(project.program("git").args(["init", "-q"])).succeeds();
    let paths = [
        "target",
        ".entroping/state.db",
        "envs/ci.env",
        "reports/junit.xml",
        "reports/capture-summary.md",
        "reports/approvals/freeze-a.json",
        schema.unwrap(),
        "envs/ci.env.example",
        ".entroping/drift-baseline.json",
    ];
    let ignored = Outcome::of(project.program("git").arg("check-ignore").args(paths)).stdout;
    assert_eq!(ignored.lines().collect::<Vec<_>>(), paths[..5]);

    project.write("qanstitution.yaml", "project: mine\n");
    let before = project.files();
    project.run("init").succeeds().says("already set up");
    assert_eq!(project.files(), before);
}

#[test]
fn init_writes_a_workflow_once_and_a_minimal_layout_on_request() {
    let project = Fixture::new();
    let init = "init --github-actions --from https://files.example/e";
    project.run(&format!("{init} --minimal")).succeeds().says("BASE_URL");
    assert!(project.has("tests") && !project.has("rules"));
    project.run(init).fails().says("already exists");
    assert!(!project.has("rules"));
}

#[test]
fn init_ignores_what_runs_write_and_not_the_projects_own_reports() {
    let api = crate::run::Api::new(crate::run::NO_GATES).get("a", "/a");
    api.project.write("reports/models.py", "");
    api.project.run("init").succeeds();
    api.run("--report json --dry-run").succeeds();
    api.run("--report json,junit,html,drift").succeeds();
    api.project.run("report review-summary").succeeds();
    api.project.run("report sarif").succeeds();
    let git = |arguments: &str| Outcome::of(api.project.program("git").args(arguments.split(' ')));
    git("init -q").succeeds();
    assert_eq!(git("ls-files --others --exclude-standard reports").stdout, "reports/models.py\n");
}

#[test]
fn advice_on_installing_names_hurls_version_and_no_repository_of_ours() {
    let project = Fixture::new();
    project.run("init --github-actions --from https://files.example/e").succeeds();
    let doctor = Outcome::of(project.command("doctor").env("PATH", "")).says("hurl@");
    let unusable =
        regex::Regex::new(r"(?i)github\w*\.com/[\w-]+/entroping|cargo install[ a-z-]* hurl[^@]")
            .unwrap();
    for text in [
        &doctor.output(),
        &project.read(".github/workflows/entroping.yml"),
        &project.read("qanstitution.yaml"),
        include_str!("../../Cargo.toml"),
        include_str!("../../README.md"),
        include_str!("../../docs/ci.md"),
        include_str!("../../docs/install.md"),
    ] {
        assert_eq!(unusable.find(text), None);
    }
}

#[test]
fn config_set_keeps_comments_and_layout() {
    let project = Fixture::new();
    let auditor = "auditor: {source: a.md, model: a/b}";
    for (before, after) in [
        ("# ours\r\nproject: p\r\n".into(), "# ours\r\nproject: p\r\n\r\nagents:\r\n  builder:\r\n    source: \"agents/builder.md\"\r\n    model: \"x/y\"\r\n".into()),
        ("agents:\n  builder:\n    model: 'a/b' # cheap\n    source: b.md\nproject: p".into(), "agents:\n  builder:\n    model: \"x/y\" # cheap\n    source: b.md\nproject: p".into()),
        (format!("agents:\n    {auditor}\n\n# name\nproject: p\n"), format!("agents:\n    {auditor}\n    builder:\n      source: \"agents/builder.md\"\n      model: \"x/y\"\n\n# name\nproject: p\n")),
        (format!("project: p\nagents: {{{auditor}}}\n"), format!("project: p\nagents: {{{auditor}, builder: {{source: \"agents/builder.md\", model: \"x/y\"}}}}\n")),
    ] {
        project.write("qanstitution.yaml", before);
        project.run("config set --agent builder --model x/y").succeeds();
        assert_eq!(project.read("qanstitution.yaml"), after);
    }
    assert!(project.read("agents/builder.md").starts_with("# Builder"));

    project.write("qanstitution.yaml", "{project: p}");
    let before = project.files();
    project.run("config set --agent breaker --model x/y").fails().says("by hand");
    project.run("config set --agent breaker --model gpt").fails().says("provider/model");
    assert_eq!(project.files(), before);
}

const MANIFEST: &str = "id: base\nname: Base\nversion: 1.0\nlicense: MIT\nsource: here\nentroping: '>=0.1'\n\
    evidence_command: none\nruntime_contract: qanstitution-import\nentrypoint: main.yaml\nmaintainers: [team]\n\
    gate_prefixes: [base]\nfinal_gates: [base.up]\ngates: [{id: base.up, file: rules/up.yaml, final: true}]\n";
const PACK_GATE: &str = "gates: [{id: base.up, condition: true, gate: status < 500, enforcement: block, final: true}]\n";

fn beside_a_pack() -> Fixture {
    Fixture::new()
        .file("qanstitution.yaml", "project: p # ours\nimports: []\n")
        .file("../pack/entroping-policy-pack.yaml", MANIFEST)
        .file("../pack/README.md", "Base")
        .file("../pack/.git/HEAD", "")
        .file("../pack/main.yaml", "project: base\nimports: [rules/up.yaml]")
        .file("../pack/rules/up.yaml", format!("project: up\n{PACK_GATE}"))
        .file(
            "../pack/examples/consumer-qanstitution.yaml",
            "project: c\nimports: [./policy-packs/base/main.yaml]",
        )
}

#[test]
fn a_pack_is_tested_without_writing_and_then_vendored() {
    let project = beside_a_pack();
    let before = project.files();
    let report =
        project.run("config test-policy-pack --pack ../pack --output json").succeeds().json();
    assert_eq!(
        column(&report["checks"], "id"),
        json!(["source-boundary", "manifest-entrypoint-gates", "consumer-example", "local-only"])
    );
    assert_eq!(report["final_gate_ids"], json!(["base.up"]));
    assert_eq!(project.files(), before);

    project.run("config vendor-policy-pack --pack ../pack/").succeeds();
    assert_eq!(
        project.read("qanstitution.yaml"),
        "project: p # ours\nimports:\n  - \"./policy-packs/pack/main.yaml\"\n"
    );
    project.run("config list").says("base.up (block, final, from policy-packs/pack/rules/up.yaml)");
    assert!(!project.has("policy-packs/pack/.git"));
    project.run("config vendor-policy-pack --pack ../pack").fails().says("already exists");
    project.run("config vendor-policy-pack --pack ../pack --name ../out").exits(2);
}

#[test]
fn a_pack_that_is_not_what_it_says_is_not_vendored() {
    let manifest = |from, to| ("../pack/entroping-policy-pack.yaml", MANIFEST.replace(from, to));
    for ((path, text), problem) in [
        (manifest("[base]", "[other]"), "`gate_prefixes` is wrong"),
        (manifest("[base.up]", "[]"), "`final_gates` is wrong"),
        (manifest("final: true", "final: false"), "`gates` is wrong"),
        (manifest("main.yaml", "../project/qanstitution.yaml"), "inside the pack"),
        (
            ("../pack/examples/consumer-qanstitution.yaml", "project: c".into()),
            "does not import the pack",
        ),
        (
            (
                "../pack/main.yaml",
                "project: b\nimports: [rules/up.yaml, ../project/qanstitution.yaml]".into(),
            ),
            "outside it",
        ),
        (("qanstitution.yaml", format!("project: p\n{PACK_GATE}")), "is final in"),
    ] {
        let project = beside_a_pack().file(path, text);
        let before = project.files();
        project
            .run("config test-policy-pack --pack ../pack")
            .exits(i32::from(path.contains("pack")));
        project.run("config vendor-policy-pack --pack ../pack").fails().says(problem);
        assert_eq!(project.files(), before);
    }
}

#[cfg(unix)]
#[test]
fn a_pack_with_a_link_is_refused() {
    let project = beside_a_pack();
    std::os::unix::fs::symlink("../home", project.path("../pack/link")).unwrap();
    project.run("config test-policy-pack --pack ../pack").fails().says("is a link");
}

#[test]
fn completion_is_shown_or_installed_for_the_users_shell() {
    let project = Fixture::new();
    let script = project.run("--show-completion bash").succeeds().says("--tag-expression").stdout;
    Outcome::of(project.command("--install-completion").env("SHELL", "/bin/bash")).succeeds();
    assert_eq!(project.read("../home/.local/share/bash-completion/completions/entroping"), script);
    Outcome::of(project.command("--show-completion").env("SHELL", "/bin/odd"))
        .exits(2)
        .says("name it");
}
