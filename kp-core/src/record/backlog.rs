//! The calls that one thread has ended, and that no histogram has yet.
//!
//! A kernel pushes a histogram out of the processor's caches. A hook would wait for each miss, where a
//! loop over many calls waits for several at once.

use crate::os::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::os::atomic::{AtomicU32, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub node: u32,
    pub end: u64,
    pub ticks: u64,
}

/// A ring with one writer.
pub struct Backlog<const CALLS: usize> {
    written: AtomicUsize,
    calls: [(AtomicU32, AtomicU64, AtomicU64); CALLS],
}

impl<const CALLS: usize> Backlog<CALLS> {
    pub fn new() -> Self {
        Backlog { written: AtomicUsize::new(0), calls: std::array::from_fn(|_| Default::default()) }
    }

    /// Returns true when the ring has come round. The writer must then take all before it adds more.
    #[inline(always)]
    pub fn add(&self, Call { node, end, ticks }: Call) -> bool {
        let written = self.written.load(Relaxed);
        let at = written % CALLS;
        self.calls[at].0.store(node, Relaxed);
        self.calls[at].1.store(end, Relaxed);
        self.calls[at].2.store(ticks, Relaxed);
        self.written.store(written + 1, Release);
        at == CALLS - 1
    }

    /// On any thread. `taken` counts the calls that the writer has taken, and must stay locked until
    /// these are read.
    #[inline(always)]
    pub fn since(&self, taken: usize) -> impl ExactSizeIterator<Item = Call> {
        let written = self.written.load(Acquire);
        self.calls[taken % CALLS..][..written - taken].iter().map(|(node, end, ticks)| Call {
            node: node.load(Relaxed),
            end: end.load(Relaxed),
            ticks: ticks.load(Relaxed),
        })
    }
}
