//! What job scripts written for kokkos-tools load and look for.

use kp_tests::{Script, library};

use super::*;

#[test]
fn every_file_name_of_kokkos_tools_loads_its_tool() {
    for (file, name) in [
        ("kp_nvprof_connector.so", "nvtx_connector"),
        ("libkp_nvprof_connector.so", "nvtx_connector"),
        ("kp_nvprof_focused_connector.so", "nvtx_focused"),
        ("libkp_nvtx_focused_connector.so", "nvtx_focused"),
        ("kp_rocprof_connector.so", "roctx_connector"),
        ("kp_sampler.so", "kokkos_sampler"),
        ("kp_vtune_hooks.so", "vtune_connector"),
        ("libperfetto-connector.so", "perfetto_connector"),
        ("variorum_connector.so", "variorum_connector"),
        ("kp_hwm.so", "hwm"),
    ] {
        let path = built_dir().join(file);
        assert_eq!(path.canonicalize().unwrap(), library(name).canonicalize().unwrap());
        Tool::new(path.to_str().unwrap()).run(Script::new().kernel("axpy"));
        let exports = try_kp(".", &format!("env {file},timer")).assert_ok().stdout;
        assert_has(&exports, &format!("/libkp_{name}.so"));
    }
}

#[test]
fn the_json_timer_writes_json_with_its_rank_and_no_setting() {
    let path = built_dir().join("kp_kernel_timer_json.so");
    let tool = Tool::new(path.to_str().unwrap()).env("OMPI_COMM_WORLD_RANK", "3");
    let run = tool.run(Script::new().kernel("axpy"));
    let data = &run.json("-3.json")["kokkos-kernel-data"];
    assert_eq!(
        (&data["mpi-rank"], &data["kernel-perf-info"][0]["call-count"]),
        (&3.into(), &1.into())
    );
    assert!(run.files(".dat").is_empty(), "{run}");
}

#[test]
fn the_start_up_line_has_the_words_that_scripts_look_for() {
    let tool = Tool::new("kernel_filter;memory_events");
    let all_pass = tool.run(Script::new());
    assert_has(&all_pass.stderr, "MemoryEvents loaded");
    assert_lacks(&all_pass.stderr, "Kernel Filtering is enabled");
    let run = tool.env("KP_INCLUDE", ".*").run(Script::new());
    assert_has(run.stderr.lines().next().unwrap(), "Kernel Filtering is enabled");
}
