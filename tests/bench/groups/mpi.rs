//! What timing adds to a call of real Open MPI.

use kp_tests::{Kokkos, Mpi, Program, Tool, library_file};

use crate::Options;
use crate::probe::{Build, Sample, finish, reported};
use crate::row::Row;
use crate::run::{Run, Workload, caliper};

fn poll(tool: Tool, options: &Options) -> Sample {
    let program =
        Program::from_source("bench/native/polls.cpp", Kokkos::V45Serial).mpi(Mpi::OpenMpi);
    let exec = Mpi::OpenMpi.launch(1, program).arg(options.scaled(500_000).to_string());
    Ok(reported(&finish(tool, exec, options)?, "picoseconds")? / 1000.0)
}

fn ours(options: &Options) -> Sample {
    Build::Ours.find(&library_file("mpi_times"), options)?;
    let stack = Build::Ours.find(&library_file("space_time_stack"), options)?;
    poll(Tool::new(stack.to_string_lossy()).env("KP_MPI_TIMES", "1"), options)
}

pub fn rows() -> Vec<Row> {
    let row = Row::new("MPI times, added to MPI_Test", "ns/op", ours);
    let floor = Run::new("space_time_stack", Workload::App).floor();
    let row = row.minus(|it: &Options| poll(Tool::none(), it)).per("F", floor);
    vec![row.upstream(|it: &Options| poll(caliper()?, it)).must(1.5).stretch(1.1)]
}
