//! A thread that calls no hooks. If it is one of OpenMP's, its samples go to the kernel that ran at
//! their time.

use std::ops::Range;

use kp_core::Place;

use crate::activity::{is_under_openmp, is_work};
use crate::process::Reader;
use crate::ring::{Record, Ring};

/// While no kernel ends, older samples are put together to stay under this.
const MAX_PENDING: usize = 1024;
/// A thread that never runs is looked at this often, to learn whether it is OpenMP's.
const MAX_LOOKS: u32 = 3;

pub struct Worker {
    ring: Ring,
    pub is_openmp: bool,
    /// Whether it was there before Kokkos had started, as OpenMP's threads are.
    pub is_early: bool,
    looks: u32,
    /// Times, each with a count of samples of work.
    pending: Vec<(u64, u64)>,
}

impl Worker {
    pub fn new(ring: Ring, is_early: bool) -> Worker {
        Worker { ring, is_openmp: false, is_early, looks: 0, pending: Vec::new() }
    }

    /// `kernels` are the calls that have ended since the last time, in the order of their ends.
    pub fn collect(&mut self, thread: i32, kernels: &[(Range<u64>, Place)], reader: &mut Reader) {
        self.ring.read(self.ring.written(), |record, _| match record {
            Record::Sample { time, registers, stack, .. } => {
                let frames = reader.unwinder.frames(registers, stack);
                self.is_openmp |= is_under_openmp(&frames);
                self.pending.extend(is_work(&frames).then_some((time, 1)));
            }
            other => reader.take_in(other),
        });
        if !self.is_openmp && self.looks < MAX_LOOKS {
            self.looks += 1;
            self.is_openmp = is_under_openmp(&reader.unwinder.frames_of_blocked(thread));
        }
        self.pending.retain(|&(time, samples)| {
            let next = kernels.get(kernels.partition_point(|(call, _)| call.end < time));
            if let Some(&(_, place)) = next.filter(|it| self.is_openmp && it.0.start <= time) {
                reader.tally.add_work(place, thread, samples, true);
            }
            next.is_none()
        });
        if self.pending.len() > MAX_PENDING {
            let newer = self.pending.split_off(MAX_PENDING / 2);
            let joined = |pair: &[(u64, u64)]| (pair[0].0, pair[0].1 + pair[1].1);
            self.pending = self.pending.chunks_exact(2).map(joined).chain(newer).collect();
        }
    }
}
