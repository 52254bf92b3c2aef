//! The sentences and tables of a scaling study, the same at a terminal and on a page.

use kp_profile::Kind;
use kp_profile::text::{counted, duration, percent, quoted};

use super::{Curve, Measured, Mode, Part, Point, Scaling, Size};

/// Below this efficiency, a program has stopped scaling.
const GOOD_PERCENT: f64 = 80.0;
/// A part that loses less of the run time at every size is not listed as a loss.
const MIN_LOSS_PERCENT: f64 = 0.5;
const MIN_WAIT_PERCENT: f64 = 10.0;
const OUTSIDE: &str = "outside regions and kernels";

/// A table whose rows each have cells and a name.
pub struct Sheet {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<(Vec<String>, String)>,
}

impl Scaling {
    /// Such as `4 ranks x 2 threads`, without what is 1 at every size.
    pub fn size_name(&self, at: usize) -> String {
        let Size { cores, layout } = self.points[at].size;
        let layouts = || self.points.iter().filter_map(|point| point.size.layout);
        let Some((ranks, threads)) = layout else { return counted(cores, "core") };
        let [ranks, threads] = [counted(ranks.into(), "rank"), counted(threads.into(), "thread")];
        match (layouts().any(|it| it.0 > 1), layouts().any(|it| it.1 > 1)) {
            (true, false) => ranks,
            (false, true) => threads,
            _ => format!("{ranks} x {threads}"),
        }
    }

    fn later(&self) -> std::ops::Range<usize> {
        1..self.points.len()
    }

    pub fn title(&self) -> String {
        let mode = if self.mode == Mode::Strong { "Strong" } else { "Weak" };
        format!("{mode} scaling from {} to {}", self.size_name(0), self.size_name(self.last()))
    }

    /// What a reader must know before trusting the figures.
    pub fn caveats(&self) -> Vec<String> {
        let runs = || self.points.iter().flat_map(|point| &point.runs);
        // Those of one run of each size, since repeats say the same with other figures.
        let of_point = |at: usize| &self.points[at].runs[0].caveats;
        let is_common = |note: &&String| self.later().all(|at| of_point(at).contains(note));
        let mut caveats = Vec::from_iter(of_point(0).iter().filter(is_common).cloned());
        let common = caveats.clone();
        for (at, point) in self.points.iter().enumerate() {
            let size = self.size_name(at);
            let own = of_point(at).iter().filter(|note| !common.contains(note));
            caveats.extend(own.map(|note| format!("At {size}: {note}")));
            let waiting = 100.0 * point.median(|run| run.setup.core_wait_share);
            caveats.extend((waiting >= MIN_WAIT_PERCENT).then(|| {
                format!(
                    "At {size}, the threads waited for a core {waiting:.0}% of the time, so this \
                     measures the machine as well as the program."
                )
            }));
            let threads = |run: &Measured| run.setup.threads.map(|it| it.all);
            let is_mixed = point.runs.iter().any(|run| threads(run) != threads(&point.runs[0]));
            caveats.extend((is_mixed && point.size.layout.is_some()).then(|| {
                format!(
                    "At {size}, the runs had different numbers of threads. If they are no repeats, \
                     give each one's size with --counts."
                )
            }));
        }
        let is_filtered = [true, false].map(|it| runs().any(|run| run.setup.is_filtered == it));
        caveats.extend((is_filtered == [true; 2]).then(|| {
            "Only some runs had a filter, so their kernels and own times do not compare.".into()
        }));
        caveats
    }

    /// The first has a row for each size, and the others one for each name.
    pub fn sheets(&self) -> [Sheet; 4] {
        [
            self.run_sheet(),
            self.loss_sheet(),
            self.gain_sheet("Kernels", Kind::is_kernel),
            self.gain_sheet("Regions", |kind| kind == Kind::Region),
        ]
    }

    fn gain_cells(&self, seconds: &[f64], at: usize) -> [String; 2] {
        self.gain(seconds, at).map_or(["-", "-"].map(String::from), |gain| {
            [format!("{:.2}x", gain.speed_up), format!("{:.0}%", gain.efficiency_percent)]
        })
    }

    fn run_sheet(&self) -> Sheet {
        let row = |(at, point): (usize, &Point)| {
            let times = || point.runs.iter().map(|run| run.seconds);
            let [least, most] =
                [f64::min, f64::max].map(|pick| times().reduce(pick).unwrap_or(0.0));
            let runs = match point.runs.len() {
                1 => "1".into(),
                runs => format!("{runs} ({} to {})", duration(least), duration(most)),
            };
            let [speed_up, efficiency] = self.gain_cells(&self.run_seconds, at);
            (vec![duration(self.run_seconds[at]), speed_up, efficiency, runs], self.size_name(at))
        };
        Sheet {
            title: "Run time (slowest rank, median of the runs)".into(),
            columns: ["time", "speed-up", "efficiency", "runs"].map(String::from).into(),
            rows: self.points.iter().enumerate().map(row).collect(),
        }
    }

    fn gain_sheet(&self, what: &str, wanted: fn(Kind) -> bool) -> Sheet {
        let row = |(name, curve): (&str, &Curve)| {
            let gains = self.later().map(|at| {
                let [speed_up, efficiency] = self.gain_cells(&curve.seconds, at);
                format!("{speed_up} {efficiency:>4}")
            });
            ([duration(curve.seconds[0])].into_iter().chain(gains).collect(), name.into())
        };
        Sheet {
            title: format!("{what}: time at first, then speed-up and efficiency (slowest rank)"),
            columns: (0..self.points.len()).map(|at| self.size_name(at)).collect(),
            rows: self.curves_of(wanted).map(row).collect(),
        }
    }

    fn loss_sheet(&self) -> Sheet {
        let share =
            |curve: &Curve, at: usize| percent(curve.lost_seconds[at], self.run_seconds[at]);
        let matters = |curve: &&Curve| self.later().any(|at| share(curve, at) >= MIN_LOSS_PERCENT);
        let mut losers: Vec<_> = self.curves.iter().filter(matters).collect();
        losers.sort_by(|a, b| share(b, self.last()).total_cmp(&share(a, self.last())));
        let row = |curve: &Curve| {
            let cell = |at| {
                format!(
                    "{} {:>4}%",
                    duration(curve.lost_seconds[at]),
                    share(curve, at).round() as i64
                )
            };
            let (kind, name) = match &curve.part {
                Some((kind, name)) => (kind.as_str(), name.clone()),
                None => ("-", format!("({OUTSIDE})")),
            };
            (self.later().map(cell).chain([kind.into()]).collect(), name)
        };
        Sheet {
            title: "Own time beyond ideal scaling, and its share of the run (mean over ranks)"
                .into(),
            columns: self.later().map(|at| self.size_name(at)).chain(["kind".into()]).collect(),
            rows: losers.into_iter().map(row).collect(),
        }
    }

    /// Where scaling stops and why, and the same for the largest size.
    pub fn findings(&self) -> Vec<String> {
        let efficiency = |at| Some(self.gain(&self.run_seconds, at)?.efficiency_percent.round());
        let line = |at: usize, remark: &str| {
            let (size, efficiency) = (self.size_name(at), efficiency(at)?);
            let state = format!("At {size}, efficiency is {efficiency}%{remark}.");
            Some(match self.cause(at).filter(|_| efficiency < 100.0) {
                Some(cause) => format!("{state} {cause}"),
                None => state,
            })
        };
        let stop = self.later().find(|&at| efficiency(at).is_some_and(|it| it < GOOD_PERCENT));
        let first = stop.and_then(|at| line(at, &format!(", the first below {GOOD_PERCENT}%")));
        first
            .into_iter()
            .chain(line(self.last(), "").filter(|_| stop != Some(self.last())))
            .collect()
    }

    /// The part that loses most at this size and, if that is waiting, what it waits for.
    fn cause(&self, at: usize) -> Option<String> {
        let most = |figure: &dyn Fn(&Curve) -> f64| {
            let curves = self.curves.iter().map(|curve| (curve, figure(curve)));
            curves.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|it| it.1 > 0.0)
        };
        let is_mpi = |curve: &Curve| matches!(curve.part, Some((Kind::Mpi, _)));
        let (worst, lost) = most(&|curve| curve.lost_seconds[at])?;
        let mut text = format!(
            "Most is lost {}: {} beyond ideal scaling, {:.0}% of the run.",
            place(&worst.part),
            duration(lost),
            percent(lost, self.run_seconds[at])
        );
        let uneven = most(&|curve| match is_mpi(curve) {
            true => 0.0,
            false => {
                curve.imbalance_seconds[at] - self.ideal_seconds(curve.imbalance_seconds[0], at)
            }
        });
        if let Some((curve, _)) = uneven.filter(|(_, seconds)| *seconds >= lost / 2.0) {
            let (excess, place) = (duration(curve.imbalance_seconds[at]), place(&curve.part));
            text += &format!(
                " The ranks are uneven: the slowest spends {excess} more than the mean {place}."
            );
        }
        Some(text)
    }
}

fn place(part: &Part) -> String {
    match part {
        None => OUTSIDE.into(),
        Some((Kind::Region, name)) => format!("in the own code of the region {}", quoted(name)),
        Some((Kind::Mpi, name)) => format!("in {}", quoted(name)),
        Some((Kind::Copy, name)) => format!("in the copy {}", quoted(name)),
        Some((_, name)) => format!("in the kernel {}", quoted(name)),
    }
}
