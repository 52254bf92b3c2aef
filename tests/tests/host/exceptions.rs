//! What Kokkos's fence or a third-party tool throws reaches the program, and the tools go on.

use std::os::unix::process::ExitStatusExt;

use kp_tests::{Exec, Kokkos, Output, Program, Tool};

use crate::{TIMER, with_unruly};

fn program() -> Exec {
    Program::new("catches", Kokkos::V45Serial).into()
}

#[track_caller]
fn assert_went_on(output: &Output, thrower: &str, exceptions: usize) {
    let caught = format!("caught from the {thrower}, 0 in flight\n");
    assert_eq!(output.stdout.matches(&caught).count(), exceptions, "{output}");
    let inside = ["bad begin[for]", "bad end[for]", "bad push[region]", "after[for]"];
    let paths = inside.map(|path| format!("outer[region]/{path}"));
    let expected = paths.into_iter().chain(["outer[region]".into()]).map(|path| (path, 1));
    assert_eq!(output.recorded(TIMER).calls(), expected.collect());
    output.assert_no_message();
}

#[test]
fn a_fence_that_throws_reaches_the_program() {
    for list in [TIMER, "chrome_tracing;kernel_timer"] {
        let tool = Tool::new(list).keeping_profiles().env("KOKKOS_TOOLS_GLOBALFENCES", "1");
        assert_went_on(&tool.run(program()), "fence", 3);
    }
}

#[test]
fn a_third_party_tool_that_throws_reaches_the_program_and_gets_no_end() {
    for wish in ["throw bad begin", "throw bad push"] {
        let tool = with_unruly("kernel_timer;unruly", wish).keeping_profiles();
        assert_went_on(&tool.run(program()), "tool", 1);
    }
}

#[test]
fn an_exception_that_the_program_does_not_catch_ends_it_as_cpp_does() {
    let fence = Tool::new(TIMER).env("KOKKOS_TOOLS_GLOBALFENCES", "1");
    let [init, finalize] =
        ["throw init", "throw finalize"].map(|it| with_unruly("kernel_timer;unruly", it));
    for (tool, what) in
        [(fence, "from the fence"), (init, "from the tool"), (finalize, "from the tool")]
    {
        let output = tool.try_run(program().arg("uncaught"));
        assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{output}");
        assert!(output.stderr.contains(&format!("what():  {what}")), "{output}");
    }
}
