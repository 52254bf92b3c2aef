//! `kp scaling`.

mod page;
mod plot;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kp_analysis::scaling::{Measured, Mode, Scaling};
use kp_analysis::terminal;
use kp_profile::Views;
use kp_profile::text::counted;

use crate::compared::Reader;
use crate::html;
use crate::input::{Run, Window, find_runs};
use crate::layout::Layout;
use crate::output::to_stdout;

/// Show how time falls with more ranks or threads, and what stops that
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp scaling sizes
  kp scaling sizes --weak --html scaling.html
  kp scaling before after --counts 1,2")]
pub struct Args {
    /// Profiles or folders with runs of several sizes; runs of one size are repeats
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    paths: Vec<PathBuf>,

    /// The problem grew with the ranks and threads, so the ideal time is constant
    #[arg(long)]
    weak: bool,

    /// The size of the runs in each FILE_OR_DIR, in place of their ranks times threads
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = parse_count)]
    counts: Vec<u32>,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    layout: Layout,

    /// Write a page with plots that works offline
    #[arg(long, value_name = "FILE", value_parser = html::page_path)]
    #[arg(conflicts_with_all = ["top", "filter", "width"])]
    html: Option<PathBuf>,
}

fn parse_count(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().ok().filter(|&count| count > 0).ok_or("expected counts such as 1,2,4")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut reader =
        Reader::new(&args.window, Views { lengths: false, ..Views::ALL }, Some("scaling"));
    let measured = args.runs()?.into_iter().map(|(run, count)| {
        let (summary, setup, extent) = reader.read(run)?;
        Ok(Measured::new(&summary, setup, &extent, count))
    });
    let mode = if args.weak { Mode::Weak } else { Mode::Strong };
    let scaling = Scaling::new(measured.collect::<Result<_>>()?, mode);
    ensure!(
        scaling.points.len() > 1,
        "scaling needs runs of two sizes or more, and all of these have {}. If they differ in a way \
         that their files do not show, give each folder's size with --counts",
        scaling.size_name(0)
    );
    match &args.html {
        Some(path) => page::save(path, &scaling)?,
        None => args.layout.with_options(|options| {
            to_stdout(|out| terminal::write_scaling(out, &scaling, &options))
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn runs(&self) -> Result<Vec<(Run, Option<u32>)>> {
        if self.counts.is_empty() {
            return Ok(find_runs(&self.paths, None)?.into_iter().map(|run| (run, None)).collect());
        }
        ensure!(
            self.counts.len() == self.paths.len(),
            "--counts has {} for {}; it needs one for each",
            counted(self.counts.len() as u64, "number"),
            counted(self.paths.len() as u64, "path")
        );
        let mut runs = Vec::new();
        for (path, &count) in self.paths.iter().zip(&self.counts) {
            let found = find_runs(std::slice::from_ref(path), None)?;
            runs.extend(found.into_iter().map(|run| (run, Some(count))));
        }
        Ok(runs)
    }
}
