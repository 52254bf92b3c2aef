//! The tool behind `libkp_hwm.so` and `libkp_hwm_mpi.so`.

use kp_formats::upstream::write_high_water;
use kp_profile::Views;

use crate::{Connector, Finish, Info, Moment, Profile, Role, Start};

/// Prints the largest resident size of the process.
pub struct HighWater<const OVER_MPI: bool>;

impl<const OVER_MPI: bool> Connector for HighWater<OVER_MPI> {
    const INFO: Info = Info {
        name: if OVER_MPI { "hwm_mpi" } else { "hwm" },
        about: match OVER_MPI {
            true => "prints the memory high-water mark over all MPI ranks.",
            false => "prints the memory high-water mark of the process.",
        },
        role: Role::Observer,
        settings: &[],
    };

    type Thread = ();

    fn start(_: &Start) -> Option<Self> {
        Some(HighWater)
    }

    fn new_thread(&self) {}

    fn profile(&self, _: &Moment) -> Option<Profile> {
        let mut profile = Profile::default();
        profile.process.untimed = true;
        Some(profile)
    }

    fn finish(&self, mut finish: Finish) {
        if OVER_MPI {
            finish.use_mpi();
        }
        let own = finish.summary(Views::TOP_DOWN);
        // Unmerged, each rank prints its own as upstream's does: one write of a line cannot interleave.
        let summary = if finish.is_merging() { finish.for_report(own) } else { Some(own) };
        if let Some(summary) = summary {
            let with_spread = OVER_MPI || summary.processes > 1;
            finish.print(|out| {
                write_high_water(out, "KokkosP: High water mark", &summary, with_spread)
            });
        }
    }
}
