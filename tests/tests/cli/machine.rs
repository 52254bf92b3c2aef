//! What the operating system gave a run, against what the program has measured itself.

use kp_profile::{Machine, Usage};
use kp_tests::{Kokkos, Mpi, Program};

use super::*;

pub fn host_program(kokkos: Kokkos) -> Program {
    Program::new("host_time", kokkos).flag("-O2").flag("-g1")
}

pub fn host_time(kokkos: Kokkos, steps: &str) -> Exec {
    Exec::from(host_program(kokkos)).args(steps.split(' '))
}

/// `command`, bound to one of the cores that the tests have.
pub fn on_one_core(command: impl Into<Exec>) -> Exec {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.split_once("Cpus_allowed_list:").unwrap().1.trim_start();
    let first = cores.split(|c: char| !c.is_ascii_digit()).next().unwrap();
    Exec::new("taskset").args(["-c", first]).then(command)
}

/// Within 5% of `whole`.
#[track_caller]
pub fn assert_near(found: f64, right: f64, whole: f64, context: impl std::fmt::Display) {
    assert!((found - right).abs() <= 0.05 * whole, "{found} is not {right}\n{context}");
}

#[test]
fn a_loop_a_sleep_and_io_are_counted_with_no_setting() {
    let tool = Tool::new("kernel_timer").keeping_profiles();
    let output = tool.run(host_time(Kokkos::V45Serial, "1000 loop sleep io"));
    let usage = output.recorded("kernel_timer").process.machine.clone().unwrap().usage;
    let sum = |figure| {
        let of = |step| output.measured(&format!("{step}.{figure}")).as_secs_f64();
        of("loop") + of("sleep") + of("io")
    };
    let (wall, processor, context) = (sum("wall"), sum("processor"), format!("{usage:?}"));
    assert_near(usage.running_seconds, processor, processor, &context);
    assert_near(usage.user_seconds + usage.system_seconds, processor, processor, &context);
    assert_near(usage.blocked_seconds, 1.0, wall, &context);
    assert_near(usage.core_wait_seconds, wall - processor - 1.0, wall, &context);
    assert_near(usage.written_bytes as f64 / 1048576.0, 8.0, 8.0, &context);
    assert_near(usage.read_bytes as f64 / 1048576.0, 4.0, 4.0, &context);
    assert!((5000..6000).contains(&usage.minor_faults), "{context}");
    assert_eq!((usage.threads, usage.busy_threads), (1, 1));
    assert_has(&kp(output.dir(), "report ."), "of processor time, 1 busy thread on ");
    assert_has(&kp(output.dir(), "report . --view host"), "Threads 1, 1 of them busy");
}

#[test]
fn three_ranks_on_one_core_wait_for_it_and_are_told_so() {
    let program = host_program(Kokkos::V45Serial).mpi(Mpi::Mpich);
    let ranks = Mpi::Mpich.launch(3, on_one_core(program).args(["700", "loop"]));
    let output = Tool::none().run(kp_run("-o .", ranks));
    let profiles = output.all_recorded("space_time_stack");
    let waited = profiles.iter().map(|it| it.process.machine.as_ref().unwrap().usage);
    let [wall, processor] =
        ["loop.wall", "loop.processor"].map(|name| output.measured(name).as_secs_f64());
    let waited = waited.map(|usage| usage.core_wait_seconds).sum();
    assert_near(waited, wall - processor, wall, &output);
    assert_has(&output.stdout, "Binding: 3 ranks are bound to core ");
}

#[test]
fn two_threads_on_one_core_are_told_so() {
    let program = on_one_core(host_time(Kokkos::V45OpenMp, "500 balanced"));
    let output = Tool::none().env("OMP_NUM_THREADS", "2").run(kp_run("", program));
    assert_has(&output.stdout, "Binding: 2 busy threads are bound to core ");
}

#[test]
fn the_cause_of_waiting_for_a_core_is_told_from_the_threads_and_the_cores() {
    let findings = |ranks, busy_threads, waited: f64, hosts: u32| {
        let rank = |rank| {
            let mut run = flat_run(1, rank, &[("k", 9.0)]);
            let usage = Usage {
                busy_threads,
                cores: 2,
                busy_running_seconds: (10.0 - waited) * busy_threads as f64,
                busy_core_wait_seconds: waited * busy_threads as f64,
                ..Usage::default()
            };
            run.0.process.host = format!("node{}", rank % hosts);
            run.0.process.machine = Some(Machine { usage, affinity: "0-1".into(), node_cores: 2 });
            run
        };
        kp(folder_of((0..ranks).map(rank)), "report . --view findings --width 0")
    };
    let crowded = "Too few cores: 4 ranks share 2 cores on node0, and waited for a core 50% of";
    assert_has(&findings(4, 1, 5.0, 1), crowded);
    assert_has(&findings(160, 1, 5.0, 40), "Too few cores: 4 ranks share 2 cores on node");
    assert_has(&findings(2, 2, 5.0, 1), "2 ranks with 4 busy threads share 2 cores");
    assert_has(&findings(1, 2, 5.0, 1), "Shared cores: 2 busy threads on cores 0-1 of node0");
    assert_has(&findings(4, 1, 1.0, 1), "No findings.");
}
