//! What the host did beside the kernels, as its samples tell.

mod totals;

use serde::{Deserialize, Serialize};
pub use totals::{Activity, HostTotals, Idleness, Named, Split};

use crate::{Functions, NodeId, Tree, is_duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    /// The program and its libraries.
    Code,
    /// Linux at work for it: system calls and page faults.
    System,
    Mpi,
    /// Asleep, or waiting for a file, a lock or another thread.
    Blocked,
    /// Ready to run, with no core.
    CoreWait,
    /// Only in a summary, as is the next.
    Fence,
    /// What a place has beyond all the others.
    Unsampled,
}

impl Category {
    pub fn as_str(self) -> &'static str {
        match self {
            Category::Code => "code",
            Category::System => "system",
            Category::Mpi => "mpi",
            Category::Blocked => "blocked",
            Category::CoreWait => "core_wait",
            Category::Fence => "fence",
            Category::Unsampled => "unsampled",
        }
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Category::Blocked | Category::CoreWait | Category::Fence)
    }
}

/// Time in a place itself, and in none of its children.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Row {
    pub place: NodeId,
    pub category: Category,
    /// Indices of [`Host::code`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<u32>,
    pub seconds: f64,
}

/// The processor time of an OpenMP kernel outside the OpenMP library: that of all threads, and of
/// the one that had most.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Teamwork {
    pub place: NodeId,
    pub seconds: f64,
    pub most_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// The processor time that one sample stands for.
    pub period_seconds: f64,
    /// Whether there are samples of [`Category::System`].
    pub has_system_time: bool,
    /// How many threads the rows are of.
    pub threads: u32,
    /// The size of OpenMP's team, or 0 if that is not known.
    pub team: u32,
    /// Records that found their ring full.
    pub lost: u64,
    pub code: Functions,
    pub rows: Vec<Row>,
    pub kernels: Vec<Teamwork>,
}

impl Host {
    pub(crate) fn renumbered(mut self, node: impl Fn(NodeId) -> NodeId) -> Host {
        self.rows.iter_mut().for_each(|row| row.place = node(row.place));
        self.kernels.iter_mut().for_each(|kernel| kernel.place = node(kernel.place));
        self
    }

    /// Checks one that came from outside.
    pub fn check(&self, tree: &Tree) -> Result<(), String> {
        let rows = self.rows.iter().map(|it| (it.place, [it.seconds; 2]));
        let mut all =
            rows.chain(self.kernels.iter().map(|it| (it.place, [it.seconds, it.most_seconds])));
        let is_sound = |(place, times): (NodeId, [f64; 2])| {
            place.index() < tree.slots() && times.into_iter().all(is_duration)
        };
        match is_duration(self.period_seconds) && all.all(is_sound) {
            true => Ok(()),
            false => Err("a host sample has no place, or an impossible time".into()),
        }
    }
}
