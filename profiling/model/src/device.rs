//! From a profile with two clocks, the host's and the device's, to one time for each entry.
//!
//! A kernel or copy that ran on a device takes the device's time. A region takes the host's, or
//! that of the device work launched in it if that is more. Where the host waits for work that was
//! launched elsewhere, the wait is left out, as that work has its time already:
//!
//! ```text
//!            host                 device       shown
//! assemble   launch                 10 ms      10 ms
//! exchange   10 ms fence, 2 ms MPI              2 ms
//! ```

use serde::{Deserialize, Serialize};

use crate::text::percent;
use crate::{Kind, NodeId, Tree};

/// A counter: the time on the device of the work launched in an entry.
pub const DEVICE_SECONDS: &str = "device_seconds";
/// A counter of summaries: the host's time in the calls that launched that work, without fences.
pub const LAUNCH_SECONDS: &str = "launch_seconds";

/// A smaller difference between two sums is one of rounding.
const ROUNDING: f64 = 1e-9;

/// What a process knows of its devices beside the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceUse {
    /// The time in which any of its work was running.
    pub busy_seconds: f64,
    /// Operations whose times are not known.
    pub lost: u64,
    /// Operations whose launch was not seen, and which stand outside all regions.
    pub unmatched: u64,
}

/// Sums over the processes that have device times.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DeviceTotals {
    pub processes: u32,
    pub used: DeviceUse,
    run_seconds: f64,
    launch_seconds: f64,
    wait_seconds: f64,
}

/// For one such process.
#[derive(Clone, Copy, Debug)]
pub struct DeviceMeans {
    pub busy_seconds: f64,
    /// Of its run time.
    pub busy_percent: f64,
    pub launch_seconds: f64,
    /// The host's time in the program's fences.
    pub wait_seconds: f64,
}

/// The sums over the children of one node.
#[derive(Clone, Copy, Default)]
struct Inside {
    seconds: f64,
    device: f64,
    launch: f64,
    wait: f64,
}

impl DeviceTotals {
    /// Rewrites the times of `tree`.
    pub(crate) fn apply(used: DeviceUse, run_seconds: f64, tree: &mut Tree) -> DeviceTotals {
        let mut sums = vec![Inside::default(); tree.slots()];
        tree.set_unit(LAUNCH_SECONDS, "s");
        for id in (1..tree.slots() as u32).rev().map(NodeId) {
            let (node, mut inside) = (tree[id], sums[id.index()]);
            let (host, device) = (node.stats.seconds, tree.counter(DEVICE_SECONDS, id).max(0.0));
            if !node.kind.is_structural() {
                sums[node.parent.index()].wait += if node.kind == Kind::Fence { host } else { 0.0 };
                continue;
            }
            let is_launch = node.kind != Kind::Region && device > inside.device * (1.0 + ROUNDING);
            let seconds = if is_launch {
                inside.launch = (host - inside.wait).max(0.0);
                device
            } else {
                (host - (inside.wait - device).max(0.0)).max(device).max(inside.seconds)
            };
            if seconds != host {
                tree[id].stats = node.stats.with_seconds(seconds);
                tree.forget_lengths_of(id);
            }
            tree.add_to_counter(LAUNCH_SECONDS, id, inside.launch);
            let outer = &mut sums[node.parent.index()];
            outer.seconds += seconds;
            outer.device += device;
            outer.launch += inside.launch;
            outer.wait += inside.wait;
        }
        let Inside { launch, wait, .. } = sums[0];
        DeviceTotals { processes: 1, used, run_seconds, launch_seconds: launch, wait_seconds: wait }
    }

    /// `None` if no process has device times.
    pub fn means(&self) -> Option<DeviceMeans> {
        let mean = |total: f64| total / f64::from(self.processes);
        (self.processes > 0).then(|| DeviceMeans {
            busy_seconds: mean(self.used.busy_seconds),
            busy_percent: percent(self.used.busy_seconds, self.run_seconds).min(100.0),
            launch_seconds: mean(self.launch_seconds),
            wait_seconds: mean(self.wait_seconds),
        })
    }

    pub(crate) fn add(&mut self, other: DeviceTotals) {
        self.processes += other.processes;
        self.used.busy_seconds += other.used.busy_seconds;
        self.used.lost = self.used.lost.saturating_add(other.used.lost);
        self.used.unmatched = self.used.unmatched.saturating_add(other.used.unmatched);
        self.run_seconds += other.run_seconds;
        self.launch_seconds += other.launch_seconds;
        self.wait_seconds += other.wait_seconds;
    }
}
