//! The tables at the end of a run: the longest entries, with a column for each count.

use std::io::{self, Write};

use kp_formats::upstream::write_notes;
use kp_profile::text::{duration, printable, quantity};
use kp_profile::{Kind, NodeId, Summary};

const ROWS: usize = 10;

pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    write_table(out, summary, "Kernels", Kind::is_kernel)?;
    write_table(out, summary, "Regions", |kind| kind == Kind::Region)?;
    write_table(out, summary, "Sections", |kind| kind == Kind::Section)?;
    write_notes(out, summary)
}

fn write_table(
    out: &mut impl Write,
    Summary { flat, names, processes, .. }: &Summary,
    title: &str,
    wanted: fn(Kind) -> bool,
) -> io::Result<()> {
    let (tree, ranks) = (&flat.tree, f64::from(*processes));
    let sorted = tree.children(names, |node| wanted(node.kind));
    let ids = sorted.of(NodeId::ROOT);
    if ids.is_empty() {
        return Ok(());
    }
    let of = if ids.len() > ROWS { format!(", top {ROWS} of {}", ids.len()) } else { "".into() };
    writeln!(out, "\n{title}{of}{}", if *processes > 1 { " (mean over ranks)" } else { "" })?;
    let headings: Vec<_> = ["time", "calls"].into_iter().chain(tree.counter_names()).collect();
    let mut write_row = |cells: Vec<String>, name: &str| {
        for (cell, heading) in cells.iter().zip(&headings) {
            write!(out, "  {cell:>0$}", heading.len().max(9))?;
        }
        writeln!(out, "  {}", printable(name))
    };
    write_row(headings.iter().map(|heading| printable(heading).into()).collect(), "name")?;
    ids.iter().take(ROWS).try_for_each(|&id| {
        let stats = tree[id].stats;
        let calls = stats.calls.div_ceil((*processes).into()).to_string();
        let counts = tree.counter_names().map(|name| quantity(tree.counter(name, id) / ranks));
        let cells = [duration(stats.seconds / ranks), calls].into_iter().chain(counts);
        write_row(cells.collect(), &names[tree[id].name])
    })
}
