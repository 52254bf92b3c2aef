//! The sum of any number of profiles. Its size does not grow with their number.

use serde::{Deserialize, Serialize};

use crate::history::{self, Lead};
use crate::host::HostTotals;
use crate::memory::Memory;
use crate::view::invert;
use crate::{
    DeviceTotals, Ending, Kind, MachineTotals, MpiTimes, Names, Process, Profile, Spread,
    Standstill, StartupTotals, Tree, View,
};

/// How many processes that were left inside a region or kernel a summary describes one by one.
const MAX_UNFINISHED: usize = 8;

/// The views to make. One that is not asked for stays empty.
#[derive(Clone, Copy, Debug)]
pub struct Views {
    /// The memory's sites need it.
    pub top_down: bool,
    pub flat: bool,
    /// Leaves out names below this share of a process's time. Use 0 if ranks will be merged.
    pub bottom_up_from_percent: Option<f64>,
    /// For the layouts of kokkos-tools, which have no rows for MPI calls, and one for each name.
    pub classic: bool,
    /// The spread of each entry's calls, which takes as long to read as all the rest.
    pub lengths: bool,
}

impl Views {
    pub const TOP_DOWN: Views = Views {
        top_down: true,
        flat: false,
        bottom_up_from_percent: None,
        classic: false,
        lengths: false,
    };
    pub const FLAT: Views = Views { flat: true, lengths: true, ..Views::TOP_DOWN };
    pub const FLAT_ALONE: Views = Views { top_down: false, ..Views::FLAT };
    pub const ALL: Views = Views { bottom_up_from_percent: Some(0.0), ..Views::FLAT };
}

/// What only the call tree can tell, because nested spans count once.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    kernel_calls: u64,
    kernel_seconds: f64,
    recorded_seconds: f64,
}

impl Totals {
    pub fn of(tree: &Tree) -> Totals {
        let kernels = tree.iter().filter(|(_, node)| node.kind.is_kernel());
        // Own times, since a sampler's estimates can outweigh the region that holds them.
        let own = tree.self_seconds();
        let structural = tree.iter().filter(|(_, node)| node.kind.is_structural());
        Totals {
            kernel_calls: kernels
                .fold(0, |calls, (_, node)| calls.saturating_add(node.stats.calls)),
            kernel_seconds: tree.seconds_in(Kind::is_kernel),
            recorded_seconds: structural.map(|(id, _)| own[id.index()]).sum(),
        }
    }

    fn add(&mut self, other: Totals) {
        self.kernel_calls = self.kernel_calls.saturating_add(other.kernel_calls);
        self.kernel_seconds += other.kernel_seconds;
        self.recorded_seconds += other.recorded_seconds;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub processes: u32,
    /// The process with the lowest rank, if possible one with times.
    pub first: Process,
    pub seconds: Spread,
    pub high_water_kb: Spread,
    /// How many of the processes gave only a snapshot.
    pub partial: u32,
    /// How many ended without `Kokkos::finalize`.
    #[serde(default)]
    pub exited: u32,
    pub missed_fences: u64,
    /// The lowest ranks among those that had something open.
    pub unfinished: Vec<Process>,
    /// One for each process that left a last state and no final profile.
    #[serde(default)]
    pub standstills: Vec<Standstill>,
    pub totals: Totals,
    #[serde(default)]
    pub device: DeviceTotals,
    #[serde(default)]
    pub machine: MachineTotals,
    #[serde(default)]
    pub startup: StartupTotals,
    /// Made with the flat view.
    #[serde(default)]
    pub mpi: MpiTimes,
    /// Its places are nodes of `top_down`.
    #[serde(default)]
    pub host: HostTotals,
    #[serde(skip)]
    pub lead: Option<Lead>,
    pub names: Names,
    pub top_down: View,
    /// One child of the root for each name and kind.
    pub flat: View,
    pub bottom_up: View,
    /// Its sites refer to nodes of `top_down`.
    pub memory: Memory,
    /// What a reader must know about the choice of files.
    #[serde(default)]
    pub notes: Vec<String>,
}

impl Summary {
    pub fn new(profile: Profile, views: Views) -> Summary {
        let mut profile = if views.classic { profile.without_sources() } else { profile };
        profile.classify_copies();
        let Profile { process, mut names, mut tree, mut memory, host, history, window, .. } =
            profile;
        let history = history.filter(|_| !views.classic && !process.untimed);
        let mut notes = Vec::new();
        if let Some(history) = history.as_ref().filter(|_| views.lengths && window.is_none()) {
            match history.lengths(&tree) {
                Some(lengths) => tree.lengths = lengths,
                None => notes.push(history::DAMAGED.into()),
            }
        }
        let host = host.filter(|_| views.top_down && !views.classic && !process.untimed);
        let host = host.map(|host| HostTotals::of(&host, &process, &tree, &mut names));
        let device =
            process.device.map(|used| DeviceTotals::apply(used, process.seconds, &mut tree));
        if views.classic {
            tree.hide_mpi();
        }
        let rank = process.rank.unwrap_or(0);
        let totals = Totals::of(&tree);
        let bottom_up = views.bottom_up_from_percent.map_or_else(Tree::default, |percent| {
            invert(&tree, names.len(), process.seconds * percent / 100.0)
        });
        let (top_down, flat) = match (views.top_down, views.flat) {
            (true, true) => (tree.clone(), tree.into_flat(names.len())),
            (false, true) => (Tree::default(), tree.into_flat(names.len())),
            (_, false) => (tree, Tree::default()),
        };
        if !views.top_down {
            memory = Memory::default();
        }
        for peak in memory.spaces.iter_mut().chain(&mut memory.families) {
            peak.spread = Spread::of_one(peak.bytes as f64, rank);
        }
        Summary {
            processes: 1,
            seconds: Spread::of_one(process.seconds, rank),
            high_water_kb: Spread::of_one(process.high_water_kb as f64, rank),
            partial: u32::from(process.ending == Ending::Partial),
            exited: u32::from(process.ending == Ending::Exited),
            missed_fences: process.missed_fences,
            unfinished: if process.open.is_empty() { Vec::new() } else { vec![process.clone()] },
            standstills: Vec::from_iter(Standstill::of(&process)),
            machine: MachineTotals::of(&process),
            startup: StartupTotals::of(&process),
            mpi: MpiTimes::of_one(&process, totals.kernel_seconds, &flat),
            first: process,
            device: device.unwrap_or_default(),
            host: host.unwrap_or_default(),
            lead: (history.filter(|_| views.top_down))
                .map(|it| Lead::new(it, window, rank, totals.kernel_seconds)),
            totals,
            names,
            top_down: View::of_one(top_down, rank),
            flat: View::of_one(flat, rank),
            bottom_up: View::of_one(bottom_up, rank),
            memory,
            notes,
        }
    }

    /// Adds `other`, which was made with the same [`Views`]. The default summary is the empty sum.
    pub fn merge(&mut self, other: Summary) {
        if other.processes == 0 {
            return;
        } else if self.processes == 0 {
            *self = other;
            return;
        }
        let names = self.names.intern_all(&other.names);
        let nodes = self.top_down.merge(&other.top_down, &names);
        self.flat.merge(&other.flat, &names);
        self.bottom_up.merge(&other.bottom_up, &names);
        self.memory.merge(&other.memory, &names, &nodes);
        self.mpi.merge(other.mpi, &names);
        self.host.merge(other.host, &names, &nodes);
        other.lead.into_iter().for_each(|lead| Lead::merge(&mut self.lead, lead, &nodes));
        for note in other.notes.into_iter().filter(|note| note == history::DAMAGED) {
            self.notes.retain(|known| *known != note);
            self.notes.push(note);
        }
        self.totals.add(other.totals);
        self.device.add(other.device);
        self.machine.add(other.machine);
        self.startup.add(other.startup);
        self.processes += other.processes;
        self.seconds.merge(&other.seconds);
        self.high_water_kb.merge(&other.high_water_kb);
        self.partial += other.partial;
        self.exited += other.exited;
        self.missed_fences = self.missed_fences.saturating_add(other.missed_fences);
        self.unfinished.extend(other.unfinished);
        self.unfinished.sort_by_key(|process| process.rank);
        self.unfinished.truncate(MAX_UNFINISHED);
        self.standstills.extend(other.standstills);
        let order = |process: &Process| (process.tool == crate::LAST_STATE_SOURCE, process.rank);
        if order(&other.first) < order(&self.first) {
            self.first = other.first;
        }
    }

    /// The time in kernels, summed over processes. Nested kernels count once.
    pub fn kernel_seconds(&self) -> f64 {
        self.totals.kernel_seconds
    }

    pub fn kernel_calls(&self) -> u64 {
        self.totals.kernel_calls
    }

    /// What shares are taken of: the run time summed over processes or, where threads that ran
    /// side by side recorded more than that, the recorded time. So no share is above 100%.
    pub fn whole_seconds(&self) -> f64 {
        // A flat file has regions beside the kernels that ran inside them.
        let recorded = match self.is_flat_only() {
            true => self.kernel_seconds(),
            false => self.totals.recorded_seconds,
        };
        self.seconds.sum.max(recorded)
    }

    /// A sum over processes, for one of them.
    pub fn mean(&self, total: f64) -> f64 {
        total / f64::from(self.processes.max(1))
    }

    /// Whether every process reached `Kokkos::finalize`. Only then is what is still live a leak.
    pub fn is_finalized(&self) -> bool {
        self.partial == 0 && self.exited == 0
    }
}
