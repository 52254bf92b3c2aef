//! How the lengths of one place's calls are spread, and the times from one call to the next.
//!
//! As in `timing`, there is one writer and only integer arithmetic.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use kp_profile::Lengths;
use kp_profile::history::{self, MAX_PLACES};

use super::Moment;
use super::tree::Node;
use crate::os::{heap, stack};

/// 32 buckets for each doubling of a length, so none is wider than 3.2%.
const FINE_BITS: u32 = 5;
/// Enough for a day's ticks.
const BUCKETS: usize = 44 << FINE_BITS;
const BEGINS: usize = 64;
const FIRST_CALLS: usize = history::Pace::WARM_UP;

#[inline(always)]
fn bucket(ticks: u64) -> usize {
    let shift = (ticks | 1 << FINE_BITS).ilog2() - FINE_BITS;
    ((shift as usize) << FINE_BITS) + (ticks >> shift) as usize
}

fn middle_ticks(bucket: usize) -> f64 {
    let shift = (bucket >> FINE_BITS).saturating_sub(1);
    (((bucket - (shift << FINE_BITS)) as u64) << shift) as f64 + ((1u64 << shift) - 1) as f64 / 2.0
}

struct Histogram {
    /// Short counts take less of the cache.
    counts: [AtomicU16; BUCKETS],
    /// How often each has wrapped.
    carries: OnceLock<Box<[AtomicU32]>>,
}

impl Histogram {
    fn new() -> Histogram {
        Histogram { counts: [const { AtomicU16::new(0) }; BUCKETS], carries: OnceLock::new() }
    }

    #[inline(always)]
    fn add(&self, ticks: u64) {
        let bucket = bucket(ticks).min(BUCKETS - 1);
        let count = self.counts[bucket].load(Relaxed).wrapping_add(1);
        self.counts[bucket].store(count, Relaxed);
        if count == 0 {
            self.carry(bucket);
        }
    }

    #[cold]
    #[inline(never)]
    fn carry(&self, bucket: usize) {
        let carries = self.carries.get_or_init(|| (0..BUCKETS).map(|_| 0.into()).collect());
        carries[bucket].fetch_add(1, Relaxed);
    }

    /// The buckets that lengths between these two can be in.
    fn read(&self, least_ticks: u64, most_ticks: u64) -> impl Iterator<Item = (usize, u64)> {
        let carries = self.carries.get();
        let count = move |bucket: usize| {
            let carried = carries.map_or(0, |carries| carries[bucket].load(Relaxed));
            (bucket, u64::from(carried) << u16::BITS | u64::from(self.counts[bucket].load(Relaxed)))
        };
        (bucket(least_ticks)..BUCKETS.min(bucket(most_ticks) + 1))
            .map(count)
            .filter(|(_, count)| *count > 0)
    }
}

/// Most places of a large tree are called once, so the first calls take no histogram.
#[derive(Default)]
pub struct Spread {
    later: OnceLock<Box<Later>>,
    first_begin: AtomicU64,
    first_buckets: [AtomicU16; FIRST_CALLS],
    first_calls: AtomicU8,
    /// Whether it may mark the program's steps: it repeats, and its parent does not.
    is_paced: AtomicBool,
}

struct Later {
    lengths: Histogram,
    pace: Option<Box<Pace>>,
}

struct Pace {
    last_begin: AtomicU64,
    slowest_ticks: AtomicU64,
    slowest: AtomicU64,
    periods: Histogram,
    /// The begin of every `stride`th call. As they run out, every second one goes.
    begins: [AtomicU64; BEGINS],
    stride: AtomicU64,
}

impl Pace {
    /// For the first call after the warm-up.
    fn new(begin: u64) -> Pace {
        let (last_begin, slowest_ticks, slowest, stride) =
            (begin.into(), 0.into(), 0.into(), 1.into());
        let begins = std::array::from_fn(|at| AtomicU64::new(if at == 0 { begin } else { 0 }));
        Pace { last_begin, slowest_ticks, slowest, periods: Histogram::new(), begins, stride }
    }

    /// `number` counts the calls from that one.
    #[cold]
    fn keep_begin(&self, number: u64, begin: u64) {
        if number / self.stride.load(Relaxed) >= BEGINS as u64 {
            for (at, kept) in self.begins.iter().enumerate() {
                kept.store(self.begins.get(2 * at).map_or(0, |it| it.load(Relaxed)), Relaxed);
            }
            self.stride.store(2 * self.stride.load(Relaxed), Relaxed);
        }
        if let Some(kept) = self.begins.get((number / self.stride.load(Relaxed)) as usize) {
            kept.store(begin, Relaxed);
        }
    }
}

fn is_inside_loop(node: &Node) -> bool {
    node.parent.is_some_and(|parent| parent.timing.calls() >= history::Pace::REPEATS)
}

impl Spread {
    /// For a call of `node` that has just ended, and is in its timing.
    #[inline(always)]
    pub fn add(&self, node: &Node, end: u64, ticks: u64) {
        let Some(later) = self.later.get() else { return self.add_early(node, end, ticks) };
        later.lengths.add(ticks);
        if self.is_paced.load(Relaxed) {
            self.add_period(node, later, end - ticks);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_early(&self, node: &Node, end: u64, ticks: u64) {
        let (calls, begin) = (self.first_calls.load(Relaxed), end - ticks);
        if calls == 0 {
            self.first_begin.store(begin, Relaxed);
        }
        if let Some(first) = self.first_buckets.get(usize::from(calls)) {
            first.store(bucket(ticks) as u16, Relaxed);
            self.first_calls.store(calls + 1, Release);
        } else if (node.id as usize) < MAX_PLACES && heap::may_spare(2 * size_of::<Later>()) {
            let is_paced = node.kind.can_mark_steps() && !is_inside_loop(node);
            let new = || {
                let pace = is_paced.then(|| Box::new(Pace::new(begin)));
                Box::new(Later { lengths: Histogram::new(), pace })
            };
            self.later.get_or_init(|| stack::with_room(new)).lengths.add(ticks);
            self.is_paced.store(is_paced, Relaxed);
        }
    }

    #[inline(never)]
    fn add_period(&self, node: &Node, later: &Later, begin: u64) {
        let Some(pace) = later.pace.as_ref().filter(|_| !is_inside_loop(node)) else {
            return self.is_paced.store(false, Relaxed);
        };
        let (earlier, ticks) =
            (node.timing.calls() - 1, begin.saturating_sub(pace.last_begin.load(Relaxed)));
        pace.last_begin.store(begin, Relaxed);
        pace.periods.add(ticks);
        if ticks > pace.slowest_ticks.load(Relaxed) {
            pace.slowest_ticks.store(ticks, Relaxed);
            pace.slowest.store(earlier, Relaxed);
        }
        let number = earlier.saturating_sub(FIRST_CALLS as u64);
        if number & (pace.stride.load(Relaxed) - 1) == 0 {
            pace.keep_begin(number, begin);
        }
    }

    /// `calls` counts those that a sampler skipped too. `None` if later calls had no room.
    pub fn lengths(&self, node: &Node, calls: u64, now: Moment) -> Option<Lengths> {
        let first = &self.first_buckets[..self.first_calls.load(Acquire).into()];
        let (later, reading) = (self.later.get(), node.timing.read());
        (later.is_some() || reading.calls <= first.len() as u64).then_some(())?;
        let first = first.iter().map(|bucket| (bucket.load(Relaxed).into(), 1));
        Some(in_seconds(
            calls,
            later
                .into_iter()
                .flat_map(|it| it.lengths.read(reading.ticks.min, reading.max))
                .chain(first),
            now,
        ))
    }

    pub fn pace(&self, node: &Node, now: Moment) -> Option<history::Pace> {
        let pace = self.later.get()?.pace.as_ref().filter(|_| self.is_paced.load(Relaxed))?;
        // A period then spans the calls that a sampler skipped.
        (node.timing.read().skipped(node.kind) == 0).then_some(())?;
        let (first_begin, stride) = (self.first_begin.load(Relaxed), pace.stride.load(Relaxed));
        let kept = pace.begins.iter().map(|it| it.load(Relaxed)).take_while(|&it| it != 0);
        let mut begins: Vec<_> = [first_begin].into_iter().chain(kept).collect();
        if !begins.is_sorted() || stride != pace.stride.load(Relaxed) {
            begins.clear();
        }
        Some(history::Pace {
            first_begin: now.seconds_at(first_begin),
            gaps: begins
                .windows(2)
                .map(|it| ((it[1] - it[0]) as f64 * now.seconds_per_tick) as f32)
                .collect(),
            stride,
            last_end: now.seconds_at(node.timing.last_edge().0),
            periods: in_seconds(0, pace.periods.read(0, pace.slowest_ticks.load(Relaxed)), now),
            slowest: pace.slowest.load(Relaxed),
            slowest_seconds: pace.slowest_ticks.load(Relaxed) as f64 * now.seconds_per_tick,
        })
    }
}

fn in_seconds(calls: u64, counts: impl Iterator<Item = (usize, u64)>, now: Moment) -> Lengths {
    Lengths::of(
        calls,
        counts.map(|(bucket, count)| (middle_ticks(bucket) * now.seconds_per_tick, count)),
    )
}
