//! Four ranks of real Open MPI and real MPICH, with the same libraries.

use kp_profile::{Summary, Views};
use kp_tests::{CSource, Exec, Kokkos, Mpi, Output, Program, Script, Tool, cluster, component};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";

fn ranks(mpi: Mpi) -> Exec {
    mpi.launch(4, Program::new("ranks", Kokkos::V45Serial).mpi(mpi))
}

fn merged(output: &Output, tool: &str) -> Summary {
    let mut sum = Summary::default();
    output
        .all_recorded(tool)
        .into_iter()
        .for_each(|rank| sum.merge(Summary::new(rank.0, Views::FLAT)));
    sum
}

#[test]
fn by_default_each_rank_writes_its_profile_and_only_the_first_prints() {
    for mpi in Mpi::ALL {
        let output = Tool::new(STACK).run(ranks(mpi));
        let mut places: Vec<_> =
            output.all_recorded(STACK).iter().map(|r| (r.process.rank, r.process.ranks)).collect();
        places.sort();
        assert_eq!(places, [0, 1, 2, 3].map(|rank| (Some(rank), Some(4))), "{mpi:?}");
        assert_eq!(output.stdout.matches("BEGIN KOKKOS").count(), 1, "{output}");
        assert_eq!(output.stderr.matches("KokkosP: kp 0.").count(), 1, "{output}");
        assert_eq!(output.stderr.matches("kp report").count(), 1, "{output}");
        assert!(
            output.stderr.contains("rank 2: warning") && output.stderr.contains("\"left open\""),
            "{output}"
        );

        let sum = merged(&output, STACK);
        let row =
            |name| sum.flat.tree.iter().find(|(_, node)| &sum.names[node.name] == name).unwrap();
        let spread = sum.flat.spread(row("common").0);
        assert_eq!((row("common").1.stats.calls, spread.max_rank, spread.min(4)), (3, 2, 0.0));
        assert_eq!(
            ["only on 1", "left open"].map(|name| sum.flat.spread(row(name).0).max_rank),
            [1, 2]
        );
    }
}

#[test]
fn with_kp_mpi_the_job_prints_one_merged_report() {
    for mpi in Mpi::ALL {
        let tool =
            Tool::new("space_time_stack;kernel_timer").env("KP_MPI", "1").env("KP_THRESHOLD", "0");
        let output = tool.run(ranks(mpi));
        for once in [
            "BEGIN KOKKOS",
            "Summary:",
            "- only on 1\n",
            "- left open\n",
            "MAX MEMORY ALLOCATED: 1024.0 kB\nMPI RANK WITH MAX MEMORY: 1\n",
            " kB\n  Max: ",
        ] {
            assert_eq!(output.stdout.matches(once).count(), 1, "{mpi:?}: {once}\n{output}");
        }
        // One rank of four has all of this kernel's time.
        assert!(output.stdout.contains("300.0% ------ 1 only on 1 [for]"), "{output}");
        assert_eq!((output.files(".dat").len(), merged(&output, TIMER).kernel_calls()), (4, 4));
        assert!(!output.stderr.contains("kp report"), "{output}");
    }
}

#[test]
fn without_a_running_mpi_each_rank_keeps_its_output_and_one_line_says_why() {
    for mpi in Mpi::ALL {
        for (mode, why) in
            [("mpi-first", "finalized MPI before Kokkos"), ("no-mpi", "never started MPI")]
        {
            let output =
                Tool::new("kernel_timer;hwm_mpi").env("KP_MPI", "1").run(ranks(mpi).arg(mode));
            assert_eq!(output.stderr.matches(why).count(), 1, "{output}");
            assert_eq!((output.files(".dat").len(), output.all_recorded(TIMER).len()), (4, 4));
            assert_eq!(output.stdout.matches("High water mark").count(), 4, "{output}");
        }
    }
    let serial = Tool::new(TIMER).env("KP_MPI", "1").run(Script::new().kernel("k"));
    serial.assert_one_message(&["the program has no MPI"]);
    assert!(serial.stdout.contains("- k\n"), "{serial}");
}

#[test]
fn hwm_mpi_prints_the_spread_once() {
    for mpi in Mpi::ALL {
        let output = Tool::new("hwm_mpi").run(ranks(mpi));
        let kb = merged(&output, "hwm_mpi").high_water_kb;
        let (max, min, mean) = (kb.max, kb.min(4), kb.mean(4).floor());
        let lines = format!(
            "KokkosP: High water mark memory consumption: {max} kB\n  Max: {max}, Min: {min}, Ave: {mean} kB\n"
        );
        assert_eq!(output.stdout, lines);
    }
}

#[test]
fn a_real_solver_on_kokkos_3_is_merged_over_three_ranks() {
    let output = Tool::new(TIMER).env("KP_MPI", "1").run(Mpi::OpenMpi.launch(3, Program::belos()));
    let calls = merged(&output, TIMER).kernel_calls();
    let total =
        output.stdout.lines().find_map(|line| line.strip_prefix("Total Calls to Kokkos Kernels:"));
    assert!(calls > 100 && total.unwrap().trim() == calls.to_string(), "{output}");
}

#[test]
fn the_standard_abi_of_mpi_5_is_merged_also_behind_a_profilers_wrapper() {
    let prefix = component("mpi-5").join("mpich/prefix").display().to_string();
    let flags = format!(
        "-DMPI_ABI -isystem{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib -lmpi_abi"
    );
    let program = flags.split(' ').fold(Program::new("ranks", Kokkos::V45Serial), Program::flag);
    let wrapper = CSource::new("programs/pmpi_wrapper.c").library("libwrapper.so");
    for preloaded in [String::new(), wrapper.display().to_string()] {
        let rank = Exec::new("env").arg(format!("LD_PRELOAD={preloaded}")).then(&program);
        let output =
            Tool::new(STACK).env("KP_MPI", "1").run(cluster::isolated(Mpi::Mpich.launch(4, rank)));
        assert!(output.stdout.contains("MPI RANK WITH MAX MEMORY: 1"), "{output}");
        assert_eq!(output.stderr.contains("wrapped send"), !preloaded.is_empty(), "{output}");
    }
}
