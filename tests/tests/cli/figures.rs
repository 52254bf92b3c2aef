//! A report says no more than Kokkos told.

use kp_profile::{Ending, copy};
use kp_tests::{Device, Kokkos, Program, Script, View};

use super::*;

/// The volume and the bandwidth in the row that ends with `name`.
#[track_caller]
fn moved(report: &str, title: &str, name: &str) -> String {
    let row = rows(report, title).into_iter().find_map(|row| row.strip_suffix(name));
    let row = row.unwrap_or_else(|| panic!("no {name} in:\n{report}"));
    let row = if title.starts_with("Copies by") {
        row
    } else {
        row.trim_end().rsplit_once(' ').unwrap().0
    };
    row.trim_end().splitn(5, ' ').last().unwrap().into()
}

#[test]
fn only_a_copy_of_one_block_has_an_exact_volume_and_a_bandwidth() {
    for kokkos in [Kokkos::V34, Kokkos::V45OpenMp] {
        let run = Tool::none().run(kp_run("-o .", Program::new("copies", kokkos)));
        let report = kp(run.dir(), "report . --view copies");
        let of = |name| moved(&report, "Copies\n", name);
        let whole = of(r#""whole"="a" (Host->Host)"#);
        assert!(whole.starts_with("7.81 KiB ") && whole.ends_with("/s"), "{report}");
        assert_eq!(of(r#""zeroed"="Scalar" (fill->Host)"#), "- -");
        assert_eq!(of(r#""filled"="(none)" (fill->Host)"#), "- -");
        assert_eq!(of(r#""a"="a" (itself->Host)"#), "- -");
        let column = of(r#""column"="matrix" (Host->Host)"#);
        assert!(column.starts_with("at most 7") && column.ends_with(" KiB -"), "{report}");
        assert_eq!(of(r#""square"="square" (Host->Host)"#), "at most 16 B -");
        assert_eq!(moved(&report, "Copies by", "Host, filled with a value"), "- -");
        assert_eq!(moved(&report, "Copies by", "Host, onto itself"), "- -");

        let csv = try_kp(run.dir(), "export .").assert_ok().stdout;
        let records = csv::Reader::from_reader(csv.as_bytes()).into_records();
        let bytes = records.filter_map(|record| record.unwrap()[9].parse::<u64>().ok());
        assert_eq!(bytes.collect::<Vec<_>>(), [8000]);
        let classic = kp(run.dir(), "report . --classic --threshold 0");
        assert_has(&classic, r#""zeroed"="Scalar" (fill->HOST) [copy]"#);
    }
}

#[test]
fn a_view_that_is_labelled_like_a_value_is_no_fill() {
    let program = Exec::from(Program::new("copies", Kokkos::V45Serial)).arg("namesake");
    let report = kp(Tool::none().run(kp_run("-o .", program)).dir(), "report . --view copies");
    assert_has(&moved(&report, "Copies\n", r#""from view"="Scalar" (Host->Host)"#), "7.81 KiB");
    assert_has(&report, r#""filled"="(none)" (fill->Host)"#);
}

#[test]
fn a_tool_that_sees_no_kernels_states_a_bound_within_one_space() {
    let program = || Program::new("copies", Kokkos::V45Serial);
    let usage = Tool::new("memory_usage").run(program()).text(".memspace_usage");
    let copied: Vec<_> = usage.lines().filter(|line| line.starts_with("# Copied")).collect();
    assert_eq!(copied, ["# Copied(MB) Host -> Host: 0.1 at most"]);

    let run = Tool::none().env("KP_INCLUDE", "none").run(kp_run("-o .", program()));
    let report = kp(run.dir(), "report . --view copies");
    assert_has(&moved(&report, "Copies\n", r#""column"="matrix" (Host->Host)"#), "at most");
}

#[test]
fn filling_a_device_view_is_no_transfer_and_gets_no_advice_to_copy_less() {
    let field = View::new("Cuda", "field", 0x1000, 1 << 30);
    let value = View::new("Host", "Scalar", 0x10, 8);
    let fill = |s: Script| s.copy(&field, &value, |s| s.spin("fill", 100));
    let run =
        Tool::none().run(kp_run("-o .", Script::new().device(Device::CUDA).repeat(125, fill)));
    assert_eq!(moved(&squeezed(&run.stdout), "Copies by", "Cuda, filled with a value"), "- -");
    assert_lacks(&run.stdout, "Host -> Cuda");
    assert_lacks(&run.stdout, "Repeated copies");
}

#[test]
fn a_copy_to_a_device_has_a_bandwidth_only_if_it_was_waited_for() {
    let [to, from] = [("Cuda", 0x1000), ("Host", 0x2000)]
        .map(|(space, address)| View::new(space, "x", address, 1 << 30));
    let upload = Script::new().device(Device::CUDA).copy(&to, &from, |s| s.spin("launch", 10));
    let row = |tool: Tool| {
        let report = kp(tool.keeping_profiles().run(&upload).dir(), "report . --view copies");
        moved(&report, "Copies by", "Host -> Cuda")
    };
    let stack = || Tool::new("space_time_stack");
    assert!(row(stack()).ends_with("/s"));
    assert_eq!(row(stack().env("KOKKOS_TOOLS_GLOBALFENCES", "0")), "1.00 GiB -");
}

#[test]
fn an_older_profile_gets_the_same_care_as_far_as_its_names_tell() {
    let mut run = MadeUp::rank(0, 10.0);
    for [to, from, space] in [["x", "Scalar", "Cuda"], ["a", "a", "Host"]] {
        let id = run.add(NodeId::ROOT, Kind::Copy, &copy::name(to, from, "Host", space), 500, 2.0);
        run.0.tree[id].stats.bytes = 1 << 30;
    }
    let report = kp(folder_of([run]), "report .");
    assert_eq!(moved(&report, "Copies by", "Cuda, filled with a value"), "- -");
    assert_eq!(moved(&report, "Copies by", "Host -> Host"), "at most 1.00 GiB -");
    assert_lacks(&report, "Findings");
}

#[test]
fn an_unlabelled_reduction_is_known_by_its_functor_or_function() {
    let run = Tool::none()
        .env("KP_LINES", "0")
        .run(kp_run("-o .", Program::new("copies", Kokkos::V45Serial)));
    let report = kp(run.dir(), "report . --view flat --filter App:: --sort name --width 80");
    let names = rows(&report, "Kernels").into_iter().filter_map(|row| row.split_once(" reduce "));
    let mut names: Vec<_> = names.map(|(_, name)| name).collect();
    names.sort_unstable();
    assert_eq!(names[0], "App::Norm");
    assert!(names[1].starts_with("App::moments(") && names[1].contains("lambda"), "{report}");
}

#[test]
fn ranks_have_one_base_and_each_figure_says_what_it_is() {
    let rank = |rank| flat_run(1, rank, &[("flux", if rank == 2 { 5.0 } else { 1.0 })]);
    let mut ranks: Vec<_> = (0..4).map(rank).collect();
    ranks[0].add(NodeId::ROOT, Kind::For, "rare", 1, 0.0);
    let folder = folder_of(ranks);
    let report = kp(&folder, "report .");
    let headline = "3.00 s on 4 ranks (mean; slowest 6.00 s, rank 2): 66.7% in kernels (10.2 calls";
    assert_has(&report, headline);
    assert_eq!(rows(&report, "Kernels")[1].split(' ').nth(3), Some("0.25"));
    assert_has(&report.replace('\n', " "), "The difference is 100% of the mean run time.");
    assert_has(&kp(&folder, "report . --classic"), "shares are of the mean, 3 seconds.");
    assert_has(&kp(&folder, "diff . ."), "6.00 s run time of the slowest rank");
}

#[test]
fn filtered_time_is_not_called_elsewhere() {
    let script = Script::new().repeat(4, |s| s.spin_kernel("axpy", 1_000));
    let run = Tool::none().env("KP_CALLS", "4-").run(kp_run("-o .", script));
    assert_has(&run.stdout, "in unlisted kernels and host code");
    assert_lacks(&run.stdout, "elsewhere");
}

#[test]
fn copies_that_hold_kernels_have_one_share() {
    let mut run = MadeUp::rank(0, 10.0);
    let fill = run.add(NodeId::ROOT, Kind::Copy, &copy::name("x", "y", "Host", "Host"), 1, 2.0);
    run.add(fill, Kind::For, "Kokkos::Impl::host_space_deepcopy_double", 1, 1.5);
    let report = kp(folder_of([run]), "report .");
    assert_has(&report, "20.0% in copies (15.0% counts as both), 80.0% elsewhere");
    assert_has(rows(&report, "Copies by")[0], "2.00 s 20.0%");
}

#[test]
fn what_was_not_recorded_is_not_said_to_be_absent() {
    let basic =
        |tool, kokkos| Tool::new(tool).keeping_profiles().run(Program::new("basic", kokkos));
    let (old, new) =
        (basic("space_time_stack", Kokkos::V34), basic("space_time_stack", Kokkos::V45Serial));
    assert_has(&kp(old.dir(), "report . --view fences"), "Kokkos does not report fences");
    assert_lacks(&kp(old.dir(), &format!("diff . {}", new.dir().display())), " fence wait");

    let timer = basic("kernel_timer", Kokkos::V45Serial);
    let report = kp(timer.dir(), "report . --view copies,fences,memory");
    assert_eq!(report.matches("(kernel_timer) records no").count(), 3, "{report}");
}

#[test]
fn what_is_live_without_finalize_is_no_leak() {
    let field = View::new("Host", "field", 0x1000, 1 << 20);
    let script = Script::new().without_finalize().allocate(&field);
    let run = Tool::new("space_time_stack").keeping_profiles().run(script);
    let report = kp(run.dir(), "report . --view memory");
    assert_eq!(rows(&report, "Live at the end"), ["1.00 MiB 1 Host field"]);
    assert_lacks(&(report + &run.stdout), "freed");

    // One rank that stops on an error is enough.
    let ranks = [Ending::Finalized, Ending::Exited].into_iter().zip(0..).map(|(ending, rank)| {
        let mut profile = MadeUp(run.recorded("space_time_stack").0);
        (profile.0.process.ending, profile.0.process.rank) = (ending, Some(rank));
        profile.0.process.id = format!("rank-{rank}");
        profile
    });
    let report = kp(folder_of(ranks), "report . --view overview,memory");
    assert_has(&report, "1 of 2 ranks exited without Kokkos::finalize");
    assert_lacks(&report, "freed");
}

#[test]
fn no_export_drives_a_terminal() {
    let folder = folder_of([flat_run(1, 0, &[("a\x1b[2J\u{9b}\r\u{202e}", 1.0)])]);
    for format in ["csv", "tree-csv", "folded", "hatchet"] {
        let text = try_kp(&folder, &format!("export . --format {format}")).assert_ok().stdout;
        assert!(
            text.is_ascii() && !text.contains(['\x1b', '\r']) && text.contains("[2J"),
            "{text}"
        );
    }
}

#[test]
fn a_folded_region_is_exported_with_no_own_time() {
    let mut run = MadeUp::rank(0, 2.0);
    run.add(NodeId::ROOT, Kind::Folded, "step 9001", 1, 1.0);
    assert_has(&kp(folder_of([run]), "export ."), "step 9001,region,1,1,,50,");
}
