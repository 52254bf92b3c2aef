//! The benchmark: each cost beside its floor, measured in the same run. `dev/benchmark.md` describes the method.

mod groups;
mod probe;
mod row;
mod run;
mod table;
mod whole;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use probe::Failure;

/// Measures what the libraries cost, beside the floor and against their targets.
#[derive(Clone, Parser)]
pub struct Options {
    /// Run only the rows whose name contains this text; separate several with commas
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// A folder of upstream's prebuilt libraries and programs, to measure as well
    #[arg(long, value_name = "DIR", value_parser = existing_dir)]
    upstream: Option<PathBuf>,
    /// A folder of our released libraries and programs, to measure as well
    #[arg(long, value_name = "DIR", value_parser = existing_dir)]
    released: Option<PathBuf>,
    /// The folder in which probes find our libraries and programs.
    #[arg(skip = kp_tests::built_dir())]
    build: PathBuf,
    /// Chooses the labels and their order
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Multiplies the number of operations in each run
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// How long to keep repeating each row
    #[arg(long, default_value_t = 3.0, value_parser = positive)]
    seconds: f64,
    /// How many pairs of runs to take of each whole program
    #[arg(long, default_value_t = 6)]
    pairs: usize,
    /// A further whole program, with absolute paths. It must run on one core
    #[arg(last = true)]
    program: Vec<String>,
}

impl Options {
    pub fn scaled(&self, count: u64) -> u64 {
        (count as f64 * self.scale).ceil() as u64
    }

    /// The same options, with the released build in the place of ours.
    fn for_released(&self) -> Option<Self> {
        Some(Self { build: self.released.clone()?, ..self.clone() })
    }

    fn selects(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| name.contains(text))
    }
}

fn existing_dir(text: &str) -> io::Result<PathBuf> {
    std::fs::read_dir(text).and_then(|_| std::fs::canonicalize(text))
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&value: &f64| value > 0.0 && value.is_finite())
        .ok_or("expected a number above 0")
}

/// Misses are for the reader to judge, since a busy machine causes them too. Only a run that breaks is an error.
fn benchmark(options: &Options) -> io::Result<ExitCode> {
    let mut rows = groups::rows();
    rows.retain(|row| options.selects(&row.name));
    let mut programs = whole::programs(options);
    programs.retain(|program| options.selects(&program.name));
    if rows.is_empty() && programs.is_empty() {
        return Err(io::Error::other(format!(
            "no row's name contains {}",
            options.only.join(" or ")
        )));
    }
    let (mut out, mut status) = (io::stdout(), ExitCode::SUCCESS);
    let table = table::Table::new(&rows, options);
    if !rows.is_empty() {
        writeln!(out, "{}", table.heading())?;
    }
    for row in &rows {
        let outcome = row.measure(options);
        writeln!(out, "{}", table.line(row, &outcome))?;
        if let Err(Failure::Broke(reason)) = outcome {
            eprintln!("{reason}");
            status = ExitCode::FAILURE;
        }
    }
    for program in programs {
        match program.measure(options) {
            Ok(line) => writeln!(out, "{line}")?,
            Err(Failure::NotBuilt) => writeln!(out, "{}: kp is not built", program.name)?,
            Err(Failure::Broke(reason)) => {
                eprintln!("{reason}");
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn main() -> ExitCode {
    benchmark(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("kp-bench: {error}");
        ExitCode::FAILURE
    })
}
