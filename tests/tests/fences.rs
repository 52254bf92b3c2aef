//! Where the tools fence, and where they must not.

use kp_tests::{Device, Kind, Kokkos, Program, Script, Spy, Tool, View};

const STACK: &str = "space_time_stack";

fn on_gpu() -> Script {
    Script::new().device(Device::CUDA)
}

#[test]
fn a_fence_that_kokkos_makes_for_a_tool_is_hidden_even_if_the_tool_asked_for_none() {
    let automatic = "Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence";
    let script = Script::new().fence(automatic).fence("own");
    let output = Tool::new("space_time_stack").keeping_profiles().run(script);
    output.recorded("space_time_stack").assert_calls(&[("own[fence]", 1)]);
    output.assert_no_message();
}

#[test]
fn host_back_ends_are_never_fenced() {
    let (to, from) = (View::new("Host", "to", 64, 8), View::new("MySpace", "from", 128, 8));
    let script =
        Script::new().each([Device::SERIAL, Device::OPENMP, Device::THREADS], |s, device| {
            s.device(device).region("r", |s| s.allocate(&from).kernel("k").copy(&to, &from, |s| s))
        });
    for list in ["kernel_timer", STACK, "kernel_timer;space_time_stack"] {
        assert_eq!(Tool::new(list).run(&script).host.fences(), 0);
    }
}

#[test]
fn real_kokkos_is_not_fenced_on_the_host_unless_that_is_asked_for() {
    for kokkos in [Kokkos::V34, Kokkos::V45Serial, Kokkos::V45OpenMp] {
        let tool = Tool::new(STACK).keeping_profiles();
        let plain = tool.run(Program::new("basic", kokkos)).recorded(STACK);
        let forced = tool
            .env("KOKKOS_TOOLS_GLOBALFENCES", "1")
            .run(Program::new("basic", kokkos))
            .recorded(STACK);
        assert_eq!(plain.process.fences, 0);
        assert!(forced.process.fences > 30, "{kokkos:?}");
        assert!(plain.names.iter().all(|name| !name.contains("Tool")));
        assert_eq!(plain.calls(), forced.calls(), "the tools' own fences are hidden");
    }
}

#[test]
fn a_gpu_kernel_region_or_copy_is_timed_from_a_fence_to_a_fence() {
    let (to, from) = (View::new("Cuda", "to", 64, 8), View::new("Host", "from", 128, 8));
    let work = |s: Script| s.queue(5_000);
    // The work queued before each span must not count, and the work inside it must.
    let script = on_gpu().queue(300_000).launch(Kind::For, "k", work);
    let script = script.queue(300_000).region("r", work).queue(300_000).copy(&to, &from, work);
    let output = Tool::new(STACK).keeping_profiles().run(script);
    for path in ["k[for]", "r[region]", "\"to\"=\"from\" (Host->Cuda)[copy]"] {
        let seconds = output.recorded(STACK).stats(path).seconds;
        assert!((0.004_95..0.2).contains(&seconds), "{path}: {seconds}");
    }
    assert_eq!((output.host.fences(), output.host.automatic_fences()), (6, 0));
    assert!(output.stdout.contains("\"to\"=\"from\" (HOST->CUDA) [copy]"), "{output}");
}

#[test]
fn device_memory_alone_turns_on_the_fences_around_regions() {
    let script = Script::new().region("before", |s| s).note("allocate");
    let script = script.allocate(&View::new("HIP", "x", 64, 8)).region("after", |s| s);
    assert_eq!(
        Tool::new("kernel_timer").run(script).host.timeline(),
        ["allocate", "fence", "fence"]
    );
}

#[test]
fn tools_that_need_no_finished_work_cause_no_fence() {
    let script = on_gpu().region("r", |s| s.kernel("k"));
    let tool =
        Tool::new("memory_events;memory_usage;hwm;space_time_stack").env("KP_MEMORY_ONLY", "1");
    assert_eq!(tool.run(&script).host.fences(), 0);
    assert_eq!(tool.env("KOKKOS_TOOLS_GLOBALFENCES", "1").run(&script).host.fences(), 4);
}

#[test]
fn with_fences_off_the_report_says_that_times_lack_them() {
    let output =
        Tool::new("kernel_timer").env("KOKKOS_TOOLS_GLOBALFENCES", "0").run(on_gpu().kernel("k"));
    assert_eq!(output.host.fences(), 0);
    assert!(output.stdout.contains("2 clock readings lacked a fence"), "{output}");
}

#[test]
fn there_is_no_fence_inside_a_host_kernel() {
    let script = on_gpu().kernel("gpu").device(Device::OPENMP);
    let inside =
        |s: Script| s.region("own thread", |s| s).thread(|s| s.region("worker", |s| s)).join();
    let output = Tool::new(STACK).keeping_profiles().run(script.launch(Kind::For, "host", inside));
    assert_eq!(output.host.fences(), 2);
    assert_eq!(output.recorded(STACK).process.missed_fences, 4);
}

#[test]
fn host_kernels_that_wait_for_each_other_do_not_deadlock() {
    let meet = |s: Script| {
        let kernel = |s: Script| s.launch(Kind::For, "meet", |s| s.barrier("meet", 2));
        s.device(Device::SERIAL).repeat(500, |s| s.region("r", kernel))
    };
    let script = on_gpu().kernel("gpu").thread(meet).thread(meet);
    let output = Tool::new(STACK).keeping_profiles().run(script);
    assert_eq!(output.recorded(STACK).stats("r[region]/meet[for]").calls, 1000);
}

#[test]
fn a_fence_never_races_with_a_host_kernel_on_another_thread() {
    let host =
        |s: Script| s.device(Device::SERIAL).repeat(20_000, |s| s.kernel("host").spin("gap", 2));
    let script = on_gpu().kernel("gpu").thread(host).repeat(20_000, |s| s.kernel("gpu"));
    // The scripted host fails the run if a fence meets a kernel.
    let process = Tool::new(STACK).keeping_profiles().run(script).recorded(STACK).0.process;
    assert_eq!(process.fences + process.missed_fences, 40_002);
}

#[test]
fn no_fence_follows_the_first_finalize() {
    let script =
        Script::manual().device(Device::CUDA).init().init().finalize().kernel("k").finalize();
    assert_eq!(Tool::new(STACK).run(script).host.fences(), 0);
}

#[test]
fn a_chain_fences_once_at_each_edge() {
    let spies = format!("{};{}", Spy::new("plain"), Spy::new("asking").requesting_fences());
    let output = Tool::new(format!("kernel_timer;{spies};{STACK}"))
        .run(on_gpu().repeat(10, |s| s.kernel("k")));
    assert_eq!(output.host.fences(), 20);
}

#[test]
fn a_third_party_tool_gets_the_fences_that_it_asks_for_and_sees_none_of_them() {
    let script = on_gpu().allocate(&View::new("Cuda", "x", 64, 8)).region("r", |s| s.kernel("k"));
    let quiet = Spy::new("quiet").without_fences();
    let asking = Spy::new("asking").without_fences().requesting_fences();
    for (spy, fences) in [(Spy::new("plain"), 4), (quiet, 0), (asking, 1)] {
        let output = Tool::new(format!("hwm;{spy}")).run(&script);
        assert_eq!((output.host.fences(), spy.log(&output).count("begin_fence")), (fences, 0));
    }
}

#[test]
fn a_kernel_that_a_gate_stops_is_not_fenced() {
    let script = on_gpu().repeat(1_000, |s| s.kernel("dropped")).kernel("kept");
    let filtered = Tool::new("kernel_filter;kernel_timer").env("KP_INCLUDE", "kept").run(&script);
    assert_eq!(filtered.host.fences(), 2);

    let spy = Spy::new("spy").without_fences();
    let sampled = Tool::new(format!("kokkos_sampler;kernel_timer;{spy}")).run(&script);
    assert_eq!(sampled.host.fences(), 2 * spy.log(&sampled).count("begin_for"));
    assert!(sampled.host.fences() < 220);
}
