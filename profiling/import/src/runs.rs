//! Sorts imported processes into runs, and numbers them as ranks.

use std::collections::BTreeMap;

use kp_profile::{DEVICE_SECONDS, Names, NodeId, Profile, Tree};

use crate::Imported;

/// The name and the profile of each rank.
pub type Run = Vec<(String, Profile)>;

/// From when to when a process was recorded, in nanoseconds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lifetime {
    /// The host whose own clock it is, or none for the time of day.
    pub clock: Option<String>,
    pub start: u64,
    pub end: u64,
}

/// Gives each process a name of its own that is fit for a file.
#[derive(Default)]
pub struct FileNames(BTreeMap<String, u32>);

impl FileNames {
    pub fn unique(&mut self, name: &str) -> String {
        let name = Some(name.trim_matches(['-', '.'])).filter(|name| !name.is_empty());
        let name = name.unwrap_or("process");
        let count = *self.0.entry(name.into()).and_modify(|count| *count += 1).or_insert(1);
        if count == 1 { name.into() } else { self.unique(&format!("{name}~{count}")) }
    }
}

/// The processes are one run, unless those on one clock did not all live at the same time.
pub fn profiles(processes: Vec<Imported>) -> Vec<Run> {
    let mut by_start: Vec<_> = (0..processes.len()).collect();
    by_start.sort_by_key(|&index| &processes[index].lifetime);
    let mut run_of = vec![0; processes.len()];
    let mut latest_on_clock = BTreeMap::new();
    for index in by_start {
        let Some(Lifetime { clock, start, end }) = &processes[index].lifetime else { continue };
        let (run, last_end) = latest_on_clock.entry(clock).or_insert((0, end));
        *run += usize::from(start > *last_end);
        (run_of[index], *last_end) = (*run, end.max(*last_end));
    }
    let mut runs: BTreeMap<usize, Vec<Imported>> = BTreeMap::new();
    for (process, run) in processes.into_iter().zip(run_of) {
        runs.entry(run).or_default().push(process);
    }
    runs.into_values().map(as_ranks).collect()
}

fn as_ranks(processes: Vec<Imported>) -> Run {
    let (run_id, size) = (processes[0].profile.process.id.clone(), processes.len() as u32);
    let on_gpu = processes.iter().any(|process| process.has_gpu_times);
    let has_streams = |process: &Imported| {
        let tops = process.profile.tree.iter().filter(|(_, node)| node.parent == NodeId::ROOT);
        process.has_gpu_times && tops.count() > 1
    };
    let hide_stream = on_gpu && !processes.iter().any(has_streams);
    let finish = |(process, rank): (Imported, u32)| {
        let Imported { name, mut profile, has_gpu_times, .. } = process;
        if on_gpu && !has_gpu_times {
            // It launched nothing, and its host times must not be added to the others' GPU times.
            profile.tree = Tree::default();
        }
        compact(&mut profile, hide_stream);
        if on_gpu && !profile.process.untimed {
            add_device_seconds(&mut profile.tree);
        }
        let times = if on_gpu { "GPU" } else { "host" };
        profile.process.metadata.insert("times".into(), times.into());
        profile.process.run_id = Some(run_id.clone());
        (profile.process.rank, profile.process.ranks) = (size > 1).then_some((rank, size)).unzip();
        (name, profile)
    };
    processes.into_iter().zip(0..).map(finish).collect()
}

fn add_device_seconds(tree: &mut Tree) {
    for id in (1..tree.slots() as u32).map(NodeId) {
        *tree.counter_mut(DEVICE_SECONDS, id) = tree[id].stats.seconds;
    }
    tree.set_unit(DEVICE_SECONDS, "s");
}

/// Drops the names that no node has and, if told to, the level of the only stream.
fn compact(profile: &mut Profile, hide_stream: bool) {
    let (mut tree, mut names, mut nodes) = (Tree::default(), Names::default(), vec![NodeId::ROOT]);
    for (old, node) in profile.tree.iter() {
        if hide_stream && node.parent == NodeId::ROOT {
            nodes.push(NodeId::ROOT);
            continue;
        }
        let name = names.intern(&profile.names[node.name]);
        let new = tree.child(nodes[node.parent.index()], node.kind, name);
        tree[new].stats = node.stats;
        for counter in profile.tree.counter_names() {
            tree.add_to_counter(counter, new, profile.tree.counter(counter, old));
        }
        nodes.push(new);
    }
    (profile.tree, profile.names) = (tree, names);
}
