//! Our own work for device times, with the stand-in for CUPTI.

use kp_tests::{Cupti, Exec, Tool, library_file};

use crate::Options;
use crate::probe::{Build, Sample, finish, reported};
use crate::row::Row;
use crate::run::{Run, Workload};

fn launches(device_times: bool, options: &Options) -> Sample {
    Build::Ours.find(&library_file("device_times"), options)?;
    let tool =
        Tool::new(Build::Ours.find(&library_file("space_time_stack"), options)?.to_string_lossy());
    let tool = match device_times {
        true => tool.env("KP_DEVICE_TIMES", "1"),
        false => tool.env("KOKKOS_TOOLS_GLOBALFENCES", "0"),
    };
    let count = options.scaled(2_000_000);
    let host = Exec::new(Cupti::V13.program("bench/native/launches.c")).arg(count.to_string());
    Ok(reported(&finish(tool, host, options)?, "total_ns")? / count as f64)
}

pub fn rows() -> Vec<Row> {
    let row = Row::new("device times, a launch and its record", "ns/op", |it: &Options| {
        launches(true, it)
    });
    let floor = Run::new("space_time_stack", Workload::App).floor();
    vec![row.minus(|it: &Options| launches(false, it)).per("F", floor).must(4.0)]
}
