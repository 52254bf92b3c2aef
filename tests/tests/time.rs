//! What the timer and the stack record of time, for programs that behave and programs that do not.

use kp_formats::upstream::dat;
use kp_profile::{Ending, Summary, Views};
use kp_tests::{Kind, Label, Output, Script, Tool, View};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";

/// Checks each tool alone, which takes another path than a chain does.
fn for_each_tool(script: Script, check: impl Fn(&Output, kp_tests::Recorded)) {
    for tool in [TIMER, STACK] {
        let output = Tool::new(tool).keeping_profiles().run(script.clone().check_state());
        let printed = output.stdout.to_lowercase();
        assert!(!printed.contains("nan") && !printed.contains("inf"), "{output}");
        check(&output, output.recorded(tool));
    }
}

/// The host's measure is from inside the hooks, and that of `around` from outside.
#[track_caller]
fn assert_between(output: &Output, seconds: f64, inside: &[&str], around: &str) {
    let least: f64 = inside.iter().map(|name| output.measured(name).as_secs_f64()).sum();
    let most = output.measured(around).as_secs_f64();
    assert!(least * 0.99 <= seconds && seconds <= most * 1.01, "{least} <= {seconds} <= {most}");
}

#[test]
fn an_extra_pop_is_ignored_with_one_warning_that_names_the_last_region() {
    for_each_tool(Script::new().push("A").pop().pop().kernel("k"), |output, recorded| {
        output.assert_one_message(&["popRegion", "\"A\""]);
        recorded.assert_calls(&[("A[region]", 1), ("k[for]", 1)]);
    });
}

#[test]
fn a_repeated_warning_is_said_once_and_counted_at_the_end() {
    let output = Tool::new(TIMER).run(Script::new().repeat(1000, Script::pop));
    assert_eq!(output.messages().len(), 2, "{output}");
    assert!(output.messages()[1].contains("1000 times"), "{output}");
}

#[test]
fn a_region_left_open_is_closed_at_finalize_and_named() {
    for_each_tool(Script::new().push("A").spin_kernel("k", 2_000), |output, recorded| {
        output.assert_one_message(&["still open", "\"A\""]);
        recorded.assert_calls(&[("A[region]", 1), ("A[region]/k[for]", 1)]);
        assert!(recorded.stats("A[region]").seconds >= 0.001_98);
        assert!(recorded.process.open.is_empty());
    });
}

#[test]
fn a_million_pushes_give_a_report_with_exact_counts() {
    let script = Script::new().repeat(1_000_000, |s| s.push("deep")).kernel("k");
    for_each_tool(script, |output, recorded| {
        let nodes = || recorded.tree.iter().map(|(_, node)| node);
        assert_eq!(nodes().map(|node| node.stats.calls).sum::<u64>(), 1_000_001);
        assert!(nodes().all(|node| node.stats.seconds <= recorded.process.seconds));
        assert!(output.stdout.contains("deep") && output.stderr.len() < 400, "{}", output.stderr);
        assert_eq!(output.stderr.matches("1000000 regions still open").count(), 1);
    });
}

#[test]
fn past_a_million_names_new_ones_fold_and_totals_stay_exact() {
    let script = Script::new().repeat(1_100_000, |s| s.kernel(Label::counted("k{}")));
    let output = Tool::new(TIMER).env("KOKKOS_TOOLS_TIMER_BINARY", "1").run(script);
    let (mut entries, mut calls, mut folded) = (0, 0, 0);
    dat::scan(&output.bytes(".dat"), |record| {
        (entries, calls) = (entries + 1, calls + record.stats.calls);
        folded += if record.label.starts_with(b"(past the limit") { record.stats.calls } else { 0 };
    })
    .unwrap();
    assert_eq!((entries, calls, folded), ((1 << 20) + 1, 1_100_000, 1_100_000 - (1 << 20)));
    output.assert_one_message(&["past the limit"]);
}

#[test]
fn kernels_that_end_in_either_order_each_have_their_own_time() {
    let both_open = || Script::new().begin("a", Kind::For, "a").spin("1", 3_000);
    let crossed = both_open().timed("b", |s| {
        s.begin("b", Kind::For, "b").spin("2", 1_000).end("a").spin("3", 9_000).end("b")
    });
    for_each_tool(crossed, |output, recorded| {
        let (a, b) = (recorded.stats("a[for]").seconds, recorded.stats("a[for]/b[for]").seconds);
        assert_between(output, b, &["2", "3"], "b");
        assert!(a >= 0.003_96 && a + 0.008_9 <= recorded.process.seconds, "{a}");
        output.assert_no_message();
    });
    let nested = both_open().timed("b", |s| s.spin_kernel("in", 1_000)).end("a");
    for_each_tool(nested, |output, recorded| {
        assert_between(output, recorded.stats("a[for]/in[for]").seconds, &["in"], "b");
    });
}

#[test]
fn ends_that_match_nothing_are_ignored() {
    let script = Script::new().begin("a", Kind::For, "a").end("a").end("a").end_id(Kind::Scan, 0);
    for_each_tool(script.end_copy().kernel("b"), |output, recorded| {
        recorded.assert_calls(&[("a[for]", 1), ("b[for]", 1)]);
        assert_eq!(output.messages().len(), 3, "{output}");
    });
}

#[test]
fn kernels_that_never_end_are_all_counted_in_bounded_memory() {
    for_each_tool(Script::new().repeat(20_000, |s| s.begin("k", Kind::For, "k")), |_, recorded| {
        assert_eq!(recorded.tree.iter().map(|(_, node)| node.stats.calls).sum::<u64>(), 20_000);
    });
}

#[test]
fn every_thread_is_counted_also_after_it_has_ended() {
    let work = |s: Script| s.barrier("go", 2).repeat(100_000, |s| s.region("r", |s| s.kernel("k")));
    let short_lived = |s: Script| s.thread(|s| s.kernel("brief")).join();
    let script = Script::new().thread(work).thread(work).join().repeat(300, short_lived);
    for_each_tool(script, |output, recorded| {
        recorded.assert_calls(&[
            ("r[region]", 200_000),
            ("r[region]/k[for]", 200_000),
            ("brief[for]", 300),
        ]);
        output.assert_no_message();
    });
}

#[test]
fn a_region_that_a_thread_leaves_open_does_not_pass_to_the_next_thread() {
    let script = Script::new().thread(|s| s.push("left")).join().thread(|s| s.kernel("k"));
    for_each_tool(script, |output, recorded| {
        recorded.assert_calls(&[("left[region]", 1), ("k[for]", 1)]);
        output.assert_one_message(&["a thread ended", "\"left\""]);
    });
}

/// Every number that is followed by a percent sign.
fn shares(text: &str) -> Vec<f64> {
    let words = text.replace(" %", "%");
    words.split_whitespace().filter_map(|word| word.strip_suffix('%')?.parse().ok()).collect()
}

#[test]
fn nested_time_counts_once() {
    let (to, from) = (View::new("Host", "to", 64, 8), View::new("Host", "from", 128, 8));
    let inner = |s: Script| s.launch(Kind::For, "outer", |s| s.spin_kernel("inner", 20_000));
    let script = Script::new().timed("all", |s| s.region("r", |s| s.copy(&to, &from, inner)));
    for_each_tool(script, |output, recorded| {
        assert_between(
            output,
            Summary::new(recorded.0, Views::FLAT).kernel_seconds(),
            &["inner"],
            "all",
        );
        let shares = shares(&output.stdout);
        assert!(!shares.is_empty() && shares.iter().all(|&share| share <= 100.0), "{output}");
    });
}

#[test]
fn threads_side_by_side_put_no_share_above_100_percent() {
    let work = |s: Script| s.barrier("go", 2).launch(Kind::For, "k", |s| s.sleep(300_000));
    for_each_tool(Script::new().thread(work).thread(work), |output, recorded| {
        assert!(recorded.stats("k[for]").seconds >= 0.594);
        assert!(
            shares(&output.stdout).iter().all(|share| (0.0..=100.0).contains(share)),
            "{output}"
        );
    });
}

#[test]
fn the_flat_view_keeps_kinds_apart_and_counts_a_region_inside_itself_once() {
    let twice = |s: Script| s.region("x", |s| s.region("x", |s| s.spin_kernel("x", 20_000)));
    let output = Tool::new(TIMER).run(Script::new().timed("all", twice));
    let flat = kp_tests::Recorded(dat::read(&output.bytes(".dat")).unwrap());
    flat.assert_calls(&[("x[region]", 2), ("x[for]", 1)]);
    assert_between(&output, flat.stats("x[region]").seconds, &["x"], "all");
}

#[test]
fn sections_that_overlap_each_have_their_own_time() {
    let script = Script::new().create_section("a", "A").create_section("b", "B").start_section("a");
    let script = script.spin("1", 4_000).timed("b", |s| {
        s.start_section("b")
            .spin("2", 2_000)
            .stop_section("a")
            .spin("3", 1_000)
            .thread(|s| s.stop_section("b"))
            .join()
    });
    for_each_tool(script.destroy_section("a"), |output, recorded| {
        recorded.assert_calls(&[("A[section]", 1), ("B[section]", 1)]);
        assert_between(output, recorded.stats("B[section]").seconds, &["2", "3"], "b");
        assert!(recorded.stats("A[section]").seconds >= 0.005_94);
        output.assert_no_message();
    });
}

#[test]
fn misused_sections_are_harmless() {
    let script = Script::new().create_section("a", "A").stop_section("a").forge_section("x", 77);
    let script =
        script.start_section("x").start_section("a").start_section("a").destroy_section("a");
    for_each_tool(
        script.stop_section("a").create_section("b", "B").start_section("b"),
        |_, recorded| {
            recorded.assert_calls(&[("A[section]", 1), ("B[section]", 1)]);
        },
    );
}

#[test]
fn any_label_is_recorded_as_valid_json_and_as_one_line() {
    let long = "x".repeat(10_000);
    let labels: [&[u8]; 6] =
        [b"", b"say \"hi\" \\", b"two\nlines", b"\x1b[31mred", b"caf\xe9", long.as_bytes()];
    let script = Script::new().kernel(Label::NULL).each(labels, |s, label| s.kernel(label));
    let names = ["(unlabelled)", "say \"hi\" \\", "two\nlines", "\x1b[31mred", "caf\\xe9", &long];
    let both = Tool::new("kernel_timer;space_time_stack").env("KP_THRESHOLD", "0");

    let text = both.run(&script).stdout;
    assert_eq!(text.lines().filter(|line| line.starts_with("- ")).count(), names.len());
    assert_eq!(
        text.lines().filter(|line| line.starts_with("|-> ") && line.ends_with(" [for]")).count(),
        12
    );
    assert!(text.contains("- two\\nlines\n") && !text.contains('\x1b'));

    let json = both
        .env("KOKKOS_TOOLS_TIMER_JSON", "True")
        .env("KOKKOS_PROFILE_EXPORT_JSON", "")
        .run(&script);
    let timer = json.json(&format!("{}.json", json.pid));
    for (entries, key) in [
        (&timer["kokkos-kernel-data"]["kernel-perf-info"], "kernel-name"),
        (&json.json("noname.json")["space-time-stack-data"], "name"),
    ] {
        let found: Vec<_> = entries.as_array().unwrap().iter().map(|entry| &entry[key]).collect();
        assert!(
            found.len() == names.len() && names.iter().all(|name| found.iter().any(|f| f == name))
        );
    }
}

#[test]
fn type_names_are_demangled_and_short_words_are_not() {
    let labels = ["N3App6TesterE/N3App3TagE", "Z4mainEUliE_", "i", "f"];
    for_each_tool(Script::new().each(labels, Script::kernel), |_, recorded| {
        let shown = ["App::Tester/App::Tag[for]", "main::{lambda(int)#1}[for]", "i[for]", "f[for]"];
        recorded.assert_calls(&shown.map(|path| (path, 1)));
    });
}

#[test]
fn hooks_outside_init_and_finalize_are_harmless() {
    let stray = |s: Script| {
        s.kernel("stray").region("stray", |s| s).create_section("s", "s").start_section("s")
    };
    let script = stray(stray(Script::manual().finalize()).init().kernel("k").finalize()).finalize();
    for_each_tool(script, |output, recorded| {
        recorded.assert_calls(&[("k[for]", 1)]);
        output.assert_no_message();
    });
}

#[test]
fn two_copies_of_kokkos_share_one_report_at_the_last_finalize() {
    let script = Script::manual().init().kernel("a").init().kernel("b").finalize().kernel("c");
    for (script, ending) in
        [(script.clone().finalize(), Ending::Finalized), (script, Ending::Exited)]
    {
        for_each_tool(script, |_, recorded| {
            recorded.assert_calls(&[("a[for]", 1), ("b[for]", 1), ("c[for]", 1)]);
            assert_eq!(recorded.process.ending, ending);
        });
    }
}

#[test]
fn an_init_after_the_last_finalize_starts_a_second_profile() {
    let script = Script::manual().init().kernel("a").finalize().init().kernel("b").finalize();
    let output = Tool::new(TIMER).run(script);
    let name_in =
        |path| dat::read(&std::fs::read(path).unwrap()).unwrap().names.iter().collect::<String>();
    assert_eq!(output.files(".dat").into_iter().map(name_in).collect::<Vec<_>>(), ["b", "a"]);
}

#[test]
fn finalize_from_an_exit_handler_gives_one_whole_report() {
    let script =
        Script::new().kernel("early").without_finalize().at_exit(|s| s.kernel("late").finalize());
    for_each_tool(script, |output, recorded| {
        recorded.assert_calls(&[("early[for]", 1), ("late[for]", 1)]);
        assert_eq!(recorded.process.ending, Ending::Finalized);
        assert_eq!(
            output.stdout.matches("Summary:").count()
                + output.stdout.matches("BEGIN KOKKOS").count(),
            1
        );
    });
}

#[test]
fn no_events_give_an_empty_report_even_when_floating_point_faults_trap() {
    for_each_tool(Script::new().trap_floats(), |output, recorded| {
        recorded.assert_calls(&[]);
        assert!(
            output.stdout.contains("Summary:") || output.stdout.contains("END KOKKOS"),
            "{output}"
        );
        output.assert_no_message();
    });
}

#[test]
fn a_report_follows_what_the_program_printed_and_survives_dlclose() {
    for_each_tool(
        Script::new().print("buffered\n").kernel("k").without_finalize().unload(),
        |output, recorded| {
            assert!(output.stdout.starts_with("buffered\n"), "{output}");
            recorded.assert_calls(&[("k[for]", 1)]);
        },
    );
}
