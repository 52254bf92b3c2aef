//! Descriptors that the program takes, and files that vanish or fail.

use kp_tests::{Exec, Label, Output, Script, Tool, View, library};

use crate::{STACK, TIMER, on_bad_disk};

const STREAMS: &str = "memory_events;chrome_tracing;kernel_logger;kernel_timer";
const STEPS: usize = 3_000;

fn streams() -> Tool {
    Tool::new(STREAMS).env("KP_LOG_FILE", "1").env("KP_OUTPUT_DIR", "out").env("TMPDIR", "spare")
}

/// Enough for each stream to write its file.
fn work(script: Script) -> Script {
    let view = View::new("Host", "view", 64, 8);
    script.repeat(STEPS as u64, |s| s.allocate(&view).kernel("step").deallocate(&view))
}

/// Each stream is one file in `folder`, with all of two rounds of work.
#[track_caller]
fn assert_whole(output: &Output, folder: &str) {
    for (ending, part, times) in [
        (".mem_events", " view\n", 4),
        (".memspace_usage", " 0.0 0.0 ", 4),
        (".trace.json", "\"step\"", 2),
        (".log", " step\n", 2),
    ] {
        assert!(output.file(ending).starts_with(output.dir().join(folder)), "{output}");
        assert_eq!(output.text(ending).matches(part).count(), times * STEPS, "{ending}");
    }
    assert!(output.json(".trace.json").is_array());
    output.recorded(TIMER).assert_calls(&[("step[for]", 2 * STEPS as u64)]);
}

#[test]
fn descriptors_that_the_program_closes_and_reuses_are_left_alone_and_nothing_is_lost() {
    // Each stream has been flushed by then, so that none is being written.
    let script = work(work(Script::new()).sleep(700_000).reuse_descriptors());
    assert_whole(&streams().run(script), "out");
}

#[test]
fn the_files_of_a_folder_that_is_deleted_move_to_the_spare_one() {
    let output = streams().run(work(work(Script::new()).shell("mv out gone; rm -r gone")));
    assert_whole(&output, "spare");
    assert_eq!(output.stderr.matches("Files go to").count(), 1, "{output}");
}

#[test]
fn kp_run_follows_the_files_to_the_spare_folder() {
    let script = work(work(Script::new()).shell("mv out gone; rm -r gone"));
    let run = Exec::kp(["run", "--tool", "stack,perfetto", "--output", "out", "--"]).then(script);
    let output = Tool::none().env("TMPDIR", "spare").run(run);
    assert!(output.stdout.contains("6000 calls"), "{output}");
    for part in ["the files are in spare/kp-", "the timeline is spare/kp-"] {
        assert!(output.stderr.contains(part), "{output}");
    }
    assert_eq!(output.file_names().len(), 2, "{output}");
}

#[test]
fn a_stream_that_fails_as_it_is_closed_moves_to_the_spare_folder() {
    let tool = on_bad_disk(streams()).env("FAILS_AT_CLOSE", "/out/");
    let output = tool.run(work(work(Script::new())).shell("touch full; rm -f out/*.kprof"));
    assert_whole(&output, "spare");
    assert!(output.stderr.contains("quota exceeded"), "{output}");
}

#[test]
fn a_snapshot_that_fails_as_it_is_closed_does_not_replace_the_good_one() {
    let tool = on_bad_disk(Tool::new(STACK)).env("FAILS_AT_CLOSE", "/out/").env("LOSES_DATA", "1");
    let tool =
        tool.env("KP_OUTPUT_DIR", "out").env("TMPDIR", "spare").env("KP_SNAPSHOT_SECONDS", "0.01");
    let full = "until grep -qs early out/*.kprof; do sleep 0.01; done; touch full";
    let output = tool.run(Script::new().kernel("early").shell(full).kernel("late"));
    let places: Vec<_> = output.all_recorded(STACK).iter().map(|it| it.calls().len()).collect();
    assert_eq!(places, [1, 2]);
    output.assert_one_message(&["quota exceeded", "spare/kp-"]);
}

#[test]
fn a_slow_snapshot_does_not_hold_up_the_streams() {
    let tool =
        on_bad_disk(Tool::new("space_time_stack;memory_events")).env("IS_SLOW", "space_time_stack");
    // The second wait ends once a snapshot of all those labels is under way, which takes minutes.
    let script =
        Script::new().repeat(10_000, |s| s.kernel(Label::counted(&("x".repeat(9_000) + "{}"))));
    let script =
        script.shell("until find . -name '.*kprof*' -size +200k | grep -q .; do sleep 0.01; done");
    let script = script.allocate(&View::new("Host", "late", 64, 8));
    let script =
        script.shell("timeout 10 sh -c 'until grep -qs late *.mem_events; do sleep 0.01; done'");
    let output = tool.try_run(script.raise(libc::SIGKILL));
    assert!(output.text(".mem_events").ends_with("late\n"), "{output}");
}

#[test]
fn a_library_that_is_cut_off_is_named_and_skipped() {
    let whole = std::fs::read(library("hwm")).unwrap();
    for entry in ["./lib/libcut.so", "libcut.so"] {
        for length in [0, 100, 5_000, whole.len() / 4] {
            let tool = Tool::new(format!("{TIMER};{entry};{STACK}")).env("LD_LIBRARY_PATH", "lib");
            let output =
                tool.file("lib/libcut.so", &whole[..length]).run(Script::new().kernel("k"));
            output.assert_one_message(&["libcut.so\" is skipped"]);
            assert!(output.stdout.contains("END KOKKOS"), "{output}");
        }
    }
}

#[test]
fn the_usage_files_are_written_once_with_the_volumes() {
    let (a, b) = (View::new("Host", "a", 64, 8), View::new("Host", "b", 128, 8));
    let script = Script::new().allocate(&a).copy(&a, &b, |s| s);
    let lines = |list| Tool::new(list).run(&script).text(".memspace_usage").lines().count();
    assert!(lines("memory_events") < lines("memory_usage"));
    for list in ["memory_events;memory_usage", "memory_usage;memory_events"] {
        assert_eq!(lines(list), lines("memory_usage"));
    }
}

#[test]
fn a_finalize_leaves_no_descriptor_open() {
    let view = View::new("Host", "v", 64, 8);
    let script = Script::manual().repeat(40, |s| s.init().allocate(&view).finalize());
    let output = streams().run(crate::with_limit("-n 32", script));
    assert_eq!(output.files(".mem_events").len(), 40, "{output}");
}
