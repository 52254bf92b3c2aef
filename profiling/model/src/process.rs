//! The result of one tool in one process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::history::{History, Window};
use crate::host::Host;
use crate::memory::Memory;
use crate::source::CallStacks;
use crate::{DeviceUse, Kind, LastState, Machine, Names, Startup, Tree};

/// The `tool` of a profile that was read from a file with no nesting in it.
pub const FLAT_SOURCE: &str = "flat file";
/// The same for the stack's text or JSON, which leaves out entries below its threshold.
pub const STACK_SOURCE: &str = "stack report";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub process: Process,
    pub names: Names,
    pub tree: Tree,
    #[serde(default)]
    pub memory: Memory,
    /// Those that its sources refer to, until they are resolved.
    #[serde(default)]
    pub call_stacks: CallStacks,
    /// Only with host samples.
    #[serde(default)]
    pub host: Option<Host>,
    #[serde(default)]
    pub history: Option<History>,
    /// The part of the history that all else has been cut down to.
    #[serde(skip)]
    pub window: Option<Window>,
}

/// Where a profile comes from, and what a reader must know to trust its numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    /// Tells this process from every other; all tools of one chain share it.
    pub id: String,
    /// Shared by the ranks of one job, where `kp run` or the launcher names the job.
    pub run_id: Option<String>,
    /// Tells one call of a launcher from another, where the launcher does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch_id: Option<String>,
    pub tool: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    /// The size of the job, where the launcher tells it.
    pub ranks: Option<u32>,
    pub command: Vec<String>,
    pub metadata: BTreeMap<String, String>,
    /// That of Kokkos's tools interface. Profiles of format 1 and imported ones have none.
    pub interface_version: Option<u64>,
    pub started_unix_seconds: f64,
    /// From the tool's start to the moment of this profile.
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
    /// The largest resident size of the process.
    pub high_water_kb: u64,
    pub ending: Ending,
    /// The fences that the tools called.
    pub fences: u64,
    /// Clock readings that needed a fence and had none, so device work may be missing from them.
    pub missed_fences: u64,
    /// The share of kernel calls that were timed. Kernel times are then estimates.
    pub sampled_percent: Option<f64>,
    /// Whether a filter kept kernels from the tool.
    pub filtered: bool,
    /// Whether the tool only followed memory, so that all times in the tree are 0.
    pub untimed: bool,
    /// Present if device work was timed by the device. The tree's times are then still the host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<DeviceUse>,
    /// A last state has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    /// What had begun and not ended, thread by thread, outermost first. The tree includes the
    /// time that these had taken so far.
    pub open: Vec<OpenSpan>,
    /// Only in a last state, and in a snapshot that has caught up with one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<LastState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Finalized,
    /// The program exited without `Kokkos::finalize`. The profile is whole.
    Exited,
    /// A snapshot: the program is still running, or it was killed.
    Partial,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenSpan {
    pub thread: u32,
    pub kind: Kind,
    pub name: String,
    pub seconds: f64,
}
