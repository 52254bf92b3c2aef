//! `kp report`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ValueEnum;
use kp_analysis::terminal::{Options, Part, Report, Sort};
use kp_formats::upstream::{self, stack, table};
use kp_profile::text::printable;
use kp_profile::{Summary, Views};

use crate::html;
use crate::input::{Inputs, Window};
use crate::layout::{Layout, parse_percent};
use crate::output::to_stdout;

/// Show where the time and the memory went
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp report profiles
  kp report profiles --view flat --sort calls --top 20
  kp report profiles --view top-down,bottom-up --filter solve
  kp report profiles --view memory
  kp report profiles --view steps
  kp report profiles --to 90%
  kp report profiles --classic
  kp report profiles --html report.html
  kp report repeats --run latest")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    window: Window,

    /// What to show
    #[arg(long, short, value_delimiter = ',', ignore_case = true, default_value = "overview")]
    view: Vec<View>,

    /// Order rows by time, calls, per-call, imbalance, name, or the name of a counter
    #[arg(long, short, value_name = "KEY", default_value = "time")]
    sort: String,

    /// Leave entries below this share of the time out of trees [default: 0.1%]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    threshold: Option<f64>,

    #[command(flatten)]
    layout: Layout,

    /// Print the layout of kokkos-tools, as the tool itself does at finalize
    #[arg(long, conflicts_with_all = ["view", "sort", "top", "filter", "width", "from", "to", "step"])]
    classic: bool,

    /// Write an interactive page that works offline
    #[arg(long, value_name = "FILE", value_parser = html::page_path)]
    #[arg(conflicts_with_all = ["view", "sort", "top", "filter", "width", "threshold", "classic"])]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum View {
    /// The top kernels, regions and memory holders, and the findings
    Overview,
    /// Each region and kernel, wherever it ran
    Flat,
    /// The call tree
    TopDown,
    /// Each name's own time, and who called it
    BottomUp,
    /// Kernels by the function that launches them
    Callers,
    /// Who waits for whom, and what the slowest rank adds
    Ranks,
    /// Volume and bandwidth of deep copies
    Copies,
    /// The program's own fences
    Fences,
    /// Each MPI function, wherever it was called
    Mpi,
    /// Profiling sections
    Sections,
    /// Host code and waiting by function, idle threads, and the use of the machine
    Host,
    /// Time per step, what a step is made of, and memory over the run
    Steps,
    /// Peaks and their holders, each region's peak, and what was never freed
    Memory,
    /// What is worth changing
    Findings,
    /// All of these but the overview
    All,
}

const PARTS: &[(View, Part)] = &[
    (View::Overview, Part::Overview),
    (View::Flat, Part::Flat),
    (View::TopDown, Part::TopDown),
    (View::BottomUp, Part::BottomUp),
    (View::Callers, Part::Callers),
    (View::Ranks, Part::Ranks),
    (View::Copies, Part::Copies),
    (View::Fences, Part::Fences),
    (View::Mpi, Part::Mpi),
    (View::Sections, Part::Sections),
    (View::Host, Part::Host),
    (View::Steps, Part::Steps),
    (View::Memory, Part::Memory),
    (View::Findings, Part::Findings),
];

impl View {
    fn parts(self) -> impl Iterator<Item = Part> {
        let includes = move |view| view == self || self == View::All && view != View::Overview;
        PARTS.iter().copied().filter(move |(view, _)| includes(*view)).map(|(_, part)| part)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let parts: Vec<_> = args.view.iter().flat_map(|view| view.parts()).collect();
    if args.classic {
        return print_classic(&args);
    }
    let needs_callers = parts.contains(&Part::BottomUp);
    let lengths = args.html.is_some() || parts.contains(&Part::Flat);
    let views = Views { lengths, ..if needs_callers { Views::ALL } else { Views::FLAT } };
    let summary = args.inputs.select()?.within(&args.window).summarize(views)?;
    if let Some(path) = &args.html {
        return html::save_report(path, &summary).map(|()| ExitCode::SUCCESS);
    }
    let (sort, threshold_percent) = (sort_key(&args.sort, &summary)?, args.threshold);
    args.layout.with_options(|options| {
        let report = Report::new(&summary, Options { sort, threshold_percent, ..options });
        to_stdout(|out| report.write(out, &parts))
    })?;
    Ok(ExitCode::SUCCESS)
}

fn sort_key(key: &str, summary: &Summary) -> Result<Sort> {
    let counters = || summary.flat.tree.counter_names();
    // A table heads `device_seconds` as `device`.
    let is_meant = |name: &&str| {
        [name, name.trim_end_matches("_seconds")].iter().any(|it| it.eq_ignore_ascii_case(key))
    };
    Ok(match key.to_ascii_lowercase().replace(['_', ' '], "-").as_str() {
        "time" => Sort::Time,
        "calls" => Sort::Calls,
        "per-call" => Sort::PerCall,
        "imbalance" => Sort::Imbalance,
        "name" => Sort::Name,
        _ => match counters().find(is_meant) {
            Some(name) => Sort::Counter(name.into()),
            None => bail!(
                "cannot sort by {key:?}; the keys are time, calls, per-call, imbalance, name{}",
                counters().map(|name| format!(", {}", printable(name))).collect::<String>()
            ),
        },
    })
}

fn print_classic(args: &Args) -> Result<ExitCode> {
    let threshold = args.threshold.unwrap_or(stack::DEFAULT_THRESHOLD_PERCENT);
    let run = args.inputs.select()?;
    // A lone process leaves small names out before it draws its branches.
    let bottom_up_from_percent = Some(if run.members.len() == 1 { threshold } else { 0.0 });
    let summary = run.summarize(Views { bottom_up_from_percent, classic: true, ..Views::FLAT })?;
    to_stdout(|out| write_classic(out, &summary, threshold))?;
    Ok(ExitCode::SUCCESS)
}

fn write_classic(out: &mut impl Write, summary: &Summary, threshold: f64) -> io::Result<()> {
    match summary.first.tool.as_str() {
        "kernel_timer" | kp_profile::FLAT_SOURCE => {
            table::write(out, summary, table::Style::Timer, " ")?;
        }
        tool @ ("hwm" | "hwm_mpi") => {
            let with_spread = tool == "hwm_mpi" || summary.processes > 1;
            upstream::write_high_water(out, "KokkosP: High water mark", summary, with_spread)?;
            // Of the notes, only that on a killed run bears on this figure.
            if summary.partial == 0 {
                return Ok(());
            }
        }
        _ => stack::write_text(out, summary, threshold)?,
    }
    upstream::write_notes(out, summary)
}
