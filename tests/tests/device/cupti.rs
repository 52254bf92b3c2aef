//! Which entry gets a record's time, and what reports make of it.

use kp_tests::{Cupti, Output, Play, Tool};

use crate::figures::{Figures, kp};

const MS: u64 = 1_000_000;

fn stack() -> Tool {
    Tool::new("space_time_stack")
}

fn tree(output: &Output) -> Figures {
    Figures::tree(&output.file(".kprof"))
}

/// The tools' fences once they trust the device's times.
fn later_fences(output: &Output) -> usize {
    output.stdout.split_once("trusted\n").unwrap().1.lines().filter(|&it| it == "fence").count()
}

#[test]
fn each_kind_of_record_reaches_its_entry_and_its_regions_with_no_fence_but_the_last() {
    let play = Play::trusted().region("step", |play| {
        let play = play.region("solve", |play| play.kernel("long", 10 * MS).kernel("short", 7000));
        let play = play.step("copy|x|4096").call("cudaMemcpyAsync").step("end-copy");
        let play = play.record("to-device", "7|now|300|4096|0");
        let play = play.step("copy|y|64").call("cudaMemcpyPeerAsync").step("end-copy");
        let play = play.record("peer", "7|now|50|64|0").step("kernel|zero");
        let play = play.call("cudaMemsetAsync").record("memset", "7|now|20|64|0");
        play.call("cuLaunchKernel").record("kernel", "7|now|1|0|0|launcher").step("end")
    });
    for cupti in Cupti::ALL {
        let output = play.run_on(cupti, stack()).assert_ok();
        output.assert_no_message();
        assert_eq!(later_fences(&output), 1);
        let figures = tree(&output);
        let expected = [
            ("step/solve/long", 10 * MS),
            ("step/solve/short", 7000),
            ("step/solve", 10 * MS + 7000),
            (r#"step/"x"="mirror" (Host->Cuda)"#, 300),
            (r#"step/"y"="mirror" (Host->Cuda)"#, 50),
            ("step/zero", 21),
            ("step", 10 * MS + 7371),
            ("warm-up", 2000),
        ];
        assert_eq!(expected.map(|(path, _)| (path, figures.device_ns(path))), expected);
        assert_eq!(figures.0.len(), expected.len());
        assert_eq!(figures.get("step/solve/long", "seconds"), 0.01);
        assert!(figures.get("step", "seconds") >= 0.010007371);
    }
}

#[test]
fn callbacks_are_chosen_by_name_from_the_real_library_and_kernels_stay_concurrent() {
    for cupti in Cupti::ALL {
        let output = Play::trusted().step("list").run_on(cupti, stack()).assert_ok();
        let has = |name: &str| output.stdout.contains(&format!("callback {name}"));
        let wanted = ["cudaLaunchKernel", "cuLaunchKernelEx", "cudaGraphLaunch", "cudaMemcpyAsync"];
        assert!(wanted.iter().all(|it| has(it)) && has("cuMemsetD8") && has("cuStreamEndCapture"));
        assert_eq!(has("__cudaLaunchKernel"), cupti == Cupti::V13);
        assert!(!has("cudaMalloc") && !has("cudaStreamSynchronize") && !has("cudaGraphAdd"));
        let kinds: Vec<_> = output.stdout.lines().filter(|it| it.starts_with("kind")).collect();
        assert_eq!(kinds, ["kind 1", "kind 2", "kind 10", "kind 22"]);
    }
}

#[test]
fn work_outside_kokkos_gets_entries_of_its_own_under_the_open_region() {
    let play = Play::trusted().region("a", |play| {
        play.region("b", |play| {
            let gemm =
                |play: Play| play.call("cuLaunchKernel").record("kernel", "7|now|900|0|0|_Z4gemmv");
            gemm(gemm(play)).call("cudaMemcpy").record("to-host", "7|now|40|512|0")
        })
    });
    let figures = tree(&play.run(stack()));
    let copy = r#"a/b/"(no View)"="(no View)" (Cuda->Host)"#;
    assert_eq!(["a", "a/b/gemm()", copy].map(|it| figures.device_ns(it)), [1840, 1800, 40]);
    assert_eq!(["a", "a/b/gemm()"].map(|path| figures.get(path, "calls")), [1.0, 2.0]);
    assert_eq!(figures.get(copy, "bytes"), 512.0);
}

#[test]
fn a_replayed_graph_keeps_the_labels_of_its_capture_under_the_region_of_its_launch() {
    let capture = |play: Play, label: &str, node: u32| {
        let play = play.step(format!("kernel|{label}")).call("cudaLaunchKernel");
        play.step(format!("node|{node}")).step("end").step(format!("clone|{}|{node}", node + 10))
    };
    let play =
        Play::trusted().region("set-up", |play| capture(capture(play, "flux", 1), "dropped", 2));
    let replay = |play: Play| {
        let play = play.call("cudaGraphLaunch").record("kernel", "7|now|500|0|11|launcher");
        play.record("kernel", "7|now|30|0|12|launcher").record("kernel", "7|now|4|0|99|unlabelled")
    };
    let play = play.region("run", |play| replay(replay(play)));
    let tool = Tool::new("kernel_filter;space_time_stack").env("KP_EXCLUDE", "dropped");
    let figures = tree(&play.run(tool));
    let paths = ["set-up", "run", "run/flux", "run/unlabelled"];
    assert_eq!(paths.map(|path| figures.device_ns(path)), [0, 1068, 1000, 8]);
    assert_eq!(figures.get("run/flux", "calls"), 2.0);
    assert!(figures.0.keys().all(|path| !path.contains("dropped") && !path.contains("launcher")));
}

#[test]
fn each_part_of_a_chain_gets_exact_times_for_what_it_sees_or_counts() {
    let pair = |play: Play, i: u64| play.kernel("kept", 1000 + i).kernel("dropped", MS);
    let play = Play::trusted().region("r", |play| (0..200).fold(play, pair));
    let tool = Tool::new("kernel_timer;kernel_filter;kokkos_sampler;space_time_stack");
    let output = play.run(tool.env("KP_EXCLUDE", "dropped").env("KOKKOS_TOOLS_SAMPLER_SKIP", "9"));
    let profile_of = |tool: &str| {
        let files = output.files(".kprof");
        Figures::tree(files.iter().find(|it| it.to_string_lossy().contains(tool)).unwrap())
    };
    let (timer, stack) = (profile_of("kernel_timer"), profile_of("space_time_stack"));
    let kept = 200 * 1000 + 199 * 100;
    assert_eq!(["r/kept", "r/dropped"].map(|it| timer.device_ns(it)), [kept, 200 * MS]);
    assert_eq!(["r/kept", "r"].map(|it| stack.device_ns(it)), [kept, kept + 200 * MS]);
    assert!(!stack.0.contains_key("r/dropped"));
}

#[test]
fn a_wait_for_work_from_another_region_is_not_counted_twice() {
    let play = Play::trusted().region("launch", |play| play.launch("k")).region("wait", |play| {
        let play = play.record("kernel", format!("7|now|{}|0|0|launcher", 200 * MS));
        play.step("fence|f").step("sleep|200000").step("end-fence")
    });
    let output = play.run(Tool::new("kernel_timer"));
    let figures = Figures::flat(&output.file(".kprof"));
    assert!(figures.get("launch", "seconds") >= 0.2 && figures.get("f", "seconds") >= 0.2);
    assert!(figures.get("wait", "seconds") < 0.1, "{figures:?}");
    assert_eq!(Figures::flat(&output.file(".dat")).get("k", "seconds"), 0.2);
}

#[test]
fn classic_outputs_the_overview_the_page_and_diffs_show_device_times() {
    let run = |nanoseconds: u64| {
        let play =
            Play::trusted().launch("left").record("kernel", format!("7|1000|{nanoseconds}|0|0|k"));
        let play = play.launch("right").record("kernel", format!("8|1000|{}|0|0|k", 50 * MS));
        play.step("sleep|300000").run(Tool::new("space_time_stack;kernel_timer"))
    };
    let (output, slower) = (run(100 * MS), run(250 * MS));
    let line_of =
        |text: &str, part: &str| text.lines().find(|it| it.contains(part)).unwrap().to_owned();
    assert!(line_of(&output.stdout, "left [for]").contains("1.00e-01 sec"), "{output}");
    assert!(output.stdout.contains("- left\n (ParFor)   0.100000"), "{output}");
    assert_eq!(output.stdout.matches("KokkosP: Device times").count(), 2, "{output}");
    let overview = kp(&["report"], output.dir());
    assert!(overview.contains("Device times: busy for 100 ms"), "{overview}");
    assert!(line_of(&overview, "per call").contains(" launch "), "{overview}");
    assert!(line_of(&overview, " left").trim_start().starts_with("100 ms"), "{overview}");
    let page = kp(&["report", "--html", "-"], output.dir());
    assert!(page.contains("Device busy") && page.contains(r#""Launch""#));
    let diff = kp(&["diff", output.dir().to_str().unwrap()], slower.dir());
    assert!(line_of(&diff, " left").contains("250 ms"), "{diff}");
}

#[test]
fn records_that_are_dropped_untimed_or_unmatched_are_counted_in_the_report() {
    let play = Play::trusted().launch("k").record("kernel", "7|none|0|0|0|launcher");
    let play = play.launch("k").record("kernel", "7|now|-5|0|0|launcher").step("dropped|40");
    let output = play.step("record|kernel|777|7|now|60|0|0|stray").run(stack());
    assert!(output.stdout.contains("No time came for 42 device operations"), "{output}");
    assert!(output.stdout.contains("1 device operation matched no launch"), "{output}");
    assert_eq!(tree(&output).device_ns("stray"), 60);
}

#[test]
fn many_buffers_arrive_from_another_thread_and_nothing_is_lost() {
    let play =
        (0..30_000).fold(Play::trusted(), |play, i| play.kernel(["a", "b", "c"][i % 3], 100));
    let figures = tree(&play.run(stack()));
    assert_eq!(["a", "b", "c"].map(|path| figures.device_ns(path)), [MS; 3]);
}

#[test]
fn a_fork_an_exit_with_no_finalize_and_a_kill_keep_the_times() {
    let play = Play::trusted().kernel("k", MS).step("fork").kernel("k", MS);
    let exited = play.clone().step("exit").run(stack());
    assert!(exited.stdout.contains("child 0"), "{exited}");
    assert_eq!((later_fences(&exited), tree(&exited).device_ns("k")), (0, 2 * MS));
    let tool = stack().env("KP_SNAPSHOT_SECONDS", "0.05");
    let killed = play.step("sleep|1000000").step("kill").run_on(Cupti::V13, tool);
    assert_eq!(tree(&killed).device_ns("k"), 2 * MS);
}

#[test]
fn an_exit_from_a_signal_handler_in_the_middle_of_a_launch_ends() {
    for microseconds in (20_000..).step_by(137).take(8) {
        let play = Play::trusted().step(format!("launch-until-exit|{microseconds}"));
        let output = play.run_on(Cupti::V13, stack().timeout(std::time::Duration::from_secs(20)));
        assert_eq!(output.status.code(), Some(libc::SIGALRM), "{output}");
        assert_eq!(tree(&output).device_ns("warm-up") % 1000, 0);
    }
}
