//! A row's score is `(ours - minus) / per`, where each is the best of its interleaved samples.

use std::time::Instant;

use crate::Options;
use crate::probe::{Failure, Probe, Sample};
use crate::run::Run;

const MIN_ROUNDS: u32 = 3;

pub struct Row {
    pub name: String,
    /// Of the samples.
    pub unit: &'static str,
    /// Of the score and the targets.
    pub score_unit: &'static str,
    pub must: Option<f64>,
    pub stretch: Option<f64>,
    ours: Box<dyn Probe>,
    minus: Option<Box<dyn Probe>>,
    per: Option<Box<dyn Probe>>,
    upstream: Option<Box<dyn Probe>>,
    max_rounds: u32,
}

pub struct Measured {
    /// `ours - minus`
    pub value: f64,
    pub per: Option<f64>,
    pub score: f64,
    pub released_score: Sample,
    pub upstream_score: Sample,
}

/// The best samples so far of one build: its own, `minus` and `per`.
#[derive(Clone, Copy, Default)]
struct Best([Option<f64>; 3]);

impl Best {
    fn own(self) -> f64 {
        self.0[0].expect("at least one round")
    }

    fn per(self) -> Option<f64> {
        self.0[2]
    }

    fn added(self, sample: f64) -> f64 {
        sample - self.0[1].unwrap_or(0.0)
    }

    fn score(self, sample: f64) -> f64 {
        self.added(sample) / self.per().unwrap_or(1.0)
    }
}

impl Row {
    pub fn new(name: impl Into<String>, unit: &'static str, ours: impl Probe + 'static) -> Self {
        Self {
            name: name.into(),
            unit,
            score_unit: unit,
            must: None,
            stretch: None,
            ours: Box::new(ours),
            minus: None,
            per: None,
            upstream: None,
            max_rounds: 100,
        }
    }

    /// The time of an operation as a multiple of F, the floor's time on the same workload.
    pub fn cost(name: &str, run: Run) -> Self {
        let row = Self::new(format!("{name} {}", run.workload().name()), "ns/op", run.clone());
        row.per("F", run.floor()).upstream(run.upstream())
    }

    pub fn must(self, must: f64) -> Self {
        Self { must: Some(must), ..self }
    }

    pub fn stretch(self, stretch: f64) -> Self {
        Self { stretch: Some(stretch), ..self }
    }

    /// What the row would cost without our code: the bare vendor calls, say.
    pub fn minus(self, probe: impl Probe + 'static) -> Self {
        Self { minus: Some(Box::new(probe)), ..self }
    }

    /// The yardstick, and what to call it.
    pub fn per(self, score_unit: &'static str, probe: impl Probe + 'static) -> Self {
        Self { score_unit, per: Some(Box::new(probe)), ..self }
    }

    pub fn upstream(self, probe: impl Probe + 'static) -> Self {
        Self { upstream: Some(Box::new(probe)), ..self }
    }

    pub fn without_upstream(self) -> Self {
        Self { upstream: None, ..self }
    }

    /// For a quantity with little noise, or one that is slow to sample.
    pub fn at_most_rounds(self, max_rounds: u32) -> Self {
        Self { max_rounds, ..self }
    }

    /// One more sample of each probe. A yardstick may depend on the build too, as one thread's time does.
    fn improve(&self, mut best: Best, options: &Options) -> Result<Best, Failure> {
        let probes = [Some(&self.ours), self.minus.as_ref(), self.per.as_ref()];
        for (probe, best) in probes.iter().zip(&mut best.0) {
            if let Some(probe) = probe {
                *best = Some(probe.sample(options)?.min(best.unwrap_or(f64::INFINITY)));
            }
        }
        Ok(best)
    }

    pub fn measure(&self, options: &Options) -> Result<Measured, Failure> {
        let mut best = Best::default();
        let mut released =
            options.for_released().map(|options| (best, options)).ok_or(Failure::NotBuilt);
        let (mut upstream, mut our_seconds, mut upstream_seconds) =
            (Err(Failure::NotBuilt), 0.0, 0.0);
        for round in 0..self.max_rounds {
            if round >= MIN_ROUNDS && our_seconds > options.seconds {
                break;
            }
            let start = Instant::now();
            best = self.improve(best, options)?;
            our_seconds += start.elapsed().as_secs_f64();
            released =
                released.and_then(|(best, options)| Ok((self.improve(best, &options)?, options)));

            // Upstream is slower, so it sits out rounds once it has had its share of the time.
            if let Some(probe) = &self.upstream
                && (round == 0 || upstream.is_ok() && upstream_seconds < our_seconds / 2.0)
            {
                let start = Instant::now();
                upstream = probe
                    .sample(options)
                    .map(|sample| sample.min(upstream.unwrap_or(f64::INFINITY)));
                upstream_seconds += start.elapsed().as_secs_f64();
            }
        }
        Ok(Measured {
            value: best.added(best.own()),
            per: best.per(),
            score: best.score(best.own()),
            released_score: released.map(|(best, _)| best.score(best.own())),
            upstream_score: upstream.map(|sample| best.score(sample)),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::path::Path;

    use clap::Parser;

    use super::*;

    fn samples(values: [f64; 3]) -> impl Probe {
        let values = RefCell::new(values.into_iter());
        move |_: &Options| Ok(values.borrow_mut().next().unwrap())
    }

    #[test]
    fn the_score_uses_the_best_sample_of_each_probe_and_survives_a_broken_upstream() {
        let row = Row::new("row", "ns", samples([90.0, 50.0, 70.0]))
            .minus(samples([10.0, 30.0, 20.0]))
            .per("F", samples([25.0, 30.0, 20.0]))
            .upstream(|_: &Options| Err(Failure::Broke("crash".into())))
            .at_most_rounds(3);
        let measured = row.measure(&Options::parse_from(["kp-bench"])).unwrap();
        assert_eq!((measured.value, measured.per, measured.score), (40.0, Some(20.0), 2.0));
        assert!(matches!(measured.upstream_score, Err(Failure::Broke(_))));
    }

    #[test]
    fn the_released_build_takes_turns_with_ours() {
        let options = Options::parse_from(["kp-bench", "--released", "/"]);
        let turns = Cell::new(0);
        let probe = move |options: &Options| {
            let turn = turns.replace(turns.get() + 1);
            assert_eq!(options.build == Path::new("/"), turn % 2 == 1);
            Ok([9.0, 8.0, 5.0, 7.0, 6.0, 3.0][turn])
        };
        let measured = Row::new("row", "ns", probe).at_most_rounds(3).measure(&options).unwrap();
        assert_eq!((measured.score, measured.released_score.unwrap()), (5.0, 3.0));
    }
}
