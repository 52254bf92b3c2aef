//! Real Slurm, with two nodes. Each test has a cluster of its own.

use kp_tests::cluster::with_slurm;
use kp_tests::{CSource, Kokkos, Mpi, Program};

use super::*;

/// `batch FLAGS... LINE` submits a job whose output is `log`.
const FUNCTIONS: &str = r#"set -e
batch() { sbatch --quiet --output log "${@:1:$#-1}" --wrap "${!#}"; }
await() { until eval "$1" &>/dev/null; do sleep 0.1; done; }
await_jobs() { await '[ -z "$(squeue --noheader)" ]'; }
"#;

/// Runs a script in which `$APP` is this program. `None` without root.
fn on_cluster(program: impl AsRef<Path>, script: &str) -> Option<Output> {
    let command = with_slurm(shell(&format!("{FUNCTIONS}{script}")))?;
    Some(Tool::none().env("APP", program.as_ref()).env("UCX_TLS", "self,sm").run(command))
}

fn with_mpi(name: &str) -> std::path::PathBuf {
    Program::new(name, Kokkos::V45Serial).mpi(Mpi::Mpich).path()
}

#[test]
fn srun_before_or_after_kp_gives_one_report_of_both_nodes() {
    for line in [
        "srun -N2 --ntasks-per-node 2 kp run -- $APP",
        "kp run -- srun -N2 --ntasks-per-node 2 $APP",
    ] {
        let Some(output) = on_cluster(with_mpi("ranks"), line) else { return };
        assert_one_report(&output, " on 4 ranks");
        assert_has(&output.stdout, "rank 2");
        assert_eq!(
            output.file_names().iter().filter(|it| it.contains("n2-")).count(),
            2,
            "{output}"
        );
    }
}

#[test]
fn kp_env_in_a_batch_script_gives_a_run_for_each_step() {
    let script =
        r#"batch -N2 -n4 'eval "$(kp env -o results)"; srun $APP; srun -n2 $APP'; await_jobs"#;
    let Some(output) = on_cluster(with_mpi("ranks"), script) else { return };
    assert_refused(&try_kp(output.dir(), "report results"), "2 different runs");
    assert_has(&kp(output.dir(), "report results --run 1.0"), " on 4 ranks");
    assert_has(&kp(output.dir(), "report results --run 1.1"), " on 2 ranks");
}

#[test]
fn each_task_of_an_array_reports_on_itself() {
    let script = "batch --array 1-6 -n2 --output log.%a 'export NAME=task-$SLURM_ARRAY_TASK_ID; \
                  kp run -o results -- $APP; srun kp run -o results -- $APP'; await_jobs";
    let program = Program::new("named", Kokkos::V45Serial).path();
    let Some(output) = on_cluster(program, script) else { return };
    for task in 1..=6 {
        let log = output.text(&format!("log.{task}"));
        let counts =
            [&format!("task-{task}"), "task-", " on 2 ranks"].map(|it| log.matches(it).count());
        assert_eq!(counts, [2, 2, 1], "{log}");
    }
    assert_refused(&try_kp(output.dir(), "report results"), "12 different runs");
}

#[test]
fn two_steps_at_once_stay_apart() {
    for (outside, inside) in [("kp run --", ""), ("", "kp run --")] {
        let step = format!("srun -N2 -n2 --exact {inside} $APP");
        let steps = format!("NAME=ocean {step} & NAME=atmos {step}; wait");
        let script =
            format!("TOGETHER=4 salloc -N2 -n4 --ntasks-per-node 2 {outside} sh -c '{steps}'");
        let Some(output) = on_cluster(with_mpi("named"), &script) else { return };
        assert_ocean_and_atmos_apart(&output);
    }
}

#[test]
fn after_scancel_the_report_says_how_the_job_ended_and_where_each_rank_stood() {
    for (line, how) in [
        ("srun kp run -o results -- $APP hangs", "dies was killed by SIGTERM"),
        ("kp run -o results -- srun $APP hangs", "srun was sent SIGTERM and exited with status"),
    ] {
        let script = format!(
            "batch -N2 -n2 '{line}'; await '[ $(kp report results | grep -cE \"Still open.*exchange|n2. Last event: the end of .MPI_Barrier\") = 2 ]'
             scancel 1; await_jobs"
        );
        let Some(output) = on_cluster(with_mpi("dies"), &script) else { return };
        for report in [squeezed(&output.text("log")), kp(output.dir(), "report results")] {
            assert_has(&report, "PARTIAL: 2 of 2 ranks did not finish");
            assert_has(&report, how);
            assert_has(&report, "on n2. Last event: the end of \"MPI_Barrier\"");
        }
    }
}

#[test]
fn scancel_with_a_signal_reaches_each_program_as_often_as_without_kp() {
    let listener = CSource::new("programs/signals.c").program();
    for (line, flag, programs) in [
        ("srun kp run -- $APP", "", 2),
        ("kp run -- srun $APP", "", 2),
        ("exec kp run -- $APP", "--batch", 1),
        ("exec kp run -- $APP", "--full", 1),
    ] {
        let (usr1, last) = (libc::SIGUSR1, libc::SIGRTMAX());
        let script = format!(
            "batch -N2 -n2 '{line}'; await '[ $(grep -c ready log) = {programs} ]'; sleep 0.3
             scancel {flag} --signal USR1 1; await 'grep got log'; sleep 0.3
             scancel {flag} --signal {last} 1; await_jobs"
        );
        let Some(output) = on_cluster(&listener, &script) else { return };
        let log = output.text("log");
        let got: Vec<_> = log.lines().filter(|line| line.starts_with("got")).collect();
        assert_eq!(got, vec![format!("got {usr1}"); programs], "{line} {flag}:\n{log}");
    }
}

#[test]
fn a_program_that_is_typed_into_the_shell_of_a_step_gets_its_report() {
    let script = "echo 'kp run -- $APP >log 2>&1; exit' >typed
                  { cat typed; await 'grep kp: log'; } | script -qec 'srun -n4 --pty bash --norc' /dev/null";
    let Some(output) = on_cluster(Program::new("named", Kokkos::V45Serial).path(), script) else {
        return;
    };
    assert_eq!(calls(&output.text("log"), "work"), 1);
    assert_lacks(&output.text("log"), "rank");
}
