//! The tables of memory: what held each peak, and what was left at the end.

use kp_analysis::sources::Location;
use kp_profile::memory::{Peak, Site};
use kp_profile::text::{percent, printable, size};
use kp_profile::{Names, Summary};

use super::data::{MAX_ROWS_WITH_PATHS, Row, Table, Unit, place, row};

const PLACE: &str = "Allocated in";

/// One table for each space, the largest first. `summary` is the sum of that many `runs`, and `old`
/// is what it is compared with.
pub fn peaks(summary: &Summary, runs: u32, old: Option<&Summary>, names: &mut Names) -> Vec<Table> {
    let Summary { memory, processes, .. } = summary;
    let mut peaks: Vec<_> = memory.spaces.iter().collect();
    peaks.sort_unstable_by_key(|peak| (!peak.bytes, &peak.name));
    let table = |peak: &Peak| {
        let mut note = format!("What held the peak of {}", size(peak.bytes as f64));
        note.extend((*processes > runs).then(|| format!(" on rank {}", peak.spread.max_rank)));
        note.extend((runs > 1).then_some(" in the run that held most"));
        let mean = size(summary.mean(peak.spread.sum));
        note.extend((*processes > 1).then(|| format!(" (mean {mean})")));
        let before = old.and_then(|old| old.memory.spaces.iter().find(|it| it.name == peak.name));
        note.extend(before.map(|old| format!(". The old peak was {}", size(old.bytes as f64))));
        note += &format!(".{}", left_out(peak.holders.len()));
        let rows = peak.holders.iter().take(MAX_ROWS_WITH_PATHS).map(|&(site, held)| {
            let bytes = held.bytes as f64;
            let cells = [bytes, percent(bytes, peak.bytes as f64), held.count as f64];
            site_row(summary, &memory.sites[site as usize], "", &cells, names)
        });
        let columns = [("Size", Unit::Bytes), ("Share", Unit::Share), ("Count", Unit::Count)];
        Table::new(&format!("{} at its peak", peak.name), note, PLACE, &columns, rows.collect())
    };
    peaks.into_iter().map(table).collect()
}

pub fn still_live(summary: &Summary, names: &mut Names) -> Table {
    let sites = summary.memory.still_live(&summary.names);
    let (title, when) = match summary.is_finalized() {
        true => ("Never freed", "at Kokkos::finalize"),
        false => ("Still live", "when the program was last seen"),
    };
    let ranks = if summary.processes > 1 { ", summed over ranks" } else { "" };
    let note = format!("What was allocated {when}{ranks}.{}", left_out(sites.len()));
    let rows = sites.iter().take(MAX_ROWS_WITH_PATHS).map(|site| {
        let space = format!(" ({})", printable(&summary.names[site.space]));
        site_row(summary, site, &space, &[site.live.bytes as f64, site.live.count as f64], names)
    });
    let columns = [("Size", Unit::Bytes), ("Count", Unit::Count)];
    Table::new(title, note, PLACE, &columns, rows.collect())
}

fn left_out(rows: usize) -> String {
    match rows > MAX_ROWS_WITH_PATHS {
        true => format!(" The largest {MAX_ROWS_WITH_PATHS} of {rows} are listed."),
        false => String::new(),
    }
}

fn site_row(summary: &Summary, site: &Site, suffix: &str, cells: &[f64], names: &mut Names) -> Row {
    let name = format!("{}{suffix}", &summary.names[site.name]);
    let (place, source) = (place(summary, site.node), Location::of(site.source, &summary.names));
    row(names, [&name, &place], cells.iter().copied().map(Some), source)
}
