//! `kp import`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use kp_formats::kprof;
use kp_import::{Input, Outcome, Run, Setup};
use kp_profile::text::printable;
use rayon::prelude::*;

use crate::locate;
use crate::output::{say, shown, to_file, to_stdout};
use crate::progress::Progress;

/// Turn the traces of Nsight Systems or rocprofv3 into profiles
///
/// The GPU's work is attributed to the Kokkos kernel and the regions that launched it. Record with
/// libkp_nvtx_connector.so under `nsys profile --trace=cuda,nvtx`, or with
/// libkp_roctx_connector.so under `rocprofv3 --marker-trace --hip-runtime-trace --kernel-trace`.
/// Each process gives a profile. rocprofv3's CSV files are also copied with the Kokkos names added.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp import report1.sqlite
  kp import rocprof --output imported")]
pub struct Args {
    /// A .nsys-rep or its SQLite export, rocprofv3's database or CSV files, or a folder of them
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    paths: Vec<PathBuf>,

    /// The folder for the results
    #[arg(short, long, value_name = "DIR", default_value = "kp-import")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let plain = |error: anyhow::Error| anyhow!("{}", printable(&format!("{error:#}")));
    let inputs = kp_import::find(&args.paths).map_err(plain)?;
    let cannot_write = || format!("cannot write to {}", shown(&args.output));
    fs::create_dir_all(&args.output).with_context(cannot_write)?;
    // Results appear only once every file has been read, so that no part passes as the whole.
    let staging = tempfile::tempdir_in(&args.output).with_context(cannot_write)?;

    let nsys = locate::program("nsys");
    let progress = Progress::new("Importing", inputs.iter().map(Input::bytes).sum());
    let advance = |bytes| progress.advance(bytes);
    let setup = Setup { folder: staging.path(), nsys: nsys.as_deref(), progress: &advance };
    let imported: Result<Vec<_>> = inputs.par_iter().map(|input| input.read(&setup)).collect();
    drop(progress);
    let processes = imported.map_err(plain)?.into_iter().flatten().collect();

    let Outcome { runs, tally, warnings } = Outcome::of(processes)?;
    let processes = runs.iter().map(Vec::len).sum();
    let files = publish(&runs, staging.path(), &args.output).with_context(cannot_write)?;
    warnings.into_iter().for_each(say);
    to_stdout(|out| {
        writeln!(out, "Processes: {processes}")?;
        writeln!(
            out,
            "Dispatches: {} ({} not from Kokkos)",
            tally.dispatches, tally.not_from_kokkos
        )?;
        let passes = tally.counter_passes as u64;
        let others =
            [("Copies", tally.copies), ("Memsets", tally.memsets), ("Counter passes", passes)];
        for (what, count) in others.into_iter().filter(|(_, count)| *count > 0) {
            writeln!(out, "{what}: {count}")?;
        }
        match processes {
            1 => files.iter().try_for_each(|file| writeln!(out, "Wrote {}", shown(file)))?,
            _ => writeln!(out, "Wrote {} files to {}", files.len(), shown(&args.output))?,
        }
        writeln!(out, "Read the result with: kp report {}", shown(&args.output))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Writes the profiles beside the CSV files, and moves them all into `folder`.
fn publish(runs: &[Run], staging: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    for (name, profile) in runs.iter().flatten() {
        let path = staging.join(format!("{name}.{}", kprof::EXTENSION));
        to_file(&path, |out| kprof::write(out, profile))?;
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(staging)?.collect::<Result<Vec<_>, _>>()? {
        let file = folder.join(entry.file_name());
        fs::rename(entry.path(), &file)?;
        files.push(file);
    }
    files.sort();
    Ok(files)
}
