//! Findings about change over the run: entries that drift, memory that grows, and slow steps.

use kp_profile::history::{HIGH_WATER, Level, Pace};
use kp_profile::text::{counted, duration, mean_count, percent, size};
use kp_profile::{Kind, NodeId, Summary};

use super::{Past, Steps, lead_among_ranks};
use crate::findings::{MIN_LAG_SECONDS, MIN_PERCENT};
use crate::sources::Locations;

/// A busy machine alone can make a stretch of the run this much slower.
const MIN_DRIFT: f64 = 2.0;
/// A call that is open at a mark counts on one side, and has time on both.
const MIN_CALLS_IN_QUARTER: u64 = 5;
/// Device times come in bursts.
const MIN_SECONDS_WITH_DEVICE: f64 = 10.0;
const MIN_GROWTH_BYTES: u64 = 1 << 20;
const MIN_GROWTH_PERCENT: f64 = 10.0;
/// A slow step takes this many median steps; and such steps are rare up to this share of all.
const SLOW: f64 = 3.0;
const RARE_PERCENT: f64 = 12.5;

pub(crate) struct Trends<'a> {
    pub summary: &'a Summary,
    pub past: &'a Past<'a>,
    pub steps: Option<&'a Steps<'a>>,
    pub locations: &'a Locations<'a>,
}

struct Drift {
    id: NodeId,
    /// In the first and the last quarter: the time of a call, and the calls of a step.
    per_call: [f64; 2],
    calls_per_step: [f64; 2],
    /// Beyond what it would have taken at its first rate.
    added_seconds: f64,
}

impl Trends<'_> {
    /// The marks after the warm-up, and up to the last step.
    fn steady_marks(&self) -> Vec<usize> {
        let span = self.steps.map_or(self.past.span(), |steps| steps.span);
        let is_warm = |&mark: &usize| {
            self.steps
                .is_none_or(|it| self.past.course(it.marker).at(mark).calls > Pace::WARM_UP as u64)
        };
        self.past.marks_within(span).filter(is_warm).collect()
    }

    /// Five of those, about evenly far apart in time.
    fn quarters(&self) -> Option<[usize; 5]> {
        let (steady, times) = (self.steady_marks(), &self.past.history.marks);
        let (from, to) = (times[*steady.first()?], times[*steady.last()?]);
        let at = |part: f64| {
            steady[steady
                .partition_point(|&mark| times[mark] < from + (to - from) * part)
                .min(steady.len() - 1)]
        };
        Some([0.0, 0.25, 0.5, 0.75, 1.0].map(at)).filter(|marks| marks.is_sorted_by(|a, b| a < b))
    }

    fn run_seconds(&self) -> f64 {
        self.past.span().1 - self.past.span().0
    }

    fn name(&self, id: NodeId) -> String {
        self.locations.named(self.past.tree[id].kind, self.past.tree[id].name)
    }

    fn on(&self, rank: fn(&kp_profile::history::Lead) -> u32) -> String {
        let lead = lead_among_ranks(self.summary);
        lead.map_or(String::new(), |lead| format!(" on rank {}", rank(lead)))
    }

    /// The innermost of the places that have most of the largest amount.
    fn innermost(&self, amounts: &[(NodeId, f64)]) -> Option<NodeId> {
        let &(mut id, mut most) = amounts.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        for &(inner, amount) in amounts {
            if amount >= 0.6 * most && self.past.is_inside(inner, id) {
                (id, most) = (inner, most.min(amount / 0.8));
            }
        }
        Some(id)
    }

    fn drift_of(&self, id: NodeId, marks: [usize; 5]) -> Option<Drift> {
        let in_quarter = |id, at: usize| self.past.course(id).between(marks[at], marks[at + 1]);
        let quarters = [0, 1, 2, 3].map(|at| {
            let own = in_quarter(id, at);
            let steps = self.steps.map_or(own.calls, |it| in_quarter(it.marker, at).calls);
            (own.calls.min(steps) >= MIN_CALLS_IN_QUARTER).then_some((
                self.past.seconds(id, own),
                own.calls as f64,
                steps as f64,
            ))
        });
        let quarters = quarters.into_iter().collect::<Option<Vec<_>>>()?;
        let per_step: Vec<_> = quarters.iter().map(|(seconds, _, steps)| seconds / steps).collect();
        let is_drift =
            per_step.is_sorted_by(|a, b| *b >= a * 1.05) && per_step[3] >= MIN_DRIFT * per_step[0];
        is_drift.then(|| Drift {
            id,
            per_call: [0, 3].map(|at| quarters[at].0 / quarters[at].1),
            calls_per_step: [0, 3].map(|at| quarters[at].1 / quarters[at].2),
            added_seconds: quarters
                .iter()
                .map(|(seconds, _, steps)| seconds - steps * per_step[0])
                .sum(),
        })
    }

    pub fn drift(&self) -> Option<String> {
        (self.summary.device.processes == 0 || self.run_seconds() >= MIN_SECONDS_WITH_DEVICE)
            .then_some(())?;
        let marks = self.quarters()?;
        let places = self.past.tree.iter().filter(|(_, node)| node.kind.is_structural());
        let mut drifts: Vec<_> = places.filter_map(|(id, _)| self.drift_of(id, marks)).collect();
        let share = |drift: &Drift| percent(drift.added_seconds, self.run_seconds());
        drifts
            .retain(|drift| share(drift) >= MIN_PERCENT && drift.added_seconds >= MIN_LAG_SECONDS);
        let id =
            self.innermost(&drifts.iter().map(|it| (it.id, it.added_seconds)).collect::<Vec<_>>())?;
        let drift = drifts.iter().find(|drift| drift.id == id)?;
        let ([first, last], [few, many]) = (drift.per_call.map(duration), drift.calls_per_step);
        let calls = (many >= 1.2 * few).then(|| {
            format!(" Its calls in a step go from {} to {}.", mean_count(few), mean_count(many))
        });
        Some(format!(
            "Drift: {} takes {first} a call in the first quarter of the {}{}, and {last} in the last.{} \
             At its first rate the run would be {:.0}% shorter. Look for work that grows, such as a list that is never cut back.",
            self.name(id),
            if self.steps.is_some() { "loop" } else { "run" },
            self.on(|it| it.rank),
            calls.unwrap_or_default(),
            share(drift).min(100.0),
        ))
    }

    /// The least reading of each quarter leaves out what a step allocates and frees again.
    fn growth_of(&self, level: &Level, marks: [usize; 5]) -> Option<[(f64, u64); 2]> {
        let times = marks.map(|mark| self.past.history.marks[mark]);
        let least = |edges: &[f64]| {
            level
                .readings
                .iter()
                .filter(|it| (edges[0]..edges[1]).contains(&it.0))
                .min_by_key(|it| it.1)
                .copied()
        };
        let floors = times.windows(2).map(least).collect::<Option<Vec<_>>>()?;
        let grown = floors[3].1.saturating_sub(floors[0].1);
        let goes_on = floors.is_sorted_by(|a, b| b.1 >= a.1.saturating_add(grown / 20));
        (goes_on
            && grown >= MIN_GROWTH_BYTES
            && percent(grown as f64, floors[0].1 as f64) >= MIN_GROWTH_PERCENT)
            .then(|| [floors[0], floors[3]])
    }

    pub fn growth(&self) -> Option<String> {
        let (steps, marks) = (self.steps?, self.quarters()?);
        let growing = self
            .past
            .history
            .memory
            .iter()
            .filter_map(|level| Some((level, self.growth_of(level, marks)?)));
        let (level, [first, last]) = growing
            .max_by_key(|(level, [first, last])| (level.name != HIGH_WATER, last.1 - first.1))?;
        let step_at = |seconds: f64| {
            let mark = self.past.history.marks.partition_point(|&mark| mark < seconds);
            self.past.course(steps.marker).at(mark.min(self.past.window.to)).calls
        };
        let (from, to) = (step_at(first.0), step_at(last.0));
        let (what, advice) = match &level.name[..] {
            HIGH_WATER if self.summary.tool_follows_memory() => (
                "the process".into(),
                "No memory space of Kokkos grows so: look at the program's other allocations.",
            ),
            HIGH_WATER => {
                ("the process".into(), "A plain kp run tells whether Views are the cause.")
            }
            space => (
                format!("{} memory", kp_profile::text::printable(space)),
                "kp report --view memory lists what holds it.",
            ),
        };
        (to > from).then(|| format!(
            "Growing memory: {what}{} grows by about {} a step, from {} at step {from} to {} at step {to}. {advice}",
            self.on(|it| it.memory_rank),
            size((last.1 - first.1) as f64 / (to - from) as f64),
            size(first.1 as f64),
            size(last.1 as f64),
        ))
    }

    pub fn slow_steps(&self) -> Option<String> {
        let (steps, pace) = (self.steps?, self.steps?.pace()?);
        let median = pace.quantile(0.5)?;
        let (count, seconds) = pace.periods.longer_than(SLOW * median);
        let added = seconds - count as f64 * median;
        let share = percent(added, self.run_seconds());
        let is_rare = percent(count as f64, steps.count as f64) <= RARE_PERCENT;
        (is_rare && share >= MIN_PERCENT && added >= MIN_LAG_SECONDS).then_some(())?;
        let cause = match self.cause(steps, (SLOW / 2.0 * median).max(added / count as f64 / 3.0), added) {
            Some((id, (calls, seconds))) => format!(
                "The cause is {}, with {} of about {}.",
                self.name(id),
                counted(calls, "long call"),
                duration(seconds / calls as f64)
            ),
            None => "No one kernel, copy or inner region has calls that long: it is host code, many short calls, or other work on the machine.".into(),
        };
        Some(format!(
            "Slow steps: {count} of {}{} take over {SLOW} times the median of {}, which adds {:.0}% of the run. \
             The slowest is step {}, at {}. {cause}",
            steps.count,
            self.on(|it| it.rank),
            duration(median),
            share.min(100.0),
            pace.slowest,
            duration(pace.slowest_seconds),
        ))
    }

    /// The place whose long calls, within the loop, come to half of what the slow steps add. A call
    /// is long beside both a usual step and that addition.
    fn cause(&self, steps: &Steps, long_seconds: f64, added: f64) -> Option<(NodeId, (u64, f64))> {
        let (past, steady) = (self.past, self.steady_marks());
        let (lengths, (&from, &to)) =
            (past.history.lengths(past.tree)?, steady.first().zip(steady.last())?);
        let long = |id: NodeId| lengths[id.index()].longer_than(long_seconds);
        let amount = |id: NodeId| {
            let course = past.course(id);
            let is_whole_step = course.between(from, to).seconds
                >= 0.9 * (past.history.marks[to] - past.history.marks[from]);
            // The marks next to the loop's ends are up to a slice away from them.
            let outside =
                course.total().seconds - course.between(from, (to + 1).min(past.window.to)).seconds;
            let is_around = past.is_inside(steps.marker, id)
                || is_whole_step && past.tree[id].kind == Kind::Region;
            Some((id, long(id).1 - outside)).filter(|it| !is_around && it.1 >= 0.5 * added)
        };
        let amounts: Vec<_> = past
            .tree
            .iter()
            .filter(|it| it.1.kind != Kind::Section)
            .filter_map(|(id, _)| amount(id))
            .collect();
        self.innermost(&amounts).map(|id| (id, long(id)))
    }
}
