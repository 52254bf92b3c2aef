//! `kp run` and `kp env` around one process.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use kp_tests::{Kokkos, Program, Script, Spy, library, library_file};

use super::*;

fn two_kernels() -> Script {
    Script::new().spin_kernel("axpy", 100).spin_kernel("dot", 100)
}

/// Hangs in `stuck`, inside `solve`, after one `axpy`.
fn hanging() -> Script {
    let stuck = |s: Script| s.launch(kp_tests::Kind::For, "stuck", Script::hang);
    Script::new().kernel("axpy").region("solve", stuck)
}

/// The file names in the list that a command gets.
fn list(tool: Tool, options: &str) -> String {
    let list = tool.run(kp_run(options, Exec::new("printenv").arg("KOKKOS_TOOLS_LIBS"))).stdout;
    list.trim()
        .split(';')
        .map(|path| path.rsplit('/').next().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_version_of_kokkos_loads_the_tool_and_one_report_follows() {
    for kokkos in Kokkos::ALL {
        let output = Tool::none().run(kp_run("", Program::new("basic", kokkos)));
        assert_eq!(calls(&kp(output.dir(), "report kp-out --view flat"), "axpy"), 3);
        assert_eq!(output.stdout.matches("in kernels").count(), 1, "{output}");
        assert_lacks(&output.stdout, "BEGIN KOKKOS PROFILING REPORT");
        let folder =
            output.file(".kprof").parent().unwrap().strip_prefix(output.dir()).unwrap().to_owned();
        assert_has(&output.stderr, &format!("the files are in {}.", folder.display()));
        assert_eq!(output.file_names().len(), 1, "{output}");
    }
    let output = Tool::none().run(kp_run("--tool timer", Exec::lightning()));
    assert_has(&output.stdout, "applyNC2Functor");
    assert_lacks(&output.stderr, "deprecated");
}

#[test]
fn tools_go_by_any_of_their_spellings() {
    for spelling in [
        "timer",
        "TIMER",
        "kernel-timer",
        "Kernel_Timer",
        "kp_kernel_timer.so",
        "libkp_kernel_timer.so",
    ] {
        assert_eq!(list(Tool::none(), &format!("--tool {spelling}")), "libkp_kernel_timer.so");
    }
    let three = "libkp_kokkos_sampler.so libkp_hwm.so libkp_space_time_stack.so";
    assert_eq!(list(Tool::none(), "-t sampler;highwater-mark, -t space-time-stack,stack"), three);
    let refused = |options| Tool::none().try_run(kp_run(options, Exec::new("touch").arg("ran")));
    assert_refused(
        &refused("--tool timmer"),
        "there is no tool \"timmer\"; give a library's path, or one of: stack, timer",
    );
    assert_refused(&refused("--tool ./libnone.so"), "there is no library");
    assert_refused(&refused("--tool timer,filter"), "act on the tools after them");
    assert_eq!(refused("--tool ,").file_names(), [""; 0]);
}

#[test]
fn a_third_party_tool_is_chained_wherever_it_stands() {
    let (spy, other) = (Spy::new("spy"), Spy::new("other"));
    for tools in [format!("{spy}"), format!("{spy},timer"), format!("{other},{spy}")] {
        let output = Tool::none().run(kp_run(&format!("--tool {tools}"), two_kernels()));
        assert_eq!(spy.log(&output).labels("begin_for"), ["axpy", "dot"]);
        assert_lacks(&output.stderr, "no Kokkos program");
    }
    let gated = kp_run(&format!("--tool {spy},filter,timer"), two_kernels());
    let output = Tool::none().env("KP_INCLUDE", "dot").run(gated);
    assert_eq!(spy.log(&output).labels("begin_for"), ["axpy", "dot"]);
    assert_has(&output.stdout, "(1 call)");
}

#[test]
fn caliper_and_timemory_are_found_by_name() {
    let spy = Spy::new("caliper");
    let folder = Path::new(&spy.to_string()).parent().unwrap().to_owned();
    let output =
        Tool::none().env("LD_LIBRARY_PATH", folder).run(kp_run("-t Caliper,timer", two_kernels()));
    assert_eq!(spy.log(&output).count("begin_for"), 2);
    let packaged =
        Tool::none().file("opt/lib64/kp_timemory.so", "").env("CMAKE_PREFIX_PATH", "opt");
    assert_eq!(list(packaged, "-t timer,timemory"), "libkp_kernel_timer.so kp_timemory.so");
    assert_refused(
        &Tool::none().try_run(kp_run("-t timemory", two_kernels())),
        "is not on LD_LIBRARY_PATH",
    );
}

#[test]
fn a_filter_variable_brings_the_filter() {
    let output = Tool::none().env("KP_EXCLUDE", "dot").run(kp_run("", two_kernels()));
    assert_eq!(calls(&output.stdout, "axpy"), 1);
    assert_has(&output.stdout, "(1 call)");
    assert_has(&output.stdout, "Filtered");
    assert_eq!(list(Tool::none().env("KP_EXCLUDE", ""), ""), "libkp_space_time_stack.so");
}

#[test]
fn an_installed_kp_finds_its_libraries_also_through_a_link() {
    let prefix = TempDir::new().unwrap();
    let [bin, lib] = ["my prefix/bin", "my prefix/lib64"].map(|folder| prefix.path().join(folder));
    [&bin, &lib].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    // A file that this process has open for writing could not be run while another test forks.
    Tool::none().run(Exec::new("cp").args([&built_dir().join("kp"), &bin]));
    fs::copy(library("kernel_timer"), lib.join(library_file("kernel_timer"))).unwrap();
    std::os::unix::fs::symlink(bin.join("kp"), prefix.path().join("kp")).unwrap();
    let run = |tool| {
        Exec::wrapped(prefix.path().join("kp")).args(["run", "-t", tool]).then(two_kernels())
    };
    assert_eq!(calls(&Tool::none().run(run("timer")).stdout, "dot"), 1);
    assert_refused(&Tool::none().try_run(run("stack")), "libkp_space_time_stack.so is in none of");
}

#[test]
fn a_measuring_tool_that_is_off_is_not_taken_for_a_killed_program() {
    let output = Tool::none().run(kp_run("--tool variorum", two_kernels()));
    assert_has(&output.stderr, "Variorum is off");
    assert_lacks(&output.stderr, "kp: ");
}

#[test]
fn the_exit_status_is_the_commands() {
    let failed = Tool::none().try_run(kp_run("", two_kernels().exit(7)));
    assert_eq!(failed.status.code(), Some(7));
    assert_has(&failed.stdout, "exited without Kokkos::finalize");
    let crashed =
        Tool::none().env("KP_SNAPSHOT_SECONDS", "0").try_run(kp_run("", two_kernels().segfault()));
    assert_eq!(
        (crashed.status.signal(), crashed.status.core_dumped()),
        (Some(libc::SIGSEGV), false)
    );
    assert_has(&crashed.stderr, "killed with its snapshots turned off");
    assert_lacks(&crashed.stderr, "no Kokkos program");
    let missing = Tool::none().try_run(kp_run("", Exec::new("./absent")));
    assert!(missing.status.code() == Some(127) && missing.stderr.lines().count() == 1, "{missing}");
}

#[test]
fn a_signal_reaches_the_program_and_the_partial_report_still_comes() {
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGUSR1] {
        let mut run =
            Tool::none().env("KP_SNAPSHOT_SECONDS", "0.05").spawn(kp_run("-o .", hanging()));
        run.wait_for(|run| {
            try_kp(run.dir(), "report .").stdout.contains("\"stuck\"").then_some(())
        });
        run.signal(signal);
        let output = run.wait();
        assert_eq!(output.status.signal(), Some(signal), "{output}");
        assert_has(&output.stdout, "PARTIAL");
        assert_has(&output.stdout, "Still open: \"solve\" [region]");
        assert_eq!(calls(&output.stdout, "axpy"), 1);
    }
}

#[test]
fn the_program_does_not_outlive_a_killed_kp() {
    let mut run = Tool::none().spawn(kp_run("", shell("echo $$; exec sleep 100")));
    let pid: u32 = run.wait_for(|run| run.stdout().trim().parse().ok());
    run.signal(libc::SIGKILL);
    let is_gone =
        || fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty().then_some(());
    assert!(kp_tests::wait_until(std::time::Duration::from_secs(30), is_gone).is_some());
}

#[test]
fn a_command_with_no_kokkos_is_told_apart_from_a_tool_with_no_profile() {
    let nothing = Tool::none().run(kp_run("", Exec::new("true")));
    assert_has(&nothing.stderr, "no Kokkos program loaded the tools");
    assert!(!nothing.dir().join("kp-out").exists());
    let logged = Tool::none().run(kp_run("--tool logger", two_kernels()));
    assert_has(&logged.stdout, "axpy");
    assert_lacks(&logged.stderr, "kp: ");
}

#[test]
fn older_runs_and_damaged_files_in_the_folder_stay_out_of_the_report() {
    let tool = Tool::none().env("KP_RUN_ID", "mine").file("out/broken.kprof", "{");
    let first = tool.run(kp_run("-o out -t timer", Script::new().kernel("earlier")));
    let second = tool.clone().dir(first.dir()).run(kp_run("-o out -t timer", two_kernels()));
    assert_has(&second.stdout, "(2 calls)");
    assert_lacks(&second.stdout, "earlier");
    assert_has(&second.stderr, "kp report out --run mine-");
    let third = tool.dir(first.dir()).run(kp_run("-o out", Exec::new("true")));
    assert!(third.stdout.is_empty() && third.stderr.contains("no Kokkos program"), "{third}");
}

#[test]
fn each_program_of_a_script_gets_its_own_report() {
    let output = Tool::none().run(kp_run("", shell("\"$@\"; cd /; \"$@\"").then(two_kernels())));
    assert_eq!(output.stdout.matches("(2 calls)").count(), 2, "{output}");
}

#[test]
fn a_folder_that_cannot_be_written_stops_the_run_before_it_starts() {
    let output = Tool::none().file("file", "").try_run(kp_run("-o file/below", shell("echo ran")));
    assert_refused(&output, "cannot write in file/below; choose a folder with --output");
}

#[test]
fn kp_env_sets_up_a_shell_for_old_and_new_kokkos() {
    for (kokkos, flag) in [(Kokkos::V34, "--old-kokkos"), (Kokkos::V45Serial, "")] {
        let line = "eval \"$(kp env $FLAG timer,stack -o \"it's \\$(here)\")\" && \"$@\"";
        let output =
            Tool::none().env("FLAG", flag).run(shell(line).then(Program::new("basic", kokkos)));
        assert_has(&output.stdout, "BEGIN KOKKOS PROFILING REPORT");
        assert!(output.file(".dat").parent().unwrap().ends_with("it's $(here)"), "{output}");
    }
}
