//! `kp export`.

mod csv;
mod folded;
mod hatchet;
mod host;
mod memory;
mod ranks;
mod steps;
mod table;
mod tables;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use kp_formats::notes;
use kp_profile::{Node, Summary, Views};

use crate::input::{Inputs, Window};
use crate::output::{say, to_file, to_stdout};

/// Write a run in a format that other tools read
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp export profiles -o kernels.csv
  kp export profiles --format folded
  kp export before after --table time --by-rank
  kp export profiles --table memory --format json
  kp export profiles --format hatchet -o graph.json")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    window: Window,

    #[arg(short, long, value_enum, ignore_case = true, default_value = "csv")]
    format: Format,

    /// Write this table as CSV or JSON, with the rows of each run under its id
    #[arg(short, long, value_enum, ignore_case = true)]
    table: Option<tables::Name>,

    /// Give each rank its own rows in the table, and not the sum over ranks
    #[arg(long, requires = "table")]
    by_rank: bool,

    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One row for each kernel, region, copy, fence, MPI call and section
    Csv,
    /// One row for each entry of the call tree
    TreeCsv,
    /// Folded stacks in nanoseconds, for flame graph tools
    Folded,
    /// JSON for Hatchet's GraphFrame.from_literal
    Hatchet,
    /// A table with its columns' types and its labels unchanged
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let table = |name| tables::gather(name, &args.inputs, &args.window, args.by_rank);
    match (args.format, args.table) {
        (Format::Json, name) => {
            let table = table(name.unwrap_or(tables::Name::Time))?;
            args.write(|mut out| table.write_json(&mut out))
        }
        (Format::Csv, Some(name)) => {
            let table = table(name)?;
            args.write(|mut out| table.write_csv(&mut out))
        }
        (_, Some(_)) => bail!("--table needs --format csv or json"),
        (Format::Csv, None) => args.write_run(|mut out, run| csv::flat(run).write_csv(&mut out)),
        (Format::TreeCsv, _) => args.write_run(|mut out, run| csv::tree(run).write_csv(&mut out)),
        (Format::Folded, _) => args.write_run(|mut out, run| folded::write(&mut out, run)),
        (Format::Hatchet, _) => args.write_run(|mut out, run| hatchet::write(&mut out, run)),
    }?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn write(&self, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match &self.output {
            Some(path) => to_file(path, |out| write(out)),
            None => to_stdout(|out| write(out)),
        }
    }

    fn write_run(&self, write: impl Fn(&mut dyn Write, &Summary) -> io::Result<()>) -> Result<()> {
        let summary = self.inputs.select()?.within(&self.window).summarize(Views::FLAT)?;
        timed(&summary)?;
        self.write(|out| write(out, &summary))?;
        // None of the formats has a place for them.
        notes::caveats(&summary).into_iter().for_each(say);
        Ok(())
    }
}

fn timed(summary: &Summary) -> Result<&Summary> {
    ensure!(!summary.first.untimed, "this profile has no times; its memory is in --table memory");
    Ok(summary)
}

/// Whether a node belongs in a tree whose times add up. A flat file has its regions beside the
/// kernels that ran inside them.
pub fn adds_up(summary: &Summary, node: &Node) -> bool {
    if summary.is_flat_only() { node.kind.is_kernel() } else { node.kind.is_structural() }
}
