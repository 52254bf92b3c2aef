//! Against PAPI 7.2, with software events: a page fault is an event whose true count is known.

use kp_tests::{
    Exec, Kind, Kokkos, Label, Mpi, Output, Program, Recorded, Script, Tool, component, wait_until,
};

use crate::{counter, rows};

const CONNECTOR: &str = "papi_connector";
const FAULTS: &str = "perf::PAGE-FAULTS";
const CPU_TIME: &str = "perf::TASK-CLOCK";

fn counting(list: &str) -> Tool {
    let tool = Tool::new(list).keeping_profiles().env("PAPI_ROOT", component("papi"));
    tool.env("PAPI_EVENTS", format!("{CPU_TIME},{FAULTS}"))
}

fn touch() -> Program {
    Program::new("touch", Kokkos::V45Serial)
}

/// A few more faults come from code and buffers that are used for the first time.
#[track_caller]
fn assert_faults(profile: &Recorded, path: &str, pages: u32) {
    let extra = counter(profile, FAULTS, path) - f64::from(pages);
    assert!((0.0..100.0).contains(&extra), "{path}: {pages} pages and {extra} more faults");
}

fn counter_names(output: &Output) -> Vec<String> {
    output.recorded(CONNECTOR).tree.counter_names().map(String::from).collect()
}

#[test]
fn kernels_regions_sections_and_threads_each_get_their_own_counts() {
    for kokkos in Kokkos::ALL {
        let output = counting(CONNECTOR).run(Program::new("touch", kokkos));
        output.assert_no_message();
        let profile = output.recorded(CONNECTOR);
        for (path, pages) in [
            ("outer[region]", 7_300),
            ("outer[region]/few[for]", 1_000),
            ("outer[region]/many[for]", 6_000),
            ("steady[for]", 10_000),
            ("part[section]", 10_000),
            ("left[for]", 4_000),
            ("right[for]", 500),
        ] {
            assert_faults(&profile, path, pages);
            assert!(counter(&profile, CPU_TIME, path) > 0.0, "{path}");
        }
    }
}

#[test]
fn the_counts_are_columns_of_the_report_at_the_end_and_of_kp_report() {
    let output = counting(&format!("space_time_stack;{CONNECTOR}")).run(touch());
    let report = Tool::none().dir(output.dir()).run(Exec::kp(["report", "."]));
    for text in [&output.stdout, &report.stdout] {
        assert_eq!(rows(text, FAULTS).len(), 2 + usize::from(text.contains("Sections")), "{text}");
        assert!(rows(text, "many").iter().any(|row| row.contains(" 6.0")), "{text}");
        assert!(rows(text, "outer").iter().any(|row| row.contains(" 7.3")), "{text}");
    }
}

#[test]
fn behind_the_sampler_a_count_is_an_estimated_total() {
    let tool = counting(&format!("kokkos_sampler;{CONNECTOR}"));
    for skip in ["9", "1000000"] {
        let profile = tool.clone().env("KOKKOS_TOOLS_SAMPLER_SKIP", skip).run(touch());
        let profile = profile.recorded(CONNECTOR);
        assert_eq!(profile.stats("steady[for]").calls, 200);
        assert_faults(&profile, "steady[for]", 10_000);
        assert_faults(&profile, "outer[region]/many[for]", 6_000);
    }
}

#[test]
fn behind_the_filter_a_region_still_counts_its_dropped_kernels() {
    let tool = counting(&format!("kernel_filter;{CONNECTOR}")).env("KP_INCLUDE", "few");
    let profile = tool.run(touch()).recorded(CONNECTOR);
    let kept = [("outer[region]", 1), ("outer[region]/few[for]", 1), ("part[section]", 1)];
    profile.assert_calls(&kept);
    assert_faults(&profile, kept[0].0, 7_300);
    assert_faults(&profile, kept[1].0, 1_000);
}

#[test]
fn papis_own_script_adds_up_this_runs_ranks_under_upstreams_names() {
    let earlier = counting(CONNECTOR).file("papi_hl_output/rank_000007.json", "an earlier run");
    let output = earlier.run(Mpi::Mpich.launch(2, touch()));
    assert_eq!(output.text("rank_000007.json"), "an earlier run");
    let script = component("papi").join("prefix/bin/papi_hl_output_writer.py");
    let writer = Exec::new("python3").arg(script);
    let writer = writer.args(["--source_dir=papi_hl_output", "--type=summary", "--notation=raw"]);
    let summary = Tool::none().dir(output.dir()).run(writer).json("papi_sum.json");
    let many = &summary["kokkosp_parallel_for:many"];
    assert_eq!((&many["region_count"], &many["Number of ranks"]), (&6.into(), &2.into()));
    assert!((12_000..12_200).contains(&many[FAULTS]["total"].as_u64().unwrap()), "{many}");
    for name in ["kokkosp_profile_region:outer", "part:0"] {
        assert_eq!(summary[name]["region_count"], 2, "{summary}");
    }
}

#[test]
fn deep_overlapping_and_oddly_named_spans_leave_a_valid_file_and_the_hosts_state() {
    let script = Script::new().check_state().trap_floats().repeat(300, |s| s.push("deep"));
    let script = script.begin("a", Kind::For, "say \"a\"\n").begin("b", Kind::Scan, Label::NULL);
    let script = script.end("a").spin("b", 2_000).end("b").repeat(300, |s| s.pop());
    let output = counting(CONNECTOR).env("PAPI_OUTPUT_DIRECTORY", "my folder").run(script);
    let regions = &output.json("my folder/papi_hl_output/rank_000000.json")["threads"]["0"];
    let mut regions = regions["regions"].as_object().unwrap().values();
    let deep = regions.find(|region| region["name"] == "kokkosp_profile_region:deep").unwrap();
    assert_eq!(deep["region_count"], "300");
    let profile = output.recorded(CONNECTOR);
    let whole = counter(&profile, CPU_TIME, "deep[region]");
    assert!(whole > 0.0);
    assert!(profile.tree.iter().all(|(id, _)| profile.tree.counter(CPU_TIME, id) <= whole));
}

#[test]
fn threads_that_end_give_their_counters_back() {
    let script = Script::new().repeat(200, |s| s.thread(|s| s.spin_kernel("k", 50)).join());
    let few_files = Exec::new("sh").args(["-c", "ulimit -n 64; exec \"$@\"", "sh"]);
    let output = counting(CONNECTOR).run(few_files.then(script));
    output.assert_no_message();
    assert!(counter(&output.recorded(CONNECTOR), CPU_TIME, "k[for]") > 0.0);
}

#[test]
fn a_section_that_stops_on_another_thread_gets_a_warning_and_no_count() {
    let script = Script::new().create_section("s", "io").start_section("s");
    let output = counting(CONNECTOR).run(script.thread(|s| s.stop_section("s")).join());
    output.assert_one_message(&["\"io\" stopped on another thread"]);
    assert_eq!(counter(&output.recorded(CONNECTOR), CPU_TIME, "io[section]"), 0.0);
}

#[test]
fn a_killed_run_keeps_the_counts_of_its_open_region() {
    let script = Script::new().push("main").spin_kernel("k", 1_000).note("ran").hang();
    let mut running = counting(CONNECTOR).env("KP_SNAPSHOT_SECONDS", "0.02").spawn(script);
    running.wait_for_note("ran");
    let snapshot = || {
        let mut paths = running.dir().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let profile =
            Recorded::read(&paths.find(|path| path.extension() == Some("kprof".as_ref()))?);
        (profile.calls().len() == 2 && profile.process.open.len() == 1).then_some(())
    };
    wait_until(std::time::Duration::from_secs(60), snapshot).expect("a snapshot");
    let profile = running.kill().recorded(CONNECTOR);
    let inner = counter(&profile, CPU_TIME, "main[region]/k[for]");
    assert!(inner > 0.0 && counter(&profile, CPU_TIME, "main[region]") >= inner);
}

#[test]
fn a_list_is_read_as_people_type_it_and_a_bad_event_is_named() {
    let script = Script::new().kernel("k");
    let list = format!(" {FAULTS}=delta, NO_SUCH_EVENT;{CPU_TIME} {FAULTS},\r");
    let output = counting(CONNECTOR).env("PAPI_EVENTS", list).run(&script);
    output.assert_one_message(&["\"NO_SUCH_EVENT\" is left out"]);
    assert_eq!(counter_names(&output), [FAULTS, CPU_TIME]);

    let output = counting(CONNECTOR).env("PAPI_EVENTS", "NO_SUCH_EVENT").run(&script);
    assert!(output.messages()[1].starts_with("PAPI is off: it can count no event"), "{output}");
}

#[test]
fn with_no_list_the_defaults_that_the_machine_has_are_counted() {
    let script = Script::new().check_state().trap_floats().kernel("k");
    let output = counting(CONNECTOR).env_remove("PAPI_EVENTS").run(script);
    output.assert_no_message();
    assert!(counter_names(&output).contains(&CPU_TIME.into()), "{output}");
}

#[test]
fn multiplexed_events_are_counted() {
    let output = counting(CONNECTOR).env("PAPI_MULTIPLEX", "1").run(touch());
    output.assert_no_message();
    assert_faults(&output.recorded(CONNECTOR), "outer[region]/many[for]", 6_000);
}

#[test]
fn a_second_init_counts_as_the_first_did_also_on_a_thread_that_lives_through_both() {
    let session = |s: Script| s.barrier("begin", 2).spin_kernel("k", 1_000).barrier("end", 2);
    let script = Script::manual().thread(|s| s.repeat(2, session));
    let output = counting(CONNECTOR).run(script.repeat(2, |s| session(s.init()).finalize()).join());
    output.assert_no_message();
    let counts =
        output.all_recorded(CONNECTOR).into_iter().map(|it| counter(&it, CPU_TIME, "k[for]"));
    assert_eq!(counts.filter(|&count| count > 0.0).count(), 2);
}
