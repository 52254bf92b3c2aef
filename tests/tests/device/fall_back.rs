//! Whatever keeps device times from working gives fences, and one line with the reason.

use kp_tests::{Cupti, Device, Output, Play, Script, Tool, library};

use crate::figures::Figures;

fn asking(list: &str) -> Tool {
    Tool::new(list).env("KP_DEVICE_TIMES", "1").keeping_profiles().env_remove("CUDA_HOME")
}

fn with_driver(list: &str) -> Tool {
    asking(list).env("LD_PRELOAD", Cupti::driver())
}

#[track_caller]
fn assert_refused(output: &Output, reason: &str) {
    output.assert_one_message(&["no device times", reason]);
    assert!(!Figures::flat(output.dir()).has_device_times());
}

#[track_caller]
fn assert_fenced(tool: Tool, reason: &str) {
    let output = tool.run(Script::new().device(Device::CUDA).repeat(3, |it| it.kernel("k")));
    assert_refused(&output, reason);
    assert_eq!(output.host.fences(), 6);
}

#[test]
fn the_real_cupti_is_found_in_each_usual_place_and_fails_cleanly_with_no_gpu() {
    for (cupti, reason) in [(Cupti::V12, "there is no GPU"), (Cupti::V13, "cuptiSubscribe failed")]
    {
        let beside = format!("{} {}", Cupti::driver().display(), cupti.library("cudart").display());
        let places = [
            ("KP_CUPTI_LIBRARY", cupti.library("cupti")),
            ("CUDA_HOME", cupti.prefix()),
            ("LD_LIBRARY_PATH", cupti.prefix().join("lib")),
            ("LD_PRELOAD", beside.into()),
        ];
        for (variable, value) in places {
            assert_fenced(with_driver("kernel_timer").env(variable, value), reason);
        }
    }
}

#[test]
fn each_cause_is_named() {
    let timer = || with_driver("kernel_timer");
    assert_fenced(asking("kernel_timer"), "they need CUDA");
    assert_fenced(timer().env("KP_CUPTI_LIBRARY", "/no/libcupti.so"), "KP_CUPTI_LIBRARY: /no/");
    assert_fenced(timer().env("KP_CUPTI_LIBRARY", Cupti::driver()), "lacks cuptiGetVersion");
    assert_fenced(timer().env("CUDA_INJECTION64_PATH", "/nsys/injection.so"), "another profiler");
    assert_fenced(timer().env("KOKKOS_TOOLS_GLOBALFENCES", "1"), "GLOBALFENCES asks for fences");
    assert_fenced(with_driver("kernel_timer;kernel_logger"), "kernel_logger needs fences");
    let alone =
        asking("./alone.so").file("alone.so", std::fs::read(library("kernel_timer")).unwrap());
    assert_fenced(alone, "libkp_device_times.so");
}

#[test]
fn a_program_with_no_device_hears_nothing() {
    let output = with_driver("space_time_stack").run(Script::new().kernel("k"));
    output.assert_no_message();
    assert!(output.host.fences() == 0 && !Figures::flat(output.dir()).has_device_times());
}

#[test]
fn after_an_error_cupti_gets_no_further_call() {
    let causes = [
        ("STAND_IN_FAIL", "cuptiSubscribe:39", "another profiler"),
        ("STAND_IN_FAIL", "cuptiActivityRegisterCallbacks:15", "does not suit the driver"),
        ("STAND_IN_FAIL", "cuptiActivityEnable:35", "INSUFFICIENT_PRIVILEGES"),
        ("STAND_IN_VERSION", "140001", "version 140001"),
    ];
    for (variable, value, reason) in causes {
        let output = Play::trusted().run(Tool::new("kernel_timer").env(variable, value));
        assert_refused(&output, reason);
        assert_eq!(output.stdout.matches("fence\n").count(), 4);
    }
}

#[test]
fn kernels_stay_fenced_unless_a_record_matches_its_launch_in_id_and_time() {
    let faults = [
        ("sleep|0", "no record of a Kokkos kernel"),
        ("record|kernel|999999|7|now|10|0|0|stray", "match no launch"),
        ("record|kernel|1|7|9000000000000|10|0|0|k", "clock does not agree"),
    ];
    for (step, reason) in faults {
        let play = (0..50).fold(Play::default(), |play, _| play.launch("k").step(step));
        let output = play.step("list").run(Tool::new("kernel_timer"));
        assert_refused(&output, reason);
        assert_eq!(output.stdout.matches("fence\n").count(), 100);
        assert!(!output.stdout.contains("kind ") && !output.stdout.contains("stray"), "{output}");
    }
}

#[test]
fn any_number_of_views_may_be_zeroed_before_the_first_true_kernel() {
    let zero = |play: Play, _| {
        play.step("kernel|zero")
            .call("cudaMemsetAsync")
            .record("memset", "7|now|10|8|0")
            .step("end")
    };
    let output =
        (0..100).fold(Play::default(), zero).kernel("k", 70).run(Tool::new("kernel_timer"));
    let figures = Figures::flat(output.dir());
    assert_eq!(["zero", "k"].map(|name| figures.device_ns(name)), [1000, 70]);
}
