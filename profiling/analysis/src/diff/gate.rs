//! Whether the new side is within a limit of the old: yes, no, or the runs cannot tell.
//!
//! Each figure gets bounds on its growth. It passes if the upper one is within the limit, and fails
//! if the lower one is beyond it. The gate's answer is the worst of theirs.

use kp_profile::text::percent;

use super::noise::{Difference, Method, mean, trimmed_mean};
use super::side::Series;
use super::{Diff, Entry, Side, Verdict};

/// How often a figure just beyond the limit passes, and one just within it fails. A pass needs
/// every figure, so their number does not add to this risk.
const RISK: f64 = 0.05;
/// How often any figure of two equal versions is called slower. The figures share this risk.
const FALSE_ALARM_RISK: f64 = 0.02;
/// How far the recording may have rounded the length of a call.
const ROUNDING_PERCENT: f64 = 1.5;
/// Where the counts of calls differ by more, a call may no longer do the same work.
const SAME_CALLS_PERCENT: f64 = 5.0;
/// Stands for 0 seconds or bytes, which has no logarithm.
const NEXT_TO_NOTHING: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time_percent: Option<f64>,
    pub memory_percent: Option<f64>,
    /// Smaller entries count only through the totals, and so do smaller memory spaces.
    pub min_share_percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Passed,
    Inconclusive,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject<'a> {
    RunTime,
    KernelTime,
    Total(&'a str),
    /// Stalls do not move it, and a slow first call does not water it down.
    TypicalCall(&'a str),
    ResidentPeak,
    SpacePeak(&'a str),
}

impl Subject<'_> {
    pub fn is_memory(self) -> bool {
        matches!(self, Subject::ResidentPeak | Subject::SpacePeak(_))
    }
}

/// A value for each run of the old side, and of the new.
struct Figure<'a> {
    subject: Subject<'a>,
    values: [Vec<f64>; 2],
    limit_percent: f64,
}

#[derive(Clone, Debug)]
pub struct Check<'a> {
    pub subject: Subject<'a>,
    pub answer: Answer,
    /// Seconds or bytes.
    pub old: f64,
    pub new: f64,
    pub limit_percent: f64,
    /// This and the next two are logarithms of new over old, since noise grows with the figure.
    growth: Difference,
    bounds: [f64; 2],
    /// From the likely growth to the limit.
    distance: f64,
    runs: u32,
}

#[derive(Clone, Debug)]
pub struct Gate<'a> {
    pub answer: Answer,
    /// The worst answers first, and of those the figure that may have grown most.
    pub checks: Vec<Check<'a>>,
}

fn as_percent(logarithm: f64) -> f64 {
    100.0 * logarithm.exp_m1()
}

/// The logarithm of how much longer a time gets if this share of it is waiting.
fn stretch_by(share: f64) -> f64 {
    -(-share.min(1.0)).ln_1p()
}

impl<'a> Check<'a> {
    fn new(figure: Figure<'a>, diff: &Diff, false_alarm_risk: f64) -> Check<'a> {
        let Figure { subject, values, limit_percent } = figure;
        let logarithms =
            |side: &Vec<f64>| Vec::from_iter(side.iter().map(|it| it.max(NEXT_TO_NOTHING).ln()));
        let method = Method { is_paired: diff.is_paired, is_trimmed: true };
        let growth = Difference::between(&logarithms(&values[0]), &logarithms(&values[1]), method);
        let [old, new] = values.each_ref().map(|side| trimmed_mean(side));
        let waiting = if subject.is_memory() { 0.0 } else { diff.core_wait_share() };
        // A single run knows no other noise than its waiting for a core.
        let margin = |risk| growth.margin(risk).unwrap_or(stretch_by(waiting));
        // Another job can keep step with the runs, so their scatter need not show its stalls.
        let stall = stretch_by(match subject {
            Subject::TypicalCall(_) => 0.0,
            // In a single run, all of them may have hit one entry.
            _ if growth.freedom == 0.0 => {
                waiting * percent(mean(&diff.new.whole_seconds), new) / 100.0
            }
            _ => waiting,
        });
        let tolerated_percent = match subject {
            Subject::TypicalCall(_) => limit_percent.max(ROUNDING_PERCENT) + ROUNDING_PERCENT,
            _ => limit_percent,
        };
        // Growth of exactly the limit is within it, whatever the last bits say.
        let [limit, tolerated] =
            [limit_percent, tolerated_percent].map(|it| (it / 100.0).ln_1p() + 1e-9);
        let lower = growth.value - growth.margin(RISK).unwrap_or(stall.max(margin(RISK)));
        let upper = growth.value + margin(RISK);
        let has_grown = growth.value > margin(false_alarm_risk).max(stall);
        let answer = match has_grown && lower > limit && growth.value > tolerated {
            true => Answer::Failed,
            false if upper <= tolerated => Answer::Passed,
            false => Answer::Inconclusive,
        };
        // Growth within the noise is taken for none. More runs do not tell growth from stalls.
        let distance = match lower {
            ..=0.0 => limit,
            _ if growth.value > limit && growth.value <= stall => 0.0,
            _ => (growth.value - limit).abs(),
        };
        let bounds = [if has_grown { lower } else { lower.min(0.0) }, upper];
        let runs = diff.old.runs().midpoint(diff.new.runs());
        Check { subject, answer, old, new, limit_percent, growth, bounds, distance, runs }
    }

    pub fn percent(&self) -> f64 {
        as_percent(self.growth.value)
    }

    pub fn bounds_percent(&self) -> [f64; 2] {
        self.bounds.map(as_percent)
    }

    /// About how many runs a side would give an answer, if the noise stays as it is.
    pub fn runs_needed(&self) -> Option<u32> {
        self.growth.runs_to_resolve(self.distance, RISK, self.runs)
    }
}

impl<'a> Gate<'a> {
    pub fn new(diff: &'a Diff, limits: Limits) -> Gate<'a> {
        let share = limits.min_share_percent;
        let times = limits.time_percent.map(|limit| time_figures(diff, limit, share));
        let peaks = limits.memory_percent.map(|limit| memory_figures(diff, limit, share));
        let figures: Vec<_> = times.into_iter().chain(peaks).flatten().collect();
        let risk = FALSE_ALARM_RISK / figures.len() as f64;
        let mut checks: Vec<_> = figures.into_iter().map(|it| Check::new(it, diff, risk)).collect();
        let most = |check: &Check| check.bounds[1];
        checks.sort_by(|a, b| b.answer.cmp(&a.answer).then(most(b).total_cmp(&most(a))));
        Gate { answer: checks.first().map_or(Answer::Passed, |worst| worst.answer), checks }
    }
}

impl Diff {
    fn of_both<T>(&self, figure: impl Fn(&Side) -> T) -> [T; 2] {
        [&self.old, &self.new].map(figure)
    }

    /// That of the run which waited most.
    pub fn core_wait_share(&self) -> f64 {
        self.setups().map(|setup| setup.core_wait_share).fold(0.0, f64::max)
    }
}

fn time_figures(diff: &Diff, limit_percent: f64, min_share_percent: f64) -> Vec<Figure<'_>> {
    let figure = |subject, values| Figure { subject, values, limit_percent };
    let whole = mean(&diff.new.whole_seconds);
    let counts = |seconds| percent(seconds, whole) >= min_share_percent;
    let mut figures = vec![
        figure(Subject::RunTime, diff.of_both(|side| side.run_seconds.clone())),
        figure(Subject::KernelTime, diff.of_both(|side| side.kernel_seconds.clone())),
    ];
    let is_gated =
        |it: &&Entry| it.change.verdict != Verdict::Vanished && counts(it.change.new.mean);
    for entry in diff.entries.iter().filter(is_gated) {
        let key = (entry.kind, entry.name.clone());
        figures
            .push(figure(Subject::Total(&entry.name), diff.of_both(|side| side.seconds_of(&key))));
        let more_calls = percent(entry.new_calls - entry.old_calls, entry.old_calls);
        if let [Some(old), Some(new)] = diff.of_both(|side| side.typical_calls_of(&key))
            && more_calls.abs() <= SAME_CALLS_PERCENT
            && counts(trimmed_mean(&new) * entry.new_calls)
        {
            figures.push(figure(Subject::TypicalCall(&entry.name), [old, new]));
        }
    }
    // What is new has no growth of its own, and counts through the totals.
    figures.retain(|figure| figure.values[0].iter().any(|&seconds| seconds > 0.0));
    figures
}

/// Those that every run has recorded.
fn memory_figures(diff: &Diff, limit_percent: f64, min_share_percent: f64) -> Vec<Figure<'_>> {
    let figure = |subject, values| Figure { subject, values, limit_percent };
    let resident = diff.of_both(|side| side.resident_bytes.clone());
    let is_known = resident.iter().flatten().all(|&bytes| bytes > 0.0);
    let mut figures = Vec::from_iter(is_known.then(|| figure(Subject::ResidentPeak, resident)));
    if diff.of_both(|side| side.runs_without_spaces) == [0; 2] {
        let peaks = |space: &str| {
            diff.of_both(|side| Series::of_all(side.space_bytes.get(space), side.runs()))
        };
        let spaces =
            diff.new.space_bytes.keys().map(|it| figure(Subject::SpacePeak(it), peaks(it)));
        let size = |space: &Figure| trimmed_mean(&space.values[1]);
        let all: f64 = spaces.clone().map(|space| size(&space)).sum();
        figures.extend(spaces.filter(|space| percent(size(space), all) >= min_share_percent));
    }
    figures
}
