//! A gate's answer in words.

use crate::diff::Diff;
use crate::diff::gate::{Answer, Check, Gate, Subject};
use kp_profile::text::{counted, duration, general, quoted, size};

const MAX_NAMED: usize = 10;
/// Less waiting for a core is not worth a word.
const MIN_WAIT_PERCENT: f64 = 5.0;

/// The figures that decided, what weakens the answer, and last the answer.
pub fn gate_messages(gate: &Gate, diff: &Diff) -> Vec<String> {
    let deciding: Vec<_> = gate.checks.iter().filter(|it| it.answer == gate.answer).collect();
    let named = &deciding[..deciding.len().min(MAX_NAMED)];
    let count = format!("{} of {}", deciding.len(), counted(gate.checks.len() as u64, "figure"));
    let is_single = diff.run_time.noise_seconds.is_none();
    let (mut lines, answer) = match gate.answer {
        Answer::Passed => (Vec::new(), format!("passed: {count} within the limit")),
        Answer::Failed => (
            named.iter().map(|it| excess(it)).collect(),
            format!("failed: {count} beyond the limit"),
        ),
        Answer::Inconclusive => {
            let advice = if is_single { "Repeat the runs".into() } else { runs_advice(named) };
            let lines = named.iter().map(|it| doubt(it, is_single)).collect();
            (lines, format!("inconclusive: {count} may be on either side of the limit. {advice}"))
        }
    };
    if gate.checks.iter().any(|check| !check.subject.is_memory()) {
        lines.extend(weaknesses(gate.answer, diff, is_single));
    }
    lines.push(answer);
    lines
}

fn name(subject: Subject) -> String {
    match subject {
        Subject::RunTime => "the run time".into(),
        Subject::KernelTime => "the time in kernels".into(),
        Subject::Total(name) => quoted(name),
        Subject::TypicalCall(name) => format!("the typical call of {}", quoted(name)),
        Subject::ResidentPeak => "the peak of resident memory".into(),
        Subject::SpacePeak(space) => format!("the peak of memory in {}", quoted(space)),
    }
}

fn excess(check: &Check) -> String {
    let growth = match (check.old > 0.0, check.subject.is_memory()) {
        (false, _) => "new".into(),
        (_, true) => format!("{:.1}% higher", check.percent()),
        (_, false) => format!("{:.1}% slower", check.percent()),
    };
    let [old, new] =
        [check.old, check.new].map(if check.subject.is_memory() { size } else { duration });
    let (name, limit) = (name(check.subject), general(check.limit_percent));
    format!("{name} is {growth} ({old} to {new}); the limit is {limit}%")
}

fn doubt(check: &Check, is_single: bool) -> String {
    let ([least, most], name) = (check.bounds_percent(), name(check.subject));
    let range = match most < 1000.0 {
        true => format!("changed by {least:+.1}% to {most:+.1}%"),
        false => "varies severalfold between runs".into(),
    };
    let runs = match check.runs_needed() {
        _ if is_single => String::new(),
        Some(runs) => format!(" (needs about {runs} runs a side)"),
        None => " (more runs will hardly tell)".into(),
    };
    format!("{name} {range}{runs}")
}

fn runs_advice(checks: &[&Check]) -> String {
    let most = checks.iter().try_fold(0, |most, check| Some(check.runs_needed()?.max(most)));
    match most {
        Some(runs) => format!("About {runs} runs a side should tell"),
        None => "Raise the limit or --min-share, or use a quieter machine".into(),
    }
}

fn weaknesses(answer: Answer, diff: &Diff, is_single: bool) -> impl Iterator<Item = String> {
    let waiting = 100.0 * diff.core_wait_share();
    let busy = (answer == Answer::Inconclusive && waiting >= MIN_WAIT_PERCENT)
        .then(|| format!("the runs waited for a core for up to {waiting:.0}% of their time"));
    let blind = match is_single {
        true => Some("one run a side does not show the noise, so this answer may be chance"),
        false => (!diff.is_paired).then_some(
            "the sides did not take turns, so a drift of the machine counts as a change",
        ),
    };
    busy.into_iter().chain(blind.map(String::from))
}
