//! The processor time that `kp run` adds to a whole program, with a confidence interval.
//!
//! A shared machine's speed drifts by more than that. So the two runs of a pair take turns on one core,
//! where both meet the same drift.

use std::time::Duration;

use kp_tests::{Exec, Program, Tool};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::Options;
use crate::probe::{Build, Failure, Sample, finish_within};

const MUST_PERCENT: f64 = 0.5;

pub struct Whole {
    pub name: String,
    /// For half a minute or more.
    program: fn(&Options) -> Exec,
}

pub fn programs(options: &Options) -> Vec<Whole> {
    let whole = |name: &str, program| Whole { name: format!("whole {name}"), program };
    let mut programs = vec![
        whole("demo", |options| Exec::dem(2000, options.scaled(4500) as u32)),
        whole("Belos", |options| {
            let iterations = options.scaled(10_000).to_string();
            Exec::from(Program::belos().flag("-O2")).args(["200000", &iterations])
        }),
    ];
    if let Some(name) = options.program.first() {
        let own = |options: &Options| Exec::new(&options.program[0]).args(&options.program[1..]);
        programs.push(whole(name.rsplit('/').next().unwrap_or(name), own));
    }
    programs
}

impl Whole {
    /// That of all its processes, `kp` and its report included.
    fn processor_seconds(&self, under_kp: bool, core: u32, options: &Options) -> Sample {
        let script = "TIMEFORMAT='used %U %S'; time taskset -c \"$0\" \"$@\"";
        let mut timed = Exec::new("bash").args(["-c", script, &core.to_string()]);
        if under_kp {
            timed = timed.arg(Build::Ours.find("kp", options)?).args(["run", "--"]);
        }
        let tool = Tool::none().env("OMP_NUM_THREADS", "1").env("LC_ALL", "C");
        let exec = timed.then((self.program)(options));
        let output = finish_within(Duration::from_secs(600), tool, exec, options)?;
        let times = output.stderr.rsplit_once("used ").map(|(_, times)| times.split_whitespace());
        let sum = times.and_then(|times| times.map(|it| it.parse::<f64>().ok()).sum());
        sum.ok_or_else(|| Failure::Broke(output.to_string()))
    }

    /// A pair on each of two cores, as seconds without kp and with it.
    fn two_pairs(&self, options: &Options) -> Result<Vec<[f64; 2]>, Failure> {
        let seconds: Result<Vec<_>, _> = std::thread::scope(|scope| {
            let start = |(under_kp, core)| {
                scope.spawn(move || self.processor_seconds(under_kp, core, options))
            };
            let runs = [(false, 0), (true, 0), (false, 1), (true, 1)].map(start);
            runs.into_iter().map(|run| run.join().expect("no panic")).collect()
        });
        Ok(seconds?.as_chunks().0.to_vec())
    }

    pub fn measure(&self, options: &Options) -> Result<String, Failure> {
        let mut pairs = Vec::new();
        while pairs.len() < options.pairs.max(2) {
            pairs.extend(self.two_pairs(options)?);
        }
        let added: Vec<_> = pairs.iter().map(|[bare, ours]| (ours / bare - 1.0) * 100.0).collect();
        let (mean, margin) = mean_and_margin(&added);
        let verdict = match mean - MUST_PERCENT {
            excess if excess > margin => "MISSED",
            excess if excess < -margin => "met",
            _ => "unclear",
        };
        let (count, seconds) = (pairs.len(), pairs.iter().map(|pair| pair[0]).mean());
        Ok(format!(
            "{}: {mean:+.2}% ± {margin:.2} (95%, {count} pairs of {seconds:.0} s), must {MUST_PERCENT}: {verdict}",
            self.name
        ))
    }
}

/// The margin is half of the mean's 95% confidence interval.
fn mean_and_margin(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let t = StudentsT::new(0.0, 1.0, count - 1.0).expect("two values").inverse_cdf(0.975);
    (values.mean(), t * values.std_dev() / count.sqrt())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_margin_is_students() {
        let (mean, margin) = super::mean_and_margin(&[1.0, 2.0, 3.0]);
        assert!(mean == 2.0 && (margin - 2.484).abs() < 1e-3, "{mean} {margin}");
    }
}
