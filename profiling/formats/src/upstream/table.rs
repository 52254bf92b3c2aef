//! The table of the kernel timer and of `kp_reader`.

use std::io::{self, Write};

use kp_profile::text::{percent, printable, write_fixed};
use kp_profile::{Kind, Node, Summary};

const RULE: &str = "-------------------------------------------------------------------------";
const LEGEND: &str = " (Type)   Total Time, Call Count, Avg. Time per Call, \
                      %Total Time in Kernels, %Total Program Time";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// What the timer prints itself.
    Timer,
    /// `kp_reader`: the same, but for the tag of a region.
    Reader,
    /// `kp_reader --fixed-width 1`.
    FixedWidth,
}

/// Needs the flat view.
pub fn write(
    out: &mut impl Write,
    summary: &Summary,
    style: Style,
    delimiter: &str,
) -> io::Result<()> {
    write!(out, "{LEGEND}\n{RULE}\n\n")?;
    write_without_legend(out, summary, style, delimiter)
}

/// As upstream printed it until 2024.
pub fn write_without_legend(
    out: &mut impl Write,
    summary: &Summary,
    style: Style,
    delimiter: &str,
) -> io::Result<()> {
    let (in_kernels, whole) = (summary.kernel_seconds(), summary.whole_seconds());
    let table = Table { summary, style, delimiter, in_kernels, whole };
    let (regions, kernels) = super::regions_and_kernels(summary);
    write!(out, "Regions: \n\n")?;
    table.rows(out, &regions)?;
    write!(out, "\n{RULE}\nKernels: \n\n")?;
    table.rows(out, &kernels)?;
    write!(out, "\n{RULE}\nSummary:\n\n")?;
    for (what, seconds) in [
        ("Total Execution Time (incl. Kokkos + non-Kokkos):", summary.seconds.sum),
        ("Total Time in Kokkos kernels:", in_kernels),
        ("   -> Time outside Kokkos kernels:", whole - in_kernels),
    ] {
        writeln!(out, "{what:55}{seconds:20.5} seconds")?;
    }
    let share = percent(in_kernels, whole);
    writeln!(out, "{:55}{share:20.2} %", "   -> Percentage in Kokkos kernels:")?;
    writeln!(out, "{:55}{:20}", "Total Calls to Kokkos Kernels:", summary.kernel_calls())?;
    write!(out, "\n{RULE}\n")?;
    if style == Style::Timer && summary.processes > 1 {
        writeln!(out, "KokkosP: Times and calls are sums over {} ranks.", summary.processes)?;
    }
    Ok(())
}

struct Table<'a> {
    summary: &'a Summary,
    style: Style,
    delimiter: &'a str,
    in_kernels: f64,
    whole: f64,
}

impl Table<'_> {
    /// Sorted rows lie all over memory. Fetched in batches, their cache misses overlap.
    fn rows(&self, out: &mut impl Write, nodes: &[&Node]) -> io::Result<()> {
        let mut batch = Vec::new();
        for nodes in nodes.chunks(256) {
            batch.extend(nodes.iter().map(|&&node| (node, &self.summary.names[node.name])));
            batch.drain(..).try_for_each(|(node, name)| self.row(out, &node, name))?;
        }
        Ok(())
    }

    fn row(&self, out: &mut impl Write, node: &Node, name: &str) -> io::Result<()> {
        let name = printable(name);
        let tag = match node.kind {
            Kind::Region if self.style == Style::Reader => b" (REGION)  ",
            Kind::Region => b" (Region)  ",
            Kind::Reduce => b" (ParRed)  ",
            Kind::Scan => b" (ParScan) ",
            Kind::Single => b" (Single)  ",
            _ => b" (ParFor)  ",
        };
        let (calls, seconds, mean) =
            (node.stats.calls, node.stats.seconds, node.stats.seconds_per_call());
        let (of_kernels, of_run) =
            (percent(seconds, self.in_kernels), percent(seconds, self.whole));
        let d = self.delimiter;
        if self.style == Style::FixedWidth {
            writeln!(out, "- {name:>100}")?;
            out.write_all(tag)?;
            write!(out, "{d}{seconds:15.5}{d}{calls:12}{d}{mean:15.5}")?;
            return writeln!(out, "{d}{of_kernels:7.3}{d}{of_run:7.3}");
        }
        out.write_all(b"- ")?;
        out.write_all(name.as_bytes())?;
        out.write_all(b"\n")?;
        out.write_all(tag)?;
        out.write_all(d.as_bytes())?;
        write_fixed(out, seconds)?;
        out.write_all(d.as_bytes())?;
        out.write_all(itoa::Buffer::new().format(calls).as_bytes())?;
        for value in [mean, of_kernels, of_run] {
            out.write_all(d.as_bytes())?;
            write_fixed(out, value)?;
        }
        out.write_all(b"\n")
    }
}
