//! The history of a recorder: every place's totals at moments that are spread over the run.
//!
//! The background thread takes them, so they cost a hook nothing. Their number stays the same as
//! their interval doubles. A few more stay near the start, to tell warm-up from the rest:
//!
//! ```text
//! ||| |   |       |       |       |       |       |
//! ```

use std::collections::BTreeMap;
use std::iter::once;

use kp_profile::history::{Course, HIGH_WATER, History, Level, MAX_PLACES, Packed, SoFar};

use super::collector::Changes;
use super::tree::Node;
use super::{Moment, Recorder, Source};
use crate::event::Place;
use crate::os::{heap, lock};

const FIRST_INTERVAL_NS: u64 = 1 << 23;
const MAX_INTERVALS: usize = 56;
/// The marks within the first interval, each at half the time of the next.
const EARLY_MARKS: u32 = 6;
/// Of places times marks. A larger tree has fewer marks, down to [`MIN_INTERVALS`].
const MAX_CELLS: usize = 1 << 19;
const MIN_INTERVALS: usize = 4;

/// What a mark holds of the whole process.
#[derive(Clone, Copy, Default)]
pub struct Gauges {
    pub ticks: u64,
    pub high_water_kb: Option<u64>,
    pub device_busy_seconds: f64,
}

struct Mark {
    nanoseconds: u64,
    gauges: Gauges,
    /// By tree and node. The host's time is in ticks.
    totals: Vec<Vec<SoFar>>,
    live_bytes: Vec<(String, u64)>,
}

pub struct Marks {
    interval_ns: u64,
    taken: Vec<Mark>,
}

impl Default for Marks {
    fn default() -> Marks {
        Marks { interval_ns: FIRST_INTERVAL_NS, taken: Vec::new() }
    }
}

/// The start of the stretch that holds this time. Each stretch keeps its first mark.
fn stretch(nanoseconds: u64, interval_ns: u64) -> u64 {
    match nanoseconds {
        late if late >= interval_ns => late - late % interval_ns,
        early if early >= (interval_ns >> EARLY_MARKS).max(FIRST_INTERVAL_NS) => 1 << early.ilog2(),
        _ => 0,
    }
}

impl Marks {
    /// Takes a mark, `nanoseconds` into the run. Returns when the next is due.
    pub fn take(&mut self, recorder: &Recorder, nanoseconds: u64, gauges: Gauges) -> u64 {
        let places = recorder.places();
        if places > MAX_PLACES {
            self.taken = Vec::new();
            return u64::MAX;
        }
        let intervals = (MAX_CELLS / places.max(1)).saturating_sub(EARLY_MARKS as usize);
        while nanoseconds / self.interval_ns >= intervals.clamp(MIN_INTERVALS, MAX_INTERVALS) as u64
        {
            self.interval_ns *= 2;
        }
        let stretch = |nanoseconds| stretch(nanoseconds, self.interval_ns);
        self.taken.retain(|mark| stretch(mark.nanoseconds) > 0);
        self.taken.dedup_by_key(|mark| stretch(mark.nanoseconds));
        let is_due =
            self.taken.last().map_or(0, |last| stretch(last.nanoseconds)) < stretch(nanoseconds);
        if is_due && heap::may_spare(places * size_of::<SoFar>()) {
            let mut totals = Vec::new();
            for (number, tree) in recorder.trees.iter() {
                let so_far = |(_, node)| recorder.so_far(number as u32, node, gauges.ticks);
                totals.resize_with(number, Vec::new);
                totals.push(tree.nodes.iter().map(so_far).collect());
            }
            self.taken.push(Mark {
                nanoseconds,
                gauges,
                totals,
                live_bytes: recorder.ledger.live_bytes(),
            });
        }
        nanoseconds - nanoseconds % self.interval_ns + self.interval_ns
    }
}

impl Mark {
    fn at(&self, place: Place) -> SoFar {
        let tree = self.totals.get(place.tree as usize);
        tree.and_then(|tree| tree.get(place.node as usize)).copied().unwrap_or_default()
    }
}

impl Changes<'_> {
    /// The whole of it, up to now.
    pub fn history(&self, is_final: bool) -> Option<History> {
        let (Source { recorder, recording, has_device_times, has_history, .. }, now) =
            (self.source, self.now);
        (has_history && recording.time && recorder.places() <= MAX_PLACES).then_some(())?;
        let marks = lock(&recorder.marks);
        let is_inside =
            |mark: &&Mark| mark.gauges.ticks < now.ticks && now.seconds_at(mark.gauges.ticks) > 0.0;
        let marks: Vec<_> = marks.taken.iter().filter(is_inside).collect();
        let last = |place: Place, node: &Node| {
            recorder.so_far(place.tree, node, self.ended_at(place).unwrap_or(now.ticks))
        };
        let tree_of = |place: Place| recorder.trees[place.tree as usize];
        let course = |(place, node): (Place, &Node)| {
            let earlier = marks.iter().map(|mark| mark.at(place));
            let totals = once(SoFar::default()).chain(earlier).chain([last(place, node)]);
            let so_far = totals.map(|it| SoFar {
                seconds: it.seconds * now.seconds_per_tick,
                device_seconds: if has_device_times { it.device_seconds } else { 0.0 },
                ..it
            });
            let pace = tree_of(place).with_spread(node, |spread| spread.pace(node, now));
            (self.id_of(place), Course { so_far: so_far.collect(), pace }.into())
        };
        let lengths = |(place, node): (Place, &Node)| {
            let calls = last(place, node).calls;
            let lengths = tree_of(place).with_spread(node, |it| it.lengths(node, calls, now))?;
            Some((self.id_of(place), lengths))
        };
        let at_marks = |value: &dyn Fn(&Gauges) -> f64| {
            once(0.0).chain(marks.iter().map(|mark| value(&mark.gauges))).collect::<Vec<_>>()
        };
        let mut times = at_marks(&|it| to_microseconds(now.seconds_at(it.ticks)));
        times.push(now.seconds);
        Some(History {
            marks: times,
            courses: Packed::new(self.all_nodes().map(course), is_final),
            lengths: Packed::new(self.all_nodes().filter_map(lengths), is_final),
            memory: levels(&marks, now, recording.allocations),
            device_busy_seconds: if has_device_times {
                at_marks(&|it| it.device_busy_seconds)
            } else {
                Vec::new()
            },
        })
    }
}

/// Further digits would only make the file longer.
fn to_microseconds(seconds: f64) -> f64 {
    (seconds * 1e6).floor() / 1e6
}

/// Memory spaces are left out for a tool that does not follow them.
fn levels(marks: &[&Mark], now: Moment, has_spaces: bool) -> Vec<Level> {
    let mut levels = BTreeMap::<_, Vec<_>>::new();
    for mark in marks {
        let spaces =
            mark.live_bytes.iter().filter(|_| has_spaces).map(|(name, bytes)| (&name[..], *bytes));
        for (name, bytes) in
            spaces.chain(mark.gauges.high_water_kb.map(|kb| (HIGH_WATER, kb << 10)))
        {
            levels
                .entry(name)
                .or_default()
                .push((to_microseconds(now.seconds_at(mark.gauges.ticks)), bytes));
        }
    }
    levels.into_iter().map(|(name, readings)| Level { name: name.into(), readings }).collect()
}

impl Recorder {
    fn places(&self) -> usize {
        self.trees.iter().map(|(_, tree)| tree.nodes.count()).sum()
    }

    /// The host's time is in ticks.
    fn so_far(&self, tree: u32, node: &Node, now: u64) -> SoFar {
        let stats = node.timing.read().stats(node.kind, now, 1.0);
        let device = self.device_time.read(Place { tree, node: node.id }, false).total;
        let device_seconds = device as f64 * self.device_time.scale;
        SoFar { calls: stats.calls, seconds: stats.seconds, bytes: stats.bytes, device_seconds }
    }
}
