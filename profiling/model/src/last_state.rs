//! How a process was last seen. Between snapshots it keeps a small profile with no times up to date,
//! which tells of its end if it is killed.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::memory::{Amount, Memory, Peak, Site};
use crate::{Ending, Functions, Kind, Process, Profile};

/// The `tool` of such a profile.
pub const LAST_STATE_SOURCE: &str = "last state";
/// The label of what it has no room to list.
pub const SMALLER_ALLOCATIONS: &str = "(smaller allocations)";

/// Times are seconds since the tools started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastState {
    /// The moment of this, of the open spans and of the memory.
    pub seconds: f64,
    pub event: Option<LastEvent>,
    /// The latest kernel, unless that is the event.
    pub kernel: Option<String>,
    pub allocation: Option<LastAllocation>,
    /// Of a thread that has had no event for a while, the innermost function first.
    #[serde(skip_serializing_if = "Functions::is_empty")]
    pub stack: Functions,
    pub end: Option<End>,
}

/// The latest begin or end of a span, on any thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastEvent {
    pub kind: Kind,
    pub name: String,
    pub is_end: bool,
    /// How long before [`LastState::seconds`].
    pub age_seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastAllocation {
    /// With its regions.
    pub name: String,
    pub space: String,
    pub bytes: u64,
}

/// What `kp run` saw of the command that it started, which may be a launcher or a script.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct End {
    pub program: String,
    /// Such as `was killed by SIGKILL`.
    pub how: String,
    pub seconds: f64,
    /// Whether the system killed any process of that node for lack of memory, while the command ran.
    pub ran_out_of_memory: bool,
}

/// A process that left no final profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standstill {
    pub rank: Option<u32>,
    pub host: String,
    pub pid: u32,
    /// When its times were taken, if ever.
    pub snapshot_seconds: Option<f64>,
    /// The innermost open span of each thread.
    pub inside: Vec<String>,
    pub last: LastState,
}

impl Standstill {
    pub(crate) fn of(process: &Process) -> Option<Standstill> {
        let last = process.last.clone().filter(|_| process.ending == Ending::Partial)?;
        let threads = process.open.chunk_by(|a, b| a.thread == b.thread);
        Some(Standstill {
            rank: process.rank,
            host: process.host.clone(),
            pid: process.pid,
            snapshot_seconds: (process.tool != LAST_STATE_SOURCE).then_some(process.seconds),
            inside: threads.filter_map(|spans| Some(spans.last()?.name.clone())).collect(),
            last,
        })
    }

    /// Those that stand where few others do come first: the rest are likely to be waiting for them.
    pub fn rarest_first(all: &[Standstill]) -> Vec<&Standstill> {
        fn place(it: &Standstill) -> (&[String], Option<&str>) {
            let event = it.last.event.as_ref().map(|event| &event.name[..]);
            (&it.inside, it.last.kernel.as_deref().or(event))
        }
        let mut counts = HashMap::<_, usize>::new();
        all.iter().for_each(|it| *counts.entry(place(it)).or_default() += 1);
        let mut sorted: Vec<_> = all.iter().collect();
        sorted.sort_by_cached_key(|it| (counts[&place(it)], it.rank));
        sorted
    }
}

impl Profile {
    /// Takes what is newer in the process's last state. Times and calls stay this snapshot's own.
    pub(crate) fn catch_up_with(&mut self, later: &Profile) {
        let Some(last) =
            later.process.last.as_ref().filter(|_| self.process.ending == Ending::Partial)
        else {
            return;
        };
        self.process.last = Some(last.clone());
        if last.seconds >= self.process.seconds {
            self.process.open = later.process.open.clone();
            let memory = self.adopt(later, &[]);
            self.memory.catch_up_with(memory, self.names.intern(SMALLER_ALLOCATIONS));
        }
    }
}

impl Memory {
    /// `later` lists only its largest sites, and has the rest under the name `others`.
    fn catch_up_with(&mut self, later: Memory, others: crate::NameId) {
        let locate = |site: &Site| {
            let (allocated, live) = Default::default();
            self.add_site(Site { allocated, live, ..*site })
        };
        let indices: Vec<_> = later.sites.iter().map(locate).collect();
        let listed = || later.sites.iter().zip(&indices).filter(|(site, _)| site.name != others);
        let total =
            |sites: &[Site]| sites.iter().fold(0, |sum, it| it.live.bytes.wrapping_add(sum));
        // While nothing has changed, the snapshot's own list is the fuller one.
        if total(&self.sites) != total(&later.sites)
            || listed().any(|(site, &at)| self.sites[at as usize].live != site.live)
        {
            self.sites.iter_mut().for_each(|site| site.live = Amount::default());
            later
                .sites
                .iter()
                .zip(&indices)
                .for_each(|(it, &at)| self.sites[at as usize].live = it.live);
        }
        listed().for_each(|(site, &at)| self.sites[at as usize].allocated = site.allocated);
        for (ours, theirs) in
            [(&mut self.spaces, &later.spaces), (&mut self.families, &later.families)]
        {
            for peak in theirs {
                if ours.iter().all(|it| it.name != peak.name || it.bytes < peak.bytes) {
                    ours.retain(|it| it.name != peak.name);
                    let holders =
                        peak.holders.iter().map(|&(site, held)| (indices[site as usize], held));
                    ours.push(Peak { holders: holders.collect(), ..peak.clone() });
                }
            }
        }
    }
}
