//! The ROCTX connector, on AMD's real `libroctx64`.

use std::fs;

use kp_tests::{Device, Exec, Kind, Kokkos, Program, Roctx, Script, Tool};

fn traced(list: &str) -> Tool {
    Tool::new(list).env("LD_PRELOAD", Roctx::tracer().library("libtracer.so"))
}

fn calls(tool: &Tool, program: impl Into<Exec>) -> Vec<String> {
    let output = tool.run(program);
    output.stdout.lines().filter_map(|line| Some(line.strip_prefix("roctx ")?.into())).collect()
}

#[test]
fn a_real_programs_kernels_and_regions_nest_and_only_its_own_mark_is_made() {
    for kokkos in Kokkos::ALL {
        let calls = calls(&traced("roctx_connector"), Program::new("basic", kokkos));
        let of = |verbs: &[&str]| -> Vec<&str> {
            let is_wanted = |call: &&str| verbs.iter().any(|verb| call.starts_with(verb));
            calls.iter().map(String::as_str).filter(is_wanted).collect()
        };
        let step =
            "push step, push axpy, pop, push solve, push dot, pop, push prefix, pop, pop, pop";
        assert_eq!(of(&["push", "pop"]).join(", ").matches(step).count(), 3, "{calls:#?}");
        assert_eq!(of(&["push"]).len(), of(&["pop"]).len());
        assert_eq!(of(&["start"]).len(), of(&["stop"]).len());
        assert_eq!(of(&["mark"]), ["mark checkpoint"]);
        assert_eq!(of(&["start io"]).len(), 1);
        assert_eq!(of(&["start wait"]).len(), usize::from(kokkos != Kokkos::V34));
    }
}

#[test]
fn init_and_finalize_make_no_call() {
    assert_eq!(calls(&traced("roctx_connector"), Script::new()), [""; 0]);
}

#[test]
fn each_stop_has_the_id_of_its_own_start() {
    let script = Script::new()
        .create_section("s", "section")
        .start_section("s")
        .begin("f", Kind::Fence, "fence")
        .stop_section("s")
        .end("f");
    let calls = calls(&traced("roctx_connector"), script);
    assert_eq!(calls, ["start section", "start fence", "stop 1", "stop 2"]);
}

#[test]
fn it_fences_only_on_request_and_never_shows_those_fences() {
    let script = Script::new().check_state().device(Device::HIP).region("r", |s| s.kernel("k"));
    assert_eq!(traced("roctx_connector").run(&script).host.fences(), 0);
    let output = traced("roctx_connector").env("KOKKOS_TOOLS_GLOBALFENCES", "1").run(&script);
    assert_eq!(output.host.fences(), 4);
    assert_eq!(output.stdout, "roctx push r\nroctx push k\nroctx pop\nroctx pop\n");
}

#[test]
fn a_range_that_ends_early_is_popped_after_those_inside_it() {
    let script = Script::new()
        .begin("a", Kind::For, "a")
        .begin("b", Kind::For, "b")
        .end("a")
        .event("b is still innermost")
        .end("b")
        .kernel("next");
    let calls = calls(&traced("roctx_connector"), script).join(", ");
    assert_eq!(calls, "push a, push b, mark b is still innermost, pop, pop, push next, pop");
}

#[test]
fn a_kernel_that_is_left_open_is_popped_with_its_region() {
    let script = Script::new().push("r").begin("k", Kind::For, "k").pop().event("after").end("k");
    let calls = calls(&traced("roctx_connector"), script).join(", ");
    assert_eq!(calls, "push r, push k, pop, pop, mark after");
}

#[test]
fn behind_the_filter_regions_stay_and_dropped_kernels_go() {
    let tool = traced("kernel_filter;roctx_connector").env("KP_EXCLUDE", "dropped");
    let script =
        Script::new().region("r", |s| s.launch(Kind::For, "dropped", |s| s.reduce("kept")));
    assert_eq!(calls(&tool, script), ["push r", "push kept", "pop", "pop"]);
}

#[test]
fn the_library_is_found_on_the_loaders_path_or_in_rocm() {
    let rocm = Roctx::folder().parent().unwrap().to_owned();
    for (variable, folder) in [("LD_LIBRARY_PATH", Roctx::folder()), ("ROCM_PATH", rocm)] {
        let tool = Tool::new("roctx_connector").env(variable, folder);
        let output = tool.run(Script::new().kernel("k"));
        assert!(output.stderr.ends_with("roctx_connector; no fences\n"), "{output}");
    }
}

/// No registry has rocprofiler-sdk, so the tracer, which links the real ROCTX, takes its name.
#[test]
fn rocprofiler_sdk_is_preferred_to_the_older_library_but_not_to_a_loaded_one() {
    let rocm = tempfile::tempdir().unwrap();
    let sdk = rocm.path().join("lib/librocprofiler-sdk-roctx.so.1");
    fs::create_dir(sdk.parent().unwrap()).unwrap();
    fs::copy(Roctx::tracer().library("libtracer.so"), sdk).unwrap();
    let tool = Tool::new("roctx_connector").env("ROCM_PATH", rocm.path());
    let script = Script::new().event("e");
    assert_eq!(calls(&tool.clone().env("LD_LIBRARY_PATH", Roctx::folder()), &script), ["mark e"]);
    let preloaded = tool.env("LD_PRELOAD", Roctx::folder().join("libroctx64.so.4"));
    assert_eq!(calls(&preloaded, &script), [""; 0]);
}

#[test]
fn without_roctx_it_says_so_once_and_the_rest_of_the_chain_runs() {
    let tool = Tool::new("roctx_connector;kernel_timer").env("ROCM_PATH", "/missing");
    let output = tool.run(Program::new("basic", Kokkos::V45Serial));
    assert_eq!(output.stderr.matches("ROCTX is off").count(), 1, "{output}");
    assert!(output.stderr.contains("/missing/lib") && output.stdout.contains("axpy"), "{output}");
}
