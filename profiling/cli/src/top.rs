//! `kp top`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use kp_analysis::terminal::{Options, Part, Report, Whereabouts};
use kp_profile::Views;
use terminal_size::{Height, terminal_size_of};

use crate::input::{choose, profiled_runs};
use crate::layout::Layout;
use crate::output::{shown, to_stdout};

const USUAL_KERNELS: usize = 10;
const HOME: &str = "\x1b[H";
const CLEAR_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

/// Watch a running job through its snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp top profiles
  kp top repeats --run 1 --interval 10 --top 5")]
pub struct Args {
    /// The folder that the job writes to
    #[arg(default_value = "kp-out")]
    dir: PathBuf,

    /// Which of several runs to watch: latest, its number or its id
    #[arg(long, value_name = "WHICH", default_value = "latest")]
    run: String,

    /// Seconds between frames
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = parse_interval)]
    interval: Duration,

    #[command(flatten)]
    layout: Layout,
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok().filter(|seconds| *seconds >= 0.05);
    let interval = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    interval.ok_or("expected a number of seconds, at least 0.05")
}

struct Frame {
    text: Vec<u8>,
    is_last: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if !io::stdout().is_terminal() {
        let frame = args.frame()?;
        to_stdout(|out| out.write_all(&frame.text))?;
        return Ok(ExitCode::SUCCESS);
    }
    loop {
        // The job may not have started, and its files come and go.
        let frame = args.frame().unwrap_or_else(|error| Frame {
            text: format!("Waiting; Ctrl-C quits.\n{error:#}").into(),
            is_last: false,
        });
        to_stdout(|out| paint(out, &frame))?;
        if frame.is_last {
            return Ok(ExitCode::SUCCESS);
        }
        std::thread::sleep(args.interval);
    }
}

fn paint(out: &mut impl Write, frame: &Frame) -> io::Result<()> {
    let height = terminal_size_of(io::stdout()).map(|(_, Height(rows))| usize::from(rows) - 1);
    write!(out, "{HOME}")?;
    for line in String::from_utf8_lossy(&frame.text).lines().take(height.unwrap_or(usize::MAX)) {
        writeln!(out, "{CLEAR_LINE}{line}")?;
    }
    write!(out, "{CLEAR_BELOW}")
}

impl Args {
    fn frame(&self) -> Result<Frame> {
        let runs =
            Some(profiled_runs(std::slice::from_ref(&self.dir))?).filter(|runs| !runs.is_empty());
        let runs = runs.with_context(|| {
            format!("{}: no Kokkos program has written here yet", shown(&self.dir))
        })?;
        let run = choose(runs, Some(&self.run))?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let whereabouts = Mutex::new(Whereabouts::at(now));
        let summary =
            run.summarize_watching(Views { lengths: false, ..Views::FLAT }, &|profile| {
                whereabouts.lock().into_iter().for_each(|mut all| all.add(profile));
            })?;
        let whereabouts = whereabouts.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
        let mut text = Vec::new();
        self.layout.with_options(|options| {
            let (width, top) = (options.width, options.top.or(Some(USUAL_KERNELS)));
            let report = Report::new(&summary, Options { top, ..options });
            report.write_heading(&mut text)?;
            summary.notes.iter().try_for_each(|note| writeln!(text, "{note}"))?;
            whereabouts.write(&mut text, width)?;
            report.write_part(&mut text, Part::Standstills)?;
            report.write_part(&mut text, Part::Kernels)
        })?;
        Ok(Frame { text, is_last: summary.partial == 0 && !run.lacks_ranks() })
    }
}
