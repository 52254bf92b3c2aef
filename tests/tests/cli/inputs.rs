//! Which files count, and what a bad one does.

use std::fs;

use kp_tests::{Exec, Script, Tool};

use super::*;

fn three_calls() -> Script {
    Script::new().region("step", |s| s.repeat(3, |s| s.spin_kernel("axpy", 100)))
}

fn keeping(list: &str) -> Tool {
    Tool::new(list).env("KP_OUTPUT_DIR", ".")
}

#[test]
fn a_missing_empty_cut_or_foreign_file_among_good_ones_is_named_and_fails() {
    let run = keeping("kernel_timer").env("KOKKOS_TOOLS_TIMER_JSON", "1").run(three_calls());
    let binary = Tool::new("kernel_timer").run(three_calls());
    for good in [run.file(".kprof"), run.file(".json"), binary.file(".dat")] {
        let bytes = fs::read(&good).unwrap();
        let cut = &bytes[..bytes.len() - 9];
        let folder = TempDir::new().unwrap();
        let foreign =
            [&b"time,energy\n0,1.5\n1,1.4\n"[..], b"{\"mesh\": [1, 2]}", b"\x89PNG\r\n\x1a\n\0"];
        for contents in [None, Some(&b""[..]), Some(cut)].into_iter().chain(foreign.map(Some)) {
            let bad = folder.path().join("bad").with_extension(good.extension().unwrap());
            contents.into_iter().for_each(|contents| fs::write(&bad, contents).unwrap());
            let programs =
                [Exec::kp(["report"]), Exec::built("kp_reader"), Exec::built("kp_json_writer")];
            for program in programs {
                let output = Tool::none().try_run(program.args([&good, &bad]));
                assert_refused(&output, &bad.display().to_string());
            }
        }
    }
}

#[test]
fn a_record_that_claims_four_gigabytes_is_refused_within_a_small_memory_limit() {
    let claim = [&1f64.to_ne_bytes()[..], &[0xff; 4], &[0xf0; 4], b"axpy"].concat();
    let limited = shell("ulimit -v 1000000; RAYON_NUM_THREADS=2 kp_reader huge.dat");
    let output = Tool::none().file("huge.dat", claim).try_run(limited);
    assert_refused(&output, "huge.dat: cut short");
}

#[test]
fn what_is_no_regular_file_or_too_large_is_refused_at_once() {
    let fifo = Tool::none().try_run(shell("mkfifo pipe.dat; kp report pipe.dat"));
    assert_refused(&fifo, "pipe.dat: not a regular file");
    let large = Tool::none().try_run(shell("truncate -s 3G sparse.dat; kp report sparse.dat"));
    assert_refused(&large, "sparse.dat: larger than the limit of 2.00 GiB");
    assert_refused(&Tool::none().try_run(Exec::kp(["report", "."])), "no profiles in this folder");
}

#[test]
fn a_file_named_twice_or_linked_or_copied_counts_once() {
    let line = "ln -s *.dat link; kp report *.dat ./*.dat link .";
    let binary = Tool::new("kernel_timer").run(three_calls());
    let report = Tool::none().dir(binary.dir()).run(shell(line)).stdout;
    assert_eq!(calls(&report, "axpy"), 3);
    assert_lacks(&report, "ranks");

    let stack = keeping("space_time_stack").run(three_calls());
    fs::copy(stack.file(".kprof"), stack.dir().join("copy.kprof")).unwrap();
    assert_has(&kp(stack.dir(), "report ."), "(3 calls)");
}

#[test]
fn a_process_counts_once_however_many_tools_and_files_tell_of_it() {
    for json in ["0", "1"] {
        let tools =
            keeping("kernel_timer;space_time_stack;hwm").env("KOKKOS_TOOLS_TIMER_JSON", json);
        let run = tools.run(three_calls());
        assert_eq!(run.file_names().len(), 4, "{run}");
        assert_has(&kp(run.dir(), "report ."), "(3 calls)");
        assert_has(&kp(run.dir(), "report . --classic"), "TOP-DOWN TIME TREE");
        assert_has(&kp(run.dir(), "report . --classic --tool timer"), "Kokkos Kernels: 3\n");
        let table = Tool::none().dir(run.dir()).run(shell("kp_reader *")).stdout;
        assert_has(&squeezed(&table), "Kokkos Kernels: 3\n");
        assert_refused(&try_kp(run.dir(), "report . --tool papi"), "from the tool \"papi\"");
    }
}

#[test]
fn the_timers_times_and_a_memory_tools_allocations_make_one_report() {
    let view = kp_tests::View::new("Cuda", "field", 0x1000, 1 << 20);
    let script = Script::new().region("step", |s| s.allocate(&view).spin_kernel("axpy", 100));
    let report = kp(keeping("memory_usage;kernel_timer").run(script).dir(), "report .");
    assert_eq!(calls(&report, "axpy"), 1);
    assert_eq!(rows(&report, "Cuda memory"), ["1.00 MiB 100.0% 1 step/field"]);
}

#[test]
fn two_runs_in_one_folder_are_added_up_only_on_request() {
    let folder = folder_of([flat_run(1, 0, &[("old", 1.0)]), flat_run(2, 0, &[("new", 2.0)])]);
    assert_refused(&try_kp(&folder, "report ."), "2 different runs:\n   1  run-1, 1 rank, 2.00 s");
    for (which, kernel) in [("latest", "new"), ("1", "old"), ("run-2", "new")] {
        let report = kp(&folder, &format!("report . --run {which}"));
        assert!(rows(&report, "Kernels").iter().all(|row| row.ends_with(kernel)), "{report}");
    }
    assert_has(&kp(&folder, "report . --run all"), "2 different runs are added up");
    assert_refused(&try_kp(&folder, "report . --run 3"), "there is no run \"3\"");
    let reader = Tool::none().run(Exec::built("kp_reader").arg(folder.path()));
    assert_has(&reader.stderr, "2 different runs are added up");
}

#[test]
fn a_rank_that_comes_again_under_one_job_id_starts_another_run() {
    let steps = [(1, 0), (1, 1), (2, 0), (2, 1)].map(|(step, rank)| {
        let mut run = flat_run(step, rank, &[("axpy", step.into())]);
        run.0.process.run_id = Some("batch-job".into());
        run.0.process.started_unix_seconds *= 10.0;
        run
    });
    let folder = folder_of(steps);
    assert_refused(&try_kp(&folder, "report ."), "2 different runs");
    assert_has(&kp(&folder, "report . --run latest"), "3.00 s on 2 ranks");
}

#[test]
fn timer_files_of_unknown_runs_are_added_up_with_a_note() {
    let first = Tool::new("kernel_timer").file("mesh.dat", "1 2 3").run(three_calls());
    Tool::new("kernel_timer").dir(first.dir()).run(three_calls());
    let output = try_kp(first.dir(), "report .").assert_ok();
    assert_has(&output.stdout, "The 2 files name neither run nor rank");
    assert_has(&output.stdout, "(3 calls a rank)");
    assert_has(
        &output.stderr,
        "left out 1 .dat file that the timer did not name, such as ./mesh.dat",
    );
}

#[test]
fn a_job_that_lacks_ranks_says_so() {
    let ranks = [0, 1, 3].map(|rank| {
        let mut run = flat_run(1, rank, &[("axpy", 1.0)]);
        run.0.process.ranks = Some(4);
        run
    });
    assert_has(
        &kp(folder_of(ranks), "report ."),
        "INCOMPLETE: of the job's 4 ranks, these are only 0-1, 3.",
    );
}

#[test]
fn a_profile_that_an_editor_has_saved_reads_as_the_clean_one() {
    let folder = folder_of([flat_run(1, 0, &[("axpy", 1.0)])]);
    let clean = fs::read(folder.path().join("process-1-0.kprof")).unwrap();
    let sorted: serde_json::Value = serde_json::from_slice(&clean).unwrap();
    let edited = format!("\u{feff}\r\n{sorted:#}\n").replace('\n', "\r\n");
    for name in ["EDITED.KPROF", "edited.json", "edited"] {
        fs::write(folder.path().join(name), &edited).unwrap();
        assert_eq!(kp(&folder, &format!("report {name}")), kp(&folder, "report process-1-0.kprof"));
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let names: Vec<_> = (0..20_000).map(|n| format!("kernel {n}")).collect();
    let kernels: Vec<_> = names.iter().map(|name| (name.as_str(), 1.0)).collect();
    let folder = folder_of([flat_run(1, 0, &kernels)]);
    for command in [
        "kp report . --view all",
        "kp report . --classic --threshold 0",
        "kp_reader .",
        "kp_json_writer .",
    ] {
        let output = Tool::none().dir(&folder).run(shell(&format!("{command} | head -n 2")));
        assert!(output.stderr.is_empty() && output.stdout.lines().count() == 2, "{output}");
    }
    let full = Tool::none().dir(&folder).try_run(shell("kp report . >/dev/full"));
    assert_refused(&full, "cannot write the output: No space left");
}
