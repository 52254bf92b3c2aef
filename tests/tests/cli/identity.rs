//! Ranks of different jobs are never added up, and one process is never taken for a rank.

use kp_tests::{Kokkos, Mpi, Program, Script};

use super::*;

/// Runs the kernel `$NAME`, under one command line whatever the name.
fn named_by_variable() -> Exec {
    Program::new("named", Kokkos::V45Serial).into()
}

#[test]
fn two_launches_side_by_side_get_a_report_each() {
    for mpi in Mpi::ALL {
        let both = shell(
            "mkdir a b; NAME=ocean TMPDIR=$PWD/a \"$@\" & NAME=atmos TMPDIR=$PWD/b \"$@\"; wait",
        );
        let outside = kp_run("", both.clone().then(mpi.launch(2, named_by_variable())));
        let inside = both.then(mpi.launch(2, kp_run("", named_by_variable())));
        for command in [outside, inside] {
            let output = Tool::none().env("KP_RUN_ID", "same").env("TOGETHER", "4").run(command);
            assert_ocean_and_atmos_apart(&output);
            assert_refused(&try_kp(output.dir(), "report kp-out"), "2 different runs");
        }
    }
}

#[test]
fn jobs_that_nothing_tells_apart_are_said_to_be_so() {
    let line = "for NAME in ocean atmos; do for PMI_RANK in 0 1; do \
                export NAME PMI_RANK PMI_SIZE=2; $1 \"${@:2}\" & done; done; wait";
    let launcher = |lead: &str| shell(line).arg(lead).then(named_by_variable());
    for command in [kp_run("-o .", launcher("")), launcher("kp run -o . --")] {
        let output = Tool::none().env("TOGETHER", "4").run(command);
        assert_has(&output.stderr, "kp cannot tell which rank was in which");
        assert_lacks(&output.stdout, "in kernels");
        assert_refused(&try_kp(output.dir(), "report ."), "rank 1 of an unknown job");
    }
}

#[test]
fn each_task_of_an_array_in_one_folder_prints_its_own_report() {
    let tasks = std::env::var("KP_TEST_ARRAY_TASKS").map_or(100, |it| it.parse().unwrap());
    // A task with no Kokkos leaves an empty folder, which its kp removes under the others.
    let line = "seq $1 | xargs -P 32 -I @ sh -c \
                'kp run $0 -- true 2>idle.@; NAME=task-@- kp run $0 -- $1 >log.@' \"$2\" $3";
    for options in ["", "-o results"] {
        let command = shell(line).args([&tasks.to_string(), options]).then(named_by_variable());
        let tool = Tool::none().env("SLURM_JOB_ID", "7");
        let output = tool.timeout(std::time::Duration::from_secs(900)).run(command);
        for task in 1..=tasks {
            let read = |file| std::fs::read_to_string(output.dir().join(format!("{file}.{task}")));
            let report = read("log").unwrap();
            assert_eq!(
                (calls(&report, &format!("task-{task}-")), report.matches("task-").count()),
                (1, 1)
            );
            assert_has(&read("idle").unwrap(), "no Kokkos program loaded");
        }
        assert_eq!(output.files(".kprof").len(), tasks);
    }
}

#[test]
fn ranks_with_no_size_get_one_report() {
    let line = "for rank in 0 1 2; do PALS_RANKID=$rank kp run -- \"$@\" & done; wait";
    let tool = Tool::none().env("PALS_APID", "77").env("TOGETHER", "3");
    let output = tool.run(shell(line).then(named_by_variable()));
    assert_one_report(&output, " on 3 ranks");
    assert_has(&output.stdout, "did not tell the size of the job. These are ranks 0-2.");
}

#[test]
fn a_rank_that_comes_after_the_report_of_a_job_with_no_size_says_how_to_get_all() {
    let rank = |rank| Tool::none().env("PALS_RANKID", rank).env("PALS_APID", "77");
    let first = rank("0").run(kp_run("", Script::new().kernel("axpy")));
    let last = rank("1").dir(first.dir()).run(kp_run("", Script::new().kernel("axpy")));
    assert_has(&last.stderr, "kp report kp-out/job-77 --run job-77");
    assert_has(&kp(first.dir(), "report kp-out/job-77 --run job-77"), "on 2 ranks");
}

#[test]
fn an_mpi_program_that_no_launcher_started_is_one_process() {
    let program = Program::new("basic", Kokkos::V45Serial).mpi(Mpi::OpenMpi);
    let output = Tool::new("space_time_stack").run(kp_tests::cluster::isolated(program));
    assert_has(&output.stdout, "BEGIN KOKKOS");
    assert_lacks(&output.stderr, "rank 0");
    assert_eq!(output.file_names(), [""; 0]);
}

#[test]
fn the_advice_after_a_failed_launch_names_the_program() {
    for program in ["./absent", "/bin/false"] {
        let output = Tool::none().try_run(kp_run("", Mpi::OpenMpi.launch(2, Exec::new(program))));
        assert_has(&output.stderr, &format!("To find out: kp doctor {program}\n"));
    }
}
