//! The tables of who waits for whom.

use kp_profile::RankTime;
use kp_profile::text::duration;

use super::{Report, Row, Table, share};
use crate::waiting::{self, Wait};

const MAX_KERNELS: usize = 5;

impl Report<'_> {
    pub(super) fn waits(&self, limit: usize) -> Vec<Table> {
        let (mpi, wait) = (&self.summary.mpi, Wait::find(self.summary));
        let row = |time: &RankTime| {
            let RankTime { rank, seconds, mpi_seconds, kernel_seconds, .. } = *time;
            let [mpi, kernels, rest] =
                [mpi_seconds, kernel_seconds, time.other_seconds()].map(duration);
            let is_late = wait.as_ref().is_some_and(|wait| wait.rank == rank);
            let name =
                format!("rank {rank}{}", if is_late { ": the others wait for it" } else { "" });
            Row::new([mpi, share(mpi_seconds, seconds), kernels, rest], name)
        };
        let ranks = Table::new(
            waiting::title(self.summary),
            &["in MPI", "share", "in kernels", "the rest"],
        );
        let ranks = ranks.with_rows(&mpi.ranks, limit, row);
        let kernels = wait.map(|Wait { rank, kernels, .. }| {
            let title = format!("Kernels that take longer on rank {rank}");
            let kernels = kernels.into_iter().filter(|it| self.wants(&self.summary.names[it.1]));
            let table = Table::new(title, &["there", "others' mean", "difference"]);
            table.with_rows(kernels, self.limit(MAX_KERNELS), |(_, name, time)| {
                Row::new(
                    [time.late, time.others, time.excess()].map(duration),
                    &self.summary.names[name],
                )
            })
        });
        [ranks].into_iter().chain(kernels).collect()
    }
}
