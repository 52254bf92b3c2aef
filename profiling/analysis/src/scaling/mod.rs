//! How a program's times change with its ranks and threads, and which part falls short first.

mod words;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use kp_formats::notes;
use kp_profile::{Kind, NodeId, Summary};

pub use self::words::Sheet;
use crate::setup::{Extent, Setup};

/// A name, or `None` for the time outside all regions, kernels, copies and MPI calls.
pub type Part = Option<(Kind, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The same problem at every size.
    Strong,
    /// A problem that grows with the size.
    Weak,
}

/// Ordered by `cores`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub cores: u64,
    /// The ranks and each one's threads, unless the user gave the count.
    pub layout: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Times {
    /// With all that ran inside, on the slowest rank, since the others wait for that.
    slowest: f64,
    /// Without what ran inside, as a mean over ranks. These add up to the run.
    own: f64,
    /// What the slowest rank has beyond `own`.
    imbalance: f64,
}

/// What scaling needs of one run.
#[derive(Clone, Debug)]
pub struct Measured {
    size: Size,
    setup: Setup,
    seconds: f64,
    parts: HashMap<Part, Times>,
    caveats: Vec<String>,
}

impl Measured {
    /// Needs the flat and the bottom-up view. `count` replaces the ranks and threads of the run.
    pub fn new(run: &Summary, setup: Setup, extent: &Extent, count: Option<u32>) -> Measured {
        let threads = setup.threads.map_or(1, |threads| threads.working);
        let size = match count {
            Some(count) => Size { cores: count.into(), layout: None },
            None => Size {
                cores: u64::from(setup.ranks) * u64::from(threads),
                layout: Some((setup.ranks, threads)),
            },
        };
        let divisor = extent.divisor();
        let (parts, caveats) = (parts(run, divisor), notes::caveats(run));
        Measured { size, setup, seconds: run.seconds.max / divisor, parts, caveats }
    }
}

fn parts(run: &Summary, divisor: f64) -> HashMap<Part, Times> {
    let mut parts = HashMap::<Part, Times>::new();
    for (id, node) in run.flat.tree.iter().filter(|(_, node)| node.kind.is_structural()) {
        let part = Some((node.kind, run.names[node.name].into()));
        parts.entry(part).or_default().slowest = run.flat.spread(id).max;
    }
    // A flat file does not tell what ran inside a region, so only its kernels have own times.
    let view = if run.is_flat_only() { &run.flat } else { &run.bottom_up };
    let mut rest = run.mean(run.seconds.sum);
    for (id, node) in view.tree.iter().filter(|(_, node)| node.parent == NodeId::ROOT) {
        if node.kind.is_kernel() || !run.is_flat_only() {
            let times = parts.entry(Some((node.kind, run.names[node.name].into()))).or_default();
            times.own = run.mean(node.stats.seconds);
            times.imbalance = view.spread(id).max - times.own;
            rest -= times.own;
        }
    }
    parts.insert(None, Times { own: rest.max(0.0), ..Times::default() });
    for Times { slowest, own, imbalance } in parts.values_mut() {
        [slowest, own, imbalance].into_iter().for_each(|seconds| *seconds /= divisor);
    }
    parts
}

/// The runs of one size. Its figures are their medians, which a stalled run does not move.
#[derive(Clone, Debug)]
pub struct Point {
    pub size: Size,
    runs: Vec<Measured>,
}

impl Point {
    fn median(&self, figure: impl Fn(&Measured) -> f64) -> f64 {
        let mut values: Vec<_> = self.runs.iter().map(figure).collect();
        values.sort_unstable_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    }

    fn times(&self, part: &Part) -> Times {
        let of =
            |figure: fn(&Times) -> f64| self.median(|run| run.parts.get(part).map_or(0.0, figure));
        Times {
            slowest: of(|it| it.slowest),
            own: of(|it| it.own),
            imbalance: of(|it| it.imbalance),
        }
    }
}

/// A time at one size, against that at the smallest.
#[derive(Clone, Copy, Debug)]
pub struct Gain {
    /// In weak scaling, that of the work done in a second.
    pub speed_up: f64,
    pub efficiency_percent: f64,
}

/// Each list has a value for each point.
#[derive(Clone, Debug)]
pub struct Curve {
    pub part: Part,
    /// Those of the slowest rank.
    pub seconds: Vec<f64>,
    /// The part's own time beyond what ideal scaling would leave of it.
    lost_seconds: Vec<f64>,
    imbalance_seconds: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Scaling {
    pub mode: Mode,
    /// The smallest first, which is the base of every figure.
    pub points: Vec<Point>,
    /// Of the slowest rank.
    pub run_seconds: Vec<f64>,
    /// The longest at the last point first.
    pub curves: Vec<Curve>,
}

impl Scaling {
    pub fn new(runs: Vec<Measured>, mode: Mode) -> Scaling {
        let mut by_size = BTreeMap::<_, Vec<_>>::new();
        runs.into_iter().for_each(|run| by_size.entry(run.size).or_default().push(run));
        let points: Vec<_> = by_size.into_iter().map(|(size, runs)| Point { size, runs }).collect();
        let run_seconds = points.iter().map(|point| point.median(|run| run.seconds)).collect();
        let mut scaling = Scaling { mode, points, run_seconds, curves: Vec::new() };
        let runs = scaling.points.iter().flat_map(|point| &point.runs);
        let parts: HashSet<_> = runs.flat_map(|run| run.parts.keys()).collect();
        let mut curves: Vec<_> = parts.into_iter().map(|part| scaling.curve(part)).collect();
        let last = scaling.last();
        curves.sort_unstable_by(|a, b| {
            b.seconds[last].total_cmp(&a.seconds[last]).then_with(|| a.part.cmp(&b.part))
        });
        scaling.curves = curves;
        scaling
    }

    fn curve(&self, part: &Part) -> Curve {
        let times: Vec<_> = self.points.iter().map(|point| point.times(part)).collect();
        let lost = |(at, it): (usize, &Times)| it.own - self.ideal_seconds(times[0].own, at);
        Curve {
            part: part.clone(),
            seconds: times.iter().map(|it| it.slowest).collect(),
            lost_seconds: times.iter().enumerate().map(lost).collect(),
            imbalance_seconds: times.iter().map(|it| it.imbalance).collect(),
        }
    }

    fn last(&self) -> usize {
        self.points.len().saturating_sub(1)
    }

    /// How many times as many cores the point has as the first.
    fn growth(&self, at: usize) -> f64 {
        self.points[at].size.cores as f64 / self.points[0].size.cores as f64
    }

    /// What ideal scaling makes of a time at the first point.
    pub fn ideal_seconds(&self, first_seconds: f64, at: usize) -> f64 {
        match self.mode {
            Mode::Strong => first_seconds / self.growth(at),
            Mode::Weak => first_seconds,
        }
    }

    /// `None` for what did not run at both sizes.
    pub fn gain(&self, seconds: &[f64], at: usize) -> Option<Gain> {
        let efficiency = self.ideal_seconds(seconds[0], at) / seconds[at];
        (seconds[0] > 0.0 && seconds[at] > 0.0).then(|| Gain {
            speed_up: efficiency * self.growth(at),
            efficiency_percent: 100.0 * efficiency,
        })
    }

    /// Each with its name.
    pub fn curves_of(&self, wanted: fn(Kind) -> bool) -> impl Iterator<Item = (&str, &Curve)> {
        self.curves.iter().filter_map(move |curve| match &curve.part {
            Some((kind, name)) if wanted(*kind) => Some((name.as_str(), curve)),
            _ => None,
        })
    }
}
