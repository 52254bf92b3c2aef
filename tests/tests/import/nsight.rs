//! Reports that the real `nsys` records here, where there are ranges but no GPU.

use kp_tests::{Kokkos, Mpi, Nsys, Program};

use super::*;

fn import_with(path_variable: impl AsRef<Path>, input: &Path) -> Output {
    let tool = Tool::none().env("PATH", path_variable.as_ref());
    tool.try_run(Exec::kp(["import", "-o", "."]).arg(input))
}

#[test]
fn a_report_is_read_through_nsys_or_by_the_command_that_the_message_names() {
    let program = Program::new("basic", Kokkos::V45Serial);
    let recorded = Tool::new("nvtx_connector").run(Nsys::profile().then(program));
    let report = recorded.dir().join("it's $here.nsys-rep");
    fs::rename(recorded.file(".nsys-rep"), &report).unwrap();

    let output = import_with(Nsys::folder(), &report).assert_ok();
    assert_eq!(output.file_names(), ["it's $here.kprof"]);
    assert_eq!(recorded.file_names(), ["it's $here.nsys-rep"]);
    assert!(output.stderr.contains("the times are the host's"), "{output}");
    let profile = profile(&output, ".kprof");
    let calls = |path: &str| times(&profile)[path].0;
    assert_eq!([calls("step [region]"), calls("step/solve/dot [for]")], [3, 3]);
    assert_eq!(profile.tree.counter_names().count(), 0);

    let refused = import_with("/nowhere", &report);
    assert_refused(&refused, &["not on PATH"]);
    let command = refused.stderr.split('`').nth(1).unwrap();
    Tool::none().env("PATH", Nsys::folder()).run(Exec::new("/bin/sh").args(["-c", command]));
    // The export now stands in for the report beside it.
    let exported = import_with("/nowhere", recorded.dir()).assert_ok();
    assert_eq!(exported.text(".kprof"), output.text(".kprof"));
}

#[test]
fn the_ranks_under_one_nsys_are_ranks_and_their_launcher_is_none() {
    let mpi = Mpi::Mpich;
    let job = mpi.launch(2, Program::new("ranks", Kokkos::V45Serial).mpi(mpi));
    let recorded = Tool::new("nvtx_connector").run(Nsys::profile().then(job));
    let output = import_with(Nsys::folder(), recorded.dir()).assert_ok();
    let report = Tool::none().run(Exec::kp(["report"]).arg(output.dir()));
    assert!(
        report.stdout.contains("on 2 ranks") && report.stdout.contains("only on 1"),
        "{report}"
    );
}

#[test]
fn a_damaged_report_gets_one_message() {
    let folder = folder(&[]);
    fs::write(folder.path().join("r.nsys-rep"), "not a report").unwrap();
    assert_refused(&import_with(Nsys::folder(), folder.path()), &["r.nsys-rep: nsys could not"]);
}
