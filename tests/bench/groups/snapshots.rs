//! A snapshot of a million places with mangled labels, of which one in a hundred has changed.

use std::time::Duration;

use kp_tests::{CSource, Exec, Output, Tool, library_file};

use crate::Options;
use crate::probe::{Build, Failure, Sample, finish_within, reported};
use crate::row::Row;

const PLACES: u64 = 1_000_000;
/// For three snapshots of the whole tree, on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(120);
const EACH_SECOND: &str = "1";
const NEVER: &str = "0";

fn run(interval: &str, options: &Options) -> Result<Output, Failure> {
    let stack = Build::Ours.find(&library_file("space_time_stack"), options)?;
    let tool = Tool::new(stack.to_string_lossy()).keeping_profiles();
    let host = Exec::wrapped(CSource::new("bench/native/snapshot_host.c").program());
    let host = host.arg(options.scaled(PLACES).to_string());
    finish_within(TIMEOUT, tool.env("KP_SNAPSHOT_SECONDS", interval), host, options)
}

fn seconds(options: &Options) -> Sample {
    Ok(reported(&run(EACH_SECOND, options)?, "snapshot_ns")? / 1e9)
}

fn peak_megabytes(interval: &str, options: &Options) -> Sample {
    let output = run(interval, options)?;
    Ok((reported(&output, "peak_bytes")? - reported(&output, "unloaded_bytes")?) / 1e6)
}

pub fn rows() -> Vec<Row> {
    vec![
        Row::new("snapshot time", "s", seconds).must(0.5).at_most_rounds(3),
        Row::new("snapshot memory", "MB", |options: &Options| peak_megabytes(EACH_SECOND, options))
            .minus(|options: &Options| peak_megabytes(NEVER, options))
            .per("%", |options: &Options| Ok(peak_megabytes(NEVER, options)? / 100.0))
            .must(20.0)
            .at_most_rounds(1),
    ]
}
