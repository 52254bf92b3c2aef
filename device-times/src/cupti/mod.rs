//! NVIDIA's CUPTI. A callback notes where each launch comes from, under its correlation id. Records
//! with that id and the device's times follow in buffers, on CUPTI's thread or in a flush.

mod api;
mod callbacks;
mod notes;
mod record;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use kp_core::os::{catch, is_forked_child};
use kp_core::{BriefLock, Clock, DeviceSink, Library, Origin, Run, Work};

use self::api::{ANOTHER_PROFILER, Api, DRIVER_LIBRARY};
pub use self::callbacks::is_capturing;
use self::notes::{Launches, Nodes};
use crate::Runtime;

/// About 5,000 kernels.
const BUFFER_BYTES: usize = 1 << 20;
/// Launches wait while this many records are matched.
const BATCH: usize = 128;

static API: OnceLock<Api> = OnceLock::new();
/// Callbacks take this lock, so CUPTI is never called under it.
static SESSION: BriefLock<Option<Session>> = BriefLock::new(None);

struct Session {
    sink: &'static dyn DeviceSink,
    clock: Clock,
    launches: Launches<Origin>,
    nodes: Nodes<Origin>,
}

pub struct Cupti;

/// Done once in a process. After an error CUPTI gets no further call.
fn connect(run: &Run) -> Result<&'static Api, String> {
    if std::env::var_os("CUDA_INJECTION64_PATH").is_some_and(|path| !path.is_empty()) {
        return Err(ANOTHER_PROFILER.into());
    }
    let api = Api::load(run).map(|api| API.get_or_init(|| api))?;
    callbacks::subscribe(api)?;
    // SAFETY: both functions have CUPTI's signatures.
    let status = unsafe { (api.register_buffers)(request, complete) };
    api.check("cuptiActivityRegisterCallbacks", status).map(|()| api)
}

impl Runtime for Cupti {
    fn is_in_use(&self) -> bool {
        Library::already_open(DRIVER_LIBRARY).is_some()
    }

    fn attach(&self, run: &'static Run, sink: &'static dyn DeviceSink) -> Result<(), String> {
        static CONNECTED: OnceLock<Result<&Api, String>> = OnceLock::new();
        let api = CONNECTED.get_or_init(|| connect(run)).clone()?;
        let (launches, nodes) = (Launches::new(), Nodes::new());
        *SESSION.lock() = Some(Session { sink, clock: run.clock, launches, nodes });
        // SAFETY: any number is a safe kind.
        let enable = |&kind| api.check("cuptiActivityEnable", unsafe { (api.enable)(kind) });
        record::KINDS.iter().try_for_each(enable).inspect_err(|_| *SESSION.lock() = None)
    }

    fn collect(&self, is_last: bool) {
        // What is launched meanwhile does not run, and no call of ours is to disturb a capture.
        let Some(api) = API.get().filter(|_| is_last || !is_capturing()) else { return };
        // SAFETY: the flag is 1 to force out buffers with unfinished records.
        unsafe { (api.flush)(is_last.into()) };
        if let (dropped @ 1.., Some((sink, _))) = (api.dropped_records(), listener()) {
            sink.deliver(&[], dropped);
        }
    }

    fn is_locked(&self) -> bool {
        SESSION.is_locked()
    }

    /// The subscription stays, as it tells of captures. `cuptiFinalize` would race with other threads.
    fn detach(&self) {
        drop(SESSION.lock().take());
        // SAFETY: any number is a safe kind.
        API.get().map(|api| record::KINDS.map(|kind| unsafe { (api.disable)(kind) }));
    }
}

fn listener() -> Option<(&'static dyn DeviceSink, Clock)> {
    SESSION.lock().as_ref().map(|session| (session.sink, session.clock))
}

unsafe extern "C" fn request(buffer: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    // SAFETY: CUPTI passes three places to write. The C library aligns to more than a record needs.
    unsafe {
        *buffer = libc::malloc(BUFFER_BYTES).cast();
        (*size, *max_records) = (if (*buffer).is_null() { 0 } else { BUFFER_BYTES }, 0);
    }
}

unsafe extern "C" fn complete(_: *mut c_void, _: u32, buffer: *mut u8, _: usize, valid: usize) {
    if let Some(api) = API.get().filter(|_| valid > 0 && !is_forked_child()) {
        // SAFETY: CUPTI has completed the buffer, which lives until it is freed below.
        catch(|| unsafe { deliver(api.records(buffer, valid)) });
    }
    // SAFETY: it came from `request`.
    unsafe { libc::free(buffer.cast()) };
}

/// # Safety
/// The records are CUPTI's, and live until this returns.
unsafe fn deliver(mut records: impl Iterator<Item = *const u8>) {
    let Some((sink, clock)) = listener() else { return };
    // The calendar's clock may be set at any time, so it is paired with ours for each buffer.
    let unix_ns = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64);
    let start_unix_ns = unix_ns.saturating_sub(clock.nanoseconds());
    let (mut batch, mut work) = (Vec::with_capacity(BATCH), Vec::with_capacity(BATCH));
    let unknown = Origin::default();
    loop {
        batch.extend(records.by_ref().take(BATCH));
        let (mut guard, mut untimed) = (SESSION.lock(), 0);
        let Some(Session { launches, nodes, .. }) = guard.as_mut().filter(|_| !batch.is_empty())
        else {
            return;
        };
        // SAFETY: as the caller promises.
        for record in batch.drain(..).filter_map(|at| unsafe { record::read(at) }) {
            let Some(length) = record.length_ns() else {
                untimed += 1;
                continue;
            };
            let start_ns = record.start_ns.saturating_sub(start_unix_ns);
            let [driver_call, runtime_call] = record.correlations;
            let launch = launches.find(driver_call).or_else(|| launches.find(runtime_call));
            let node = (record.graph_node != 0).then(|| nodes.find(record.graph_node)).flatten();
            work.push(Work {
                origin: *launch.map_or(&unknown, |at| launches.get(at)),
                captured: *node.unwrap_or(&unknown),
                operation: record.operation,
                name: record.name,
                queue: record.queue,
                start_ns,
                end_ns: start_ns.saturating_add(length),
                bytes: record.bytes,
            });
        }
        drop(guard);
        sink.deliver(&work, untimed);
        work.clear();
    }
}
