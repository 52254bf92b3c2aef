//! `kp diff`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kp_analysis::diff::{Diff, Side};
use kp_analysis::terminal;
use kp_profile::Views;
use kp_profile::text::{duration, general, quoted};

use crate::html;
use crate::input::{Run, find_runs};
use crate::layout::{Layout, parse_percent};
use crate::output::{say, shown, to_stdout};

const MAX_FAILURES_NAMED: usize = 10;

/// Show what got slower or faster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp diff before after
  kp diff before after --filter axpy
  kp diff before after --html diff.html
  kp diff repeats repeats --fail-above 5%")]
pub struct Args {
    /// A profile or a folder; several runs in a folder, or in its subfolders, are repeats
    old: PathBuf,

    /// The same, for the new version
    new: PathBuf,

    /// Exit with 1 if a total or an entry got slower by more than this, and more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,

    /// Entries below this share of the run time do not count for --fail-above
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value = "1%")]
    min_share: f64,

    /// Take each .dat or JSON file as a run of its own, and not as a rank
    #[arg(long)]
    each_file: bool,

    #[command(flatten)]
    layout: Layout,

    /// Write an interactive page that works offline
    #[arg(long, value_name = "FILE", value_parser = html::page_path)]
    #[arg(conflicts_with_all = ["top", "filter", "width"])]
    html: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let diff = Diff::new(args.side(&args.old)?, args.side(&args.new)?);
    match &args.html {
        Some(path) => html::save_diff(path, &diff)?,
        None => args
            .layout
            .with_options(|options| to_stdout(|out| terminal::write_diff(out, &diff, &options)))?,
    }
    Ok(args.fail_above.map_or(ExitCode::SUCCESS, |limit| gate(&diff, limit, args.min_share)))
}

fn gate(diff: &Diff, limit: f64, min_share: f64) -> ExitCode {
    let failures = diff.regressions(limit, min_share);
    for (name, change) in failures.iter().take(MAX_FAILURES_NAMED) {
        say(format_args!(
            "{} is {:.1}% slower ({} to {}); the limit is {}%",
            quoted(name),
            change.percent(),
            duration(change.old.mean),
            duration(change.new.mean),
            general(limit)
        ));
    }
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Args {
    fn side(&self, path: &Path) -> Result<Side> {
        let mut runs = find_runs(&[path.to_owned()], None)?;
        if self.each_file {
            let (anonymous, named): (Vec<_>, _) = runs.into_iter().partition(Run::is_anonymous);
            runs = anonymous.into_iter().flat_map(Run::split).chain(named).collect();
        }
        let mut side = Side::default();
        for run in runs {
            let summary = run.summarize(Views::FLAT)?;
            ensure!(!summary.first.untimed, "{}: this profile has no times", shown(path));
            // A run that was cut short would pass for a fast one.
            ensure!(
                self.fail_above.is_none() || summary.partial == 0 && !run.lacks_ranks(),
                "{}: --fail-above needs whole runs, and that of {} is unfinished or lacks ranks",
                shown(path),
                shown(run.members[0].path())
            );
            side.add_run(summary);
        }
        Ok(side)
    }
}
