//! The end of the log when the program dies. The rig's stdout is a file.

use std::os::unix::process::ExitStatusExt;

use kp_tests::{Device, Exec, Kind, Kokkos, Output, Program, Script, Tool, View};

use crate::logger;

const BURST: u64 = 20_000;

fn after_a_burst() -> Script {
    Script::new().repeat(BURST, |s| s.kernel("quick"))
}

fn last_line(output: &Output) -> String {
    let log =
        if output.files(".log").is_empty() { output.stdout.clone() } else { output.text(".log") };
    assert!(log.ends_with('\n'), "{output}");
    log.lines().last().unwrap().trim_start_matches("KokkosP:").trim().into()
}

fn crash(tool: &Tool, program: impl Into<Exec>) -> String {
    let output = tool.try_run(program);
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{output}");
    last_line(&output)
}

#[test]
fn a_real_crash_is_blamed_on_its_kernel_and_not_on_one_that_completed() {
    let filtered = Tool::new("kernel_filter;kernel_logger").env("KP_EXCLUDE", "Kokkos::.*");
    for tool in [logger(), logger().env("KP_LOG_FILE", "1"), filtered] {
        let program = Exec::from(Program::new("crash", Kokkos::V45Serial));
        assert_eq!(crash(&tool, program.clone().arg("inside")), "guilty");
        assert_eq!(crash(&tool, program.arg("after")), "Execution of kernel 0 is completed.");
    }
}

#[test]
fn the_kernel_fence_or_copy_that_crashes_is_named_even_in_a_burst() {
    for kind in [Kind::For, Kind::Fence] {
        let script = after_a_burst().push("r").launch(kind, "guilty", Script::segfault);
        assert_eq!(crash(&logger(), script), "guilty");
    }
    let view = View::new("Host", "guilty", 64, 8);
    let copy = crash(&logger(), after_a_burst().copy(&view, &view, Script::segfault));
    assert!(copy.starts_with("DeepCopy<Host,Host> DST(name: guilty"), "{copy}");
}

#[test]
fn a_crash_after_a_burst_is_not_blamed_on_its_last_kernel() {
    for tool in [logger(), logger().env("KP_LOG_FILE", "1")] {
        let completed = format!("Execution of kernel {} is completed.", BURST - 1);
        assert_eq!(crash(&tool, after_a_burst().segfault()), completed);
        assert_eq!(crash(&tool, after_a_burst().event("last").segfault()), "Marking event: last");
    }
}

#[test]
fn a_gpu_kernel_is_fenced_before_it_is_said_to_be_complete() {
    let script = Script::new().device(Device::CUDA).launch(Kind::For, "k", |s| s.note("launched"));
    assert_eq!(logger().run(script).host.timeline(), ["fence", "launched", "fence"]);
}

#[test]
fn a_program_that_exits_without_finalize_loses_no_line_and_gains_none() {
    let output = logger().run(after_a_burst().event("last words").exit(0));
    assert_eq!(last_line(&output), "Marking event: last words");
}
