//! The redirection of MPI imports, for every way to link, among threads that load, unload, fork and
//! die. A stand-in takes MPI's place, so this runs under qemu too.

use kp_tests::{CSource, Exec, Tool, library};

const STACK: &str = "space_time_stack";

#[test]
fn every_call_is_counted_once_and_keeps_its_arguments_and_its_result() {
    let source = |name| CSource::new(format!("programs/imports/{name}.c"));
    let mpi = source("stand_in").library("libmpi_stand_in.so");
    let folder = mpi.parent().unwrap().display();
    let ways: [&[&str]; 4] = [
        &["-Wl,-z,lazy"],
        &["-Wl,-z,now,-z,relro", "-fexceptions"],
        &["-fno-plt", "-Wl,-z,relro"],
        &["-fno-pie", "-no-pie", "-Wl,-z,lazy"],
    ];
    let linked =
        |name| source(name).flag(mpi.to_str().unwrap()).flag(format!("-Wl,-rpath,{folder}"));
    for (seed, flags) in ways.into_iter().enumerate() {
        let caller =
            flags.iter().fold(linked("caller").flag("-rdynamic"), |it, flag| it.flag(*flag));
        let plugin = linked("plugin").flag(ways[seed % 3][0]).library("libplugin.so");
        let exec = Exec::wrapped(caller.program()).arg(library(STACK)).arg(plugin);
        let chain = [STACK, "space_time_stack;perfetto_connector"][seed % 2];
        let tool =
            Tool::new(chain).keeping_profiles().env("KP_MPI_TIMES", "1").env("KP_PRINT", "0");
        let output = tool.env("KP_SNAPSHOT_SECONDS", "0.002").run(exec.arg(seed.to_string()));
        let rounds = output.stdout.trim().strip_prefix("rounds ").unwrap().parse().unwrap();
        let recorded = output.recorded(STACK);
        let each_round = ["MPI_Test[mpi]", "MPI_Send[mpi]", "MPI_Rget_accumulate[mpi]"];
        let expected = each_round.map(|path| (path, rounds));
        recorded.assert_calls(&[&expected[..], &[("MPI_Recv[mpi]", 1)]].concat());
        assert!(recorded.process.open.is_empty(), "{output}");
        output.assert_no_message();
    }
}
