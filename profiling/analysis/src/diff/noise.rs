//! How far two sets of measurements lie apart, and how well their scatter lets that be known.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Beyond this many runs a side, no number is worth giving.
const MAX_RUNS: u32 = 1000;
/// How often the advised number of runs should be enough.
const POWER: f64 = 0.8;

/// Student's t that chance exceeds, in one direction, with the probability `risk`.
pub fn student_t(risk: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - risk))
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

pub fn trimmed_mean(values: &[f64]) -> f64 {
    Centre::of(values, true).mean
}

#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// The first of each side belong together, and so on. What drifts slowly then cancels.
    pub is_paired: bool,
    /// Sets aside the highest and the lowest values, so that one stalled run is not all the noise.
    pub is_trimmed: bool,
}

/// New less old.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub value: f64,
    pub standard_error: f64,
    /// 0 with one run a side, where the error is unknown and given as 0.
    pub freedom: f64,
}

/// A trimmed mean, with what Tukey and McLaughlin's and Yuen's tests need of its sample.
struct Centre {
    mean: f64,
    kept: f64,
    /// The squared distances from their mean of all values, with those set aside moved to the
    /// nearest that was kept.
    squares: f64,
}

impl Centre {
    fn of(values: &[f64], is_trimmed: bool) -> Centre {
        let mut values = values.to_vec();
        values.sort_unstable_by(f64::total_cmp);
        let cut = if is_trimmed { values.len().saturating_sub(1) / 5 } else { 0 };
        let kept = &values[cut..values.len() - cut];
        let moved: Vec<_> =
            values.iter().map(|it| it.max(kept[0]).min(kept[kept.len() - 1])).collect();
        let middle = mean(&moved);
        let squares = moved.iter().map(|it| (it - middle).powi(2)).sum();
        Centre { mean: mean(kept), kept: kept.len() as f64, squares }
    }
}

impl Difference {
    pub fn between(old: &[f64], new: &[f64], method: Method) -> Difference {
        let centre = |values: &[f64]| Centre::of(values, method.is_trimmed);
        if method.is_paired {
            let pairs = centre(&Vec::from_iter(old.iter().zip(new).map(|(old, new)| new - old)));
            return Difference::new(pairs.mean, &[pairs]);
        }
        let (old, new) = (centre(old), centre(new));
        Difference::new(new.mean - old.mean, &[old, new])
    }

    fn new(value: f64, samples: &[Centre]) -> Difference {
        let sum = |term: fn(&Centre) -> f64| samples.iter().map(term).sum::<f64>();
        let freedom = sum(|it| it.kept - 1.0);
        let variance = sum(|it| it.squares) / freedom.max(1.0);
        Difference { value, standard_error: (variance * sum(|it| 1.0 / it.kept)).sqrt(), freedom }
    }

    /// How far chance carries the value to one side, with the probability `risk`.
    pub fn margin(&self, risk: f64) -> Option<f64> {
        (self.freedom > 0.0).then(|| student_t(risk, self.freedom) * self.standard_error)
    }

    /// How many runs a side, where there are now `runs`, would tell apart values `distance` apart.
    pub fn runs_to_resolve(&self, distance: f64, risk: f64, runs: u32) -> Option<u32> {
        let is_too_few = |&wanted: &u32| {
            let growth = f64::from(wanted) / f64::from(runs);
            let freedom = (self.freedom + 1.0) * growth - 1.0;
            let t = student_t(risk, freedom) + student_t(1.0 - POWER, freedom);
            t * self.standard_error / growth.sqrt() >= distance
        };
        let candidates = Vec::from_iter(runs + 1..=MAX_RUNS);
        candidates.get(candidates.partition_point(is_too_few)).copied()
    }
}
