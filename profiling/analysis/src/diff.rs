//! What changed between two sets of runs, and whether it is more than their noise.

use hashbrown::{HashMap, HashSet};
use serde::Serialize;

use kp_profile::source::{is_anonymous, marked, unmarked};
use kp_profile::text::percent;
use kp_profile::{Kind, NameId, Names, Source, Stats, Summary, base_name};

/// Student's t that chance exceeds, in either direction, once in a hundred: by degrees of freedom.
const T_99: [(u32, f64); 14] = [
    (1, 63.657),
    (2, 9.925),
    (3, 5.841),
    (4, 4.604),
    (5, 4.032),
    (6, 3.707),
    (7, 3.499),
    (8, 3.355),
    (10, 3.169),
    (12, 3.055),
    (15, 2.947),
    (20, 2.845),
    (30, 2.750),
    (60, 2.660),
];

/// A few cache misses make this much, however steady the runs seem.
const MIN_CHANGE_SECONDS: f64 = 1e-6;

/// One quantity over the runs of one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sample {
    pub runs: u32,
    pub mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Sample {
    fn add(&mut self, value: f64) {
        self.runs += 1;
        let step = value - self.mean;
        self.mean += step / f64::from(self.runs);
        self.squares += step * (value - self.mean);
    }

    /// A run that lacks an entry spent no time in it.
    fn padded_to(mut self, runs: u32) -> Sample {
        (self.runs..runs).for_each(|_| self.add(0.0));
        self
    }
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

impl Change {
    fn new(old: Sample, new: Sample) -> Change {
        let freedom = (old.runs + new.runs).saturating_sub(2);
        let noise_seconds = T_99.iter().rfind(|row| row.0 <= freedom).map(|(_, t)| {
            let variance = (old.squares + new.squares) / f64::from(freedom);
            t * (variance * (1.0 / f64::from(old.runs) + 1.0 / f64::from(new.runs))).sqrt()
        });
        let verdict = match new.mean - old.mean {
            growth if growth.abs() <= noise_seconds.unwrap_or(0.0).max(MIN_CHANGE_SECONDS) => {
                Verdict::Same
            }
            growth if growth > 0.0 => Verdict::Slower,
            _ => Verdict::Faster,
        };
        Change { old, new, noise_seconds, verdict }
    }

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

/// Repeated runs of one version of a program.
#[derive(Clone, Debug, Default)]
pub struct Side {
    /// All the runs added up, so its means are over every process of every run.
    pub summary: Summary,
    run_time: Sample,
    kernel_time: Sample,
    /// The time of each name, and its calls summed over the runs.
    entries: HashMap<(Kind, String), (Sample, f64)>,
    /// How many rows each of Kokkos's names has, where lines tell them apart; `None` if the runs
    /// disagree. `entries` has those rows, and their sum.
    namesakes: HashMap<(Kind, String), Option<usize>>,
}

/// Lines move, so a mark gets the row's place in their order instead, as `NAME @ #2`.
fn number_namesakes(run: &mut Summary) {
    let (tree, names) = (&run.top_down.tree, &run.names);
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (id, source) in tree.sources() {
        let (kind, name) = (tree[id].kind, tree[id].name);
        let plain = unmarked(kind, &names[name]);
        if let Source::Line(_, file, at) | Source::Address(_, file, at) = source
            && plain != &names[name]
        {
            groups.entry(plain).or_default().push((base_name(&names[file]), at, name));
        }
    }
    let mut new = HashMap::new();
    for (plain, mut group) in groups {
        group.sort_unstable();
        let mut seen = HashSet::new();
        group.retain(|it| seen.insert(it.2));
        for (&(.., name), number) in group.iter().zip(1..) {
            new.insert(name, marked(plain, format_args!("#{number}")));
        }
    }
    run.names = Names::from_iter(
        names.iter().zip(0..).map(|(old, id)| new.get(&NameId(id)).map_or(old, String::as_str)),
    );
}

impl Side {
    /// Needs the flat view.
    pub fn add_run(&mut self, mut run: Summary) {
        let processes = f64::from(run.processes.max(1));
        self.run_time.add(run.seconds.max);
        self.kernel_time.add(run.kernel_seconds() / processes);
        number_namesakes(&mut run);
        let (mut rows, mut counts) =
            (HashMap::<_, Stats>::new(), HashMap::<_, Option<usize>>::new());
        for (_, node) in run.flat.tree.iter() {
            let name = &run.names[node.name];
            let plain = unmarked(node.kind, name);
            rows.entry((node.kind, plain)).or_default().add(&node.stats);
            if plain != name {
                rows.insert((node.kind, name), node.stats);
            }
            if is_anonymous(node.kind, plain) {
                // Calls whose line is not known could belong to any of the rows.
                let count = counts.entry((node.kind, plain)).or_insert(Some(0));
                *count = count.filter(|_| plain != name).map(|count| count + 1);
            }
        }
        for ((kind, name), count) in counts {
            let known = self.namesakes.entry((kind, name.into())).or_insert(count);
            *known = count.filter(|_| count == *known);
        }
        for ((kind, name), stats) in rows {
            let (time, calls) = self.entries.entry((kind, name.into())).or_default();
            time.add(stats.seconds / processes);
            *calls += stats.calls as f64 / processes;
        }
        let mut notes = std::mem::take(&mut run.notes);
        notes.retain(|note| !self.summary.notes.contains(note));
        self.summary.merge(run);
        self.summary.notes.append(&mut notes);
    }

    pub fn runs(&self) -> u32 {
        self.run_time.runs
    }

    /// What one side cannot see has not vanished.
    fn can_record(&self, kind: Kind) -> bool {
        self.summary.tool_times(kind)
            && !(kind == Kind::Fence && self.summary.kokkos_hides_fences())
    }

    pub fn has_ranks(&self) -> bool {
        self.summary.processes > self.runs()
    }

    /// The time and the calls in a run, if any run has the entry.
    fn entry(&self, key: &(Kind, String)) -> (Sample, Option<f64>) {
        let found = self.entries.get(key);
        let time = found.map_or_else(Sample::default, |entry| entry.0).padded_to(self.runs());
        (time, found.map(|entry| entry.1 / f64::from(self.runs())))
    }
}

#[derive(Clone, Debug)]
pub struct Diff {
    pub old: Side,
    pub new: Side,
    /// That of the slowest rank.
    pub run_time: Change,
    pub kernel_time: Change,
    /// The largest change in seconds first, in either direction.
    pub entries: Vec<Entry>,
}

impl Diff {
    pub fn new(old: Side, new: Side) -> Diff {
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
        let compare = |key: &(Kind, String)| {
            let ((before, old_calls), (after, new_calls)) = (old.entry(key), new.entry(key));
            let mut change = Change::new(before, after);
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
        let run_time = Change::new(old.run_time, new.run_time);
        let kernel_time = Change::new(old.kernel_time, new.kernel_time);
        Diff { old, new, run_time, kernel_time, entries }
    }

    pub fn has_ranks(&self) -> bool {
        self.old.has_ranks() || self.new.has_ranks()
    }

    /// What got slower by more than `limit_percent` and more than its noise: the two totals, and
    /// the entries that take at least `min_share_percent` of the new run time.
    pub fn regressions(&self, limit_percent: f64, min_share_percent: f64) -> Vec<(&str, &Change)> {
        let entries = self.entries.iter().map(|entry| (entry.name.as_str(), &entry.change));
        let whole = self.new.summary.mean(self.new.summary.whole_seconds());
        let share = |change: &Change| percent(change.new.mean, whole);
        [("run time", &self.run_time), ("time in kernels", &self.kernel_time)]
            .into_iter()
            .chain(entries.filter(|(_, change)| share(change) >= min_share_percent))
            .filter(|(_, change)| change.verdict == Verdict::Slower)
            .filter(|(_, change)| change.percent() > limit_percent)
            .collect()
    }
}
