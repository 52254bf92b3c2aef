//! No fence while a stream is captured into a graph.

use kp_tests::{CSource, Device, Play, Script, Tool};

#[test]
fn the_driver_is_asked_before_each_fence() {
    let work = |script: Script| script.region("r", |it| it.kernel("k"));
    let script =
        work(Script::new().device(Device::CUDA).chdir("captured")).note("ended").chdir("..");
    for (library, function) in [("libcuda.so.1", "cu"), ("libamdhip64.so", "hip")] {
        let source = CSource::new("programs/capture.c").flag(format!("-DPREFIX={function}"));
        let tool = Tool::new("space_time_stack").env("LD_PRELOAD", source.library(library));
        let output = tool.file("captured/capturing", "").run(work(script.clone()));
        assert_eq!(output.host.timeline(), ["ended", "fence", "fence", "fence", "fence"]);
        assert!(!output.stdout.contains("lacked a fence") && !output.stdout.contains("left"));
    }
}

#[test]
fn cupti_tells_of_a_capture_on_any_stream_and_the_trial_waits_for_its_end() {
    let play = Play::default().launch("empty").step("call|cudaStreamBeginCapture|0|5|1");
    let play = play.launch("refused capture").step("say|begin");
    let play = play.step("call|cuStreamBeginCapture|0|5").step("call|cudaStreamBeginCapture|0|5");
    let play = (0..50).fold(play, |play, _| play.region("r", |play| play.launch("captured")));
    let play =
        play.step("call|cuStreamEndCapture|0|5").step("say|end").kernel("k", 10).kernel("k", 10);
    let output = play.kernel("k", 10).run(Tool::new("kernel_timer").env("KP_PRINT", "0"));
    output.assert_no_message();
    assert_eq!(output.stdout, "fence\n".repeat(4) + "begin\nend\n" + &"fence\n".repeat(4));
}
