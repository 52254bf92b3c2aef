//! Counts of lengths in ticks, with room only for the range that has occurred.
//!
//! Adding takes only integer arithmetic, which leaves the host's floating-point flags alone.

use std::collections::BTreeMap;

/// 32 buckets for each doubling of a length, so none is wider than 3.2%.
const FINE_BITS: u32 = 5;
const DOUBLING: usize = 1 << FINE_BITS;

#[inline(always)]
pub fn bucket(ticks: u64) -> u16 {
    let shift = (ticks | 1 << FINE_BITS).ilog2() - FINE_BITS;
    (shift << FINE_BITS) as u16 + (ticks >> shift) as u16
}

pub fn middle_ticks(bucket: u16) -> f64 {
    let shift = (bucket >> FINE_BITS).saturating_sub(1);
    (u64::from(bucket - (shift << FINE_BITS)) << shift) as f64 + ((1u64 << shift) - 1) as f64 / 2.0
}

#[derive(Clone, Default)]
pub struct Histogram {
    /// Short counts take less of the cache.
    counts: Box<[u16]>,
    first_bucket: usize,
    /// By bucket, how often its count has wrapped.
    carries: BTreeMap<u16, u64>,
}

impl Histogram {
    /// What one takes at most, for lengths of up to a day.
    pub const MAX_BYTES: usize = 44 * DOUBLING * size_of::<u16>();

    #[inline(always)]
    pub fn add(&mut self, bucket: u16) {
        match self.counts.get_mut(usize::from(bucket).wrapping_sub(self.first_bucket)) {
            Some(count) if *count < u16::MAX => *count += 1,
            _ => self.add_with_room(bucket),
        }
    }

    #[cold]
    #[inline(never)]
    fn add_with_room(&mut self, bucket: u16) {
        let doubling = usize::from(bucket) / DOUBLING * DOUBLING;
        let old_first = if self.counts.is_empty() { doubling } else { self.first_bucket };
        let (first, end) =
            (old_first.min(doubling), (old_first + self.counts.len()).max(doubling + DOUBLING));
        if end - first > self.counts.len() {
            let mut counts = vec![0; end - first];
            counts[old_first - first..][..self.counts.len()].copy_from_slice(&self.counts);
            (self.counts, self.first_bucket) = (counts.into(), first);
        }
        let count = &mut self.counts[usize::from(bucket) - first];
        *count = count.wrapping_add(1);
        if *count == 0 {
            *self.carries.entry(bucket).or_default() += 1;
        }
    }

    /// Pairs of a bucket and a count, in which a bucket may come twice.
    pub fn counts(&self) -> impl Iterator<Item = (u16, u64)> {
        let own = (self.first_bucket as u16..).zip(self.counts.iter().map(|&count| count.into()));
        let carried = self.carries.iter().map(|(&bucket, carry)| (bucket, carry << u16::BITS));
        own.filter(|&(_, count)| count > 0).chain(carried)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_count_survives_growth_at_both_ends_and_a_wrap() {
        let (mut histogram, mut expected) = (Histogram::default(), BTreeMap::new());
        for (ticks, count) in [(5000, 3), (70, 1), (u64::MAX, 2), (5000, 140_000), (0, 1 << 16)] {
            (0..count).for_each(|_| histogram.add(bucket(ticks)));
            *expected.entry(bucket(ticks)).or_default() += count;
            assert!((middle_ticks(bucket(ticks)) - ticks as f64).abs() <= ticks as f64 / 64.0);
        }
        let mut counted = BTreeMap::<u16, u64>::new();
        histogram.counts().for_each(|(bucket, count)| *counted.entry(bucket).or_default() += count);
        assert_eq!(counted, expected);
    }
}
