//! Times from a device's own clock. This library is no tool: with `KP_DEVICE_TIMES=1` the first
//! library of the list loads it, and it asks whichever runtime the program uses.
#![allow(unsafe_code)]

mod cupti;
mod opencl;

use std::sync::Mutex;

use kp_core::os::{catch, is_forked_child};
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
}

/// A program on NVIDIA's OpenCL has both, and only the layer sees its work.
const RUNTIMES: [&dyn Runtime; 2] = [&opencl::Layer, &cupti::Cupti];

struct Source(Mutex<State>);

struct State {
    attached: Vec<&'static dyn Runtime>,
    /// From then on the vendor's own exit handlers may have run.
    is_exiting: bool,
}

static SOURCE: Source = Source(Mutex::new(State { attached: Vec::new(), is_exiting: false }));

kp_core::export_add_on!(dyn DeviceSource, &SOURCE);

/// Registered after the vendor's handlers, so it runs before them. In a forked child a flush would
/// wait for ever for a thread that is not there.
extern "C" fn before_runtime_exits() {
    if !is_forked_child() {
        catch(|| {
            let mut state = lock(&SOURCE.0);
            state.attached.iter().for_each(|runtime| runtime.collect(true));
            state.is_exiting = true;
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
            let (mut state, mut outcome) = (lock(&self.0), Ok(()));
            for runtime in in_use() {
                match runtime.attach(run, sink) {
                    Ok(()) => state.attached.push(runtime),
                    Err(reason) => outcome = Err(reason),
                }
            }
            if state.attached.is_empty() {
                return outcome;
            }
            // SAFETY: this library is never unloaded.
            unsafe { libc::atexit(before_runtime_exits) };
            Ok(())
        };
        catch(attach).unwrap_or(Err(INTERNAL_ERROR.into()))
    }

    fn collect(&self, occasion: Occasion) {
        catch(|| {
            let state = lock(&self.0);
            // A Kokkos that finalizes still needs its runtime, even inside an exit handler.
            if !state.is_exiting || occasion == Occasion::Finalize {
                let is_last = occasion != Occasion::Running;
                state.attached.iter().for_each(|runtime| runtime.collect(is_last));
            }
        });
    }

    fn detach(&self) {
        catch(|| {
            let mut state = lock(&self.0);
            let attached = std::mem::take(&mut state.attached);
            attached.iter().filter(|_| !state.is_exiting).for_each(|runtime| runtime.detach());
        });
    }

    fn is_capturing(&self) -> bool {
        cupti::is_capturing()
    }
}
