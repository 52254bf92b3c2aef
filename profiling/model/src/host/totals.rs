//! The host's time of any number of processes. All of it is on the host's clock, whatever a device
//! did meanwhile.

use std::hash::Hash;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{Category, Host};
use crate::{Kind, NameId, Names, NodeId, Process, Tree, Usage};

/// The workers' samples are matched only with calls of 10 µs or more.
const MIN_CALL_SECONDS: f64 = 40e-6;

/// The name of what a profile has only by its library.
const OTHER_FUNCTIONS: &str = "(other functions)";

/// A function, as far as it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Named {
    pub name: Option<NameId>,
    pub library: Option<NameId>,
    pub line: Option<(NameId, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Activity {
    /// A region of the top-down view, or its root.
    pub place: NodeId,
    pub category: Category,
    pub function: Named,
    pub caller: Named,
    pub is_estimate: bool,
}

/// Seconds that add up to the run time, or to more where threads overlap.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Split {
    /// In the calls of kernels and copies.
    pub launches: f64,
    pub timed_mpi: f64,
    pub sampled_mpi: f64,
    pub code: f64,
    pub waiting: f64,
}

/// Of the OpenMP kernels with one name. Sums over their processes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Idleness {
    pub seconds: f64,
    /// The same for each thread of the team, less what they waited for cores.
    pub thread_seconds: f64,
    pub work_seconds: f64,
    /// Time in the system that has no samples, and may be this kernel's work.
    pub doubtful_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HostTotals {
    /// Those that have samples.
    pub processes: u32,
    pub period_seconds: f64,
    pub lacks_system_time: bool,
    /// The most in any process.
    pub threads: u32,
    pub team: u32,
    pub lost: u64,
    pub split: Split,
    #[serde(serialize_with = "as_pairs", deserialize_with = "from_pairs")]
    pub activities: HashMap<Activity, f64>,
    #[serde(serialize_with = "as_pairs", deserialize_with = "from_pairs")]
    pub kernels: HashMap<(Kind, NameId), Idleness>,
}

fn as_pairs<K: Serialize, V: Serialize, S: Serializer>(
    map: &HashMap<K, V>,
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(map)
}

fn from_pairs<'de, K, V, D>(input: D) -> Result<HashMap<K, V>, D::Error>
where
    K: Deserialize<'de> + Eq + Hash,
    V: Deserialize<'de>,
    D: serde::Deserializer<'de>,
{
    Ok(Vec::<(K, V)>::deserialize(input)?.into_iter().collect())
}

impl Split {
    pub fn whole(&self) -> f64 {
        self.launches + self.timed_mpi + self.sampled_mpi + self.code + self.waiting
    }
}

impl Idleness {
    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        1.0 - (self.work_seconds / self.thread_seconds).min(1.0)
    }

    fn add(&mut self, other: &Idleness) {
        self.seconds += other.seconds;
        self.thread_seconds += other.thread_seconds;
        self.work_seconds += other.work_seconds;
        self.doubtful_seconds += other.doubtful_seconds;
    }
}

impl HostTotals {
    /// `tree` still has the host's times.
    pub(crate) fn of(host: &Host, process: &Process, tree: &Tree, names: &mut Names) -> HostTotals {
        let &Host { period_seconds, threads, team, lost, .. } = host;
        let mut totals = HostTotals {
            processes: 1,
            period_seconds,
            lacks_system_time: !host.has_system_time,
            threads,
            team,
            lost,
            ..HostTotals::default()
        };
        totals.add_activities(host, process.seconds, tree, names);
        let usage = process.machine.as_ref().map(|it| it.usage).unwrap_or_default();
        totals.add_kernels(host, &usage, tree);
        totals
    }

    fn add_activities(&mut self, host: &Host, run_seconds: f64, tree: &Tree, names: &mut Names) {
        // For each place that is outside all kernels and copies, the time that has no row yet.
        let mut left = vec![None; tree.slots()];
        left[0] = Some(run_seconds);
        let mut add = |activity: Activity, seconds| {
            *self.activities.entry(activity).or_default() += seconds;
        };
        let activity = |place, category, name, is_estimate| {
            let (function, caller) = (Named { name, ..Named::default() }, Named::default());
            Activity { place, category, function, caller, is_estimate }
        };
        let mut split = Split::default();
        for (id, node) in tree.iter().filter(|(_, node)| node.kind != Kind::Section) {
            let Some(outer) = &mut left[node.parent.index()] else { continue };
            let seconds = node.stats.seconds;
            *outer -= if node.kind == Kind::Folded { 0.0 } else { seconds };
            match node.kind {
                Kind::Region => left[id.index()] = Some(seconds),
                Kind::Folded => {}
                Kind::Mpi => {
                    split.timed_mpi += seconds;
                    add(activity(node.parent, Category::Mpi, Some(node.name), false), seconds);
                }
                Kind::Fence => {
                    split.waiting += seconds;
                    add(activity(node.parent, Category::Fence, Some(node.name), false), seconds);
                }
                _ => split.launches += seconds,
            }
        }
        let own: f64 = left.iter().flatten().map(|seconds| seconds.max(0.0)).sum();
        let mut named = |function: &crate::Function| Named {
            name: (function.name.as_deref().filter(|it| !it.is_empty()))
                .or((function.offset == 0).then_some(OTHER_FUNCTIONS))
                .map(|it| names.intern(it)),
            library: Some(names.intern(host.code.library_of(function))),
            line: function.line.as_ref().map(|(file, line)| (names.intern(file), *line)),
        };
        let functions: Vec<_> = host.code.functions.iter().map(&mut named).collect();
        let function = |at: Option<u32>| functions.get(at? as usize).copied();
        let (mut running, mut waiting, mut mpi) = (0.0, 0.0, 0.0);
        for row in &host.rows {
            let node = &tree[row.place];
            let place = if node.kind == Kind::Folded { node.parent } else { row.place };
            let Some(left) = &mut left[place.index()] else { continue };
            *left -= row.seconds;
            *match row.category {
                Category::Mpi => &mut mpi,
                category if category.is_waiting() => &mut waiting,
                _ => &mut running,
            } += row.seconds;
            let [function, caller] =
                [row.function, row.caller].map(|it| function(it).unwrap_or_default());
            // The way into a library matters only where the function itself has no name.
            let is_needless = caller.library == function.library
                && (function.name.is_some() || caller.name.is_none());
            let caller = if is_needless { Named::default() } else { caller };
            let is_estimate = row.function.is_some() || !row.category.is_waiting();
            add(
                Activity { place, category: row.category, function, caller, is_estimate },
                row.seconds,
            );
        }
        // Time in the system that gives no samples shows as a gap that chance cannot explain.
        let gap = if host.has_system_time { Category::Unsampled } else { Category::System };
        for (id, left) in (0..).map(NodeId).zip(left).filter(|_| host.threads == 1) {
            let all = if id == NodeId::ROOT { own } else { tree[id].stats.seconds.min(own) };
            let chance = 2.0 * (host.period_seconds + (all * host.period_seconds).sqrt());
            left.filter(|&it| it > chance).inspect(|&it| add(activity(id, gap, None, true), it));
        }
        split.sampled_mpi = own.min(mpi);
        let rest = own - split.sampled_mpi;
        // One thread may wait while another works.
        split.code = if host.threads == 1 { (rest - waiting).max(0.0) } else { rest.min(running) };
        split.waiting += rest - split.code;
        self.split = split;
    }

    /// Where in a run the threads waited for cores is not known, so each kernel is given its share
    /// of that. A crowded machine then shows too little idleness rather than too much.
    fn add_kernels(&mut self, host: &Host, usage: &Usage, tree: &Tree) {
        let mut by_place = HashMap::<NodeId, (f64, f64)>::new();
        for kernel in
            host.kernels.iter().filter(|it| host.team > 1 && tree[it.place].kind.is_kernel())
        {
            let (work, most) = by_place.entry(kernel.place).or_default();
            (*work, *most) = (*work + kernel.seconds, *most + kernel.most_seconds);
        }
        let in_kernels: f64 = by_place.keys().map(|&id| tree[id].stats.seconds).sum();
        let on_cores = (1.0 - usage.busy_core_wait_seconds / in_kernels).max(0.0);
        for (id, (work_seconds, most)) in by_place {
            let seconds = tree[id].stats.seconds;
            if tree[id].stats.seconds_per_call() >= MIN_CALL_SECONDS {
                let thread_seconds =
                    f64::from(host.team) * most.min(seconds).max(seconds * on_cores);
                let idleness =
                    Idleness { seconds, thread_seconds, work_seconds, doubtful_seconds: 0.0 };
                self.kernels.entry((tree[id].kind, tree[id].name)).or_default().add(&idleness);
            }
        }
        let doubtful = if host.has_system_time { 0.0 } else { usage.system_seconds };
        self.kernels.values_mut().for_each(|kernel| kernel.doubtful_seconds = doubtful);
    }

    /// `names` and `nodes` translate those of `other` into ours.
    pub(crate) fn merge(&mut self, other: HostTotals, names: &[NameId], nodes: &[NodeId]) {
        self.processes += other.processes;
        self.period_seconds = self.period_seconds.max(other.period_seconds);
        self.lacks_system_time |= other.lacks_system_time;
        (self.threads, self.team) = (self.threads.max(other.threads), self.team.max(other.team));
        self.lost = self.lost.saturating_add(other.lost);
        self.split.launches += other.split.launches;
        self.split.timed_mpi += other.split.timed_mpi;
        self.split.sampled_mpi += other.split.sampled_mpi;
        self.split.code += other.split.code;
        self.split.waiting += other.split.waiting;
        let ours = |name: NameId| names[name.index()];
        let named = |it: Named| Named {
            name: it.name.map(ours),
            library: it.library.map(ours),
            line: it.line.map(|(file, line)| (ours(file), line)),
        };
        for (it, seconds) in other.activities {
            let (function, caller) = (named(it.function), named(it.caller));
            let activity = Activity { place: nodes[it.place.index()], function, caller, ..it };
            *self.activities.entry(activity).or_default() += seconds;
        }
        for ((kind, name), idleness) in other.kernels {
            self.kernels.entry((kind, ours(name))).or_default().add(&idleness);
        }
    }
}
