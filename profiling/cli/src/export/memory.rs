//! The allocations, by space, place and label.

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use kp_analysis::sources::Location;
use kp_profile::Summary;
use kp_profile::memory::{Peak, Site};

use super::table::{Columns, Table, known};

struct Row<'a> {
    site: &'a Site,
    peak: Option<&'a Peak>,
    bytes_at_peak: u64,
    location: Location<'a>,
}

/// Within a space, the largest holder at its peak comes first.
pub fn table(summary: &Summary) -> Result<Table> {
    let Summary { memory, names, top_down, .. } = summary;
    ensure!(
        summary.tool_follows_memory() || !memory.sites.is_empty(),
        "this profile has no allocations; the stack, which kp run uses by default, records them"
    );
    let holders = memory.spaces.iter().flat_map(|peak| &peak.holders);
    let held: HashMap<_, _> = holders.map(|(site, held)| (*site, held.bytes)).collect();
    let peaks: HashMap<_, _> = memory.spaces.iter().map(|peak| (&*peak.name, peak)).collect();
    let rows = memory.sites.iter().zip(0..).map(|(site, index)| Row {
        site,
        peak: peaks.get(&names[site.space]).copied(),
        bytes_at_peak: held.get(&index).copied().unwrap_or(0),
        location: Location::of(site.source, names),
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| (&names[row.site.space], !row.bytes_at_peak, !row.site.allocated.bytes));
    Ok(Columns::of(&rows)
        .with("space", |row| &names[row.site.space])
        .with("path", |row| top_down.tree.path(row.site.node, names).join("/"))
        .with("name", |row| &names[row.site.name])
        .with("allocations", |row| row.site.allocated.count)
        .with("allocated_bytes", |row| row.site.allocated.bytes)
        .with("live_bytes", |row| row.site.live.bytes)
        .with("bytes_at_peak", |row| row.bytes_at_peak)
        .with("peak_bytes", |row| row.peak.map(|peak| peak.bytes))
        .with("peak_rank", |row| row.peak.map(|peak| peak.spread.max_rank))
        .with("file", |row| known(row.location.file))
        .with("line", |row| row.location.line)
        .with("function", |row| known(row.location.function))
        .table())
}
