//! One sample of one quantity, from a fresh process.

use std::path::PathBuf;
use std::time::Duration;

use kp_tests::{Exec, Output, Tool};

use crate::Options;

/// Long enough for any row, and a bound on a quadratic or hung one.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Failure {
    NotBuilt,
    Broke(String),
}

pub type Sample = Result<f64, Failure>;

/// Lower is better. A closure is a probe too, for quantities that a [`Run`](crate::run::Run) does not give.
pub trait Probe {
    fn sample(&self, options: &Options) -> Sample;
}

impl<F: Fn(&Options) -> Sample> Probe for F {
    fn sample(&self, options: &Options) -> Sample {
        self(options)
    }
}

/// Whose libraries and programs to measure.
#[derive(Clone, Copy)]
pub enum Build {
    /// Those of [`Options::build`]: the ones under test, or the released ones.
    Ours,
    Upstream,
}

impl Build {
    pub fn find(self, file: &str, options: &Options) -> Result<PathBuf, Failure> {
        let dir = match self {
            Self::Ours => Some(options.build.clone()),
            Self::Upstream => options.upstream.clone(),
        };
        dir.map(|dir| dir.join(file)).filter(|path| path.exists()).ok_or(Failure::NotBuilt)
    }
}

/// Runs a command to a successful end.
pub fn finish(tool: Tool, exec: impl Into<Exec>, options: &Options) -> Result<Output, Failure> {
    finish_within(TIMEOUT, tool, exec, options)
}

pub fn finish_within(
    limit: Duration,
    tool: Tool,
    exec: impl Into<Exec>,
    options: &Options,
) -> Result<Output, Failure> {
    match tool.timeout(limit.mul_f64(options.scale.max(1.0))).spawn(exec).try_wait() {
        Ok(output) if output.status.success() => Ok(output),
        Ok(output) => Err(Failure::Broke(output.to_string())),
        Err(output) => Err(Failure::Broke(format!("timed out: {output}"))),
    }
}

/// The value of a line `bench NAME VALUE` on stderr.
pub fn reported(output: &Output, name: &str) -> Sample {
    let prefix = format!("bench {name} ");
    let value = output.stderr.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok());
    value.ok_or_else(|| Failure::Broke(format!("{name} was not reported: {output}")))
}
