//! The calls of one node, added up.

/// What is known of all the calls of one node. Times include those of its children.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stats {
    pub calls: u64,
    pub seconds: f64,
    pub seconds_squared: f64,
    /// The shortest and the longest call; both 0 where the source does not tell.
    pub min_seconds: f64,
    pub max_seconds: f64,
    /// The bytes moved, for a copy.
    pub bytes: u64,
}

impl Stats {
    pub fn one_call(seconds: f64) -> Stats {
        let (min_seconds, max_seconds, seconds_squared) = (seconds, seconds, seconds * seconds);
        Stats { calls: 1, seconds, seconds_squared, min_seconds, max_seconds, bytes: 0 }
    }

    #[inline]
    pub fn add(&mut self, other: &Stats) {
        if self.calls == 0 || (other.calls > 0 && other.min_seconds < self.min_seconds) {
            self.min_seconds = other.min_seconds;
        }
        self.max_seconds = self.max_seconds.max(other.max_seconds);
        self.calls = self.calls.saturating_add(other.calls);
        self.seconds += other.seconds;
        self.seconds_squared += other.seconds_squared;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }

    /// The single calls are not known: each is taken to be like the mean.
    pub(crate) fn with_seconds(self, seconds: f64) -> Stats {
        let seconds_squared = seconds * seconds / self.calls.max(1) as f64;
        Stats { seconds, seconds_squared, min_seconds: 0.0, max_seconds: 0.0, ..self }
    }

    pub fn seconds_per_call(&self) -> f64 {
        self.seconds / self.calls.max(1) as f64
    }
}

/// Whether a number read from a file can be a time in seconds, even one summed over a large job.
pub fn is_duration(seconds: f64) -> bool {
    seconds.is_sign_positive() && seconds < 1e15
}
