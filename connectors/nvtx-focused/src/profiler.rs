//! Keeps the CUDA profiler on while any kernel is open, on any thread.

use std::sync::Mutex;

use kp_core::os::uncancelled;
use kp_core::{Kernel, Run, lock};

use crate::driver::{Context, Driver, Failure, Search};

/// A look for the driver costs more than all else in a hook. So host kernels, which are quick,
/// look each time only until a thread has run this many, and from then on once in this many.
const HOST_KERNELS_A_LOOK: u64 = 1024;

pub struct Profiler {
    run: &'static Run,
    search: Search,
    /// Held during the driver's calls, so that one thread's stop cannot overtake another's start.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open_kernels: u64,
    /// The driver's switch holds for one context.
    started: Vec<Context>,
}

impl Profiler {
    pub fn new(run: &'static Run) -> Profiler {
        Profiler { run, search: Search::start(), state: Mutex::default() }
    }

    pub fn has_driver(&self) -> bool {
        self.search.found().is_some()
    }

    /// `number` counts this thread's kernels. Returns whether [`Profiler::leave`] must follow.
    #[inline]
    pub fn enter(&self, kernel: &Kernel, number: u64) -> bool {
        let is_time_to_look = !kernel.device.is_host()
            || number < HOST_KERNELS_A_LOOK
            || number.is_multiple_of(HOST_KERNELS_A_LOOK);
        if is_time_to_look && !self.has_driver() {
            uncancelled(|| self.search.look_again());
        }
        self.search.found().map(|driver| uncancelled(|| self.start(driver, kernel))).is_some()
    }

    #[inline(never)]
    fn start(&self, driver: &Driver, kernel: &Kernel) {
        let mut state = lock(&self.state);
        state.open_kernels += 1;
        let context = driver.current_context();
        if !state.started.contains(&context) {
            match driver.start_profiler() {
                Ok(()) => state.started.push(context),
                // A thread that runs only host kernels has no context, and nothing to profile.
                Err(_) if kernel.device.is_host() => {}
                Err(failure) => self.warn("cuProfilerStart failed", failure),
            }
        }
    }

    #[inline(never)]
    pub fn leave(&self) {
        let mut state = lock(&self.state);
        state.open_kernels -= 1;
        if let Some(driver) = self.search.found().filter(|_| state.open_kernels == 0) {
            for context in state.started.drain(..) {
                if let Err(failure) = driver.stop_profiler(context) {
                    self.warn("cuProfilerStop failed", failure);
                }
            }
        }
    }

    fn warn(&self, topic: &'static str, failure: Failure) {
        self.run.warn(topic, || format!("{topic} with CUDA error {failure}"));
    }
}
