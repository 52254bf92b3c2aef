//! When a driver's run starts and ends.

use kp_profile::Ending;
use kp_tests::{Exec, Kokkos, Mpi, Spy, Tool, component};

use crate::{STACK, assert_calls, driver, driver_on, python};

const PHASES: &str = r#"
import time
with kp.region("all"):
    with kp.region("load"):
        time.sleep(0.2)
        solver = load()
        solver.start()
    with kp.region("solve"):
        solver.step()
    solver.finish()
    with kp.region("plot"):
        print("done")
"#;

const ALL_PHASES: [(&str, u64); 5] = [
    ("all[region]", 1),
    ("all[region]/load[region]", 1),
    ("all[region]/solve[region]", 1),
    ("all[region]/solve[region]/axpy[for]", 1),
    ("all[region]/plot[region]", 1),
];
const WHILE_KOKKOS_RUNS: [(&str, u64); 2] = [("solve[region]", 1), ("solve[region]/axpy[for]", 1)];

#[test]
fn regions_before_around_and_after_kokkos_are_in_one_profile() {
    for (kokkos, command, version) in
        [(Kokkos::V45Serial, python(), 20240906), (Kokkos::V34, python().on_old_kokkos(), 20210225)]
    {
        let output = driver_on(kokkos, Tool::new(STACK), PHASES).run(command);
        output.assert_no_message();
        let recorded = output.recorded(STACK);
        assert_calls(&recorded, &ALL_PHASES);
        let process = &recorded.process;
        assert_eq!((process.ending, process.interface_version), (Ending::Finalized, Some(version)));
        let kokkos_seconds = process.startup.unwrap().kokkos_seconds.unwrap();
        assert!((0.19..process.seconds).contains(&kokkos_seconds), "{process:?}");
    }
}

#[test]
fn with_no_tool_or_one_that_is_not_ours_regions_do_nothing() {
    let spy = Spy::new("spy");
    for tool in [Tool::none(), Tool::new("/nowhere/libkp_hwm.so"), Tool::new(spy.to_string())] {
        let output = driver(tool, PHASES).run(python());
        assert!(output.stdout.ends_with("done\n") && output.files(".kprof").is_empty(), "{output}");
        output.assert_no_message();
    }
}

#[test]
fn an_import_alone_starts_nothing() {
    let output = driver(Tool::new(STACK), "").run(python());
    assert_eq!((output.file_names(), &*output.stderr), (vec!["driver.py".to_owned()], ""));
}

#[test]
fn the_tools_may_be_named_after_the_import() {
    let code = format!("import os\nos.environ['KOKKOS_TOOLS_LIBS'] = os.environ['LATER']{PHASES}");
    let tool = Tool::none().env("LATER", Tool::new(STACK).list());
    assert_calls(&driver(tool, &code).run(python()).recorded(STACK), &ALL_PHASES);
}

#[test]
fn a_third_party_tool_starts_and_ends_with_kokkos_and_gets_whole_regions() {
    let spy = Spy::new("spy");
    let output = driver(Tool::new(format!("{STACK};{spy}")), PHASES).run(python());
    output.assert_one_message(&["spy", "only between Kokkos's initialize and finalize"]);
    assert_calls(&output.recorded(STACK), &WHILE_KOKKOS_RUNS);
    let log = spy.log(&output);
    assert_eq!((log.labels("push"), log.count("pop")), (vec!["solve"], 1));
}

#[test]
fn ranks_merge_at_kokkos_finalize_even_if_only_one_has_regions() {
    let code = r#"
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 0:
    with kp.region("early"): pass
solver = load()
solver.start()
solver.step()
solver.finish()
MPI.COMM_WORLD.Barrier()
"#;
    component("mpi4py");
    let tool = driver(Tool::new(STACK).env("KP_MPI", "1"), code);
    let output = tool.run(Mpi::OpenMpi.launch(2, python()));
    output.assert_one_message(&["with KP_MPI, kp.region counts only between"]);
    assert_eq!(output.stdout.matches("BEGIN KOKKOS PROFILING REPORT").count(), 1, "{output}");
}

#[test]
fn fences_end_with_kokkos_and_none_is_missed_after_it() {
    let tool = driver(Tool::new(STACK).env("KOKKOS_TOOLS_GLOBALFENCES", "1"), PHASES);
    let process = tool.run(python()).recorded(STACK).0.process;
    // The end of "load", and both edges of "solve" and "axpy".
    assert_eq!((process.fences, process.missed_fences), (5, 0));
}

#[test]
fn an_uncaught_exception_keeps_its_status_and_leaves_a_whole_profile() {
    let code = "with kp.region('load'):\n    raise KeyError('mesh')";
    let output = driver(Tool::new(STACK), code).try_run(python());
    assert!(output.status.code() == Some(1) && output.stderr.contains("KeyError"), "{output}");
    assert_calls(&output.recorded(STACK), &[("load[region]", 1)]);
    assert!(output.stdout.contains("Only Python's regions were recorded"), "{output}");
}

fn pool(method: &str, before: &str) -> String {
    format!(
        r#"
import multiprocessing
def work():
    with kp.region("child"):
        solver = load()
        solver.start()
        solver.step()
        solver.finish()
if __name__ == "__main__":
    {before}
        child = multiprocessing.get_context("{method}").Process(target=work)
        child.start()
        child.join()
    raise SystemExit(child.exitcode)
"#
    )
}

#[test]
fn a_child_of_multiprocessing_has_its_own_whole_profile() {
    let in_region = "with kp.region('parent'):";
    for (method, before, profiles) in
        [("fork", "if True:", 1), ("spawn", in_region, 2), ("forkserver", in_region, 2)]
    {
        let output = driver(Tool::new(STACK), &pool(method, before)).run(python());
        let all = output.all_recorded(STACK);
        assert!(all.iter().all(|it| it.process.ending == Ending::Finalized), "{method}: {output}");
        let children = all.iter().filter(|it| it.calls().contains_key("child[region]/axpy[for]"));
        assert_eq!((all.len(), children.count()), (profiles, 1), "{method}: {output}");
    }
}

#[test]
fn a_child_that_is_forked_inside_a_region_runs_and_says_why_it_has_no_profile() {
    let output = driver(Tool::new(STACK), &pool("fork", "with kp.region('parent'):")).run(python());
    output.assert_one_message(&["not profiled", "spawn"]);
    assert_calls(&output.recorded(STACK), &[("parent[region]", 1)]);
}

#[test]
fn kp_run_tells_how_much_came_before_kokkos() {
    let run = |code| driver(Tool::none(), code).run(Exec::kp(["run", "--"]).then(python()));
    let output = run(PHASES);
    assert!(output.stdout.contains("of the process; the last "), "{output}");
    assert!(!output.stdout.contains("libffi"), "{output}");

    let output = run("import time\ntime.sleep(0.3)\ns = load()\ns.start()\ns.step()\ns.finish()");
    assert!(output.stdout.contains("none of it is in this profile"), "{output}");
    let before = output.recorded(STACK).process.startup.unwrap().before_kokkos_seconds().unwrap();
    assert!((0.3..output.elapsed.as_secs_f64() + 0.02).contains(&before), "{before}");
}

#[test]
fn a_real_application_has_its_kernels_under_the_drivers_regions() {
    let code = r#"
with kp.region("import"):
    import peclet.dem
import runpy, sys
sys.argv[:] = [sys.argv[1], "200", "2"]
kp.region("simulate")(runpy.run_path)(sys.argv[0], run_name="__main__")
"#;
    component("peclet-dem");
    let command = python().arg(kp_tests::tests_dir().join("apps/dem.py"));
    let output = driver(Tool::new(STACK), code).run(command);
    output.assert_no_message();
    let recorded = output.recorded(STACK);
    assert_eq!(recorded.process.ending, Ending::Finalized);
    assert_eq!(recorded.stats("import[region]").calls, 1);
    assert!(recorded.calls().keys().any(|it| it.starts_with("simulate[") && it.ends_with("[for]")));
}
