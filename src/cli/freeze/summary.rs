//! What `freeze` prints.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::fake;
use crate::analysis::sharing::{NOT_OURS, RUN_ID};
use crate::analysis::stability::{Reason, Rule};
use crate::artifact::failure::Failure;
use crate::freeze::{LeftOut, Outdated, Plan, Selected, Suite};
use crate::project::{ChangeSet, EnvFile, Project};
use crate::stubs;
use crate::terminal::{count, note, printable, say};

/// Of any one list in the output.
const MOST_SHOWN: usize = 12;
const MOST_PREVIEWED: usize = 200;
const LONGEST_PLACE: usize = 70;

pub fn preview(suite: &Suite<'_>, selected: &Selected, golden: bool) {
    for plan in &suite.plans {
        plan.part.into_iter().for_each(|part| say(format_args!("{}:", printable(part))));
        for step in plan.flow.steps.iter().take(MOST_PREVIEWED) {
            let role = if step.is_set_up { " (set-up)" } else { "" };
            say(format_args!("  {} -> {}{role}", printable(&step.route_name()), step.status));
        }
        if let Some(rest @ 1..) = plan.flow.steps.len().checked_sub(MOST_PREVIEWED) {
            say(format_args!("  and {rest} more"));
        }
    }
    say(format_args!("Golden asserts: {}", if golden { "on" } else { "off" }));
    selected
        .approval
        .redaction_lines()
        .iter()
        .for_each(|line| say(format_args!("Redacted: {line}")));
}

/// The verbs are those for a file that is written, and for one that is removed.
pub fn files(
    (wrote, removed): (&str, &str),
    suite: &Suite<'_>,
    changes: &ChangeSet,
    outdated: &Outdated,
) {
    for (plan, test) in suite.each() {
        let requests = count(plan.flow.steps.len(), "request");
        let set_up = match plan.flow.steps.iter().filter(|step| step.is_set_up).count() {
            0 => String::new(),
            calls => format!(" ({calls} of set-up)"),
        };
        let (path, asserts) = (printable(&plan.path()).to_string(), count(test.asserts, "assert"));
        say(format_args!("{wrote} {path}: {requests}{set_up}, {asserts}"));
    }
    let is_told_apart = |path: &str| path.ends_with(".hurl") || path.starts_with(stubs::DIRECTORY);
    for (other, _) in changes.files().filter(|(path, _)| !is_told_apart(path)) {
        say(format_args!("{wrote} {}", printable(other)));
    }
    for path in &outdated.removed {
        say(format_args!("{removed} {}, which an earlier freeze wrote", printable(path)));
    }
    for path in &outdated.edited {
        note(format_args!(
            "warning: {} is from an earlier freeze of this flow, and stays because it has been edited\n\
             help: delete it if the new tests replace it",
            printable(path),
        ));
    }
}

pub fn describe(suite: &Suite<'_>, selected: &Selected, explain: bool, has_mocks: bool) {
    let held: usize = suite.tests.iter().map(|test| test.held).sum();
    let not_held: usize = suite.tests.iter().flat_map(|test| test.not_held.values()).sum();
    if held + not_held > 0 {
        let hint = if explain || not_held == 0 { "" } else { " (--explain lists them)" };
        say(format_args!("Held: {}; not held: {not_held}{hint}", count(held, "value")));
    }
    if explain {
        list_not_held(suite);
    }
    let plans = || suite.plans.iter();
    let chained = list(plans().flat_map(Plan::chained));
    say(format_args!("Chained: {}", if chained.is_empty() { "nothing" } else { &chained }));
    if let Some(sharing) = &suite.plans[0].flow.sharing {
        let names = Vec::from_iter(sharing.names().map(|name| format!("\"{}\"", shortened(name))));
        let names = list(names.iter().map(String::as_str));
        say(format_args!(
            "New in each run: {}",
            if names.is_empty() { "no names" } else { &names }
        ));
    }
    say(format_args!("Variables to supply: {}", list(suite.required().into_keys())));
    if !suite.optional().is_empty() {
        let names = list(suite.optional().into_keys());
        say(format_args!(
            "Optional: {names} (made up, since no response gave them; set one if the service needs it)"
        ));
    }
    if let made_up @ 1.. = plans().map(|plan| plan.graph.made_up()).sum() {
        let values = count(made_up, "redacted value");
        say(format_args!(
            "Made up: {values} that the service will take any of, or that it refused"
        ));
    }
    if let uploads @ 1.. = plans().map(Plan::stand_ins).sum() {
        let uploads = count(uploads, "upload");
        say(format_args!(
            "Stand-ins: {uploads}; what shows their content will differ until you record with `watch --keep-uploads`"
        ));
    }
    if let calls @ 1.. = selected.brought_along {
        say(format_args!(
            "Brought along: {} that made values for the chosen ones",
            count(calls, "call")
        ));
    }
    for (why, &calls) in &selected.left_out {
        let why = match why {
            LeftOut::Noise => "a browser's preflights, beacons and page resources",
            LeftOut::Dependency if has_mocks => continue,
            LeftOut::Dependency => "to other hosts; see --mocks and --include-host",
            LeftOut::Poll => "polls, which one entry now retries",
            LeftOut::Repeat => "reads that a page repeated in the background",
            LeftOut::Unanswered => "never answered",
            LeftOut::Stream => {
                "WebSockets or endless streams; the test repeats nothing that was sent over them"
            }
            LeftOut::Method => "with a method that Hurl cannot send",
        };
        say(format_args!("Left out: {} ({why})", count(calls, "call")));
    }
    warn(suite, selected);
    list_unexplained(suite, explain);
}

pub fn verdict(rules: &[Rule], failures: &[&Failure], is_repeatable: bool) {
    if !rules.is_empty() {
        say(format_args!("Loosened {} that differed:", count(rules.len(), "value")));
    }
    rules.iter().for_each(|rule| say(format_args!("  {}", printable(&rule.to_string()))));
    if failures.is_empty() {
        return say("Verified: the replay passed");
    }
    let advice = match is_repeatable {
        true => {
            "If a name was taken or not found, list its field under `values.unique` or `values.existing`."
        }
        false => {
            "Is the service as fresh as it was when recorded? If it cannot be, add --repeatable."
        }
    };
    note(format_args!("\nThe replay failed, and not only in values. {advice}"));
    for failure in failures.iter().take(MOST_SHOWN) {
        let fields = failure.fields().into_iter().filter(|(label, _)| *label != "expected");
        let fields = fields.map(|(label, value)| format!("\n    {label}: {}", printable(value)));
        note(format_args!("  {}{}", printable(&failure.title), fields.collect::<String>()));
    }
}

/// The recorded responses that the policy's block gates would refuse.
pub fn refusals(failures: &[Failure]) {
    let mut by_gate = IndexMap::<_, Vec<_>>::new();
    failures
        .iter()
        .for_each(|it| by_gate.entry(it.gate.as_deref().unwrap_or_default()).or_default().push(it));
    for (gate, failures) in by_gate {
        let (gate, Failure { path, line, request, assert, .. }) = (printable(gate), failures[0]);
        let [request, assert] =
            [request, assert].map(|it| printable(it.as_deref().unwrap_or_default()));
        note(format_args!(
            "warning: gate `{gate}` ({assert}) would have refused {} as recorded, first {request} at {path}:{line}\n\
             help: if that is how the service should answer, add the test and `rule_id: {gate}` under \
             `ignore_failures` in qanstitution.yaml, or narrow the gate's `condition`",
            count(failures.len(), "response"),
        ));
    }
}

pub fn next_step(project: &Project, suite: &Suite<'_>, environment: &str, has_mocks: bool) {
    let (file, example) = (format!("envs/{environment}.env"), suite.example_path());
    let advice = match EnvFile::load(project, environment) {
        Err(_) => format!("Next, copy {example} to {file}, fill it in, and run"),
        Ok(env) => match list(
            suite.required().into_keys().filter(|name| env.iter().all(|it| it.0 != *name)),
        ) {
            missing if missing.is_empty() => "Next, run it".into(),
            missing => format!("Next, add {missing} to {file} (see {example}), and run"),
        },
    };
    let mocks = if has_mocks { " --mocks -- COMMAND_THAT_STARTS_THE_SERVICE" } else { "" };
    note(format_args!("\n{advice}:\n  entroping run --env {environment} --tag regression{mocks}"));
    let flow = suite.plans[0].flow;
    if flow.sharing.is_none() && !flow.steps.iter().all(|step| step.is_read()) {
        note(
            "The test repeats the recorded writes, so first reset the service to how it was.\n\
             Where you cannot, freeze with --repeatable.",
        );
    }
}

fn warn(suite: &Suite<'_>, selected: &Selected) {
    if suite.plans.iter().flat_map(|plan| &plan.flow.steps).all(|step| step.status >= 400) {
        note(
            "warning: every recorded response is an error, so a pass shows only that the requests still fail\n\
             help: if they should have worked, find the cause with `entroping traffic show` and record again",
        );
    }
    let blind = selected.blind_routes();
    if !blind.is_empty() {
        note(format_args!(
            "warning: the test cannot see changes in the bodies of {}, which were not stored whole\n\
             help: raise `settings.max_body_bytes` in qanstitution.yaml and record again",
            printable(&list(blind.iter().map(String::as_str))),
        ));
    }
    for route in IndexSet::<_>::from_iter(suite.plans.iter().flat_map(Plan::lasting_deletions)) {
        note(format_args!(
            "warning: {} deletes a record that the test did not make, so it can pass only once\n\
             help: record making that record too, or leave the call out with --skip",
            printable(&route),
        ));
    }
    for (name, route) in IndexMap::<_, _>::from_iter(suite.plans.iter().flat_map(Plan::signatures))
    {
        note(format_args!(
            "warning: {} is signed in `{}`, and a signature cannot be replayed\n\
             help: run the test where signatures are not checked, or leave such calls out with --exclude-path",
            printable(&route),
            printable(name),
        ));
    }
}

/// The user has the last word on what may be a secret. `--explain` shows the whole list.
fn list_unexplained(suite: &Suite<'_>, explain: bool) {
    let literals = suite.plans.iter().flat_map(|plan| plan.graph.unexplained.iter());
    let literals = IndexSet::<_>::from_iter(literals).into_iter();
    let (total, shown) = (literals.len(), if explain { usize::MAX } else { MOST_SHOWN });
    if total == 0 {
        return;
    }
    say(format_args!(
        "Written as recorded, though random or like a password: {}",
        count(total, "value")
    ));
    for literal in literals.take(shown) {
        let field =
            if literal.field.is_empty() { String::new() } else { format!(" `{}`", literal.field) };
        say(printable(&fake::fill(&format!("  {}{field}: {}", literal.route, literal.masked))));
    }
    if total > shown {
        say(format_args!("  and {} more (--explain lists them)", total - shown));
    }
    say(
        "If one is a secret, put it in your env file or its name under `redaction.names`, run `entroping traffic redact`, and freeze again.",
    );
}

fn list_not_held(suite: &Suite<'_>) {
    let mut by_route = IndexMap::<_, Vec<_>>::new();
    (suite.tests.iter().flat_map(|test| &test.not_held))
        .for_each(|(key, times)| by_route.entry(&key.0).or_default().push((key, times)));
    for (route, values) in by_route {
        say(format_args!("  {}", printable(route)));
        for ((_, place, reason, is_partly_held), &times) in values {
            let part = if *is_partly_held { "held but for " } else { "" };
            let times = if times > 1 { format!(" ({times} times)") } else { String::new() };
            say(format_args!("    {}: {part}{}{times}", shortened(place), reason_text(*reason)));
        }
    }
}

/// Recorded text, with no placeholder and no mark in it.
fn shortened(text: &str) -> String {
    let pieces = entroping_proxy::pieces(text).map(|piece| match piece {
        entroping_proxy::Piece::Text(text) => text,
        entroping_proxy::Piece::Secret(_) => "***",
    });
    let text: String = pieces.flat_map(str::chars).take(LONGEST_PLACE).collect();
    printable(&text.replace(RUN_ID, "").replace(NOT_OURS, "…")).to_string()
}

fn reason_text(reason: Option<Reason>) -> &'static str {
    match reason {
        None => "past the limits on a test's size, or under a key that varies",
        Some(Reason::Policy) => "what the policy calls varying",
        Some(Reason::Verified) => "what --verify saw change",
        Some(Reason::Changed) => "what changed between two equal reads",
        Some(Reason::Identifier) => "an id",
        Some(Reason::Revision) => "a revision or digest",
        Some(Reason::Time) => "a time",
        Some(Reason::Measure) => "a measurement or an address",
        Some(Reason::Size) => "a size",
        Some(Reason::MadeOnDemand) => "a download that may be made anew for each request",
        Some(Reason::Random) => "a random value",
        Some(Reason::Secret) => "a secret",
        Some(Reason::Shared) => "what other runs or other people may change",
    }
}

fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(IndexSet::<_>::from_iter(names));
    let shown = names[..names.len().min(MOST_SHOWN)].join(", ");
    match names.len().saturating_sub(MOST_SHOWN) {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
