//! The examples in `--help`, the completions and the man page.

use kp_tests::{GpuTrace, Kokkos, Mpi, Program, component};

use super::*;

fn help(command: &str) -> String {
    Tool::none().run(shell(&format!("{command} --help"))).stdout
}

/// The lines of the block that starts with `heading`.
fn block(help: &str, heading: &str) -> Vec<String> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines.take_while(|line| !line.is_empty()).map(|line| line.trim().into()).collect()
}

fn subcommands() -> Vec<String> {
    let lines = help("kp");
    let lines = lines
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
}

#[test]
fn every_example_runs() {
    let mpi = Mpi::Mpich;
    let setup = format!(
        "mkdir bin; ln -s '{app}' app
         printf '#!/bin/sh\\nexec {mpirun} -launcher fork -hosts 127.0.0.1 -iface lo \"$@\"' >bin/mpirun
         chmod +x bin/mpirun
         for folder in profiles before after repeats repeats; do kp run -t timer,stack -o $folder ./app; done
         for ranks in 1 2; do kp run -o sizes -- bin/mpirun -n $ranks ./app; done
         kp run -t perfetto -o traces ./app",
        app = Program::new("basic", Kokkos::V45Serial).mpi(mpi).path().display(),
        mpirun = mpi.program("mpirun"),
    );
    let folder = TempDir::new().unwrap();
    let mut trace = GpuTrace::new(4242);
    trace.kernel("axpy", 200);
    std::fs::create_dir(folder.path().join("rocprof")).unwrap();
    trace.write(&folder.path().join("rocprof"));
    GpuTrace::write_nsight(&[&trace], 0, &folder.path().join("report1.sqlite"));
    let tool = Tool::none().dir(&folder).env("UCX_TLS", "self,sm");
    tool.run(shell(&format!("set -e; {setup}")));
    let commands = subcommands().into_iter().map(|name| format!("kp {name}"));
    let commands = commands.chain(["kp", "kp_reader", "kp_json_writer"].map(String::from));
    let examples: Vec<_> =
        commands.flat_map(|command| block(&help(&command), "Examples:")).collect();
    assert!(examples.len() >= 25, "{examples:?}");
    for example in examples {
        let output = tool.run(shell(&format!("PATH=$PWD/bin:$PATH; {example}")));
        assert_lacks(&output.stderr, "no Kokkos program");
    }
}

#[test]
fn bash_completes_subcommands_and_values() {
    let complete = |words: &str, index| {
        let call = format!(
            "COMP_WORDS=({words}); COMP_CWORD={index}; _kp kp \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\""
        );
        Tool::none()
            .run(shell(&format!("source <(kp completions bash); {call}; echo ${{COMPREPLY[*]}}")))
            .stdout
    };
    assert_eq!(complete("kp do", 1), "doctor\n");
    assert_eq!(complete("kp report --view bo", 3), "bottom-up\n");
}

#[test]
fn the_man_page_has_every_command_and_formats_with_no_warning() {
    component("man");
    let output =
        Tool::none().run(shell("kp man >kp.1; MANWIDTH=200 LC_ALL=C man --warnings -l kp.1"));
    assert_eq!(output.stderr, "");
    for name in subcommands() {
        assert_has(&output.stdout, &format!("\nKP {}\n", name.to_uppercase()));
    }
    for wanted in ["KP_READER", "--fail-above", "kp run -- mpirun -n 4 ./app"] {
        assert_has(&output.stdout, wanted);
    }
}
