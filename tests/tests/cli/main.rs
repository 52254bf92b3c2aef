//! `kp`, `kp_reader` and `kp_json_writer`, as a user runs them.

mod diff;
mod doctor;
mod figures;
mod gate;
mod help;
mod host;
mod identity;
mod inputs;
mod jobs;
mod kokkos_age;
mod lines;
mod logs;
mod machine;
mod names;
mod nodes;
mod reader;
mod report;
mod run;
mod scaling;
mod shares;
mod signals;
mod slurm;
mod steps;
mod top;

use std::path::Path;

use kp_profile::{Kind, NodeId};
use kp_tests::{Exec, MadeUp, Output, Tool, built_dir};
use tempfile::TempDir;

/// Runs `kp` with these blank-separated arguments in `dir`, whatever its exit status.
fn try_kp(dir: impl AsRef<Path>, arguments: &str) -> Output {
    Tool::none().dir(&dir).try_run(Exec::kp(arguments.split(' ')))
}

/// What it prints when it succeeds, with each run of blanks as one.
#[track_caller]
fn kp(dir: impl AsRef<Path>, arguments: &str) -> String {
    squeezed(&try_kp(dir, arguments).assert_ok().stdout)
}

fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// `kp run OPTIONS -- command`
fn kp_run(options: &str, command: impl Into<Exec>) -> Exec {
    Exec::kp(["run"]).args(options.split_whitespace()).arg("--").then(command)
}

/// A line for bash, with our programs on its path.
fn shell(line: &str) -> Exec {
    let script = format!("set -o pipefail; PATH=\"$0:$PATH\"; {line}");
    Exec::new("bash").args(["-c", &script]).arg(built_dir())
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "did not expect {unwanted:?} in:\n{text}");
}

/// The command failed with a message that has `wanted`, and printed no result.
#[track_caller]
fn assert_refused(output: &Output, wanted: &str) {
    assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{output}");
    assert_has(&output.stderr, wanted);
}

#[track_caller]
fn assert_one_report(output: &Output, heading: &str) {
    assert_eq!(output.stdout.matches("in kernels").count(), 1, "{output}");
    assert_has(&output.stdout, heading);
    assert_eq!(output.stderr.matches("the files are in").count(), 1, "{output}");
}

/// There are two reports of two ranks, and each has one of these kernels alone.
#[track_caller]
fn assert_ocean_and_atmos_apart(output: &Output) {
    let reports = output.stdout.split(" on 2 ranks").skip(1);
    let mut kernels: Vec<_> =
        reports.map(|it| ["ocean", "atmos"].map(|name| it.contains(name))).collect();
    kernels.sort_unstable();
    assert_eq!(kernels, [[false, true], [true, false]], "{output}");
}

/// The rows of the table with this title, without its heading.
#[track_caller]
fn rows<'a>(report: &'a str, title: &str) -> Vec<&'a str> {
    let table = report.split("\n\n").find(|table| table.starts_with(title));
    table.unwrap_or_else(|| panic!("no table {title:?} in:\n{report}")).lines().skip(2).collect()
}

/// The count of calls in the row of the kernel `name`.
#[track_caller]
fn calls(report: &str, name: &str) -> u64 {
    let report = squeezed(report);
    let row = rows(&report, "Kernels").into_iter().find(|row| row.ends_with(&format!(" {name}")));
    let row = row.unwrap_or_else(|| panic!("no kernel {name:?} in:\n{report}"));
    row.split(' ').nth(3).unwrap().parse().unwrap()
}

/// One rank of the run `id`, which starts at `id` seconds: `seconds` in each kernel and 1 s outside.
fn flat_run(id: u32, rank: u32, kernels: &[(&str, f64)]) -> MadeUp {
    let mut run = MadeUp::rank(rank, 1.0 + kernels.iter().map(|kernel| kernel.1).sum::<f64>());
    run.0.process.id = format!("process-{id}-{rank}");
    run.0.process.run_id = Some(format!("run-{id}"));
    run.0.process.started_unix_seconds = id.into();
    for &(name, seconds) in kernels {
        run.add(NodeId::ROOT, Kind::For, name, 10, seconds);
    }
    run
}

fn folder_of(profiles: impl IntoIterator<Item = MadeUp>) -> TempDir {
    let folder = TempDir::new().unwrap();
    profiles.into_iter().for_each(|profile| profile.write(folder.path()));
    folder
}
