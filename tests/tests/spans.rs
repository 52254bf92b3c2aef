//! Spans that a program abandons, ends elsewhere or never pops, and processes that start or end in odd ways.

#[allow(dead_code)]
#[path = "timelines/reader.rs"]
mod reader;

use std::collections::BTreeMap;
use std::time::Duration;

use kp_formats::upstream::dat;
use kp_profile::Stats;
use kp_tests::{
    Device, Exec, Kind, Kokkos, Label, Mpi, Output, Program, Recorded, Script, Spy, Tool, View,
    component, library,
};
use reader::{BOTH, Trace};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";
const NEVER_ENDED: &str = "never ended";

/// Checks each tool alone, and both in a chain with another.
fn for_each_tool(exec: impl Into<Exec>, check: impl Fn(&Output, Recorded)) {
    let exec = exec.into();
    for (list, tools) in [
        (TIMER, &[TIMER][..]),
        (STACK, &[STACK]),
        ("kernel_timer;space_time_stack;chrome_tracing", &[TIMER, STACK]),
    ] {
        let output = Tool::new(list).keeping_profiles().run(&exec);
        tools.iter().for_each(|tool| check(&output, output.recorded(tool)));
    }
}

fn view(label: &str) -> View {
    View::new("Host", label, 0x1000 * label.len() as u64, 800)
}

fn copy_path() -> String {
    format!("{}[copy]", kp_profile::copy::name("to", "from", "Host", "Host"))
}

fn throwing_kernel(script: Script) -> Script {
    script.launch(Kind::For, "bad", |s| s.spin("bad", 1_000).throw())
}

fn throwing_copy(script: Script) -> Script {
    script.copy(&view("to"), &view("from"), Script::throw)
}

/// Leaves out Kokkos's own fences. The timer has no copies, and files what they hold under the span around them.
#[track_caller]
fn assert_calls(recorded: &Recorded, expected: &[(&str, u64)]) {
    let mut found = recorded.calls();
    found.retain(|path, _| !path.ends_with("[fence]"));
    let shown = |&(path, calls): &(&str, u64)| match recorded.process.tool.as_str() {
        STACK => Some((path.to_owned(), calls)),
        _ if path.ends_with("[copy]") => None,
        _ => Some((path.replace(&(copy_path() + "/"), ""), calls)),
    };
    assert_eq!(found, expected.iter().filter_map(shown).collect(), "{}", recorded.process.tool);
}

/// The host's measure of `inside` is from inside the hooks, and that of `around` from outside.
#[track_caller]
fn assert_between(output: &Output, seconds: f64, inside: &str, around: &str) {
    let [least, most] = [inside, around].map(|name| output.measured(name).as_secs_f64());
    assert!(least * 0.99 <= seconds && seconds <= most * 1.01, "{least} <= {seconds} <= {most}");
}

/// The run time and the entries of the timer's file.
fn flat(output: &Output) -> (f64, BTreeMap<String, Stats>) {
    let mut entries = BTreeMap::<String, Stats>::new();
    let seconds = dat::scan(&output.bytes(".dat"), |record| {
        entries.entry(String::from_utf8_lossy(record.label).into()).or_default().add(&record.stats);
    });
    (seconds.unwrap(), entries)
}

#[test]
fn the_host_unwinds_as_kokkos_does() {
    let inner = |s: Script| s.push("pushed").copy(&view("to"), &view("from"), throwing_kernel);
    let script = Script::new().catching(|s| s.region("scoped", inner).kernel("skipped"));
    let spy = Spy::new("spy");
    // The fences around the pop would be faults if the kernel still held its lock.
    let log = spy.log(&Tool::new(spy.to_string()).run(script.kernel("next")));
    assert_eq!(log.labels("begin_for"), ["bad", "next"]);
    assert_eq!(["end_for", "end_copy", "push", "pop"].map(|hook| log.count(hook)), [1, 0, 2, 1]);
}

#[test]
fn a_thrown_kernel_ends_at_the_next_kernel_region_or_copy() {
    type Next = fn(Script) -> Script;
    let nexts: [(Next, &str); 4] = [
        (|s| s.kernel("next"), "next[for]"),
        (|s| s.catching(|s| s.kernel("next")), "next[for]"),
        (|s| s.region("next", |s| s), "next[region]"),
        (|s| s.copy(&view("to"), &view("from"), |s| s), &copy_path()),
    ];
    for (next, path) in nexts {
        let script = Script::new().timed("around", |s| next(s.catching(throwing_kernel)));
        let script = script.sleep(20_000).kernel("last").check_state();
        for_each_tool(script, |output, recorded| {
            assert_calls(&recorded, &[("bad[for]", 1), (path, 1), ("last[for]", 1)]);
            assert_between(output, recorded.stats("bad[for]").seconds, "bad", "around");
            output.assert_one_message(&[NEVER_ENDED, "bad"]);
        });
    }
}

#[test]
fn a_thrown_kernel_ends_with_the_region_around_it() {
    let caught_inside = |s: Script| s.region("step", |s| s.catching(throwing_kernel));
    let caught_outside = |s: Script| s.catching(|s| s.region("step", throwing_kernel));
    for step in [caught_inside, caught_outside] {
        let script = Script::new().timed("around", step).sleep(20_000).kernel("last");
        for_each_tool(script, |output, recorded| {
            let bad = "step[region]/bad[for]";
            recorded.assert_calls(&[("step[region]", 1), (bad, 1), ("last[for]", 1)]);
            assert_between(output, recorded.stats(bad).seconds, "bad", "around");
            output.assert_one_message(&[NEVER_ENDED, "bad"]);
        });
    }
}

#[test]
fn a_thrown_kernel_ends_with_the_copy_around_it() {
    let copy = |s: Script| s.copy(&view("to"), &view("from"), |s| s.catching(inner_kernel));
    fn inner_kernel(script: Script) -> Script {
        script.launch(Kind::For, "Kokkos::ViewCopy-1D", |s| s.spin("bad", 1_000).throw())
    }
    let script = Script::new().timed("around", copy).sleep(20_000).kernel("last");
    let output = Tool::new(STACK).keeping_profiles().run(script);
    let (recorded, bad) = (output.recorded(STACK), copy_path() + "/Kokkos::ViewCopy-1D[for]");
    recorded.assert_calls(&[(&copy_path(), 1), (&bad, 1), ("last[for]", 1)]);
    assert_between(&output, recorded.stats(&bad).seconds, "bad", "around");
    output.assert_one_message(&[NEVER_ENDED]);
}

#[test]
fn a_kernel_that_catches_goes_on_and_holds_later_work() {
    let body = |s: Script| s.catching(throwing_kernel).region("r", |s| s.kernel("k"));
    for_each_tool(Script::new().launch(Kind::For, "outer", body), |output, recorded| {
        recorded.assert_calls(&[
            ("outer[for]", 1),
            ("outer[for]/bad[for]", 1),
            ("outer[for]/r[region]", 1),
            ("outer[for]/r[region]/k[for]", 1),
        ]);
        output.assert_one_message(&[NEVER_ENDED, "bad"]);
    });
}

#[test]
fn gpu_kernels_are_fenced_again_after_a_host_kernel_threw() {
    let script = Script::new().catching(throwing_kernel).device(Device::CUDA);
    let script = script.each(0..3, |s, _| s.launch(Kind::For, "gpu", |s| s.queue(5_000)));
    for_each_tool(script, |output, recorded| {
        assert!(output.host.fences() >= 3 && recorded.process.missed_fences == 0, "{output}");
        assert!(recorded.stats("gpu[for]").min_seconds >= 0.004_95);
    });
}

#[test]
fn a_thrown_copy_ends_at_the_next_region_copy_or_kernel_of_the_program() {
    let copy = copy_path();
    let own = format!("{copy}/Kokkos::ViewCopy-1D[for]");
    type Next = fn(Script) -> Script;
    let nexts: [(Next, &[(&str, u64)]); 4] = [
        (|s| s.kernel("next"), &[(&copy, 1), ("next[for]", 1)]),
        (|s| s.region("next", |s| s), &[(&copy, 1), ("next[region]", 1)]),
        (|s| s.copy(&view("to"), &view("from"), |s| s), &[(&copy, 2)]),
        (
            |s| s.kernel("Kokkos::ViewCopy-1D").kernel("next"),
            &[(&copy, 1), (&own, 1), ("next[for]", 1)],
        ),
    ];
    for (next, calls) in nexts {
        let script = Script::new().timed("around", |s| next(s.catching(throwing_copy)));
        for_each_tool(script.sleep(20_000).kernel("last"), |output, recorded| {
            assert_calls(&recorded, &[calls, &[("last[for]", 1)]].concat());
            if recorded.process.tool == STACK {
                let most = output.measured("around").as_secs_f64();
                assert!(recorded.stats(&copy).seconds <= most * 1.01);
                output.assert_one_message(&[NEVER_ENDED]);
            }
        });
    }
}

#[test]
fn five_thousand_throws_leave_a_tree_of_constant_size() {
    let kernel = |s: Script| s.launch(Kind::For, "bad", Script::throw);
    for (body, path) in
        [(kernel as fn(Script) -> Script, "bad[for]"), (throwing_copy, &copy_path())]
    {
        let script = Script::new().repeat(5_000, |s| s.catching(body)).kernel("last");
        for_each_tool(script, |output, recorded| {
            assert!(recorded.tree.iter().count() <= 2, "{} nodes", recorded.tree.iter().count());
            assert_calls(&recorded, &[(path, 5_000), ("last[for]", 1)]);
            // The warning, and its count.
            assert!(output.messages().len() <= 2, "{output}");
        });
    }
}

fn throws_of_each_kind() -> Script {
    let fence = |s: Script| s.launch(Kind::Fence, "wait", Script::throw);
    let script = Script::new().catching(throwing_kernel).kernel("first");
    let script = script.catching(throwing_copy).kernel("second");
    script.catching(fence).region("third", |s| s.kernel("last"))
}

#[test]
fn a_third_party_tool_gets_one_end_for_each_begin_before_later_work() {
    let spy = Spy::new("spy").without_fences();
    let log = spy.log(&Tool::new(format!("{TIMER};{spy}")).run(throws_of_each_kind()));
    let spans = log.events.iter().filter(|event| {
        ["begin_", "end_", "push", "pop"].iter().any(|start| event.hook.starts_with(start))
    });
    assert_eq!(
        spans.map(|event| event.hook.as_str()).collect::<Vec<_>>().join(" "),
        "begin_for end_for begin_for end_for begin_copy end_copy begin_for end_for \
         begin_fence end_fence push begin_for end_for pop"
    );
    let ids = |hook| log.of(hook).iter().map(|event| event.fields.last()).collect::<Vec<_>>();
    assert_eq!((ids("begin_for"), ids("begin_fence")), (ids("end_for"), ids("end_fence")));
}

#[test]
fn in_a_timeline_thrown_spans_end_before_later_work() {
    let output = Tool::new(format!("{TIMER};{BOTH}")).run(throws_of_each_kind());
    for trace in Trace::both(&output) {
        assert!(trace.slices.iter().all(|slice| slice.duration >= 0), "{:#?}", trace.slices);
        assert!(trace.only("bad").end() <= trace.only("first").ns, "{:#?}", trace.slices);
        assert_eq!(["first", "second", "third"].map(|name| trace.only(name).depth), [0; 3]);
    }
}

fn assert_real_throws(what: &str, thrown: &str) {
    for kokkos in Kokkos::ALL {
        for level in ["-O0", "-O2"] {
            let program = Exec::from(Program::new("throws", kokkos).flag(level)).arg(what);
            for_each_tool(program, |output, recorded| {
                assert_eq!(output.stdout.matches("caught\n").count(), 3, "{output}");
                let later = ["after[region]", "after[region]/inside[for]", "outside[for]"];
                let calls = [thrown].into_iter().chain(later).map(|path| (path, 3));
                assert_calls(&recorded, &calls.collect::<Vec<_>>());
                if recorded.calls().contains_key(thrown) {
                    let [dead, outside] = [thrown, later[2]].map(|it| recorded.stats(it).seconds);
                    assert!(dead + outside <= recorded.process.seconds, "{output}");
                    assert!(output.stderr.contains(NEVER_ENDED), "{output}");
                }
            });
        }
    }
}

#[test]
fn on_real_kokkos_later_work_is_not_filed_under_a_functor_that_threw() {
    assert_real_throws("kernel", "bad[for]");
}

#[test]
fn on_real_kokkos_later_work_is_not_filed_under_a_copy_that_threw() {
    let name = kp_profile::copy::name("small", "large", "Host", "Host");
    assert_real_throws("copy", &format!("{name}[copy]"));
}

fn kernel_ended_elsewhere(script: Script) -> Script {
    script.timed("around", |s| {
        s.begin("h", Kind::For, "handed").spin("handed", 10_000).thread(|s| s.end("h")).join()
    })
}

fn copy_ended_elsewhere(script: Script) -> Script {
    script.timed("around", |s| {
        let begun = s.begin_copy(&view("to"), &view("from"));
        begun.spin("handed", 10_000).thread(Script::end_copy).join()
    })
}

fn three_times(handed: fn(Script) -> Script) -> Script {
    Script::new().repeat(3, |s| handed(s).spin_kernel("own", 100_000))
}

/// The thread that runs `handed` does nothing more, and outlives finalize.
fn on_an_idle_thread(handed: fn(Script) -> Script) -> Script {
    let script = Script::new().thread(|s| handed(s).barrier("ended", 2).hang());
    script.barrier("ended", 2).spin_kernel("own", 100_000).finalize().without_finalize()
}

#[test]
fn a_kernel_ended_on_another_thread_has_its_own_time() {
    for (script, calls) in [
        (three_times(kernel_ended_elsewhere), 3),
        (three_times(kernel_ended_elsewhere).with_cpp_runtime(), 3),
        (on_an_idle_thread(kernel_ended_elsewhere), 1),
    ] {
        for_each_tool(script, |output, recorded| {
            recorded.assert_calls(&[("handed[for]", calls), ("own[for]", calls)]);
            assert_between(output, recorded.stats("handed[for]").seconds, "handed", "around");
            output.assert_no_message();
        });
    }
}

#[test]
fn a_copy_ended_on_another_thread_has_its_own_time() {
    for (script, calls) in [
        (three_times(copy_ended_elsewhere), 3),
        (three_times(copy_ended_elsewhere).with_cpp_runtime(), 3),
        (on_an_idle_thread(copy_ended_elsewhere), 1),
    ] {
        for_each_tool(script, |output, recorded| {
            assert_calls(&recorded, &[(&copy_path(), calls), ("own[for]", calls)]);
            if recorded.process.tool == STACK {
                assert_between(output, recorded.stats(&copy_path()).seconds, "handed", "around");
            }
            output.assert_no_message();
        });
    }
}

#[test]
fn in_a_timeline_a_span_ended_on_another_thread_has_its_own_length() {
    for handed in [kernel_ended_elsewhere, copy_ended_elsewhere] {
        let output = Tool::new(BOTH).run(three_times(handed));
        for trace in Trace::both(&output) {
            let slices = trace.slices.iter();
            let handed = slices.filter(|it| it.name == "handed" || it.category == "copy");
            let lengths: Vec<_> = handed.map(|slice| slice.duration as f64 / 1e9).collect();
            assert_eq!(lengths.len(), 3, "{:#?}", trace.slices);
            assert_between(&output, lengths.iter().sum(), "handed", "around");
            assert!(trace.named("own").iter().all(|slice| slice.depth == 0));
        }
        output.assert_no_message();
    }
}

#[test]
fn the_table_and_kp_reader_agree_on_a_kernel_ended_on_another_thread() {
    let output = Tool::new(TIMER).run(three_times(kernel_ended_elsewhere));
    let read = Tool::none().run(Exec::built("kp_reader").arg(output.file(".dat")));
    let row = |text: &str, name: &str| {
        let line = text.lines().skip_while(|line| *line != format!("- {name}")).nth(1);
        line.unwrap_or_else(|| panic!("no {name} in {text}")).to_owned()
    };
    for name in ["handed", "own"] {
        assert_eq!(row(&output.stdout, name), row(&read.stdout, name));
    }
    assert_between(&output, flat(&output).1["handed"].seconds, "handed", "around");
}

#[test]
fn a_pop_missed_in_each_step_leaves_the_flat_totals_exact() {
    for (steps, micros) in [(500, 200), (100_000, 2)] {
        let kernel = |s: Script| s.timed("around k", |s| s.spin_kernel("k", micros));
        let inner = |s: Script| s.timed("around inner", |s| s.region("inner", kernel));
        let step = |s: Script| inner(s.push("leaked")).spin("between", micros);
        let script = Script::new().timed("steps", |s| s.repeat(steps, step));
        let output = Tool::new(TIMER).run(script);
        let (run_seconds, flat) = flat(&output);
        let calls: Vec<_> = flat.iter().map(|(name, it)| (name.as_str(), it.calls)).collect();
        assert_eq!(calls, [("inner", steps), ("k", steps), ("leaked", steps)]);
        assert_between(&output, flat["k"].seconds, "k", "around k");
        assert_between(&output, flat["inner"].seconds, "around k", "around inner");
        // A region inside itself counts its time once.
        let least = (output.measured("around inner") + output.measured("between")).as_secs_f64();
        let leaked = flat["leaked"].seconds;
        assert!(least * 0.99 <= leaked && leaked <= run_seconds, "{least} {leaked} {run_seconds}");
    }
}

#[test]
fn a_region_name_for_each_step_leaves_exact_counts_in_little_memory() {
    let kernels = |s: Script| s.repeat(300, |s| s.kernel(Label::counted("k{}")));
    let step = |s: Script| s.region(Label::counted("step {}"), kernels);
    let script = Script::new().repeat(10_000, step).finalize().status("VmHWM");
    let output = Tool::new(TIMER).run(script.without_finalize());
    let (run_seconds, flat) = flat(&output);
    let kernels = || (0..300).map(|index| flat[&format!("k{index}")]);
    kernels().for_each(|kernel| assert_eq!(kernel.calls, 10_000));
    (0..10_000).for_each(|step| assert_eq!(flat[&format!("step {step}")].calls, 1));
    assert_eq!(flat.len(), 10_300);
    assert!(kernels().map(|kernel| kernel.seconds).sum::<f64>() <= run_seconds);
    assert!(output.host.status("VmHWM") < 60_000, "{} kB", output.host.status("VmHWM"));
}

fn session(script: Script, kernel: &str) -> Script {
    script.init().kernel(kernel).finalize()
}

#[test]
fn a_child_that_initializes_after_the_library_was_loaded_is_profiled() {
    for_each_tool(Script::manual().fork(|s| session(s, "child")), |output, recorded| {
        recorded.assert_calls(&[("child[for]", 1)]);
        assert_ne!(recorded.process.pid, output.pid);
    });
}

#[test]
fn a_child_that_initializes_after_its_parent_finalized_is_profiled() {
    let script = session(Script::manual(), "parent").fork(|s| session(s, "child"));
    for tool in [TIMER, STACK] {
        let output = Tool::new(tool).keeping_profiles().run(&script);
        let mut profiles = output.all_recorded(tool);
        assert_eq!(profiles.len(), 2, "{output}");
        profiles.sort_by_key(|recorded| recorded.process.pid != output.pid);
        profiles[0].assert_calls(&[("parent[for]", 1)]);
        profiles[1].assert_calls(&[("child[for]", 1)]);
    }
}

#[test]
fn many_sessions_leak_neither_pthread_keys_nor_threads() {
    let script = Script::manual().repeat(1_100, |s| session(s, "k"));
    let script = script.make_keys(900).status("Threads");
    for list in [TIMER, "kernel_timer;space_time_stack"] {
        let output = Tool::new(list).run(&script);
        assert!(output.host.status("Threads") <= 4, "{} threads", output.host.status("Threads"));
    }
}

/// Two ranks, of which the second has `setting` in its environment.
fn assert_rank_0_reports(tool: Tool, setting: &str, report: &str) {
    let line = r#"[ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 0 ] || export "$0"; exec "$@""#;
    let tool = tool.env("KP_MPI", "1").timeout(Duration::from_secs(20));
    for mpi in Mpi::ALL {
        let program = Program::new("ranks", Kokkos::V45Serial).mpi(mpi);
        let output =
            tool.run(mpi.launch(2, Exec::new("sh").args(["-c", line, setting]).then(program)));
        assert!(output.stdout.contains(report) && output.stdout.contains("common"), "{output}");
    }
}

#[test]
fn a_job_ends_and_reports_when_its_ranks_have_different_tools() {
    let both = "kernel_timer;space_time_stack";
    for (first, second, report) in
        [(both, TIMER, "BEGIN KOKKOS"), (TIMER, both, "Summary:"), (STACK, TIMER, "BEGIN KOKKOS")]
    {
        let setting = format!("KOKKOS_TOOLS_LIBS={}", Tool::new(second).list());
        assert_rank_0_reports(Tool::new(first), &setting, report);
    }
}

#[test]
fn a_job_ends_and_reports_when_one_rank_cannot_load_a_tool() {
    let setting = format!("KOKKOS_TOOLS_LIBS={};./libmissing.so", library(TIMER).display());
    assert_rank_0_reports(Tool::new("kernel_timer;space_time_stack"), &setting, "BEGIN KOKKOS");
}

#[test]
fn a_job_ends_and_reports_when_a_tool_is_off_on_one_rank() {
    for list in ["papi_connector", "papi_connector;kernel_timer"] {
        let tool = Tool::new(list).env("PAPI_ROOT", component("papi"));
        let tool = tool.env("PAPI_EVENTS", "perf::PAGE-FAULTS");
        assert_rank_0_reports(tool, "PAPI_ROOT=missing", "perf::PAGE-FAULTS");
    }
}
