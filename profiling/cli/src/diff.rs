//! `kp diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use kp_analysis::diff::gate::{Answer, Gate, Limits};
use kp_analysis::diff::{Diff, Side};
use kp_analysis::terminal;
use kp_profile::Views;

use crate::compared::Reader;
use crate::html;
use crate::input::{Run, Window, find_runs};
use crate::layout::{Layout, parse_percent};
use crate::output::{say, to_stdout};

/// The exit status of a gate whose runs are too noisy for an answer.
const INCONCLUSIVE: u8 = 3;

/// Show what got slower or faster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp diff before after
  kp diff before after --filter axpy
  kp diff before after --html diff.html
  kp diff repeats repeats --fail-above 5% --fail-memory-above 10%")]
pub struct Args {
    /// A profile or a folder; several runs in a folder, or in its subfolders, are repeats
    old: PathBuf,

    /// The same, for the new version
    new: PathBuf,

    /// Exit with 1 if a total, an entry or its typical call got slower by more than this, and with 3
    /// if the runs are too noisy to tell
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,

    /// The same for the peak of each memory space, and of the resident memory
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_memory_above: Option<f64>,

    /// Judge runs even if they differ in ranks, threads or the filter
    #[arg(long)]
    allow_mismatch: bool,

    /// The check leaves out entries below this share of the run time, and spaces below this share of
    /// the memory
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value = "1%")]
    min_share: f64,

    /// Take each .dat or JSON file as a run of its own, and not as a rank
    #[arg(long)]
    each_file: bool,

    #[command(flatten)]
    window: Window,

    #[command(flatten)]
    layout: Layout,

    /// Write an interactive page that works offline
    #[arg(long, value_name = "FILE", value_parser = html::page_path)]
    #[arg(conflicts_with_all = ["top", "filter", "width"])]
    html: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut reader = Reader::new(&args.window, Views::FLAT, args.is_gate().then_some("a gate"));
    let diff = Diff::new(args.side(&args.old, &mut reader)?, args.side(&args.new, &mut reader)?);
    let gate = args.is_gate().then(|| args.gate(&diff)).transpose()?;
    match &args.html {
        Some(path) => html::save_diff(path, &diff)?,
        None => args
            .layout
            .with_options(|options| to_stdout(|out| terminal::write_diff(out, &diff, &options)))?,
    }
    let Some(gate) = gate else { return Ok(ExitCode::SUCCESS) };
    terminal::gate_messages(&gate, &diff).into_iter().for_each(say);
    Ok(match gate.answer {
        Answer::Passed => ExitCode::SUCCESS,
        Answer::Failed => ExitCode::FAILURE,
        Answer::Inconclusive => ExitCode::from(INCONCLUSIVE),
    })
}

impl Args {
    fn is_gate(&self) -> bool {
        self.fail_above.or(self.fail_memory_above).is_some()
    }

    fn gate<'a>(&self, diff: &'a Diff) -> Result<Gate<'a>> {
        if let Some(what) = diff.mismatch().filter(|_| !self.allow_mismatch) {
            bail!("the runs differ in {what}; add --allow-mismatch to gate them all the same");
        }
        let limits = Limits {
            time_percent: self.fail_above,
            memory_percent: self.fail_memory_above,
            min_share_percent: self.min_share,
        };
        let gate = Gate::new(diff, limits);
        ensure!(
            limits.memory_percent.is_none() || gate.checks.iter().any(|it| it.subject.is_memory()),
            "--fail-memory-above needs the peak memory of every run, which windows, imports and the \
             files of kokkos-tools' timer lack"
        );
        Ok(gate)
    }

    fn side(&self, path: &Path, reader: &mut Reader) -> Result<Side> {
        let mut runs = find_runs(&[path.to_owned()], None)?;
        if self.each_file {
            let (anonymous, named): (Vec<_>, _) = runs.into_iter().partition(Run::is_anonymous);
            runs = anonymous.into_iter().flat_map(Run::split).chain(named).collect();
        }
        let mut side = Side::default();
        for run in runs {
            let (summary, setup, extent) = reader.read(run)?;
            side.add_run(summary, setup, &extent);
        }
        Ok(side)
    }
}
