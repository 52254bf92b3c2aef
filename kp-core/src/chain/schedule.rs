//! When a rank may write, so that a job of any size spares its file system.
//!
//! The calendar's time is cut into turns, each long enough for one snapshot, and no two ranks have
//! the same turn. Of a job of known size each has every Nth. Otherwise rank 0, ranks 1 and 2, ranks
//! 3 to 6 and so on are groups, which get equal parts of the turns.

/// What the snapshots of all ranks together may ask of a shared file system.
const FILES_PER_SECOND: f64 = 100.0;
/// The same for writes of the last state, which go to a file that is open already.
const LAST_STATES_PER_SECOND: f64 = 2000.0;
/// Enough for a million ranks.
const GROUPS: u64 = 20;

const MIN_SNAPSHOT_SECONDS: f64 = 2.0;
const MAX_SNAPSHOT_SECONDS: f64 = 60.0;

#[derive(Clone, Copy)]
pub struct Schedule {
    /// This rank has the turn `first`, and then every `period`th.
    first: u64,
    period: u64,
    turn_seconds: f64,
    started_unix_seconds: f64,
    pub last_state_seconds: f64,
}

/// The job's size, or what a rank can tell of it.
pub fn least_ranks(rank: Option<u32>, ranks: Option<u32>) -> u32 {
    ranks.unwrap_or(0).max(rank.unwrap_or(0).saturating_add(1))
}

impl Schedule {
    /// `files` is the number in one snapshot.
    pub fn new(
        rank: Option<u32>,
        ranks: Option<u32>,
        files: usize,
        started_unix_seconds: f64,
    ) -> Self {
        let least = u64::from(least_ranks(rank, ranks));
        let (first, period) = match (rank, ranks) {
            (Some(_), None) => {
                let (group, size) = (u64::from(least.ilog2()), 1 << least.ilog2());
                (group % GROUPS + GROUPS * (least - size), GROUPS * size)
            }
            _ => (rank.unwrap_or(0).into(), least),
        };
        let turn_seconds = files.max(1) as f64 / FILES_PER_SECOND;
        let last_state_seconds = period as f64 / LAST_STATES_PER_SECOND;
        Schedule { first, period, turn_seconds, started_unix_seconds, last_state_seconds }
    }

    /// Times are seconds since the start. `last_took` is the length of the last snapshot.
    pub fn next_snapshot(&self, now: f64, last_took: f64) -> f64 {
        let by_age = (now / 10.0).clamp(MIN_SNAPSHOT_SECONDS, MAX_SNAPSHOT_SECONDS);
        // A huge profile takes at most a twentieth of a core.
        let wanted = self.started_unix_seconds + now + by_age.max(last_took * 20.0);
        let turn = (wanted / self.turn_seconds).ceil() as u64;
        let own = turn + (self.first + self.period - turn % self.period) % self.period;
        own as f64 * self.turn_seconds - self.started_unix_seconds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANKS: u32 = 100_000;
    const HOURS: usize = 5;

    #[test]
    fn a_hundred_thousand_ranks_stay_under_both_caps_and_each_gets_its_turn() {
        for (ranks, files) in [(Some(RANKS), 1), (Some(RANKS), 4), (None, 1)] {
            let (mut by_second, mut last_states) = (vec![0; HOURS * 3600], 0.0);
            for rank in 0..RANKS {
                let late = f64::from(rank * 7919 % 5000) / 1000.0;
                let schedule = Schedule::new(Some(rank), ranks, files, 1.8e9 + late);
                let next = |&now: &f64| Some(schedule.next_snapshot(now + 0.003, 0.003));
                let times = std::iter::successors(Some(0.0), next).skip(1);
                let seconds = times.map(|now| (late + now + 1e-4) as usize);
                let seconds = seconds.take_while(|&second| second < HOURS * 3600);
                assert!(seconds.map(|second| by_second[second] += files).count() > 0, "{rank}");
                last_states += 1.0 / schedule.last_state_seconds.max(0.5);
            }
            assert!(by_second.iter().all(|&files| files <= 100), "{ranks:?}");
            assert!(last_states < LAST_STATES_PER_SECOND + 1.0);
        }
    }

    #[test]
    fn a_small_job_waits_for_little_more_than_a_tenth_of_its_age() {
        for (rank, ranks) in [(None, None), (Some(3), Some(8)), (Some(0), None)] {
            let schedule = Schedule::new(rank, ranks, 1, 1.8e9 + 0.123);
            for (now, wait) in [(0.0, 2.0), (100.0, 10.0), (1e6, 60.0)] {
                assert!(
                    (wait - 1e-3..wait + 0.21).contains(&(schedule.next_snapshot(now, 0.0) - now))
                );
            }
        }
    }
}
