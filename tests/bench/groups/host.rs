//! What a plain `kp run` costs, with all that it turns on.

use std::time::Duration;

use kp_tests::{Exec, Tool};

use crate::Options;
use crate::probe::{Build, Failure, Sample, finish_within};
use crate::row::Row;
use crate::run::Workload::App;
use crate::run::{Metric, Run, Setting};

const WITH_SAMPLES: Setting = |tool, exec| (tool.env("KP_HOST_SAMPLES", "1"), exec);
const AS_KP_RUN: Setting = |tool, exec| {
    WITH_SAMPLES(tool.keeping_profiles().env("KP_LINES", "1").env("KP_MPI_TIMES", "1"), exec)
};
/// Of the demo, for half a minute.
const STEPS: u64 = 4000;

/// That of all the processes of the demo, `kp` and its report included.
fn processor_seconds(under_kp: bool, options: &Options) -> Sample {
    let mut timed = Exec::new("bash").args(["-c", "TIMEFORMAT='used %U %S'; time \"$@\"", "bash"]);
    if under_kp {
        timed = timed.arg(Build::Ours.find("kp", options)?).args(["run", "--"]);
    }
    let demo = timed.then(Exec::dem(2000, options.scaled(STEPS) as u32));
    // A second thread's spinning would vary by more than is measured here.
    let tool = Tool::none().env("OMP_NUM_THREADS", "1").env("LC_ALL", "C");
    let output = finish_within(Duration::from_secs(300), tool, demo, options)?;
    let times = output.stderr.rsplit_once("used ").map(|(_, times)| times.split_whitespace());
    let sum = times.and_then(|times| times.map(|it| it.parse::<f64>().ok()).sum());
    sum.ok_or_else(|| Failure::Broke(output.to_string()))
}

pub fn rows() -> Vec<Row> {
    let run = Run::new("space_time_stack", App);
    let demo = |under_kp| move |options: &Options| processor_seconds(under_kp, options);
    let start_up = run.operations(1).metric(Metric::StartUpMillis).setting(WITH_SAMPLES);
    vec![
        Row::cost("kp run", run.setting(AS_KP_RUN)).without_upstream().must(1.6).stretch(1.2),
        Row::cost("stack with host samples", run.setting(WITH_SAMPLES)).without_upstream(),
        Row::new("start-up with host samples", "ms", start_up).at_most_rounds(30),
        Row::new("kp run demo, processor time", "s", demo(true))
            .per("x bare", demo(false))
            .must(1.005)
            .at_most_rounds(3),
    ]
}
