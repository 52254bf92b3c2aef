//! The command cannot tell that `kp run` stands before it.

use std::fs;

use kp_tests::{CSource, Running};

use super::*;

/// What `signals.c` prints under `kp run` when `send` is called with each signal that can be caught.
fn assert_each_arrives_once(send: impl Fn(&Running, i32)) {
    let listener = Exec::wrapped(CSource::new("programs/signals.c").program());
    let mut run = Tool::none().spawn(kp_run("", listener));
    let mut expected = String::from("ready\n");
    run.wait_for(|run| (run.stdout() == expected).then_some(()));
    let children = format!("/proc/{0}/task/{0}/children", run.pid());
    let has_witness =
        || fs::read_to_string(&children).map_or(2, |it| it.split_whitespace().count());
    run.wait_for(|_| (has_witness() == 2).then_some(()));
    let signals = (1..32).filter(|it| ![libc::SIGKILL, libc::SIGSTOP].contains(it));
    for signal in signals.chain([libc::SIGRTMIN() + 1]) {
        send(&run, signal);
        expected += &format!("got {signal}\n");
        run.wait_for(|run| (run.stdout().len() >= expected.len()).then_some(()));
    }
    run.signal(libc::SIGRTMAX());
    assert_eq!(run.wait().assert_ok().stdout, expected);
}

#[test]
fn every_signal_for_kp_alone_reaches_the_program_once() {
    assert_each_arrives_once(Running::signal);
}

#[test]
fn every_signal_for_the_process_group_reaches_the_program_once() {
    assert_each_arrives_once(|run, signal| {
        Tool::none().run(shell(&format!("kill -n {signal} -- -{}", run.pid())));
    });
}

#[test]
fn kp_stops_and_goes_on_with_the_program() {
    let mut run = Tool::none().spawn(kp_run("", shell("echo $$; exec sleep 100")));
    let program: u32 = run.wait_for(|run| run.stdout().trim().parse().ok());
    let is_stopped =
        |pid| fs::read_to_string(format!("/proc/{pid}/stat")).unwrap().contains(") T ");
    for (signal, stops) in [(libc::SIGTSTP, true), (libc::SIGCONT, false)].repeat(2) {
        run.signal(signal);
        run.wait_for(|run| ([run.pid(), program].map(is_stopped) == [stops; 2]).then_some(()));
    }
}

#[test]
fn a_signal_that_the_program_sends_to_its_parent_passes_through_kp() {
    let line = "trap 'echo told' USR1; kp run -- sh -c 'kill -USR1 $PPID'; true";
    assert_eq!(Tool::none().run(shell(line)).stdout, "told\n");
}

#[test]
fn the_program_gets_the_signal_mask_actions_and_input_that_it_would_have_had() {
    for ignored in ["HUP CHLD", "PIPE XCPU INT"] {
        let line = "trap '' $2; echo data | $1 grep -hE '^(data|Sig(Blk|Ign))' - /proc/self/status";
        let [alone, under_kp] = ["", "kp run --"]
            .map(|lead| Tool::none().run(shell(line).args([lead, ignored])).stdout);
        assert_has(&alone, "data\nSigBlk");
        assert_eq!(alone, under_kp);
    }
}

#[test]
fn the_environment_differs_only_in_our_own_variables() {
    let line =
        "diff <(env | sort) <(kp run --device-times -- env | sort) | grep -oP '^[<>] \\K\\w+'";
    let output = Tool::none().try_run(shell(line));
    let mut names: Vec<_> = output.stdout.lines().filter(|name| *name != "_").collect();
    names.sort_unstable();
    let ours = "KOKKOS_TOOLS_LIBS KP_DEVICE_TIMES KP_HOST_SAMPLES KP_LINES KP_MPI KP_MPI_ROLL_CALL KP_MPI_TIMES \
                KP_OUTPUT_DIR KP_PRINT KP_RUN_ID OMPI_MCA_mca_base_env_list_internal OPENCL_LAYERS \
                PMIX_MCA_pmdl_ompi_include_envars";
    assert_eq!(names.join(" "), ours);
}
