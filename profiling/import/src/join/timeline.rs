//! What the host threads of one process did: which range was innermost at each API call.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use kp_profile::text::quoted;
use kp_profile::{Kind, NameId, NodeId};

use super::Places;

const MAX_OPEN_RANGES: usize = 256;
/// In place of an end or an id that a range does not have.
const ABSENT: u64 = u64::MAX;

/// An index into [`Timeline::ranges`].
pub type RangeId = u32;

#[derive(Clone, Copy)]
pub struct Range {
    thread: u64,
    pub start: u64,
    pub end: u64,
    correlation: u64,
    name: NameId,
    /// The latest range to start that holds all of this one.
    pub parent: Option<RangeId>,
    pub place: NodeId,
}

#[derive(Default)]
pub struct Timeline {
    /// By thread and start.
    pub ranges: Vec<Range>,
    /// Correlation id, thread and start of each API call, sorted.
    calls: Vec<(u64, u64, u64)>,
    /// Correlation id and thread of each range, sorted. Empty until it is needed.
    range_ids: Vec<(u64, u64, RangeId)>,
    /// From this thread and time on, this range is the innermost.
    changes: Vec<(u64, u64, Option<RangeId>)>,
    /// The first and the last time in the trace.
    pub span: Option<(u64, u64)>,
    /// Where the last searches of `calls`, `range_ids` and `changes` ended.
    hints: [usize; 3],
}

/// What is known of where a dispatch was launched.
#[derive(Clone, Copy, PartialEq)]
pub enum Launch {
    Inside(RangeId),
    Outside,
    NotTraced,
}

impl Launch {
    pub fn range(self) -> Option<RangeId> {
        match self {
            Launch::Inside(range) => Some(range),
            Launch::Outside | Launch::NotTraced => None,
        }
    }

    pub fn place(self, timeline: &Timeline) -> NodeId {
        self.range().map_or(NodeId::ROOT, |range| timeline.ranges[range as usize].place)
    }
}

impl Timeline {
    /// Notes that the trace reaches at least from `start` to `end`.
    #[inline]
    pub fn cover(&mut self, (start, end): (u64, u64)) {
        let (first, last) = self.span.unwrap_or((start, end));
        self.span = Some((first.min(start), last.max(end)));
    }

    #[inline]
    pub fn add_call(&mut self, correlation: u64, thread: u64, interval: (u64, u64)) {
        self.cover(interval);
        self.calls.push((correlation, thread, interval.0));
    }

    /// A range with no `end` lasts as long as the trace. One that takes no time is a mark.
    #[inline]
    pub fn add_range(
        &mut self,
        name: NameId,
        correlation: Option<u64>,
        thread: u64,
        (start, end): (u64, Option<u64>),
    ) {
        self.cover((start, end.unwrap_or(start)));
        let (correlation, end) = (correlation.unwrap_or(ABSENT), end.unwrap_or(ABSENT));
        if start < end {
            let (parent, place) = (None, NodeId::ROOT);
            self.ranges.push(Range { thread, start, end, correlation, name, parent, place });
        }
    }

    /// Must follow the last range and call, and precede the first [`Timeline::launch`].
    pub fn close(&mut self, places: &mut Places) -> Result<()> {
        let after_all = self.span.unwrap_or_default().1.saturating_add(1);
        self.ranges.iter_mut().for_each(|range| range.end = range.end.min(after_all));
        self.calls.sort();
        sort_by_start(&mut self.ranges);
        self.nest(places)
    }

    /// Sections are ranges too, and they may overlap others without nesting.
    fn nest(&mut self, places: &mut Places) -> Result<()> {
        let mut open: Vec<RangeId> = Vec::new();
        for id in 0..self.ranges.len() {
            let Range { thread, start, end, name, .. } = self.ranges[id];
            self.close_until(&mut open, (thread, start));
            let parent = open.iter().rev().copied().find(|&r| self.ranges[r as usize].end >= end);
            let outer = parent.map_or(NodeId::ROOT, |parent| self.ranges[parent as usize].place);
            let depth = places.paths.lineage(outer).count().max(open.len());
            ensure!(
                depth < MAX_OPEN_RANGES,
                "thread {thread} has more than the limit of {MAX_OPEN_RANGES} ranges open at {}",
                quoted(&places.names[name])
            );
            self.ranges[id].parent = parent;
            self.ranges[id].place = places.paths.child(outer, Kind::Region, name);
            open.push(id as RangeId);
            self.changes.push((thread, start, Some(id as RangeId)));
        }
        self.close_until(&mut open, (u64::MAX, u64::MAX));
        Ok(())
    }

    fn close_until(&mut self, open: &mut Vec<RangeId>, moment: (u64, u64)) {
        let end_of = |id: RangeId| (self.ranges[id as usize].thread, self.ranges[id as usize].end);
        while let Some(first) = (0..open.len()).rev().min_by_key(|&at| end_of(open[at])) {
            let (thread, end) = end_of(open[first]);
            if (thread, end) > moment {
                break;
            }
            open.remove(first);
            self.changes.push((thread, end, open.last().copied()));
        }
    }

    /// A dispatch has the correlation id of the API call that launched it or, where no API was
    /// traced, that of the innermost range. Not every trace tells its thread.
    pub fn launch(&mut self, correlation: u64, thread: Option<u64>) -> Launch {
        let key = (correlation, thread.unwrap_or(0));
        let is_ours = |id: u64, on: u64| id == correlation && thread.is_none_or(|ours| ours == on);
        let [call, range, change] = &mut self.hints;
        let at = search_near(&self.calls, call, |&(id, on, _)| (id, on) < key);
        if let Some(&(_, thread, time)) = self.calls.get(at).filter(|c| is_ours(c.0, c.1)) {
            let after =
                search_near(&self.changes, change, |&(on, at, _)| (on, at) <= (thread, time));
            let innermost = after.checked_sub(1).and_then(|last| self.changes[last].2);
            return innermost.map_or(Launch::Outside, Launch::Inside);
        }
        if self.range_ids.is_empty() {
            let ids = self.ranges.iter().zip(0..).map(|(r, id)| (r.correlation, r.thread, id));
            self.range_ids.extend(ids);
            self.range_ids.sort();
        }
        let at = search_near(&self.range_ids, range, |&(id, on, _)| (id, on) < key);
        let found = self.range_ids.get(at).filter(|r| is_ours(r.0, r.1));
        found.map_or(Launch::NotTraced, |&(_, _, range)| Launch::Inside(range))
    }
}

/// A range is listed when it ends, so it is out of place only by the ranges that it holds, and
/// moving it back over them is quicker than a sort. The budget bounds the cost of any other order.
fn sort_by_start(ranges: &mut [Range]) {
    let key = |range: &Range| (range.thread, range.start, Reverse(range.end), range.correlation);
    ranges.sort_by_key(|range| range.thread);
    let mut budget = ranges.len() * 8;
    for last in 1..ranges.len() {
        let held = ranges[..last].iter().rev().take_while(|r| key(r) > key(&ranges[last])).count();
        if held > budget {
            return ranges.sort_by_key(key);
        }
        budget -= held;
        ranges[last - held..=last].rotate_right(1);
    }
}

/// `partition_point`, but quick where the answer is just after the last one, as it mostly is.
fn search_near<T>(sorted: &[T], hint: &mut usize, is_before: impl Fn(&T) -> bool) -> usize {
    const REACH: usize = 16;
    let low = hint.saturating_sub(1);
    let steps = sorted[low..].iter().take(REACH).take_while(|item| is_before(item)).count();
    *hint =
        if (1..REACH).contains(&steps) { low + steps } else { sorted.partition_point(is_before) };
    *hint
}
