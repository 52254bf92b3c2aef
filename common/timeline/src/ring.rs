//! The event buffer: a ring with one writer, which another thread can read while that one hangs.

use kp_core::os::atomic::Ordering::{Acquire, Relaxed, Release};
use kp_core::os::atomic::{AtomicU64, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Of a site.
    Begin,
    /// On a track.
    End,
    /// Of a site.
    Instant,
    /// On a track.
    Counter,
    /// Holds no time but the bytes of the record that follows.
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub op: Op,
    /// The site or the track.
    pub subject: u32,
    pub ticks: u64,
}

/// The capacity is enough to spread the cost of a drain thin, and little enough to stay in the cache.
pub struct Ring<const CAPACITY: usize = 2048> {
    slots: [[AtomicU64; 2]; CAPACITY],
    written: AtomicUsize,
    read: AtomicUsize,
}

impl<const CAPACITY: usize> Ring<CAPACITY> {
    pub fn new() -> &'static Self {
        let slots = std::array::from_fn(|_| Default::default());
        Box::leak(Box::new(Ring { slots, written: 0.into(), read: 0.into() }))
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        CAPACITY - (self.written.load(Relaxed) - self.read.load(Acquire))
    }

    /// There must be room. A reader sees all the records or none.
    #[inline(always)]
    pub fn push<const N: usize>(&self, records: [Record; N]) {
        let written = self.written.load(Relaxed);
        for (place, record) in records.into_iter().enumerate() {
            let [ticks, what] = &self.slots[(written + place) % CAPACITY];
            ticks.store(record.ticks, Relaxed);
            what.store((record.op as u64) << 32 | u64::from(record.subject), Relaxed);
        }
        self.written.store(written + N, Release);
    }

    /// The places of the records that wait.
    pub fn unread(&self) -> std::ops::Range<usize> {
        self.read.load(Relaxed)..self.written.load(Acquire)
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Record {
        let [ticks, what] = self.slots[place % CAPACITY].each_ref().map(|word| word.load(Relaxed));
        let op = match what >> 32 {
            0 => Op::Begin,
            1 => Op::End,
            2 => Op::Instant,
            3 => Op::Counter,
            _ => Op::Bytes,
        };
        Record { op, subject: what as u32, ticks }
    }

    pub fn release_up_to(&self, place: usize) {
        self.read.store(place, Release);
    }
}
