//! When the device is fenced. On a GPU a fence costs far more than any hook.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::device::DeviceTimes;
use super::exclusion::{Exclusion, HostKernels};
use crate::event::Device;
use crate::os::{capture, exceptions, guard};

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
    /// If they were asked for.
    pub(super) device_times: OnceLock<&'static DeviceTimes>,
}

/// Written by one thread only.
#[derive(Default)]
#[repr(align(128))]
pub struct ThreadFences {
    pub host_kernels: HostKernels,
    called: AtomicU64,
    missed: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fenced,
    Missed,
    /// What is captured does not run, so no time is lost.
    Capturing,
}

impl Fences {
    pub fn new(setting: Option<bool>) -> Fences {
        let (taken_over, functions, forgotten, threads, device_times) = Default::default();
        let (exclusion, in_use) = (Exclusion::new(), (setting == Some(true)).into());
        Fences {
            exclusion,
            setting,
            taken_over,
            functions,
            forgotten,
            in_use,
            threads,
            device_times,
        }
    }

    pub fn take_over(&self) {
        self.taken_over.store(true, Relaxed);
    }

    /// Kokkos has ended, so no clock reading lacks a fence from here on.
    pub fn hand_back(&self) {
        self.taken_over.store(false, Relaxed);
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
            self.start_using();
        }
    }

    #[cold]
    pub(super) fn start_using(&self) {
        self.in_use.store(true, Relaxed);
        self.device_times
            .get()
            .map(|it| guard::isolated(|| it.start(self.kokkos_fences_by_itself())));
    }

    #[inline(always)]
    pub(super) fn in_use(&self) -> bool {
        self.in_use.load(Relaxed)
    }

    fn is_capturing(&self) -> bool {
        self.device_times.get().is_some_and(|times| times.is_capturing()) || capture::is_capturing()
    }

    fn try_fence(&self) -> Outcome {
        let threads = || self.threads.iter().map(|(_, thread)| &thread.host_kernels);
        let fence = || {
            let all = || self.functions.iter().for_each(|(_, function)| function());
            exceptions::holding(std::ptr::from_ref(self).addr(), all);
            EDGE_IS_FENCED.set(true);
        };
        let is_possible = !self.functions.is_empty() && !self.forgotten.load(SeqCst);
        match is_possible && self.setting != Some(false) {
            true if self.is_capturing() => Outcome::Capturing,
            true if self.exclusion.outside_host_kernels(threads, fence) => Outcome::Fenced,
            _ => Outcome::Missed,
        }
    }

    /// Returns whether the device's work is now finished.
    #[inline(never)]
    pub(super) fn fence(&self, own: &ThreadFences) -> bool {
        if self.kokkos_fences_by_itself() {
            return true;
        }
        let outcome = self.try_fence();
        let count = match outcome {
            Outcome::Fenced => &own.called,
            Outcome::Missed => &own.missed,
            Outcome::Capturing => return false,
        };
        count.store(count.load(Relaxed) + 1, Relaxed);
        outcome == Outcome::Fenced
    }

    /// At an edge of anything but a kernel.
    #[inline(never)]
    pub(super) fn at_edge(&self, own: &ThreadFences) {
        if !self.device_times.get().is_some_and(|times| times.is_trusted()) {
            self.fence(own);
        }
    }

    /// `None` if the kernel needs no fence, here or at its end. Otherwise as [`Fences::fence`].
    #[inline(never)]
    pub(super) fn before_kernel(&self, own: &ThreadFences, device: Device) -> Option<bool> {
        let Some(times) = self.device_times.get() else { return Some(self.fence(own)) };
        if times.cover(device) {
            return None;
        }
        let fenced = self.fence(own);
        if fenced && device.is_accelerator() {
            guard::isolated(|| times.check());
        }
        (!times.cover(device)).then_some(fenced)
    }

    /// Kokkos finalizes its tools with no fence, so the device may still have work.
    pub(super) fn before_last_records(&self) {
        if self.device_times.get().is_some_and(|times| times.is_trusted()) {
            self.try_fence();
        }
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
