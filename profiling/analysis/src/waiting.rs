//! Which rank the others wait for, and why. A rank that is late finds its messages there, so it has
//! the least time in MPI.

use kp_profile::text::{duration, percent};
use kp_profile::{Kind, NameId, NodeId, RankTime, Summary};

use crate::findings::{MIN_LAG_SECONDS, MIN_PERCENT, named};
use crate::sources::Locations;

/// A cause must account for this part of the wait.
const EXPLAINED: f64 = 0.5;

/// That of a table of [`kp_profile::MpiTimes::ranks`].
pub fn title(summary: &Summary) -> &'static str {
    match summary.mpi.processes as usize > summary.mpi.ranks.len() {
        true => "The ranks with the least and the most time in MPI",
        false => "Ranks by their time in MPI",
    }
}

/// One time on the late rank, and its mean on the others.
#[derive(Clone, Copy)]
pub struct Contrast {
    pub late: f64,
    pub others: f64,
}

impl Contrast {
    pub fn excess(self) -> f64 {
        self.late - self.others
    }

    fn text(self) -> String {
        format!("{} there, against {}", duration(self.late), duration(self.others))
    }
}

pub struct Wait<'a> {
    summary: &'a Summary,
    pub rank: u32,
    mpi: Contrast,
    all_kernels: Contrast,
    /// Those that take longer on the late rank, by how much.
    pub kernels: Vec<(Kind, NameId, Contrast)>,
}

impl Wait<'_> {
    /// `None` unless the figures show a wait that is worth a change. Needs the flat view.
    pub fn find(summary: &Summary) -> Option<Wait<'_>> {
        let &RankTime { rank, seconds, mpi_seconds, kernel_seconds, core_wait_seconds } =
            summary.mpi.ranks.first()?;
        // Snapshots are taken at different moments, and one thread may work while another waits.
        let is_comparable = summary.processes > 1
            && summary.mpi.processes == summary.processes
            && summary.partial == 0
            && summary.whole_seconds() <= summary.seconds.sum * 1.01;
        let contrast = |late: f64, sum: f64| Contrast {
            late,
            others: (sum - late).max(0.0) / (f64::from(summary.processes) - 1.0),
        };
        let mpi = contrast(mpi_seconds, summary.mpi.seconds);
        let wait = -mpi.excess();
        // A rank that merely starts late or ends early has less time in MPI too, but no more work.
        // Nor has one that was kept from its core.
        let work = contrast(seconds, summary.seconds.sum).excess() + wait - core_wait_seconds;
        let matters = wait >= MIN_LAG_SECONDS
            && percent(wait, summary.mean(summary.seconds.sum)) >= MIN_PERCENT;
        if !is_comparable || !matters || work < EXPLAINED * wait {
            return None;
        }
        let kernel = |(_, row): (NodeId, &kp_profile::Node)| {
            let mut own = summary.mpi.kernels_of_first.iter();
            let &(kind, name, late) = own.find(|it| (it.0, it.1) == (row.kind, row.name))?;
            Some((kind, name, contrast(late, row.stats.seconds))).filter(|it| it.2.excess() > 0.0)
        };
        let mut kernels: Vec<_> = summary.flat.tree.iter().filter_map(kernel).collect();
        kernels.sort_by(|a, b| b.2.excess().total_cmp(&a.2.excess()));
        let all_kernels = contrast(kernel_seconds, summary.kernel_seconds());
        Some(Wait { summary, rank, mpi, all_kernels, kernels })
    }

    fn explains(&self, cause: Contrast) -> bool {
        cause.excess() >= EXPLAINED * -self.mpi.excess()
    }

    /// The kernel that alone accounts for the wait.
    pub fn culprit(&self) -> Option<(Kind, NameId, Contrast)> {
        self.kernels.first().copied().filter(|it| self.explains(it.2))
    }

    /// The call at which the ranks differ most, and the region around it.
    fn place(&self) -> Option<String> {
        let Summary { top_down, names, processes, .. } = self.summary;
        let above_least =
            |id: NodeId| top_down.spread(id).mean(*processes) - top_down.spread(id).min(*processes);
        let calls = top_down.tree.iter().filter(|(_, node)| node.kind == Kind::Mpi);
        let (id, call) = calls.max_by(|a, b| above_least(a.0).total_cmp(&above_least(b.0)))?;
        let region =
            top_down.tree.lineage(id).nth(1).map(|it| format!(" in {}", named(&names[it.name])));
        let call = kp_profile::text::printable(&names[call.name]);
        Some(format!(", above all at {call}{}", region.unwrap_or_default()))
    }

    pub fn text(&self) -> String {
        let Wait { summary, rank, mpi, all_kernels, .. } = *self;
        let locations = Locations::of(summary);
        let cause = match (self.culprit(), self.kernels.first()) {
            (Some((kind, kernel, time)), _) => {
                format!(
                    "{} takes {}. Spread its work evenly.",
                    locations.named(kind, kernel),
                    time.text()
                )
            }
            (None, Some(&(kind, kernel, _))) if self.explains(all_kernels) => format!(
                "Kernels take {}; {} differs most. Give that rank less work.",
                all_kernels.text(),
                locations.named(kind, kernel)
            ),
            _ => format!(
                "{} do not explain most of it: they take {}. Look at its host code and copies.",
                if summary.omits_kernels() { "The listed kernels" } else { "Kernels" },
                all_kernels.text()
            ),
        };
        format!(
            "Waiting for rank {rank}: it spends {} in MPI and the others {} on average{}. {cause}",
            duration(mpi.late),
            duration(mpi.others),
            self.place().unwrap_or_default(),
        )
    }
}
