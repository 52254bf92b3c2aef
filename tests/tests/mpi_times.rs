//! The times of MPI calls, on real Open MPI and real MPICH.

use std::collections::BTreeMap;
use std::fs;

use kp_profile::{Kind, NodeId};
use kp_tests::{
    Exec, Kokkos, MadeUp, Mpi, Output, Program, Recorded, Script, Tool, component, library,
    project_dir, tests_dir,
};

const STACK: &str = "space_time_stack";

fn timing(list: &str) -> Tool {
    Tool::new(list).keeping_profiles().env("KP_MPI_TIMES", "1")
}

fn messages(mpi: Mpi) -> Program {
    Program::new("messages", Kokkos::V45Serial).mpi(mpi)
}

fn two_ranks(mpi: Mpi, mode: &str) -> Exec {
    mpi.launch(2, messages(mpi)).arg(mode)
}

fn rank(output: &Output, rank: u32) -> Recorded {
    let mut all = output.all_recorded(STACK).into_iter();
    all.find(|it| it.process.rank == Some(rank)).unwrap_or_else(|| panic!("{output}"))
}

#[track_caller]
fn assert_as_measured(output: &Output, number: u32, path: &str, name: &str) -> f64 {
    let ours = rank(output, number).stats(path).seconds;
    let own = output.measured(&format!("{name}_{number}")).as_secs_f64();
    assert!((0.95..=1.001).contains(&(ours / own)), "{path}: {ours} s\n{output}");
    ours
}

/// On one line, as prose is wrapped.
fn kp(folder: &std::path::Path, arguments: &[&str]) -> String {
    let text = Tool::none().run(Exec::kp(arguments).arg(folder)).stdout;
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plain_run_times_a_wait_and_names_the_rank_and_the_kernel() {
    for mpi in Mpi::ALL {
        let output =
            Tool::none().run(Exec::kp(["run", "-o", ".", "--"]).then(two_ranks(mpi, "wait")));
        let waited = assert_as_measured(&output, 0, "step[region]/MPI_Allreduce[mpi]", "wait");
        assert!((1.9..2.1).contains(&waited), "{output}");
        assert!((output.stdout.clone() + &output.stderr).contains("\nMPI calls"), "{output}");

        let first = rank(&output, 0);
        let has_source = |path| first.tree.source(first.id(path)).is_some();
        assert!(has_source("step[region]") && !has_source("step[region]/MPI_Allreduce[mpi]"));

        let findings = kp(output.dir(), &["report", "--view", "findings"]);
        let parts = ["Waiting for rank 1:", "at MPI_Allreduce in \"step\"", "\"work\""];
        assert!(parts.iter().all(|part| findings.contains(part)), "{findings}");
        let ranks = kp(output.dir(), &["report", "--view", "ranks"]);
        assert!(ranks.contains("rank 1: the others wait for it"), "{ranks}");
        assert!(kp(output.dir(), &["export"]).contains("MPI_Allreduce,mpi,2,"));
        assert!(kp(output.dir(), &["export", "-f", "folded"]).contains("step;MPI_Allreduce"));
        kp(output.dir(), &["report", "--html", output.dir().join("page.html").to_str().unwrap()]);
        assert!(output.text("page.html").contains("Ranks by their time in MPI"));
    }
}

#[test]
fn large_exchanges_are_timed_and_classic_reports_leave_them_with_their_region() {
    for mpi in Mpi::ALL {
        let tool = timing("space_time_stack;kernel_timer").env("KP_MPI", "1");
        let output = tool.run(two_ranks(mpi, "exchange"));
        for number in 0..2 {
            let path = "halo[region]/MPI_Sendrecv[mpi]";
            assert_as_measured(&output, number, path, "exchange");
            let mut calls = rank(&output, number).calls();
            calls.retain(|path, _| path.contains("[mpi]"));
            assert_eq!(calls, [(path.into(), 20)].into(), "our own merge is not counted");
        }
        for classic in [output.stdout.clone(), kp(output.dir(), &["report", "--classic"])] {
            assert_eq!(classic.matches("halo [region]").count(), 2, "{classic}");
            assert!(!classic.contains("MPI_"), "{classic}");
        }
    }
}

#[test]
fn another_pmpi_tool_sees_every_call_too() {
    for mpi in Mpi::ALL {
        let other = mpi.library("programs/pmpi_tool.c", "libpmpi_tool.so");
        let preloaded = Exec::new("env").arg(format!("LD_PRELOAD={}", other.display()));
        let output =
            timing(STACK).run(mpi.launch(2, preloaded.then(messages(mpi))).arg("exchange"));
        assert_eq!(output.stdout.matches("the other tool saw 20 exchanges").count(), 2, "{output}");
        let calls = rank(&output, 0).calls();
        assert_eq!(calls["halo[region]/MPI_Sendrecv[mpi]"], 20);
        assert_eq!(calls.keys().filter(|path| path.contains("[mpi]")).count(), 1, "{calls:?}");
    }
}

#[test]
fn python_may_load_mpi_privately_before_or_after_kokkos() {
    let links = component("mpi4py");
    for (mpi, abi) in [(Mpi::OpenMpi, "openmpi"), (Mpi::Mpich, "mpich")] {
        for order in ["mpi-first", "kokkos-first"] {
            let python = Exec::python("peclet-dem").arg(tests_dir().join("apps/messages.py"));
            let tool = timing(STACK).env("MPI4PY_MPIABI", abi).env("LD_LIBRARY_PATH", &links);
            let output = tool.run(mpi.launch(2, python.arg(order)));
            assert!(assert_as_measured(&output, 0, "MPI_Bcast[mpi]", "wait") > 0.8, "{output}");
            let saw_start = rank(&output, 0).calls().contains_key("MPI_Init_thread[mpi]");
            assert_eq!(saw_start, order == "kokkos-first");
        }
    }
}

#[test]
fn errors_and_exceptions_reach_the_program_unchanged() {
    for mpi in Mpi::ALL {
        let alone = Tool::none().run(two_ranks(mpi, "errors")).stdout;
        assert!(alone.lines().count() == 4 && !alone.contains("class 0"), "{alone}");
        let output = timing(STACK).env("KP_PRINT", "0").run(two_ranks(mpi, "errors"));
        assert!(output.stdout == alone && !output.stderr.contains("warning"), "{output}");
        let calls = rank(&output, 0).calls();
        assert_eq!((calls["MPI_Ssend[mpi]"], calls["after[region]/MPI_Barrier[mpi]"]), (2, 1));
    }
}

#[test]
fn mpi_may_start_after_kokkos_call_it_back_and_finalize_it() {
    for mpi in Mpi::ALL {
        let output = timing(STACK).run(two_ranks(mpi, "inside"));
        assert!(!output.stderr.contains("warning"), "{output}");
        let calls = rank(&output, 0).calls();
        for path in
            ["MPI_Init[mpi]", "MPI_Allreduce[mpi]", "add[region]/sum[for]", "MPI_Finalize[mpi]"]
        {
            assert_eq!(calls.get(path), Some(&1), "{calls:?}");
        }
    }
}

#[test]
fn the_calls_that_a_real_solvers_libraries_make_are_seen_on_each_rank() {
    let output = timing(STACK).run(Mpi::OpenMpi.launch(2, Program::belos()));
    let reductions = [0, 1].map(|number| {
        let calls = rank(&output, number).calls().into_iter();
        calls.filter(|it| it.0.ends_with("MPI_Allreduce[mpi]")).map(|it| it.1).sum::<u64>()
    });
    assert!(reductions[0] > 20 && reductions[0] == reductions[1], "{reductions:?}");
}

#[test]
fn they_are_off_unless_asked_for_and_a_missing_library_costs_one_line() {
    let output = Tool::new(STACK).run(two_ranks(Mpi::OpenMpi, "exchange"));
    assert!(rank(&output, 0).tree.iter().all(|(_, node)| node.kind != Kind::Mpi));
    assert!(kp(output.dir(), &["report", "--view", "mpi"]).contains("KP_MPI_TIMES=1"));

    let folder = tempfile::tempdir().unwrap();
    let alone = folder.path().join("libkp_space_time_stack.so");
    fs::copy(library(STACK), &alone).unwrap();
    let output = timing(alone.to_str().unwrap()).run(Script::new().kernel("k"));
    output.assert_one_message(&["no MPI times", "libkp_mpi_times.so"]);
    output.recorded(STACK).assert_calls(&[("k[for]", 1)]);
}

/// Too few would hand MPI a wrong argument.
#[test]
fn each_function_has_as_many_arguments_as_in_mpichs_header() {
    let header = Exec::new(Mpi::Mpich.program("mpicc")).args([
        "-E",
        "-P",
        "-xc",
        "-includempi.h",
        "/dev/null",
    ]);
    let header = Tool::none().run(header).stdout;
    let declaration = |text: &str| {
        let (name, rest) = text.trim().strip_prefix("int MPI_")?.split_once('(')?;
        let list = rest.split(')').next()?;
        Some((name.to_owned(), if list == "void" { 0 } else { list.split(',').count() }))
    };
    let declared: BTreeMap<_, _> = header.split(';').filter_map(declaration).collect();
    let source = fs::read_to_string(project_dir().join("mpi-times/src/calls.rs")).unwrap();
    let entries = source.split([' ', '\n', ';']).filter_map(|word| word.split_once('/'));
    let entries: Vec<_> =
        entries.filter_map(|(name, count)| Some((name, count.parse().ok()?))).collect();
    assert!(entries.len() > 150);
    for (name, count) in entries {
        assert_eq!(declared.get(name), Some(&count), "{name}");
        assert!(declared.get(&format!("{name}_c")).is_none_or(|large| *large == count), "{name}");
    }
}

/// `times` gives a rank's seconds in two kernels, in host code and in MPI.
fn report_on(ranks: u32, times: impl Fn(u32) -> [f64; 4]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..ranks {
        let all @ [force, others, _, mpi] = times(number);
        let mut profile = MadeUp::rank(number, all.iter().sum());
        let step = profile.add(NodeId::ROOT, Kind::Region, "step", 1, all.iter().sum());
        profile.add(step, Kind::For, "force", 1, force);
        for name in ["a", "b", "c"] {
            profile.add(step, Kind::For, name, 1, others / 3.0);
        }
        profile.add(step, Kind::Mpi, "MPI_Wait", 1, mpi);
        profile.write(folder.path());
    }
    kp(folder.path(), &["report", "--view", "ranks,findings"])
}

#[test]
fn the_finding_names_only_a_cause_that_the_figures_show() {
    let usual = [2.0, 3.0, 1.0, 4.0];
    let with = |late: [f64; 4]| report_on(20, |number| if number == 13 { late } else { usual });
    let report = with([5.0, 3.0, 1.0, 1.0]);
    let finding = "Waiting for rank 13: it spends 1.00 s in MPI and the others 4.00 s on average, above \
        all at MPI_Wait in \"step\". \"force\" takes 5.00 s there, against 2.00 s.";
    assert!(report.contains(finding) && !report.contains("Imbalance:"), "{report}");
    assert!(report.contains("The ranks with the least and the most time in MPI"), "{report}");
    assert!(with([2.0, 6.0, 1.0, 1.0]).contains("Kernels take 8.00 s there, against 5.00 s"));
    assert!(with([2.0, 3.0, 4.0, 1.0]).contains("Kernels do not explain most of it"));
    // All spend long in MPI; and one has only started late.
    for report in [with(usual), with([2.0, 3.0, 1.0, 1.0])] {
        assert!(!report.contains("Waiting for") && !report.contains("wait for it"), "{report}");
    }
}
