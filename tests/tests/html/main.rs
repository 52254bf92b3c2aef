//! The page of `kp report --html` and `kp diff --html`, used in headless Chromium and Firefox.

mod address;
mod comparison;
mod contents;
mod flame;
mod legibility;
mod search;
mod steps;
mod tables;

use std::fs;

use kp_profile::memory::{Amount, Peak, Site};
use kp_profile::{DeviceUse, Ending, Kind, LastEvent, LastState, NodeId, OpenSpan, Source};
use kp_tests::{Browser, Exec, MadeUp, Output, Tool, browse, sample};
use serde_json::{Value, json};
use tempfile::TempDir;

const SEARCH: &[&str] = &["click", "#search"];
const FRAMES: &[&str] = &["texts", ".flame button"];
const NAMES: &[&str] = &["texts", "#time tbody .name"];
const TOOLTIP: &[&str] = &["texts", "#tooltip div"];

/// 10 s, of which `axpy` takes `axpy_seconds`.
fn solver(rank: u32, axpy_seconds: f64) -> MadeUp {
    let mut run = MadeUp::rank(rank, 10.0);
    let step = run.add(NodeId::ROOT, Kind::Region, "step", 10, 8.0);
    let solve = run.add(step, Kind::Region, "solve", 10, 5.0);
    run.add(solve, Kind::For, "axpy", 20, axpy_seconds);
    run.add(solve, Kind::Reduce, "dot", 3000, 1.0);
    run.add(step, Kind::Scan, "compact", 100, 2.0);
    run
}

/// Three ranks with a counter, a source line, a long name and three memory spaces. Rank 1 was killed.
fn troubled_job() -> [MadeUp; 3] {
    let mut ranks = [0, 1, 2].map(|rank| {
        let mut run = solver(rank, 1.0 + f64::from(rank));
        let (axpy, names) = (NodeId(3), &mut run.0.names);
        let line = Source::Line(names.intern("solve"), names.intern("/src/app/blas.cpp"), 42);
        run.0.tree.set_source(axpy, Some(line));
        run.0.tree.add_to_counter("PAPI_TOT_CYC", axpy, 2000.0);
        run.add(NodeId::ROOT, Kind::For, &long_name("Left"), 1, 1.5);
        run
    });
    hold(&mut ranks[0], "Host", "buffer", 1 << 20);
    hold(&mut ranks[2], "Cuda", "matrix", 5 << 30);
    hold(&mut ranks[1], "CudaUVM", "halo", 1 << 30);
    let killed = &mut ranks[1].0;
    let site = &mut killed.memory.sites[0];
    (site.node, site.live) = (NodeId::ROOT, site.allocated);
    let (process, kind, name) = (&mut killed.process, Kind::Reduce, String::from("dot"));
    (process.ending, process.host, process.pid) = (Ending::Partial, "node7".into(), 4321);
    process.open = vec![OpenSpan { thread: 0, kind, name: name.clone(), seconds: 4.0 }];
    let event = Some(LastEvent { kind, name, is_end: false, age_seconds: 4.0 });
    process.last = Some(LastState { seconds: 10.0, event, ..LastState::default() });
    ranks
}

fn long_name(tag: &str) -> String {
    format!("Functor<{}{tag}>", "Kokkos::View<double**>, ".repeat(20))
}

fn folder(runs: &[MadeUp]) -> TempDir {
    let folder = TempDir::new().unwrap();
    runs.iter().for_each(|run| run.write(folder.path()));
    folder
}

fn page_of(command: Exec) -> Output {
    let output = Tool::none().run(command.args(["--html", "page.html"]));
    assert_eq!(output.file_names(), ["page.html"]);
    output
}

fn use_page(command: Exec, steps: &[&[&str]]) -> Value {
    browse(&page_of(command).file("page.html"), steps).into()
}

/// Each profile is a run of its own, and the old ones came first.
fn use_diff(old: &[MadeUp], new: &[MadeUp], steps: &[&[&str]]) -> Value {
    let mut numbers = 1..;
    let folders = [old, new].map(|side| {
        let repeats = side.iter().zip(&mut numbers).map(|(run, number): (_, u32)| {
            let mut run = MadeUp(run.0.clone());
            let process = &mut run.0.process;
            (process.id, process.run_id) = (number.to_string(), Some(number.to_string()));
            process.started_unix_seconds = number.into();
            run
        });
        folder(&Vec::from_iter(repeats))
    });
    use_page(Exec::kp(["diff"]).args(folders.iter().map(TempDir::path)), steps)
}

fn use_report(runs: &[MadeUp], steps: &[&[&str]]) -> Value {
    use_page(Exec::kp(["report"]).arg(folder(runs).path()), steps)
}

fn hold(run: &mut MadeUp, space: &str, label: &str, bytes: u64) {
    let held = Amount { count: 1, bytes };
    let (name, node) = (run.0.names.intern(label), NodeId(1));
    let site =
        Site { space: run.0.names.intern(space), node, name, allocated: held, ..Site::default() };
    let holders = vec![(run.0.memory.add_site(site), held)];
    run.0.memory.spaces.push(Peak { name: space.into(), bytes, holders, ..Peak::default() });
}

#[test]
fn a_forgotten_page_name_does_not_overwrite_a_profile() {
    let folder = folder(&[solver(0, 1.0), solver(1, 1.0)]);
    let files = [0, 1].map(|rank| folder.path().join(format!("made-up-{rank}.kprof")));
    let before = fs::read(&files[0]).unwrap();
    let output = Tool::none().try_run(Exec::kp(["report", "--html"]).args(&files));
    assert!(!output.status.success() && output.stderr.contains("report.html"), "{output}");
    assert_eq!(fs::read(&files[0]).unwrap(), before);
}
