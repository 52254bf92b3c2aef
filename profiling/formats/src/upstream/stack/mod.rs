//! The space-time stack's report, as text and as JSON.

mod lines;
mod spaces;

use std::io::{self, Write};

use self::lines::{Direction, Line, lines};
use kp_profile::text::{counted, duration, general, json_string, printable, scientific};
use kp_profile::{Kind, NodeId, Summary, copy};

pub const DEFAULT_THRESHOLD_PERCENT: f64 = 0.1;

/// What the ids of our JSON start from. Upstream's are addresses.
pub(super) const ROOT_ID: &str = "0x1";
/// Follows a report that has a copy between two spaces, since upstream's arrow is the reverse.
pub(super) const ARROW_NOTE: &str = "KokkosP: A copy's arrow goes from source to destination.";

const RULE: &str = "===================";
const COLUMNS: &str =
    "<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance>";

/// Needs the bottom-up view.
pub fn write_text(out: &mut impl Write, summary: &Summary, threshold: f64) -> io::Result<()> {
    writeln!(out, "\nBEGIN KOKKOS PROFILING REPORT:")?;
    writeln!(out, "TOTAL TIME: {} seconds", general(summary.seconds.max))?;
    let mut has_arrow = false;
    for (title, extra_columns, direction) in [
        ("TOP-DOWN", " <remainder> <kernels per second>", Direction::TopDown),
        ("BOTTOM-UP", "", Direction::BottomUp),
    ] {
        writeln!(out, "{title} TIME TREE:")?;
        writeln!(out, "{COLUMNS}{extra_columns} <number of calls> <name> [type]\n{RULE}")?;
        lines(summary, direction, threshold, &mut |line| {
            let route = copy::parts(&line.name).filter(|_| line.kind == Kind::Copy);
            has_arrow |= route.is_some_and(|(_, from, to)| copy::moves_data(from) && from != to);
            write_line(out, line)
        })?;
        writeln!(out)?;
    }
    spaces::write_peaks(out, summary)?;
    super::write_high_water(out, "Host process high water mark", summary, summary.processes > 1)?;
    writeln!(out, "\nEND KOKKOS PROFILING REPORT.")?;
    if has_arrow {
        writeln!(out, "{ARROW_NOTE}")?;
    }
    if summary.processes > 1 {
        let mean = general(summary.mean(summary.whole_seconds()));
        let bases = "TOTAL TIME is that of the slowest rank; shares are of the mean";
        writeln!(out, "KokkosP: {bases}, {mean} seconds.")?;
    }
    write_sections(out, summary)?;
    spaces::write_never_freed(out, summary)
}

fn write_line(out: &mut impl Write, line: &Line) -> io::Result<()> {
    write!(out, "{}|-> {} sec ", line.indent, scientific(line.mean_seconds))?;
    write!(out, "{:.1}% {:.1}% {:.1}% ", line.percent, line.kokkos_percent, line.imbalance)?;
    match line.region {
        Some((remainder, rate)) => write!(out, "{remainder:.1}% {}", scientific(rate))?,
        None => write!(out, "------")?,
    }
    writeln!(out, " {} {} [{}]", line.calls, printable(&line.name), line.kind.as_str())
}

fn write_sections(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let view = &summary.top_down;
    let sections = view.tree.children(&summary.names, |node| node.kind == Kind::Section);
    for &id in sections.of(NodeId::ROOT) {
        let name = printable(&summary.names[view.tree[id].name]);
        let time = duration(view.spread(id).mean(summary.processes));
        let calls = view.tree[id].stats.calls.div_ceil(summary.processes.into());
        writeln!(out, "KokkosP: Section {name}: {time} in {}", counted(calls, "call"))?;
    }
    Ok(())
}

/// The layout of `noname.json`.
pub fn write_json(out: &mut impl Write, summary: &Summary, threshold: f64) -> io::Result<()> {
    writeln!(out, "{{\n\"space-time-stack-data\" : [")?;
    let mut separator = "";
    lines(summary, Direction::TopDown, threshold, &mut |line| {
        let (remainder, rate) = match line.region {
            Some((remainder, rate)) => (format!("{remainder:.1}"), scientific(rate)),
            None => (json_string("N/A"), json_string("N/A")),
        };
        writeln!(out, "{}{{", std::mem::replace(&mut separator, ",\n"))?;
        writeln!(out, "\"average-time\" : {},", scientific(line.mean_seconds))?;
        writeln!(out, "\"percent\" : {:.1},", line.percent)?;
        writeln!(out, "\"percent-kokkos\" : {:.1},", line.kokkos_percent)?;
        writeln!(out, "\"imbalance\" : {:.1},", line.imbalance)?;
        writeln!(out, "\"remainder\" : {remainder},\n\"kernels-per-second\" : {rate},")?;
        writeln!(out, "\"number-of-calls\" : {},", line.calls)?;
        writeln!(out, "\"name\" : {},", json_string(&line.name))?;
        // Upstream's ids are addresses, so none is 0.
        writeln!(out, "\"parent-id\" : \"{:#x}\",", line.parent.0 + 1)?;
        writeln!(out, "\"id\" : \"{:#x}\",", line.id.0 + 1)?;
        write!(out, "\"kernel-type\" : \"{}\"\n}}", line.kind.as_str())
    })?;
    writeln!(out, "\n]\n}}")
}
