//! Open MPI on two nodes, whose second daemon starts with the environment of a fresh login.

use kp_tests::cluster::{isolated, mpirun_on_both_nodes};
use kp_tests::{Kokkos, Mpi, Program, component};

use super::*;

fn basic() -> Program {
    Program::new("basic", Kokkos::V45Serial).mpi(Mpi::OpenMpi)
}

/// The ranks print their host and these words, and then run `basic`.
fn printing(words: &str) -> Exec {
    shell(&format!("echo \"$(hostname) {words}\"; exec \"$@\"")).then(basic())
}

#[test]
fn our_settings_reach_the_other_node_beside_the_users_own_and_nothing_else_does() {
    let tool = Tool::none().env("OWN", "own").env("CUDA_VISIBLE_DEVICES", "3");
    let tool = tool.env("KP_INCLUDE", "axpy").env("OPENCL_LAYERS", "");
    let words = "$OWN [$CUDA_VISIBLE_DEVICES] $TMPDIR $KP_DEVICE_TIMES ${OPENCL_LAYERS##*/}";
    for (tool, flags) in [
        (tool.clone(), "-x OWN"),
        (tool.clone(), "--mca mca_base_env_list OWN"),
        (tool.env("OMPI_MCA_mca_base_env_list", "OWN"), ""),
    ] {
        let mpirun = mpirun_on_both_nodes().args(flags.split_whitespace()).then(printing(words));
        let output = tool.run(isolated(kp_run("--device-times", mpirun)));
        assert_has(&output.stdout, "n1 own [3] /run 1 libkp_device_times.so\n");
        assert_has(&output.stdout, "n2 own [] /run/n2 1 libkp_device_times.so\n");
        assert_one_report(&output, "(3 calls a rank)");
    }
}

#[test]
fn any_value_arrives() {
    let folder = "dt=0.1; it's a=\"b\"";
    let mpirun = mpirun_on_both_nodes().then(printing("$KP_OUTPUT_DIR"));
    let output = Tool::none().run(isolated(Exec::kp(["run", "-o", folder, "--"]).then(mpirun)));
    assert_eq!(output.stdout.matches(&format!("/{folder}\n")).count(), 2, "{output}");
    assert_one_report(&output, " on 2 ranks");
}

#[test]
fn a_batch_job_that_only_the_first_node_knows_of_is_one_run() {
    let line = "eval \"$(kp env -o results)\"; \"$@\"";
    let command = shell(line).then(mpirun_on_both_nodes()).then(printing("[$PBS_JOBID]"));
    let output = Tool::none().env("PBS_JOBID", "4.server").run(isolated(command));
    assert_has(&output.stdout, "n2 []");
    assert_has(&kp(output.dir(), "report results"), " on 2 ranks");
}

#[test]
fn a_merge_that_is_asked_for_after_kp_env_is_of_both_nodes() {
    for settings in ["KP_MPI=1", "KP_MPI=1 KP_MPI_ROLL_CALL=0"] {
        let line = format!("eval \"$(kp env)\"; {settings} \"$@\"");
        let output =
            Tool::none().run(isolated(shell(&line).then(mpirun_on_both_nodes()).then(basic())));
        assert_has(&output.stdout, "MPI RANK WITH MAX MEMORY");
        assert_lacks(&output.stderr, "each rank has its own");
    }
}

#[test]
fn a_merge_that_only_one_node_was_asked_for_hangs_nobody() {
    let mpirun = mpirun_on_both_nodes().args(["-x", "KOKKOS_TOOLS_LIBS"]).then(basic());
    let output = Tool::new("space_time_stack").env("KP_MPI", "1").run(isolated(mpirun));
    assert_has(&output.stderr, "they differ in KP_MPI");
    assert_has(&kp(output.dir(), "report ."), " on 2 ranks");
    assert_eq!(output.dir().read_dir().unwrap().count(), 2, "{output}");
}

/// Its daemons do not talk over the loopback, so this reads in its log what it would send them.
#[test]
fn open_mpi_5_is_told_to_carry_only_our_variables() {
    let flags =
        "--allow-run-as-root --bind-to none --host n1:2 -np 2 --pmixmca pmdl_base_verbose 10";
    let mpirun = Exec::new(component("mpi-5").join("openmpi/prefix/bin/mpirun"));
    let program = shell("echo $PRTE_MCA_prte_fwd_environment.; exec \"$@\"")
        .then(Program::new("named", Kokkos::V45Serial));
    let command = kp_run("--device-times", mpirun.args(flags.split(' ')).then(program));
    let output = Tool::none().run(isolated(command));
    let carried =
        "OMPI_*,OPAL_*,KP_*,KOKKOS_TOOLS_*,KOKKOSP_*,KOKKOS_PROFILE_EXPORT_*,OPENCL_LAYERS";
    assert_has(&output.stderr, &format!("harvesting envars {carried} excluding"));
    assert!(output.stdout.starts_with(".\n.\n"), "{output}");
    assert_one_report(&output, " on 2 ranks");
}
