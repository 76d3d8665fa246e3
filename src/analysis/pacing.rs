//! Waiting: a client that polled becomes one entry that retries, and one that paused pauses again.

use foldhash::{HashMap, HashSet};

use super::ValueKey;
use super::body::{Kind, Node};
use super::flow::Step;
use super::vocabulary::{JOB_FIELDS, JOB_UNDER_WAY, NOT_YET};

/// A script sends its next request sooner than this, and a person later.
const SCRIPT_GAP_MS: u64 = 100;
/// In a script, a longer gap is a `sleep` and not a busy machine.
const SLEEP_MS: u64 = 450;
/// A call that takes this long is waiting for something.
const LONG_WAIT_MS: u64 = 1_000;
/// A long poll ends within this time of the write that it reports.
const WAKING_MS: u64 = 250;
const LONGEST_DELAY_MS: u64 = 5_000;

#[derive(Clone, Copy, Default)]
pub enum Pace {
    #[default]
    AtOnce,
    After {
        ms: u64,
    },
    /// `state` is the node whose value was waited for, unless the status was.
    Polled {
        reads: u64,
        waited_ms: u64,
        state: Option<u32>,
    },
}

/// Sets each step's pace, and returns how many polls were folded into the read that ended them.
pub fn set_paces(steps: &mut Vec<Step>) -> usize {
    keep_pauses(steps);
    keep_revisions_apart(steps);
    let mut is_folded = vec![false; steps.len()];
    // For each read, its sightings since the last write.
    let mut sightings = HashMap::<ValueKey, Vec<usize>>::default();
    for index in 0..steps.len() {
        if !steps[index].is_read() {
            sightings = HashMap::default();
            continue;
        }
        let earlier = sightings.entry(steps[index].read_key()).or_default();
        if let Some((&first, &last)) = earlier.first().zip(earlier.last())
            && let Some(state) = progress(&steps[last], &steps[index])
        {
            let (reads, waited_ms) = match steps[first].pace {
                Pace::Polled { reads, waited_ms, .. } => (reads - 1, waited_ms),
                _ => (0, 0),
            };
            steps[index].pace = Pace::Polled {
                reads: reads + earlier.len() as u64 + 1,
                waited_ms: waited_ms
                    + milliseconds(steps[index].clock_us() - steps[first].clock_us()),
                state,
            };
            earlier.drain(..).for_each(|poll| is_folded[poll] = true);
        }
        earlier.push(index);
    }
    let mut flags = is_folded.iter();
    steps.retain(|_| flags.next() == Some(&false));
    is_folded.len() - steps.len()
}

/// Whether something moved on between two sightings, and the node that shows it.
fn progress(before: &Step, after: &Step) -> Option<Option<u32>> {
    if before.status != after.status {
        return (NOT_YET.contains(&before.status) && after.status < 400).then_some(None);
    }
    if before.response().body == after.response().body {
        return None;
    }
    let mut pairs = states(before).zip(states(after));
    let changed =
        pairs.find(|(old, new)| old.path_key() == new.path_key() && old.value() != new.value());
    changed.map(|(_, new)| Some(new.index))
}

fn states(step: &Step) -> impl Iterator<Item = Node<'_>> {
    step.document.nodes().filter(|node| {
        matches!(node.kind(), Kind::String | Kind::Bool)
            && JOB_FIELDS.end(node.name())
            && !node.value().contains(|c: char| c.is_ascii_digit())
    })
}

/// A pause is kept after work that was only accepted, and wherever a script slept. In a browser most
/// pauses are a person's, and one counts only between a write and a read that may depend on it.
fn keep_pauses(steps: &mut [Step]) {
    let gaps: Vec<_> = steps
        .windows(2)
        .map(|pair| milliseconds(pair[1].clock_us() - pair[0].ended_us()))
        .collect();
    let is_script = gaps.iter().filter(|&&gap| gap < SCRIPT_GAP_MS).count() * 2 > gaps.len();
    let mut burst_start = 0;
    for (index, gap) in gaps.into_iter().enumerate().filter(|(_, gap)| *gap >= SCRIPT_GAP_MS) {
        let before = &steps[index];
        let is_under_way = |node: Node<'_>| JOB_UNDER_WAY.has(node.value());
        let left_work =
            before.status == 202 || (!before.is_read() && states(before).any(is_under_way));
        let awaits_write = || {
            steps[burst_start..=index].iter().any(|it| !it.is_read()) && steps[index + 1].is_read()
        };
        let slept = is_script
            && (SLEEP_MS..=LONGEST_DELAY_MS).contains(&gap)
            && (!before.is_from_browser() || awaits_write());
        burst_start = if gap >= SLEEP_MS { index + 1 } else { burst_start };
        if left_work || slept {
            steps[index + 1].pace =
                Pace::After { ms: gap.next_multiple_of(100).min(LONGEST_DELAY_MS) };
        }
    }
}

/// A write that sends back the second in which an earlier one was made shows that the service tells
/// revisions apart by their second. The two must not fall into the same one.
fn keep_revisions_apart(steps: &mut [Step]) {
    const SECOND_US: i64 = 1_000_000;
    const UNIX_TIME_DIGITS: usize = 10;
    // The seconds of the writes since the last such pause.
    let mut written = HashSet::default();
    for step in steps.iter_mut().filter(|step| !step.is_read()) {
        let now = step.clock_us() / SECOND_US;
        let body = step.request().body.text().unwrap_or_default();
        let is_earlier_write = |second: i64| second < now && written.contains(&second);
        let mut numbers = body.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let cites_write = numbers.any(|it| {
            it.len() == UNIX_TIME_DIGITS
                && str::from_utf8(it).is_ok_and(|it| it.parse().is_ok_and(is_earlier_write))
        });
        if cites_write && matches!(step.pace, Pace::AtOnce) {
            step.pace = Pace::After { ms: 1000 };
            written.clear();
        }
        written.extend([now, step.ended_us() / SECOND_US]);
    }
}

fn milliseconds(us: i64) -> u64 {
    us.max(0) as u64 / 1000
}

/// A long poll starts before the write that it reports, so it is moved behind that write.
pub fn order_by_cause(steps: &mut [Step]) {
    for index in (0..steps.len()).rev() {
        let poll = &steps[index];
        let least_wait_ms = if poll.is_read() { SCRIPT_GAP_MS } else { LONG_WAIT_MS };
        let is_cause = |write: &Step| {
            !write.is_read()
                && milliseconds(write.clock_us() - poll.clock_us()) >= least_wait_ms
                && milliseconds(poll.ended_us() - write.ended_us()) <= WAKING_MS
        };
        let overlapping =
            steps[index + 1..].iter().take_while(|it| it.clock_us() < poll.ended_us());
        if let Some(cause) = overlapping.enumerate().filter(|(_, it)| is_cause(it)).last() {
            let end = index + cause.0 + 2;
            steps[index..end].rotate_left(1);
        }
    }
}

/// Which of a browser's reads only repeat what its page has fetched before, or wait for events.
pub fn background_reads(steps: &[Step]) -> Vec<bool> {
    let is_fetched = |step: &Step| {
        let header = |name| step.request().headers.get(name);
        let is_script =
            header("sec-fetch-dest") == Some("empty") || header("x-requested-with").is_some();
        step.is_from_browser() && step.is_read() && is_script && matches!(step.pace, Pace::AtOnce)
    };
    let mut routes = HashMap::<ValueKey, (usize, bool)>::default();
    for step in steps.iter().filter(|step| is_fetched(step)) {
        let (calls, has_waited) = routes.entry(step.route).or_default();
        *calls += 1;
        *has_waited |= milliseconds(step.ended_us() - step.clock_us()) >= LONG_WAIT_MS
            && step.address().query.is_some();
    }
    let (mut last_kept, mut writes) = (HashMap::<ValueKey, (&Step, usize)>::default(), 0);
    let is_background =
        |step: &'_ Step| is_fetched(step) && matches!(routes[&step.route], (3.., true));
    let mut marks = Vec::new();
    for step in steps {
        writes += usize::from(!step.is_read());
        let is_repeat = is_fetched(step)
            && last_kept.get(&step.read_key()).is_some_and(|(kept, writes_then)| {
                kept.status == step.status
                    && (*writes_then == writes || kept.response().body == step.response().body)
            });
        if !is_repeat && is_fetched(step) {
            last_kept.insert(step.read_key(), (step, writes));
        }
        marks.push(is_repeat || is_background(step));
    }
    marks
}
