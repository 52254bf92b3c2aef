//! `kp import`, on a stand-in's traces, on real ones, and under the real Nsight Systems.

mod attribution;
mod counters;
mod databases;
mod files;
mod model;
mod nsight;
mod nsight_samples;
mod processes;
mod samples;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kp_formats::kprof;
use kp_profile::{NodeId, Profile};
use kp_tests::{Exec, GpuTrace, Output, Tool};
use tempfile::TempDir;

type Row = BTreeMap<String, String>;
/// For each `outer/inner [kind]`, its calls and nanoseconds.
type Times = BTreeMap<String, (u64, u64)>;

/// A folder as rocprofv3 leaves it, given each process with the subfolder that it is in.
fn folder(traces: &[(&str, &GpuTrace)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    traces.iter().for_each(|(below, trace)| trace.write(&folder.path().join(below)));
    folder
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Csv,
    Nsight,
    /// With the labels in `extdata` alone.
    Rocpd,
    LaterRocpd,
}

impl Format {
    const ALL: [Format; 4] = [Format::Csv, Format::Nsight, Format::Rocpd, Format::LaterRocpd];
    const DATABASES: [Format; 3] = [Format::Nsight, Format::Rocpd, Format::LaterRocpd];

    /// Gives the file with these processes, or the folder of their CSV files.
    fn write(self, traces: &[&GpuTrace], folder: &Path) -> PathBuf {
        let path = folder.join(match self {
            Format::Csv => "node".into(),
            Format::Nsight => format!("report{}.sqlite", traces[0].pid),
            _ => format!("{}_results.db", traces[0].pid),
        });
        match self {
            Format::Csv => traces.iter().for_each(|trace| trace.write(&path)),
            Format::Nsight => GpuTrace::write_nsight(traces, GpuTrace::new(0).now, &path),
            _ => GpuTrace::write_rocpd(traces, self == Format::LaterRocpd, &path),
        }
        path
    }

    fn import(self, traces: &[&GpuTrace]) -> Output {
        try_import(&[&self.write(traces, folder(&[]).path())]).assert_ok()
    }
}

fn try_import(paths: &[&Path]) -> Output {
    Tool::none().try_run(Exec::kp(["import", "-o", "."]).args(paths))
}

fn import_folder(folder: &TempDir) -> Output {
    try_import(&[folder.path()]).assert_ok()
}

fn import(trace: &GpuTrace) -> Output {
    import_folder(&folder(&[("node", trace)]))
}

#[track_caller]
fn assert_refused(output: &Output, words: &[&str]) {
    assert_eq!(output.status.code(), Some(2), "{output}");
    assert!(words.iter().all(|word| output.stderr.contains(word)), "{words:?} in {output}");
    assert_eq!(output.stderr.lines().count(), 1, "{output}");
    assert_eq!(fs::read_dir(output.dir()).unwrap().count(), 0, "{output}");
}

fn profile(output: &Output, suffix: &str) -> Profile {
    kprof::read(&output.bytes(suffix)).unwrap()
}

fn path_of(profile: &Profile, id: NodeId) -> String {
    let path = profile.tree.path(id, &profile.names).join("/");
    format!("{path} [{}]", profile.tree[id].kind.as_str())
}

fn times(profile: &Profile) -> Times {
    let nodes = profile.tree.iter().map(|(id, node)| (path_of(profile, id), node.stats));
    nodes.map(|(path, stats)| (path, (stats.calls, (stats.seconds * 1e9).round() as u64))).collect()
}

#[track_caller]
fn assert_times(profile: &Profile, expected: &[(&str, u64, u64)]) {
    let expected = expected.iter().map(|&(path, calls, time)| (path.to_owned(), (calls, time)));
    assert_eq!(times(profile), expected.collect());
}

fn rows(output: &Output, suffix: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(output.file(suffix)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}
