//! `kp import`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use kp_formats::kprof;
use kp_profile::text::printable;
use kp_rocprof::{Imported, Run, Tally};
use rayon::prelude::*;

use crate::output::{say, shown, to_file, to_stdout};
use crate::progress::Progress;

/// Turn the CSV files of rocprofv3 --kokkos-trace into profiles
///
/// Each GPU dispatch is attributed to the Kokkos kernel and the regions that launched it. Each
/// process gives a profile, and a kernel or counter CSV file with the Kokkos names added.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp import rocprof --output imported")]
pub struct Args {
    /// rocprofv3's output folder, or its marker, HIP API, kernel and counter files
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    paths: Vec<PathBuf>,

    /// The folder for the results
    #[arg(short, long, value_name = "DIR", default_value = "kp-import")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let plain = |error: anyhow::Error| anyhow!("{}", printable(&format!("{error:#}")));
    let processes = kp_rocprof::find(&args.paths).map_err(plain)?;
    let cannot_write = || format!("cannot write to {}", shown(&args.output));
    fs::create_dir_all(&args.output).with_context(cannot_write)?;
    // Results appear only once every file has been read, so that no part passes as the whole.
    let staging = tempfile::tempdir_in(&args.output).with_context(cannot_write)?;

    let progress = Progress::new("Importing", processes.iter().map(|files| files.bytes()).sum());
    let import = |files| kp_rocprof::import(files, staging.path(), &|read| progress.advance(read));
    let imported: Result<Vec<Imported>> = processes.par_iter().map(import).collect();
    drop(progress);
    let imported = imported.map_err(plain)?;

    let mut tally = Tally::default();
    imported.iter().for_each(|process| tally.add(&process.tally));
    let runs = kp_rocprof::profiles(imported);
    let files = publish(&runs, staging.path(), &args.output).with_context(cannot_write)?;
    warnings(&tally, runs.len()).for_each(say);
    to_stdout(|out| {
        writeln!(out, "Processes: {}", processes.len())?;
        writeln!(
            out,
            "Dispatches: {} ({} not from Kokkos)",
            tally.dispatches, tally.not_from_kokkos
        )?;
        if tally.counter_passes > 0 {
            writeln!(out, "Counter passes: {}", tally.counter_passes)?;
        }
        match processes.len() {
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

fn warnings(tally: &Tally, runs: usize) -> impl Iterator<Item = String> {
    let Tally { dispatches, ranges, launch_not_traced, not_in_every_pass, .. } = *tally;
    let warnings = [
        (dispatches == 0).then(|| {
            "there are no dispatches, so there are no GPU times; run rocprofv3 with --kernel-trace"
                .into()
        }),
        (ranges == 0).then(|| {
            "there are no marker ranges, so nothing has a Kokkos name; run rocprofv3 with \
             --kokkos-trace"
                .into()
        }),
        (ranges > 0 && launch_not_traced > 0).then(|| {
            format!(
                "no trace has the launch of {launch_not_traced} of the dispatches, so they are \
                 listed as not from Kokkos; run rocprofv3 with --hip-runtime-trace"
            )
        }),
        (not_in_every_pass > 0).then(|| {
            format!(
                "not every counter pass has {not_in_every_pass} of the dispatches, so they have \
                 empty cells; the program may not launch the same kernels each time"
            )
        }),
        tally.changed_gpu.then(|| {
            "a process used another GPU in a later counter pass, so the passes of different ranks \
             may have been joined; name rocprofv3's files by rank, with -o"
                .into()
        }),
        (runs > 1).then(|| {
            format!(
                "processes of one host did not run at the same time, so they are kept apart as \
                 {runs} runs; kp report --run chooses among them"
            )
        }),
    ];
    warnings.into_iter().flatten()
}
