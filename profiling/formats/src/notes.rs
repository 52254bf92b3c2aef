//! What a reader must know before trusting a report's numbers. Every layout prints these.

use kp_profile::text::{counted, duration, general, quoted};
use kp_profile::{DeviceUse, Kind, LAST_STATE_SOURCE, OpenSpan, Process, STACK_SOURCE, Summary};

/// How many open spans of one thread are named; those in the middle give way.
const MAX_NAMED: usize = 8;
const OMITTED: &str = "are not counted as kernels. Their time stays with the region around them.";

pub fn caveats(summary: &Summary) -> Vec<String> {
    let mut notes = [device_notes(summary), summary.notes.clone()].concat();
    let first = &summary.first;
    match (summary.partial, summary.processes) {
        (0, _) => {}
        _ if !summary.standstills.is_empty() => notes.extend(crate::standstill::notes(summary)),
        (_, 1) => notes.push(format!(
            "PARTIAL: a snapshot taken {} into a run that was killed or is still going.",
            duration(first.seconds)
        )),
        (partial, all) => notes.push(format!(
            "PARTIAL: {partial} of {all} ranks were killed or are still going; their last snapshots are used."
        )),
    }
    match (summary.exited, summary.processes) {
        (0, _) => {}
        (some, all) if some < all => {
            notes.push(format!("{some} of {all} ranks exited without Kokkos::finalize."));
        }
        _ => notes.push("The program exited without Kokkos::finalize.".into()),
    }
    notes.extend(without_kokkos(summary));
    notes.extend(summary.unfinished.iter().flat_map(open_spans));
    if let Some(percent) = first.sampled_percent {
        let times = if summary.device.processes > 0 { "times on the host" } else { "kernel times" };
        notes.push(format!(
            "Sampled: {}% of kernel calls were timed. Counts are exact; {times} are estimated totals.",
            general(percent)
        ));
    }
    if first.filtered {
        notes.push(format!("Filtered: kernels that the filter dropped {OMITTED}"));
    }
    if first.tool == STACK_SOURCE {
        notes.push(format!("From the stack's report, whose figures are rounded. Kernels below its threshold {OMITTED}"));
    }
    match first
        .metadata
        .get("times")
        .filter(|_| first.interface_version.is_none())
        .map(|it| &it[..])
    {
        Some("GPU") => notes.push("Imported: every time is time on the GPU.".into()),
        Some("host") => {
            notes.push("Imported: the trace has no GPU work, so times are the host's.".into())
        }
        _ => {}
    }
    if first.untimed && first.tool != LAST_STATE_SOURCE {
        notes.push("Memory only: nothing was timed.".into());
    }
    if summary.missed_fences > 0 {
        notes.push(format!(
            "{} lacked a fence, so device work may be counted under a later entry.",
            counted(summary.missed_fences, "clock reading")
        ));
    }
    let whole = summary.whole_seconds();
    if whole > summary.seconds.sum * 1.01 {
        let causes = if summary.device.processes > 0 { "streams or threads" } else { "threads" };
        notes.push(format!(
            "The recorded time ({}) is above the run time, as when {causes} overlap; shares are of the former.",
            duration(summary.mean(whole))
        ));
    }
    notes
}

fn without_kokkos(summary: &Summary) -> Option<String> {
    let place = match (summary.startup.without_kokkos, summary.processes) {
        (0, _) => return None,
        (some, all) if some < all => format!(" on {some} of {all} ranks"),
        _ => String::new(),
    };
    Some(format!(
        "Only Python's regions were recorded{place}: Kokkos did not start, or did not load the tools."
    ))
}

fn device_notes(summary: &Summary) -> Vec<String> {
    let Some(means) = summary.device.means() else { return Vec::new() };
    let DeviceUse { lost, unmatched, .. } = summary.device.used;
    let whose = match (summary.device.processes, summary.processes) {
        (_, 1) => String::new(),
        (some, all) if some < all => {
            format!(" (means over the {some} of {all} ranks that have them)")
        }
        _ => " (means over ranks)".into(),
    };
    let mut notes = vec![format!(
        "Device times{whose}: busy for {}, {:.1}% of the run. The host spent {} launching and {} waiting in fences.",
        duration(means.busy_seconds),
        means.busy_percent,
        duration(means.launch_seconds),
        duration(means.wait_seconds),
    )];
    let operations = |count| counted(count, "device operation");
    if lost > 0 {
        notes.push(format!("No time came for {}, so device times are too low.", operations(lost)));
    }
    if unmatched > 0 {
        notes.push(format!(
            "{} matched no launch, and no region has that time.",
            operations(unmatched)
        ));
    }
    let mut entries = summary.top_down.tree.iter().chain(summary.flat.tree.iter());
    if entries.any(|(_, node)| node.kind == Kind::Section) {
        notes.push("Sections have only the host's time.".into());
    }
    notes
}

/// One line for each thread that was inside something.
pub fn open_spans(process: &Process) -> Vec<String> {
    let threads: Vec<_> = process.open.chunk_by(|a, b| a.thread == b.thread).collect();
    let rank = process.rank.map_or(String::new(), |rank| format!(" on rank {rank}"));
    let describe = |span: &OpenSpan| match process.untimed && span.seconds == 0.0 {
        true => format!("{} [{}]", quoted(&span.name), span.kind.as_str()),
        false => {
            format!(
                "{} [{}] for {}",
                quoted(&span.name),
                span.kind.as_str(),
                duration(span.seconds)
            )
        }
    };
    let line = |spans: &&[OpenSpan]| {
        let mut parts: Vec<_> = spans.iter().map(describe).collect();
        if parts.len() > MAX_NAMED {
            parts.splice(MAX_NAMED / 2..parts.len() - MAX_NAMED / 2, ["...".to_owned()]);
        }
        let thread = match threads.len() {
            1 => String::new(),
            _ => format!(" in thread {}", spans[0].thread),
        };
        format!("Still open{rank}{thread}: {}", parts.join(" > "))
    };
    threads.iter().map(line).collect()
}
