//! Many processes, and many runs.

use super::*;

#[test]
fn ids_that_repeat_between_processes_do_not_mix_them() {
    let (mut left, mut right) = (GpuTrace::new(7), GpuTrace::new(7));
    // Each host has its own clock.
    right.now = 5;
    let traces =
        [("node10", &*right.kernel("right", 2_000)), ("node9", &*left.kernel("left", 1_000))];
    let output = import_folder(&folder(&traces));
    let (left, right) = (profile(&output, "node9-7.kprof"), profile(&output, "node10-7.kprof"));
    assert_times(&left, &[("left [for]", 1, 1_000)]);
    assert_times(&right, &[("right [for]", 1, 2_000)]);
    assert_eq!((left.process.rank, right.process.rank), (Some(0), Some(1)));
    let report = Tool::none().run(Exec::kp(["report"]).arg(output.dir()));
    assert!(report.stdout.contains("left") && report.stdout.contains("right"), "{report}");
}

#[test]
fn two_runs_in_one_folder_are_not_added_up() {
    let (mut first, mut second) = (GpuTrace::new(7), GpuTrace::new(8));
    second.now += 1_000_000_000;
    let traces = [("node", &*first.kernel("a", 1)), ("node", &*second.kernel("a", 1))];
    let output = import_folder(&folder(&traces));
    assert!(output.stderr.contains("2 runs"), "{output}");
    let report = Tool::none().try_run(Exec::kp(["report"]).arg(output.dir()));
    assert!(report.stderr.contains("2 different runs"), "{report}");
}

#[test]
fn a_rank_that_launched_nothing_adds_no_host_time_to_the_gpu_times() {
    let (mut busy, mut idle) = (GpuTrace::new(7), GpuTrace::new(8));
    let traces = [("node", &*busy.kernel("a", 1)), ("node", &*idle.push("a").pop())];
    assert_times(&profile(&import_folder(&folder(&traces)), "8.kprof"), &[]);
}

#[test]
fn a_file_named_twice_and_the_other_files_of_a_wildcard_change_nothing() {
    let folder = folder(&[("", GpuTrace::new(7).kernel("a", 1))]);
    let (agents, stats) =
        (folder.path().join("7_agent_info.csv"), folder.path().join("7_kernel_stats.csv"));
    fs::write(&agents, "\"Node_Id\",\"Name\"\n0,\"gfx942\"\n").unwrap();
    fs::write(&stats, "\"Name\",\"Calls\"\n\"a\",1\n").unwrap();
    let again = folder.path().join("./7_kernel_trace.csv");
    let output = try_import(&[folder.path(), &again, &agents, &stats]).assert_ok();
    assert_times(&profile(&output, ".kprof"), &[("a [for]", 1, 1)]);
}

#[test]
fn the_rows_of_two_processes_under_one_prefix_are_refused() {
    let folder =
        folder(&[("", GpuTrace::new(7).kernel("a", 1)), ("", GpuTrace::new(8).kernel("b", 1))]);
    let hip = |pid| folder.path().join(format!("{pid}_hip_api_trace.csv"));
    fs::rename(hip(8), hip(7)).unwrap();
    assert_refused(&try_import(&[folder.path()]), &["line 2", "Process_Id", "its own files"]);
}
