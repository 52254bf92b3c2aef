//! Times from a device's own clock. This library is no tool: with `KP_DEVICE_TIMES=1` the first
//! library of the list loads it, and it asks whichever runtime the program uses.
#![allow(unsafe_code)]

mod cupti;
mod opencl;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use kp_core::os::{catch, is_forked_child, uncancelled};
use kp_core::{DeviceSink, DeviceSource, Occasion, Origin, Run, lock};

/// The name of a memset that is in no Kokkos kernel.
const FILL: &std::ffi::CStr = c"(memset)";

/// One vendor's way to learn of finished work. Calls come one at a time.
trait Runtime: Sync {
    fn is_in_use(&self) -> bool;
    fn attach(&self, run: &'static Run, sink: &'static dyn DeviceSink) -> Result<(), String>;
    /// If `is_last`, what has not finished is counted as lost.
    fn collect(&self, is_last: bool);
    fn detach(&self);
    /// Whether a thread holds a lock that `collect` would wait for.
    fn is_locked(&self) -> bool;
}

/// A program on NVIDIA's OpenCL has both, and only the layer sees its work.
const RUNTIMES: [&dyn Runtime; 2] = [&opencl::Layer, &cupti::Cupti];

const MAX_WAIT_AT_EXIT_MS: u32 = 500;

/// The runtimes that are attached.
struct Source(Mutex<Vec<&'static dyn Runtime>>);

static SOURCE: Source = Source(Mutex::new(Vec::new()));
/// From then on the vendor's own exit handlers may have run.
static IS_EXITING: AtomicBool = AtomicBool::new(false);

kp_core::export_add_on!(dyn DeviceSource, &SOURCE);

/// Registered after the vendor's handlers, so it runs before them. In a forked child a flush would
/// wait for ever for a thread that is not there.
extern "C" fn before_runtime_exits() {
    // A signal handler may have called `exit` in the middle of a launch.
    let is_free = |_| {
        let is_free = RUNTIMES.iter().all(|runtime| !runtime.is_locked());
        (!is_free).then(|| sleep(Duration::from_millis(1))).is_none()
    };
    if !IS_EXITING.swap(true, SeqCst) && !is_forked_child() {
        uncancelled(|| {
            (0..MAX_WAIT_AT_EXIT_MS).any(is_free).then(|| SOURCE.collect(Occasion::Finalize))
        });
    }
}

fn origin_of_this_thread(sink: &dyn DeviceSink) -> Origin {
    let mut origin = Origin::default();
    sink.locate(&mut origin);
    origin
}

fn in_use() -> impl Iterator<Item = &'static dyn Runtime> {
    RUNTIMES.into_iter().filter(|runtime| runtime.is_in_use())
}

const INTERNAL_ERROR: &str = "their library hit an internal error";

impl DeviceSource for Source {
    fn probe(&self) -> Result<(), String> {
        let none = "they need CUDA, or SYCL on OpenCL with kp run --device-times";
        catch(|| in_use().next()).ok_or(INTERNAL_ERROR)?.map(|_| ()).ok_or(none.into())
    }

    fn attach(&self, run: &'static Run, sink: &'static dyn DeviceSink) -> Result<(), String> {
        let attach = || {
            let (mut attached, mut outcome) = (lock(&self.0), Ok(()));
            for runtime in in_use() {
                match runtime.attach(run, sink) {
                    Ok(()) => attached.push(runtime),
                    Err(reason) => outcome = Err(reason),
                }
            }
            if attached.is_empty() {
                return outcome;
            }
            // SAFETY: this library is never unloaded.
            unsafe { libc::atexit(before_runtime_exits) };
            Ok(())
        };
        catch(attach).unwrap_or(Err(INTERNAL_ERROR.into()))
    }

    fn collect(&self, occasion: Occasion) {
        // A Kokkos that finalizes still needs its runtime, even inside an exit handler.
        let is_there = || !IS_EXITING.load(SeqCst) || occasion == Occasion::Finalize;
        let collect = |runtime: &&dyn Runtime| runtime.collect(occasion != Occasion::Running);
        is_there().then(|| catch(|| lock(&self.0).iter().filter(|_| is_there()).for_each(collect)));
    }

    fn detach(&self) {
        if !IS_EXITING.load(SeqCst) {
            catch(|| lock(&self.0).drain(..).for_each(Runtime::detach));
        }
    }

    fn is_capturing(&self) -> bool {
        cupti::is_capturing()
    }
}
