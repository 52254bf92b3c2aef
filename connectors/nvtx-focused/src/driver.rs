//! The CUDA driver, if the program has loaded it. Every CUDA program does, however it links the
//! CUDA runtime; this library never loads it.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::Library;
use kp_core::os::loader_counts;

const START: &str = "cuProfilerStart";

/// A `CUcontext`: one GPU, as a rule. The default is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Context(usize);

/// A `CUresult` other than success.
pub type Failure = c_int;

pub struct Driver {
    start: extern "C" fn() -> c_int,
    stop: extern "C" fn() -> c_int,
    contexts: Option<Contexts>,
}

struct Contexts {
    current: extern "C" fn(&mut Context) -> c_int,
    push: extern "C" fn(Context) -> c_int,
    pop: extern "C" fn(&mut Context) -> c_int,
}

impl Driver {
    fn bind(library: Library) -> Option<Driver> {
        // SAFETY: the driver gives these names these types, and checks the handles that it gets.
        unsafe {
            let contexts = || {
                Some(Contexts {
                    current: library.symbol("cuCtxGetCurrent")?,
                    push: library.symbol("cuCtxPushCurrent_v2")?,
                    pop: library.symbol("cuCtxPopCurrent_v2")?,
                })
            };
            let (start, stop) = (library.symbol(START)?, library.symbol("cuProfilerStop")?);
            Some(Driver { start, stop, contexts: contexts() })
        }
    }

    /// The calling thread's.
    pub fn current_context(&self) -> Context {
        let mut context = Context::default();
        self.contexts.as_ref().map(|contexts| (contexts.current)(&mut context));
        context
    }

    /// For the current context.
    pub fn start_profiler(&self) -> Result<(), Failure> {
        checked((self.start)())
    }

    /// Leaves the thread's own context current.
    pub fn stop_profiler(&self, context: Context) -> Result<(), Failure> {
        let Some(contexts) = self.contexts.as_ref().filter(|_| context != self.current_context())
        else {
            return checked((self.stop)());
        };
        checked((contexts.push)(context))?;
        let stopped = checked((self.stop)());
        (contexts.pop)(&mut Context::default());
        stopped
    }
}

fn checked(result: c_int) -> Result<(), Failure> {
    if result == 0 { Ok(()) } else { Err(result) }
}

/// The search for the driver, which may be loaded after the tools start.
pub struct Search {
    found: OnceLock<Driver>,
    /// How many libraries had been loaded at the last look.
    loads: AtomicU64,
}

impl Search {
    pub fn start() -> Search {
        let loads = loader_counts().loads.into();
        let driver = Library::loaded_with(START).and_then(Driver::bind);
        Search { found: driver.map_or_else(OnceLock::new, OnceLock::from), loads }
    }

    #[inline]
    pub fn found(&self) -> Option<&Driver> {
        self.found.get()
    }

    /// Asking the loader for a name that it lacks searches the disk, so this asks only after a load.
    #[inline(never)]
    pub fn look_again(&self) {
        let loads = loader_counts().loads;
        if self.loads.load(Ordering::Acquire) != loads {
            if let Some(driver) = Library::already_open("libcuda.so.1").and_then(Driver::bind) {
                let _ = self.found.set(driver);
            }
            self.loads.store(loads, Ordering::Release);
        }
    }
}
