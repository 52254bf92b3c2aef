//! What a report can tell of a process that left no final profile.

use std::path::Path;

use kp_tests::{Exec, Kokkos, Label, Mpi, Number, Output, Program, Script, Tool, View};

const STACK: &str = "space_time_stack";
const MIB: u64 = 1 << 20;

fn kp_run(command: impl Into<Exec>) -> Exec {
    Exec::kp(["run", "--output", ".", "--"]).then(command)
}

fn dies(how: &str) -> Exec {
    Exec::from(Program::new("dies", Kokkos::V45Serial)).arg(how)
}

fn dies_on(mpi: Mpi, how: &str) -> Exec {
    Exec::from(Program::new("dies", Kokkos::V45Serial).mpi(mpi)).arg(how)
}

/// With each run of blanks and line ends as one blank.
fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn report(folder: &Path, view: &str) -> String {
    words(
        &Tool::none().run(Exec::kp(["report", "--width", "0", "--view", view]).arg(folder)).stdout,
    )
}

#[track_caller]
fn assert_tells(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(words(text).contains(part), "no {part:?} in:\n{text}"));
}

fn killed(script: Script) -> Output {
    Tool::new(STACK).try_run(script.raise(libc::SIGKILL))
}

#[test]
fn a_kill_right_after_a_burst_of_allocations_keeps_the_peak_its_holders_and_the_last_one() {
    let output = Tool::none().try_run(kp_run(dies("grows")));
    let told = [
        "PARTIAL: The program did not finish: dies was killed by SIGKILL at",
        "Times and calls are as of",
        r#"Last allocation: "step/history 9", 64.0 MiB in Host"#,
        "Host memory at its peak of 652 MiB",
    ];
    assert_tells(&output.stdout, &told);
    assert!(!words(&output.stdout).contains(r#"Still open: "solve""#), "{output}");
    // An allocation has a source only if a snapshot has seen it.
    let memory = report(output.dir(), "memory").replace(" 1 - ", " 1 main ");
    (0..10).for_each(|step| {
        assert_tells(&memory, &[&format!("64.0 MiB 9.8% 1 main step/history {step}")])
    });
    assert_tells(&memory, &["12.0 MiB 1.8% 1 main mesh"]);
}

#[test]
fn after_a_failed_allocation_the_report_has_what_was_live_and_nothing_stale() {
    let output = Tool::none().try_run(kp_run(dies("fails")));
    let told = ["dies was killed by SIGABRT", "12.0 MiB 1 Host main mesh 1.00 MiB 1 Host - kept"];
    assert_tells(&output.stdout, &told);
    assert!(
        !output.stdout.contains("Still open") && !output.stdout.contains("Host  passing"),
        "{output}"
    );
}

#[test]
fn many_small_allocations_give_a_peak_within_a_tenth_whenever_the_kill_comes() {
    for count in [300, 7777, 200_000] {
        let view = View::new("Host", Label::counted("cell {}"), Number::counted(64, 64), 8192);
        let output = killed(Script::new().repeat(count, |script| script.allocate(&view)));
        let memory = report(output.dir(), "memory");
        let peak = memory.split_once("at its peak of ").unwrap().1.split(' ').collect::<Vec<_>>();
        let mebibytes =
            peak[0].parse::<f64>().unwrap() * if peak[1] == "GiB" { 1024.0 } else { 1.0 };
        let share = mebibytes * MIB as f64 / (count as f64 * 8192.0);
        assert!(
            (0.9..1.01).contains(&share) && memory.contains("(smaller allocations)"),
            "{memory}"
        );
    }
}

#[test]
fn every_rank_that_started_is_accounted_for_after_an_early_abort() {
    for mpi in Mpi::ALL {
        let output = Tool::none().try_run(kp_run(mpi.launch(3, dies_on(mpi, "aborts"))));
        let told =
            ["3 of 3 ranks did not finish", "exited with status", "no snapshot of the times"];
        assert_tells(&output.stdout, &told);
        assert_tells(&output.stdout, &["Rank 0, pid", "Rank 1, pid", "Rank 2, pid", "12.0 MiB"]);
    }
}

#[test]
fn a_late_rank_of_a_large_job_is_there_before_its_first_snapshot_and_a_node_has_one_file() {
    let folder = tempfile::tempdir().unwrap();
    for rank in [500, 501, 9999] {
        let tool = Tool::new(STACK).dir(folder.path()).env("OMPI_COMM_WORLD_SIZE", "10000");
        let tool = tool.env("OMPI_COMM_WORLD_RANK", rank.to_string()).env("KP_RUN_ID", "job");
        let view = View::new("Host", "big", 64, rank * MIB);
        tool.try_run(Script::new().allocate(&view).raise(libc::SIGKILL));
    }
    let names = folder.path().read_dir().unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.count(), 1);
    assert_tells(&report(folder.path(), "overview"), &["Rank 500, pid", "9.76 GiB on rank 9999"]);
}

#[test]
fn a_hang_gives_each_ranks_last_event_its_age_host_and_pid() {
    let mpi = Mpi::OpenMpi;
    let mut running = Tool::new(STACK).spawn(mpi.launch(3, dies_on(mpi, "hangs")));
    let table = running.wait_for(|run| {
        let output = Tool::none()
            .try_run(Exec::kp(["report", "--width", "0", "--view", "ranks"]).arg(run.dir()));
        let rows = output.stdout.lines().skip_while(|line| !line.contains("silent for")).skip(1);
        let rows: Vec<_> = rows.take(3).map(words).collect();
        let is_old = |row: &String| row.split(' ').nth(6) == Some("s");
        (rows.len() == 3 && rows.iter().all(is_old)).then_some(rows)
    });
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let events = [
        ("1", r#"the end of "pack" [for]"#),
        ("0", r#"the start of "exchange" [region], after "pack""#),
    ];
    for (row, (rank, event)) in table.iter().zip(events) {
        let cells: Vec<_> = row.split(' ').collect();
        assert!(cells[..2] == [rank, host.trim()] && row.ends_with(event), "{table:?}");
        let command = std::fs::read(format!("/proc/{}/cmdline", cells[2])).unwrap();
        assert!(command.ends_with(b"dies\0hangs\0"));
    }
    running.signal(libc::SIGTERM);
    running.wait();
}

#[test]
fn each_copy_of_kp_tells_of_its_own_rank() {
    let folder = tempfile::tempdir().unwrap();
    let rank = |(rank, signal): (u64, i32)| {
        let tool = Tool::none().dir(folder.path()).env("OMPI_COMM_WORLD_SIZE", "2");
        let tool = tool.env("OMPI_COMM_WORLD_RANK", rank.to_string()).env("PMIX_NAMESPACE", "job");
        tool.spawn(kp_run(
            Script::new().kernel("k").sleep(1_500_000 - 1_000_000 * rank).raise(signal),
        ))
    };
    [(1, libc::SIGKILL), (0, libc::SIGTERM)]
        .map(rank)
        .map(|running| running.wait().status)
        .iter()
        .for_each(|it| assert!(!it.success()));
    let table = report(folder.path(), "ranks");
    assert_tells(
        &table,
        &["First, on rank 1,", "was killed by SIGKILL at", "was killed by SIGTERM at"],
    );
}

#[test]
fn the_file_goes_with_the_last_process_that_ends_well_and_there_is_none_without_snapshots() {
    let shared = |tool: Tool| tool.env("KP_RUN_ID", "job").env("KP_PRINT", "0");
    let mut first = shared(Tool::new(STACK)).spawn(Script::new().note("started").hang());
    first.wait_for_note("started");
    let beside = shared(Tool::new(STACK)).dir(first.dir()).run(Script::new().kernel("k"));
    assert_eq!(beside.files(".kplast").len(), 1);
    first.kill();
    assert!(Tool::new(STACK).run(Script::new().kernel("k")).file_names().is_empty());
    let tool = Tool::new(STACK).env("KP_SNAPSHOT_SECONDS", "0");
    assert!(tool.try_run(Script::new().raise(libc::SIGKILL)).file_names().is_empty());
}

#[test]
fn names_of_any_length_and_depth_leave_a_last_state_in_which_they_stay_text() {
    let view = View::new("Host", "\u{1b}[2J".repeat(5000), 64, 2 * MIB);
    let script = Script::new().repeat(200, |script| script.push("r".repeat(3000))).allocate(&view);
    let overview = report(killed(script).dir(), "overview");
    assert!(
        overview.contains("at its peak of 2.00 MiB") && !overview.contains('\u{1b}'),
        "{overview}"
    );
}
