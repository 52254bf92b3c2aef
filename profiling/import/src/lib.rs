//! From the traces of GPU profilers to profiles.
//!
//! [`find`] sorts the files into inputs, [`Input::read`] reads one of them, and [`Outcome::of`]
//! makes their processes the ranks of a run. The readers in `csv` and `database` only hand rows to
//! `join`, which alone decides what belongs to which Kokkos kernel.
#![forbid(unsafe_code)]

mod csv;
mod database;
mod inputs;
mod join;
mod rocprof;
mod runs;
mod tally;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use kp_profile::Profile;

pub use inputs::{Input, Setup, find};
pub use runs::Run;
use runs::{FileNames, Lifetime};
pub use tally::Tally;

/// Stands in for the Kokkos name of a dispatch that was launched outside every range.
const NOT_FROM_KOKKOS: &str = "(not from Kokkos)";

/// Is told of each batch of bytes that has been read.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// A program that records traces, and what to tell someone whose trace lacks a part.
struct Profiler {
    tool: &'static str,
    for_dispatches: &'static str,
    for_ranges: &'static str,
    for_launches: &'static str,
}

/// One process, before it is known which run it belongs to.
pub struct Imported {
    profiler: &'static Profiler,
    name: String,
    tally: Tally,
    /// With GPU times, each child of the root is a stream.
    profile: Profile,
    /// Without them, the times are the host's.
    has_gpu_times: bool,
    lifetime: Option<Lifetime>,
}

pub struct Outcome {
    pub runs: Vec<Run>,
    pub tally: Tally,
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn of(mut processes: Vec<Imported>) -> Result<Outcome> {
        // A report and its export, or a merged database and its parts, hold the same processes.
        let mut seen = BTreeSet::new();
        processes.retain(|process| seen.insert(process.profile.process.id.clone()));
        let Some(profiler) = processes.first().map(|process| process.profiler) else {
            bail!(
                "the trace holds no range and no GPU work; record with nsys profile \
                 --trace=cuda,nvtx or rocprofv3 --marker-trace --hip-runtime-trace --kernel-trace"
            );
        };
        ensure!(
            processes.iter().all(|process| process.profiler.tool == profiler.tool),
            "these are traces of both Nsight Systems and rocprofv3; import them separately"
        );
        let mut names = FileNames::default();
        processes.iter_mut().for_each(|process| process.name = names.unique(&process.name));
        let mut tally = Tally::default();
        processes.iter().for_each(|process| tally.add(&process.tally));
        let runs = runs::profiles(processes);
        Ok(Outcome { warnings: tally.warnings(profiler, runs.len()), runs, tally })
    }
}
