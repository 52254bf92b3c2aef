//! How the lengths of each place's calls are spread, and the times from one call to the next.

use std::borrow::Cow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use kp_profile::Lengths;
use kp_profile::history::{self, MAX_PLACES};

use super::Moment;
use super::backlog::{Backlog, Call};
use super::histogram::{Histogram, bucket, middle_ticks};
use super::tree::Node;
use crate::os::{BriefLock, heap};

const BACKLOG_CALLS: usize = 512;
const BEGINS: usize = 64;
const FIRST_CALLS: usize = history::Pace::WARM_UP;
/// A thread that holds the lock for so long has been stopped, as by a signal handler that exits.
const PATIENCE: Duration = Duration::from_millis(500);

type Nodes = boxcar::Vec<Node>;

/// Those of one tree.
pub struct Spreads {
    backlog: Backlog<BACKLOG_CALLS>,
    filed: BriefLock<Filed>,
    is_stuck: AtomicBool,
}

#[derive(Default)]
struct Filed {
    calls: usize,
    by_node: Vec<Spread>,
}

/// Most places of a large tree are called once, so the first calls take no histogram.
#[derive(Clone, Default)]
pub struct Spread {
    later: Option<Box<Later>>,
    first_begin: u64,
    first_buckets: [u16; FIRST_CALLS],
    first_calls: u8,
}

#[derive(Clone)]
struct Later {
    lengths: Histogram,
    /// While it may mark the program's steps: it repeats, and its parent does not.
    pace: Option<Box<Pace>>,
}

#[derive(Clone)]
struct Pace {
    parent: &'static Node,
    periods: Histogram,
    count: u64,
    last_begin: u64,
    slowest_ticks: u64,
    slowest: u64,
    /// The begin of every `stride`th call. As they run out, every second one goes.
    begins: Vec<u64>,
    stride: u64,
}

impl Spreads {
    pub fn new() -> Spreads {
        Spreads { backlog: Backlog::new(), filed: Filed::default().into(), is_stuck: false.into() }
    }

    /// For the tree's one writer.
    #[inline(always)]
    pub fn add(&self, call: Call, nodes: &Nodes) {
        if self.backlog.add(call) {
            self.file_backlog(nodes);
        }
    }

    #[cold]
    #[inline(never)]
    fn file_backlog(&self, nodes: &Nodes) {
        self.filed.lock().catch_up(&self.backlog, nodes);
    }

    /// On any thread. The lock is held for one place, as the program may be waiting for it.
    ///
    /// The backlog goes into a copy. To grow or free the writer's blocks would take its lock in `malloc`,
    /// which it holds for good if it exits from a signal handler.
    pub fn read<R>(&self, node: &Node, look: impl FnOnce(&Spread) -> Option<R>) -> Option<R> {
        let mut waiting_since = None;
        let filed = loop {
            if let Some(filed) = self.filed.try_lock() {
                break filed;
            }
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            if self.is_stuck.fetch_or(waited > PATIENCE, Relaxed) {
                return None;
            }
            std::thread::yield_now();
        };
        self.is_stuck.store(false, Relaxed);
        let known = filed.by_node.get(node.id as usize);
        let mut spread = known.map_or_else(Cow::default, Cow::Borrowed);
        for call in self.backlog.since(filed.calls).filter(|call| call.node == node.id) {
            spread.to_mut().add(call, || node);
        }
        look(&spread)
    }
}

impl Filed {
    fn catch_up(&mut self, backlog: &Backlog<BACKLOG_CALLS>, nodes: &Nodes) {
        let calls = backlog.since(self.calls);
        self.calls += calls.len();
        // Such a tree has no history.
        if nodes.count() > MAX_PLACES {
            return self.by_node = Vec::new();
        }
        self.by_node.resize_with(nodes.count(), Spread::default);
        let by_node = &mut self.by_node[..];
        for call in calls {
            by_node[call.node as usize].add(call, || &nodes[call.node as usize]);
        }
    }
}

impl Later {
    #[inline(always)]
    fn add(&mut self, end: u64, ticks: u64) {
        self.lengths.add(bucket(ticks));
        match &mut self.pace {
            Some(pace) if repeats(pace.parent) => self.drop_pace(),
            Some(pace) => pace.add(end - ticks),
            None => {}
        }
    }

    #[cold]
    #[inline(never)]
    fn drop_pace(&mut self) {
        self.pace = None;
    }
}

#[inline(always)]
fn repeats(node: &Node) -> bool {
    node.timing.calls() >= history::Pace::REPEATS
}

impl Pace {
    /// For the first call after the warm-up.
    fn new(parent: &'static Node, begin: u64) -> Pace {
        let (periods, count, slowest_ticks, slowest) = Default::default();
        let (last_begin, begins, stride) = (begin, vec![begin], 1);
        Pace { parent, periods, count, last_begin, slowest_ticks, slowest, begins, stride }
    }

    #[inline(always)]
    fn add(&mut self, begin: u64) {
        let ticks = begin.saturating_sub(std::mem::replace(&mut self.last_begin, begin));
        self.periods.add(bucket(ticks));
        self.count += 1;
        if ticks > self.slowest_ticks {
            (self.slowest_ticks, self.slowest) = (ticks, self.count + FIRST_CALLS as u64);
        }
        if self.count & (self.stride - 1) == 0 {
            self.keep(begin);
        }
    }

    #[cold]
    #[inline(never)]
    fn keep(&mut self, begin: u64) {
        if self.begins.len() == BEGINS {
            (0..BEGINS / 2).for_each(|at| self.begins[at] = self.begins[2 * at]);
            self.begins.truncate(BEGINS / 2);
            self.stride *= 2;
        }
        self.begins.push(begin);
    }
}

impl Spread {
    #[inline(always)]
    fn add<'a>(&mut self, Call { end, ticks, .. }: Call, node: impl FnOnce() -> &'a Node) {
        match &mut self.later {
            Some(later) => later.add(end, ticks),
            None => self.add_early(node(), end - ticks, ticks),
        }
    }

    #[cold]
    #[inline(never)]
    fn add_early(&mut self, node: &Node, begin: u64, ticks: u64) {
        if self.first_calls == 0 {
            self.first_begin = begin;
        }
        if let Some(first) = self.first_buckets.get_mut(usize::from(self.first_calls)) {
            *first = bucket(ticks);
            self.first_calls += 1;
        } else if heap::may_spare(2 * Histogram::MAX_BYTES) {
            let parent = node.parent.filter(|it| node.kind.can_mark_steps() && !repeats(it));
            let pace = parent.map(|parent| Box::new(Pace::new(parent, begin)));
            let later = Later { lengths: Histogram::default(), pace };
            self.later.insert(Box::new(later)).lengths.add(bucket(ticks));
        }
    }

    /// `calls` counts those that a sampler skipped too. `None` if later calls had no room.
    pub fn lengths(&self, node: &Node, calls: u64, now: Moment) -> Option<Lengths> {
        let first = &self.first_buckets[..self.first_calls.into()];
        (self.later.is_some() || node.timing.calls() <= first.len() as u64).then_some(())?;
        let later = self.later.iter().flat_map(|later| later.lengths.counts());
        Some(in_seconds(calls, later.chain(first.iter().map(|&bucket| (bucket, 1))), now))
    }

    pub fn pace(&self, node: &Node, now: Moment) -> Option<history::Pace> {
        let pace = self.later.as_ref()?.pace.as_ref()?;
        // A period then spans the calls that a sampler skipped.
        (node.timing.read().skipped(node.kind) == 0).then_some(())?;
        let earlier = [&self.first_begin].into_iter().chain(&pace.begins);
        let gap = |(from, to): (&u64, &u64)| to.saturating_sub(*from) as f64 * now.seconds_per_tick;
        Some(history::Pace {
            first_begin: now.seconds_at(self.first_begin),
            gaps: earlier.zip(&pace.begins).map(|ends| gap(ends) as f32).collect(),
            stride: pace.stride,
            last_end: now.seconds_at(node.timing.last_edge().0),
            periods: in_seconds(0, pace.periods.counts(), now),
            slowest: pace.slowest,
            slowest_seconds: pace.slowest_ticks as f64 * now.seconds_per_tick,
        })
    }
}

fn in_seconds(calls: u64, counts: impl Iterator<Item = (u16, u64)>, now: Moment) -> Lengths {
    let seconds = |bucket| middle_ticks(bucket) * now.seconds_per_tick;
    Lengths::of(calls, counts.map(|(bucket, count)| (seconds(bucket), count)))
}

#[cfg(test)]
mod tests {
    use kp_profile::Kind;

    use super::super::tests::start;
    use super::*;

    const NOW: Moment = Moment { ticks: 0, seconds_per_tick: 1e-9, seconds: 0.0 };

    #[test]
    fn a_reader_beside_the_writer_loses_no_call() {
        const CALLS: u64 = 100_001;
        let (_, mut thread) = start();
        let (tree, node) = (thread.tree(), thread.node_for(Kind::For, c"k".into()));
        let counted =
            || tree.with_spread(node, |it| Some(it.lengths(node, 0, NOW)?.longer_than(0.0).0));
        let writer =
            std::thread::spawn(|| (0..CALLS).for_each(|at| tree.add_call(node, at, 2 * at)));
        while !writer.is_finished() {
            assert!(counted() <= Some(CALLS));
        }
        assert_eq!(counted(), Some(CALLS));
    }

    #[test]
    fn a_reader_gives_up_on_a_stopped_writer_until_that_goes_on() {
        let (spreads, nodes) = (Spreads::new(), &start().1.tree().nodes);
        let read = || spreads.read(&nodes[0], |_| Some(()));
        let held = spreads.filed.lock();
        assert!((0..10_000).all(|_| read().is_none()));
        drop(held);
        assert_eq!(read(), Some(()));
    }
}
