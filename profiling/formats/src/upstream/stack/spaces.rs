//! The memory sections of the stack's report.

use std::io::{self, Write};

use super::RULE;
use kp_profile::Summary;
use kp_profile::memory::{FAMILIES, Peak, family_of};
use kp_profile::text::{counted, percent, printable, size};

/// Holders below this share of the peak are left out, whatever the threshold of the time trees.
const MIN_HOLDER_PERCENT: f64 = 0.1;
const MAX_LEAKS_LISTED: usize = 10;

/// Upstream's five sections, then one for each space that belongs to none of them.
pub fn write_peaks(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let memory = &summary.memory;
    let unused = Peak::default();
    for (family, _) in FAMILIES {
        let peak = memory.families.iter().find(|peak| peak.name == family);
        write_peak(out, summary, family, peak.unwrap_or(&unused))?;
    }
    let mut others = memory.spaces.iter().filter(|peak| family_of(&peak.name).is_none());
    others.try_for_each(|peak| write_peak(out, summary, &peak.name, peak))
}

fn write_peak(out: &mut impl Write, summary: &Summary, title: &str, peak: &Peak) -> io::Result<()> {
    writeln!(out, "KOKKOS {} SPACE:\n{RULE}", printable(title))?;
    writeln!(out, "MAX MEMORY ALLOCATED: {:.1} kB", peak.bytes as f64 / 1024.0)?;
    if summary.processes > 1 {
        writeln!(out, "MPI RANK WITH MAX MEMORY: {}", peak.spread.max_rank)?;
    }
    writeln!(out, "ALLOCATIONS AT TIME OF HIGH WATER MARK:")?;
    for &(site, held) in &peak.holders {
        let share = percent(held.bytes as f64, peak.bytes as f64);
        if share >= MIN_HOLDER_PERCENT {
            let site = &summary.memory.sites[site as usize];
            let name = site.full_name(&summary.top_down.tree, &summary.names);
            writeln!(out, "  {share:.1}% {}", printable(&name))?;
        }
    }
    writeln!(out)
}

pub fn write_never_freed(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    if !summary.is_finalized() {
        return Ok(());
    }
    let leaks = summary.memory.still_live(&summary.names);
    let ranks = if summary.processes > 1 { " (sum over ranks)" } else { "" };
    for site in leaks.iter().take(MAX_LEAKS_LISTED) {
        writeln!(
            out,
            "KokkosP: Not freed at finalize: {} of {} in {}{ranks}: {}",
            size(site.live.bytes as f64),
            printable(&summary.names[site.space]),
            counted(site.live.count, "allocation"),
            printable(&site.full_name(&summary.top_down.tree, &summary.names)),
        )?;
    }
    match leaks.len().saturating_sub(MAX_LEAKS_LISTED) {
        0 => Ok(()),
        more => writeln!(out, "KokkosP: Not freed at finalize: {more} smaller ones"),
    }
}
