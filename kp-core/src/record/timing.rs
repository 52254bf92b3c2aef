//! The calls and the host time of one place.
//!
//! It has one writer, so an update is a load and a store, with no lock and no atomic
//! read-modify-write. All of it is integer arithmetic, which leaves the host's floating-point
//! flags alone.

use kp_profile::{Kind, Stats};

use crate::os::atomic::AtomicU64;
use crate::os::atomic::Ordering::{Acquire, Relaxed, Release};

const ENDED: u64 = 1 << 63;

#[derive(Default)]
pub struct Timing {
    /// When the open call began, or else [`ENDED`] and when the last one ended.
    edge: AtomicU64,
    calls: AtomicU64,
    pub ticks: Sum,
    squares_low: AtomicU64,
    squares_high: AtomicU64,
    max: AtomicU64,
    /// For a copy, its bytes. For a kernel, the calls that a sampler skipped.
    extra: AtomicU64,
    samples: AtomicU64,
}

/// An amount for each call, added up so that skipped calls can be estimated.
#[derive(Default)]
pub struct Sum {
    total: AtomicU64,
    in_samples: AtomicU64,
    /// Inverted, so that 0 means no call yet.
    inverted_min: AtomicU64,
}

#[derive(Clone, Copy, Default, Hash)]
pub struct SumReading {
    pub total: u64,
    pub min: u64,
    in_samples: u64,
}

#[derive(Clone, Copy, Default, Hash)]
pub struct Reading {
    pub calls: u64,
    pub ticks: SumReading,
    pub squares: u128,
    pub max: u64,
    pub extra: u64,
    pub samples: u64,
    pub started: u64,
}

#[inline(always)]
fn add(total: &AtomicU64, amount: u64) {
    total.store(total.load(Relaxed).wrapping_add(amount), Release);
}

#[inline(always)]
fn raise(highest: &AtomicU64, value: u64) {
    if value > highest.load(Relaxed) {
        highest.store(value, Relaxed);
    }
}

impl Sum {
    /// `sampled` marks a call that stands for the skipped ones.
    #[inline(always)]
    pub fn add(&self, amount: u64, sampled: bool) {
        add(&self.total, amount);
        raise(&self.inverted_min, !amount);
        if sampled {
            add(&self.in_samples, amount);
        }
    }

    #[inline(always)]
    pub fn add_to_total(&self, amount: u64) {
        add(&self.total, amount);
    }

    pub fn read(&self) -> SumReading {
        let min = Some(!self.inverted_min.load(Relaxed)).filter(|&min| min != u64::MAX);
        let (total, in_samples) = (self.total.load(Acquire), self.in_samples.load(Acquire));
        SumReading { total, min: min.unwrap_or(0), in_samples }
    }
}

impl Reading {
    pub fn is_empty(&self) -> bool {
        self.calls | self.extra | self.started | self.ticks.total == 0
    }

    pub fn skipped(&self, kind: Kind) -> u64 {
        if kind == Kind::Copy { 0 } else { self.extra }
    }

    /// The totals, with an estimate of the skipped calls, and the open one up to `end`. A tick
    /// takes `tick` seconds.
    #[inline]
    pub fn stats(&self, kind: Kind, end: u64, tick: f64) -> Stats {
        let Reading { calls, ticks, squares, max, extra, samples, started } = *self;
        let (skipped, each) = (self.skipped(kind), ticks.per_skipped_call(samples) * tick);
        let mut stats = Stats {
            calls: calls + skipped,
            seconds: ticks.total as f64 * tick + each * skipped as f64,
            seconds_squared: squares as f64 * tick * tick + each * each * skipped as f64,
            min_seconds: ticks.min as f64 * tick,
            max_seconds: max as f64 * tick,
            bytes: extra - skipped,
        };
        if started != 0 {
            stats.add(&Stats::one_call(end.saturating_sub(started) as f64 * tick));
        }
        stats
    }
}

impl SumReading {
    /// What a skipped call is taken to have had. With no sample yet, the smallest of the first
    /// calls is least like warm-up.
    pub fn per_skipped_call(self, samples: u64) -> f64 {
        match samples {
            0 => self.min.cast_signed() as f64,
            _ => self.in_samples.cast_signed() as f64 / samples as f64,
        }
    }
}

impl Timing {
    #[inline(always)]
    pub fn start(&self, now: u64) {
        self.edge.store(now, Relaxed);
    }

    /// 0 while no call is open.
    #[inline(always)]
    pub fn started(&self) -> u64 {
        let (ticks, is_end) = self.last_edge();
        if is_end { 0 } else { ticks }
    }

    /// The latest begin or end, and whether it is an end. 0 if there has been none.
    #[inline(always)]
    pub fn last_edge(&self) -> (u64, bool) {
        let edge = self.edge.load(Relaxed);
        (edge & !ENDED, edge & ENDED != 0)
    }

    /// Those that have ended.
    #[inline(always)]
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// The length of the open call.
    #[inline(always)]
    pub fn ticks_until(&self, now: u64) -> u64 {
        // The counters of two sockets may differ by a few ticks.
        now.saturating_sub(self.edge.load(Relaxed))
    }

    /// Returns the length of the call.
    #[inline(always)]
    pub fn stop(&self, now: u64, sampled: bool) -> u64 {
        let ticks = self.ticks_until(now);
        // Closed before it is added, so that a reader never counts a call twice.
        self.start(now | ENDED);
        self.add_call(ticks, sampled);
        ticks
    }

    #[inline(always)]
    pub fn add_call(&self, ticks: u64, sampled: bool) {
        add(&self.calls, 1);
        self.ticks.add(ticks, sampled);
        self.add_square(u128::from(ticks).pow(2));
        raise(&self.max, ticks);
        if sampled {
            add(&self.samples, 1);
        }
    }

    /// As [`Timing::stop`], for a place that has time and no calls.
    pub fn stop_uncounted(&self, now: u64) {
        let ticks = now.saturating_sub(self.started());
        self.start(0);
        add(&self.ticks.total, ticks);
    }

    /// A call that was added with the length `from` has turned out to be longer.
    pub fn lengthen(&self, from: u64, to: u64) {
        add(&self.ticks.total, to.wrapping_sub(from));
        self.add_square(u128::from(to).pow(2).wrapping_sub(u128::from(from).pow(2)));
        raise(&self.max, to);
        if self.calls.load(Relaxed) == 1 {
            self.ticks.inverted_min.store(!to, Relaxed);
        }
    }

    #[inline(always)]
    fn add_square(&self, square: u128) {
        let squares = self.squares().wrapping_add(square);
        self.squares_low.store(squares as u64, Relaxed);
        self.squares_high.store((squares >> 64) as u64, Relaxed);
    }

    #[inline(always)]
    fn squares(&self) -> u128 {
        u128::from(self.squares_high.load(Relaxed)) << 64
            | u128::from(self.squares_low.load(Relaxed))
    }

    /// A call whose time is within that of another call of the same place.
    pub fn count_nested(&self) {
        add(&self.calls, 1);
    }

    #[inline(always)]
    pub fn add_extra(&self, amount: u64) {
        add(&self.extra, amount);
    }

    /// From any thread. A call that ends meanwhile may be missing.
    #[inline]
    pub fn read(&self) -> Reading {
        Reading {
            calls: self.calls.load(Acquire),
            samples: self.samples.load(Acquire),
            ticks: self.ticks.read(),
            squares: self.squares(),
            max: self.max.load(Relaxed),
            extra: self.extra.load(Relaxed),
            started: self.started(),
        }
    }
}
