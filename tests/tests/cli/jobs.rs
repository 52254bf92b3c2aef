//! `kp run` with MPI, on either side of the launcher.

use kp_tests::{Kokkos, Mpi, Program, Script};

use super::*;

fn basic(mpi: Mpi) -> Program {
    Program::new("basic", Kokkos::V45Serial).mpi(mpi)
}

/// Runs `special` as a shell command on rank 2, and `others` on the other ranks.
fn but_for_rank_2(special: &str, others: impl Into<Exec>) -> Exec {
    let line = format!(
        "if [ \"$OMPI_COMM_WORLD_RANK$PMI_RANK\" = 2 ]; then {special}; else exec \"$@\"; fi"
    );
    shell(&line).then(others)
}

#[test]
fn either_order_gives_one_merged_report_run_after_run() {
    for mpi in Mpi::ALL {
        let folder = TempDir::new().unwrap();
        let outside = kp_run("-o out", mpi.launch(4, basic(mpi)));
        let inside = mpi.launch(4, kp_run("-o out", basic(mpi)));
        for command in [&outside, &inside, &inside] {
            let output = Tool::none().dir(&folder).run(command);
            assert_one_report(&output, " on 4 ranks");
            assert_has(&squeezed(&output.stdout), "min max imbalance slowest");
        }
        assert_refused(&try_kp(&folder, "report out"), "3 different runs");
        assert_eq!(calls(&kp(&folder, "report out --run 2 --view flat"), "axpy"), 3);
    }
}

#[test]
fn two_runs_within_one_launch_stay_apart() {
    let twice = shell("kp run -- \"$@\"; kp run -- \"$@\"").then(Script::new().kernel("axpy"));
    let output = Tool::none().run(Mpi::Mpich.launch(3, twice));
    assert_eq!(output.stdout.matches("(1 call a rank)").count(), 2, "{output}");
}

#[test]
fn a_rank_with_no_kokkos_holds_nobody_up() {
    for mpi in Mpi::ALL {
        let command = kp_run("", but_for_rank_2("true", Script::new().kernel("axpy")));
        let output = Tool::none().run(mpi.launch(4, command));
        assert_one_report(&output, "INCOMPLETE: of the job's 4 ranks, these are only 0-1, 3.");
        let nobody = Tool::none().run(mpi.launch(4, kp_run("", Exec::new("true"))));
        assert_eq!(nobody.stderr.matches("no Kokkos program loaded").count(), 1, "{nobody}");
    }
}

#[test]
fn a_rank_that_dies_prints_the_snapshots_of_the_others() {
    for mpi in Mpi::ALL {
        let dies = "until [ $(ls | grep -c kprof) = 3 ]; do sleep 0.05; done; kill -KILL $$";
        let command = kp_run("-o .", but_for_rank_2(dies, Script::new().kernel("axpy").hang()));
        let output = Tool::none().env("KP_SNAPSHOT_SECONDS", "0.1").try_run(mpi.launch(4, command));
        assert!(!output.status.success(), "{output}");
        assert_one_report(&output, "PARTIAL: 3 of 3 ranks");
    }
}

#[test]
fn ranks_that_all_fail_still_get_one_report() {
    for mpi in Mpi::ALL {
        let output =
            Tool::none().try_run(mpi.launch(4, kp_run("", Script::new().kernel("axpy").exit(3))));
        assert!(!output.status.success(), "{output}");
        assert_one_report(&output, " on 4 ranks");
    }
}
