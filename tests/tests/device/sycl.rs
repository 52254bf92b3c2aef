//! Real Kokkos on a device that truly runs behind: SYCL on the processor, through the OpenCL layer.

use std::collections::HashMap;
use std::sync::Mutex;

use kp_tests::{Exec, Output, Sycl, Tool};

use crate::figures::{Figures, kp};

/// Other tests share the cores with this device, so each figure is the quickest call of several runs.
const MAX_RUNS: usize = 30;
/// Keeps a stalled run from excusing a wrong time.
const MAX_WAKING_SECONDS: f64 = 1e-3;

fn run(tool: &Tool, flags: &[&str], workload: &str) -> Output {
    static DEVICE: Mutex<()> = Mutex::new(());
    let (sycl, _alone) = (Sycl::new("sycl"), kp_core::lock(&DEVICE));
    let command = Exec::kp(["run", "--new-kokkos", "--output", "."]).args(flags).arg("--");
    sycl.around(tool.clone()).try_run(command.then(&sycl).arg(workload))
}

fn fences(output: &Output) -> u64 {
    output.recorded("space_time_stack").process.fences
}

fn calls(figures: &Figures, name: &str, column: &str) -> impl Iterator<Item = f64> {
    (0..20).map(move |round| figures.get(&format!("{name} {round}"), column))
}

/// `names` get the times that they have with fences, within 5%.
///
/// A fenced time also holds the waking of two threads, which takes up to a tenth of the short kernel on a
/// virtual machine. The long kernel has four times the work, so the two together tell how long that was.
fn assert_agree(tool: &Tool, workload: &str, names: &[&str]) -> Output {
    let mut best = HashMap::new();
    let with_fences = tool.clone().env("KP_DEVICE_TIMES", "0").env_remove("KP_EXCLUDE");
    for _ in 0..MAX_RUNS {
        let timed = run(tool, &["--device-times"], workload);
        let fenced = run(&with_fences, &[], workload);
        assert!(fences(&timed) < 20 && fences(&fenced) > 80, "{timed}\n{fenced}");
        for (output, column, names) in
            [(&timed, "device_seconds", names), (&fenced, "seconds", &["long", "short"])]
        {
            let figures = Figures::flat(output.dir());
            for &name in names {
                let least = best.entry((name, column)).or_insert(f64::INFINITY);
                *least = calls(&figures, name, column).fold(*least, f64::min);
            }
        }
        let waking =
            ((4.0 * best[&("short", "seconds")] - best[&("long", "seconds")]) / 3.0).max(0.0);
        let agrees = |&name: &&str| {
            let fenced = best[&(name, "seconds")];
            (0.95 * (fenced - waking)..1.05 * fenced).contains(&best[&(name, "device_seconds")])
        };
        if waking < MAX_WAKING_SECONDS && names.iter().all(agrees) {
            println!("{workload}: {best:?}");
            return timed;
        }
    }
    panic!("{best:?}");
}

#[test]
fn kernels_queued_back_to_back_get_their_own_times() {
    let output = assert_agree(&Tool::none(), "queued", &["long", "short"]);
    let figures = Figures::flat(output.dir());
    let sum =
        |column| ["long", "short"].iter().flat_map(|it| calls(&figures, it, column)).sum::<f64>();
    assert!((figures.get("launch", "device_seconds") - sum("device_seconds")).abs() < 1e-6);
    assert!(calls(&figures, "long", "launch_seconds").any(|seconds| seconds < 1e-3));
    assert!(output.stdout.contains("Device times: busy"), "{output}");
}

#[test]
fn so_they_do_on_two_queues() {
    assert_agree(&Tool::none(), "two-queues", &["long", "short"]);
}

#[test]
fn a_kernel_behind_one_that_the_filter_drops_gets_only_its_own() {
    let output = assert_agree(&Tool::none().env("KP_EXCLUDE", "long.*"), "queued", &["short"]);
    assert!(!Figures::flat(output.dir()).0.contains_key("long 0"));
}

#[test]
fn a_killed_run_has_them_in_its_snapshot() {
    let tool = Tool::none().env("KP_SNAPSHOT_SECONDS", "0.1");
    let output = assert_agree(&tool, "killed", &["long", "short"]);
    assert!(output.stdout.contains("PARTIAL"), "{output}");
}

#[test]
fn work_that_is_unfinished_at_finalize_or_uncollected_at_exit_is_not_lost() {
    for workload in ["unfinished", "exit"] {
        let output = run(&Tool::none(), &["--device-times"], workload).assert_ok();
        assert_eq!(output.recorded("space_time_stack").process.device.unwrap().lost, 0);
        assert!(
            calls(&Figures::flat(output.dir()), "long", "device_seconds").all(|it| it > 1e-3),
            "{output}"
        );
    }
}

#[test]
fn copies_and_kernels_outside_kokkos_are_timed_too() {
    let output = run(&Tool::none(), &["--device-times", "--tool", "timer"], "others").assert_ok();
    let figures = Figures::tree(&output.file(".kprof"));
    for part in ["outside_kokkos", r#""large_mirror"="large""#] {
        let path =
            figures.0.keys().find(|it| it.starts_with("launch/") && it.contains(part)).unwrap();
        assert!(figures.device_ns(path) > 0 && figures.get(path, "calls") == 20.0, "{path}");
    }
    assert!(!kp(&["report", "--view", "findings"], output.dir()).contains("Unlabelled"));
}
