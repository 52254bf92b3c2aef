//! How the time of the run divides.

use kp_analysis::headline::{self, Division, Share, mean_volume, per_rank};
use kp_analysis::startup;
use kp_profile::Summary;
use kp_profile::copy::{Volume, Volumes};

use super::data::{Part, Split};

/// With device times, the host's own time has a split beside the run's.
pub fn of(summary: &Summary) -> Vec<Split> {
    let division @ Division { kernels, copies, both, .. } = Division::of(summary);
    let words = if summary.omits_kernels() { "in listed kernels" } else { "in kernels" };
    let exact = |words, percent| part(Share { words, percent, is_estimate: false });
    let calls = per_rank(summary, summary.kernel_calls(), "call");
    let mut parts = vec![Part { detail: calls, colour: "for", ..exact(words, kernels) }];
    if copies > 0.0 {
        let volumes = Volumes::of(summary);
        let all = summary.top_down.tree.iter().map(|(_, node)| volumes.at(node));
        let moved = mean_volume(summary, all.fold(Volume::Unstated, Volume::plus));
        let each = if summary.processes > 1 { " a rank" } else { "" };
        let moved = moved.map(|volume| format!("{volume} moved{each}"));
        let detail = Vec::from_iter(moved.into_iter().chain(division.overlap())).join("; ");
        let percent = (copies - both).max(0.0);
        parts.push(Part { detail, percent, colour: "copy", ..exact("in copies", copies) });
    }
    parts.extend(division.others(summary).into_iter().map(part));
    let beside = Vec::from_iter(headline::host_beside_device(summary).into_iter().map(part));
    let run = Split { title: "Where the time went", parts, note: startup::line(summary) };
    let host = Split { title: "Meanwhile on the host", parts: beside, note: None };
    [run, host].into_iter().filter(|split| !split.parts.is_empty()).collect()
}

fn part(share: Share) -> Part {
    let colours = [("calls of kernels", "for"), ("MPI", "mpi"), ("host code", "host")];
    let colour = colours.iter().find(|(words, _)| share.words.contains(words));
    Part {
        label: share.words,
        value: share.figure(),
        detail: if share.is_estimate { "estimated from samples" } else { "" }.into(),
        percent: share.percent,
        colour: colour.map_or("root", |it| it.1),
    }
}
