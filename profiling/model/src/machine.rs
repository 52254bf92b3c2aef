//! What the operating system gave a process: cores, time on them, pages and I/O.

use serde::{Deserialize, Serialize};

use crate::Process;

/// How many groups of processes that waited for cores a summary describes.
const MAX_CROWDS: usize = 16;
/// A process whose busy threads waited for less than this share of their time is in no crowd.
const MIN_CROWDED_SHARE: f64 = 0.1;

/// Amounts since the tools started. The main thread is the one that initialized Kokkos.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Processor time of all threads.
    pub user_seconds: f64,
    pub system_seconds: f64,
    /// The three states of the main thread. All 0 where Linux does not tell.
    pub running_seconds: f64,
    pub core_wait_seconds: f64,
    pub blocked_seconds: f64,
    /// The first two again, summed over the busy threads.
    pub busy_running_seconds: f64,
    pub busy_core_wait_seconds: f64,
    pub threads: u64,
    /// Those that ran, or waited for a core, for a fifth of the time or more.
    pub busy_threads: u64,
    /// How many cores the main thread and the busy ones may use.
    pub cores: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    /// Through `read`, `write` and their kin, be it a file or a pipe.
    pub read_bytes: u64,
    pub written_bytes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    #[serde(flatten)]
    pub usage: Usage,
    /// Which cores those are, as `0-3, 7`.
    pub affinity: String,
    /// How many the job may use on this node.
    pub node_cores: u64,
}

/// Processes on one node that have the same cores, and had to wait for them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crowd {
    pub host: String,
    pub run_id: Option<String>,
    pub processes: u32,
    /// Its usage is the sum over them.
    pub machine: Machine,
}

/// Sums over the processes that have these figures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MachineTotals {
    pub processes: u32,
    pub usage: Usage,
    /// The first by name, so that each is whole in whatever order the ranks are added.
    pub crowds: Vec<Crowd>,
}

impl Usage {
    fn add(&mut self, other: &Usage) {
        macro_rules! add {
            ($($real:ident)*; $($count:ident)*) => {
                $(self.$real += other.$real;)*
                $(self.$count = self.$count.saturating_add(other.$count);)*
            };
        }
        add!(user_seconds system_seconds running_seconds core_wait_seconds blocked_seconds
            busy_running_seconds busy_core_wait_seconds;
            threads busy_threads cores minor_faults major_faults read_bytes written_bytes);
    }

    /// Of the time in which the busy threads had work, the part in which they had no core.
    pub fn core_wait_share(&self) -> f64 {
        let wanted = self.busy_running_seconds + self.busy_core_wait_seconds;
        crate::text::percent(self.busy_core_wait_seconds, wanted) / 100.0
    }
}

impl Crowd {
    fn key(&self) -> (&str, &str, &Option<String>) {
        (&self.host, &self.machine.affinity, &self.run_id)
    }
}

impl MachineTotals {
    pub(crate) fn of(process: &Process) -> MachineTotals {
        let Some(machine) = &process.machine else { return MachineTotals::default() };
        let crowd = (machine.usage.core_wait_share() >= MIN_CROWDED_SHARE).then(|| Crowd {
            host: process.host.clone(),
            run_id: process.run_id.clone(),
            processes: 1,
            machine: machine.clone(),
        });
        MachineTotals { processes: 1, usage: machine.usage, crowds: Vec::from_iter(crowd) }
    }

    pub(crate) fn add(&mut self, other: MachineTotals) {
        self.processes += other.processes;
        self.usage.add(&other.usage);
        for crowd in other.crowds {
            match self.crowds.binary_search_by(|known| known.key().cmp(&crowd.key())) {
                Ok(at) => {
                    self.crowds[at].processes += crowd.processes;
                    self.crowds[at].machine.usage.add(&crowd.machine.usage);
                }
                Err(at) => self.crowds.insert(at, crowd),
            }
        }
        self.crowds.truncate(MAX_CROWDS);
    }

    /// A sum over these processes, for one of them.
    pub fn mean(&self, total: f64) -> f64 {
        total / f64::from(self.processes.max(1))
    }
}
