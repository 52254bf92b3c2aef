//! When the device is fenced. On a GPU a fence costs far more than any hook.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::exclusion::{Exclusion, HostKernels};

thread_local! {
    /// Whether the event that is being delivered has had its fence.
    static EDGE_IS_FENCED: Cell<bool> = const { Cell::new(false) };
}

pub struct Fences {
    pub(super) exclusion: Exclusion,
    /// `KOKKOS_TOOLS_GLOBALFENCES`.
    setting: Option<bool>,
    /// False while Kokkos fences by itself, as it does until it has asked for our settings.
    taken_over: AtomicBool,
    functions: boxcar::Vec<Box<dyn Fn() + Send + Sync>>,
    forgotten: AtomicBool,
    /// Whether an asynchronous back end or its memory has been seen, or fences are forced.
    in_use: AtomicBool,
    threads: boxcar::Vec<ThreadFences>,
}

/// Written by one thread only.
#[derive(Default)]
#[repr(align(128))]
pub struct ThreadFences {
    pub host_kernels: HostKernels,
    called: AtomicU64,
    missed: AtomicU64,
}

impl Fences {
    pub fn new(setting: Option<bool>) -> Fences {
        let (taken_over, functions, forgotten, threads) = Default::default();
        let (exclusion, in_use) = (Exclusion::new(), (setting == Some(true)).into());
        Fences { exclusion, setting, taken_over, functions, forgotten, in_use, threads }
    }

    pub fn take_over(&self) {
        self.taken_over.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn kokkos_fences_by_itself(&self) -> bool {
        !self.taken_over.load(Relaxed)
    }

    pub fn add_function(&self, function: impl Fn() + Send + Sync + 'static) {
        self.functions.push(Box::new(function));
    }

    pub fn forget_functions(&self) {
        self.forgotten.store(true, SeqCst);
    }

    /// The fences called, and those that were needed and not called.
    pub(super) fn counts(&self) -> (u64, u64) {
        self.threads.iter().fold((0, 0), |(called, missed), (_, thread)| {
            (called + thread.called.load(Relaxed), missed + thread.missed.load(Relaxed))
        })
    }

    pub(super) fn new_thread(&self) -> &ThreadFences {
        &self.threads[self.threads.push(ThreadFences::default())]
    }

    #[inline]
    pub(super) fn saw_device(&self) {
        if !self.in_use() {
            self.in_use.store(true, Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn in_use(&self) -> bool {
        self.in_use.load(Relaxed)
    }

    fn try_fence(&self) -> bool {
        let threads = || self.threads.iter().map(|(_, thread)| &thread.host_kernels);
        let fence = || {
            self.functions.iter().for_each(|(_, function)| function());
            EDGE_IS_FENCED.set(true);
        };
        let is_possible = !self.functions.is_empty() && !self.forgotten.load(SeqCst);
        is_possible
            && self.setting != Some(false)
            && self.exclusion.outside_host_kernels(threads, fence)
    }

    /// Returns whether the device's work is now finished.
    #[inline(never)]
    pub(super) fn fence(&self, own: &ThreadFences) -> bool {
        if self.kokkos_fences_by_itself() {
            return true;
        }
        let fenced = self.try_fence();
        let count = if fenced { &own.called } else { &own.missed };
        count.store(count.load(Relaxed) + 1, Relaxed);
        fenced
    }

    /// A third-party tool asks for a fence. The chain's own, at the same edge, serves for it.
    pub fn on_request(&self) {
        self.saw_device();
        if !EDGE_IS_FENCED.get() {
            self.try_fence();
        }
    }

    /// The event has reached every tool.
    pub(super) fn leave_edge() {
        EDGE_IS_FENCED.set(false);
    }
}
