//! The time in which a device had any work: the length of a union of intervals, which arrive
//! nearly in order.

use std::collections::VecDeque;

/// An interval that comes later than this many others has its earlier part left out.
const MAX_INTERVALS: usize = 1 << 16;

#[derive(Default)]
pub struct Busy {
    /// Disjoint and rising.
    recent: VecDeque<(u64, u64)>,
    /// The end of the intervals that have been forgotten.
    floor: u64,
    pub nanoseconds: u64,
}

impl Busy {
    #[inline]
    pub fn add(&mut self, start: u64, end: u64) {
        let (mut start, mut end) = (start.max(self.floor), end.max(self.floor));
        if self.recent.back().is_none_or(|last| last.1 < start) {
            self.recent.push_back((start, end));
        } else {
            let first = self.recent.partition_point(|other| other.1 < start);
            let after = self.recent.partition_point(|other| other.0 <= end);
            for (from, to) in self.recent.drain(first..after) {
                (start, end) = (start.min(from), end.max(to));
                self.nanoseconds -= to - from;
            }
            self.recent.insert(first, (start, end));
        }
        self.nanoseconds += end - start;
        if self.recent.len() >= MAX_INTERVALS {
            self.floor = self.recent.pop_front().map_or(0, |oldest| oldest.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Busy, MAX_INTERVALS};

    #[test]
    fn overlapping_work_in_any_order_counts_once() {
        let intervals = (0..400u64).map(|i| (i * 7919 % 5000, i * 7919 % 5000 + i * 31 % 23));
        let (mut busy, mut covered) = (Busy::default(), vec![false; 5100]);
        for (start, end) in intervals {
            busy.add(start, end);
            covered[start as usize..end as usize].fill(true);
            assert_eq!(busy.nanoseconds, covered.iter().filter(|&&it| it).count() as u64);
        }
    }

    #[test]
    fn a_long_run_keeps_its_total_in_bounded_memory() {
        let mut busy = Busy::default();
        (0..1_000_000).for_each(|i| busy.add(10 * i, 10 * i + 4));
        assert_eq!(busy.nanoseconds, 4_000_000);
        assert!(busy.recent.len() < MAX_INTERVALS);
    }
}
