//! Stacks, threads, cancellation, memory and the clock.

use kp_tests::{CSource, Exec, Label, Script, Tool, View};

use crate::{STACK, TIMER, on_bad_disk, with_limit};

const DEMANGLING: &str = "kernel_filter;chrome_tracing;space_time_stack;kernel_timer";

/// `A<A<...<int>...>>`, at each depth up to and past the demangler's limit.
fn nested_templates(script: Script) -> Script {
    script
        .each(1..200, |s, depth| s.kernel(format!("{}i{}", "1AI".repeat(depth), "E".repeat(depth))))
}

#[test]
fn a_program_with_much_thread_local_data_gets_its_snapshots() {
    let host = CSource::new("host/host.c").flag("-DTHREAD_LOCAL_BYTES=(4<<20)").program();
    let wait = "until grep -qs 1AIiE *stack*.kprof; do sleep 0.01; done";
    let script = nested_templates(Script::new()).shell(wait).exit(0);
    let tool = Tool::new(DEMANGLING).env("KP_SNAPSHOT_SECONDS", "0.01");
    let output = tool.run(script.on_host(Exec::wrapped(host)));
    assert!(output.stdout.contains("- A<A<int> >\n"), "{output}");
}

#[test]
fn a_thread_with_a_small_stack_can_run_kokkos_from_start_to_end() {
    let script = Script::manual().thread_with_stack(48 << 10, |s| {
        nested_templates(s.init().repeat(300, |s| s.push("deep"))).finalize()
    });
    let output = Tool::new(DEMANGLING).env("KP_INCLUDE", "((((A<.*))))").run(script.join());
    assert!(output.stdout.contains("- A<A<int> >\n"), "{output}");
}

#[test]
fn a_pending_cancellation_waits_through_start_up_files_and_reports() {
    let view = View::new("Host", "v", 64, 8);
    let script = Script::manual().cancelled_thread(|s| {
        s.init().repeat(5_000, |s| s.allocate(&view).kernel("k").deallocate(&view)).pop().finalize()
    });
    let tool = Tool::new("kernel_logger;memory_events;perfetto_connector;kernel_timer");
    tool.keeping_profiles().run(script.join()).recorded(TIMER).assert_calls(&[("k[for]", 5_000)]);
}

#[test]
fn there_is_no_thread_where_nothing_needs_one() {
    let threads = |list, snapshots| {
        let tool = Tool::new(list).env("KP_SNAPSHOT_SECONDS", snapshots);
        tool.run(Script::new().kernel("k").status("Threads")).host.status("Threads")
    };
    assert_eq!([threads("hwm", ""), threads("kernel_logger", ""), threads(TIMER, "0")], [1; 3]);
    assert_eq!([threads(TIMER, ""), threads("memory_usage", "0")], [2; 2]);
}

fn many_labels(script: Script, count: u64) -> Script {
    let label = || Label::counted(&("a long label ".repeat(10) + "{}"));
    script.repeat(count, |s| s.kernel(label()).allocate(&View::new("Host", label(), 64, 8)))
}

#[test]
fn near_a_limit_on_memory_the_tools_stop_growing_and_keep_their_totals() {
    for limit in ["-v 400000", "-d 60000"] {
        let tool = Tool::new("space_time_stack;kernel_timer").keeping_profiles();
        let output = tool.run(with_limit(limit, many_labels(Script::new(), 500_000)));
        output.assert_one_message(&["limit on memory"]);
        let recorded = output.recorded(STACK);
        assert_eq!(recorded.calls().values().sum::<u64>(), 500_000);
        assert!(recorded.calls().len() > 1_000 && output.stdout.contains("END KOKKOS"), "{output}");
    }
}

#[test]
fn a_program_that_takes_all_the_memory_still_gets_its_totals() {
    for (before, has_report) in [(10, true), (20_000, false)] {
        let script = many_labels(many_labels(Script::new(), before).take_all_memory(), 30_000);
        let output = Tool::new(TIMER).keeping_profiles().run(with_limit("-v 400000", script));
        assert_eq!(output.recorded(TIMER).calls().values().sum::<u64>(), before + 30_000);
        assert_eq!(output.stdout.contains("Summary:"), has_report, "{output}");
        assert_eq!(output.stderr.contains("too little memory"), !has_report, "{output}");
    }
}

#[test]
fn the_process_peak_in_the_usage_file_has_a_view_that_lived_for_a_millisecond() {
    let view = View::new("Host", "v", 64, 2 << 20);
    let script = Script::new().allocate(&view).touch(2 << 20, |s| s.sleep(200).deallocate(&view));
    for _ in 0..10 {
        let text = Tool::new("memory_usage").run(&script).text(".memspace_usage");
        let rows = text.lines().filter(|line| !line.starts_with('#'));
        let peaks: Vec<f64> =
            rows.map(|row| row.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        assert!(peaks[1] >= peaks[0] + 1.0, "{text}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_counter_that_linux_has_given_up_is_not_read() {
    let tool = on_bad_disk(Tool::new(TIMER)).keeping_profiles().env("HAS_NO_TSC", "clocksource");
    let recorded = tool
        .run(Script::new().each(0..20, |s, n| s.spin_kernel(format!("k{n}"), 10)))
        .recorded(TIMER);
    // The system clock counts whole nanoseconds, which the counter's ticks are not.
    for (_, node) in recorded.tree.iter() {
        let nanoseconds = node.stats.seconds * 1e9;
        assert!((nanoseconds - nanoseconds.round()).abs() < 0.01, "{nanoseconds}");
    }
}
