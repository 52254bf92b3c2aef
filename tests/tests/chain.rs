//! Lists of libraries: ours in any order, with third-party tools among them.

use fastrand::Rng;
use kp_tests::model::{expected_calls, play, program};
use kp_tests::{Kind, Kokkos, Program, Script, Spy, Tool, View, built_dir, library};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";

#[test]
fn each_tool_records_what_the_model_does_alone_and_in_any_chain() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let steps = program(&mut rng, 5);
        let script = play(Script::new().check_state(), &steps);
        let mut chain = [TIMER, STACK, "memory_events", "memory_usage", "hwm", "kernel_filter"];
        rng.shuffle(&mut chain);
        for list in [TIMER, STACK, &chain.join(";")] {
            let output = Tool::new(list).keeping_profiles().run(&script);
            for tool in [TIMER, STACK].into_iter().filter(|tool| list.contains(tool)) {
                let expected = expected_calls(&steps, tool == STACK, &mut |_, _| true);
                assert_eq!(
                    output.recorded(tool).calls(),
                    expected,
                    "seed {seed}: {tool} in {list}"
                );
            }
        }
    }
}

#[test]
fn the_list_is_found_wherever_kokkos_takes_it_from() {
    let both = Tool::new("kernel_timer;space_time_stack");
    let (list, other) = (both.list(), library("hwm"));
    let none = || Tool::none().keeping_profiles();
    for (tool, kokkos) in [
        (none().env("KOKKOS_TOOLS_LIBS", list), Kokkos::V45Serial),
        (none().env("KOKKOS_PROFILE_LIBRARY", list), Kokkos::V45Serial),
        (
            none().env("KOKKOS_PROFILE_LIBRARY", list).env("KOKKOS_TOOLS_LIBS", library(TIMER)),
            Kokkos::V34,
        ),
        (
            none().arg(format!("--kokkos-tools-libs={list}")).env("KOKKOS_TOOLS_LIBS", other),
            Kokkos::V45Serial,
        ),
        (none().arg(format!("--kokkos-tools-library={list}")), Kokkos::V34),
    ] {
        let output = tool.run(Program::new("basic", kokkos));
        for name in [TIMER, STACK] {
            assert_eq!(output.recorded(name).stats("step[region]/axpy[for]").calls, 3);
        }
    }
}

#[test]
fn help_and_arguments_reach_every_link() {
    let spy = Spy::new("spy");
    let tool = Tool::new(format!("kernel_filter;{spy};{STACK}")).env("KP_INCLUDE", ".*");
    let program = Program::new("basic", Kokkos::V45Serial);

    let help = tool.clone().arg("--kokkos-tools-help").run(&program);
    for setting in ["KP_INCLUDE", "KP_THRESHOLD (default 0.1)", "KP_OUTPUT_DIR"] {
        assert_eq!(help.stdout.matches(setting).count(), 1, "{help}");
    }
    assert!(!help.stdout.contains("REPORT") && spy.log(&help).count("help") == 1, "{help}");

    let output = tool.arg("--kokkos-tools-args=100 --depth 3").run(&program);
    assert_eq!(spy.log(&output).labels("arg")[1..4], ["100", "--depth", "3"]);
    assert!(output.stdout.contains("REPORT") && !output.stdout.contains("|->"), "{output}");
    output.assert_no_message();
}

#[test]
fn a_bad_entry_is_named_and_the_rest_work() {
    let (stack, spy) = (library(STACK).display().to_string(), Spy::new("spy"));
    let timer = library(TIMER).display().to_string();
    for (rest, message) in [
        (format!(" {stack} ;;{spy};\r"), None),
        (
            format!("/no/such/libtool.so;{stack};{spy}"),
            Some(["/no/such/libtool.so", "No such file"]),
        ),
        (format!("libm.so.6;{stack};{spy}"), Some(["libm.so.6", "no Kokkos Tools hooks"])),
        (format!("{stack};{timer};{spy}"), Some(["libkp_kernel_timer.so", "twice"])),
        (format!("{spy};{stack};{spy}"), Some(["spy", "twice"])),
    ] {
        let tool = Tool::none().env("KOKKOS_TOOLS_LIBS", format!("{timer};{rest}"));
        let output = tool.keeping_profiles().run(Script::new().kernel("k"));
        for name in [TIMER, STACK] {
            output.recorded(name).assert_calls(&[("k[for]", 1)]);
        }
        assert_eq!(spy.log(&output).count("begin_for"), 1);
        message
            .map_or_else(|| output.assert_no_message(), |parts| output.assert_one_message(&parts));
    }
}

#[test]
fn a_library_of_another_build_is_named_and_skipped() {
    // The example has the same sources, compiled with other options.
    let other = kp_tests::example("kp_large_copies");
    let tool = Tool::new(format!("{TIMER};{};{STACK}", other.display())).keeping_profiles();
    let output = tool.run(Script::new().kernel("k"));
    output.assert_one_message(&["libkp_large_copies.so", "another build"]);
    output.recorded(STACK).assert_calls(&[("k[for]", 1)]);
}

#[test]
fn bare_names_are_found_beside_the_head_or_on_the_library_path() {
    let on_path = Tool::new("libkp_kernel_timer.so;libkp_space_time_stack.so")
        .env("LD_LIBRARY_PATH", built_dir());
    for tool in [on_path, Tool::new("kernel_timer;libkp_space_time_stack.so")] {
        let output = tool.keeping_profiles().run(Script::new().kernel("k"));
        output.recorded(STACK).assert_calls(&[("k[for]", 1)]);
    }
}

#[test]
fn a_third_party_tool_sees_in_a_chain_what_it_sees_alone() {
    let (a, b) = (View::new("Host", "a", 64, 8), View::new("Cuda", "b", 128, 8));
    let script = Script::new().metadata("key", "value").allocate(&a).region("r", |s| {
        let s = s.reduce("sum").scan("prefix").launch(Kind::Single, "one", |s| s.fence("wait"));
        s.copy(&b, &a, |s| s.kernel("k"))
            .event("mark")
            .dual_view_sync(&a, true)
            .dual_view_modify(&a, false)
    });
    let script = script
        .create_section("s", "io")
        .start_section("s")
        .stop_section("s")
        .destroy_section("s")
        .deallocate(&a);
    for spy in
        [Spy::new("plain").without_fences(), Spy::new("own").without_fences().calling_own_hooks()]
    {
        let other = Spy::new("other").first_id(5000);
        let alone = spy.log(&Tool::new(spy.to_string()).run(&script)).lines();
        let output =
            Tool::new(format!("{TIMER};{spy};{other};{STACK}")).keeping_profiles().run(&script);
        let chained = spy.log(&output).lines();
        assert!(
            chained[0].starts_with("init 1 ")
                && other.log(&output).lines()[0].starts_with("init 2 ")
        );
        assert_eq!(chained[1..], alone[1..]);
        assert_eq!(other.log(&output).labels("begin_for"), ["k"]);
        assert_eq!(output.recorded(STACK).stats("r[region]/sum[reduce]").calls, 1);
        output.assert_no_message();
    }
}

#[test]
fn another_tools_cost_stays_out_of_the_timer() {
    // The spy's write costs far more than an empty kernel does.
    let (spy, script) =
        (Spy::new("spy"), Script::new().repeat(2_000, |s| s.timed("around", |s| s.kernel("k"))));
    let output = Tool::new(format!("{TIMER};{spy}")).keeping_profiles().run(script);
    let around = output.host.times("around").into_iter().min().unwrap().as_secs_f64();
    assert!(output.recorded(TIMER).stats("k[for]").min_seconds < around / 3.0);
}

#[test]
fn a_list_that_cannot_do_what_was_meant_gets_one_line() {
    let unused = Tool::new(TIMER).env("KP_INCLUDE", "k").run(Script::new());
    unused.assert_one_message(&["KP_INCLUDE", Tool::new("kernel_filter;kernel_timer").list()]);
    for (list, gate) in
        [("kernel_timer;kernel_filter", "kernel_filter"), ("kokkos_sampler", "kokkos_sampler")]
    {
        let tool = Tool::new(list).env("KP_CALLS", if gate == "kernel_filter" { "1" } else { "" });
        tool.run(Script::new().kernel("k")).assert_one_message(&[gate, "no tool follows it"]);
    }
}
