//! What changed between two sets of runs, and whether it is more than their noise.

pub mod gate;
mod noise;
mod side;

use kp_profile::Kind;
use kp_profile::source::{is_anonymous, unmarked};
use kp_profile::text::percent;
use serde::Serialize;

use self::noise::{Difference, Method, mean, student_t};
use self::side::Key;
pub use self::side::Side;
use crate::setup::Setup;

/// How often chance alone lists an entry as slower, and as often as faster.
const LISTING_RISK: f64 = 0.005;
/// A few cache misses make this much, however steady the runs seem.
const MIN_CHANGE_SECONDS: f64 = 1e-6;

/// One quantity over the runs of one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sample {
    pub runs: u32,
    pub mean: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    /// No change, or none beyond the noise.
    Same,
    New,
    Vanished,
}

/// Seconds before and after.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    pub old: Sample,
    pub new: Sample,
    /// The largest difference that the scatter of the runs explains. Two runs cannot tell.
    pub noise_seconds: Option<f64>,
    pub verdict: Verdict,
}

/// Compares all the quantities of two sides in one way.
struct Comparer {
    method: Method,
    /// Student's t, which is too slow to find for each entry.
    factor: Option<f64>,
}

impl Comparer {
    fn new(old: &Side, new: &Side, is_paired: bool) -> Comparer {
        let method = Method { is_paired, is_trimmed: false };
        let freedom = Difference::between(&old.run_seconds, &new.run_seconds, method).freedom;
        Comparer { method, factor: (freedom > 0.0).then(|| student_t(LISTING_RISK, freedom)) }
    }

    fn change(&self, old: &[f64], new: &[f64]) -> Change {
        let noise_seconds =
            self.factor.map(|t| t * Difference::between(old, new, self.method).standard_error);
        let [old, new] = [old, new].map(|it| Sample { runs: it.len() as u32, mean: mean(it) });
        let verdict = match new.mean - old.mean {
            growth if growth.abs() <= noise_seconds.unwrap_or(0.0).max(MIN_CHANGE_SECONDS) => {
                Verdict::Same
            }
            growth if growth > 0.0 => Verdict::Slower,
            _ => Verdict::Faster,
        };
        Change { old, new, noise_seconds, verdict }
    }
}

impl Change {
    /// Positive if the new side is slower.
    pub fn seconds(&self) -> f64 {
        self.new.mean - self.old.mean
    }

    pub fn percent(&self) -> f64 {
        percent(self.seconds(), self.old.mean)
    }
}

/// A name of the flat view. Its times and calls are means over processes and then over runs.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub change: Change,
    pub old_calls: f64,
    pub new_calls: f64,
}

#[derive(Clone, Debug)]
pub struct Diff {
    pub old: Side,
    pub new: Side,
    /// Whether the sides took turns, so that each run is compared with its neighbour in time.
    pub is_paired: bool,
    /// That of the slowest rank.
    pub run_time: Change,
    pub kernel_time: Change,
    /// The largest change in seconds first, in either direction.
    pub entries: Vec<Entry>,
}

/// Whether the runs came two by two, one of each side in either order.
fn took_turns(old: &[f64], new: &[f64]) -> bool {
    let pairs = Vec::from_iter(old.iter().zip(new).map(|(a, b)| (a.min(*b), a.max(*b))));
    old.len() == new.len() && old.len() > 1 && pairs.windows(2).all(|two| two[0].1 < two[1].0)
}

impl Diff {
    /// Each side needs a run.
    pub fn new(old: Side, new: Side) -> Diff {
        let is_paired = took_turns(&old.starts, &new.starts);
        let comparer = Comparer::new(&old, &new, is_paired);
        let added = new.entries.keys().filter(|key| !old.entries.contains_key(*key));
        let keys = old.entries.keys().chain(added);
        let mut unseen = vec![Kind::Copy, Kind::Fence, Kind::Mpi, Kind::Section];
        unseen.retain(|&kind| !old.can_record(kind) || !new.can_record(kind));
        let keys = keys.filter(|(kind, _)| !unseen.contains(kind));
        // Namesakes pair by their order only if both sides have as many. Otherwise their sums do.
        let keys = keys.filter(|(kind, name)| {
            let plain = unmarked(*kind, name);
            let count = |side: &Side| *side.namesakes.get(&(*kind, plain.to_owned()))?;
            let are_paired = is_anonymous(*kind, plain)
                && count(&old).is_some_and(|it| it > 1 && count(&new) == Some(it));
            are_paired == (plain != name)
        });
        let compare = |key: &Key| {
            let (old_calls, new_calls) = (old.calls_of(key), new.calls_of(key));
            let mut change = comparer.change(&old.seconds_of(key), &new.seconds_of(key));
            match (old_calls, new_calls) {
                (None, _) => change.verdict = Verdict::New,
                (_, None) => change.verdict = Verdict::Vanished,
                _ => {}
            }
            let (old_calls, new_calls) = (old_calls.unwrap_or(0.0), new_calls.unwrap_or(0.0));
            Entry { kind: key.0, name: key.1.clone(), change, old_calls, new_calls }
        };
        let mut entries: Vec<_> = keys.map(compare).collect();
        entries.sort_unstable_by(|a, b| {
            let by_size = b.change.seconds().abs().total_cmp(&a.change.seconds().abs());
            by_size.then_with(|| (&a.name, a.kind).cmp(&(&b.name, b.kind)))
        });
        let run_time = comparer.change(&old.run_seconds, &new.run_seconds);
        let kernel_time = comparer.change(&old.kernel_seconds, &new.kernel_seconds);
        Diff { old, new, is_paired, run_time, kernel_time, entries }
    }

    pub fn has_ranks(&self) -> bool {
        self.old.has_ranks() || self.new.has_ranks()
    }

    fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.old.setups.iter().chain(&self.new.setups)
    }

    /// What the runs differ in that changes their times, such as `ranks (2 and 4)`.
    pub fn mismatch(&self) -> Option<String> {
        let first = self.setups().find(|it| it.threads.is_some()).or(self.setups().next())?;
        self.setups().find_map(|setup| first.difference(setup)).or_else(|| {
            // A profile does not hold the filter's pattern.
            let is_one_sided =
                |it: &Entry| matches!(it.change.verdict, Verdict::New | Verdict::Vanished);
            let has_others = self.entries.iter().any(|it| it.kind.is_kernel() && is_one_sided(it));
            (first.is_filtered && has_others).then(|| "the kernels that the filter kept".into())
        })
    }
}
