//! Reports that were printed into a job's log, and the older and newer layouts of kokkos-tools.

use std::fs;

use kp_tests::{Kokkos, Mpi, Program, Script, View, sample};

use super::*;

fn three_calls() -> Script {
    Script::new().region("step", |s| s.repeat(3, |s| s.spin_kernel("axpy (1) [x]", 1_000)))
}

fn try_on(log: impl AsRef<[u8]>, arguments: &str) -> Output {
    Tool::none().file("job.out", log.as_ref()).try_run(Exec::kp(arguments.split(' ')))
}

#[track_caller]
fn report_on(log: impl AsRef<[u8]>) -> String {
    squeezed(&try_on(log, "report job.out --view all --width 0").assert_ok().stdout)
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

/// What the timer, the stack and `kp_json_writer` print.
fn printed() -> [String; 3] {
    let timer = Tool::new("kernel_timer").run(three_calls());
    let json = Tool::none().dir(timer.dir()).run(Exec::built("kp_json_writer").arg("."));
    [timer.stdout.clone(), Tool::new("space_time_stack").run(three_calls()).stdout, json.stdout]
}

#[test]
fn a_report_reads_the_same_among_other_lines_and_behind_any_launchers_label() {
    for text in printed() {
        let clean = report_on(&text);
        assert_eq!(calls(&clean, "axpy (1) [x]"), 3);
        assert!(rows(&clean, "Regions")[0].ends_with(" step"), "{clean}");
        for label in [
            " 0: ",
            "1: 0: ",
            "x3001c0s1 0: ",
            "[0] ",
            "[1,0]<stdout>:",
            "Tue Jan  5 10:00:00 2027[job@1,0]<stdout>: ",
            "2027-01-05T10:00:00.1234567Z ",
        ] {
            assert_eq!(
                report_on(each_line(&text, |line| format!("{label}{line}"))),
                clean,
                "{label}"
            );
        }
        assert_eq!(report_on(format!("\0 50%\r{}", text.replace('\n', "\r"))), clean);
        let chatty = each_line(&text, |line| format!("residual (L2) 0.5\r\n{line}\r"));
        let around = [b"\xef\xbb\xbfRegions:\nstep 1: caf\xe9\n", chatty.as_bytes(), b"- done\n"];
        assert_eq!(report_on(around.concat()), clean);
    }
}

#[test]
fn the_tables_of_labelled_ranks_are_one_job_however_they_are_mixed() {
    for (mpi, flag) in [(Mpi::OpenMpi, "--tag-output"), (Mpi::Mpich, "-prepend-rank")] {
        // As kokkos-tools' timer does, each rank prints its own table.
        let alone = Exec::new(flag).args(["env", "-i", "sh", "-c", "exec env \"$@\"", "-"]);
        let list = format!("KOKKOS_TOOLS_LIBS={}", kp_tests::library("kernel_timer").display());
        let ranks = alone.arg(list).then(Program::new("basic", Kokkos::V45Serial));
        let report = report_on(Tool::none().run(mpi.launch(3, ranks)).stdout);
        assert_has(&report, " on 3 ranks");
        assert_eq!(calls(&report, "axpy"), 3);
        assert_lacks(&report, "name neither");
    }
    let [table, ..] = printed();
    let report = report_on(each_line(&table, |line| format!("7: {line}\n2: {line}")));
    assert_has(&report, "on 2 ranks (mean; slowest");
    assert_has(&report, "rank 2): ");
}

#[test]
fn unlabelled_tables_are_added_up_with_a_note_unless_a_banner_parts_them() {
    let [table, ..] = printed();
    assert_has(&report_on(table.repeat(2)), "The 2 reports name neither run nor rank");
    let banner = "KokkosP: Simple Kernel Timer Library Initialized (sequence is 0, version: 1)\n";
    let twice = format!("{banner}{table}").repeat(2);
    assert_refused(&try_on(&twice, "report job.out"), "2 different runs");
    assert_has(&try_on(&twice, "report job.out --run 2").stdout, "(3 calls)");
    assert_has(&try_on(&twice, "diff job.out job.out").stdout, "Old: 2 runs");
}

#[test]
fn a_report_that_is_cut_mixed_or_lacks_a_line_is_refused_with_its_cause() {
    let [table, stack, _] = printed();
    let without = |text: &str, mark: &str| {
        text.split_inclusive('\n').filter(|line| !line.contains(mark)).collect::<String>()
    };
    for (log, cause) in [
        (table.split("Summary").next().unwrap().to_owned(), "starts in line 4 is cut short"),
        (stack.split("BOTTOM").next().unwrap().to_owned(), "starts in line 2 is cut short"),
        (table.replacen("Summary", &table, 1), "mixed with another rank's"),
        (without(&table, "- axpy"), "a line of figures has no name"),
        (without(&without(&table, "- axpy"), "(ParFor)"), "0 calls, but the summary has 3"),
        (without(&table, "Regions:"), "the table's start is lost"),
        (without(&stack, " step "), "the parent of \"axpy (1) [x]\" does not come before it"),
        ("KokkosP: Kernel timing written to /a/b-1.dat\n".into(), "the timer printed no table"),
        ("step 1\nstep 2\n".into(), "no table of the timer or report of the stack"),
    ] {
        assert_refused(&try_on(log, "report job.out"), cause);
    }
}

#[test]
fn a_printed_table_compares_with_a_profile_and_does_not_count_beside_it() {
    let run = Tool::new("kernel_timer").env("KOKKOSP_OUTPUT_DELIM", ";").run(three_calls());
    fs::write(run.dir().join("job.out"), &run.stdout).unwrap();
    assert_has(&kp(run.dir(), "report job.out ."), "(3 calls)");
    let diff = kp(run.dir(), "diff job.out . --fail-above 1%");
    assert_lacks(&diff, "Vanished");
}

#[test]
fn what_a_log_says_of_its_figures_is_kept() {
    let run = Tool::new("kernel_filter;kernel_timer").env("KP_CALLS", "2-").run(three_calls());
    assert_has(&report_on(&run.stdout), "in unlisted kernels and all else");
}

#[test]
fn a_copy_keeps_its_direction_whoever_printed_it() {
    let [to, from] = [("Cuda", "x", 0x1000), ("Host", "x_mirror", 0x2000)]
        .map(|(space, label, address)| View::new(space, label, address, 3 << 20));
    let upload = Script::new().copy(&to, &from, |s| s.spin("copy", 1_000));
    let text = Tool::new("space_time_stack").run(&upload).stdout;
    let json = Tool::new("space_time_stack").env("KOKKOS_PROFILE_EXPORT_JSON", "1").run(&upload);
    // kokkos-tools names the destination's space first.
    let theirs = old_stack(
        "|-> 1.00e-02 sec 25.0% 100.0% 0.0% ------ 1 \"x\"=\"m\" (CUDA->HOST) [copy]",
        "",
    );
    for printed in [text, json.text(".json"), theirs] {
        let report = report_on(printed);
        assert!(rows(&report, "Copies by")[0].ends_with(" 1 - - Host -> Cuda"), "{report}");
    }
}

fn old_stack(tree: &str, memory: &str) -> String {
    let lead = "BEGIN KOKKOS PROFILING REPORT:\nTOTAL TIME: 0.04 seconds\nTOP-DOWN TIME TREE:";
    format!("{lead}\n{tree}\n\nBOTTOM-UP TIME TREE:\n{memory}\nEND KOKKOS PROFILING REPORT.\n")
}

const OLD_SUMMARY: &str = "Summary:

Total Execution Time (incl. Kokkos + non-Kokkos):   0.04000 seconds
Total Time in Kokkos kernels:                       0.03000 seconds
Total Calls to Kokkos Kernels:                            3
";

#[test]
fn each_older_layout_of_kokkos_tools_gives_its_figures() {
    let stack_2017 = old_stack(r#"|-> 3.00e-02 sec 75.0% 0.0% 3 say "hi" [for]"#, "");
    let stack_2022 = old_stack(
        "|-> 4.00e-02 sec 100.0% 75.0% 0.0% 25.0% 7.50e+01 1 step [region]\n    \
         |-> 3.00e-02 sec 75.0% 100.0% 0.0% ------ 3 say \"hi\" [for]",
        "KOKKOS CUDA SPACE:\nMAX MEMORY ALLOCATED: 4096.0 kB\n  75.0% step/x\n  25.0% step/y",
    );
    let fixed_width = format!(
        "Regions: \n\nKernels: \n\n-{:>101}\n (ParFor)    0.03000     3    0.01000 100.000  75.000\n\n{OLD_SUMMARY}",
        "say \"hi\""
    );
    // It has no outer braces, commas at the ends, no escapes, and its first kernel twice.
    let kernel = r#"{
        "kernel-name" : "say "hi"",
        "call-count"  : 3,
        "total-time"  : 0.030000,
        "kernel-type" : "PARALLEL-FOR",
    }"#;
    let timer_2020 = format!(
        "kokkos-kernel-data : {{\n\"mpi-rank\" : 0,\n\"total-app-time\" : 0.040,\n\
         \"kernel-perf-info\" : [\n{kernel},\n{kernel}\n]\n}}\n"
    );
    for text in [&stack_2017, &stack_2022, &fixed_width, &timer_2020] {
        let report = report_on(text);
        assert_eq!(rows(&report, "Kernels"), [r#"30.0 ms 75.0% 3 10.0 ms for say "hi""#], "{text}");
    }
    let holders = ["3.00 MiB 75.0% 1 step/x", "1.00 MiB 25.0% 1 step/y"];
    assert_eq!(rows(&report_on(&stack_2022), "Cuda memory at its peak of 4.00 MiB"), holders);
    let merged =
        stack_2022.replace("  75.0% step/x", "MPI RANK WITH MAX MEMORY: 1\n  75.0% step/x");
    assert_has(&report_on(merged), "The report merges the ranks of a job");
    let summary_2016 = OLD_SUMMARY.replace("non-Kokkos)", "Non-Kokkos");
    let reader_2016 = format!("   axpy   0.03000   3   0.01000 100.000  75.000\n\n{summary_2016}");
    assert_refused(&try_on(reader_2016, "report job.out"), "before 2018");
}

#[test]
fn the_printed_samples_give_the_figures_of_the_files() {
    let Some(samples) = sample("kokkos-tools") else { return };
    assert_has(&kp(&samples, "report dem-kp_reader.txt"), "1.61 s: 84.1% in kernels (59374 calls)");
    let stack = kp(&samples, "report dem-space-time-stack.txt --view top-down,memory");
    assert!(stack.starts_with("578 ms: "), "{stack}");
    assert_has(rows(&stack, "Top-down")[0], "252 ms 43.6% 200 ");
    assert_has(&stack, "Process high-water mark: 179 MiB");
}

#[test]
fn the_timers_json_of_2026_is_read_even_with_what_json_forbids() {
    let json = r#"{
  "total-app-time" : 2,
  "percent-in-kernels" : -nan,
  "region-data" : [
    {
      "region-name": "C:\mesh "fine"",
      "call-count": 1,
      "total-time": 1.5,
      "kernel-type": "REGION"
    }
  ],
  "kernel-data" : [
    {
      "kernel-name": "once",
      "call-count": 4,
      "total-time": 1,
      "kernel-type": "SINGLE"
    },
    {
      "kernel-name": "dot",
      "call-count": 1,
      "total-time": 0.5,
      "kernel-type":  (ParRed)  
    }
  ]
}
"#;
    let report = report_on(json);
    assert_eq!(rows(&report, "Regions"), [r#"1.50 s 75.0% 1 1.50 s C:\mesh "fine""#]);
    assert_eq!(
        rows(&report, "Kernels"),
        ["1.00 s 50.0% 4 250 ms single once", "500 ms 25.0% 1 500 ms reduce dot"]
    );
    assert_refused(&try_on(json.replace(": 1.5", ": inf"), "report job.out"), "line 8");
}

#[test]
fn the_other_outputs_are_refused_as_what_they_are() {
    let view = View::new("Host", "x", 0x1000, 8);
    let list = "kernel_logger;memory_events;chrome_tracing;perfetto_connector";
    let run = Tool::new(list).run(three_calls().allocate(&view));
    for (suffix, cause) in [
        (".mem_events", "lists allocations"),
        (".memspace_usage", "the size of a memory space"),
        (".trace.json", "a timeline"),
        (".pftrace", "a timeline"),
    ] {
        assert_refused(&Tool::none().try_run(Exec::kp(["report"]).arg(run.file(suffix))), cause);
    }
    assert_refused(&try_on(&run.stdout, "report job.out"), "the logger's output");

    // kokkos-tools names its Chrome traces as its timer's files, and may write binary as JSON.
    let timer = Tool::new("kernel_timer").file("node-7-0.json", "[\n]\n").run(three_calls());
    fs::rename(timer.file(".dat"), timer.dir().join("node-8.json")).unwrap();
    assert_has(&kp(timer.dir(), "report ."), "(3 calls)");
}

#[test]
fn the_legend_can_be_left_out() {
    let folder = folder_of([flat_run(1, 0, &[("axpy", 3.0)])]);
    let read = |flags: &[&str]| Tool::none().dir(&folder).run(Exec::built("kp_reader").args(flags));
    let (with, without) = (read(&["."]).stdout, read(&["--no-legend", "."]).stdout);
    assert!(with.starts_with(" (Type)") && with.ends_with(&without), "{with}");
    assert!(without.starts_with("Regions: \n\n"), "{without}");
}
