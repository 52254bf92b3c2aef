//! Real Kokkos on a device that truly runs behind: SYCL on the processor, through the OpenCL layer.

use std::sync::Mutex;

use kp_tests::{Exec, Output, Sycl, Tool};

use crate::figures::{Figures, kp};

/// Other tests share the cores with this device, so each figure is the quickest call of several runs.
const MAX_RUNS: usize = 30;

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
fn assert_agree(tool: &Tool, workload: &str, names: &[&str]) -> Output {
    let mut best = vec![[f64::INFINITY; 2]; names.len()];
    for _ in 0..MAX_RUNS {
        let timed = run(tool, &["--device-times"], workload);
        let fenced = run(&tool.clone().env("KP_DEVICE_TIMES", "0"), &[], workload);
        assert!(fences(&timed) < 20 && fences(&fenced) > 80, "{timed}\n{fenced}");
        let figures = [(&timed, "device_seconds"), (&fenced, "seconds")];
        for (side, (output, column)) in figures.into_iter().enumerate() {
            let figures = Figures::flat(output.dir());
            for (best, name) in best.iter_mut().zip(names) {
                best[side] = calls(&figures, name, column).fold(best[side], f64::min);
            }
        }
        if best.iter().all(|[timed, fenced]| (timed / fenced - 1.0).abs() < 0.05) {
            println!("{workload}: {names:?}, with device times and with fences: {best:?}");
            return timed;
        }
    }
    panic!("{names:?}, with device times and with fences: {best:?}");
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
