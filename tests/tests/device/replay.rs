//! Traces from real GPUs, played through the stand-in for CUPTI.

use kp_tests::{Cupti, Exec, Output, Play, Tool, sample, tests_dir};

use crate::figures::Figures;

fn replay(file: &str, process: u32, cupti: Cupti) -> Option<(Output, Figures)> {
    let reader = Exec::new("python3").arg(tests_dir().join("readers/nsys_as_play.py"));
    let reader = reader.arg(sample(&format!("gpu/{file}.sqlite"))?).arg(process.to_string());
    let play = Play::trusted().lines(&Tool::none().run(reader).stdout);
    let output = play.run_on(cupti, Tool::new("space_time_stack")).assert_ok();
    let figures = Figures::tree(output.dir());
    Some((output, figures))
}

/// The calls and device nanoseconds of the entries of this kind whose path is `wanted`.
fn total(figures: &Figures, kind: &str, wanted: impl Fn(&str) -> bool) -> (u64, u64) {
    let is_traced = |path: &str| path != "warm-up" && !path.ends_with("(memset)");
    let rows = figures.0.iter().filter(|(path, row)| row["kind"] == kind && is_traced(path));
    rows.filter(|(path, _)| wanted(path)).fold((0, 0), |(calls, ns), (path, _)| {
        (calls + figures.get(path, "calls") as u64, ns + figures.device_ns(path))
    })
}

#[test]
fn nested_ranges_on_a_device_that_runs_far_behind() {
    for cupti in Cupti::ALL {
        let Some((_, figures)) = replay("power-iteration-t4", 0, cupti) else { return };
        let inside = |range: &str| total(&figures, "for", |it| it.contains(&format!("{range}/")));
        assert_eq!(total(&figures, "for", |_| true), (3689, 1_131_742_684));
        assert_eq!(inside("Loop"), (3677, 1_129_090_520));
        assert_eq!(inside("Compute 30"), (63, 23_914_563));
        assert_eq!(inside("cub::DeviceReduce::Sum"), (1130, 3_002_021));
        assert_eq!(total(&figures, "for", |path| !path.contains("/")), (7, 2_640_324));
        assert_eq!(total(&figures, "copy", |path| path.ends_with("->Host)")), (89, 322_040));
    }
}

#[test]
fn work_whose_launch_is_missing_is_counted_and_told() {
    let ranks = [0, 1].map(|process| replay("two-ranks-h100", process, Cupti::V13));
    let [Some(first), Some(second)] = ranks else { return };
    let both = |kind, end: &str| {
        let [a, b] = [&first.1, &second.1].map(|it| total(it, kind, |path| path.ends_with(end)));
        (a.0 + b.0, a.1 + b.1)
    };
    assert_eq!(both("for", ""), (3442, 44_829_522));
    assert_eq!(both("copy", "(Host->Cuda)"), (450, 1_841_630_798));
    assert_eq!(both("copy", "(Cuda->Cuda)"), (450, 39_203_544));
    let in_mm = |it| total(it, "for", |path| path.contains("aten::mm, op_id = 318133/")).1;
    assert_eq!(in_mm(&first.1) + in_mm(&second.1), 306_210);
    assert!(first.0.stdout.contains("matched no launch"));
}

#[test]
fn an_id_that_two_calls_share_counts_once() {
    let Some((_, figures)) = replay("saxpy-mpi-a100", 0, Cupti::V12) else { return };
    assert_eq!(total(&figures, "for", |path| path.starts_with("saxpy/")), (5, 88_573_480));
    assert_eq!(total(&figures, "copy", |path| path.ends_with("(Host->Cuda)")), (10, 186_001_123));
}

#[test]
fn a_program_with_no_ranges() {
    let Some((_, figures)) = replay("cloverleaf-a100", 0, Cupti::V13) else { return };
    assert_eq!(total(&figures, "for", |it| it == "par_ranged2d_kernel"), (331, 267_056_876));
    assert_eq!(total(&figures, "for", |_| true), (1312, 294_404_540));
}
