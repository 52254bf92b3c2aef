//! The files and reports of kokkos-tools, character for character: scripts parse them.

pub mod dat;
mod dat_sum;
mod entries;
pub mod json_reader;
mod json_repair;
pub mod log;
pub mod memory_log;
pub mod stack;
pub mod table;
pub mod timer_json;

use std::io::{self, Write};

use kp_profile::{Kind, Node, Summary};

/// Whether the timer's outputs list this node.
fn is_timed(node: &Node) -> bool {
    node.kind.is_kernel() || node.kind == Kind::Region
}

/// The regions and the kernels of the flat view, each longest first.
fn regions_and_kernels(summary: &Summary) -> (Vec<&Node>, Vec<&Node>) {
    let rows = summary.flat.tree.iter().map(|(_, node)| node).filter(|node| is_timed(node));
    // Ties stay in the order in which they were first seen; sorting them by name is slow.
    let mut sorted: Vec<_> = rows.map(|node| (!node.stats.seconds.to_bits(), node)).collect();
    sorted.sort_by_key(|&(time, _)| time);
    sorted.into_iter().map(|(_, node)| node).partition(|node| node.kind == Kind::Region)
}

/// The process's high-water line, and the line that follows it when ranks are merged.
pub fn write_high_water(
    out: &mut impl Write,
    lead: &str,
    summary: &Summary,
    with_spread: bool,
) -> io::Result<()> {
    let (kb, processes) = (&summary.high_water_kb, summary.processes);
    writeln!(out, "{lead} memory consumption: {:.0} kB", kb.max)?;
    if with_spread {
        let (min, mean) = (kb.min(processes), kb.mean(processes).floor());
        writeln!(out, "  Max: {:.0}, Min: {min:.0}, Ave: {mean:.0} kB", kb.max)?;
    }
    Ok(())
}

/// Our additions, for after the last line of one of upstream's blocks.
pub fn write_notes(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    crate::notes::caveats(summary).iter().try_for_each(|note| writeln!(out, "KokkosP: {note}"))
}
