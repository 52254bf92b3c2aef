//! Device work on the tracks of its streams, through the stand-in for CUPTI.

use kp_tests::{Exec, Play, Tool};

use crate::reader::{BOTH, ENDINGS, Trace};

const SECOND: u64 = 1_000_000_000;

fn record(play: Play, stream: u32, start: u64, length: u64) -> Play {
    play.record("kernel", format!("{stream}|{}|{length}|0|0|launcher", 1000 * SECOND + start))
}

fn play() -> Play {
    let play = Play::trusted().region("step", |play| {
        let play = record(play.launch("left"), 13, 0, 5000);
        let play = record(play.launch("right"), 14, 2000, 5000);
        let play = record(play.launch("dropped"), 13, 6000, 100);
        let play = record(play.launch("beside"), 13, 1000, 9000);
        let play = play.step("copy|x|4096").call("cudaMemcpyAsync").step("end-copy");
        play.record("to-device", format!("14|{}|300|4096|0", 1001 * SECOND))
    });
    play.step("say|done")
}

#[test]
fn work_is_on_its_stream_at_its_true_time_with_an_arrow_from_its_launch() {
    let output =
        play().run(Tool::new(format!("kernel_filter;{BOTH}")).env("KP_EXCLUDE", "dropped"));
    assert!(output.stdout.contains("trusted\ndone\n"), "{output}");
    for trace in Trace::both(&output) {
        let on_stream =
            |name| *trace.named(name).iter().find(|it| it.track.contains("stream")).unwrap();
        let [left, right, beside] = ["left", "right", "beside"].map(on_stream);
        assert_eq!([&left.track, &beside.track], ["Cuda device 3, stream 13"; 2]);
        assert_eq!(right.track, "Cuda device 3, stream 14");
        assert_eq!([right.ns - left.ns, beside.ns - left.ns], [2000, 1000]);
        assert_eq!([left.duration, right.duration, beside.duration], [5000, 5000, 9000]);
        let copy = on_stream(r#""x"="mirror" (Host->Cuda)"#);
        assert_eq!((&*copy.category, &*copy.args), ("device,copy", "bytes=4096"));
        assert!(trace.named("dropped").is_empty() && trace.named("launcher").is_empty());

        let launch = trace.named("right").into_iter().find(|it| it.track.contains("launches"));
        let (step, (from, to, _)) =
            (trace.only("step"), trace.arrows.iter().find(|it| it.2 == "right").unwrap());
        assert!(*to == right.ns && (launch.unwrap().ns - 1000..step.end()).contains(from));
        assert_eq!(trace.arrows.len(), 6);
        assert!(trace.named("launch").iter().all(|mark| mark.track == "Main thread"));
    }
}

#[test]
fn the_arrows_of_several_processes_survive_a_merge() {
    let outputs = [(); 2].map(|()| play().run(Tool::new(BOTH).env("KP_RUN_ID", "job")));
    for ending in ENDINGS {
        let merge = Exec::kp(["merge", "--output", &format!("all{ending}")]);
        let merged = Tool::none().run(merge.args(outputs.iter().map(|it| it.file(ending))));
        assert_eq!(Trace::load(&merged.file(ending)).arrows.len(), 14);
    }
}
