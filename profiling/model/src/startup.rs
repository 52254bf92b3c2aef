//! The part of a process that came before Kokkos started.

use serde::{Deserialize, Serialize};

use crate::Process;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Startup {
    /// From the start of the process to that of the profile.
    pub unprofiled_seconds: f64,
    /// From there to the start of Kokkos: 0 unless a Python driver's region came first, and `None`
    /// if Kokkos has not started.
    pub kokkos_seconds: Option<f64>,
}

impl Startup {
    pub fn before_kokkos_seconds(&self) -> Option<f64> {
        Some(self.unprofiled_seconds + self.kokkos_seconds?)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StartupTotals {
    /// Those that tell when Kokkos started. The seconds are sums over them.
    pub processes: u32,
    pub unprofiled_seconds: f64,
    pub before_kokkos_seconds: f64,
    /// Of the whole processes, up to the end of their profiles.
    pub seconds: f64,
    /// The processes that had only a driver's regions.
    pub without_kokkos: u32,
}

impl StartupTotals {
    pub(crate) fn of(process: &Process) -> StartupTotals {
        let Some(startup) = process.startup else { return StartupTotals::default() };
        let Some(before_kokkos_seconds) = startup.before_kokkos_seconds() else {
            return StartupTotals { without_kokkos: 1, ..StartupTotals::default() };
        };
        StartupTotals {
            processes: 1,
            unprofiled_seconds: startup.unprofiled_seconds,
            before_kokkos_seconds,
            seconds: startup.unprofiled_seconds + process.seconds,
            without_kokkos: 0,
        }
    }

    pub(crate) fn add(&mut self, other: StartupTotals) {
        self.processes += other.processes;
        self.unprofiled_seconds += other.unprofiled_seconds;
        self.before_kokkos_seconds += other.before_kokkos_seconds;
        self.seconds += other.seconds;
        self.without_kokkos += other.without_kokkos;
    }
}
