//! How a run was set up: what must agree between two runs for their times to be compared.

use kp_profile::Summary;

use crate::steps::{Past, Steps};

/// The windows of two runs hold different amounts of work: as many seconds are fewer steps of a
/// slower run, and each edge is rounded. So their figures compare only for one step.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Whole,
    /// A window with so many steps, and the name that begins each.
    Steps(u64, String),
    Window,
}

impl Extent {
    pub fn of(run: &Summary) -> Extent {
        if run.lead.as_ref().is_none_or(|lead| lead.window.is_none()) {
            return Extent::Whole;
        }
        let steps = |past| Steps::of(run, past).map(|it| Extent::Steps(it.count, it.name().into()));
        Past::of(run).as_ref().and_then(steps).unwrap_or(Extent::Window)
    }

    /// What to divide the run's figures by.
    pub fn divisor(&self) -> f64 {
        if let Extent::Steps(count, _) = self { *count as f64 } else { 1.0 }
    }

    pub fn step_name(&self) -> Option<&str> {
        if let Extent::Steps(_, name) = self { Some(name) } else { None }
    }
}

/// Taken from the whole run, since a window lacks the machine's figures.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub ranks: u32,
    /// Not known for an import, a file of kokkos-tools or a profile of format 1.
    pub threads: Option<Threads>,
    pub is_filtered: bool,
    pub core_wait_share: f64,
}

/// Those of one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads {
    /// OpenMP's team where host samples show it, and else the busy threads. Kokkos does not tell.
    pub working: u32,
    /// With the helpers of MPI and of a GPU's driver.
    pub all: u32,
}

impl Setup {
    pub fn of(run: &Summary) -> Setup {
        let machine = &run.machine;
        let per_rank = |count: u64| machine.mean(count as f64).round() as u32;
        let threads = (machine.processes > 0).then(|| Threads {
            working: match run.host.team {
                0 | 1 => per_rank(machine.usage.busy_threads).max(1),
                team => team,
            },
            all: per_rank(machine.usage.threads),
        });
        let core_wait_share = machine.usage.core_wait_share();
        Setup { ranks: run.processes, threads, is_filtered: run.first.filtered, core_wait_share }
    }

    /// Such as `ranks (2 and 4)`.
    pub fn difference(&self, other: &Setup) -> Option<String> {
        if self.ranks != other.ranks {
            return Some(format!("ranks ({} and {})", self.ranks, other.ranks));
        } else if self.is_filtered != other.is_filtered {
            return Some("the filter (only some have one)".into());
        }
        // Either count alone can vary by chance: a helper comes and goes, or is barely busy.
        let (ours, theirs) = (self.threads?, other.threads?);
        (ours.working != theirs.working && ours.all != theirs.all)
            .then(|| format!("threads ({} and {})", ours.working, theirs.working))
    }
}
