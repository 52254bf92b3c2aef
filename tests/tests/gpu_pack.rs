//! The pack of checks for an NVIDIA GPU, as far as it runs with none.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use kp_tests::{Exec, Kokkos, Output, Program, Tool, built_dir, component, tests_dir};

static PACK: LazyLock<PathBuf> = LazyLock::new(|| {
    let pack = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu-pack");
    let make = Exec::new(tests_dir().join("gpu/pack.sh")).arg(built_dir()).arg(&pack);
    Tool::none().timeout(Duration::from_secs(1200)).run(make);
    pack
});

/// NVIDIA's real driver library, which finds no device even on a machine that has one.
fn with_driver() -> Tool {
    Tool::none()
        .env("LD_LIBRARY_PATH", component("cuda").join("driver"))
        .env("CUDA_VISIBLE_DEVICES", "")
}

fn script() -> Exec {
    Exec::new("python3").arg("-B").arg(PACK.join("run.py"))
}

fn rehearse(checks: &[&str]) -> Output {
    let program = Program::from_source("gpu/workloads.cpp", Kokkos::V45Serial).path();
    let exec = script().args(checks).args(["--out", ".", "--host-program"]).arg(program);
    with_driver().timeout(Duration::from_secs(300)).try_run(exec)
}

fn size(path: &Path) -> u64 {
    assert!(!path.is_symlink(), "{}", path.display());
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

#[test]
fn the_pack_is_under_60_mib_and_has_no_links() {
    assert!(size(&PACK) < 60 << 20);
}

#[test]
fn the_script_stops_cleanly_with_no_device() {
    let output = with_driver().try_run(script());
    assert_eq!(output.status.code(), Some(77), "{output}");
    assert!(output.stdout.starts_with("no device: the CUDA driver gives error "), "{output}");
    assert!(output.stderr.is_empty() && output.file_names().is_empty(), "{output}");
}

#[test]
fn both_programs_run_up_to_their_first_call_of_cuda() {
    for runtime in ["static", "shared"] {
        let program = Exec::new(PACK.join(format!("workloads-{runtime}"))).arg("timing");
        let needed = Tool::none().env("LD_TRACE_LOADED_OBJECTS", "1").run(&program).stdout;
        assert_eq!(needed.contains("cuda13/libcudart"), runtime == "shared", "{needed}");
        let output = with_driver().try_run(program);
        assert!(output.stderr.contains("cudaGetDeviceCount"), "{output}");
    }
}

#[test]
fn checks_that_need_a_device_fail_without_one_and_stop_no_others() {
    let output = rehearse(&["record", "tracks", "survival"]);
    assert_eq!(output.status.code(), Some(1), "{output}");
    for line in [
        "FAIL CUPTI 13.0, shared runtime: status 1",
        "FAIL CUPTI 12.9, shared runtime: status 1",
        "recorder: cuptiSubscribe",
        "tracks: FAIL",
        "PASS forks, fences: ",
        "PASS no-finalize, fences: ",
    ] {
        assert!(output.stdout.contains(line), "{line}: {output}");
    }
    assert!(output.text("log.txt").contains("libkp_space_time_stack.so"));
    let files = Tool::none().run(Exec::new("tar").arg("-tf").arg(output.file(".tar.gz"))).stdout;
    assert!(files.contains(".pftrace") && files.contains(".kprof"), "{files}");
}
