//! Repeated runs of one version of a program, with each figure run by run.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use kp_profile::source::{is_anonymous, marked, unmarked};
use kp_profile::{Kind, NameId, Names, NodeId, Source, Stats, Summary, Tree, base_name};

use crate::setup::{Extent, Setup};

/// Fewer calls on a rank have no typical one.
const MIN_CALLS_FOR_TYPICAL: f64 = 5.0;

pub(super) type Key = (Kind, String);

/// One value for each run. A run that lacks an entry spent no time in it, and has 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Series(Vec<f64>);

/// Means over processes.
#[derive(Clone, Debug, Default)]
pub(super) struct Figures {
    pub seconds: Series,
    /// Summed over the runs.
    pub calls: f64,
    /// Of those runs that have one.
    pub typical_call_seconds: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Side {
    /// All the runs added up, so its means are over every process of every run.
    pub summary: Summary,
    pub(super) setups: Vec<Setup>,
    /// The base of the shares.
    pub(super) whole_seconds: Vec<f64>,
    pub(super) starts: Vec<f64>,
    pub(super) run_seconds: Vec<f64>,
    pub(super) kernel_seconds: Vec<f64>,
    /// The highest of any rank, as are those of the memory spaces.
    pub(super) resident_bytes: Vec<f64>,
    pub(super) space_bytes: BTreeMap<String, Series>,
    /// Those whose tool does not follow the spaces.
    pub(super) runs_without_spaces: u32,
    pub(super) entries: HashMap<Key, Figures>,
    /// How many rows each of Kokkos's names has, where lines tell them apart; `None` if the runs
    /// disagree. `entries` has those rows, and their sum.
    pub(super) namesakes: HashMap<Key, Option<usize>>,
}

impl Series {
    fn set(&mut self, run: usize, value: f64) {
        self.0.resize(run, 0.0);
        self.0.push(value);
    }

    pub fn of_all(series: Option<&Series>, runs: u32) -> Vec<f64> {
        let mut values = series.map_or_else(Vec::new, |series| series.0.clone());
        values.resize(runs as usize, 0.0);
        values
    }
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

/// The lower quartile: stalls only lengthen calls, and on a busy machine they reach the median.
/// There is none between two kinds of call, where a trifle would move it far.
fn typical_call_seconds(tree: &Tree, id: NodeId, processes: f64) -> Option<f64> {
    let at = |fraction| tree.call_quantile(id, fraction);
    let has_enough = tree[id].stats.calls as f64 >= MIN_CALLS_FOR_TYPICAL * processes;
    (has_enough && at(0.3)? < 2.0 * at(0.2)?).then(|| at(0.25))?
}

impl Side {
    /// Needs the flat view. Runs come oldest first.
    pub fn add_run(&mut self, mut run: Summary, setup: Setup, extent: &Extent) {
        let divisor = extent.divisor();
        number_namesakes(&mut run);
        self.add_entries(&run, divisor);
        for peak in &run.memory.spaces {
            let series = self.space_bytes.entry(peak.name.clone()).or_default();
            series.set(self.setups.len(), peak.bytes as f64);
        }
        self.runs_without_spaces +=
            u32::from(!run.tool_follows_memory() && run.memory.spaces.is_empty());
        self.resident_bytes.push(run.high_water_kb.max * 1024.0);
        self.run_seconds.push(run.seconds.max / divisor);
        self.kernel_seconds.push(run.mean(run.kernel_seconds()) / divisor);
        self.whole_seconds.push(run.mean(run.whole_seconds()) / divisor);
        self.starts.push(run.first.started_unix_seconds);
        self.setups.push(setup);
        let mut notes = std::mem::take(&mut run.notes);
        notes.retain(|note| !self.summary.notes.contains(note));
        self.summary.merge(run);
        self.summary.notes.append(&mut notes);
    }

    fn add_entries(&mut self, run: &Summary, divisor: f64) {
        let processes = f64::from(run.processes.max(1));
        // A sum of namesakes has no typical call.
        let mut rows = HashMap::<_, (Stats, Option<f64>)>::new();
        let mut counts = HashMap::<_, Option<usize>>::new();
        for (id, node) in run.flat.tree.iter() {
            let name = &run.names[node.name];
            let plain = unmarked(node.kind, name);
            let row = (node.stats, typical_call_seconds(&run.flat.tree, id, processes));
            let add = |(sum, typical): &mut (Stats, Option<f64>)| {
                sum.add(&node.stats);
                *typical = None;
            };
            rows.entry((node.kind, plain)).and_modify(add).or_insert(row);
            if plain != name {
                rows.insert((node.kind, name), row);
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
        for ((kind, name), (stats, typical)) in rows {
            let figures = self.entries.entry((kind, name.into())).or_default();
            figures.seconds.set(self.setups.len(), stats.seconds / processes / divisor);
            figures.calls += stats.calls as f64 / processes / divisor;
            figures.typical_call_seconds.extend(typical);
        }
    }

    pub fn runs(&self) -> u32 {
        self.setups.len() as u32
    }

    /// What one side cannot see has not vanished.
    pub(super) fn can_record(&self, kind: Kind) -> bool {
        self.summary.tool_times(kind)
            && !(kind == Kind::Fence && self.summary.kokkos_hides_fences())
    }

    pub fn has_ranks(&self) -> bool {
        self.summary.processes > self.runs()
    }

    pub(super) fn seconds_of(&self, key: &Key) -> Vec<f64> {
        Series::of_all(self.entries.get(key).map(|figures| &figures.seconds), self.runs())
    }

    /// The calls in a run, if any run has the entry.
    pub(super) fn calls_of(&self, key: &Key) -> Option<f64> {
        Some(self.entries.get(key)?.calls / f64::from(self.runs()))
    }

    /// Only if every run has one.
    pub(super) fn typical_calls_of(&self, key: &Key) -> Option<Vec<f64>> {
        let seconds = &self.entries.get(key)?.typical_call_seconds;
        (seconds.len() == self.setups.len()).then(|| seconds.clone())
    }
}
