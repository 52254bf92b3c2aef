//! How the time of a run divides, and the words for it that the terminal and the page share.

use kp_profile::copy::Volume;
use kp_profile::text::{counted, mean_count, percent, size};
use kp_profile::{Kind, Summary};

/// Percentages of [`Summary::whole_seconds`]: kernels + copies - both + rest = 100.
#[derive(Clone, Copy, Debug)]
pub struct Division {
    pub kernels: f64,
    pub copies: f64,
    /// Kokkos carries out some copies with kernels.
    pub both: f64,
    pub rest: f64,
}

impl Division {
    /// Needs the top-down view.
    pub fn of(summary: &Summary) -> Division {
        let tree = &summary.top_down.tree;
        let share = |seconds| percent(seconds, summary.whole_seconds()).min(100.0);
        let kernels = share(summary.kernel_seconds());
        let copies = share(tree.seconds_in(|kind| kind == Kind::Copy));
        let either = share(tree.seconds_in(|kind| kind.is_kernel() || kind == Kind::Copy));
        // A sampler's estimates can outweigh the copy that holds them.
        let either = either.max(kernels).max(copies);
        let both = (kernels + copies - either).max(0.0);
        Division { kernels, copies, both, rest: 100.0 - either }
    }

    /// Nothing if it would show as 0.
    pub fn overlap(&self) -> Option<String> {
        (self.both >= 0.05).then(|| format!("{:.1}% counts as both", self.both))
    }
}

/// `85 calls`, or the mean as `85 calls a rank`.
pub fn per_rank(summary: &Summary, total: u64, noun: &str) -> String {
    match summary.processes {
        ..=1 => counted(total, noun),
        all if u64::from(all) == total => format!("1 {noun} a rank"),
        _ => format!("{} {noun}s a rank", mean_count(summary.mean(total as f64))),
    }
}

/// The mean over ranks.
pub fn mean_volume(summary: &Summary, volume: Volume) -> Option<String> {
    let mean = |bytes| size(summary.mean(bytes));
    volume.exact().map(mean).or(volume.bound().map(|bytes| format!("at most {}", mean(bytes))))
}
