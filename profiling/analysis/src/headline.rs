//! How the time of a run divides, and the words for it that the terminal and the page share.

use kp_profile::copy::Volume;
use kp_profile::host::Split;
use kp_profile::text::{counted, mean_count, percent, size};
use kp_profile::{Kind, Summary};

/// A smaller share would show as 0.
const SHOWN_FROM_PERCENT: f64 = 0.05;

/// Percentages of [`Summary::whole_seconds`]: kernels + copies - both + mpi + rest = 100.
#[derive(Clone, Copy, Debug)]
pub struct Division {
    pub kernels: f64,
    pub copies: f64,
    /// Kokkos carries out some copies with kernels.
    pub both: f64,
    /// Outside those. With device times it runs beside them, and is left in the rest.
    pub mpi: f64,
    pub rest: f64,
}

/// A share of the run that is neither kernels nor copies.
pub struct Share {
    /// Completes "12% ...".
    pub words: &'static str,
    pub percent: f64,
    pub is_estimate: bool,
}

impl Share {
    /// `12.0%`, or `~12.0%`.
    pub fn figure(&self) -> String {
        format!("{}{:.1}%", if self.is_estimate { "~" } else { "" }, self.percent)
    }
}

/// `mpi` and `rest` are measured, and the samples divide `rest`.
fn host_shares(summary: &Summary, mpi: f64, rest: f64) -> Vec<Share> {
    let Split { sampled_mpi, code, waiting, .. } = summary.host.split;
    let part = |seconds| rest * percent(seconds, sampled_mpi + code + waiting) / 100.0;
    let [sampled_mpi, waiting] = [sampled_mpi, waiting].map(part);
    let is_estimate = sampled_mpi >= SHOWN_FROM_PERCENT;
    let mpi = Share { words: "in MPI", percent: mpi + sampled_mpi, is_estimate };
    let mut shares = Vec::from_iter((mpi.percent > 0.0).then_some(mpi));
    let (has_samples, host) = (summary.host.processes > 0, &summary.host);
    let is_estimate =
        is_estimate || has_samples && (host.threads > 1 || host.processes < summary.processes);
    let words = match (has_samples, summary.omits_kernels()) {
        (true, true) => "in unlisted kernels and host code",
        (true, false) => "in host code",
        (false, omits_kernels) => rest_words(omits_kernels),
    };
    shares.push(Share { words, percent: (rest - sampled_mpi - waiting).max(0.0), is_estimate });
    shares.extend(has_samples.then_some(Share { words: "waiting", percent: waiting, is_estimate }));
    shares
}

fn rest_words(omits_kernels: bool) -> &'static str {
    if omits_kernels { "in unlisted kernels and all else" } else { "elsewhere" }
}

/// With device times and samples: how the host's own time divides, beside the device's.
pub fn host_beside_device(summary: &Summary) -> Vec<Share> {
    let split = summary.host.split;
    if summary.device.processes == 0 || summary.host.processes == 0 {
        return Vec::new();
    }
    let [launches, mpi] = [split.launches, split.timed_mpi].map(|it| percent(it, split.whole()));
    let calls =
        Share { words: "in calls of kernels and copies", percent: launches, is_estimate: false };
    [calls].into_iter().chain(host_shares(summary, mpi, 100.0 - launches - mpi)).collect()
}

/// `, 12.0% in MPI, 3.1% waiting`
pub fn listed(shares: &[Share]) -> String {
    shares.iter().map(|share| format!(", {} {}", share.figure(), share.words)).collect()
}

impl Division {
    /// Needs the top-down view.
    pub fn of(summary: &Summary) -> Division {
        let tree = &summary.top_down.tree;
        let share = |seconds| percent(seconds, summary.whole_seconds()).min(100.0);
        let kernels = share(summary.kernel_seconds());
        let copies = share(tree.seconds_in(|kind| kind == Kind::Copy));
        let is_launch = |kind: Kind| kind.is_kernel() || kind == Kind::Copy;
        let launches = tree.seconds_in(is_launch);
        // A sampler's estimates can outweigh the copy that holds them.
        let either = share(launches).max(kernels).max(copies);
        let both = (kernels + copies - either).max(0.0);
        let with_mpi = tree.seconds_in(|kind| is_launch(kind) || kind == Kind::Mpi);
        let mpi = match summary.device.processes {
            0 => share(with_mpi - launches).clamp(0.0, 100.0 - either),
            _ => 0.0,
        };
        Division { kernels, copies, both, mpi, rest: 100.0 - either - mpi }
    }

    /// What kernels and copies leave.
    pub fn others(&self, summary: &Summary) -> Vec<Share> {
        let words = rest_words(summary.omits_kernels());
        match summary.device.processes {
            0 => host_shares(summary, self.mpi, self.rest),
            _ => vec![Share { words, percent: self.rest, is_estimate: false }],
        }
    }

    /// Nothing if it would show as 0.
    pub fn overlap(&self) -> Option<String> {
        (self.both >= SHOWN_FROM_PERCENT).then(|| format!("{:.1}% counts as both", self.both))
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
