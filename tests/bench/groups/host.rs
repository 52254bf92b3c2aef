//! What a plain `kp run` costs, with all that it turns on.

use kp_tests::{Exec, Tool};

use crate::Options;
use crate::probe::{Build, Failure, Sample, finish};
use crate::row::Row;
use crate::run::Workload::App;
use crate::run::{Metric, Run, Setting};

const WITH_SAMPLES: Setting = |tool, exec| (tool.env("KP_HOST_SAMPLES", "1"), exec);
const AS_KP_RUN: Setting = |tool, exec| {
    WITH_SAMPLES(tool.keeping_profiles().env("KP_LINES", "1").env("KP_MPI_TIMES", "1"), exec)
};

/// The text of its `.kprof` file, as `kp run` leaves it.
pub fn demo_profile(options: &Options) -> Result<Vec<u8>, Failure> {
    let run = Exec::new(Build::Ours.find("kp", options)?).args(["run", "-o", ".", "--"]);
    let output = finish(Tool::none(), run.then(Exec::dem(2000, 200)), options)?;
    let read = |path| std::fs::read(path).ok();
    output.files(".kprof").pop().and_then(read).ok_or_else(|| Failure::Broke(output.to_string()))
}

fn profile_kilobytes(options: &Options) -> Sample {
    Ok(demo_profile(options)?.len() as f64 / 1000.0)
}

pub fn rows() -> Vec<Row> {
    let run = Run::new("space_time_stack", App);
    let start_up = run.operations(1).metric(Metric::StartUpMillis).setting(WITH_SAMPLES);
    vec![
        Row::cost("kp run", run.setting(AS_KP_RUN))
            .upstream(run.with_caliper().operations(500_000))
            .must(1.6)
            .stretch(1.2),
        Row::cost("stack with host samples", run.setting(WITH_SAMPLES)).without_upstream(),
        Row::new("start-up with host samples", "ms", start_up).at_most_rounds(30),
        Row::new("profile of the demo", "kB", profile_kilobytes).must(200.0).at_most_rounds(1),
    ]
}
