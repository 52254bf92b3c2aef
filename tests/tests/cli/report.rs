//! What `kp report` shows.

use kp_profile::{Stats, copy};
use kp_tests::{Kokkos, Program, Script, View};

use super::*;

/// `step { solve { dot }, axpy, a copy, a fence }`, `axpy` and a section. `scale` stretches `dot`.
fn solver(rank: u32, scale: f64) -> MadeUp {
    let mut run = MadeUp::rank(rank, 20.0);
    let step = run.add(NodeId::ROOT, Kind::Region, "step", 2, 7.0 + 2.0 * scale);
    let solve = run.add(step, Kind::Region, "solve", 2, 1.0 + 2.0 * scale);
    run.add(solve, Kind::Reduce, "dot", 80, 2.0 * scale);
    run.add(step, Kind::For, "axpy", 4, 3.0);
    let upload = run.add(step, Kind::Copy, &copy::name("x", "x_mirror", "Host", "Cuda"), 2, 2.0);
    run.0.tree[upload].stats.add(&Stats { bytes: 8 << 30, ..Stats::default() });
    run.add(step, Kind::Fence, "wait", 5, 0.5);
    run.add(NodeId::ROOT, Kind::For, "axpy", 1, 2.0);
    run.add(NodeId::ROOT, Kind::Section, "io", 3, 6.0);
    run
}

#[test]
fn the_overview_is_short_and_says_where_the_time_goes() {
    let expected = "\
./app
20.0 s: 35.0% in kernels (85 calls), 10.0% in copies, 55.0% elsewhere

Kernels
    time  share  calls  per call    kind  name
  5.00 s  25.0%      5    1.00 s     for  axpy
  2.00 s  10.0%     80   25.0 ms  reduce  dot

Regions
    time  share  calls    self  name
  9.00 s  45.0%      2  1.00 s  step
  3.00 s  15.0%      2  1.00 s    solve

Sections
    time  share  calls  per call  name
  6.00 s  30.0%      3    2.00 s  io

Copies by spaces
    time  share  calls    volume   bandwidth  name
  2.00 s  10.0%      2  8.00 GiB  4.00 GiB/s  Host -> Cuda

The program's fences
    time  share  calls  per call  name
  500 ms   2.5%      5    100 ms  wait
";
    assert_eq!(try_kp(folder_of([solver(0, 1.0)]), "report .").stdout, expected);
}

fn names(report: &str, title: &str) -> Vec<String> {
    rows(report, title).iter().map(|row| row.rsplit(' ').next().unwrap().into()).collect()
}

#[test]
fn trees_run_from_the_top_and_from_the_bottom() {
    let folder = folder_of([solver(0, 1.0)]);
    let report = kp(&folder, "report . --view top-down,bottom-up");
    assert_eq!(
        names(&report, "Top-down"),
        ["step", "axpy", "solve", "dot", "(Host->Cuda)", "axpy"]
    );
    assert_eq!(
        rows(&report, "Bottom-up")[..2],
        ["5.00 s 25.0% 5 1.00 s for axpy", "3.00 s 15.0% 4 750 ms region step"]
    );
    let tree =
        |flags| names(&kp(&folder, &format!("report . --view top-down {flags}")), "Top-down");
    assert_eq!(tree("--filter dot"), ["step", "solve", "dot"]);
    assert_eq!(tree("--threshold 12%"), ["step", "axpy", "solve"]);
    assert_eq!(tree("--top 1"), ["step", "more"]);
}

#[test]
fn rows_can_be_sorted_cut_and_filtered() {
    let folder = folder_of([flat_run(1, 0, &[("b<int>(x[", 3.0), ("c", 2.0), ("a", 1.0)])]);
    let kernels = |flags| names(&kp(&folder, &format!("report . --view flat {flags}")), "Kernels");
    assert_eq!(kernels("--sort NAME"), ["a", "b<int>(x[", "c"]);
    assert_eq!(kernels("--filter ^[ac]$"), ["c", "a"]);
    assert_eq!(kernels("--filter (x["), ["b<int>(x["]);
    assert_eq!(rows(&kp(&folder, "report . --top 1"), "Kernels")[1], "... and 2 more");
    assert_has(
        &kp(&folder, "report . --view flat --filter z"),
        "no kernels or regions to match the filter",
    );
    assert_refused(&try_kp(&folder, "report . --sort speed"), "the keys are time, calls");
    let by_calls = kp(folder_of([solver(0, 1.0)]), "report . --sort calls");
    assert_eq!(names(&by_calls, "Kernels"), ["dot", "axpy"]);
}

#[test]
fn ranks_give_mean_minimum_maximum_imbalance_and_the_slowest() {
    let folder = folder_of([solver(0, 1.0), solver(1, 4.0), solver(2, 1.0)]);
    let report = kp(&folder, "report .");
    assert_eq!(
        rows(&report, "Kernels")[1],
        "4.00 s 20.0% 80 50.0 ms 2.00 s 8.00 s 100% 1 reduce dot"
    );
    assert_has(&report, "Imbalance: \"dot\" takes 8.00 s on rank 1 and 4.00 s on average.");
    let late = kp(&folder, "report . --view ranks");
    assert_eq!(names(&late, "By time that the slowest rank adds").last().unwrap(), "axpy");
}

#[test]
fn counters_are_columns_also_when_another_tool_of_the_chain_took_them() {
    let mut counted = solver(0, 1.0);
    counted.0.process.tool = "papi_connector".into();
    let ids: Vec<_> = counted.0.tree.iter().map(|(id, node)| (id, node.stats.calls)).collect();
    for (id, calls) in ids {
        counted.0.tree.add_to_counter("PAPI_TOT_CYC", id, calls as f64 * 1e6);
    }
    let folder = folder_of([counted]);
    std::fs::rename(folder.path().join("made-up-0.kprof"), folder.path().join("papi.kprof"))
        .unwrap();
    solver(0, 1.0).write(folder.path());
    let report = kp(&folder, "report . --sort papi_tot_cyc");
    assert_has(&report, "per call PAPI_TOT_CYC kind name");
    let expected =
        ["2.00 s 10.0% 80 25.0 ms 80.0 M reduce dot", "5.00 s 25.0% 5 1.00 s 5.00 M for axpy"];
    assert_eq!(rows(&report, "Kernels"), expected);
}

#[test]
fn memory_has_peaks_holders_regions_and_what_was_never_freed() {
    let [field, scratch] = [("field", 1), ("scratch", 3)]
        .map(|(name, mib)| View::new("HIP", name, mib << 30, mib << 20));
    let script = Script::new()
        .region("setup", |s| s.allocate(&field))
        .region("solve", |s| s.allocate(&scratch).deallocate(&scratch));
    let run = Tool::none().run(kp_run("-o .", script));
    let report = kp(run.dir(), "report . --view memory");
    let holders =
        ["3.00 MiB 75.0% 1 do_allocate solve/scratch", "1.00 MiB 25.0% 1 do_allocate setup/field"];
    assert_eq!(rows(&report, "HIP memory at its peak of 4.00 MiB"), holders);
    assert_eq!(rows(&report, "Peak of HIP"), ["4.00 MiB 100.0% solve", "1.00 MiB 25.0% setup"]);
    assert_eq!(rows(&report, "Never freed"), ["1.00 MiB 1 HIP do_allocate setup/field"]);
    assert_has(&report, "Process high-water mark: ");
}

#[test]
fn classic_is_what_the_tool_printed_at_finalize() {
    for tool in ["space_time_stack", "kernel_timer", "hwm"] {
        let program = Program::new("basic", Kokkos::V45Serial);
        let run = Tool::new(tool).env("KP_OUTPUT_DIR", ".").run(program);
        let is_report =
            |line: &&str| !line.starts_with("dot = ") && !line.contains("timing written to");
        let printed: String = run.stdout.split_inclusive('\n').filter(is_report).collect();
        assert_eq!(try_kp(run.dir(), "report . --classic").stdout, printed, "{tool}");
    }
}

#[test]
fn a_real_applications_report_fits_the_terminal_and_keeps_its_names_apart() {
    let run = Tool::none().run(kp_run("-o .", Exec::dem(200, 120)));
    assert_has(&run.stdout, "Allocation in a loop");
    for width in [60, 80, 132] {
        let report =
            try_kp(run.dir(), &format!("report . --view flat,memory --width {width}")).stdout;
        assert!(
            report.lines().all(|line| line.len() <= width || !line.starts_with("  ")),
            "{report}"
        );
        let kernels = report.split("\n\n").find(|table| table.starts_with("Kernels")).unwrap();
        let start = kernels.lines().nth(1).unwrap().find("name").unwrap();
        let names: Vec<_> = kernels.lines().skip(2).map(|row| &row[start..]).collect();
        assert!(names.len() > 100);
        assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), names.len());
    }
}

#[test]
fn a_label_stays_on_its_line_and_cannot_drive_the_terminal() {
    let label = "evil\n\x1b[2J\u{202e}";
    let view = View::new(label, label, 0x1000, 8);
    let script =
        Script::new().region(label, |s| s.allocate(&view).spin_kernel(label, 2_000).fence(label));
    let run = Tool::none().run(kp_run("-o .", script.copy(&view, &view, |s| s)));
    for arguments in ["report . --view all --width 0", "diff . .", "top ."] {
        let text = try_kp(run.dir(), arguments).assert_ok().stdout + &run.stdout;
        assert!(!text.contains(['\x1b', '\u{202e}']) && !text.contains("evil\n"), "{text}");
        assert_has(&text, "evil\\n\\u{1b}[2J\\u{202e}");
    }
}

#[test]
fn the_overview_starts_with_findings_fits_a_screen_and_has_colour_only_on_a_terminal() {
    let output = Tool::none().run(kp_run("-o .", Exec::dem(2000, 120)));
    let titles: Vec<_> = output.stdout.split("\n\n").filter_map(|it| it.lines().next()).collect();
    let place = |title| titles.iter().position(|it| *it == title).expect(title);
    assert!(
        place("Findings") < place("Kernels") && output.stdout.lines().count() <= 54,
        "{output}"
    );
    assert_lacks(&output.stdout, "\x1b");
    let on_terminal = |settings: &str| {
        let line = format!("TERM=xterm {settings} script -qec 'kp report . --width 100' /dev/null");
        Tool::none().dir(output.dir()).run(shell(&line)).stdout
    };
    let coloured = on_terminal("NO_COLOR=");
    assert!(coloured.contains("\x1b[1mKernels\x1b[0m") && coloured.contains('█'), "{coloured}");
    assert_lacks(&on_terminal("NO_COLOR=1"), "\x1b");
}
