//! Which range a dispatch belongs to, and the tree that follows.

use super::*;

#[test]
fn a_dispatch_that_runs_after_its_range_has_closed_belongs_to_that_range() {
    let mut trace = GpuTrace::new(7);
    trace.mark("Kokkos::Initialization Complete");
    for _ in 0..2 {
        trace.push("step").kernel("axpy", 30_000).push("solve").kernel("dot", 4_000).pop().pop();
    }
    // It is open while all of those dispatches run.
    trace.push("wait").now += 100_000;
    let output = import(trace.pop());

    let profile = profile(&output, ".kprof");
    let expected = [
        ("step [region]", 2, 68_000),
        ("step/axpy [for]", 2, 60_000),
        ("step/solve [region]", 2, 8_000),
        ("step/solve/dot [for]", 2, 8_000),
    ];
    assert_times(&profile, &expected);
    assert_eq!((profile.process.host.as_str(), profile.process.pid), ("node", 7));
    let rows = rows(&output, "node-7.kernels.csv");
    assert_eq!(column(&rows, "Kokkos_Name"), ["axpy", "dot", "axpy", "dot"]);
    assert_eq!(column(&rows, "Kokkos_Regions"), ["step", "step/solve", "step", "step/solve"]);
    assert_eq!((rows[0].len(), rows[0]["Kernel_Name"].as_str()), (24, GpuTrace::LAUNCHER));
    assert_eq!(output.stderr, "");
}

#[test]
fn a_dispatch_outside_any_range_is_listed_as_not_from_kokkos() {
    let output = import(GpuTrace::new(7).kernel("axpy", 10).launch("gemm(float*)", 500));
    let expected = [
        ("axpy [for]", 1, 10),
        ("(not from Kokkos) [region]", 1, 500),
        ("(not from Kokkos)/gemm(float*) [for]", 1, 500),
    ];
    assert_times(&profile(&output, ".kprof"), &expected);
    assert_eq!(column(&rows(&output, ".csv"), "Kokkos_Name"), ["axpy", "(not from Kokkos)"]);
    assert!(output.stdout.contains("Dispatches: 2 (1 not from Kokkos)"), "{output}");
}

#[test]
fn a_kernel_with_several_dispatches_is_one_call() {
    let mut trace = GpuTrace::new(7);
    trace
        .push("scan")
        .launch(GpuTrace::LAUNCHER, 300)
        .launch("pass two", 200)
        .pop()
        .kernel("scan", 100);
    let profile = profile(&import(&trace), ".kprof");
    assert_times(&profile, &[("scan [for]", 2, 600)]);
    let stats = profile.tree[NodeId(1)].stats;
    assert_eq!([stats.min_seconds, stats.max_seconds].map(|s| (s * 1e9).round()), [100.0, 500.0]);
}

#[test]
fn a_library_call_among_the_kernels_of_a_region_keeps_its_gpu_name() {
    let mut trace = GpuTrace::new(7);
    trace.push("solve").launch("rocblas_gemm", 900).kernel("axpy", 100).pop();
    let expected = [
        ("solve [region]", 1, 1_000),
        ("solve/rocblas_gemm [for]", 1, 900),
        ("solve/axpy [for]", 1, 100),
    ];
    assert_times(&profile(&import(&trace), ".kprof"), &expected);
}

#[test]
fn the_library_calls_of_a_region_without_kernels_do_not_merge() {
    let mut trace = GpuTrace::new(7);
    trace.push("solve").launch("getrf", 900).launch("getrs", 90).launch("getrs", 9).pop();
    let expected =
        [("solve [region]", 1, 999), ("solve/getrf [for]", 1, 900), ("solve/getrs [for]", 2, 99)];
    for format in Format::ALL {
        assert_times(&profile(&format.import(&[&trace]), ".kprof"), &expected);
    }
}

#[test]
fn the_name_on_the_gpu_gives_a_kernel_its_kind() {
    let named = |pattern| GpuTrace::LAUNCHER.replace("ParallelFor<", pattern);
    let mut trace = GpuTrace::new(7);
    trace.push("dot").launch(&named("ParallelReduce<ParallelForTag, "), 1).pop();
    trace
        .push("sum")
        .launch(GpuTrace::LAUNCHER, 2)
        .launch(&named("ParallelScanWithTotal<"), 4)
        .pop();
    trace.push("cut").launch("hip_parallel_launch_constant_memory", 8).pop();
    trace.push("renamed").launch("renamed", 16).pop();
    trace.push("Kokkos::View::initialization [a] via memset").launch("fillBuffer", 32).pop();
    let expected = [
        ("dot [reduce]", 1, 1),
        ("sum [scan]", 1, 6),
        ("cut [for]", 1, 8),
        ("renamed [for]", 1, 16),
        ("Kokkos::View::initialization [a] via memset [for]", 1, 32),
    ];
    for format in Format::ALL {
        assert_times(&profile(&format.import(&[&trace]), ".kprof"), &expected);
    }
}

#[test]
fn every_node_has_its_time_as_device_seconds() {
    let mut trace = GpuTrace::new(7);
    trace.push("step").kernel("a", 250_000_000).kernel("b", 500_000_000).pop();
    for format in Format::ALL {
        let output = format.import(&[&trace]);
        assert_eq!(profile(&output, ".kprof").tree.unit("device_seconds"), "s");
        let export = Exec::kp(["export", "--format", "csv", "-o", "out.csv"]).arg(output.dir());
        let rows = rows(&Tool::none().run(export), "out.csv");
        assert_eq!(column(&rows, "name"), ["step", "b", "a"]);
        assert_eq!(column(&rows, "device_seconds"), ["0.75", "0.5", "0.25"]);
    }
}

#[test]
fn a_kernel_with_a_fence_inside_is_still_a_kernel() {
    let mut trace = GpuTrace::new(7);
    let fence = trace.push("dot").start("Kokkos::HIP::fence: scratch");
    trace.stop(fence).launch(GpuTrace::LAUNCHER, 70).pop();
    assert_times(&profile(&import(&trace), ".kprof"), &[("dot [for]", 1, 70)]);
}

#[test]
fn a_section_that_overlaps_a_region_does_not_take_its_kernels() {
    let mut trace = GpuTrace::new(7);
    let section = trace.start("section");
    trace.kernel("a", 1).push("region").kernel("b", 2).stop(section).kernel("c", 4).pop();
    let rows = rows(&import(trace.kernel("d", 8)), ".csv");
    assert_eq!(column(&rows, "Kokkos_Name"), ["a", "b", "c", "d"]);
    assert_eq!(column(&rows, "Kokkos_Regions"), ["section", "region", "region", ""]);
}

#[test]
fn streams_stay_apart_even_on_one_hardware_queue() {
    let mut trace = GpuTrace::new(7);
    trace.push("step").kernel("pack", 100).stream = 5;
    let output = import(trace.kernel("pack", 700).pop());
    let expected = [
        ("(stream 1) [region]", 1, 100),
        ("(stream 1)/step [region]", 1, 100),
        ("(stream 1)/step/pack [for]", 1, 100),
        ("(stream 5) [region]", 1, 700),
        ("(stream 5)/step [region]", 1, 700),
        ("(stream 5)/step/pack [for]", 1, 700),
    ];
    assert_times(&profile(&output, ".kprof"), &expected);
    assert_eq!(column(&rows(&output, ".csv"), "Stream_Id"), ["1", "5"]);
}

#[test]
fn two_gpus_of_one_process_stay_apart() {
    let mut trace = GpuTrace::new(7);
    trace.kernel("a", 1).agent = 5;
    let times = times(&profile(&import(trace.kernel("a", 2)), ".kprof"));
    assert_eq!(times["(Agent 4, stream 1)/a [for]"], (1, 1));
    assert_eq!(times["(Agent 5, stream 1)/a [for]"], (1, 2));
}

#[test]
fn labels_stay_text_although_rocprofv3_does_not_escape_them() {
    let labels =
        ["f<a, b>", "say \"hi\"", "5\"", "\"x\"", "a\",\"b", "1,2,3,4,5,6\nmore", "a\n\nb", "é; ü"];
    let mut trace = GpuTrace::new(7);
    for label in labels.into_iter().chain(["=1+1", "", "N3App6TesterE"]) {
        // `--kokkos-trace` also renames the GPU kernel after its range.
        trace.push(label).launch(label, 10).pop();
    }
    let output = import(&trace);
    let rows = rows(&output, ".csv");
    let with = |rest: [&'static str; 3]| [&labels[..], &rest].concat();
    assert_eq!(column(&rows, "Kokkos_Name"), with(["'=1+1", "(unlabelled)", "App::Tester"]));
    assert_eq!(column(&rows, "Kernel_Name"), with(["'=1+1", "", "N3App6TesterE"]));
    let names = profile(&output, ".kprof").names;
    assert_eq!(names.iter().collect::<Vec<_>>(), with(["=1+1", "(unlabelled)", "App::Tester"]));
}

#[test]
fn a_trace_without_markers_says_which_flag_is_missing() {
    let output = import(GpuTrace::new(7).launch("gemm", 5));
    assert!(output.stderr.contains("--marker-trace"), "{output}");
}

#[test]
fn a_launch_that_no_trace_has_is_not_guessed() {
    let folder = folder(&[("", GpuTrace::new(7).kernel("axpy", 5))]);
    fs::remove_file(folder.path().join("7_hip_api_trace.csv")).unwrap();
    let output = import_folder(&folder);
    assert_eq!(column(&rows(&output, ".csv"), "Kokkos_Name"), ["(not from Kokkos)"]);
    assert!(output.stderr.contains("--hip-runtime-trace"), "{output}");
}

#[test]
fn nesting_is_taken_up_to_its_limit_and_refused_past_it() {
    let nested = |depth| {
        let mut trace = GpuTrace::new(7);
        (1..depth).fold(&mut trace, |trace, _| trace.push("deep")).kernel("leaf", 1);
        (1..depth).fold(&mut trace, |trace, _| trace.pop());
        try_import(&[folder(&[("", &trace)]).path()])
    };
    assert_eq!(profile(&nested(256), ".kprof").tree.slots(), 257);
    assert_refused(&nested(257), &["limit of 256"]);
}

#[test]
fn the_other_commands_read_the_result() {
    let output = import(GpuTrace::new(7).push("step").kernel("axpy", 2_000_000).pop());
    let report = Tool::none().run(Exec::kp(["report"]).arg(output.dir()));
    assert!(report.stdout.contains("axpy"), "{report}");
    let folded = Tool::none().run(Exec::kp(["export", "--format", "folded"]).arg(output.dir()));
    assert!(folded.stdout.contains("step;axpy 2000000\n"), "{folded}");
    Tool::none().run(Exec::kp(["diff"]).args([output.dir(), output.dir()]));
}
