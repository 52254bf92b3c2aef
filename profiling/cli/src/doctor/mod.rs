//! `kp doctor`.

mod program;
mod setup;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kp_profile::text::printable;

use crate::locate;
use crate::output::{shown, to_stdout};

/// For each tool that feeds another product: the programs, or else the libraries, of that product.
const CONSUMERS: [(&str, &[&str]); 8] = [
    ("nvtx", &["nsys", "ncu"]),
    ("roctx", &["rocprofv3", "librocprofiler-sdk-roctx.so.1", "libroctx64.so.4"]),
    ("vtune", &["vtune"]),
    ("systemtap", &["stap", "bpftrace", "gdb"]),
    ("lttng", &["lttng"]),
    ("papi", &["libpapi.so", "papi_avail"]),
    ("variorum", &["libvariorum.so"]),
    ("caliper", &["libcaliper.so", "libcaliper.so.2"]),
];

/// Find out why no profile appears
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp doctor
  kp doctor ./app")]
pub struct Args {
    /// A program, or a library such as a Python module, to look for Kokkos in. It is not run
    program: Option<PathBuf>,
}

enum Remark {
    Fine(String),
    Note(String),
    Problem(String),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut chapters =
        vec![("Installation", setup::installation()), ("Environment", setup::environment())];
    chapters.extend(args.program.map(|path| ("Program", program::examine(&path))));
    chapters.push(("Other profilers", consumers()));
    to_stdout(|out| {
        for (title, remarks) in &chapters {
            writeln!(out, "{title}")?;
            for remark in remarks {
                let (tag, text) = match remark {
                    Remark::Fine(text) => ("ok", text),
                    Remark::Note(text) => ("note", text),
                    Remark::Problem(text) => ("PROBLEM", text),
                };
                writeln!(out, "  {tag:9}{}", printable(text))?;
            }
        }
        Ok(())
    })?;
    let mut remarks = chapters.iter().flat_map(|(_, remarks)| remarks);
    let is_sound = !remarks.any(|remark| matches!(remark, Remark::Problem(_)));
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn consumers() -> Vec<Remark> {
    let find = |name: &&str| match name.contains(".so") {
        true => locate::packaged_library(name),
        false => locate::program(name),
    };
    let remark = |(tool, names): (&str, &[&str])| {
        let found: Vec<_> = names.iter().filter_map(find).map(|path| shown(&path)).collect();
        match found.is_empty() {
            true => Remark::Note(format!("{tool}: found none of {}", names.join(", "))),
            false => Remark::Fine(format!("{tool}: {}", found.join(", "))),
        }
    };
    CONSUMERS.into_iter().map(remark).collect()
}
