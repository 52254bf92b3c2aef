//! What one place did over the run.

use serde::{Deserialize, Serialize};

use crate::{Lengths, is_duration};

/// Times are stored in such parts of their total.
const PARTS: f64 = 65536.0;

/// What a place has added up to by some moment. A call counts from its begin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SoFar {
    pub calls: u64,
    pub seconds: f64,
    pub bytes: u64,
    pub device_seconds: f64,
}

/// The rhythm of a place that repeats inside nothing that does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pace {
    pub first_begin: f64,
    /// Or the begin of its open call.
    pub last_end: f64,
    /// From each begin to the next, but for the first [`Pace::WARM_UP`].
    pub periods: Lengths,
    /// The number of the longest of those, from 1.
    pub slowest: u64,
    pub slowest_seconds: f64,
    /// The time of the warm-up, and then that of each `stride` periods.
    pub gaps: Vec<f32>,
    pub stride: u64,
}

impl Pace {
    pub const WARM_UP: usize = 3;
    /// From this many calls on, a place repeats.
    pub const REPEATS: u64 = 8;

    /// Those that are known: the number of calls before each, and its time.
    pub fn begins(&self) -> impl Iterator<Item = (u64, f64)> {
        let later = self.gaps.iter().zip(0..).scan(self.first_begin, |time, (gap, at)| {
            *time += f64::from(*gap);
            Some((self.stride.saturating_mul(at).saturating_add(Pace::WARM_UP as u64), *time))
        });
        [(0, self.first_begin)].into_iter().chain(later)
    }

    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        Some(self.periods.quantile(fraction)?.min(self.slowest_seconds))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Course {
    /// At each mark.
    pub so_far: Vec<SoFar>,
    pub pace: Option<Pace>,
}

/// Each list has the change of the increase from mark to mark, which is small in a steady run. It is
/// empty if the total is 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredCourse {
    /// The totals of the two times.
    seconds: [f32; 2],
    /// Calls, time, bytes and device time.
    lists: [Vec<i64>; 4],
    pace: Option<Pace>,
}

/// Marks are read while the program runs, so one may be a call ahead of the next.
fn stored(running_totals: impl Iterator<Item = u64> + Clone) -> Vec<i64> {
    let total = running_totals.clone().last().unwrap_or(0);
    let changes =
        running_totals.skip(1).scan((0, 0), |(before, increase): &mut (u64, u64), now| {
            let now = now.clamp(*before, total);
            let change = (now - *before).wrapping_sub(*increase);
            (*before, *increase) = (now, now - *before);
            Some(change.cast_signed())
        });
    if total == 0 { Vec::new() } else { changes.collect() }
}

/// `None` unless the totals only grow.
fn restored(changes: &[i64], marks: usize) -> Option<Vec<u64>> {
    let (mut totals, mut increase) = (vec![0u64; marks], 0u64);
    (changes.is_empty() || changes.len() + 1 == marks).then_some(())?;
    for (at, change) in changes.iter().enumerate() {
        increase = increase.wrapping_add_signed(*change);
        totals[at + 1] = totals[at].checked_add(increase)?;
    }
    Some(totals)
}

impl From<Course> for StoredCourse {
    fn from(Course { so_far, pace }: Course) -> StoredCourse {
        let total = so_far.last().copied().unwrap_or_default();
        let parts = |seconds: f64, whole: f64| (seconds / whole * PARTS).round() as u64;
        let lists = [
            stored(so_far.iter().map(|it| it.calls)),
            stored(so_far.iter().map(|it| parts(it.seconds, total.seconds))),
            stored(so_far.iter().map(|it| it.bytes)),
            stored(so_far.iter().map(|it| parts(it.device_seconds, total.device_seconds))),
        ];
        StoredCourse { seconds: [total.seconds as f32, total.device_seconds as f32], lists, pace }
    }
}

impl Course {
    /// `None` if it cannot be a course over so many marks.
    pub(super) fn add(&mut self, other: StoredCourse, marks: usize) -> Option<()> {
        let [host, device] = other.seconds.map(f64::from);
        let is_sound = |it: &Pace| {
            it.periods.is_sound()
                && [it.first_begin, it.last_end, it.slowest_seconds]
                    .into_iter()
                    .chain(it.gaps.iter().map(|&gap| gap.into()))
                    .all(is_duration)
        };
        (is_duration(host) && is_duration(device) && other.pace.iter().all(is_sound))
            .then_some(())?;
        let [calls, time, bytes, device_time] = other.lists.map(|list| restored(&list, marks));
        let (calls, time, bytes, device_time) = (calls?, time?, bytes?, device_time?);
        self.so_far.resize(marks, SoFar::default());
        // The calls of two threads, or from two lines, have no one rhythm.
        if calls.last() != Some(&0) {
            self.pace = other.pace.filter(|_| self.total().calls == 0);
        }
        for (at, sum) in self.so_far.iter_mut().enumerate() {
            sum.calls = sum.calls.saturating_add(calls[at]);
            sum.seconds += time[at] as f64 / PARTS * host;
            sum.bytes = sum.bytes.saturating_add(bytes[at]);
            sum.device_seconds += device_time[at] as f64 / PARTS * device;
        }
        Some(())
    }

    /// It is 0 for a place with no history.
    pub fn at(&self, mark: usize) -> SoFar {
        self.so_far.get(mark).copied().unwrap_or_default()
    }

    pub fn total(&self) -> SoFar {
        self.so_far.last().copied().unwrap_or_default()
    }

    /// What was added from one mark to a later one.
    pub fn between(&self, from: usize, to: usize) -> SoFar {
        let (from, to) = (self.at(from), self.at(to));
        SoFar {
            calls: to.calls - from.calls,
            seconds: to.seconds - from.seconds,
            bytes: to.bytes - from.bytes,
            device_seconds: to.device_seconds - from.device_seconds,
        }
    }
}
