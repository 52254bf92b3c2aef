//! The program, or another tool, calls `exit` at a bad moment.

use std::time::Duration;

use fastrand::Rng;
use kp_tests::{Label, Script, Tool, View};

use crate::{STACK, TIMER, with_unruly};

#[test]
fn an_exit_from_inside_malloc_ends_and_leaves_a_profile() {
    // Some places have histograms by then, and some calls are in none yet.
    let launch = |s: Script| s.kernel(Label::counted("k{}").modulo(1000));
    let work = |s: Script| s.repeat(4500, launch).exit_in_malloc();
    for list in [TIMER, "memory_events;perfetto_connector;kernel_logger;kernel_timer"] {
        let tool = Tool::new(list).keeping_profiles().timeout(Duration::from_secs(60));
        let output = tool.try_run(work(Script::new()));
        assert_eq!(output.status.code(), Some(libc::SIGTERM), "{output}");
        assert_eq!(output.recorded(TIMER).calls().len(), 1000);
    }
}

#[test]
fn an_exit_from_inside_malloc_ends_with_no_snapshots_too() {
    let script = Script::new().thread(|s| s.kernel("k").barrier("b", 2).hang()).barrier("b", 2);
    let tool = Tool::new(STACK).env("KP_SNAPSHOT_SECONDS", "0").timeout(Duration::from_secs(60));
    let output = tool.try_run(script.exit_in_malloc());
    assert_eq!(output.status.code(), Some(libc::SIGTERM), "{output}");
}

#[test]
fn an_exit_from_a_signal_handler_at_any_moment_ends_with_a_report_or_the_reason() {
    let view = View::new("Host", Label::counted("v{}").modulo(5000), 64, 8);
    let step =
        |s: Script| s.allocate(&view).kernel(Label::counted("k{}").modulo(5000)).deallocate(&view);
    let script = Script::new().exit_on(libc::SIGTERM).note("ready").repeat(u64::MAX, step);
    let mut rng = Rng::with_seed(1);
    for list in [STACK, "space_time_stack;memory_events;chrome_tracing"].repeat(5) {
        let mut running = Tool::new(list).timeout(Duration::from_secs(60)).spawn(&script);
        running.wait_for_note("ready");
        std::thread::sleep(Duration::from_micros(rng.u64(..5_000)));
        running.signal(libc::SIGTERM);
        let output = running.wait();
        assert_eq!(output.status.code(), Some(libc::SIGTERM), "{output}");
        let has_report = output.stdout.contains("END KOKKOS PROFILING REPORT");
        assert!(has_report || output.stderr.contains("held a lock"), "{output}");
    }
}

#[test]
fn a_third_party_tool_that_exits_costs_no_report() {
    for wish in ["exit last", "exit finalize"] {
        for snapshots in ["", "0"] {
            let tool = with_unruly("kernel_timer;unruly;space_time_stack", wish);
            let output = tool
                .env("KP_SNAPSHOT_SECONDS", snapshots)
                .try_run(Script::new().kernel("k").kernel("last"));
            assert_eq!(output.status.code(), Some(7), "{output}");
            assert!(
                output.stdout.contains("- k\n") && output.stdout.contains("END KOKKOS"),
                "{output}"
            );
            assert_eq!(output.file_names().len(), 1, "{output}");
            output.assert_no_message();
        }
    }
}

#[test]
fn a_third_party_tools_start_and_report_are_not_the_programs_time() {
    for wish in ["sleep init", "sleep args", "sleep finalize"] {
        let script =
            Script::manual().timed("all", |s| s.init().args(&["host"]).kernel("k").finalize());
        let output = with_unruly("space_time_stack;unruly", wish).keeping_profiles().run(script);
        assert!(
            output.recorded(STACK).process.seconds < output.measured("all").as_secs_f64() - 0.3,
            "{wish}"
        );
    }
}
