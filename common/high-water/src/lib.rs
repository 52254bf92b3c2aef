//! The tool behind `libkp_hwm.so` and `libkp_hwm_mpi.so`.

use kp_core::{Connector, Finish, Info, Kinds, Merging, Recording, Role, Start, Views};
use kp_formats::upstream::write_high_water;

/// Prints the largest resident size of the process.
pub struct HighWater<const OVER_MPI: bool>;

impl<const OVER_MPI: bool> Connector for HighWater<OVER_MPI> {
    const INFO: Info = Info {
        name: if OVER_MPI { "hwm_mpi" } else { "hwm" },
        about: match OVER_MPI {
            true => "prints the memory high-water mark over all MPI ranks.",
            false => "prints the memory high-water mark of the process.",
        },
        role: Role::View,
        settings: &[],
    };

    const MERGING: Merging = if OVER_MPI { Merging::Always } else { Merging::IfAsked };

    type Thread = ();

    fn start(_: &Start) -> Option<Self> {
        Some(HighWater)
    }

    fn new_thread(&self) {}

    fn recording(&self) -> Recording {
        Recording::counted(Kinds::NONE)
    }

    fn views(&self) -> Option<Views> {
        Some(Views::TOP_DOWN)
    }

    fn finish(&self, finish: Finish) {
        // Unmerged, each rank prints its own as upstream's does: one write of a line cannot interleave.
        let summary = if finish.is_merged() { finish.for_report() } else { Some(finish.own) };
        if let Some(summary) = summary {
            let with_spread = OVER_MPI || summary.processes > 1;
            finish.print(|out| {
                write_high_water(out, "KokkosP: High water mark", summary, with_spread)
            });
        }
    }
}
