//! `kp export`.

mod csv;
mod folded;
mod hatchet;
mod host;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kp_formats::notes;
use kp_profile::{Node, Summary, Views};

use crate::input::Inputs;
use crate::output::{say, to_file, to_stdout};

/// Write a run in a format that other tools read
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp export profiles -o kernels.csv
  kp export profiles --format folded
  kp export profiles --table host
  kp export profiles --format hatchet -o graph.json")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[arg(short, long, value_enum, ignore_case = true, default_value = "csv")]
    format: Format,

    /// Write another table as CSV, in place of the kernels and regions
    #[arg(short, long, value_enum, ignore_case = true, conflicts_with = "format")]
    table: Option<Table>,

    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One row for each kernel, region, copy, fence, MPI call and section
    Csv,
    /// One row for each place in the call tree
    TreeCsv,
    /// Folded stacks in nanoseconds, for flame graph tools
    Folded,
    /// JSON for Hatchet's GraphFrame.from_literal
    Hatchet,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Table {
    /// The time outside kernels and copies, by region, category and function
    Host,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let summary = args.inputs.load(Views::FLAT)?;
    ensure!(!summary.first.untimed, "this profile has no times; kp report shows its memory");
    ensure!(
        args.table.is_none() || summary.host.processes > 0,
        "this profile has no host samples; kp run takes them where the system allows perf events"
    );
    match &args.output {
        Some(path) => to_file(path, |out| args.write(out, &summary))?,
        None => to_stdout(|out| args.write(out, &summary))?,
    }
    // None of the formats has a place for them.
    notes::caveats(&summary).into_iter().for_each(say);
    args.table.inspect(|_| kp_analysis::host::notes(&summary).iter().skip(1).for_each(say));
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn write(&self, out: &mut impl Write, summary: &Summary) -> io::Result<()> {
        if let Some(Table::Host) = self.table {
            return host::write(out, summary);
        }
        match self.format {
            Format::Csv => csv::write_flat(out, summary),
            Format::TreeCsv => csv::write_tree(out, summary),
            Format::Folded => folded::write(out, summary),
            Format::Hatchet => hatchet::write(out, summary),
        }
    }
}

/// Whether a node belongs in a tree whose times add up. A flat file has its regions beside the
/// kernels that ran inside them.
pub fn adds_up(summary: &Summary, node: &Node) -> bool {
    if summary.is_flat_only() { node.kind.is_kernel() } else { node.kind.is_structural() }
}
