//! `KokkosTools::get_event_set`, in a program that links `libkokkostools`.

use std::fs;

use kp_tests::{Exec, Kokkos, Output, Program, Spy, Tool, built_dir, component, project_dir};

const STACK: &str = "space_time_stack";
const ORDERS: [&str; 3] = ["last", "between", "first"];

fn program(kokkos: Kokkos) -> Program {
    let header = project_dir().join("include/kp_all.hpp");
    // Compiled programs are kept by their flags, which must change with the header.
    let text = fs::read(&header).unwrap();
    let sum = text.iter().fold(0u64, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    Program::from_source("programs/downstream/linked.cpp", kokkos)
        .flag(format!("-DHEADER={sum}"))
        .flag(format!("-I{}", header.parent().unwrap().display()))
        .flag(format!("-L{}", built_dir().display()))
        .flag(format!("-Wl,-rpath,{}", built_dir().display()))
        .flag("-lkokkostools")
}

fn linked(args: &[&str]) -> Exec {
    Exec::from(program(Kokkos::V45Serial)).args(args)
}

#[track_caller]
fn assert_recorded_the_work(output: &Output, tool: &str) {
    let recorded = output.recorded(tool);
    for kernel in ["fill[for]", "sum[reduce]", "prefix[scan]"] {
        assert_eq!(recorded.stats(&format!("step[region]/{kernel}")).calls, 1);
    }
    assert_eq!(recorded.process.ending, kp_profile::Ending::Finalized);
    assert_eq!(recorded.process.metadata["case"], "linked");
    assert!(output.stdout.contains("sum = 2000"), "{output}");
}

#[track_caller]
fn assert_throws(output: &Output, parts: &[&str]) {
    assert_eq!(output.status.code(), Some(3), "{output}");
    assert!(parts.iter().all(|part| output.stdout.contains(part)), "{output}");
}

#[test]
fn the_tool_works_whether_it_is_set_before_or_after_kokkos_starts() {
    for (kokkos, order) in Kokkos::ALL.into_iter().flat_map(|k| ORDERS.map(|order| (k, order))) {
        let exec = Exec::from(program(kokkos)).args([order, "space-time-stack"]);
        let output = Tool::none().keeping_profiles().run(exec);
        assert_recorded_the_work(&output, STACK);
        assert!(output.recorded(STACK).space("Host").bytes >= 8000);
        assert!(!output.text(".kprof").contains("Tool Fence"), "{output}");
        output.assert_no_message();
    }
}

#[test]
fn every_name_of_kokkos_tools_starts_its_tool() {
    for (name, library) in [
        ("kernel-timer", "kernel_timer"),
        ("space-time-stack", STACK),
        ("memory-events", "memory_events"),
        ("memory-usage", "memory_usage"),
        ("highwater-mark", "hwm"),
        ("highwater-mark-mpi", "hwm_mpi"),
        ("chrome-tracing", "chrome_tracing"),
        ("nvtx-connector", "nvtx_connector"),
        ("nvtx-focused-connector", "nvtx_focused"),
        ("roctx-connector", "roctx_connector"),
        ("vtune-connector", "vtune_connector"),
        ("vtune-focused-connector", "vtune_focused_connector"),
        ("systemtap-connector", "systemtap_connector"),
        ("variorum", "variorum_connector"),
        (" Kernel_Timer\r\n", "kernel_timer"),
    ] {
        let output = Tool::none().env("LD_DEBUG", "files").run(linked(&["last", name, ""]));
        let loaded = format!("calling init: {}", kp_tests::library(library).display());
        assert!(output.stderr.contains(&loaded), "{name}\n{output}");
        assert!(output.stderr.contains("KokkosP: "), "{name}\n{output}");
        assert!(output.stdout.contains("sum = 2000"), "{name}\n{output}");
    }
}

#[test]
fn a_tool_gets_the_events_that_kokkos_would_give_it_directly() {
    let spy = Spy::new("spy");
    let direct = Tool::new(spy.to_string()).run(linked(&["last"]));
    let relayed = Tool::none().run(linked(&["last", &spy.to_string()]));
    let events = |output: &Output| {
        let log = spy.log(output);
        let events = log.events.iter().skip_while(|event| event.hook != "allocate");
        events.map(|event| (event.hook.clone(), event.fields.first().cloned())).collect::<Vec<_>>()
    };
    assert!(events(&direct).len() > 20);
    assert_eq!(events(&relayed), events(&direct));
}

#[test]
fn the_hooks_of_single_are_set_where_kokkos_has_them() {
    let output = Tool::none().keeping_profiles().run(linked(&["single", "space-time-stack"]));
    assert_eq!(output.recorded(STACK).stats("once[single]").calls, 1);
}

#[test]
fn a_tool_fences_through_the_programs_kokkos_in_any_order() {
    let fences = ORDERS.map(|order| {
        let tool = Tool::none().keeping_profiles().env("KOKKOS_TOOLS_GLOBALFENCES", "1");
        let recorded = tool.run(linked(&[order, "kernel-timer"])).recorded("kernel_timer");
        assert_eq!(recorded.process.missed_fences, 0);
        recorded.process.fences
    });
    assert!(fences[0] >= 8 && fences == [fences[0]; 3], "{fences:?}");
}

#[test]
fn the_options_are_the_tools_argument() {
    let shows_fill = |threshold| {
        let output = Tool::none().run(linked(&["last", "space-time-stack", threshold]));
        output.assert_no_message();
        output.stdout.contains("fill [for]")
    };
    assert!(shows_fill("0") && !shows_fill("100"));
}

/// No registry has Caliper, so the spy stands in for it under its file name.
#[test]
fn caliper_is_found_by_name_and_gets_its_configuration_as_one_word() {
    let (spy, config) = (Spy::new("caliper"), "runtime-report(profile.kokkos, output=stdout)");
    let folder = tempfile::tempdir().unwrap();
    let tool = Tool::none().env("LD_LIBRARY_PATH", folder.path());
    assert_throws(&tool.try_run(linked(&["last", "caliper", config])), &["libcaliper.so"]);

    fs::copy(spy.to_string(), folder.path().join("libcaliper.so.2")).unwrap();
    let log = spy.log(&tool.run(linked(&["last", "caliper", config])));
    assert_eq!(log.labels("begin_reduce"), ["sum"]);
    assert_eq!(log.labels("arg")[1], config);
}

#[test]
fn a_blank_or_null_name_gives_no_tool() {
    for args in [&["last"][..], &["last", ""], &["last", " "]] {
        let output = Tool::none().run(linked(args));
        assert_eq!((&*output.stdout, &*output.stderr), ("loaded = 0\nsum = 2000\n", ""));
    }
}

#[test]
fn a_tool_that_cannot_be_had_throws_a_runtime_error_with_the_cause() {
    for (name, cause) in [
        ("stopwatch", "(unknown tool"),
        ("./absent.so", "No such file"),
        ("libm.so.6", "no Kokkos Tools hooks"),
    ] {
        let output = Tool::none().try_run(linked(&["last", name]));
        assert_throws(&output, &[&format!("Profiler not supported: {name} "), cause]);
    }
    assert_throws(&Tool::none().try_run(linked(&["last", &"x".repeat(10_000)])), &["xxx"]);
    assert_throws(&Tool::none().try_run(linked(&["many", "stack"])), &["at most 32"]);
}

#[test]
fn a_list_from_outside_takes_the_place_of_the_linked_tool() {
    for name in ["kernel-timer", "space-time-stack"] {
        let exec = Exec::from(program(Kokkos::V45OpenMp)).args(["last", name]);
        let output = Tool::new(STACK).keeping_profiles().run(exec);
        assert_recorded_the_work(&output, STACK);
        assert_eq!(output.files(".kprof").len(), 1, "{output}");
    }
}

#[test]
fn a_kokkos_without_libdl_can_be_profiled() {
    let prefix = component("kokkos-no-libdl").display().to_string();
    let program = program(Kokkos::V45Serial).flag(format!("-isystem{prefix}/include"));
    let exec = Exec::from(program.flag(format!("-L{prefix}/lib")));
    let tool = Tool::new("kernel_timer").keeping_profiles();
    let output = tool.run(exec.args(["last", "space-time-stack"]));
    assert_recorded_the_work(&output, STACK);
    assert_eq!(output.files(".kprof").len(), 1, "{output}");
}
