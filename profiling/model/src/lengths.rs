//! How the lengths of an entry's calls are spread.

use serde::{Deserialize, Serialize};

use crate::{NodeId, Stats, Tree};

/// So a bucket is 2.2% wide.
const BUCKETS_PER_DOUBLING: f64 = 32.0;
/// The lower edge of bucket 0, which also takes anything shorter.
const SHORTEST_SECONDS: f64 = 1e-9;
/// Enough for a month.
const BUCKETS: usize = 1664;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lengths {
    /// The calls that the counts stand for. They are more where a sampler skipped some.
    pub calls: u64,
    first_bucket: u16,
    counts: Vec<u64>,
}

fn seconds_at(bucket: f64) -> f64 {
    SHORTEST_SECONDS * (bucket / BUCKETS_PER_DOUBLING).exp2()
}

impl Lengths {
    /// From pairs of a length in seconds and how often it occurred.
    pub fn of(calls: u64, counted: impl IntoIterator<Item = (f64, u64)>) -> Lengths {
        let (mut counts, mut first, mut end) = ([0u64; BUCKETS], BUCKETS, 0);
        counted.into_iter().for_each(|(seconds, count)| {
            let bucket = ((seconds / SHORTEST_SECONDS).log2() * BUCKETS_PER_DOUBLING) as usize;
            let bucket = bucket.min(BUCKETS - 1);
            counts[bucket] = counts[bucket].saturating_add(count);
            (first, end) = (first.min(bucket), end.max(bucket + 1));
        });
        let first = first.min(end);
        Lengths { calls, first_bucket: first as u16, counts: counts[first..end].into() }
    }

    pub fn add(&mut self, other: &Lengths) {
        self.calls = self.calls.saturating_add(other.calls);
        let (first, counts) = (usize::from(other.first_bucket), &other.counts);
        if counts.is_empty() {
            return;
        } else if self.counts.is_empty() {
            self.first_bucket = first as u16;
        }
        let lower = usize::from(self.first_bucket).saturating_sub(first);
        if lower > 0 {
            self.counts.splice(..0, std::iter::repeat_n(0, lower));
            self.first_bucket -= lower as u16;
        }
        let start = first - usize::from(self.first_bucket);
        self.counts.resize(self.counts.len().max(start + counts.len()), 0);
        for (ours, theirs) in self.counts[start..].iter_mut().zip(counts) {
            *ours = ours.saturating_add(*theirs);
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        usize::from(self.first_bucket) + self.counts.len() <= BUCKETS
    }

    fn buckets(&self) -> impl Iterator<Item = (f64, f64)> {
        let numbered = self.counts.iter().zip(u32::from(self.first_bucket)..);
        numbered.filter(|it| *it.0 > 0).map(|(&count, bucket)| (bucket.into(), count as f64))
    }

    /// The length that this fraction of the calls does not exceed.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        let mut left = fraction * self.buckets().map(|(_, count)| count).sum::<f64>();
        self.buckets().find_map(|(bucket, count)| {
            left -= count;
            // A call stands in the middle of its part of the bucket.
            (left <= 0.0)
                .then(|| seconds_at(bucket + ((count + left).ceil() - 0.5).max(0.5) / count))
        })
    }

    /// The number of calls above this length, and about their time.
    pub fn longer_than(&self, seconds: f64) -> (u64, f64) {
        let middles = self.buckets().map(|(bucket, count)| (seconds_at(bucket + 0.5), count));
        middles.filter(|(length, _)| *length > seconds).fold(
            (0, 0.0),
            |(calls, sum), (length, count)| {
                (calls.saturating_add(count as u64), sum + length * count)
            },
        )
    }
}

impl Tree {
    /// The length that this fraction of a node's calls does not exceed, within 4%. `None` where the
    /// single calls are not known.
    pub fn call_quantile(&self, id: NodeId, fraction: f64) -> Option<f64> {
        let Stats { calls, min_seconds, max_seconds, .. } = self[id].stats;
        // A snapshot reads the two at different moments.
        let lengths = self.lengths.get(id.index()).filter(|it| it.calls >= calls - calls / 20)?;
        Some(lengths.quantile(fraction)?.max(min_seconds).min(max_seconds))
    }

    pub fn median_call_seconds(&self, id: NodeId) -> Option<f64> {
        self.call_quantile(id, 0.5)
    }

    pub(crate) fn forget_lengths_of(&mut self, id: NodeId) {
        self.lengths.get_mut(id.index()).map(std::mem::take);
    }
}
