//! The checks that need an NVIDIA GPU. They are ignored here, and `make gpu-check` runs them on
//! `gpu/checks.cpp`. The one test that is not ignored runs that program on the host back end.

use std::collections::BTreeSet;

use kp_launch::tools;
use kp_tests::{Exec, Kokkos, Output, Program, Tool, built_dir, library_file, project_dir};

const STREAM_KERNELS: f64 = 20_000.0;

fn linked(runtime: &str, case: &str) -> Exec {
    Exec::new(project_dir().join(format!(".cache/gpu/build/checks_{runtime}"))).arg(case)
}

fn on_gpu(case: &str) -> Exec {
    linked("shared", case)
}

fn built_tools() -> impl Iterator<Item = &'static str> {
    let names = tools::ALL.iter().map(|tool| tool.name);
    names.filter(|name| built_dir().join(library_file(name)).exists())
}

fn all_but_the_long_kernel() -> Tool {
    Tool::new("kernel_filter;kernel_timer").env("KP_EXCLUDE", "long").keeping_profiles()
}

#[track_caller]
fn assert_agrees(output: &Output, name: &str, seconds: f64, tolerance: f64) {
    let measured = output.measured(name).as_secs_f64();
    println!("{name}: the tool has {seconds:.6} s, and CUDA's events {measured:.6} s");
    assert!((seconds / measured - 1.0).abs() <= tolerance);
}

#[test]
#[ignore = "needs a GPU"]
fn the_timer_agrees_with_cuda_events_also_after_a_long_kernel_that_was_filtered_out() {
    let output = all_but_the_long_kernel().run(on_gpu("timing"));
    for name in ["alone", "after-long"] {
        let seconds = output.recorded("kernel_timer").stats(&format!("{name}[for]")).seconds;
        assert_agrees(&output, name, seconds, 0.02);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn fences_that_are_saved_show_in_the_run_time() {
    let micros = |tool: Tool| {
        let sample = |_| tool.run(on_gpu("stream")).measured("stream");
        (0..3).map(sample).min().unwrap().as_secs_f64() * 1e6 / STREAM_KERNELS
    };
    let bare = micros(Tool::none());
    let added = |name: &str, tool| {
        let added = micros(tool) - bare;
        println!("{name}: adds {added:.2} us to each kernel of {bare:.2} us");
        added
    };
    built_tools().for_each(|name| _ = added(name, Tool::new(name)));
    let fenced = micros(Tool::new("kernel_timer")) - bare;
    let savers = [
        ("kernel_timer", "KOKKOS_TOOLS_GLOBALFENCES", "0"),
        ("kernel_filter;kernel_timer", "KP_EXCLUDE", "short"),
        ("kokkos_sampler;kernel_timer", "KOKKOS_TOOLS_SAMPLER_SKIP", "99"),
    ];
    for (list, variable, value) in savers {
        let name = format!("{list} with {variable}={value}");
        assert!(added(&name, Tool::new(list).env(variable, value)) < fenced / 2.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn two_cuda_instances_get_two_tracks() {
    let output = Tool::new("perfetto_connector").run(on_gpu("instances"));
    let query = "select track_id from slice where name in ('left', 'right')";
    let tracks: BTreeSet<_> =
        query_trace(&output, query).iter().map(|row| row.to_string()).collect();
    assert_eq!(tracks.len(), 2, "{output}");
}

fn query_trace(output: &Output, query: &str) -> Vec<serde_json::Value> {
    let node = Exec::new("node").arg(kp_tests::tests_dir().join("readers/trace_processor.mjs"));
    let node = node.arg(kp_tests::component("perfetto").join("engine"));
    serde_json::from_str(&Tool::none().run(node.arg(output.file(".pftrace")).arg(query)).stdout)
        .unwrap()
}

/// A line of CSV for each kernel that `ncu` profiled, named after its innermost NVTX range.
fn profiled(tool: Tool, options: &str, program: Exec) -> Vec<String> {
    const METRIC: &str = "gpu__time_duration.sum";
    let ncu = Exec::new("ncu").args(["--csv", "--metrics", METRIC]).args(options.split(' '));
    let output = tool.run(ncu.then(program));
    println!("{}", output.stdout);
    output.stdout.lines().filter(|line| line.contains(METRIC)).map(String::from).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn ncu_names_kernels_after_their_kokkos_labels() {
    let options = "--nvtx --print-nvtx-rename kernel";
    let kernels = profiled(Tool::new("nvtx_connector"), options, on_gpu("labels"));
    let count = |label| kernels.iter().filter(|line| line.contains(label)).count();
    assert_eq!((count("\"chosen/"), count("\"unwanted/")), (2, 3));
}

#[test]
#[ignore = "needs a GPU"]
fn ncu_profiles_the_chosen_kernels_and_no_others_however_the_runtime_is_linked() {
    for runtime in ["static", "shared"] {
        let needed =
            Tool::none().env("LD_TRACE_LOADED_OBJECTS", "1").run(linked(runtime, "")).stdout;
        assert_eq!(needed.contains("libcudart"), runtime == "shared", "{needed}");
        let tool = Tool::new("kernel_filter;nvtx_focused").env("KP_INCLUDE", "chosen");
        let kernels = profiled(tool, "--nvtx --profile-from-start off", linked(runtime, "labels"));
        assert!(
            kernels.len() == 2 && kernels.iter().all(|line| line.contains("ParallelFor.chosen"))
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_stack_has_cuda_memory_and_the_true_time_of_copies_also_asynchronous_ones() {
    let output = Tool::new("space_time_stack").keeping_profiles().run(on_gpu("copies"));
    let stack = output.recorded("space_time_stack");
    assert!(stack.space("Cuda").bytes >= 64 << 20);
    let up = kp_profile::copy::name("device", "host", "CudaHostPinned", "Cuda");
    let down = kp_profile::copy::name("host", "device", "Cuda", "CudaHostPinned");
    for (name, copy) in [("up", up), ("down", down)] {
        let stats = stack.stats(&format!("{copy}[copy]"));
        assert_eq!(stats.bytes, 5 * (64 << 20));
        assert_agrees(&output, name, stats.seconds, 0.1);
    }
}

fn assert_finishes_under_each_tool(program: &Exec) {
    for name in built_tools() {
        assert!(Tool::new(name).run(program).stdout.contains("finished\n"), "{name}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_and_a_host_kernel_beside_a_cuda_kernel_run_under_each_tool() {
    assert_finishes_under_each_tool(&on_gpu("overlap"));
}

#[test]
fn the_workloads_run_on_the_host_back_end() {
    let on_host =
        |case| Exec::from(Program::from_source("gpu/checks.cpp", Kokkos::V45Serial)).arg(case);
    let expected = [
        ("timing", "after-long[for]", 5),
        ("stream", "short[for]", STREAM_KERNELS as u64),
        ("instances", "right[for]", 1),
        ("labels", "chosen[for]", 2),
    ];
    for (case, kernel, calls) in expected {
        let output = all_but_the_long_kernel().run(on_host(case));
        assert_eq!(output.recorded("kernel_timer").stats(kernel).calls, calls);
    }
    let output = Tool::new("space_time_stack").keeping_profiles().run(on_host("copies"));
    let down = kp_profile::copy::name("host", "device", "Host", "Host");
    assert_eq!(
        output.recorded("space_time_stack").stats(&format!("{down}[copy]")).bytes,
        5 * (64 << 20)
    );
    assert_finishes_under_each_tool(&on_host("overlap"));
}
