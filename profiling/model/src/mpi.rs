//! How the time in MPI is spread over the ranks, in room that does not grow with their number.

use serde::{Deserialize, Serialize};

use crate::{Kind, NameId, Process, Tree};

/// How many ranks are kept at either end.
const RANKS_AT_AN_END: usize = 4;
const MAX_KERNELS: usize = 32;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RankTime {
    pub rank: u32,
    pub seconds: f64,
    pub mpi_seconds: f64,
    pub kernel_seconds: f64,
    pub core_wait_seconds: f64,
}

impl RankTime {
    pub fn other_seconds(&self) -> f64 {
        (self.seconds - self.mpi_seconds - self.kernel_seconds).max(0.0)
    }
}

/// Of the processes that have timed MPI calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MpiTimes {
    pub processes: u32,
    /// Their sum.
    pub seconds: f64,
    /// Those with the least and the most time in MPI, the least first.
    pub ranks: Vec<RankTime>,
    /// The longest kernels of the first of these, with their seconds there.
    pub kernels_of_first: Vec<(Kind, NameId, f64)>,
}

impl MpiTimes {
    pub(crate) fn of_one(process: &Process, kernel_seconds: f64, flat: &Tree) -> MpiTimes {
        let rows = || flat.iter().map(|(_, row)| (row.kind, row.name, row.stats.seconds));
        let calls = rows().filter(|row| row.0 == Kind::Mpi);
        let Some(mpi_seconds) = calls.map(|row| row.2).reduce(|a, b| a + b) else {
            return MpiTimes::default();
        };
        let mut kernels: Vec<_> = rows().filter(|row| row.0.is_kernel()).collect();
        if kernels.len() > MAX_KERNELS {
            kernels.select_nth_unstable_by(MAX_KERNELS, |a, b| b.2.total_cmp(&a.2));
            kernels.truncate(MAX_KERNELS);
        }
        let (rank, seconds) = (process.rank.unwrap_or(0), process.seconds);
        let core_wait_seconds =
            process.machine.as_ref().map_or(0.0, |it| it.usage.core_wait_seconds);
        let ranks =
            vec![RankTime { rank, seconds, mpi_seconds, kernel_seconds, core_wait_seconds }];
        MpiTimes { processes: 1, seconds: mpi_seconds, ranks, kernels_of_first: kernels }
    }

    /// `names` translates the names of `other` into ours.
    pub(crate) fn merge(&mut self, other: MpiTimes, names: &[NameId]) {
        let Some(theirs) = other.ranks.first() else { return };
        let order = |a: &RankTime, b: &RankTime| {
            a.mpi_seconds.total_cmp(&b.mpi_seconds).then(a.rank.cmp(&b.rank))
        };
        if self.ranks.first().is_none_or(|ours| order(theirs, ours).is_lt()) {
            self.kernels_of_first = other.kernels_of_first;
            self.kernels_of_first.iter_mut().for_each(|it| it.1 = names[it.1.index()]);
        }
        self.processes += other.processes;
        self.seconds += other.seconds;
        self.ranks.extend(other.ranks);
        self.ranks.sort_by(order);
        if self.ranks.len() > 2 * RANKS_AT_AN_END {
            self.ranks.drain(RANKS_AT_AN_END..self.ranks.len() - RANKS_AT_AN_END);
        }
    }
}
