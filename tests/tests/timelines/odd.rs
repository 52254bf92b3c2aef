//! Odd labels, unbalanced events, and the limits.

use kp_tests::{Device, Kind, Label, Script, Tool, View};

use crate::reader::{BOTH, Trace};

/// Perfetto's JSON reader undoes a string's escapes only if one of them is a quote.
fn as_read_from_json(text: &str) -> String {
    match text.contains('"') {
        true => text.into(),
        false => kp_profile::text::json_string(text).trim_matches('"').into(),
    }
}

#[test]
fn any_label_arrives_as_text() {
    let (long, huge) = ("x".repeat(10_000), "\u{1}".repeat(100_000));
    let cases: [(Label, &str); 9] = [
        ("".into(), "(unlabelled)"),
        (Label::NULL, "(unlabelled)"),
        ("a \"b\" \\ }],\n\u{1b}[31m é 😀".into(), "a \"b\" \\ }],\n\u{1b}[31m é 😀"),
        (b"caf\xe9".into(), "caf\\xe9"),
        ("Z4mainEUliE_".into(), "main::{lambda(int)#1}"),
        ("i".into(), "i"),
        ("ends in \\".into(), "ends in \\"),
        (long.as_str().into(), &long),
        (huge.as_str().into(), &format!("{}...", &huge[..1 << 16])),
    ];
    let script = Script::new().each(&cases, |s, (label, _)| s.region(label, |s| s.kernel(label)));
    let odd = View::new("S\"".repeat(40), "\n", 0x1000, 8);
    let script = script.allocate(&odd).metadata("\"", "\"\\\n").metadata("no quote", "\\\n");
    let output = Tool::new(BOTH).run(script);
    let (events, [native, json]) = (output.json(".trace.json"), Trace::both(&output));
    for (track, category) in [("Main thread", "region"), ("Serial instance 1", "for")] {
        let names = cases.each_ref().map(|(_, name)| *name);
        assert_eq!(native.outline(track), names.map(|name| format!("{category} {name}")));
        let names = names.map(|name| name.replace("ends in \\", "ends in \\ "));
        let events = events.as_array().unwrap().iter().filter(|event| event["cat"] == category);
        let in_json: Vec<_> = events.map(|event| event["name"].as_str().unwrap()).collect();
        assert_eq!(in_json, names);
        assert_eq!(
            json.outline(track),
            names.map(|name| format!("{category} {}", as_read_from_json(&name)))
        );
    }
    assert_eq!(native.only("no quote").args, "value=\\\n");
    assert_eq!(json.only("no quote").args, format!("value={}", as_read_from_json("\\\n")));
    for trace in [native, json] {
        assert_eq!(trace.counters[&format!("{} memory", "S\"".repeat(32))], [8]);
        assert_eq!(trace.only("\"").args, "value=\"\\\n");
    }
}

#[test]
fn unbalanced_events_all_appear_and_all_end() {
    let view = View::new("Host", "v", 0x1000, 8);
    let script = Script::new().push("A").pop().pop().end_copy().end_id(Kind::For, 99);
    let script = script.begin("a", Kind::For, "a").begin("b", Kind::For, "b").end("a").end("b");
    let script = script.push("B").begin_copy(&view, &view).pop().event("between").end_copy();
    let script = script.thread(|s| s.push("left by a thread")).join();
    let output = Tool::new(BOTH).run(script.push("open").begin("c", Kind::Scan, "c"));
    assert!(output.stderr.contains("no region open, after \"A\""), "{output}");
    for trace in Trace::both(&output) {
        let copy = r#".copy "v"="v" (itself->Host)"#;
        let on_thread = ["region A", "region B", copy, "mark between", "region open"];
        assert_eq!(trace.outline("Main thread"), on_thread);
        assert_eq!(trace.outline("Serial instance 1"), ["for a", "for b", "scan c"]);
        assert!(trace.only("a").end() < trace.only("b").end());
        assert!(trace.only("left by a thread").duration > 0);
        assert!(trace.slices.iter().all(|slice| slice.duration >= 0));
    }
}

#[test]
fn regions_past_the_limit_on_depth_become_marks() {
    let script = Script::new().repeat(20_000, |s| s.push("deep")).repeat(19_999, |s| s.pop());
    let output = Tool::new(BOTH).run(script.region("second level", |s| s));
    assert_eq!(output.stderr.matches("more than 200 deep").count(), 1, "{output}");
    for trace in Trace::both(&output) {
        let is_slice = trace.count_by(|slice| (slice.name == "deep").then_some(slice.duration > 0));
        assert_eq!((is_slice[&true], is_slice[&false]), (200, 19_800));
        assert_eq!(trace.only("second level").depth, 1);
    }
}

#[test]
fn kernels_of_instances_past_the_limit_on_tracks_go_on_their_thread() {
    let on_its_own_stream = |s: Script, number| s.device(Device::CUDA.instance(number)).kernel("k");
    let output = Tool::new(BOTH).run(Script::new().each(1..=4200, on_its_own_stream));
    assert!(output.stderr.contains("no track to spare"), "{output}");
    for trace in Trace::both(&output) {
        let kernels = trace.named("k");
        assert_eq!(kernels.len(), 4200);
        assert_eq!(kernels[4199].track, "Main thread");
        assert_eq!(kernels[4199].args, "instance=Cuda device 0 instance 4200");
    }
}

#[test]
fn a_run_with_no_events_gives_a_trace_that_loads() {
    let output = Tool::new(BOTH).run(Script::new());
    assert!(output.json(".trace.json").is_array());
    for trace in Trace::both(&output) {
        assert!(trace.only("kp: command").args.contains("host"));
    }
}

#[test]
fn a_fork_and_an_exit_without_finalize_leave_one_whole_trace() {
    let script = Script::new().kernel("before").fork(|s| s.repeat(5000, |s| s.kernel("child")));
    let output = Tool::new(BOTH).run(script.push("open").kernel("after").without_finalize());
    assert!(output.json(".trace.json").is_array());
    for trace in Trace::both(&output) {
        assert_eq!(trace.outline("Serial instance 1"), ["for before", "for after"]);
        assert_eq!(trace.only("open").duration, -1);
    }
}

#[test]
fn an_exit_while_other_threads_record_leaves_valid_json() {
    let busy = |s: Script| s.barrier("go", 3).repeat(u64::MAX, |s| s.kernel("k").sleep(1));
    let script = Script::new().thread(busy).thread(busy).barrier("go", 3).sleep(50_000).exit(0);
    assert!(Tool::new("chrome_tracing").run(script).json(".trace.json").is_array());
}
