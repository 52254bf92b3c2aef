//! Kokkos before 3.7 needs a variable that later versions warn of, or abort over.

use kp_tests::{Kokkos, Mpi, Program};

use super::*;

fn basic(kokkos: Kokkos) -> Program {
    Program::new("basic", kokkos)
}

#[test]
fn a_current_kokkos_neither_warns_nor_aborts_when_another_profiler_replaces_the_list() {
    let replaced = "env KOKKOS_TOOLS_LIBS=\"$0/libkp_hwm.so\" \"$@\"";
    let stale = Tool::none().env("KOKKOS_PROFILE_LIBRARY", "stale.so");
    for (tool, lead) in [
        (Tool::none(), "kp run --"),
        (Tool::none(), "kp run --new-kokkos --"),
        (Tool::none(), "eval \"$(kp env)\";"),
        (stale.clone(), "kp run --"),
        (stale, "eval \"$(kp env --new-kokkos)\";"),
    ] {
        let line = format!("{lead} {replaced}");
        let output = tool.env("KP_PRINT", "1").run(shell(&line).then(basic(Kokkos::V45Serial)));
        assert_has(&output.stdout, "High water mark");
        assert_lacks(&output.stderr, "deprecated");
    }
}

#[test]
fn an_old_kokkos_is_found_behind_a_launcher_and_in_a_script() {
    let output = Tool::none().run(kp_run("", Mpi::OpenMpi.launch(2, Program::belos())));
    assert_one_report(&output, " on 2 ranks");
    let script = format!("#!/bin/sh\ncd /\n{} >&2\n", basic(Kokkos::V34).path().display());
    let output = Tool::none().file("job.sh", script).run(shell("kp run -- sh job.sh"));
    assert_eq!(calls(&output.stdout, "axpy"), 3);
}

#[test]
fn an_old_kokkos_that_kp_cannot_see_needs_the_flag_and_kp_says_so() {
    let tool = Tool::none().env("APP", basic(Kokkos::V34).path());
    assert_has(&tool.run(kp_run("", shell("$APP"))).stderr, "needs kp run --old-kokkos");
    assert_eq!(calls(&tool.run(kp_run("--old-kokkos", shell("$APP"))).stdout, "axpy"), 3);
}

#[test]
fn beside_a_current_kokkos_an_old_one_is_named_with_the_flag() {
    let both = shell("$1; $2").args([Kokkos::V34, Kokkos::V45Serial].map(|it| basic(it).path()));
    let output = Tool::none().run(kp_run("", &both));
    assert_has(
        &output.stderr,
        "basic has a Kokkos before 3.7, and is profiled only with kp run --old",
    );
    assert_lacks(&output.stderr, "deprecated");
    let output = Tool::none().run(kp_run("--old-kokkos", both));
    assert_eq!(output.stdout.matches("in kernels").count(), 2, "{output}");
}
