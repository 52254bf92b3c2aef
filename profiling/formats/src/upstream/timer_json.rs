//! The two JSON layouts of the flat view: the timer's own, and `kp_json_writer`'s.

use std::io::{self, Write};

use kp_profile::text::{general, json_string, percent};
use kp_profile::{Kind, Node, Summary};

fn type_name(kind: Kind, separator: char) -> String {
    match kind {
        Kind::Region | Kind::Single => kind.as_str().to_uppercase(),
        _ => format!("PARALLEL{separator}{}", kind.as_str().to_uppercase()),
    }
}

fn write_list<W: Write>(
    out: &mut W,
    nodes: &[&Node],
    entry: impl Fn(&mut W, &Node) -> io::Result<()>,
) -> io::Result<()> {
    for (place, node) in nodes.iter().enumerate() {
        out.write_all(if place == 0 { b"" } else { b",\n" })?;
        entry(out, node)?;
    }
    writeln!(out)
}

/// What `KOKKOS_TOOLS_TIMER_JSON` asks for. Needs the flat view.
pub fn write_timer_layout<W: Write>(
    out: &mut W,
    summary: &Summary,
    rank: Option<u32>,
) -> io::Result<()> {
    let (in_kernels, whole) = (summary.kernel_seconds(), summary.whole_seconds());
    let (mut regions, mut kernels) = super::regions_and_kernels(summary);
    regions.sort_by_key(|node| &summary.names[node.name]);
    kernels.sort_by_key(|node| &summary.names[node.name]);
    let entry = |out: &mut W, node: &Node| {
        let indent = "           ";
        writeln!(out, "       {{")?;
        writeln!(out, "{indent}\"kernel-name\"    : {},", json_string(&summary.names[node.name]))?;
        writeln!(out, "{indent}\"call-count\"     : {},", node.stats.calls)?;
        writeln!(out, "{indent}\"total-time\"     : {:.6},", node.stats.seconds)?;
        writeln!(out, "{indent}\"time-per-call\"  : {:16.8},", node.stats.seconds_per_call())?;
        write!(out, "{indent}\"kernel-type\"    : \"{}\"\n       }}", type_name(node.kind, '-'))
    };
    writeln!(out, "{{\n\"kokkos-kernel-data\" : {{")?;
    rank.iter().try_for_each(|rank| writeln!(out, "    \"mpi-rank\"               : {rank},"))?;
    writeln!(out, "    \"total-app-time\"         : {:10.3},", summary.seconds.sum)?;
    writeln!(out, "    \"total-kernel-times\"     : {in_kernels:10.3},")?;
    writeln!(out, "    \"total-non-kernel-times\" : {:10.3},", whole - in_kernels)?;
    writeln!(out, "    \"percent-in-kernels\"     : {:6.2},", percent(in_kernels, whole))?;
    writeln!(out, "    \"unique-kernel-calls\"    : {:22},\n", kernels.len())?;
    writeln!(out, "    \"region-perf-info\"       : [")?;
    write_list(out, &regions, entry)?;
    writeln!(out, "    ],\n    \"kernel-perf-info\"       : [")?;
    write_list(out, &kernels, entry)?;
    write!(out, "    ]\n}}\n}}")
}

/// What `kp_json_writer` prints. Needs the flat view.
pub fn write_writer_layout<W: Write>(out: &mut W, summary: &Summary) -> io::Result<()> {
    let (in_kernels, whole) = (summary.kernel_seconds(), summary.whole_seconds());
    let (regions, kernels) = super::regions_and_kernels(summary);
    let entry = |out: &mut W, node: &Node| {
        writeln!(out, "    {{")?;
        writeln!(out, "      \"kernel-name\": {},", json_string(&summary.names[node.name]))?;
        writeln!(out, "      \"call-count\": {},", node.stats.calls)?;
        writeln!(out, "      \"total-time\": {},", general(node.stats.seconds))?;
        writeln!(out, "      \"time-per-call\": {},", general(node.stats.seconds_per_call()))?;
        write!(out, "      \"kernel-type\": \"{}\"\n    }}", type_name(node.kind, '_'))
    };
    writeln!(out, "{{")?;
    writeln!(out, "  \"total-app-time\" : {},", general(summary.seconds.sum))?;
    writeln!(out, "  \"total-kernel-time\" : {},", general(in_kernels))?;
    writeln!(out, "  \"total-non-kernel-time\" : {},", general(whole - in_kernels))?;
    writeln!(out, "  \"percent-in-kernels\" : {},", general(percent(in_kernels, whole)))?;
    writeln!(out, "  \"unique-kernel-calls\" : {},", summary.kernel_calls())?;
    writeln!(out, "  \"region-data\" : [")?;
    write_list(out, &regions, entry)?;
    writeln!(out, "  ],\n  \"kernel-data\" : [")?;
    write_list(out, &kernels, entry)?;
    writeln!(out, "  ]\n}}")
}
