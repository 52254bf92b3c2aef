//! Keeps fences and host kernels apart.
//!
//! Kokkos's fence takes the locks that a running Serial or OpenMP kernel holds, so there must be
//! no fence while any thread is inside one. A thread announces its fence or its host kernel first
//! and looks at the others second; a fence then gives way, and a host kernel waits.
//!
//! That takes a full barrier on both sides. A run with no fences must not pay for it, so host
//! kernels leave it out until the first fence has forced one on every thread.

use crate::os::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::os::atomic::{AtomicBool, AtomicU32, fence};
use crate::os::barrier;

pub struct Exclusion {
    /// Whether host kernels must look for fences.
    wary: AtomicBool,
    /// Whether every thread is sure to know that.
    announced: AtomicBool,
    fencing: AtomicU32,
}

/// The host kernels that one thread is inside. Only that thread writes it.
#[derive(Default)]
pub struct HostKernels(AtomicU32);

impl Exclusion {
    pub fn new() -> Exclusion {
        let at_once = || AtomicBool::new(!barrier::is_available());
        Exclusion { wary: at_once(), announced: at_once(), fencing: AtomicU32::new(0) }
    }

    #[inline(always)]
    pub fn enter_host_kernel(&self, own: &HostKernels) {
        own.0.store(own.0.load(Relaxed) + 1, Relaxed);
        barrier::light();
        if self.wary.load(Relaxed) {
            self.wait_for_fences();
        }
    }

    #[inline(never)]
    fn wait_for_fences(&self) {
        fence(SeqCst);
        while self.is_fencing() {
            barrier::pause();
        }
    }

    pub fn is_fencing(&self) -> bool {
        self.fencing.load(Acquire) > 0
    }

    /// Calls `body` unless one of `threads` is inside a host kernel. Returns whether it did.
    pub fn outside_host_kernels<'a, I: Iterator<Item = &'a HostKernels>>(
        &self,
        threads: impl FnOnce() -> I,
        body: impl FnOnce(),
    ) -> bool {
        if !self.announced.load(Acquire) {
            self.wary.store(true, Relaxed);
            if !barrier::heavy() {
                return false;
            }
            self.announced.store(true, Release);
        }
        self.fencing.fetch_add(1, Relaxed);
        fence(SeqCst);
        let is_clear = threads().all(|kernels| kernels.0.load(Acquire) == 0);
        if is_clear {
            body();
        }
        self.fencing.fetch_sub(1, Release);
        is_clear
    }
}

impl HostKernels {
    #[inline(always)]
    pub fn leave(&self) {
        self.0.store(self.0.load(Relaxed) - 1, Release);
    }
}
